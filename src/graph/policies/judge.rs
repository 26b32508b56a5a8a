//! The verdict on one connection. It needs the caller's egress and the callee's ingress.

use std::borrow::Cow;

use super::filed::Filed;
use super::fit::Fit;
use super::lookup::{Applying, Judge};
use super::party::{Party, PodPort, Seen};
use crate::graph::gap::Gap;
use crate::graph::index::PlacedManifest;
use crate::kube::kinds::{Direction, Engine, Peer, PolicyRule, WhichPorts};
use crate::kube::{IntOrString, Protocol};
use crate::text::Span;

/// OpenShift's DNS pods listen on the second.
const DNS_PORTS: [i32; 2] = [53, 5353];
const DNS_NAMESPACES: [&str; 2] = ["kube-system", "openshift-dns"];

#[derive(Clone, Copy)]
pub struct Connection<'c, 'a> {
    pub from: &'c Party<'a>,
    pub to: &'c Party<'a>,
    pub port: &'c PodPort,
}

/// What the policies on one end make of a connection.
#[derive(Clone)]
pub enum Passage<'a> {
    /// No policy stands in the way.
    Open,
    /// By the rule at this place.
    Allowed(PlacedManifest<'a>, Span),
    /// These policies isolate the pods, each at this place, and none allows it. Never empty.
    Blocked(Vec<(PlacedManifest<'a>, Span)>),
    /// With the policy that the gap is about, if there is one.
    Unknown(Gap, Option<(PlacedManifest<'a>, Span)>),
}

/// By [`Direction`].
pub type Verdicts<'a> = [Passage<'a>; 2];

impl<'g, 'a> Judge<'g, 'a> {
    pub fn connection(self, connection: Connection<'_, 'a>) -> Verdicts<'a> {
        let Connection { from, to, port } = connection;
        Direction::BOTH.map(|direction| {
            let (own, other) = if direction == Direction::Ingress { (to, from) } else { (from, to) };
            let allows = |filed: &Filed, rule: &PolicyRule| {
                let is_peer = |peer| self.is_peer(filed.placed, peer, other);
                let on_port = || match rule.ports.is_empty() {
                    true => Fit::Yes,
                    false if self.is_ambient(to) => Fit::Maybe(Gap::Ambient(to.title.as_str().into())),
                    false => Fit::any(rule.ports.iter().map(|entry| to.is_port(entry, port))),
                };
                (if rule.peers.is_empty() { Fit::Yes } else { Fit::any(rule.peers.iter().map(is_peer)) })
                    .and(on_port)
            };
            let is_itself = from.workload().zip(to.workload()).is_some_and(|(one, other)| {
                one.id == other.id && one.replicas.is_none_or(|(replicas, _)| replicas < 2)
            });
            // A pod's own node is always let through, and so is the pod itself.
            let exemption =
                other.on_host_network().or(is_itself.then(|| Gap::SamePod(own.title.as_str().into())));
            self.passage(own, direction, exemption, allows)
        })
    }

    /// Whether `pods` can look up names. Where DNS runs is not known, so it is blocked only if no rule could do.
    pub fn name_lookup(self, pods: &Party<'a>) -> Passage<'a> {
        let servers =
            DNS_NAMESPACES.map(|name| Party::labelled("DNS".into(), self.from, name, Cow::default()));
        let ports = DNS_PORTS.map(|number| PodPort::new(IntOrString::Int(number), Protocol::Udp));
        self.passage(pods, Direction::Egress, None, |filed, rule| {
            let is_on_port =
                |entry| ports.iter().any(|port| servers[0].is_port(entry, port) != Fit::No);
            let is_named_otherwise =
                |entry: &&crate::kube::kinds::PolicyPort| matches!(&entry.which, WhichPorts::Named(name) if !name.contains("dns"));
            let is_for_dns = rule.ports.iter().filter(|entry| !is_named_otherwise(entry)).any(is_on_port);
            let could_serve = |peer: &Peer| match peer {
                // A cache on the node has an address of its own, and a port for DNS shows what a namespace is for.
                Peer::Addresses { .. } => true,
                Peer::Pods { namespaces: Some(_), .. } if is_for_dns => true,
                _ if servers.iter().any(|server| self.is_peer(filed.placed, peer, server) == Fit::Yes) => true,
                Peer::Pods { namespaces: None, .. } if !DNS_NAMESPACES.contains(&filed.placed.object.namespace()) => {
                    self.takes_dns_server(filed.placed, peer)
                }
                _ => {
                    servers.iter().any(|server| self.is_peer(filed.placed, peer, server) != Fit::No)
                        || self.takes_dns_server(filed.placed, peer)
                }
            };
            ((rule.ports.is_empty() || is_for_dns) && (rule.peers.is_empty() || rule.peers.iter().any(could_serve)))
                .into()
        })
    }

    fn takes_dns_server(self, policy: PlacedManifest, peer: &Peer) -> bool {
        let servers = self.graph.policies.dns_servers.iter().take_while(|_| self.graph.objects.steps.take(1));
        servers.map(|&server| Party::of(server)).any(|server| self.is_peer(policy, peer, &server) != Fit::No)
    }

    /// Whether Istio carries its traffic through a tunnel, which has a port of its own.
    fn is_ambient(self, pods: &Party) -> bool {
        const MODE: &str = "istio.io/dataplane-mode";
        let of_namespace = |(one, _): &(PlacedManifest, _)| {
            one.root.text_at(&["metadata", "labels", MODE]) == Some("ambient")
        };
        match pods.labels.get(MODE) {
            Some(mode) => mode == "ambient",
            None => {
                self.graph.policies.namespace_keys.contains(MODE)
                    && self.namespaces_of(pods).iter().any(of_namespace)
            }
        }
    }

    /// `exemption` says why the connection may pass although no rule allows it.
    fn passage(
        self,
        pods: &Party<'a>,
        direction: Direction,
        exemption: Option<Gap>,
        allows: impl Fn(&Filed, &PolicyRule) -> Fit,
    ) -> Passage<'a> {
        let (applying, more) = self.applying(pods, direction);
        let (mut allowed, mut may_allow, mut may_isolate, mut isolating) = (None, None, None, Vec::new());
        for Applying { filed, side, doubt } in applying {
            let unknown = |gap: &Gap, span| Passage::Unknown(gap.clone(), Some((filed.placed, span)));
            let mut has_rule = false;
            for rule in
                side.rules.iter().take_while(|rule| self.graph.objects.steps.take(1 + rule.peers.len()))
            {
                let fit = match &rule.placeholder {
                    Some(text) => Fit::Maybe(Gap::Placeholder(text.clone())),
                    None => allows(filed, rule),
                };
                has_rule = fit == Fit::Yes && !filed.placed.is_uncertain();
                match (&fit, &doubt) {
                    (Fit::No, _) => {}
                    (Fit::Yes, None) => _ = allowed.get_or_insert(Passage::Allowed(filed.placed, rule.span)),
                    (Fit::Maybe(gap), _) | (_, Some(gap)) => {
                        _ = may_allow.get_or_insert_with(|| unknown(gap, rule.span))
                    }
                }
                if has_rule {
                    break;
                }
            }
            let Some(gap) = &doubt else {
                isolating.push((filed.placed, side.span));
                continue;
            };
            match filed.policy.engine {
                Engine::Overriding => return unknown(gap, side.span),
                Engine::Fallback => {}
                Engine::Kubernetes if !filed.placed.is_uncertain() => {}
                Engine::Kubernetes | Engine::Adding => {
                    _ = may_allow.get_or_insert_with(|| unknown(gap, side.span))
                }
            }
            if !has_rule {
                may_isolate.get_or_insert_with(|| unknown(gap, side.span));
            }
        }
        if let Some(allowed) = allowed {
            return allowed;
        }
        let is_in_view = matches!(pods.seen, Seen::Workload(_) | Seen::SomeLabels);
        let unseen = || more.or_else(|| self.unseen_policy(pods).filter(|_| is_in_view));
        match isolating.first() {
            None => may_isolate.or_else(|| Some(Passage::Unknown(unseen()?, None))).unwrap_or(Passage::Open),
            Some(&first) => may_allow
                .or_else(|| Some(Passage::Unknown(exemption.or_else(unseen)?, Some(first))))
                .unwrap_or(Passage::Blocked(isolating)),
        }
    }
}
