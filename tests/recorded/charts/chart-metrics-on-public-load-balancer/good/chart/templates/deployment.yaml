apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "doorway.fullname" . }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: doorway
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: doorway
        app.kubernetes.io/instance: {{ .Release.Name }}
    spec:
      containers:
      - name: main
        image: example.com/app:1.0
        ports:
        - name: http
          containerPort: 8000
        - name: https
          containerPort: 8443
        - name: metrics
          containerPort: 8080
