//! Network policies that name a Service's port. A policy sees traffic after the Service has changed the port.

use super::findings::{against, has_open_ports};
use crate::graph::index::{Mark, PlacedManifest, PlacedService, PlacedWorkload};
use crate::graph::resolved::Graph;
use crate::kube::kinds::{self, Selector};
use crate::kube::workload::Workload;
use crate::kube::{
    Field, IntOrString, NAMESPACE_NAME_LABEL, PortView, Protocol, ServicePort, ServiceView, target_text, text,
};
use crate::parallel;
use crate::text::placeholder::holds_placeholder;
use crate::text::yaml::Node;
use crate::text::{Diagnostic, declare_rules, quoted};

declare_rules! {
    /// A NetworkPolicy allows a Service's port, and not the pods' port behind it.
    ///
    /// A policy sees a connection after the Service has sent it on to its `targetPort`, so this rule allows
    /// nothing. Write the port that the pods listen on.
    POLICY_NAMES_SERVICE_PORT = Broken("policy-names-service-port");
}

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    let policies = graph.objects.of_kind(&kinds::NETWORK_POLICY);
    parallel::each(policies.all(), |&policy| check_policy(graph, policy)).into_iter().flatten().collect()
}

fn check_policy(graph: &Graph, policy: PlacedManifest) -> Vec<Diagnostic> {
    let Some(spec) = policy.body.root.get("spec") else { return Vec::new() };
    if policy.is_uncertain() || holds_placeholder(spec) {
        return Vec::new();
    }
    let mut diagnostics = Vec::new();
    let incoming = policy.body.each("spec.ingress.ports");
    if !incoming.is_empty() {
        let own_pods = destination(graph, policy, spec).unwrap_or_default();
        diagnostics.extend(check_ports(graph, policy, &incoming, &own_pods));
    }
    for rule in policy.body.each("spec.egress") {
        let listed = |key: &str| rule.get(key).map_or(&[][..], Node::items).iter();
        // If one peer is not among the inputs, any of the ports may be for that one.
        let peers: Option<Vec<_>> = listed("to").map(|peer| destination(graph, policy, peer)).collect();
        diagnostics.extend(check_ports(
            graph,
            policy,
            &Vec::from_iter(listed("ports")),
            &peers.unwrap_or_default().concat(),
        ));
    }
    diagnostics
}

/// The workloads that the `podSelector` in `peer` picks. `None` if it may be meant for others too.
fn destination<'a>(
    graph: &Graph<'a>,
    policy: PlacedManifest,
    peer: &Node,
) -> Option<Vec<PlacedWorkload<'a>>> {
    let selector = Selector::read(peer.entry("podSelector")?);
    let namespace = match peer.get("namespaceSelector") {
        Some(namespaces) => namespaces.text_at(&["matchLabels", NAMESPACE_NAME_LABEL])?,
        None => policy.body.namespace(),
    };
    let marks: Vec<Mark> = selector.labels().map(|(key, value)| Mark::Label(key, value)).collect();
    if marks.is_empty() {
        return None;
    }
    let found = graph.objects.workloads.nearest(policy.build, namespace, &marks, |workload| {
        selector.matches(&workload.body.pod_labels) && workload.build.is_close_to(policy.build)
    });
    let is_known = |workload: &PlacedWorkload| !workload.is_uncertain() && !has_open_ports(workload.body);
    (!found.is_empty() && found.iter().all(is_known)).then_some(found)
}

fn check_ports(
    graph: &Graph,
    policy: PlacedManifest,
    allowed: &[&Node],
    pods: &[PlacedWorkload],
) -> Vec<Diagnostic> {
    let mut fronts: Vec<(PlacedService, usize, &ServicePort, &Workload)> = Vec::new();
    for workload in pods {
        let known = fronts.len();
        for &service in graph.selectors_of(*workload) {
            let ports = service.body.service.ports().iter().enumerate();
            fronts.extend(ports.map(|(index, port)| (service, index, port, workload.body)));
        }
        if !graph.objects.steps.take((fronts.len() - known + 1) * allowed.len().pow(2)) {
            return Vec::new();
        }
    }
    let check = |entry: &&Node| {
        let (node, protocol) = (entry.get("port")?, Protocol::of(entry.text_at(&["protocol"])));
        let written = node.text()?;
        let as_target = written.parse().map_or(IntOrString::String(written.into()), IntOrString::Int);
        let is_a_pod_port = entry.get("endPort").is_some()
            || fronts.iter().any(|(_, _, port, _)| port.target() == as_target)
            || pods.iter().any(|workload| workload.body.declares(&as_target, protocol).is_some());
        if is_a_pod_port {
            return None;
        }
        let &(service, index, port, _) = fronts.iter().find(|(service, _, port, workload)| {
            (port.port.to_string() == written || text(&port.name) == written)
                && port.protocol() == protocol
                && !service.is_uncertain()
                && is_target_known(port, workload)
                && !allowed.iter().any(|entry| allows(entry, port, workload))
        })?;
        let target = target_text(&port.target());
        let message = format!(
            "{} allows port {}, but {} sends that on to the pods' port {}",
            policy.body.title(),
            quoted(written),
            service.body.title(),
            quoted(&target)
        );
        let problem = POLICY_NAMES_SERVICE_PORT.says(message, format!("write `port: {target}`"));
        let place = service.body.locate(&Field::port(index).child("targetPort"));
        Some(against(policy, node.span, problem, service.body).beside(place, "the pods' port"))
    };
    allowed.iter().filter_map(check).collect()
}

fn is_target_known(port: &ServicePort, workload: &Workload) -> bool {
    matches!(port.target(), IntOrString::Int(_))
        || workload.declares(&port.target(), port.protocol()).is_some()
}

/// Whether one entry of a rule's `ports` lets through what the Service sends to the workload.
fn allows(entry: &Node, port: &ServicePort, workload: &Workload) -> bool {
    let declared = workload.declares(&port.target(), port.protocol());
    let target = match port.target() {
        IntOrString::Int(number) => Some(number),
        IntOrString::String(_) => declared.and_then(|declared| declared.number),
    };
    let number = |key: &str| entry.text_at(&[key])?.parse::<i32>().ok();
    let has_port = match (entry.text_at(&["port"]), number("port")) {
        (None, _) => true,
        (_, Some(first)) => {
            target.is_some_and(|target| (first..=number("endPort").unwrap_or(first)).contains(&target))
        }
        (Some(name), None) => declared.is_some_and(|declared| declared.name == name),
    };
    has_port && Protocol::of(entry.text_at(&["protocol"])) == port.protocol()
}
