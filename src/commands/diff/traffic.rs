//! Follows the references of both sides, while their builds are still whole.

use std::path::PathBuf;

use foldhash::HashSet;

use super::attached::{Attached, Reader};
use super::dependents::{self, Resolved};
use super::pairing::{Key, Side};
use crate::kube::ServiceView;
use crate::kube::kinds::Object;
use crate::project::traffic::{Traffic, WayIn};
use crate::project::{Build, BuildKind, Run};
use crate::text::{Diagnostic, Problem};

/// What is known of one Service beside its own text.
#[derive(Default)]
pub struct Context {
    pub attached: Attached,
    /// For an old Service: a hazard for each thing that the change leaves without it.
    pub dependents: Vec<Problem>,
}

/// Routes to a Service that their build does not have.
pub struct Absent {
    /// The position of their build.
    pub build: usize,
    pub service: String,
    pub attached: Attached,
}

#[derive(Default)]
pub struct Followed {
    /// For each build, in the order of its Services.
    pub services: Vec<Vec<Context>>,
    pub absent: Vec<Absent>,
}

/// Fills in `followed` on both sides, and gives notes on what it leaves out. With `are_clusters`, all the builds of
/// a side count as one.
pub fn follow<'s>(
    run: &Run,
    old: &mut Side<'s>,
    new: &mut Side<'s>,
    are_clusters: bool,
) -> Result<Vec<String>, Diagnostic> {
    forget_what_new_skips(old, new);
    let keys = [&*old, &*new].map(|side| {
        let key = |build| if are_clusters { Key::default() } else { side.key(build) };
        Vec::from_iter(side.project.builds.iter().map(key))
    });
    // Each side asks its config about NEW's paths, or two folders would differ where nothing has changed.
    let [before, after] = [&*old, &*new].map(|side| {
        Traffic::of(&side.project.builds, |build| {
            side.run.config.at(run.files, &new.path_of(&side.inside(build.path()))).gateways()
        })
    });
    let (before, after) = (before?, after?);
    let (mut was, mut is) = (Followed::of(&before), Followed::of(&after));

    let broken = dependents::broken(
        &Resolved { traffic: &before, keys: &keys[0] },
        &Resolved { traffic: &after, keys: &keys[1] },
        &run.sources,
    );
    for (service, hazard) in broken {
        was.services[service.member.position][before.position_in_build(&service)].dependents.push(hazard);
    }
    // A loose route may also have moved to another file.
    let scopes = [&*old, &*new].map(|side| {
        let scope = |build: &Build| {
            if are_clusters || build.kind == BuildKind::Loose { Key::default() } else { side.key(build) }
        };
        Vec::from_iter(side.project.builds.iter().map(scope))
    });
    was.drop_absent_that_are_attached(&scopes[0], new, &is, &scopes[1]);
    is.drop_absent_that_are_attached(&scopes[1], old, &was, &scopes[0]);
    let notes =
        [is.drop_kinds_missing_from_dump(new, old, "OLD"), was.drop_kinds_missing_from_dump(old, new, "NEW")];
    run.discard((before, after));
    (old.followed, new.followed) = (was, is);
    Ok(notes.into_iter().flatten().collect())
}

/// A route that OLD has in a file which NEW cannot read in full may still be there, so it is not called removed.
fn forget_what_new_skips(old: &mut Side, new: &Side) {
    let skipped: HashSet<PathBuf> =
        new.project.inventory.skipped.iter().map(|file| new.inside(&file.path)).collect();
    if skipped.is_empty() {
        return;
    }
    let identity =
        |object: &Object| (object.kind.name, object.namespace().to_owned(), object.name().to_owned());
    let kept: HashSet<_> =
        new.project.builds.iter().flat_map(|build| &build.objects.others).map(identity).collect();
    for position in 0..old.project.builds.len() {
        let build = &old.project.builds[position];
        if build.kind == BuildKind::Loose && skipped.contains(&old.inside(build.path())) {
            old.project.builds[position].objects.others.retain(|object| kept.contains(&identity(object)));
        }
    }
}

impl Followed {
    fn of(traffic: &Traffic) -> Self {
        let mut reader = Reader::default();
        let mut followed = Self::default();
        for services in &traffic.services {
            let context = |attached| Context { attached: reader.read(attached), dependents: Vec::new() };
            followed.services.push(services.iter().map(context).collect());
        }
        for ((build, service), attached) in &traffic.absent {
            followed.absent.push(Absent {
                build: *build,
                service: service.clone(),
                attached: reader.read(attached),
            });
        }
        followed
    }

    /// A route that stays as it is while its Service comes or goes is shown with that Service, and not again.
    fn drop_absent_that_are_attached(
        &mut self,
        keys: &[Key],
        other: &Side,
        its: &Followed,
        its_keys: &[Key],
    ) {
        if self.absent.is_empty() {
            return;
        }
        let identity = |key: &Key, service: &str, way: &WayIn| {
            (key.clone(), service.to_owned(), way.object.clone(), way.address(), way.via.clone(), way.tls)
        };
        let (mut ways, mut objects) = (HashSet::default(), HashSet::default());
        for ((build, contexts), key) in other.project.builds.iter().zip(&its.services).zip(its_keys) {
            for (object, Context { attached, .. }) in build.services().zip(contexts) {
                let name = object.service.name();
                ways.extend(attached.ways.iter().map(|way| identity(&its_keys[way.build], name, way)));
                objects.extend(attached.objects.iter().map(|related| (key, name, related.id.as_str())));
            }
        }
        for Absent { build, service, attached } in &mut self.absent {
            let (key, name) = (&keys[*build], service.rsplit('/').next().unwrap_or_default());
            attached.ways.retain(|way| !ways.contains(&identity(key, name, way)));
            attached.objects.retain(|related| !objects.contains(&(key, name, related.id.as_str())));
        }
    }

    /// A dump holds only the kinds that were asked for, so it does not show that the cluster lacks another. The
    /// Services that it lacks have nothing in the cluster, and keep all.
    fn drop_kinds_missing_from_dump(&mut self, own: &Side, dump: &Side, dump_name: &str) -> Option<String> {
        let mut services = dump.project.services().peekable();
        services.peek()?;
        let is_loose = dump.project.builds.iter().all(|build| build.kind == BuildKind::Loose);
        if !is_loose || !services.all(|object| object.service.is_dump()) {
            return None;
        }
        let names: HashSet<&str> = dump.project.services().map(|object| object.service.name()).collect();
        let objects = dump.project.builds.iter().flat_map(|build| &build.objects.others);
        let kinds: HashSet<&str> = objects.map(|object| object.kind.name).collect();

        let contexts = own.project.services().zip(self.services.iter_mut().flatten());
        let in_dump = contexts.filter(|(object, _)| names.contains(object.service.name()));
        let absent = self.absent.iter_mut().map(|absent| &mut absent.attached);
        let mut missing = std::collections::BTreeSet::new();
        for attached in in_dump.map(|(_, context)| &mut context.attached).chain(absent) {
            missing.extend(
                attached.objects.iter().map(|object| object.kind).filter(|kind| !kinds.contains(kind)),
            );
            attached.ways.retain(|way| kinds.contains(way.kind));
            attached.objects.retain(|object| kinds.contains(object.kind));
        }
        if missing.is_empty() {
            return None;
        }
        let missing = Vec::from_iter(missing).join(", ");
        Some(format!("note: {dump_name} is a dump without these kinds, so they were not compared: {missing}"))
    }
}
