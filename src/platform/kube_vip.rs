//! `kube-vip`: its cloud provider picks an address, kube-vip announces it, and kube-proxy carries the traffic.

use std::net::IpAddr;

use super::filter::Filter;
use super::inspection::OPENED_BY_ANNOTATION;
use super::plan::comma_joined;
use super::{Address, Inspection, Plan, Platform, USUAL, bare_metal, short};
use crate::ir::{Balancer, Scheme};
use crate::kube::{Field, FieldProblem, Service, ServiceView, address, comma_list, defaults, text};

const ADDRESSES: &str = "kube-vip.io/loadbalancerIPs";
const UPNP: &str = "kube-vip.io/forwardUPNP";
const IGNORE: &str = "kube-vip.io/ignore";
const LEASE: &str = "kube-vip.io/leaseName";
const OWN_ELECTION: &str = "kube-vip.io/forcePerServiceElection";
const NODE_PORTS_OPEN: &str = "kube-vip.io/ignore-service-security";
/// The label that the cloud provider puts on a Service whose address it wrote.
const PROVIDER_LABEL: &str = "implementation";
const CLASS: &str = "kube-vip.io/kube-vip-class";

pub static KUBE_VIP: Platform = Platform {
    name: "kube-vip",
    controller: "kube-vip",
    classes: &[CLASS],
    custom_class: true,
    takes: |service| !is_on(service, IGNORE),
    has_schemes: false,
    lower,
    scheme: |service| if is_on(service, UPNP) { Some(Scheme::Public) } else { None },
    address_shows_reach,
    opening,
    filter: |service| Filter::of_kube_proxy(service),
    address_keys: &[ADDRESSES],
    addresses,
    sharing_obstacle,
    make_private: "ask for a private address in `kube-vip.io/loadbalancerIPs`",
    uses_node_ports: |_| false,
    inspect,
    ..USUAL
};

/// Its switches take exactly `true`.
fn is_on(service: &Service, key: &str) -> bool {
    service.annotation(key) == Some("true")
}

/// The comma list in force, and where it is. The annotation beats the field.
fn requested(service: &Service) -> (&str, Field) {
    match service.annotation(ADDRESSES) {
        Some(list) if !list.is_empty() => (list, Field::annotation(ADDRESSES)),
        _ => (text(&service.spec().load_balancer_ip), Field::spec("loadBalancerIP")),
    }
}

fn addresses(service: &Service) -> Vec<Address> {
    match service.annotation(ADDRESSES) {
        Some(list) if !list.is_empty() => Address::ips_in(service, ADDRESSES),
        _ => Address::in_field(service),
    }
}

/// A host name, or an address that asks for DHCP, may turn out to be any address.
fn address_shows_reach(service: &Service) -> bool {
    let is_fixed = |item: &str| address::ip(item).is_some_and(|ip| !ip.value.is_unspecified());
    !is_on(service, IGNORE) && comma_list(requested(service).0).all(is_fixed)
}

fn opening(service: &Service) -> Option<FieldProblem> {
    if !is_on(service, UPNP) {
        return None;
    }
    let problem = OPENED_BY_ANNOTATION.says(
        format!("{} asks the router to forward the ports from the internet", short(UPNP)),
        "remove it, unless the Service is meant to be public",
    );
    Some(
        problem
            .on(Field::annotation(UPNP))
            .in_a_spec("remove it, or write `expose: public` if that is meant"),
    )
}

/// The cloud provider writes the address to both the annotation and the field, and adds its label. Takes away
/// whichever of those `manifest` lacks.
pub(super) fn drop_provider_fields(stored: &mut Service, manifest: &Service) {
    if stored.labels().get(PROVIDER_LABEL).is_none_or(|value| value != "kube-vip") {
        return;
    }
    let first = comma_list(stored.annotation(ADDRESSES).unwrap_or_default()).next();
    let is_copied = first == Some(text(&stored.spec().load_balancer_ip));
    if !manifest.labels().contains_key(PROVIDER_LABEL) {
        stored.metadata.labels.get_or_insert_default().remove(PROVIDER_LABEL);
    }
    if is_copied && manifest.annotation(ADDRESSES).is_none() {
        stored.metadata.annotations.get_or_insert_default().remove(ADDRESSES);
    }
    if is_copied && manifest.spec().load_balancer_ip.is_none() {
        stored.spec.get_or_insert_default().load_balancer_ip = None;
    }
    defaults::drop_defaults(stored);
}

