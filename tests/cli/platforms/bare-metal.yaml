# The cases of MetalLB, Cilium, kube-vip, Tailscale and k3s, in the form of `traps.yaml`.

# Private fails closed

private needs a pool or an address:
  platforms: [metallb, cilium, kube-vip, k3s]
  web: {expose: private, ports: 8443}
  finds: platform-cannot!
a private address makes it private:
  platforms: [metallb, cilium, kube-vip]
  web: {expose: private, address: 192.168.1.5, ports: 5432}
  report: {reach: private}
a public address does not:
  platforms: [metallb, cilium, kube-vip]
  web: {expose: private, address: 203.0.113.7}
  finds: platform-cannot!
nor one of two:
  platforms: [metallb, cilium, kube-vip]
  web: {expose: private, ipFamilies: dual, address: [192.168.1.5, "2001:db8::5"]}
  finds: platform-cannot!
nor one from DHCP:
  platforms: [kube-vip]
  web: {expose: private, address: 0.0.0.0}
  finds: platform-cannot!
MetalLB names the private pool:
  platforms: [metallb]
  pools: {private: lan, public: wan}
  web: {expose: private}
  writes: {metallb~address-pool: lan}
  report: {reach: private}
and the public one:
  platforms: [metallb]
  pools: {private: lan, public: wan}
  web: {}
  writes: {metallb~address-pool: wan}
and none with no scheme:
  platforms: [metallb]
  pools: {private: lan, public: wan}
  web: {expose: loadBalancer}
  writes: {metallb~address-pool: null}
Cilium's pool is a label:
  platforms: [cilium]
  pools: {private: pool=lan, public: pool=wan}
  web: {expose: private}
  labels: {pool: lan}
  report: {reach: private}
a name is no label:
  platforms: [cilium]
  pools: {private: lan}
  web: {expose: private}
  finds: platform-cannot!
a Service cannot be given the label of its namespace:
  platforms: [cilium]
  pools: {private: io.kubernetes.service.namespace=lan}
  web: {expose: private}
  finds: platform-cannot!
a label is no name:
  platforms: [metallb]
  pools: {private: pool=lan}
  web: {expose: private}
  finds: platform-cannot!
the public pool does not make it private:
  platforms: [metallb]
  pools: {public: wan}
  web: {expose: private}
  finds: platform-cannot!
one pool for both:
  platforms: [metallb]
  pools: {private: lan, public: lan}
  web: {expose: private}
  finds: invalid-value!
pools mean nothing to kube-vip and k3s:
  platforms: [kube-vip, k3s]
  pools: {private: lan}
  web: {expose: private, ports: 8443}
  finds: platform-cannot!
nor to a cloud:
  platforms: [aws, tailscale]
  pools: {private: lan}
  web: {expose: private}
  report: {reach: private}
a public address beside the private pool:
  platforms: [cilium]
  pools: {private: pool=lan}
  web: {expose: private, address: 203.0.113.7}
  finds: platform-cannot!
an annotation names another pool:
  platforms: [metallb]
  pools: {private: lan}
  web: {expose: private, annotations: {metallb~address-pool: wan}}
  finds: intent-contradicted!
a label picks another pool:
  platforms: [cilium]
  pools: {private: pool=lan}
  web: {expose: private, labels: {pool: wan}}
  finds: intent-contradicted!
a label picks the public pool as well:
  platforms: [cilium]
  pools: {private: lan=yes, public: wan=yes}
  web: {expose: private, labels: {wan: "yes"}}
  finds: intent-contradicted!
a patch changes the label:
  platforms: [cilium]
  pools: {private: pool=lan}
  web: {expose: private, patch: {metadata: {labels: {pool: wan}}}}
  finds: intent-contradicted!
an annotation asks for a public address:
  platforms: [cilium]
  pools: {private: pool=lan}
  web: {expose: private, annotations: {io.cilium/lb-ipam-ips: 203.0.113.7}}
  finds: intent-contradicted!
a patch adds a public address:
  platforms: [cilium]
  web: {expose: private, address: 192.168.1.5, patch: {spec: {loadBalancerIP: 203.0.113.7}}}
  finds: intent-contradicted!
