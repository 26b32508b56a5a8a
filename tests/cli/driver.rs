//! What all commands share: one verdict on an input, and the library.

mod adoption;
mod builds;
mod git;
mod ownership;
mod reviews;

use std::collections::BTreeMap;

use crate::support::*;

/// Whether each of `render`, `check`, `report` and `diff` takes the file for valid.
fn verdicts(scratch: &Scratch, file: &str, environment: &[&str], renders: bool) -> Vec<(String, bool)> {
    let commands: [&[&str]; 4] = [&["check", file], &["report", file], &["diff", "none.yaml", file], &[file]];
    let verdict = |command: &&[&str]| {
        let run = scratch.render(&[command, environment].concat());
        assert!(matches!(run.code, 0 | 1), "{run:?}");
        (format!("{command:?}: {}{}", run.stdout, run.stderr), run.code == 0)
    };
    commands[..3 + usize::from(renders)].iter().map(verdict).collect()
}

#[test]
fn all_commands_agree_on_whether_an_input_is_valid() {
    let mut random = seeded();
    let mut seen = BTreeMap::new();
    for case in 0..case_count(150) {
        let scratch = Scratch::with(&[("none.yaml", &list([]))]);
        let component = |random: &mut fastrand::Rng| {
            let name = random.choice(["a", "b", "c", "d", "e", "F"]).unwrap();
            let more = random
                .choice(["", "", "", ", labels: {a: b}", ", tls: {secret: s}", ", sticky: 2d"])
                .unwrap();
            format!(
                "{name}: {{expose: node, ports: {{port: 80, nodePort: {}}}{more}}}",
                random.u32(30000..30006)
            )
        };
        let small = |random: &mut fastrand::Rng| {
            let environments = random.choice(["one: {}", "one: {}", "one: {}, two: {}", "two: {}"]).unwrap();
            format!(
                "platform: openshift\ncomponents: {{{}}}\nenvironments: {{{environments}}}\n",
                component(random)
            )
        };
        let (text, environment, is_spec) = match case % 3 {
            0 => ([small(&mut random), small(&mut random)].join("---\n"), vec!["-e", "one"], true),
            1 => {
                let spec = random::spec(&mut random);
                let first = documents(&spec)[0]["environments"]
                    .as_object()
                    .and_then(|all| all.keys().next().cloned());
                (spec, first.map_or(vec![], |name| vec!["-e", name.leak()]), true)
            }
            _ => {
                let mut service = || {
                    let name = random.choice(["a", "b", "c", "d", "E"]).unwrap();
                    let ports = format!("[{{port: 80, nodePort: {}}}]", random.u32(30000..30004));
                    format!(
                        "apiVersion: v1\nkind: Service\nmetadata: {{name: {name}}}\nspec: {{type: NodePort, ports: {ports}}}\n"
                    )
                };
                ([service(), service()].join("---\n"), vec![], false)
            }
        };
        scratch.write("spec.yaml", &text);
        let all = verdicts(&scratch, "spec.yaml", &environment, is_spec);
        assert!(all.iter().all(|(_, is_valid)| *is_valid == all[0].1), "{text}\n{all:#?}");
        *seen.entry((case % 3, all[0].1)).or_insert(0) += 1;
    }
    assert!(
        [(0, true), (0, false), (1, true), (2, true), (2, false)].iter().all(|kind| seen.contains_key(kind)),
        "{seen:?}"
    );
}

#[test]
fn empty_stdin_is_a_warning() {
    for text in ["", "\n---\n# Source: chart\n"] {
        assert_eq!(pipe(&["check", "-", "-o", "json"], text).findings(), ["empty-input <stdin>:1"]);
        assert_eq!(pipe(&["check", "-", "--deny", "warnings"], text).code, 1);
    }
    assert_eq!(pipe(&["check", "-", "-o", "json"], "kind: ConfigMap\n").ok(), "");
}

#[test]
fn specs_with_an_environment_each_are_refused_once_each() {
    let specs: Vec<String> = (0..300)
        .map(|n| format!("components: {{s{n}: {{ports: 80}}}}\nenvironments: {{e{n}: {{}}}}\n"))
        .collect();
    let scratch = Scratch::with(&[("spec.yaml", &specs.join("---\n"))]);
    assert!(scratch.render(&["spec.yaml", "-k", "out"]).fails(1).contains("and 200 more"));
    assert_eq!(scratch.render(&["check", "spec.yaml", "-o", "json"]).lines().len(), 300);
}

#[test]
fn the_library_checks_and_renders_files_in_memory() {
    let spec = "values: {port: 80, team: a}\ndefaults: {labels: {team: '{{ values.team }}'}}\ncomponents: {web: {ports: '{{ values.port }}'}}\nenvironments: {prod: {}}";
    let manifest = "apiVersion: v1\nkind: Service\nmetadata: {name: Db}\nspec: {clusterIP: None}\n";
    let project = render::Project::new()
        .file("app/spec.yaml", spec)
        .file("db.yaml", manifest)
        .file("prod.yaml", "port: 81");
    let project = project.environment("prod").values("prod.yaml").set("team", "shop");
    let rendered = project.render("app");
    assert!(
        rendered.yaml().is_some_and(|yaml| yaml.contains("port: 81") && yaml.contains("team: shop")),
        "{rendered:?}"
    );
    // A second run starts clean.
    for _ in 0..2 {
        let [found] = &project.check()[..] else { panic!() };
        assert_eq!((found.code(), found.file(), &manifest[found.range()]), ("invalid-name", "db.yaml", "Db"));
        assert_eq!((found.message().contains("`Db`"), found.help()), (true, "write `db`"));
    }
    let missing = project.render("nonesuch.yaml");
    assert!(missing.yaml().is_none() && missing.diagnostics()[0].message().contains("nonesuch.yaml"));
}
