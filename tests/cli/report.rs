//! `render report` on manifests and dumps.

mod layout;
pub mod routes;
pub mod settling;

use serde_json::{Value, json};

use crate::support::*;

fn row(annotations: &Value, spec: Value, host: &str) -> Value {
    let annotations: Value = annotations
        .as_object()
        .unwrap()
        .iter()
        .map(|(key, value)| {
            (format!("service.beta.kubernetes.io/{}", key.replace('~', "aws-load-balancer-")), value.clone())
        })
        .collect();
    let mut service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a", "annotations": annotations}, "spec": {"type": "LoadBalancer", "ports": [{"port": 443}]}});
    json_patch::merge(
        &mut service,
        &json!({"spec": spec, "status": {"loadBalancer": {"ingress": (!host.is_empty()).then(|| json!([{"hostname": host}]))}}}),
    );
    json_lines(&pipe(&["report", "-", "-o", "json"], service.to_string()).ok()).remove(0)
}

#[test]
fn aws_load_balancers_are_told_apart_by_the_controllers_rules() {
    let (controller, nlb, classic) = (
        json!("service.k8s.aws/nlb"),
        "my-lb-0123456789abcdef.elb.eu-west-1.amazonaws.com",
        "internal-a1b2-77.eu-west-1.elb.amazonaws.com",
    );
    for (annotations, class, host, expected) in [
        (json!({}), json!(null), "", "unknown null null null null false"),
        (json!({}), json!(null), "my-host.example.com", "unknown null null null null true"),
        (json!({}), json!(null), classic, "private aws-classic classic instance a1b2 true"),
        (json!({"~type": "nlb"}), json!(null), nlb, "public aws-legacy nlb instance my-lb true"),
        (json!({"~type": "nlb-ip"}), json!(null), "", "private aws nlb ip null false"),
        (json!({"~type": "external"}), json!(null), "", "unknown null null null null false"),
        (
            json!({"~type": "external", "~nlb-target-type": "nlb-ip"}),
            controller.clone(),
            "",
            "private aws nlb instance null false",
        ),
        (
            json!({"~type": "nlb", "~nlb-target-type": "ip", "~scheme": "internet-facing"}),
            controller,
            nlb,
            "public aws nlb ip my-lb true",
        ),
        (json!({"~type": "other"}), json!(null), "", "public aws-classic classic instance null false"),
        (json!({"~scheme": "internal"}), json!(null), "", "public aws-classic classic instance null false"),
        (json!({}), json!("eks.amazonaws.com/nlb"), "", "private eks-auto nlb ip null false"),
        (
            json!({"azure-load-balancer-internal": "True"}),
            json!(null),
            "",
            "public azure null null null false",
        ),
    ] {
        let row = row(&annotations, json!({"loadBalancerClass": class}), host);
        let facts = std::iter::once(&row["reach"]).chain(row["loadBalancer"].as_object().unwrap().values());
        assert_eq!(
            facts.map(Value::to_string).collect::<Vec<_>>().join(" ").replace('"', ""),
            expected,
            "{annotations} {class}"
        );
    }
}

#[test]
fn source_ranges_are_those_in_force() {
    let annotated = json!({"load-balancer-source-ranges": " 10.0.0.0/8 , 192.0.2.0/24"});
    for (annotations, field, ranges, allow_all) in [
        (&json!({}), json!(null), json!(["0.0.0.0/0"]), true),
        (&annotated, json!(null), json!(["10.0.0.0/8", "192.0.2.0/24"]), false),
        (&annotated, json!([" 10.1.0.0/16"]), json!(["10.1.0.0/16"]), false),
        (&json!({}), json!(["0.0.0.0/1", "128.0.0.0/1"]), json!(["0.0.0.0/1", "128.0.0.0/1"]), true),
    ] {
        let row = row(annotations, json!({"loadBalancerSourceRanges": field}), "");
        assert_eq!((&row["sourceRanges"], &row["allowAll"]), (&ranges, &json!(allow_all)));
    }
}

#[test]
fn a_health_check_needs_a_local_load_balancer_and_its_port() {
    let facts = |spec: Value| {
        let row = row(&json!({}), spec, "");
        json!([row["localTraffic"], row["healthCheck"]])
    };
    assert_eq!(
        facts(json!({"externalTrafficPolicy": "Local", "healthCheckNodePort": 30100})),
        json!([true, {"path": "/healthz", "port": 30100}])
    );
    assert_eq!(facts(json!({"externalTrafficPolicy": "Local"})), json!([true, null]));
    assert_eq!(
        facts(json!({"externalTrafficPolicy": "Local", "type": "ClusterIP", "externalIPs": ["192.0.2.1"]})),
        json!([false, null])
    );
}

#[test]
fn each_row_names_its_build_file_and_line() {
    let scratch = Scratch::with(&[
        (
            "base/service.yaml",
            "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {ports: [{port: 80}]}",
        ),
        ("base/kustomization.yaml", "resources: [service.yaml]"),
        ("dev/kustomization.yaml", "resources: [../base]\nnamePrefix: dev-"),
        ("prod/kustomization.yaml", "resources: [../base]"),
        ("spec.yaml", "components:\n  db: {ports: 5432}\nenvironments: {a: {}, b: {}}"),
    ]);
    let rows = scratch.render(&["report", ".", "-o", "json"]).lines();
    assert_eq!(
        Value::from_iter(rows.iter().map(|row| json!([
            row["service"],
            row["build"],
            row["file"],
            row["line"]
        ]))),
        json!([
            ["db", "spec.yaml:a", "spec.yaml", 2],
            ["db", "spec.yaml:b", "spec.yaml", 2],
            ["dev-web", "dev", "base/service.yaml", 1],
            ["web", "prod", "base/service.yaml", 1],
        ])
    );
    for format in ["table", "markdown"] {
        assert!(scratch.render(&["report", ".", "-o", format]).ok().contains("base/service.yaml:1"));
        assert!(
            !scratch.render(&["report", "spec.yaml", "-e", "a", "-o", format]).ok().contains("spec.yaml")
        );
    }
}
