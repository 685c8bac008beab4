apiVersion: skillgate.dev/v1alpha1
kind: SkillInstall
metadata:
  name: team-skills
spec:
  source:
    url: anthropics/skills
    ref: main
  skills:
    - name: pdf
    - name: docx
  target:
    persistentVolumeClaim:
      claimName: team-skills
  interval: 1h
