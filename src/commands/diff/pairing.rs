//! Which old Services each set of new ones is applied over.

use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::attached::Attached;
use super::handovers::{self, Giver};
use super::traffic::{Absent, Context, Followed};
use crate::kube::{Cluster, ServiceView};
use crate::project::{Build, BuildKind, Project, Run};
use crate::rules::holdings::Held;
use crate::rules::object::ServiceObject;
use crate::text::diagnostic::BuildName;
use crate::text::files::normalized;

/// OLD or NEW.
pub struct Side<'a> {
    pub run: Run<'a>,
    /// The path that the user gave for it.
    pub root: &'a Path,
    pub project: Project,
    pub followed: Followed,
    /// The builds and loose files that only this side has, though no file of theirs has changed: a base that no
    /// overlay lists any longer, say. Nothing is known to deploy them.
    pub idle: HashSet<PathBuf>,
}

impl<'a> Side<'a> {
    pub fn new(run: &Run<'a>, root: &'a Path, project: Project) -> Self {
        Self { run: run.clone(), root, project, followed: Followed::default(), idle: HashSet::default() }
    }

    /// A path of this side, in a form that the other side's is equal to.
    pub fn inside(&self, path: &Path) -> PathBuf {
        let [path, root] = [path, self.root].map(|path| self.run.files.absolute(path));
        pathdiff::diff_paths(&path, root).unwrap_or(path)
    }

    /// The reverse of [`Side::inside`].
    pub fn path_of(&self, inside: &Path) -> PathBuf {
        normalized(&self.root.join(inside))
    }

    pub fn is_idle(&self, path: &Path) -> bool {
        !self.idle.is_empty() && self.idle.contains(&self.inside(path))
    }

    pub fn key(&self, build: &Build) -> Key {
        Key { path: self.inside(build.path()), environment: build.name.environment.clone() }
    }
}

/// One cluster, before and after.
#[derive(Default)]
pub struct Pair {
    pub old: Vec<Member>,
    pub new: Vec<Member>,
    pub cluster: Cluster,
    /// By the `namespace/name` that their routes give.
    pub absent: IndexMap<String, AbsentService>,
    /// What the new Services take from those of other files.
    pub handed_over: HashMap<Held, Giver>,
    /// The Services that one side has and cannot judge.
    unjudged: HashSet<String>,
    /// Why each side is incomplete.
    gaps: [HashSet<String>; 2],
}

pub struct Member {
    pub object: ServiceObject,
    pub build: Arc<BuildName>,
    pub context: Context,
}

/// A Service that routes lead to, and that their build does not have.
pub struct AbsentService {
    pub build: Arc<BuildName>,
    pub old: Attached,
    pub new: Attached,
}

impl Pair {
    fn add_build(&mut self, build: &Build, is_new: bool) {
        if is_new && (build.kind == BuildKind::Spec || self.new.is_empty()) {
            self.cluster = build.cluster.clone();
        }
        if let Some(evaluation) = &build.evaluation {
            self.unjudged.extend(evaluation.unjudged_services.iter().cloned());
            self.gaps[usize::from(is_new)].extend(evaluation.gaps.iter().map(|gap| gap.reason.clone()));
        }
    }

    fn add_absent(&mut self, absent: Absent, build: &Build, is_new: bool) {
        let service = self.absent.entry(absent.service).or_insert_with(|| AbsentService {
            build: Arc::clone(&build.name),
            old: Attached::default(),
            new: Attached::default(),
        });
        let side = if is_new { &mut service.new } else { &mut service.old };
        side.ways.extend(absent.attached.ways);
        side.objects.extend(absent.attached.objects);
    }

    /// Leaves out what cannot be compared. A Service that NEW seems to lack may lie in a part that it cannot evaluate.
    fn without_unknowns(mut self) -> Self {
        if !self.gaps[1].is_subset(&self.gaps[0]) {
            let kept: HashSet<String> = self.new.iter().map(|member| member.object.service.id()).collect();
            self.old.retain(|member| kept.contains(&member.object.service.id()));
            self.absent.retain(|_, service| !service.new.is_empty());
        }
        if !self.unjudged.is_empty() {
            for side in [&mut self.old, &mut self.new] {
                side.retain(|member| !self.unjudged.contains(&member.object.service.id()));
            }
        }
        self
    }
}

fn take_members(build: &mut Build, contexts: Vec<Context>) -> impl Iterator<Item = Member> {
    let services = std::mem::take(&mut build.objects.services).into_iter().zip(contexts);
    services.map(|(object, context)| Member { object, build: Arc::clone(&build.name), context })
}

/// Takes each side for one cluster.
pub fn whole<'a>(old: &mut Side<'a>, new: &mut Side<'a>) -> Vec<Pair> {
    let mut pair = Pair::default();
    for (is_new, side) in [(true, new), (false, old)] {
        let Followed { services, absent } = std::mem::take(&mut side.followed);
        for (build, contexts) in side.project.builds.iter_mut().zip(services) {
            pair.add_build(build, is_new);
            let members = if is_new { &mut pair.new } else { &mut pair.old };
            members.extend(take_members(build, contexts));
        }
        for absent in absent {
            let build = &side.project.builds[absent.build];
            pair.add_absent(absent, build, is_new);
        }
    }
    vec![pair.without_unknowns()]
}

/// What tells a build on both sides.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Key {
    path: PathBuf,
    environment: Option<String>,
}