/// One address can be on one node only. Services that each elect their own node pull it apart.
fn sharing_obstacle(one: &Service, other: &Service) -> Option<&'static str> {
    let has_own_election = is_on(one, OWN_ELECTION) || is_on(other, OWN_ELECTION);
    let has_one_lease = one.annotation(LEASE).is_some() && one.annotation(LEASE) == other.annotation(LEASE);
    if (one.is_local() || other.is_local()) && one.selector() != other.selector() {
        Some("the Local policy needs the address on a node with the Service's own pods: use Cluster on both")
    } else if has_own_election && !has_one_lease {
        Some("they can land on different nodes: give both the same `kube-vip.io/leaseName`")
    } else {
        None
    }
}

fn lower(balancer: &Balancer, plan: &mut Plan) {
    let instead = "write a private `address`, since no Service can name a pool there";
    bare_metal::require_private_address(balancer, false, instead, plan);
    bare_metal::allow_is_left_to_kube_proxy(balancer, plan);
    bare_metal::lower(balancer, plan);
    if let Some(by) = balancer.nodes.preserve_client_ip {
        plan.unconfirmed(
            by,
            "must hold an election for each Service, or the address may be on a node with no pod",
        );
    }
    let Some(stated) = &balancer.address else { return };
    if bare_metal::ips(&stated.value).is_some() {
        plan.annotate(stated.by, ADDRESSES, comma_joined(&stated.value));
    } else {
        plan.cannot(stated.by, "takes IP addresses only", "write an address, or `0.0.0.0` for one from DHCP");
    }
}

fn inspect(it: &mut Inspection) {
    let service = it.service;
    if is_on(service, IGNORE) {
        let help = format!("remove this, or remove `{IGNORE}`");
        return it.no_effect(ADDRESSES, &format!("beside {}", short(IGNORE)), &help);
    }
    it.ranges_annotation_not_read("kube-proxy, which filters for kube-vip,");
    inspect_addresses(it);
    if service.is_local() {
        it.fails_on(LEASE, "with the Local traffic policy", "remove it, or use the Cluster policy");
    }
    if !is_on(service, "kube-vip.io/egress") {
        for key in ["kube-vip.io/egress-allowed-networks", "kube-vip.io/egress-denied-networks"] {
            it.no_effect(
                key,
                "without `kube-vip.io/egress`, and never filters what comes in",
                "list who may connect in `spec.loadBalancerSourceRanges`",
            );
        }
    }
    if is_on(service, NODE_PORTS_OPEN) {
        let message = format!("{} lets the node's own ports answer on this address", short(NODE_PORTS_OPEN));
        let help = "remove it, unless the node's firewall covers this address";
        it.report(NODE_PORTS_OPEN, OPENED_BY_ANNOTATION.says(message, help));
    }
}

fn inspect_addresses(it: &mut Inspection) {
    let service = it.service;
    let (list, field) = requested(service);
    if list.is_empty() && service.class() == Some(CLASS) {
        it.unconfirmed(
            Field::spec("loadBalancerClass"),
            "by default kube-vip's cloud provider gives no address to a Service with a class, so it stays pending",
            "state an address, or remove the class",
        );
    }
    let ips: Option<Vec<IpAddr>> = comma_list(list).map(|item| Some(address::ip(item)?.value)).collect();
    // The table of annotations reports an entry that is no IP address.
    let Some(ips) = ips else { return };
    if list.contains(char::is_whitespace) {
        it.fails_on(
            ADDRESSES,
            "on the space, and then other Services get no address",
            &format!("write \"{}\"", comma_joined(&ips)),
        );
    }
    let asks_for_dhcp = ips.iter().any(IpAddr::is_unspecified);
    if asks_for_dhcp && ips.len() > 2 {
        it.fails_on(ADDRESSES, "with DHCP and more than two addresses", "keep one address of each IP family");
    }
    if !ips.is_empty() && !asks_for_dhcp {
        it.no_effect("kube-vip.io/loadbalancerHostname", "without DHCP", "ask for `0.0.0.0`, or remove it");
    }
    // The cloud provider writes both, with one address.
    if address::ip(text(&service.spec().load_balancer_ip)).is_some_and(|ip| !ips.contains(&ip.value)) {
        it.conflict(ADDRESSES, "beats `spec.loadBalancerIP`, which has another address", "remove the field");
    }
    bare_metal::inspect_families(it, "kube-vip", &ips, field);
}
