//! Every setting on every platform. The snapshots and the support table in the docs come from these runs.

mod changes;
mod node_ports;
mod pools;
mod presumed;
mod traps;

use serde_json::Value;

use crate::support::*;

pub const PLATFORMS: [&str; 14] = [
    "aws",
    "eks-auto",
    "aws-legacy",
    "aws-classic",
    "gke",
    "azure",
    "digitalocean",
    "hetzner",
    "metallb",
    "cilium",
    "kube-vip",
    "tailscale",
    "k3s",
    "openshift",
];

/// The row in the docs, and the keys that try it beside the `defaults` of [`spec_with`].
pub const SETTINGS: [(&str, &str); 29] = [
    ("`expose: public`", "expose: public"),
    ("`expose: private`", "expose: private"),
    ("`expose: loadBalancer`", "expose: loadBalancer"),
    ("`allow`", "allow: 203.0.113.0/24"),
    ("… with an IPv6 range", "allow: [203.0.113.0/24, '2001:db8::1']"),
    ("… with only IPv4 ranges on a dual-stack Service", "allow: 203.0.113.0/24, ipFamilies: dual"),
    ("`tls.certificate`", "tls: {certificate: cert}"),
    ("… on some ports only", "tls: {certificate: cert}, ports: {http: 80, https: 443}"),
    ("`tls.secret`", "tls: {secret: web-tls}"),
    ("`preserveClientIP`", "preserveClientIP: true"),
    ("… with `tls.certificate`", "preserveClientIP: true, tls: {certificate: cert}"),
    ("`address`, a public IP", "address: 203.0.113.7"),
    ("`address`, a name or id", "address: reserved-1"),
    ("`address`, a private IP", "address: 10.0.0.7, expose: private"),
    ("`share`", "share: front"),
    ("… with an `address`", "share: front, address: 203.0.113.7"),
    ("`targets: ip`", "targets: ip, preserveClientIP: true"),
    ("`targets: instance`", "targets: instance"),
    ("`proxyProtocol`", "proxyProtocol: true"),
    (
        "`healthCheck.path`, `.port`",
        "healthCheck: {path: /ready, port: admin}, ports: {https: 443, admin: {port: 9000, nodePort: 30900}}",
    ),
    ("`healthCheck.interval`", "healthCheck: {interval: 10s}"),
    ("`healthCheck.timeout`", "healthCheck: {timeout: 5s}"),
    ("`idleTimeout`", "idleTimeout: 5m"),
    ("… with `tls.certificate`", "idleTimeout: 4m, tls: {certificate: cert}"),
    ("UDP ports", "ports: 53/udp"),
    ("TCP and UDP on one number", "ports: {dns: 53/tcp+udp}, ignore: [port-shared-by-protocols]"),
    ("`ipFamilies: dual`", "ipFamilies: dual"),
    ("`sticky`", "sticky: true"),
    ("`dns`, `scrape`", "dns: shop.example.com, scrape: {port: 9090, path: /stats}"),
];

fn spec_with(platform: &str, keys: &str) -> String {
    let defaults = match platform {
        "tailscale" => "{expose: private, ports: 443}",
        // Its Traefik has port 443.
        "k3s" => "{expose: public, ports: 8443}",
        _ => "{expose: public, ports: 443}",
    };
    format!("platform: {platform}\ndefaults: {defaults}\ncomponents: {{web: {{{keys}}}}}")
}

pub fn try_setting(platform: &str, keys: &str) -> Run {
    pipe(&["-"], spec_with(platform, keys))
}

/// Also gives what the docs ask for beside the setting: an issuer, and on bare metal a private address.
pub fn try_with_what_it_needs(platform: &str, keys: &str) -> Run {
    let keys = match (platform, keys) {
        ("metallb" | "cilium" | "kube-vip", "expose: private") => "expose: private, address: 10.0.0.7",
        _ => keys,
    };
    pipe(&["-"], format!("namespace: shop\ncertificates: {{issuer: ca}}\n{}", spec_with(platform, keys)))
}

fn describe(run: &Run) -> String {
    let mut lines: Vec<String> = run
        .stderr
        .lines()
        .filter(|line| line.starts_with(['e', 'w']) || line.starts_with("  help"))
        .map(str::to_owned)
        .collect();
    for service in documents(&run.stdout) {
        let fields = [&service["spec"], &service["metadata"]["annotations"]]
            .into_iter()
            .filter_map(Value::as_object)
            .flatten();
        lines.extend(
            fields
                .filter(|(key, _)| !["type", "selector", "ports"].contains(&key.as_str()))
                .map(|(key, value)| format!("{key}: {value}")),
        );
    }
    lines.iter().map(|line| format!("  {line}\n")).collect()
}

#[test]
fn each_setting_is_written_or_refused() {
    for platform in PLATFORMS {
        let shown: String = SETTINGS
            .iter()
            .map(|(_, keys)| format!("{{{keys}}}\n{}", describe(&try_setting(platform, keys))))
            .collect();
        crate::cases::assert_snapshot(&format!("platform-{platform}"), &shown);
    }
}

#[test]
fn what_is_written_passes_the_annotation_rules_and_imports_as_the_same_intent() {
    for (platform, (_, keys)) in
        PLATFORMS.into_iter().flat_map(|platform| SETTINGS.map(|setting| (platform, setting)))
    {
        let run = try_setting(platform, keys);
        if run.code == 0 {
            if run.stderr.is_empty() {
                pipe(
                    &["check", "-", "--deny", "warnings", "--ignore", "port-shared-by-protocols"],
                    &run.stdout,
                )
                .ok();
            }
            let imported = pipe(&["import", "-"], &run.stdout).ok();
            assert_eq!(pipe(&["-"], &imported).ok(), run.stdout);
            // Only the platform closes node ports unasked, and a Service on bare metal need not show which it is.
            let imported = match imported.contains("platform:") {
                true => imported,
                false => imported.replace("patch: {spec: {allocateLoadBalancerNodePorts: false}}", ""),
            };
            assert!(
                !imported.contains("annotations") && !imported.contains("patch"),
                "{platform} {keys}:\n{imported}"
            );
        }
    }
}

#[test]
fn no_annotation_or_patch_of_what_intent_wrote_gets_through() {
    for platform in &PLATFORMS[..8] {
        let keys =
            if *platform == "hetzner" { "expose: private" } else { "expose: private, allow: 10.0.0.0/8" };
        let service = documents(&try_setting(platform, keys).ok()).remove(0);
        let annotations = service["metadata"]["annotations"]
            .as_object()
            .unwrap()
            .keys()
            .filter(|key| !key.ends_with("do-loadbalancer-type"));
        let mut undoings: Vec<String> = annotations
            .flat_map(|key| {
                [
                    format!("annotations: {{{key}: other}}"),
                    format!("patch: {{metadata: {{annotations: {{{key}: null}}}}}}"),
                ]
            })
            .collect();
        undoings.extend(
            ["patch: {spec: {type: NodePort}}", "patch: {metadata: {annotations: null}}"].map(String::from),
        );
        if *platform != "hetzner" {
            undoings.extend(
                [
                    "patch: {spec: {loadBalancerSourceRanges: [0.0.0.0/0]}}",
                    "patch: {spec: {loadBalancerClass: other}}",
                ]
                .map(String::from),
            );
        }
        for undoing in undoings {
            assert!(
                try_setting(platform, &format!("{keys}, {undoing}"))
                    .fails(1)
                    .contains("error[intent-contradicted]"),
                "{platform} {undoing}"
            );
        }
    }
}