a class takes it off the tailnet:
  platforms: [tailscale]
  web: {expose: private, class: example.com/other}
  finds: intent-contradicted!
a class hands it to another controller:
  platforms: [metallb, cilium, kube-vip]
  web: {expose: private, address: 192.168.1.5, class: service.k8s.aws/nlb}
  finds: intent-contradicted!
Cilium's own class does not:
  platforms: [cilium]
  web: {expose: private, address: 192.168.1.5, class: io.cilium/bgp-control-plane}
kube-vip is told to skip it:
  platforms: [kube-vip]
  web: {expose: private, address: 192.168.1.5, annotations: {vip~ignore: "true"}}
  finds: intent-contradicted!

# A component's own platform

Tailscale beside another:
  platforms: [cilium, k3s, aws, null]
  web: {expose: private, platform: tailscale}
  report: {reach: private}
another beside Tailscale:
  platforms: [tailscale]
  web: {expose: private, platform: cilium, address: 192.168.1.5}
  writes: {cilium~ips: 192.168.1.5}
the usual controller makes a Service with no class public:
  platforms: [gke, k3s]
  web: {expose: private, platform: metallb, address: 192.168.1.5}
  finds: may-be-public!
or may:
  platforms: [cilium]
  web: {expose: private, platform: kube-vip, address: 192.168.1.5}
  finds: may-be-public!
  help: kube-vip.io/kube-vip-class
a class keeps it away:
  platforms: [gke, k3s, cilium]
  web: {expose: private, platform: metallb, address: 192.168.1.5, class: example.com/metallb}
only a load balancer has a platform:
  web: {expose: cluster, platform: tailscale}
  finds: setting-does-not-apply!

# Sharing an address

one address needs one word:
  platforms: [metallb, cilium]
  web: {address: 192.168.1.5}
  twin: {ports: 25}
  finds: address-shared
  help: the same `share`
with it, other ports may share:
  platforms: [metallb, cilium, kube-vip, gke]
  web: {address: 203.0.113.7, share: front}
  twin: {ports: 443/udp}
but never one port:
  platforms: [metallb, cilium, kube-vip]
  web: {address: 192.168.1.5, share: front}
  twin: {}
  finds: address-shared
sharing needs a platform:
  web: {share: front}
  finds: platform-needed!
Cilium's old keys still count:
  keys: {io.cilium/lb-ipam-ips: 192.168.1.5}
  twin: {keys: {io.cilium/lb-ipam-ips: null, cilium~ips: 192.168.1.5}}
  finds: address-shared annotation-deprecated
the new key wins:
  keys: {io.cilium/lb-ipam-ips: 192.168.1.5, cilium~ips: 192.168.1.6}
  twin: {keys: {cilium~ips: 192.168.1.7}}
  finds: annotation-deprecated
Cilium shares across namespaces only if both agree:
  platforms: [cilium]
  web: {address: 192.168.1.5, share: front, namespace: a, annotations: {cilium~sharing-cross-namespace: b}}
  twin: {ports: 25, namespace: b}
  finds: address-shared
  help: sharing-cross-namespace
as these do:
  platforms: [cilium]
  web: {address: 192.168.1.5, share: front, namespace: a, annotations: {cilium~sharing-cross-namespace: "c, b"}}
  twin: {ports: 25, namespace: b, annotations: {cilium~sharing-cross-namespace: "*"}}
Cilium needs one traffic policy:
  keys: {cilium~ips: 192.168.1.5, cilium~sharing-key: a}
  twin: {spec: {ports: [{port: 25}], externalTrafficPolicy: Local}}
  finds: address-shared
and with Local the same pods:
  keys: {cilium~ips: 192.168.1.5, cilium~sharing-key: a}
  spec: {externalTrafficPolicy: Local}
  twin: {spec: {ports: [{port: 25}]}}
  finds: address-shared
no selector is not the same pods:
  keys: {cilium~ips: 192.168.1.5, cilium~sharing-key: a}
  spec: {externalTrafficPolicy: Local, selector: null}
  twin: {spec: {ports: [{port: 25}]}}
  finds: address-shared
