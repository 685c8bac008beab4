apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: team-skills
  labels:
    skillgate.dev/access: write # without this, Skillgate leaves the claim alone
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
