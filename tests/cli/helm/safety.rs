//! A chart reaches nothing outside itself.

use super::fetch::Server;
use super::*;

#[test]
fn a_schema_is_not_fetched() {
    let Some(lab) = Lab::with(&[]) else { return };
    let server = Server::of_files(lab.outside.path("served"));
    lab.write("web/values.schema.json", &format!(r#"{{"$ref": "{}/schema.json"}}"#, server.url));
    assert_eq!((lab.services(), server.connections()), (vec!["/web ClusterIP 80".into()], 0));
    lab.shell("helm template web");
    assert!(server.connections() > 0, "Helm by itself asks for it");
}

#[test]
fn no_link_leads_out_of_a_chart() {
    let template = SERVICE.replace(".Values.service.name", ".Files.Get \"name\"");
    let Some(lab) =
        Lab::with(&[("web/templates/service.yaml", &template), ("beside", "HIDDEN"), ("web/own", "SHOWN")])
    else {
        return;
    };
    lab.outside.write("far", "HIDDEN");
    let check =
        |target: &str| lab.shell(&format!("ln -sfn {target} web/name; render check . -v 2>&1")).stdout;
    for target in ["$OUT/far", "../beside", "$OUT"] {
        let shown = check(target);
        assert!(
            shown.contains("the link `web/name` leads to no file in its chart") && !shown.contains("HIDDEN"),
            "{shown}"
        );
    }
    assert_eq!(lab.renders(), 0);
    assert_has(&check("own"), "SHOWN");
}

#[test]
fn no_dependency_or_file_of_values_lies_outside_the_repository() {
    let Some(lab) = Lab::with(&[]) else { return };
    lab.outside.write("far/Chart.yaml", ABOUT);
    let far = lab.outside.path("far").display().to_string();
    lab.write(
        "app.yaml",
        &application(
            "shop",
            &format!("{HERE}\n    helm: {{valueFiles: [../../../../../../../..{far}/Chart.yaml]}}"),
        ),
    );
    lab.write(
        "other/Chart.yaml",
        &format!("{ABOUT}dependencies: [{{name: web, repository: 'file://{far}'}}]"),
    );
    assert_eq!(
        (lab.shell("render check . -v").stderr.matches("is outside the repository").count(), lab.renders()),
        (2, 0)
    );
}

#[test]
fn helm_gets_no_environment() {
    let Some(lab) = Lab::with(&[]) else { return };
    let noted = lab.outside.read("bin/helm").replace("echo \"$1\"", "env");
    lab.outside.write("bin/helm", noted);
    assert_has(
        &lab.shell("HELM_KUBETOKEN=HIDDEN KUBECONFIG=HIDDEN HELM_PLUGINS=HIDDEN render check .").ok(),
        "Checked 1 Service",
    );
    let seen = lab.outside.read("calls");
    assert!(
        seen.contains("HOME=")
            && !seen.contains("HIDDEN")
            && !seen.contains(&format!("HOME={}", lab.outside.path("").display())),
        "{seen}"
    );
}

#[test]
fn names_and_values_stay_data() {
    let options = "{releaseName: --output-dir=OUT/written, namespace: '--debug', parameters: [{name: a, value: '$(touch OUT/written)'}]}";
    let Some(lab) = Lab::with(&[]) else { return };
    let options = options.replace("OUT/", &lab.outside.path("").display().to_string());
    lab.write("app.yaml", &application("shop", &format!("{HERE}\n    helm: {options}")));
    assert_has(&lab.shell("render check . -v").stderr, "release name");
    assert!(!lab.outside.path("written").exists());
}

#[test]
fn output_and_memory_are_bounded() {
    let Some(lab) = Lab::with(&[]) else { return };
    lab.write("web/templates/large.yaml", "{{ repeat 2000000000 \"a\" | len }}");
    if cfg!(target_os = "linux") {
        assert_has(
            &lab.shell("render check . -v").stderr,
            "Helm needs more memory than the limit of 1024 MiB",
        );
    }
    for (place, expected) in
        [("runtime/mgcmark.go:1", "Helm needs more memory"), ("engine/engine.go:1", "Helm stops: SIGSEGV")]
    {
        let crash = format!("printf 'SIGSEGV\\n\\t{place}\\n\\truntime/mgc.go:2\\n' >&2; exit 2");
        lab.outside
            .write("bin/helm", format!("#!/bin/sh\n[ \"$1\" = version ] && exec echo v4.0.0\n{crash}\n"));
        assert_has(&lab.shell("render check . -v").stderr, expected);
    }
    lab.outside.write("bin/helm", "#!/bin/sh\n[ \"$1\" = version ] && exec echo v4.0.0\nexec yes\n");
    assert_has(&lab.shell("render check . -v").stderr, "Helm prints more than the limit of 32 MiB");
    lab.outside.write("bin/helm", "#!/bin/sh\necho v3.15.4\n");
    assert_has(&lab.shell("render check . -v").stderr, "3.16 or later is needed");
}

#[test]
fn a_secret_is_neither_printed_nor_cached() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a, annotations: {a: WORD } }, stringData: {a: WORD } }";
    let secret = secret.replace("WORD", "{{ upper \"hidden\" }}");
    let template = format!("{secret}\n---\napiVersion: v1\nkind: List\nitems:\n- {secret}\n");
    let Some(lab) = Lab::with(&[("web/templates/secret.yaml", &template)]) else { return };
    assert_eq!(lab.shell("helm template web").ok().matches("HIDDEN").count(), 4);
    let shown = lab.shell("exec 2>&1; render check . -v; render report .; render diff --from HEAD .; cat $OUT/cache/rendered/*").ok();
    assert!(
        shown.contains("kind: Secret") && !shown.contains("HIDDEN") && !shown.contains("incomplete"),
        "{shown}"
    );
}

#[test]
fn a_value_from_a_secret_is_not_cached_in_another_kind() {
    let template =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: '{{ upper .Values.word }}' } }";
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: own, namespace: shop}, stringData: {word: hidden, all: 'word: hidden'}}";
    let substituting = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: apps, namespace: shop}\n\
        spec: {path: apps, sourceRef: {kind: GitRepository, name: flux-system}, postBuild: {substituteFrom: [{kind: Secret, name: own}]}}";
    for (values, root, is_cached) in [
        ("valuesFrom: [{kind: Secret, name: own, valuesKey: all}]", "", false),
        ("valuesFrom: [{kind: Secret, name: own, valuesKey: word, targetPath: word}]", "", false),
        ("values: {word: '${word}'}", substituting, false),
        ("values: {word: hidden}", "", true),
    ] {
        let release = helm_release("web", &format!("{LOCAL}\n  {values}"));
        let files = [
            ("web/templates/map.yaml", template),
            ("apps/secret.yaml", secret),
            ("apps/release.yaml", &release),
            ("root.yaml", root),
        ];
        let Some(lab) = Lab::with(&files) else { return };
        assert_eq!(lab.services(), ["shop/web ClusterIP 80"]);
        assert_eq!(lab.shell("grep -rq HIDDEN $OUT/cache").code == 0, is_cached, "{values}");
    }
}
