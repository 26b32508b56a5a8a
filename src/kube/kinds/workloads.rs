//! The fields in which a workload names a Service or a route.

use super::reference::{Reference, Usage};
use super::written::each_written;
use crate::text::yaml::{Node, Text};

/// What a Rollout changes to move requests between its Services.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Steered {
    /// It writes an action into the Ingress.
    AlbIngress,
    /// It adds a copy of the Ingress that leads to its canary.
    NginxIngress,
    /// It sets the weights in the routes that list the Service.
    WeightOfService,
}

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

/// Each with the name of the Ingress or the Service.
pub fn steered_by(root: &Node) -> Vec<(Steered, Text)> {
    let Some(routing) = root.at(&["spec", "strategy", "canary", "trafficRouting"]) else { return Vec::new() };
    let paths = [
        (Steered::AlbIngress, "alb.ingress"),
        (Steered::AlbIngress, "alb.ingresses"),
        (Steered::NginxIngress, "nginx.stableIngress"),
        (Steered::NginxIngress, "nginx.stableIngresses"),
    ];
    let ingresses = paths
        .into_iter()
        .flat_map(|(how, path)| each_written(routing, path).map(move |name| (how, name.text)));
    let sets_weights = ["istio", "traefik", "plugins"].iter().any(|key| routing.get(key).is_some());
    let services = rollout_services(root).into_iter().filter(|_| sets_weights);
    let weighted = services.filter_map(|one| Some((Steered::WeightOfService, one.name()?.text.clone())));
    ingresses.chain(weighted).collect()
}
