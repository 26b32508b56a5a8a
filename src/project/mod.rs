//! The driver: from paths to builds. Every command is a view of what [`Run::project`] gives.

mod charts;
mod collisions;
pub mod comments;
pub mod compile;
pub mod config;
mod deployment;
pub mod discover;
mod driver;
pub mod generated;
mod includes;
mod inventory;
pub mod manifest;
mod options;
pub mod output;
mod outputs;
mod overlays;
pub mod policy;
mod refusals;
mod request;
mod scan;
mod selection;
mod surroundings;

pub mod unjudged;

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

pub use compile::{Choice, Keep};
pub use inventory::Inventory;
pub use options::Options;
pub use overlays::own_kustomization;
pub use request::{GeneratedFiles, Paths, Request};

pub use crate::deploy::build::{Build, BuildKind};
pub use crate::deploy::clusters::Together;

use crate::graph::Graph;
use crate::kube::ClusterSettings;
use crate::platform::Platform;
use crate::rules::service::ServiceObject;
use crate::text::files::Files;
use crate::text::{Catalog, Diagnostic, RuleLists, Sources};
use config::Config;

pub static RULES: RuleLists = &[
    comments::RULES,
    config::RULES,
    generated::verify::RULES,
    includes::RULES,
    output::tree_traps::RULES,
    scan::RULES,
];

/// A mistake in how `render` was called, or a file that cannot be read or written. It has no place in a text.
#[derive(Debug)]
pub struct Error(pub String);

impl Error {
    pub fn io(action: &str, path: &Path, reason: impl Display) -> Self {
        Self(format!("cannot {action} {}: {reason}", path.display()))
    }
}

/// All that one run works with. Nothing outlives it, so a second run in the same process starts clean.
#[derive(Clone)]
pub struct Run<'f> {
    pub files: &'f dyn Files,
    pub sources: Arc<Sources>,
    pub catalog: Catalog,
    pub options: Options,
    pub config: Arc<Config>,
    /// The process ends with this run, so large results need not be freed.
    pub ends_process: bool,
}

/// The builds among some inputs, and all that is wrong with them.
pub struct Project {
    pub builds: Vec<Build>,
    pub diagnostics: Vec<Diagnostic>,
    pub inventory: Inventory,
    together: Together,
}

impl Project {
    /// It fails only past a limit.
    pub fn graph(&self) -> Result<Graph<'_>, Diagnostic> {
        Graph::new(&self.builds, !self.inventory.skipped.is_empty())
    }

    pub fn services(&self) -> impl Iterator<Item = &ServiceObject> {
        self.builds.iter().flat_map(Build::services)
    }

    /// The kustomizations in which something could not be evaluated.
    pub fn incomplete_builds(&self) -> impl Iterator<Item = &Build> {
        self.asked_builds().filter(|build| !build.is_fully_evaluated())
    }

    /// The builds that are not only there as context.
    pub fn asked_builds(&self) -> impl Iterator<Item = &Build> {
        self.builds.iter().filter(|build| !build.is_context)
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

impl<'f> Run<'f> {
    pub fn new(files: &'f dyn Files, sources: Arc<Sources>, catalog: Catalog, options: Options) -> Self {
        let config = Arc::new(Config::find(files, &sources, catalog));
        Self { files, sources, catalog, options, config, ends_process: false }
    }

    /// The same run over the files of a git revision, with the config that they have. That one is past mending, so
    /// its mistakes are passed over.
    pub fn over<'o>(&self, files: &'o dyn Files) -> Run<'o> {
        let Run { sources, catalog, options, ends_process, .. } = self.clone();
        let mut config = Config::find(files, &sources, catalog);
        config.diagnostics.clear();
        Run { files, sources, catalog, options, config: Arc::new(config), ends_process }
    }

    /// Frees `value`, unless the end of the process is about to: node by node, that would only delay it.
    pub fn discard<T>(&self, value: T) {
        if self.ends_process {
            std::mem::forget(value);
        }
    }

    /// The cluster for the manifests at `path`, which say nothing of it themselves.
    pub fn cluster_at(&self, path: &Path) -> ClusterSettings {
        self.options.cluster.or(&self.config.at(self.files, path).cluster).over(ClusterSettings::default())
    }

    /// The platform for the manifests at `path` that do not show theirs.
    fn platform_at(&self, path: &Path) -> Option<&'static Platform> {
        self.options.platform.or_else(|| self.config.at(self.files, path).platform)
    }
}