unless both permit others:
  keys: {cilium~ips: 192.168.1.5, cilium~sharing-key: a, cilium~sharing-permit-different-pods: "true"}
  spec: {externalTrafficPolicy: Local}
  twin: {spec: {ports: [{port: 25}]}}
which the old spelling does not:
  keys: {cilium~ips: 192.168.1.5, cilium~sharing-key: a, io.cilium/lb-ipam-sharing-permit-different-pods: "true"}
  spec: {externalTrafficPolicy: Local}
  twin: {spec: {ports: [{port: 25}]}}
  finds: address-shared annotation-deprecated
a key alone silently gives a second address:
  keys: {cilium~sharing-key: a}
  twin: {}
  finds: sharing-key-no-effect
a private Service may follow a public one:
  platforms: [cilium]
  pools: {private: pool=lan}
  web: {address: 203.0.113.7, share: front}
  twin: {expose: private, address: null, ports: 25}
  finds: may-be-public!
two addresses were never meant to be one:
  keys: {cilium~sharing-key: a, cilium~ips: 192.168.1.5}
  twin: {keys: {cilium~ips: 192.168.1.6}}
namespaces are listed with no key:
  keys: {cilium~sharing-cross-namespace: "*"}
  finds: annotation-no-effect
kube-vip shares with no key:
  keys: {vip~loadbalancerIPs: 192.168.1.5}
  twin: {spec: {ports: [{port: 25}]}}
but not between Local Services:
  keys: {vip~loadbalancerIPs: 192.168.1.5}
  spec: {externalTrafficPolicy: Local}
  twin: {spec: {ports: [{port: 25}]}}
  finds: address-shared
nor with an election each:
  keys: {vip~loadbalancerIPs: 192.168.1.5, vip~forcePerServiceElection: "true"}
  twin: {spec: {ports: [{port: 25}]}}
  finds: address-shared
  help: leaseName
unless they have one lease:
  keys: {vip~loadbalancerIPs: 192.168.1.5, vip~forcePerServiceElection: "true", vip~leaseName: a}
  twin: {spec: {ports: [{port: 25}]}}
DHCP on both is no collision:
  keys: {vip~loadbalancerIPs: 0.0.0.0}
  twin: {}
  report: {reach: unknown}

# Cilium

Cilium gives a private address or none:
  keys: {cilium~ips: 192.168.1.5}
  spec: {ports: [{port: 5432}]}
  report: {reach: private}
an address that is none:
  keys: {cilium~ips: 192.168.1.999}
  twin: {}
  finds: annotation-value
  report: {reach: unknown}
an entry that is no address may be any:
  keys: {cilium~ips: "192.168.1.5,V6"}
  spec: {ipFamilyPolicy: RequireDualStack}
  finds: annotation-value
  report: {reach: unknown}
a misspelt key:
  keys: {cilium~ip: 192.168.1.5}
  finds: annotation-misspelt
the field adds to the annotation:
  keys: {cilium~ips: 192.168.1.5}
  spec: {loadBalancerIP: 203.0.113.7}
  finds: annotation-conflict
  report: {reach: unknown}
both may say the same:
  keys: {cilium~ips: 192.168.1.5}
  spec: {loadBalancerIP: 192.168.1.5}
dual-stack gets only the listed addresses:
  platforms: [cilium, kube-vip]
  web: {ipFamilies: dual, address: 192.168.1.5}
  finds: platform-cannot!
an address of a family that the Service lacks:
  platforms: [cilium, kube-vip]
  web: {ipFamilies: ipv4, address: "fd00::5"}
  finds: platform-cannot!
two families on a single-stack Service:
  keys: {cilium~ips: "192.168.1.5,fd00::5"}
  finds: platform-cannot
the cluster may be IPv6 only:
  keys: {cilium~ips: "fd00::5"}
deny turns allow inside out:
  platforms: [cilium, null]
  web: {allow: 203.0.113.0/24, annotations: {datapath~src-ranges-policy: Deny}}
  finds: intent-contradicted!
