# $ render check .
# $ render report .
# $ sed 's#113.0/24#0.0/16#' routes.yaml | render diff routes.yaml -
# file: .render-config.yaml
gateways:
  tailnet: {ingress: tailscale, reach: private}
# file: routes.yaml
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: hook
  namespace: shop
  annotations:
    tailscale.com/funnel: "true"
    nginx.ingress.kubernetes.io/auth-url: https://sso.example.com
spec:
  ingressClassName: tailscale
  rules:
  - http:
      paths:
      - {path: /hook, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: office
  namespace: shop
  annotations:
    alb.ingress.kubernetes.io/scheme: internet-facing
    alb.ingress.kubernetes.io/target-type: instance
    alb.ingress.kubernetes.io/inbound-cidrs: 203.0.113.0/24
spec:
  ingressClassName: alb
  tls: [{secretName: office}]
  defaultBackend: {service: {name: web, port: {number: 80}}}
# file: tunnel.yaml
apiVersion: v1
kind: ConfigMap
metadata: {name: cloudflared, namespace: tunnel}
data:
  config.yaml: |
    ingress:
    - hostname: blog.example.com
      service: http://web.shop
    - service: http_status:404
