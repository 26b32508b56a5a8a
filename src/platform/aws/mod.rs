//! The AWS controllers, and what they have in common.

use super::annotations::{is_true, key_values};
use super::claims::Sharing;
use super::filter::Filter;
use super::intent::seconds;
use super::plan::comma_joined;
use super::{Address, Demand, Inspection, Intent, PLATFORM_CANNOT, Plan, Platform, USUAL};
use crate::ir::{Balancer, Families, Scheme, Targets};
use crate::kube::{Service, ServiceView, address, comma_list};
use crate::text::{Problem, count};

macro_rules! key {
    ($rest:literal) => {
        concat!("service.beta.kubernetes.io/aws-load-balancer-", $rest)
    };
}

mod controller;
mod health;
mod host;
mod legacy;
mod listeners;

pub use controller::{AUTO_MODE, CONTROLLER};
pub use legacy::{CLASSIC, NLB};

const TYPE: &str = key!("type");
const SCHEME: &str = key!("scheme");
const INTERNAL: &str = key!("internal");
const TARGET_TYPE: &str = key!("nlb-target-type");
const CERTIFICATE: &str = key!("ssl-cert");
const TLS_PORTS: &str = key!("ssl-ports");
const PUBLIC_ADDRESSES: &str = key!("eip-allocations");
const PRIVATE_ADDRESSES: &str = key!("private-ipv4-addresses");
const SECURITY_GROUPS: &str = key!("security-groups");
const PROXY: &str = key!("proxy-protocol");
const TARGET_ATTRIBUTES: &str = key!("target-group-attributes");
const HEALTH_PORT: &str = key!("healthcheck-port");
const HEALTH_PROTOCOL: &str = key!("healthcheck-protocol");
const HEALTH_PATH: &str = key!("healthcheck-path");
const HEALTH_INTERVAL: &str = key!("healthcheck-interval");
const HEALTH_TIMEOUT: &str = key!("healthcheck-timeout");
const CLASSIC_IDLE_TIMEOUT: &str = key!("connection-idle-timeout");
const PROXY_ATTRIBUTE: &str = "proxy_protocol_v2.enabled";
const CLIENT_IP_ATTRIBUTE: &str = "preserve_client_ip.enabled";

const AGREE_ON_SCHEME: &str =
    "for a private load balancer, write the scheme `internal` and `aws-load-balancer-internal: \"true\"`";

const AWS: Platform = Platform {
    addresses: |service| {
        Address::in_annotations(service, &[PUBLIC_ADDRESSES, PRIVATE_ADDRESSES, key!("ipv6-addresses")])
    },
    sharing: Sharing::Never,
    read_intent,
    ..USUAL
};

/// The value of `name` in a list of attributes. The last one counts.
fn attribute<'l>(list: &'l str, name: &str) -> Option<&'l str> {
    key_values(list).filter(|(key, _)| *key == name).last().map(|(_, value)| value)
}

fn switch(list: &str, name: &str) -> Option<bool> {
    attribute(list, name).map(|value| is_true(Some(value)))
}

/// A switch of all target groups.
fn general_switch(service: &Service, name: &str) -> Option<bool> {
    switch(service.annotation(TARGET_ATTRIBUTES)?, name)
}

fn attribute_demand(name: &'static str, value: &str) -> Demand {
    Demand::Attribute(TARGET_ATTRIBUTES.into(), name, value.into())
}

fn read_intent(service: &Service) -> Intent<'_> {
    let value = |key| service.annotation(key);
    let mut listeners =
        service.annotations().iter().filter(|(key, _)| key.starts_with(listeners::ATTRIBUTES));
    let listener_idle = listeners.find_map(|(_, list)| attribute(list, listeners::IDLE_ATTRIBUTE));
    Intent {
        certificates: value(CERTIFICATE),
        tls_ports: value(TLS_PORTS),
        targets: value(TARGET_TYPE),
        proxy_protocol: value(PROXY).is_some() || general_switch(service, PROXY_ATTRIBUTE) == Some(true),
        preserves_client_ip: general_switch(service, CLIENT_IP_ATTRIBUTE) == Some(true),
        health_protocol: value(HEALTH_PROTOCOL),
        health_port: value(HEALTH_PORT).filter(|port| *port != health::TRAFFIC_PORT),
        health_path: value(HEALTH_PATH),
        health_interval: seconds(value(HEALTH_INTERVAL)),
        health_timeout: seconds(value(HEALTH_TIMEOUT)),
        idle_timeout: seconds(value(CLASSIC_IDLE_TIMEOUT).or(listener_idle)),
        share: None,
    }
}

