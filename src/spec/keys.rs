//! Every key of the spec language, declared once. The doc comment on a key is what users read: in the schema, in
//! the docs, and alone in an editor.

use serde_json::json;

use super::choices::{API_VERSION, EXPOSURES, FAMILIES, KIND, PROBE_PROTOCOLS, REACHES, SCHEMES, TARGETS};
use super::declare::{Declaration, Form, StandsFor, component_keys, map_keys};
use super::takes::{
    Takes, duration, flag, in_any_case, integer, map_of, one_or_many, port_range, reference, text, words,
};
use crate::ir::RouteProtocol;
use crate::platform;
use crate::text::limits;

component_keys! {
    /// `false` leaves the Service out of the output. Default: `true`.
    Enabled = "enabled" { takes: [flag()] }

    /// The Service's name. Default: the component's key. A name that is too long is an error, and is never shortened.
    Name = "name" { takes: [text()] }

    /// The Service's namespace. Default: the spec's `namespace`.
    Namespace = "namespace" { takes: [text()] }

    /// A host name. The Service becomes a DNS alias for it, and selects no pods.
    ExternalName = "externalName" { takes: [text()] }

    /// The Service's ports: one port, a list, or a map from name to port. The short form is
    /// `PORT[:TARGET][/PROTOCOL]`, as in `80:8080` or `53/udp`. `PORT` may be a range such as `27015-27030`.
    Ports = "ports" {
        takes: [one_or_many(reference("port")).as_slice(), &[ports_by_name()]].concat(),
        merge: Form::Ports,
        stands_for: &[StandsFor::Same("port")],
    }

    /// Who can reach the Service. `cluster` (the default) and `headless` keep it inside the cluster, and `node` opens
    /// a port on every node. `private` and `public` give it a load balancer of that kind, and `loadBalancer` gives it
    /// whichever kind is the cluster's default.
    Expose = "expose" {
        takes: [words(EXPOSURES.map(|(name, _)| name))],
        stands_for: &[
            StandsFor::Words(
                "type",
                &[
                    ("ClusterIP", "cluster"),
                    ("Headless", "headless"),
                    ("NodePort", "node"),
                    ("LoadBalancer", "loadBalancer"),
                ],
            ),
            StandsFor::Words("headless", &[("true", "headless"), ("false", "cluster")]),
        ],
    }

    /// A fixed cluster IP, or one for each IP family. Default: the server picks one.
    ClusterIp = "clusterIP" { takes: one_or_many(text()), stands_for: &[StandsFor::Same("clusterIPs")] }

    /// The labels of the pods that get the traffic, as a map or as `a=b,c=d`. A single word is the value of
    /// `app.kubernetes.io/name`, and `false` means no selector. Default: `app.kubernetes.io/name` with the Service's
    /// name.
    Selector = "selector" {
        takes: [map_of(text()), text()],
        merge: Form::Selector,
        stands_for: &[StandsFor::Same("matchLabels")],
    }

    /// Gives each pod of a StatefulSet its own Service, named `<name>-<index>`, in place of one Service for all.
    /// Takes `{statefulSet, count}`.
    PerPod = "perPod" { takes: [per_pod(), json!({"const": false}), in_any_case(&["false"])] }

    /// `true` publishes the addresses of pods even while they are not ready.
    NotReady = "notReady" { takes: [flag()], stands_for: &[StandsFor::Same("publishNotReadyAddresses")] }

    /// Sends each client to the same pod every time (`sessionAffinity: ClientIP`). Takes `true`, or a duration for
    /// how long a client is remembered.
    Sticky = "sticky" {
        takes: [flag(), duration()],
        stands_for: &[
            StandsFor::Words("sessionAffinity", &[("ClientIP", "true"), ("None", "false")]),
            StandsFor::Example("sessionAffinityConfig", "3h"),
        ],
    }

    /// The Service's IP families: `ipv4`, `ipv6`, `dual` for both, or `prefer-dual` for both where the cluster has
    /// them. Default: the cluster's primary family.
    IpFamilies = "ipFamilies" {
        takes: [words(FAMILIES.map(|(name, _)| name))],
        stands_for: &[StandsFor::Words(
            "ipFamilyPolicy",
            &[("SingleStack", "ipv4 | ipv6"), ("RequireDualStack", "dual"), ("PreferDualStack", "prefer-dual")],
        )],
    }

    /// `true` lets the pods see the client's own IP address. It applies to node ports and load balancers.
    PreserveClientIp = "preserveClientIP" {
        takes: [flag()],
        stands_for: &[StandsFor::Words("externalTrafficPolicy", &[("Local", "true"), ("Cluster", "false")])],
    }

    /// The CIDRs or IP addresses that the load balancer lets in. An empty list is an error; to let everyone in, write
    /// `null`.
    Allow = "allow" {
        takes: one_or_many(text()),
        needs_balancer: true,
        stands_for: &[StandsFor::Same("loadBalancerSourceRanges")],
    }

    /// TLS for the Service. `{secret}` has a certificate issued for the pods to serve. `{certificate, ports}`
    /// terminates TLS at the load balancer.
    Tls = "tls" { takes: [tls()] }

    /// The load balancer's static addresses. Depending on the platform, they are IP addresses, or the names or ids of
    /// reserved ones.
    Address = "address" {
        takes: one_or_many(text()),
        needs_balancer: true,
        stands_for: &[StandsFor::Same("loadBalancerIP")],
    }

    /// A word of your choice. Load balancers with the same word may share one IP address, if the platform supports
    /// it.
    Share = "share" { takes: [text()], needs_balancer: true }

    /// The platform of this load balancer, for a cluster that runs two controllers. Default: the spec's `platform`.
    Platform = "platform" { takes: [words(platform::ALL.map(|platform| platform.name))], needs_balancer: true }

    /// The `loadBalancerClass`, which chooses the controller. Use it where the platform does not write a class
    /// itself.
    Class = "class" { takes: [text()], needs_balancer: true, stands_for: &[StandsFor::Same("loadBalancerClass")] }

    /// Where the load balancer sends traffic: `ip` (pods) or `instance` (nodes).
    Targets = "targets" { takes: [words(TARGETS.map(|targets| targets.name()))], needs_balancer: true }

    /// `true` makes the load balancer send the client's address in a PROXY protocol header, which the pods must
    /// expect.
    ProxyProtocol = "proxyProtocol" { takes: [flag()] }

    /// The load balancer's health check. Takes `{protocol, port, path, interval, timeout}`.
    HealthCheck = "healthCheck" { takes: [health_check()], needs_balancer: true }

    /// How long the load balancer keeps an idle connection open, such as `90s` or `5m`.
    IdleTimeout = "idleTimeout" { takes: [duration()], needs_balancer: true }

    /// One or more host names for external-dns to point at the Service.
    Dns = "dns" { takes: one_or_many(text()) }

    /// The hosts and paths whose requests go to this Service, through an Ingress or the Gateway API. Takes
    /// `HOST[/PATH]`, a map such as `{host, path, via, allow}`, or a list of either. It needs the top-level `gateways`.
    Route = "route" {
        takes: one_or_many(json!({"anyOf": [text(), long_route()]})),
        merge: Form::Route,
        stands_for: &[
            StandsFor::Same("host"),
            StandsFor::Example("hostnames", "[HOST, HOST]"),
            StandsFor::Example("ingress", "HOST/PATH"),
        ],
    }

    /// IP addresses outside the cluster that get the traffic in place of pods. The Service gets no selector, and an
    /// EndpointSlice for each IP family.
    Endpoints = "endpoints" { takes: one_or_many(text()) }

    /// The port that Prometheus scrapes, as its name or as `{port, path, scheme, interval}`. It gives `prometheus.io`
    /// annotations, or a ServiceMonitor if the top-level `monitoring` asks for those.
    Scrape = "scrape" { takes: [text(), scrape()], merge: Form::Scrape }

    /// Who may connect to the pods: components, `NAMESPACE/SELECTOR` or CIDRs. It gives a NetworkPolicy, which also lets
    /// in the component's gateways, scrapers and load balancer. `[]` adds nobody to those.
    From = "from" { takes: one_or_many(text()) }

    /// The Service's labels. Values need no quotes: `true` and `1.10` become exactly those strings.
    Labels = "labels" { takes: [map_of(text())] }

    /// The Service's annotations. Values need no quotes: `true` and `1.10` become exactly those strings.
    Annotations = "annotations" { takes: [map_of(text())] }

    /// The object that owns the Service, so that Kubernetes deletes the Service with it. Takes
    /// `{apiVersion, kind, name, uid}`.
    Owner = "owner" {
        takes: [owner()],
        stands_for: &[StandsFor::Example("ownerReferences", "{apiVersion, kind, name, uid}")],
    }

    /// A JSON merge patch that is applied to the finished Service. Use it for fields that have no key of their own.
    Patch = "patch" { takes: [json!({"type": "object"})], merge: Form::Patch }

    /// The codes of warnings, and of lost protections, to silence for this component.
    Ignore = "ignore" { takes: one_or_many(text()) }
}

