//! From the files of a kustomization to its plan.

mod documents;
mod generators;
mod outline;
mod plan;
mod plugins;
mod reader;
mod shape;
mod snags;
mod store;
mod transformers;
mod unread;

pub use documents::parse_inline;
pub use outline::Outline;
pub use plan::{Plan, Planner};
pub use store::Store;
