//! Traefik's IngressRoute, IngressRouteTCP, IngressRouteUDP and TraefikService.

use super::reference::{Port, Reference, Tls, Usage};
use super::route::{Action, Backend, Destination, Route, RouteName, RouteRule, Traffic, Via, ViaKind};
use super::traefik_rule;
use super::written::{Written, each, each_written};
use crate::text::yaml::{Node, Style, Value};

const SPLIT: &str = "TraefikService";

pub fn route(root: &Node, references: &mut Vec<Reference>) -> Route {
    let entry_point = |name: &str| Via::new(ViaKind::EntryPoint, name);
    let mut parents = Vec::from_iter(
        each_written(root, "spec.entryPoints").map(|name| entry_point(&name.text).at(name.span)),
    );
    if parents.is_empty() {
        parents.push(entry_point("").at(root.span));
    }
    let tls = match root.at(&["spec", "tls"]) {
        Some(tls) if tls.text_at(&["passthrough"]) == Some("true") => Tls::Passthrough,
        Some(_) => Tls::Terminated,
        None => Tls::None,
    };
    let traffic = match root.text_at(&["kind"]) {
        Some("IngressRouteTCP") if tls == Tls::None => Traffic::Tcp,
        Some("IngressRouteTCP") => Traffic::Tls,
        Some("IngressRouteUDP") => Traffic::Udp,
        _ => Traffic::Http,
    };
    let read = |entry: &Node| {
        let rule = Written::at(entry, &["match"]);
        let matches = rule.as_ref().map(traefik_rule::matches).unwrap_or_default();
        let backends = each(entry, "services")
            .into_iter()
            .filter_map(|node| backend(node, Usage::Route(tls), references));
        let stated =
            entry.text_at(&["priority"]).and_then(|text| text.parse().ok()).filter(|&rank| rank != 0);
        let span = rule.as_ref().map_or(entry.span, |rule| rule.span);
        RouteRule {
            priority: stated.or(rule.map(|rule| rule.text.len() as i64)),

            ..RouteRule::new(span, traffic, tls, matches, Action::Forward(backends.collect()))
        }
    };
    Route { parents, rules: each(root, "spec.routes").into_iter().map(read).collect(), ..Route::default() }
}

/// A TraefikService, as a route with one rule. A fallback gets requests too, though only at times.
pub fn split(root: &Node, references: &mut Vec<Reference>) -> Route {
    let paths = [
        "spec.weighted.services",
        "spec.highestRandomWeight.services",
        "spec.mirroring",
        "spec.failover.service",
        "spec.failover.fallback",
    ];
    let served = paths.into_iter().flat_map(|path| each(root, path));
    let backends =
        served.filter_map(|node| backend(node, Usage::Route(Tls::OfListener), references)).collect();
    for mirror in each(root, "spec.mirroring.mirrors") {
        backend(mirror, Usage::BesideRoute, references);
    }
    Route {
        parents: vec![Via::new(ViaKind::Unknown, "").at(root.span)],
        hosts: Vec::new(),
        rules: vec![RouteRule::new(
            root.span,
            Traffic::Http,
            Tls::OfListener,
            Vec::new(),
            Action::Forward(backends),
        )],
        is_delegate: true,
    }
}

fn backend(node: &Node, usage: Usage, references: &mut Vec<Reference>) -> Option<Backend> {
    let name = Written::at(node, &["name"])?;
    let to = match node.text_at(&["kind"]) {
        // A name such as `api@internal` belongs to one of Traefik's other providers.
        _ if name.text.contains('@') => Destination::Other(name),
        None | Some("Service") => {
            // Traefik takes a quoted port for a name, even if it is all digits.
            let is_quoted =
                node.get("port").is_some_and(|port| matches!(port.value, Value::Scalar(_, Style::Quoted)));
            let port = if is_quoted { Port::named_at(node, &["port"]) } else { Port::at(node, &["port"]) };
            Destination::service(Reference::in_map(node, usage)?.on_port(port), references)
        }
        Some(SPLIT) => Destination::Split(RouteName::in_map(SPLIT, node)?),
        Some(_) => Destination::Other(name),
    };
    Some(to.weighted(node, 1))
}