map_keys! {
    // What the top level has and an environment can change.
    OVERLAY, overlay {
        /// A map from name to component, where each component describes one Service. It is the only required key, and
        /// the output keeps its order.
        "components": [map_of(reference("component"))],
        /// The namespace of every Service that does not set its own. Without it, no namespace is written.
        "namespace": [text()],
        /// Component keys that apply to every component, unless the component sets them itself.
        "defaults": [reference("component")],
        /// Data that templates can read, as in `{{ values.domain }}`. `--values` and `--set` override it.
        "values": Takes::Exactly(json!({"type": ["object", "null"]})),
        /// The controller that builds the load balancers, such as `aws` or `metallb`. It decides which annotations
        /// are written. On OpenShift, use a list such as `[openshift, aws]`.
        "platform": one_or_many(words(
            platform::ALL.iter().map(|platform| platform.name).chain([platform::OPENSHIFT])
        )),
        /// Facts about the cluster that the checks depend on. Takes `{version, nodePorts, serviceCIDRs, pools}`.
        "cluster": [cluster()],
        /// The ingress classes and Gateways that a `route` can go through, each under a name of your choice. Each is
        /// `{ingress: CLASS}` or `{gateway: NAMESPACE/NAME}`.
        "gateways": [map_of(gateway())],
        /// Whether `scrape` gives ServiceMonitors, and with which labels. Takes `{serviceMonitors, labels}`.
        "monitoring": [monitoring()],
        /// Makes each `tls.secret` give a cert-manager Certificate, except on OpenShift, which issues its own. Takes
        /// `{issuer}`.
        "certificates": [certificates()],
        /// Settings for NetworkPolicies. Takes `{default, scrapers}`.
        "network": [network()],
    }

    TOP_LEVEL_ONLY, top_level_only {
        /// A map from name to environment, such as `dev` or `prod`. An environment holds what differs there, and is
        /// merged over the rest of the spec. `-e NAME` chooses one.
        "environments": Takes::Exactly(json!({
            "type": ["object", "null"],
            "additionalProperties": {"anyOf": [environment(), {"type": "null"}]},
        })),
        /// Other files to take settings from: a path or a list of paths, starting from this file's folder. They are
        /// merged in order, and this file wins over them.
        "include": Takes::Exactly(json!({"type": ["string", "array", "null"], "items": {"type": "string"}})),
        /// The version of the spec language. It is optional, and the only one is `1`.
        "version": Takes::Exactly(json!({"anyOf": [{"enum": [1, null]}, {"type": "string", "pattern": r"^\+?0*1$"}]})),
        /// `render.dev/v1`. Needed only when kustomize runs the spec as a generator.
        "apiVersion": Takes::Exactly(json!({"enum": [API_VERSION, null]})),
        /// `ServiceSet`. It marks a file of any name as a spec, and is needed when kustomize runs the spec as a
        /// generator.
        "kind": Takes::Exactly(json!({"enum": [KIND, null]})),
        /// The name and annotations that kustomize needs to run the spec as a generator.
        "metadata": Takes::Exactly(json!({})),
    }

    ENVIRONMENT_ONLY, environment_only {
        /// The name of another environment, whose settings this one inherits and can override.
        "extends": Takes::Exactly(json!({"type": ["string", "number", "boolean", "null"]})),
        /// `true` marks an environment that exists only to be extended, and is never rendered itself.
        "abstract": Takes::Exactly(json!({"anyOf": [flag(), {"type": "null"}]})),
    }

    CLUSTER, cluster {
        /// The Kubernetes version whose rules apply, 1.30 or later. Default: 1.34.
        "version": one_or_many(text()),
        /// The cluster's range of node ports. Default: `30000-32767`.
        "nodePorts": one_or_many(text()),
        /// The CIDRs that cluster IPs come from, with the primary one first. Without them, a fixed `clusterIP` is not
        /// checked against any range.
        "serviceCIDRs": one_or_many(text()),
        /// The address pools that `expose: private` and `expose: public` use on MetalLB and Cilium. Takes
        /// `{private, public}`.
        "pools": [pools()],
    }

    POOLS, pools {
        /// The pool for `expose: private`: the name of a MetalLB pool, or the label (`a=b`) that a Cilium pool
        /// selects.
        "private": [text()],
        /// The pool for `expose: public`: the name of a MetalLB pool, or the label (`a=b`) that a Cilium pool
        /// selects.
        "public": [text()],
    }

    PORT, long_port {
        /// The port's name. If there are several ports, those without a name get one such as `port-80`.
        "name": [text()],
        /// The port that clients connect to, or a range of them.
        "port": [integer(1, 65535), port_range()],
        /// The container's port that gets the traffic, by number or name. Default: the same as `port`.
        "targetPort": [text()],
        /// A fixed port to open on every node. Default: the API server picks one.
        "nodePort": [integer(0, 65535), port_range()],
        /// `tcp`, `udp`, `sctp`, or `tcp+udp` for a port of each. Default: `tcp`.
        "protocol": [words(["tcp", "udp", "sctp", "tcp+udp"]), in_any_case(&["udp+tcp"])],
        /// The application protocol, such as `http` or `kubernetes.io/h2c`.
        "appProtocol": [text()],
        /// Who may connect to this port, in place of the component's `from`.
        "from": one_or_many(text()),
    }

    PER_POD, per_pod {
        /// The StatefulSet's name, so that each Service selects only the pod `<statefulSet>-<index>`. Default: the
        /// Service's name without the index. With `false`, no pod is selected by its name.
        "statefulSet": [text()],
        /// The number of pods, and so of Services.
        "count": [integer(0, limits::PER_POD)],
    }

    TLS, tls {
        /// The name of the Secret that OpenShift or cert-manager fills with a certificate for the pods to serve.
        "secret": [text()],
        /// The certificate with which the load balancer terminates TLS: its ARN, id or name on the platform.
        "certificate": one_or_many(text()),
        /// The ports on which the load balancer terminates TLS, by name or number. Default: 443, or the only port.
        "ports": one_or_many(text()),
    }

    HEALTH_CHECK, health_check {
        /// The protocol of the check. Default: `http` if there is a `path`, and otherwise the platform's default.
        "protocol": [words(PROBE_PROTOCOLS)],
        /// The port to check: a port of the Service, by name or number. Any other number is passed on as it is.
        "port": [text()],
        /// The HTTP path to request, such as `/healthz`.
        "path": [text()],
        /// The time between checks, such as `10s`.
        "interval": [duration()],
        /// The time that one check may take, such as `5s`.
        "timeout": [duration()],
    }

    SCRAPE, scrape {
        /// The port that serves the metrics: a port of the Service by name or number, or a port number of the pod.
        "port": [text()],
        /// The HTTP path of the metrics.
        "path": [text()],
        /// Whether to scrape over `http` or `https`.
        "scheme": [words(SCHEMES)],
        /// The time between scrapes, such as `30s`. Only a ServiceMonitor can use it.
        "interval": [duration()],
        /// The name of the ServiceMonitor. Default: that of the Service.
        "name": [text()],
        /// Labels of the Service by which the ServiceMonitor finds it. Default: one that `render` adds for that.
        "selector": [map_of(text())],
        /// A JSON merge patch on the ServiceMonitor, for fields such as `relabelings`.
        "patch": [json!({"type": "object"})],
    }

    ROUTE, long_route {
        /// A host name or a list of them. A name may start with `*.`, and `"*"` is any host. TCP and UDP have none.
        "host": one_or_many(text()),
        /// A path prefix, matched by whole segments: `/api` matches `/api/cart` but not `/apiary`. Default: `/`.
        "path": [text()],
        /// `true` matches only the path itself, and nothing below it.
        "exact": [flag()],
        /// The port of the Service that gets the requests, by name or number. Default: the port named `http`, or
        /// else the only one apart from that in `scrape`.
        "port": [text()],
        /// What the port speaks, and so the kind of route: `http`, `https`, `grpc`, `passthrough`, `tcp` or `udp`.
        /// Default: what the port's `appProtocol`, its name or `tls.secret` shows, else `http`.
        "protocol": [words(RouteProtocol::ALL.map(RouteProtocol::name))],
        /// The name of the gateway, under the top-level `gateways`. It may be left out if there is only one.
        "via": [text()],
        /// The name of the route's object. Default: the names of the Service and the gateway, as in `web-edge`.
        "name": [text()],
        /// The CIDRs or IP addresses that may send requests, in place of the gateway's `allow`. `null` lets everyone
        /// in.
        "allow": one_or_many(text()),
        /// A map from header to value. Only requests that have them all match.
        "headers": [map_of(text())],
        /// A host or a URL to send clients to, with status 301. The path is kept unless the URL has one.
        "redirect": [text()],
        /// What replaces the matched prefix in the path that the pods see, such as `/`.
        "rewrite": [text()],
        /// A map from component to weight, such as `{web: 90, web-canary: 10}`. Each must have the route's port.
        "split": [map_of(integer(0, 1_000_000))],
        /// How long the gateway waits for an answer, such as `30s`.
        "timeout": [duration()],
        /// The origins whose pages may call, such as `https://app.example.com`, or `"*"`. They get the usual methods,
        /// and no cookies.
        "cors": one_or_many(text()),
        /// Annotations for the route's object. They override those of the gateway.
        "annotations": [map_of(text())],
        /// Labels for the route's object. They override those of the gateway and the Service.
        "labels": [map_of(text())],
        /// A JSON merge patch on the route's object. It may add fields, and may not undo what a key wrote.
        "patch": [json!({"type": "object"})],
    }

    GATEWAY, gateway {
        /// The name of an IngressClass. Routes through this gateway become Ingresses.
        "ingress": [text()],
        /// A Gateway of the Gateway API, as `NAME` or `NAMESPACE/NAME`. Routes through it become HTTPRoutes and their
        /// like.
        "gateway": [text()],
        /// The controller that serves it: `nginx`, `traefik`, `alb`, `gce`, `azure`, `tailscale`, `cloudflare`,
        /// `cilium`, `envoy` or `istio`. Default: the one whose usual class `ingress` names.
        "controller": [words(platform::gateways::ALL.map(|controller| controller.name))],
        /// With `gateway`: the name of the one listener that routes attach to. Default: all listeners.
        "listener": [text()],
        /// With `ingress`: the cert-manager ClusterIssuer, or `Issuer/NAME`, that issues the certificates.
        "issuer": [text()],
        /// With `ingress`, in place of `issuer`: the name of a Secret that already holds the certificate.
        "secret": [text()],
        /// With `ingress`, in place of `issuer`: the ARN or name of a certificate that the cloud holds.
        "certificate": one_or_many(text()),
        /// `true` also serves requests without TLS. Otherwise an Ingress with TLS redirects or refuses them.
        "plainHTTP": [flag()],
        /// `public` or `private`: who can reach this gateway. Where each Ingress decides that, it is written, and
        /// nothing may undo it.
        "reach": [words(REACHES.map(|(name, _)| name))],
        /// The CIDRs or IP addresses that may send requests to each route through this gateway.
        "allow": one_or_many(text()),
        /// Where its requests come from: components, `NAMESPACE/SELECTOR` or CIDRs. Needed once a component behind it has a
        /// NetworkPolicy.
        "pods": one_or_many(text()),
        /// Annotations for each route through this gateway.
        "annotations": [map_of(text())],
        /// Labels for each route through this gateway.
        "labels": [map_of(text())],
    }

    MONITORING, monitoring {
        /// `true` makes `scrape` give a ServiceMonitor in place of `prometheus.io` annotations.
        "serviceMonitors": [flag()],
        /// Labels for each ServiceMonitor, such as those that your Prometheus selects monitors by.
        "labels": [map_of(text())],
    }

    NETWORK, network {
        /// `deny` gives every component that selects pods a NetworkPolicy, and each namespace one that shuts its other
        /// pods. Default: `allow`.
        "default": [words(["allow", "deny"])],
        /// The pods that scrape: components, `NAMESPACE/SELECTOR` or CIDRs. Needed once a component with `scrape` has a
        /// NetworkPolicy.
        "scrapers": one_or_many(text()),
    }

    CERTIFICATES, certificates {
        /// The cert-manager ClusterIssuer, or `Issuer/NAME`, that issues the certificates.
        "issuer": [text()],
    }

    OWNER, owner {
        /// The owner's `apiVersion`.
        "apiVersion": [text()],
        /// The owner's `kind`.
        "kind": [text()],
        /// The owner's `name`.
        "name": [text()],
        /// The owner's `uid`.
        "uid": [text()],
    }
}

/// The keys that show a map to be one port. `name` and `from` may be the names of ports.
pub fn shows_long_port(key: &str) -> bool {
    PORT.contains(&key) && !matches!(key, "name" | "from")
}

fn environment() -> serde_json::Value {
    let mut environment = overlay();
    json_patch::merge(&mut environment, &environment_only());
    environment
}

fn ports_by_name() -> serde_json::Value {
    let mut by_name = map_of(reference("port"));
    by_name["propertyNames"] =
        json!({"not": {"enum": Vec::from_iter(PORT.into_iter().filter(|key| shows_long_port(key)))}});
    by_name
}
