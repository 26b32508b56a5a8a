apiVersion: v1
kind: Service
metadata:
  name: tsdb
spec:
  selector:
    app: tsdb
  ports:
  - name: api
    port: 7000
    targetPort: 7000
  - name: udp
    port: 7100  # <- here
    targetPort: 7100
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tsdb
spec:
  selector:
    matchLabels:
      app: tsdb
  template:
    metadata:
      labels:
        app: tsdb
    spec:
      containers:
      - name: main
        image: example.com/tsdb:1.0
        ports:
        - name: api
          containerPort: 7000
        - name: udp
          containerPort: 7100
