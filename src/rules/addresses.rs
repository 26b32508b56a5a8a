//! Cluster IPs, IP families, external IPs and external names.

use std::net::IpAddr;

use ipnet::{IpAdd, IpNet};

use super::Review;
use super::traffic::FIELD_DOES_NOT_APPLY;
use crate::kube::address::{self, Oddity, Parsed};
use crate::kube::decode::UNSUPPORTED_VALUE;
use crate::kube::{Field, IP_FAMILIES, IP_FAMILY_POLICIES, NONE, ServiceView, defaults, list, names, text};
use crate::text::{Help, Remedy, Severity, declare_rules, quoted};

declare_rules! {
    /// `clusterIP` or `clusterIPs` is malformed.
    ///
    /// Each is an IP address, or `None` alone for a headless Service. `clusterIPs` starts with `clusterIP` and
    /// has at most one address of each family.
    INVALID_CLUSTER_IP = Error("invalid-cluster-ip");

    /// A cluster IP is not a usable address of the cluster's Service range.
    ///
    /// It is outside the range, or is the range's network or broadcast address. Pick another, or leave it out
    /// and the server picks one. This is checked only if you give the range, with `cluster.serviceCIDRs` or
    /// `--service-cidr`.
    CLUSTER_IP_OUT_OF_RANGE = Error("cluster-ip-out-of-range");

    /// A cluster IP is asked for twice.
    ///
    /// Cluster IPs are shared by all namespaces, and the first address of the primary Service range belongs to
    /// the API server's own Service. Pick another, or leave it out and the server picks one.
    pub(super) CLUSTER_IP_TAKEN = Error("cluster-ip-taken");

    /// The IP families do not fit their policy, the addresses or the cluster.
    ///
    /// Two `ipFamilies` need `ipFamilyPolicy: PreferDualStack` or `RequireDualStack`, and must be in the same
    /// order as `clusterIPs`. If you give the cluster's Service ranges, with `cluster.serviceCIDRs` or
    /// `--service-cidr`, each family must have one.
    INVALID_IP_FAMILY = Error("invalid-ip-family");

    /// An external IP is malformed or reserved.
    ///
    /// Each item of `externalIPs` must be an IP address that clients can reach. The API server refuses
    /// unspecified (`0.0.0.0`), loopback (`127.0.0.1`) and link-local (`169.254.0.1`) addresses.
    INVALID_EXTERNAL_IP = Error("invalid-external-ip");

    /// `externalIPs` is deprecated.
    ///
    /// It lets anyone who may create a Service take the traffic for any address, so Kubernetes deprecates it from
    /// 1.36, and kube-proxy is to stop serving it. Use a load balancer, a node port or a Gateway.
    EXTERNAL_IPS_DEPRECATED = Advice("external-ips-deprecated");

    /// `externalName` is missing or is not a host name.
    ///
    /// An ExternalName Service is only a DNS alias. Write a lower-case host name with no scheme, port or
    /// wildcard, such as `db.example.com`. It may end in a dot.
    INVALID_EXTERNAL_NAME = Error("invalid-external-name");

    /// An address or range is spelt in an ambiguous or unusual way.
    ///
    /// Programs disagree on what such an address means, so the API server warns of leading zeros, IPv4 in IPv6
    /// form, bits set beyond a prefix length, and IPv6 that is not in its canonical form. From Kubernetes 1.36
    /// it refuses all but the last. Up to 1.32 it also warns of spaces around a source range, and of a
    /// `loadBalancerIP` that is no address. Write the form that the help gives.
    ADDRESS_SPELLING = Advice("address-spelling");
}

/// Reports an odd spelling. `validated` says whether the server would refuse a malformed value in this field.
pub fn check_spelling<T: ToString>(
    review: &mut Review,
    written: &str,
    parsed: &Parsed<T>,
    validated: bool,
    field: impl FnOnce() -> Field,
) {
    let Some(oddity) = parsed.oddity else { return };
    let refused = validated && oddity.is_ambiguous() && review.cluster.version.refuses_ambiguous_addresses();
    let mut help = format!("write `{}`", parsed.value.to_string());
    if let (Oddity::HostBits, Some((host, _))) = (oddity, written.split_once('/')) {
        help += &format!(
            " for the network, or `{host}/{}` for the one host",
            if host.contains(':') { 128 } else { 32 }
        );
    }
    let problem = ADDRESS_SPELLING.says(format!("{} {}", quoted(written), oddity.describe()), help);
    review.report(field(), problem.with_severity(if refused { Severity::Error } else { Severity::Warning }));
}

