//! Every key of a route on every controller. The snapshots and the tables in the docs come from these runs.

mod importing;
mod protections;
mod sharing;

use serde_json::{Value, json};

use crate::docs::{assert_current, read, with_part};
use crate::support::*;

/// The column in the docs, and the keys of its gateway.
const INGRESSES: [(&str, &str); 10] = [
    ("nginx", "ingress: nginx"),
    ("traefik", "ingress: traefik"),
    ("alb", "ingress: alb"),
    ("gce", "ingress: gce"),
    ("azure", "ingress: azure-application-gateway"),
    ("tailscale", "ingress: tailscale"),
    ("cloudflare", "ingress: cloudflare-tunnel"),
    ("cilium", "ingress: cilium"),
    ("istio", "ingress: istio"),
    ("other", "ingress: internal"),
];

const GATEWAYS: [(&str, &str); 4] = [
    ("envoy", "gateway: edge, controller: envoy"),
    ("traefik", "gateway: edge, controller: traefik"),
    ("istio, cilium, gce", "gateway: edge, controller: istio"),
    ("other", "gateway: edge"),
];

/// The row in the docs, with keys of the gateway, the route and the component.
type Setting = (&'static str, &'static str, &'static str, &'static str);

const OF_INGRESS: [Setting; 6] = [
    ("`reach: public`", "reach: public", "", ""),
    ("`reach: private`", "reach: private", "", ""),
    ("`issuer`, `secret`", "secret: edge-tls", "", ""),
    ("… with `plainHTTP`", "secret: edge-tls, plainHTTP: true", "", ""),
    ("`certificate`", "certificate: cert", "", ""),
    ("… with `plainHTTP`", "certificate: cert, plainHTTP: true", "", ""),
];

const OF_BOTH: [Setting; 17] = [
    ("A host", "", "", ""),
    ("Any host", "", "host: '*'", ""),
    ("`path`", "", "path: /api", ""),
    ("`exact`", "", "path: /api, exact: true", ""),
    ("`allow`", "", "allow: [203.0.113.0/24, '2001:db8::1']", ""),
    ("`headers`", "", "headers: {X-Canary: always}", ""),
    ("`redirect`, keeping the path", "", "redirect: example.org", ""),
    ("… to a whole URL", "", "redirect: 'https://example.org:8443/new'", ""),
    ("`rewrite`", "", "path: /api, rewrite: /", ""),
    ("`split`", "", "split: {web: 9, canary: 1}", ""),
    ("`timeout`", "", "timeout: 2m", ""),
    ("`cors`", "", "cors: ['https://app.example.com', 'https://*.example.org']", ""),
    ("`protocol: https`", "", "protocol: https", "ports: 443:8443, tls: {secret: web-tls}"),
    ("`protocol: grpc`", "", "protocol: grpc", ""),
    ("`protocol: passthrough`", "", "protocol: passthrough", ""),
    ("`protocol: tcp`", "", "host: '*', protocol: tcp", ""),
    ("`protocol: udp`", "", "host: '*', protocol: udp", "ports: 53/udp"),
];

fn try_setting(gateway: &str, (_, own, route, component): Setting) -> Run {
    let host = if route.contains("host:") { "" } else { "host: example.com," };
    // An ALB carries gRPC only over TLS.
    let own = if gateway == "ingress: alb" && route.contains("grpc") { "certificate: cert" } else { own };
    let spec = format!(
        "namespace: shop\ncertificates: {{issuer: ca}}\ngateways: {{edge: {{{gateway}, {own}}}}}\ndefaults: {{ports: 80}}
components: {{web: {{route: {{{host} {route}}}, {component}}}, canary: {{}}}}"
    );
    pipe(&["-"], spec)
}

