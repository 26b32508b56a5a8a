//! One host and path of a route, through one gateway, to one end. `diff` and `report` list these.

use std::sync::Arc;

use serde::{Serialize, Serializer, ser::SerializeMap};

use super::branches::{End, Leg};
use super::gap::Hop;
use super::index::PlacedService;
use super::links::Link;
use super::routes::Entrance;
use super::settling::Settling;
use crate::deploy::build::BuildId;
use crate::kube::kinds::{Condition, PathKind, PortKey, Usage, Via, ViaKind};
use crate::kube::{self, IntOrString};
use crate::platform::gateways::Encryption;
use crate::platform::gateways::filters::Filters;
use crate::platform::reach::Reach;
use crate::text::Span;
use crate::text::yaml::Text;

#[derive(Clone, Debug)]
pub struct WayIn {
    pub kind: &'static str,
    /// `Ingress/web`.
    pub object: Text,
    /// `None` for any.
    pub host: Option<Text>,
    /// As the route has it, before a listener narrows it.
    pub stated_host: Option<Text>,
    /// `None` where the traffic is not HTTP.
    pub path: Option<Text>,
    pub is_exact: bool,
    /// What a request needs beside the host and the path, in a fixed order.
    pub conditions: Vec<Condition>,
    pub written_port: Option<PortKey>,
    /// The number of the Service's port, where the Service is known and has it.
    pub port: Option<i32>,
    /// What becomes of the requests, if no Service among the inputs gets them: `a redirect to example.com`.
    pub other_end: Option<String>,
    /// `Kind/name` of each object that hands the requests on after the route.
    pub through: Vec<String>,
    /// Its namespace is empty if it is the route's own.
    pub via: Via,
    /// `infra/edge` or `nginx`. `None` for the cluster's default.
    pub gateway: Option<Text>,
    /// The Gateway is among the inputs as somebody wrote it, and not only in a dump.
    pub is_gateway_written: bool,
    pub is_gateway_seen: bool,
    /// Why it is closed after all: no listener takes the route, say. Only `diff` sees those.
    pub refusal: Option<String>,
    pub encryption: Encryption,
    pub filters: Arc<Filters>,
    /// `Kind/name` of the tunnel that hands its gateway requests from the internet.
    pub tunnel: Option<String>,
    /// `None` if the gateway's reach is known.
    pub settling: Option<Settling>,
    /// The gateway's. `None` if nothing tells of the gateway.
    pub gateway_reach: Option<Reach>,
    /// That reach is somebody's word, and the inputs do not show it.
    pub is_reach_only_stated: bool,
    /// The route is in another build than the Service.
    pub is_distant: bool,
    /// It may mean another Service of this name.
    pub is_guess: bool,
    /// The route's.
    pub build: BuildId,
    /// Where the route names the Service, or else its rule.
    pub span: Span,
}

impl WayIn {
    /// `link` is where the leg ends, if that is a Service.
    pub(super) fn new(entrance: &Entrance, leg: &Leg, link: Option<&Link>) -> Self {
        let (route, attachment, branch) = (entrance.route.placed, entrance.attachment, entrance.branch);
        let mut conditions = branch.matched.conditions.clone();
        conditions.sort();
        let refusal = match &attachment.hop {
            Hop::Broken(finding) => Some(finding.problem.message.clone()),
            _ if !entrance.is_open => Some("no listener serves it".into()),
            _ => link.filter(|link| link.lacks_grant).map(|_| "no ReferenceGrant allows its backend".into()),
        };
        Self {
            kind: route.object.key.kind.name,
            object: route.object.id().into(),
            host: entrance.host.map(|host| host.text.clone()),
            stated_host: entrance.stated_host.map(|host| host.text.clone()),
            path: entrance.path().map(Into::into),
            is_exact: branch.matched.path.as_ref().is_some_and(|path| path.kind == PathKind::Exact),
            conditions,
            written_port: link.and_then(|link| Some(link.reference.port.as_ref()?.key.clone())),
            port: None,
            other_end: match &leg.end {
                End::Service(_) => None,
                End::Redirect(redirect) => Some(format!("a redirect to {redirect}")),
                End::Response(status) => Some(format!("a fixed answer {status}")),
                End::Unknown(gap) => Some(format!("an unknown end ({gap})")),
            },
            through: branch.stops[1..].iter().chain(&leg.stops).map(|stop| stop.object.object.id()).collect(),
            via: attachment.via.clone(),
            gateway: attachment.gateway_name(route),
            is_gateway_seen: !attachment.gateways.is_empty(),
            is_gateway_written: attachment
                .gateways
                .iter()
                .any(|gateway| !gateway.listeners.is_empty() && !gateway.is_dump()),
            refusal,
            encryption: entrance.encryption(),
            filters: entrance.filters(),
            tunnel: entrance.tunnel.map(|tunnel| tunnel.object.id()),
            settling: Settling::of(entrance),
            gateway_reach: entrance.reach.reach,
            is_reach_only_stated: entrance.reach.is_only_stated,
            is_distant: false,
            is_guess: false,
            build: route.build.id(),
            span: link.map_or(branch.rule.span, |link| link.reference.span()),
        }
    }

