//! What every kind of route says: through which gateways it takes which requests, and what it does with them.

use std::fmt;

use super::reference::{Reference, Tls};
use super::written::Written;
use crate::text::Span;
use crate::text::yaml::{Node, Text};

#[derive(Clone, Debug, Default)]
pub struct Route {
    pub parents: Vec<Parent>,
    /// Empty for any host.
    pub hosts: Vec<Written>,
    pub rules: Vec<RouteRule>,
    /// It gets its requests from another route, so `parents` count only if no such route is in view.
    pub is_delegate: bool,
}

/// A gateway that a route asks for.
#[derive(Clone, Debug)]
pub struct Parent {
    pub via: Via,
    /// Where the gateway is named, or else where the route starts.
    pub span: Span,
    pub section: Option<Written>,
    pub port: Option<Written>,
}

/// A gateway by name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Via {
    pub kind: ViaKind,
    /// Empty for the cluster's default.
    pub name: Text,
    /// A gateway's namespace. Empty for that of the route.
    pub namespace: Text,
    /// A gateway's listener, by name or by port. Empty for all.
    pub listener: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ViaKind {
    IngressClass,
    /// Of the Gateway API.
    Gateway,
    ListenerSet,
    IstioGateway,
    /// Traefik's.
    EntryPoint,
    /// OpenShift's.
    Router,
    /// The route is a tunnel's own configuration.
    Tunnel,
    /// Only requests from within the cluster. With a name, those to that Service.
    Mesh,
    /// Something that `render` cannot follow, such as a route that is not in view.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct RouteRule {
    pub span: Span,
    pub traffic: Traffic,
    pub tls: Tls,
    /// Alternatives. Never empty.
    pub matches: Vec<Match>,
    pub action: Action,
    /// Traefik's rank for it, which is the length of its rule unless it states one.
    pub priority: Option<i64>,
    /// The host that its backend is asked for, in place of the request's.
    pub host_header: Option<Text>,
}

/// What a rule can tell requests apart by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Traffic {
    Http,
    /// The host name in the TLS handshake.
    Tls,
    Tcp,
    Udp,
}

/// A request must meet all of it.
#[derive(Clone, Debug, Default)]
pub struct Match {
    /// In place of the route's, if there are any.
    pub hosts: Vec<Written>,
    /// `None` for any path, and where the traffic is not HTTP.
    pub path: Option<Path>,
    pub conditions: Vec<Condition>,
    /// In place of the route's parents, if there are any.
    pub only_via: Vec<Via>,
    /// It gets only what no other rule takes.
    pub is_fallback: bool,
}

