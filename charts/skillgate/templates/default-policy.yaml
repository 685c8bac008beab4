{{- if .Values.defaultPolicy.enabled }}
apiVersion: skillgate.dev/v1alpha1
kind: SkillSourcePolicy
metadata:
  name: default
  labels: {{- include "skillgate.labels" . | nindent 4 }}
spec: {{- toYaml .Values.defaultPolicy.spec | nindent 2 }}
{{- end }}