/// The server names `clusterIPs` even where the user wrote `clusterIP`.
pub fn cluster_ip_field(service: &impl ServiceView, index: usize) -> Field {
    let written = if list(&service.spec().cluster_ips).is_empty() {
        Field::spec("clusterIP")
    } else {
        Field::spec("clusterIPs").item(index)
    };
    written.spelt("spec.clusterIPs")
}

fn indexed_cluster_ip(review: &Review, index: usize) -> Field {
    cluster_ip_field(review.service, index).spelt(format!("spec.clusterIPs[{index}]"))
}

pub fn check(review: &mut Review) {
    if review.service.is_external_name() {
        check_external_name(review);
    } else {
        check_cluster_ips(review);
        check_families(review);
    }
    check_external_ips(review);
    check_load_balancer_ip(review);
    check_spaces_around_ranges(review);
}

fn check_external_ips(review: &mut Review) {
    let external_ips = list(&review.service.spec().external_ips);
    if !external_ips.is_empty() && review.cluster.version.deprecates_external_ips() {
        let message = "`externalIPs` is deprecated from Kubernetes 1.36";
        let help = "use a load balancer, a node port or a Gateway";
        review.report(Field::spec("externalIPs"), EXTERNAL_IPS_DEPRECATED.says(message, help));
    }
    for (index, written) in external_ips.iter().enumerate() {
        let field = || Field::spec("externalIPs").index(index);
        let Some(ip) = address::ip(written) else {
            review.report(
                field(),
                INVALID_EXTERNAL_IP.says(
                    format!("{} is not an IP address", quoted(written)),
                    "write one such as `203.0.113.7`",
                ),
            );
            continue;
        };
        match reserved_kind(ip.value) {
            Some(kind) => review.report(
                field(),
                INVALID_EXTERNAL_IP.says(
                    format!("{} is {kind} address", quoted(written)),
                    "write an address that routes to a node",
                ),
            ),
            None => check_spelling(review, written, &ip, true, field),
        }
    }
}

/// The server takes any text here.
fn check_load_balancer_ip(review: &mut Review) {
    let written = text(&review.service.spec().load_balancer_ip);
    if written.is_empty() {
        return;
    }
    let field = || Field::spec("loadBalancerIP");
    if let Some(ip) = address::ip(written) {
        check_spelling(review, written, &ip, false, field);
    } else if review.cluster.version.warns_about_unparsed_addresses() {
        let message = format!("{} is not an IP address", quoted(written));
        review
            .report(field(), ADDRESS_SPELLING.says(message, "write one such as `203.0.113.7`, or remove it"));
    }
}

fn check_spaces_around_ranges(review: &mut Review) {
    if !review.cluster.version.warns_about_unparsed_addresses() {
        return;
    }
    for (index, written) in list(&review.service.spec().load_balancer_source_ranges).iter().enumerate() {
        let trimmed = written.trim();
        if trimmed != written && address::range(trimmed).is_some() {
            let message = format!("the range {} has spaces around it", quoted(trimmed));
            let field = Field::spec("loadBalancerSourceRanges").index(index);
            review.report(field, ADDRESS_SPELLING.says(message, "remove the spaces"));
        }
    }
}

fn reserved_kind(ip: IpAddr) -> Option<&'static str> {
    let is_link_local = match ip {
        IpAddr::V4(v4) => v4.is_link_local() || v4.octets()[..3] == [224, 0, 0],
        IpAddr::V6(v6) => v6.is_unicast_link_local() || v6.segments()[0] & 0xff0f == 0xff02,
    };
    if ip.is_unspecified() {
        Some("the unspecified")
    } else if ip.is_loopback() {
        Some("a loopback")
    } else if is_link_local {
        Some("a link-local")
    } else {
        None
    }
}

