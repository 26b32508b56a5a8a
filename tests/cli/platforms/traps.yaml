# Each case is a component `web` on some `platforms`, or a manifest with the annotations `keys` and a `spec`.
# Both are a public load balancer on port 443 unless they say otherwise. `twin` adds a second one, with changes.
# `pools` is the spec's `cluster.pools`.
#
#   finds    all the codes that `check` gives, with `!` after an error. Without it, the case is clean.
#   help     a part of some finding's help
#   writes   annotations of the rendered Service
#   labels   its labels
#   report   keys of its row in `report`

# Source ranges and IP families

a family with no range is open:
  platforms: [gke, null]
  web: {allow: 203.0.113.0/24, ipFamilies: dual}
  finds: source-ranges-miss-family!
  help: "ipFamilies: ipv4"
so is one that the Service only prefers:
  platforms: [gke, null]
  web: {allow: 203.0.113.0/24, ipFamilies: prefer-dual}
  finds: source-ranges-miss-family!
so is one that a patch adds, whatever is ignored:
  platforms: [gke]
  web: {allow: 203.0.113.0/24, ignore: [source-ranges-miss-family], patch: {spec: {ipFamilyPolicy: RequireDualStack}}}
  finds: source-ranges-miss-family!
kube-proxy leaves it open behind MetalLB:
  platforms: [metallb]
  web: {allow: 203.0.113.0/24, ipFamilies: ipv6}
  finds: source-ranges-miss-family! platform-unconfirmed
IPv6 ranges leave the default family open:
  platforms: [gke]
  web: {allow: "2001:db8::/32"}
  finds: source-ranges-miss-family!
with no platform the cluster may be IPv6 only:
  web: {allow: "2001:db8::/32"}
  finds: source-ranges-miss-family!
other clouds close a family with no range:
  platforms: [aws, eks-auto, azure, digitalocean]
  web: {allow: 203.0.113.0/24, ipFamilies: dual}
  report: {allowAll: false, sourceRanges: [203.0.113.0/24]}
a family may be opened on purpose:
  platforms: [gke]
  web: {allow: [203.0.113.0/24, "::/0"], ipFamilies: dual}
  report: {allowAll: true}
an open family opens a datastore:
  spec: {ports: [{port: 5432}], loadBalancerClass: gke~l4-regional-external, ipFamilyPolicy: RequireDualStack, loadBalancerSourceRanges: [203.0.113.0/24]}
  finds: source-ranges-miss-family public-datastore
  report: {allowAll: true, sourceRanges: [203.0.113.0/24, "::/0"]}
DigitalOcean does not read the ranges annotation:
  keys: {do~type: REGIONAL, beta~load-balancer-source-ranges: 203.0.113.0/24}
  finds: annotation-deprecated source-ranges-ignored
  report: {allowAll: true}
kube-proxy does not read it behind MetalLB:
  keys: {metallb~address-pool: a, beta~load-balancer-source-ranges: 203.0.113.0/24}
  finds: annotation-deprecated source-ranges-ignored
  report: {allowAll: true}
EKS Auto Mode does not read it:
  keys: {beta~load-balancer-source-ranges: 203.0.113.0/24}
  spec: {loadBalancerClass: eks.amazonaws.com/nlb, loadBalancerSourceRanges: []}
  finds: annotation-not-read source-ranges-ignored
  help: list who may connect
  report: {allowAll: true}
DigitalOcean's own rules are in force:
  keys: {do~allow-rules: "cidr:203.0.113.0/24"}
  spec: {ports: [{port: 5432}]}
  report: {allowAll: false, sourceRanges: [203.0.113.0/24]}

# What undoes `allow` or the scheme

a security group of one's own:
  platforms: [aws, eks-auto, aws-legacy, aws-classic]
  web: {allow: 203.0.113.0/24, annotations: {aws~security-groups: sg-1}}
  finds: intent-contradicted!
  help: so that `allow` holds
prefix lists:
  platforms: [aws, eks-auto]
  web: {allow: 203.0.113.0/24, annotations: {aws~security-group-prefix-lists: pl-1}}
  finds: intent-contradicted!
