//! Every way to get output stops at a lost protection, and every way to ignore it lets the output through.

use crate::support::*;

/// Each code, with a spec in which `web` has it. `IGNORE` stands where the component can have one more key.
const CASES: [(&str, &str); 11] = [
    (
        "protection-unset",
        "values: {x: null}, components: {web: {ports: 80, expose: public, allow: '{{ values.x }}', IGNORE}}",
    ),
    (
        "patch-skips-defaults",
        "defaults: {allow: 10.0.0.0/8}, components: {web: {ports: 80, patch: {spec: {type: LoadBalancer}}, IGNORE}}",
    ),
    (
        "merge-key-drops-protection",
        "components: {<<: {web: {allow: 10.0.0.0/8}}, web: {ports: 80, expose: public, IGNORE}}",
    ),
    (
        "route-setting-unset",
        "values: {x: null}, gateways: {edge: {ingress: nginx, issuer: '{{ values.x }}'}}, \
         components: {web: {ports: 80, route: a.example, IGNORE}}",
    ),
    (
        "allow-skips-route",
        "gateways: {edge: {ingress: nginx}}, \
         components: {web: {ports: 80, expose: public, allow: 10.0.0.0/8, route: a.example, IGNORE}}",
    ),
    (
        "allow-skips-node-port",
        "defaults: {allow: 10.0.0.0/8}, components: {web: {ports: 80, expose: node, IGNORE}}",
    ),
    ("defaults-unused", "defaults: {allow: 10.0.0.0/8, IGNORE}, components: {}"),
    (
        "source-ranges-miss-family",
        "components: {web: {ports: 80, expose: public, allow: '2001:db8::/32', IGNORE}}",
    ),
    (
        "may-be-public",
        "platform: metallb, components: {web: {ports: 80, platform: cilium, expose: private, address: 10.0.0.1, IGNORE}}",
    ),
    (
        "route-guard-lost",
        "gateways: {edge: {gateway: edge, annotations: {nginx.ingress.kubernetes.io/auth-url: a}}}, \
         components: {web: {ports: 80, route: a.example, IGNORE}}",
    ),
    (
        "route-override-widens",
        "gateways: {edge: {ingress: nginx}}, \
         defaults: {route: {host: a.example, annotations: {nginx.ingress.kubernetes.io/auth-url: a}}}, \
         components: {web: {ports: 80, route: b.example, IGNORE}}",
    ),
];

fn spec(keys: &str, ignore: &str) -> String {
    let head = "apiVersion: render.dev/v1, kind: ServiceSet, metadata: {name: a}";
    format!("{{{head}, {}}}", keys.replace("IGNORE", ignore))
}

#[test]
fn a_lost_protection_gives_no_output() {
    for (code, keys) in CASES {
        let (spec, error) = (spec(keys, ""), format!("error[{code}]"));
        let scratch = Scratch::with(&[("spec.yaml", &spec)]);
        for flags in [&[][..], &["-o", "json"], &["-w", "out.yaml"], &["-k", "tree"], &["--deny", "advice"]] {
            let said = scratch.render(&[&["spec.yaml"], flags].concat()).fails(1);
            assert!(said.contains(&error), "{said}");
        }
        assert_eq!(scratch.files("."), ["spec.yaml"]);

        let checked = scratch.render(&["check", "."]);
        assert!(checked.code == 1 && checked.stdout.contains(&error), "{checked:?}");

        let request = format!(
            "{{apiVersion: config.kubernetes.io/v1, kind: ResourceList, items: [], functionConfig: {spec}}}"
        );
        assert!(pipe(&[], request).fails(1).contains(&error), "{code}");

        let rendered = render::to_yaml("spec.yaml", &spec, None);
        assert_eq!(rendered.yaml(), None);
        assert!(rendered.diagnostics().iter().any(|found| found.code() == code && found.is_error()));
    }
}

#[test]
fn each_kind_of_ignore_says_that_it_is_meant() {
    for (code, keys) in CASES {
        let plain = spec(keys, "");
        let output = pipe(&["-", "--ignore", code], &plain).ok();
        assert_eq!(output.is_empty(), code == "defaults-unused");
        assert_eq!(pipe(&["-"], spec(keys, &format!("ignore: {code}"))).ok(), output);
        assert_eq!(pipe(&["-"], format!("{plain} # render: ignore {code}")).ok(), output);
        let configured = Scratch::with(&[(".render-config.yaml", &format!("ignore: [{code}]"))]);
        assert_eq!(configured.pipe(&["-"], &plain).ok(), output);
        configured.pipe(&["-", "--deny", code], &plain).fails(1);
    }
}

#[test]
fn the_change_that_mends_a_lost_protection_can_be_reviewed() {
    let old = spec(CASES[0].1, "");
    let scratch = Scratch::with(&[("old.yaml", &old), ("new.yaml", &old.replace("null", "10.0.0.0/8"))]);
    assert!(scratch.render(&["diff", "old.yaml", "new.yaml"]).ok().contains("loadBalancerSourceRanges"));
    assert_eq!(scratch.render(&["diff", "new.yaml", "old.yaml"]).code, 1);
}

#[test]
fn a_report_shows_what_a_lost_protection_leaves_open() {
    let (code, keys) = CASES[0];
    let run = pipe(&["report", "-", "-o", "json"], spec(keys, ""));
    assert!(run.code == 0 && run.stderr.contains(code), "{run:?}");
    assert_eq!(run.lines()[0]["allowAll"], true);
}

#[test]
fn an_imported_spec_ignores_what_its_input_already_lacked_and_says_so() {
    for (code, keys) in [CASES[4], CASES[7], CASES[9]] {
        let manifests = pipe(&["-", "--ignore", code], spec(keys, "")).ok();
        let imported = pipe(&["import", "-"], &manifests);
        assert!(imported.stderr.contains(&format!("web ignores `{code}`")), "{imported:?}");
        assert_eq!(documents(&pipe(&["-"], imported.ok()).ok()), documents(&manifests));
    }
}
