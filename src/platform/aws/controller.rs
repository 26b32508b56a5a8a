//! `aws` and `eks-auto`: Network Load Balancers from the AWS Load Balancer Controller, and from its managed
//! twin in EKS Auto Mode.

use super::*;
use crate::ir::{ProbePort, Setting, Stated};
use crate::kube::address::Family;
use crate::kube::{Field, PortView, Protocol, SOURCE_RANGES_ANNOTATION, names};
use crate::platform::BalancerForm;
use crate::platform::annotations::is_false;
use crate::platform::filter::ranges_in_field;

const CLASS: &str = "service.k8s.aws/nlb";
const AUTO_CLASS: &str = "eks.amazonaws.com/nlb";
const NAME: &str = key!("name");
const ADDRESS_TYPE: &str = key!("ip-address-type");
const NO_SECURITY_GROUP: &str = key!("disable-nlb-sg");
const MANAGE_RULES: &str = key!("manage-backend-security-group-rules");
const PREFIX_LISTS: &str = key!("security-group-prefix-lists");
const PROXY_PORTS: &str = key!("proxy-protocol-per-target-group");
const PORT_ATTRIBUTES: &str = key!("target-group-attributes.");
const STICKY_ATTRIBUTE: &str = "stickiness.enabled";
const UNDOCUMENTED: &str =
    "does not document this key; it is written as for the AWS Load Balancer Controller";

pub static CONTROLLER: Platform = Platform {
    name: "aws",
    controller: "aws-lbc",
    classes: &[CLASS],
    custom_class: true,
    is_asked_for: is_claimed_by_type,
    finalizers: &["service.k8s.aws/resources"],
    make_private: "set `spec.loadBalancerClass: service.k8s.aws/nlb` and `aws-load-balancer-scheme: internal`",
    lower: |balancer, plan| lower(balancer, plan, false),
    scheme: |service| {
        let own = scheme(service, false);
        let other = if is_selected(service) { None } else { legacy::scheme(service) };
        if other.is_some_and(|other| other != own) { None } else { Some(own) }
    },
    filter: |service| filter(service, service.source_ranges(), false),
    balancer_name: |service| service.annotation(NAME),
    build: |service| Some(BalancerForm { kind: "nlb", targets: targets(service, false) }),
    uses_node_ports: |service| !is_selected(service) || targets(service, false) == Targets::Instance,
    has_cloud_gateways: true,
    inspect: |it| inspect(it, false),
    ..AWS
};

pub static AUTO_MODE: Platform = Platform {
    name: "eks-auto",
    controller: "eks-auto",
    classes: &[AUTO_CLASS],
    // Its guide lists some keys as unsupported and a few as supported. The rest are taken to work as above.
    reads: |_, known| {
        let unsupported = [TYPE, INTERNAL, PROXY, SOURCE_RANGES_ANNOTATION].contains(&known.key.as_str())
            || [key!("access-log-"), key!("cross-zone-")].iter().any(|start| known.key.starts_with(start));
        !unsupported && known.row_for(CONTROLLER.controller).is_some()
    },
    finalizers: &["service.eks.amazonaws.com/resources"],
    make_private: "set `aws-load-balancer-scheme: internal`",
    lower: |balancer, plan| lower(balancer, plan, true),
    scheme: |service| Some(scheme(service, true)),
    filter: |service| filter(service, ranges_in_field(service), true),
    build: |service| Some(BalancerForm { kind: "nlb", targets: targets(service, true) }),
    uses_node_ports: |service| service.class().is_none() || targets(service, true) == Targets::Instance,
    has_cloud_gateways: true,
    inspect: |it| inspect(it, true),
    ..AWS
};

/// The older way to select the controller. It also takes node ports, and cluster IPs with pod targets.
fn is_claimed_by_type(service: &Service) -> bool {
    let by_type = match service.annotation(TYPE) {
        Some("nlb-ip") => true,
        Some("external") => matches!(service.annotation(TARGET_TYPE), Some("ip" | "instance")),
        _ => false,
    };
    by_type && (service.has_node_ports() || targets(service, false) == Targets::Ip)
}