prefix lists alone leave the clients unknown:
  keys: {aws~scheme: internet-facing, aws~security-group-prefix-lists: pl-1}
  spec: {ports: [{port: 5432}], loadBalancerClass: service.k8s.aws/nlb}
  report: {sourcesDecidedBy: aws~security-group-prefix-lists}
extra groups on a classic load balancer:
  platforms: [aws-classic]
  web: {allow: 203.0.113.0/24, annotations: {aws~extra-security-groups: sg-1}}
  finds: intent-contradicted!
no group, and one port hides the client:
  platforms: [aws, eks-auto]
  web: {allow: 203.0.113.0/24, targets: instance, annotations: {aws~disable-nlb-sg: "true", aws~target-group-attributes.443: preserve_client_ip.enabled=false}}
  finds: intent-contradicted!
no group, and no rules on the targets:
  platforms: [aws]
  web: {allow: 203.0.113.0/24, annotations: {aws~disable-nlb-sg: "true", aws~manage-backend-security-group-rules: "false"}}
  finds: intent-contradicted!
no group, with the pod targets of Auto Mode:
  platforms: [eks-auto]
  web: {allow: 203.0.113.0/24, annotations: {aws~disable-nlb-sg: "true"}}
  finds: intent-contradicted!
no group in a manifest:
  keys: {aws~disable-nlb-sg: "true", aws~target-group-attributes.443: preserve_client_ip.enabled=false}
  spec: {loadBalancerClass: service.k8s.aws/nlb, loadBalancerSourceRanges: [203.0.113.0/24]}
  finds: source-ranges-ignored
  report: {allowAll: true}
no group is needed for UDP, which keeps the client's address:
  platforms: [aws]
  web: {ports: 53/udp, allow: 203.0.113.0/24, targets: ip, annotations: {aws~disable-nlb-sg: "true"}}
a legacy NLB that hides the client:
  platforms: [aws-legacy]
  web: {allow: 203.0.113.0/24, annotations: {aws~target-group-attributes: preserve_client_ip.enabled=false}}
  finds: intent-contradicted!
the same in a manifest:
  keys: {aws~type: nlb, aws~target-group-attributes: preserve_client_ip.enabled=false}
  spec: {loadBalancerSourceRanges: [203.0.113.0/24]}
  finds: source-ranges-ignored
  report: {allowAll: true}
a class of another cloud:
  platforms: [hetzner]
  web: {expose: private, patch: {spec: {loadBalancerClass: gke~l4-regional-external}}}
  finds: intent-contradicted!
annotations that give a cluster IP a load balancer:
  platforms: [aws]
  web: {expose: cluster, annotations: {aws~type: external, aws~nlb-target-type: ip, aws~scheme: internet-facing}}
  finds: intent-contradicted!
such a cluster IP is public:
  keys: {aws~type: external, aws~nlb-target-type: ip, aws~scheme: internet-facing}
  spec: {type: ClusterIP, ports: [{port: 5432}]}
  finds: public-datastore
  report: {reach: public}

# Azure's security rules

a switch takes only the word true:
  keys: {azure~load-balancer-internal: "true", azure~deny-all-except-load-balancer-source-ranges: "1"}
  spec: {loadBalancerSourceRanges: [10.1.0.0/24]}
  finds: annotation-value source-ranges-ignored
  report: {allowAll: true}
a switch takes any letter case:
  keys: {azure~load-balancer-internal: "true", azure~deny-all-except-load-balancer-source-ranges: tRue}
  spec: {loadBalancerSourceRanges: [10.1.0.0/24]}
  report: {allowAll: false}
Azure's own ranges need the deny-all key too:
  keys: {azure~load-balancer-internal: "true", azure~allowed-ip-ranges: 10.1.0.0/24}
  finds: source-ranges-ignored
no security rule is written:
  keys: {azure~allowed-ip-ranges: 203.0.113.0/24, azure~disable-load-balancer-nsg-rule: "true"}
  finds: source-ranges-ignored
  report: {allowAll: true, sourcesDecidedBy: azure~disable-load-balancer-nsg-rule}
