//! How routes are written for Istio.

use crate::ir::RouteProtocol;
use crate::platform::gateways::gateway_api;
use crate::platform::gateways::writing::{RoutePlan, STANDARD, Writing};

pub const WRITING: Writing = Writing { ingress, gateway, ..STANDARD };

fn ingress(plan: &mut RoutePlan) {
    if let Some(by) = plan.only_tls() {
        let instead = "route through a `gateway` with an HTTPS `listener`, or write `plainHTTP: true`";
        plan.opens_more(by, "serves every Ingress without TLS too", instead);
    }
    plan.plain_beside_tls();
    if !plan.object.speaks.is_encrypted && plan.speaks(&[RouteProtocol::Grpc]).is_some() {
        gateway_api::mark_grpc_ports(plan);
    }
}

fn gateway(plan: &mut RoutePlan) {
    gateway_api::mark_grpc_ports(plan);
    gateway_api::refuse_secret_authority(plan);
}