/// If not, the legacy controller takes the Service unless this one's webhook gives it a class first.
fn is_selected(service: &Service) -> bool {
    service.class().is_some() || is_claimed_by_type(service)
}

fn scheme(service: &Service, auto_mode: bool) -> Scheme {
    match service.annotation(SCHEME) {
        Some("internet-facing") => Scheme::Public,
        None if !auto_mode && is_false(service.annotation(INTERNAL)) => Scheme::Public,
        _ => Scheme::Private,
    }
}

fn targets(service: &Service, auto_mode: bool) -> Targets {
    targets_from(service.annotation(TYPE), service.annotation(TARGET_TYPE), auto_mode)
}

fn targets_from(balancer_type: Option<&str>, target_type: Option<&str>, auto_mode: bool) -> Targets {
    match (balancer_type, target_type) {
        (Some("nlb-ip"), _) | (_, Some("ip")) => Targets::Ip,
        (_, Some("instance")) => Targets::Instance,
        _ if auto_mode => Targets::Ip,
        _ => Targets::Instance,
    }
}

/// A switch of one port's target group. The key for that port is laid over the general one.
fn port_switch(service: &Service, port: i32, name: &str, general: bool) -> bool {
    let list = service.annotation(&format!("{PORT_ATTRIBUTES}{port}"));
    list.and_then(|list| switch(list, name)).unwrap_or(general)
}

/// The first list of target-group attributes, for all ports or for one, that sets `name` to `value`.
fn key_that_sets<'s>(service: &'s Service, name: &str, value: bool) -> Option<&'s str> {
    let mut lists = service.annotations().iter().filter(|(key, _)| key.starts_with(TARGET_ATTRIBUTES));
    lists.find(|(_, list)| switch(list, name) == Some(value)).map(|(key, _)| key.as_str())
}

/// With no security group, the ranges are rules on the targets, which must see the client's address.
pub(super) fn ranges_lack_a_group(service: &Service, auto_mode: bool) -> bool {
    if !is_true(service.annotation(NO_SECURITY_GROUP)) {
        return false;
    }
    let general = general_switch(service, CLIENT_IP_ATTRIBUTE)
        .unwrap_or(targets(service, auto_mode) == Targets::Instance);
    let mut tcp_ports = service.ports().iter().filter(|port| port.protocol() != Protocol::Udp);
    is_false(service.annotation(MANAGE_RULES))
        || tcp_ports.any(|port| !port_switch(service, port.port, CLIENT_IP_ATTRIBUTE, general))
}

fn filter<'s>(service: &Service, ranges: Vec<&'s str>, auto_mode: bool) -> Filter<'s> {
    if ranges_lack_a_group(service, auto_mode) {
        return Filter::Open;
    }
    if is_true(service.annotation(NO_SECURITY_GROUP)) {
        return filter_by_groups(service, ranges, None);
    }
    filter_by_groups(service, ranges, Some(PREFIX_LISTS))
}

fn lower(balancer: &Balancer, plan: &mut Plan, auto_mode: bool) {
    if let Some(Stated { value, by }) = balancer.scheme {
        plan.demand(by, Demand::Class(Some(if auto_mode { AUTO_CLASS } else { CLASS })));
        match value {
            Scheme::Private => {
                plan.annotate(by, SCHEME, "internal");
                plan.forbid(by, INTERNAL, |value| is_false(Some(value)));
            }
            Scheme::Public => {
                plan.annotate(by, SCHEME, "internet-facing");
                plan.forbid(by, INTERNAL, |value| is_true(Some(value)));
            }
        }
    }
    let targets = lower_targets(balancer, plan, auto_mode);
    lower_allow(balancer, plan);
    lower_address_type(balancer, plan);
    lower_tls(balancer, plan);
    lower_addresses(balancer, plan);
    if let Some(by) = balancer.proxy_protocol {
        if auto_mode {
            plan.demand(by, attribute_demand(PROXY_ATTRIBUTE, "true"));
        } else {
            plan.annotate(by, PROXY, "*");
        }
        plan.demand(by, Demand::NotUndoneBy(|service| key_that_sets(service, PROXY_ATTRIBUTE, false)));
    }
    if targets == Targets::Ip {
        lower_stickiness(balancer, plan);
    }
    lower_health_check(balancer, targets, plan);
    let joint_port = listeners::lower(balancer, plan);
    if auto_mode {
        for by in undocumented_in_auto_mode(balancer).chain(joint_port) {
            plan.unconfirmed(by, UNDOCUMENTED);
        }
    }
}

