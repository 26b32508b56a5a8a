//! Components with a route each, beside a Helm chart that makes the same objects.

use std::path::Path;

use serde_json::{Value, json};

use crate::inputs::{self, write};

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

fn write_inputs(folder: &Path, count: usize, gateway: &str, template: &str) {
    inputs::for_all_tools(folder, count);
    let host = |index: usize| format!("app-{index}.example.com");
    let mut spec = format!("gateways: {{edge: {gateway}}}\n");
    let mut hosts = (0..).map(host);
    for line in inputs::spec(count).lines() {
        spec += &format!("{line}\n");
        if line.starts_with("    ports:") {
            spec += &format!("    route: {}/api\n", hosts.next().unwrap());
        }
    }
    write(folder, "spec.yaml", spec);
    let route =
        |index| json!({"name": format!("svc-{index}"), "host": host(index), "path": "/api", "port": 80});
    let routes = serde_yaml::to_string(&json!({"routes": Value::from_iter((0..count).map(route))})).unwrap();
    let services = std::fs::read_to_string(folder.join("chart/values.yaml")).unwrap();
    write(folder, "chart/values.yaml", services + &routes);
    write(
        folder,
        "chart/templates/routes.yaml",
        ["{{- range .Values.routes }}\n---\n", template, "{{- end }}\n"].concat(),
    );
}

pub fn write_ingresses(folder: &Path, count: usize) {
    let template = format!("apiVersion: networking.k8s.io/v1\nkind: Ingress\n{METADATA}{INGRESS}");
    write_inputs(folder, count, "{ingress: nginx}", &template);
}

pub fn write_http_routes(folder: &Path, count: usize) {
    let template =
        format!("apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\n{METADATA}{HTTP_ROUTE}");
    write_inputs(folder, count, "{gateway: infra/edge}", &template);
}
