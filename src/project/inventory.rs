//! What a run met beside its builds: the specs, the files that it counted, and those that it could not judge.

use std::path::PathBuf;
use std::sync::Arc;

use super::deployment::Deployment;
use super::discover::Input;
use super::manifest::SkipReason;
use super::outputs::Output;
use super::overlays::graph::Graph;
use crate::spec::Spec;
use crate::text::{Diagnostic, Rule, Source};

/// A file that may hold a Service, and was not judged.
pub struct Skipped {
    pub path: PathBuf,
    pub reason: SkipReason,
}

/// What the inputs held, beside their builds.
#[derive(Default)]
pub struct Inventory {
    pub spec_files: Vec<PathBuf>,
    pub specs: Vec<Spec>,
    /// The files that specs include, by absolute path, each with whether only neighbours of changed files do.
    pub included_files: foldhash::HashMap<PathBuf, bool>,
    /// Files with a Service or a spec.
    pub checked_files: usize,
    /// Files that were generated again and compared.
    pub generated_files: usize,
    pub skipped: Vec<Skipped>,
    /// Files that hold nothing of interest.
    pub other_files: usize,
    /// The files that the paths stand for, but for those that a build lists.
    pub(super) inputs: Vec<Input>,
    pub(super) graph: Graph,
    pub deployment: Deployment,
    /// Those that lie only in builds which are there as context.
    pub findings_in_context: Vec<Diagnostic>,
    /// The generated files and trees that their specs stand for.
    pub outputs: Vec<Output>,
    /// The names of the files that were read only for the sake of changed ones.
    pub neighbours: foldhash::HashSet<String>,
    /// The rules that found something between objects, which an object of another build may prove wrong.
    pub relation_rules: Vec<&'static Rule>,
    /// What kustomize handed to `render` as a generator.
    pub resource_list: Option<Arc<Source>>,
    /// The specs that lack the chosen environment, where that is allowed, each with the error that it would be.
    pub without_environment: Vec<(PathBuf, Diagnostic)>,
}
