# kubectl apply -k deploy/kubernetes. docs/kubernetes.md says what to change first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: biont
resources:
  - namespace.yaml
  - rbac.yaml
  - network-policy.yaml
  - volumes.yaml
  - host.yaml
images:
  - name: biont
    newName: registry.example.com/biont  # where you pushed the host's image
