apiVersion: skillgate.dev/v1alpha1
kind: SkillInstall
metadata:
  name: documents
spec:
  source:
    url: anthropics/skills
  skills:
    - name: pdf
