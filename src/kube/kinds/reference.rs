//! What one object says about a Service: which one, which port, and what for.

use std::sync::Arc;

use super::selector::Selector;
use super::written::Written;
use crate::kube::{IntOrString, PortView, Protocol, Service, ServicePort, ServiceView};
use crate::text::Span;
use crate::text::yaml::{Node, Text};

#[derive(Clone, Debug)]
pub struct Reference {
    pub target: Target,
    /// `None` where it names no port.
    pub port: Option<Port>,
    /// The protocol that the port must have, if only one will do.
    pub protocol: Option<Protocol>,
    /// Even an ExternalName Service must list the port.
    pub needs_listed_port: bool,
    pub usage: Usage,
    /// What the referrer sends, if its own fields say so. For a route, its controller decides.
    pub speaks: Option<Speech>,
    /// The subset of an Istio DestinationRule that it asks for.
    pub subset: Option<Written>,
}

/// HTTP, with or without TLS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speech {
    Plain,
    Tls,
}

#[derive(Clone, Debug)]
pub enum Target {
    /// Without `namespace`, the Service is in that of the object which refers to it.
    Named { name: Written, namespace: Option<Written> },
    /// Every Service with certain labels.
    Labelled { selector: Arc<Selector>, namespaces: Namespaces },
}

#[derive(Clone, Debug)]
pub enum Namespaces {
    Own,
    Listed(Arc<[Written]>),
    Any,
}

impl Namespaces {
    /// Empty unless it is a list.
    pub fn listed(&self) -> &[Written] {
        match self {
            Namespaces::Listed(listed) => listed,
            Namespaces::Own | Namespaces::Any => &[],
        }
    }
}

/// What a route does with TLS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tls {
    None,
    Terminated,
    Passthrough,
    /// The gateway's listener decides.
    OfListener,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// Requests from a gateway or a mesh.
    Route(Tls),
    /// Copies of a route's requests, or its health checks.
    BesideRoute,
    Scrape,
    /// The name that an ExternalName Service stands for.
    Alias,
    /// A name in a certificate.
    Certificate,
    /// Calls from the API server: a webhook, or an aggregated API.
    ApiServer,
    /// Hand-written addresses for the Service.
    Endpoints,
    /// The host of an Istio DestinationRule.
    Subsets,
    /// A StatefulSet's `serviceName`.
    PodNames,
    /// A Service whose selector Argo Rollouts steers.
    Rollout,
    /// An address in a container, a ConfigMap, Helm values or a custom resource. With `.svc` in it, it is qualified: it can
    /// only be a Service's.
    Client {
        is_qualified: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Port {
    pub key: PortKey,
    pub span: Span,
    /// It is a default, so `span` is that of something near.
    pub is_implied: bool,
}

/// How a port is picked.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PortKey {
    /// By the Service's `port`.
    Number(i32),
    /// By the name of the Service's port, which may be empty.
    Name(Text),
    /// By the number that the pods listen on.
    PodNumber(i32),
    /// By the name of a container's port.
    PodName(Text),
}

impl Port {
    pub fn new(key: PortKey, span: Span) -> Self {
        Self { key, span, is_implied: false }
    }

    pub fn implied(key: PortKey, span: Span) -> Self {
        Self { key, span, is_implied: true }
    }

    /// A Service's port, by number or by name.
    pub(super) fn at(node: &Node, path: &[&str]) -> Option<Self> {
        let Written { text, span } = Written::at(node, path)?;
        Some(Self::new(text.parse().map_or(PortKey::Name(text), PortKey::Number), span))
    }

    /// A Service's port by name, even if that is all digits.
    pub(super) fn named_at(node: &Node, path: &[&str]) -> Option<Self> {
        Written::at(node, path).map(|name| Self::new(PortKey::Name(name.text), name.span))
    }
}

impl std::fmt::Display for PortKey {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            PortKey::Number(number) | PortKey::PodNumber(number) => number.fmt(formatter),
            PortKey::Name(name) | PortKey::PodName(name) => name.fmt(formatter),
        }
    }
}