/// The errors, or else each object on a line, without what all have.
fn describe(run: &Run) -> String {
    let is_said = |line: &&str| line.starts_with(['e', 'w']) || line.starts_with("  help");
    let mut lines = Vec::from_iter(run.stderr.lines().filter(is_said).map(str::to_owned));
    for mut object in documents(&run.stdout) {
        let usual = json!({"ingressClassName": null, "parentRefs": null, "type": null, "selector": null, "ports": null});
        let protocol = object["spec"]["ports"][0]["appProtocol"].clone();
        json_patch::merge(&mut object["spec"], &usual);
        let parts = [&object["metadata"]["annotations"], &object["spec"], &protocol];
        let parts = Vec::from_iter(
            parts.into_iter().filter(|part| !part.is_null() && **part != json!({})).map(Value::to_string),
        );
        if !parts.is_empty() && object["kind"] != "Certificate" {
            lines.push(
                format!("{} {} {}", object["kind"], object["metadata"]["name"], parts.join(" "))
                    .replace('"', ""),
            );
        }
    }
    lines.iter().map(|line| format!("  {line}\n")).collect()
}

/// Writes the snapshot of each gateway, and gives the rows of its table.
fn table(
    kind: &str,
    gateways: &[(&str, &str)],
    settings: &[Setting],
    is_shown: fn(&[&str]) -> bool,
) -> String {
    let mut cells = vec![Vec::new(); settings.len()];
    for (column, gateway) in gateways {
        let mut shown = String::new();
        for (&setting, row) in settings.iter().zip(&mut cells) {
            let run = try_setting(gateway, setting);
            assert!(run.stderr.is_empty() || (run.code == 1 && run.stdout.is_empty()), "{run:?}");
            shown += &format!("{}\n{}", setting.0, describe(&run));
            row.push(if run.code == 0 { "yes" } else { "no" });
        }
        crate::cases::assert_snapshot(&format!("{kind}-{}", column.split(',').next().unwrap()), &shown);
    }
    let rows = settings.iter().zip(cells).filter(|(_, row)| is_shown(row));
    let rows =
        String::from_iter(rows.map(|(setting, row)| format!("| {} | {} |\n", setting.0, row.join(" | "))));
    let columns = Vec::from_iter(gateways.iter().map(|(column, _)| *column));
    format!("| | {} |\n{}|\n{rows}", columns.join(" | "), "|---".repeat(columns.len() + 1))
}

#[test]
fn each_key_is_written_or_refused_on_each_controller() {
    let ingresses = table("ingress", &INGRESSES, &[&OF_BOTH[..], &OF_INGRESS].concat(), |_| true);
    let gateways = table("gateway", &GATEWAYS, &OF_BOTH, |row| row.contains(&"no"));
    let page = with_part(&read("docs/routes.md"), "ingress support", &ingresses);
    assert_current("docs/routes.md", &with_part(&page, "gateway support", &gateways));
}

/// The code of the error that a route with these keys gives, if any.
fn error(gateway: &str, route: &str) -> Option<String> {
    let spec = format!(
        "namespace: shop\ngateways: {{edge: {{{gateway}}}}}\ncomponents:
  web: {{ports: 80, route: {{host: example.com, {route}}}}}
  other: {{ports: 81}}\n  far: {{ports: 80, namespace: far}}\n  off: {{ports: 80, enabled: false}}"
    );
    let run = pipe(&["-"], spec);
    let code = run.stderr.split_once("error[")?.1.split_once(']')?.0.to_owned();
    run.fails(1);
    Some(code)
}

