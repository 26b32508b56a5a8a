//! Which controller serves a route, and the ways in which it may read routes.

use crate::graph::routes::Entrance;
use crate::kube::kinds::{self, ViaKind};

/// One way to match and rank routes. A verdict holds only if every dialect that a gateway may have agrees.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// The specification leaves the rank of a regular expression open.
    GatewayApi {
        regex_first: bool,
    },
    /// Traefik for the Gateway API. It ranks paths before hosts, and isolates no listener.
    TraefikGateway,
    /// For an Ingress or an IngressRoute. `is_strict` is its setting `strictPrefixMatching`.
    Traefik {
        is_strict: bool,
    },
    /// The specification leaves open whether a host's unmatched paths fall through to wider hosts.
    Ingress {
        falls_through: bool,
    },
    Nginx,
    /// The load balancers of AWS and Google: hosts in the order of the rules, and `*` in paths.
    Cloud,
    Istio,
    Contour,
    OpenShift,
}

use Dialect::*;

const SPECIFIED: [Dialect; 2] = [Ingress { falls_through: true }, Ingress { falls_through: false }];

/// A setting of Traefik that changes its dialect, in lower case.
pub const STRICT_PREFIXES: &str = "strictprefixmatching";

impl Dialect {
    /// `may_be_strict` says that the inputs mention [`STRICT_PREFIXES`].
    pub fn all_of(entrance: &Entrance, may_be_strict: bool) -> Vec<Self> {
        let (route, attachment) = (entrance.route.placed, entrance.attachment);
        let mut traefik = vec![Traefik { is_strict: false }];
        traefik.extend(may_be_strict.then_some(Traefik { is_strict: true }));
        match (attachment.via.kind, attachment.controller.map(|controller| controller.name)) {
            _ if route.is(&kinds::VIRTUAL_SERVICE) => vec![Istio],
            _ if route.is(&kinds::HTTP_PROXY) => vec![Contour],
            (ViaKind::Router, _) => vec![OpenShift],
            (ViaKind::EntryPoint | ViaKind::IngressClass, Some("traefik")) => traefik,
            (ViaKind::IngressClass, Some("nginx")) => vec![Nginx],
            (ViaKind::IngressClass, Some("alb" | "gce")) => vec![Cloud],
            (ViaKind::IngressClass, Some(_)) => SPECIFIED.into(),
            (ViaKind::IngressClass, None) => [&SPECIFIED[..], &[Nginx], &traefik].concat(),
            (_, Some("traefik")) => vec![TraefikGateway],
            _ => vec![GatewayApi { regex_first: true }, GatewayApi { regex_first: false }],
        }
    }

    /// Whether a `*` in a host stands for one label only.
    pub fn has_narrow_wildcards(self) -> bool {
        matches!(self, Traefik { .. } | Ingress { .. } | Nginx | Contour | OpenShift)
    }

    /// Whether it first picks the narrowest host, and then looks at that host's rules alone.
    pub fn isolates_hosts(self) -> bool {
        matches!(self, Ingress { falls_through: false } | Nginx | Istio | Contour)
    }

    pub fn isolates_listeners(self) -> bool {
        matches!(self, GatewayApi { .. })
    }
}