fn lower_tls(balancer: &Balancer, plan: &mut Plan) {
    if let Some(tls) = &balancer.tls {
        plan.annotate(tls.by, CERTIFICATE, comma_joined(&tls.value.certificates));
        plan.annotate(tls.value.ports.by, TLS_PORTS, comma_joined(&tls.value.ports.value));
    }
}

fn lower_allow(balancer: &Balancer, plan: &mut Plan) {
    plan.source_ranges(balancer);
    if let Some(allow) = &balancer.allow {
        plan.forbid(allow.by, SECURITY_GROUPS, |_| true);
    }
}

/// An NLB's static addresses: Elastic IP allocations if public, IPv4 addresses if private.
fn lower_addresses(balancer: &Balancer, plan: &mut Plan) {
    let Some(stated) = &balancer.address else { return };
    let ips: Vec<_> = stated.value.iter().filter_map(|text| address::ip(text)).collect();
    let all_ipv4 = ips.len() == stated.value.len() && ips.iter().all(|ip| ip.value.is_ipv4());
    if all_ipv4 && !balancer.is(Scheme::Public) {
        plan.annotate(stated.by, PRIVATE_ADDRESSES, comma_joined(&stated.value));
    } else if balancer.is(Scheme::Private) {
        plan.cannot(
            stated.by,
            "gives a private load balancer IPv4 addresses only",
            "write one address from each of its subnets",
        );
    } else if ips.is_empty() {
        plan.annotate(stated.by, PUBLIC_ADDRESSES, comma_joined(&stated.value));
    } else {
        let instead = "write the Elastic IP's allocation id (`eipalloc-…`), one for each subnet";
        plan.cannot(stated.by, "takes no IP address for a public load balancer", instead);
    }
}

/// No controller writes the ranges into security groups that the Service brings along. What the annotation
/// `also` names is admitted as well as the ranges.
fn filter_by_groups<'s>(service: &Service, ranges: Vec<&'s str>, also: Option<&'static str>) -> Filter<'s> {
    let is_set = |key: &str| service.annotation(key).is_some_and(|value| !value.trim().is_empty());
    match also {
        _ if is_set(SECURITY_GROUPS) => Filter::Elsewhere { key: SECURITY_GROUPS, ranges: Vec::new() },
        Some(key) if is_set(key) => Filter::Elsewhere { key, ranges },
        _ => Filter::Ranges(ranges),
    }
}

/// The traps of every AWS controller. `*` among the TLS ports is left to the caller.
fn inspect_tls_and_groups(it: &mut Inspection) {
    match (it.has(CERTIFICATE), it.value(TLS_PORTS)) {
        (false, _) => it.no_effect(TLS_PORTS, "without a certificate", "add `aws-load-balancer-ssl-cert`"),
        (true, None | Some("" | "*")) => {
            it.tls_on_port_80(CERTIFICATE, "list the TLS ports in `aws-load-balancer-ssl-ports`")
        }
        (true, Some(_)) => it.tls_ports(TLS_PORTS),
    }
    if it.has(SECURITY_GROUPS) {
        let help = "put the ranges in those groups, or remove `aws-load-balancer-security-groups`";
        it.ranges_ignored(
            "source ranges are not applied to the groups in `aws-load-balancer-security-groups`",
            help,
        );
    }
}

fn inspect_addresses(it: &mut Inspection, scheme: Scheme) {
    let items = |key| comma_list(it.service.annotation(key).unwrap_or_default()).count();
    let subnets = items(key!("subnets"));
    for (key, addresses) in [PUBLIC_ADDRESSES, PRIVATE_ADDRESSES].map(|key| (key, items(key))) {
        if subnets > 0 && addresses > 0 && addresses != subnets {
            it.fails_on(
                key,
                &format!("with {addresses} for {}", count(subnets, "subnet")),
                "list one address for each subnet",
            );
        }
    }
    match scheme {
        Scheme::Private => it.conflict(
            PUBLIC_ADDRESSES,
            "needs a public load balancer, and this one is private",
            "a private one takes its addresses in `aws-load-balancer-private-ipv4-addresses`",
        ),
        Scheme::Public => it.conflict(
            PRIVATE_ADDRESSES,
            "needs a private load balancer, and this one is public",
            "make it private, or use `aws-load-balancer-eip-allocations`",
        ),
    }
}
