//! Routes, monitors, certificates and endpoints: their grouping and names, and every output that holds them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::random_routes::{self, ENVIRONMENTS};
use crate::support::*;

fn with_routes(gateway: &str, routes: &Value) -> String {
    format!("gateways: {{edge: {gateway}}}\ncomponents: {{web: {{ports: 80, route: {routes}}}}}")
}

/// `name host path` for each request that the HTTPRoutes match.
fn matches(routes: &Value) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for route in &services(&with_routes("{gateway: edge}", routes), &[])[1..] {
        let (hosts, rules) = (items(&route["spec"]["hostnames"]), items(&route["spec"]["rules"]));
        assert!(hosts.len() <= 16 && rules.len() <= 16, "{route}");
        for (host, rule) in hosts.iter().flat_map(|host| rules.iter().map(move |rule| (host, rule))) {
            let words = [&route["metadata"]["name"], host, &rule["matches"][0]["path"]["value"]];
            assert!(found.insert(words.map(|word| word.as_str().unwrap()).join(" ")));
        }
    }
    found
}

fn codes(spec: &str) -> Vec<String> {
    let found = pipe(&["check", "-", "-o", "json"], spec).lines();
    found.iter().map(|one| one["code"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn http_routes_match_exactly_what_is_written() {
    let mut random = seeded();
    for _ in 0..case_count(20) {
        let (hosts, paths) = (random.usize(1..20), random.usize(1..20));
        let odds = random.usize(1..4);
        let all = (0..hosts).flat_map(|host| (0..paths).map(move |path| format!("h{host}.example/p{path}")));
        let mut written = Vec::from_iter(all.filter(|_| random.usize(..odds) == 0));
        random.shuffle(&mut written);
        let without_name = |found: &String| found.split(' ').skip(1).collect::<String>();
        let mut matched = Vec::from_iter(matches(&json!(written)).iter().map(without_name));
        matched.sort();
        written.sort();
        assert_eq!(matched, written);
    }
}

#[test]
fn a_new_host_or_path_renames_nothing() {
    let mut routes =
        vec![json!("a.example"), json!("b.example/x"), json!({"host": "c.example", "labels": {"a": "b"}})];
    let before = matches(&json!(routes));
    assert_eq!(
        Vec::from_iter(&before),
        ["web-edge a.example /", "web-edge-2 b.example /x", "web-edge-3 c.example /"]
    );
    routes.extend([json!("d.example/new"), json!("b.example/y")]);
    routes.extend((0..20).map(|number| json!(format!("h{number}.example"))));
    assert!(matches(&json!(routes)).is_superset(&before));
}

#[test]
fn a_layer_that_changes_a_gateways_kind_keeps_only_what_holds_for_both() {
    let common =
        "gateways: {edge: {gateway: infra/edge, listener: https, reach: private, labels: {old: kind}}}";
    let spec = "include: common.yaml
components: {web: {ports: 80, route: a.example}}
environments:
  same: {gateways: {edge: {gateway: other}}}
  changed: {gateways: {edge: {ingress: alb, plainHTTP: true, labels: {new: kind}}}}
  back: {extends: changed, gateways: {edge: {gateway: other}}}";
    let scratch = Scratch::with(&[("common.yaml", common), ("spec.yaml", spec)]);
    let route = |name| documents(&scratch.render(&["spec.yaml", "-e", name]).ok()).remove(1);
    assert_eq!(route("same")["spec"]["parentRefs"][0]["sectionName"], "https");
    assert_eq!(route("changed")["metadata"]["labels"], json!({"new": "kind"}));
    assert_eq!(route("back")["metadata"], json!({"name": "web-edge"}));
    assert_eq!(route("back")["spec"]["parentRefs"][0]["sectionName"], Value::Null);
    // `reach: private` is still there for an annotation to contradict.
    let opened = "annotations: {alb.ingress.kubernetes.io/scheme: internet-facing}";
    scratch.write("spec.yaml", spec.replace("labels: {new: kind}", opened));
    assert!(scratch.render(&["spec.yaml", "-e", "changed"]).fails(1).contains("undoes `reach: private`"));
}

#[test]
fn routes_collide_only_where_one_gateway_would_have_to_choose() {
    let alb =
        |scheme| format!("{{ingress: alb, annotations: {{alb.ingress.kubernetes.io/scheme: {scheme}}}}}");
    for (first, second, collide) in [
        ("{ingress: a}", "{ingress: a, secret: b}", true),
        ("{ingress: a}", "{ingress: b}", false),
        ("{ingress: a}", "{gateway: a}", false),
        (&alb("internal"), &alb("internet-facing"), false),
        ("{gateway: a, listener: x}", "{gateway: a, listener: y}", false),
        ("{gateway: a, listener: x}", "{gateway: a}", true),
        ("{gateway: a}", "{gateway: shop/a, listener: x}", true),
        ("{gateway: a}", "{gateway: infra/a}", false),
    ] {
        let spec = format!(
            "namespace: shop\ngateways: {{one: {first}, two: {second}}}
components: {{web: {{ports: 80, route: [{{host: a.example, via: one}}, {{host: a.example, via: two}}]}}}}"
        );
        assert_eq!(codes(&spec), vec!["duplicate-route"; usize::from(collide)], "{spec}");
    }
    let exact_and_prefix = json!(["a.example/x", {"host": "a.example", "path": "/x", "exact": true}]);
    assert!(codes(&with_routes("{ingress: a}", &exact_and_prefix)).is_empty());
}

#[test]
fn a_route_without_a_port_never_takes_the_scraped_one() {
    for (keys, port) in [
        ("ports: {metrics: 9090, web: 80}, scrape: metrics", Some(80)),
        ("ports: {metrics: 81:9090, web: 80}, scrape: 9090", Some(80)),
        ("ports: {admin: 81, http: 80}", Some(80)),
        ("ports: {dns: 53/udp, web: 80}", Some(80)),
        ("ports: {http: 80}, scrape: true", Some(80)),
        ("ports: 80, scrape: true", None),
        ("ports: [80, 81]", None),
        ("ports: {http: 80/udp}", None),
    ] {
        let spec =
            format!("gateways: {{edge: {{gateway: a}}}}\ncomponents: {{web: {{{keys}, route: a.example}}}}");
        match port {
            Some(port) => {
                assert_eq!(services(&spec, &[])[1]["spec"]["rules"][0]["backendRefs"][0]["port"], port)
            }
            None => assert_eq!(codes(&spec), ["missing-key"], "{keys}"),
        }
    }
}

#[test]
fn each_pod_gets_its_own_companions() {
    let spec = "gateways: {edge: {ingress: a}}
monitoring: {serviceMonitors: true}
components: {db: {ports: {http: 80}, perPod: {count: 2}, scrape: http, route: '{{ name }}.example'}}";
    let objects = services(spec, &[]);
    assert_eq!(objects[4]["spec"]["rules"][0]["host"], "db-1.example");
    assert_eq!(objects[5]["spec"]["selector"]["matchLabels"], objects[3]["metadata"]["labels"]);
    assert_eq!(codes(&spec.replace("{{ name }}", "db")), ["duplicate-route"]);
}

#[test]
fn a_monitor_finds_its_port_by_name_wherever_the_service_has_it() {
    for (keys, endpoint) in [
        ("ports: 80:web, scrape: true", json!({"port": "port-80"})),
        (
            "ports: {metrics: 81:9090}, scrape: {port: 9090, interval: 90}",
            json!({"port": "metrics", "interval": "90s"}),
        ),
        (
            "ports: 80, scrape: {port: 9090, interval: 1m30s}",
            json!({"targetPort": 9090, "interval": "1m30s"}),
        ),
    ] {
        let objects =
            services(&format!("monitoring: {{serviceMonitors: true}}\ncomponents: {{web: {{{keys}}}}}"), &[]);
        assert_eq!(objects[1]["spec"]["endpoints"], json!([endpoint]));
        assert_eq!(objects[0]["spec"]["ports"][0]["name"], endpoint["port"]);
        assert_eq!(objects[0]["metadata"]["annotations"], Value::Null);
    }
}

#[test]
fn a_scraped_port_is_a_warning_only_where_anyone_can_reach_it() {
    for (keys, warns) in [
        ("expose: public, scrape: metrics", true),
        ("expose: public, scrape: metrics, allow: 203.0.113.0/24", false),
        // The port named `metrics` is still public.
        ("expose: public, scrape: 9100", true),
        ("expose: private, scrape: metrics", false),
        ("expose: node, scrape: metrics", false),
    ] {
        let spec =
            format!("platform: aws\ncomponents: {{web: {{ports: {{http: 80, metrics: 9090}}, {keys}}}}}");
        assert_eq!(codes(&spec), vec!["scraped-port-public"; usize::from(warns)], "{keys}");
    }
}

#[test]
fn the_stream_json_and_a_tree_hold_the_same_objects_and_pass_check() {
    let validator = jsonschema::draft7::new(&crate::docs::schema()).unwrap();
    let (mut random, mut valid) = (seeded(), 0);
    for case in 0..case_count(20) {
        let (spec, environment) = (random_routes::spec(&mut random), ENVIRONMENTS[case % ENVIRONMENTS.len()]);
        let scratch = Scratch::with(&[("spec.yaml", &spec)]);
        let run = scratch.render(&["spec.yaml", "-e", environment]);
        if run.code != 0 {
            run.fails(1);
            continue;
        }
        valid += 1;
        assert!(validator.is_valid(&serde_json::from_str(&spec).unwrap()), "{spec}");
        let json = scratch.render(&["spec.yaml", "-e", environment, "-o", "json"]).ok();
        let list: Value = serde_json::from_str(&json).unwrap();
        assert_eq!(items(&list["items"]), documents(&run.stdout), "{spec}");
        assert_eq!(json.trim_end(), serde_json::to_string_pretty(&list).unwrap());
        scratch.render(&["spec.yaml", "-e", environment, "-k", "out"]).ok();
        for text in run.stdout.split("---\n").skip(1) {
            let object = &documents(text)[0];
            let [kind, name] =
                [&object["kind"], &object["metadata"]["name"]].map(|word| word.as_str().unwrap());
            let file = scratch.read(&format!("out/{}-{name}.yaml", kind.to_lowercase()));
            assert_eq!(file.split_once('\n').unwrap().1, text);
        }
        // A spec may give nothing, and `check` takes empty input for a failed command.
        let checked = pipe(&["check", "-", "--deny", "broken"], &run.stdout);
        assert_eq!(checked.code, i32::from(run.stdout.is_empty()), "{checked:?}");
    }
    assert!(valid >= 8, "only {valid} specs were valid");
}

#[test]
fn a_tree_follows_its_routes_and_leaves_other_files_alone() {
    let spec = with_routes("{ingress: nginx}", &json!("a.example"));
    let scratch = Scratch::with(&[("spec.yaml", &spec), ("out/ingress-mine.yaml", "# by hand\n")]);
    scratch.render(&["spec.yaml", "-k", "out"]).ok();
    scratch.write("spec.yaml", spec.replace("ingress: nginx", "gateway: edge"));
    assert!(scratch.render(&["check", "."]).stdout.contains("stale-output"));
    assert_eq!(scratch.render(&["spec.yaml", "-k", "out", "--check"]).code, 1);
    scratch.render(&["spec.yaml", "-k", "out"]).ok();
    let files = ["httproute-web-edge.yaml", "ingress-mine.yaml", "kustomization.yaml", "service-web.yaml"];
    assert_eq!(scratch.files("out"), files);
    scratch.render(&["spec.yaml", "-k", "out", "--check"]).ok();
}

#[test]
fn a_finding_on_a_route_is_shown_in_the_spec_and_its_ignore_holds() {
    let by_hand = "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: old}, spec: {ingressClassName: nginx,
  rules: [{host: a.example, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: old, port: {number: 80}}}}]}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: old}, spec: {ports: [{port: 80}]}}";
    let spec = "apiVersion: render.dev/v1
