//! Each trap, wrong and right.

use std::path::Path;

use super::{DEPLOYMENT, SERVICE, Tree, service_patch};

const NONE: [&str; 0] = [];

fn patched(service: &str, ports: &str) -> Vec<String> {
    let patch = service_patch(&format!("{{ports: {ports}}}"));
    Tree::overlay(
        "patches: [{path: patch.yaml}]",
        &[("top/patch.yaml", &patch), ("base/service.yaml", service)],
    )
    .findings()
}

#[test]
fn a_port_patch_with_a_protocol_on_one_side_is_ignored() {
    let unstated = SERVICE.replace(", protocol: TCP", "");
    for (service, ports) in [
        (SERVICE, "[{port: 80, targetPort: 8080}]"),
        (SERVICE, "[{port: 80, $patch: delete}]"),
        (&unstated, "[{port: 80, protocol: TCP, targetPort: 8080}]"),
        (&unstated, "[{port: 80, protocol: UDP, name: http}]"),
        (&unstated, "[{name: http, targetPort: 8080}]"),
    ] {
        assert_eq!(patched(service, ports), ["port-patch-ignored top/patch.yaml:4"], "{ports}");
    }
    for (service, ports) in [
        (SERVICE, "[{port: 80, protocol: TCP, targetPort: 8080}]"),
        (SERVICE, "[{port: 80, protocol: TCP, $patch: delete}]"),
        (SERVICE, "[{port: 80, protocol: UDP, name: dns}]"),
        (SERVICE, "[{port: 80, targetPort: 8080}, {$patch: replace}]"),
        (SERVICE, "[{port: 81, name: admin}]"),
        // It is ignored, but would change nothing.
        (SERVICE, "[{port: 80, name: http}]"),
        (&unstated, "[{port: 80, targetPort: 8080}]"),
    ] {
        assert_eq!(patched(service, ports), NONE, "{ports}");
    }
}

#[test]
fn a_container_port_is_ignored_in_the_same_way() {
    let findings = |port: &str| {
        let patch = DEPLOYMENT.replace("containerPort: 80", port);
        Tree::overlay("patches: [{path: patch.yaml}]", &[("top/patch.yaml", &patch)]).findings()
    };
    assert_eq!(
        findings("containerPort: 80, name: http, protocol: TCP"),
        ["port-patch-ignored top/patch.yaml:7"]
    );
    assert_eq!(findings("containerPort: 80, name: http"), NONE);
}

#[test]
fn a_port_patch_without_a_number_empties_the_ports() {
    assert_eq!(
        patched(SERVICE, "[{name: http, targetPort: 8080}]"),
        ["port-patch-empties-ports top/patch.yaml:4"]
    );
    for ports in ["null", "[]", "[{$patch: replace}]"] {
        assert_eq!(patched(SERVICE, ports), NONE, "{ports}");
    }
}

fn targeted(target: &str, keys: &str) -> Vec<String> {
    let patch = "'- {op: add, path: /spec/type, value: NodePort}'";
    Tree::overlay(&format!("{keys}\n- {{patch: {patch}, target: {{{target}}}}}"), &[]).findings()
}

#[test]
fn a_target_that_nearly_matches_a_service_is_reported() {
    for (target, keys) in [
        ("kind: Service, name: wbe", ""),
        ("kind: Service, name: Web", ""),
        ("kind: service, name: web", ""),
        ("kind: Service, version: v2", ""),
        ("kind: Service, group: core", ""),
        ("kind: Service, name: web, namespace: shop", ""),
        ("kind: Service, labelSelector: tier=frnot", ""),
        ("kind: Service, name: a-web", "namePrefix: a-"),
        ("kind: Service, namespace: shop", "namespace: shop"),
        ("kind: Service, labelSelector: team=red", "commonLabels: {team: red}"),
    ] {
        let findings = targeted(target, &format!("{keys}\npatches:"));
        assert_eq!(findings, ["target-matches-nothing top/kustomization.yaml:5"], "{target}");
    }
    let replacement = "replacements: [{sourceValue: x, targets: [{select: {kind: Service, name: wbe}}]}]";
    assert_eq!(
        Tree::overlay(replacement, &[]).findings(),
        ["target-matches-nothing top/kustomization.yaml:3"]
    );
}

#[test]
fn a_target_that_may_be_meant_for_something_else_is_not() {
    for target in [
        "kind: Service, name: web",
        "kind: Service, name: database",
        "kind: Service, name: web2",
        "kind: Service, namespace: shop",
        "kind: Service, labelSelector: exposed=true",
        "kind: Service, group: serving.knative.dev",
        "kind: ServiceMonitor, name: web",
        "kind: StatefulSet, name: web",
        "name: wbe",
    ] {
        assert_eq!(targeted(target, "patches:"), NONE, "{target}");
    }
    assert_eq!(targeted("kind: Service, name: wbe", "- https://example.com/more.yaml\npatches:"), NONE);
}

