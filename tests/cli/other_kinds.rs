//! The API server's verdict on kinds other than the Service. `tests/cluster/other_kinds.rs` asks a real server.

use crate::support::*;

const INGRESS: &str = "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: web}\n";
const ROUTE: &str = "apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {name: web}\n";
const BACKEND: &str = "{service: {name: web, port: {number: 80}}}";

fn errors(files: &[(&str, &str)], arguments: &[&str]) -> Vec<String> {
    let run = Scratch::with(files).render(&[&["check", "-o", "json"], arguments].concat());
    let found = run.findings().into_iter().zip(run.lines());
    let errors = Vec::from_iter(found.filter(|(_, one)| one["severity"] == "error").map(|(place, _)| place));
    assert_eq!(run.code, i32::from(!errors.is_empty()), "{}", run.stderr);
    errors
}

fn errors_in(text: &str) -> Vec<String> {
    errors(&[("a.yaml", text)], &["."])
}

#[test]
fn the_recorded_verdicts_are_ours() {
    let cases = recorded_lines("refused.jsonl");
    for case in cases {
        let found = errors_in(case["yaml"].as_str().unwrap());
        assert_eq!(found.len(), usize::from(case["refused"] == true), "{}: {found:?}", case["name"]);
    }
}

#[test]
fn a_valid_object_of_each_kind_passes() {
    assert_eq!(errors_in(include_str!("../support/valid_objects.yaml")), [""; 0]);
}

#[test]
fn a_newer_crd_may_have_other_fields_words_and_versions() {
    let newer =
        "spec:\n  rules:\n    - hedging: {delay: 1s}\n      filters: [{type: Compress, compress: {}}]\n";
    assert_eq!(errors_in(&format!("{ROUTE}{newer}")), [""; 0]);
    assert_eq!(errors_in(&format!("{}spec: 1\n", ROUTE.replace("/v1", "/v2"))), [""; 0]);
    assert_eq!(errors_in(&format!("{ROUTE}spec: {{hostname: a}}\n")), ["unknown-field a.yaml:4"]);
    assert_eq!(errors_in(&format!("{ROUTE}spec: {{backendRefs: []}}\n")), ["unknown-field a.yaml:4"]);
    let built_in = format!("{INGRESS}spec: {{hedging: 1, defaultBackend: {BACKEND}}}\n");
    assert_eq!(errors_in(&built_in), ["unknown-field a.yaml:4"]);
}

#[test]
fn another_project_s_kind_of_the_same_name_is_left_alone() {
    for (version, kind) in [
        ("networking.istio.io/v1", "Gateway"),
        ("projectcalico.org/v3", "NetworkPolicy"),
        ("config.openshift.io/v1", "Ingress"),
        ("azmonitoring.coreos.com/v1", "ServiceMonitor"),
        ("policy.linkerd.io/v1beta2", "HTTPRoute"),
    ] {
        let object =
            format!("apiVersion: {version}\nkind: {kind}\nmetadata: {{name: a}}\nspec: {{port: 1}}\n");
        assert_eq!(errors_in(&object), [""; 0], "{version}");
    }
}

#[test]
fn a_placeholder_may_stand_for_anything_until_the_text_is_final() {
    let open = "spec:\n  hostnames: ['shop.${DOMAIN}']\n  parentRefs: ${PARENTS}\n  rules:\n    - backendRefs:\n        \
                - {name: web, kind: '${KIND}'}\n        - {name: web, port: '${PORT}'}\n";
    let route = format!("{ROUTE}{open}");
    assert_eq!(errors_in(&route), [""; 0]);
    assert_eq!(errors_in(&format!("{route}        - {{name: api}}\n")), ["missing-field a.yaml:11"]);
    assert_eq!(pipe(&["check", "-", "-o", "json"], &route).lines().len(), 4);
}

