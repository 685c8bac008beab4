# The default policy does not list gitlab.com, so this ends as SourceNotAllowed and starts no Pod.
apiVersion: skillgate.dev/v1alpha1
kind: SkillInstall
metadata:
  name: forbidden-host
spec:
  source:
    url: https://gitlab.com/acme/skills
