//! Which declared cluster a build is in, or that none deploys it.

use std::path::Path;

use foldhash::HashSet;
use serde::Serialize;

use crate::project::{Build, BuildKind, Project};

/// Its JSON is part of a row of `report`.
#[derive(Clone, Serialize)]
pub struct Placement {
    pub cluster: Option<String>,
    /// `None` where the inputs do not show it.
    pub deployed: Option<bool>,
}

impl Placement {
    pub fn text(&self) -> &str {
        self.cluster.as_deref().unwrap_or(if self.deployed.is_some() { "not deployed" } else { "" })
    }

    /// Cluster by cluster, and then the rest.
    pub fn order(&self) -> (bool, Option<String>) {
        (self.cluster.is_none(), self.cluster.clone())
    }

    /// For the formats that have no column for it.
    pub fn after(&self, build: &str) -> String {
        match self.text() {
            "" => build.into(),
            text => format!("{build} ({text})"),
        }
    }
}

pub struct Placements<'p> {
    pub has_clusters: bool,
    /// The folders of the apps that are not followed.
    unfollowed: HashSet<&'p Path>,
}

impl<'p> Placements<'p> {
    pub fn new(project: &'p Project) -> Self {
        let unseen = project.inventory.deployment.clusters.iter().flat_map(|cluster| &cluster.unseen);
        Self {
            has_clusters: project.builds.iter().any(|build| build.deployed.is_some()),
            unfollowed: unseen.filter_map(|unseen| unseen.path.as_deref()).collect(),
        }
    }

    pub fn of(&self, build: &Build) -> Placement {
        let cluster = build.name.cluster.clone();
        // A spec may be deployed through the files that it generates.
        let may_be = build.kind == BuildKind::Spec
            || build.path().ancestors().any(|above| self.unfollowed.contains(above));
        let is_shown = cluster.is_some() || (self.has_clusters && !may_be);
        Placement { deployed: is_shown.then_some(cluster.is_some()), cluster }
    }
}
