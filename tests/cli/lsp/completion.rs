//! Completion, mostly in text that does not parse.

use super::*;

fn labels(editor: &mut Editor, file: &str, marked: &str) -> Vec<String> {
    let offered = ask(editor, "completion", file, marked);
    items(&offered).iter().map(|item| item["label"].as_str().unwrap().to_owned()).collect()
}

/// The text after the offer with this label is taken.
#[track_caller]
fn completed(editor: &mut Editor, file: &str, marked: &str, label: &str) -> String {
    let offered = ask(editor, "completion", file, marked);
    let item = items(&offered).iter().find(|item| item["label"] == label);
    edited(marked, &[item.unwrap_or_else(|| panic!("no {label} in {marked}"))["textEdit"].clone()])
}

#[test]
fn a_key_or_a_value_takes_the_place_of_the_word() {
    let (_scratch, mut editor) = session(&[]);
    for (marked, label, expected) in [
        ("    exp¦", "expose", "    expose: "),
        ("    ¦\n    ports: 80", "expose", "    expose: \n    ports: 80"),
        ("    e¦xp: node", "expose", "    expose: node"),
        ("    expose: pr¦", "private", "    expose: private"),
        ("    expose:¦", "private", "    expose: private"),
        ("    expose: \"¦", "private", "    expose: \"private"),
        ("    sticky: ¦ # why", "true", "    sticky: true # why"),
        ("    ports: {http: {port: 80, no¦", "nodePort", "    ports: {http: {port: 80, nodePort: "),
        ("    ports: [{port: 53, protocol: ¦}]", "udp", "    ports: [{port: 53, protocol: udp}]"),
        ("    route:\n    - ho¦", "host", "    route:\n    - host: "),
        ("    allow: [\n    tls:\n      ¦", "secret", "    allow: [\n    tls:\n      secret: "),
        ("    patch: {spec: {type: ¦", "NodePort", "    patch: {spec: {type: NodePort"),
        ("    ignore: [dupl¦]", "duplicate-key", "    ignore: [duplicate-key]"),
        ("    a: 1 # render: ignore b, d¦", "duplicate-key", "    a: 1 # render: ignore b, duplicate-key"),
        (
            "environments:\n  dev:\n    components:\n      ¦",
            "web",
            "environments:\n  dev:\n    components:\n      web: ",
        ),
    ] {
        for file in ["spec.yaml", "services.yaml"] {
            let start = "components:\r\n  web:\r\n";
            let text = completed(&mut editor, file, &format!("{start}{marked}"), label);
            assert_eq!(text, format!("{start}{expected}"));
        }
    }
    assert_eq!(completed(&mut editor, "spec.yaml", "¦", "components"), "components: ");
    assert_eq!(
        completed(&mut editor, ".render-config.yaml", "paths:\n  a: {deny: [b¦", "broken"),
        "paths:\n  a: {deny: [broken"
    );
    assert_eq!(
        labels(&mut editor, ".render-config.yaml", "cluster:\n  ¦"),
        ["version", "nodePorts", "serviceCIDRs"]
    );
}

#[test]
fn nothing_is_offered_that_cannot_stand_there() {
    let (_scratch, mut editor) = session(&[]);
    assert_eq!(
        labels(&mut editor, "spec.yaml", "defaults:\n  tls: {secret: a, ¦, ports: 1}"),
        ["certificate"]
    );
    assert!(!labels(&mut editor, "spec.yaml", "# render: ignore ¦").contains(&"yaml-syntax".into()));
    for (file, marked) in [
        ("spec.yaml", "defaults:\n  # exp¦"),
        ("spec.yaml", "defaults: # render: ignore duplicate-key because, ¦"),
        ("spec.yaml", "defaults:\n  labels:\n    ¦"),
        ("spec.yaml", "defaults:\n  name: |\n    ¦"),
        ("compose.yaml", "services:\n  web:\n    ¦"),
        ("knative.yaml", "apiVersion: serving.knative.dev/v1\nkind: Service\nspec:\n  ¦"),
        ("deployment.yaml", "apiVersion: apps/v1\nkind: Deployment\nspec:\n  ¦"),
    ] {
        assert_eq!(labels(&mut editor, file, marked), [""; 0], "{marked}");
    }
}

