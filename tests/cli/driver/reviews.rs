//! What a hook and a review say of a change that moves, deletes or breaks something.

use crate::support::*;

const DEPLOYMENT: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n\
    spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web}]}}}\n";

fn service(name: &str, spec: &str) -> String {
    format!("apiVersion: v1\nkind: Service\nmetadata: {{name: {name}}}\nspec: {{{spec}}}\n")
}

fn plain(name: &str) -> String {
    service(name, "selector: {app: web}, ports: [{port: 80}]")
}

fn on_node_port(name: &str, number: u16) -> String {
    service(name, &format!("type: NodePort, ports: [{{port: 80, nodePort: {number}}}]"))
}

fn check(scratch: &Scratch, arguments: &[&str]) -> Vec<String> {
    scratch.render(&[&["check", "-o", "json"], arguments].concat()).findings()
}

/// The messages of `node-port-moves`, each up to its semicolon.
fn moves(scratch: &Scratch) -> Vec<String> {
    let changes = json_lines(&scratch.render(&["diff", "--from", "HEAD", ".", "-o", "json"]).ok());
    let hazards = changes.iter().flat_map(|change| items(&change["hazards"]));
    let moves = hazards.filter(|hazard| hazard["code"] == "node-port-moves");
    moves.map(|hazard| hazard["message"].as_str().unwrap().split(';').next().unwrap().to_owned()).collect()
}

#[test]
fn a_node_port_that_moves_between_files_is_a_warning_that_names_the_nearest_giver() {
    let (a, b) = (on_node_port("a", 30001), on_node_port("b", 30002));
    let scratch = Scratch::committed(&[
        ("dev/a.yaml", &a),
        ("dev/b.yaml", &b),
        ("prod/a.yaml", &a),
        ("prod/b.yaml", &b),
    ]);
    // While `a` keeps the port, the two files may be meant for two clusters.
    scratch.write("prod/b.yaml", on_node_port("b", 30001));
    assert_eq!(moves(&scratch), [""; 0]);

    scratch.write("dev/a.yaml", on_node_port("a", 30003));
    scratch.write("prod/a.yaml", on_node_port("a", 30002));
    assert_eq!(
        moves(&scratch),
        [
            "node port 30002 moves here from b in prod/b.yaml",
            "node port 30001 moves here from a in prod/a.yaml"
        ]
    );
    assert_eq!(scratch.render(&["diff", "--from", "HEAD", ".", "--deny", "node-port-moves"]).code, 1);
}

#[test]
fn a_node_port_does_not_move_between_environments_or_with_its_service() {
    let spec = |dev: u16, prod: u16| {
        let layer = |name, number| {
            format!("{{components: {{{name}: {{expose: node, ports: {{port: 80, nodePort: {number}}}}}}}}}")
        };
        format!("components: {{}}\nenvironments: {{dev: {}, prod: {}}}\n", layer("a", dev), layer("b", prod))
    };
    let scratch =
        Scratch::committed(&[("spec.yaml", &spec(30001, 30002)), ("c.yaml", &on_node_port("c", 30005))]);
    scratch.write("spec.yaml", spec(30002, 30001));
    scratch.shell("mv c.yaml d.yaml").ok();
    assert_eq!(moves(&scratch), [""; 0]);
}

#[test]
fn a_change_that_breaks_a_build_is_never_no_changes() {
    let both = [plain("b"), plain("c")].join("---\n");
    let patch = service("c", "sessionAffinity: ClientIP");
    let files = [
        ("kustomization.yaml", "resources: [a.yaml, b.yaml]\npatches: [{path: patch.yaml}]\n"),
        ("a.yaml", &plain("a")),
        ("b.yaml", &both),
        ("patch.yaml", &patch),
    ];
    for (edit, file) in
        [("rm a.yaml", "a.yaml"), ("rm patch.yaml", "patch.yaml"), ("sed -i 5,9d b.yaml", "b.yaml")]
    {
        let scratch = Scratch::committed(&files);
        scratch.shell(edit).ok();
        let said = scratch.render(&["diff", "--from", "HEAD", "."]).ok();
        assert!(said.contains(&format!("{file} changed, and was not judged")), "{edit}: {said}");
        assert!(said.contains("1 changed file not judged") && !said.contains("No changes"), "{edit}: {said}");
        assert_eq!(scratch.render(&["diff", "--from", "HEAD", ".", "--deny", "warnings"]).code, 1);
    }
}

