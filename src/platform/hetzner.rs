//! `hetzner`: Hetzner Cloud Load Balancers, which are proxies with one protocol for all ports.

use super::claims::Sharing;
use super::filter::Filter;
use super::intent::seconds;
use super::plan::comma_joined;
use super::{Address, Demand, Inspection, Intent, Plan, Platform, USUAL};
use crate::ir::{Balancer, Scheme, Stated, Tls};
use crate::kube::{Protocol, Service, ServiceView, address};
use crate::platform::annotations::{go_duration, is_true};

macro_rules! key {
    ($rest:literal) => {
        concat!("load-balancer.hetzner.cloud/", $rest)
    };
}

const NO_PUBLIC_NETWORK: &str = key!("disable-public-network");
const PROTOCOL: &str = key!("protocol");
const CERTIFICATES: &str = key!("http-certificates");
const CERTIFICATE_TYPE: &str = key!("certificate-type");
const MANAGED_DOMAINS: &str = key!("http-managed-certificate-domains");
const HEALTH_PROTOCOL: &str = key!("health-check-protocol");
const HEALTH_PATH: &str = key!("health-check-http-path");
const HEALTH_PORT: &str = key!("health-check-port");
const HEALTH_INTERVAL: &str = key!("health-check-interval");
const HEALTH_TIMEOUT: &str = key!("health-check-timeout");
const PROXY: &str = key!("uses-proxyprotocol");
const PRIVATE_ADDRESS: &str = key!("private-ipv4");
const IDLE_TIMEOUT: &str = key!("http-timeout-idle");
const FILTER_INSTEAD: &str =
    "write `expose: private` in its place, or filter in the application with `proxyProtocol: true`";

pub static HETZNER: Platform = Platform {
    name: "hetzner",
    controller: "hetzner",
    custom_class: true,
    lower,
    scheme: |service| {
        Some(if is_true(service.annotation(NO_PUBLIC_NETWORK)) { Scheme::Private } else { Scheme::Public })
    },
    filter: |_| Filter::Open,
    addresses: |service| Address::in_annotations(service, &[PRIVATE_ADDRESS]),
    sharing: Sharing::Never,
    read_intent,
    make_private: "add `load-balancer.hetzner.cloud/disable-public-network: \"true\"`",
    inspect,
    ..USUAL
};

fn read_intent(service: &Service) -> Intent<'_> {
    let value = |key| service.annotation(key);
    Intent {
        certificates: value(CERTIFICATES),
        proxy_protocol: is_true(value(PROXY)),
        health_protocol: value(HEALTH_PROTOCOL),
        health_port: value(HEALTH_PORT),
        health_path: value(HEALTH_PATH),
        health_interval: seconds(value(HEALTH_INTERVAL)),
        health_timeout: seconds(value(HEALTH_TIMEOUT)),
        idle_timeout: seconds(value(IDLE_TIMEOUT)),
        ..Intent::default()
    }
}

fn is_http(protocol: Option<&str>) -> bool {
    protocol.is_some_and(|protocol| protocol.to_ascii_lowercase().starts_with("http"))
}

fn lower(balancer: &Balancer, plan: &mut Plan) {
    if let Some(Stated { value, by }) = balancer.scheme {
        plan.annotate(by, NO_PUBLIC_NETWORK, value == Scheme::Private);
        if value == Scheme::Private {
            plan.annotate(by, key!("use-private-ip"), true);
        }
    }
    plan.cannot_do(
        balancer.allow.as_ref(),
        "never reads source ranges, so everyone would get in",
        FILTER_INSTEAD,
    );
    plan.no_ip_targets(balancer);
    if let Some(by) = balancer.nodes.preserve_client_ip {
        plan.cannot(by, "is a proxy and hides the client's address", "write `proxyProtocol: true`");
    }
    if let Some(by) = balancer.proxy_protocol {
        plan.annotate(by, PROXY, true);
    }
    if let Some(tls) = &balancer.tls {
        lower_tls(tls, plan);
    }
    if let Some(stated) = &balancer.address {
        match stated.value.as_slice() {
            _ if !balancer.is(Scheme::Private) => {
                plan.cannot(stated.by, "has no static public addresses", "use `dns` for a stable name")
            }
            [one] if address::ip(one).is_some_and(|ip| ip.value.is_ipv4()) => {
                plan.annotate(stated.by, PRIVATE_ADDRESS, one)
            }
            _ => plan.cannot(
                stated.by,
                "takes one private IPv4 address",
                "write one address from the cluster's network",
            ),
        }
    }
    if let Some(check) = balancer.health_check.as_ref().map(|stated| &stated.value) {
        plan.annotate_with(HEALTH_PROTOCOL, check.protocol.as_ref());
        plan.annotate_with(HEALTH_PATH, check.path.as_ref());
        plan.annotate_seconds(HEALTH_INTERVAL, check.interval.as_ref(), 1..=i32::MAX, "s");
        plan.annotate_seconds(HEALTH_TIMEOUT, check.timeout.as_ref(), 1..=i32::MAX, "s");
        if let Some(port) = &check.port
            && let Some(number) = plan.probe_on_node(balancer, port)
        {
            plan.annotate(port.by, HEALTH_PORT, number);
        }
    }
    if balancer.tls.is_some() || is_http(plan.raw(PROTOCOL)) {
        plan.annotate_seconds(IDLE_TIMEOUT, balancer.idle_timeout.as_ref(), 30..=300, "s");
    } else {
        let instead = format!("add `tls.certificate`, or the annotation `{PROTOCOL}: http`");
        plan.cannot_do(balancer.idle_timeout.as_ref(), "has an idle timeout for HTTP only", &instead);
    }
}

