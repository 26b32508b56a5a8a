//! Evaluates kustomizations in memory, as kustomize 5.8 does, and keeps the span of the line that gave each value.
//!
//! `read` turns a kustomization and its files into a plan: a list of steps. `apply` runs the steps on objects.
//! `traps` holds the rules for mistakes that kustomize's output does not show.

mod apply;
mod fields;
mod limits;
mod log;
mod object;
mod read;
mod select;
#[cfg(test)]
mod tests;
mod traps;
pub mod tree;

use std::path::Path;
use std::sync::Arc;

pub use log::{Gap, Input, KUSTOMIZE_REFUSES, Role};
pub use object::{Identity, Object};
pub use read::{Cache, Edits, Outline, flatten, parse_inline};
pub use traps::unlisted::is_partial_service;

use crate::text::files::Files;
use crate::text::yaml::Node;
use crate::text::{Diagnostic, RuleLists, Sources, Span};
use log::Log;
use read::{Planner, Store};

pub static RULES: RuleLists = &[
    log::RULES,
    traps::ports::RULES,
    traps::targets::RULES,
    traps::selectors::RULES,
    traps::unlisted::RULES,
];

/// The names that a kustomization's file may have.
pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// Compiles a `kind: ServiceSet`, given the file that holds it and its root. It may use all cores.
pub type Compile<'a> = dyn Fn(&Path, &Node) -> Compiled + Sync + 'a;

/// Renders an entry of `helmCharts`.
pub type Inflate<'a> = dyn Fn(ChartEntry) -> Build + Send + Sync + 'a;

pub struct ChartEntry<'e> {
    pub entry: &'e Node,
    /// Its kustomization, and the resolved folder of that.
    pub root: &'e Node,
    pub folder: &'e Path,
    /// The entry's own, or else that of the nearest kustomization that has one.
    pub namespace: Option<&'e str>,
}

/// The objects of a `ServiceSet`. An error among the diagnostics makes the build incomplete.
#[derive(Default)]
pub struct Compiled {
    pub objects: Vec<Node>,
    pub diagnostics: Vec<Diagnostic>,
}

/// What kustomize makes of a folder, as far as that can be known.
#[derive(Clone)]
pub struct Build {
    /// In the order in which the kustomizations list them.
    pub objects: Vec<Arc<Object>>,
    /// YAML errors, kustomize's refusals and its traps. The evaluator goes on past a refusal.
    pub diagnostics: Vec<Diagnostic>,
    /// What could not be evaluated.
    pub gaps: Vec<Gap>,
    /// Unless this is true, no object may be called absent. A gap that only puts objects in doubt leaves it true.
    pub is_complete: bool,
    /// Every file that was parsed for it, once for each role.
    pub inputs: Vec<Input>,
}

impl Build {
    pub fn empty() -> Self {
        Self {
            objects: Vec::new(),
            diagnostics: Vec::new(),
            gaps: Vec::new(),
            is_complete: true,
            inputs: Vec::new(),
        }
    }

    pub fn include(&mut self, other: &Build) {
        self.objects.extend_from_slice(&other.objects);
        self.diagnostics.extend_from_slice(&other.diagnostics);
        self.gaps.extend_from_slice(&other.gaps);
        self.is_complete &= other.is_complete;
        self.inputs.extend_from_slice(&other.inputs);
    }

    /// One that may hide objects.
    pub fn add_gap(&mut self, gap: Gap) {
        self.gaps.push(gap);
        self.is_complete = false;
    }
}

/// Builds folders. It may be shared between threads, and keeps every file and base for the next build.
pub struct Evaluator<'a> {
    planner: Planner<'a>,
}

impl<'a> Evaluator<'a> {
    /// Nothing outside the folder `repository` is read.
    pub fn new(
        files: &'a dyn Files,
        sources: &'a Sources,
        repository: &Path,
        compile: &'a Compile<'a>,
    ) -> Self {
        Self { planner: Planner::new(Store::new(files, sources, repository), compile) }
    }

    /// Without this, `helmCharts` is a gap.
    pub fn inflating(mut self, inflate: Box<Inflate<'a>>) -> Self {
        self.planner.inflate = Some(inflate);
        self
    }

    /// What the kustomization in `file` names. `None` if the file cannot be read, or is some other object under
    /// a kustomization's file name.
    pub fn outline(&self, file: &Path) -> Option<Outline> {
        Outline::read(&self.planner.store, file)
    }

    pub fn may_read(&self, path: &Path) -> bool {
        self.planner.store.locate(path).is_some()
    }

    pub fn is_in_submodule(&self, path: &Path) -> bool {
        let store = &self.planner.store;
        store
            .locate(path)
            .is_some_and(|location| store.check_not_in_submodule(&location, Span::default()).is_err())
    }

    /// An object with the large blocks that were left unread.
    pub fn in_full(&self, root: &Node) -> Node {
        let mut root = root.clone();
        self.planner.store.fill(&mut root, |_| true);
        root
    }

    pub fn build(&self, folder: &Path) -> Build {
        self.build_edited(folder, &Edits::default(), Span::default())
    }

    /// `named_at` is where the folder is asked for.
    pub fn build_edited(&self, folder: &Path, edits: &Edits, named_at: Span) -> Build {
        let mut log = Log::default();
        let objects = match self.planner.plan_top(folder, edits, named_at) {
            Ok(plan) => apply::build(&plan, &self.planner.store, &mut log),
            Err(obstacle) => {
                log.record(*obstacle);
                Vec::new()
            }
        };
        log.diagnostics.retain(|one| !edits.is_flux || *one.problem.rule != log::FILE_OUTSIDE_KUSTOMIZATION);
        log.drop_repeats();
        let Log { diagnostics, gaps, is_incomplete, inputs } = log;
        Build { objects, diagnostics, gaps, is_complete: !is_incomplete, inputs }
    }

    /// For a file that no build uses: a warning if it is a Service or a patch beside a kustomization.
    pub fn unlisted(&self, file: &Path) -> Option<Diagnostic> {
        traps::unlisted::check(&self.planner.store, file)
    }
}