#[test]
fn a_hook_does_not_take_the_findings_of_a_moved_file_for_new() {
    let typo = service("web", "selector: {app: wbe}, ports: [{port: 80}]");
    let scratch = Scratch::committed(&[("old/service.yaml", &typo), ("old/deployment.yaml", DEPLOYMENT)]);
    let hook = ["--changed", "--from", "HEAD", "new/service.yaml", "new/deployment.yaml"];
    scratch.shell("cp -r old new").ok();
    assert_eq!(check(&scratch, &hook), ["selector-misses new/service.yaml:4"]);
    scratch.shell("rm -r old").ok();
    assert_eq!(check(&scratch, &hook), [""; 0]);
}

#[test]
fn a_hook_sees_the_patch_that_a_folder_of_plugin_settings_names() {
    let settings = "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: type}\npath: type.yaml\n";
    let scratch = Scratch::committed(&[
        ("my app/kustomization.yaml", "resources: [web.yaml]\ntransformers: [../plugins]\n"),
        ("my app/web.yaml", &plain("web")),
        ("my app/type.yaml", &service("web", "type: Nodeport")),
        ("plugins/kustomization.yaml", "resources: [inner]\n"),
        ("plugins/inner/kustomization.yaml", "resources: [settings.yaml]\n"),
        ("plugins/inner/settings.yaml", settings),
    ]);
    for arguments in
        [&["--changed", "my app/type.yaml"][..], &["--changed", "plugins/inner/settings.yaml"], &["."]]
    {
        assert_eq!(check(&scratch, arguments), ["unsupported-value my app/type.yaml:4"], "{arguments:?}");
    }
}

#[test]
fn a_kustomization_that_does_not_parse_leaves_no_file_out() {
    let scratch = Scratch::with(&[
        ("kustomization.yaml", "resources: [a.yaml"),
        ("a.yaml", &plain("a")),
        ("b.yaml", &plain("b")),
    ]);
    assert_eq!(check(&scratch, &["."]), ["yaml-syntax kustomization.yaml:1"]);
}

#[test]
fn an_ignore_comment_works_in_an_inline_patch() {
    const COMMENT: &str = "# render: ignore selector-misses";
    let found = |above: &str, value: &str| {
        let kustomization = format!(
            "resources: [web.yaml, pods.yaml]\npatches:\n- target: {{kind: Service}}\n  patch: |\n    {above}\n    \
             - op: replace\n      path: /spec/selector/app\n      value: {value}\n    \
             - {{op: add, path: /metadata/annotations, value: {{note: '{COMMENT}'}}}}\n"
        );
        let files =
            [("kustomization.yaml", &*kustomization), ("web.yaml", &plain("web")), ("pods.yaml", DEPLOYMENT)];
        check(&Scratch::with(&files), &["."])
    };
    assert_eq!(found("# A typo.", "wbe"), ["selector-misses kustomization.yaml:8"]);
    assert_eq!(found("# A typo.", &format!("wbe {COMMENT}")), [""; 0]);
    assert_eq!(found(COMMENT, "wbe"), [""; 0]);
}

#[test]
fn errors_that_every_environment_repeats_are_shown_and_end_the_run() {
    let numbered =
        |item: &str| (0..150).map(|number| item.replace('#', &number.to_string())).collect::<String>();
    let spec = format!(
        "defaults: {{{}}}\ncomponents: {{web: {{ports: 80}}}}\nenvironments:\n{}",
        numbered("k#: 1, "),
        numbered("  e#: {}\n")
    );
    let found = check(&Scratch::with(&[("spec.yaml", &spec)]), &["spec.yaml"]);
    // 68 environments are compiled: the 67 after the first repeat 150 errors each.
    assert_eq!(found, [vec!["unknown-key spec.yaml:1"; 150], vec!["limit-exceeded spec.yaml:72"]].concat());
}

#[test]
fn large_services_are_printed_whole_and_in_order() {
    let note = "x".repeat(100_000);
    let spec = format!(
        "defaults: {{ports: 80, annotations: {{note: {note}}}}}\ncomponents: {{a: {{}}, b: {{}}, c: {{}}, d: {{}}}}\n"
    );
    let as_yaml = services(&spec, &[]);
    let names = Vec::from_iter(as_yaml.iter().map(|service| service["metadata"]["name"].as_str().unwrap()));
    assert_eq!(names, ["a", "b", "c", "d"]);
    assert!(as_yaml.iter().all(|service| service["metadata"]["annotations"]["note"] == note.as_str()));
    assert_eq!(items(&documents(&pipe(&["-", "-o", "json"], &spec).ok())[0]["items"]), as_yaml);
}

