//! `digitalocean`: a `REGIONAL` load balancer is a proxy; a `REGIONAL_NETWORK` one passes traffic through.

use super::claims::Sharing;
use super::filter::{Filter, ranges_in_field};
use super::intent::seconds;
use super::plan::comma_joined;
use super::{Address, Demand, Inspection, Intent, Plan, Platform, USUAL};
use crate::ir::{Balancer, HealthCheck, ProbePort, Scheme, Stated};
use crate::kube::{Field, PortView, Protocol, Service, ServiceView, address, comma_list};
use crate::platform::annotations::is_true;

macro_rules! key {
    ($rest:literal) => {
        concat!("service.beta.kubernetes.io/do-loadbalancer-", $rest)
    };
}

const TYPE: &str = key!("type");
const NETWORK: &str = key!("network");
const PROTOCOL: &str = key!("protocol");
const CERTIFICATE_ID: &str = key!("certificate-id");
const CERTIFICATE_NAME: &str = key!("certificate-name");
const TLS_PORTS: &str = key!("tls-ports");
const HTTP_PORTS: &str = key!("http-ports");
const HTTP2_PORTS: &str = key!("http2-ports");
const PASSTHROUGH: &str = key!("tls-passthrough");
const PROXY: &str = key!("enable-proxy-protocol");
const ADDRESS: &str = key!("ip");
const STICKINESS: &str = key!("sticky-sessions-type");
const ALLOW_RULES: &str = key!("allow-rules");
const IDLE_TIMEOUT: &str = key!("http-idle-timeout-seconds");
const OVERRIDE_HEALTH: &str = key!("override-health-check");
const HEALTH_PROTOCOL: &str = key!("healthcheck-protocol");
const HEALTH_PORT: &str = key!("healthcheck-port");
const HEALTH_PATH: &str = key!("healthcheck-path");
const HEALTH_INTERVAL: &str = key!("healthcheck-check-interval-seconds");
const HEALTH_TIMEOUT: &str = key!("healthcheck-response-timeout-seconds");

pub static DIGITALOCEAN: Platform = Platform {
    name: "digitalocean",
    controller: "digitalocean",
    lower,
    scheme: |service| {
        Some(if service.annotation(NETWORK) == Some("INTERNAL") { Scheme::Private } else { Scheme::Public })
    },
    filter,
    addresses: |service| Address::in_annotations(service, &[ADDRESS]),
    sharing: Sharing::Never,
    read_intent,
    make_private: "add `do-loadbalancer-network: INTERNAL`",
    uses_node_ports: |service| {
        service.annotation(TYPE) != Some("REGIONAL_NETWORK") || service.annotation(OVERRIDE_HEALTH).is_some()
    },
    inspect,
    ..USUAL
};

/// The field takes the place of the allow rules. The source-ranges annotation is never read.
fn filter(service: &Service) -> Filter<'_> {
    let ranges = ranges_in_field(service);
    let rules: Vec<&str> = comma_list(service.annotation(ALLOW_RULES).unwrap_or_default()).collect();
    if !ranges.is_empty() || rules.is_empty() {
        return Filter::Ranges(ranges);
    }
    let ranges: Vec<&str> = rules.iter().filter_map(|rule| rule.strip_prefix("cidr:")).collect();
    if ranges.len() == rules.len() {
        Filter::Ranges(ranges)
    } else {
        Filter::Elsewhere { key: ALLOW_RULES, ranges }
    }
}

fn read_intent(service: &Service) -> Intent<'_> {
    let value = |key| service.annotation(key);
    Intent {
        certificates: value(CERTIFICATE_ID).or(value(CERTIFICATE_NAME)),
        tls_ports: value(TLS_PORTS),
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

fn speaks_http<'a>(annotation: impl Fn(&str) -> Option<&'a str>) -> bool {
    annotation(PROTOCOL).is_some_and(|protocol| protocol.starts_with("http"))
        || [HTTP_PORTS, HTTP2_PORTS, CERTIFICATE_ID, CERTIFICATE_NAME]
            .into_iter()
            .any(|key| annotation(key).is_some())
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}

