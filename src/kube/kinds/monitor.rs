//! The Prometheus Operator's ServiceMonitor, and VictoriaMetrics' VMServiceScrape.

use std::sync::Arc;

use super::reference::{Namespaces, Port, PortKey, Reference, Target, Usage};
use super::selector::Selector;
use super::written::{Written, each, each_written};
use crate::text::yaml::Node;

pub fn endpoints(root: &Node) -> Vec<Reference> {
    let Some(selector) = root.get("spec").and_then(|spec| spec.entry("selector")) else { return Vec::new() };
    let listed: Arc<[Written]> = each_written(root, "spec.namespaceSelector.matchNames").collect();
    let namespaces =
        if root.at(&["spec", "namespaceSelector", "any"]).is_some_and(|any| any.to_json() == true) {
            Namespaces::Any
        } else if listed.is_empty() {
            Namespaces::Own
        } else {
            Namespaces::Listed(listed)
        };
    let target = Target::Labelled { selector: Arc::new(Selector::read(selector)), namespaces };
    let reference = |endpoint| Reference {
        target: target.clone(),
        port: port(endpoint),
        protocol: None,
        needs_listed_port: false,
        usage: Usage::Scrape,
    };
    each(root, "spec.endpoints").into_iter().map(reference).collect()
}

fn port(endpoint: &Node) -> Option<Port> {
    if let Some(name) = Written::at(endpoint, &["port"]) {
        // Prometheus takes the name as a regular expression, so it may stand for many ports.
        let is_pattern = name.text.contains(['.', '*', '+', '?', '|', '(', '[', '\\', '^', '$']);
        return if is_pattern { None } else { Some(Port::new(PortKey::Name(name.text), name.span)) };
    }
    let Written { text, span } = Written::at(endpoint, &["targetPort"])?;
    Some(Port::new(text.parse().map_or(PortKey::PodName(text), PortKey::PodNumber), span))
}
