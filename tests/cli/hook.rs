//! `check --hook` and `check --changed`: what a commit is told, and what stops it.

use std::collections::BTreeSet;

use crate::support::*;

const POD: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: web, labels: {app: web}}\n\
    spec: {containers: [{name: web, ports: [{containerPort: 80}]}]}\n";
const DATABASE: &str = "platform: gke\ncomponents: {db: {ports: 5432}}\n\
    environments:\n  dev: {components: {db: {expose: public}}}\n  prod: {components: {db: {expose: private}}}\n";

fn service(name: &str, spec: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Service\nmetadata: {{name: {name}}}\nspec: {{selector: {{app: web}}, {spec}}}\n"
    )
}

fn web() -> String {
    service("web", "ports: [{port: 80}]")
}

fn ingress(name: &str, service: &str, port: u16) -> String {
    format!(
        "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {{name: {name}}}\n\
         spec: {{defaultBackend: {{service: {{name: {service}, port: {{number: {port}}}}}}}}}\n"
    )
}

/// The exit status, and the findings.
fn hook(scratch: &Scratch, arguments: &str) -> (i32, Vec<String>) {
    let run = scratch.shell(&format!("render check --hook -o json {arguments}"));
    (run.code, run.findings())
}

#[track_caller]
fn expect(scratch: &Scratch, arguments: &str, status: i32, findings: &[&str]) {
    let (code, found) = hook(scratch, arguments);
    assert_eq!((code, Vec::from_iter(found.iter().map(String::as_str))), (status, findings.to_vec()));
}

#[test]
fn a_new_broken_warning_stops_the_commit_and_an_old_one_is_shown() {
    let scratch = Scratch::committed(&[("web.yaml", &web()), ("site.yaml", &ingress("site", "web", 80))]);
    scratch.write("site.yaml", ingress("site", "web", 81));
    expect(&scratch, "site.yaml", 1, &["service-port-missing site.yaml:4"]);
    let said = scratch.render(&["check", "--hook", "site.yaml"]).stderr;
    assert!(said.contains("# render: ignore service-port-missing"), "{said}");
    assert_eq!(scratch.render(&["check", "--changed", "site.yaml"]).code, 0);

    scratch.commit();
    scratch.write("site.yaml", format!("# The site.\n{}", ingress("site", "web", 81)));
    expect(&scratch, "site.yaml", 0, &["service-port-missing site.yaml:5"]);
    // As `pre-commit run --all-files` calls it.
    expect(&scratch, "$(git ls-files)", 0, &["service-port-missing site.yaml:5"]);
    expect(&scratch, "site.yaml --deny broken", 1, &["service-port-missing site.yaml:5"]);
    expect(&scratch, "site.yaml --from HEAD", 0, &[]);
    scratch.shell("mkdir moved; git mv site.yaml web.yaml moved").ok();
    expect(&scratch, "moved/site.yaml moved/web.yaml", 0, &["service-port-missing moved/site.yaml:5"]);
}

#[test]
fn before_the_first_commit_every_finding_is_new() {
    let scratch = Scratch::with(&[("web.yaml", &web()), ("site.yaml", &ingress("site", "web", 81))]);
    expect(&scratch, "site.yaml web.yaml", 1, &["service-port-missing site.yaml:4"]);
    scratch.git_init();
    expect(&scratch, "site.yaml web.yaml", 1, &["service-port-missing site.yaml:4"]);
    scratch.write("site.yaml", ingress("site", "web", 80));
    expect(&scratch, "site.yaml web.yaml", 0, &[]);
}

#[test]
fn advice_passes_and_an_old_error_does_not() {
    let scratch =
        Scratch::committed(&[("pod.yaml", POD), ("bad.yaml", &service("bad", "ports: [{port: 70000}]"))]);
    scratch.write("web.yaml", service("web", "ports: [{port: 81}]"));
    expect(&scratch, "web.yaml", 0, &["target-port-undeclared web.yaml:4"]);
    assert_eq!(hook(&scratch, "bad.yaml").0, 1);
}

