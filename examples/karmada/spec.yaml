# yaml-language-server: $schema=../../schemas/spec.schema.json
# The Services that `karmadactl init` creates in the host cluster.
namespace: karmada-system
values:
  apiserverNodePort: 32443
  externalEtcd: false
defaults:
  labels: {karmada.io/bootstrapping: service-defaults}
  selector: {app: "{{ name }}"}
components:
  etcd:
    enabled: "{{ not values.externalEtcd }}"
    expose: headless
    ports: {client: 2379, server: 2380}
  karmada-aggregated-apiserver:
    selector: {apiserver: true}
    ports: 443
  karmada-apiserver:
    expose: node
    ports:
      server: {port: 5443, nodePort: "{{ values.apiserverNodePort }}"}
  karmada-webhook:
    ports: {webhook: 443:8443}
  kube-controller-manager:
    ports: {server: 10257}
