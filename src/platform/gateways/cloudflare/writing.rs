//! How routes are written for the Cloudflare Tunnel Ingress Controller.

use crate::ir::{Exposure, RouteProtocol, Scheme, Setting, Stated};
use crate::platform::gateways::writing::{RoutePlan, STANDARD, Writing};

pub const WRITING: Writing = Writing { ingress, ..STANDARD };

fn ingress(plan: &mut RoutePlan) {
    if let Some(Stated { value: Scheme::Private, by }) = plan.reach() {
        plan.cannot(by, "publishes its hosts on the internet", "route through another class");
    }
    if let Some(by) = plan.secret() {
        let instead = "remove it, and turn on Always Use HTTPS for the zone";
        plan.cannot(by, "reads no Secret: Cloudflare ends TLS", instead);
    }
    if matches!(plan.component.exposure, Exposure::Headless) {
        plan.cannot(plan.via(), "fails on a headless Service", "write `expose: cluster` on the component");
    }
    if let Some(speaks) = plan.speaks(&[RouteProtocol::Http, RouteProtocol::Https]) {
        let key = "cloudflare-tunnel-ingress-controller.strrl.dev/backend-protocol";
        plan.annotate_protocol(speaks, key, speaks.protocol.name());
    }
    for route in &plan.object.routes {
        let at = |name| Setting { name, span: route.path.span };
        if route.takes_any_host() {
            plan.cannot(Setting { name: "host", span: route.host.span }, "needs a host", "write one");
        } else if route.is_exact {
            plan.cannot(
                at("exact"),
                "fails on an exact path",
                "give the route a host of its own, with no path",
            );
        } else if route.has_prefix() {
            let instead =
                "give the route a host of its own, or send the tunnel to a gateway that matches the path";
            plan.opens_more(at("path"), "looks for a path anywhere in the request's", instead);
        }
    }
}