fn lower(balancer: &Balancer, plan: &mut Plan) {
    lower_type(balancer, plan);
    if let Some(Stated { value, by }) = balancer.scheme {
        plan.demand(by, Demand::Class(None));
        plan.annotate(by, NETWORK, if value == Scheme::Private { "INTERNAL" } else { "EXTERNAL" });
    }
    plan.source_ranges(balancer);
    plan.no_ip_targets(balancer);
    if let Some(tls) = &balancer.tls {
        match tls.value.certificates.as_slice() {
            [id] if is_uuid(id) => plan.annotate(tls.by, CERTIFICATE_ID, id),
            [name] => {
                plan.annotate(tls.by, CERTIFICATE_NAME, name);
                plan.forbid(tls.by, CERTIFICATE_ID, |id| !id.is_empty());
            }
            _ => plan.cannot(tls.by, "takes one certificate", "use one certificate for all names"),
        }
        plan.annotate(tls.value.ports.by, TLS_PORTS, comma_joined(&tls.value.ports.value));
        plan.forbid(tls.by, PASSTHROUGH, |value| is_true(Some(value)));
    }
    if let Some(by) = balancer.proxy_protocol {
        plan.annotate(by, PROXY, true);
    }
    plan.no_private_address_if_public(balancer);
    if let Some(stated) = &balancer.address {
        match stated.value.as_slice() {
            _ if balancer.is(Scheme::Private) => plan.cannot(
                stated.by,
                "has static addresses for public load balancers only",
                "remove `address`, and use `dns` for a stable name",
            ),
            [one] if address::ip(one).is_some() => plan.annotate(stated.by, ADDRESS, one),
            _ => plan.cannot(
                stated.by,
                "takes one IP address",
                "write one address from a prefix that you brought to DigitalOcean",
            ),
        }
    }
    if let Some(check) = &balancer.health_check {
        lower_health_check(check, plan);
    }
    if balancer.tls.is_some() || speaks_http(|key| plan.raw(key)) {
        plan.annotate_seconds(IDLE_TIMEOUT, balancer.idle_timeout.as_ref(), 30..=600, "");
    } else {
        let instead = format!("add `tls.certificate`, or the annotation `{PROTOCOL}: http`");
        plan.cannot_do(balancer.idle_timeout.as_ref(), "has an idle timeout for HTTP only", &instead);
    }
}

/// The default type differs between clusters, so it is always stated.
fn lower_type(balancer: &Balancer, plan: &mut Plan) {
    let proxied = [
        balancer.tls.as_ref().map(|s| s.by),
        balancer.proxy_protocol,
        balancer.idle_timeout.as_ref().map(|s| s.by),
    ];
    match (proxied.into_iter().flatten().next(), balancer.nodes.preserve_client_ip, &balancer.scheme) {
        (Some(proxy), Some(by), _) => {
            let reason = format!("needs a proxy for `{}`, and that hides the client's address", proxy.name);
            plan.cannot(by, &reason, "write `proxyProtocol: true` in its place");
        }
        (Some(by), None, _) => plan.annotate(by, TYPE, "REGIONAL"),
        (None, Some(by), _) => {
            plan.annotate(by, TYPE, "REGIONAL_NETWORK");
            plan.demand(by, Demand::Local);
        }
        (None, None, Some(scheme)) if plan.raw(TYPE).is_none() => {
            plan.annotate(scheme.by, TYPE, "REGIONAL_NETWORK")
        }
        (None, None, _) => {}
    }
}

fn lower_health_check(stated: &Stated<HealthCheck>, plan: &mut Plan) {
    let check = &stated.value;
    if check.protocol.is_some() || check.port.is_some() {
        plan.annotate(stated.by, OVERRIDE_HEALTH, true);
    }
    plan.annotate_with(HEALTH_PROTOCOL, check.protocol.as_ref());
    plan.annotate_with(HEALTH_PATH, check.path.as_ref());
    plan.annotate_seconds(HEALTH_INTERVAL, check.interval.as_ref(), 3..=300, "");
    plan.annotate_seconds(HEALTH_TIMEOUT, check.timeout.as_ref(), 3..=300, "");
    let ports = &plan.component.ports;
    match check.port {
        Some(Stated { value: ProbePort::Service(index), by }) if ports[index].protocol == Protocol::Tcp => {
            plan.annotate(by, HEALTH_PORT, ports[index].number.value)
        }
        _ => plan.cannot_do(
            check.port.as_ref(),
            "checks only a TCP port of the Service",
            "add the port to `ports`, or name one that is there",
        ),
    }
}

