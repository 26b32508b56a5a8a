//! The driver: from paths to builds. Every command is a view of what [`Run::project`] gives.

mod build;
pub mod clusters;
pub mod comments;
pub mod compile;
pub mod config;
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
pub mod relations;
mod scan;
mod selection;
mod surroundings;
pub mod traffic;
pub mod unjudged;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use build::{Build, BuildKind, Keep};
pub use compile::Choice;
pub use inventory::Inventory;
pub use options::Options;
pub use overlays::own_kustomization;
pub use selection::Paths;

use crate::kube::Cluster;
use crate::platform::Platform;
use crate::rules::object::ServiceObject;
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

/// What a command wants of its inputs.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub paths: &'a [PathBuf],
    pub reading: Paths,
    pub purpose: Purpose,
    pub choice: Choice<'a>,
    pub keep: Keep,
    /// All inputs go into one cluster, so that collisions count between builds.
    pub together: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Only specs count, and a file named outright must be one.
    Render,
    /// A file named outright may be a patch or a template, since a hook names whatever has changed.
    Check,
    /// A file named outright is meant to be deployed as written.
    Review,
    /// Like `Review`, and the files that may hide a change are listed.
    Compare,
    /// Like `Review`, but specs are left alone.
    Import,
}

/// The builds among some inputs, and all that is wrong with them.
pub struct Project {
    pub builds: Vec<Build>,
    pub diagnostics: Vec<Diagnostic>,
    pub inventory: Inventory,
}

impl Project {
    pub fn services(&self) -> impl Iterator<Item = &ServiceObject> {
        self.builds.iter().flat_map(Build::services)
    }

    /// The kustomizations in which something could not be evaluated.
    pub fn incomplete_builds(&self) -> impl Iterator<Item = &Build> {
        self.builds.iter().filter(|build| !build.is_complete)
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
    pub fn cluster_at(&self, path: &Path) -> Cluster {
        self.options.cluster.or(&self.config.at(self.files, path).cluster).over(Cluster::default())
    }

    /// The platform for the manifests at `path` that do not show theirs.
    fn platform_at(&self, path: &Path) -> Option<&'static Platform> {
        self.options.platform.or_else(|| self.config.at(self.files, path).platform)
    }
}
