//! Kubernetes opens a port on every node for each load balancer, and no scheme or source range covers those. So a
//! private or filtered load balancer goes without them where nothing needs them.

use super::{Controllers, Platforms, guards, rival};
use crate::ir::{Component, Exposure, GatewayKind, RouteObject, Scheme};
use crate::kube::{Service, ServiceView, address};

/// `service` is the finished Service of `component`, and `usual` is what its spec's `platform` says.
pub fn close_unneeded(component: &Component, usual: Platforms, service: &mut Service) {
    if are_unneeded(component, usual, service) {
        service.spec.get_or_insert_default().allocate_load_balancer_node_ports = Some(false);
    }
}

pub fn are_stated(component: &Component) -> bool {
    component
        .patch
        .as_ref()
        .is_some_and(|patch| patch.at(&["spec", "allocateLoadBalancerNodePorts"]).is_some())
}

fn are_unneeded(component: &Component, usual: Platforms, service: &Service) -> bool {
    let (Exposure::LoadBalancer(balancer), Some(platform)) =
        (&component.exposure, usual.of_component(component).balancer)
    else {
        return false;
    };
    if (platform.uses_node_ports)(service) || are_stated(component) {
        return false;
    }
    let is_private = balancer.is(Scheme::Private) || (platform.scheme)(service) == Some(Scheme::Private);
    let is_filtered =
        || address::networks(&service.source_ranges()).iter().any(|range| range.prefix_len() > 0);
    let mut routes = component.companions.iter().flat_map(|companions| &companions.routes);
    (is_private || is_filtered())
        && Controllers::of(service, Some(platform)).only() == Some(platform)
        && rival::of(component, service, usual).is_none_or(|rival| !(rival.uses_node_ports)(service))
        && (!platform.has_cloud_gateways || routes.all(goes_to_pods))
}

fn goes_to_pods(route: &RouteObject) -> bool {
    match &route.gateway.kind {
        GatewayKind::Ingress { class, .. } => {
            guards::is_proxy_in_cluster(&class.value)
                || route
                    .annotation("alb.ingress.kubernetes.io/target-type")
                    .is_some_and(|raw| raw.value == "ip")
        }
        GatewayKind::Gateway { .. } => false,
    }
}
