//! Istio's VirtualService, DestinationRule and Gateway.

use compact_str::format_compact;

use super::listener::{Admitted, Listener};
use super::reference::{Port, Reference, Tls, Usage};
use super::route::{
    Action, Condition, Destination, Match, Path, PathKind, Redirect, Route, RouteName, RouteRule, Test,
    Traffic, Via, ViaKind, equal_if_unweighted,
};
use super::written::{Written, each, each_written, text_of};
use crate::text::yaml::Node;

pub fn route(root: &Node, references: &mut Vec<Reference>) -> Route {
    let mut rules = Vec::new();
    for (path, traffic, tls) in [
        ("spec.http", Traffic::Http, Tls::OfListener),
        ("spec.tcp", Traffic::Tcp, Tls::None),
        ("spec.tls", Traffic::Tls, Tls::Passthrough),
    ] {
        for rule in each(root, path) {
            let matches = each(rule, "match").into_iter().map(read_match).collect();
            rules.push(RouteRule::new(rule.span, traffic, tls, matches, action(rule, tls, references)));
            let mirrors = [each(rule, "mirror"), each(rule, "mirrors.destination")].concat();
            references.extend(mirrors.into_iter().filter_map(|node| service(node, Usage::BesideRoute)));
        }
    }
    let mut hosts = Vec::from_iter(each_written(root, "spec.hosts"));
    let is_delegate = hosts.is_empty();
    if hosts.iter().any(|host| host.text == "*") {
        hosts.clear();
    }
    let mut parents =
        Vec::from_iter(each_written(root, "spec.gateways").map(|name| via(&name.text).at(name.span)));
    if parents.is_empty() {
        parents.push(Via::new(if is_delegate { ViaKind::Unknown } else { ViaKind::Mesh }, "").at(root.span));
    }
    // A match may name gateways that the route as a whole does not.
    for name in ["spec.http", "spec.tcp", "spec.tls"]
        .iter()
        .flat_map(|rules| each(root, rules))
        .flat_map(|rule| each_written(rule, "match.gateways"))
    {
        let via = via(&name.text);
        if !parents.iter().rev().take(64).any(|parent| parent.via == via) {
            parents.push(via.at(name.span));
        }
    }
    let stated = Vec::from_iter(each_written(root, "spec.gateways").map(|name| via(&name.text)));
    if !is_delegate && parents.len() > stated.len().max(1) {
        let stated = if stated.is_empty() { vec![Via::new(ViaKind::Mesh, "")] } else { stated };
        let matches = rules.iter_mut().flat_map(|rule| &mut rule.matches);
        matches.filter(|one| one.only_via.is_empty()).for_each(|one| one.only_via = stated.clone());
    }
    Route { parents, hosts, rules, is_delegate }
}

/// `mesh`, `NAME`, `./NAME`, `NAMESPACE/NAME` or `NAME.NAMESPACE…`.
fn via(written: &str) -> Via {
    let (namespace, name) = match (written.split_once('/'), written.split_once('.')) {
        _ if written == "mesh" => return Via::new(ViaKind::Mesh, ""),
        (Some((".", name)), _) => ("", name),
        (Some((namespace, name)), _) => (namespace, name),
        (None, Some((name, rest))) => (rest.split('.').next().unwrap_or_default(), name),
        (None, None) => ("", written),
    };
    Via { namespace: namespace.into(), ..Via::new(ViaKind::IstioGateway, name) }
}

fn read_match(node: &Node) -> Match {
    let mut matched = Match { hosts: each_written(node, "sniHosts").collect(), ..Match::default() };
    matched.only_via.extend(each_written(node, "gateways").map(|name| via(&name.text)));
    for entry in node.entries() {
        let (value, conditions) = (&entry.value, &mut matched.conditions);
        match entry.key.as_str() {
            "name" | "gateways" | "sniHosts" | "statPrefix" => {}
            "ignoreUriCase" if value.text() != Some("true") => {}
            "uri" => {
                let kinds =
                    [("prefix", PathKind::Start), ("exact", PathKind::Exact), ("regex", PathKind::Regex)];
                matched.path = Path::among(value, &kinds);
            }
            "headers" => conditions
                .extend(value.entries().iter().map(|one| Condition::header(&one.key, test(&one.value)))),
            "queryParams" => conditions.extend(
                value.entries().iter().map(|one| Condition::Query(one.key.clone(), test(&one.value))),
            ),
            "port" => conditions.extend(value.text().map(|port| Condition::Port(port.into()))),
            "method" if let Test::Is(method) = test(value) => conditions.push(Condition::Method(method)),
            key => conditions.push(Condition::Other(format_compact!("{key} {}", value.to_json()))),
        }
    }
    matched
}