with no security rule, kube-proxy takes each family alone:
  keys: {azure~disable-load-balancer-nsg-rule: "true"}
  spec: {loadBalancerSourceRanges: [203.0.113.0/24], ipFamilyPolicy: RequireDualStack}
  finds: source-ranges-miss-family
service tags beside the field:
  keys: {azure~allowed-service-tags: Internet}
  spec: {loadBalancerSourceRanges: [203.0.113.0/24]}
  finds: annotation-conflict
  report: {allowAll: false}
two range annotations are joined:
  keys: {azure~allowed-ip-ranges: 203.0.113.0/24, beta~load-balancer-source-ranges: 0.0.0.0/0}
  finds: annotation-conflict annotation-deprecated
  report: {allowAll: true}

# The scheme

no class selects the controller that reads the scheme:
  platforms: [aws]
  web: {expose: loadBalancer, annotations: {aws~scheme: internal}}
  finds: may-be-public!
  report: {reach: unknown}
both keys keep it private under either controller:
  platforms: [aws, aws-classic]
  web: {expose: loadBalancer, annotations: {aws~scheme: internal, aws~internal: "true"}}
  report: {reach: private}
a legacy NLB is told to keep its scheme:
  keys: {aws~type: nlb, aws~scheme: internal}
  finds: may-be-public
  help: keep the scheme
a legacy NLB with both keys:
  keys: {aws~type: nlb, aws~scheme: internal, aws~internal: "true"}
the two keys disagree:
  keys: {aws~type: nlb, aws~scheme: internet-facing, aws~internal: "true"}
  finds: annotation-conflict
  help: for a private load balancer
the private key of another cloud:
  keys: {azure~load-balancer-internal: "true"}
  spec: {loadBalancerClass: gke~l4-regional-external}
  finds: annotation-not-read
  help: "load-balancer-type: Internal"
a private load balancer is not told to go public for its address:
  keys: {aws~scheme: internal, aws~eip-allocations: eipalloc-1}
  spec: {loadBalancerClass: service.k8s.aws/nlb}
  finds: annotation-conflict
  help: a private one takes
a private load balancer is not told to drop its network:
  keys: {do~network: INTERNAL, do~network-stack: DUALSTACK}
  finds: annotation-conflict
  help: remove `do-loadbalancer-network-stack`
Auto Mode is told to state the scheme before it drops the old key:
  keys: {aws~internal: "true"}
  spec: {loadBalancerClass: eks.amazonaws.com/nlb}
  finds: annotation-not-read
  help: "scheme: internal`; only then"
a private key on a public component is not just removed:
  platforms: [aws, aws-legacy]
  web: {annotations: {aws~internal: "true"}}
  finds: intent-contradicted!
  help: if the load balancer is meant to be public
GKE's newer type key wins:
  keys: {gke~load-balancer-type: External, cloud.google.com/load-balancer-type: Internal}
  finds: annotation-conflict annotation-deprecated
  report: {reach: public}
GKE's older controller has classes:
  keys: {gke~internal-load-balancer-allow-global-access: "true"}
  spec: {loadBalancerClass: gke~l4-regional-internal-legacy}
  report: {reach: private}
