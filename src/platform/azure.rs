//! `azure`: Azure Load Balancer, from cloud-provider-azure.

use super::filter::{Filter, ranges_in_field};
use super::intent::seconds;
use super::{Address, Demand, Inspection, Intent, Plan, Platform, USUAL, short};
use crate::ir::{Balancer, HealthCheck, ProbePort, Scheme, Stated};
use crate::kube::address::Family;
use crate::kube::{
    Field, Protocol, SOURCE_RANGES_ANNOTATION, Service, ServicePort, ServiceView, address, comma_list, list,
    names,
};
use crate::text::yaml::Text;

macro_rules! key {
    ($rest:literal) => {
        concat!("service.beta.kubernetes.io/azure-", $rest)
    };
}

const INTERNAL: &str = key!("load-balancer-internal");
const DENY_OTHERS: &str = key!("deny-all-except-load-balancer-source-ranges");
const ALLOWED_RANGES: &str = key!("allowed-ip-ranges");
const ALLOWED_TAGS: &str = key!("allowed-service-tags");
const NO_FIREWALL_RULE: &str = key!("disable-load-balancer-nsg-rule");
const PUBLIC_IP_NAME: &str = key!("pip-name");
const IPV4: &str = key!("load-balancer-ipv4");
const IPV6: &str = key!("load-balancer-ipv6");
const DNS_LABEL: &str = key!("dns-label-name");
const PROBE_PROTOCOL: &str = key!("load-balancer-health-probe-protocol");
const PROBE_PATH: &str = key!("load-balancer-health-probe-request-path");
const PROBE_INTERVAL: &str = key!("load-balancer-health-probe-interval");
const PROBE_COUNT: &str = key!("load-balancer-health-probe-num-of-probe");
const IDLE_MINUTES: &str = key!("load-balancer-tcp-idle-timeout");
const PRIVATE_LINK: &str = key!("pls-create");

pub static AZURE: Platform = Platform {
    name: "azure",
    controller: "azure",
    lower,
    scheme: |service| Some(if is_private(service) { Scheme::Private } else { Scheme::Public }),
    filter,
    addresses,
    read_intent,
    make_private: "add `azure-load-balancer-internal: \"true\"`",
    uses_node_ports,
    inspect,
    ..USUAL
};

fn is_private(service: &Service) -> bool {
    service.annotation(INTERNAL) == Some("true")
}

/// Azure's switches are on for the word `true` alone, in any letter case.
fn is_on(value: Option<&str>) -> bool {
    value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

fn filter(service: &Service) -> Filter<'_> {
    let field = ranges_in_field(service);
    if is_on(service.annotation(NO_FIREWALL_RULE)) {
        if field.is_empty() {
            return Filter::Elsewhere { key: NO_FIREWALL_RULE, ranges: Vec::new() };
        }
        return Filter::of_kube_proxy(service);
    }
    // The virtual network gets in by default, and it is all that can reach a private load balancer.
    if is_private(service) && !is_on(service.annotation(DENY_OTHERS)) {
        return Filter::Open;
    }
    if !field.is_empty() {
        return Filter::Ranges(field);
    }
    let items = |key| comma_list(service.annotation(key).unwrap_or_default());
    let ranges = items(ALLOWED_RANGES).chain(items(SOURCE_RANGES_ANNOTATION)).collect();
    if items(ALLOWED_TAGS).any(|tag| tag.eq_ignore_ascii_case("Internet")) {
        Filter::Open
    } else if items(ALLOWED_TAGS).next().is_some() {
        Filter::Elsewhere { key: ALLOWED_TAGS, ranges }
    } else {
        Filter::Ranges(ranges)
    }
}

/// Its probes dial node ports, unless the Local policy gives them kube-proxy's. The traffic goes to node ports only
/// without a floating IP, which a private load balancer cannot have for IPv6.
fn uses_node_ports(service: &Service) -> bool {
    !service.is_local()
        || service.annotations().keys().any(|key| key.ends_with("_health-probe_port"))
        || is_on(service.annotation(key!("pls-proxy-protocol")))
        || is_on(service.annotation(key!("disable-load-balancer-floating-ip")))
        || (is_private(service) && address::families(service).contains(&Family::Ipv6))
}

