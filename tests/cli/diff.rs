//! `render diff` against dumps and against git.

use serde_json::{Value, json};

use crate::support::*;

const SPEC: &str = "components: {web: {expose: public, ports: 80:8080, preserveClientIP: true}}";

/// What a cluster would store for [`SPEC`], with what its controllers add.
fn stored(edit: impl FnOnce(&mut Value)) -> String {
    let applied = services(SPEC, &[]).remove(0);
    let mut service = applied.clone();
    json_patch::merge(
        &mut service,
        &json!({
            "metadata": {
                "namespace": "shop", "uid": "1", "resourceVersion": "2", "finalizers": ["service.kubernetes.io/load-balancer-cleanup"],
                "labels": {"added-by": "a-controller"}, "annotations": {"kubectl.kubernetes.io/last-applied-configuration": applied.to_string()},
            },
            "spec": {
                "clusterIP": "10.96.0.7", "clusterIPs": ["10.96.0.7"], "ipFamilies": ["IPv4"], "ipFamilyPolicy": "SingleStack", "sessionAffinity": "None",
                "internalTrafficPolicy": "Cluster", "allocateLoadBalancerNodePorts": true, "healthCheckNodePort": 31001,
            },
            "status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}, {"ip": "192.0.2.2"}]}},
        }),
    );
    service["spec"]["ports"][0]["nodePort"] = json!(31000);
    edit(&mut service);
    list([service])
}

fn diff(old: &str, new: &str) -> Vec<Value> {
    let run = Scratch::with(&[("old", old), ("new", new)]).render(&["diff", "old", "new", "-o", "json"]);
    assert_eq!(run.stderr, "");
    run.lines()
}

fn codes(change: &Value) -> Vec<&str> {
    items(&change["hazards"]).iter().map(|hazard| hazard["code"].as_str().unwrap()).collect()
}

#[test]
fn what_the_cluster_added_is_no_change() {
    assert_eq!(diff(&stored(|_| {}), SPEC), Vec::<Value>::new());
    let change = diff(&stored(|_| {}), &SPEC.replace("true", "true, labels: {a: b}")).remove(0);
    assert_eq!(
        change,
        json!({"service": "shop/web", "action": "update", "refused": false, "converges": true, "hazards": [], "patch": {"metadata": {"labels": {"a": "b"}}}})
    );
}

#[test]
fn drift_in_a_stated_field_is_a_change() {
    let change = diff(&stored(|live| live["spec"]["ports"][0]["targetPort"] = json!(9)), SPEC).remove(0);
    assert_eq!(change["patch"]["spec"]["ports"], json!([{"port": 80, "targetPort": 8080}]));
}

#[test]
fn kubectl_removes_nothing_that_it_did_not_apply() {
    let change = diff(&stored(|live| live["metadata"]["annotations"] = json!({})), SPEC).remove(0);
    assert_eq!((&change["converges"], codes(&change)), (&json!(false), vec!["change-not-applied"]));
}

#[test]
fn two_dumps_differ_in_the_order_of_their_addresses() {
    assert_eq!(
        diff(&stored(|_| {}), &stored(|live| live["metadata"]["resourceVersion"] = json!("3"))),
        Vec::<Value>::new()
    );
    let change = diff(
        &stored(|_| {}),
        &stored(|live| live["status"]["loadBalancer"]["ingress"].as_array_mut().unwrap().reverse()),
    )
    .remove(0);
    assert_eq!((&change["converges"], codes(&change)), (&json!(true), vec!["load-balancer-status-changed"]));
    assert_eq!(
        change["patch"],
        json!({"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.2"}, {"ip": "192.0.2.1"}]}}})
    );
}

#[test]
fn narrowing_the_ranges_is_no_hazard() {
    let allowing = |ranges: &str| SPEC.replace("true", &format!("true, allow: {ranges}"));
    for (old, new, widens) in [
        ("10.0.0.0/8", "10.1.0.0/16", false),
        ("null", "10.0.0.0/8", false),
        ("[10.0.0.0/9, 10.128.0.0/9]", "10.0.0.0/8", false),
        ("10.0.0.0/9", "10.0.0.0/8", true),
        ("10.0.0.0/8", "null", true),
    ] {
        assert_eq!(
            codes(&diff(&allowing(old), &allowing(new))[0]) == ["source-ranges-widened"],
            widens,
            "{old} to {new}"
        );
    }
}

#[test]
fn from_compares_with_a_git_revision() {
    let scratch =
        Scratch::with(&[("app/spec.yaml", SPEC), ("app/gone.render.yaml", "components: {old: {ports: 80}}")]);
    scratch.git_init();
    scratch.shell("git add -A; git commit -qm first; rm app/gone.render.yaml; sed -i s/8080/8081/ app/spec.yaml; echo 'components: {new: {ports: 80}}' > app/new.render.yaml").ok();
    let actions = |path: &str| {
        scratch
            .render(&["diff", "--from", "HEAD", path, "-o", "json"])
            .lines()
            .iter()
            .map(|change| format!("{} {}", change["action"], change["service"]).replace('"', ""))
            .collect::<Vec<_>>()
    };
    assert_eq!(actions("app"), ["create new", "update web", "delete old"]);
    assert_eq!(
        [actions("app/spec.yaml"), actions("app/new.render.yaml"), actions("app/gone.render.yaml")].concat(),
        ["update web", "create new", "delete old"]
    );
    for revision in ["nonesuch", "--output=x"] {
        assert!(
            scratch.render(&["diff", &format!("--from={revision}"), "app"]).fails(2).contains("revision")
        );
    }
}
