//! One model of the inputs' clusters. It follows traffic: gateway, listener, route rule, Service, workload.
//!
//! Rules and commands ask the graph, and none searches the objects itself.

pub mod attachment;
pub mod branches;
pub mod controllers;
pub mod fronts;
pub mod gap;
pub mod gateway_reach;
mod grants;
mod groups;
pub mod index;
pub mod links;
pub mod monitors;
pub mod objects;
pub mod pods;
pub mod policies;
mod resolved;
pub mod routes;
pub mod rules;
pub mod serving;
mod settings;
pub mod settling;
pub mod sockets;
mod steering;
pub mod trace;
pub mod tunnels;
pub mod way_in;
pub mod ways;

pub use resolved::Graph;
