//! `--write`, `--kustomize`, `--check`, and `check` on what they wrote.

use crate::support::*;

const SPEC: &str = "namespace: shop
values: {port: 80}
components:
  web: {ports: '{{ values.port }}'}
  db: {ports: 5432}
environments:
  prod: {}
  stage: {components: {web: {expose: node}}}
  dev: {namespace: dev, components: {db: {enabled: false}, debug: {ports: 6060}}}
";

fn with_tree() -> Scratch {
    let scratch = Scratch::with(&[("app/spec.yaml", SPEC)]);
    scratch.git_init();
    assert_eq!(scratch.render(&["app/spec.yaml", "-k", "out"]).ok(), "");
    scratch
}

#[test]
fn an_overlay_holds_only_what_differs() {
    let scratch = with_tree();
    let shown = scratch
        .shell(
            "cd out; for file in $(find . -type f | LC_ALL=C sort); do echo \"==> $file\"; cat $file; done",
        )
        .ok();
    crate::cases::assert_snapshot("kustomize-tree", &shown);
}

#[test]
fn files_of_removed_services_go_and_no_others() {
    let scratch = with_tree();
    scratch.write("out/overlays/dev/mine.yaml", "kind: ConfigMap\n");
    scratch.shell("cp out/base/service-db.yaml out/base/backup.yaml; render app/spec.yaml -e dev -w out/base/service-x.yaml; render app/spec.yaml -e prod -k out/other").ok();
    scratch.write("app/spec.yaml", "components: {web: {ports: 80}}\nenvironments: {prod: {}}");
    scratch.render(&["app/spec.yaml", "-k", "out"]).ok();
    let left = "base/backup.yaml base/kustomization.yaml base/service-web.yaml base/service-x.yaml other/kustomization.yaml other/service-db.yaml other/service-web.yaml overlays/dev/mine.yaml overlays/prod/kustomization.yaml";
    assert_eq!(scratch.files("out").join(" "), left);
    assert!(!scratch.path("out/overlays/stage").exists());
}

#[test]
fn a_file_without_the_comment_is_overwritten_only_by_force() {
    let scratch =
        Scratch::with(&[("spec.yaml", SPEC), ("out/base/service-web.yaml", "mine"), ("mine.yaml", "mine")]);
    for flags in [&["-k", "out"][..], &["-e", "prod", "-w", "mine.yaml"]] {
        assert!(scratch.render(&[&["spec.yaml"], flags].concat()).fails(2).contains("--force"));
    }
    assert_eq!(
        (scratch.files("out"), scratch.read("mine.yaml")),
        (vec!["base/service-web.yaml".into()], "mine".into())
    );
    assert!(
        scratch
            .render(&["spec.yaml", "-e", "prod", "-w", "./spec.yaml", "--force"])
            .fails(2)
            .contains("an input")
    );
    scratch.render(&["spec.yaml", "-e", "prod", "-w", "mine.yaml", "--force"]).ok();
    assert_eq!(
        scratch.read("mine.yaml").split_once('\n').unwrap().1,
        scratch.render(&["spec.yaml", "-e", "prod"]).ok()
    );
}

#[test]
fn nothing_is_written_unless_every_environment_is_valid() {
    let scratch = Scratch::with(&[("spec.yaml", &SPEC.replace("6060", "0"))]);
    scratch.render(&["spec.yaml", "-k", "out"]).fails(1);
    assert_eq!(scratch.files("."), ["spec.yaml"]);
}

#[test]
fn no_name_leads_out_of_the_tree() {
    for (old, new) in
        [("stage", "../../x"), ("stage", "'..'"), ("stage", "/x"), ("stage", "Prod"), ("debug", "../x")]
    {
        let scratch = Scratch::with(&[("spec.yaml", &SPEC.replace(old, new))]);
        scratch.render(&["spec.yaml", "-k", "a/out"]).fails(1);
        assert_eq!(scratch.files("."), ["spec.yaml"]);
    }
}

#[test]
fn links_in_the_tree_are_not_written_through() {
    for link in [
        "ln -s ../elsewhere out/base",
        "mkdir out/base; ln -s ../../elsewhere/new.yaml out/base/service-web.yaml",
    ] {
        let scratch = Scratch::with(&[("spec.yaml", SPEC)]);
        assert!(
            scratch
                .shell(&format!("mkdir out elsewhere; {link}; render spec.yaml -k out --force"))
                .fails(2)
                .contains("symbolic link")
        );
        assert_eq!((scratch.files("elsewhere").len(), scratch.files("out").len()), (0, 1));
    }
}

