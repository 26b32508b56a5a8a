//! `cilium`: LB IPAM hands out addresses from pools, which select Services by label. Cilium's datapath also reads
//! keys of its own, whichever controller gives the address.

use std::net::IpAddr;

use super::claims::{Sharing, SharingGroup};
use super::filter::{Filter, ranges_field, ranges_in_field};
use super::inspection::SOURCE_RANGES_INVERTED;
use super::plan::comma_joined;
use super::{Address, Demand, Inspection, Intent, Plan, Platform, USUAL, bare_metal, short};
use crate::ir::{Balancer, Component, Exposure, Scheme, Stated};
use crate::kube::{
    Field, LOAD_BALANCER, NODE_PORT, Service, ServiceView, StringMap, address, comma_list, names, text,
};
use crate::text::quoted;
use crate::text::yaml::Text;

/// Each with its old spelling, which is read where the new one is absent.
const ADDRESSES: [&str; 2] = ["lbipam.cilium.io/ips", "io.cilium/lb-ipam-ips"];
const SHARING_KEY: [&str; 2] = ["lbipam.cilium.io/sharing-key", "io.cilium/lb-ipam-sharing-key"];
const CROSS_NAMESPACE: [&str; 2] =
    ["lbipam.cilium.io/sharing-cross-namespace", "io.cilium/lb-ipam-sharing-cross-namespace"];
/// Its old spelling is not read.
const DIFFERENT_PODS: &str = "lbipam.cilium.io/sharing-permit-different-pods";
const RANGES_POLICY: &str = "service.cilium.io/src-ranges-policy";
const SERVED_TYPE: &str = "service.cilium.io/type";
const L2_CLASS: &str = "io.cilium/l2-announcer";

/// A pool's selector sees the Service's name and namespace as these labels.
const NAME_LABEL: &str = "io.kubernetes.service.name";
const NAMESPACE_LABEL: &str = "io.kubernetes.service.namespace";

pub static CILIUM: Platform = Platform {
    name: "cilium",
    controller: "cilium",
    classes: &["io.cilium/bgp-control-plane", L2_CLASS],
    has_schemes: false,
    lower,
    // Cilium's own datapath probably closes a family that has no range, but kube-proxy may carry the traffic.
    filter: |service| Filter::of_kube_proxy(service),
    address_shows_reach: lists_only_ips,
    address_keys: &ADDRESSES,
    addresses,
    sharing: Sharing::ByKey(SHARING_KEY),
    sharing_obstacle,
    sharing_group,
    read_intent: |service| Intent { share: CILIUM.sharing.key(service), ..Intent::default() },
    make_private: "ask for a private address in `lbipam.cilium.io/ips`",
    uses_node_ports: |_| false,
    inspect,
    ..USUAL
};

/// The spelling of a key that is in force, with its value.
fn in_force<'s>(service: &'s Service, keys: [&'static str; 2]) -> Option<(&'static str, &'s str)> {
    keys.into_iter().find_map(|key| Some((key, service.annotation(key)?)))
}

fn in_annotation(service: &Service) -> Vec<Address> {
    in_force(service, ADDRESSES).map_or(Vec::new(), |(key, _)| Address::ips_in(service, key))
}

/// Cilium skips any other entry, but it may be a variable that is yet to be filled in.
fn lists_only_ips(service: &Service) -> bool {
    in_force(service, ADDRESSES)
        .is_none_or(|(_, list)| comma_list(list).all(|item| address::ip(item).is_some()))
}

/// The annotation and the field add up.
fn addresses(service: &Service) -> Vec<Address> {
    let mut addresses = in_annotation(service);
    for address in Address::in_field(service) {
        if !addresses.iter().any(|listed| listed.name == address.name) {
            addresses.push(address);
        }
    }
    addresses
}

/// The labels that a pool's `serviceSelector` is matched with.
pub fn labels_for_pools(service: &Service) -> StringMap {
    let mut labels = service.labels().clone();
    labels.insert(NAME_LABEL.into(), service.name().into());
    labels.insert(NAMESPACE_LABEL.into(), service.namespace().into());
    labels
}

