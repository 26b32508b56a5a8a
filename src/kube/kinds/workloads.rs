//! The fields in which a workload names a Service.

use super::reference::{Reference, Usage};
use super::written::each_written;
use crate::text::yaml::Node;

pub fn governing_service(root: &Node) -> Vec<Reference> {
    each_written(root, "spec.serviceName").map(|name| Reference::to(name, Usage::PodNames)).collect()
}

pub fn rollout_services(root: &Node) -> Vec<Reference> {
    let paths = [
        "spec.strategy.blueGreen.activeService",
        "spec.strategy.blueGreen.previewService",
        "spec.strategy.canary.stableService",
        "spec.strategy.canary.canaryService",
        "spec.strategy.canary.pingPong.pingService",
        "spec.strategy.canary.pingPong.pongService",
    ];
    let names = paths.into_iter().flat_map(|path| each_written(root, path));
    names.map(|name| Reference::to(name, Usage::Rollout)).collect()
}