fn addresses(service: &Service) -> Vec<Address> {
    let annotated = Address::in_annotations(service, &[IPV4, IPV6, PUBLIC_IP_NAME, key!("pip-name-ipv6")]);
    if annotated.is_empty() { Address::in_field(service) } else { annotated }
}

fn read_intent(service: &Service) -> Intent<'_> {
    Intent {
        health_protocol: service.annotation(PROBE_PROTOCOL),
        health_port: service.ports().iter().find_map(|port| service.annotation(&per_port(port.port, "port"))),
        health_path: service.annotation(PROBE_PATH),
        health_interval: seconds(service.annotation(PROBE_INTERVAL)),
        idle_timeout: seconds(service.annotation(IDLE_MINUTES)).map(|minutes| minutes.saturating_mul(60)),
        ..Intent::default()
    }
}

fn per_port(port: i32, rest: &str) -> String {
    format!("service.beta.kubernetes.io/port_{port}_health-probe_{rest}")
}

fn lower(balancer: &Balancer, plan: &mut Plan) {
    if let Some(Stated { value, by }) = balancer.scheme {
        plan.demand(by, Demand::Class(None));
        plan.annotate(by, INTERNAL, value == Scheme::Private);
    }
    plan.source_ranges(balancer);
    if let Some(allow) = &balancer.allow {
        // Without it the whole virtual network gets in, which for a private load balancer is everyone.
        plan.annotate(allow.by, DENY_OTHERS, true);
        for key in [ALLOWED_RANGES, ALLOWED_TAGS, SOURCE_RANGES_ANNOTATION] {
            plan.forbid(allow.by, key, |_| true);
        }
        plan.forbid(allow.by, NO_FIREWALL_RULE, |value| is_on(Some(value)));
    }
    plan.local_traffic(balancer);
    plan.no_proxy_features(balancer);
    plan.no_ip_targets(balancer);
    plan.no_private_address_if_public(balancer);
    if let Some(addresses) = &balancer.address {
        lower_addresses(addresses, balancer.is(Scheme::Private), plan);
    }
    if let Some(check) = &balancer.health_check {
        lower_health_check(&check.value, balancer.nodes.preserve_client_ip.is_some(), plan);
    }
    if let Some(idle) = &balancer.idle_timeout
        && plan.within(idle, 4 * 60..=100 * 60)
    {
        match (idle.value / 60, idle.value % 60) {
            (minutes, 0) => plan.annotate(idle.by, IDLE_MINUTES, minutes),
            (minutes, _) => {
                plan.cannot(idle.by, "counts whole minutes", &format!("write {minutes}m or {}m", minutes + 1))
            }
        }
    }
}

fn lower_addresses(addresses: &Stated<Vec<Text>>, private: bool, plan: &mut Plan) {
    let key_for = |text: &Text| match address::ip(text) {
        Some(ip) if ip.value.is_ipv4() => IPV4,
        Some(_) => IPV6,
        None => PUBLIC_IP_NAME,
    };
    let keys: Vec<&str> = addresses.value.iter().map(key_for).collect();
    match keys.as_slice() {
        [PUBLIC_IP_NAME] if private => plan.cannot(
            addresses.by,
            "has named addresses for public load balancers only",
            "write an IP address from the subnet",
        ),
        [key] => plan.annotate(addresses.by, key, &addresses.value[0]),
        [first, second] if first != second && !keys.contains(&PUBLIC_IP_NAME) => {
            plan.annotate(addresses.by, first, &addresses.value[0]);
            plan.annotate(addresses.by, second, &addresses.value[1]);
        }
        _ => plan.cannot(
            addresses.by,
            "takes one address of each IP family, or the name of one public IP",
            "remove the others",
        ),
    }
}

