//! Finds the builds that come or go only because something else lists or excludes their files.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::side::{Side, has_changed};
use crate::kustomize::FILE_NAMES;

/// Fills in `idle` on both sides.
pub fn mark<'a>(old: &mut Side<'a>, new: &mut Side<'a>) {
    (old.idle, new.idle) = (of(old, new), of(new, old));
}

/// The paths of a side's loose files, and of its builds outside declared clusters.
fn places(side: &Side) -> HashSet<PathBuf> {
    let builds =
        side.project.builds.iter().filter(|build| build.deployed.is_none()).map(|build| build.path());
    builds.chain(side.project.loose_files(&side.run)).map(|path| side.inside(path)).collect()
}

fn of(side: &Side, other: &Side) -> HashSet<PathBuf> {
    let (own, others) = (places(side), places(other));
    let mut idle: HashSet<PathBuf> = own.difference(&others).cloned().collect();
    if idle.is_empty() {
        return idle;
    }
    // The files that the other side's kustomizations use, each with whether one of those is on both sides.
    let mut used: HashMap<PathBuf, bool> = HashMap::default();
    let mut deployed = HashSet::default();
    for build in &other.project.builds {
        let lasts = own.contains(&other.inside(build.path()));
        for input in build.evaluation.iter().flat_map(|evaluation| &evaluation.inputs) {
            *used.entry(other.inside(&input.path)).or_default() |= lasts;
            deployed.extend(build.deployed.as_ref().map(|_| other.inside(&input.path)));
        }
    }
    let inputs: HashMap<PathBuf, Vec<PathBuf>> = HashMap::from_iter(
        side.project.builds.iter().filter(|build| build.deployed.is_none()).filter_map(|build| {
            let inputs = build.evaluation.as_ref()?.inputs.iter();
            Some((side.inside(build.path()), inputs.map(|input| side.inside(&input.path)).collect()))
        }),
    );
    let is_excluded = |inside: &Path| {
        let (path, run) = (other.path_of(inside), &other.run);
        run.config.excludes(run.files, &path)
    };
    let is_same = |file: &Path| !has_changed(side, other, file);
    idle.retain(|place| match inputs.get(place) {
        // What a cluster gets on the other side alone comes or goes in that cluster.
        _ if deployed.contains(place)
            || FILE_NAMES.iter().any(|name| deployed.contains(&place.join(name))) =>
        {
            true
        }
        Some(files) => {
            files.iter().all(|file| (used.contains_key(file) || is_excluded(file)) && is_same(file))
        }
        // A new kustomization of loose files deploys the same as before.
        None => (used.get(place) == Some(&true) || is_excluded(place)) && is_same(place),
    });
    idle
}
