# For skills that do not fit a ConfigMap. Agents mount the claim as it is.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: skills
  labels:
    skillgate.dev/access: write
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
---
apiVersion: skillgate.dev/v1alpha1
kind: SkillInstall
metadata:
  name: everything
spec:
  source:
    url: anthropics/skills
  target:
    persistentVolumeClaim:
      claimName: skills
  interval: 10m
