//! Leaves out the ways in that a comparison would show twice, or could not judge.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::version::{Followed, Key};
use crate::graph::way_in::WayIn;
use crate::graph::ways::{Around, OtherEnd};
use crate::kube::ServiceView;
use crate::project::{Build, BuildKind};

impl Followed<'_> {
    /// A loose route may have moved to another file, so all of those count as one.
    fn scope(&self, build: &Build) -> Option<&Key> {
        Some(self.key(build)).filter(|key| build.kind != BuildKind::Loose && **key != Key::default())
    }

    /// A route that stays as it is while its Service comes or goes is shown with that Service, and not again.
    pub fn drop_routes_that_find_their_service_in(&mut self, other: &Followed) {
        if self.ways.others.is_empty() {
            return;
        }
        let identity = |scope: Option<&Key>, service: &str, way: &WayIn| {
            (
                scope.cloned(),
                service.to_owned(),
                way.object.clone(),
                way.address(),
                way.via.clone(),
                way.tls(),
            )
        };
        let (mut ways, mut objects) = (HashSet::default(), HashSet::default());
        for service in other.graph.services() {
            let (around, name) = (&other.ways.of[service.id], service.object.name());
            let own = around.ways.iter().filter(|way| !way.is_distant);
            ways.extend(
                own.map(|way| identity(other.scope(&other.graph.objects.builds[way.build.0]), name, way)),
            );
            objects.extend(
                around.objects.values().map(|one| (other.scope(service.build), name, one.object.id())),
            );
        }
        let mut others = std::mem::take(&mut self.ways.others);
        for ((build, end), around) in &mut others {
            let OtherEnd::Service(service) = end else { continue };
            let (scope, name) = (
                self.scope(&self.graph.objects.builds[build.0]),
                service.rsplit('/').next().unwrap_or_default(),
            );
            around.ways.retain(|way| !ways.contains(&identity(scope, name, way)));
            around.objects.retain(|_, one| !objects.contains(&(scope, name, one.object.id())));
        }
        self.ways.others = others;
    }

    /// A dump holds only the kinds that were asked for, so it does not show that the cluster lacks another. The
    /// Services that it lacks have nothing in the cluster, and keep all. Gives a note on the kinds that are left out.
    pub fn drop_kinds_missing_from(&mut self, dump: &Followed, dump_name: &str) -> Option<String> {
        dump.graph.services().next()?;
        if !dump.graph.services().all(|one| one.build.kind == BuildKind::Loose && one.service.is_dump()) {
            return None;
        }
        let names: HashSet<&str> = dump.graph.services().map(|service| service.object.name()).collect();
        let kinds: HashSet<&str> =
            dump.graph.objects.all.iter().map(|one| one.object.key.kind.name).collect();
        let mut missing = BTreeSet::new();
        let mut narrow = |around: &mut Around| {
            missing.extend(
                around.objects.values().map(|one| one.kind.name).filter(|kind| !kinds.contains(kind)),
            );
            around.ways.retain(|way| kinds.contains(way.kind));
            around.objects.retain(|_, one| kinds.contains(one.kind.name));
        };
        for service in self.graph.services().filter(|service| names.contains(service.object.name())) {
            narrow(&mut self.ways.of[service.id]);
        }
        self.ways.others.values_mut().for_each(narrow);
        let missing = Some(Vec::from_iter(missing).join(", ")).filter(|missing| !missing.is_empty())?;
        Some(format!("note: {dump_name} is a dump without these kinds, so they were not compared: {missing}"))
    }
}
