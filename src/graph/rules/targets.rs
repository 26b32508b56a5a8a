//! A Service against the workloads that it selects.

use indexmap::IndexSet;

use super::findings::{has_open_ports, is_open_field, on_service};
use crate::graph::index::{Mark, Placed, PlacedService, PlacedWorkload};
use crate::graph::resolved::Graph;
use crate::graph::sockets::pod_port;
use crate::kube::kinds::{self, Usage};
use crate::kube::listening::{MainPort, names_side_port};
use crate::kube::workload::ContainerPort;
use crate::kube::{Field, IntOrString, PortView, Protocol, Service, ServicePort, ServiceView, text};
use crate::text::{Diagnostic, Help, Problem, count, declare_rules, one_of, quoted};

declare_rules! {
    /// No selected container has the named target port.
    ///
    /// Kubernetes looks for the name in the `ports` of each pod's containers, with the same protocol, and sends
    /// no traffic to a pod that lacks it. Before 1.32 it does not look in a sidecar that is an init container. A
    /// PodMonitor finds only declared ports too. Use the container's name for the port, or its number.
    pub(super) TARGET_PORT_UNKNOWN = Broken("target-port-unknown");

    /// No selected container declares the Service's target port.
    ///
    /// Often `targetPort` was forgotten, and so is the same as `port`. Target the port that the container listens
    /// on, or add this one to its `ports`.
    ///
    /// A port need not be declared, so this is only `advice` without evidence that nothing listens there. It is
    /// `broken` if the container has the port only for UDP or SCTP, or if `PORT`, `--port` or a probe shows that
    /// it serves on one other port, which no Service reaches, and all the settings that it reads are in view.
    /// A port that the pod's commands, environment, probes, annotations or ConfigMaps mention is not reported.
    TARGET_PORT_UNDECLARED = Broken("target-port-undeclared");

    /// A StatefulSet's governing Service is not headless.
    ///
    /// The Service in `serviceName` gives the pods their stable DNS names, and Kubernetes promises those only
    /// for a headless one. Make it headless, and add a second Service if clients need a cluster IP.
    STATEFUL_SET_NOT_HEADLESS = Advice("stateful-set-not-headless");

    /// A `perPod` count is not the StatefulSet's number of replicas.
    ///
    /// Some pods would have no Service, or some Services no pod. Make `count` equal to `replicas`.
    PER_POD_COUNT = Broken("per-pod-count");
}

/// Each Service of a workload is held against all the others, so past this many nothing is claimed.
const SERVICES_COMPARED: usize = 16;

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    graph.each_service(|service| {
        let selected = graph.known_workloads(service);
        let mut diagnostics = check_targets(graph, service, selected);
        diagnostics.extend(check_headless(service, selected));
        diagnostics.extend(check_pod_count(graph, service));
        diagnostics
    })
}

