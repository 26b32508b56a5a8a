//! Which old Services each set of new ones is applied over.

use std::hash::Hash;
use std::path::Path;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::version::{Both, Followed, Key};
use crate::deploy::build::BuildId;
use crate::graph::index::PlacedService;
use crate::graph::ways::{Around, OtherEnd};
use crate::kube::{ClusterSettings, ServiceView};
use crate::project::{Build, BuildKind};
use crate::rules::service::ServiceObject;

/// One cluster, before and after.
#[derive(Default)]
pub struct Pair<'a> {
    pub old: Vec<Member<'a>>,
    pub new: Vec<Member<'a>>,
    pub cluster: ClusterSettings,
    /// A spec may describe its cluster, and a manifest cannot.
    has_spec: bool,
    /// The routes that end elsewhere than at a Service of their build, with that build.
    pub others: IndexMap<OtherEnd, (&'a Build, Both<Around<'a>>)>,
    /// The Services that one side has and cannot judge.
    unjudged: HashSet<&'a str>,
    /// Why each side is incomplete.
    gaps: Both<HashSet<&'a str>>,
    /// In a declared cluster: the builds of OLD whose objects may lie in a gap of NEW.
    in_doubt: HashSet<BuildId>,
}

pub struct Member<'a> {
    pub placed: PlacedService<'a>,
    /// A route of another build is compared in its own, and is not among these.
    pub around: Around<'a>,
    /// The ports that the routes of any build lead to.
    pub routed_ports: HashSet<i32>,
}

impl<'a> Pair<'a> {
    /// For each new Service, the position of the old one that it goes over.
    pub fn partners(&self) -> Vec<Option<usize>> {
        let [old, new] =
            [&self.old, &self.new].map(|side| Vec::from_iter(side.iter().map(|member| member.placed.body)));
        partners(&old, &new)
    }

    /// Leaves out what cannot be compared. A Service that NEW seems to lack may lie in a part that it cannot evaluate.
    pub fn drop_unknowns(&mut self) {
        let has_new_gap = !self.gaps.new.is_subset(&self.gaps.old);
        if has_new_gap || !self.in_doubt.is_empty() {
            let is_sure = |build: &Build| !has_new_gap && !self.in_doubt.contains(&build.id());
            let kept: HashSet<String> = self.new.iter().map(|member| member.placed.service.id()).collect();
            self.old
                .retain(|member| is_sure(member.placed.build) || kept.contains(&member.placed.service.id()));
            self.others.retain(|_, (build, around)| !around.new.is_empty() || is_sure(build));
        }
        if !self.unjudged.is_empty() {
            for side in [&mut self.old, &mut self.new] {
                side.retain(|member| !self.unjudged.contains(member.placed.service.id().as_str()));
            }
        }
    }
}

/// Pairs builds by their keys. A Service or a route that only moved to another file is followed there.
pub fn by_key<'a>(mut old: Followed<'a>, mut new: Followed<'a>) -> IndexMap<Key, Pair<'a>> {
    let (other_moves, moves) = (moves(&old, &new, Placed::others), moves(&old, &new, Placed::services));
    let mut pairs: IndexMap<Key, Pair> = IndexMap::new();
    let in_doubt = super::deployed::in_doubt(old.version.project, new.version.project);
    for (is_new, side) in [(true, &mut new), (false, &mut old)] {
        let builds = side.graph.objects.builds;
        for build in builds {
            let pair = pairs.entry(side.key(build).clone()).or_default();
            if is_new && (build.kind == BuildKind::Spec || !pair.has_spec) {
                (pair.cluster, pair.has_spec) = (build.cluster.clone(), build.kind == BuildKind::Spec);
            }
            if let Some(evaluation) = &build.evaluation {
                pair.unjudged.extend(evaluation.unjudged_services.iter().map(String::as_str));
                let gaps = if is_new { &mut pair.gaps.new } else { &mut pair.gaps.old };
                gaps.extend(
                    evaluation
                        .gaps
                        .iter()
                        .filter(|_| build.deployed.is_none())
                        .map(|gap| gap.reason.as_str()),
                );
            }
        }
        for placed in Vec::from_iter(side.graph.services().filter(|placed| !side.is_idle(placed.build))) {
            let mut around = std::mem::take(&mut side.ways.of[placed.id]);
            let routed_ports = around.open().filter_map(|way| way.port).collect();
            around.ways.retain(|way| !way.is_distant);
            let own = side.key(placed.build);
            if is_new {
                pairs[own].new.push(Member { placed, around, routed_ports });
            } else {
                let key = moves.get(&(own.clone(), OtherEnd::Service(placed.service.id()))).unwrap_or(own);
                pairs[key].old.push(Member { placed, around, routed_ports });
            }
        }
        for ((build, end), around) in std::mem::take(&mut side.ways.others) {
            let (build, own) = (&builds[build.0], side.key(&builds[build.0]));
            if !side.is_idle(build) {
                let key = other_moves.get(&(own.clone(), end.clone())).unwrap_or(own);
                let (_, both) = pairs[key].others.entry(end).or_insert((build, Both::default()));
                let all = if is_new { &mut both.new } else { &mut both.old };
                all.ways.extend(around.ways);
                all.objects.extend(around.objects);
            }
        }
    }
    for build in in_doubt {
        pairs[old.key(build)].in_doubt.insert(build.id());
    }
    for (key, pair) in &mut pairs {
        if key.cluster.is_none() && new.version.skipped.contains(&key.path) {
            pair.gaps.new.insert("a part of the file was skipped");
        }
    }
    pairs
}