#[test]
fn a_deny_in_the_config_replaces_the_hooks_own() {
    let scratch = Scratch::committed(&[("app/web.yaml", &web())]);
    scratch.write("app/site.yaml", ingress("site", "web", 81));
    for (config, status) in [
        ("deny: []", 0),
        ("deny: [exposed]", 0),
        ("paths: {app/: {deny: []}}", 0),
        ("paths: {other/: {deny: []}}", 1),
        ("platform: gke", 1),
    ] {
        scratch.write(".render-config.yaml", config);
        assert_eq!(hook(&scratch, "app/site.yaml").0, status, "{config}");
    }
    expect(&scratch, "app/site.yaml --ignore service-port-missing", 0, &[]);
}

#[test]
fn a_change_is_stopped_for_what_it_breaks_in_another_file() {
    for site in ["app/site.yaml", "app/routes/site.yaml"] {
        let scratch = Scratch::committed(&[("app/web.yaml", &web()), (site, &ingress("site", "web", 80))]);
        scratch.write("app/web.yaml", service("web", "ports: [{port: 8080}]"));
        expect(&scratch, "app/web.yaml", 1, &[&format!("service-port-missing {site}:4")]);
    }
    let scratch = Scratch::committed(&[("web.yaml", &web()), ("site.yaml", &ingress("site", "web", 80))]);
    scratch.write("web.yaml", service("web-svc", "ports: [{port: 80}]"));
    expect(&scratch, "web.yaml", 1, &["service-missing site.yaml:4"]);
}

#[test]
fn a_file_that_is_moved_or_deleted_is_missed_by_the_build_that_lists_it() {
    for (edit, named) in
        [("git mv app/web.yaml other/", "other/web.yaml"), ("rm app/web.yaml", "other/pod.yaml")]
    {
        let listing = ("app/kustomization.yaml", "resources: [web.yaml]\n");
        let scratch = Scratch::committed(&[listing, ("app/web.yaml", &web()), ("other/pod.yaml", POD)]);
        scratch.shell(edit).ok();
        expect(&scratch, named, 1, &["kustomize-refuses app/kustomization.yaml:1"]);
        scratch.shell("rm -r app").ok();
        expect(&scratch, named, 0, &[]);
    }
}

#[test]
fn a_finding_is_old_only_in_the_builds_that_had_it() {
    let scratch = Scratch::committed(&[("spec.yaml", DATABASE)]);
    expect(&scratch, "spec.yaml", 0, &["public-datastore spec.yaml:2"]);
    scratch.write("spec.yaml", DATABASE.replace("private", "public"));
    assert_eq!(hook(&scratch, "spec.yaml").0, 1);
    let new = scratch.render(&["check", ".", "--from", "HEAD", "-o", "json"]).lines();
    assert_eq!(Vec::from_iter(new.iter().flat_map(|one| items(&one["builds"]))), ["spec.yaml:prod"]);
}

#[test]
fn each_side_reads_its_own_config() {
    let files =
        [("a/web.yaml", &*web()), ("b/web.yaml", &web()), ("b/site.yaml", &ingress("site", "web", 81))];
    for (old, new, brought) in [
        ("exclude: [b/]", "", "service-port-missing b/site.yaml:4"),
        ("ignore: [service-port-missing]", "", "service-port-missing b/site.yaml:4"),
        ("", "together: true", "duplicate-service b/web.yaml:3"),
    ] {
        let scratch = Scratch::committed(&[&files[..], &[(".render-config.yaml", old)]].concat());
        scratch.write(".render-config.yaml", new);
        assert_eq!(scratch.render(&["check", ".", "--from", "HEAD", "-o", "json"]).findings(), [brought]);
        assert_eq!(hook(&scratch, ".render-config.yaml").0, 1, "{old} to {new}");
    }
}

