//! Components that differ from each other, beside a Helm chart that makes the same Services.

use std::path::Path;

use serde_json::{Value, json};

use crate::inputs::write;

const HELM: &str = "{{- range .Values.services }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .name }}
  namespace: shop
  labels:
  {{- range $key, $value := .labels }}
    {{ $key }}: {{ $value }}
  {{- end }}
  {{- if eq .type \"LoadBalancer\" }}
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: internal
  {{- end }}
spec:
  type: {{ .type }}
  {{- if eq .type \"LoadBalancer\" }}
  loadBalancerClass: service.k8s.aws/nlb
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

/// Component `index` as the spec and as the chart's values give it.
fn component(index: usize) -> (String, Value) {
    let (name, team, version) = (format!("svc-{index}"), format!("team-{}", index % 41), format!("v{index}"));
    let (metrics, grpc) = (9000 + index % 89, 7000 + index % 83);
    let ports = [("http", 80, 8000 + index % 97), ("metrics", metrics, metrics), ("grpc", grpc, grpc)];
    let ports = &ports[..=index % 3];
    let (expose, service_type) = match index % 10 {
        3 => ("    expose: node\n", "NodePort"),
        7 => ("    expose: private\n", "LoadBalancer"),
        _ => ("", "ClusterIP"),
    };
    let short = |&(name, port, target): &(&str, usize, usize)| {
        if port == target { format!("{name}: {port}") } else { format!("{name}: {port}:{target}") }
    };
    let text = format!(
        "  {name}:\n    ports: {{{}}}\n    labels: {{team: {team}, version: {version}}}\n{expose}",
        Vec::from_iter(ports.iter().map(short)).join(", ")
    );
    let ports =
        ports.iter().map(|(name, port, target)| json!({"name": name, "port": port, "target": target}));
    let labels = json!({"team": team, "version": version});
    (text, json!({"name": name, "type": service_type, "labels": labels, "ports": Value::from_iter(ports)}))
}

pub fn write_inputs(folder: &Path, count: usize) {
    let (spec, services): (String, Vec<Value>) = (0..count).map(component).unzip();
    let head = "namespace: shop\nplatform: aws\ncluster: {nodePorts: 20000-32767}\ncomponents:\n";
    write(folder, "spec.yaml", [head, &spec].concat());
    write(folder, "chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 0.1.0\n");
    write(folder, "chart/values.yaml", serde_yaml::to_string(&json!({"services": services})).unwrap());
    write(folder, "chart/templates/services.yaml", HELM);
}
