//! `render check --fix` and the editor's quick fixes: from a problem's remedy to changed files.
//!
//! A remedy becomes edits, and those that are certain are candidates. All candidates are tried at once on a draft
//! in memory. If that does harm, the likely culprits are set aside and the rest are tried again, so the number of
//! checks does not grow with the number of fixes.

mod blame;
mod candidate;
pub mod command;
mod comparison;
mod draft;
mod edits;
mod harm;
mod layout;
mod protections;
mod search;
mod survey;
mod widening;
mod writable;

use std::collections::BTreeSet;
use std::path::Path;

pub use draft::Rewrite;

use super::check::Scope;
use crate::project::{Error, Run};
use crate::text::{Diagnostic, Span};
use layout::Layouts;
use writable::Writable;

/// What mends one finding.
#[derive(Clone, Debug)]
pub struct Fix {
    /// A sentence such as "Replace `prots` with `ports`".
    pub title: String,
    /// They lie in one file, and do not overlap.
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edit {
    /// Empty for an insertion.
    pub span: Span,
    pub text: String,
}

/// What to offer a person for one finding. It is not tried out, so it may be a guess or open a Service.
pub fn quick_fix(run: &Run, diagnostic: &Diagnostic) -> Option<Fix> {
    edits::of(&run.sources, diagnostic, &mut Layouts::default())
}

/// The result of all fixes that are certain and do no harm.
pub struct Fixed {
    /// By path.
    pub files: Vec<Rewrite>,
    /// A line for each fix that was held back, with the reason.
    held_back: Vec<String>,
    /// A line for each file or tree that has fixes and may not be changed, with the reason.
    left_alone: BTreeSet<String>,
    /// False if the search ended at its limit, so that another may find more.
    is_complete: bool,
}

/// Works out the safe fixes for what `check` reports in `scope`. It writes nothing.
pub fn fix_all(run: &Run, scope: Scope) -> Result<Fixed, Error> {
    fix_writable(run, scope, &|_| false)
}

/// Like [`fix_all`], without the fixes that need a read-only file to change.
pub fn fix_writable(run: &Run, scope: Scope, is_read_only: &dyn Fn(&Path) -> bool) -> Result<Fixed, Error> {
    search::run(run, scope, Writable::around(run.files, scope.paths, is_read_only))
}
