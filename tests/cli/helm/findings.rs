//! Where a finding in a chart is shown, and how `diff`, the hook, the editor and `--fix` meet charts.

use std::process::Command;

use super::*;
use crate::support::editor::Editor;

const OPEN: &str = "service:\n  type: LoadBalancer\n  port: 5432\n";

#[test]
fn a_value_is_named_only_if_the_field_follows_it() {
    let values = "decoy: {port: 70000}\nservice:\n  port: 70000\n";
    let Some(lab) = Lab::with(&[("web/values-prod.yaml", values)]) else { return };
    let run = lab.shell("render check . -o json");
    assert_eq!(run.findings(), ["port-out-of-range web/values-prod.yaml:3"]);
    assert_eq!(run.lines()[0]["rendered"], "port: 70000");
    lab.write("web/templates/service.yaml", &SERVICE.replace("{{ .Values.service.port }}", "70000"));
    assert_eq!(lab.findings(), ["port-out-of-range web/templates/service.yaml:10"]);
}

#[test]
fn a_comment_silences_at_the_value_the_template_and_the_release() {
    let release = |mark: &str| {
        helm_release(
            "db",
            &format!("{LOCAL}\n  values:\n    service:\n      type: LoadBalancer\n      port: 5432{mark}"),
        )
    };
    let Some(lab) = Lab::with(&[("release.yaml", &release(""))]) else { return };
    assert_eq!(lab.findings(), ["public-datastore release.yaml:9"]);
    let comment = "# render: ignore public-datastore";
    for text in [release(&format!(" {comment}")), format!("{comment}\n{}", release(""))] {
        lab.write("release.yaml", &text);
        assert_eq!(lab.findings(), [""; 0], "{text}");
    }
    lab.write("release.yaml", &release(""));
    lab.write(
        "web/templates/service.yaml",
        &SERVICE.replace("    port:", &format!("    {comment}\n    port:")),
    );
    assert_eq!(lab.findings(), [""; 0]);
}

#[test]
fn a_chart_that_lacks_a_value_fails_only_where_it_is_deployed() {
    let template = SERVICE.replace(".Values.service.name", "required \"name the port\" .Values.portName");
    let Some(lab) = Lab::with(&[("web/templates/service.yaml", &template)]) else { return };
    assert_has(&lab.shell("render check .").ok(), "0 errors, 0 warnings. 1 build is incomplete");
    lab.write("app.yaml", &application("shop", HERE));
    let run = lab.shell("render check . -o json");
    assert_eq!(run.findings(), ["chart-fails web/templates/service.yaml:9"]);
    assert_has(&run.stdout, "Helm fails: name the port");
}

#[test]
fn diff_renders_both_sides_and_claims_nothing_of_a_release_that_fails() {
    let app = application("db", &format!("{HERE}\n    helm: {{valueFiles: [../prod.yaml]}}"));
    let Some(lab) = Lab::with(&[("app.yaml", &app), ("prod.yaml", "service: {port: 5432}")]) else { return };
    let diff = || {
        let run = lab.shell("render diff --from HEAD .");
        run.stdout + &run.stderr
    };
    lab.write("web/templates/service.yaml", &format!("{{{{/* A comment */}}}}\n{SERVICE}"));
    assert_has(&diff(), "No changes");
    lab.write("prod.yaml", OPEN);
    let opened = diff();
    assert!(opened.contains("LoadBalancer") && !opened.contains("not judged"), "{opened}");
    lab.write("web/templates/service.yaml", "{{ fail \"no\" }}");
    let failed = diff();
    assert!(
        failed.contains("change-not-judged") && !failed.contains("No changes") && !failed.contains("delete"),
        "{failed}"
    );
}

#[test]
fn the_hook_wakes_for_values_helpers_and_a_library() {
    let about =
        format!("{ABOUT}dependencies: [{{name: shared, version: 1.0.0, repository: 'file://../shared'}}]\n");
    let helper = |port: u32| format!("{{{{ define \"port\" }}}}{port}{{{{ end }}}}");
    let files = [
        ("web/Chart.yaml", &*about),
        ("web/templates/service.yaml", &SERVICE.replace(".Values.service.port", "include \"port\" .")),
        ("shared/Chart.yaml", "{apiVersion: v2, name: shared, version: 1.0.0, type: library}"),
        ("shared/templates/_port.tpl", &helper(5432)),
    ];
    let Some(lab) = Lab::with(&files) else { return };
    let hook = |file: &str| {
        let run = lab.shell(&format!("render check --hook {file} -o json"));
        (run.code, run.findings())
    };
    lab.write("web/values-prod.yaml", OPEN);
    assert_eq!(
        hook("web/values-prod.yaml"),
        (1, vec!["public-datastore web/templates/service.yaml:10".into()])
    );
    lab.shell("rm web/values-prod.yaml").ok();
    lab.write("shared/templates/_port.tpl", &helper(70000));
    let expected = (1, vec!["port-out-of-range web/templates/service.yaml:10".into()]);
    assert_eq!(hook("shared/templates/_port.tpl"), expected);
    lab.write("app.yaml", &application("shop", HERE));
    assert_eq!(hook("shared/templates/_port.tpl"), expected);
    lab.shell("rm app.yaml").ok();
    lab.write("top/kustomization.yaml", "{helmGlobals: {chartHome: ..}, helmCharts: [{name: web}]}");
    assert_eq!(hook("shared/templates/_port.tpl"), expected);

    let hooks: Value =
        serde_yaml::from_str(&std::fs::read_to_string(project(".pre-commit-hooks.yaml")).unwrap()).unwrap();
    let wakes = regex_lite::Regex::new(hooks[0]["files"].as_str().unwrap()).unwrap();
    assert_eq!(
        ["a/templates/_port.tpl", "a/templates/x.txt", "a/Chart.lock", "a/README.md"]
            .map(|path| wakes.is_match(path)),
        [true, true, true, false]
    );
}

