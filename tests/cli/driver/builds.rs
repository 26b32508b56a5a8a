//! Kustomizations as builds, in `check`, `diff`, `report` and `import`.

use serde_json::json;

use crate::support::*;

const SERVICE: &str = "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\nspec:\n  selector: {app: web}\n  ports: [{port: 80, targetPort: 8080}]\n";
const DEPLOYMENT: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    metadata: {labels: {app: web}}\n    spec: {containers: [{name: a, ports: [{containerPort: 8080}]}]}\n";
const PATCH: &str = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  type: NodePort\n";

fn repository() -> Scratch {
    let scratch = Scratch::with(&[
        ("base/service.yaml", SERVICE),
        ("base/deployment.yaml", DEPLOYMENT),
        ("base/kustomization.yaml", "resources: [service.yaml, deployment.yaml]\n"),
        ("dev/kustomization.yaml", "resources: [../base]\nnamePrefix: dev-\n"),
        ("prod/kustomization.yaml", "resources: [../base]\npatches: [{path: patch.yaml}]\n"),
        ("prod/patch.yaml", PATCH),
    ]);
    scratch.git_init();
    scratch.shell("git add -A; git commit -qm first").ok();
    scratch
}

/// `code file:line builds` for each diagnostic.
fn check(scratch: &Scratch, arguments: &str) -> Vec<String> {
    let run = scratch.shell(&format!("render check -o json {arguments}"));
    assert!(run.code < 2, "{run:?}");
    run.findings()
        .into_iter()
        .zip(run.lines())
        .map(|(found, line)| format!("{found} {}", line["builds"]).replace('"', ""))
        .collect()
}

#[test]
fn a_diagnostic_is_shown_once_at_the_line_that_gave_the_value() {
    let scratch = repository();
    assert_eq!(check(&scratch, "."), [""; 0]);
    scratch
        .shell(
            "sed -i s/NodePort/Nodeport/ prod/patch.yaml; sed -i s/port:.80,/port:\\ 0,/ base/service.yaml",
        )
        .ok();
    let in_prod =
        ["port-out-of-range base/service.yaml:7 [prod]", "unsupported-value prod/patch.yaml:5 [prod]"];
    assert_eq!(check(&scratch, "."), ["port-out-of-range base/service.yaml:7 [dev,prod]", in_prod[1]]);
    for path in ["prod", "./prod/", "prod/kustomization.yaml"] {
        assert_eq!(check(&scratch, path), in_prod, "{path}");
    }
}

#[test]
fn a_base_that_an_overlay_completes_is_no_error() {
    let scratch = repository();
    scratch
        .shell(
            "rm -r dev; sed -i /ports/d base/service.yaml; echo '  ports: [{port: 8080}]' >> prod/patch.yaml",
        )
        .ok();
    assert_eq!(check(&scratch, "."), [""; 0]);
    assert_eq!(check(&scratch, "--changed base/service.yaml"), [""; 0]);
    assert_eq!(check(&scratch, "base"), ["ports-missing base/service.yaml:5 [base]"]);
}

#[test]
fn a_cycle_is_refused_though_it_has_no_top() {
    let scratch = Scratch::with(&[
        ("a/kustomization.yaml", "resources: [../b]"),
        ("b/kustomization.yaml", "resources: [../a]"),
    ]);
    assert_eq!(check(&scratch, ".").len(), 1);
    assert_eq!(check(&scratch, "--changed b/kustomization.yaml").len(), 1);
}

#[test]
fn an_incomplete_build_is_counted_explained_and_still_judged() {
    let scratch = repository();
    scratch.shell("echo 'helmCharts: [{name: redis}]' >> prod/kustomization.yaml; sed -i s/NodePort/Nodeport/ prod/patch.yaml").ok();
    let run = scratch.render(&["check", ".", "--verbose"]);
    assert!(run.stdout.contains("1 error, 0 warnings. 1 build is incomplete."), "{run:?}");
    assert!(
        run.stderr.contains("prod is incomplete") && run.stderr.contains("(prod/kustomization.yaml:3)"),
        "{run:?}"
    );
    scratch.shell("git checkout prod/patch.yaml").ok();
    for command in [&["report", "."][..], &["import", "prod"], &["diff", "dev", "prod"]] {
        let run = scratch.render(command);
        assert!(
            (run.stdout + &run.stderr).contains("1 build is incomplete; --verbose says why."),
            "{command:?}"
        );
    }
}

