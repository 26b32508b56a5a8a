//! The rules behind each controller's traps.

use super::Controller;
use crate::kube::{Service, ServiceView};
use crate::text::{Problem, declare_rules};

declare_rules! {
    /// A route's controller does not serve it as it is written.
    ///
    /// The API server accepts the route, and its controller skips it, or a rule of it, or finds no way to its backend.
    /// Each controller has limits of its own, and the message names this one. Do what the help says.
    pub ROUTE_NOT_SERVED = Broken("route-not-served");

    /// A route takes more paths than it says.
    ///
    /// Tailscale serves an exact path as a prefix, and Cloudflare Tunnel looks for a path anywhere in the request's.
    /// If the other paths must stay closed, give the open one a port or a Service of its own.
    pub(super) ROUTE_PATH_WIDER = Exposed("route-path-wider");

    /// An Ingress has `tls`, and is served in plain text.
    ///
    /// An AWS load balancer reads no Secret. It listens on HTTP alone, unless it is given a certificate of ACM or an
    /// HTTPS port. Give it one, or remove `tls`.
    pub(super) ROUTE_TLS_IGNORED = Exposed("route-tls-ignored");

    /// An allow list or a login on a route keeps nobody out.
    ///
    /// The annotation is for another controller or another kind of route, or another setting takes its place. Protect
    /// the route as its controller does, and only then remove the annotation. Or a policy misses its target, which is
    /// misspelt, renamed by a kustomization, or in another namespace.
    pub ROUTE_FILTER_IGNORED = Exposed("route-filter-ignored");

    /// A route leads to an ExternalName Service, which its controller refuses by default.
    ///
    /// Traefik follows such a Service only with `allowExternalNameServices`, and Contour only with
    /// `enableExternalNameService`. Turn that on, or give the Service addresses in place of a name.
    EXTERNAL_NAME_REFUSED = Advice("external-name-refused");
}

/// For a controller that follows an ExternalName Service only with `setting`.
pub(super) fn external_name(title: &str, setting: &str, service: &Service) -> Option<Problem> {
    service.is_external_name().then(|| {
        let message = format!("the route leads to an ExternalName Service, which {title} refuses by default");
        EXTERNAL_NAME_REFUSED.says(message, format!("make sure that {title} runs with `{setting}`"))
    })
}

/// For a controller that dials the cluster IP.
pub(super) fn headless(controller: &Controller, service: &Service) -> Option<Problem> {
    service.is_headless().then(|| {
        let message =
            format!("{} needs a cluster IP, and Service {} is headless", controller.title, service.name());
        ROUTE_NOT_SERVED.says(message, "route to a Service that has one")
    })
}