fn labelled(keys: &str, service: &str, other: &str) -> Vec<String> {
    Tree::overlay(keys, &[("base/service.yaml", service), ("base/deployment.yaml", other)]).findings()
}

const COMMON_LABELS: &str = "commonLabels: {team: red}";

#[test]
fn labels_that_give_a_selector_to_a_service_with_other_endpoints_are_reported() {
    let bare = SERVICE.replace("  selector: {app: web}\n", "");
    let endpoints = format!("{DEPLOYMENT}---\napiVersion: v1\nkind: Endpoints\nmetadata: {{name: web}}\n");
    let wrong = ["labels-add-selector top/kustomization.yaml:3"];
    assert_eq!(labelled(COMMON_LABELS, &bare, &endpoints), wrong);
    assert_eq!(labelled("labels: [{pairs: {team: red}, includeSelectors: true}]", &bare, &endpoints), wrong);
    assert_eq!(labelled(COMMON_LABELS, &bare, ""), wrong);
    assert_eq!(labelled(COMMON_LABELS, &bare.replace("80", "5432"), DEPLOYMENT), wrong);

    assert_eq!(labelled("labels: [{pairs: {team: red}}]", &bare, &endpoints), NONE);
    assert_eq!(labelled(COMMON_LABELS, &bare, DEPLOYMENT), NONE);
    assert_eq!(labelled(COMMON_LABELS, &format!("{bare}  type: ExternalName\n"), ""), NONE);
}

#[test]
fn labels_that_reach_a_selector_but_not_its_pods_are_reported() {
    let release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: web}\n";
    let rollout = DEPLOYMENT.replace("apps/v1", "argoproj.io/v1alpha1").replace("Deployment", "Rollout");
    let unrelated = DEPLOYMENT.replace("web", "worker");
    for other in ["", release, &rollout, &format!("{rollout}---\n{unrelated}")] {
        assert_eq!(
            labelled(COMMON_LABELS, SERVICE, other),
            ["labels-miss-pods top/kustomization.yaml:3"],
            "{other}"
        );
    }

    assert_eq!(labelled(COMMON_LABELS, SERVICE, DEPLOYMENT), NONE);
    assert_eq!(labelled("commonLabels: {app: web}", SERVICE, release), NONE);
    assert_eq!(
        labelled(COMMON_LABELS, SERVICE, &format!("{release}spec: {{values: {{podLabels: {{team: red}}}}}}")),
        NONE
    );
    assert_eq!(labelled(&format!("{COMMON_LABELS}\nhelmCharts: [{{name: web}}]"), SERVICE, ""), NONE);
}

#[test]
fn a_service_or_patch_beside_a_kustomization_should_be_listed() {
    let unlisted = |path: &str, text: &str| {
        let tree = Tree::overlay("# - later.yaml", &[(path, text)]);
        let found = tree.evaluator().unlisted(Path::new(path))?;
        Some(format!("{} {}", tree.finding(&found), found.problem.help))
    };
    let help = |path: &str, text: &str| unlisted(path, text).unwrap();
    assert_eq!(
        help("top/api.yaml", SERVICE),
        "file-not-listed top/api.yaml:4 add `api.yaml` under `resources`, or delete the file"
    );
    assert!(help("top/type.yaml", &service_patch("{type: NodePort}")).contains("under `patches`"));
    assert!(help("top/port.yaml", "- {op: remove, path: /spec/ports/0}").contains("under `patches`"));
    assert!(help("top/pods-patch.yaml", DEPLOYMENT).contains("under `patches`"));

    for (path, text) in [
        ("top/later.yaml", SERVICE),
        ("top/api.example.yaml", SERVICE),
        ("top/docs/api.yaml", SERVICE),
        ("top/worker.yaml", DEPLOYMENT),
        ("top/values.yaml", "service: {kind: Service}"),
    ] {
        assert_eq!(unlisted(path, text), None, "{path}");
    }
}

#[test]
fn a_slip_in_a_target_is_found_among_many_services() {
    let service = |index| {
        format!(
            "---\napiVersion: v1\nkind: Service\nmetadata: {{name: shop-{index}-front, labels: {{app: team-{index}-store}}}}\n"
        )
    };
    let services: String = (0..1000).map(service).collect();
    for (target, meant) in [
        ("name: hsop-777-front", "shop-777-front"),
        ("name: shop-777-frnot", "shop-777-front"),
        ("name: shop-777-front, version: v2", "version: v1"),
        ("labelSelector: app=taem-777-store", "app=team-777-store"),
    ] {
        let keys =
            format!("- many.yaml\npatches: [{{path: patch.yaml, target: {{kind: Service, {target}}}}}]");
        let files = [("top/many.yaml", services.as_str()), ("top/patch.yaml", "- {op: remove, path: /spec}")];
        let found = Tree::overlay(&keys, &files).build("top").diagnostics;
        assert!(matches!(&found[..], [one] if one.problem.help.contains(meant)), "{target}: {found:?}");
    }
}
