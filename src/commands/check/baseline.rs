//! `check --from`: tells the diagnostics that a revision already has from the new ones.

use std::hash::Hash;
use std::path::PathBuf;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::Scope;
use crate::project::{Build, Error, Paths, Run, discover};
use crate::rules::collisions::Claim;
use crate::text::Diagnostic;
use crate::text::diagnostic::BuildName;
use crate::text::files::{Files, Listing};

/// The paths to check at the revision. A hook names a moved file by its new path alone, so with a new file, those
/// that are gone since the revision are checked too.
pub fn paths_at(revision: &dyn Files, today: &dyn Files, scope: Scope) -> Result<Vec<PathBuf>, Error> {
    let (mut paths, new): (Vec<PathBuf>, Vec<PathBuf>) =
        scope.paths.iter().cloned().partition(|path| revision.is_file(path) || revision.is_folder(path));
    if scope.reading == Paths::Changed
        && let Some(root) = new.iter().find_map(|path| today.git_root(path))
    {
        let gone =
            discover::walk(revision, &root, Listing::TREE)?.into_iter().filter(|path| !today.is_file(path));
        paths.extend(gone.map(|path| pathdiff::diff_paths(&path, today.working_folder()).unwrap_or(path)));
    }
    Ok(paths)
}

/// The findings of one side, none of them merged yet, so that each is about one Service in one build.
pub struct Findings<'a> {
    pub run: &'a Run<'a>,
    pub diagnostics: &'a [Diagnostic],
}

/// A build, as both sides know it.
type Place = (PathBuf, [Option<String>; 3]);

/// What a finding says, wherever its line has moved to.
type Substance<'d> = (&'static str, Option<&'d str>, &'d str);

impl<'a> Findings<'a> {
    /// Each finding's substance and build, with its positions: a file that is read twice gives its findings twice.
    fn distinct(&self) -> Vec<(Substance<'a>, Option<Place>, Vec<usize>)> {
        let mut all: IndexMap<_, Vec<usize>> = IndexMap::new();
        for (position, one) in self.diagnostics.iter().enumerate() {
            let substance =
                (one.problem.rule.code, one.context().service.as_deref(), one.problem.message.as_str());
            let build = one.context().builds.first().map(|build| place(self.run, build));
            all.entry((substance, build, one.span)).or_default().push(position);
        }
        all.into_iter().map(|((substance, build, _), positions)| (substance, build, positions)).collect()
    }
}

fn place(run: &Run, build: &BuildName) -> Place {
    (run.files.absolute(&build.location), [&build.environment, &build.cluster, &build.app].map(Option::clone))
}

/// For each of today's findings, whether it is new. An old finding accounts for one of today's in its own build, or
/// in any if its Service has left that build, since files move too. `builds` are today's.
pub fn are_new(today: &Findings, builds: &[Build], old: &Findings) -> Vec<bool> {
    let mut in_build: HashMap<_, usize> = HashMap::default();
    for (substance, build, _) in old.distinct() {
        *in_build.entry((substance, build)).or_default() += 1;
    }
    let mut new = today.distinct();
    new.retain(|(substance, build, _)| !take(&mut in_build, &(*substance, build.clone())));

    let mut present: HashMap<Place, HashSet<String>> = HashMap::default();
    for build in builds {
        let services = build.claims.iter().flatten().map(Claim::id);
        present.entry(place(today.run, &build.name)).or_default().extend(services);
    }
    // Nothing moves from one declared cluster to another.
    let cluster = |build: &Option<Place>| build.as_ref().and_then(|(_, [_, cluster, _])| cluster.clone());
    let mut moved: HashMap<(Substance, Option<String>), usize> = HashMap::default();
    for ((substance, build), number) in in_build {
        let services = build.as_ref().and_then(|build| present.get(build));
        if !services.is_some_and(|services| substance.1.is_none_or(|service| services.contains(service))) {
            *moved.entry((substance, cluster(&build))).or_default() += number;
        }
    }
    new.retain(|(substance, build, _)| {
        !take(&mut moved, &(*substance, cluster(build))) && !take(&mut moved, &(*substance, None))
    });
    let mut are_new = vec![false; today.diagnostics.len()];
    new.into_iter().flat_map(|(.., positions)| positions).for_each(|position| are_new[position] = true);
    are_new
}

/// Takes one from the count of `key`, and gives whether there was one.
fn take<K: Hash + Eq>(counts: &mut HashMap<K, usize>, key: &K) -> bool {
    counts.get_mut(key).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
}
