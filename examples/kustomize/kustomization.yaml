# A base with no namespace: an overlay, Flux, Argo CD or `kubectl apply --namespace` gives it one.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - claim.yaml
  - install.yaml
configurations:
  - name-references.yaml
