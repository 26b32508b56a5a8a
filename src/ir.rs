//! One component, with layers merged and templates filled in. What Kubernetes would refuse for the type of a
//! Service cannot be written here: only a node or load-balancer exposure has node ports.

mod companions;
mod lowered_route;
mod policies;
mod routes;

use std::sync::Arc;

pub use companions::*;
pub use lowered_route::*;
pub use policies::*;
pub use routes::*;

use crate::kube::Protocol;
use crate::text::yaml::{Entry, Node, Text};
use crate::text::{Rule, Span};

#[derive(Clone, Debug)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

impl<T> Spanned<T> {
    pub fn new(value: T, span: Span) -> Self {
        Self { value, span }
    }
}

/// The key of the spec that asks for something, and where.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub name: &'static str,
    pub span: Span,
}

/// A piece of intent.
#[derive(Clone, Debug)]
pub struct Stated<T> {
    pub value: T,
    pub by: Setting,
}

impl<T> Stated<T> {
    pub fn new(value: T, name: &'static str, span: Span) -> Self {
        Self { value, by: Setting { name, span } }
    }
}

/// Labels, annotations or a selector: entries whose values are all scalars.
#[derive(Clone, Debug, Default)]
pub struct Pairs(pub Option<Arc<[Entry]>>);

impl Pairs {
    pub fn entries(&self) -> &[Entry] {
        self.0.as_deref().unwrap_or_default()
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| entry.key == key)
    }
}

#[derive(Debug)]
pub struct Component {
    /// Its key under `components`.
    pub span: Span,
    pub name: Spanned<Text>,
    pub namespace: Option<Spanned<Text>>,
    pub labels: Pairs,
    pub annotations: Pairs,
    pub selector: Pairs,
    pub ports: Vec<Port>,
    pub exposure: Exposure,
    /// Absent where the exposure is only the default.
    pub exposed_by: Option<Setting>,
    pub cluster_ips: Option<Stated<Vec<Text>>>,
    pub not_ready: Option<Setting>,
    /// The timeout in seconds, if one is given.
    pub sticky: Option<Stated<Option<i32>>>,
    pub families: Option<Stated<Families>>,
    pub serving_secret: Option<Stated<Text>>,
    pub dns: Option<Stated<Vec<Text>>>,
    /// Absent where a monitor takes the place of the annotations.
    pub scrape: Option<Stated<Scrape>>,
    /// The Service's port that Prometheus reads, either way.
    pub scraped_port: Option<Spanned<i32>>,
    pub from: Option<Peers>,
    pub companions: Option<Arc<Companions>>,
    pub owner: Option<Box<Owner>>,
    pub patch: Option<Node>,
    pub ignore: Arc<[&'static Rule]>,
    pub gaps: Gaps,
}

/// What could not be read. The rest is still checked, but what only follows from a gap is not reported.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gaps {
    pub any: bool,
    pub name: bool,
    pub ports: bool,
    pub exposure: bool,
    /// Despite the gap in its exposure, an `expose` was read that opens it beyond the cluster.
    pub is_meant_open: bool,
}

#[derive(Clone, Debug)]
pub struct Port {
    pub name: Option<Spanned<Text>>,
    pub number: Spanned<i32>,
    pub target: Option<Spanned<Target>>,
    pub protocol: Protocol,
    pub app_protocol: Option<Spanned<Text>>,
    pub from: Option<Peers>,
}

#[derive(Clone, Debug)]
pub enum Target {
    Number(i32),
    Name(Text),
}

#[derive(Debug)]
pub enum Exposure {
    Cluster,
    Headless,
    ExternalName(Spanned<Text>),
    Node(NodeAccess),
    LoadBalancer(Box<Balancer>),
}

impl Exposure {
    pub fn class(&self) -> Option<&Stated<Text>> {
        if let Exposure::LoadBalancer(balancer) = self { balancer.class.as_ref() } else { None }
    }

    pub fn node_access(&self) -> Option<&NodeAccess> {
        match self {
            Exposure::Node(access) => Some(access),
            Exposure::LoadBalancer(balancer) => Some(&balancer.nodes),
            Exposure::Cluster | Exposure::Headless | Exposure::ExternalName(_) => None,
        }
    }
}

#[derive(Debug, Default)]
pub struct NodeAccess {
    /// Each with the index of its port.
    pub node_ports: Vec<(usize, Spanned<i32>)>,
    pub preserve_client_ip: Option<Setting>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    Private,
    Public,
}

#[derive(Debug, Default)]
pub struct Balancer {
    /// Absent for `expose: loadBalancer`, which leaves it to the cluster.
    pub scheme: Option<Stated<Scheme>>,
    pub nodes: NodeAccess,
    /// Never empty.
    pub allow: Option<Stated<Vec<Spanned<Text>>>>,
    pub tls: Option<Stated<Tls>>,
    pub address: Option<Stated<Vec<Text>>>,
    pub class: Option<Stated<Text>>,
    pub targets: Option<Stated<Targets>>,
    pub proxy_protocol: Option<Setting>,
    pub health_check: Option<Stated<HealthCheck>>,
    /// Seconds.
    pub idle_timeout: Option<Stated<i32>>,
    pub share: Option<Stated<Text>>,
    /// The name of the component's own platform.
    pub platform: Option<Stated<&'static str>>,
    pub pools: Pools,
}

/// What `private` and `public` mean where a pool of addresses decides who can reach a load balancer.
#[derive(Clone, Debug, Default)]
pub struct Pools {
    pub private: Option<Stated<Text>>,
    pub public: Option<Stated<Text>>,
}

impl Balancer {
    pub fn is(&self, scheme: Scheme) -> bool {
        self.scheme.as_ref().is_some_and(|stated| stated.value == scheme)
    }
}

#[derive(Debug)]
pub struct Tls {
    pub certificates: Vec<Text>,
    /// TCP ports of the Service.
    pub ports: Stated<Vec<i32>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Targets {
    Ip,
    Instance,
}

impl Targets {
    pub fn name(self) -> &'static str {
        match self {
            Targets::Ip => "ip",
            Targets::Instance => "instance",
        }
    }
}

#[derive(Debug, Default)]
pub struct HealthCheck {
    /// `tcp`, `http` or `https`. A path implies `http`.
    pub protocol: Option<Stated<&'static str>>,
    pub port: Option<Stated<ProbePort>>,
    pub path: Option<Stated<Text>>,
    /// Seconds.
    pub interval: Option<Stated<i32>>,
    pub timeout: Option<Stated<i32>>,
}

#[derive(Clone, Copy, Debug)]
pub enum ProbePort {
    /// The index of a port of the Service.
    Service(usize),
    /// A number that the Service does not have.
    Other(i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Families {
    Ipv4,
    Ipv6,
    Dual,
    PreferDual,
}

#[derive(Debug)]
pub struct Scrape {
    /// Prometheus dials the pod, so this is a target port.
    pub port: i32,
    pub path: Option<Text>,
    pub scheme: Option<&'static str>,
}

#[derive(Debug)]
pub struct Owner {
    pub span: Span,
    pub api_version: Spanned<Text>,
    pub kind: Spanned<Text>,
    pub name: Spanned<Text>,
    pub uid: Spanned<Text>,
}

/// What a `perPod` component says of its StatefulSet, to be checked against it.
#[derive(Clone, Debug)]
pub struct PerPod {
    pub stateful_set: Option<Spanned<Text>>,
    pub count: Spanned<usize>,
}
