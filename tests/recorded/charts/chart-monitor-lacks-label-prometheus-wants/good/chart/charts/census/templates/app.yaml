apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "census.fullname" . }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: census
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: census
        app.kubernetes.io/instance: {{ .Release.Name }}
    spec:
      containers:
      - name: main
        image: example.com/app:1.0
        ports:
        - name: http
          containerPort: 8080
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "census.fullname" . }}
  labels:
    app.kubernetes.io/name: census
    app.kubernetes.io/instance: {{ .Release.Name }}
spec:
  selector:
    app.kubernetes.io/name: census
    app.kubernetes.io/instance: {{ .Release.Name }}
  ports:
  - name: http
    port: 8080
    targetPort: http
