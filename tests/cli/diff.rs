//! `render diff` against dumps and against git.

mod alike;
mod routes;
mod unjudged;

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
    assert!(run.stderr.is_empty() || run.stderr.contains("until pruned"), "{}", run.stderr);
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
        json!({"service": "shop/web", "action": "update", "refused": false, "converges": true, "hazards": [], "patch": {"metadata": {"labels": {"a": "b"}}}, "build": "new", "cluster": null, "routes": {"added": [], "removed": []}, "related": []})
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

/// A Service `web` on port 80, with these fields merged into its `spec`, and these annotations.
fn manifest(spec: Value, annotations: Value) -> Value {
    let mut service = json!({
        "apiVersion": "v1", "kind": "Service", "metadata": {"name": "web", "annotations": annotations},
        "spec": {"selector": {"app": "web"}, "ports": [{"name": "a", "port": 80}]},
    });
    json_patch::merge(&mut service["spec"], &spec);
    service
}

/// `render diff` between a spec's component `web` before and after. `""` stands for no such component.
#[track_caller]
fn assert_hazards(platform: &str, old: &str, new: &str, expected: &[&str]) {
    let [old, new] = [old, new].map(|keys| {
        let web = if keys.is_empty() { String::new() } else { format!(", web: {{{keys}}}") };
        format!("platform: {platform}\ndefaults: {{ports: {{a: 80}}}}\ncomponents: {{other: {{}}{web}}}")
    });
    assert_eq!(codes(&diff(&old, &new)[0]), expected, "{old}\nto\n{new}");
}

#[test]
fn a_new_service_is_a_hazard_if_it_is_open_to_the_outside() {
    for (platform, new, expected) in [
        ("null", "expose: loadBalancer", &["becomes-public"][..]),
        ("gke", "expose: loadBalancer", &["becomes-public"]),
        ("aws", "expose: public", &["becomes-public"]),
        ("aws", "expose: public, allow: 0.0.0.0/0", &["becomes-public"]),
        ("null", "expose: node", &["exposure-widened"]),
        ("null", "patch: {spec: {externalIPs: [192.0.2.1]}}", &["exposure-widened"]),
        ("null", "expose: cluster", &[]),
        ("null", "expose: headless", &[]),
        ("aws", "expose: private", &[]),
        ("aws", "expose: public, allow: 192.0.2.0/24", &[]),
        ("null", "expose: loadBalancer, allow: 192.0.2.0/24", &[]),
    ] {
        assert_hazards(platform, "", new, expected);
    }
}

#[test]
fn another_way_in_is_a_hazard() {
    const WIDENED: &[&str] = &["exposure-widened"];
    for (old, added, expected) in [
        ("sticky: false", "expose: node", WIDENED),
        ("sticky: false", "patch: {spec: {externalIPs: [192.0.2.1]}}", WIDENED),
        ("expose: private", "patch: {spec: {externalIPs: [192.0.2.1]}}", WIDENED),
        ("expose: node", "ports: {a: 80, b: 22}", WIDENED),
        ("expose: public, allow: 192.0.2.0/24", "ports: {a: 80, b: 22}", WIDENED),
        ("expose: node", "ipFamilies: dual", WIDENED),
        ("expose: public", "ipFamilies: dual", WIDENED),
        ("sticky: false", "expose: private", &[]),
        ("expose: cluster", "ports: {a: 80, b: 22}, ipFamilies: dual", &[]),
        ("expose: private", "ports: {a: 80, b: 22}", &[]),
        ("expose: node", "labels: {a: b}", &[]),
        ("expose: public", "labels: {a: b}", &[]),
    ] {
        assert_hazards("azure", old, &format!("{old}, {added}"), expected);
    }
}

#[test]
fn what_outside_clients_lose_is_a_hazard() {
    let ips = |ips: &str| format!("patch: {{spec: {{externalIPs: [{ips}]}}}}");
    for (old, new, expected) in [
        (
            "expose: node, dns: [a.example.com, b.example.com]",
            "expose: node, dns: a.example.com",
            &["dns-name-removed"][..],
        ),
        ("expose: headless, dns: a.example.com", "", &["dns-name-removed"]),
        ("expose: node", "", &["address-removed"]),
        (&ips("192.0.2.1, 192.0.2.2"), &ips("192.0.2.1"), &["address-removed"]),
        (&ips("192.0.2.1, 192.0.2.2"), &ips("192.0.2.2, 192.0.2.1"), &[]),
        ("expose: node, dns: a.example.com", "expose: node, dns: [b.example.com, a.example.com]", &[]),
        ("expose: cluster", "", &[]),
    ] {
        assert_hazards("null", old, new, expected);
    }
}

#[test]
fn a_dns_name_that_is_spelt_otherwise_or_moves_is_not_lost() {
    let named = |key: &str, name: &str| manifest(json!({"clusterIP": "None"}), json!({key: name}));
    let old = named("external-dns.alpha.kubernetes.io/hostname", "A.example.com.");
    let mut new = named("external-dns.kubernetes.io/hostname", "a.example.com");
    for name in ["web", "renamed"] {
        new["metadata"]["name"] = json!(name);
        let changes = diff(&old.to_string(), &new.to_string());
        assert!(!changes.is_empty() && changes.iter().all(|change| codes(change).is_empty()), "{changes:?}");
    }
}

