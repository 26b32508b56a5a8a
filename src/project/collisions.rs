//! Finds what collides in each cluster.

use crate::deploy::app::SERVICE_OWNED_TWICE;
use crate::deploy::build::{Build, BuildKind};
use crate::deploy::clusters;
use crate::parallel;
use crate::rules::collisions::{self, Claim};
use crate::text::{Diagnostic, quoted};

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
        let claims = match members[0].deployed {
            Some(_) => of_first_owners(&members, &mut diagnostics),
            None => members.iter().flat_map(|build| &build.claims).map(Vec::as_slice).collect(),
        };
        let found = collisions::check(&claims, &[live], cluster);
        if found.is_empty() {
            continue;
        }
        let owners = Owners::of(&members);
        diagnostics.extend(found.into_iter().map(|diagnostic| owners.name_build(diagnostic)));
    }
    diagnostics
}

/// The claims of a declared cluster. Two apps may both apply one Service, so that is no error, and it claims once.
fn of_first_owners<'b>(members: &[&'b Build], diagnostics: &mut Vec<Diagnostic>) -> Vec<&'b [Claim]> {
    let (mut first, mut claims) = (foldhash::HashMap::default(), Vec::new());
    for &build in members {
        for claim in build.claims.iter().flatten() {
            let (owner, span) = *first.entry(claim.id()).or_insert((build, claim.name_span));
            if owner.id() == build.id() || claim.id().is_empty() {
                claims.push(std::slice::from_ref(claim));
                continue;
            }
            // A root that is applied once, to start a cluster, often lists the folders that its apps then take over.
            if span == claim.name_span && [owner, build].iter().any(|build| build.name.app.is_none()) {
                continue;
            }
            // Two roots may lead to one app.
            if span == claim.name_span && owner.name.app == build.name.app {
                continue;
            }
            let [one, other] =
                [owner, build].map(|build| build.name.app.clone().unwrap_or_else(|| build.name.to_string()));
            let message = format!("{one} and {other} both deploy the Service {}", quoted(&claim.id()));
            let mut found = SERVICE_OWNED_TWICE.says(message, "leave it to one of them").at(claim.name_span);
            found.other = (span != claim.name_span).then(|| (span, format!("{one} has it from here")));
            diagnostics.push(found.about(claim.id()).in_build(&build.name));
        }
    }
    claims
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