#[test]
fn a_service_has_its_fields_in_a_manifest_a_list_and_a_patch() {
    let (_scratch, mut editor) = session(&[]);
    let types = ["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"];
    for (file, marked) in [
        ("a.yaml", "kind: Pod\n---\nkind: Service\nspec:\n  type: ¦\n  ports: ["),
        ("a.json", "{\"kind\": \"Service\",\n\"spec\": {\"type\": \"¦\""),
        ("a.yaml", "kind: List\nitems:\n- kind: Service\n  spec: {type: ¦}"),
        ("kustomization.yaml", "patches:\n- target: {kind: Service}\n  patch: |-\n    spec:\n      type: ¦"),
    ] {
        assert_eq!(labels(&mut editor, file, marked), types, "{marked}");
    }
    let port = "kind: Service\nspec:\n  ports:\n  - port: 80\n    name: a\n    ¦";
    assert_eq!(labels(&mut editor, "a.yaml", port), ["targetPort", "nodePort", "protocol", "appProtocol"]);
}

#[test]
fn annotations_have_their_keys_and_values_that_stay_strings() {
    const KEY: &str = "service.beta.kubernetes.io/azure-load-balancer-internal";
    let (_scratch, mut editor) = session(&[]);
    for (file, start) in [
        ("a.yaml", "kind: Service\nmetadata:\n  annotations:\n    "),
        ("spec.yaml", "defaults:\n  annotations:\n    "),
    ] {
        let key = completed(&mut editor, file, &format!("{start}service.beta.kubernetes.io/az¦"), KEY);
        assert_eq!(
            completed(&mut editor, file, &format!("{key}¦"), "true"),
            format!("{start}{KEY}: \"true\"")
        );
        assert!(
            !labels(&mut editor, file, &format!("{start}¦")).contains(&"cloud.google.com/neg-status".into())
        );
    }
}

#[test]
fn a_spec_has_its_gateways_and_port_names_from_every_layer() {
    let common =
        "gateways: {edge: {ingress: nginx}}\ndefaults: {ports: {metrics: 9090}}\ninclude: common.yaml";
    let (_scratch, mut editor) = session(&[("common.yaml", common), ("deployment.yaml", DEPLOYMENT)]);
    let spec = |line: &str| {
        let rest = "  db: {ports: {sql: 5432}}\nenvironments:\n  dev: {gateways: {inside: {}}}";
        format!(
            "include: common.yaml\ncomponents:\n  web:\n    ports: [{{name: http, port: 80}}]\n    {line}\n{rest}"
        )
    };
    assert_eq!(labels(&mut editor, "spec.yaml", &spec("route: {via: ¦")), ["edge", "inside"]);
    for line in ["route: [{port: ¦", "scrape: ¦", "tls: {ports: [¦", "healthCheck: {port: ¦}"] {
        assert_eq!(labels(&mut editor, "spec.yaml", &spec(line)), ["http", "metrics"], "{line}");
    }
    for ports in ["80:¦", "{port: 80, targetPort: ¦"] {
        let marked = format!("components:\n  web:\n    selector: app=web\n    ports: {ports}");
        assert_eq!(labels(&mut editor, "spec.yaml", &marked), ["serve", "stats"], "{ports}");
    }
}

