//! `render check` in a repository.

use serde_json::{Value, json};

use crate::support::*;

fn service(name: &str, spec: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Service\nmetadata:\n  name: {name}\nspec:\n  {}\n",
        spec.replace('\n', "\n  ")
    )
}

fn deployment(name: &str, labels: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: {name}}}\nspec: {{template: {{metadata: {{labels: {labels}}}, spec: {{containers: [{{ports: [{{containerPort: 8080}}]}}]}}}}}}\n"
    )
}

fn findings(files: &[(&str, &str)], arguments: &[&str]) -> Vec<String> {
    Scratch::with(files).render(&[&["check", "-o", "json"], arguments].concat()).findings()
}

#[test]
fn a_walk_honours_gitignore_survives_loops_and_keeps_a_fixed_order() {
    let bad = service("a", "type: NodePort");
    let scratch = Scratch::with(&[
        ("z.yml", &bad),
        (".hidden/a.yaml", &bad),
        ("b/c.json", &list(documents(&bad))),
        ("built/a.yaml", &bad),
        ("a.txt", &bad),
        (".gitignore", "built\n"),
        ("notes.yaml", "a: ["),
    ]);
    scratch.shell("ln -s .. b/loop; ln -s self.yaml self.yaml; ln -s z.yml link.yaml; mkfifo pipe.yaml").ok();
    let run = scratch.render(&["check", ".", "z.yml", "-o", "json"]);
    assert_eq!(
        run.findings(),
        ["ports-missing .hidden/a.yaml:5", "ports-missing b/c.json:1", "ports-missing z.yml:5"]
    );
    assert_eq!(
        (run.code, run.stderr.as_str()),
        (1, "Checked 3 Services in 3 files: 3 errors, 0 warnings. Skipped 1 other file.\n")
    );
    assert!(scratch.render(&["check", "missing"]).fails(2).contains("missing"));
}

#[test]
fn what_another_tool_will_finish_is_excused_in_a_file_and_not_on_stdin() {
    let unfinished = [
        service("{{ .Release.Name }}", "ports: [{port: 80}]"),
        service("\"{{ name }}\"", "ports: [{port: 80}]"),
        service("\"{{ include \"name\" . }}\"", "ports: [{port: 80}]"),
        format!("{{{{- if .Values.on }}}}\n{}{{{{- end }}}}\n", service("a", "type: NodePort")),
        format!("{{% for a in all %}}\n{}{{% endfor %}}\n", service("a", "type: NodePort")),
        service("#@ data.values.name", "ports: [{port: 80}]"),
        service("a-$BRANCH", "ports:\n- port: ${PORT}"),
        service("a", "ports: [{port: ${PORT:-80}}]"),
        service("a", "type: $(TYPE)\nexternalTrafficPolicy: Local"),
        service("ENC[AES256_GCM,data:x]", "type: ENC[AES256_GCM,data:y]") + "sops: {version: 3.8.1}\n",
        service("a", "$patch: replace"),
    ];
    for text in unfinished {
        assert_eq!(findings(&[("a.yaml", &text)], &["a.yaml"]), [""; 0], "{text}");
        assert_eq!(pipe(&["check", "-"], &text).code, 1, "{text}");
    }
}

#[test]
fn other_yaml_is_not_ours() {
    for (name, text) in [
        (
            "a.yaml",
            "apiVersion: serving.knative.dev/v1\nkind: Service\nmetadata: {name: a}\nspec: {template: {}}\n",
        ),
        ("a.yaml", "apiVersion: example.com/v1\nkind: Widget\nspec: [\n  kind: Service\n"),
        ("a.yaml", "kind: service\nowner: shop\n"),
        ("spec.yaml", "openapi: 3.0.0\ncomponents: {schemas: {}}\n"),
        ("spec.yaml", "components: {schemas: {Pet: {type: object}}}\n"),
        ("kustomization.yaml", "components: [../a]\n"),
        ("a.yaml", "\0GITCRYPT\0\u{1}"),
    ] {
        assert_eq!(findings(&[(name, text)], &[name]), [""; 0], "{text}");
    }
}