and the ranges of a manifest, beside any controller:
  keys: {datapath~src-ranges-policy: deny, metallb~address-pool: lan}
  spec: {loadBalancerSourceRanges: [203.0.113.0/24]}
  finds: source-ranges-inverted
  report: {allowAll: true}
any other policy allows:
  keys: {datapath~src-ranges-policy: block}
  spec: {loadBalancerSourceRanges: [203.0.113.0/24]}
  finds: annotation-value
  report: {allowAll: false}
deny with no ranges:
  keys: {datapath~src-ranges-policy: deny}
  finds: annotation-no-effect
Cilium does not read the ranges annotation:
  keys: {cilium~ips: 192.168.1.5, beta~load-balancer-source-ranges: 192.168.1.0/24}
  finds: annotation-deprecated source-ranges-ignored
  report: {allowAll: true}
Local with L2 announcements:
  spec: {loadBalancerClass: io.cilium/l2-announcer, externalTrafficPolicy: Local}
  finds: platform-cannot
Local with BGP:
  spec: {loadBalancerClass: io.cilium/bgp-control-plane, externalTrafficPolicy: Local}
sharing with L2 announcements:
  keys: {cilium~sharing-key: a}
  spec: {loadBalancerClass: io.cilium/l2-announcer}
  finds: platform-unconfirmed
no annotation names a pool:
  keys: {ipam.cilium.io/ip-pool: lan}
  finds: annotation-no-effect
the datapath's keys work beside a cloud:
  platforms: [aws, metallb]
  web: {annotations: {datapath~global: "true", datapath~lb-algorithm: maglev}}
and do not show who builds the load balancer:
  keys: {datapath~global: "true"}
  spec: {ports: [{port: 5432}]}
  finds: public-datastore
two ways to pick nodes:
  keys: {datapath~node: a, datapath~node-selector: a=b}
  finds: annotation-conflict
only a load balancer is served, and there is none:
  keys: {datapath~type: LoadBalancer}
  spec: {type: ClusterIP}
  finds: annotation-conflict
another controller does not read Cilium's address:
  keys: {cilium~ips: 192.168.1.5}
  spec: {loadBalancerClass: tailscale}
  finds: annotation-not-read
a private address for Cilium does not speak for a cloud:
  keys: {cilium~ips: 192.168.1.5, do~name: front, do~type: REGIONAL}
  report: {reach: unknown}

# kube-vip

MetalLB's capital B:
  keys: {vip~loadBalancerIPs: 192.168.1.5}
  finds: annotation-misspelt
a space stops the cloud provider:
  keys: {vip~loadbalancerIPs: "192.168.1.5, 192.168.1.6"}
  finds: platform-cannot
so does a host name, which may be anywhere:
  keys: {vip~loadbalancerIPs: "192.168.1.5,nas.example.com"}
  finds: annotation-value
  report: {reach: unknown}
DHCP beside a private address:
  keys: {vip~loadbalancerIPs: "192.168.1.5,::"}
  spec: {ipFamilyPolicy: RequireDualStack}
  report: {reach: unknown}
DHCP takes two addresses at most:
  keys: {vip~loadbalancerIPs: "0.0.0.0,192.168.1.5,192.168.1.6"}
  finds: platform-cannot
the annotation beats the field:
  keys: {vip~loadbalancerIPs: 192.168.1.5}
  spec: {loadBalancerIP: 203.0.113.7}
  finds: annotation-conflict
  report: {reach: private}
the class with no address stays pending:
  spec: {loadBalancerClass: vip~kube-vip-class}
  finds: platform-unconfirmed
a lease with Local:
  keys: {vip~leaseName: a}
  spec: {externalTrafficPolicy: Local}
  finds: platform-cannot
UPnP opens a private address:
  keys: {vip~loadbalancerIPs: 192.168.1.5, vip~forwardUPNP: "true"}
  spec: {ports: [{port: 5432}]}
  finds: opened-by-annotation public-datastore
  report: {reach: public}
and undoes private:
  platforms: [kube-vip]
  web: {expose: private, address: 192.168.1.5, annotations: {vip~forwardUPNP: "true"}}
  finds: intent-contradicted!
but fits public:
  platforms: [kube-vip]
  web: {address: 192.168.1.5, annotations: {vip~forwardUPNP: "true"}}
