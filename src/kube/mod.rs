//! What Kubernetes says a Service is: its fields, defaults, names and addresses.

pub mod address;
mod cluster;
pub mod decode;
pub mod defaults;
pub mod dump;
mod field;
pub mod kinds;
pub mod listening;
pub mod metadata;
pub mod names;
mod protocol;
pub mod schema;
mod service;
pub mod shape;
mod size;
pub mod workload;

pub use cluster::{ClusterFlags, ClusterSettings, Version, parse_node_ports, parse_service_cidrs};
pub use field::{FieldProblem, limit_problems};
pub use protocol::Protocol;
pub use size::Size;

pub use crate::text::{Field, Step};
pub use k8s_openapi::api::core::v1::{Service, ServicePort, ServiceSpec};
pub use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
pub use service::*;

pub static RULES: crate::text::RuleLists = &[decode::RULES, metadata::RULES, schema::RULES];
