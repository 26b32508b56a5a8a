# Host-cluster Services of `karmadactl init`: built-in etcd, node port 32443.
# Written from its source at f8fdd02df3; sorted by name.
---
apiVersion: v1
kind: Service
metadata:
  name: etcd
  namespace: karmada-system
  labels:
    karmada.io/bootstrapping: service-defaults
spec:
  type: ClusterIP
  clusterIP: None
  selector:
    app: etcd
  ports:
  - name: client
    protocol: TCP
    port: 2379
    targetPort: 2379
  - name: server
    protocol: TCP
    port: 2380
    targetPort: 2380
---
apiVersion: v1
kind: Service
metadata:
  name: karmada-aggregated-apiserver
  namespace: karmada-system
  labels:
    karmada.io/bootstrapping: service-defaults
spec:
  type: ClusterIP
  selector:
    app: karmada-aggregated-apiserver
    apiserver: 'true'
  ports:
  - protocol: TCP
    port: 443
    targetPort: 443
---
apiVersion: v1
kind: Service
metadata:
  name: karmada-apiserver
  namespace: karmada-system
  labels:
    karmada.io/bootstrapping: service-defaults
spec:
  type: NodePort
  selector:
    app: karmada-apiserver
  ports:
  - name: server
    protocol: TCP
    port: 5443
    targetPort: 5443
    nodePort: 32443
---
apiVersion: v1
kind: Service
metadata:
  name: karmada-webhook
  namespace: karmada-system
  labels:
    karmada.io/bootstrapping: service-defaults
spec:
  type: ClusterIP
  selector:
    app: karmada-webhook
  ports:
  - name: webhook
    protocol: TCP
    port: 443
    targetPort: 8443
---
apiVersion: v1
kind: Service
metadata:
  name: kube-controller-manager
  namespace: karmada-system
  labels:
    karmada.io/bootstrapping: service-defaults
spec:
  type: ClusterIP
  selector:
    app: kube-controller-manager
  ports:
  - name: server
    protocol: TCP
    port: 10257
    targetPort: 10257