/// Whether a pool's selector cannot be judged on this key, since the Service leaves its value to the cluster.
pub fn is_label_unknown(service: &Service, key: &str) -> bool {
    (key == NAMESPACE_LABEL && service.namespace().is_empty())
        || (key == NAME_LABEL && service.name().is_empty())
}

fn sharing_group(service: &Service) -> Option<SharingGroup<'_>> {
    let (annotation, key) = in_force(service, SHARING_KEY).filter(|(_, key)| !key.is_empty())?;
    let has_address =
        in_force(service, ADDRESSES).is_some() || !text(&service.spec().load_balancer_ip).is_empty();
    Some(SharingGroup { key, field: Field::annotation(annotation), has_address })
}

fn sharing_obstacle(one: &Service, other: &Service) -> Option<&'static str> {
    let admits = |service: &Service, guest: &Service| {
        let listed = in_force(service, CROSS_NAMESPACE).map_or("", |(_, list)| list);
        comma_list(listed).any(|namespace| namespace == "*" || namespace == guest.namespace())
    };
    // A Service with no namespace may go into the other's.
    let are_apart =
        one.namespace() != other.namespace() && !one.namespace().is_empty() && !other.namespace().is_empty();
    let have_same_pods = !one.selector().is_empty() && one.selector() == other.selector();
    let permits_other_pods = |service: &Service| {
        !service.selector().is_empty() && super::annotations::is_true(service.annotation(DIFFERENT_PODS))
    };
    if are_apart && !(admits(one, other) && admits(other, one)) {
        Some(
            "on each, list the other's namespace in the annotation `lbipam.cilium.io/sharing-cross-namespace`",
        )
    } else if one.is_local() != other.is_local() {
        Some("use the same traffic policy on both")
    } else if one.is_local() && !have_same_pods && !(permits_other_pods(one) && permits_other_pods(other)) {
        Some("with the Local policy both need the same selector: use the Cluster policy on both")
    } else {
        None
    }
}

fn lower(balancer: &Balancer, plan: &mut Plan) {
    let pool = bare_metal::pool(balancer);
    let instead =
        "write a private `address`, or the label that a private pool selects in `cluster.pools.private`";
    bare_metal::require_private_address(balancer, pool.is_some(), instead, plan);
    bare_metal::lower(balancer, plan);
    if let (Some(scheme), Some(pool)) = (&balancer.scheme, pool) {
        match label_of(pool) {
            Some((key, value)) => plan.demand(scheme.by, Demand::Label(key.into(), value.into())),
            None => plan.cannot(
                pool.by,
                &format!("pools select Services by a label, and {} is none", quoted(&pool.value)),
                "write a label from the `serviceSelector` of the pool, such as `pool=lan`",
            ),
        }
    }
    if let Some(scheme @ Stated { value: Scheme::Private, .. }) = &balancer.scheme
        && let Some((key, value)) = balancer.pools.public.as_ref().and_then(label_of)
    {
        plan.demand(scheme.by, Demand::WithoutLabel(key.into(), value.into()));
    }
    let Some(stated) = &balancer.address else { return };
    if bare_metal::ips(&stated.value).is_some_and(|ips| !ips.iter().any(IpAddr::is_unspecified)) {
        plan.annotate(stated.by, ADDRESSES[0], comma_joined(&stated.value));
    } else {
        plan.cannot(
            stated.by,
            "takes IP addresses only",
            "write an address from a pool, or remove `address`",
        );
    }
}

/// The key of the label that `cluster.pools` gives the component.
pub fn pool_label(component: &Component) -> Option<&str> {
    let Exposure::LoadBalancer(balancer) = &component.exposure else { return None };
    Some(label_of(bare_metal::pool(balancer)?)?.0)
}

/// The key and value of `a=b`, if a Service can be given that label.
fn label_of(pool: &Stated<Text>) -> Option<(&str, &str)> {
    let (key, value) = pool.value.split_once('=')?;
    let (key, value) = (key.trim(), value.trim());
    let is_valid = names::qualified_name(key).is_ok() && names::label_value(value).is_ok();
    if is_valid && key != NAME_LABEL && key != NAMESPACE_LABEL { Some((key, value)) } else { None }
}

