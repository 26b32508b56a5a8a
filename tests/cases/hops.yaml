# $ render check .
# file: kustomization.yaml
namespace: shop
resources: [app.yaml, edge.yaml, monitoring.yaml]
configMapGenerator:
- {name: proxy, files: [proxy.conf]}
# file: proxy.conf
# This was http://web:81 once.
location / {
  proxy_pass http://web:3000;
}
# file: app.yaml
apiVersion: v1
kind: Service
metadata: {name: web, labels: {app: web}}
spec:
  selector: {app: web}
  ports:
  - {name: http, port: 80, targetPort: 3000}
  - {name: admin, port: 9000}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: web
        image: web
        args: [--admin-listen=127.0.0.1:9000]
        ports: [{name: http, containerPort: 3000}]
        readinessProbe: {httpGet: {port: 80}}
        envFrom: [{configMapRef: {name: web}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data:
  settings.yaml: |
    title: Shop
    database:
      host: db.svc.cluster.local
      port: 5432
---
apiVersion: v1
kind: Service
metadata: {name: db}
spec:
  ports: [{port: 5432}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: db-1}
addressType: IPv4
ports: [{port: 5432}]
endpoints: [{addresses: [192.0.2.10]}]
# file: edge.yaml
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: db
  annotations: {cert-manager.io/cluster-issuer: acme}
spec:
  tls: [{hosts: [data.example.com], secretName: db-tls}]
  rules:
  - host: db.example.com
    http:
      paths:
      - {path: /, pathType: Prefix, backend: {service: {name: db, port: {number: 5432}}}}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web}
spec:
  hosts: [web]
  http:
  - route: [{destination: {host: web, subset: blue, port: {number: 80}}}]
# file: monitoring.yaml
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {name: main}
spec:
  podMonitorSelector: {matchLabels: {team: shop}}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  podMetricsEndpoints: [{port: admin}]
