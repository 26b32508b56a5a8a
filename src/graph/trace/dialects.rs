//! The ways in which the controller of a route may read it.

use crate::graph::routes::Entrance;
use crate::kube::kinds;
use crate::platform::gateways::{Dialect, UNKNOWN};

/// A setting of Traefik that changes its dialect, in lower case.
pub const STRICT_PREFIXES: &str = "strictprefixmatching";

/// `may_be_strict` says that the inputs mention [`STRICT_PREFIXES`].
pub fn of(entrance: &Entrance, may_be_strict: bool) -> Vec<Dialect> {
    let (route, attachment) = (entrance.route.placed, entrance.attachment);
    let all = match () {
        _ if route.is(&kinds::VIRTUAL_SERVICE) => &[Dialect::Istio],
        _ if route.is(&kinds::HTTP_PROXY) => &[Dialect::Contour],
        _ if route.is(&kinds::OPENSHIFT_ROUTE) => &[Dialect::OpenShift],
        _ => (attachment.class.controller.unwrap_or(&UNKNOWN).dialects)(attachment.via.kind),
    };
    all.iter().copied().filter(|&one| may_be_strict || one != Dialect::Traefik { is_strict: true }).collect()
}
