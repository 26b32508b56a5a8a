//! What declared clusters add to a comparison: which builds count, and what happens to a Service that is gone.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::side::{Side, has_changed};
use super::version::Key;
use crate::deploy::app::{App, AppId};
use crate::graph::index::PlacedService;
use crate::kube::ServiceView;
use crate::project::{Build, Project};

/// Brings the sides to agree on which builds the paths ask about, and on the cluster of a root.
pub fn align<'a>(old: &mut Side<'a>, new: &mut Side<'a>) {
    drop_orphans(old, new);
    let identity = |side: &Side, build: &Build| {
        (build.name.cluster.clone(), build.name.app.clone(), side.inside(build.path()))
    };
    let mut asked = HashSet::default();
    for side in [&*old, &*new] {
        let builds = side.project.builds.iter().filter(|build| build.deployed.is_some() && !build.is_context);
        asked.extend(builds.map(|build| identity(side, build)));
    }
    (old.adopted, new.adopted) = (roots(new), roots(old));
    for side in [old, new] {
        for position in 0..side.project.builds.len() {
            let is_asked = |build: &Build| build.is_context && asked.contains(&identity(side, build));
            if is_asked(&side.project.builds[position]) {
                side.project.builds[position].is_context = false;
            }
        }
    }
}

/// An app that has lost its parent, while its file stays as it is, looks like a root. Nothing has begun to apply it.
fn drop_orphans(old: &Side, new: &mut Side) {
    let place = |side: &Side, app: &App| (side.inside(&app.file), app.id.name.clone());
    let (children, roots): (Vec<_>, Vec<_>) =
        old.project.inventory.deployment.apps.iter().partition(|app| app.parent.is_some());
    let [children, roots] =
        [children, roots].map(|apps| HashSet::from_iter(apps.into_iter().map(|app| place(old, app))));
    let is_orphan = |app: &&Arc<App>| {
        let place = place(new, app);
        app.parent.is_none()
            && children.contains(&place)
            && !roots.contains(&place)
            && !has_changed(old, new, &place.0)
    };
    let orphans = Vec::from_iter(new.project.inventory.deployment.apps.iter().filter(is_orphan).cloned());
    if !orphans.is_empty() {
        let orphans: HashSet<Owner> = orphans.iter().map(|app| owner(app)).collect();
        new.run.undeploy(&mut new.project, |app| app.chain().any(|above| orphans.contains(&owner(above))));
    }
}

/// The cluster of each build that is applied from outside. It is applied as before if only one side knows that.
fn roots(side: &Side) -> HashMap<Key, String> {
    let roots = side.project.builds.iter().filter(|build| build.name.app.is_none());
    let key = |path: PathBuf, build: &Build| Key {
        path,
        environment: build.name.environment.clone(),
        cluster: None,
    };
    roots
        .filter_map(|build| Some((key(side.inside(build.path()), build), build.name.cluster.clone()?)))
        .collect()
}

/// An app and the cluster that it lives in, or else a root and its cluster.
type Owner<'p> = (&'p str, Option<&'p AppId>);

fn owner(app: &App) -> Owner<'_> {
    (&app.home, Some(&app.id))
}

fn gaps(project: &Project) -> HashSet<(Owner<'_>, String)> {
    let mut gaps = HashSet::default();
    for cluster in &project.inventory.deployment.clusters {
        let own = |app| Option::map_or(app, (cluster.name.as_str(), None), owner);
        gaps.extend(cluster.unseen.iter().map(|unseen| (own(unseen.app.as_deref()), unseen.gap.to_string())));
    }
    for build in &project.builds {
        let (Some(deployed), Some(evaluation)) = (&build.deployed, &build.evaluation) else { continue };
        let own = deployed.app.as_deref().map_or((deployed.cluster.name.as_str(), None), owner);
        // A reason may name a file with its revision.
        let reason = |text: &str| text.rsplit(':').next().unwrap_or(text).trim_start_matches('`').to_owned();
        gaps.extend(evaluation.gaps.iter().map(|gap| (own, reason(&gap.reason))));
    }
    gaps
}

/// The deployed builds of OLD whose objects may lie in a gap that only NEW has: in their app, or in one above it.
pub fn in_doubt<'p>(old: &'p Project, new: &Project) -> Vec<&'p Build> {
    let known = gaps(old);
    let doubted: HashSet<Owner> =
        gaps(new).into_iter().filter(|gap| !known.contains(gap)).map(|gap| gap.0).collect();
    let is_doubted = |build: &&Build| {
        build.deployed.as_ref().is_some_and(|deployed| {
            let apps = Vec::from_iter(deployed.app.iter().flat_map(|app| app.chain()));
            let root = (apps.last().map_or(deployed.cluster.name.as_str(), |app| &app.home), None);
            apps.into_iter().map(owner).chain([root]).any(|own| doubted.contains(&own))
        })
    };
    old.builds.iter().filter(is_doubted).collect()
}

/// The apps of NEW.
pub struct Pruners<'p>(HashMap<Owner<'p>, &'p App>);

impl<'p> Pruners<'p> {
    pub fn of(new: &'p Project) -> Self {
        Self(new.inventory.deployment.apps.iter().map(|app| (owner(app), &**app)).collect())
    }

    /// Whether an app deletes what `build` of OLD has and NEW lacks. Each app that goes with it must take its objects
    /// along, and the first that stays must prune. `None` unless an app deploys the build.
    pub fn prune(&self, build: &Build) -> Option<bool> {
        for app in build.deployed.as_ref()?.app.as_ref()?.chain() {
            match self.0.get(&owner(app)) {
                Some(staying) => return Some(staying.pruning.when_unlisted),
                None if !app.pruning.when_deleted => return Some(false),
                None => {}
            }
        }
        // Whatever applied the first app decides whether that is deleted.
        None
    }

    pub fn prune_service(&self, service: PlacedService) -> Option<bool> {
        let mark =
            |key| service.service.annotation(key).or(service.service.labels().get(key).map(String::as_str));
        let is_spared = mark("kustomize.toolkit.fluxcd.io/prune") == Some("disabled")
            || mark("argocd.argoproj.io/sync-options").is_some_and(|options| options.contains("Prune=false"));
        self.prune(service.build).map(|prunes| prunes && !is_spared)
    }
}
