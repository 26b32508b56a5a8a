//! Ports in a policy that lead to no port of its pods. A policy sees traffic after the Service has changed the port.

use super::findings::{against, has_open_ports};
use super::policy_selectors::marks;
use crate::graph::index::{PlacedManifest, PlacedWorkload};
use crate::graph::policies::{Filed, Fit, Party, PodPort};
use crate::graph::resolved::Graph;
use crate::kube::kinds::{Direction, Peer, PolicyPort, PolicyRule, Selector, WhichPorts};
use crate::kube::{Field, IntOrString, PortView, ServiceView, target_text, text};
use crate::text::{Diagnostic, declare_rules, did_you_mean, one_of, quoted};

declare_rules! {
    /// A NetworkPolicy allows a Service's port, and not the pods' port behind it.
    ///
    /// A policy sees a connection after the Service has sent it on to its `targetPort`, so this rule allows
    /// nothing. Write the port that the pods listen on.
    POLICY_NAMES_SERVICE_PORT = Broken("policy-names-service-port");

    /// A rule of a NetworkPolicy allows a port that none of the pods has.
    ///
    /// A name must be that of a container port with the same protocol, which is TCP by default. A pod can listen on
    /// a number that it does not declare, so a number is reported only as advice, and only if the rule allows no
    /// port that the pods or their Services show.
    POLICY_PORT_UNUSED = Broken("policy-port-unused");
}

/// Ports of the proxies that Istio, Linkerd and Knative add to pods.
const SIDECAR_PORTS: [(i32, i32); 5] =
    [(15000, 15090), (4143, 4143), (4190, 4191), (8012, 8022), (9090, 9091)];

pub(super) fn check(graph: &Graph, Filed { placed, policy }: &Filed) -> Vec<Diagnostic> {
    let (mut found, own) = (Vec::new(), placed.object.namespace());
    let rules = |direction| {
        let all = policy.side(direction).into_iter().flat_map(|side| &side.rules);
        all.filter(|rule| !rule.ports.is_empty() && rule.placeholder.is_none())
    };
    if rules(Direction::Ingress).next().is_some()
        && let Some(pods) = destination(graph, *placed, own, &policy.pods)
    {
        found.extend(rules(Direction::Ingress).flat_map(|rule| check_rule(graph, *placed, rule, &pods)));
    }
    for rule in rules(Direction::Egress) {
        // If one peer is not among the inputs, any of the ports may be for that one.
        let pods = |peer: &Peer| destination(graph, *placed, peer.only_namespace(own)?, peer.pod_selector()?);
        let peers: Option<Vec<_>> = rule.peers.iter().map(pods).collect();
        found.extend(check_rule(graph, *placed, rule, &peers.unwrap_or_default().concat()));
    }
    found
}

/// The workloads that a selector picks. `None` if it may be meant for others too.
fn destination<'a>(
    graph: &Graph<'a>,
    policy: PlacedManifest,
    namespace: &str,
    selector: &Selector,
) -> Option<Vec<PlacedWorkload<'a>>> {
    let marks = Some(marks(selector)).filter(|marks| !marks.is_empty())?;
    let found = graph.objects.workloads.nearest(policy.build, namespace, &marks, |workload| {
        selector.matches(&workload.pod_labels) && workload.build.is_close_to(policy.build)
    });
    let is_known = |workload: &PlacedWorkload| !workload.is_uncertain() && !has_open_ports(workload);
    (!found.is_empty() && found.iter().all(is_known)).then_some(found)
}

