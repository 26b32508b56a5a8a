# $ render import dump.yaml
# $ render report dump.yaml
# $ render report dump.yaml -o markdown
# $ render report dump.yaml -o json
# $ sed 's/hostname: "a/hostname: "b/' dump.yaml | render diff dump.yaml -
# $ echo 'components: {other: {expose: node, ports: {port: 80, nodePort: 31001}}}' | render - --against dump.yaml
# $ render import nameless.yaml
# $ render import template.yaml
# file: dump.yaml
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Service
  metadata:
    name: web
    namespace: shop
    uid: a
    resourceVersion: "1"
    labels: {team: shop}
    finalizers: [service.kubernetes.io/load-balancer-cleanup]
    annotations: {note: "{{ literal }}"}
  spec:
    type: LoadBalancer
    clusterIP: 10.96.0.7
    clusterIPs: [10.96.0.7]
    ipFamilies: [IPv4]
    ipFamilyPolicy: SingleStack
    externalTrafficPolicy: Local
    healthCheckNodePort: 31001
    sessionAffinity: None
    selector: {app: web}
    ports: [{name: http, port: 80, targetPort: 8080, nodePort: 31000, protocol: TCP}]
  status: {loadBalancer: {ingress: [{hostname: "a\"]) --> x[<i>|`"}]}}
- apiVersion: v1
  kind: Service
  metadata: {name: web, namespace: stage, uid: b, resourceVersion: "2", labels: {team: shop}}
  spec: {clusterIP: None, clusterIPs: [None], selector: {app: web}}
# file: nameless.yaml
{apiVersion: v1, kind: Service, metadata: {generateName: web-}, spec: {clusterIP: None}}
# file: template.yaml
{apiVersion: v1, kind: Service, metadata: {name: {{ name }}}, spec: {clusterIP: None}}
