//! The hop through network policies: whether a connection is allowed, blocked or unknown.
//!
//! It is asked for one connection at a time, and finds the policies on a pod by the pod's labels. Nothing here
//! lists all pairs of pods.

mod access;
mod callers;
mod filed;
mod fit;
mod judge;
mod lookup;
mod party;
mod peers;
mod wanted;

pub use access::{Access, Grant, Isolation};
pub use filed::{Filed, Policies};
pub use fit::Fit;
pub use judge::{Connection, Passage};
pub use lookup::Judge;
pub use party::{Party, PodPort, Seen};
pub use wanted::{Blocked, blocked};
