# $ render check web.yaml --kube-version 1.37
# file: web.yaml
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  externalIPs: [192.0.2.1]
  ports: [{port: 80}]