/// A Service, or another end of routes, in a build.
struct Placed {
    key: Key,
    id: OtherEnd,
    is_in_kustomization: bool,
}

impl Placed {
    fn new(side: &Followed, build: &Build, id: OtherEnd) -> Option<Self> {
        (!side.is_idle(build)).then(|| Self {
            key: side.key(build).clone(),
            id,
            is_in_kustomization: build.is_kustomization(),
        })
    }

    fn others(side: &Followed) -> Vec<Self> {
        side.ways
            .others
            .keys()
            .filter_map(|(build, end)| Self::new(side, &side.graph.objects.builds[build.0], end.clone()))
            .collect()
    }

    fn services(side: &Followed) -> Vec<Self> {
        side.graph
            .services()
            .filter_map(|one| Self::new(side, one.build, OtherEnd::Service(one.service.id())))
            .collect()
    }

    fn folder(&self) -> Option<&Path> {
        if self.is_in_kustomization { Some(&self.key.path) } else { self.key.path.parent() }
    }
}

/// What left one place and turned up in exactly one other: in the same folder, or else anywhere. Two kustomizations
/// may go to two clusters, so nothing is followed from one to another.
fn moves(
    old: &Followed,
    new: &Followed,
    placed: fn(&Followed) -> Vec<Placed>,
) -> HashMap<(Key, OtherEnd), Key> {
    fn only_in<'p>(own: &'p [Placed], other: &[Placed]) -> Vec<&'p Placed> {
        let others: HashSet<_> = other.iter().map(|placed| (&placed.key, &placed.id)).collect();
        own.iter().filter(|placed| !others.contains(&(&placed.key, &placed.id))).collect()
    }
    let (before, after) = (placed(old), placed(new));
    let (mut left, mut arrived) = (only_in(&before, &after), only_in(&after, &before));
    let mut found =
        take_unique(&mut left, &mut arrived, |placed| (&placed.key.environment, &placed.id, placed.folder()));
    found.extend(take_unique(&mut left, &mut arrived, |placed| (&placed.key.environment, &placed.id)));
    let followed = found.into_iter().filter(|(from, to)| {
        !(from.is_in_kustomization && to.is_in_kustomization) && from.key.cluster == to.key.cluster
    });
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

/// A Service with no namespace goes into the context's,
/// so it pairs with a dump's namesake in `default`, or with the only one.
fn partners<'s>(old: &[&'s ServiceObject], new: &[&'s ServiceObject]) -> Vec<Option<usize>> {
    // Services of one name pair up in their order.
    let mut exact: HashMap<(&str, &str), Vec<usize>> = HashMap::default();
    for (position, old) in old.iter().enumerate().rev() {
        exact.entry((old.service.namespace(), old.service.name())).or_default().push(position);
    }
    let partner = |new: &&'s ServiceObject| match new.service.name() {
        // Each apply makes another Service.
        "" if new.service.metadata.generate_name.is_some() => None,
        name => exact.get_mut(&(new.service.namespace(), name))?.pop(),
    };
    let mut partners = Vec::from_iter(new.iter().map(partner));
    let mut left: HashMap<&str, Vec<usize>> = HashMap::default();
    exact.into_iter().for_each(|((_, name), positions)| left.entry(name).or_default().extend(positions));
    for (new, partner) in new
        .iter()
        .map(|new| &new.service)
        .zip(&mut partners)
        .filter(|(new, partner)| partner.is_none() && !new.name().is_empty())
    {
        let Some(namesakes) =
            left.get_mut(new.name()).filter(|namesakes| namesakes.len() == 1 || new.namespace().is_empty())
        else {
            continue;
        };
        let fits = |&position: &usize| {
            let old = &old[position].service;
            [(old, new), (new, old)].into_iter().any(|(bare, placed)| {
                bare.namespace().is_empty()
                    && (placed.namespace() == "default" || (placed.is_dump() && namesakes.len() == 1))
            })
        };
        *partner = namesakes.iter().position(fits).map(|index| namesakes.swap_remove(index));
    }
    partners
}
