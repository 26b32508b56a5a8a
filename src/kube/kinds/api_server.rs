//! The kinds that have the API server call a Service.

use super::reference::{Port, PortKey, Reference, Speech, Usage};
use super::written::each;
use crate::text::yaml::Node;

pub fn webhooks(root: &Node) -> Vec<Reference> {
    services_at(root, "webhooks.clientConfig.service")
}

pub fn aggregated_api(root: &Node) -> Vec<Reference> {
    services_at(root, "spec.service")
}

pub fn conversion_webhook(root: &Node) -> Vec<Reference> {
    if root.text_at(&["spec", "conversion", "strategy"]) != Some("Webhook") {
        return Vec::new();
    }
    services_at(root, "spec.conversion.webhook.clientConfig.service")
}

fn services_at(root: &Node, path: &str) -> Vec<Reference> {
    let reference = |service: &Node| {
        let reference = Reference::in_map(service, Usage::ApiServer)?;
        let port =
            Port::at(service, &["port"]).unwrap_or(Port::implied(PortKey::Number(443), reference.span()));
        Some(Reference { speaks: Some(Speech::Tls), ..reference.on_port(Some(port)) })
    };
    each(root, path).into_iter().filter_map(reference).collect()
}