fn check_targets(graph: &Graph, service: PlacedService, selected: &[PlacedWorkload]) -> Vec<Diagnostic> {
    let Some(Placed { body: first, .. }) = selected.first() else { return Vec::new() };
    if selected.iter().any(|workload| has_open_ports(workload.body)) {
        return Vec::new();
    }
    let own = &service.body.service;
    let finds = |port: &ServicePort, declared: &ContainerPort| {
        !declared.is_of_sidecar
            || service.build.cluster.version.finds_port_names_of_sidecars()
            || matches!(port.target(), IntOrString::Int(_))
    };
    let is_undeclared = |(index, port): &(usize, &ServicePort)| {
        !selected.iter().any(|workload| {
            workload.body.declares(&port.target(), port.protocol()).is_some_and(|own| finds(port, own))
        }) && !is_open_field(service.body, &Field::port(*index))
    };
    let undeclared = Vec::from_iter(own.ports().iter().enumerate().filter(is_undeclared));
    if undeclared.is_empty() {
        return Vec::new();
    }
    let declared_at = first.ports.first().map_or(first.name_span, |declared| declared.span);
    let spare = SparePorts::of(own, selected);
    let check = |&(index, port): &(usize, &ServicePort)| {
        let report = |problem| on_service(service, Field::port(index).child("targetPort"), problem);
        let problem = match port.target() {
            IntOrString::String(name) => unknown_name(&name, port, selected),
            // Clients of a headless Service dial the pods themselves, so its ports are often a formality.
            IntOrString::Int(number) if own.is_headless() || number <= 0 => return None,
            IntOrString::Int(number) => {
                // Of several ports that miss, nothing shows which one is meant for the main port.
                if undeclared.len() == 1
                    && !names_side_port(own.name())
                    && !names_side_port(text(&port.name))
                    && let Some(main) = missed_main_port(graph, number, selected)
                {
                    let message = format!(
                        "the target port is {number}, and {} {} {}",
                        first.title(),
                        main.verb(),
                        main.number
                    );
                    let help = format!("target `{}`, or declare this port on the container", main.number);
                    let problem = TARGET_PORT_UNDECLARED.says(message, help);
                    return Some(report(problem).beside(main.span, "where it listens"));
                }
                spare.undeclared(graph, number, port.protocol(), selected)?
            }
        };
        Some(report(problem).beside(declared_at, format!("the ports of {}", first.title())))
    };
    undeclared.iter().filter_map(check).collect()
}

fn declared<'a>(selected: &'a [PlacedWorkload]) -> impl Iterator<Item = &'a ContainerPort> + Clone {
    selected.iter().flat_map(|workload| &workload.body.ports)
}

fn unknown_name(name: &str, port: &ServicePort, selected: &[PlacedWorkload]) -> Problem {
    if let Some(number) = declared(selected)
        .find(|own| own.is_of_sidecar && own.name == name && own.protocol == port.protocol())
        .and_then(|own| own.number)
    {
        let message = format!(
            "{} is a sidecar's port, and Kubernetes finds those by name only from 1.32 on",
            quoted(name)
        );
        return TARGET_PORT_UNKNOWN.says(message, format!("target `{number}`"));
    }
    let named = declared(selected).filter(|own| own.protocol == port.protocol() && !own.name.is_empty());
    let names = named.map(|own| own.name.as_str());
    let help = if names.clone().next().is_some() {
        Help::name(name, names)
    } else {
        "name the container's port, or target its number".into()
    };
    let message = format!("no selected container has a {} port named {}", port.protocol(), quoted(name));
    TARGET_PORT_UNKNOWN.says(message, help)
}

/// The port on which all the workloads are shown to serve, if no Service leads there and nothing suggests that they
/// also listen on `target`.
fn missed_main_port(graph: &Graph, target: i32, selected: &[PlacedWorkload]) -> Option<MainPort> {
    let main = graph.main_port(*selected.first()?)?;
    let misses = |&workload: &PlacedWorkload| {
        graph.main_port(workload).is_some_and(|own| own.number == main.number)
            && !graph.has_unseen_settings(workload)
            && !graph.may_listen_on(workload, target)
            && no_service_leads_to(graph, workload, main.number)
    };
    selected.iter().all(misses).then_some(main)
}

pub(super) fn no_service_leads_to(graph: &Graph, workload: PlacedWorkload, number: i32) -> bool {
    let services = graph.selectors_of(workload);
    let mut ports = services.iter().flat_map(|service| service.body.service.ports());
    services.len() <= SERVICES_COMPARED && !ports.any(|port| pod_port(workload, port) == Some(number))
}

/// The declared ports that a Service does not target: what one of its other targets may be a slip for.
struct SparePorts(IndexSet<(i32, Protocol)>);

