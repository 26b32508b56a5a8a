//! Finds what collides in each cluster.

use crate::deploy::build::{Build, BuildKind};
use crate::deploy::clusters;
use crate::parallel;
use crate::rules::collisions::{self, Claim};
use crate::text::Diagnostic;

/// `live` is what the cluster already has.
pub fn check(builds: &[Build], live: &[Claim]) -> Vec<Diagnostic> {
    let mut groups = clusters::sure_groups(builds);
    groups.retain(|group| can_collide(group, live));
    parallel::each(&groups, |group| in_group(group, live)).into_iter().flatten().collect()
}

/// One Service alone can collide only through its companions.
fn can_collide(group: &[&Build], live: &[Claim]) -> bool {
    group.iter().map(|build| build.service_count()).sum::<usize>() + live.len() > 1
        || group
            .iter()
            .flat_map(|build| build.claims.iter().flatten())
            .any(|claim| claim.companions().is_some())
}

fn in_group(builds: &[&Build], live: &[Claim]) -> Vec<Diagnostic> {
    let clusters = match clusters::by_label(builds) {
        Ok(clusters) => clusters,
        Err(too_many) => return vec![too_many],
    };
    let mut diagnostics = Vec::new();
    for clusters::Cluster { builds: members, .. } in clusters {
        // A spec may describe its cluster, and a manifest cannot.
        let spec = members.iter().rfind(|build| build.kind == BuildKind::Spec);
        let Some(cluster) = spec.or(members.last()).map(|build| &build.cluster) else { continue };
        let claims: Vec<&[Claim]> =
            members.iter().flat_map(|build| &build.claims).map(Vec::as_slice).collect();
        let found = collisions::check(&claims, &[live], cluster);
        if found.is_empty() {
            continue;
        }
        let owners = Owners::of(&members);
        diagnostics.extend(found.into_iter().map(|diagnostic| owners.name_build(diagnostic)));
    }
    diagnostics
}

/// The build of each Service in a cluster. Of two with one name, the later is the one that is reported.
struct Owners<'b>(foldhash::HashMap<String, &'b Build>);

impl<'b> Owners<'b> {
    fn of(members: &[&'b Build]) -> Self {
        let owned = members
            .iter()
            .flat_map(|&build| build.claims.iter().flatten().map(move |claim| (claim.id(), build)));
        Self(owned.collect())
    }

    fn name_build(&self, diagnostic: Diagnostic) -> Diagnostic {
        match diagnostic.context().service.as_ref().and_then(|service| self.0.get(service)) {
            Some(build) => diagnostic.in_build(&build.name),
            None => diagnostic,
        }
    }
}
