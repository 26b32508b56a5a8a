//! The Prometheus Operator's monitors, and those of VictoriaMetrics.

use std::sync::Arc;

use super::reference::{Namespaces, Port, PortKey, Reference, Speech, Target, Usage};
use super::selector::Selector;
use super::written::{Written, each, each_written};
use crate::text::yaml::Node;

pub fn endpoints(root: &Node) -> Vec<Reference> {
    let Some(selector) = root.get("spec").and_then(|spec| spec.entry("selector")) else { return Vec::new() };
    let target =
        Target::Labelled { selector: Arc::new(Selector::read(selector)), namespaces: namespaces(root) };
    let reference = |endpoint| Reference {
        target: target.clone(),
        port: port(endpoint),
        protocol: None,
        needs_listed_port: false,
        usage: Usage::Scrape,
        speaks: speech(endpoint),
        subset: None,
    };
    each(root, "spec.endpoints").into_iter().map(reference).collect()
}

/// Where a monitor of either kind looks.
pub fn namespaces(root: &Node) -> Namespaces {
    let listed: Arc<[Written]> = each_written(root, "spec.namespaceSelector.matchNames").collect();
    if root.at(&["spec", "namespaceSelector", "any"]).is_some_and(|any| any.to_json() == true) {
        Namespaces::Any
    } else if listed.is_empty() {
        Namespaces::Own
    } else {
        Namespaces::Listed(listed)
    }
}

/// `None` with `https`, which a mesh's sidecar may answer for a plain port, and where the target may be rewritten.
pub fn speech(endpoint: &Node) -> Option<Speech> {
    let relabelings = [each(endpoint, "relabelings"), each(endpoint, "relabelConfigs")].concat();
    let is_rewritten = relabelings
        .iter()
        .any(|one| matches!(one.text_at(&["targetLabel"]), Some("__scheme__" | "__address__")));
    let is_plain = endpoint.text_at(&["scheme"]).is_none_or(|scheme| scheme.eq_ignore_ascii_case("http"));
    (is_plain && !is_rewritten).then_some(Speech::Plain)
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