fn lower_health_check(check: &HealthCheck, local: bool, plan: &mut Plan) {
    plan.cannot_do(
        check.timeout.as_ref(),
        "has no probe timeout",
        "remove `timeout`; `interval` sets the pace",
    );
    // Two probes, the default, must fit in under 120 seconds.
    plan.annotate_seconds(PROBE_INTERVAL, check.interval.as_ref(), 5..=59, "");
    if local
        && check.port.is_none()
        && let Some(protocol) = &check.protocol
    {
        return plan.cannot(
            protocol.by,
            "probes kube-proxy when the client IP is preserved, unless the check has a port",
            "give `healthCheck` a `port`, or keep only `interval`",
        );
    }
    plan.annotate_with(PROBE_PROTOCOL, check.protocol.as_ref());
    plan.annotate_with(PROBE_PATH, check.path.as_ref());
    let ports = &plan.component.ports;
    for port in ports.iter().filter(|port| port.protocol == Protocol::Tcp) {
        // `appProtocol` beats the key for all ports, and only the key for one port beats that.
        if port.app_protocol.is_some() {
            plan.annotate_with(&per_port(port.number.value, "protocol"), check.protocol.as_ref());
        } else {
            forbid_override(port.number.value, "protocol", check.protocol.as_ref(), plan);
        }
        forbid_override(port.number.value, "request-path", check.path.as_ref(), plan);
        forbid_override(port.number.value, "interval", check.interval.as_ref(), plan);
        if let Some(probed) = &check.port {
            let number = match probed.value {
                ProbePort::Service(index) => ports[index].number.value,
                ProbePort::Other(number) => number,
            };
            plan.annotate(probed.by, &per_port(port.number.value, "port"), number);
        }
    }
}

/// A key for one port beats the key for all ports.
fn forbid_override(port: i32, rest: &str, stated: Option<&Stated<impl ToString>>, plan: &mut Plan) {
    if let Some(stated) = stated {
        plan.demand(stated.by, Demand::AbsentOr(per_port(port, rest), stated.value.to_string()));
    }
}

fn inspect_ranges(it: &mut Inspection) {
    let service = it.service;
    let has_field = !list(&service.spec().load_balancer_source_ranges).is_empty();
    let own_ranges: Vec<&str> = comma_list(it.value(ALLOWED_RANGES).unwrap_or_default()).collect();
    if has_field {
        for key in [ALLOWED_RANGES, SOURCE_RANGES_ANNOTATION] {
            it.conflict(
                key,
                "beside `spec.loadBalancerSourceRanges` is an error on Azure",
                "keep the ranges in one place",
            );
        }
        it.conflict(
            ALLOWED_TAGS,
            "admits nobody beside `spec.loadBalancerSourceRanges`, since kube-proxy drops what is outside the field",
            "remove it; or, to admit the tags too, move the ranges to `azure-allowed-ip-ranges`",
        );
    } else if address::networks(&own_ranges) != address::networks(&service.source_ranges()) {
        let outcome = "Azure admits the ranges of both";
        it.excludes(
            SOURCE_RANGES_ANNOTATION,
            ALLOWED_RANGES,
            outcome,
            "list those who may connect in `azure-allowed-ip-ranges` alone",
        );
    }
    let (reason, help) = if is_on(it.value(NO_FIREWALL_RULE)) {
        if has_field {
            return;
        }
        ("with no security rule, nothing enforces these ranges", format!("remove `{NO_FIREWALL_RULE}`"))
    } else if is_private(service) && !is_on(it.value(DENY_OTHERS)) {
        (
            "the whole virtual network gets in, whatever the source ranges say",
            format!("add `{DENY_OTHERS}: \"true\"`"),
        )
    } else {
        return;
    };
    it.ranges_ignored(reason, &help);
    it.ranges_ignored_at(Field::annotation(ALLOWED_RANGES), &own_ranges, reason, &help);
}

