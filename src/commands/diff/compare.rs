//! Compares two versions of some builds: what the change opens or breaks. `diff` shows that, and `--fix` goes by it.

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};

use super::access::{self, AccessChanges};
use super::apply::{self, Method, Outcome};
use super::attached::{Comparer, Difference};
use super::change::{Action, Change};
use super::hazards::{self, DnsNames, Update};
use super::pairing::{self, Pair};
use super::routes::Routes;
use super::sides::Sides;
use super::version::{Followed, Key, Version};
use super::{dependents, fields, handovers};
use crate::graph::index::{ObjectId, PlacedService};
use crate::graph::ways::{Around, OtherEnd};
use crate::kube::{ClusterSettings, Service, ServiceView};
use crate::parallel;
use crate::rules::holdings::{self, Held};
use crate::rules::service::ServiceObject;
use crate::text::{Diagnostic, Problem, Sources};

pub struct Comparison<'a> {
    pub pairs: IndexMap<Key, Pair<'a>>,
    /// On what was left out.
    pub notes: Vec<String>,
    pub access: AccessChanges,
    /// For an old Service, a hazard for each thing that the change leaves without it.
    dependents: HashMap<ObjectId, Vec<Problem>>,
}

/// It fails only past a limit. `sources` are those of `new`.
pub fn compare<'a>(
    old: Version<'a>,
    new: Version<'a>,
    sources: &Sources,
) -> Result<Comparison<'a>, Diagnostic> {
    let (mut old, mut new) = (Followed::new(old)?, Followed::new(new)?);
    let dependents = dependents::broken(&old, &new, sources);
    let access = access::between(&old, &new);
    old.graph.within_limits().and(new.graph.within_limits())?;
    old.drop_routes_that_find_their_service_in(&new);
    new.drop_routes_that_find_their_service_in(&old);
    let notes = [new.drop_kinds_missing_from(&old, "OLD"), old.drop_kinds_missing_from(&new, "NEW")];
    Ok(Comparison {
        pairs: pairing::by_key(old, new),
        notes: notes.into_iter().flatten().collect(),
        dependents,
        access,
    })
}

impl Comparison<'_> {
    pub fn new_services(&self) -> impl Iterator<Item = &Service> {
        self.pairs.values().flat_map(|pair| &pair.new).map(|member| &member.placed.body.service)
    }

    /// What applying NEW over OLD does.
    pub fn changes(&self, method: Method) -> Vec<Change> {
        // DNS is shared by all clusters, so a name may move from one pair to another.
        let dns_names = DnsNames::of(self.new_services());
        let handed_over = handovers::find(&self.pairs);
        let in_pair = |(pair, handed_over)| self.in_pair(pair, &handed_over, method, &dns_names);
        let of_workloads = self.access.workloads.iter().filter_map(|(id, build, access)| {
            let mut difference = Difference::default();
            difference.add(access);
            Some(Change { is_route: true, patch: None, ..Change::around(id.clone(), build, difference)? })
        });
        self.pairs.values().zip(handed_over).flat_map(in_pair).chain(of_workloads).collect()
    }

    fn dependents_of(&self, old: PlacedService) -> impl Iterator<Item = Problem> {
        self.dependents.get(&old.id).into_iter().flatten().cloned()
    }

    /// The changes in the order of an apply: NEW's Services, then the deletions.
    fn in_pair(
        &self,
        pair: &Pair,
        handed_over: &handovers::HandedOver,
        method: Method,
        dns_names: &DnsNames,
    ) -> Vec<Change> {
        let (old, partners) =
            (Vec::from_iter(pair.old.iter().map(|member| member.placed.body)), pair.partners());
        let compared = parallel::each(
            &Vec::from_iter(pair.new.iter().zip(&partners)),
            |&(member, partner)| match partner {
                Some(position) => {
                    compare_one(old[*position], member.placed, &pair.cluster, method, dns_names)
                }
                None => (
                    Some(Change::whole(member.placed, Action::Create, hazards::of_creation(&member.placed))),
                    None,
                ),
            },
        );
        let mut is_kept = vec![false; old.len()];
        for &position in partners.iter().flatten() {
            is_kept[position] = true;
        }

        let mut holders: HashMap<Held, Holder> = HashMap::default();
        for (position, object) in old.iter().enumerate() {
            holders.extend(
                held_by(&object.service)
                    .into_iter()
                    .map(|held| (held, Holder { position, has_let_go: false })),
            );
        }
        let mut changes = Vec::new();
        let (mut comparer, nothing) = (Comparer::default(), Around::default());
        for ((member, partner), (change, result)) in pair.new.iter().zip(partners).zip(compared) {
            let (object, earlier) = (member.placed, partner.map(|position| &pair.old[position]));
            let mut difference =
                comparer.between(earlier.map_or(&nothing, |earlier| &earlier.around), &member.around);
            self.access.services.get(&object.id).into_iter().for_each(|access| difference.add(access));
            let Some(change) = change else {
                changes.extend(Change::around(object.service.id(), &object.build.name, difference));
                continue;
            };
            let mut change = change.with(difference);
            change.hazards.extend(earlier.iter().flat_map(|earlier| self.dependents_of(earlier.placed)));
            for held in held_by(&object.service) {
                change.hazards.extend(handed_over.get(&held).map(|giver| giver.warning(held)));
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
        for (end, (build, around)) in &pair.others {
            let (OtherEnd::Service(name) | OtherEnd::Route(name)) = end;
            let Some(mut change) =
                Change::around(name.clone(), &build.name, comparer.between(&around.old, &around.new))
            else {
                continue;
            };
            if matches!(end, OtherEnd::Route(_)) {
                (change.is_route, change.patch) = (true, None);
                change.action = match (around.old.is_empty(), around.new.is_empty()) {
                    (true, _) => Action::Create,
                    (_, true) => Action::Delete,
                    _ => Action::Update,
                };
            }
            changes.push(change);
        }
        for (member, is_kept) in pair.old.iter().zip(is_kept) {
            if !is_kept && !member.placed.service.is_api_server() {
                let mut hazards = hazards::of_deletion(&member.placed, dns_names);
                hazards.extend(self.dependents_of(member.placed));
                changes.push(
                    Change::whole(member.placed, Action::Delete, hazards)
                        .with(comparer.between(&member.around, &nothing)),
                );
            }
        }
        changes
    }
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

/// The change, if any, and the Service that the cluster is left with.
fn compare_one(
    old: &ServiceObject,
    placed: PlacedService,
    cluster: &ClusterSettings,
    method: Method,
    dns_names: &DnsNames,
) -> (Option<Change>, Option<Service>) {
    let new = placed.body;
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
        build: Arc::clone(&placed.build.name),
        is_route: false,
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
