//! What a workload's pods listen on, by their own manifest and by the ConfigMaps that they read.

use super::index::{Placed, PlacedService, PlacedWorkload};
use super::resolved::Graph;
use crate::kube::kinds::Speech;
use crate::kube::listening::MainPort;
use crate::kube::{IntOrString, PortView, ServicePort, ServiceView, text};
use crate::text::Span;

impl Graph<'_> {
    /// Whether a workload mounts this ConfigMap, or takes variables from it.
    pub fn is_read_by_pods(&self, config_map: Placed) -> bool {
        self.settings.of_config_map[config_map.id].is_some()
    }

    /// Whether it reads settings that are not in view, which may set any port.
    pub fn has_unseen_settings(&self, workload: PlacedWorkload) -> bool {
        workload.listening.reads_secret || self.settings.of_workload[workload.id].has_unknown
    }

    /// Whether its commands, variables, annotations or ConfigMaps have this number.
    pub fn is_told_of(&self, workload: PlacedWorkload, port: i32) -> bool {
        let known = &self.settings.of_workload[workload.id].known;
        workload.listening.mentioned.contains(port)
            || !self.objects.steps.take(known.len())
            || known.iter().any(|one| one.mentioned.contains(port))
    }

    /// Whether anything but a declaration suggests that it listens on this port.
    pub fn may_listen_on(&self, workload: PlacedWorkload, port: i32) -> bool {
        self.is_told_of(workload, port) || workload.listening.is_probed_on(port)
    }

    /// The port that its only container is told to serve its clients on.
    pub fn told_port(&self, workload: PlacedWorkload) -> Option<MainPort> {
        workload.listening.client_ports.as_ref()?;
        workload.listening.told.or(self.settings.of_workload[workload.id].told)
    }

    /// The one port on which it is shown to serve its clients.
    pub fn main_port(&self, workload: PlacedWorkload) -> Option<MainPort> {
        let declared = workload.listening.client_ports.as_ref()?;
        let told = self.told_port(workload).filter(|told| declared.iter().all(|&port| port == told.number));
        told.or(workload.listening.probed)
    }

    /// What the pods behind a Service's port speak, and the place that shows it. `None` unless all show the same.
    pub fn speech_of(&self, service: PlacedService, port: &ServicePort) -> Option<(Speech, Span)> {
        let own = &service.service;
        let workloads = self.selected_by(service);
        if !self.objects.steps.take(own.ports().len() + workloads.len())
            || workloads.iter().any(Placed::is_uncertain)
        {
            return None;
        }
        let label =
            |port: &'_ ServicePort| speech_in_name(port.app_protocol.as_deref().unwrap_or(text(&port.name)));
        // Some servers speak both on one port.
        let has_twin = |other: &ServicePort| {
            other.target() == port.target()
                && label(other).zip(label(port)).is_some_and(|(one, other)| one != other)
        };
        if own.ports().iter().any(has_twin) {
            return None;
        }
        // A Service's port is often named `https` for TLS that ends before it, so its name counts only with the number.
        let by_number = |number: i32| {
            let index = own.ports().iter().position(|other| other == port)?;
            (label(port) == Some(Speech::Tls) && number % 1000 == 443)
                .then(|| (Speech::Tls, service.locate(&crate::kube::Field::port(index).child("name"))))
        };
        let of_pods = |workload: &PlacedWorkload| {
            let number = pod_port(*workload, port)?;
            let declared = workload.declares(&port.target(), port.protocol());
            // `http` is the usual name of any port, so only a name for TLS is evidence.
            let named = declared.filter(|own| speech_in_name(&own.name) == Some(Speech::Tls));
            let shown = workload.listening.speech.get(&number).copied();
            shown.or(named.map(|own| (Speech::Tls, own.span))).or_else(|| by_number(number))
        };
        match (workloads, port.target()) {
            ([], IntOrString::Int(number)) => by_number(number),
            _ => {
                let all: Vec<_> = workloads.iter().map(of_pods).collect::<Option<_>>()?;
                all.first().copied().filter(|first| all.iter().all(|other| other.0 == first.0))
            }
        }
    }
}

/// The number on the workload's pods that a Service's port leads to.
pub fn pod_port(workload: PlacedWorkload, port: &ServicePort) -> Option<i32> {
    match port.target() {
        IntOrString::Int(number) => Some(number),
        name => workload.declares(&name, port.protocol())?.number,
    }
}

pub fn speech_in_name(name: &str) -> Option<Speech> {
    let has =
        |words: &[&str]| name.split('-').any(|part| words.iter().any(|word| part.eq_ignore_ascii_case(word)));
    if has(&["https", "tls", "wss"]) { Some(Speech::Tls) } else { has(&["http"]).then_some(Speech::Plain) }
}
