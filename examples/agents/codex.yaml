# Codex reads /etc/codex/skills. An init container unpacks a ConfigMap there, and a sidecar then follows updates and
# removals while the agent runs.
apiVersion: skillgate.dev/v1alpha1
kind: SkillInstall
metadata:
  name: codex-skills
spec:
  source:
    url: anthropics/skills
  skills:
    - name: pdf
  interval: 1h
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: codex
spec:
  selector:
    matchLabels: { app: codex }
  template:
    metadata:
      labels: { app: codex }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        # Fails until the ConfigMap exists. With the sidecar alone, the agent could start before its skills are there.
        - name: unpack
          image: localhost/skillgate:dev # the image that you pushed
          command: [skillgate, unpack, /packed, --to, /skills]
          securityContext: &confined
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts: &mounts
            - { name: packed, mountPath: /packed, readOnly: true }
            - { name: skills, mountPath: /skills }
        - name: watch
          restartPolicy: Always # makes it a sidecar
          image: localhost/skillgate:dev # the image that you pushed
          command: [skillgate, unpack, /packed, --to, /skills, --watch]
          securityContext: *confined
          volumeMounts: *mounts
      containers:
        - name: agent
          image: localhost/skillgate:dev # your agent's image
          command: [sh, -c, "trap exit TERM; sleep infinity & wait"] # and its command
          securityContext: *confined
          volumeMounts:
            - { name: skills, mountPath: /etc/codex/skills, readOnly: true }
      volumes:
        - name: packed
          configMap:
            name: codex-skills
            optional: true # or the kubelet keeps the old files when the ConfigMap is deleted
        - name: skills
          emptyDir: {}
