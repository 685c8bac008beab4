# Claude Code reads ~/.claude/skills. An init container unpacks a ConfigMap there, so a Pod keeps the skills that it
# started with: `kubectl rollout restart` brings it an update or a removal.
apiVersion: skillgate.dev/v1alpha1
kind: SkillInstall
metadata:
  name: claude-code-skills
spec:
  source:
    url: anthropics/skills
  skills:
    - name: pdf
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: claude-code
spec:
  selector:
    matchLabels: { app: claude-code }
  template:
    metadata:
      labels: { app: claude-code }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        - name: unpack
          image: localhost/skillgate:dev # the image that you pushed
          command: [skillgate, unpack, /packed, --to, /skills]
          securityContext: &confined
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: packed, mountPath: /packed, readOnly: true }
            - { name: skills, mountPath: /skills }
      containers:
        - name: agent
          image: localhost/skillgate:dev # your agent's image
          command: [sh, -c, "trap exit TERM; sleep infinity & wait"] # and its command
          env:
            - { name: HOME, value: /home/agent }
          securityContext: *confined
          volumeMounts:
            # Otherwise the mount below it would create ~/.claude as root's, and the agent could not write there.
            - { name: state, mountPath: /home/agent/.claude }
            - { name: skills, mountPath: /home/agent/.claude/skills, readOnly: true }
      volumes:
        - name: packed
          configMap: { name: claude-code-skills } # the Pod waits until it exists
        - name: skills
          emptyDir: {}
        - name: state
          emptyDir: {}
