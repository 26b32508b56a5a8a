//! One end of a connection, as far as the inputs show it.

use std::borrow::Cow;

use super::fit::Fit;
use crate::deploy::build::Build;
use crate::graph::gap::Gap;
use crate::graph::index::{PlacedService, PlacedWorkload};
use crate::kube::kinds::{self, PolicyPort, Selector, Term, WhichPorts};
use crate::kube::workload::CONTROLLER_LABELS;
use crate::kube::{ACME_SOLVER_LABEL, IntOrString, Protocol, ServiceView, StringMap, target_text};
use crate::text::placeholder::is_placeholder;

#[derive(Clone)]
pub struct Party<'a> {
    /// As a message names it.
    pub title: String,
    pub seen: Seen<'a>,
    /// The build that shows it, or asks for it.
    pub(super) home: &'a Build,
    /// `None` if it may be any. Empty if it is filled in at apply time.
    pub(super) namespace: Option<&'a str>,
    pub(super) labels: Cow<'a, StringMap>,
}

#[derive(Clone, Copy)]
pub enum Seen<'a> {
    Workload(PlacedWorkload<'a>),
    /// Pods that may have more labels than those known.
    SomeLabels,
    /// A caller that is known only by its job.
    Role(Role),
    /// A load balancer or a client outside the cluster, with the range of its address if that is stated.
    Outside(Option<ipnet::IpNet>),
}

#[derive(Clone, Copy)]
pub enum Role {
    Gateway,
    Scraper,
}

/// For each [`Role`], the words in names and labels that suggest it.
pub(super) const ROLE_WORDS: [&[&str]; 2] = [
    &[
        "ambassador",
        "apisix",
        "caddy",
        "cloudflared",
        "contour",
        "edge",
        "emissary",
        "envoy",
        "gateway",
        "gloo",
        "ingress",
        "istio",
        "kong",
        "nginx",
        "pomerium",
        "proxy",
        "router",
        "skipper",
        "tailscale",
        "traefik",
        "tunnel",
    ],
    &[
        "agent",
        "alloy",
        "collector",
        "metrics",
        "monitor",
        "observ",
        "otel",
        "prom",
        "scrape",
        "telemetry",
        "victoria",
    ],
];

/// A port of the pods that are called, after any Service has changed it.
#[derive(Clone)]
pub struct PodPort {
    /// `None` if it may be any.
    pub target: Option<IntOrString>,
    pub protocol: Protocol,
}

impl PodPort {
    pub fn new(target: IntOrString, protocol: Protocol) -> Self {
        Self { target: Some(target), protocol }
    }

    pub fn of(port: &crate::kube::ServicePort) -> Self {
        use crate::kube::PortView;
        Self::new(port.target(), port.protocol())
    }

    /// `8080/TCP`.
    pub fn text(&self) -> String {
        format!("{}/{}", self.target.as_ref().map_or("*".into(), target_text), self.protocol)
    }
}

impl<'a> Party<'a> {
    pub fn of(workload: PlacedWorkload<'a>) -> Self {
        Self {
            title: workload.title(),
            seen: Seen::Workload(workload),
            home: workload.build,
            namespace: Some(workload.object.namespace()),
            labels: Cow::Borrowed(&workload.body.pod_labels),
        }
    }

    pub(super) fn labelled(
        title: String,
        home: &'a Build,
        namespace: &'a str,
        labels: Cow<'a, StringMap>,
    ) -> Self {
        Self { title, seen: Seen::SomeLabels, home, namespace: Some(namespace), labels }
    }

    /// Pods of which only a Service's selector is known.
    pub(super) fn selected_by(service: PlacedService<'a>) -> Self {
        let (title, labels) = (format!("the pods of {}", service.title()), service.body.service.selector());
        Self::labelled(title, service.build, service.object.namespace(), Cow::Borrowed(labels))
    }

    pub(super) fn unseen(title: String, home: &'a Build, seen: Seen<'a>) -> Self {
        Self { title, seen, home, namespace: None, labels: Cow::default() }
    }

    pub fn outside(home: &'a Build) -> Self {
        Self::unseen("a client outside the cluster".into(), home, Seen::Outside(None))
    }

    /// Whatever has an address that the inputs do not show: a pod, or a host outside.
    pub fn anywhere(host: &str, home: &'a Build) -> Self {
        Self::unseen(host.into(), home, Seen::SomeLabels)
    }