/// The targets, and the client's address, which each kind of target keeps in its own way.
fn lower_targets(balancer: &Balancer, plan: &mut Plan, auto_mode: bool) -> Targets {
    let mut targets = targets_from(plan.raw(TYPE), plan.raw(TARGET_TYPE), auto_mode);
    if let Some(stated) = &balancer.targets {
        targets = stated.value;
        plan.annotate(stated.by, TARGET_TYPE, targets.name());
        if targets == Targets::Instance {
            plan.forbid(stated.by, TYPE, |value| value == "nlb-ip");
        }
    }
    if let Some(by) = balancer.nodes.preserve_client_ip {
        match targets {
            Targets::Ip => plan.demand(by, attribute_demand(CLIENT_IP_ATTRIBUTE, "true")),
            Targets::Instance => plan.demand(by, Demand::Local),
        }
        plan.demand(by, Demand::NotUndoneBy(|service| key_that_sets(service, CLIENT_IP_ATTRIBUTE, false)));
    }
    targets
}

/// IPv6, in the Service or in a range, needs a dual-stack load balancer.
fn lower_address_type(balancer: &Balancer, plan: &mut Plan) {
    if let Some(families) = &plan.component.families
        && matches!(families.value, Families::Ipv6 | Families::Dual)
    {
        plan.annotate(families.by, ADDRESS_TYPE, "dualstack");
    } else if let Some(allow) = &balancer.allow
        && allow.value.iter().any(|range| range.value.contains(':'))
    {
        plan.annotate(allow.by, ADDRESS_TYPE, "dualstack");
    }
}

/// Traffic to pods skips kube-proxy, which is what reads `sessionAffinity`.
fn lower_stickiness(balancer: &Balancer, plan: &mut Plan) {
    let Some(sticky) = &plan.component.sticky else { return };
    plan.demand(sticky.by, attribute_demand(STICKY_ATTRIBUTE, "true"));
    plan.demand(sticky.by, attribute_demand("stickiness.type", "source_ip"));
    plan.demand(sticky.by, Demand::NotUndoneBy(|service| key_that_sets(service, STICKY_ATTRIBUTE, false)));
    if balancer.tls.is_some() {
        plan.unconfirmed(sticky.by, "may not keep a client with one pod behind a TLS listener");
    } else if sticky.value.is_some() {
        plan.unconfirmed(sticky.by, "takes no duration for pod targets, so it holds only inside the cluster");
    }
}

fn undocumented_in_auto_mode(balancer: &Balancer) -> impl Iterator<Item = Setting> {
    let check = balancer.health_check.as_ref().map(|stated| &stated.value);
    let times = [
        balancer.idle_timeout.as_ref(),
        check.and_then(|check| check.interval.as_ref()),
        check.and_then(|check| check.timeout.as_ref()),
    ];
    times
        .into_iter()
        .flatten()
        .map(|stated| stated.by)
        .chain(balancer.address.as_ref().map(|stated| stated.by))
}

fn lower_health_check(balancer: &Balancer, targets: Targets, plan: &mut Plan) {
    let Some(check) = balancer.health_check.as_ref().map(|stated| &stated.value) else { return };
    health::lower(check, plan);
    health::lower_timeout(check, 2..=120, plan);
    if targets == Targets::Instance && balancer.nodes.preserve_client_ip.is_some() {
        let tcp = check.protocol.as_ref().filter(|protocol| protocol.value == "tcp");
        plan.cannot_do(
            tcp,
            "cannot tell by TCP which nodes have a local pod",
            "remove `protocol`, or write `targets: ip`",
        );
    }
    // A number is dialled as it stands, on the node or the pod. A port's name is resolved to either.
    if let Some(port) = &check.port {
        let value = match port.value {
            ProbePort::Other(number) => number.to_string(),
            ProbePort::Service(index) => plan.component.ports[index]
                .name
                .as_ref()
                .map_or(health::TRAFFIC_PORT.into(), |name| name.value.to_string()),
        };
        plan.annotate(port.by, HEALTH_PORT, value);
    }
}

