//! How routes are written for Tailscale's operator.

use crate::ir::{RouteObject, RouteProtocol, Scheme, Setting, Stated};
use crate::platform::gateways::writing::{Clash, RoutePlan, STANDARD, Writing, on_one_host, refusal};

pub const WRITING: Writing =
    Writing { ingress, has_one_host: true, has_own_certificate: true, clashes: Some(clashes), ..STANDARD };

const FUNNEL: &str = "tailscale.com/funnel";

fn ingress(plan: &mut RoutePlan) {
    // It skips a rule whose host is not the first under `tls`.
    plan.lowered().lists_tls_hosts = true;
    let host = &plan.first().host;
    if host.value.starts_with('*') {
        let by = Setting { name: "host", span: host.span };
        plan.cannot(by, "serves one name for each Ingress", "write the device's name, such as `wiki`");
    }
    match plan.reach() {
        Some(Stated { value: Scheme::Private, by }) => plan.forbid(by, FUNNEL, |raw| raw == "true"),
        Some(Stated { value: Scheme::Public, by }) => plan.demand(by, FUNNEL, true),
        None => {}
    }
    plan.only_tls();
    if let Some(plain) = plan.object.gateway.plain_http.as_ref().filter(|plain| plain.value) {
        plan.plain_beside_tls();
        plan.cannot(plain.by, "serves only HTTPS", "remove it");
    }
    if let Some(speaks) = plan.speaks(&[RouteProtocol::Http, RouteProtocol::Https])
        && (speaks.is_stated || speaks.is_encrypted)
        && plan.ports().iter().any(|&port| (port == 443) != speaks.is_encrypted)
    {
        plan.cannot(speaks.by, "dials port 443 over TLS, and no other", "change the Service's port");
    }
    if let Some(route) = plan.object.routes.iter().find(|route| route.is_exact) {
        let by = Setting { name: "exact", span: route.path.span };
        plan.opens_more(by, "serves all beneath an exact path too", "remove `exact` to publish that");
    }
}

fn clashes(objects: &[&RouteObject]) -> Vec<Clash> {
    on_one_host(
        objects,
        |_| (),
        |host, _, _| {
            let message = format!("Tailscale makes a device for each Ingress, and only one can be {host}");
            Some(refusal(message, "give one of them another host"))
        },
    )
}
