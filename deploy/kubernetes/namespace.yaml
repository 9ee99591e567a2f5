apiVersion: v1
kind: Namespace
metadata:
  name: biont
  labels:
    # The API server refuses a privileged pod or a node's folder here, even from the host.
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
