//! Services that are valid field by field, and that the server or `kubectl apply` still turns down.

use serde_json::{Value, json};

use crate::server::Server;
use crate::support::{SERVICE_CIDR, Scratch, pipe};

fn service(metadata: Value, spec: Value) -> Value {
    let mut service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"ports": [{"port": 80}]}});
    json_patch::merge(&mut service, &json!({"metadata": metadata, "spec": spec}));
    service
}

fn is_reported(service: &Value, code: &str) -> bool {
    pipe(&["check", "-", "-o", "json", SERVICE_CIDR], service.to_string())
        .lines()
        .iter()
        .any(|one| one["code"] == code)
}

/// Each service must get `code` exactly if `is_taken` is false of it, and both must happen.
fn compare(code: &str, services: Vec<Value>, is_taken: impl Fn(&Server, &str) -> bool) {
    let Some(server) = Server::start() else { return };
    let mut refused = 0;
    for service in &services {
        let (text, is_reported) = (service.to_string(), is_reported(service, code));
        assert_eq!(is_reported, !is_taken(&server, &text), "{} bytes: {text:.300}", text.len());
        refused += usize::from(is_reported);
        server.clear();
    }
    assert!(0 < refused && refused < services.len());
}

fn apply(server: &Server, text: &str) -> bool {
    server.kubectl(&["apply", "-f", "-"], text).code == 0
}

fn with_labels(count: usize) -> Value {
    let labels = Value::from_iter((0..count).map(|index| (format!("k{index:062}"), "v".repeat(63))));
    service(json!({"labels": labels}), json!({}))
}

fn with_ports(count: usize) -> Value {
    let port = |number| json!({"name": format!("p{number}"), "port": number, "targetPort": number, "protocol": "TCP"});
    service(json!({}), json!({"ports": Value::from_iter((1..=count).map(port))}))
}

#[test]
fn a_service_is_too_large_where_the_server_says_so() {
    let services = vec![with_labels(11_500), with_labels(12_500), with_ports(40_000), with_ports(50_000)];
    compare("service-too-large", services, |server, text| {
        server.kubectl(&["create", "-f", "-"], text).code == 0
    });
}

#[test]
fn a_service_is_too_large_to_apply_where_kubectl_fails() {
    let noted = |text: &str, count| service(json!({"annotations": {"note": text.repeat(count)}}), json!({}));
    let services = vec![
        noted("x", 130_900),
        noted("x", 131_100),
        noted("<", 37_000),
        noted("<", 38_000),
        with_labels(1950),
        with_labels(2000),
        with_ports(4000),
        with_ports(4300),
    ];
    compare("too-large-to-apply", services, apply);
}

#[test]
fn a_second_apply_is_refused_where_the_warning_says_so() {
    let shapes = [
        json!({"ipFamilies": ["IPv6"]}),
        json!({"clusterIP": "10.96.5.5"}),
        json!({"clusterIP": "10.96.5.5", "clusterIPs": ["10.96.5.5"]}),
        json!({"clusterIP": "None", "ipFamilies": ["IPv4"]}),
        json!({"clusterIP": "None", "ipFamilies": ["IPv4"], "selector": {"app": "web"}}),
        json!({"clusterIP": "None", "clusterIPs": ["None"], "selector": {"app": "web"}}),
    ];
    let mut services = Vec::new();
    for policy in [None, Some("SingleStack"), Some("PreferDualStack"), Some("RequireDualStack")] {
        for mut spec in shapes.clone() {
            spec["ipFamilyPolicy"] = policy.into();
            services.push(service(json!({}), spec));
        }
    }
    compare("second-apply-refused", services, |server, text| {
        assert!(apply(server, text), "{text}");
        apply(server, text)
    });
}

#[test]
fn a_live_service_keeps_its_node_ports_until_the_command_in_the_help_is_run() {
    let Some(server) = Server::start() else { return };
    let spec = |keys| {
        format!("{{platform: gke, components: {{web: {{ports: [80, 443], expose: public, {keys}}}}}}}")
    };
    let scratch = Scratch::with(&[("old.yaml", &spec("")), ("new.yaml", &spec("allow: 203.0.113.0/24"))]);
    let shell = |script: &str| {
        scratch.shell(&format!("export KUBECONFIG='{}' HOME=\"$PWD\"\n{script}", server.kubeconfig())).ok()
    };
    let node_ports = || {
        shell("kubectl get service web -o 'jsonpath={.spec.ports[*].nodePort}'").split_whitespace().count()
    };
    for apply in ["kubectl apply -f -", "kubectl apply --server-side -f -"] {
        let method = if apply.contains("--server-side") { "--server-side" } else { "" };
        shell(&format!("render old.yaml | {apply}; kubectl get service web -o yaml > live.yaml"));
        let said = shell(&format!("render diff live.yaml new.yaml {method}"));
        shell(&format!("render new.yaml | {apply}"));
        assert_eq!(node_ports(), 2, "{apply}");
        shell(said.split('`').find(|code| code.starts_with("kubectl patch")).expect(&said));
        shell(&format!("render new.yaml | {apply}"));
        assert_eq!(node_ports(), 0, "{apply}");
        server.clear();
    }
}
