//! Node ports and cluster IPs that one file gives up and another takes in the same change.
//!
//! Two files may go to two clusters, so this is a warning that says so, and never a refusal.

use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::hazards::NODE_PORT_MOVES;
use super::pairing::{Member, Pair};
use super::version::Key;
use crate::graph::index::PlacedService;
use crate::kube::ServiceView;
use crate::rules::holdings::{self, Held};
use crate::text::Problem;
use crate::text::diagnostic::BuildName;

/// What the new Services of one pair take from those of other files.
pub type HandedOver = HashMap<Held, Giver>;

/// The Service that had something, and its build.
#[derive(Clone)]
pub struct Giver {
    service: String,
    build: Arc<BuildName>,
}

impl Giver {
    pub fn warning(&self, held: Held) -> Problem {
        let (service, file) = (&self.service, self.build.location.display());
        NODE_PORT_MOVES.says(
            format!(
                "{held} moves here from {service} in {file}; if both go to one cluster, the apply fails until {service} has let go"
            ),
            format!("first free it in {service}, in an apply of its own"),
        )
    }
}

/// What `own` holds and `other` does not. Each kustomization stands for a cluster, so those are left out.
fn held_only_by<'a>(own: &[Member<'a>], other: &[Member]) -> Vec<(Held, PlacedService<'a>)> {
    let all = |members: &[Member]| -> Vec<(Held, usize)> {
        let in_files =
            members.iter().enumerate().filter(|(_, member)| !member.placed.build.is_kustomization());
        in_files
            .flat_map(|(position, member)| {
                holdings::of(&member.placed.service).into_iter().map(move |(held, _)| (held, position))
            })
            .collect()
    };
    let others: HashSet<Held> = all(other).into_iter().map(|(held, _)| held).collect();
    let only = all(own).into_iter().filter(|(held, _)| !others.contains(held));
    only.map(|(held, position)| (held, own[position].placed)).collect()
}

/// One for each pair. Of several givers, the one in the nearest folder is named.
pub fn find(pairs: &IndexMap<Key, Pair>) -> Vec<HandedOver> {
    let mut givers: HashMap<(Held, &Path), Vec<Giver>> = HashMap::default();
    for (key, pair) in pairs {
        for (held, giver) in held_only_by(&pair.old, &pair.new) {
            let giver = Giver { service: giver.service.id(), build: Arc::clone(&giver.build.name) };
            key.path
                .ancestors()
                .for_each(|folder| givers.entry((held, folder)).or_default().push(giver.clone()));
        }
    }
    let in_pair = |(key, pair): (&Key, &Pair)| {
        let giver_of = |(held, taker): (Held, PlacedService)| {
            let may_share_cluster = |giver: &&Giver| {
                giver
                    .build
                    .environment
                    .as_deref()
                    .zip(taker.build.environment())
                    .is_none_or(|(one, other)| one == other)
            };
            let nearest_first = key.path.ancestors().filter_map(|folder| givers.get(&(held, folder)));
            let giver = nearest_first.flatten().find(may_share_cluster)?;
            (giver.service != taker.service.id()).then(|| (held, giver.clone()))
        };
        held_only_by(&pair.new, &pair.old).into_iter().filter_map(giver_of).collect()
    };
    pairs.iter().map(in_pair).collect()
}