the node's own ports answer:
  keys: {vip~ignore-service-security: "true"}
  finds: opened-by-annotation
egress networks filter nothing that comes in:
  keys: {vip~egress-allowed-networks: 10.0.0.0/8}
  finds: annotation-no-effect
  report: {allowAll: true}
telling kube-vip to skip a Service is for other controllers:
  platforms: [cilium]
  web: {annotations: {vip~ignore: "true"}}

# Tailscale

the class is private:
  spec: {loadBalancerClass: tailscale, ports: [{port: 5432}]}
  report: {reach: private}
the annotation opens a cluster IP:
  keys: {ts~expose: "true"}
  spec: {type: ClusterIP}
  finds: opened-by-annotation
  report: {reach: private, loadBalancer: null}
and an external name:
  keys: {ts~expose: "true"}
  spec: {type: ExternalName, externalName: db.example.com, selector: null}
  finds: opened-by-annotation
  report: {reach: private}
only in lower case:
  keys: {ts~expose: "True"}
  spec: {type: ClusterIP}
  finds: annotation-value
  report: {reach: cluster}
it undoes cluster:
  platforms: [cilium, tailscale]
  web: {expose: cluster, annotations: {ts~expose: "true"}}
  finds: intent-contradicted!
with no platform that is a warning:
  web: {expose: cluster, annotations: {ts~expose: "true"}}
  finds: opened-by-annotation
it goes past allow:
  platforms: [cilium, aws]
  web: {allow: 203.0.113.0/24, annotations: {ts~expose: "true"}}
  finds: intent-contradicted!
it takes nothing from the default controller:
  keys: {ts~expose: "true"}
  finds: may-be-public
  report: {reach: unknown}
nor does a host name:
  keys: {ts~hostname: web}
  finds: may-be-public
beside a private load balancer:
  keys: {ts~expose: "true", cilium~ips: 192.168.1.5}
  finds: opened-by-annotation
beside the class it adds nothing:
  keys: {ts~expose: "true", ts~hostname: web, ts~tags: "tag:k8s,tag:web-1"}
  spec: {loadBalancerClass: tailscale}
a headless Service:
  keys: {ts~expose: "true"}
  spec: {type: ClusterIP, clusterIP: None}
  finds: platform-cannot
  report: {reach: cluster}
a host name on a Service that is not exposed:
  keys: {ts~hostname: web}
  spec: {type: ClusterIP}
  finds: annotation-no-effect
Funnel is for an Ingress:
  keys: {ts~funnel: "true"}
  spec: {loadBalancerClass: tailscale}
  finds: annotation-no-effect
  report: {reach: private}
Tailscale reads no ranges:
  spec: {loadBalancerClass: tailscale, loadBalancerSourceRanges: [100.64.0.0/24]}
  finds: source-ranges-ignored
  report: {allowAll: true}
no address:
  spec: {loadBalancerClass: tailscale, loadBalancerIP: 100.64.0.5}
  twin: {}
  finds: platform-unconfirmed
and no traffic policy:
  spec: {loadBalancerClass: tailscale, externalTrafficPolicy: Local}
  finds: platform-cannot
both families need a group:
  platforms: [tailscale]
  web: {expose: private, ipFamilies: dual, annotations: {ts~proxy-group: ingress}}
a host name with a dot:
  keys: {ts~hostname: web.example.ts.net}
  spec: {loadBalancerClass: tailscale}
  finds: annotation-value
a default name that is too long:
  platforms: [tailscale]
  web: {expose: private, namespace: a-namespace-with-a-rather-long-name, name: a-service-with-a-rather-long-name}
  finds: platform-cannot!
one name twice in a group:
  keys: {ts~hostname: web, ts~proxy-group: ingress}
  spec: {loadBalancerClass: tailscale}
  twin: {}
  finds: address-shared
a space between tags:
  keys: {ts~tags: "tag:a, tag:b"}
  spec: {loadBalancerClass: tailscale}
  finds: annotation-value
a tag with no prefix:
  keys: {ts~tags: k8s}
  spec: {loadBalancerClass: tailscale}
  finds: annotation-value