#[test]
fn a_write_that_fails_changes_nothing() {
    let scratch = with_tree();
    let state = || scratch.shell("find out | sort; cat $(find out -type f | sort)").ok();
    let before = state();
    let larger = SPEC
        .replace("5432", "5433")
        .replace("debug: {", &format!("debug: {{annotations: {{a: {}}}, ", "x".repeat(5000)))
        .replace("prod", "live");
    scratch.write("app/spec.yaml", larger);
    assert!(scratch.shell("ulimit -f 2; render app/spec.yaml -k out").fails(2).contains("cannot write"));
    assert_eq!(state(), before);
    assert!(scratch.shell("render app/spec.yaml -e dev > /dev/full").fails(2).contains("standard output"));
}

#[test]
fn check_flag_shows_the_difference_and_writes_nothing() {
    let scratch = with_tree();
    assert_eq!(
        scratch
            .shell(
                "sed -i 's/$/\\r/' out/base/*; cd app; render spec.yaml -k ../out --check --kube-version 1.33"
            )
            .ok(),
        ""
    );
    let run = scratch.render(&["app/spec.yaml", "-k", "out", "--check", "--set", "port=81"]);
    assert!(
        run.code == 1 && run.stdout.contains("\n-  - port: 80\n") && run.stdout.contains("\n+  - port: 81\n"),
        "{run:?}"
    );
    assert!(!scratch.read("out/base/service-web.yaml").contains("81"));
}

#[test]
fn check_finds_stale_files_from_any_one_input() {
    for (edit, finding) in [
        ("sed -i s/5432/5433/ app/spec.yaml", "stale-output out/base/service-db.yaml:12"),
        (
            "sed -i s/NodePort/LoadBalancer/ out/overlays/stage/patch-web.yaml",
            "stale-output out/overlays/stage/patch-web.yaml:4",
        ),
        ("rm out/base/service-db.yaml", "stale-output out/base/service-db.yaml:1"),
        ("sed -i 1d out/base/service-db.yaml", "stale-output out/base/service-db.yaml:1"),
        ("cp out/base/service-db.yaml out/base/service-old.yaml", "stale-output out/base/service-old.yaml:1"),
    ] {
        let scratch = with_tree();
        assert_eq!(scratch.render(&["check", ".", "--together", "-o", "json"]).ok(), "");
        scratch.shell(edit).ok();
        for input in [".", "app/spec.yaml", "out/overlays/prod/kustomization.yaml"] {
            assert_eq!(
                scratch.render(&["check", input, "-o", "json"]).findings(),
                [finding],
                "{edit}: {input}"
            );
        }
    }
}

#[test]
fn the_comment_records_the_options_and_is_only_data() {
    let scratch = Scratch::with(&[
        ("spec.yaml", &SPEC.replace("{port: 80}", "{port: 80, note: x}")),
        ("values.yaml", "port: 81"),
    ]);
    scratch.git_init();
    scratch
        .render(&[
            "spec.yaml",
            "-e",
            "dev",
            "--values",
            "values.yaml",
            "--set",
            "note=$(touch ran)\n\u{2028}'",
            "-w",
            "deep/out.yaml",
        ])
        .ok();
    assert_eq!(documents(&scratch.read("deep/out.yaml")).len(), 2);
    scratch.render(&["check", "."]).ok();
    scratch.write("values.yaml", "port: 82");
    assert_eq!(
        scratch.render(&["check", "values.yaml", "-o", "json"]).findings(),
        ["stale-output deep/out.yaml:13"]
    );

    scratch.write("secret", "hunter2: [");
    for (spec, code) in [
        ("../secret", "stale-output"),
        ("gone.yaml", "stale-output"),
        ("/dev/zero", "output-unverified"),
        ("/", "output-unverified"),
        ("-", "output-unverified"),
    ] {
        scratch.write(
            "deep/out.yaml",
            format!("# Generated by render; do not edit. {{\"format\":1,\"specs\":[\"{spec}\"]}}\n"),
        );
        let run = scratch.render(&["check", "deep", "-o", "json"]);
        assert_eq!(run.findings(), [format!("{code} deep/out.yaml:1")]);
        assert!(!run.stdout.contains("hunter2") && !scratch.path("ran").exists());
    }
}

/// Users have committed these bytes. Every later release must find them current.
#[test]
fn a_file_of_format_1_stays_current() {
    let stored = "# Generated by render; do not edit. {\"format\":1,\"specs\":[\"spec.yaml\"],\"env\":\"dev\",\"set\":[\"port=81\"]}
---\napiVersion: v1\nkind: Service\nmetadata:\n  name: web\nspec:\n  type: ClusterIP\n  selector:\n    app.kubernetes.io/name: web
  ports:\n  - port: 81\n    targetPort: 81\n    protocol: TCP\n";
    let spec = "version: 1\nvalues: {port: 80}\ncomponents: {web: {ports: '{{ values.port }}'}}\nenvironments: {dev: {}}";
    let said = Scratch::with(&[("spec.yaml", spec), ("out.yaml", stored)]).render(&["check", "."]).ok();
    assert!(said.contains("1 generated file): 0 errors, 0 warnings"), "{said}");
}
