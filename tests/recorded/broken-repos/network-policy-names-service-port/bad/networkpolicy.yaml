apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: checkout-to-ledger
spec:
  podSelector:
    matchLabels: {app: checkout}
  policyTypes: [Egress]
  egress:
  - to:
    - podSelector:
        matchLabels: {app: ledger}
    ports:
    - port: 80  # <- here
  - to:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: kube-system}
    ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
