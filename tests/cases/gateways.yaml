# $ render check refused
# $ render report refused
# $ render check served
# $ render report served
# $ render report served -o json 2>/dev/null | tail -n 2
# $ render diff old.yaml new.yaml
# file: refused/gateway.yaml
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: infra}
spec:
  gatewayClassName: gke-l7-gxlb
  listeners:
  - {name: own, port: 80, protocol: HTTP}
  - {name: shared, port: 8080, protocol: HTTP, hostname: "*.example.com", allowedRoutes: {namespaces: {from: All}}}
# file: refused/spec.yaml
namespace: shop
gateways:
  own: {gateway: infra/edge, listener: own}
  misnamed: {gateway: infra/edge, listener: sharde}
  shared: {gateway: infra/edge, listener: shared}
  nearby: {gateway: edge}
  traefik: {ingress: traefik}
components:
  web: {ports: 80, route: {host: www.example.com, via: own}}
  api: {ports: 80, route: {host: api.example.com, via: misnamed}}
  docs: {ports: 80, route: {host: docs.example.org, via: shared}}
  blog: {ports: 80, route: {host: blog.example.com, via: nearby}}
  legacy: {ports: 80, externalName: legacy.example.org, route: {host: old.example.com, via: traefik}}
# file: served/all.yaml
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: shop}
spec:
  gatewayClassName: envoy
  addresses: [{value: 8.8.4.4}]
  listeners:
  - {name: http, port: 80, protocol: HTTP}
  - {name: sql, port: 5432, protocol: TCP}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: site, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [example.com]
  rules:
  - matches: [{path: {value: /old}}]
    filters: [{type: RequestRedirect, requestRedirect: {hostname: example.org}}]
  - matches: [{headers: [{name: X-Beta, value: "yes"}]}]
    backendRefs: [{name: beta, port: 80}]
  - backendRefs: [{name: web, port: 80}, {name: canary, port: 80, weight: 0}]
---
apiVersion: gateway.networking.k8s.io/v1alpha2
kind: TCPRoute
metadata: {name: db, namespace: shop}
spec:
  parentRefs: [{name: edge, sectionName: sql}]
  rules:
  - backendRefs: [{name: db, port: 5432}]
# file: served/spec.yaml
namespace: shop
components:
  web: {ports: 80}
  canary: {ports: 80}
  db: {ports: 5432}
# file: old.yaml
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: shop}
spec:
  gatewayClassName: gke-l7-gxlb
  listeners: [{name: http, port: 80, protocol: HTTP, hostname: www.example.com}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: site, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [www.example.com, admin.example.com]
  rules:
  - backendRefs: [{name: web, port: 80}]
# file: new.yaml
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: shop}
spec:
  gatewayClassName: gke-l7-gxlb
  listeners: [{name: http, port: 80, protocol: HTTP, hostname: admin.example.com}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: site, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [www.example.com, admin.example.com]
  rules:
  - backendRefs: [{name: web, port: 80}]
