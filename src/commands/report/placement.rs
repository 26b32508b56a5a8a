//! Which declared cluster a build is in, or that none deploys it.

use serde::Serialize;

use crate::project::Build;

/// Its JSON is part of a row's.
#[derive(Clone, Serialize)]
pub struct Placement {
    pub cluster: Option<String>,
    /// `None` where the inputs do not show it.
    pub deployed: Option<bool>,
}

impl Placement {
    pub fn of(build: &Build) -> Self {
        let cluster = build.name.cluster.clone();
        Self { deployed: (cluster.is_some() || build.is_undeployed).then_some(cluster.is_some()), cluster }
    }

    pub fn text(&self) -> &str {
        self.cluster.as_deref().unwrap_or(if self.deployed.is_some() { "not deployed" } else { "" })
    }

    /// Cluster by cluster, and then the rest.
    pub fn order(&self) -> (bool, Option<String>) {
        (self.cluster.is_none(), self.cluster.clone())
    }

    /// For the diagram, which has no column for it.
    pub fn after(&self, build: &str) -> String {
        match self.text() {
            "" => build.into(),
            text => format!("{build} ({text})"),
        }
    }
}
