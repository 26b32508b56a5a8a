//! `render diff`: what applying one set of Services over another does.

pub(super) mod apply;
mod attached;
pub mod command;
pub(super) mod dependents;
pub(super) mod exposure;
mod fields;
mod goal;
mod handovers;
pub(super) mod hazards;
mod idle;
mod pairing;
pub(super) mod routes;
mod server;
mod server_side;
mod sides;
pub mod strategic;
mod traffic;
pub(super) mod unjudged;
pub mod view;

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexSet;
use serde_json::{Value, json};

pub use apply::Method;

use crate::kube::{Cluster, Service, ServiceView};
use crate::parallel;
use crate::rules::holdings::{self, Held};
use crate::rules::object::ServiceObject;
use crate::text::Problem;
use crate::text::diagnostic::BuildName;
use apply::Outcome;
use attached::{Attached, Comparer, Difference};
use fields::FieldChange;
use hazards::{DnsNames, Update};
use pairing::{Member, Pair};
use routes::Routes;
use sides::Sides;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Create,
    Update,
    /// Only deleting the Service and creating it again gives what is asked.
    Recreate,
    Delete,
}

pub struct Change {
    pub service: String,
    pub build: Arc<BuildName>,
    pub action: Action,
    pub refused: bool,
    pub converges: bool,
    pub hazards: Vec<Problem>,
    pub fields: Vec<FieldChange>,
    /// The two-way strategic merge patch, for a Service on both sides.
    pub patch: Option<Value>,
    pub routes: Routes,
    /// `Kind/name` of each object around the Service that changes in more than its ways in.
    pub related: Vec<String>,
}

impl Change {
    fn whole(member: &Member, action: Action, hazards: Vec<Problem>) -> Self {
        let service = &member.object.service;
        Self {
            service: service.id(),
            build: Arc::clone(&member.build),
            action,
            refused: false,
            converges: true,
            hazards,
            fields: fields::of_whole(service, action),
            patch: None,
            routes: Routes::default(),
            related: Vec::new(),
        }
    }

    /// For a Service that itself stays as it is. `None` if nothing around it changes either.
    fn around(service: String, build: &Arc<BuildName>, difference: Difference) -> Option<Self> {
        if difference.fields.is_empty() {
            return None;
        }
        let Difference { routes, objects, fields, hazards } = difference;
        Some(Self {
            service,
            build: Arc::clone(build),
            action: Action::Update,
            refused: false,
            converges: true,
            hazards,
            fields,
            patch: Some(json!({})),
            routes,
            related: objects,
        })
    }

    fn with(mut self, difference: Difference) -> Self {
        self.fields.extend(difference.fields);
        self.hazards.extend(difference.hazards);
        Self { routes: difference.routes, related: difference.objects, ..self }
    }
}