#[test]
fn a_real_mistake_is_not_excused() {
    for (text, finding) in [
        (service("a-${BRANCH}", "ports: [{port: 0}]"), "port-out-of-range a.yaml:6"),
        (
            service("a", "ports: [{port: 80}\ntype: NodePort") + "# {{ not a template }}\n",
            "yaml-syntax a.yaml:7",
        ),
        (format!("a: [\n---\n{}", service("A", "clusterIP: None")), "invalid-name a.yaml:6"),
        (service("A", "clusterIP: None").replace("Service", "\"\\x53ervice\""), "invalid-name a.yaml:4"),
    ] {
        assert_eq!(findings(&[("a.yaml", &text)], &["."]), [finding], "{text}");
    }
}

#[test]
fn a_named_file_is_not_passed_over_for_a_slip_in_what_it_is() {
    let list = r#"{"apiVersion": "v1", "kind": "ServiceList", "items": [{"metadata": {"name": "a"}}]}"#;
    for (text, finding) in [
        ("Components: {web: {ports: 80}}", "unknown-key a.yaml:1"),
        (&service("a", "ports: [{port: 80}]").replace("kind: Service\n", ""), "api-version-or-kind a.yaml:1"),
        (list, "ports-missing a.yaml:1"),
    ] {
        assert_eq!(findings(&[("a.yaml", text)], &["a.yaml"]), [finding], "{text}");
    }
}

#[test]
fn a_file_that_is_named_as_a_spec_is_not_passed_over_for_a_slip_in_components() {
    for key in ["Components", "componets"] {
        let scratch = Scratch::with(&[("a.render.yaml", &format!("{key}: {{web: {{ports: 80}}}}"))]);
        for paths in [&["."][..], &["--changed", "a.render.yaml"]] {
            let run = scratch.render(&[&["check", "-o", "json"], paths].concat());
            assert_eq!(run.findings(), ["unknown-key a.render.yaml:1"], "{key} {paths:?}");
        }
    }
}

#[test]
fn a_patch_is_known_by_its_kustomization_wherever_that_is() {
    let patch = service("web", "type: NodePort");
    let scratch = Scratch::with(&[
        ("a/patches/one.yaml", &patch),
        ("a/kustomization.yaml", "patches: [{path: patches/one.yaml}]"),
        ("shared/two.yaml", &patch),
        ("b/kustomization.yml", "patchesStrategicMerge: [../shared/two.yaml]"),
        ("b/three.yaml", &patch),
    ]);
    for (input, code) in
        [("a/patches/one.yaml", 0), ("shared/two.yaml", 0), ("shared", 0), ("b/three.yaml", 1)]
    {
        assert_eq!(scratch.render(&["check", input]).code, code, "{input}");
    }
}

#[test]
fn collisions_count_across_files_only_together() {
    let pinned = |name: &str| service(name, "type: LoadBalancer\nports: [{port: 80, nodePort: 30080}]");
    let spec = "components: {c: {ports: {port: 80, nodePort: 30080}, expose: node}}\nenvironments: {one: {}, two: {}}";
    let files = [("a.yaml", &*pinned("a")), ("b.yaml", &pinned("b")), ("spec.yaml", spec)];
    assert_eq!(findings(&files, &["."]), [""; 0]);
    assert_eq!(
        findings(&files, &[".", "--together"]),
        ["node-port-taken b.yaml:7", "node-port-taken spec.yaml:1"]
    );
}

#[test]
fn a_selector_is_left_alone_unless_it_just_misses() {
    let web = service("web", "selector: {app: web, team: shop}\nports: [{port: 80, targetPort: 8080}]");
    let missing = deployment("web", "{app: web}");
    assert_eq!(
        findings(&[("a/s.yaml", &web), ("a/d.yaml", &missing)], &["."]),
        ["selector-misses a/s.yaml:6"]
    );
    assert_eq!(findings(&[("a/s.yaml", &web), ("b/d.yaml", &missing)], &["."]), [""; 0]);
    assert_eq!(
        findings(&[("s.yaml", &web), ("d.yaml", &deployment("api", "{app: api, team: shop}"))], &["."]),
        [""; 0]
    );
    let layers = [
        ("base/s.yaml", &*web),
        ("base/d.yaml", &missing),
        ("base/kustomization.yaml", "resources: [s.yaml, d.yaml]"),
        ("prod/kustomization.yaml", "resources: [../base]\ncommonLabels: {team: shop}"),
    ];
    assert_eq!(findings(&layers, &["base/s.yaml", "base/d.yaml"]), [""; 0]);
}