the label beats the annotation:
  platforms: [tailscale]
  web: {expose: private, labels: {ts~proxy-class: a}, annotations: {ts~proxy-class: b}}
  finds: annotation-conflict
egress stays in the cluster:
  keys: {ts~tailnet-fqdn: nas.example.ts.net}
  spec: &egress {type: ExternalName, externalName: placeholder, ports: null, selector: null}
  report: {reach: cluster}
to a name and an address:
  keys: {ts~tailnet-fqdn: nas.example.ts.net, ts~tailnet-ip: 100.64.0.5}
  spec: *egress
  finds: annotation-conflict
to a short name:
  keys: {ts~tailnet-fqdn: nas}
  spec: *egress
  finds: annotation-value
to an address that is none:
  keys: {ts~tailnet-ip: nas}
  spec: *egress
  finds: annotation-value
egress through a group needs ports:
  keys: {ts~tailnet-ip: 100.64.0.5, ts~proxy-group: egress}
  spec: *egress
  finds: platform-cannot
and an external name:
  keys: {ts~tailnet-ip: 100.64.0.5, ts~proxy-group: egress}
  spec: {type: ClusterIP}
  finds: platform-cannot
and the new spelling:
  keys: {ts~ts-tailnet-target-ip: 100.64.0.5, ts~proxy-group: egress}
  spec: {type: ExternalName, externalName: placeholder, selector: null}
  finds: annotation-deprecated annotation-no-effect
egress takes the selector away:
  keys: {ts~tailnet-ip: 100.64.0.5}
  spec: {type: ClusterIP}
  finds: annotation-conflict

# k3s

one host port in two namespaces:
  platforms: [k3s]
  web: {ports: 8443, namespace: a}
  twin: {namespace: b}
  finds: host-port-taken
another protocol is another port:
  platforms: [k3s]
  web: {ports: 8443}
  twin: {ports: 8443/udp}
two pools of nodes:
  platforms: [k3s]
  web: {ports: 8443, labels: {k3s~lbpool: a}}
  twin: {labels: {k3s~lbpool: b}}
one pool:
  platforms: [k3s]
  web: {ports: 8443, labels: {k3s~lbpool: a}}
  twin: {}
  finds: host-port-taken
a pool, and then all nodes:
  platforms: [k3s]
  web: {ports: 8443, labels: {k3s~lbpool: a}}
  twin: {labels: null}
  finds: host-port-taken
all nodes, and then a pool:
  platforms: [k3s]
  web: {ports: 8443}
  twin: {labels: {k3s~lbpool: a}}
  finds: host-port-taken
a Service on the tailnet takes no host port:
  platforms: [k3s]
  web: {ports: 8443}
  twin: {platform: tailscale, expose: private}
the bundled Traefik:
  platforms: [k3s]
  web: {}
  finds: host-port-reserved
is that Service itself:
  platforms: [k3s]
  web: {name: traefik}
the node's own port:
  platforms: [k3s]
  web: {ports: 22}
  finds: host-port-reserved
the pool is a label:
  keys: {k3s~lbpool: a}
  finds: annotation-no-effect
tolerations that are no list:
  keys: {k3s~tolerations: "key: edge"}
  spec: {ports: [{port: 8443}]}
  finds: platform-cannot
tolerations as JSON:
  keys: {k3s~tolerations: '[{"key": "edge", "operator": "Exists"}]'}
  spec: {ports: [{port: 8443}]}
ServiceLB gives no address of its own:
  keys: {k3s~priorityclassname: high}
  spec: {ports: [{port: 8443}], loadBalancerIP: 192.168.1.5}
  finds: platform-unconfirmed
  report: {reach: unknown}
Local needs node ports:
  platforms: [k3s]
  web: {ports: 8443, preserveClientIP: true, patch: {spec: {allocateLoadBalancerNodePorts: false}}}
  finds: platform-cannot!
the ranges annotation misses the direct path:
  keys: {k3s~priorityclassname: high, beta~load-balancer-source-ranges: 192.168.1.0/24}
  spec: {ports: [{port: 8443}]}
  finds: annotation-deprecated source-ranges-ignored
