# What all teams share. Each team's spec includes it.
#
#   render examples/teams -e dev       Ingresses for Traefik, with certificates from cert-manager
#   render examples/teams -e prod-eu   routes for Envoy Gateway, and ServiceMonitors
values: {domain: example.com, office: 203.0.113.0/24}
gateways:
  edge: {gateway: infra/edge, controller: envoy, listener: https, reach: public, pods: envoy-gateway-system/*}
  office: {gateway: infra/office, controller: envoy, listener: https, reach: private, pods: envoy-gateway-system/*}
monitoring: {serviceMonitors: true, labels: {release: prometheus}}
network: {default: deny, scrapers: monitoring/prometheus}
certificates: {issuer: internal-ca}
defaults:
  labels:
    app.kubernetes.io/name: "{{ name }}"
    app.kubernetes.io/part-of: market
environments:
  dev:
    values: {domain: dev.example.com}
    gateways:
      edge: {ingress: traefik, issuer: letsencrypt, reach: private, pods: traefik/traefik}
      office: {ingress: traefik, issuer: letsencrypt, pods: traefik/traefik}
    monitoring: {serviceMonitors: false}
  prod: {abstract: true, platform: aws}
  prod-eu: {extends: prod, values: {domain: eu.example.com}}
  prod-us: {extends: prod, values: {domain: us.example.com}}
