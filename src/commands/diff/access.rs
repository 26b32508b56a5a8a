//! Who gains or loses access to pods, by the network policies of both sides.

use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::attached::Difference;
use super::fields::FieldChange;
use super::listed;
use super::version::{Both, Followed};
use crate::deploy::object::ObjectKey;
use crate::graph::index::{ObjectId, Placed};
use crate::graph::policies::{Access, Blocked, Grant, Isolation, Party, blocked};
use crate::kube::ServiceView;
use crate::kube::kinds::Direction;
use crate::text::diagnostic::BuildName;
use crate::text::{Problem, declare_rules};

declare_rules! {
    /// A change lets anyone call pods that network policies kept shut, or lets those call anything.
    ///
    /// Either no policy selects them any longer, or a rule now allows every peer or every namespace. A pod that no
    /// policy selects is open to all. Keep a policy on the pods, or name the peers.
    pub ISOLATION_LOST = Exposed("isolation-lost");
}

/// The changes in access to the pods of each Service, and of each workload that has none.
#[derive(Default)]
pub struct AccessChanges {
    /// By the new Service.
    pub services: HashMap<ObjectId, Difference>,
    /// With `Kind/namespace/name`.
    pub workloads: Vec<(String, Arc<BuildName>, Difference)>,
}

impl AccessChanges {
    /// `namespace/name` of each policy whose effect they show.
    pub fn policies(&self) -> HashSet<&str> {
        let all = self.services.values().chain(self.workloads.iter().map(|(_, _, difference)| difference));
        all.flat_map(|difference| &difference.policies).map(String::as_str).collect()
    }
}

/// What tells an object on both sides: its kustomization, environment and cluster, and its key. A file may be renamed.
type Place<'s> = (Option<&'s Path>, [Option<&'s str>; 2], &'s ObjectKey);

/// A Service or a workload, and its pods.
type Subject<'a> = (Placed<'a>, Vec<Party<'a>>);

fn place<'s>(side: &'s Followed, placed: Placed<'s>) -> Place<'s> {
    let key = side.key(placed.build);
    let path = Some(key.path.as_path())
        .filter(|path| placed.build.is_kustomization() && !path.as_os_str().is_empty());
    (path, [key.environment.as_deref(), key.cluster.as_deref()], &placed.object.key)
}

fn subjects<'s, 'a>(side: &'s Followed<'a>) -> IndexMap<Place<'s>, Vec<Subject<'a>>> {
    let mut all: IndexMap<_, Vec<_>> = IndexMap::new();
    for &placed in side.graph.objects.all.iter().filter(|one| !side.is_idle(one.build) && !one.is_uncertain())
    {
        let pods = match (placed.object.service(), placed.object.workload()) {
            (Some(service), _) => side.graph.pods_behind(placed.with(service)),
            (_, Some(workload)) if workload.has_pods => vec![Party::of(placed.with(workload))],
            _ => continue,
        };
        all.entry(place(side, placed)).or_default().push((placed, pods));
    }
    all
}

fn access<'a>(side: &Followed<'a>, (placed, pods): &Subject<'a>, direction: Direction) -> Access<'a> {
    side.graph.judge(placed.build, []).access(pods, direction, None)
}

pub fn between<'a>(old: &Followed<'a>, new: &Followed<'a>) -> AccessChanges {
    let mut changes = AccessChanges::default();
    let has_policies = |side: &Followed| !side.graph.policies.all.is_empty();
    // A dump of Services says nothing of the cluster's policies.
    let is_silent =
        |side: &Followed| !has_policies(side) && side.graph.services().any(|one| one.service.is_dump());
    if !(has_policies(old) || has_policies(new)) || is_silent(old) || is_silent(new) {
        return changes;
    }
    let (before, after, mut cut_off) = (subjects(old), subjects(new), newly_blocked(old, new));
    for (place, (position, subject)) in
        after.iter().flat_map(|(place, all)| all.iter().enumerate().map(move |one| (place, one)))
    {
        let (placed, earlier) = (subject.0, before.get(place).and_then(|all| all.get(position)));
        let mut difference =
            Difference { hazards: cut_off.remove(&placed.id).unwrap_or_default(), ..Difference::default() };
        // A Service that both sides have speaks for its workloads.
        let is_spoken_for = placed.object.workload().is_some_and(|workload| {
            let mut services = new.graph.selectors_of(placed.with(workload)).iter();
            earlier.is_none()
                || services.any(|service| before.contains_key(&self::place(new, service.with(&()))))
        });
        let is_comparable = !subject.1.is_empty() && earlier.is_none_or(|(_, pods)| !pods.is_empty());
        for direction in Direction::BOTH.into_iter().filter(|_| !is_spoken_for && is_comparable) {
            let old = earlier.map(|earlier| access(old, earlier, direction)).unwrap_or_default();
            let sides = Both { old, new: access(new, subject, direction) };
            compare(&sides, direction, &placed.object.title(), earlier.is_some(), &mut difference);
        }
        if difference.fields.is_empty() && difference.hazards.is_empty() {
            continue;
        } else if placed.object.service().is_some() {
            changes.services.insert(placed.id, difference);
        } else {
            let id = format!("{}/{}", placed.object.key.kind.name, placed.object.qualified_name());
            changes.workloads.push((id, Arc::clone(&placed.build.name), difference));
        }
    }
    changes
}

