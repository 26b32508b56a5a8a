//! `render diff`: what applying one set of Services over another does.

pub(super) mod apply;
mod attached;
mod change;
pub mod command;
pub(super) mod compare;
pub(super) mod dependents;
pub(super) mod exposure;
mod fields;
mod goal;
mod handovers;
pub(super) mod hazards;
mod idle;
mod pairing;
pub(super) mod routes;
mod server;
mod server_side;
mod side;
mod sides;
pub mod strategic;
mod traffic;
pub(super) mod unjudged;
pub(super) mod version;
pub mod view;

pub use apply::Method;
