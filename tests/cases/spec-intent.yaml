# $ render check . -o github
# file: none.render.yaml
components:
  kafka: {ports: 9092, expose: private}
  db: {ports: 5432, expose: public, annotations: {service.beta.kubernetes.io/azure-load-balancer-internal: true}}
  cache: {ports: 6379, expose: public}
# file: aws.render.yaml
platform: [aws, openshift]
defaults: {expose: public, ports: {http: 80, https: 443:8443}}
components:
  target-port: {tls: {certificate: c, ports: [8443]}}
  groups: {allow: 10.0.0.0/8, annotations: {service.beta.kubernetes.io/aws-load-balancer-security-groups: sg-1}}
  no-group: {allow: 10.0.0.0/8, targets: ip, annotations: {service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: true}}
  patched: {tls: {certificate: c}, patch: {spec: {ports: [{port: 80}]}}}
  idle: {idleTimeout: 10s}
  other-cloud: {annotations: {networking.gke.io/load-balancer-type: Internal}}
  first: {tls: {secret: shared}}
  second: {tls: {secret: shared}}
# file: metallb.render.yaml
platform: metallb
defaults: {expose: public, address: 192.0.2.1}
components:
  a: {ports: 80, annotations: &share {metallb.io/allow-shared-ip: x}}
  fine: {ports: 81, annotations: *share}
  same-port: {ports: 81, annotations: *share}
  no-key: {ports: 82, allow: 10.0.0.0/8}
