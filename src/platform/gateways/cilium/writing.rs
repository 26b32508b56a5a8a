//! How routes are written for Cilium.

use crate::ir::{RouteObject, RouteProtocol, Scheme, Stated};
use crate::platform::PLATFORM_CANNOT;
use crate::platform::gateways::gateway_api;
use crate::platform::gateways::writing::{Clash, RoutePlan, STANDARD, Writing, is_false, on_one_host};

pub const WRITING: Writing = Writing { ingress, gateway, clashes: Some(clashes), ..STANDARD };

const FORCE_HTTPS: &str = "ingress.cilium.io/force-https";
const MODE: &str = "ingress.cilium.io/loadbalancer-mode";

fn ingress(plan: &mut RoutePlan) {
    // A dedicated load balancer gets the Ingress's annotations for the cloud.
    if let Some(Stated { value: Scheme::Private, by }) = plan.reach() {
        plan.forbid(by, "service.beta.kubernetes.io/aws-load-balancer-scheme", |raw| {
            raw == "internet-facing"
        });
        plan.forbid(by, "service.beta.kubernetes.io/aws-load-balancer-internal", is_false);
        plan.forbid(by, "service.beta.kubernetes.io/azure-load-balancer-internal", is_false);
    }
    if let Some(by) = plan.only_tls() {
        plan.forbid(by, FORCE_HTTPS, |raw| raw == "disabled" || is_false(raw));
    } else if let Some(by) = plan.plain_beside_tls() {
        plan.demand(by, FORCE_HTTPS, "disabled");
    }
    if let Some(speaks) = plan.speaks(&[RouteProtocol::Passthrough]) {
        plan.demand(speaks.by, "ingress.cilium.io/tls-passthrough", "enabled");
    }
    if let Some(timeout) = plan.timeout() {
        plan.demand(timeout.by, "ingress.cilium.io/request-timeout", format!("{}s", timeout.value));
    }
}

fn gateway(plan: &mut RoutePlan) {
    gateway_api::mark_grpc_ports(plan);
    gateway_api::refuse_secret_authority(plan);
}

fn clashes(objects: &[&RouteObject]) -> Vec<Clash> {
    let is_shared = |object: &RouteObject| object.annotation(MODE).is_some_and(|mode| mode.value == "shared");
    on_one_host(
        objects,
        |_| (),
        |host, first, second| {
            let message = format!(
                "by default Cilium makes a load balancer for each Ingress, and {host} can lead to only one"
            );
            let instead = format!("give the gateway the annotation `{MODE}: shared`");
            (!is_shared(first) || !is_shared(second)).then(|| PLATFORM_CANNOT.says(message, instead))
        },
    )
}