/// Loose files, specs, a base with overlays and links to all of these, with few names and ports between them.
fn random_repository(random: &mut fastrand::Rng) -> Scratch {
    let object = |random: &mut fastrand::Rng| {
        let (name, port) = (random.choice(["web", "api", "wbe"]).unwrap(), random.choice([80, 81]).unwrap());
        let node_port = random.u16(30000..30003);
        match random.u8(..8) {
            0 | 1 => service(name, &format!("ports: [{{port: {port}}}]")),
            2 => service(name, &format!("type: NodePort, ports: [{{port: {port}, nodePort: {node_port}}}]")),
            3 => service(name, "ports: [{port: 80, targetPort: http}]"),
            4 => service(name, "type: Nodeport, ports: [{port: 80}]"),
            5 => POD.replace("app: web", &format!("app: {name}")),
            _ => ingress(&format!("site-{}", random.u8(..)), name, port),
        }
    };
    let scratch = Scratch::new();
    scratch.git_init();
    let mut targets = vec!["base/one.yaml", "base/two.yaml"];
    let loose = ["a/one.yaml", "a/two.yaml", "a/below/one.yaml", "b/one.yaml", "b/two.yaml", "top.yaml"];
    targets.extend(loose.into_iter().filter(|_| random.u8(..3) > 0));
    targets.iter().for_each(|path| scratch.write(path, object(random)));
    scratch.write("base/kustomization.yaml", "resources: [one.yaml, two.yaml]\n");
    for overlay in ["dev", "prod"] {
        let base = random.choice(["../base", "../base", "../linked-base"]).unwrap();
        let more = random.choice([
            "",
            "namespace: shop\n",
            "namePrefix: x-\n",
            "patches: [{target: {kind: Service}, path: patch.yaml}]\n",
        ]);
        scratch.write(
            &format!("{overlay}/kustomization.yaml"),
            format!("resources: [{base}, own.yaml]\n{}", more.unwrap()),
        );
        scratch.write(
            &format!("{overlay}/patch.yaml"),
            "- {op: replace, path: /spec/ports/0/port, value: 82}\n",
        );
        if random.u8(..4) == 0 {
            scratch.write(&format!("{overlay}/real.yml"), object(random));
            scratch.shell(&format!("ln -s real.yml {overlay}/own.yaml")).ok();
        } else {
            scratch.write(&format!("{overlay}/own.yaml"), object(random));
        }
    }
    if random.bool() {
        let (name, number) = (random.choice(["web", "db"]).unwrap(), random.u16(30000..30003));
        let component = format!("{name}: {{expose: node, ports: {{port: 80, nodePort: {number}}}}}");
        scratch.write("team/shared.yaml", format!("components: {{{component}}}\n"));
        scratch.write("team/spec.yaml", "include: [shared.yaml]\ncomponents: {cache: {ports: 6379}}\n");
    }
    let (target, link) = (random.choice(targets).unwrap(), random.choice(["a", "b", "c"]).unwrap());
    scratch
        .shell(&format!("ln -s base linked-base; mkdir -p {link}; ln -s ../{target} {link}/link.yaml"))
        .ok();
    let config =
        ["", "together: true", "paths: {a/: {together: true}}", "paths: {'[ab]/': {together: true}}"];
    scratch.write(".render-config.yaml", random.choice(config).unwrap());
    scratch
}

#[test]
fn changed_finds_all_that_a_full_check_finds_in_those_files() {
    let (mut random, mut compared) = (seeded(), BTreeSet::new());
    for _ in 0..case_count(40) {
        let scratch = random_repository(&mut random);
        let flags = if random.u8(..4) == 0 { &["--together"][..] } else { &[] };
        // A file may be named by any of its links.
        let real = |file: &str| scratch.path(file).canonicalize().unwrap();
        let findings = |arguments: &[&str]| {
            let found = scratch.render(&[&["check", "-o", "json"], flags, arguments].concat()).lines();
            BTreeSet::from_iter(found.iter().map(|one| {
                (real(one["file"].as_str().unwrap()), one["line"].as_u64(), one["code"].to_string())
            }))
        };
        let all = findings(&["."]);
        let mut files = scratch.files(".");
        files.retain(|file| !file.starts_with('.') && all.iter().any(|(path, ..)| *path == real(file)));
        let mut commits = Vec::from_iter(files.iter().map(|file| vec![file.as_str()]));
        commits.push(files.iter().map(String::as_str).filter(|_| random.bool()).collect());
        for changed in commits.into_iter().filter(|changed| !changed.is_empty()) {
            let found = findings(&[&["--changed"], &changed[..]].concat());
            for one in all.iter().filter(|(path, ..)| changed.iter().any(|file| real(file) == *path)) {
                let tree = || {
                    scratch
                        .shell("find * -type l -printf '%p -> %l\\n'; grep -r . * .render-config.yaml")
                        .stdout
                };
                assert!(found.contains(one), "{changed:?} {flags:?} misses {one:?} in\n{}", tree());
                compared.insert(one.2.clone());
            }
        }
    }
    assert!(compared.len() >= 8, "only {compared:?} were compared");
}