kind: ServiceSet
metadata: {name: shop}
gateways: {edge: {ingress: nginx}}
components:
  web:
    ports: 80
    route: a.example
";
    for kustomization in
        [None, Some("resources: [old.yaml, out]"), Some("resources: [old.yaml]\ngenerators: [spec.yaml]")]
    {
        for (ignore, expected) in
            [("", &["route-conflict ./spec.yaml:8"][..]), ("    ignore: route-conflict", &[])]
        {
            let scratch = Scratch::with(&[("old.yaml", by_hand), ("spec.yaml", &format!("{spec}{ignore}"))]);
            if let Some(text) = kustomization {
                scratch.write("kustomization.yaml", text);
                if text.contains("out]") {
                    scratch.render(&["spec.yaml", "-k", "out"]).ok();
                }
            }
            let found = scratch.render(&["check", ".", "-o", "json"]).findings();
            let found = Vec::from_iter(found.iter().map(|one| one.replace(" spec", " ./spec")));
            assert_eq!(found, expected, "{kustomization:?}");
        }
    }
}

#[test]
fn a_generators_route_keeps_its_reach_until_a_patch_sends_it_elsewhere() {
    let spec = "{apiVersion: render.dev/v1, kind: ServiceSet, metadata: {name: shop},
  gateways: {office: {gateway: infra/office, listener: inside, reach: private}},
  components: {web: {ports: 80, route: a.example}}}";
    for (operation, is_private) in [
        ("{op: add, path: /metadata/labels, value: {a: b}}", true),
        ("{op: replace, path: /spec/parentRefs/0/name, value: other}", false),
        ("{op: remove, path: /spec/parentRefs/0/sectionName}", false),
    ] {
        let patches = format!("patches: [{{target: {{kind: HTTPRoute}}, patch: '- {operation}'}}]");
        let kustomization = format!("namespace: shop\ngenerators: [spec.yaml]\n{patches}");
        let scratch = Scratch::with(&[("spec.yaml", spec), ("kustomization.yaml", &kustomization)]);
        let report = scratch.shell("COLUMNS=300 render report .").ok();
        let row = report.lines().find(|line| line.contains("  HTTPRoute/web-office")).unwrap();
        assert_eq!(row.contains("private"), is_private, "{report}");
    }
}