fn inspect(it: &mut Inspection) {
    let service = it.service;
    it.ranges_annotation_not_read("Cilium");
    let requested = addresses(service);
    if let Some(first) = requested.first()
        && lists_only_ips(service)
    {
        let ips = Vec::from_iter(requested.iter().filter_map(|one| Some(address::ip(&one.name)?.value)));
        bare_metal::inspect_families(it, "Cilium", &ips, first.field.clone());
    }
    let listed = in_annotation(service).len();
    if let Some((key, _)) = in_force(service, ADDRESSES)
        && listed > 0
        && requested.len() > listed
    {
        let reason = "does not replace `spec.loadBalancerIP`: the Service gets the addresses of both";
        it.conflict(key, reason, "list every address in the annotation, and remove the field");
    }
    let group = sharing_group(service);
    if group.is_none() {
        for key in CROSS_NAMESPACE.into_iter().chain([DIFFERENT_PODS]) {
            it.no_effect(key, "without a sharing key", &format!("add `{}`, or remove this", SHARING_KEY[0]));
        }
    }
    if service.class() != Some(L2_CLASS) {
        return;
    }
    if service.is_local() {
        it.cannot(
            Field::spec("externalTrafficPolicy"),
            "L2 announcements may pick a node that has no pod, where the Local policy drops the traffic",
            "use the Cluster policy, or announce the address with BGP",
        );
    }
    if let Some(group) = group {
        let message = "Cilium's documentation says that a shared address does not work with L2 announcements";
        it.unconfirmed(group.field, message, "put the ports on one Service, or try it on your cluster");
    }
}

/// Whether the datapath takes the source ranges for a block list.
pub(super) fn blocks_ranges(service: &Service) -> bool {
    service.annotation(RANGES_POLICY).is_some_and(|policy| policy.eq_ignore_ascii_case("deny"))
}

/// The traps of the keys that count beside any load balancer, and on any type of Service.
pub(super) fn inspect_datapath(it: &mut Inspection) {
    let service = it.service;
    if blocks_ranges(service) && service.is_load_balancer() {
        if ranges_in_field(service).is_empty() {
            let help = "list who is to be kept out in that field, or remove this";
            it.no_effect(RANGES_POLICY, "without `spec.loadBalancerSourceRanges`", help);
        } else {
            let problem = SOURCE_RANGES_INVERTED.says(
                format!("{} keeps out the source ranges, and lets in everyone else", short(RANGES_POLICY)),
                "remove it if the ranges are those who may connect",
            );
            let found = problem.on(Field::annotation(RANGES_POLICY));
            it.problems.push(found.beside(ranges_field(service), "these are kept out"));
        }
    }
    it.excludes(
        "service.cilium.io/node",
        "service.cilium.io/node-selector",
        "Cilium goes by the selector",
        "keep the selector",
    );
    let unserved = match it.value(SERVED_TYPE) {
        Some(LOAD_BALANCER) if !service.is_load_balancer() => {
            Some("a load balancer, which the Service lacks")
        }
        Some(NODE_PORT) if !service.has_node_ports() => Some("node ports, which the Service lacks"),
        Some(NODE_PORT | "ClusterIP") if service.is_load_balancer() => {
            Some("that, and not the load balancer")
        }
        _ => None,
    };
    if let Some(what) = unserved {
        let help = format!("write `{}`, or remove it", service.service_type());
        it.conflict(SERVED_TYPE, &format!("makes Cilium serve only {what}"), &help);
    }
    let names_pool = |key: &&String| {
        *key == "ipam.cilium.io/ip-pool" || (key.starts_with("lbipam.cilium.io/") && key.contains("pool"))
    };
    for key in service.annotations().keys().filter(names_pool) {
        let help = "give the Service the label that the pool's `serviceSelector` asks for";
        it.no_effect(key, "on a Service: no annotation names a Cilium pool", help);
    }
}
