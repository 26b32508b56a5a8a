namespace: shop
components:
  web: {ports: 80:8080, route: "{{ env }}.example.com"}
  db: {ports: 5432}
environments:
  dev:
    gateways: {edge: {ingress: nginx}}
  prod:
    platform: aws
    gateways: {edge: {gateway: infra/edge}}
    components: {db: {expose: private}}
