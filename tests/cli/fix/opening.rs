//! `--fix` opens no port, and takes neither TLS nor a filter from a route.

use super::{assert_mended, fix, service};
use crate::support::*;

const PODS: &str = "---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: c, image: x, ports: [{name: admin, containerPort: 9901}, {containerPort: 80}]}]}
";

fn ingress(port: &str) -> String {
    format!(
        "---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  annotations: {{nginx.ingress.kubernetes.io/auth-url: 'https://auth.example.com'}}
spec:
  ingressClassName: nginx
  tls: [{{hosts: [a.example.com], secretName: a}}]
  rules:
  - host: a.example.com
    http: {{paths: [{{path: /, pathType: Prefix, backend: {{service: {{name: web, port: {{{port}}}}}}}}}]}}
"
    )
}

/// Asserts that `typo` is still in the file after `--fix`, and that this is for `reason`.
#[track_caller]
fn assert_held(scratch: &Scratch, file: &str, typo: &str, reason: &str) {
    let said = fix(scratch).stderr;
    let text = scratch.read(file);
    assert!(text.contains(typo) && said.contains(&format!("since it may {reason}")), "{text}\n{said}");
}

#[test]
fn a_route_is_not_led_to_another_port() {
    let manifests =
        service("ports: [{name: http, port: 80}, {name: admin, port: 81}]") + &ingress("name: admn");
    for config in [
        "{}",
        "gateways: {e: {ingress: nginx, reach: public}}",
        "gateways: {e: {ingress: nginx, reach: private}}",
    ] {
        let scratch = Scratch::with(&[("web.yaml", &manifests), (".render-config.yaml", config)]);
        assert_held(&scratch, "web.yaml", "admn", "open the Service web");
    }
    let spec = "gateways: {e: {ingress: nginx}}
components: {web: {ports: {http: 80, admin: 81}, route: {host: a.example.com, port: admn}}}";
    assert_held(&Scratch::with(&[("spec.yaml", spec)]), "spec.yaml", "admn", "open the Service web");
}

#[test]
fn a_port_that_is_reached_from_outside_is_not_led_to_another_target() {
    let private = "  annotations: {service.beta.kubernetes.io/azure-load-balancer-internal: 'true'}\nspec:";
    for (ports, typo) in [
        ("ports: [{port: 80, targetPort: admn}]", "admn"),
        ("ports: [{port: 80, targetPort: ADMIN}]", "ADMIN"),
        ("ports: [{port: 80, targetport: 9901}]", "targetport"),
        ("ports: [{port: '80', targetPort: admn}]", "admn"),
        ("prots: [{port: 80, targetPort: admn}]", "admn"),
    ] {
        let with = |exposure: &str| service(&format!("{exposure}\n{ports}"));
        for exposed in [
            with("type: LoadBalancer"),
            with("type: LoadBalancer").replace("spec:", private),
            with("type: NodePort"),
            with("externalIPs: [203.0.113.7]"),
            with("") + &ingress("number: 80"),
        ] {
            let scratch = Scratch::with(&[("web.yaml", &(exposed + PODS))]);
            assert_held(&scratch, "web.yaml", typo, "open the Service web");
        }
    }
}

#[test]
fn a_port_that_only_the_cluster_reaches_is_mended() {
    let ports = service("ports: [{name: http, port: 80}, {name: ops, port: 81, targetPort: admin}]");
    for right in [ports.clone() + PODS, ports + &ingress("name: http") + PODS] {
        assert_mended("web.yaml", &right.replace("targetPort: admin", "targetPort: admn"), &right);
    }
}

#[test]
fn a_slip_that_moves_no_traffic_is_mended_behind_a_route() {
    let right =
        service("ports: [{name: http, port: 80, targetPort: 9901, protocol: TCP}]") + &ingress("name: http");
    for (meant, written) in [("port: 80", "port: '80'"), ("9901", "'9901'"), ("TCP", "tcp")] {
        assert_mended("web.yaml", &right.replace(meant, written), &right);
    }
}

