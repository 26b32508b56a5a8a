//! `render check` beside `kustomize build` on real repositories: the folders in `RENDER_REPOSITORIES`.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::measure::{Job, RUNS, median, side_by_side};

/// Each folder with a kustomization, and the places that it lists. `None` stands for a remote one.
type Listed = BTreeMap<PathBuf, Vec<Option<PathBuf>>>;

fn kustomizations(repository: &Path) -> Listed {
    let files = ignore::Walk::new(repository).map(|entry| entry.unwrap().into_path());
    let read = |file: PathBuf| {
        let content: Value = serde_yaml::from_slice(&std::fs::read(&file).ok()?).ok()?;
        let folder = file.parent()?.to_owned();
        let entries = ["resources", "bases", "components"].map(|key| content[key].as_array());
        let entries = entries.into_iter().flatten().flatten().filter_map(Value::as_str);
        let listed = entries.map(|entry| folder.join(entry).canonicalize().ok()).collect();
        Some((folder, listed))
    };
    files
        .filter(|file| file.file_stem().is_some_and(|stem| stem == "kustomization"))
        .filter_map(read)
        .collect()
}

/// The kustomizations that no other lists. One with a remote base is left out, since it would time the network.
fn tops(all: &Listed) -> Vec<&PathBuf> {
    fn is_local(all: &Listed, place: &Path, depth: usize) -> bool {
        let mut listed = all.get(place).into_iter().flatten();
        depth < 20 && listed.all(|one| one.as_ref().is_some_and(|one| is_local(all, one, depth + 1)))
    }
    let listed = HashSet::<&PathBuf>::from_iter(all.values().flatten().flatten());
    all.keys().filter(|folder| !listed.contains(folder) && is_local(all, folder, 0)).collect()
}

pub fn run() {
    let recorded = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/kustomize/repos");
    let parent = std::env::var_os("RENDER_REPOSITORIES").map_or(recorded, PathBuf::from);
    let Ok(entries) = std::fs::read_dir(&parent) else {
        return println!("SKIPPED: {} is missing; set RENDER_REPOSITORIES", parent.display());
    };
    let mut repositories = Vec::from_iter(entries.map(|entry| entry.unwrap().path().canonicalize().unwrap()));
    repositories.sort();
    println!("| Repository | Tops | kustomize | render | Times as fast |\n|---|---|---|---|---|");
    let (mut sums, mut all_tops) = ([[0.0; 2]; RUNS], 0);
    for repository in &repositories {
        let all = kustomizations(repository);
        let builds = tops(&all).into_iter().map(|top| Job::new(top, "kustomize build"));
        let builds = Vec::from_iter(builds.filter(|build| build.output().status.success()));
        let mut check = Job::new(repository, "render check . --no-helm");
        check.status = check.output().status.code().filter(|status| *status < 2).unwrap();
        let runs: [[f64; 2]; RUNS] = std::array::from_fn(|_| {
            let [ours] = side_by_side([&check], 3);
            [ours.milliseconds, builds.iter().map(|build| build.time().as_secs_f64() * 1000.0).sum()]
        });
        row(&repository.file_name().unwrap().to_string_lossy(), builds.len(), runs);
        sums = std::array::from_fn(|run| [0, 1].map(|side| sums[run][side] + runs[run][side]));
        all_tops += builds.len();
    }
    row("all", all_tops, sums);
}

/// Each run has the milliseconds of `render`, and then of kustomize.
fn row(name: &str, tops: usize, runs: [[f64; 2]; RUNS]) {
    let [ours, theirs] = median(runs, |[ours, theirs]| theirs / ours);
    println!("| {name} | {tops} | {theirs:.0} ms | {ours:.1} ms | {:.0}× |", theirs / ours);
}
