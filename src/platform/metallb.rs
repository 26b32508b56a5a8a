//! `metallb`: MetalLB hands out and announces addresses, and leaves the traffic to kube-proxy.

use super::claims::Sharing;
use super::filter::Filter;
use super::plan::comma_joined;
use super::{Address, Inspection, Intent, Plan, Platform, USUAL, bare_metal};
use crate::ir::Balancer;
use crate::kube::address::Family;
use crate::kube::{Service, ServiceView, address, names, text};

/// Each with its deprecated form, which is still read.
const ADDRESSES: [&str; 2] = ["metallb.io/loadBalancerIPs", "metallb.universe.tf/loadBalancerIPs"];
const SHARING_KEY: [&str; 2] = ["metallb.io/allow-shared-ip", "metallb.universe.tf/allow-shared-ip"];
const POOL: &str = "metallb.io/address-pool";

pub static METALLB: Platform = Platform {
    name: "metallb",
    controller: "metallb",
    custom_class: true,
    has_schemes: false,
    lower,
    filter: |service| Filter::of_kube_proxy(service),
    addresses,
    address_keys: &ADDRESSES,
    sharing: Sharing::ByKey(SHARING_KEY),
    sharing_obstacle,
    read_intent: |service| Intent { share: METALLB.sharing.key(service), ..Intent::default() },
    make_private: "name a private pool in `metallb.io/address-pool`",
    uses_node_ports: |_| false,
    inspect,
    ..USUAL
};

fn addresses(service: &Service) -> Vec<Address> {
    match ADDRESSES.into_iter().find(|key| service.annotation(key).is_some_and(|list| !list.is_empty())) {
        Some(key) => Address::in_annotations(service, &[key]),
        None => Address::in_field(service),
    }
}

fn sharing_obstacle(one: &Service, other: &Service) -> Option<&'static str> {
    if one.is_local() != other.is_local() || (one.is_local() && one.selector() != other.selector()) {
        Some("use the Cluster traffic policy on both, or Local on both with the same selector")
    } else {
        None
    }
}

fn lower(balancer: &Balancer, plan: &mut Plan) {
    let pool = bare_metal::pool(balancer);
    let instead = "write a private `address`, or name a private pool in `cluster.pools.private`";
    bare_metal::require_private_address(balancer, pool.is_some(), instead, plan);
    bare_metal::allow_is_left_to_kube_proxy(balancer, plan);
    bare_metal::lower(balancer, plan);
    if let (Some(scheme), Some(pool)) = (&balancer.scheme, pool) {
        match names::dns_subdomain(&pool.value) {
            Ok(()) => plan.annotate(scheme.by, POOL, &pool.value),
            Err(reason) => plan.cannot(
                pool.by,
                &format!("takes a pool by its name, and this one {reason}"),
                "write the name of an IPAddressPool",
            ),
        }
    }
    let Some(stated) = &balancer.address else { return };
    let is_one_of_each = match bare_metal::ips(&stated.value).as_deref() {
        Some([_]) => true,
        Some([first, second]) => first.is_ipv4() != second.is_ipv4(),
        _ => false,
    };
    if is_one_of_each {
        plan.annotate(stated.by, ADDRESSES[0], comma_joined(&stated.value));
    } else {
        plan.cannot(
            stated.by,
            "takes one IP address of each family",
            "write an address from a pool; the annotation `metallb.io/address-pool` names a pool",
        );
    }
}

/// MetalLB gives the addresses only if their families are exactly the Service's.
fn inspect_families(it: &mut Inspection) {
    let service = it.service;
    let requested = addresses(service);
    let mut families: Vec<Family> =
        requested.iter().filter_map(|one| Some(Family::of(address::ip(&one.name)?.value))).collect();
    if families.is_empty() {
        return;
    }
    families.sort();
    let (stated, possible) = (address::stated_families(service), address::families(service));
    let may_be_dual = possible.len() == 2;
    let fits_single_stack = families.len() == 1 && (stated.is_empty() || stated == families);
    if families == possible || (fits_single_stack && !may_be_dual) {
        return;
    }
    let field = requested[0].field.clone();
    let help = "ask for one address of each IP family that the Service has, or change its families";
    if fits_single_stack {
        it.unconfirmed(
            field,
            "on a dual-stack cluster MetalLB needs an address of each family, or the Service stays pending",
            help,
        );
    } else {
        it.cannot(
            field,
            "the addresses do not match the Service's IP families, so MetalLB leaves it pending",
            help,
        );
    }
}

fn inspect(it: &mut Inspection) {
    inspect_families(it);
    it.ranges_annotation_not_read("kube-proxy, which filters for MetalLB,");
    if !text(&it.service.spec().load_balancer_ip).is_empty() {
        let service = it.service;
        for key in ADDRESSES.into_iter().filter(|key| service.annotation(key) != Some("")) {
            it.conflict(key, "beside `spec.loadBalancerIP` is an error in MetalLB", "remove the field");
        }
    }
}
