//! The same Services in each tool's language, and the repositories that `check` is timed on.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

pub fn write(folder: &Path, name: &str, text: impl AsRef<[u8]>) {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// Service `index` has a name, a target port and a metrics port of its own, and every fourth is headless.
fn facts(index: usize) -> (String, usize, usize, bool) {
    (format!("svc-{index}"), 8000 + index % 97, 9000 + index % 89, index.is_multiple_of(4))
}

pub fn spec(count: usize) -> String {
    let component = |(name, target, metrics, headless): (String, usize, usize, bool)| {
        let expose = if headless { "    expose: headless\n" } else { "" };
        format!("  {name}:\n    ports: {{http: 80:{target}, metrics: {metrics}}}\n{expose}")
    };
    let head = "namespace: shop\ndefaults:\n  labels:\n    app.kubernetes.io/name: \"{{ name }}\"\n    app.kubernetes.io/part-of: shop\ncomponents:\n";
    head.to_owned() + &(0..count).map(facts).map(component).collect::<String>()
}

fn data(count: usize) -> Value {
    let service = |(name, target, metrics, headless)| json!({"name": name, "headless": headless, "ports": [{"name": "http", "port": 80, "target": target}, {"name": "metrics", "port": metrics, "target": metrics}]});
    json!({"services": Value::from_iter((0..count).map(facts).map(service))})
}

/// With `shared` false, it lacks what kustomize adds.
pub fn manifest(index: usize, shared: bool) -> String {
    let (name, target, metrics, headless) = facts(index);
    let (namespace, label) =
        if shared { ("  namespace: shop\n", "    app.kubernetes.io/part-of: shop\n") } else { ("", "") };
    let cluster_ip = if headless { "  clusterIP: None\n" } else { "" };
    format!(
        "---\napiVersion: v1\nkind: Service\nmetadata:\n  name: {name}\n{namespace}  labels:\n    app.kubernetes.io/name: {name}\n{label}\
         spec:\n  type: ClusterIP\n{cluster_ip}  selector:\n    app.kubernetes.io/name: {name}\n  ports:\n\
         \x20 - name: http\n    port: 80\n    targetPort: {target}\n    protocol: TCP\n\
         \x20 - name: metrics\n    port: {metrics}\n    targetPort: {metrics}\n    protocol: TCP\n"
    )
}

/// The Deployment behind Service `index`. It lacks the metrics port, so each Service gets a warning.
pub fn deployment(index: usize) -> String {
    let (name, target, ..) = facts(index);
    format!(
        "---\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: {name}\nspec:\n  template:\n    metadata:\n      labels:\n\
         \x20       app.kubernetes.io/name: {name}\n    spec:\n      containers:\n      - name: main\n        ports:\n        - containerPort: {target}\n"
    )
}

const HELM: &str = "{{- range .Values.services }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .name }}
  namespace: shop
  labels:
    app.kubernetes.io/name: {{ .name }}
    app.kubernetes.io/part-of: shop
spec:
  type: ClusterIP
  {{- if .headless }}
  clusterIP: None
  {{- end }}
  selector:
    app.kubernetes.io/name: {{ .name }}
  ports:
  {{- range .ports }}
  - name: {{ .name }}
    port: {{ .port }}
    targetPort: {{ .target }}
    protocol: TCP
  {{- end }}
{{- end }}
";

const JSONNET: &str = "[{
  apiVersion: 'v1',
  kind: 'Service',
  metadata: {name: s.name, namespace: 'shop', labels: {'app.kubernetes.io/name': s.name, 'app.kubernetes.io/part-of': 'shop'}},
  spec: {
    type: 'ClusterIP',
    [if s.headless then 'clusterIP']: 'None',
    selector: {'app.kubernetes.io/name': s.name},
    ports: [{name: p.name, port: p.port, targetPort: p.target, protocol: 'TCP'} for p in s.ports],
  },
} for s in (import 'data.json').services]
";

const CUE: &str = r#"services: _
out: [for s in services {
  apiVersion: "v1"
  kind: "Service"
  metadata: {name: s.name, namespace: "shop", labels: {"app.kubernetes.io/name": s.name, "app.kubernetes.io/part-of": "shop"}}
  spec: {
    type: "ClusterIP"
    if s.headless {clusterIP: "None"}
    selector: "app.kubernetes.io/name": s.name
    ports: [for p in s.ports {name: p.name, port: p.port, targetPort: p.target, protocol: "TCP"}]
  }
}]
"#;

pub fn for_all_tools(folder: &Path, count: usize) {
    let data = data(count);
    write(folder, "spec.yaml", spec(count));
    write(folder, "data.json", data.to_string());
    write(folder, "main.jsonnet", JSONNET);
    write(folder, "main.cue", CUE);
    write(folder, "chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 0.1.0\n");
    write(folder, "chart/values.yaml", serde_yaml::to_string(&data).unwrap());
    write(folder, "chart/templates/services.yaml", HELM);
    write(folder, "base/services.yaml", (0..count).map(|index| manifest(index, false)).collect::<String>());
    write(
        folder,
        "base/kustomization.yaml",
        "namespace: shop\nlabels:\n- pairs: {app.kubernetes.io/part-of: shop}\nresources: [services.yaml]\n",
    );
}
