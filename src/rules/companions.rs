//! What the API server or a controller would refuse in the companions of one Service, and what they lay open.

use super::metadata::{INVALID_ANNOTATION, INVALID_LABEL};
use super::route_annotations::Annotated;
use super::service::ServiceObject;
use super::source_ranges::SCRAPED_PORT_PUBLIC;
use crate::ir::{Companions, Component, Pairs, RouteObject, Spanned};
use crate::kube::{ANNOTATION_BYTES, Service, ServiceView, address, names};
use crate::platform::gateways::Controller;
use crate::platform::reach::Reach;
use crate::text::yaml::LIMIT_EXCEEDED;
use crate::text::{Diagnostic, quoted};

/// About the bytes that the metadata of the companions takes, for the budget. Each has the Service's labels.
pub fn bytes(service: &Service, companions: &Companions) -> usize {
    const OBJECT_BYTES: usize = 256;
    const PAIR_BYTES: usize = 32;
    let inherited: usize =
        service.labels().iter().map(|(key, value)| PAIR_BYTES + key.len() + value.len()).sum();
    let of_gateways =
        companions.routes.iter().flat_map(|route| [&route.gateway.labels, &route.gateway.annotations]);
    let shared =
        of_gateways.chain(companions.monitor.iter().map(|monitor| &monitor.labels)).flat_map(Pairs::entries);
    // A gateway's ranges are written again for each route.
    let ranges: usize =
        companions.routes.iter().filter_map(RouteObject::allow).map(|allow| allow.value.len()).sum();
    companions.most_objects() * (OBJECT_BYTES + inherited)
        + ranges * 4 * PAIR_BYTES
        + companions.policies.iter().map(crate::ir::NetworkPolicy::bytes).sum::<usize>()
        + shared
            .map(|entry| PAIR_BYTES + entry.key.len() + entry.value.text().map_or(0, str::len))
            .sum::<usize>()
}

pub fn check(object: &ServiceObject, component: &Component) -> Vec<Diagnostic> {
    let mut found =
        Vec::from_iter(component.scraped_port.as_ref().and_then(|port| scraped_port_in_public(object, port)));
    let Some(companions) = &component.companions else { return found };
    for route in &companions.routes {
        for labels in [&route.gateway.labels, &route.labels] {
            check_labels(labels, &mut found);
        }
        for annotations in [&route.gateway.annotations, &route.annotations] {
            check_annotation_keys(annotations, &mut found);
        }

        found.extend(too_large(object, route));
        found.extend(slips_in_annotations(route));
    }
    if let Some(monitor) = &companions.monitor {
        check_labels(&monitor.labels, &mut found);
    }
    found
}

fn slips_in_annotations(route: &RouteObject) -> Vec<Diagnostic> {
    let inherited = route
        .gateway
        .annotations
        .entries()
        .iter()
        .filter(|entry| route.annotations.entry(&entry.key).is_none());
    let entries = route.annotations.entries().iter().chain(inherited).collect();
    let reader = route
        .controller
        .and_then(Controller::named)
        .or_else(|| Controller::behind_ingress_class(&route.gateway.class()?.value));
    Annotated { entries, kind: route.kind_name(), reader }.slips()
}

fn check_labels(labels: &Pairs, found: &mut Vec<Diagnostic>) {
    for entry in labels.entries() {
        if let Err(reason) = names::qualified_name(&entry.key) {
            let message = format!("the label key {} {reason}", quoted(&entry.key));
            found.push(
                INVALID_LABEL
                    .says(message, "write a key such as `team` or `example.com/team`")
                    .at(entry.key_span),
            );
        }
        let value = entry.value.text().unwrap_or_default();
        if let Err(reason) = names::label_value(value) {
            let message = format!("the label value {} {reason}", quoted(value));
            found.push(
                INVALID_LABEL.says(message, "change it, or move it to an annotation").at(entry.value.span),
            );
        }
    }
}

fn check_annotation_keys(annotations: &Pairs, found: &mut Vec<Diagnostic>) {
    for entry in annotations.entries() {
        let verdict =
            names::qualified_name(&entry.key).or_else(|_| names::qualified_name(&entry.key.to_lowercase()));
        if let Err(reason) = verdict {
            let message = format!("the annotation key {} {reason}", quoted(&entry.key));
            let help = "write a key such as `note` or `example.com/note`";
            found.push(INVALID_ANNOTATION.says(message, help).at(entry.key_span));
        }
    }
}

/// Client-side apply copies the whole object into an annotation, so all of it counts towards their limit.
fn too_large(object: &ServiceObject, route: &RouteObject) -> Option<Diagnostic> {
    /// The JSON around the names of an object, and around one host and path.
    const OBJECT_BYTES: usize = 2048;
    const ROUTE_BYTES: usize = 128;
    // An annotation is there twice, and JSON takes up to six bytes for a character.
    let weight = |key: &str, value: &str| {
        let escaped = value.bytes().filter(|byte| *byte < b' ' || b"\"\\<>&".contains(byte)).count();
        2 * (key.len() + value.len()) + 5 * escaped + 8
    };
    let maps = [&route.annotations, &route.labels, &route.gateway.annotations, &route.gateway.labels];
    let own = maps
        .into_iter()
        .flat_map(Pairs::entries)
        .map(|entry| weight(&entry.key, entry.value.text().unwrap_or_default()));
    let lowered = route.lowered().annotations.iter().map(|one| weight(&one.key, &one.value));
    let inherited = object.service.labels().iter().map(|(key, value)| weight(key, value)).chain(lowered);
    let rule_bytes = ROUTE_BYTES + object.service.name().len();
    let rules = route.routes.iter().map(|one| rule_bytes + 2 * one.host.value.len() + one.path.value.len());
    let bytes = OBJECT_BYTES + own.chain(inherited).chain(rules).sum::<usize>();
    if bytes <= ANNOTATION_BYTES {
        return None;
    }
    let message = format!(
        "`kubectl apply` would store about {bytes} bytes of annotations on this {}, and the limit is {ANNOTATION_BYTES}",
        route.kind_name()
    );
    Some(
        LIMIT_EXCEEDED
            .says(message, "shorten its annotations, or give some routes another `name`")
            .at(route.name.span),
    )
}

/// `scraped` is a port of the Service.
fn scraped_port_in_public(object: &ServiceObject, scraped: &Spanned<i32>) -> Option<Diagnostic> {
    let service = &object.service;
    if !service.is_load_balancer() || !service.ports().iter().any(|port| port.port == scraped.value) {
        return None;
    }
    let exposed = object.exposed(None);
    let admits_everyone = address::admitted(&exposed.ranges).iter().any(|network| network.prefix_len() == 0);
    if exposed.reach != Reach::Public || !admits_everyone || exposed.decided_by.is_some() {
        return None;
    }
    let problem = SCRAPED_PORT_PUBLIC.says(
        format!("anyone can read the metrics on port {}, which is on a public load balancer", scraped.value),
        "move the port and `scrape` to a second component with the same `selector`, or add `allow`",
    );
    Some(problem.at(scraped.span))
}
