//! A private or filtered load balancer opens no node port that nothing needs.

use crate::support::*;

const PRIVATE: &str = "expose: private";
const FILTERED: &str = "expose: public, allow: 203.0.113.0/24";

fn spec(platform: &str, keys: &str, more: &str) -> String {
    format!(
        "{{platform: {platform}, gateways: {{a: {{ingress: alb}}, n: {{ingress: nginx}}}}, \
         components: {{web: {{ports: 8443, {keys}, {more}}}}}}}"
    )
}

fn is_closed(spec: &str) -> bool {
    services(spec, &[])[0]["spec"]["allocateLoadBalancerNodePorts"] == false
}

const CLOSED: [(&str, &str, &str); 16] = [
    ("tailscale", PRIVATE, ""),
    ("tailscale", "expose: loadBalancer", ""),
    ("metallb", PRIVATE, "address: 10.0.0.1"),
    ("metallb", FILTERED, "preserveClientIP: true"),
    ("cilium", PRIVATE, "address: 10.0.0.1"),
    ("kube-vip", FILTERED, ""),
    ("k3s", FILTERED, ""),
    ("gke", PRIVATE, ""),
    ("gke", FILTERED, ""),
    ("aws", PRIVATE, "targets: ip"),
    ("aws", PRIVATE, "targets: ip, route: {host: a, via: n}"),
    (
        "aws",
        PRIVATE,
        "targets: ip, route: {host: a, via: a, annotations: {alb.ingress.kubernetes.io/target-type: ip}}",
    ),
    ("aws", PRIVATE, "platform: tailscale"),
    ("eks-auto", PRIVATE, ""),
    ("azure", PRIVATE, "preserveClientIP: true"),
    ("digitalocean", PRIVATE, ""),
];

#[test]
fn node_ports_are_closed_where_the_controller_needs_none() {
    for (platform, keys, more) in CLOSED {
        let spec = spec(platform, keys, more);
        assert!(is_closed(&spec), "{spec}");
        assert!(!pipe(&["check", "-"], &spec).ok().contains("node port"), "{spec}");
    }
}

#[test]
fn node_ports_stay_where_something_may_need_them() {
    for (platform, keys, more) in [
        ("null", FILTERED, ""),
        ("gke", "expose: public", ""),
        ("gke", "expose: public, allow: 0.0.0.0/0", ""),
        ("gke", PRIVATE, "patch: {spec: {allocateLoadBalancerNodePorts: true}}"),
        ("gke", PRIVATE, "patch: {spec: {allocateLoadBalancerNodePorts: null}}"),
        ("k3s", FILTERED, "preserveClientIP: true"),
        ("aws", PRIVATE, ""),
        ("aws", "expose: loadBalancer, allow: 10.0.0.0/8", "targets: ip"),
        ("aws", PRIVATE, "targets: ip, route: {host: a, via: a}"),
        ("hetzner", FILTERED, "platform: metallb"),
        ("eks-auto", PRIVATE, "targets: instance"),
        ("aws-legacy", PRIVATE, ""),
        ("aws-classic", PRIVATE, ""),
        ("hetzner", PRIVATE, ""),
        ("azure", PRIVATE, ""),
        ("azure", PRIVATE, "preserveClientIP: true, healthCheck: {port: 8443}"),
        ("azure", PRIVATE, "preserveClientIP: true, ipFamilies: dual"),
        ("digitalocean", PRIVATE, "proxyProtocol: true"),
        ("digitalocean", PRIVATE, "healthCheck: {path: /ready}"),
    ] {
        let spec = spec(platform, keys, more);
        assert!(!is_closed(&spec), "{spec}");
    }
}

#[test]
fn import_keeps_the_intent_and_the_node_ports_of_its_input() {
    const LINE: &str = "  allocateLoadBalancerNodePorts: false\n";
    for (platform, keys, more) in
        CLOSED.into_iter().filter(|(_, keys, more)| *keys == PRIVATE && !more.contains("route"))
    {
        let closed = pipe(&["-"], spec(platform, keys, more)).ok();
        for manifests in [closed.replace(LINE, ""), closed] {
            let imported = pipe(&["import", "-"], &manifests).ok();
            assert!(imported.contains(PRIVATE), "{imported}");
            assert_eq!(imported.contains("patch"), !manifests.contains(LINE), "{imported}");
            assert_eq!(pipe(&["-"], imported).ok().replace(&LINE.replace("false", "true"), ""), manifests);
        }
    }
}

#[test]
fn kept_node_ports_fail_a_diff_only_if_the_user_turned_them_off() {
    let open = spec("gke", "expose: public", "");
    let stated = spec("gke", FILTERED, "patch: {spec: {allocateLoadBalancerNodePorts: false}}");
    for (new, code) in [(spec("gke", FILTERED, ""), 0), (stated, 1)] {
        let run = Scratch::with(&[("old", &open), ("new", &new)]).render(&["diff", "old", "new"]);
        assert!(run.code == code && run.stdout.contains("warning[node-ports-kept]"), "{run:?}");
    }
}
