//! Pairs the objects of both sides that are not Services, and leaves out those that stay as they are.

use std::hash::{BuildHasher, Hash};
use std::path::PathBuf;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use super::fields::{self, Difference, Fields};
use super::files::Changed;
use crate::commands::diff::side::Side;
use crate::commands::diff::version::Key;
use crate::kube::{self, ServiceView};
use crate::parallel;
use crate::project::unjudged::{Coverage, Document, table};
use crate::project::{Build, BuildKind};
use crate::text::Sources;
use crate::text::yaml::Node;

/// An object on one side.
pub struct Entry<'d> {
    pub document: &'d Document<'d>,
    /// 0 for OLD, and 1 for NEW.
    pub side: usize,
    pub sources: &'d Sources,
    /// As [`Side::inside`] gives it.
    pub file: PathBuf,
    /// What it can share a cluster with. All loose files count as one.
    pub scope: Scope<'d>,
    /// Stands for its fields.
    digest: u64,
}

/// A declared cluster or a kustomization's folder, or else a spec's environment.
pub type Scope<'d> = (Option<Key>, Option<&'d str>);

impl<'d> Entry<'d> {
    /// `HelmRelease shop/redis`.
    pub fn title(&self) -> String {
        let id = kube::id(self.document.namespace(), self.document.name());
        format!("{} {id}", self.document.noun()).trim_end().into()
    }

    fn identity(&self) -> (&'d str, &'d str, &'d str, &'d str) {
        let document = self.document;
        (table::group(&document.root), document.kind(), document.namespace(), document.name())
    }
}

/// An object that comes, goes or changes.
pub struct Pair<'d> {
    pub old: Option<Entry<'d>>,
    pub new: Option<Entry<'d>>,
}

impl<'d> Pair<'d> {
    /// The new one, if there is one.
    pub fn either(&self) -> &Entry<'d> {
        self.new.as_ref().or(self.old.as_ref()).expect("a pair has an object")
    }

    /// How it differs in the fields that `view` gives.
    pub fn compare(&self, view: impl Fn(&Node, &Sources) -> Fields) -> Option<Difference> {
        let fields = |entry: &Entry| view(&entry.document.root, entry.sources);
        let words = match (&self.old, &self.new) {
            (Some(old), Some(new)) => return fields(old).changes_to(&fields(new)),
            (Some(_), None) => "is removed",
            (None, _) => "is added",
        };
        Some(Difference { words: words.into(), places: Vec::new() })
    }
}

/// The objects of each side, but for those of the loose files that are the same on both.
pub fn read<'p>(sides: [&'p Side; 2], changed: &mut Changed) -> [Vec<Document<'p>>; 2] {
    let loose = sides.map(|side| side.project.loose_files(&side.run));
    let inside = [0, 1].map(|at| HashSet::from_iter(loose[at].iter().map(|path| sides[at].inside(path))));
    [0, 1].map(|at| {
        let (side, mut files) = (sides[at], loose[at].clone());
        files.retain(|path| {
            let path = side.inside(path);
            (changed.all.contains(&path) || !inside[1 - at].contains(&path)) && !side.idle.contains(&path)
        });
        let read = side.project.read_loose(&side.run, &files);
        for path in
            read.unreadable.iter().map(|path| side.inside(path)).filter(|path| changed.all.contains(path))
        {
            changed.opaque.entry(path).or_insert("template or malformed file");
        }
        let mut documents = side.project.built_documents();
        documents.retain(|document| !document.build.is_some_and(|build| side.is_idle(build)));
        documents.extend(read.documents);
        documents
    })
}

/// Whether all that a side has came from a cluster. Then it holds only the kinds that were asked for.
fn is_dump(side: &Side) -> bool {
    let mut services = side.project.services().peekable();
    services.peek().is_some()
        && services.all(|object| object.service.is_dump())
        && side.project.builds.iter().all(|build| build.kind == BuildKind::Loose)
}

pub fn pair<'d>(
    sides: [&'d Side; 2],
    documents: &'d [Vec<Document<'d>>; 2],
    are_clusters: bool,
) -> Vec<Pair<'d>> {
    let [mut old, mut new] = [0, 1].map(|at| {
        let side = sides[at];
        let dumped =
            is_dump(sides[1 - at]).then(|| HashSet::from_iter(documents[1 - at].iter().map(Document::kind)));
        let compared = documents[at].iter().filter(|document| {
            document.coverage != Coverage::Harmless
                && dumped.as_ref().is_none_or(|kinds| kinds.contains(document.kind()))
        });
        parallel::each(&Vec::from_iter(compared), |&document| {
            let sources = &*side.run.sources;
            let values = fields::written(&document.root, sources).0;
            let values = Vec::from_iter(values.iter().map(|(path, (value, _))| (path, value)));
            let key = document.build.and_then(|build| side.scope(build));
            let environment = document.build.and_then(|build| build.environment()).filter(|_| key.is_none());
            Entry {
                document,
                side: at,
                sources,
                file: side.inside(&document.file),
                scope: if are_clusters { (None, None) } else { (key, environment) },
                digest: FixedState::default().hash_one(values),
            }
        })
    });
    take_alike(&mut old, &mut new, |one| Some((one.identity(), one.scope.clone(), one.digest)));
    let mut pairs =
        take_alike(&mut old, &mut new, |one| Some((one.identity(), one.scope.clone(), one.file.clone())));
    pairs.extend(take_alike(&mut old, &mut new, |one| Some((one.identity(), one.scope.clone()))));
    // Two kustomizations may go to two clusters, so an object is followed only into or out of a loose file.
    for side in [0, 1] {
        let likeness = |one: &Entry<'d>| {
            (one.document.build.is_some_and(Build::is_kustomization) == (one.side == side))
                .then(|| one.identity())
        };
        pairs.extend(take_alike(&mut old, &mut new, likeness));
    }
    pairs.extend(old.into_iter().map(|old| Pair { old: Some(old), new: None }));
    pairs.extend(new.into_iter().map(|new| Pair { old: None, new: Some(new) }));
    pairs
}

/// Takes out the objects that have a partner of the same `likeness`.
fn take_alike<'d, L: Hash + Eq>(
    old: &mut Vec<Entry<'d>>,
    new: &mut Vec<Entry<'d>>,
    likeness: impl Fn(&Entry<'d>) -> Option<L>,
) -> Vec<Pair<'d>> {
    let mut waiting: HashMap<L, Vec<usize>> = HashMap::default();
    for (position, one) in old.iter().enumerate().rev() {
        likeness(one).into_iter().for_each(|key| waiting.entry(key).or_default().push(position));
    }
    let (mut left, mut pairs) = (Vec::from_iter(old.drain(..).map(Some)), Vec::new());
    for one in std::mem::take(new) {
        match likeness(&one).and_then(|key| waiting.get_mut(&key)?.pop()) {
            Some(position) => pairs.push(Pair { old: left[position].take(), new: Some(one) }),
            None => new.push(one),
        }
    }
    old.extend(left.into_iter().flatten());
    pairs
}
