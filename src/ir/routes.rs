//! Gateways and routes, as a spec states them.

use std::sync::Arc;

use ipnet::IpNet;

use super::{LoweredRoute, Pairs, Peers, Scheme, Setting, Spanned, Stated};
use crate::kube::kinds::{Via, ViaKind};
use crate::text::yaml::{Node, Text};

/// Who may send requests. Never empty.
pub type Allow = Stated<Vec<IpNet>>;

/// One entry of `gateways`.
#[derive(Debug)]
pub struct Gateway {
    /// Its key, which `via` names.
    pub name: Spanned<Text>,
    pub kind: GatewayKind,
    /// The name of the controller that is stated, or else of the one whose usual class it names.
    pub controller: Option<&'static str>,
    pub reach: Option<Spanned<Scheme>>,
    pub allow: Option<Allow>,
    pub plain_http: Option<Stated<bool>>,
    /// Where its requests come from.
    pub pods: Option<Peers>,
    pub annotations: Pairs,
    pub labels: Pairs,
}

impl Gateway {
    /// As the routes through it name it.
    pub fn via(&self) -> Via {
        match &self.kind {
            GatewayKind::Ingress { class, .. } => Via::new(ViaKind::IngressClass, &class.value),
            GatewayKind::Gateway { namespace, name, listener } => Via {
                namespace: namespace.clone().unwrap_or_default(),
                listener: listener.as_ref().map(|listener| listener.value.clone()).unwrap_or_default(),
                ..Via::new(ViaKind::Gateway, &name.value)
            },
        }
    }

    /// `None` for a Gateway.
    pub fn class(&self) -> Option<&Spanned<Text>> {
        if let GatewayKind::Ingress { class, .. } = &self.kind { Some(class) } else { None }
    }

    pub fn tls(&self) -> Option<&IngressTls> {
        if let GatewayKind::Ingress { tls, .. } = &self.kind { tls.as_ref() } else { None }
    }
}

#[derive(Debug)]
pub enum GatewayKind {
    Ingress {
        class: Spanned<Text>,
        tls: Option<IngressTls>,
    },
    /// Of the Gateway API. Without a namespace, it is in that of each route.
    Gateway {
        namespace: Option<Text>,
        name: Spanned<Text>,
        listener: Option<Spanned<Text>>,
    },
}

#[derive(Debug)]
pub enum IngressTls {
    /// cert-manager fills a Secret.
    Issuer(Issuer),
    Secret(Spanned<Text>),
    /// The cloud holds them. Several are joined by commas.
    Certificate(Spanned<Text>),
}

impl IngressTls {
    pub fn setting(&self) -> Setting {
        match self {
            Self::Issuer(issuer) => Setting { name: "issuer", span: issuer.name.span },
            Self::Secret(secret) => Setting { name: "secret", span: secret.span },
            Self::Certificate(certificate) => Setting { name: "certificate", span: certificate.span },
        }
    }
}

#[derive(Clone, Debug)]
pub struct Issuer {
    pub name: Spanned<Text>,
    /// A ClusterIssuer, rather than an Issuer in the Service's namespace.
    pub is_cluster_wide: bool,
}

impl Issuer {
    pub const CLUSTER_ANNOTATION: &str = "cert-manager.io/cluster-issuer";
    pub const ANNOTATION: &str = "cert-manager.io/issuer";

    /// The key that names it on an Ingress.
    pub fn annotation(&self) -> &'static str {
        if self.is_cluster_wide { Self::CLUSTER_ANNOTATION } else { Self::ANNOTATION }
    }
}

/// One host and path, and the port of the Service that gets its requests.
#[derive(Clone, Debug)]
pub struct Route {
    pub host: Spanned<Text>,
    pub path: Spanned<Text>,
    pub is_exact: bool,
    pub port: Spanned<i32>,
}

impl Route {
    pub const ANY_HOST: &str = "*";

    pub fn takes_any_host(&self) -> bool {
        self.host.value == Self::ANY_HOST
    }

    pub fn takes_any_path(&self) -> bool {
        !self.is_exact && self.path.value == "/"
    }

    /// Whether it takes a path other than `/`, and all beneath it.
    pub fn has_prefix(&self) -> bool {
        !self.is_exact && self.path.value != "/"
    }

