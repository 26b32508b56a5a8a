//! The words that keys take. The schema offers them, and the readers accept them.

use crate::ir::{Families, Scheme, Targets};

pub const API_VERSION: &str = "render.dev/v1";
pub const KIND: &str = "ServiceSet";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Expose {
    Cluster,
    Headless,
    Node,
    Balancer(Option<Scheme>),
}

pub(super) const EXPOSURES: [(&str, Expose); 6] = [
    ("cluster", Expose::Cluster),
    ("headless", Expose::Headless),
    ("node", Expose::Node),
    ("private", Expose::Balancer(Some(Scheme::Private))),
    ("public", Expose::Balancer(Some(Scheme::Public))),
    ("loadBalancer", Expose::Balancer(None)),
];

pub(super) const FAMILIES: [(&str, Families); 4] = [
    ("ipv4", Families::Ipv4),
    ("ipv6", Families::Ipv6),
    ("dual", Families::Dual),
    ("prefer-dual", Families::PreferDual),
];

pub(super) const TARGETS: [Targets; 2] = [Targets::Ip, Targets::Instance];
pub(super) const PROBE_PROTOCOLS: [&str; 3] = ["tcp", "http", "https"];
pub(super) const SCHEMES: [&str; 2] = ["http", "https"];
pub(super) const REACHES: [(&str, Scheme); 2] = [("public", Scheme::Public), ("private", Scheme::Private)];
