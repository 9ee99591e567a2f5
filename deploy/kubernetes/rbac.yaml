# All that the host may do. The pods of runs get no credentials at all.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: biont-host
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: biont-host
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: biont-host
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: biont-host
subjects:
  - kind: ServiceAccount
    name: biont-host
