# Governs the namespaces that you label: kubectl label namespace NAME environment=production
# Whoever may edit a namespace's labels can take it out of this policy, so keep that right from tenants.
apiVersion: skillgate.dev/v1alpha1
kind: SkillSourcePolicy
metadata:
  name: production
spec:
  namespaceSelector:
    matchLabels:
      environment: production
  priority: 100 # above the chart's default policy, which has 0
  allowedHosts: [github.com]
  repositories:
    - github.com/anthropics/skills
  # Nothing is published until its digest is listed here. An install that waits shows the digests to review:
  #   kubectl get skillinstall NAME --output jsonpath='{.status.candidate.skills}'
  requireApproval: true
  approved: []
  # Overrides an approval, and removes the skill wherever it is already published.
  deny:
    - repository: github.com/anthropics/skills
      skill: skill-creator
  validation: Strict
  limits:
    files: 200
    entries: 400
    depth: 12
    size: 5Mi
    skills: 50
    totalSize: 50Mi
    download: 100Mi
    timeout: 120s
