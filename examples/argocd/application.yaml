# Has Argo CD apply ../kustomize to the namespace "agents". Skillgate must be installed.
# Add the check in health/ first: without it, Argo CD does not wait for a SkillInstall.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: team-skills
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/config.git # your repository, with a copy of examples/kustomize
    targetRevision: main
    path: examples/kustomize
  destination:
    server: https://kubernetes.default.svc
    namespace: agents
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
