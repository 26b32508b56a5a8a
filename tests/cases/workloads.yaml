# $ render check .
# $ render report . -o markdown
# $ render expose deploy/web -f workloads.yaml --port 80 --type nodeport
# $ render expose sts db -f workloads.yaml --spec
# $ render expose -f workloads.yaml --name one --selector 'a in (b)'
# file: spec.yaml
components:
  web:
    selector: {app: web}
    ports: {http: 80:htpp, metrics: 9090}
    expose: public
  db:
    selector: {app: db}
    ports: 5432
  db-pod:
    selector: {app: db}
    perPod: {statefulSet: db, count: 2}
    ports: 5432
  cart:
    selector: {app: chekout}
    ports: 80
  elsewhere:
    ports: 80
# file: workloads.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{ports: [{name: http, containerPort: 8080}]}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  serviceName: db
  replicas: 3
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{ports: [{containerPort: 5432}]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: checkout, labels: {app: checkout}}
