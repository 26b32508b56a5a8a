//! The Gateway API: its five routes, its Gateways and its ListenerSets.

use compact_str::format_compact;

use super::listener::{Admitted, Listener};
use super::reference::{Port, Reference, Tls, Usage};
use super::route::{
    Action, Condition, Destination, Match, Parent, Path, PathKind, Redirect, Route, RouteRule, Test, Traffic,
    Via, ViaKind,
};
use super::selector::Selector;
use super::written::{Written, each, each_written, text_of};
use crate::kube::Protocol;
use crate::text::yaml::Node;

pub fn route(root: &Node, references: &mut Vec<Reference>) -> Route {
    let kind = root.text_at(&["kind"]).unwrap_or_default();
    let (traffic, tls) = match kind {
        "TLSRoute" => (Traffic::Tls, Tls::Passthrough),
        "TCPRoute" => (Traffic::Tcp, Tls::None),
        "UDPRoute" => (Traffic::Udp, Tls::None),
        _ => (Traffic::Http, Tls::OfListener),
    };
    let protocol = if traffic == Traffic::Udp { Protocol::Udp } else { Protocol::Tcp };
    let mut rules = Vec::new();
    for rule in each(root, "spec.rules") {
        let read = |node: &Node| {
            let to = match service(node, Usage::Route(tls)) {
                Some(reference) => Destination::service(reference.over(protocol), references),
                None => Destination::Other(Written::at(node, &["name"])?),
            };
            Some(to.weighted(node, 1))
        };
        let backends = each(rule, "backendRefs").into_iter().filter_map(read).collect();
        let action =
            each(rule, "filters.requestRedirect").first().map_or(Action::Forward(backends), redirect);
        for path in ["filters.requestMirror.backendRef", "backendRefs.filters.requestMirror.backendRef"] {
            let mirrors = each(rule, path).into_iter().filter_map(|node| service(node, Usage::BesideRoute));
            references.extend(mirrors.map(|reference| reference.over(protocol)));
        }
        let read_match = if kind == "GRPCRoute" { grpc_match } else { http_match };
        let matches = each(rule, "matches").into_iter().map(read_match).collect();
        rules.push(RouteRule::new(rule.span, traffic, tls, matches, action));
    }
    let mut parents = Vec::from_iter(each(root, "spec.parentRefs").into_iter().map(parent));
    if parents.is_empty() {
        // A patch or a default Gateway may yet take it.
        parents.push(Via::new(ViaKind::Gateway, "").at(root.span));
    }
    Route { parents, hosts: each_written(root, "spec.hostnames").collect(), rules, is_delegate: false }
}

/// One of a route's `parentRefs`, or a ListenerSet's `parentRef`.
pub fn parent(node: &Node) -> Parent {
    let kind = match node.text_at(&["kind"]) {
        None | Some("Gateway") => ViaKind::Gateway,
        Some("ListenerSet" | "XListenerSet") => ViaKind::ListenerSet,
        Some("Service" | "ServiceEntry") => ViaKind::Mesh,
        Some(_) => ViaKind::Unknown,
    };
    let (section, port) = (Written::at(node, &["sectionName"]), Written::at(node, &["port"]));
    let via = Via {
        kind,
        name: text_of(node, "name").unwrap_or_default(),
        namespace: text_of(node, "namespace").unwrap_or_default(),
        listener: section.as_ref().or(port.as_ref()).map(|written| written.text.clone()).unwrap_or_default(),
    };
    Parent { via, span: node.get("name").unwrap_or(node).span, section, port }
}

/// A match without a path takes every path.
fn http_match(node: &Node) -> Match {
    let kind = match node.text_at(&["path", "type"]) {
        Some("Exact") => PathKind::Exact,
        Some("RegularExpression") => PathKind::Regex,
        _ => PathKind::Prefix,
    };
    let written =
        Written::at(node, &["path", "value"]).unwrap_or(Written { text: "/".into(), span: node.span });
    let mut conditions = Vec::from_iter(text_of(node, "method").map(Condition::Method));
    conditions.extend(tests(node, "headers").map(|(name, test)| Condition::header(name, test)));
    conditions.extend(tests(node, "queryParams").map(|(name, test)| Condition::Query(name.into(), test)));
    Match { path: Some(Path { written, kind }), conditions, ..Match::default() }
}