    /// The gRPC service, and the method if there is one, if the path names those.
    pub fn grpc_method(&self) -> Option<(&str, Option<&str>)> {
        let is_name = |name: &str| {
            name.starts_with(|first: char| !first.is_ascii_digit())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        let path = self.path.value.strip_prefix('/')?;
        let (service, method) =
            path.split_once('/').map_or((path, None), |(service, method)| (service, Some(method)));
        (service.split('.').all(is_name) && method.map_or(!self.is_exact, is_name))
            .then_some((service, method))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RouteProtocol {
    Http,
    Https,
    Grpc,
    Passthrough,
    Tcp,
    Udp,
}

impl RouteProtocol {
    pub const ALL: [Self; 6] = [Self::Http, Self::Https, Self::Grpc, Self::Passthrough, Self::Tcp, Self::Udp];

    pub fn name(self) -> &'static str {
        &self.setting()["protocol: ".len()..]
    }

    /// As a message names the key with this value.
    pub fn setting(self) -> &'static str {
        match self {
            Self::Http => "protocol: http",
            Self::Https => "protocol: https",
            Self::Grpc => "protocol: grpc",
            Self::Passthrough => "protocol: passthrough",
            Self::Tcp => "protocol: tcp",
            Self::Udp => "protocol: udp",
        }
    }

    /// Whether the gateway sees requests, rather than only bytes.
    pub fn has_requests(self) -> bool {
        matches!(self, Self::Http | Self::Https | Self::Grpc)
    }
}

/// What the port of a route speaks.
#[derive(Clone, Copy, Debug)]
pub struct Speaks {
    pub protocol: RouteProtocol,
    /// The gateway has to dial the pods over TLS.
    pub is_encrypted: bool,
    /// `protocol` says so. Otherwise the port shows it.
    pub is_stated: bool,
    pub by: Setting,
}

/// The keys of a route that say more than where its requests go. Most routes have none.
#[derive(Debug, Default)]
pub struct Handling {
    pub allow: Option<Allow>,
    /// `allow: null`, which lifts the gateway's.
    pub opened_by: Option<Setting>,
    pub redirect: Option<Stated<Redirect>>,
    /// What replaces the matched path.
    pub rewrite: Option<Stated<Text>>,
    pub split: Option<Stated<Vec<Share>>>,
    pub headers: Option<Stated<Headers>>,
    /// Seconds.
    pub timeout: Option<Stated<i32>>,
    /// Origins, or `*` alone.
    pub cors: Option<Stated<Vec<Text>>>,
    /// The labels and annotations that it sets are among the route's own.
    pub patch: Option<Node>,
}

impl Handling {
    /// The methods that `cors` lets other origins use, and for how many seconds a browser may remember that.
    pub const CORS_METHODS: [&str; 6] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"];
    pub const CORS_SECONDS: i32 = 600;
}

/// A part that is absent stays as the request has it.
#[derive(Debug)]
pub struct Redirect {
    pub scheme: Option<&'static str>,
    pub host: Text,
    pub port: Option<u16>,
    pub path: Option<Text>,
}

impl Redirect {
    /// `HOST[:PORT]`.
    pub fn authority(&self) -> String {
        self.port.map_or_else(|| self.host.to_string(), |port| format!("{}:{port}", self.host))
    }
}

#[derive(Debug)]
pub struct Share {
    pub service: Spanned<Text>,
    pub weight: Spanned<i32>,
}

#[derive(Debug)]
pub struct Headers {
    /// Names and values, in the order in which they are written.
    pub pairs: Vec<(Text, Text)>,
    /// Equal for two that match the same requests.
    pub canonical: Text,
}

/// A host that several Ingresses of a spec have, and that needs one certificate or one load balancer for them all.
#[derive(Clone, Debug)]
pub struct SharedHost {
    /// For what they share. It is fit for an object's name.
    pub name: Text,
    /// This Ingress is the one that asks for the certificate.
    pub is_holder: bool,
}

/// One Ingress, or one route of the Gateway API.
#[derive(Clone, Debug)]
pub struct RouteObject {
    pub name: Spanned<Text>,
    pub gateway: Arc<Gateway>,
    /// The name of the controller that it is written for.
    pub controller: Option<&'static str>,
    /// These lie over the gateway's.
    pub annotations: Pairs,
    pub labels: Pairs,
    /// Never empty. Those of one host are adjacent, and in the Gateway API every host has the same paths and ports.
    /// With a `handling` they have one port, and with a `rewrite` one path.
    pub routes: Vec<Route>,
    pub speaks: Speaks,
    pub handling: Option<Arc<Handling>>,
    /// If there is one, it is the only host.
    pub shared_host: Option<Box<SharedHost>>,
    /// Absent until it is lowered, and where its controller needs nothing.
    pub lowered: Option<Box<LoweredRoute>>,
}

impl RouteObject {
    /// The routes of each host.
    pub fn by_host(&self) -> impl Iterator<Item = &[Route]> {
        self.routes.chunk_by(|a, b| a.host.value == b.host.value)
    }