    /// Puts pods that state no namespace into this one.
    pub fn or_in(mut self, namespace: &'a str) -> Self {
        self.namespace = self.namespace.map(|own| if own.is_empty() { namespace } else { own });
        self
    }

    pub fn workload(&self) -> Option<PlacedWorkload<'a>> {
        if let Seen::Workload(workload) = self.seen { Some(workload) } else { None }
    }

    pub(super) fn on_host_network(&self) -> Option<Gap> {
        self.workload()
            .filter(|own| own.is_on_host_network)
            .map(|_| Gap::HostNetwork(self.title.as_str().into()))
    }

    /// Whether controllers or meshes put labels with this key on pods.
    pub fn is_added_label(key: &str) -> bool {
        CONTROLLER_LABELS.contains(&key) || is_injected(key)
    }

    /// Whether its pods may have a label with this key that the inputs do not show.
    pub(super) fn may_gain(&self, key: &str) -> bool {
        let Some(workload) = self.workload() else { return key != ACME_SOLVER_LABEL };
        let is_any = |kinds: &[&kinds::Kind]| kinds.contains(&workload.kind);
        match key {
            _ if workload.is_uncertain() => true,
            _ if !CONTROLLER_LABELS.contains(&key) => is_injected(key),
            _ if key.contains("job-") || key.ends_with("controller-uid") => {
                is_any(&[&kinds::JOB, &kinds::CRON_JOB])
            }
            _ if key.ends_with("-hash") => true,
            _ => is_any(&[&kinds::STATEFUL_SET]),
        }
    }

    pub fn has(&self, term: &Term) -> Fit {
        let is_passing = |workload: PlacedWorkload| {
            workload.passing_labels.iter().any(|labels| labels.contains_key(term.key.as_str()))
        };
        let unknown = || Fit::Maybe(Gap::PodLabels(self.title.as_str().into()));
        match self.labels.get(term.key.as_str()) {
            _ if self.workload().is_some_and(|own| own.is_uncertain() || is_passing(own)) => unknown(),
            Some(value) if is_placeholder(value) => Fit::Maybe(Gap::Placeholder(value.into())),
            Some(value) => term.accepts(Some(value)).into(),
            None if self.may_gain(&term.key) => unknown(),
            None => term.accepts(None).into(),
        }
    }

    pub(super) fn is_selected(&self, selector: &Selector) -> Fit {
        Fit::all(selector.terms.iter().map(|term| self.has(term)))
    }

    /// Whether one entry of a rule's `ports` holds for a port of its pods.
    pub fn is_port(&self, entry: &PolicyPort, port: &PodPort) -> Fit {
        let declared = self.workload().map_or(&[][..], |workload| &workload.body.ports);
        let numbers = |name: &'_ str| {
            let named = declared.iter().filter(|own| own.name == name && own.protocol == port.protocol);
            Vec::from_iter(named.map(|own| own.number))
        };
        let unknown =
            || Fit::Maybe(Gap::NotSeen(format!("the port {} of {}", port.text(), self.title).into()));
        let is_vague =
            |own: &crate::kube::workload::ContainerPort| own.number.is_none() || is_placeholder(&own.name);
        let number = match &port.target {
            Some(IntOrString::Int(number)) => Some(*number),
            Some(IntOrString::String(name)) => numbers(name).first().copied().flatten(),
            None => None,
        };
        match (&entry.which, number) {
            _ if entry.protocol != port.protocol => Fit::No,
            (WhichPorts::All, _) => Fit::Yes,
            (WhichPorts::Named(name), _) if matches!(&port.target, Some(IntOrString::String(own)) if own == name) => {
                Fit::Yes
            }
            (_, None) => unknown(),
            (WhichPorts::Range(..), Some(number)) => entry.holds(number).into(),
            (WhichPorts::Named(name), _) if numbers(name).contains(&number) => Fit::Yes,
            _ if self.workload().is_none_or(|own| own.is_uncertain()) || declared.iter().any(is_vague) => {
                unknown()
            }
            _ => Fit::No,
        }
    }
}

/// Whether a mesh puts labels with this key on pods.
fn is_injected(key: &str) -> bool {
    key.split_once('/')
        .is_some_and(|(domain, _)| domain.ends_with("istio.io") || domain.ends_with("linkerd.io"))
}