#[test]
fn a_patch_that_no_kustomization_lists_is_not_judged_as_a_service() {
    let patch = service("web", "type: LoadBalancer");
    let scratch = Scratch::committed(&[
        ("app/kustomization.yaml", "resources: [web.yaml]\n# patches: [{path: off.yaml}]\n"),
        ("app/web.yaml", &plain("web")),
        ("app/off.yaml", &patch),
        ("app/patches/spare.yaml", &patch),
        ("app/forgotten.yaml", &patch),
    ]);
    assert_eq!(check(&scratch, &["."]), ["file-not-listed app/forgotten.yaml:3"]);
    assert_eq!(check(&scratch, &["--changed", "app/off.yaml", "app/patches/spare.yaml"]), [""; 0]);
    assert_eq!(scratch.render(&["diff", "--from", "HEAD", "."]).ok(), "No changes.\n");

    scratch.write("loose/web.yaml", &patch);
    assert_eq!(
        check(&scratch, &["app/off.yaml", "loose"]),
        ["ports-missing app/off.yaml:4", "ports-missing loose/web.yaml:4"]
    );
}

#[test]
fn a_generator_is_warned_of_what_a_merge_key_drops() {
    let spec = "apiVersion: render.dev/v1\nkind: ServiceSet\nmetadata: {name: shop, annotations: {render.dev/env: b}}\n\
        components: {web: {ports: 80, expose: loadBalancer}}\nenvironments:\n  \
        a: &a {components: {web: {allow: 10.0.0.0/8}}}\n  b: {<<: *a, components: {}}\n";
    let scratch =
        Scratch::with(&[("shop.yaml", spec), ("app/kustomization.yaml", "generators: [../shop.yaml]\n")]);
    let found = check(&scratch, &["app"]);
    assert!(found.contains(&"merge-key-drops-protection shop.yaml:7".to_owned()), "{found:?}");
}

#[test]
fn another_spec_yaml_does_not_take_the_tree_of_one_that_moved() {
    let scratch = Scratch::with(&[
        ("a/spec.yaml", "components: {a: {ports: 80}}"),
        ("b/spec.yaml", "components: {b: {ports: 80}}"),
    ]);
    scratch.shell("render a/spec.yaml -k out; mv a moved").ok();
    assert!(scratch.render(&["b/spec.yaml", "-k", "out"]).fails(2).contains("no Service in common"));
    scratch.render(&["moved/spec.yaml", "-k", "out"]).ok();
    assert!(scratch.read("out/service-a.yaml").contains("moved/spec.yaml"));
}

#[test]
fn the_narrowest_path_of_the_config_wins_with_or_without_wildcards() {
    let typo = [&service("web", "selector: {app: wbe}, ports: [{port: 80}]"), "---\n", DEPLOYMENT].concat();
    let config =
        "paths:\n  apps/a/old/: {deny: [advice]}\n  apps/*/: {deny: [broken]}\n  apps/: {deny: [advice]}\n";
    let scratch = Scratch::with(&[(".render-config.yaml", config)]);
    for (file, code) in
        [("apps/a/web.yaml", 1), ("apps/a/old/web.yaml", 0), ("apps/a/older/web.yaml", 1), ("web.yaml", 0)]
    {
        scratch.write(file, &typo);
        assert_eq!(scratch.render(&["check", file]).code, code, "{file}");
    }
}

#[test]
fn a_config_with_the_other_extension_is_not_passed_over() {
    let scratch = Scratch::with(&[(".render-config.yml", "deny: [broken]\n"), ("web.yaml", &plain("web"))]);
    assert_eq!(check(&scratch, &["web.yaml"]), ["invalid-config .render-config.yml:1"]);
}

#[test]
fn a_route_that_cannot_be_read_is_named_and_not_called_removed() {
    let route = "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata:\n  name: site\nspec:\n  \
        defaultBackend: {service: {name: web, port: {number: 80}}}\n";
    for (unreadable, what) in [
        (route.replace("  name: site", "\tname: site"), "malformed file"),
        (format!("{route}sops: {{version: 3.9.0}}\n"), "encrypted file"),
        (route.replace("site", "{{ .Values.name }}"), "template"),
        (format!("{{{{- if .Values.site }}}}\n{route}{{{{- end }}}}\n"), "template"),
    ] {
        let scratch = Scratch::committed(&[("web.yaml", &plain("web")), ("site.yaml", route)]);
        scratch.write("site.yaml", unreadable);
        assert_eq!(
            scratch.render(&["diff", "--from", "HEAD", "."]).ok(),
            format!(
                "warning[change-not-judged]: site.yaml changed, and was not judged ({what})\n\n1 changed file not judged.\n"
            )
        );
        let report = scratch.render(&["report", "."]).ok();
        assert!(report.contains(&format!("site.yaml ({what})")), "{report}");
    }
}