#[test]
fn nothing_outside_the_repository_is_read() {
    let scratch = Scratch::with(&[
        ("outside/kustomization.yaml", "resources: [secret.yaml]"),
        ("outside/secret.yaml", &SERVICE.replace("web", "Hunter2")),
        ("repo/kustomization.yaml", "resources: [../outside, link.yaml]"),
    ]);
    for before in ["ln -s ../outside/secret.yaml link.yaml", "git init -q"] {
        let said = scratch.shell(&format!("cd repo; {before}; render check . --verbose 2>&1")).ok();
        assert!(said.contains("1 build is incomplete") && !said.contains("Hunter2"), "{said}");
    }
}

#[test]
fn changed_checks_the_builds_that_use_a_file_and_no_others() {
    let scratch = repository();
    scratch.write("other/kustomization.yaml", "resources: [service.yaml]");
    scratch.write("other/service.yaml", SERVICE.replace("name: web", "name: Web"));
    scratch.shell("sed -i 's/app: web/app: wbe/' base/deployment.yaml").ok();
    assert_eq!(
        check(&scratch, "--changed base/deployment.yaml"),
        ["selector-misses base/service.yaml:6 [dev,prod]"]
    );
    assert_eq!(check(&scratch, "--changed prod/patch.yaml"), ["selector-misses base/service.yaml:6 [prod]"]);
    assert_eq!(check(&scratch, "--changed README.md .gitignore"), [""; 0]);
    scratch.shell("git checkout -q base; rm prod/patch.yaml").ok();
    assert_eq!(
        check(&scratch, "--changed prod/patch.yaml"),
        ["kustomize-refuses prod/kustomization.yaml:2 [prod]"]
    );
}

#[test]
fn changed_finds_stale_output_that_lies_beside_its_spec_or_its_values() {
    let spec = "values: {port: 80}\ncomponents: {web: {ports: '{{ values.port }}'}}";
    let scratch = Scratch::with(&[("spec.yaml", spec), ("values.yaml", "port: 81"), ("other.yaml", "a: 1")]);
    scratch.git_init();
    scratch.render(&["spec.yaml", "--values", "values.yaml", "-w", "out.yaml"]).ok();
    scratch.write("values.yaml", "port: 82");
    for changed in ["spec.yaml", "values.yaml"] {
        let found = check(&scratch, &format!("--changed {changed}"));
        assert!(found.len() == 1 && found[0].starts_with("stale-output out.yaml"), "{changed}: {found:?}");
    }
    assert_eq!(check(&scratch, "--changed other.yaml"), [""; 0]);
}

#[test]
fn changed_sees_a_loose_files_neighbours_and_blames_only_the_change() {
    let scratch = Scratch::with(&[
        ("app/service.yaml", SERVICE),
        ("app/deployment.yaml", &DEPLOYMENT.replace("app: web", "app: wbe")),
        ("app/old.yaml", &SERVICE.replace("web", "Old")),
        ("app/values.yaml", "image: a\ncomponents: {web: {ports: 80, replicas: 2}}"),
        ("app/helm.yaml", "components: {web: {enabled: true}}"),
        ("app/services.yaml", "components: {db: {ports: 70000}}"),
    ]);
    for changed in ["service", "deployment"] {
        assert_eq!(
            check(&scratch, &format!("--changed app/{changed}.yaml")),
            ["selector-misses app/service.yaml:6 [app]"]
        );
    }
    assert_eq!(check(&scratch, "--changed app/values.yaml app/helm.yaml"), [""; 0]);
    assert_eq!(
        check(&scratch, "--changed app/services.yaml"),
        ["port-out-of-range app/services.yaml:1 [app/services.yaml]"]
    );
    assert!(scratch.render(&["app"]).fails(2).contains("skipped app/services.yaml (it reads like a spec"));
}

#[test]
fn a_specs_services_meet_the_workloads_wherever_they_are_listed() {
    let spec = "components:\n  web:\n    ports: 80:8080\n    selector: {app: wbe}\n  dns: {ports: 53/tcp+udp, ignore: [port-shared-by-protocols]}\n";
    for (before, listed) in [
        ("render spec.yaml -k ../out", "resources: [../out, deployment.yaml]"),
        ("render spec.yaml -w services.yaml", "resources: [services.yaml, deployment.yaml]"),
        (
            "echo 'environments: {prod: {}, dev: {}}' >> spec.yaml; render spec.yaml -k ../out",
            "resources: [../out/overlays/prod, deployment.yaml]",
        ),
        (
            r"printf 'apiVersion: render.dev/v1\nkind: ServiceSet\nmetadata: {name: a}\n' >> spec.yaml",
            "resources: [deployment.yaml]\ngenerators: [spec.yaml]",
        ),
    ] {
        let scratch = Scratch::with(&[
            ("app/spec.yaml", spec),
            ("app/deployment.yaml", DEPLOYMENT),
            ("app/kustomization.yaml", &format!("namePrefix: a-\n{listed}")),
        ]);
        scratch.git_init();
        scratch.shell(&format!("cd app; {before}")).ok();
        for arguments in
            [".", "app/kustomization.yaml", "--changed app/spec.yaml", "--changed app/deployment.yaml"]
        {
            assert_eq!(
                check(&scratch, arguments),
                ["selector-misses app/spec.yaml:4 [app]"],
                "{listed}: {arguments}"
            );
        }
    }
}

