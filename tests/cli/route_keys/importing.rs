//! `import` of what the keys of a route give, and of routes and monitors as people write them.

use serde_json::{Value, json};

use super::{GATEWAYS, INGRESSES, OF_BOTH, try_setting};
use crate::support::*;

#[test]
fn what_the_keys_give_comes_back_as_those_keys() {
    let comes_back =
        ["Any host", "`path`", "`exact`", "whole URL", "`rewrite`", "`split`", "`timeout`", "`cors`"];
    let nginx = OF_BOTH
        .iter()
        .filter(|setting| comes_back.iter().any(|row| setting.0.contains(row)))
        .map(|setting| (INGRESSES[0].1, setting));
    let traefik = OF_BOTH[..4].iter().map(|setting| (INGRESSES[1].1, setting));
    let standard = [1, 5, 8, 9, 10].map(|row| (GATEWAYS[3].1, &OF_BOTH[row]));
    for (gateway, &setting) in nginx.chain(traefik).chain(standard) {
        let stream = try_setting(gateway, setting).ok();
        let run = pipe(&["import", "-"], &stream);
        assert_eq!(run.stderr, "", "{gateway}: {}", setting.0);
        assert!(!run.stdout.contains("annotations"), "{}", run.stdout);
        assert_eq!(pipe(&["-"], &run.stdout).ok(), stream, "{}", run.stdout);
    }
}

fn service(name: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: Service, metadata: {{name: {name}, namespace: shop, labels: {{app: {name}}}}},
  spec: {{selector: {{app: {name}}}, ports: [{{name: http, port: 80}}]}}}}\n"
    )
}

/// The imported spec, and its notes.
fn imported(objects: &[Value]) -> (Value, Vec<String>) {
    let others = String::from_iter(objects.iter().map(|object| format!("---\n{object}\n")));
    let run = pipe(&["import", "-"], service("web") + &service("api") + &others);
    let notes =
        run.stderr.lines().filter_map(|line| line.strip_prefix("note: ")).map(str::to_owned).collect();
    (documents(&run.ok()).remove(0), notes)
}

fn ingress(annotations: Value, spec: Value) -> Value {
    let with_prefix = |(key, value): (&String, &Value)| {
        (
            if key.contains('/') { key.clone() } else { format!("nginx.ingress.kubernetes.io/{key}") },
            value.clone(),
        )
    };
    let annotations = Value::from_iter(annotations.as_object().unwrap().iter().map(with_prefix));
    let metadata = json!({"name": "web-edge", "namespace": "shop", "labels": {"app": "web"}, "annotations": annotations});
    json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": metadata, "spec": spec})
}

fn path(path: &str, service: &str) -> Value {
    json!({"path": path, "pathType": "Prefix", "backend": {"service": {"name": service, "port": {"name": "http"}}}})
}

#[test]
fn the_usual_annotations_become_keys_and_the_others_are_named() {
    let annotations = json!({
        "whitelist-source-range": "10.0.0.0/8, 192.0.2.1",
        "proxy-read-timeout": "90",
        "ssl-redirect": "false",
        "proxy-body-size": "8m",
        "kubernetes.io/ingress.class": "nginx",
    });
    let rules = json!([{"host": "a.example", "http": {"paths": [path("/", "web")]}}]);
    let (spec, notes) =
        imported(&[ingress(annotations, json!({"tls": [{"secretName": "a"}], "rules": rules}))]);
    assert_eq!(spec["gateways"], json!({"edge": {"ingress": "nginx", "secret": "a", "plainHTTP": true}}));
    let route = &spec["components"]["web"]["route"];
    assert_eq!((&route["allow"], &route["timeout"]), (&json!(["10.0.0.0/8", "192.0.2.1/32"]), &json!("90s")));
    let lost = Vec::from_iter(notes.iter().filter(|note| note.contains("would not survive")));
    assert!(lost.len() == 1 && lost[0].contains("proxy-body-size"), "{notes:#?}");
}

#[test]
fn an_ingress_may_have_no_host_and_several_services() {
    let backend = path("/", "web")["backend"].clone();
    let (spec, _) =
        imported(&[ingress(json!({}), json!({"ingressClassName": "nginx", "defaultBackend": backend}))]);
    assert_eq!(spec["components"]["web"]["route"], "*");

    let rules = json!([{"host": "a.example", "http": {"paths": [path("/", "web"), path("/api/", "api")]}}]);
    let shared = |class| {
        let tls = json!([{"hosts": ["a.example"], "secretName": "a"}]);
        imported(&[ingress(
            json!({"cert-manager.io/cluster-issuer": "ca"}),
            json!({"ingressClassName": class, "tls": tls, "rules": rules}),
        )])
    };
    let (spec, notes) = shared("nginx");
    assert_eq!(spec["gateways"]["edge"]["issuer"], "ca");
    assert_eq!(spec["components"]["api"]["route"]["path"], "/api");
    assert!(notes.iter().any(|note| note.contains("adds Ingress shop/api-edge")), "{notes:#?}");
    assert!(shared("internal").1[0].contains("would give 2 objects"));
}

#[test]
fn a_monitor_with_its_own_selector_comes_back_as_it_is() {
    let monitor = |selector: Value| {
        let endpoint = json!({"port": "http", "relabelings": [{"action": "labeldrop", "regex": "pod"}]});
        json!({"apiVersion": "monitoring.coreos.com/v1", "kind": "ServiceMonitor", "metadata": {"name": "metrics", "namespace": "shop"},
            "spec": {"jobLabel": "app", "selector": selector, "endpoints": [endpoint]}})
    };
    let written = monitor(json!({"matchLabels": {"app": "api"}}));
    let (spec, notes) = imported(std::slice::from_ref(&written));
    assert_eq!(notes, [""; 0]);
    assert_eq!(services(&spec.to_string(), &[]).last(), Some(&written));
    assert!(imported(&[monitor(json!({"matchLabels": {"app": "db"}}))]).1[0].contains("selects none"));
    let lacking =
        spec.to_string().replace(r#""selector":{"app":"api"},"patch""#, r#""selector":{"app":"db"},"patch""#);
    assert!(pipe(&["-"], lacking).fails(1).contains("would not find the Service"));
}
