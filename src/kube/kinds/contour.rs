//! Contour's HTTPProxy.

use compact_str::format_compact;

use super::ingress;
use super::reference::{Port, Reference, Tls, Usage};
use super::route::{
    Action, Condition, Destination, Match, Path, PathKind, Redirect, Route, RouteName, RouteRule, Test,
    Traffic, equal_if_unweighted,
};
use super::written::{Written, each, each_written, text_of};
use crate::kube::Protocol;
use crate::text::yaml::Node;

const KIND: &str = "HTTPProxy";

pub fn route(root: &Node, references: &mut Vec<Reference>) -> Route {
    let hosts = Vec::from_iter(each_written(root, "spec.virtualhost.fqdn"));
    let tls = match root.at(&["spec", "virtualhost", "tls"]) {
        Some(tls) if tls.text_at(&["passthrough"]) == Some("true") => Tls::Passthrough,
        Some(_) => Tls::Terminated,
        None if hosts.is_empty() => Tls::OfListener,
        None => Tls::None,
    };
    // With passthrough, the HTTP routes serve only plain HTTP.
    let http_tls = if tls == Tls::Passthrough { Tls::None } else { tls };
    let mut rules = Vec::new();
    for entry in each(root, "spec.routes") {
        let own_tls = if entry.text_at(&["permitInsecure"]) == Some("true") { Tls::None } else { http_tls };
        let action = action(entry, own_tls, references);
        rules.push(RouteRule::new(entry.span, Traffic::Http, own_tls, vec![read_match(entry)], action));
    }
    for entry in each(root, "spec.includes") {
        let Some(included) = RouteName::in_map(KIND, entry) else { continue };
        let matches = vec![read_match(entry)];
        rules.push(RouteRule::new(entry.span, Traffic::Http, http_tls, matches, Action::Include(included)));
    }
    for proxy in each(root, "spec.tcpproxy") {
        let included = proxy.get("include").and_then(|include| RouteName::in_map(KIND, include));
        let action = included.map_or_else(|| action(proxy, tls, references), Action::Include);
        rules.push(RouteRule::new(proxy.span, Traffic::Tls, tls, Vec::new(), action));
    }
    Route { parents: vec![ingress::class(root)], is_delegate: hosts.is_empty(), hosts, rules }
}

fn read_match(entry: &Node) -> Match {
    let kinds = [("prefix", PathKind::Start), ("exact", PathKind::Exact), ("regex", PathKind::Regex)];
    let mut matched = Match::default();
    for condition in each(entry, "conditions") {
        matched.path = matched.path.or(Path::among(condition, &kinds));
        let header = condition.get("header").map(|node| test(node, Condition::header));
        let query = condition
            .get("queryParameter")
            .map(|node| test(node, |name, test| Condition::Query(name.into(), test)));
        matched.conditions.extend(header.into_iter().chain(query));
    }
    matched
}

fn test(node: &Node, condition: fn(&str, Test) -> Condition) -> Condition {
    let mut operators = node.entries().iter().filter(|entry| entry.key != "name");
    let test = match (
        operators.next().and_then(|entry| Some((entry.key.as_str(), entry.value.text()?))),
        operators.next(),
    ) {
        (Some(("exact", value)), None) => Test::Is(value.into()),
        (Some(("prefix", value)), None) => Test::Starts(value.into()),
        (Some(("contains", value)), None) => Test::Contains(value.into()),
        (Some(("regex", value)), None) => Test::Regex(value.into()),
        (Some(("present", "true")), None) => Test::Present,
        _ => return Condition::Other(format_compact!("{}", node.to_json())),
    };
    condition(node.text_at(&["name"]).unwrap_or_default(), test)
}

fn action(entry: &Node, tls: Tls, references: &mut Vec<Reference>) -> Action {
    if let Some(policy) = entry.get("requestRedirectPolicy") {
        return Action::Redirect(Box::new(Redirect {
            scheme: text_of(policy, "scheme"),
            host: text_of(policy, "hostname"),
            port: text_of(policy, "port"),
            path: text_of(policy, "prefix").or(text_of(policy, "path")),
            replaces_prefix: policy.get("prefix").is_some(),
        }));
    }
    if let Some(status) = entry.text_at(&["directResponsePolicy", "statusCode"]) {
        return Action::Respond(status.into());
    }
    let mut backends = Vec::new();
    for service in each(entry, "services") {
        let Some(name) = Written::at(service, &["name"]) else { continue };
        // Contour wants the port listed even on an ExternalName Service.
        let reference = |usage, port| Reference {
            needs_listed_port: true,
            ..Reference::to(name.clone(), usage).on_port(port).over(Protocol::Tcp)
        };
        let port = Port::at(service, &["port"]);
        if service.text_at(&["mirror"]) == Some("true") {
            references.push(reference(Usage::BesideRoute, port));
        } else {
            backends.push(
                Destination::service(reference(Usage::Route(tls), port), references).weighted(service, 0),
            );
        }
        references
            .extend(Port::at(service, &["healthPort"]).map(|port| reference(Usage::BesideRoute, Some(port))));
    }
    Action::Forward(equal_if_unweighted(backends))
}
