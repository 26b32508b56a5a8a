apiVersion: apps/v1
kind: Deployment
metadata:
  name: agenda
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels:
      app: agenda
  template:
    metadata:
      labels:
        app: agenda
    spec:
      containers:
      - name: main
        image: example.com/agenda:1.0
        ports:
        - name: http
          containerPort: 8080
---
apiVersion: v1
kind: Service
metadata:
  name: agenda
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    app: agenda
  ports:
  - name: http
    port: 80
    targetPort: http
