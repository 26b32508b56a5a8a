//! Ingress, in `v1` and in the older `v1beta1`.

use compact_str::format_compact;
use foldhash::HashSet;

use super::reference::{Port, PortKey, Reference, Tls, Usage};
use super::route::{
    Action, Condition, Destination, Match, Parent, Path, PathKind, Redirect, Route, RouteRule, Traffic, Via,
    ViaKind,
};
use super::written::{Written, annotation, each, each_written, text_of};
use crate::text::yaml::{Node, Text};

/// The older way for an Ingress to name its class.
pub const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";

/// Parts of the annotations by which a controller narrows the requests that an Ingress gets.
const CONDITIONS: [&str; 3] = ["/canary", "/conditions.", "zalando.org/skipper-predicate"];

pub fn route(root: &Node, references: &mut Vec<Reference>) -> Route {
    let text = |key: &str| annotation(root, key).and_then(Node::text);
    let secured: HashSet<Text> = each_written(root, "spec.tls.hosts").map(|host| host.text).collect();
    let secures_all = each(root, "spec.tls").iter().any(|entry| each(entry, "hosts").is_empty());
    let is_secured = |host: &Written| {
        let wildcard = host.text.split_once('.').map(|(_, domain)| format!("*.{domain}"));
        secured.contains(&host.text) || wildcard.is_some_and(|wildcard| secured.contains(wildcard.as_str()))
    };
    let is_passthrough = text("nginx.ingress.kubernetes.io/ssl-passthrough") == Some("true");
    let annotations = root.at(&["metadata", "annotations"]).map_or(&[][..], Node::entries);
    let narrowing = annotations.iter().find(|entry| {
        CONDITIONS.iter().any(|part| entry.key.contains(part)) && entry.value.text() != Some("false")
    });
    let conditions = Vec::from_iter(narrowing.map(|entry| Condition::Other(entry.key.clone())));
    let priority = text("traefik.ingress.kubernetes.io/router.priority").and_then(|text| text.parse().ok());

    let mut rules = Vec::new();
    let mut add = |node: &Node, backend: &Node, matched: Match| {
        let (traffic, tls) = if is_passthrough {
            (Traffic::Tls, Tls::Passthrough)
        } else if secures_all || matched.hosts.iter().any(is_secured) {
            (Traffic::Http, Tls::Terminated)
        } else {
            (Traffic::Http, Tls::None)
        };
        let matches = vec![Match { conditions: conditions.clone(), ..matched }];
        let action = action(root, backend, tls, references);
        rules.push(RouteRule { priority, ..RouteRule::new(node.span, traffic, tls, matches, action) });
    };
    for default in [each(root, "spec.defaultBackend"), each(root, "spec.backend")].concat() {
        add(default, default, Match { is_fallback: true, ..Match::default() });
    }
    for rule in each(root, "spec.rules") {
        for entry in each(rule, "http.paths") {
            let Some(backend) = entry.get("backend") else { continue };
            let kind = match entry.text_at(&["pathType"]) {
                Some("Prefix") => PathKind::Prefix,
                Some("Exact") => PathKind::Exact,
                _ => PathKind::Unspecified,
            };
            let (hosts, path) = (each_written(rule, "host").collect(), Path::among(entry, &[("path", kind)]));
            add(entry, backend, Match { hosts, path, ..Match::default() });
        }
    }
    // Each controller has its own rule for two classes that differ.
    let first = class(root);
    let other =
        annotation(root, CLASS_ANNOTATION).and_then(Written::of).filter(|other| other.text != first.via.name);
    let other = other.map(|other| Via::new(ViaKind::IngressClass, &other.text).at(other.span));
    Route { parents: [first].into_iter().chain(other).collect(), rules, ..Route::default() }
}

/// The class that an Ingress or an HTTPProxy asks for.
pub(super) fn class(root: &Node) -> Parent {
    let stated = root.at(&["spec", "ingressClassName"]).or(annotation(root, CLASS_ANNOTATION));
    Via::new(ViaKind::IngressClass, stated.and_then(Node::text).unwrap_or_default())
        .at(stated.unwrap_or(root).span)
}

fn action(root: &Node, backend: &Node, tls: Tls, references: &mut Vec<Reference>) -> Action {
    let name = Written::at(backend, &["service", "name"]).or(Written::at(backend, &["serviceName"]));
    let port = Port::at(backend, &["service", "port", "number"])
        .or(Port::named_at(backend, &["service", "port", "name"]))
        .or(Port::at(backend, &["servicePort"]));
    let to = match name {
        // With this port, the name is that of an action of the AWS Load Balancer Controller.
        Some(name)
            if port.as_ref().is_some_and(|port| port.key == PortKey::Name("use-annotation".into())) =>
        {
            match alb_action(root, &name, tls, references) {
                Some(action) => return action,
                None => Some(Destination::Other(name)),
            }
        }
        Some(name) => {
            Some(Destination::service(Reference::to(name, Usage::Route(tls)).on_port(port), references))
        }
        None => Written::at(backend, &["resource", "name"]).map(Destination::Other),
    };
    Action::Forward(to.map(|to| to.weighted(backend, 1)).into_iter().collect())
}

/// The action is JSON in an annotation, and the controller takes its keys in any letter case.
fn alb_action(root: &Node, name: &Written, tls: Tls, references: &mut Vec<Reference>) -> Option<Action> {
    let written = annotation(root, &format_compact!("alb.ingress.kubernetes.io/actions.{}", name.text))?;
    let action =
        Node::from_json(&with_lower_case_keys(serde_json::from_str(written.text()?).ok()?), written.span);
    match action.text_at(&["type"])? {
        "redirect" => {
            let config = action.get("redirectconfig")?;
            // `#{host}` and the like keep that part of the request.
            let part = |key| text_of(config, key).filter(|text| !text.contains("#{"));
            Some(Action::Redirect(Box::new(Redirect {
                scheme: part("protocol").map(|scheme| scheme.to_lowercase()),
                host: part("host"),
                port: part("port"),
                path: part("path"),
                replaces_prefix: false,
            })))
        }
        "fixed-response" => Some(Action::Respond(text_of(action.get("fixedresponseconfig")?, "statuscode")?)),
        _ => {
            let read = |group: &Node| {
                let to = match Written::at(group, &["servicename"]) {
                    Some(name) => {
                        let reference = Reference::to(name, Usage::Route(tls));
                        Destination::service(reference.on_port(Port::at(group, &["serviceport"])), references)
                    }
                    None => {
                        Destination::Other(Written::at(group, &["targetgrouparn"]).unwrap_or(name.clone()))
                    }
                };
                to.weighted(group, 1)
            };
            let groups = each(&action, "forwardconfig.targetgroups");
            Some(Action::Forward(
                if groups.is_empty() { vec![&action] } else { groups }.into_iter().map(read).collect(),
            ))
        }
    }
}

fn with_lower_case_keys(json: serde_json::Value) -> serde_json::Value {
    match json {
        serde_json::Value::Object(map) => {
            map.into_iter().map(|(key, value)| (key.to_lowercase(), with_lower_case_keys(value))).collect()
        }
        serde_json::Value::Array(items) => items.into_iter().map(with_lower_case_keys).collect(),
        scalar => scalar,
    }
}
