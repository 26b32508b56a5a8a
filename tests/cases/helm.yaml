# $ render check web --verbose
# $ render check . --no-helm
# $ render check broken
# $ render check broken -o json
# file: web/Chart.yaml
apiVersion: v2
name: web
version: 1.0.0
# file: web/values.yaml
service:
  port: 80
  type: ClusterIP
admin: false
# file: web/values-prod.yaml
service:
  port: 5432
  type: LoadBalancer
# file: web/values-admin.yaml
admin: true
# file: web/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  type: {{ .Values.service.type }}
  selector: {app: web}
  ports:
  - name: main
    port: {{ .Values.service.port }}
  {{- if .Values.admin }}
  - name: admin
    port: 9000
    protocol: tcp
  {{- end }}
# file: broken/Chart.yaml
apiVersion: v2
name: broken
version: 1.0.0
# file: broken/templates/service.yaml
kind: Service
metadata:
  name: {{ nosuch .Release.Name }}
