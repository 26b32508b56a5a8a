# $ render check spec.yaml
# file: spec.yaml
namespace: shop
replicas: 3
values: {team: shop, debug: yes}
defaults:
  labels: {owner: "team {{ name }}"}
components:
  web:
    ports: {http: 80/http, ssh: "22:"}
    type: NodePort
    lables: {a: b}
  api:
    ports: [80: 8080]
    expose: NodePort
    internalTrafficPolicy: Local
  Cache:
    ports: 70000
    selector: track!=canary
  db:
    ports: {port: 5432, nodePort: 30432}
    expose: headless
    allow: 10.0.0.0/8
  mail:
    name: "{{ name }}-smtp"
    annotations: {team: "{{ values.taem }}", open: "{{ values.team", sum: "{{ 1 + values.team }}"}
    owner: {apiVersion: v1, kind: Pod, name: mail}
    sticky: forever
  queue:
    ports: 5672
    annotations: {note: “urgent”, rank: !important }
    patch: {spec: {clusterIp: None}, status: {}}
    ignore: [invalid-name]
    ports: 5671
