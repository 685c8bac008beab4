# Has Flux apply ../kustomize to the namespace "agents". Skillgate must be installed.
apiVersion: v1
kind: Namespace
metadata:
  name: agents
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: team-skills
  namespace: flux-system
spec:
  url: https://git.example.com/platform/config.git # your repository, with a copy of examples/kustomize
  ref:
    branch: main
  interval: 1m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: team-skills
  namespace: flux-system
spec:
  sourceRef:
    kind: GitRepository
    name: team-skills
  path: ./examples/kustomize
  targetNamespace: agents
  prune: true
  # Flux reads a SkillInstall's conditions as they are. An agent's Kustomization can name this one in dependsOn.
  wait: true
  timeout: 10m # a pull may take 5 minutes by default, and the write to the claim comes after it
  interval: 30m
  retryInterval: 1m
