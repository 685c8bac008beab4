# A stand-in for an agent: it prints the skill that the init container unpacked for it.
apiVersion: v1
kind: Pod
metadata:
  name: agent
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    seccompProfile: { type: RuntimeDefault }
  initContainers:
    - name: skills
      image: localhost/skillgate:dev # the image that you pushed
      command: [skillgate, unpack, /packed/documents, --to, /skills]
      securityContext: &confined
        allowPrivilegeEscalation: false
        capabilities: { drop: [ALL] }
      volumeMounts:
        - { name: documents, mountPath: /packed/documents, readOnly: true }
        - { name: skills, mountPath: /skills }
  containers:
    - name: agent
      image: localhost/skillgate:dev # your agent's image
      command: [sh, -c, "cd /home/agent/.claude/skills && find pdf -type f && head pdf/SKILL.md"]
      securityContext: *confined
      volumeMounts:
        - { name: skills, mountPath: /home/agent/.claude/skills, readOnly: true }
  volumes:
    - name: documents
      configMap: { name: documents }
    - name: skills
      emptyDir: {}