impl PortKey {
    pub fn picks(&self, port: &ServicePort) -> bool {
        match self {
            PortKey::Number(number) => port.port == *number,
            PortKey::Name(name) => port.name.as_deref().unwrap_or_default() == name,
            PortKey::PodNumber(number) => port.target() == IntOrString::Int(*number),
            PortKey::PodName(name) => matches!(port.target(), IntOrString::String(own) if own == name),
        }
    }
}

impl Reference {
    /// A Service in the referrer's own namespace.
    pub fn to(name: Written, usage: Usage) -> Self {
        Self {
            target: Target::Named { name, namespace: None },
            port: None,
            protocol: None,
            needs_listed_port: false,
            usage,
            speaks: None,
            subset: None,
        }
    }

    /// The Service of the cluster that `host` names, if it names one.
    pub fn of_alias(host: Written) -> Option<Self> {
        let [name, namespace, "svc", ..] = Vec::from_iter(host.text.split('.'))[..] else { return None };
        Some(Self::to(host.part(name), Usage::Alias).in_namespace(Some(host.part(namespace))))
    }

    /// The Service in the `name` and `namespace` of a map.
    pub(super) fn in_map(map: &Node, usage: Usage) -> Option<Self> {
        Some(Self::to(Written::at(map, &["name"])?, usage).in_namespace(Written::at(map, &["namespace"])))
    }

    pub fn in_namespace(mut self, stated: Option<Written>) -> Self {
        if let Target::Named { namespace, .. } = &mut self.target {
            *namespace = stated;
        }
        self
    }

    pub fn on_port(self, port: Option<Port>) -> Self {
        Self { port, ..self }
    }

    pub fn over(self, protocol: Protocol) -> Self {
        Self { protocol: Some(protocol), ..self }
    }

    /// Where the Service's name, or the selector, is written.
    pub fn span(&self) -> Span {
        match &self.target {
            Target::Named { name, .. } => name.span,
            Target::Labelled { selector, .. } => selector.span,
        }
    }

    /// `None` where it selects by labels.
    pub fn name(&self) -> Option<&Written> {
        match &self.target {
            Target::Named { name, .. } => Some(name),
            Target::Labelled { .. } => None,
        }
    }

    /// Like [`Reference::port_of`], but one that names no port gets the Service's only one.
    pub fn port_or_only<'s>(&self, service: &'s Service) -> Option<(usize, &'s ServicePort)> {
        match (&self.port, service.ports()) {
            (None, [only]) => Some((0, only)),
            _ => self.port_of(service),
        }
    }

    /// The port of `service` that it picks, with its position. `None` too if it names no port.
    pub fn port_of<'s>(&self, service: &'s Service) -> Option<(usize, &'s ServicePort)> {
        let key = &self.port.as_ref()?.key;
        let has_protocol = |port: &ServicePort| self.protocol.is_none_or(|wanted| port.protocol() == wanted);
        service.ports().iter().enumerate().find(|(_, port)| key.picks(port) && has_protocol(port))
    }

    /// Whether `service` surely lacks the port that this needs.
    pub fn misses_port_of(&self, service: &Service) -> bool {
        let Some(port) = &self.port else { return false };
        let is_port_free = match (&port.key, &self.usage) {
            // Only the pods could tell.
            (PortKey::PodName(_), _) | (PortKey::PodNumber(_), Usage::Scrape) => true,
            (PortKey::PodNumber(_), _) => {
                service.selector().is_empty()
                    || service.ports().iter().any(|own| matches!(own.target(), IntOrString::String(_)))
            }
            // The name resolves to the pods or to another host, and the client dials those itself.
            (_, Usage::Client { .. }) => service.is_headless() || service.is_external_name(),
            _ if self.needs_listed_port => false,
            (PortKey::Number(_), _) => service.is_external_name(),
            (PortKey::Name(_), _) => false,
        };
        !is_port_free && self.port_of(service).is_none()
    }
}