fn check_external_name(review: &mut Review) {
    let service = review.service;
    let spec = service.spec();
    let host = text(&spec.external_name);
    if let Err(reason) = names::dns_subdomain(host.strip_suffix('.').unwrap_or(host)) {
        let message = if host.is_empty() {
            "an ExternalName Service needs `externalName`".into()
        } else {
            format!("the external name {} {reason}", quoted(host))
        };
        review.report(
            Field::spec("externalName"),
            INVALID_EXTERNAL_NAME.says(
                message,
                "write a lower-case host name such as `db.example.com`, with no scheme or port",
            ),
        );
    }
    let mut misplaced = Vec::new();
    if !service.cluster_ips().is_empty() {
        misplaced.push(cluster_ip_field(service, 0));
    }
    if !list(&spec.ip_families).is_empty() {
        misplaced.push(Field::spec("ipFamilies"));
    }
    if spec.ip_family_policy.is_some() {
        misplaced.push(Field::spec("ipFamilyPolicy"));
    }
    for field in misplaced {
        let message = format!(
            "an ExternalName Service has no address, so it takes no `{}`",
            field.key_at(1).unwrap_or_default()
        );
        review.report(field, FIELD_DOES_NOT_APPLY.says(message, "remove it"));
    }
}

fn check_cluster_ips(review: &mut Review) {
    let service = review.service;
    let (ips, single) = (service.cluster_ips(), text(&service.spec().cluster_ip));
    let mut invalid = |index, message: &str, help: &str| {
        review.report(cluster_ip_field(service, index), INVALID_CLUSTER_IP.says(message, help))
    };
    match ips {
        [] => return,
        [first, ..] if single.is_empty() || first != single => invalid(
            0,
            "`clusterIPs` must start with the value of `clusterIP`",
            &format!("write `clusterIP: {first}`"),
        ),
        [first, _, ..] if first == NONE => {
            invalid(1, "`None` must stand alone in `clusterIPs`", "remove the other entries")
        }
        [_, _, _, ..] => invalid(2, "there are more than two cluster IPs", "keep one of each family"),
        _ => {}
    }
    if service.is_headless() && service.has_node_ports() {
        let problem = FIELD_DOES_NOT_APPLY.says(
            format!("a {} Service cannot be headless", service.service_type()),
            "remove `clusterIP: None`, or the type",
        );
        review.report(indexed_cluster_ip(review, 0), problem);
    }
    let mut families = Vec::new();
    for (index, written) in ips.iter().enumerate().filter(|&(index, written)| index > 0 || written != NONE) {
        let field = indexed_cluster_ip(review, index);
        let Some(ip) = address::ip(written) else {
            let help = if written.eq_ignore_ascii_case(NONE) && index == 0 {
                Help::new("write `None`", Remedy::respell(written, NONE))
            } else {
                "write an IP address, or remove it and the server picks one".into()
            };
            review.report(
                field,
                INVALID_CLUSTER_IP.says(format!("{} is not an IP address", quoted(written)), help),
            );
            continue;
        };
        check_spelling(review, written, &ip, true, || field.clone());
        let family = address::family(ip.value);
        families.push(family);
        if let Some(stated) = list(&service.spec().ip_families)
            .get(index)
            .filter(|stated| IP_FAMILIES.contains(&stated.as_str()) && *stated != family)
        {
            let problem = INVALID_IP_FAMILY.says(
                format!("{} is not an {stated} address", quoted(written)),
                "put `ipFamilies` and `clusterIPs` in the same order",
            );
            review
                .problems
                .push(problem.on(field).beside(Field::spec("ipFamilies").index(index), "its family"));
        }
    }
    if matches!(families.as_slice(), [first, second] if first == second) {
        review.report(
            cluster_ip_field(service, 1),
            INVALID_CLUSTER_IP.says("both cluster IPs are of one family", "keep one of each family"),
        );
    }
}