/// The changes in the order of an apply: NEW's Services, then the deletions.
fn compare(pair: &Pair, method: Method, dns_names: &DnsNames) -> Vec<Change> {
    let [old, new] =
        [&pair.old, &pair.new].map(|side| Vec::from_iter(side.iter().map(|member| &member.object)));
    let partners = partners(&old, &new);
    let compared =
        parallel::each(&Vec::from_iter(pair.new.iter().zip(&partners)), |&(member, partner)| match partner {
            Some(position) => compare_one(old[*position], member, &pair.cluster, method, dns_names),
            None => (Some(Change::whole(member, Action::Create, hazards::of_creation(&member.object))), None),
        });
    let mut is_kept = vec![false; old.len()];
    for &position in partners.iter().flatten() {
        is_kept[position] = true;
    }

    let mut holders: HashMap<Held, Holder> = HashMap::default();
    for (position, object) in old.iter().enumerate() {
        holders.extend(
            held_by(&object.service).into_iter().map(|held| (held, Holder { position, has_let_go: false })),
        );
    }
    let mut changes = Vec::new();
    let (mut comparer, nothing) = (Comparer::default(), Attached::default());
    for ((member, partner), (change, result)) in pair.new.iter().zip(partners).zip(compared) {
        let (object, earlier) = (&member.object, partner.map(|position| &pair.old[position].context));
        let difference =
            comparer.between(earlier.map_or(&nothing, |context| &context.attached), &member.context.attached);
        let Some(change) = change else {
            changes.extend(Change::around(object.service.id(), &member.build, difference));
            continue;
        };
        let mut change = change.with(difference);
        change.hazards.extend(earlier.iter().flat_map(|context| &context.dependents).cloned());
        for held in held_by(&object.service) {
            change.hazards.extend(pair.handed_over.get(&held).map(|giver| giver.warning(held)));
            if let Some(holder) = holders.get(&held).filter(|holder| Some(holder.position) != partner) {
                let is_blocked = !holder.has_let_go && !object.service.is_dump();
                change.hazards.push(hazards::moved(held, &old[holder.position].service.id(), is_blocked));
                if is_blocked {
                    change.refused = true;
                    change.converges = false;
                }
            }
        }
        if !change.refused
            && let (Some(position), Some(result)) = (partner, result)
        {
            for held in held_by(&old[position].service).difference(&held_by(&result)) {
                holders.entry(*held).and_modify(|holder| holder.has_let_go = true);
            }
        }
        changes.push(change);
    }
    for (service, absent) in &pair.absent {
        changes.extend(Change::around(
            service.clone(),
            &absent.build,
            comparer.between(&absent.old, &absent.new),
        ));
    }
    for (member, is_kept) in pair.old.iter().zip(is_kept) {
        if !is_kept && !member.object.service.is_api_server() {
            let mut hazards = hazards::of_deletion(&member.object, dns_names);
            hazards.extend(member.context.dependents.iter().cloned());
            let difference = comparer.between(&member.context.attached, &nothing);
            changes.push(Change::whole(member, Action::Delete, hazards).with(difference));
        }
    }
    changes
}

/// The old Service that has a node port or cluster IP.
struct Holder {
    position: usize,
    /// An earlier step of the apply has freed it.
    has_let_go: bool,
}

fn held_by(service: &Service) -> IndexSet<Held> {
    holdings::of(service).into_iter().map(|(held, _)| held).collect()
}

/// For each new Service, the old one that it goes over. A Service with no namespace goes into the context's,
/// so it pairs with a dump's namesake in `default`, or with the only one.
fn partners(old: &[&ServiceObject], new: &[&ServiceObject]) -> Vec<Option<usize>> {
    let mut exact: HashMap<(&str, &str), usize> = old
        .iter()
        .enumerate()
        .map(|(position, old)| ((old.service.namespace(), old.service.name()), position))
        .collect();
    let mut partners: Vec<Option<usize>> = new
        .iter()
        .map(|new| match new.service.name() {
            // With `generateName`, each apply makes another Service.
            "" => None,
            name => exact.remove(&(new.service.namespace(), name)),
        })
        .collect();
    let mut left: HashMap<&str, Vec<usize>> = HashMap::default();
    exact.into_iter().for_each(|((_, name), position)| left.entry(name).or_default().push(position));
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

/// The change, if any, and the Service that the cluster is left with.
fn compare_one(
    old: &ServiceObject,
    member: &Member,
    cluster: &Cluster,
    method: Method,
    dns_names: &DnsNames,
) -> (Option<Change>, Option<Service>) {
    let new = &member.object;
    if old.service == new.service {
        return (None, None);
    }
    let sides = Sides {
        lets_node_ports_stay: new.leaves_node_ports_to_render(),
        ..Sides::new(&old.service, &new.service)
    };
    let fields = fields::between(&sides);
    if fields.is_empty() {
        return (None, None);
    }
    let Outcome { result, problem, doubt, needs_recreating } = apply::predict(&sides, cluster, method);
    let mut hazards = Vec::from_iter(problem.clone().into_iter().chain(doubt));
    hazards.extend(hazards::of_update(
        &Update { old, new, sides: &sides, is_recreated: needs_recreating },
        cluster,
        dns_names,
    ));
    hazards.extend(result.as_ref().and_then(|result| hazards::kept_node_ports(&sides, result)));
    let change = Change {
        build: Arc::clone(&member.build),
        service: if new.service.namespace().is_empty() && old.service.is_dump() {
            old.service.id()
        } else {
            new.service.id()
        },
        action: if needs_recreating { Action::Recreate } else { Action::Update },
        refused: result.is_none(),
        converges: problem.is_none(),
        hazards,
        fields,
        patch: Some(sides.patch()),
        routes: Routes::default(),
        related: Vec::new(),
    };
    (Some(change), result)
}
