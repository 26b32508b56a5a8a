//! From a Service's name to its pods.

use super::outcome::{Backend, Doubt, Step, Trace, Verdict};

use super::tracer::InCluster;
use crate::graph::gap::Gap;
use crate::graph::index::{PlacedService, PlacedWorkload};
use crate::graph::links::Link;
use crate::graph::policies::{Party, PodPort};
use crate::graph::ways::MOST_ALIASES;
use crate::kube::kinds::{PortKey, Usage};
use crate::kube::{Field, IntOrString, PortView, Protocol, ServicePort, ServiceView, target_text, text};
use crate::text::one_of;

/// The workloads of one Service that a trace lists.
const WORKLOADS_SHOWN: usize = 5;

impl<'a> InCluster<'_, 'a> {
    /// Follows a route's reference.
    pub(super) fn along(&self, link: &Link<'a>) -> Trace {
        let written = link.reference.port.as_ref().map(|port| match &port.key {
            PortKey::Number(number) | PortKey::PodNumber(number) => IntOrString::Int(*number),
            PortKey::Name(name) | PortKey::PodName(name) => IntOrString::String(name.to_string()),
        });
        let mut trace = self.at_services_of(link, |service| {
            let own = &service.body.service;
            // Where a route names no port, Istio takes the one that the call came in on.
            let of_call = || port_of(service, self.call.port.into(), self.call.protocol);
            let port = link.reference.port_or_only(own).or_else(|| of_call().filter(|_| written.is_none()));
            match (port, &written) {
                (Some((_, port)), _) if own.is_external_name() => self.dial(service, port.port, MOST_ALIASES),
                (None, Some(IntOrString::Int(number))) if own.is_external_name() => {
                    self.dial(service, *number, MOST_ALIASES)
                }
                (Some(port), _) => self.at_port(service, port),
                (None, _) => Trace::unknown(Doubt::NoSuchPort(service.title())).after([passing(service)]),
            }
        });
        if trace.backends.is_empty() && !trace.stops() {
            let service = link.service_name();
            trace.backends.push(Backend { service, port: written, target_port: None, weight: 1.0 });
        }
        trace
    }

    fn at_services_of(&self, link: &Link<'a>, onward: impl Fn(PlacedService<'a>) -> Trace) -> Trace {
        let services = self.own(&link.services);
        if let Some(finding) = self.findings.on_link(link) {
            let seen = services.first().filter(|_| !link.is_distant && !link.lacks_grant);
            return Trace::stopped_by(finding).after(seen.copied().map(passing));
        }
        let title = format!("Service {}", link.service_name());
        let is_meant = |service: &&PlacedService| {
            !link.is_distant
                || (!link.namespace().is_empty() && service.object.namespace() == link.namespace())
        };
        let mut traces = services.iter().filter(is_meant).map(|&service| {
            onward(service).doubting((!self.has(&service)).then(|| Doubt::Elsewhere(service.title())))
        });
        let Some(first) = traces.next() else { return Trace::unknown(Gap::NotSeen(title.into())) };
        let agree = traces
            .all(|other| other.verdict.name() == first.verdict.name() && other.backends == first.backends);
        let is_ungranted =
            link.lacks_grant.then(|| Gap::NotSeen(format!("a ReferenceGrant for {title}").into()).into());
        first.doubting((!agree).then_some(Doubt::Alternatives(title))).hindered_by(is_ungranted)
    }

    /// Follows a connection to the address that a Service's name resolves to.
    pub(super) fn dial(&self, service: PlacedService<'a>, number: i32, aliases: usize) -> Trace {
        let (own, protocol) = (&service.body.service, self.call.protocol);
        if own.is_external_name() {
            let host = text(&own.spec().external_name);
            let rest = match self.graph.alias_of(service) {
                Some(_) if aliases == 0 => Trace::unknown(Gap::Circle),
                Some(alias) => self.at_services_of(alias, |next| self.dial(next, number, aliases - 1)),
                None => Trace::unknown(Doubt::Leaves(host.into())),
            };
            let span = service.locate(&Field::spec("externalName"));
            return rest.after([Step::new(service, span, format!("stands for {host}"))]);
        }
        if own.is_headless() {
            return self.at_pods_of_headless(service, number);
        }
        if let Some(port) = port_of(service, number, protocol) {
            return self.at_port(service, port);
        }
        if service.is_uncertain() || service.root().is_some_and(crate::text::placeholder::holds_placeholder) {
            return Trace::unknown(Doubt::NoSuchPort(service.title())).after([passing(service)]);
        }
        let ports =
            Vec::from_iter(own.ports().iter().map(|port| format!("{}/{}", port.port, port.protocol())));
        let ports = one_of(ports.iter().map(String::as_str));
        let reason = format!("{} has no port {number}/{protocol}; use {ports}", service.title());
        Trace::ending(Verdict::Stops(reason)).after([passing(service)])
    }

    /// The name resolves to the pods, so the client's port is theirs, whatever the Service lists.
    fn at_pods_of_headless(&self, service: PlacedService<'a>, number: i32) -> Trace {
        let (target, protocol) = (IntOrString::Int(number), self.call.protocol);
        let declares = |workload: &PlacedWorkload| workload.declares(&target, protocol).is_some();
        let is_targeted = |port: &ServicePort| port.target() == target && port.protocol() == protocol;
        let is_served = service.service.ports().iter().any(is_targeted)
            || self.graph.selected_by(service).iter().any(declares);
        let step = Step::new(service, service.name_span(), format!("headless, so port {number} of its pods"));
        let doubt =
            || Gap::NotSeen(format!("a container of {} with port {number}", service.title()).into()).into();
        self.at_pods(service, None, number, target.clone(), step).hindered_by((!is_served).then(doubt))
    }

    pub(super) fn at_port(&self, service: PlacedService<'a>, (index, port): (usize, &ServicePort)) -> Trace {
        let note = format!("port {} to {}", port.port, target_text(&port.target()));
        let step = Step::new(service, service.locate(&Field::port(index).child("port")), note);
        self.at_pods(service, Some(index), port.port, port.target(), step)
    }

    fn at_pods(
        &self,
        service: PlacedService<'a>,
        index: Option<usize>,
        port: i32,
        target: IntOrString,
        mut step: Step,
    ) -> Trace {
        if let Some(finding) = self.findings.on_service(service, index) {
            return Trace::stopped_by(finding).after([step]);
        }
        let workloads = self.own(self.graph.selected_by(service));
        let at_workload = |workload: &PlacedWorkload| match workload.declares(&target, self.call.protocol) {
            Some(declared) => {
                let number = declared.number.map_or(target_text(&target), |number| number.to_string());
                Step::new(*workload, declared.span, format!("container port {number}"))
            }
            None => {
                Step::new(*workload, workload.name_span, format!("declares no port {}", target_text(&target)))
            }
        };
        let mut steps = Vec::from_iter(workloads.iter().take(WORKLOADS_SHOWN).map(at_workload));
        if service.service.selector().is_empty() {
            let endpoints =
                self.graph.links_to(service).find(|link| link.reference.usage == Usage::Endpoints);
            steps.extend(
                endpoints.map(|link| Step::new(link.referrer, link.reference.span(), "its addresses")),
            );
        }
        if steps.is_empty() {
            step.note += "; what is behind it is not among the inputs";
        }
        let backend = Backend {
            service: service.service.id(),
            port: Some(IntOrString::Int(port)),
            target_port: Some(target.clone()),
            weight: 1.0,
        };
        let is_idle =
            |workload: &PlacedWorkload| workload.replicas.is_some_and(|(replicas, _)| replicas == 0);
        let idle = workloads.first().filter(|_| workloads.iter().all(is_idle));
        let trace = Trace { steps, backends: vec![backend], ..Trace::default() }
            .doubting(idle.map(|workload| Doubt::NoReplicas(workload.title())));

        let mut pods = self.graph.pods_behind(service);
        pods.retain(|one| one.workload().is_none_or(|own| workloads.iter().any(|other| other.id == own.id)));
        if pods.is_empty() {
            pods.push(Party::anywhere(&service.title(), service.build));
        }
        let unevaluated = service.is_uncertain().then(|| Doubt::unevaluated(service));
        self.through_policies(&pods, &PodPort::new(target, self.call.protocol), trace)
            .after([step])
            .doubting(unevaluated)
    }
}

pub fn port_of(service: PlacedService<'_>, number: i32, protocol: Protocol) -> Option<(usize, &ServicePort)> {
    let mut ports = service.body.service.ports().iter().enumerate();
    ports.find(|(_, port)| port.port == number && port.protocol() == protocol)
}

fn passing(service: PlacedService) -> Step {
    Step::new(service, service.name_span(), "")
}
