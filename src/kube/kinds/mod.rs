//! The kinds other than Service: a table of them, and a file for each family that reads what its fields say.

mod addresses;
mod api_server;
mod certificate;

mod contour;
mod endpoints;
mod gateway_api;
mod host;
mod ingress;
mod istio;
mod listener;
mod manifest;
mod monitor;
mod openshift;
mod policy;
mod reference;
mod route;
mod selector;
mod table;
mod traefik;
mod traefik_rule;
mod tunnel;
mod workloads;
mod written;

pub use addresses::{addresses, may_hold_addresses, setting};
pub use gateway_api::{admitted_listener_sets, parent};
pub use ingress::CLASS_ANNOTATION;
pub use listener::{Admitted, Listener, host_covers};
pub use manifest::Manifest;
pub use monitor::{namespaces as monitored_namespaces, speech as scrape_speech};
pub use policy::*;
pub use reference::{Namespaces, Port, PortKey, Reference, Speech, Target, Tls, Usage};
pub use route::*;
pub use selector::{Selector, Term};
pub use table::*;
pub use tunnel::{Agent, tunnel_route};
pub use workloads::{Steered, steered_by};
pub use written::{Written, each};