    pub fn kind_name(&self) -> &'static str {
        match self.speaks.protocol {
            _ if self.gateway.class().is_some() => "Ingress",
            RouteProtocol::Http | RouteProtocol::Https => "HTTPRoute",
            RouteProtocol::Grpc => "GRPCRoute",
            RouteProtocol::Passthrough => "TLSRoute",
            RouteProtocol::Tcp => "TCPRoute",
            RouteProtocol::Udp => "UDPRoute",
        }
    }

    pub fn handling(&self) -> &Handling {
        static PLAIN: Handling = Handling {
            allow: None,
            opened_by: None,
            redirect: None,
            rewrite: None,
            split: None,
            headers: None,
            timeout: None,
            cors: None,
            patch: None,
        };
        self.handling.as_deref().unwrap_or(&PLAIN)
    }

    pub fn lowered(&self) -> &LoweredRoute {
        static PLAIN: LoweredRoute = LoweredRoute::PLAIN;
        self.lowered.as_deref().unwrap_or(&PLAIN)
    }

    /// Its own, or else its gateway's.
    pub fn allow(&self) -> Option<&Allow> {
        let Handling { allow, opened_by, .. } = self.handling();
        allow.as_ref().or(self.gateway.allow.as_ref().filter(|_| opened_by.is_none()))
    }

    /// An annotation that the user wrote, unless the patch removes it.
    pub fn raw_annotation(&self, key: &str) -> Option<Spanned<&str>> {
        let node = &self.annotations.entry(key).or(self.gateway.annotations.entry(key))?.value;
        let path = ["metadata", "annotations", key];
        let removes =
            |patch: &Node| (2..=3).any(|steps| patch.at(&path[..steps]).is_some_and(Node::is_nothing));
        if self.handling().patch.as_ref().is_some_and(removes) {
            return None;
        }
        Some(Spanned::new(node.text()?, node.span))
    }

    /// As it is in the output.
    pub fn annotation(&self, key: &str) -> Option<Spanned<&str>> {
        let lowered = self.lowered().annotations.iter().find(|annotation| annotation.key == key);
        lowered.map(|one| Spanned::new(one.value.as_str(), one.by.span)).or_else(|| self.raw_annotation(key))
    }

    /// The Secret that holds its certificate.
    pub fn secret(&self) -> Option<Spanned<Text>> {
        match self.gateway.tls()? {
            IngressTls::Secret(secret) => Some(secret.clone()),
            IngressTls::Certificate(_) => None,
            IngressTls::Issuer(issuer) => {
                let shared = self.shared_host.as_ref().map(|shared| &shared.name);
                let stem = shared.or(self.lowered().twin_of.as_ref()).unwrap_or(&self.name.value);
                Some(Spanned::new(stem.clone() + "-tls", issuer.name.span))
            }
        }
    }

    /// The issuer that it asks to fill its Secret, unless another Ingress does.
    pub fn issuer(&self) -> Option<&Issuer> {
        let Some(IngressTls::Issuer(issuer)) = self.gateway.tls() else { return None };
        let is_holder = self.shared_host.as_ref().is_none_or(|shared| shared.is_holder);
        (is_holder && self.lowered().twin_of.is_none()).then_some(issuer)
    }
}
