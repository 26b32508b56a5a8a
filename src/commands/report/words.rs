//! A row in words, as the table, Markdown and HTML all show it.

use indexmap::{IndexMap, IndexSet};

use super::callers::{Allowed, Callers};
use super::row::{OtherRow, Port, Route, Row};
use crate::kube::kinds::{self, Manifest};
use crate::kube::{IntOrString, target_text};

/// `a, b and 7 more`.
pub fn first_of(items: impl IntoIterator<Item = String>, shown: usize) -> String {
    let mut items = Vec::from_iter(IndexSet::<String>::from_iter(items));
    let hidden = items.len().saturating_sub(shown);
    items.truncate(shown);
    if hidden == 0 { items.join(", ") } else { format!("{} and {hidden} more", items.join(", ")) }
}

impl Row<'_> {
    /// `80:8080/TCP (node 30080)`, for each port.
    pub fn ports_text(&self) -> String {
        let describe = |port: &Port| {
            let target = if port.target_port == IntOrString::Int(port.port) {
                String::new()
            } else {
                format!(":{}", target_text(&port.target_port))
            };
            let node = port.node_port.map_or(String::new(), |number| format!(" (node {number})"));
            // A placeholder is decoded as 0, which no port has.
            let number = if port.port == 0 { "?".into() } else { port.port.to_string() };
            format!("{number}{target}/{}{node}", port.protocol)
        };
        self.ports.iter().map(describe).collect::<Vec<_>>().join(", ")
    }

    /// `file:line`.
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    pub fn balancer_text(&self) -> String {
        let Some(balancer) = &self.load_balancer else { return String::new() };
        let kind: Vec<&str> = [balancer.platform, balancer.kind].into_iter().flatten().collect();
        let address = balancer.name.map_or_else(|| self.addresses.join(" "), str::to_owned);
        let parts = [
            kind.join(" "),
            balancer.targets.map_or(String::new(), |targets| format!("{targets} targets")),
            if balancer.ready { address } else { "no address yet".into() },
        ];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
    }

    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.local_traffic {
            notes.push("local traffic".to_owned());
        }
        if let Some(check) = &self.health_check {
            notes.push(format!("health check {} on {}", check.path, check.port));
        }
        if self.cleanup_finalizer {
            notes.push("cleanup finalizer".to_owned());
        }
        notes.extend(self.related.iter().map(|object| related_text(object)));
        notes
    }

    /// Who gets in directly, and the gateways through which others do.
    pub fn clients_text(&self) -> String {
        if self.routes.is_empty() {
            return self.sources_text.clone();
        }
        let gateways = first_of(self.routes.iter().map(|route| route.way.gateway_text()), 3);
        if self.sources_text.is_empty() { gateways } else { format!("{}; {gateways}", self.sources_text) }
    }
}

impl Callers {
    /// `shop/app=web (8080/TCP), monitoring/*`.
    pub fn text(&self) -> String {
        const SHOWN: usize = 5;
        let mut peers: IndexMap<&str, Vec<Option<&str>>> = IndexMap::new();
        for Allowed { peer, port, .. } in &self.allowed {
            peers.entry(peer.as_deref().unwrap_or("anyone")).or_default().push(port.as_deref());
        }
        let peers = peers.into_iter().map(|(peer, ports)| match Option::<Vec<_>>::from_iter(ports) {
            Some(ports) => format!("{peer} ({})", ports.join(" ")),
            None => peer.to_owned(),
        });
        let known = if self.allowed.is_empty() { "nobody".into() } else { first_of(peers, SHOWN) };
        match (self.isolated, &self.unknown) {
            (None, _) => "unknown".into(),
            (Some(false), _) => "anyone".into(),
            (Some(true), None) => known,
            (Some(true), Some(_)) => format!("{known}; others unknown"),
        }
    }
}

fn related_text(object: &Manifest) -> String {
    const SHOWN: usize = 5;
    let id = format!("{}/{}", object.kind.name, object.name());
    if object.is(&kinds::ENDPOINT_SLICE) || object.is(&kinds::ENDPOINTS) {
        let addresses = [object.each("endpoints.addresses"), object.each("subsets.addresses.ip")].concat();
        let addresses = addresses.into_iter().filter_map(|address| address.text()).map(str::to_owned);
        format!("{id} to {}", first_of(addresses, SHOWN))
    } else {
        id
    }
}

impl Route<'_> {
    pub fn object_text(&self) -> String {
        let doubt = if self.way.is_guess { " (may mean another Service)" } else { "" };
        let through = String::from_iter(self.way.through.iter().map(|object| format!(" → {object}")));
        format!("{}{through}{doubt}", self.way.object)
    }
}

impl OtherRow<'_> {
    /// What stands in place of a Service.
    pub fn end_text(&self, route: &Route) -> String {
        route.way.other_end.clone().unwrap_or_else(|| {
            let place = if self.placement.cluster.is_some() { "in view" } else { "in this build" };
            format!("{} (not {place})", self.named.unwrap_or_default())
        })
    }
}
