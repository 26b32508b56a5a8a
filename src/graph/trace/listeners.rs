//! Which listeners of a gateway get a call.

use super::call::{Call, Scheme};
use super::matching::{self, Fit, narrowness};
use super::outcome::Step;
use crate::graph::Graph;
use crate::graph::index::PlacedManifest;
use crate::kube::kinds::{Listener, Traffic};
use crate::kube::{PortView, Protocol, ServiceView, target_text};
use crate::platform::gateways::Dialect;
use crate::text::placeholder::is_placeholder;

/// A listener of a Gateway or of a ListenerSet.
#[derive(Clone, Copy)]
pub struct Owned<'a> {
    pub owner: PlacedManifest<'a>,
    pub listener: &'a Listener,
}

impl<'a> Owned<'a> {
    pub fn all_of(owners: &[PlacedManifest<'a>]) -> Vec<Self> {
        let of = |&owner: &PlacedManifest<'a>| {
            owner.body.listeners.iter().map(move |listener| Self { owner, listener })
        };
        owners.iter().flat_map(of).collect()
    }

    pub fn step(&self) -> Step {
        let Listener { name, protocol, port, host, .. } = self.listener;
        let name = if name.is_empty() { String::new() } else { format!(" {name}") };
        let port = port.as_ref().map_or(String::new(), |port| format!(" on {}", port.text));
        let host = host.as_ref().map_or(String::new(), |host| format!(" for {}", host.text));
        Step::new(self.owner, self.listener.span, format!("listener{name}: {protocol}{port}{host}"))
    }

    pub fn fit(&self, call: &Call) -> Fit {
        matching::host(self.listener.host_text(), &call.host, false)
    }

    fn speaks(&self, call: &Call) -> bool {
        let listener = self.listener;
        match (call.protocol, call.scheme) {
            (Protocol::Udp, _) => listener.carries(Traffic::Udp),
            (Protocol::Sctp, _) => false,
            _ if listener.protocol == "UDP" => false,
            (_, Some(scheme)) if listener.protocol != "TCP" => {
                listener.has_tls() != Some(scheme != Scheme::Https)
            }
            _ => true,
        }
    }

    /// Whether the Service before the gateway's pods leads the call's port to this listener's.
    fn is_behind(&self, graph: &Graph, call: &Call, dialect: Dialect) -> bool {
        let own = self.listener.port.as_ref().map_or("", |port| &port.text);
        let services = &graph.fronts[self.owner.id].services;
        let mut ports = services.iter().flat_map(|service| service.body.service.ports());
        // The charts of these two have such a Service.
        let usual = matches!(
            (dialect, call.port, own),
            (Dialect::TraefikGateway, 80, "8000")
                | (Dialect::Istio, 80, "8080")
                | (Dialect::TraefikGateway | Dialect::Istio, 443, "8443")
        );
        usual
            || is_placeholder(own)
            || ports.any(|port| port.port == i32::from(call.port) && target_text(&port.target()) == own)
    }
}

/// The listeners whose routes may get the call, with the narrowest host first.
pub fn taking<'a>(graph: &Graph, all: &[Owned<'a>], call: &Call, dialect: Dialect) -> Vec<Owned<'a>> {
    let number = call.port.to_string();
    let is_on_port = |one: &Owned| one.listener.port.as_ref().is_some_and(|port| port.text == number);
    let has_port = all.iter().any(is_on_port);
    let mut taking = all.to_vec();
    taking.retain(|one| {
        (if has_port { is_on_port(one) } else { one.is_behind(graph, call, dialect) })
            && one.speaks(call)
            && one.fit(call) != Fit::No
    });
    let rank = |one: &Owned| narrowness(one.listener.host_text());
    taking.sort_by_key(|one| std::cmp::Reverse(rank(one)));
    let best = taking.iter().find(|one| one.fit(call) == Fit::Yes).map(rank);
    taking.retain(|one| !dialect.isolates_listeners() || best.is_none_or(|best| rank(one) >= best));
    taking
}
