# $ render check . --service-cidr 10.96.0.0/12 --node-port-range 30000-30001 -o github
# $ render check broken.yaml -o json
# $ printf 'kind: Service # caf\351\n' | render check -
# $ printf '[%.0s' {1..300} | render check - -o github
# file: metadata.yaml
apiVersion: v1
kind: service
metadata:
  name: 1web
  resourceVersion: "5"
  labels: {version: 1.10, a b: c}
  annotations: {a/b/c: x}
  finalizers: [hold]
  ownerReferences:
  - &owner {apiVersion: v1, kind: Pod, name: a}
  - *owner
spec:
  selector: {matchLabels: {app: web}}
  prots: []
# file: ports.yaml
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  type: NodePort
  ports:
  - {name: HTTP, port: 80, targetPort: "8080", nodePort: 80}
  - {port: 80, protocol: tcp, nodePort: 30000}
  - {name: a, port: 53, protocol: UDP}
  - {name: a, port: 53}
  - {name: b, port: "81"}
  loadBalancerSourceRanges: [10.0.0.1]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {externalName: db.example.com}
# file: addresses.yaml
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: &ports [{port: 80}], clusterIP: 10.096.0.9}}
- {apiVersion: v1, kind: Service, metadata: {name: b}, spec: {ports: *ports, clusterIP: 10.96.0.9}}
- {apiVersion: v1, kind: Service, metadata: {name: c}, spec: {ports: *ports, clusterIP: 10.0.0.1, externalIPs: [127.0.0.1]}}
- {apiVersion: v1, kind: Service, metadata: {name: d}, spec: {ports: *ports, clusterIP: none, ipFamilies: [IPv6]}}
- {apiVersion: v1, kind: Service, metadata: {name: e}, spec: {type: ExternalName, externalName: "db:5432"}}
# file: broken.yaml
apiVersion: v1
kind: Service
<<<<<<< HEAD
metadata: {name: a}
=======
metadata: {name: b}
>>>>>>> other
---
apiVersion: v1
kind: Service
metadata:
	name: tab
