# Nothing reaches a run, and a run reaches one port of the host: no DNS, no API server, no other run.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: biont-runs
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: biont
      app.kubernetes.io/component: run
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: biont
              app.kubernetes.io/component: host
      ports:
        - protocol: TCP
          port: 7771
