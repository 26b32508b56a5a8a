//! Findings as you type.

use super::*;

const SPEC: &str = "components:\n  web:\n    ports: 80\n    expose: node\n";

#[test]
fn unsaved_text_is_judged_and_the_saved_file_is_not() {
    let (scratch, mut editor) = session(&[("spec.yaml", "components: [")]);
    assert!(editor.open("spec.yaml", SPEC).is_empty());
    let found = editor.edit("spec.yaml", range(3, 12, 16), "noed");
    assert_eq!(
        found,
        [json!({
            "range": range(3, 12, 16),
            "severity": 1,
            "code": "invalid-value",
            "source": "render",
            "message": "`expose` does not take `noed`\nhelp: did you mean `node`?",
        })]
    );
    assert!(editor.edit("spec.yaml", Value::Null, SPEC).is_empty());
    assert_eq!(scratch.read("spec.yaml"), "components: [");
}

#[test]
fn a_file_that_was_never_saved_is_judged_also_in_a_folder_that_does_not_exist() {
    let (_scratch, mut editor) = session(&[]);
    let broken = SERVICE.replace("port: 80,", "port: 70000,");
    assert_eq!(brief(&editor.open("new é/svc.yaml", &broken)), ["port-out-of-range:9"]);
}

#[test]
fn a_patch_is_judged_in_its_builds() {
    let patch = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  ports:\n  - port: 80\n    nodePort: 30080\n";
    let (_scratch, mut editor) = session(&[
        ("base/kustomization.yaml", "resources: [service.yaml]"),
        ("base/service.yaml", SERVICE),
        ("prod/kustomization.yaml", "resources: [../base]\npatches: [{path: patch.yaml}]"),
        ("prod/patch.yaml", "{}"),
    ]);
    let found = editor.open("prod/patch.yaml", patch);
    assert_eq!(found.len(), 1, "{found:?}");
    assert_eq!(found[0]["range"], range(6, 14, 19));
    assert!(found[0]["message"].as_str().unwrap().contains("(build prod)"), "{found:?}");

    // The unsaved base mends the open patch.
    editor.open("base/service.yaml", &format!("{SERVICE}  type: NodePort\n"));
    assert!(editor.next_findings("prod/patch.yaml", None).is_empty());
}

#[test]
fn an_edit_shows_what_it_breaks_in_a_closed_file_until_it_is_dropped() {
    let (_scratch, mut editor) = session(&[("service.yaml", SERVICE), ("ingress.yaml", INGRESS)]);
    editor.open("service.yaml", &SERVICE.replace("name: http", "name: www"));
    let found = editor.findings("ingress.yaml");
    assert_eq!((found.len(), &found[0]["range"], &found[0]["severity"]), (1, &range(8, 14, 18), &json!(2)));
    assert_eq!(found[0]["relatedInformation"][0]["location"]["uri"], editor.uri("service.yaml"));
    editor.notify("textDocument/didClose", json!({"textDocument": {"uri": editor.uri("service.yaml")}}));
    assert!(editor.findings("ingress.yaml").is_empty());
}

#[test]
fn an_included_file_is_judged_in_the_specs_that_include_it() {
    let (_scratch, mut editor) = session(&[
        ("common.yaml", "{}"),
        ("shop/spec.yaml", "include: ../common.yaml\ncomponents: {web: {ports: 80}}"),
    ]);
    assert_eq!(brief(&editor.open("common.yaml", "defaults:\n  expose: noed\n")), ["invalid-value:2"]);
}

#[test]
fn a_spec_of_any_name_keeps_its_findings_while_it_does_not_parse() {
    let (_scratch, mut editor) = session(&[]);
    assert!(editor.open("services.yaml", SPEC).is_empty());
    assert_eq!(brief(&editor.edit("services.yaml", range(3, 12, 12), "\"")), ["yaml-syntax:4"]);
    assert_eq!(
        brief(&editor.edit("services.yaml", Value::Null, &format!("namespce: a\n{SPEC}"))),
        ["unknown-key:1"]
    );
}

#[test]
fn other_yaml_gets_no_finding_even_when_it_is_broken() {
    let (_scratch, mut editor) = session(&[("chart/Chart.yaml", "name: web")]);
    for (file, text) in [
        (".gitlab-ci.yml", "include: [a.yml\nstages: [test]"),
        ("compose.yaml", "services:\n  web:\n    ports: [\"80:80\"\n"),
        ("chart/values.yaml", "components:\n  web:\n    ports: [80\n"),
        ("settings.yaml", "image: web\ncomponents:\n  web:\n    ports: [80\n"),
        ("chart/templates/service.yaml", "{{- if .Values.on }}\napiVersion: v1\nkind: Service\n{{- end }}"),
        ("notes.txt", "kind: Service"),
    ] {
        assert_eq!(editor.open(file, text), [] as [Value; 0], "{file}");
    }
}