fn check_rule(
    graph: &Graph,
    policy: PlacedManifest,
    rule: &PolicyRule,
    pods: &[PlacedWorkload],
) -> Vec<Diagnostic> {
    // Each port of the pods, with the Service's port that leads to it.
    let (parties, mut ports) = (Vec::from_iter(pods.iter().copied().map(Party::of)), Vec::new());
    for (workload, party) in pods.iter().zip(&parties) {
        let known = ports.len();
        let declared = workload
            .ports
            .iter()
            .filter_map(|own| Some(PodPort::new(IntOrString::Int(own.number?), own.protocol)));
        ports.extend(declared.map(|port| (party, port, None)));
        for &service in graph.selectors_of(*workload) {
            let own = service.body.service.ports().iter().enumerate();
            ports.extend(own.map(|(index, port)| (party, PodPort::of(port), Some((service, index, port)))));
        }
        if !graph.objects.steps.take((ports.len() - known + 1) * rule.ports.len().pow(2)) {
            return Vec::new();
        }
    }
    let is_used =
        |entry: &PolicyPort| ports.iter().any(|(party, port, _)| party.is_port(entry, port) == Fit::Yes);
    let of_service = |entry: &PolicyPort| {
        let written = entry.which.to_string();
        let (service, index, port) = ports.iter().find_map(|(party, pod_port, front)| {
            front.filter(|(service, _, port)| {
                (port.port.to_string() == written || text(&port.name) == written)
                    && port.protocol() == entry.protocol
                    && !service.is_uncertain()
                    && rule.ports.iter().all(|entry| party.is_port(entry, pod_port) == Fit::No)
            })
        })?;
        let (target, written) = (target_text(&port.target()), quoted(&written));
        let message = format!(
            "{} allows port {written}, but {} sends that on to the pods' port {}",
            policy.title(),
            service.title(),
            quoted(&target)
        );
        let problem = POLICY_NAMES_SERVICE_PORT.says(message, format!("write `port: {target}`"));
        let place = service.locate(&Field::port(index).child("targetPort"));
        Some(against(policy, entry.span, problem, service.body).beside(place, "the pods' port"))
    };
    let is_of_use = rule.ports.iter().any(is_used);
    let of_no_pod = |entry: &PolicyPort| {
        let (first, declared) = pods.iter().find_map(|one| Some((one, one.body.ports.first()?)))?;
        let message = format!(
            "{} allows port {}/{}, which {} does not have",
            policy.title(),
            entry.which,
            entry.protocol,
            first.title()
        );
        let has_unseen = || graph.objects.has_unseen(policy.build, first.object.namespace());
        let problem = match &entry.which {
            WhichPorts::Named(name) if !is_of_use && !has_unseen() => {
                let names =
                    first.ports.iter().filter(|own| own.protocol == entry.protocol && !own.name.is_empty());
                let names = Vec::from_iter(names.map(|own| own.name.as_str()));
                let help = if names.is_empty() {
                    "write its number and protocol".into()
                } else {
                    did_you_mean(name, names)
                };
                POLICY_PORT_UNUSED.says(message, help)
            }
            &WhichPorts::Range(number, last) if number == last && !is_of_use => {
                let may_listen = |one: &PlacedWorkload| {
                    one.ports.is_empty() || graph.has_unseen_settings(*one) || graph.is_told_of(*one, number)
                };
                let has_other_protocol = first.ports.iter().any(|own| own.number == Some(number));
                let is_of_sidecar =
                    SIDECAR_PORTS.iter().any(|(first, last)| (first..=last).contains(&&number));
                if (!has_other_protocol && (is_of_sidecar || pods.iter().any(may_listen))) || has_unseen() {
                    return None;
                }
                let own = first
                    .ports
                    .iter()
                    .map(|own| format!("{}/{}", own.number.unwrap_or_default(), own.protocol));
                let help = format!("allow {}", one_of(Vec::from_iter(own).iter().map(String::as_str)));
                POLICY_PORT_UNUSED.says(message, help).into_advice()
            }
            _ => return None,
        };
        Some(policy.finding(entry.span, problem).beside(declared.span, "its ports"))
    };
    let unused = rule.ports.iter().filter(|entry| !is_used(entry));
    unused.filter_map(|entry| of_service(entry).or_else(|| of_no_pod(entry))).collect()
}
