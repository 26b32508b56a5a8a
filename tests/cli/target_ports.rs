//! A target port that no container declares is `broken` only on evidence that nothing listens there.

use crate::support::*;

const DECLARED: &str = "ports: [{name: web, containerPort: 8080}]";
const PROBED: &str = "ports: [{name: web, containerPort: 8080}], readinessProbe: {httpGet: {port: web}}";

fn service(name: &str, ports: &str) -> String {
    format!(
        "---\napiVersion: v1\nkind: Service\nmetadata: {{name: {name}}}\nspec: {{selector: {{app: web}}, ports: [{ports}]}}\n"
    )
}

fn pod(spec: &str) -> String {
    format!(
        "---\napiVersion: v1\nkind: Pod\nmetadata: {{name: web, labels: {{app: web}}}}\nspec: {{{spec}}}\n"
    )
}

/// The groups of the findings for `services` and a pod with this `spec`.
fn groups(services: &str, spec: &str) -> String {
    let pod = pod(spec);
    let found = pipe(&["check", "-", "-o", "json"], format!("{services}{pod}")).lines();
    assert!(found.iter().all(|one| one["code"] == "target-port-undeclared"), "{found:?}");
    Vec::from_iter(found.iter().map(|one| one["group"].as_str().unwrap())).join(" ")
}

#[track_caller]
fn expect(ports: &str, container: &str, expected: &str) {
    assert_eq!(
        groups(&service("web", ports), &format!("containers: [{{{container}}}]")),
        expected,
        "{container}"
    );
}

#[test]
fn a_container_that_is_shown_to_serve_elsewhere_is_evidence() {
    expect("{port: 80}", PROBED, "broken");
    expect("{port: 80}", "env: [{name: PORT, value: '8080'}]", "broken");
    expect("{port: 80}", &format!("{DECLARED}, args: [--port=8080]"), "broken");
    expect("{port: 80}", "command: [serve, --port, '8080', 'db:80']", "broken");
    expect("{port: 80}", &PROBED.replace("}],", "}, {name: http-metrics, containerPort: 9090}],"), "broken");
    expect("{port: 53}", "ports: [{containerPort: 53, protocol: UDP}]", "broken");
}

#[test]
fn declared_ports_alone_are_no_evidence() {
    expect("{port: 80}", DECLARED, "advice");
    expect("{port: 53, protocol: UDP}", "ports: [{containerPort: 53}]", "advice");
    let both = "{name: a, port: 53}, {name: b, port: 54, targetPort: 53, protocol: UDP}";
    expect(both, "ports: [{containerPort: 53, protocol: UDP}]", "advice");
}

#[test]
fn a_further_port_may_be_open_undeclared() {
    expect("{name: a, port: 8080}, {name: b, port: 6060}", PROBED, "advice");
    expect("{name: a, port: 80}, {name: b, port: 443}", PROBED, "advice advice");
    expect("{name: metrics, port: 9090}", PROBED, "advice");
    expect("{port: 80}", &PROBED.replace("web", "health"), "advice");
    expect("{port: 80}", &format!("{PROBED}, envFrom: [{{secretRef: {{name: web}}}}]"), "advice");
    let web = service("web", "{port: 80}");
    assert_eq!(groups(&web, &format!("containers: [{{{PROBED}}}, {{image: proxy}}]")), "advice");
    assert_eq!(
        groups(&web, &format!("containers: [{{{PROBED}}}], volumes: [{{configMap: {{name: web}}}}]")),
        "advice"
    );
    let two = web + &service("main", "{port: 80, targetPort: web}");
    assert_eq!(groups(&two, &format!("containers: [{{{PROBED}}}]")), "advice");
}

#[test]
fn a_port_that_the_pod_may_be_told_of_is_not_reported() {
    for mention in [
        "livenessProbe: {exec: {command: [curl, 'http://localhost:81/ready']}}",
        "startupProbe: {exec: {command: [drill, '@127.0.0.1', -p, 81]}}",
        "args: ['--listen=[::]:81']",
        "args: ['--address=$(POD_IP):81']",
        "env: [{name: URLS, value: 'http://+:80;http://+:81'}]",
    ] {
        expect("{port: 81}", &format!("{PROBED}, {mention}"), "");
    }
    let configured = format!("{DECLARED}, envFrom: [{{configMapRef: {{name: web}}}}]");
    expect("{name: a, port: 8080}, {name: b, port: 6060}", &configured, "");
}

#[test]
fn one_build_with_evidence_makes_the_finding_broken() {
    let pod = pod(&format!("containers: [{{{DECLARED}}}]"));
    let patch =
        "{target: {kind: Pod}, patch: '- {op: add, path: /spec/containers/0/args, value: [--port=8080]}'}";
    let scratch = Scratch::with(&[
        ("base/all.yaml", &(pod + &service("web", "{port: 80}"))),
        ("base/kustomization.yaml", "resources: [all.yaml]"),
        ("dev/kustomization.yaml", "resources: [../base]"),
        ("prod/kustomization.yaml", &format!("resources: [../base]\npatches: [{patch}]")),
    ]);
    let found = scratch.render(&["check", ".", "-o", "json"]).lines();
    assert_eq!(Vec::from_iter(found.iter().map(|one| &one["group"])), ["broken"]);
}

#[test]
fn where_findings_are_cut_advice_goes_first() {
    let advised: String = (0..120).map(|number| service(&format!("a{number}"), "{port: 80}")).collect();
    let pod = pod(&format!("containers: [{{{DECLARED}}}]"));
    let shown = pipe(&["check", "-"], advised + &pod + &service("last", "{port: 80, targetPort: wbe}")).ok();
    assert!(shown.starts_with("warning[target-port-unknown]") && shown.contains("and 21 more"), "{shown}");
}