pub(super) fn inspect(it: &mut Inspection, auto_mode: bool) {
    let service = it.service;
    inspect_tls_and_groups(it);
    inspect_addresses(it, scheme(service, auto_mode));
    it.load_balancer_ip_not_read("name an Elastic IP or a private address in the annotations");
    it.only_protocols(&[Protocol::Tcp, Protocol::Udp], "an NLB");
    if auto_mode {
        it.ranges_annotation_not_read("EKS Auto Mode");
    } else if !is_selected(service) {
        legacy::warn_if_public(it);
    }
    if it.value(TLS_PORTS) == Some("*") {
        it.bad_value(
            TLS_PORTS,
            "takes no `*` with this controller",
            "list the ports, or remove the key to cover all of them",
        );
    }
    if it.value(TYPE) == Some("nlb-ip") {
        it.bad_value(
            TYPE,
            "has the deprecated value `nlb-ip`",
            "write `external`, and `aws-load-balancer-nlb-target-type: ip`",
        );
    }
    if it.has(SCHEME) && is_true(it.value(INTERNAL)) != (it.value(SCHEME) == Some("internal")) {
        it.excludes(INTERNAL, SCHEME, "they disagree, and the scheme wins", AGREE_ON_SCHEME);
    }
    if ranges_lack_a_group(service, auto_mode) {
        it.ranges_ignored(
            "source ranges are not enforced on a load balancer with no security group",
            "remove `aws-load-balancer-disable-nlb-sg`, or preserve the client IP and let the controller manage the rules",
        );
    }
    if it.value(NAME).is_some_and(|name| !is_valid_name(name)) {
        let help = "use at most 32 letters, digits and inner hyphens, and do not start with `internal-`";
        it.bad_value(NAME, "is not a name that AWS takes", help);
    }
    inspect_address_type(it);
    listeners::inspect(it);
    let targets = targets(service, auto_mode);
    health::inspect_controller(it, targets);
    match targets {
        Targets::Instance => inspect_node_targets(it, auto_mode),
        Targets::Ip => inspect_stickiness(it),
    }
}

fn is_valid_name(name: &str) -> bool {
    name.len() <= 32 && names::dns_label(&name.to_ascii_lowercase()).is_ok() && !name.starts_with("internal-")
}

fn inspect_address_type(it: &mut Inspection) {
    const HELP: &str = "add `aws-load-balancer-ip-address-type: dualstack`";
    let service = it.service;
    if it.value(ADDRESS_TYPE) == Some("dualstack") {
        return;
    }
    if address::stated_families(service).contains(&Family::Ipv6) {
        it.cannot(it.families_field(), "a Service with IPv6 needs a dual-stack load balancer", HELP);
    } else if service.source_ranges().iter().any(|range| range.contains(':')) {
        it.cannot(it.ranges_field(), "IPv6 source ranges need a dual-stack load balancer", HELP);
    } else if address::families(service).contains(&Family::Ipv6) {
        let message =
            "on a dual-stack cluster the Service gets IPv6, and then needs a dual-stack load balancer";
        it.unconfirmed(it.families_field(), message, HELP);
    }
}

fn inspect_node_targets(it: &mut Inspection, auto_mode: bool) {
    let service = it.service;
    it.needs_node_ports("set `aws-load-balancer-nlb-target-type: ip`, or remove the field");
    let by_own_key = [PROXY, PROXY_PORTS].into_iter().find(|key| !auto_mode && it.has(key));
    if let Some(key) = by_own_key.or_else(|| key_that_sets(service, PROXY_ATTRIBUTE, true)) {
        health::inspect_proxy_header(it, key);
    }
}

fn inspect_stickiness(it: &mut Inspection) {
    if it.service.is_sticky() && key_that_sets(it.service, STICKY_ATTRIBUTE, true).is_none() {
        it.cannot(
            Field::spec("sessionAffinity"),
            "with pods as targets, traffic skips kube-proxy and `sessionAffinity` does nothing",
            "put `stickiness.enabled=true,stickiness.type=source_ip` in `aws-load-balancer-target-group-attributes`",
        );
    }
}