GKE's older controller reads no address names:
  keys: {gke~load-balancer-ip-addresses: a}
  spec: {loadBalancerClass: gke~l4-regional-internal-legacy}
  finds: annotation-no-effect
  help: l4-regional-internal`
a forwarding rule decides the scheme:
  keys: {gke~custom-forwarding-rule: a}
  spec: {loadBalancerClass: gke~standalone-passthrough-lb-neg}
  report: {reach: unknown}
the forwarding rule must be named:
  spec: {loadBalancerClass: gke~standalone-passthrough-lb-neg}
  finds: platform-cannot
a default controller skips a foreign class:
  platforms: [gke, azure]
  web: {expose: loadBalancer, patch: {spec: {loadBalancerClass: example.com/own}}}
  report: {reach: unknown}

# Datastores

a private address is not public:
  spec: {ports: [{port: 5432}], loadBalancerIP: 10.0.0.50}
  report: {reach: unknown}
MetalLB gives a private address or none:
  keys: {metallb~loadBalancerIPs: 10.0.0.50}
  spec: {ports: [{port: 5432}]}
  report: {reach: private}
a public address from MetalLB:
  keys: {metallb~loadBalancerIPs: 203.0.113.7}
  spec: {ports: [{port: 5432}]}
  finds: public-datastore
a spec says that it is public where the platform has no scheme:
  platforms: [metallb]
  web: {ports: 5432}
  finds: public-datastore
  report: {reach: public}
keys that only sound private:
  keys: {external-dns.kubernetes.io/internal-hostname: db.example.com, example.com/audience: internal, beta~oci-load-balancer-internal: "false"}
  spec: {ports: [{port: 5432}]}
  finds: public-datastore
the private key of a cloud that is not known:
  keys: {beta~oci-load-balancer-internal: "true"}
  spec: {ports: [{port: 5432}]}
a misspelt private key:
  keys: {azure~load-balancer-internall: "true"}
  spec: {ports: [{port: 5432}]}
  finds: annotation-misspelt public-datastore

# The client's address, the PROXY header and stickiness

one port hides the client:
  platforms: [aws, eks-auto]
  web: {preserveClientIP: true, annotations: {aws~target-group-attributes.443: preserve_client_ip.enabled=false}}
  finds: intent-contradicted!
all ports hide the client:
  platforms: [aws, eks-auto, aws-legacy]
  web: {preserveClientIP: true, annotations: {aws~target-group-attributes: preserve_client_ip.enabled=false}}
  finds: intent-contradicted!
one port has no PROXY header:
  platforms: [aws, eks-auto]
  web: {proxyProtocol: true, annotations: {aws~target-group-attributes.443: proxy_protocol_v2.enabled=false}}
  finds: intent-contradicted!
pod targets stick by an attribute:
  platforms: [aws, eks-auto]
  web: {targets: ip, sticky: true}
  writes: {aws~target-group-attributes: "stickiness.enabled=true,stickiness.type=source_ip"}
that attribute takes no duration:
  platforms: [aws]
  web: {targets: ip, sticky: 1h}
  finds: platform-unconfirmed
affinity alone does nothing for pod targets:
  spec: {loadBalancerClass: eks.amazonaws.com/nlb, sessionAffinity: ClientIP}
  finds: platform-cannot
a cookie needs a name:
  keys: {do~type: REGIONAL, do~sticky-sessions-type: cookies, do~sticky-sessions-cookie-ttl: "300"}
  finds: platform-cannot
  help: cookie-name

# Health checks

a path goes to kube-proxy:
  platforms: [aws, eks-auto, aws-legacy]
  web: {targets: instance, preserveClientIP: true, healthCheck: {path: /ready}}
  finds: health-check-misses
with a port it goes to the application:
  platforms: [aws, eks-auto, aws-legacy, azure]
  web: {targets: instance, preserveClientIP: true, healthCheck: {path: /ready, port: 443}}
HTTPS goes to kube-proxy:
  platforms: [aws, eks-auto, aws-legacy, azure]
  web: {targets: instance, preserveClientIP: true, healthCheck: {protocol: https}}
  finds: platform-cannot!
a PROXY header goes to kube-proxy:
  platforms: [aws, eks-auto, aws-legacy]
  web: {targets: instance, preserveClientIP: true, proxyProtocol: true}
  finds: health-check-misses
an interval below the default timeout:
  platforms: [aws]
  web: {healthCheck: {interval: 5s}}
  finds: health-check-misses
the default timeout is shorter under the Local policy:
  platforms: [aws]
  web: {preserveClientIP: true, healthCheck: {interval: 6s}}
a timeout above the default interval:
  keys: {aws~healthcheck-timeout: "30"}
  spec: {loadBalancerClass: service.k8s.aws/nlb}
  finds: health-check-misses
a classic interval that meets the default timeout:
  platforms: [aws-classic]
  web: {healthCheck: {interval: 5s}}
  finds: platform-cannot!
a legacy NLB drops the timeout:
  platforms: [aws-legacy]
  web: {healthCheck: {timeout: 5s}}
  finds: platform-cannot!
it drops it in a manifest too:
  keys: {aws~type: nlb, aws~healthcheck-timeout: "5"}
  finds: annotation-no-effect
a health port whose target is a name:
  platforms: [aws, eks-auto]
  web: {ports: {web: "80:http"}, targets: ip, healthCheck: {port: web}}
  finds: platform-cannot!
the legacy controller takes no port name:
  keys: {aws~type: nlb, aws~healthcheck-port: https}
  spec: {ports: [{name: https, port: 443}]}
  finds: platform-cannot
a check needs a TCP port:
  platforms: [digitalocean]
  web: {ports: 53/udp, healthCheck: {path: /ready}}
  finds: platform-cannot!
a key for one port beats the stated path:
  platforms: [azure]
  web: {healthCheck: {path: /ready}, annotations: {beta~port_443_health-probe_request-path: /other}}
  finds: intent-contradicted!
a key for one port is not read under the Local policy:
  keys: {beta~port_443_health-probe_protocol: http}
  spec: {externalTrafficPolicy: Local}
  finds: annotation-no-effect
AWS takes any letter case:
  keys: {aws~healthcheck-protocol: Http}
  spec: {loadBalancerClass: service.k8s.aws/nlb}
Hetzner takes any letter case:
  keys: {hetzner~algorithm-type: LEAST_CONNECTIONS, hetzner~protocol: Https, hetzner~http-certificates: a}

# Protocols and listeners

nodes as targets need node ports:
  platforms: [aws, aws-legacy, aws-classic, digitalocean, hetzner]
  web: {proxyProtocol: true, patch: {spec: {allocateLoadBalancerNodePorts: false}}}
  finds: platform-cannot!
UDP needs an NLB:
  platforms: [aws-legacy]
  web: {ports: 53/udp, expose: loadBalancer}
  writes: {aws~type: nlb}
SCTP:
  platforms: [aws, eks-auto, aws-legacy, aws-classic, azure, digitalocean, hetzner]
  web: {ports: 3868/sctp}
  finds: platform-cannot!
SCTP on a private Azure load balancer:
  platforms: [azure]
  web: {ports: 3868/sctp, expose: private}
TCP and UDP need a joint listener:
  platforms: [aws]
  web: {ports: {https: 443/tcp+udp}, idleTimeout: 10m}
  writes: {aws~enable-tcp-udp-listener: "true", aws~listener-attributes.TCP_UDP-443: tcp.idle_timeout.seconds=600}
without it one is lost:
  spec: {loadBalancerClass: service.k8s.aws/nlb, ports: [{name: a, port: 53}, {name: b, port: 53, protocol: UDP}]}
  finds: platform-cannot
a joint listener ends no TLS:
  platforms: [aws]
  web: {ports: {https: 443/tcp+udp}, tls: {certificate: a}}
  finds: platform-cannot!
attributes for a listener of another protocol:
  keys: {aws~enable-tcp-udp-listener: "true", aws~listener-attributes.TCP-53: tcp.idle_timeout.seconds=600}
  spec: {loadBalancerClass: service.k8s.aws/nlb, ports: [{name: a, port: 53}, {name: b, port: 53, protocol: UDP}]}
  finds: annotation-no-effect
  help: TCP_UDP-53
IPv6 needs a dual-stack NLB:
  platforms: [aws, eks-auto]
  web: {targets: ip, ipFamilies: ipv6}
  writes: {aws~ip-address-type: dualstack}
a manifest has to ask for it:
  spec: {loadBalancerClass: service.k8s.aws/nlb, ipFamilyPolicy: RequireDualStack}
  finds: platform-cannot
the legacy controller has no IPv6:
  platforms: [aws-legacy, aws-classic]
  web: {ipFamilies: dual}
  finds: platform-cannot!
nor IPv6 ranges:
  platforms: [aws-legacy, aws-classic]
  web: {allow: [203.0.113.0/24, "2001:db8::/32"]}
  finds: platform-unconfirmed
target-group attributes on a classic load balancer:
  platforms: [aws-classic]
  web: {annotations: {aws~target-group-attributes: proxy_protocol_v2.enabled=true}}
  finds: platform-cannot!
extra groups on a legacy NLB:
  keys: {aws~type: nlb, aws~extra-security-groups: sg-1}
  finds: platform-cannot

# TLS

an HTTPS proxy in front of a database:
  platforms: [digitalocean, hetzner]
  web: {ports: 5432, expose: private, tls: {certificate: a}}
  finds: tls-needs-http
unless the port says that it speaks HTTP:
  platforms: [digitalocean, hetzner]
  web: {ports: {port: 5432, appProtocol: http}, expose: private, tls: {certificate: a}}
a certificate's id beats its name:
  platforms: [digitalocean]
  web: {tls: {certificate: a}, annotations: {do~certificate-id: b}}
  finds: intent-contradicted!
the same in a manifest, with both keys:
  keys: {do~type: REGIONAL, do~certificate-name: a, do~certificate-id: b}
  finds: annotation-conflict
a space in a port list:
  keys: {do~type: REGIONAL, do~http-ports: "80, 8080"}
  spec: {ports: [{name: a, port: 80}, {name: b, port: 8080}]}
  finds: platform-cannot
a TLS port with no certificate:
  keys: {do~type: REGIONAL, do~tls-ports: "443"}
  finds: platform-cannot
an idle timeout out of bounds:
  platforms: [digitalocean, hetzner]
  web: {tls: {certificate: a}, idleTimeout: 1h}
  finds: platform-cannot!

# Addresses

an Elastic IP serves one NLB:
  platforms: [aws, aws-legacy]
  web: {address: eipalloc-1}
  twin: {ports: 25}
  finds: address-shared
so does a private address:
  platforms: [aws, aws-legacy, hetzner]
  web: {expose: private, address: 10.0.0.7}
  twin: {ports: 25}
  finds: address-shared
one address and port on two Services:
  platforms: [gke, azure, digitalocean, metallb]
  web: {address: 203.0.113.7}
  twin: {}
  finds: address-shared
one reserved name and port on two Services:
  platforms: [gke, azure]
  web: {address: front}
  twin: {}
  finds: address-shared
one address on different ports:
  platforms: [gke, azure]
  web: {address: 203.0.113.7}
  twin: {ports: 443/udp}
no controller shares a port:
  spec: {loadBalancerIP: 203.0.113.7}
  twin: {}
  finds: address-shared
an address that leaves the choice open:
  spec: {loadBalancerIP: 0.0.0.0}
  twin: {}
MetalLB shares by key:
  keys: {metallb~loadBalancerIPs: 192.0.2.1, metallb~allow-shared-ip: a}
  twin: {spec: {ports: [{port: 25}]}}
but not between two traffic policies:
  keys: {metallb~loadBalancerIPs: 192.0.2.1, metallb~allow-shared-ip: a}
  twin: {spec: {ports: [{port: 25}], selector: {app: web}, externalTrafficPolicy: Local}}
  finds: address-shared
one address for two families:
  platforms: [metallb]
  web: {ipFamilies: dual, address: 192.0.2.10}
  finds: platform-cannot!
two addresses for one family:
  platforms: [metallb, azure]
  web: {address: [192.0.2.10, "2001:db8::10"]}
  finds: platform-cannot!
an address of each family:
  platforms: [metallb, azure]
  web: {ipFamilies: dual, address: [192.0.2.10, "2001:db8::10"]}
an address of the other family:
  platforms: [metallb, azure, gke]
  web: {ipFamilies: ipv6, address: 192.0.2.10}
  finds: platform-cannot!
GKE reads no IPv6 address:
  platforms: [gke]
  web: {ipFamilies: ipv6, address: "2001:db8::1"}
  finds: platform-cannot!
a private address on a public load balancer:
  platforms: [aws, gke, azure, digitalocean]
  web: {address: 10.0.0.7}
  finds: platform-cannot!
an external name that is an address:
  spec: {type: ExternalName, externalName: 192.0.2.10, ports: null, selector: null}
  finds: external-name-is-address
an address for each subnet:
  platforms: [aws, aws-legacy]
  web: {address: eipalloc-1, annotations: {aws~subnets: "a, b"}}
  finds: platform-cannot!
