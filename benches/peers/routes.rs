//! Components with a route each, beside a Helm chart that makes the same objects.

use std::path::Path;

use serde_json::{Value, json};

use crate::inputs::{self, write};
use crate::measure::{Job, side_by_side};

const COUNT: usize = 10_000;

const METADATA: &str = "metadata:
  name: {{ .name }}-edge
  namespace: shop
  labels:
    app.kubernetes.io/name: {{ .name }}
    app.kubernetes.io/part-of: shop
";

const INGRESS: &str = "spec:
  ingressClassName: nginx
  rules:
  - host: {{ .host }}
    http:
      paths:
      - path: {{ .path }}
        pathType: Prefix
        backend:
          service:
            name: {{ .name }}
            port:
              number: {{ .port }}
";

const HTTP_ROUTE: &str = r#"spec:
  parentRefs:
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: edge
    namespace: infra
  hostnames:
  - {{ .host }}
  rules:
  - matches:
    - path:
        type: PathPrefix
        value: {{ .path }}
    backendRefs:
    - group: ""
      kind: Service
      name: {{ .name }}
      port: {{ .port }}
      weight: 1
"#;

fn write_inputs(folder: &Path, gateway: &str, template: &str) {
    inputs::for_all_tools(folder, COUNT);
    let host = |index: usize| format!("app-{index}.example.com");
    let mut spec = format!("gateways: {{edge: {gateway}}}\n");
    let mut hosts = (0..).map(host);
    for line in inputs::spec(COUNT).lines() {
        spec += &format!("{line}\n");
        if line.starts_with("    ports:") {
            spec += &format!("    route: {}/api\n", hosts.next().unwrap());
        }
    }
    write(folder, "spec.yaml", spec);
    let route =
        |index| json!({"name": format!("svc-{index}"), "host": host(index), "path": "/api", "port": 80});
    let routes = serde_yaml::to_string(&json!({"routes": Value::from_iter((0..COUNT).map(route))})).unwrap();
    let services = std::fs::read_to_string(folder.join("chart/values.yaml")).unwrap();
    write(folder, "chart/values.yaml", services + &routes);
    write(
        folder,
        "chart/templates/routes.yaml",
        ["{{- range .Values.routes }}\n---\n", template, "{{- end }}\n"].concat(),
    );
}

pub fn run() {
    println!("| {COUNT} components | Helm | render | Memory: Helm, render |\n|---|---|---|---|");
    for (api_version, kind, gateway, content) in [
        ("networking.k8s.io/v1", "Ingress", "{ingress: nginx}", INGRESS),
        ("gateway.networking.k8s.io/v1", "HTTPRoute", "{gateway: infra/edge}", HTTP_ROUTE),
    ] {
        let folder = tempfile::tempdir().unwrap();
        write_inputs(
            folder.path(),
            gateway,
            &format!("apiVersion: {api_version}\nkind: {kind}\n{METADATA}{content}"),
        );
        let jobs = ["render spec.yaml", "helm template chart"]
            .map(|line| Job::new(folder.path(), line).freshly_installed());
        let [objects, of_helm] = jobs.each_ref().map(crate::services);
        assert_eq!(objects.len(), 2 * COUNT);
        assert!(objects == of_helm, "the tools give different objects");
        let [ours, helm] = side_by_side(jobs.each_ref(), 7);
        println!(
            "| each with an {kind} | {:.0} ms | {:.1} ms, {:.1}× | {:.0}, {:.0} MiB |",
            helm.milliseconds,
            ours.milliseconds,
            helm.milliseconds / ours.milliseconds,
            helm.mebibytes,
            ours.mebibytes
        );
    }
}
