//! Limits on one build. Bases, components and copies multiply one another, so each product has its own.

use super::log::{Obstacle, Outcome};
use crate::text::Span;
use crate::text::limits::NESTING;
use crate::text::yaml::LIMIT_EXCEEDED;

/// Kustomizations inside one another.
pub const DEPTH: usize = 64;
/// Kustomizations in one build, each counted as often as it is included.
pub const INCLUSIONS: usize = 50_000;
/// Components that one kustomization applies, with those that they apply.
pub const COMPONENTS: usize = 1_000;
/// Objects in one build.
pub const OBJECTS: usize = 100_000;
/// Steps of work in one kustomization. Looking at an object is one step.
pub const WORK: usize = 100_000_000;
/// What rewriting an object costs, in steps of work.
pub const WORK_PER_EDIT: usize = 20;
/// Bytes in an object after a JSON patch or a replacement has copied something into it.
pub const COPIED_BYTES: usize = 4 << 20;
/// Entries in a list that a strategic patch merges by key.
pub const MERGED_ENTRIES: usize = 2_000;

pub fn exceeded(span: Span, message: impl Into<String>, help: &str) -> Box<Obstacle> {
    Box::new(Obstacle::Limit(LIMIT_EXCEEDED.says(message, help).at(span)))
}

/// Refuses a path with more steps than an object may have levels. Following it would make them all.
pub fn check_path(steps: usize, span: Span) -> Outcome<()> {
    if steps <= NESTING {
        return Ok(());
    }
    Err(exceeded(span, format!("this path is deeper than the limit of {NESTING} levels"), "shorten it"))
}
