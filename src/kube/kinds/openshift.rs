//! OpenShift's Route.

use super::reference::{Port, PortKey, Reference, Tls, Usage};
use super::route::{Action, Destination, Match, Path, PathKind, Route, RouteRule, Traffic, Via, ViaKind};
use super::written::{Written, each, each_written};
use crate::text::yaml::Node;

pub fn route(root: &Node, references: &mut Vec<Reference>) -> Route {
    let setting = |key: &str| root.text_at(&["spec", "tls", key]).map(str::to_ascii_lowercase);
    let (traffic, tls) = match setting("termination").as_deref() {
        Some("passthrough") => (Traffic::Tls, Tls::Passthrough),
        Some(_) if setting("insecureEdgeTerminationPolicy").as_deref() != Some("allow") => {
            (Traffic::Http, Tls::Terminated)
        }
        _ => (Traffic::Http, Tls::None),
    };
    // The router reads endpoints, which have the names of the Service's ports and the numbers of the pods'.
    let port = Port::at(root, &["spec", "port", "targetPort"]).map(|port| match port.key {
        PortKey::Number(number) => Port::new(PortKey::PodNumber(number), port.span),
        _ => port,
    });
    let read = |backend: &Node| {
        let reference = Reference::to(Written::at(backend, &["name"])?, Usage::Route(tls));
        Some(Destination::service(reference.on_port(port.clone()), references).weighted(backend, 100))
    };
    let backends = [each(root, "spec.to"), each(root, "spec.alternateBackends")].concat();
    let action = Action::Forward(backends.into_iter().filter_map(read).collect());
    let spec = root.get("spec").unwrap_or(root);
    let matched = Match { path: Path::among(spec, &[("path", PathKind::Prefix)]), ..Match::default() };
    let covers_siblings = spec.text_at(&["wildcardPolicy"]) == Some("Subdomain");
    let host = |host: Written| match host.text.split_once('.') {
        Some((_, domain)) if covers_siblings => host.part(&format!("*.{domain}")),
        _ => host,
    };
    Route {
        parents: vec![Via::new(ViaKind::Router, "").at(root.span)],
        hosts: each_written(root, "spec.host").map(host).collect(),
        rules: vec![RouteRule::new(spec.span, traffic, tls, vec![matched], action)],
        is_delegate: false,
    }
}
