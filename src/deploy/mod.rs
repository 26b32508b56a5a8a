//! What goes where: objects, the builds that give them, and the clusters that get those builds.

pub mod build;
pub mod clusters;
pub mod object;
mod stage;
