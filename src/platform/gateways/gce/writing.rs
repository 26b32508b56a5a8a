//! How routes are written for GKE.

use serde_json::Value;

use crate::ir::{Exposure, RouteObject, RouteProtocol, Scheme, Stated};
use crate::platform::gateways::gateway_api;
use crate::platform::gateways::writing::{
    Clash, RoutePlan, STANDARD, Writing, is_false, on_one_host, refusal,
};

pub const WRITING: Writing =
    Writing { ingress, gateway, reads_class_annotation: true, clashes: Some(clashes), ..STANDARD };

const ALLOW_HTTP: &str = "kubernetes.io/ingress.allow-http";

fn ingress(plan: &mut RoutePlan) {
    let is_internal = plan.object.gateway.class().is_some_and(|class| class.value == "gce-internal");
    match plan.reach() {
        Some(Stated { value: Scheme::Private, by }) if !is_internal => {
            plan.cannot(by, "makes a public load balancer for this class", "write `ingress: gce-internal`");
        }
        Some(Stated { value: Scheme::Public, by }) if is_internal => {
            plan.cannot(by, "makes a private load balancer for this class", "write `ingress: gce`");
        }
        _ => {}
    }
    // Without node ports, it reaches pods only through a network endpoint group.
    if matches!(plan.component.exposure, Exposure::Cluster) {
        plan.planned.service_annotations.push(("cloud.google.com/neg", r#"{"ingress":true}"#.into()));
    }
    if let Some(certificate) = plan.certificate() {
        plan.demand(certificate.by, "ingress.gcp.kubernetes.io/pre-shared-cert", certificate.value);
    }
    if let Some(by) = plan.only_tls() {
        // A FrontendConfig is how it redirects, and that needs plain HTTP to be on.
        if plan.raw("networking.gke.io/v1beta1.FrontendConfig").is_none() {
            plan.demand(by, ALLOW_HTTP, false);
        }
    } else if let Some(by) = plan.plain_beside_tls() {
        plan.forbid(by, ALLOW_HTTP, is_false);
    }
    if let Some(speaks) = plan.speaks(&[RouteProtocol::Https, RouteProtocol::Grpc]) {
        if !speaks.is_encrypted {
            return plan.cannot(
                speaks.by,
                "carries gRPC only to pods that serve TLS",
                "give the component `tls.secret`",
            );
        }
        let mut protocols = serde_json::Map::new();
        for object in plan.siblings().filter(|object| object.speaks.is_encrypted) {
            let protocol = if object.speaks.protocol == RouteProtocol::Grpc { "HTTP2" } else { "HTTPS" };
            let names =
                object.routes.iter().map(|route| plan.port_name(route.port.value).unwrap_or_default());
            protocols.extend(names.map(|name| (name.to_owned(), protocol.into())));
        }
        plan.planned
            .service_annotations
            .push(("cloud.google.com/app-protocols", Value::from(protocols).to_string()));
    }
}

fn gateway(plan: &mut RoutePlan) {
    gateway_api::mark_grpc_ports(plan);
    gateway_api::refuse_secret_authority(plan);
}

fn clashes(objects: &[&RouteObject]) -> Vec<Clash> {
    on_one_host(
        objects,
        |_| (),
        |host, _, _| {
            let message =
                format!("GKE makes a load balancer for each Ingress, and {host} can lead to only one");
            Some(refusal(message, "route through a `gateway`, or give one of them another host"))
        },
    )
}