/// Pairs builds by path and environment. A Service that only moved to another file is followed there.
pub fn by_path<'a>(old: &mut Side<'a>, new: &mut Side<'a>) -> Vec<Pair> {
    let (absent_moves, moves) = (moves(old, new, Placed::absent), moves(old, new, Placed::services));
    let skipped: HashSet<PathBuf> =
        new.project.inventory.skipped.iter().map(|file| new.inside(&file.path)).collect();
    let mut pairs: IndexMap<Key, Pair> = IndexMap::new();
    for (is_new, side) in [(true, new), (false, old)] {
        let keys = Vec::from_iter(side.project.builds.iter().map(|build| side.key(build)));
        let Followed { services, absent } = std::mem::take(&mut side.followed);
        for ((own, build), contexts) in keys.iter().zip(&mut side.project.builds).zip(services) {
            pairs.entry(own.clone()).or_default().add_build(build, is_new);
            for member in take_members(build, contexts).filter(|_| !side.idle.contains(&own.path)) {
                let id = member.object.service.id();
                if is_new {
                    pairs[own].new.push(member);
                } else {
                    let key = moves.get(&(own.clone(), id)).unwrap_or(own);
                    pairs[key].old.push(member);
                }
            }
        }
        for absent in absent.into_iter().filter(|absent| !side.idle.contains(&keys[absent.build].path)) {
            let (own, build) = (&keys[absent.build], &side.project.builds[absent.build]);
            let key = absent_moves.get(&(own.clone(), absent.service.clone())).unwrap_or(own);
            pairs[key].add_absent(absent, build, is_new);
        }
    }
    for (_, pair) in pairs.iter_mut().filter(|(key, _)| skipped.contains(&key.path)) {
        pair.gaps[1].insert("a part of the file was skipped".into());
    }
    let (paths, mut pairs): (Vec<PathBuf>, Vec<Pair>) =
        pairs.into_iter().map(|(key, pair)| (key.path, pair.without_unknowns())).unzip();
    handovers::find(&mut pairs, &paths);
    pairs
}

/// A Service in a build.
struct Placed {
    key: Key,
    id: String,
    is_in_kustomization: bool,
}

impl Placed {
    fn absent(side: &Side) -> Vec<Self> {
        let placed = |absent: &Absent| {
            let build = &side.project.builds[absent.build];
            Self {
                key: side.key(build),
                id: absent.service.clone(),
                is_in_kustomization: build.kind == BuildKind::Kustomization,
            }
        };
        side.followed.absent.iter().map(placed).collect()
    }

    fn services(side: &Side) -> Vec<Self> {
        let in_build = |build: &Build| {
            let (key, is_in_kustomization) = (side.key(build), build.kind == BuildKind::Kustomization);
            Vec::from_iter(build.services().map(|object| Self {
                key: key.clone(),
                id: object.service.id(),
                is_in_kustomization,
            }))
        };
        side.project.builds.iter().flat_map(in_build).collect()
    }

    fn folder(&self) -> Option<&Path> {
        if self.is_in_kustomization { Some(&self.key.path) } else { self.key.path.parent() }
    }
}

/// The Services that left one place and turned up in exactly one other: in the same folder, or else anywhere. Two
/// kustomizations may go to two clusters, so nothing is followed from one to another.
fn moves(old: &Side, new: &Side, placed: fn(&Side) -> Vec<Placed>) -> HashMap<(Key, String), Key> {
    let [before, after] = [old, new].map(|side| {
        Vec::from_iter(placed(side).into_iter().filter(|placed| !side.idle.contains(&placed.key.path)))
    });
    let only_in = |own: &'_ [Placed], other: &[Placed]| -> Vec<usize> {
        let others: HashSet<(&Key, &String)> = other.iter().map(|placed| (&placed.key, &placed.id)).collect();
        (0..own.len()).filter(|&index| !others.contains(&(&own[index].key, &own[index].id))).collect()
    };
    let mut left = Vec::from_iter(only_in(&before, &after).into_iter().map(|index| &before[index]));
    let mut arrived = Vec::from_iter(only_in(&after, &before).into_iter().map(|index| &after[index]));
    let mut found =
        take_unique(&mut left, &mut arrived, |placed| (&placed.key.environment, &placed.id, placed.folder()));
    found.extend(take_unique(&mut left, &mut arrived, |placed| (&placed.key.environment, &placed.id)));
    let followed =
        found.into_iter().filter(|(from, to)| !(from.is_in_kustomization && to.is_in_kustomization));
    followed.map(|(from, to)| ((from.key.clone(), from.id.clone()), to.key.clone())).collect()
}

/// Takes out the pairs that are the only ones on each side with their `likeness`.
fn take_unique<'p, L: Hash + Eq>(
    left: &mut Vec<&'p Placed>,
    arrived: &mut Vec<&'p Placed>,
    likeness: impl Fn(&'p Placed) -> L,
) -> Vec<(&'p Placed, &'p Placed)> {
    let mut alike: HashMap<L, (Vec<&Placed>, Vec<&Placed>)> = HashMap::default();
    left.drain(..).for_each(|placed| alike.entry(likeness(placed)).or_default().0.push(placed));
    arrived.drain(..).for_each(|placed| alike.entry(likeness(placed)).or_default().1.push(placed));
    let mut pairs = Vec::new();
    for (from, to) in alike.into_values() {
        if let (&[from], &[to]) = (&from[..], &to[..]) {
            pairs.push((from, to));
        } else {
            left.extend(from);
            arrived.extend(to);
        }
    }
    pairs
}
