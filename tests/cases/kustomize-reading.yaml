# $ render check .
# file: kustomization.yaml
resources: [app.yaml, tcp.yaml]
patches: [{path: absent.yaml}]
# file: absent.yaml
apiVersion: v1
kind: ConfigMap
metadata: {name: absent}
# file: tcp.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: tcp-services
  labels: {released: 2024-01-01}
data:
  9000: default/web:80
# file: app.yaml
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: wbe}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, ports: [{containerPort: 8080}]}]}
