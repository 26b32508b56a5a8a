# $ render check . -o github
# $ render check old.yaml
# file: old.yaml
apiVersion: extensions/v1beta1
kind: Ingress
metadata: {name: old}
spec: {backend: {serviceName: web, servicePort: 80}}
# file: kinds.yaml
{apiVersion: gateway.networking.k8s.io/v1, kind: HttpRoute, metadata: {name: a}}
---
{apiVersion: networking.k8s.io, kind: NetworkPolicy, metadata: {name: b}}
---
{apiVersion: monitoring.coreos.com/v1, kind: PodMonitor, metadata: {name: C, labels: {v: 1}}, spec: {selector: {}, endpoints: []}}
# file: ingress.yaml
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  annotations: {kubernetes.io/ingress.class: traefik}
spec:
  ingressClassName: nginx
  tls: {secretName: web}
  rules:
    - host: https://Shop.example.com
      http:
        paths:
          - {path: /, backend: {service: {name: web, port: 80}}}
          - {path: api, pathType: Prefix, backend: {serviceName: api}}
          - {path: /a, pathType: PathPrefix, backend: {service: {name: a.shop, port: {number: "80"}}}}
          - {path: /b, pathType: Exact, backend: {service: {name: b, port: {number: 80, name: http}}}}
    - paths: []
# file: route.yaml
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge}, {name: edge, sectionName: https}]
  hostnames: shop.example.com
  rules:
    - backendRef: []
    - matches: [{path: /api}, {path: {type: Prefix}}, {path: {value: "/a?b"}}]
      backendRefs: [{name: web}, {name: web, port: http}, {name: web, port: 70000}]
      timeouts: {request: 30}
    - filters: [{type: RequestRedirect, requestRedirect: {statusCode: 404}}, {type: URLRewrite}]
    - filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]
      backendRefs: [{name: web, port: 80}]
      timeouts: {request: 10s, backendRequest: 1m}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  listeners:
    - {name: web, port: 80, protocol: HTTP, tls: {}}
    - {name: web, port: 443, protocol: HTTPS, tls: {mode: Terminate}}
# file: policy.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec:
  podSelector: {app: web}
  policyTypes: [ingress]
  ingress:
    - from:
        - {ipBlock: {cidr: 10.0.0.0/8, except: [192.168.0.0/16]}, podSelector: {}}
        - ipBlock: {cidr: 192.0.2.1}
      ports: [8080, {port: "8080"}, {port: 90, endPort: 80}]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: web}
spec:
  endpoints: [{port: 80, scrape_interval: 30s, scrapeTimeout: "10"}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: db}
addressType: IPv4
endpoints: [{addresses: [db.example.com, 127.0.0.1]}, {addresses: []}]