#[test]
fn a_patch_that_would_weaken_a_route_or_a_policy_stays_unused() {
    const POLICY: &str = "---\napiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: web}
spec: {podSelector: {}, ingress: [{from: [{namespaceSelector: {}}]}]}\n";
    const ROUTE: &str =
        "---\napiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {name: web}
spec:
  parentRefs: [{name: edge}]
  hostnames: [b.example.com]
  rules:
  - filters: [{type: ExtensionRef, extensionRef: {group: traefik.io, kind: Middleware, name: office}}]
    backendRefs: [{name: web, port: 80}]\n";
    let base = service("ports: [{port: 80}]") + &ingress("number: 80") + POLICY + ROUTE + PODS;
    let (core, gateway) = ("networking.k8s.io/v1", "gateway.networking.k8s.io/v1");
    let annotated = |annotation| format!("  annotations: {{nginx.ingress.kubernetes.io/{annotation}}}");
    for (version, kind, rest, reason) in [
        (core, "Ingress", "spec: {tls: null}".into(), Some("take TLS from a.example.com")),
        (core, "Ingress", annotated("auth-url: null"), Some("take a filter")),
        (core, "Ingress", annotated("auth-url: 'https://other.example.com'"), Some("take a filter")),
        (core, "Ingress", annotated("ssl-redirect: 'false'"), Some("take TLS")),
        (core, "Ingress", annotated("whitelist-source-range: 10.0.0.0/8"), None),
        (core, "Ingress", "  labels: {team: a}".into(), None),
        (core, "NetworkPolicy", "spec: {ingress: [{}]}".into(), Some("take a filter")),
        (core, "NetworkPolicy", "$patch: delete".into(), Some("take a filter")),
        (
            gateway,
            "HTTPRoute",
            "spec: {rules: [{backendRefs: [{name: web, port: 80}]}]}".into(),
            Some("take a filter"),
        ),
    ] {
        let patch = format!("apiVersion: {version}\nkind: {kind}\nmetadata:\n  name: wbe\n{rest}\n");
        let kustomization = "resources: [all.yaml]\npatches: [{path: patch.yaml}]\n";
        let scratch = Scratch::with(&[
            ("all.yaml", &base),
            ("patch.yaml", &patch),
            ("kustomization.yaml", kustomization),
        ]);
        let said = fix(&scratch).stderr;
        assert_eq!(scratch.read("patch.yaml").contains("wbe"), reason.is_some(), "{patch}\n{said}");
        assert!(reason.is_none_or(|reason| said.contains(reason)), "{patch}\n{said}");
    }
}

const ROUTED: &str = "platform: gke
gateways: {e: {ingress: nginx, issuer: acme}}
components:
  web:
    ports: {http: 80:8080, admin: 81}
    route:
      host: a.example.com
      port: http
      annotations: {nginx.ingress.kubernetes.io/whitelist-source-range: 10.0.0.0/8}
  db: {ports: [5432], expose: private}
  jobs: {ports: 9000}
";

/// A file and a tree of `old`, beside the spec `new`.
fn with_stale_outputs(old: &str, new: &str) -> Scratch {
    assert_ne!(old, new);
    let scratch = Scratch::with(&[("spec.yaml", old)]);
    scratch.shell("render spec.yaml -k out/tree; render spec.yaml -w out/all.yaml").ok();
    scratch.write("spec.yaml", new);
    scratch
}

#[test]
fn an_output_that_would_open_more_stays_stale() {
    for (old, new, reason) in [
        ("port: http", "port: admin", "open the Service web"),
        ("80:8080", "80:9901", "open the Service web"),
        ("[5432]", "{a: 5432, b: 22}", "open the Service db"),
        ("[5432]", "[5432:22]", "open the Service db"),
        ("[5432]", "[5432], selector: other", "open the Service db"),
        (", issuer: acme", "", "take"),
        ("10.0.0.0/8", "0.0.0.0/0", "take a filter"),
        ("nginx.ingress.kubernetes.io/whitelist-source-range: 10.0.0.0/8", "", "take a filter"),
    ] {
        let scratch = with_stale_outputs(ROUTED, &ROUTED.replace(old, new));
        let outputs = || scratch.shell("cat out/all.yaml out/tree/*").ok();
        let (before, said) = (outputs(), fix(&scratch).stderr);
        assert_eq!(outputs(), before, "{new}");
        for output in ["out/all.yaml", "out/tree"] {
            assert!(
                said.contains(&format!("{output}: Generate it again, since it may {reason}")),
                "{new}\n{said}"
            );
        }
    }
}

#[test]
fn an_output_that_opens_no_more_is_generated_again() {
    let without = |part: &str| ROUTED.replace(part, "");
    let unrouted = ROUTED.lines().filter(|line| !line.starts_with("      ") && !line.contains("route"));
    for (old, new) in [
        (without(", issuer: acme"), ROUTED.into()),
        (without("nginx.ingress.kubernetes.io/whitelist-source-range: 10.0.0.0/8"), ROUTED.into()),
        (ROUTED.into(), ROUTED.replace("admin: 81", "admin: 82")),
        (ROUTED.into(), ROUTED.replace("9000", "9001")),
        (ROUTED.into(), without(", expose: private")),
        (ROUTED.into(), Vec::from_iter(unrouted).join("\n")),
    ] {
        fix(&with_stale_outputs(&old, &new)).ok();
    }
}
