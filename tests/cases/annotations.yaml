# $ render check . -o github
# file: general.yaml
---
apiVersion: v1
kind: Service
metadata:
  name: misspelt
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-sheme: "internal"
    example.com/sheme: "mine"
spec: {type: LoadBalancer,
  ports: [{name: http, port: 80}, {name: https, port: 443, targetPort: 8443}]}
---
apiVersion: v1
kind: Service
metadata:
  name: values
  annotations:
    service.beta.kubernetes.io/azure-load-balancer-internal: "True"
    service.beta.kubernetes.io/azure-load-balancer-tcp-idle-timeout: "4m"
spec: {type: LoadBalancer,
  ports: [{name: http, port: 80}, {name: https, port: 443, targetPort: 8443}]}
---
apiVersion: v1
kind: Service
metadata:
  name: not-a-balancer
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: "internal"
    service.kubernetes.io/topology-aware-hints: "auto"
    prometheus.io/port: "443"
    external-dns.kubernetes.io/hostname: "a.example.com"
spec: {type: ClusterIP,
  ports: [{name: http, port: 80}, {name: https, port: 443, targetPort: 8443}]}
---
apiVersion: v1
kind: Service
metadata:
  name: other-class
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-connection-idle-timeout: "60"
    service.beta.kubernetes.io/aws-load-balancer-listener-attributes.TCP-81: "a=b"
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb,
  ports: [{name: http, port: 80}, {name: https, port: 443, targetPort: 8443}]}
---
apiVersion: v1
kind: Service
metadata:
  name: two-range-lists
  annotations:
    service.beta.kubernetes.io/load-balancer-source-ranges: "10.0.0.0/9"
spec: {type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.0/8, 0.0.0.0/0],
  ports: [{name: http, port: 80}, {name: https, port: 443, targetPort: 8443}]}
# file: aws.yaml
---
apiVersion: v1
kind: Service
metadata:
  name: scheme-alone
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: "internal"
spec: {type: LoadBalancer,
  ports: [{name: http, port: 80}, {name: https, port: 443, targetPort: 8443}]}
---
apiVersion: v1
kind: Service
metadata:
  name: unclaimed
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: "external"
spec: {type: LoadBalancer,
  ports: [{name: http, port: 80}, {name: https, port: 443, targetPort: 8443}]}
---
apiVersion: v1
kind: Service
metadata:
  name: every-port
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-ssl-cert: "arn"
    service.beta.kubernetes.io/aws-load-balancer-eip-allocations: "eipalloc-1"
    service.beta.kubernetes.io/aws-load-balancer-name: "internal-a"
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb,
  ports: [{name: http, port: 80}, {name: https, port: 443, targetPort: 8443}]}
---
apiVersion: v1
kind: Service
metadata:
  name: wrong-ports
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-ssl-cert: "arn"
    service.beta.kubernetes.io/aws-load-balancer-ssl-ports: "8443"
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-port: "8443"
    service.beta.kubernetes.io/aws-load-balancer-security-groups: "sg-1"
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, loadBalancerSourceRanges: [10.0.0.0/8],
  ports: [{name: http, port: 80}, {name: https, port: 443, targetPort: 8443}]}
---
apiVersion: v1
kind: Service
metadata:
  name: legacy-nlb
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: "nlb"
    service.beta.kubernetes.io/aws-load-balancer-ssl-cert: "a,b"
    service.beta.kubernetes.io/aws-load-balancer-ssl-ports: " 443"
    service.beta.kubernetes.io/aws-load-balancer-proxy-protocol: "*"
    service.beta.kubernetes.io/aws-load-balancer-internal: "False"
spec: {type: LoadBalancer, sessionAffinity: ClientIP,
  ports: [{name: http, port: 80}, {name: https, port: 443, targetPort: 8443}]}
---
apiVersion: v1
kind: Service
metadata:
  name: auto-mode
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-internal: "true"
spec: {type: LoadBalancer, loadBalancerClass: eks.amazonaws.com/nlb,
  ports: [{name: http, port: 80}, {name: https, port: 443, targetPort: 8443}]}
---
apiVersion: v1
kind: Service
metadata:
  name: fine-node-port
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: "external"
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: "instance"
spec: {type: NodePort,
  ports: [{name: http, port: 80}, {name: https, port: 443, targetPort: 8443}]}
# file: others.yaml
---
apiVersion: v1
kind: Service
metadata:
  name: gke
  annotations:
    networking.gke.io/load-balancer-type: "Internal"
    networking.gke.io/load-balancer-ip-addresses: "192.0.2.1"
spec: {type: LoadBalancer, loadBalancerClass: networking.gke.io/l4-regional-external,
  ports: [{name: http, port: 80}, {name: https, port: 443, targetPort: 8443}]}
---
apiVersion: v1
kind: Service
metadata:
  name: azure
  annotations:
    service.beta.kubernetes.io/azure-load-balancer-internal: "true"
    service.beta.kubernetes.io/azure-dns-label-name: "a"
    service.beta.kubernetes.io/azure-allowed-ip-ranges: "10.0.0.0/8"
    service.beta.kubernetes.io/azure-load-balancer-health-probe-request-path: "/"
spec: {type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.0/8],
  ports: [{name: http, port: 80}, {name: https, port: 443, targetPort: 8443}]}
---
apiVersion: v1
kind: Service
metadata:
  name: digitalocean
  annotations:
    service.beta.kubernetes.io/do-loadbalancer-certificate-id: "a"
    service.beta.kubernetes.io/do-loadbalancer-tls-passthrough: "true"
    service.beta.kubernetes.io/do-loadbalancer-healthcheck-path: "/"
spec: {type: LoadBalancer,
  ports: [{name: http, port: 80}, {name: https, port: 443, targetPort: 8443}]}
---
apiVersion: v1
kind: Service
metadata:
  name: hetzner
  annotations:
    load-balancer.hetzner.cloud/protocol: "https"
    load-balancer.hetzner.cloud/location: "fsn1"
    load-balancer.hetzner.cloud/network-zone: "eu-central"
    load-balancer.hetzner.cloud/health-check-interval: "15"
spec: {type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.0/8],
  ports: [{name: http, port: 80}, {name: https, port: 443, targetPort: 8443}]}
---
apiVersion: v1
kind: Service
metadata:
  name: metallb
  annotations:
    metallb.universe.tf/loadBalancerIPs: "192.0.2.1"
spec: {type: LoadBalancer, loadBalancerIP: 192.0.2.1,
  ports: [{name: http, port: 80}, {name: https, port: 443, targetPort: 8443}]}