#[test]
fn an_annotation_or_a_patch_that_undoes_a_key_is_an_error() {
    let (nginx, alb) = ("nginx.ingress.kubernetes.io", "alb.ingress.kubernetes.io");
    let filtered = "ingress: nginx, allow: 10.0.0.0/8";
    let private = "ingress: alb, reach: private, allow: 10.0.0.0/8, certificate: arn";
    let traefik = "gateway: edge, controller: traefik, listener: https, allow: 10.0.0.0/8";
    let rule = "backendRefs: [{name: web, port: 80}]";
    for (gateway, route) in [
        (filtered, format!("annotations: {{{nginx}/allowlist-source-range: 0.0.0.0/0}}")),
        (filtered, format!("annotations: {{{nginx}/satisfy: any}}")),
        (
            filtered,
            format!("patch: {{metadata: {{annotations: {{{nginx}/whitelist-source-range: 0.0.0.0/0}}}}}}"),
        ),
        (filtered, format!("patch: {{metadata: {{annotations: {{{nginx}/allowlist-source-range: null}}}}}}")),
        (filtered, "patch: {metadata: {annotations: null}}".into()),
        (filtered, "patch: {spec: {ingressClassName: other}}".into()),
        (filtered, "patch: {spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}".into()),
        ("ingress: nginx, secret: a", format!("annotations: {{{nginx}/ssl-redirect: false}}")),
        ("ingress: nginx, secret: a", "patch: {spec: {tls: null}}".into()),
        (
            "ingress: traefik, secret: a",
            "annotations: {traefik.ingress.kubernetes.io/router.tls: false}".into(),
        ),
        ("ingress: tailscale, reach: private", "annotations: {tailscale.com/funnel: true}".into()),
        (private, format!("annotations: {{{alb}/scheme: internet-facing}}")),
        (private, format!("annotations: {{{alb}/frontend-nlb-scheme: internet-facing}}")),
        (private, format!("annotations: {{{alb}/security-groups: sg-1}}")),
        (private, format!("annotations: {{{alb}/listen-ports: '[{{\"HTTP\": 80}}, {{\"HTTPS\": 443}}]'}}")),
        (traefik, format!("patch: {{spec: {{rules: [{{{rule}}}]}}}}")),
        (traefik, "patch: {spec: {parentRefs: [{name: edge}]}}".into()),
        (traefik, "patch: {spec: {parentRefs: [{name: edge, sectionName: https, namespace: far}]}}".into()),
        (traefik, "patch: {spec: {hostnames: null}}".into()),
        ("gateway: edge, controller: envoy, allow: 10.0.0.0/8", "patch: {metadata: {name: other}}".into()),
        ("gateway: edge", format!("path: /api, patch: {{spec: {{rules: [{{{rule}}}]}}}}")),
    ] {
        assert_eq!(error(gateway, &route).as_deref(), Some("intent-contradicted"), "{gateway}: {route}");
    }
}

#[test]
fn a_patch_adds_fields_and_gets_the_servers_verdict() {
    let patch = |filter: &str| {
        format!(
            "patch: {{metadata: {{labels: {{v: 1.10}}}}, spec: {{rules: [{{backendRefs: [{{name: web, port: 80}}], filters: [{filter}]}}]}}}}"
        )
    };
    let header = "{type: RequestHeaderModifier, requestHeaderModifier: {remove: [Cookie]}}";
    let spec = format!(
        "gateways: {{edge: {{gateway: edge}}}}\ncomponents: {{web: {{ports: 80, route: {{host: a.example, {}}}}}}}",
        patch(header)
    );
    let route = services(&spec, &[]).remove(1);
    assert_eq!(route["metadata"]["labels"], json!({"v": "1.10"}));
    let rule = &route["spec"]["rules"][0];
    assert_eq!(rule["filters"][0]["requestHeaderModifier"]["remove"], json!(["Cookie"]));
    assert_eq!(
        rule["backendRefs"],
        json!([{"name": "web", "port": 80, "group": "", "kind": "Service", "weight": 1}])
    );
    assert_eq!(
        error("gateway: edge", &patch("{type: RequestHeaderModifier}")).as_deref(),
        Some("missing-field")
    );
    assert_eq!(error("ingress: nginx", "patch: {spec: {rulez: 1}}").as_deref(), Some("unknown-field"));
}

