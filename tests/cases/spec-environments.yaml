# $ render spec.yaml
# $ render spec.yaml -e prd
# $ render check spec.yaml
# $ render spec.yaml -e prod --set ofice=x --set port=high
# $ render newer.yaml
# $ render chek .
# file: spec.yaml
values: {office: [203.0.113.0/24], port: 30080}
defaults:
  allow: "{{ values.office }}"
components:
  web:
    expose: public
    ports: {http: {port: 80, nodePort: 30080}}
  admin:
    expose: loadBalancer
    ports: {ui: {port: 81, nodePort: "{{ values.port }}"}}
environments:
  prod:
    values: {port: 30081}
  dev:
    defaults: {expose: node}
    components:
      admin: {expose: node}
      wbe: {enabled: false}
  stage:
    values: {office: [], port: 30082}
# file: newer.yaml
version: 2
future: true