fn inspect_addresses(it: &mut Inspection) {
    let families = address::families(it.service);
    for (key, family) in [(IPV4, Family::Ipv4), (IPV6, Family::Ipv6)] {
        if it.has(key) && !families.contains(&family) {
            let message =
                format!("the Service does not have {}, so it does not get this address", family.name());
            it.cannot(
                Field::annotation(key),
                &message,
                "give the Service that IP family, or remove the address",
            );
        }
    }
}

fn inspect(it: &mut Inspection) {
    let service = it.service;
    inspect_ranges(it);
    inspect_addresses(it);
    if !is_private(service) {
        it.only_protocols(&[Protocol::Tcp, Protocol::Udp], "a public Azure load balancer");
    }
    if is_private(service) {
        for key in [DNS_LABEL, PUBLIC_IP_NAME] {
            it.no_effect(key, "on a private load balancer", "remove it");
        }
    } else if is_on(it.value(PRIVATE_LINK)) && !is_on(it.value(key!("disable-load-balancer-floating-ip"))) {
        it.conflict(
            PRIVATE_LINK,
            "needs a private load balancer, or floating IP turned off",
            &format!("add `{INTERNAL}: \"true\"`"),
        );
    }
    if !is_on(it.value(PRIVATE_LINK)) {
        it.no_effect(
            key!("pls-proxy-protocol"),
            "without a Private Link service",
            "write `externalTrafficPolicy: Local` to keep the client's address",
        );
    }
    if it
        .value(DNS_LABEL)
        .is_some_and(|label| !label.is_empty() && names::dns_label(&label.to_ascii_lowercase()).is_err())
    {
        it.bad_value(
            DNS_LABEL,
            "takes one DNS label, not a full name",
            "write only the first label; Azure adds the rest",
        );
    }
    it.within(IDLE_MINUTES, 4..=100, " minutes");
    inspect_probes(it);
}

fn inspect_probes(it: &mut Inspection) {
    const UNDER_LOCAL: &str = "with `externalTrafficPolicy: Local`, which has its own probe";
    let service = it.service;
    it.within(PROBE_INTERVAL, 5..=59, " seconds");
    it.within(PROBE_COUNT, 2..=23, " probes");
    if let (Some(interval), Some(count)) = (it.number(PROBE_INTERVAL), it.number(PROBE_COUNT))
        && interval.saturating_mul(count) >= 120
    {
        it.conflict(
            PROBE_INTERVAL,
            "times the number of probes must stay under 120 seconds",
            "lower one of them",
        );
    }
    let has_own_probe = |port: &ServicePort| service.annotation(&per_port(port.port, "port")).is_some();
    for port in service.ports() {
        it.within(&per_port(port.port, "interval"), 5..=59, " seconds");
        it.within(&per_port(port.port, "num-of-probe"), 2..=23, " probes");
        if service.is_local() && !has_own_probe(port) {
            let help =
                format!("name the port to probe in {}, or remove it", short(&per_port(port.port, "port")));
            for rest in ["protocol", "request-path"] {
                it.no_effect(&per_port(port.port, rest), UNDER_LOCAL, &help);
            }
        }
    }
    if service.is_local() && !service.ports().iter().any(has_own_probe) {
        for key in [PROBE_PROTOCOL, PROBE_PATH] {
            it.no_effect(
                key,
                UNDER_LOCAL,
                "name the port to probe in `port_{port}_health-probe_port`, or remove it",
            );
        }
        return;
    }
    let protocol_of = |port: &ServicePort| {
        it.value(&per_port(port.port, "protocol"))
            .or(port.app_protocol.as_deref())
            .or(it.value(PROBE_PROTOCOL))
            .map(str::to_ascii_lowercase)
    };
    if !service.ports().iter().any(|port| matches!(protocol_of(port).as_deref(), Some("http" | "https"))) {
        it.no_effect(PROBE_PATH, "on a TCP probe", "add `azure-load-balancer-health-probe-protocol: http`");
    }
}