fn test(node: &Node) -> Test {
    let exact = text_of(node, "exact").map(Test::Is);
    let other = || text_of(node, "prefix").map(Test::Starts).or(text_of(node, "regex").map(Test::Regex));
    exact.or_else(other).unwrap_or(Test::Present)
}

fn action(rule: &Node, tls: Tls, references: &mut Vec<Reference>) -> Action {
    if let Some(redirect) = rule.get("redirect") {
        return Action::Redirect(Box::new(Redirect {
            scheme: text_of(redirect, "scheme"),
            host: text_of(redirect, "authority"),
            port: text_of(redirect, "port"),
            path: text_of(redirect, "uri"),
            replaces_prefix: false,
        }));
    }
    if let Some(status) = rule.text_at(&["directResponse", "status"]) {
        return Action::Respond(status.into());
    }
    if let Some(delegate) = rule.get("delegate").and_then(|node| RouteName::in_map("VirtualService", node)) {
        return Action::Include(delegate);
    }
    let read = |entry: &Node| {
        let destination = entry.get("destination")?;
        let to = match service(destination, Usage::Route(tls)) {
            Some(reference) => Destination::service(reference, references),
            None => Destination::Other(Written::at(destination, &["host"])?),
        };
        Some(to.weighted(entry, 0))
    };
    Action::Forward(equal_if_unweighted(each(rule, "route").into_iter().filter_map(read).collect()))
}

/// Istio expands only a name without dots. Any other dotted name may be a ServiceEntry's.
fn service(destination: &Node, usage: Usage) -> Option<Reference> {
    let host = Written::at(destination, &["host"])?;
    let reference = match host.text.split('.').collect::<Vec<_>>()[..] {
        [name] => Reference::to(host.part(name), usage),
        [name, namespace, "svc", "cluster", "local"] => {
            Reference::to(host.part(name), usage).in_namespace(Some(host.part(namespace)))
        }
        _ => return None,
    };
    let subset = Written::at(destination, &["subset"]);
    Some(Reference { subset, ..reference.on_port(Port::at(destination, &["port", "number"])) })
}

/// The Service that a DestinationRule is for.
pub fn destination(root: &Node) -> Vec<Reference> {
    let reference = root.get("spec").and_then(|spec| service(spec, Usage::Subsets));
    Vec::from_iter(reference.filter(|one| one.name().is_some_and(|name| !name.text.contains('*'))))
}

/// One for each host of each server. `NAMESPACE/` before a host says whose routes may use it.
pub fn listeners(root: &Node) -> Vec<Listener> {
    let mut listeners = Vec::new();
    for server in each(root, "spec.servers") {
        for written in each_written(server, "hosts") {
            let (namespaces, host) = match written.text.split_once('/') {
                Some((".", host)) => (Admitted::Same, host),
                Some(("*", host)) => (Admitted::All, host),
                Some((namespace, host)) => (Admitted::Named(namespace.into()), host),
                None => (Admitted::All, written.text.as_str()),
            };
            listeners.push(Listener {
                span: written.span,
                name: server.text_at(&["port", "name"]).unwrap_or_default().into(),
                port: Written::at(server, &["port", "number"]),
                protocol: server
                    .text_at(&["port", "protocol"])
                    .unwrap_or_default()
                    .to_ascii_uppercase()
                    .into(),
                host: (host != "*").then(|| written.part(host)),
                namespaces,
                kinds: Vec::new(),
                is_passthrough: server
                    .text_at(&["tls", "mode"])
                    .is_some_and(|mode| mode.ends_with("PASSTHROUGH")),
                // On a server that has TLS already, it does nothing.
                redirects_to_https: server.text_at(&["tls", "httpsRedirect"]) == Some("true")
                    && server
                        .text_at(&["port", "protocol"])
                        .is_some_and(|own| !own.eq_ignore_ascii_case("HTTPS")),
            });
        }
    }
    listeners
}
