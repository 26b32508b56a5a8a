//! Probes and Services against what a pod's arguments and variables say that it listens on.

use super::findings::{has_open_ports, is_open_field, on_service};
use super::targets::no_service_leads_to;
use crate::graph::index::{PlacedService, PlacedWorkload};
use crate::graph::resolved::Graph;
use crate::graph::sockets::pod_port;
use crate::kube::listening::{Evidence, Probe};
use crate::kube::{Field, IntOrString, PortView, Protocol, ServicePort, ServiceView};
use crate::parallel;
use crate::text::{Diagnostic, declare_rules, quoted};

declare_rules! {
    /// A probe asks a port that the container does not have.
    ///
    /// The pod never gets ready, or is restarted again and again. A probe goes to the container, not through the
    /// Service, so write the container's port. A name must be in the `ports` of the probe's own container.
    ///
    /// It is only `advice` if all that speaks against the number is that the container is told of another.
    PROBE_MISSES_PORT = Broken("probe-misses-port");

    /// The container listens elsewhere than where a Service or a probe leads.
    ///
    /// Either it is bound to `127.0.0.1`, which only the pod itself can reach, or `--port`, `PORT` or the like gives it
    /// another port than the one that it declares. Bind it to `0.0.0.0`, or make the numbers agree.
    ///
    /// A variable with no probe to confirm it is only `advice`, since a proxy in the image may have the declared port.
    LISTENS_ELSEWHERE = Broken("listens-elsewhere");
}

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    let of_workload = |&workload: &PlacedWorkload| {
        let probes = workload.body.listening.probes.iter().filter(|_| is_known(&workload));
        Vec::from_iter(probes.filter_map(|probe| check_probe(graph, workload, probe)))
    };
    let mut findings = parallel::each(graph.objects.workloads.all(), of_workload).concat();
    findings.extend(graph.each_service(|service| {
        let ports = service.body.service.ports().iter().enumerate();
        Vec::from_iter(ports.filter_map(|(index, port)| check_target(graph, service, index, port)))
    }));
    findings
}

fn is_known(workload: &PlacedWorkload) -> bool {
    !workload.is_uncertain() && !has_open_ports(workload)
}

fn check_probe(graph: &Graph, workload: PlacedWorkload, probe: &Probe) -> Option<Diagnostic> {
    let (title, report) = (workload.title(), |problem| workload.finding(probe.port.span, problem));
    let Some(number) = probe.number else {
        // A patch may lie loose, and lists only what it changes.
        if workload.program.is_empty() {
            return None;
        }
        let message = format!(
            "{title} probes the port {}, which that container does not declare",
            quoted(&probe.port.text)
        );
        return Some(report(
            PROBE_MISSES_PORT.says(message, "name one of the container's own ports, or write the number"),
        ));
    };
    if let Some(&span) = workload.listening.on_loopback.get(&number) {
        let message = format!(
            "{title} listens on port {number} only on loopback, and the kubelet probes the pod's address"
        );
        return Some(
            report(LISTENS_ELSEWHERE.says(message, "bind it to `0.0.0.0`")).beside(span, "where it listens"),
        );
    }
    if !graph.objects.steps.take(workload.ports.len())
        || workload.declares(&IntOrString::Int(number), Protocol::Tcp).is_some()
        || graph.is_told_of(workload, number)
        || graph.has_unseen_settings(workload)
    {
        return None;
    }
    for service in graph.selectors_of(workload) {
        let ports = service.service.ports();
        if !graph.objects.steps.take(ports.len()) {
            return None;
        }
        let mixed_up = ports.iter().enumerate().find_map(|(index, port)| {
            Some((index, pod_port(workload, port).filter(|&target| port.port == number && target != number)?))
        });
        if let Some((index, target)) = mixed_up.filter(|_| no_service_leads_to(graph, workload, number)) {
            let message = format!(
                "{title} probes port {number}, which is the port of {}, not of the pods",
                service.title()
            );
            let finding = report(PROBE_MISSES_PORT.says(message, format!("probe `{target}`")));
            return Some(
                finding.beside(service.locate(&Field::port(index).child("port")), "the Service's port"),
            );
        }
    }
    let told = graph.told_port(workload).filter(|told| !workload.listening.is_probed_on(told.number))?;
    let message = format!("{title} probes port {number}, and {} {}", told.verb(), told.number);
    let problem = PROBE_MISSES_PORT
        .says(message, format!("probe `{}`, or declare this port on the container", told.number));
    Some(report(problem.into_advice()).beside(told.span, "where it listens"))
}

fn check_target(
    graph: &Graph,
    service: PlacedService,
    index: usize,
    port: &ServicePort,
) -> Option<Diagnostic> {
    let selected = graph.known_workloads(service);
    let misses = |&workload: &PlacedWorkload| {
        let number =
            pod_port(workload, port).filter(|_| is_known(&workload) && port.protocol() == Protocol::Tcp)?;
        let (title, listening) = (workload.title(), &workload.body.listening);
        if let Some(&span) = listening.on_loopback.get(&number) {
            let message = format!("the target port is {number}, on which {title} listens only on loopback");
            return Some((
                LISTENS_ELSEWHERE.says(message, "bind it to `0.0.0.0`, or remove this port"),
                span,
            ));
        }
        // A target that is not declared is another rule's.
        let told =
            graph.told_port(workload).filter(|_| listening.client_ports.as_deref() == Some(&[number]))?;
        if graph.may_listen_on(workload, number)
            || graph.has_unseen_settings(workload)
            || workload.declares(&IntOrString::Int(told.number), Protocol::Tcp).is_some()
            || !no_service_leads_to(graph, workload, told.number)
        {
            return None;
        }
        let message = format!("the target port is {number}, and {title} {} {}", told.verb(), told.number);
        let problem = LISTENS_ELSEWHERE
            .says(message, format!("declare and target `{}`, or have it listen on {number}", told.number));
        let is_confirmed = told.evidence == Evidence::Flag || listening.is_probed_on(told.number);
        Some((if is_confirmed { problem } else { problem.into_advice() }, told.span))
    };
    let (problem, span) = misses(selected.first()?)?;
    if is_open_field(&service, &Field::port(index))
        || !selected.iter().all(|workload| misses(workload).is_some())
    {
        return None;
    }
    Some(
        on_service(service, Field::port(index).child("targetPort"), problem).beside(span, "where it listens"),
    )
}