#[test]
fn a_patch_is_no_object() {
    let whole = format!("{INGRESS}spec: {{defaultBackend: {BACKEND}}}\n");
    let part = format!("{INGRESS}spec: {{ingressClassName: nginx}}\n");
    let kustomization = "resources: [ingress.yaml]\npatches: [{path: used.yaml}]\n";
    let files = [
        ("kustomization.yaml", kustomization),
        ("ingress.yaml", &whole),
        ("used.yaml", &part),
        ("spare.yaml", &part),
    ];
    assert_eq!(errors(&files, &["."]), [""; 0]);
    assert_eq!(errors(&files, &["used.yaml"]), [""; 0]);
    assert_eq!(errors_in(&format!("{INGRESS}$patch: delete\n")), [""; 0]);
    assert_eq!(errors_in(&part), ["missing-field a.yaml:4"]);
}

#[test]
fn a_build_is_judged_as_its_patches_leave_it() {
    let base = format!("{ROUTE}spec:\n  hostnames: [HOST]\n");
    let overlay = |host: &str| {
        format!(
            "resources: [../base]\npatches:\n  - target: {{kind: HTTPRoute}}\n    patch: |\n      \
             - {{op: replace, path: /spec/hostnames/0, value: {host}}}\n"
        )
    };
    let (good, bad) = (overlay("shop.example.com"), overlay("Shop.example.com"));
    let files = [
        ("base/kustomization.yaml", "resources: [route.yaml]\n"),
        ("base/route.yaml", &base),
        ("good/kustomization.yaml", &good),
        ("bad/kustomization.yaml", &bad),
    ];
    assert_eq!(errors(&files, &["."]), ["unsupported-value bad/kustomization.yaml:5"]);
    assert_eq!(errors(&files[..3], &["--changed", "base/route.yaml"]), [""; 0]);
}

#[test]
fn a_dump_is_no_new_object() {
    let object = |stored: &str| {
        format!(
            "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata:\n  name: web\n  resourceVersion: '7'\n  \
             annotations: {{kubernetes.io/ingress.class: old}}\n{stored}spec: {{ingressClassName: new, \
             defaultBackend: {BACKEND}}}\nstatus: {{loadBalancer: {{ingress: [{{ip: 192.0.2.1}}]}}}}\n"
        )
    };
    assert_eq!(errors_in(&object("  uid: abc\n")), [""; 0]);
    assert_eq!(errors_in(&object("")), ["stored-metadata a.yaml:5", "conflicting-fields a.yaml:6"]);
}

#[test]
fn the_kubernetes_version_decides() {
    let ingress = format!("{INGRESS}spec: {{defaultBackend: {}}}\n", BACKEND.replace("web", "1web"));
    let policy = format!(
        "{}spec: {{egress: [{{to: [{{ipBlock: {{cidr: 10.1.2.3/8}}}}]}}]}}\n",
        INGRESS.replace("Ingress", "NetworkPolicy")
    );
    let files = [("ingress.yaml", ingress.as_str()), ("policy.yaml", &policy)];
    assert_eq!(errors(&files, &["."]), ["unsupported-value ingress.yaml:4"]);
    assert_eq!(errors(&files, &[".", "--kube-version=1.36"]), ["unsupported-value policy.yaml:4"]);
}

#[test]
fn the_errors_on_one_object_are_limited() {
    let hosts = vec!["A"; 5000].join(", ");
    assert_eq!(errors_in(&format!("{ROUTE}spec: {{hostnames: [{hosts}]}}\n")).len(), 200);
}

#[test]
fn only_check_fails_on_them() {
    let scratch = Scratch::with(&[("old.yaml", &INGRESS.replace("/v1", "/v1beta1"))]);
    scratch.write("spec.yaml", "components: {web: {ports: 80}}\n");
    assert_eq!(scratch.render(&["check", "."]).code, 1);
    scratch.render(&["report", "."]).ok();
}

#[test]
fn fix_mends_a_slip_unless_that_may_open_a_service() {
    let rules = |key: &str, kind: &str| {
        format!(
            "{ROUTE}spec: {{rules: [{{{key}: [{{name: a, port: 80}}], matches: [{{path: {{type: {kind}}}}}]}}]}}\n"
        )
    };
    let scratch = Scratch::with(&[("a.yaml", &rules("backendrefs", "pathPrefix"))]);
    assert!(scratch.render(&["check", "--fix", "."]).stderr.contains("may open the Service a"));
    assert_eq!(scratch.read("a.yaml"), rules("backendrefs", "PathPrefix"));
}
