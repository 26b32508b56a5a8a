//! `render diff`: what applying one set of Services over another does.

pub(super) mod access;
mod alike;
pub(super) mod apply;
mod attached;
mod change;
pub mod command;
pub(super) mod compare;
pub(super) mod dependents;
mod deployed;
pub(super) mod exposure;
mod fields;
mod goal;
mod handovers;
pub(super) mod hazards;
mod idle;
mod managed_fields;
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

/// `a, b and 7 more`, or `None` for no items.
fn listed(items: Vec<String>) -> Option<String> {
    const SHOWN: usize = 10;
    match items.len() {
        0 => None,
        1..=SHOWN => Some(items.join(", ")),
        all => Some(format!("{} and {} more", items[..SHOWN].join(", "), all - SHOWN)),
    }
}
