apiVersion: apps/v1
kind: Deployment
metadata:
  name: dash
spec:
  selector:
    matchLabels:
      app: dash
  template:
    metadata:
      labels:
        app: dash
    spec:
      containers:
      - name: main
        image: example.com/dash:1.0
        ports:
        - containerPort: 8601
