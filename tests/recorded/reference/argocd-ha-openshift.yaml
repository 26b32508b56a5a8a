# argocd-operator v0.10.0 on OpenShift, resource argocd/argocd: HA, Dex, auto-TLS for
# server, repo server and Redis, server type LoadBalancer.
# Written from its source at 61aa37b648; sorted by name. An absent spec.type means ClusterIP.
---
apiVersion: v1
kind: Service
metadata:
  name: argocd-dex-server
  namespace: argocd
  labels:
    app.kubernetes.io/name: argocd-dex-server
    app.kubernetes.io/component: dex-server
    app.kubernetes.io/part-of: argocd
    app.kubernetes.io/managed-by: argocd
spec:
  selector:
    app.kubernetes.io/name: argocd-dex-server
  ports:
  - name: http
    protocol: TCP
    port: 5556
    targetPort: 5556
  - name: grpc
    protocol: TCP
    port: 5557
    targetPort: 5557
---
apiVersion: v1
kind: Service
metadata:
  name: argocd-metrics
  namespace: argocd
  labels:
    app.kubernetes.io/name: argocd-metrics
    app.kubernetes.io/component: metrics
    app.kubernetes.io/part-of: argocd
    app.kubernetes.io/managed-by: argocd
spec:
  selector:
    app.kubernetes.io/name: argocd-application-controller
  ports:
  - name: metrics
    protocol: TCP
    port: 8082
    targetPort: 8082
---
apiVersion: v1
kind: Service
metadata:
  name: argocd-redis-ha
  namespace: argocd
  labels:
    app.kubernetes.io/name: argocd-redis-ha
    app.kubernetes.io/component: redis
    app.kubernetes.io/part-of: argocd
    app.kubernetes.io/managed-by: argocd
spec:
  selector:
    app.kubernetes.io/name: argocd-redis-ha
  ports:
  - name: server
    protocol: TCP
    port: 6379
    targetPort: redis
  - name: sentinel
    protocol: TCP
    port: 26379
    targetPort: sentinel
---
apiVersion: v1
kind: Service
metadata:
  name: argocd-redis-ha-announce-0
  namespace: argocd
  labels:
    app.kubernetes.io/name: argocd-redis-ha-announce-0
    app.kubernetes.io/component: redis
    app.kubernetes.io/part-of: argocd
    app.kubernetes.io/managed-by: argocd
  annotations:
    service.alpha.kubernetes.io/tolerate-unready-endpoints: 'true'
spec:
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: argocd-redis-ha
    statefulset.kubernetes.io/pod-name: argocd-redis-ha-server-0
  ports:
  - name: server
    protocol: TCP
    port: 6379
    targetPort: redis
  - name: sentinel
    protocol: TCP
    port: 26379
    targetPort: sentinel
---
apiVersion: v1
kind: Service
metadata:
  name: argocd-redis-ha-announce-1
  namespace: argocd
  labels:
    app.kubernetes.io/name: argocd-redis-ha-announce-1
    app.kubernetes.io/component: redis
    app.kubernetes.io/part-of: argocd
    app.kubernetes.io/managed-by: argocd
  annotations:
    service.alpha.kubernetes.io/tolerate-unready-endpoints: 'true'
spec:
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: argocd-redis-ha
    statefulset.kubernetes.io/pod-name: argocd-redis-ha-server-1
  ports:
  - name: server
    protocol: TCP
    port: 6379
    targetPort: redis
  - name: sentinel
    protocol: TCP
    port: 26379
    targetPort: sentinel
---
apiVersion: v1
kind: Service
metadata:
  name: argocd-redis-ha-announce-2
  namespace: argocd
  labels:
    app.kubernetes.io/name: argocd-redis-ha-announce-2
    app.kubernetes.io/component: redis
    app.kubernetes.io/part-of: argocd
    app.kubernetes.io/managed-by: argocd
  annotations:
    service.alpha.kubernetes.io/tolerate-unready-endpoints: 'true'
spec:
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: argocd-redis-ha
    statefulset.kubernetes.io/pod-name: argocd-redis-ha-server-2
  ports:
  - name: server
    protocol: TCP
    port: 6379
    targetPort: redis
  - name: sentinel
    protocol: TCP
    port: 26379
    targetPort: sentinel
---
apiVersion: v1
kind: Service
metadata:
  name: argocd-redis-ha-haproxy
  namespace: argocd
  labels:
    app.kubernetes.io/name: argocd-redis-ha-haproxy
    app.kubernetes.io/component: redis
    app.kubernetes.io/part-of: argocd
    app.kubernetes.io/managed-by: argocd
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: argocd-operator-redis-tls
spec:
  selector:
    app.kubernetes.io/name: argocd-redis-ha-haproxy
  ports:
  - name: haproxy
    protocol: TCP
    port: 6379
    targetPort: redis
---
apiVersion: v1
kind: Service
metadata:
  name: argocd-repo-server
  namespace: argocd
  labels:
    app.kubernetes.io/name: argocd-repo-server
    app.kubernetes.io/component: repo-server
    app.kubernetes.io/part-of: argocd
    app.kubernetes.io/managed-by: argocd
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: argocd-repo-server-tls
spec:
  selector:
    app.kubernetes.io/name: argocd-repo-server
  ports:
  - name: server
    protocol: TCP
    port: 8081
    targetPort: 8081
  - name: metrics
    protocol: TCP
    port: 8084
    targetPort: 8084
---
apiVersion: v1
kind: Service
metadata:
  name: argocd-server
  namespace: argocd
  labels:
    app.kubernetes.io/name: argocd-server
    app.kubernetes.io/component: server
    app.kubernetes.io/part-of: argocd
    app.kubernetes.io/managed-by: argocd
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: argocd-server-tls
spec:
  type: LoadBalancer
  selector:
    app.kubernetes.io/name: argocd-server
  ports:
  - name: http
    protocol: TCP
    port: 80
    targetPort: 8080
  - name: https
    protocol: TCP
    port: 443
    targetPort: 8080
---
apiVersion: v1
kind: Service
metadata:
  name: argocd-server-metrics
  namespace: argocd
  labels:
    app.kubernetes.io/name: argocd-server-metrics
    app.kubernetes.io/component: server
    app.kubernetes.io/part-of: argocd
    app.kubernetes.io/managed-by: argocd
spec:
  selector:
    app.kubernetes.io/name: argocd-server
  ports:
  - name: metrics
    protocol: TCP
    port: 8083
    targetPort: 8083
