//! The rules that hold objects against each other. Where the other end is simply not among the inputs, they say nothing.

mod certificates;
mod cilium_pools;
mod controllers;
mod findings;
mod gateways;
mod groups;
mod listeners;
mod missing;
mod monitors;
mod passthrough;
mod pod_monitors;
mod policies;
mod policy_ports;
mod policy_selectors;
mod policy_targets;
mod pools;
mod ports;
mod rollouts;
mod routes;
mod selectors;
mod slices;
mod speech;
mod subsets;
mod targets;

use super::attachment;
use super::resolved::Graph;
use crate::text::{Diagnostic, RuleLists};

pub use gateways::REFERENCE_GRANT_MISSING;
pub use missing::SERVICE_MISSING;
pub use ports::SERVICE_PORT_MISSING;
pub use routes::ROUTE_CONFLICT;

pub static RULES: RuleLists = &[
    attachment::RULES,
    controllers::RULES,
    gateways::RULES,
    missing::RULES,
    monitors::RULES,
    passthrough::RULES,
    policies::RULES,
    policy_ports::RULES,
    policy_selectors::RULES,
    pools::RULES,
    ports::RULES,
    rollouts::RULES,
    routes::RULES,
    selectors::RULES,
    targets::RULES,
    certificates::RULES,
    listeners::RULES,
    slices::RULES,
    speech::RULES,
    subsets::RULES,
];

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    let checks = [
        selectors::check,
        targets::check,
        missing::check,
        monitors::check,
        ports::check,
        gateways::check,
        controllers::check,
        groups::check,
        rollouts::check,
        passthrough::check,
        routes::check,
        policies::check,
        policy_targets::check,
        pools::check,
        cilium_pools::check,
        certificates::check,
        listeners::check,
        pod_monitors::check,
        slices::check,
        speech::check,
        subsets::check,
    ];
    let findings = checks.iter().flat_map(|check| check(graph)).collect();
    // Past the limit, look-ups were cut short, and what they missed is not missing.
    graph.within_limits().map_or_else(|refusal| vec![refusal], |()| findings)
}
