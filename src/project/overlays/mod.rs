//! Kustomizations as builds, and where the repository ends that each may read.

mod builder;
mod evaluators;
mod from_specs;
pub mod graph;
pub mod mentions;

pub use builder::{Builder, Evaluated, Unlisted, note_unlisted};
pub use evaluators::{Evaluators, own_kustomization};
pub use from_specs::FromSpecs;