#[test]
fn manifests_have_the_names_of_what_they_refer_to() {
    let gateway = "apiVersion: gateway.networking.k8s.io/v1\nkind: Gateway\nmetadata: {name: edge}";
    let (_scratch, mut editor) = session(&[
        ("app/kustomization.yaml", "namePrefix: a-\nresources: [service.yaml, deployment.yaml, route.yaml]"),
        ("app/service.yaml", SERVICE),
        ("app/deployment.yaml", DEPLOYMENT),
        ("app/route.yaml", INGRESS),
        ("infra/gateway.yaml", gateway),
    ]);
    let route = "apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {name: a}\nspec:\n  ";
    let monitor = "apiVersion: monitoring.coreos.com/v1\nkind: ServiceMonitor\nmetadata: {name: a}\nspec:\n  selector: {matchLabels: {app: web}}\n  ";
    for (marked, expected) in [
        (INGRESS.replace("name: web", "name: ¦"), &["web"][..]),
        (INGRESS.replace("name: http", "name: ¦\n  rules: ["), &["http", "metrics"]),
        (INGRESS.replace("name: http", "number: ¦"), &["80", "9090"]),
        (format!("{monitor}endpoints: [{{port: ¦"), &["http", "metrics"]),
        (format!("{route}parentRefs:\n  - name: ¦"), &["edge"]),
    ] {
        assert_eq!(labels(&mut editor, "app/route.yaml", &marked), expected, "{marked}");
    }
    assert_eq!(labels(&mut editor, "app/service.yaml", &SERVICE.replace("serve}", "¦")), ["serve", "stats"]);
}

#[test]
fn the_keys_of_routes_gateways_policies_and_the_config_are_completed() {
    let (_scratch, mut editor) = session(&[]);
    let config = ".render-config.yaml";
    for (file, marked, expected) in [
        ("spec.yaml", "¦", "network gateways"),
        ("spec.yaml", "environments: {prod: {¦", "network gateways"),
        ("shared.yaml", "network: {¦", "default scrapers"),
        ("spec.yaml", "network: {default: ¦", "allow deny"),
        ("spec.yaml", "gateways: {edge: {¦", "controller allow pods plainHTTP certificate"),
        ("spec.yaml", "gateways: {edge: {controller: ¦", "nginx envoy"),
        ("spec.yaml", "components: {web: {¦", "from"),
        ("spec.yaml", "components: {web: {ports: {http: {port: 80, ¦", "from"),
        (
            "spec.yaml",
            "components: {web: {route: {¦",
            "allow exact headers redirect rewrite split timeout cors",
        ),
        ("spec.yaml", "components: {web: {route: [{protocol: ¦", "grpc passthrough"),
        (config, "¦", "repository variables deploy helm"),
        (config, "helm: ¦", "false"),
        (config, "deploy: {prod: [{¦", "chart values release namespace"),
        (config, "paths: {a/: {gateways: {edge: {¦", "ingress gateway reach controller pods"),
        (config, "gateways: {edge: {reach: ¦", "public private"),
    ] {
        let offered = labels(&mut editor, file, marked);
        for label in expected.split(' ') {
            assert!(offered.iter().any(|one| one == label), "{marked} lacks {label}: {offered:?}");
        }
    }
}

#[test]
fn components_are_offered_as_peers_and_as_shares() {
    let (_scratch, mut editor) = session(&[("common.yaml", "components: {db: {ports: 5432}}")]);
    let start = "include: common.yaml\ncomponents:\n  api: {ports: 80}\n  web:\n";
    for marked in [
        "    from: ¦",
        "    from: [ops/*, ¦",
        "    from:\n    - a¦",
        "    ports: {admin: {port: 81, from: ¦",
        "    ports: [{port: 81, from: [¦",
        "    route: {split: {¦",
        "    route:\n    - split:\n        ¦",
        "network: {scrapers: ¦",
        "gateways: {edge: {pods: [¦",
        "environments:\n  dev: {components: {debug: {}}}\n  prod: {defaults: {from: ¦",
    ] {
        assert_eq!(
            labels(&mut editor, "spec.yaml", &format!("{start}{marked}")),
            ["api", "web", "db"],
            "{marked}"
        );
    }
}