#[test]
fn manifests_open_up_in_ways_that_specs_cannot_say() {
    let balancer = |mut spec: Value, annotations: Value| {
        spec["type"] = json!("LoadBalancer");
        manifest(spec, annotations).to_string()
    };
    let plain = balancer(json!({}), json!({}));
    let on_oracle =
        balancer(json!({}), json!({"service.beta.kubernetes.io/oci-load-balancer-internal": "true"}));
    let on_gke = |policy: &str| {
        let spec = json!({"loadBalancerSourceRanges": ["203.0.113.0/24"], "ipFamilyPolicy": policy});
        balancer(spec, json!({"cloud.google.com/l4-rbs": "enabled"}))
    };
    for (old, new, expected) in [
        (&list([]), &on_oracle, &[][..]),
        (&on_oracle, &plain, &["becomes-public"]),
        (
            &balancer(json!({"allocateLoadBalancerNodePorts": false}), json!({})),
            &plain,
            &["exposure-widened"],
        ),
        (&on_gke("SingleStack"), &on_gke("RequireDualStack"), &["source-ranges-widened"]),
    ] {
        assert_eq!(codes(&diff(old, new)[0]), expected, "{old} to {new}");
    }
}

#[test]
fn what_only_the_dump_shows_does_not_open_with_an_unrelated_change() {
    let applied = manifest(json!({"type": "LoadBalancer"}), json!({}));
    let mut live = manifest(
        json!({"type": "LoadBalancer", "loadBalancerSourceRanges": ["10.0.0.0/8"]}),
        json!({"kubectl.kubernetes.io/last-applied-configuration": applied.to_string()}),
    );
    live["status"] = json!({"loadBalancer": {"ingress": [{"ip": "10.0.0.7"}]}});
    let mut new = applied;
    new["metadata"]["labels"] = json!({"a": "b"});
    assert_eq!(diff(&live.to_string(), &new.to_string())[0]["hazards"], json!([]));
}

#[test]
fn a_new_side_with_no_service_fails_deny_warnings() {
    let old = "components: {a: {ports: 80}, b: {ports: 80}}";
    let scratch =
        Scratch::with(&[("old", old), ("none", &list([])), ("one", "components: {a: {ports: 80}}")]);
    let run = scratch.render(&["diff", "old", "none", "--deny", "warnings"]);
    assert_eq!((run.code, run.stdout.matches("all-services-deleted").count()), (1, 1), "{run:?}");
    scratch.render(&["diff", "old", "one", "--deny", "warnings"]).ok();
}

/// A real server takes this move if the last manifest pinned 30360, and refuses it if the server chose 30360.
#[test]
fn whether_a_node_port_can_move_depends_on_who_set_it() {
    let with_ports = |a: Value, b: Value| {
        let ports =
            json!([{"name": "a", "port": 80, "nodePort": a}, {"name": "b", "port": 443, "nodePort": b}]);
        manifest(json!({"type": "NodePort", "ports": ports}), json!({}))
    };
    let managed = |fields_of_b: Value| {
        let ports = json!({
            r#"k:{"port":80,"protocol":"TCP"}"#: {"f:name": {}, "f:port": {}},
            r#"k:{"port":443,"protocol":"TCP"}"#: fields_of_b,
        });
        let fields = json!({"f:spec": {"f:ports": ports, "f:selector": {}, "f:type": {}}});
        json!([{"manager": "kubectl", "operation": "Apply", "fieldsType": "FieldsV1", "fieldsV1": fields}])
    };
    for (managers, expected) in [
        (managed(json!({"f:name": {}, "f:port": {}, "f:nodePort": {}})), None),
        (managed(json!({"f:name": {}, "f:port": {}})), Some("change-refused")),
        (Value::Null, Some("change-uncertain")),
    ] {
        let mut live = with_ports(json!(31842), json!(30360));
        live["metadata"]["creationTimestamp"] = json!("2025-01-01T00:00:00Z");
        live["metadata"]["managedFields"] = managers;
        let new = with_ports(json!(30360), Value::Null);
        let scratch = Scratch::with(&[("old", &live.to_string()), ("new", &new.to_string())]);
        let change = scratch.render(&["diff", "old", "new", "--server-side", "-o", "json"]).lines().remove(0);
        assert_eq!(codes(&change), Vec::from_iter(expected.into_iter().chain(["port-changed"; 2])));
        assert_eq!(change["refused"], expected == Some("change-refused"));
    }
}

#[test]
fn deleting_one_file_of_several_loses_neither_every_service_nor_a_name_that_moves() {
    let named =
        |name: &str| format!("components: {{{name}: {{ports: 80, expose: headless, dns: a.example.com}}}}");
    let scratch = Scratch::with(&[("app/old.render.yaml", &named("old"))]);
    scratch.git_init();
    scratch.shell("git add -A; git commit -qm first; rm app/old.render.yaml").ok();
    let hazards = |expected: &[&str]| {
        let changes = scratch.render(&["diff", "--from", "HEAD", "app", "-o", "json"]).lines();
        assert_eq!(codes(changes.last().unwrap()), expected, "{changes:?}");
    };
    hazards(&["all-services-deleted", "dns-name-removed"]);
    scratch.write("app/new.render.yaml", named("new"));
    hazards(&[]);
}