#[test]
fn diff_pairs_builds_by_path() {
    let scratch = repository();
    assert_eq!(scratch.render(&["diff", "--from", "HEAD", "."]).ok(), "No changes.\n");
    scratch.shell("cp -r . ../$(basename $PWD)-old; mv ../$(basename $PWD)-old .old; echo .old > .gitignore; sed -i s/NodePort/LoadBalancer/ prod/patch.yaml").ok();
    for sides in [
        "--from HEAD .",
        "--from HEAD prod",
        "--from HEAD prod/kustomization.yaml",
        ".old/prod prod",
        ".old .",
    ] {
        let run = scratch.shell(&format!("render diff {sides} -o json --deny exposed"));
        let [change] = &run.lines()[..] else { panic!("{sides}: {run:?}") };
        assert_eq!(
            json!([run.code, change["build"], change["patch"]["spec"]["type"], change["hazards"][0]["code"]]),
            json!([1, "prod", "LoadBalancer", "becomes-public"])
        );
    }
}

#[test]
fn diff_names_a_changed_file_that_it_cannot_judge() {
    let chart = "mkdir -p chart/templates; touch chart/Chart.yaml chart/values.yaml; printf '{{ if a }}\\nkind: Service\\n' > chart/templates/a.yaml";
    let remote = "sed -i 's#../base#https://example.com/base#' prod/kustomization.yaml";
    for (before, changed) in [
        (chart, "chart/values.yaml"),
        (chart, "chart/templates/a.yaml"),
        (
            "printf 'apiVersion: helm.toolkit.fluxcd.io/v2\\nkind: HelmRelease\\nmetadata: {name: a}\\nspec:\\n' > release.yaml",
            "release.yaml",
        ),
        (remote, "prod/patch.yaml"),
        (remote, "prod/kustomization.yaml"),
        (
            "echo 'helmCharts: [{name: a, valuesFile: a.yaml}]' >> dev/kustomization.yaml; touch dev/a.yaml",
            "dev/a.yaml",
        ),
    ] {
        let scratch = repository();
        scratch.shell(&format!("{before}; git add -A; git commit -qm second")).ok();
        assert!(
            scratch
                .render(&["diff", "--from", "HEAD", ".", "--deny", "warnings"])
                .ok()
                .starts_with("No changes.")
        );
        // A release is compared by what it says, so a comment is no change to it.
        let more = if changed == "release.yaml" { "  values: {a: 1}" } else { "# more" };
        scratch.shell(&format!("echo '{more}' >> {changed}")).ok();
        for format in ["human", "markdown", "json"] {
            let run = scratch.render(&["diff", "--from", "HEAD", ".", "-o", format]);
            let said = if format == "json" { &run.stderr } else { &run.stdout };
            assert!(
                run.code == 0 && said.contains(&format!("{changed} changed")) && !said.contains("No changes"),
                "{run:?}"
            );
        }
        assert_eq!(scratch.render(&["diff", "--from", "HEAD", ".", "--deny", "warnings"]).code, 1);
    }
}

#[test]
fn a_service_that_can_no_longer_be_seen_is_not_called_deleted() {
    let scratch = repository();
    scratch.shell("sed -i 's#../base#https://example.com/base#' prod/kustomization.yaml").ok();
    assert_eq!(scratch.render(&["diff", "--from", "HEAD", ".", "-o", "json"]).ok(), "");
}

#[test]
fn import_takes_a_folders_own_kustomization_alone() {
    let scratch = repository();
    scratch.write("prod/unlisted.yaml", SERVICE.replace("web", "other"));
    let imported = services(&scratch.render(&["import", "prod"]).ok(), &[]);
    assert_eq!(
        Vec::from_iter(imported.iter().map(|one| json!([one["metadata"]["name"], one["spec"]["type"]]))),
        [json!(["web", "NodePort"])]
    );
}