fn inspect(it: &mut Inspection) {
    let service = it.service;
    if it.value(TYPE) != Some("REGIONAL") {
        let reason = if it.has(TYPE) {
            "on a pass-through load balancer"
        } else {
            "on the default type, `REGIONAL_NETWORK`"
        };
        for key in [CERTIFICATE_ID, CERTIFICATE_NAME, PROTOCOL, TLS_PORTS, HTTP_PORTS, HTTP2_PORTS, PROXY] {
            if !matches!(it.value(key), Some("tcp" | "false")) {
                it.no_effect(key, reason, "write `do-loadbalancer-type: REGIONAL`");
            }
        }
    }
    if it.value(TYPE) == Some("REGIONAL") {
        inspect_proxy(it);
    }
    inspect_tls(it);
    it.only_protocols(&[Protocol::Tcp, Protocol::Udp], "a DigitalOcean load balancer");
    it.load_balancer_ip_not_read("write an address of your own prefix in `do-loadbalancer-ip`");
    if !it.has(ALLOW_RULES) {
        it.ranges_annotation_not_read("DigitalOcean");
    }
    let cookie = [key!("sticky-sessions-cookie-name"), key!("sticky-sessions-cookie-ttl")];
    if it.value(STICKINESS) == Some("cookies")
        && let Some(key) = cookie.into_iter().find(|key| it.value(key).is_none_or(str::is_empty))
    {
        it.fails_on(STICKINESS, "without the cookie's name and lifetime", &format!("add `{key}`"));
    }
    if !service.ports().iter().any(|port| port.protocol() == Protocol::Tcp) && it.has(OVERRIDE_HEALTH) {
        let message = "DigitalOcean sends a health check of your own to a TCP port, and the Service has none";
        it.cannot(
            Field::annotation(OVERRIDE_HEALTH),
            message,
            "add a TCP port to check, or keep the default check",
        );
    }
    it.within(IDLE_TIMEOUT, 30..=600, " seconds");
    if !speaks_http(|key| service.annotation(key)) {
        it.no_effect(IDLE_TIMEOUT, "on TCP ports", "add `do-loadbalancer-protocol: http`, or remove it");
    }
    if !ranges_in_field(service).is_empty() {
        it.conflict(ALLOW_RULES, "is replaced by the source ranges", "keep the ranges in one place");
    }
    it.excludes(
        key!("size-slug"),
        key!("size-unit"),
        "the controller fails",
        "keep `do-loadbalancer-size-unit` alone",
    );
    if it.value(NETWORK) == Some("INTERNAL") && it.value(key!("network-stack")) == Some("DUALSTACK") {
        it.excludes(
            key!("network-stack"),
            NETWORK,
            "a private load balancer is IPv4 only",
            "remove `do-loadbalancer-network-stack`",
        );
    }
    if !it.has(OVERRIDE_HEALTH) {
        for key in [HEALTH_PROTOCOL, HEALTH_PORT, HEALTH_PATH] {
            it.no_effect(
                key,
                "on the default health check",
                "add `do-loadbalancer-override-health-check: \"true\"`",
            );
        }
    }
    if it.number(HEALTH_PORT).is_some_and(|number| {
        !service.ports().iter().any(|port| i64::from(port.port) == number && port.protocol() == Protocol::Tcp)
    }) {
        it.bad_value(
            HEALTH_PORT,
            "must be a TCP port of the Service",
            "write the port's number, not its target or node port",
        );
    }
    it.within(HEALTH_INTERVAL, 3..=300, " seconds");
    it.within(HEALTH_TIMEOUT, 3..=300, " seconds");
    it.within(key!("healthcheck-healthy-threshold"), 2..=10, " checks");
    it.within(key!("healthcheck-unhealthy-threshold"), 2..=10, " checks");
}

/// What only the proxying type reads.
fn inspect_proxy(it: &mut Inspection) {
    it.needs_node_ports("remove the field");
    for key in [TLS_PORTS, HTTP_PORTS, HTTP2_PORTS] {
        if it.value(key).is_some_and(|ports| ports.contains(' ')) {
            it.fails_on(key, "with a space in it", "remove the spaces");
        }
    }
    let certificate = [CERTIFICATE_ID, CERTIFICATE_NAME].into_iter().find(|key| it.has(key));
    if let Some(key) = certificate {
        let listed: foldhash::HashSet<i32> =
            comma_list(it.value(TLS_PORTS).unwrap_or("443")).filter_map(|port| port.parse().ok()).collect();
        let on_all_ports = it.value(PROTOCOL) == Some("https");
        it.tls_needs_http(key, |port| on_all_ports || listed.contains(&port.port));
    } else if !is_true(it.value(PASSTHROUGH)) {
        let help = "add `do-loadbalancer-certificate-name`, or `do-loadbalancer-tls-passthrough: \"true\"`";
        it.fails_on(TLS_PORTS, "with neither a certificate nor pass-through", help);
    }
    it.excludes(
        CERTIFICATE_NAME,
        CERTIFICATE_ID,
        "the id wins",
        "keep the one that names the right certificate",
    );
}

fn inspect_tls(it: &mut Inspection) {
    let service = it.service;
    let ports =
        |key: &str| comma_list(service.annotation(key).unwrap_or_default()).collect::<foldhash::HashSet<_>>();
    for (first, second) in [(TLS_PORTS, HTTP_PORTS), (HTTP2_PORTS, HTTP_PORTS), (HTTP2_PORTS, TLS_PORTS)] {
        if !ports(first).is_disjoint(&ports(second)) {
            it.excludes(first, second, "they share a port, and the controller fails", "list each port once");
        }
    }
    it.tls_ports(TLS_PORTS);
    let has_default_port = it.has(TLS_PORTS) || it.has(HTTP2_PORTS) || service.port("443").is_some();
    for key in [CERTIFICATE_ID, CERTIFICATE_NAME] {
        if is_true(it.value(PASSTHROUGH)) {
            it.excludes(
                PASSTHROUGH,
                key,
                "the controller fails",
                "end TLS in one place: at the load balancer, or in the pod",
            );
        }
        if !has_default_port && !matches!(it.value(PROTOCOL), Some("https" | "http2" | "http3")) {
            it.tls_port_missing(key, "443");
        }
        if it.value(PROTOCOL) == Some("https") && !ports(HTTP_PORTS).contains("80") {
            it.tls_on_port_80(key, "add `do-loadbalancer-http-ports: \"80\"`");
        }
    }
}
