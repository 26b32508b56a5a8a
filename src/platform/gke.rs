//! `gke`: pass-through Network Load Balancers on Google Kubernetes Engine.

use super::plan::comma_joined;
use super::{Demand, Inspection, Plan, Platform, USUAL};
use crate::ir::{Balancer, Scheme, Stated};
use crate::kube::{Service, ServiceView, address, comma_list, text};

const EXTERNAL_CLASS: &str = "networking.gke.io/l4-regional-external";
const INTERNAL_CLASS: &str = "networking.gke.io/l4-regional-internal";
const TYPE: &str = "networking.gke.io/load-balancer-type";
const OLD_TYPE: &str = "cloud.google.com/load-balancer-type";
const ADDRESSES: &str = "networking.gke.io/load-balancer-ip-addresses";
const BACKEND_SERVICES: &str = "cloud.google.com/l4-rbs";
const MOST_ADDRESSES: usize = 2;

pub static GKE: Platform = Platform {
    name: "gke",
    controller: "gke",
    classes: &[EXTERNAL_CLASS, INTERNAL_CLASS],
    lower,
    scheme: |service| Some(scheme(service)),
    inspect,
    ..USUAL
};

fn is_internal(value: &str) -> bool {
    matches!(value, "Internal" | "internal")
}

fn scheme(service: &Service) -> Scheme {
    let annotated = [TYPE, OLD_TYPE].into_iter().filter_map(|key| service.annotation(key)).any(is_internal);
    match service.class() {
        Some(INTERNAL_CLASS) => Scheme::Private,
        None if annotated => Scheme::Private,
        _ => Scheme::Public,
    }
}

fn lower(balancer: &Balancer, plan: &mut Plan) {
    match balancer.scheme {
        Some(Stated { value: Scheme::Private, by }) => {
            plan.demand(by, Demand::Class(Some(INTERNAL_CLASS)));
            plan.annotate(by, TYPE, "Internal");
            plan.forbid(by, OLD_TYPE, |value| !is_internal(value));
        }
        Some(Stated { value: Scheme::Public, by }) => {
            plan.demand(by, Demand::Class(Some(EXTERNAL_CLASS)));
            plan.annotate(by, TYPE, "External");
            plan.forbid(by, OLD_TYPE, is_internal);
        }
        None => {}
    }
    plan.source_ranges(balancer);
    plan.local_traffic(balancer);
    plan.no_proxy_features(balancer);
    plan.no_ip_targets(balancer);
    plan.cannot_do(
        balancer.health_check.as_ref(),
        "checks nodes in its own way, with nothing to set",
        "give the pods a readiness probe",
    );
    plan.cannot_do(
        balancer.idle_timeout.as_ref(),
        "passes traffic through and has no idle timeout to set",
        "set the timeout in the application",
    );
    let Some(stated) = &balancer.address else { return };
    match (stated.value.as_slice(), stated.value.iter().any(|text| address::ip(text).is_some())) {
        ([ip], true) => {
            plan.demand(stated.by, Demand::LoadBalancerIp(ip.to_string()));
            plan.forbid(stated.by, ADDRESSES, |_| true);
        }
        (names, false) if names.len() <= MOST_ADDRESSES => {
            plan.annotate(stated.by, ADDRESSES, comma_joined(names))
        }
        _ => plan.cannot(
            stated.by,
            "takes one IP address, or the names of up to two reserved addresses",
            "write the names of one IPv4 and one IPv6 address",
        ),
    }
}

fn inspect(it: &mut Inspection) {
    let service = it.service;
    let is_private = scheme(service) == Scheme::Private;
    for key in [TYPE, OLD_TYPE] {
        if service.class().is_some() && it.value(key).is_some_and(|value| is_internal(value) != is_private) {
            let outcome = if is_private { "private" } else { "public" };
            it.conflict(
                key,
                &format!("disagrees with the class, which wins: the load balancer is {outcome}"),
                "make the class and the annotation agree",
            );
        }
    }
    let names: Vec<&str> = comma_list(it.value(ADDRESSES).unwrap_or_default()).collect();
    if names.len() > MOST_ADDRESSES || names.iter().any(|name| address::ip(name).is_some()) {
        it.bad_value(
            ADDRESSES,
            "takes the names of up to two reserved addresses, and skips anything else",
            "write the names that the addresses have in Google Cloud",
        );
    }
    if !is_private && service.class().is_none() && !it.has(BACKEND_SERVICES) {
        it.no_effect(
            ADDRESSES,
            "unless the newer controller takes the Service",
            &format!("set `spec.loadBalancerClass: {EXTERNAL_CLASS}`"),
        );
    } else if !text(&service.spec().load_balancer_ip).is_empty() {
        it.conflict(ADDRESSES, "takes the place of `spec.loadBalancerIP`", "remove one of them");
    }
    if is_private {
        it.no_effect(BACKEND_SERVICES, "on a private load balancer", "remove it");
    }
    for key in [
        "cloud.google.com/backend-config",
        "beta.cloud.google.com/backend-config",
        "cloud.google.com/app-protocols",
    ] {
        it.no_effect(
            key,
            "on this Service's own load balancer, only on an Ingress",
            "remove it, unless an Ingress also uses the Service",
        );
    }
}
