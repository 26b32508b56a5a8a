//! Names the gateways that routes go through, and writes each route as short as it can be.

use indexmap::IndexMap;
use serde_json::Value;

use super::routes::Route;
use crate::commands::import::draft::Draft;
use crate::commands::import::{Component, insert_map, one_or_list};
use crate::kube::{PortView, Protocol, Service, ServiceView, names};
use crate::spec::keys::{self, Key};

/// For the only gateway of each environment, where those are not alike.
const SHARED_NAME: &str = "edge";

/// `routes` has those of each draft.
pub fn add_with_routes(drafts: &mut [Draft], routes: &[Vec<Route>]) {
    let grouped = Vec::from_iter(routes.iter().map(|routes| by_gateway(routes)));
    let gateways = || grouped.iter().flat_map(IndexMap::keys);
    let is_one_way_in = grouped.iter().all(|gateways| gateways.len() <= 1)
        && gateways().any(|gateway| Some(gateway) != gateways().next());
    for ((draft, routes), grouped) in drafts.iter_mut().zip(routes).zip(&grouped) {
        let (mut gateways, mut names) = (Component::new(), IndexMap::new());
        for (text, routes) in grouped {
            let gateway = &routes[0].gateway;
            let wanted = name_in_routes(routes, &draft.services);
            let fallback = if is_one_way_in { SHARED_NAME } else { own_name(gateway) };
            let numbered = (2..).map(|number| format!("{fallback}-{number}"));
            let mut choices = wanted.into_iter().chain([fallback]).map(str::to_owned).chain(numbered);
            let name = choices.find(|name| !gateways.contains_key(name)).unwrap_or_default();
            gateways.insert(name.clone(), gateway.clone());
            names.insert(text, name);
        }
        let mut items = IndexMap::<usize, Vec<Value>>::new();
        for route in routes {
            let (service, via) = (&draft.services[route.position], &names[&route.gateway.to_string()]);
            let is_scraped = draft.components[route.position].contains_key(Key::Scrape.name());
            let short = route
                .items
                .iter()
                .cloned()
                .map(|item| shortened(item, service, is_scraped, via, gateways.len()));
            items.entry(route.position).or_default().extend(short);
        }
        for (position, items) in items {
            draft.components[position]
                .extend(one_or_list(items).map(|items| (Key::Route.name().to_owned(), items)));
        }
        insert_map(&mut draft.head, "gateways", gateways);
    }
}

fn by_gateway(routes: &[Route]) -> IndexMap<String, Vec<&Route>> {
    let mut grouped = IndexMap::<String, Vec<&Route>>::new();
    routes.iter().for_each(|route| grouped.entry(route.gateway.to_string()).or_default().push(route));
    grouped
}

/// A route is named `<name>-<via>`, so the right name for its gateway spares it a `name`.
fn name_in_routes<'r>(routes: &[&'r Route], services: &[Service]) -> Option<&'r str> {
    let mut counts = IndexMap::<&str, usize>::new();
    for route in routes {
        let name = route.name.as_deref().unwrap_or_default();
        let suffix =
            name.strip_prefix(services[route.position].name()).and_then(|rest| rest.strip_prefix('-'));
        if let Some(suffix) = suffix.filter(|suffix| is_name(suffix)) {
            *counts.entry(suffix).or_default() += 1;
        }
    }
    counts.into_iter().rev().max_by_key(|(_, count)| *count).map(|(suffix, _)| suffix)
}

/// Short enough to take a number too.
fn is_name(text: &str) -> bool {
    names::dns_label(text).is_ok() && text.len() < names::LABEL_LENGTH - 8
}

/// Its class, or the name of its Gateway.
fn own_name(gateway: &Value) -> &str {
    let text = gateway["ingress"].as_str().or(gateway["gateway"].as_str()).unwrap_or_default();
    text.rsplit('/').next().filter(|name| is_name(name)).unwrap_or(SHARED_NAME)
}

/// An item of `route` without what goes without saying. The spec has this many `gateways`.
fn shortened(item: Value, service: &Service, is_scraped: bool, via: &str, gateways: usize) -> Value {
    let Value::Object(mut item) = item else { return item };
    if gateways > 1 {
        item.insert("via".into(), via.into());
    }
    if item.get("name").is_some_and(|name| *name == format!("{}-{via}", service.name())) {
        item.shift_remove("name");
    }
    let tcp_ports = Vec::from_iter(service.ports().iter().filter(|port| port.protocol() == Protocol::Tcp));
    if let Some(port) =
        tcp_ports.iter().find(|port| item.get("port").is_some_and(|number| *number == port.port))
    {
        match port.name.as_deref() {
            Some("http") => _ = item.shift_remove("port"),
            _ if tcp_ports.len() == 1 && !is_scraped => _ = item.shift_remove("port"),
            Some(name) => item["port"] = name.into(),
            None => {}
        }
    }
    if let Some(host) = item["host"].as_str()
        && item.keys().all(|key| key == "host" || key == "path")
    {
        return [host, item.get("path").and_then(Value::as_str).unwrap_or_default()].concat().into();
    }
    keys::ROUTE.into_iter().filter_map(|key| Some((key, item.shift_remove(key)?))).collect()
}