/// The wanted traffic that only the new side blocks, by its Service or else by its workload.
fn newly_blocked(old: &Followed, new: &Followed) -> HashMap<ObjectId, Vec<Problem>> {
    fn owner<'a>(one: &Blocked<'a>) -> Option<Placed<'a>> {
        let workload = || one.to.as_ref().map_or(&one.from, |(to, _)| to).workload().map(|own| own.with(&()));
        one.service.map(|service| service.with(&())).or_else(workload)
    }
    fn identity<'s>(side: &'s Followed, one: &Blocked<'s>) -> Option<(Place<'s>, String, Option<String>)> {
        Some((place(side, owner(one)?), one.from.title.clone(), one.to.as_ref().map(|(_, port)| port.text())))
    }
    let mut known = HashSet::from_iter(blocked(&old.graph).iter().filter_map(|one| identity(old, one)));
    let mut found: HashMap<_, Vec<_>> = HashMap::default();
    for one in blocked(&new.graph) {
        if let Some((owner, identity)) = owner(&one).zip(identity(new, &one))
            && known.insert(identity)
        {
            found.entry(owner.id).or_default().push(one.problem());
        }
    }
    found
}

fn compare(
    sides: &Both<Access>,
    direction: Direction,
    title: &str,
    existed: bool,
    difference: &mut Difference,
) {
    let Both { old, new } = sides;
    let (noun, verb) = match direction {
        Direction::Ingress => ("callers", "be called by"),
        Direction::Egress => ("may call", "call"),
    };
    // A rule for anyone, or on any port, holds the narrower ones.
    let holds = |access: &Access, Grant { peer, port }: &Grant| {
        let has = |peer: &Option<String>, port: &Option<String>| {
            access.grants.contains_key(&Grant { peer: peer.clone(), port: port.clone() })
        };
        [peer, &None].into_iter().any(|peer| has(peer, port) || has(peer, &None))
    };
    let only_in = |own: &Access, other: &Access| {
        Vec::from_iter(own.grants.keys().filter(|grant| !holds(other, grant)).cloned())
    };
    let words = |grants: &[Grant]| listed(grants.iter().map(Grant::text).collect());
    let all = |access: &Access| match &access.isolation {
        Isolation::Open => "anyone".to_owned(),
        Isolation::Unknown(gap) => format!("unknown ({gap})"),
        Isolation::Isolated => {
            words(&Vec::from_iter(access.grants.keys().cloned())).unwrap_or("nobody".into())
        }
    };
    let (known, gained) = (difference.fields.len(), only_in(new, old));
    let mut field = |old, new| difference.fields.push(FieldChange { path: noun.into(), old, new });
    let is_lost = match (&old.isolation, &new.isolation) {
        (Isolation::Isolated, Isolation::Isolated) => {
            words(&only_in(old, new)).into_iter().for_each(|lost| field(Some(lost), None));
            words(&gained).into_iter().for_each(|gained| field(None, Some(gained)));
            false
        }
        (Isolation::Open, Isolation::Open) | (Isolation::Unknown(_), Isolation::Unknown(_)) => return,
        (before, _) => {
            field(existed.then(|| all(old)), Some(all(new)));
            *before == Isolation::Isolated && !holds(old, &Grant { peer: None, port: None })
        }
    };
    let is_wide = |grant: &&Grant| matches!(grant.peer.as_deref(), None | Some("*/*" | "0.0.0.0/0" | "::/0"));
    let widened = gained.iter().find(is_wide).filter(|_| old.isolation == Isolation::Isolated);
    if is_lost {
        let policies = listed(old.policies.iter().map(|policy| policy.title()).collect()).unwrap_or_default();
        let may = if new.isolation == Isolation::Open && new.doubt.is_none() { "can" } else { "may" };
        let message = format!("the pods of {title} lose {policies}, and {may} then {verb} anyone");
        difference.hazards.push(ISOLATION_LOST.says(message, "keep a NetworkPolicy that selects them"));
    } else if let Some(grant) = widened {
        let message = format!("the pods of {title} can now {verb} {}", grant.text());
        difference.hazards.push(ISOLATION_LOST.says(message, "name the peers in the rule"));
    }
    if difference.fields.len() > known {
        let mut ids = IndexSet::<String>::from_iter(difference.objects.drain(..));
        ids.extend(old.policies.iter().chain(&new.policies).map(|policy| policy.object.id()));
        difference.objects.extend(ids);
        let policies = old.policies.iter().chain(&new.policies);
        difference.policies.extend(policies.map(|policy| policy.object.qualified_name()));
    }
}
