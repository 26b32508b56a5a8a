//! Endpoints and EndpointSlice. Their ports pair with the Service's by name; the numbers are the backends' own.

use super::reference::{Port, PortKey, Reference, Usage};
use super::written::{Written, each};
use crate::kube::Protocol;
use crate::text::yaml::Node;

pub fn of_endpoints(root: &Node) -> Vec<Reference> {
    references(Written::at(root, &["metadata", "name"]), each(root, "subsets.ports"))
}

pub fn of_slice(root: &Node) -> Vec<Reference> {
    references(Written::at(root, &["metadata", "labels", "kubernetes.io/service-name"]), each(root, "ports"))
}

fn references(service: Option<Written>, ports: Vec<&Node>) -> Vec<Reference> {
    let Some(service) = service else { return Vec::new() };
    let reference = Reference::to(service, Usage::Endpoints);
    if ports.is_empty() {
        return vec![reference];
    }
    let on_port = |port: &Node| {
        let unnamed = Port::implied(PortKey::Name("".into()), port.get("port").unwrap_or(port).span);
        let name = Port::named_at(port, &["name"]).unwrap_or(unnamed);
        reference.clone().on_port(Some(name)).over(Protocol::of(port.text_at(&["protocol"])))
    };
    ports.into_iter().map(on_port).collect()
}