impl SparePorts {
    fn of(service: &Service, selected: &[PlacedWorkload]) -> Self {
        let key = |own: &ContainerPort| (own.number.unwrap_or_default(), own.protocol);
        let reached: IndexSet<_> = selected
            .iter()
            .flat_map(|workload| {
                service
                    .ports()
                    .iter()
                    .filter_map(|port| workload.body.declares(&port.target(), port.protocol()))
            })
            .map(key)
            .collect();
        Self(declared(selected).map(key).filter(|port| !reached.contains(port)).collect())
    }

    fn undeclared(
        &self,
        graph: &Graph,
        number: i32,
        protocol: Protocol,
        selected: &[PlacedWorkload],
    ) -> Option<Problem> {
        let message = format!("no selected container declares the target port {number}/{protocol}");
        if let Some(other) = Protocol::ALL.into_iter().find(|&other| self.0.contains(&(number, other))) {
            let help = format!("target `{number}/{other}`, or declare this port on the container");
            let problem = TARGET_PORT_UNDECLARED.says(message, help);
            // TCP is the default, so the container may be the one that leaves out its protocol.
            return Some(if other == Protocol::Tcp { problem.into_advice() } else { problem });
        }
        let may_listen = |&workload: &PlacedWorkload| {
            workload.body.ports.is_empty()
                || graph.may_listen_on(workload, number)
                || (graph.has_unseen_settings(workload) && self.0.is_empty())
        };
        if selected.iter().any(may_listen) {
            return None;
        }
        let spare =
            Vec::from_iter(self.0.iter().take(100).map(|(number, protocol)| format!("{number}/{protocol}")));
        let otherwise = if spare.is_empty() {
            "remove it from the Service".into()
        } else {
            format!("target {}", one_of(spare.iter().map(String::as_str)))
        };
        let help = format!("if the container listens on this port, declare it there; if not, {otherwise}");
        Some(TARGET_PORT_UNDECLARED.says(message, help).into_advice())
    }
}

fn check_headless(service: PlacedService, selected: &[PlacedWorkload]) -> Option<Diagnostic> {
    let object = service.body;
    if object.service.is_headless() {
        return None;
    }
    let (set, reference) = selected.iter().find_map(|workload| {
        let reference = workload.object.references.iter().find(|one| matches!(one.usage, Usage::PodNames))?;
        if reference.name()?.text == object.service.name() { Some((workload.body, reference)) } else { None }
    })?;
    let help = if object.is_from_spec() { "write `expose: headless`" } else { "write `clusterIP: None`" };
    let message = format!("{} names this Service in `serviceName`, and it is not headless", set.title());
    let field = Field::metadata("name").spelt("spec.clusterIP");
    let reported = on_service(service, field, STATEFUL_SET_NOT_HEADLESS.says(message, help));
    Some(reported.beside(reference.span(), format!("in {}", set.title())))
}

fn check_pod_count(graph: &Graph, service: PlacedService) -> Option<Diagnostic> {
    let per_pod = service.body.per_pod.as_deref()?;
    let name = Mark::Name(&per_pod.stateful_set.as_ref()?.value);
    let is_set = |workload: &PlacedWorkload| {
        workload.object.is(&kinds::STATEFUL_SET) && service.build.may_borrow_from(workload.build, false)
    };
    let sets =
        graph.objects.workloads.nearest(service.build, service.body.service.namespace(), &[name], is_set);
    let may_agree = |set: &PlacedWorkload| {
        set.is_uncertain() || set.body.replicas.is_none_or(|(replicas, _)| replicas == per_pod.count.value)
    };
    if sets.iter().any(may_agree) {
        return None;
    }
    let set = sets.first()?.body;
    let (replicas, span) = set.replicas?;
    let message =
        format!("`count` is {}, and {} has {}", per_pod.count.value, set.title(), count(replicas, "replica"));
    let problem = PER_POD_COUNT.says(message, format!("write `count: {replicas}`"));
    let diagnostic = service.body.report(problem.at(per_pod.count.span)).beside(span, set.title());
    Some(diagnostic.in_build(&service.build.name))
}