#[test]
fn target_ports_are_checked_against_related_workloads_only() {
    let (web, pods) =
        (service("web", "selector: {app: web}\nports: [{port: 80}]"), deployment("web", "{app: web}"));
    assert_eq!(
        findings(&[("services/a.yaml", &web), ("workloads/a.yaml", &pods)], &["."]),
        ["target-port-undeclared services/a.yaml:7"]
    );
    assert_eq!(findings(&[("one/k8s/a.yaml", &web), ("two/k8s/a.yaml", &pods)], &["."]), [""; 0]);
    assert_eq!(
        findings(
            &[("a.yaml", &web), ("b.yaml", &pods.replace("{ports", "{args: [--port=80], ports"))],
            &["."]
        ),
        [""; 0]
    );
}

#[test]
fn rules_follow_the_kubernetes_version() {
    for (name, spec, refused_from, refused_to) in [
        ("a", "ports: [{port: 80}]\ntrafficDistribution: PreferSameNode", 31, 33),
        ("a", "ports: [{port: 10250}]\ntype: LoadBalancer", 30, 32),
        ("a", "ports: [{port: 80}]\nclusterIP: fd00:10:96::1:0", 30, 33),
        ("1a", "ports: [{port: 80}]", 30, 35),
        ("a", "ports: [{port: 80}]\nexternalIPs: [192.0.02.1]", 36, 36),
    ] {
        for minor in 30..=36 {
            let run = pipe(
                &["check", "-", SERVICE_CIDR, "--kube-version", &format!("1.{minor}")],
                service(name, spec),
            );
            assert_eq!(run.code == 1, (refused_from..=refused_to).contains(&minor), "{spec} on 1.{minor}");
        }
    }
    pipe(&["check", "-", "--kube-version", "1.29"], "").fails(2);
}

const AWKWARD: &str = "apiVersion: v1\nkind: Service\nmetadata: {name: \"a%0A\\n::error::[b](c) {0}\"}\nspec: {ports: [{port: 1, name: a}, {port: 1, name: b}]}";

#[test]
fn github_annotations_are_escaped() {
    let said = Scratch::with(&[("a,b:c.yaml", AWKWARD)]).render(&["check", ".", "-o", "github"]).stdout;
    assert_eq!(said.lines().count(), 2);
    assert!(
        said.starts_with(
            "::error file=a%2Cb%3Ac.yaml,line=3,col=18,title=invalid-name::the name `a%250A%0A::error::"
        ),
        "{said}"
    );
}

#[test]
fn sarif_is_valid_against_its_schema() {
    let sarif: Value = serde_json::from_str(
        &Scratch::with(&[("a b#.yaml", AWKWARD)]).render(&["check", ".", "-o", "sarif"]).stdout,
    )
    .unwrap();
    let (run, result) = (&sarif["runs"][0], &sarif["runs"][0]["results"][1]);
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"],
        json!({"uri": "a%20b%23.yaml"})
    );
    assert_eq!(
        run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
        "duplicate-port"
    );
    let Some(schema) = tool("sarif-schema.json") else { return };
    // The published pattern for `language` has a stray `]`, which no strict regex engine compiles.
    let schema = std::fs::read_to_string(schema).unwrap().replace("{2}]?$", "{2}$");
    let validator = jsonschema::validator_for(&serde_json::from_str(&schema).unwrap()).unwrap();
    assert_eq!(validator.iter_errors(&sarif).map(|error| error.to_string()).collect::<Vec<_>>(), [""; 0]);
    assert!(!validator.is_valid(&json!({"version": "2.1.0"})));
}

#[test]
fn the_probe_annotation_may_name_the_pushgateway_job() {
    let probed = |value: &str| {
        let annotated = format!("web\n  annotations: {{prometheus.io/probe: {value}}}");
        findings(&[("web.yaml", &service(&annotated, "ports: [{port: 9091}]"))], &["."])
    };
    assert_eq!(probed("pushgateway"), [""; 0]);
    assert_eq!(probed("'True'"), ["annotation-value web.yaml:5"]);
}