fn check_families(review: &mut Review) {
    let spec = review.service.spec();
    let families = list(&spec.ip_families);
    for (index, family) in families.iter().enumerate() {
        let field = || Field::spec("ipFamilies").index(index);
        review.one_of(&UNSUPPORTED_VALUE, field, family, &IP_FAMILIES);
        if families[..index.min(2)].contains(family) {
            review.report(
                field(),
                INVALID_IP_FAMILY.says(format!("{} is listed twice", quoted(family)), "remove it"),
            );
        }
    }
    if let Some(policy) = &spec.ip_family_policy {
        review.one_of(&UNSUPPORTED_VALUE, || Field::spec("ipFamilyPolicy"), policy, &IP_FAMILY_POLICIES);
    }
}

/// What the server checks as it hands out the addresses of a new Service.
pub fn check_allocation(review: &mut Review) {
    let (service, cluster) = (review.service, review.cluster);
    if service.is_external_name() {
        return;
    }
    let spec = service.spec();
    let (families, default_policy) = (list(&spec.ip_families), defaults::family_policy(service));
    let policy = spec.ip_family_policy.as_deref().unwrap_or(default_policy);
    if policy == "SingleStack" && (families.len() == 2 || service.cluster_ips().len() == 2) {
        let written = if spec.ip_family_policy.is_some() {
            "ipFamilyPolicy"
        } else if families.len() == 2 {
            "ipFamilies"
        } else {
            "clusterIPs"
        };
        let problem = INVALID_IP_FAMILY.says(
            "two IP families need a dual-stack policy",
            "write `ipFamilyPolicy: PreferDualStack` or `RequireDualStack`",
        );
        review.report(Field::spec(written).spelt("spec.ipFamilyPolicy"), problem);
    }
    // A headless Service with no selector needs nothing of the cluster's ranges.
    if cluster.service_cidrs.is_empty() || default_policy != "SingleStack" {
        return;
    }
    let lacks = |family: &str| {
        INVALID_IP_FAMILY.says(
            format!("the cluster has no {family} Service range"),
            "use a family that the cluster has, or only prefer dual-stack",
        )
    };
    let missing = IP_FAMILIES.into_iter().find(|family| cluster.range_of(family).is_none());
    if let Some(missing) = missing {
        if policy == "RequireDualStack" {
            review.report(Field::spec("ipFamilyPolicy"), lacks(missing));
        }
        for (index, family) in families.iter().enumerate() {
            if family == missing {
                review.report(Field::spec("ipFamilies").index(index), lacks(missing));
            }
        }
    }
    for (index, written) in service.cluster_ips().iter().enumerate() {
        let Some(Parsed { value: ip, .. }) = address::ip(written) else { continue };
        match cluster.range_of(address::family(ip)) {
            Some(range) => check_in_range(review, index, ip, range),
            None if index >= families.len() => {
                review.report(indexed_cluster_ip(review, index), lacks(address::family(ip)))
            }
            None => {}
        }
    }
}

fn check_in_range(review: &mut Review, index: usize, ip: IpAddr, range: &IpNet) {
    let after_start = |offset: u32| match range.network() {
        IpAddr::V4(start) => IpAddr::V4(start.saturating_add(offset)),
        IpAddr::V6(start) => IpAddr::V6(start.saturating_add(u128::from(offset))),
    };
    let (field, version) = (cluster_ip_field(review.service, index), review.cluster.version);
    let help = "pick another, or leave it out and the server picks one";
    let is_primary_range = review.cluster.service_cidrs.first() == Some(range);
    if is_primary_range && ip == after_start(1) && !review.service.is_api_server() {
        let message = format!("cluster IP {ip} belongs to default/kubernetes");
        return review.report(field, CLUSTER_IP_TAKEN.says(message, help));
    }
    let reason = if !range.contains(&ip) {
        format!("is outside the Service range {range}")
    } else if ip == range.network() || (ip.is_ipv4() && ip == range.broadcast()) {
        format!("is the network or broadcast address of {range}")
    } else if ip.is_ipv6() && version.limits_pinned_ipv6_offset() && ip > after_start(0xffff) {
        format!(
            "is past the first 65,536 addresses of {range}, which are all that Kubernetes {version} hands out"
        )
    } else {
        return;
    };
    review.report(field, CLUSTER_IP_OUT_OF_RANGE.says(format!("cluster IP {ip} {reason}"), help));
}