/// A gRPC call is a request for `/SERVICE/METHOD`.
fn grpc_match(node: &Node) -> Match {
    let is_regex = node.text_at(&["method", "type"]) == Some("RegularExpression");
    let (text, kind) = match (node.text_at(&["method", "service"]), node.text_at(&["method", "method"])) {
        (None, None) => ("/".into(), PathKind::Prefix),
        (Some(service), None) if !is_regex => (format_compact!("/{service}"), PathKind::Prefix),
        (Some(service), Some(method)) if !is_regex => {
            (format_compact!("/{service}/{method}"), PathKind::Exact)
        }
        (service, method) => (
            format_compact!("/{}/{}", service.unwrap_or("[^/]+"), method.unwrap_or("[^/]+")),
            PathKind::Regex,
        ),
    };
    let conditions = tests(node, "headers").map(|(name, test)| Condition::header(name, test)).collect();
    Match {
        path: Some(Path { written: Written { text, span: node.span }, kind }),
        conditions,
        ..Match::default()
    }
}

fn tests<'n>(node: &'n Node, key: &str) -> impl Iterator<Item = (&'n str, Test)> + use<'n> {
    each(node, key).into_iter().map(|entry| {
        let test = if entry.text_at(&["type"]) == Some("RegularExpression") { Test::Regex } else { Test::Is };
        (entry.text_at(&["name"]).unwrap_or_default(), test(text_of(entry, "value").unwrap_or_default()))
    })
}

fn redirect(filter: &&Node) -> Action {
    let prefix = filter.text_at(&["path", "replacePrefixMatch"]);
    Action::Redirect(Box::new(Redirect {
        scheme: text_of(filter, "scheme"),
        host: text_of(filter, "hostname"),
        port: text_of(filter, "port"),
        path: prefix.or(filter.text_at(&["path", "replaceFullPath"])).map(Into::into),
        replaces_prefix: prefix.is_some(),
    }))
}

fn service(backend: &Node, usage: Usage) -> Option<Reference> {
    let is_service = backend.text_at(&["group"]).is_none_or(str::is_empty)
        && backend.text_at(&["kind"]).is_none_or(|kind| kind == "Service");
    Some(Reference::in_map(backend, usage).filter(|_| is_service)?.on_port(Port::at(backend, &["port"])))
}

pub fn listeners(root: &Node) -> Vec<Listener> {
    let read = |node: &Node| Listener {
        span: node.get("name").unwrap_or(node).span,
        name: text_of(node, "name").unwrap_or_default(),
        port: Written::at(node, &["port"]),
        protocol: node.text_at(&["protocol"]).unwrap_or_default().to_ascii_uppercase().into(),
        host: Written::at(node, &["hostname"]),
        namespaces: admitted(node.at(&["allowedRoutes", "namespaces"])).unwrap_or(Admitted::Same),
        kinds: each_written(node, "allowedRoutes.kinds.kind").collect(),
        is_passthrough: node.text_at(&["tls", "mode"]) == Some("Passthrough"),
        redirects_to_https: false,
    };
    each(root, "spec.listeners").into_iter().map(read).collect()
}

/// The namespaces whose ListenerSets a Gateway takes.
pub fn admitted_listener_sets(gateway: &Node) -> Admitted {
    admitted(gateway.at(&["spec", "allowedListeners", "namespaces"])).unwrap_or(Admitted::None)
}

/// What cannot be read may turn out to admit all.
fn admitted(namespaces: Option<&Node>) -> Option<Admitted> {
    Some(match (namespaces?.text_at(&["from"])?, namespaces?.entry("selector")) {
        ("None", _) => Admitted::None,
        ("Same", _) => Admitted::Same,
        ("Selector", Some(selector)) => Admitted::Selected(Selector::read(selector)),
        _ => Admitted::All,
    })
}
