//! What a build records beside its objects: refusals, gaps in what is known, and the files that it read.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;

use crate::text::{Diagnostic, Help, Source, Span, declare_rules};

declare_rules! {
    /// kustomize would refuse this kustomization.
    ///
    /// `kustomize build` stops at such a mistake, so nothing of the build reaches the cluster. The message names
    /// the cause: a missing resource, a patch that finds no object, an object that is listed twice, and the like.
    pub KUSTOMIZE_REFUSES = Broken("kustomize-refuses");

    /// kustomize reads a file as something other than what it says.
    ///
    /// kustomize gives no error for this. It builds only the first document of a UTF-16 file, skips what follows
    /// a `...` line, and turns an unquoted `2024-01-01` in a label into `2024-01-01T00:00:00Z`, among others.
    pub(super) KUSTOMIZE_MISREADS = Broken("kustomize-misreads");

    /// A kustomization names a file that is not in or below its folder.
    ///
    /// kustomize refuses that unless it runs with `--load-restrictor LoadRestrictionsNone`, as Flux runs it.
    /// Move the file, or give its folder a kustomization and list the folder. If your builds lift the
    /// restriction, ignore this rule: `render` reads the file either way.
    pub(super) FILE_OUTSIDE_KUSTOMIZATION = Advice("file-outside-kustomization");
}

/// Something in a build that could not be evaluated.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Gap {
    pub span: Span,
    /// A clause, such as "`helmCharts` needs Helm".
    pub reason: String,
}

/// What a kustomization uses a file or a folder for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// Under `resources` or `bases`.
    Resource,
    /// A folder under `components`.
    Component,
    Patch,
    /// A chart's template or `Chart.yaml`, or a file of values.
    Chart,
    /// A kustomization itself, a generator, a transformer, or a file that one of those reads.
    Other,
}

/// A file that a build parsed.
#[derive(Clone, Debug)]
pub struct Input {
    pub role: Role,
    /// As the user would name it.
    pub path: Arc<Path>,
    pub source: Arc<Source>,
}

/// Why a step could not be carried out.
#[derive(Clone, Debug)]
pub enum Obstacle {
    /// kustomize fails here too.
    Refusal(Diagnostic),
    /// kustomize may succeed, but the result cannot be known.
    Unknown(Gap),
    Limit(Diagnostic),
}

pub type Outcome<T> = Result<T, Box<Obstacle>>;

pub fn refusal(span: Span, message: impl Into<String>, help: impl Into<Help>) -> Box<Obstacle> {
    Box::new(Obstacle::Refusal(KUSTOMIZE_REFUSES.says(message, help).at(span)))
}

pub fn unknown(span: Span, reason: impl Into<String>) -> Box<Obstacle> {
    Box::new(Obstacle::Unknown(Gap { span, reason: reason.into() }))
}

impl Obstacle {
    pub fn span(&self) -> Span {
        match self {
            Obstacle::Refusal(diagnostic) | Obstacle::Limit(diagnostic) => diagnostic.span,
            Obstacle::Unknown(gap) => gap.span,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Log {
    pub diagnostics: Vec<Diagnostic>,
    pub gaps: Vec<Gap>,
    /// One of the gaps may hide objects, or their true names.
    pub is_incomplete: bool,
    pub inputs: Vec<Input>,
}

impl Log {
    /// Records an obstacle that leaves part of the build unknown.
    pub fn record(&mut self, obstacle: Obstacle) {
        match obstacle {
            Obstacle::Unknown(gap) => self.gap(gap.span, gap.reason),
            Obstacle::Refusal(diagnostic) | Obstacle::Limit(diagnostic) => {
                self.gap(diagnostic.span, diagnostic.problem.message.clone());
                self.refuse(diagnostic);
            }
        }
    }

    /// Records a refusal after which the build is still known in full.
    pub fn refuse(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    /// Records a refusal that leaves some objects unchecked, and hides nothing that another object could refer to.
    pub fn refuse_part(&mut self, diagnostic: Diagnostic) {
        self.gaps.push(Gap { span: diagnostic.span, reason: diagnostic.problem.message.clone() });
        self.refuse(diagnostic);
    }

    pub fn gap(&mut self, span: Span, reason: impl Into<String>) {
        self.is_incomplete = true;
        self.gaps.push(Gap { span, reason: reason.into() });
    }

    pub fn include(&mut self, other: &Log) {
        self.diagnostics.extend_from_slice(&other.diagnostics);
        self.is_incomplete |= other.is_incomplete;
        self.gaps.extend_from_slice(&other.gaps);
        self.inputs.extend_from_slice(&other.inputs);
    }

    /// One file can come into a build by several ways.
    pub fn drop_repeats(&mut self) {
        let mut diagnostics = HashSet::default();
        self.diagnostics.retain(|one| diagnostics.insert((one.span, one.problem.message.clone())));
        let mut gaps = HashSet::default();
        self.gaps.retain(|gap| gaps.insert(gap.clone()));
        let mut inputs = HashSet::default();
        self.inputs.retain(|input| inputs.insert((input.role, input.source.whole())));
    }
}
