# A private or filtered load balancer also opened a port on every node, which no scheme or source range covers.
- record: 0.1.0/same-bytes.txt
  commands:
    - render ../inputs/clouds.yaml -e aws
    - render ../inputs/clouds.yaml -e eks-auto
    - render ../inputs/clouds.yaml -e gke
    - render ../inputs/clouds.yaml -e digitalocean
  was: "\n  selector:\n"
  now: "\n  allocateLoadBalancerNodePorts: false\n  selector:\n"
