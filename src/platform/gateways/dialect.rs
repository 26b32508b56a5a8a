//! The ways in which controllers match and rank routes.

/// One way to match and rank routes. A verdict holds only if every dialect that a gateway may have agrees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    /// The first rule that fits, with a path as a pattern that may be anywhere.
    Cloudflared,
}

use Dialect::*;

/// What the specification of Ingress allows.
pub(super) const INGRESS: &[Dialect] = &[Ingress { falls_through: true }, Ingress { falls_through: false }];
pub(super) const GATEWAY_API: &[Dialect] =
    &[GatewayApi { regex_first: true }, GatewayApi { regex_first: false }];

impl Dialect {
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