fn lower_tls(tls: &Stated<Tls>, plan: &mut Plan) {
    let ports = &tls.value.ports;
    let numbers: foldhash::HashSet<i32> = ports.value.iter().copied().collect();
    if let Some(plain) = plan.component.ports.iter().find(|port| !numbers.contains(&port.number.value)) {
        let reason = format!(
            "ends TLS on every port or on none, and port {} is meant to stay plain",
            plain.number.value
        );
        return plan.cannot(
            ports.by,
            &reason,
            "move the plain ports to a component of their own, or list all ports in `tls.ports`",
        );
    }
    plan.annotate(tls.by, PROTOCOL, "https");
    plan.annotate(tls.by, CERTIFICATES, comma_joined(&tls.value.certificates));
    plan.forbid(tls.by, CERTIFICATE_TYPE, |kind| kind == "managed");
    plan.demand(ports.by, Demand::OnlyPorts(ports.value.clone()));
}

fn inspect(it: &mut Inspection) {
    let service = it.service;
    it.ranges_ignored(
        "Hetzner never reads source ranges, so everyone gets in",
        "make the load balancer private, or filter in the application",
    );
    it.excludes(key!("network-zone"), key!("location"), "the location wins", "keep one of them");
    if it.value(PROTOCOL).is_some_and(|protocol| protocol.eq_ignore_ascii_case("https")) {
        it.tls_needs_http(PROTOCOL, |_| true);
        it.tls_on_port_80(
            PROTOCOL,
            "move port 80 to a Service of its own: the protocol applies to every port",
        );
    } else {
        for key in [CERTIFICATES, MANAGED_DOMAINS] {
            it.no_effect(key, "unless the protocol is `https`", &format!("add `{PROTOCOL}: https`"));
        }
    }
    if it.value(CERTIFICATE_TYPE) != Some("managed") {
        it.no_effect(
            MANAGED_DOMAINS,
            "on uploaded certificates",
            &format!("add `{CERTIFICATE_TYPE}: managed`"),
        );
    } else if !it.has(MANAGED_DOMAINS) {
        it.no_effect(CERTIFICATE_TYPE, "without domains", &format!("add `{MANAGED_DOMAINS}`"));
    }
    if !is_http(it.value(HEALTH_PROTOCOL).or(it.value(PROTOCOL))) {
        it.no_effect(HEALTH_PATH, "on a TCP health check", &format!("add `{HEALTH_PROTOCOL}: http`"));
    }
    if it
        .value(HEALTH_PORT)
        .and_then(|port| service.port(port))
        .is_some_and(|port| port.node_port != Some(port.port))
    {
        it.bad_value(
            HEALTH_PORT,
            "is dialled on the node, and this is a port of the Service",
            "write its node port, or remove the key",
        );
    }
    if !is_http(it.value(PROTOCOL)) {
        it.no_effect(IDLE_TIMEOUT, "on TCP ports", &format!("add `{PROTOCOL}: http`, or remove it"));
    } else if it
        .value(IDLE_TIMEOUT)
        .and_then(go_duration)
        .is_some_and(|seconds| !(30.0..=300.0).contains(&seconds))
    {
        it.bad_value(IDLE_TIMEOUT, "takes 30s to 300s", "write a duration in that range");
    }
    it.only_protocols(&[Protocol::Tcp], "a Hetzner load balancer");
    it.needs_node_ports("remove the field");
    it.load_balancer_ip_not_read("use a DNS name: Hetzner has no static public addresses");
}
