//! Compares builds with kustomize's: recorded ones, those of public repositories, and random ones.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use serde_json::Value;

use super::{Tree, is_refused, overlays};
use crate::kustomize::{Build, FILE_NAMES, Role};
use crate::text::files::{Files, Listing};

/// The path if it exists. Otherwise says so past the test runner's capture, where `.ci/run` reads it.
fn or_skip(path: PathBuf, reason: &str) -> Option<PathBuf> {
    if path.exists() {
        return Some(path);
    }
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    std::io::stderr().write_all(format!("SKIPPED {test}: {reason}\n").as_bytes()).unwrap();
    None
}

fn shared(path: &str) -> Option<PathBuf> {
    let folder = std::env::var("RENDER_SHARED").unwrap_or_else(|_| "../shared".into());
    or_skip(
        Path::new(env!("CARGO_MANIFEST_DIR")).join(&folder).join(path),
        &format!("{folder}/{path} is missing"),
    )
}

pub fn kustomize() -> Option<PathBuf> {
    let program = std::env::var_os("RENDER_TOOLS").map(|tools| Path::new(&tools).join("bin/kustomize"));
    or_skip(program.unwrap_or_default(), "$RENDER_TOOLS has no bin/kustomize (see .ci/install-tools)")
}

/// What kustomize prints, or its error.
fn run(kustomize: &Path, folder: &Path) -> Result<String, String> {
    let output = Command::new(kustomize).arg("build").arg(folder).env("GOGC", "off").output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(text(&output.stderr).lines().last().unwrap_or_default().into())
    }
}

/// What kustomize makes of the folder `top` among these files.
pub fn run_on(
    kustomize: &Path,
    files: &[(impl AsRef<Path>, impl AsRef<[u8]>)],
    top: &str,
) -> Result<String, String> {
    let scratch = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = scratch.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    run(kustomize, &scratch.path().join(top))
}

/// Objects by identity, without what no rule reads: schemas, volumes and references to anything but a Service.
fn comparable(objects: impl Iterator<Item = Value>) -> BTreeMap<String, Value> {
    const KINDS: [&str; 8] = [
        "ConfigMap",
        "Secret",
        "Role",
        "ClusterRole",
        "RoleBinding",
        "ClusterRoleBinding",
        "HorizontalPodAutoscaler",
        "PersistentVolumeClaim",
    ];
    const KEYS: [&str; 13] = [
        "configMap",
        "configMapRef",
        "configMapKeyRef",
        "secretRef",
        "secretKeyRef",
        "secret",
        "secretName",
        "imagePullSecrets",
        "serviceAccountName",
        "claimName",
        "nfs",
        "versions",
        "validation",
    ];
    fn prune(value: &mut Value) {
        match value {
            Value::Object(map) => {
                map.retain(|key, _| !KEYS.contains(&key.as_str()));
                map.values_mut().for_each(prune);
                map.sort_keys();
            }
            Value::Array(items) => items.iter_mut().for_each(prune),
            _ => {}
        }
    }
    let kept = objects.filter(|object| object["kind"].as_str().is_some_and(|kind| !KINDS.contains(&kind)));
    kept.map(|mut object| {
        prune(&mut object);
        let metadata = &object["metadata"];
        (
            format!(
                "{} {} {} {}",
                object["apiVersion"], object["kind"], metadata["namespace"], metadata["name"]
            ),
            object,
        )
    })
    .collect()
}

pub fn difference(build: &Build, expected: Result<String, String>) -> Option<String> {
    let said = Vec::from_iter(build.diagnostics.iter().map(|diagnostic| &diagnostic.problem.message));
    let text = match expected {
        Err(_) if is_refused(build) => return None,
        Err(error) => return Some(format!("only kustomize refuses: {error}")),
        Ok(_) if is_refused(build) => return Some(format!("only the evaluator refuses: {said:?}")),
        Ok(_) if !build.gaps.is_empty() => return Some(format!("the build is incomplete: {:?}", build.gaps)),
        Ok(text) => text,
    };
    let theirs =
        comparable(serde_yaml::Deserializer::from_str(&text).map(|one| Value::deserialize(one).unwrap()));
    let ours = comparable(build.objects.iter().map(|object| object.root.to_json()));
    let name = theirs.keys().chain(ours.keys()).find(|name| theirs.get(*name) != ours.get(*name))?;
    let [theirs, ours] = [&theirs, &ours].map(|objects| objects.get(name).unwrap_or(&Value::Null));
    Some(format!("{name}\n  kustomize: {theirs}\n  evaluator: {ours}"))
}

#[track_caller]
fn assert_none(differences: &[String]) {
    assert!(differences.is_empty(), "{} differ:\n\n{}", differences.len(), differences.join("\n\n"));
}

