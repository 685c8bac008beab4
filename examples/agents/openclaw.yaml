# OpenClaw reads ~/.openclaw/skills. Here ~/.openclaw is a claim, and Skillgate writes the skills straight onto it,
# beside the agent's own files. The Pod does not wait for them.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: openclaw
  labels:
    skillgate.dev/access: write # without this, Skillgate leaves the claim alone
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
---
apiVersion: skillgate.dev/v1alpha1
kind: SkillInstall
metadata:
  name: openclaw-skills
spec:
  source:
    url: anthropics/skills
  skills:
    - name: pdf
    - name: docx # over 1 MiB
  target:
    persistentVolumeClaim:
      claimName: openclaw
      path: skills
      runAsUser: 1000 # the default; keep it equal to the Pod's fsGroup
  interval: 1h
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: openclaw
spec:
  strategy: { type: Recreate } # the claim can be on one node only
  selector:
    matchLabels: { app: openclaw }
  template:
    metadata:
      labels: { app: openclaw }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000 # a new volume is root's; this lets both the agent and Skillgate write to it
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: agent
          image: localhost/skillgate:dev # your agent's image
          command: [sh, -c, "trap exit TERM; sleep infinity & wait"] # and its command
          env:
            - { name: HOME, value: /home/agent }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: state, mountPath: /home/agent/.openclaw }
      volumes:
        - name: state
          persistentVolumeClaim: { claimName: openclaw }