#[test]
fn the_nearest_config_applies_also_before_it_is_saved() {
    let (_scratch, mut editor) = session(&[("team/.render-config.yaml", "deny: warnings")]);
    let twice = SERVICE.replace("  name: web\n", "  name: web\n  name: web\n");
    let found = editor.open("team/a/service.yaml", &twice);
    assert_eq!((brief(&found), &found[0]["severity"]), (vec!["duplicate-key:5".into()], &json!(1)));
    assert_eq!(brief(&editor.open("team/.render-config.yaml", "ignor: a")), ["invalid-config:1"]);
    editor.edit("team/.render-config.yaml", Value::Null, "ignore: duplicate-key");
    while !editor.next_findings("team/a/service.yaml", None).is_empty() {}
}

#[test]
fn generated_files_are_stale_only_once_the_spec_is_saved() {
    let (scratch, mut editor) = session(&[("spec.yaml", SPEC)]);
    scratch.render(&["spec.yaml", "-w", "out.yaml"]).ok();
    let changed = SPEC.replace("80", "81");
    editor.open("spec.yaml", &changed);
    assert!(editor.findings("out.yaml").is_empty());
    scratch.write("spec.yaml", changed);
    editor.notify("textDocument/didSave", json!({"textDocument": {"uri": editor.uri("spec.yaml")}}));
    assert_eq!(brief(&editor.next_findings("out.yaml", None)), ["stale-output:12"]);
}

#[test]
fn columns_count_utf_16_units_with_any_line_break_and_a_byte_order_mark() {
    let (_scratch, mut editor) = session(&[]);
    let line = "components: {web: {ports: 80, annotations: {a: \"é😀\"}, expose: noed}}";
    let column = line.split("noed").next().unwrap().encode_utf16().count();
    for (start, row, shift) in [("", 0, 0), ("\u{feff}", 0, 1), ("\u{feff}# a\r\n", 1, 0), ("# a\r#\n", 2, 0)]
    {
        let place = range(row, column + shift, column + shift + 4);
        assert_eq!(editor.open("spec.yaml", &format!("{start}{line}"))[0]["range"], place, "{start:?}");
        assert!(editor.edit("spec.yaml", place, "node").is_empty(), "{start:?}");
    }
}

#[test]
fn real_repositories_get_the_findings_of_the_hook() {
    let Some(repositories) = shared("kustomize/repos") else { return };
    let scratch = Scratch::new();
    scratch.shell(&format!("cp -r '{}'/. .", repositories.display())).ok();
    scratch.git_init();
    let mut editor = Editor::start(RENDER.as_ref(), &scratch.path(""));
    let files =
        scratch.shell("grep -rl '^kind: Service$' --include='*.yaml' . | cut -c3- | sort | head -15").ok();
    let mut found = 0;
    for file in files.lines() {
        let broken = scratch.read(file).replace("  ports:", "  prots:");
        let shown = brief(&editor.open(file, &broken));
        scratch.write(file, broken);
        let by_hook = scratch.render(&["check", "-o", "json", "--changed", file]).findings();
        let own = by_hook.iter().filter(|one| one.contains(&format!(" {file}:")));
        assert_eq!(shown, Vec::from_iter(own.map(|one| one.replace(&format!(" {file}"), ""))), "{file}");
        found += shown.len();
        editor.notify("textDocument/didClose", json!({"textDocument": {"uri": editor.uri(file)}}));
    }
    assert!(found >= 10, "{found}");
}

#[test]
fn open_files_of_one_folder_each_keep_their_own_findings_after_an_edit() {
    let service = |name: &str| {
        format!(
            "apiVersion: v1\nkind: Service\nmetadata: {{name: {name}}}\nspec: {{selector: {{app: web}}, ports: [{{port: 80, targetPort: {name}}}]}}\n"
        )
    };
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: web, labels: {app: web}}\n\
        spec: {containers: [{ports: [{name: one, containerPort: 8080}]}]}\n";
    let (_scratch, mut editor) = session(&[("pod.yaml", pod)]);
    editor.open("pod.yaml", pod);
    assert!(editor.open("one.yaml", &service("one")).is_empty());
    assert_eq!(editor.open("two.yaml", &service("two")).len(), 1);
    editor.edit("pod.yaml", Value::Null, &pod.replace("one", "two"));
    assert_eq!(brief(&editor.next_findings("one.yaml", None)), ["target-port-unknown:4"]);
    assert!(editor.next_findings("two.yaml", None).is_empty());
}
