# A valid object of each kind and schema that `check` knows the API server's verdict on. Random ones start from these.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, labels: {app: web}, annotations: {kubernetes.io/ingress.class: nginx}}
spec:
  ingressClassName: nginx
  defaultBackend: {resource: {apiGroup: example.com, kind: Bucket, name: assets}}
  tls: [{hosts: [shop.example.com, "*.example.com"], secretName: shop-tls}]
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
          - {path: /v(1|2), pathType: ImplementationSpecific, backend: {service: {name: api, port: {name: http}}}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: edge}
spec:
  controller: example.com/edge
  parameters: {apiGroup: example.com, kind: Settings, name: edge, scope: Namespace, namespace: edge}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec:
  podSelector: {matchLabels: {app: web}}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}
        - namespaceSelector: {matchExpressions: [{key: team, operator: In, values: [shop]}]}
          podSelector: {matchExpressions: [{key: app, operator: Exists}]}
      ports: [{protocol: TCP, port: http}, {port: 8000, endPort: 9000}]
  egress: [{to: [{ipBlock: {cidr: "2001:db8::/32"}}], ports: [{protocol: UDP, port: 53}]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: db}
addressType: IPv4
endpoints:
  - {addresses: [192.0.2.7], hostname: db, conditions: {ready: true}, hints: {forZones: [{name: a}]}}
ports: [{name: sql, port: 5432, protocol: TCP, appProtocol: example.com/sql}, {port: 9187}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: db-six}
addressType: IPv6
endpoints: [{addresses: ["2001:db8::7"]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: db-name}
addressType: FQDN
endpoints: [{addresses: [db.example.com]}]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  namespaceSelector: {matchNames: [shop]}
  bodySizeLimit: 10MB
  scrapeProtocols: [PrometheusProto]
  endpoints:
    - port: metrics
      scheme: https
      interval: 30s
      params: {format: [text]}
      tlsConfig: {ca: {secret: {name: ca, key: ca.crt}}, minVersion: TLS12}
      relabelings: [{action: replace, sourceLabels: [pod], targetLabel: instance}]
      oauth2: {clientId: {}, clientSecret: {key: secret}, tokenUrl: "https://example.com/token"}
    - targetPort: 9090
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: web}
spec:
  selector: {matchExpressions: [{key: app, operator: In, values: [web]}]}
  nativeHistogramMinBucketFactor: "1.1"
  podMetricsEndpoints:
    - {portNumber: 9090, scrapeTimeout: 10s, basicAuth: {username: {name: scrape, key: user}}}
    - {port: metrics, metricRelabelings: [{action: drop, regex: go_.*}], proxyUrl: "http://example.com"}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: edge
  addresses: [{value: 192.0.2.1}, {type: Hostname, value: edge.example.com}]
  infrastructure: {labels: {team: shop}, annotations: {example.com/note: any text}}
  tls:
    frontend:
      default: {validation: {caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]}}
      perPort: [{port: 443, tls: {}}]
  listeners:
    - {name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}, kinds: [{kind: HTTPRoute}]}}
    - {name: https, port: 443, protocol: HTTPS, hostname: "*.example.com", tls: {certificateRefs: [{name: edge}]}}
    - {name: tls, port: 443, protocol: TLS, tls: {mode: Passthrough}}
    - {name: tcp, port: 5432, protocol: TCP}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: edge}
spec:
  controllerName: example.com/edge
  parametersRef: {group: example.com, kind: Settings, name: edge}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: shop}
spec:
  parentRef: {name: edge}
  listeners: [{name: shop, port: 443, protocol: HTTPS, tls: {mode: Terminate, options: {example.com/key: shop}}}]
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: edge}
spec:
  from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: edge}]
  to: [{group: "", kind: Service, name: web}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: {name: web}
spec:
  targetRefs: [{group: "", kind: Service, name: web, sectionName: https}]
  validation:
    hostname: web.example.com
    caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]
    subjectAltNames: [{type: Hostname, hostname: web.example.com}, {type: URI, uri: "spiffe://example.com/web"}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: edge, sectionName: http}, {name: edge, sectionName: https}]
  hostnames: [shop.example.com]
  rules:
    - matches:
        - path: {type: PathPrefix, value: /api}
          method: GET
          headers: [{name: X-Team, value: shop}]
          queryParams: [{type: RegularExpression, name: page, value: "[0-9]+"}]
      filters:
        - {type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /}}}
        - {type: RequestMirror, requestMirror: {backendRef: {name: copy, port: 80}, fraction: {numerator: 5}}}
      backendRefs: [{name: api, port: 80, weight: 3}]
      timeouts: {request: 1m, backendRequest: 30s}
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: HTTPRoute
metadata: {name: old}
spec:
  rules:
    - matches: [{path: {type: Exact, value: /old}}]
      filters:
        - type: RequestRedirect
          requestRedirect: {scheme: https, statusCode: 301, path: {type: ReplaceFullPath, replaceFullPath: /new}}
    - filters:
        - {type: CORS, cors: {allowOrigins: ["https://example.com"], allowMethods: [GET], allowHeaders: ["*"]}}
      backendRefs:
        - name: web
          port: 80
          filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: A, value: b}], remove: [C]}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: orders}
spec:
  parentRefs: [{name: edge, namespace: edge, port: 443}]
  rules:
    - matches: [{method: {service: shop.v1.Orders, method: Get}, headers: [{name: team, value: shop}]}]
      filters:
        - {type: ResponseHeaderModifier, responseHeaderModifier: {add: [{name: A, value: b}]}}
        - {type: ExtensionRef, extensionRef: {group: example.com, kind: Limit, name: slow}}
      backendRefs: [{name: orders, port: 9000}, {group: example.com, kind: Backend, name: other}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: {name: vault}
spec: {parentRefs: [{name: edge}], hostnames: [vault.example.com], rules: [{backendRefs: [{name: vault, port: 8200}]}]}
---
apiVersion: gateway.networking.k8s.io/v1alpha2
kind: TLSRoute
metadata: {name: any}
spec: {parentRefs: [{name: edge}], rules: [{name: all, backendRefs: [{name: vault, port: 8200}]}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: sql}
spec: {parentRefs: [{name: edge, sectionName: tcp}], rules: [{backendRefs: [{name: sql, port: 5432}]}]}
---
apiVersion: gateway.networking.k8s.io/v1alpha2
kind: UDPRoute
metadata: {name: dns}
spec: {parentRefs: [{name: edge}], rules: [{name: all, backendRefs: [{name: dns, port: 53, weight: 1}]}]}
