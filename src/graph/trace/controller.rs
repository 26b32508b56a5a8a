//! Which controller serves a route, and the ways in which it may read routes.

use crate::graph::attachment::class_of;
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

/// Words in the name of a class or of its controller that rule out the controllers with a dialect of their own.
const OTHER_CONTROLLERS: [&str; 8] =
    ["azure", "cilium", "cloudflare", "contour", "haproxy", "istio", "kong", "tailscale"];

/// A setting of Traefik that changes its dialect, in lower case.
pub const STRICT_PREFIXES: &str = "strictprefixmatching";

impl Dialect {
    /// `may_be_strict` says that the inputs mention [`STRICT_PREFIXES`].
    pub fn all_of(entrance: &Entrance, may_be_strict: bool) -> Vec<Self> {
        let (route, attachment) = (entrance.route.placed, entrance.attachment);
        let mut traefik = vec![Traefik { is_strict: false }];
        traefik.extend(may_be_strict.then_some(Traefik { is_strict: true }));
        let controller = attachment.controller.unwrap_or(class_of(route, &attachment.via));
        let has = |word: &str| controller.split(['.', '/', '-']).any(|own| own == word);
        match attachment.via.kind {
            _ if route.is(&kinds::VIRTUAL_SERVICE) => vec![Istio],
            _ if route.is(&kinds::HTTP_PROXY) => vec![Contour],
            ViaKind::Router => vec![OpenShift],
            ViaKind::EntryPoint => traefik,
            ViaKind::IngressClass if has("traefik") => traefik,
            // F5's controller is `nginx.org/ingress-controller`, and reads other annotations.
            ViaKind::IngressClass if has("nginx") && !has("org") => vec![Nginx],
            ViaKind::IngressClass if has("alb") || has("gce") => vec![Cloud],
            ViaKind::IngressClass if OTHER_CONTROLLERS.into_iter().any(has) => SPECIFIED.into(),
            ViaKind::IngressClass => [&SPECIFIED[..], &[Nginx], &traefik].concat(),
            _ if attachment.controller.is_some() && has("traefik") => vec![TraefikGateway],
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