#[test]
fn a_value_that_no_controller_could_use_is_refused() {
    for (route, code) in [
        ("allow: office", "invalid-value"),
        ("allow: 10.1.2.3/8", "invalid-value"),
        ("allow: []", "allow-empty"),
        ("redirect: example.com", "invalid-value"),
        ("redirect: 'ftp://example.org'", "invalid-value"),
        ("redirect: 'example.org/a?b'", "invalid-value"),
        ("redirect: example.org, rewrite: /", "setting-does-not-apply"),
        ("rewrite: /$2", "invalid-value"),
        ("split: {web: 1, ohter: 1}", "unknown-component"),
        ("split: {web: 1, other: 1}", "invalid-value"),
        ("split: {web: 1, far: 1}", "invalid-value"),
        ("split: {web: 1, off: 1}", "invalid-value"),
        ("split: {web: 0}", "invalid-value"),
        ("headers: {a: b, A: c}", "invalid-value"),
        ("headers: {'a b': c}", "invalid-value"),
        ("timeout: 48h", "invalid-value"),
        ("cors: example.org", "invalid-value"),
        ("cors: ['*', 'https://example.org']", "invalid-value"),
        ("protocol: tcp", "setting-does-not-apply"),
        ("protocol: passthrough, path: /a", "setting-does-not-apply"),
        ("protocol: grpc, path: /a-b", "platform-cannot"),
        ("protocol: grpc, timeout: 5s", "platform-cannot"),
        ("protocol: https", "platform-cannot"),
    ] {
        assert_eq!(error("gateway: edge, controller: envoy", route).as_deref(), Some(code), "{route}");
    }
    for gateway in ["ingress: a, controller: envoy", "ingress: nginx, controller: alb"] {
        assert_eq!(error(gateway, "").as_deref(), Some("invalid-value"), "{gateway}");
    }
}

#[test]
fn a_port_shows_its_protocol() {
    for (keys, kinds) in [
        ("ports: {grpc: 9000}", "GRPCRoute"),
        ("ports: {grpc-web: 9000}", "HTTPRoute"),
        ("ports: {port: 9000, appProtocol: grpc}", "GRPCRoute"),
        ("ports: 443, tls: {secret: a}", "HTTPRoute BackendTLSPolicy Certificate"),
        ("ports: {grpc: 443}, tls: {secret: a}", "GRPCRoute BackendTLSPolicy Certificate"),
        ("ports: {http: 80, https: 443}, tls: {secret: a}", "HTTPRoute Certificate"),
    ] {
        let spec = format!(
            "namespace: a\ncertificates: {{issuer: ca}}\ngateways: {{edge: {{gateway: edge}}}}\ncomponents: {{web: {{{keys}, route: a.example}}}}"
        );
        let objects = services(&spec, &[]);
        assert_eq!(
            Vec::from_iter(objects[1..].iter().map(|one| one["kind"].as_str().unwrap())).join(" "),
            kinds,
            "{keys}"
        );
    }
}

#[test]
fn components_that_split_to_one_another_are_read_once_each() {
    let spec = "gateways: {edge: {gateway: edge}}
defaults: {ports: 80, name: '{{ component }}-v1', route: {host: '{{ component }}.example', split: {a: 1, b: 2}}}
components: {a: {}, b: {}}";
    let backends = services(spec, &[])[3]["spec"]["rules"][0]["backendRefs"].clone();
    assert_eq!(Vec::from_iter(items(&backends).iter().map(|one| &one["name"])), ["a-v1", "b-v1"]);
}

/// The tree is in the form without a checksum. Its Ingress also takes `/apiary`, and its HTTPRoute leads to a gRPC port.
#[test]
fn routes_from_before_the_checksum_stay_current_and_are_mended_by_the_next_write() {
    let scratch = Scratch::new();
    scratch
        .shell(&format!("cp -r '{}'/. .", project("tests/cli/route_keys/written-by-0.1.0").display()))
        .ok();
    scratch.render(&["check", "."]).ok();
    let checked = scratch.render(&["spec.yaml", "-k", "tree", "--check"]);
    assert!(checked.code == 0 && checked.stderr.contains("their controllers need"), "{checked:?}");
    scratch.render(&["spec.yaml", "-k", "tree"]).ok();
    scratch.render(&["spec.yaml", "-k", "fresh"]).ok();
    assert_eq!(scratch.files("tree"), scratch.files("fresh"));
    assert!(scratch.read("tree/ingress-api-edge.yaml").contains("path: /api/\n"));
}