fn tree_on_disk(folder: &Path) -> Tree {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().map(Result::unwrap);
    let paths = entries.map(ignore::DirEntry::into_path).filter(|path| path.is_file());
    Tree::of(paths.map(|path| (path.strip_prefix(folder).unwrap().to_owned(), std::fs::read(&path).unwrap())))
}

/// The folders that no kustomization lists, and the files that none names.
fn tops_and_loose_files(tree: &Tree) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let evaluator = tree.evaluator();
    let is_kustomization = |path: &PathBuf| FILE_NAMES.iter().any(|name| path.ends_with(name));
    let all = tree.files.list(Path::new(""), Listing::TREE).unwrap();
    let (kustomizations, mut loose): (Vec<_>, Vec<_>) = all.into_iter().partition(is_kustomization);
    let outlines = Vec::from_iter(kustomizations.iter().map(|file| evaluator.outline(file).unwrap()));
    let named: Vec<&(Role, PathBuf)> = outlines.iter().flat_map(|outline| &outline.paths).collect();
    let is_named = |path: &Path| named.iter().any(|(_, named)| named == path);
    let folders = kustomizations.iter().zip(&outlines).filter(|(_, outline)| !outline.is_component);
    let tops = folders
        .map(|(file, _)| file.parent().unwrap().to_owned())
        .filter(|folder| !is_named(folder))
        .collect();
    loose.retain(|file| !is_named(file));
    (tops, loose)
}

#[test]
fn each_recorded_case_builds_or_is_refused_as_by_kustomize() {
    let Some(cases) = shared("kustomize/cases.jsonl") else { return };
    let (cases, mut differences) = (std::fs::read_to_string(cases).unwrap(), Vec::new());
    for line in cases.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let tree = Tree::of(
            case["files"].as_object().unwrap().iter().map(|(path, text)| (path, text.as_str().unwrap())),
        );
        let expected = case["built"].as_str().map(String::from).ok_or(case["error"].to_string());
        let build = tree.build(case["root"].as_str().unwrap());
        differences
            .extend(difference(&build, expected).map(|difference| format!("{}: {difference}", case["id"])));
    }
    assert_none(&differences);
    assert!(cases.lines().count() >= 154);
}

#[test]
fn each_top_of_the_public_repositories_builds_as_by_kustomize() {
    let (Some(repositories), Some(kustomize)) = (shared("kustomize/repos"), kustomize()) else { return };
    let tree = tree_on_disk(&repositories);
    let (evaluator, (tops, _)) = (tree.evaluator(), tops_and_loose_files(&tree));
    let compare = |top: &PathBuf| {
        let difference = difference(&evaluator.build(top), run(&kustomize, &repositories.join(top)))?;
        Some(format!("{}: {difference}", top.display()))
    };
    assert_none(&Vec::from_iter(tops.iter().filter_map(compare)));
    assert!(tops.len() >= 62, "only {} tops", tops.len());
}

#[test]
fn no_trap_fires_on_repositories_that_work() {
    let broken = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recorded/broken-repos");
    let mended = std::fs::read_dir(broken).unwrap().map(|case| case.unwrap().path().join("good"));
    let mut findings = Vec::new();
    for folder in mended.filter(|folder| folder.is_dir()).chain(shared("kustomize/repos")) {
        let tree = tree_on_disk(&folder);
        let (evaluator, (tops, loose)) = (tree.evaluator(), tops_and_loose_files(&tree));
        let in_builds = tops.iter().flat_map(|top| evaluator.build(top).diagnostics);
        for found in in_builds.chain(loose.iter().filter_map(|file| evaluator.unlisted(file))) {
            findings.push(format!(
                "{}/{}: {}",
                folder.display(),
                tree.line(found.span),
                found.problem.message
            ));
        }
    }
    assert_none(&findings);
}

/// `RENDER_CASES` overlays, from the seed `RENDER_SEED` on. Each has its own seed, to be run again alone.
#[test]
fn random_overlays_build_or_are_refused_as_by_kustomize() {
    let Some(kustomize) = kustomize() else { return };
    let setting = |name, default: u64| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, count) = (setting("RENDER_SEED", 1), setting("RENDER_CASES", 300));
    let (mut differences, mut built) = (Vec::new(), 0);
    for seed in first..first + count {
        let files = overlays::random(seed);
        let expected = run_on(&kustomize, &Vec::from_iter(files.clone()), overlays::TOP);
        built += u64::from(expected.is_ok());
        if let Some(difference) = difference(&Tree::of(files.clone()).build(overlays::TOP), expected) {
            let shown: String = files.iter().map(|(path, text)| format!("# file: {path}\n{text}")).collect();
            println!("{shown}seed {seed}: {difference}\n");
            differences.push(format!("seed {seed}: {difference}"));
        }
    }
    println!(
        "kustomize built {built} of {count} overlays and refused the rest; {} differ",
        differences.len()
    );
    assert_none(&differences);
    assert!(built >= count / 2, "only {built} of {count} overlays were valid");
}