#[derive(Clone, Debug)]
pub struct Path {
    pub written: Written,
    pub kind: PathKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PathKind {
    /// Whole segments: `/api` takes `/api/v1`, and not `/apiary`.
    Prefix,
    /// Characters: `/api` takes `/apiary` too.
    Start,
    Exact,
    Regex,
    /// Whatever the controller makes of it.
    Unspecified,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Condition {
    Method(Text),
    Host(Test),
    /// The name is in lower case.
    Header(Text, Test),
    Query(Text, Test),
    /// The port that the request came in on.
    Port(Text),
    /// Something that no request shows, such as a client's address or a canary's weight, in a few words.
    Other(Text),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Test {
    Is(Text),
    Starts(Text),
    Contains(Text),
    Regex(Text),
    Present,
}

#[derive(Clone, Debug)]
pub enum Action {
    Forward(Vec<Backend>),
    /// The rules of another route apply, within this one's matches.
    Include(RouteName),
    Redirect(Box<Redirect>),
    /// The gateway answers by itself, with this status.
    Respond(Text),
}

#[derive(Clone, Debug)]
pub struct Backend {
    /// Its share is its weight over the sum of the rule's weights.
    pub weight: u32,
    pub to: Destination,
}

#[derive(Clone, Debug)]
pub enum Destination {
    /// The position of the reference among those of the object.
    Service(usize),
    /// An object that only shares out requests: a TraefikService.
    Split(RouteName),
    /// Anything else, such as a bucket or a host outside the cluster.
    Other(Written),
}

#[derive(Clone, Debug)]
pub struct RouteName {
    pub kind: &'static str,
    pub name: Written,
    pub namespace: Option<Written>,
}

/// What is `None` stays as in the request.
#[derive(Clone, Debug, Default)]
pub struct Redirect {
    pub scheme: Option<Text>,
    pub host: Option<Text>,
    pub port: Option<Text>,
    pub path: Option<Text>,
    /// `path` replaces only the prefix that matched.
    pub replaces_prefix: bool,
}

impl Via {
    pub fn new(kind: ViaKind, name: &str) -> Self {
        Self { kind, name: name.into(), namespace: Text::default(), listener: Text::default() }
    }

    pub fn at(self, span: Span) -> Parent {
        Parent { via: self, span, section: None, port: None }
    }
}

impl RouteRule {
    /// With no `matches`, it takes every request.
    pub fn new(span: Span, traffic: Traffic, tls: Tls, mut matches: Vec<Match>, action: Action) -> Self {
        if matches.is_empty() {
            matches.push(Match::default());
        }
        Self { span, traffic, tls, matches, action, priority: None, host_header: None }
    }
}

impl Path {
    /// The first of the `keys` that `node` has.
    pub(super) fn among(node: &Node, keys: &[(&str, PathKind)]) -> Option<Self> {
        keys.iter().find_map(|&(key, kind)| Some(Self { written: Written::at(node, &[key])?, kind }))
    }
}

impl Destination {
    /// Lists `reference` among the object's `references`.
    pub(super) fn service(reference: Reference, references: &mut Vec<Reference>) -> Self {
        references.push(reference);
        Self::Service(references.len() - 1)
    }

    /// With the `weight` that `node` states. One that cannot be read may be any, so it is not taken for 0.
    pub(super) fn weighted(self, node: &Node, default: u32) -> Backend {
        let weight = node.text_at(&["weight"]).map_or(default, |text| text.parse().unwrap_or(1));
        Backend { weight, to: self }
    }
}

impl RouteName {
    pub(super) fn in_map(kind: &'static str, map: &Node) -> Option<Self> {
        Some(Self { kind, name: Written::at(map, &["name"])?, namespace: Written::at(map, &["namespace"]) })
    }
}

impl Condition {
    pub(super) fn header(name: &str, test: Test) -> Self {
        Self::Header(name.to_ascii_lowercase().into(), test)
    }
}

/// Istio and Contour share requests equally where no backend has a weight.
pub(super) fn equal_if_unweighted(mut backends: Vec<Backend>) -> Vec<Backend> {
    if backends.iter().all(|backend| backend.weight == 0) {
        backends.iter_mut().for_each(|backend| backend.weight = 1);
    }
    backends
}

impl fmt::Display for Condition {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Condition::Method(method) => write!(out, "method {method}"),
            Condition::Host(test) => write!(out, "host{test}"),
            Condition::Header(name, test) => write!(out, "header {name}{test}"),
            Condition::Query(name, test) => write!(out, "query {name}{test}"),
            Condition::Port(port) => write!(out, "port {port}"),
            Condition::Other(words) => out.write_str(words),
        }
    }
}

impl fmt::Display for Test {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Test::Is(value) => write!(out, " is {value}"),
            Test::Starts(value) => write!(out, " starts with {value}"),
            Test::Contains(value) => write!(out, " contains {value}"),
            Test::Regex(pattern) => write!(out, " matches {pattern}"),
            Test::Present => Ok(()),
        }
    }
}

/// `https://example.com/new`, with `*` for a host that stays.
impl fmt::Display for Redirect {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.scheme.iter().try_for_each(|scheme| write!(out, "{scheme}://"))?;
        out.write_str(self.host.as_deref().unwrap_or("*"))?;
        self.port.iter().try_for_each(|port| write!(out, ":{port}"))?;
        out.write_str(self.path.as_deref().unwrap_or_default())
    }
}
