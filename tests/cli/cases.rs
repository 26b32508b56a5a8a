//! Each file in `tests/cases` is run, and what the user would see is compared with its snapshot.
//!
//! A case starts with its commands, as `# $ render …` lines. `# file: NAME` starts each of its files.

use std::collections::HashSet;
use std::path::Path;

use crate::support::*;

pub struct Case {
    name: String,
    commands: Vec<String>,
    pub files: Vec<(String, String)>,
}

impl Case {
    fn read(path: &Path) -> Self {
        let text = std::fs::read_to_string(path).unwrap();
        let mut parts = text.split("# file: ");
        let head = parts.next().unwrap();
        Self {
            name: path.file_stem().unwrap().to_str().unwrap().into(),
            commands: head.lines().filter_map(|line| line.strip_prefix("# $ ")).map(Into::into).collect(),
            files: parts
                .map(|part| part.split_once('\n').unwrap())
                .map(|(name, text)| (name.into(), text.into()))
                .collect(),
        }
    }

    /// Each command, with what it prints and its exit status.
    fn transcript(&self) -> String {
        let scratch = Scratch::new();
        for (name, text) in &self.files {
            scratch.write(name, text);
        }
        let show = |command: &String| {
            let run = scratch.shell(&format!("exec 2>&1; {command}"));
            format!("$ {command}\n{}[exit {}]\n\n", run.stdout, run.code)
        };
        self.commands.iter().map(show).collect()
    }
}

pub fn all() -> Vec<Case> {
    let mut paths: Vec<_> =
        std::fs::read_dir(project("tests/cases")).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().map(|path| Case::read(path)).collect()
}

pub fn assert_snapshot(name: &str, shown: &str) {
    insta::with_settings!({snapshot_path => "../../snapshots", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, shown);
    });
}

/// The code of the diagnostic that starts on this line, for a terminal or for GitHub.
fn reported_code(line: &str) -> Option<&str> {
    if line.starts_with("::error ") || line.starts_with("::warning ") {
        return Some(line.split_once("title=")?.1.split_once("::")?.0);
    }
    let heading = line.trim_start();
    let rest = heading.strip_prefix("error[").or(heading.strip_prefix("warning["))?;
    Some(rest.split_once("]: ")?.0)
}

/// Makes a test of each case, so that `cargo test --test cli cases::diff_routes` runs `diff-routes.yaml` alone.
macro_rules! cases {
    ($($name:ident)+) => {
        const TESTED: &[&str] = &[$(stringify!($name)),+];
        $(
            #[test]
            fn $name() {
                let case = Case::read(&project(&format!("tests/cases/{}.yaml", stringify!($name).replace('_', "-"))));
                if !case.name.starts_with("helm") || tool("bin/helm").is_some() {
                    assert_snapshot(&case.name, &case.transcript());
                }
            }
        )+
    };
}

cases! {
    annotations
    apply
    argo
    bare_metal
    config
    controllers
    diff
    diff_hazards
    diff_routes
    diff_unjudged
    dumps
    empty_stdin
    flux
    gateways
    generated
    hops
    helm
    kubectl_syntax
    kustomize_output
    kustomize_reading
    kustomize_traps
    lost_protections
    manifest_mistakes
    other_kinds
    policies
    platform_traps
    references
    route_mistakes
    routes
    spec_environments
    spec_intent
    spec_layers
    spec_mistakes
    spec_protections
    versions
    workloads
}

#[test]
fn each_case_is_a_test() {
    let mut names = Vec::from_iter(all().iter().map(|case| case.name.replace('-', "_")));
    names.retain(|name| !TESTED.contains(&name.as_str()));
    assert!(names.is_empty(), "add {names:?} to `cases!` in {}", file!());
}

#[test]
fn each_rule_is_reported_in_a_case() {
    let snapshot =
        |case: &Case| std::fs::read_to_string(project(&format!("snapshots/{}.snap", case.name))).unwrap();
    let (snapshots, mut reported) = (Vec::from_iter(all().iter().map(snapshot)), HashSet::new());
    for step in snapshots
        .iter()
        .flat_map(|shown| shown.splitn(3, "---\n").last())
        .flat_map(|shown| shown.split("]\n\n$ "))
    {
        // `explain` prints a rule's heading too, without the rule having fired.
        if !step.lines().next().is_some_and(|command| command.contains("render explain")) {
            reported.extend(step.lines().filter_map(reported_code));
        }
    }
    let rules = pipe(&["explain"], "").ok();
    let codes = rules.lines().map(|line| line.split(' ').next().unwrap());
    let missing: Vec<&str> = codes.filter(|code| !reported.contains(code)).collect();
    assert!(missing.is_empty(), "no case in tests/cases reports {missing:?}");
}
