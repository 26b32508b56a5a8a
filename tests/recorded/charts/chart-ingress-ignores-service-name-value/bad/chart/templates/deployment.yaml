apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "shelf.fullname" . }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: shelf
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: shelf
        app.kubernetes.io/instance: {{ .Release.Name }}
    spec:
      containers:
      - name: main
        image: example.com/app:1.0
        ports:
        - name: http
          containerPort: 8080
