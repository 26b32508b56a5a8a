include: ../common.yaml
namespace: payments
components:
  checkout:
    ports: {http: 80:8080, admin: 8081, metrics: 9090}
    scrape: metrics
    route:
      - {host: "www.{{ values.domain }}", path: /checkout, via: edge}
      - {host: "hooks.{{ values.domain }}", path: /paid, exact: true, via: edge}
      - {host: "refunds.{{ values.domain }}", port: admin, via: office}
  ledger:
    ports: {grpc: 8443}
    tls: {secret: ledger-tls}
    from: checkout
  # A database outside the cluster. In dev it runs in a pod.
  ledger-db:
    ports: {postgres: 5432}
environments:
  dev: {components: {ledger-db: {from: ledger}}}
  prod-eu: {components: {ledger-db: {endpoints: 10.20.0.5}}}
  prod-us: {components: {ledger-db: {endpoints: 10.30.0.5}}}
