# $ render check routes
# $ render check services
# $ render check others
# $ render check overlay
# $ render check routes -o json 2>/dev/null | head -n 1
# file: routes/spec.yaml
namespace: shop
components:
  web:
    ports: {http: 80:3000}
  orders:
    ports: {http: 8080}
# file: routes/routes.yaml
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: site, namespace: shop}
spec:
  rules:
  - host: example.com
    http:
      paths:
      - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 3000}}}}
      - {path: /cart, pathType: Prefix, backend: {service: {name: ordres, port: {number: 8080}}}}
      - {path: /api, pathType: Prefix, backend: {service: {name: orders, port: {name: htpp}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: api, namespace: shop}
spec:
  rules:
  - host: example.com
    http:
      paths:
      - {path: /api, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: gateway.networking.k8s.io/v1alpha2
kind: TLSRoute
metadata: {name: secure, namespace: edge}
spec:
  parentRefs: [{name: edge}]
  rules:
  - backendRefs: [{name: web, namespace: shop, port: 80}]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: orders, namespace: shop}
spec:
  hosts: [orders.example.com]
  tls:
  - route: [{destination: {host: orders}}]
# file: services/all.yaml
apiVersion: v1
kind: Service
metadata: {name: store, namespace: shop}
spec:
  selector: {app: store}
  ports: [{name: api, port: 7700}]
---
apiVersion: v1
kind: Service
metadata: {name: stats, namespace: tools}
spec:
  selector: {app: stats}
  ports: [{name: udp, port: 8125}]
---
apiVersion: v1
kind: Service
metadata: {name: db-headless, namespace: shop}
spec:
  clusterIP: None
  selector: {app: db}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: store, namespace: shop}
spec:
  template:
    metadata: {labels: {app: store, role: server}}
    spec: {containers: [{image: store, ports: [{containerPort: 7700}]}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cleaner, namespace: shop}
spec:
  template:
    metadata: {labels: {app: store}}
    spec:
      containers:
      - image: cleaner
        env: [{name: STORE_URL, value: "http://store.shop.svc/v1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: stats, namespace: shop}
spec:
  template:
    metadata: {labels: {app: stats}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec:
  serviceName: db
  template:
    metadata: {labels: {app: db}}
# file: others/services.yaml
apiVersion: v1
kind: Service
metadata: {name: ledger}
spec:
  type: LoadBalancer
  loadBalancerIP: 10.0.0.20
  selector: {app: ledger}
  ports: [{name: http, port: 80, targetPort: 3000}]
---
apiVersion: v1
kind: Service
metadata: {name: hook, namespace: ops}
spec:
  clusterIP: None
  ports: [{port: 443}]
# file: others/others.yaml
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: ledger}
spec:
  strategy: {blueGreen: {activeService: ledger, previewService: ledger}}
  template:
    metadata: {labels: {app: ledger}}
    spec: {containers: [{ports: [{containerPort: 3000}]}]}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: books}
spec:
  selector: {matchLabels: {app: ledger}}
  endpoints: [{port: http}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: to-ledger}
spec:
  podSelector: {matchLabels: {app: ledger}}
  ingress: [{ports: [{port: 80}]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks:
- clientConfig: {service: {name: hook, namespace: ops}}
---
apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata: {name: lan}
spec: {addresses: [10.0.0.200-10.0.0.220]}
# file: overlay/kustomization.yaml
resources: [app.yaml]
namePrefix: dev-
# file: overlay/app.yaml
apiVersion: v1
kind: Service
metadata: {name: orders}
spec:
  ports: [{port: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, args: [--orders=orders:8080]}]}
