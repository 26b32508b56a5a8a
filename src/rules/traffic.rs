//! The type, the fields that depend on it, traffic policies and session affinity.

use super::Review;
use crate::kube::decode::UNSUPPORTED_VALUE;
use crate::kube::{
    AFFINITIES, CLUSTER_IP, Field, ServiceView, TRAFFIC_POLICIES, TYPES, address, list, names, text,
};
use crate::text::{declare_rules, quoted};

declare_rules! {
    /// A field does not fit the type of the Service.
    ///
    /// For example, the API server refuses a `nodePort` on a ClusterIP Service, and source ranges or a class on
    /// anything but a LoadBalancer. Change the type, or remove the field.
    pub FIELD_DOES_NOT_APPLY = Error("field-does-not-apply");

    /// The API server accepts a field and ignores it.
    ///
    /// It has no meaning for this kind of Service, or for this Kubernetes version. Remove it, or change the
    /// Service so that it applies.
    FIELD_IGNORED = Advice("field-ignored");

    /// An external name is an IP address.
    ///
    /// The API server takes it for a host name made of digits, and cluster DNS does not resolve it. To reach an
    /// address, use a Service with no selector, and an EndpointSlice that lists the address.
    EXTERNAL_NAME_IS_ADDRESS = Broken("external-name-is-address");
}

const LONGEST_AFFINITY: i32 = 86400;

pub fn check(review: &mut Review) {
    let service = review.service;
    let spec = service.spec();
    if service.service_type().eq_ignore_ascii_case("headless") {
        review.report(
            Field::spec("type"),
            UNSUPPORTED_VALUE.says("headless is not a type", "write `clusterIP: None`"),
        );
    } else {
        review.one_of(&UNSUPPORTED_VALUE, || Field::spec("type"), service.service_type(), &TYPES);
    }
    match text(&spec.external_traffic_policy) {
        "" => {}
        policy if service.is_externally_accessible() => review.one_of(
            &UNSUPPORTED_VALUE,
            || Field::spec("externalTrafficPolicy"),
            policy,
            &TRAFFIC_POLICIES,
        ),
        _ => only_for(
            review,
            Field::spec("externalTrafficPolicy"),
            "a NodePort, a LoadBalancer, or a ClusterIP with external IPs",
        ),
    }
    if let Some(policy) = &spec.internal_traffic_policy {
        review.one_of(&UNSUPPORTED_VALUE, || Field::spec("internalTrafficPolicy"), policy, &TRAFFIC_POLICIES);
    }
    if let Some(distribution) = &spec.traffic_distribution {
        match review.cluster.version.traffic_distributions() {
            [] => {
                ignored(review, "trafficDistribution", &format!("by Kubernetes {}", review.cluster.version))
            }
            known => {
                review.one_of(&UNSUPPORTED_VALUE, || Field::spec("trafficDistribution"), distribution, known)
            }
        }
    }
    check_balancer_fields(review);
    check_affinity(review);
    check_ignored_fields(review);
}

pub fn check_external_name(review: &mut Review) {
    let service = review.service;
    let host = text(&service.spec().external_name);
    if service.is_external_name() && !host.contains(':') && address::ip(host.trim_end_matches('.')).is_some()
    {
        let problem = EXTERNAL_NAME_IS_ADDRESS.says(
            format!(
                "the external name {} is an IP address, which cluster DNS does not resolve",
                quoted(host)
            ),
            "write a host name, or use a Service with no selector and an EndpointSlice",
        );
        review.report(Field::spec("externalName"), problem);
    }
}

/// A Service whose type is misspelt gets that one diagnostic, not one for each field that depends on it.
pub fn only_for(review: &mut Review, field: Field, types: &str) {
    let service_type = review.service.service_type();
    if TYPES.contains(&service_type) {
        let message = format!(
            "`{}` applies only to {types}, and this is of type {service_type}",
            field.key_at(2).or(field.key_at(1)).unwrap_or_default()
        );
        review.problems.push(
            FIELD_DOES_NOT_APPLY
                .says(message, "change `type`, or remove it")
                .on(field)
                .in_a_spec("change `expose`, or remove it"),
        );
    }
}

fn check_balancer_fields(review: &mut Review) {
    let service = review.service;
    if !service.is_load_balancer() {
        let fields = [
            ("allocateLoadBalancerNodePorts", service.spec().allocate_load_balancer_node_ports.is_some()),
            ("loadBalancerClass", service.class().is_some()),
        ];
        for (key, _) in fields.into_iter().filter(|&(_, is_set)| is_set) {
            only_for(review, Field::spec(key), "a LoadBalancer");
        }
    } else if let Some((class, Err(reason))) =
        service.class().map(|class| (class, names::qualified_name(class)))
    {
        let problem = UNSUPPORTED_VALUE.says(
            format!("the class {} {reason}", quoted(class)),
            "write a class such as `service.k8s.aws/nlb`, or remove the field",
        );
        review.report(Field::spec("loadBalancerClass"), problem);
    }
}

fn check_affinity(review: &mut Review) {
    let service = review.service;
    if let Some(affinity) = service.spec().session_affinity.as_deref().filter(|affinity| !affinity.is_empty())
    {
        review.one_of(&UNSUPPORTED_VALUE, || Field::spec("sessionAffinity"), affinity, &AFFINITIES);
    }
    if let Some(seconds) = service
        .affinity_timeout()
        .filter(|seconds| service.is_sticky() && !(1..=LONGEST_AFFINITY).contains(seconds))
    {
        let problem = UNSUPPORTED_VALUE.says(
            format!("an affinity timeout of {seconds} seconds is out of range"),
            format!("keep it between 1 second and a day ({LONGEST_AFFINITY})"),
        );
        review
            .report(Field::spec("sessionAffinityConfig").child("clientIP").child("timeoutSeconds"), problem);
    }
}

fn ignored(review: &mut Review, key: &str, reason: &str) {
    review.report(Field::spec(key), FIELD_IGNORED.says(format!("`{key}` is ignored {reason}"), "remove it"));
}

/// The warnings that the API server sends.
fn check_ignored_fields(review: &mut Review) {
    let service = review.service;
    let spec = service.spec();
    let has_external_ips = !list(&spec.external_ips).is_empty();
    if service.is_headless()
        && service.service_type() == CLUSTER_IP
        && review.cluster.version.warns_about_headless_fields()
    {
        let fields = [
            ("externalIPs", has_external_ips),
            ("loadBalancerIP", !text(&spec.load_balancer_ip).is_empty()),
            ("sessionAffinity", service.is_sticky()),
        ];
        for (key, _) in fields.into_iter().filter(|&(_, is_set)| is_set) {
            ignored(review, key, "on a headless Service");
        }
    }
    if service.is_external_name() && has_external_ips {
        ignored(review, "externalIPs", "on an ExternalName Service");
    }
    if !service.is_external_name() && !text(&spec.external_name).is_empty() {
        ignored(review, "externalName", "unless the type is ExternalName");
    }
}