#[test]
fn the_editor_renders_unsaved_text() {
    let Some(lab) = Lab::with(&[]) else { return };
    let mut command = Command::new(&*RENDER);
    command.env("PATH", search_path()).env("RENDER_CACHE", lab.outside.path("cache"));
    let mut editor = Editor::spawn_command(command, &lab.repository.path("")).greeted();
    let places = |found: Vec<Value>| {
        Vec::from_iter(found.iter().map(|one| format!("{} {}", one["code"], one["range"]["start"]["line"])))
    };
    assert_eq!(
        places(editor.open("web/values.yaml", &DEFAULTS.replace("80", "70000"))),
        [r#""port-out-of-range" 2"#]
    );
    let template = SERVICE.replace("{{ .Values.service.port }}", "70001");
    assert_eq!(places(editor.open("web/templates/service.yaml", &template)), [r#""port-out-of-range" 9"#]);
}

#[test]
fn fix_edits_no_template() {
    let plain = "apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec:\n  selector: {app: a}\n  ports: [{port: 80, protocol: tcp}]\n";
    let Some(lab) = Lab::with(&[("web/templates/plain.yaml", plain), ("loose.yaml", plain)]) else { return };
    assert_eq!(lab.shell("render check --fix .").code, 1);
    assert_eq!(lab.shell("git status --short").ok(), " M loose.yaml\n");
}

#[test]
fn the_recorded_charts_show_their_marked_line() {
    let Some(_) = tool("bin/helm") else { return };
    for name in [
        "chart-ingress-ignores-service-name-value",
        "chart-metrics-on-public-load-balancer",
        "chart-monitor-lacks-label-prometheus-wants",
        "chart-probe-uses-service-port",
        "argo-values-put-route-in-other-namespace",
    ] {
        let check = |side: &str| {
            Scratch::copy_of(&recorded("charts").join(name).join(side)).render(&["check", "."]).stdout
        };
        assert_has(&check("good"), "0 errors, 0 warnings");
        // Two mark a line that is not at either end of the hop, and show its other end.
        let shown = match name {
            "chart-monitor-lacks-label-prometheus-wants" => "serviceMonitorSelector",
            "argo-values-put-route-in-other-namespace" => "the Service's namespace",
            _ => "# <- here",
        };
        assert_has(&check("bad"), shown);
    }
}

#[test]
fn a_line_of_a_rendered_file_leads_to_the_value_in_that_line() {
    let settings = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata:\n  app.yaml: |\n    {{- toYaml .Values.config | nindent 4 }}\n";
    let values = format!("config:\n  debug: false\n  user: shop\n  url: http://web.shop.svc:81\n{DEFAULTS}");
    let app = application("web", HERE);
    let Some(lab) =
        Lab::with(&[("web/templates/map.yaml", settings), ("web/values.yaml", &values), ("app.yaml", &app)])
    else {
        return;
    };
    assert_eq!(lab.findings(), ["service-port-missing web/values.yaml:4"]);
}

#[test]
fn a_value_is_found_although_the_objects_change_places() {
    let template = SERVICE
        .replace(".Release.Name", "index $names $port")
        .replace(".Values.service.port", "$port")
        .replace(".Values", "$.Values");
    let template = format!(
        "{{{{- $names := dict (toString .Values.a) \"a\" (toString .Values.b) \"b\" }}}}\n{{{{- range $port, $_ := $names }}}}\n---\n{template}{{{{- end }}}}"
    );
    let values = format!("a: 70000\nb: 50000\n{DEFAULTS}");
    let Some(lab) = Lab::with(&[("web/templates/service.yaml", &template), ("web/values.yaml", &values)])
    else {
        return;
    };
    assert_eq!(lab.findings(), ["port-out-of-range web/values.yaml:1"]);
}

#[test]
fn a_template_that_does_not_parse_is_called_so() {
    let Some(lab) = Lab::with(&[("web/templates/service.yaml", "a: 1\nb: {{ “c” }}")]) else { return };
    let run = lab.shell("render check . -o json");
    assert_eq!(run.findings(), ["chart-fails web/templates/service.yaml:2"]);
    assert_has(&run.stdout, "Helm fails: parse error: ");
}

#[test]
fn a_name_that_is_a_key_of_the_values_is_shown_there() {
    let template =
        SERVICE.replace(".Values.service.name", "required \"name a port\" (keys .Values.ports | first)");
    let app = application(
        "web",
        &format!("{HERE}\n    helm:\n      valuesObject:\n        ports:\n          Web_UI: {{}}"),
    );
    let Some(lab) = Lab::with(&[("web/templates/service.yaml", &template), ("app.yaml", &app)]) else {
        return;
    };
    assert_eq!(lab.findings(), ["invalid-port-name app.yaml:14"]);
}
