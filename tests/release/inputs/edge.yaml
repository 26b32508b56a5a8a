namespace: shop
network: {default: deny, scrapers: monitoring/prometheus}
components:
  web:
    ports: 80:3000
    route: {host: example.com, timeout: 30s}
  api:
    ports: {http: 80:8080, grpc: 9000, metrics: 9090}
    from: web
    scrape: metrics
    route:
      - {host: example.com, path: /api, rewrite: /}
      - {host: rpc.example.com, port: grpc, allow: 203.0.113.0/24}
  db: {ports: 5432, from: [api, billing/worker]}
environments:
  nginx:
    gateways: {edge: {ingress: nginx, issuer: public, reach: public, pods: ingress-nginx/ingress-nginx}}
  envoy:
    gateways: {edge: {gateway: infra/edge, listener: https, controller: envoy, reach: public, pods: envoy/*}}
    components:
      web-canary: {ports: 80:3000}
      web:
        route:
          - {host: example.com, split: {web: 90, web-canary: 10}}
          - {host: www.example.com, redirect: example.com}
