//! What the Gateway API's own kinds can say of a route, whatever the controller.

use compact_str::format_compact;
use serde_json::json;

use super::writing::RoutePlan;
use crate::ir::{RouteProtocol, Setting, Spanned, Speaks};

pub fn write(plan: &mut RoutePlan) {
    let speaks = plan.object.speaks;
    if plan.object.handling.is_none() && speaks.protocol == RouteProtocol::Http {
        return;
    }
    // The output has a field for each of these.
    let (split, _) = (plan.split(), plan.headers());
    let of_http = [
        plan.redirect().map(|key| key.by),
        plan.rewrite().map(|key| key.by),
        plan.timeout().map(|key| key.by),
        plan.cors().map(|key| key.by),
    ];
    if speaks.protocol == RouteProtocol::Grpc {
        for by in of_http.into_iter().flatten() {
            plan.cannot(by, "has no field for that in a GRPCRoute", "remove it, or write `protocol: http`");
        }
        for route in plan.object.routes.iter().filter(|route| !route.takes_any_path()) {
            if route.grpc_method().is_none() {
                let instead = "write `/package.Service` or `/package.Service/Method`, or `protocol: http`";
                let by = Setting { name: "path", span: route.path.span };
                plan.cannot(by, "matches gRPC calls by service and method", instead);
            }
        }
    }
    if speaks.is_encrypted && plan.speaks(&RouteProtocol::ALL).is_some() {
        if let Some(split) = split {
            let instead = "write a BackendTLSPolicy for each Service by hand, and `protocol: http` here";
            plan.cannot(split.by, "needs a BackendTLSPolicy for each Service that serves TLS", instead);
        }
        dial_over_tls(plan, speaks);
    }
}

fn dial_over_tls(plan: &mut RoutePlan, speaks: Speaks) {
    let Some((hostname, secret)) = plan.served_certificate() else {
        let instead = "give the component `tls.secret`, with the top-level `certificates`; \
                       or write a BackendTLSPolicy by hand, and `protocol: http` here";
        return plan.cannot(speaks.by, "dials pods over TLS only if it can verify them", instead);
    };
    let service = &plan.component.name.value;
    for port in plan.ports() {
        let mut target = json!({"group": "", "kind": "Service", "name": service.as_str()});
        if let Some(name) = plan.port_name(port) {
            target["sectionName"] = name.into();
        }
        let authority = json!({"group": "", "kind": "Secret", "name": secret});
        let spec = json!({"targetRefs": [target], "validation": {"hostname": hostname, "caCertificateRefs": [authority]}});
        let name = Spanned::new(format_compact!("{service}-{port}"), speaks.by.span);
        plan.beside("gateway.networking.k8s.io/v1", "BackendTLSPolicy", name, spec);
    }
}

/// For a controller that takes a BackendTLSPolicy's authority from a ConfigMap alone.
pub fn refuse_secret_authority(plan: &mut RoutePlan) {
    let speaks = plan.object.speaks;
    if speaks.is_encrypted && plan.speaks(&RouteProtocol::ALL).is_some() {
        let instead = "write a BackendTLSPolicy with a ConfigMap by hand, and `protocol: http` here";
        plan.cannot(speaks.by, "reads the pods' certificate authority from no Secret", instead);
    }
}

/// For a controller that goes by the Service's port, and not by the kind of the route.
pub fn mark_grpc_ports(plan: &mut RoutePlan) {
    if plan.object.speaks.protocol == RouteProtocol::Grpc && !plan.object.speaks.is_encrypted {
        plan.planned.h2c_ports = plan.ports();
    }
}
