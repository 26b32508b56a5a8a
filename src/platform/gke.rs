//! `gke`: pass-through Network Load Balancers on Google Kubernetes Engine.

use super::plan::comma_joined;
use super::{Address, Demand, Inspection, PLATFORM_CANNOT, Plan, Platform, USUAL};
use crate::ir::{Balancer, Scheme, Stated};
use crate::kube::address::Family;
use crate::kube::{Field, Service, ServiceView, address, comma_list, text};

const EXTERNAL_CLASS: &str = "networking.gke.io/l4-regional-external";
const INTERNAL_CLASS: &str = "networking.gke.io/l4-regional-internal";
/// These two select the older controller, cloud-provider-gcp.
const OLD_EXTERNAL_CLASS: &str = "networking.gke.io/l4-regional-external-legacy";
const OLD_INTERNAL_CLASS: &str = "networking.gke.io/l4-regional-internal-legacy";
/// Attaches the Service to a forwarding rule that exists already, and that rule decides who gets in.
const STANDALONE_CLASS: &str = "networking.gke.io/standalone-passthrough-lb-neg";
const FORWARDING_RULE: &str = "networking.gke.io/custom-forwarding-rule";
const TYPE: &str = "networking.gke.io/load-balancer-type";
const OLD_TYPE: &str = "cloud.google.com/load-balancer-type";
const ADDRESSES: &str = "networking.gke.io/load-balancer-ip-addresses";
const BACKEND_SERVICES: &str = "cloud.google.com/l4-rbs";
const MOST_ADDRESSES: usize = 2;

pub static GKE: Platform = Platform {
    name: "gke",
    controller: "gke",
    classes: &[EXTERNAL_CLASS, INTERNAL_CLASS, OLD_EXTERNAL_CLASS, OLD_INTERNAL_CLASS, STANDALONE_CLASS],
    finalizers: &["gke.networking.io/"],
    make_private: "add `networking.gke.io/load-balancer-type: Internal`, and the internal class if there is a class",
    lower,
    scheme,
    addresses,
    uses_node_ports: |_| false,
    has_cloud_gateways: true,
    inspect,
    ..USUAL
};

fn is_internal(value: &str) -> bool {
    matches!(value, "Internal" | "internal")
}

fn scheme(service: &Service) -> Option<Scheme> {
    let is_private = match service.class() {
        Some(STANDALONE_CLASS) => return None,
        Some(class) => [INTERNAL_CLASS, OLD_INTERNAL_CLASS].contains(&class),
        None => service.annotation(TYPE).or(service.annotation(OLD_TYPE)).is_some_and(is_internal),
    };
    Some(if is_private { Scheme::Private } else { Scheme::Public })
}

/// The names in the annotation beat the field. An IP address there is skipped.
fn addresses(service: &Service) -> Vec<Address> {
    let mut named = Address::in_annotations(service, &[ADDRESSES]);
    named.retain(|named| address::ip(&named.name).is_none());
    if named.is_empty() { Address::in_field(service) } else { named }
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
    plan.no_private_address_if_public(balancer);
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

fn inspect_scheme(it: &mut Inspection) {
    let Some(scheme) = scheme(it.service) else {
        if !it.has(FORWARDING_RULE) {
            let message = "this class needs the name of a forwarding rule that exists already";
            it.cannot(Field::spec("loadBalancerClass"), message, &format!("add `{FORWARDING_RULE}`"));
        }
        return;
    };
    let is_private = scheme == Scheme::Private;
    let outcome = if is_private { "private" } else { "public" };
    let (winner, help) = match it.service.class() {
        Some(_) => (
            "the class".into(),
            format!("for a private load balancer, write `Internal` and the class `{INTERNAL_CLASS}`"),
        ),
        None => (format!("`{TYPE}`"), "for a private load balancer, write `Internal` in both".into()),
    };
    for key in [TYPE, OLD_TYPE] {
        if it.value(key).is_some_and(|value| is_internal(value) != is_private) {
            it.conflict(
                key,
                &format!("disagrees with {winner}, which wins: the load balancer is {outcome}"),
                &help,
            );
        }
    }
}

fn inspect_load_balancer_ip(it: &mut Inspection) {
    let Some(ip) = address::ip(text(&it.service.spec().load_balancer_ip)) else { return };
    if ip.value.is_ipv6() || !address::families(it.service).contains(&Family::Ipv4) {
        let problem = PLATFORM_CANNOT.says(
            "GKE reads `loadBalancerIP` for IPv4 alone, so the Service gets some other address",
            format!("reserve an IPv6 address, and write its name in `{ADDRESSES}`"),
        );
        let spec_help = "reserve an IPv6 address, and write its name in `address`";
        it.problems.push(problem.on(Field::spec("loadBalancerIP")).in_a_spec(spec_help));
    }
}

fn inspect(it: &mut Inspection) {
    let service = it.service;
    let is_private = scheme(service) == Some(Scheme::Private);
    inspect_scheme(it);
    inspect_load_balancer_ip(it);
    let names: Vec<&str> = comma_list(it.value(ADDRESSES).unwrap_or_default()).collect();
    if names.len() > MOST_ADDRESSES || names.iter().any(|name| address::ip(name).is_some()) {
        it.bad_value(
            ADDRESSES,
            "takes the names of up to two reserved addresses, and skips anything else",
            "write the names that the addresses have in Google Cloud",
        );
    }
    let has_older_controller = match service.class() {
        Some(class) => [OLD_EXTERNAL_CLASS, OLD_INTERNAL_CLASS].contains(&class),
        None => !is_private && !it.has(BACKEND_SERVICES),
    };
    if has_older_controller {
        let class = if is_private { INTERNAL_CLASS } else { EXTERNAL_CLASS };
        it.no_effect(
            ADDRESSES,
            "unless the newer controller takes the Service",
            &format!("set `spec.loadBalancerClass: {class}`"),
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