    /// The same way, on to one of the Services of `link`.
    pub(super) fn leading_to(&self, service: PlacedService, link: &Link) -> Self {
        let port = link.reference.port_or_only(&service.service).map(|(_, port)| port.port);
        // An ExternalName Service changes only the name.
        let port = if link.reference.usage == Usage::Alias { self.port.or(port) } else { port };
        let states_its_namespace =
            !link.namespace().is_empty() && link.namespace() == service.object.namespace();
        let is_guess = self.is_guess
            || (link.is_distant && !(states_its_namespace && link.referrer.build.shows_all_objects));
        let gateway_reach =
            self.gateway_reach.map(|reach| if is_guess { reach.min(Reach::Unknown) } else { reach });
        Self { port, is_guess, is_distant: self.is_distant || link.is_distant, gateway_reach, ..self.clone() }
    }

    /// Private, public or unknown.
    pub fn reach(&self) -> Reach {
        self.gateway_reach.unwrap_or(Reach::Unknown)
    }

    /// `/api (exact) if method GET`.
    pub fn path_text(&self) -> String {
        let exact = if self.is_exact { " (exact)" } else { "" };
        let conditions = self.conditions_text().map(|text| format!(" if {text}")).unwrap_or_default();
        format!("{}{exact}{conditions}", self.path.as_deref().unwrap_or_default())
    }

    fn conditions_text(&self) -> Option<String> {
        self.conditions.iter().map(Condition::to_string).reduce(|all, next| format!("{all} and {next}"))
    }

    /// `shop.example.com/api`, with `*` for any host.
    pub fn address(&self) -> String {
        format!("{}{}", self.host.as_deref().unwrap_or("*"), self.path_text())
    }

    pub fn port_value(&self) -> Option<IntOrString> {
        let written = self.written_port.as_ref().map(|key| match key {
            PortKey::Number(number) | PortKey::PodNumber(number) => IntOrString::Int(*number),
            PortKey::Name(name) | PortKey::PodName(name) => IntOrString::String(name.to_string()),
        });
        self.port.map(IntOrString::Int).or(written)
    }

    /// Empty if it names none.
    pub fn port_text(&self) -> String {
        self.port_value().map(|port| kube::target_text(&port).to_string()).unwrap_or_default()
    }

    /// `gateway infra/edge`, without the listener.
    pub fn gateway_text(&self) -> String {
        let noun = match self.via.kind {
            ViaKind::IngressClass => "ingress class",
            ViaKind::Gateway | ViaKind::IstioGateway => "gateway",
            ViaKind::ListenerSet => "listener set",
            ViaKind::EntryPoint => "entry point",
            ViaKind::Router => "OpenShift router",
            ViaKind::Tunnel => "tunnel",
            ViaKind::Mesh | ViaKind::Unknown if self.gateway.is_none() => return "a delegating route".into(),
            ViaKind::Mesh | ViaKind::Unknown => "parent",
        };
        match (&self.gateway, self.via.kind) {
            (Some(name), _) => format!("{noun} {name}"),
            (None, ViaKind::Gateway) => "no stated gateway".into(),
            (None, _) => format!("default {noun}"),
        }
    }

    /// `gateway infra/edge (https)`.
    pub fn via_text(&self) -> String {
        let listener =
            if self.via.listener.is_empty() { String::new() } else { format!(" ({})", self.via.listener) };
        let tunnel = if self.tunnel.is_some() { " behind a tunnel" } else { "" };
        format!("{}{listener}{tunnel}", self.gateway_text())
    }

    /// Whether every request comes over TLS. `None` if the inputs do not show that.
    pub fn tls(&self) -> Option<bool> {
        self.encryption.is_required()
    }

    pub fn tls_text(&self) -> &'static str {
        match self.encryption {
            Encryption::Required => "TLS",
            Encryption::Offered => "TLS and maybe plain HTTP",
            Encryption::Optional => "TLS and plain HTTP",
            Encryption::None => "no TLS",
            Encryption::Unknown => "TLS unknown",
        }
    }

    /// `10.0.0.0/8 (inbound-cidrs), login (auth-type)`. Empty if nothing filters it.
    pub fn filters_text(&self) -> String {
        self.filters.texts().join(", ")
    }
}

/// A stable format, which `diff` and `report` share.
impl Serialize for WayIn {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("object", self.object.as_str())?;
        map.serialize_entry("host", &self.host.as_deref())?;
        map.serialize_entry("path", &self.path.as_deref())?;
        map.serialize_entry("port", &self.port_value())?;
        map.serialize_entry("via", &self.gateway.as_deref())?;
        map.serialize_entry("tls", &self.tls())?;
        map.serialize_entry("reach", self.reach().name())?;
        for (key, text) in
            [("if", &self.conditions_text()), ("end", &self.other_end), ("tunnel", &self.tunnel)]
        {
            text.iter().try_for_each(|text| map.serialize_entry(key, text))?;
        }
        if let Some(networks) = self.filters.allowed().filter(|_| self.filters.condition.is_none()) {
            map.serialize_entry("sourceRanges", &Vec::from_iter(networks.iter().map(ToString::to_string)))?;
        }
        if self.filters.keep_out() {
            map.serialize_entry("filters", &self.filters.texts())?;
        }
        if !self.through.is_empty() {
            map.serialize_entry("through", &self.through)?;
        }
        map.end()
    }
}
