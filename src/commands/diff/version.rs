//! The builds before or after a change, and what is around each of their Services.

use std::path::PathBuf;

use foldhash::HashSet;

use crate::graph::Graph;
use crate::graph::ways::Ways;
use crate::project::{Build, Project};
use crate::text::Diagnostic;

#[derive(Clone, Copy, Default)]
pub struct Both<T> {
    pub old: T,
    pub new: T,
}

/// What tells a build on both sides. Builds with one key are compared as one.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key {
    pub path: PathBuf,
    pub environment: Option<String>,
    /// All the builds of a declared cluster have one key, which has no path.
    pub cluster: Option<String>,
}

impl Key {
    pub fn new(path: PathBuf, build: &Build) -> Self {
        match &build.name.cluster {
            Some(cluster) => Self::of_cluster(cluster),
            None => Self { path, environment: build.name.environment.clone(), cluster: None },
        }
    }

    pub fn of_cluster(name: &str) -> Self {
        Self { cluster: Some(name.into()), ..Self::default() }
    }
}

pub struct Version<'a> {
    pub project: &'a Project,
    /// For each build.
    pub keys: Vec<Key>,
    /// The paths of the keys whose builds nothing deploys.
    pub idle: HashSet<PathBuf>,
    /// The paths of the keys whose files were not read in full.
    pub skipped: HashSet<PathBuf>,
}

/// A version with its references resolved.
pub struct Followed<'a> {
    pub version: Version<'a>,
    pub graph: Graph<'a>,
    pub ways: Ways<'a>,
}

impl<'a> Followed<'a> {
    /// It fails only past a limit.
    pub fn new(version: Version<'a>) -> Result<Self, Diagnostic> {
        let graph = version.project.graph()?;
        Ok(Self { ways: Ways::of(&graph)?, graph, version })
    }

    pub fn key(&self, build: &Build) -> &Key {
        &self.version.keys[build.id().0]
    }

    pub fn is_idle(&self, build: &Build) -> bool {
        let key = self.key(build);
        key.cluster.is_none() && self.version.idle.contains(&key.path)
    }
}
