# yaml-language-server: $schema=../../schemas/spec.schema.json
# One shop on nine platforms. An environment names its platform, and says only what differs there.
namespace: shop
values:
  office: [203.0.113.0/24]
  certificate: arn:aws:acm:eu-west-1:111122223333:certificate/0a1b2c3d
defaults:
  labels: {app.kubernetes.io/part-of: shop}
components:
  web:
    ports: {https: 443:8443}
    expose: public
    dns: shop.example.com
  admin:
    ports: {https: 443:8443}
    expose: public
    allow: "{{ values.office }}"
  kafka:
    ports: 9092
    expose: private
  db:
    ports: {postgres: 5432, metrics: 9187}
    expose: headless
    scrape: metrics
environments:
  aws:
    platform: aws
    defaults: {targets: ip}
    components:
      web:
        tls: &acm {certificate: "{{ values.certificate }}"}
        preserveClientIP: true
        healthCheck: {path: /healthz, interval: 10s}
      kafka: {idleTimeout: 1h}
  eks-auto:
    platform: eks-auto
    components:
      web: {tls: *acm, proxyProtocol: true}
  aws-legacy:
    platform: aws-legacy
    components:
      web: {tls: *acm, address: [eipalloc-0a1b2c3d, eipalloc-4e5f6a7b]}
  aws-classic:
    platform: aws-classic
    components:
      web: {tls: *acm, proxyProtocol: true, idleTimeout: 5m}
  gke:
    platform: gke
    components:
      web: {address: shop-web, preserveClientIP: true}
  azure:
    platform: azure
    components:
      web:
        healthCheck: {protocol: https, path: /healthz}
      kafka: {address: 10.240.0.25, idleTimeout: 30m}
  digitalocean:
    platform: digitalocean
    components:
      web:
        tls: {certificate: shop-example-com}
  hetzner:
    platform: hetzner
    defaults:
      annotations:
        load-balancer.hetzner.cloud/location: "{{ none if component == 'db' else 'fsn1' }}"
    components:
      admin: {expose: private, allow: null} # Hetzner cannot filter by source
  metallb:
    platform: metallb
    components:
      web: {address: 192.0.2.10, preserveClientIP: true}
      admin: &on-the-lan # MetalLB has no private scheme, only pools
        expose: loadBalancer
        allow: null
        annotations: {metallb.io/address-pool: lan}
      kafka: *on-the-lan
