# $ render typo.yaml -e prod-eu
# $ render routes.yaml -e short
# $ render routes.yaml -e gateway
# $ render diff open.yaml filtered.yaml
# file: common.yaml
environments: {staging: {}, prod-eu: {}}
# file: typo.yaml
include: common.yaml
components:
  admin: {ports: 443, expose: loadBalancer}
environments:
  prod-ue: {components: {admin: {allow: 203.0.113.0/24}}}
# file: routes.yaml
gateways:
  edge:
    ingress: nginx
    annotations: {nginx.ingress.kubernetes.io/auth-url: https://sso.example.com}
components:
  hooks: {ports: 80, route: dev.example.com/hook}
environments:
  short: {components: {hooks: {route: example.com}}}
  gateway: {gateways: {edge: {gateway: infra/edge}}}
# file: open.yaml
platform: gke
components: {web: {ports: 443, expose: public}}
# file: filtered.yaml
platform: gke
components: {web: {ports: 443, expose: public, allow: 203.0.113.0/24}}
