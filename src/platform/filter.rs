//! Whom a controller lets through its load balancer, and the fields of a Service that say so.

use crate::kube::{Field, SOURCE_RANGES_ANNOTATION, Service, ServiceView, list};

/// Whom a controller lets through its load balancer.
#[derive(Clone, Debug)]
pub enum Filter<'s> {
    /// Everyone, whatever the source ranges say.
    Open,
    /// Only clients in these ranges. With no range at all, everyone.
    Ranges(Vec<&'s str>),
    /// The same for each IP family alone, so a family with no range is open.
    RangesByFamily(Vec<&'s str>),
    /// Clients in `ranges`, and those admitted by what the annotation `key` names, such as a security group.
    Elsewhere { key: &'static str, ranges: Vec<&'s str> },
}

impl<'s> Filter<'s> {
    /// What kube-proxy enforces where the controller filters nothing.
    pub fn of_kube_proxy(service: &'s Service) -> Self {
        Filter::RangesByFamily(ranges_in_field(service))
    }
}

/// `spec.loadBalancerSourceRanges`, for a controller that does not read the annotation of that name.
pub fn ranges_in_field(service: &Service) -> Vec<&str> {
    list(&service.spec().load_balancer_source_ranges).iter().map(|range| range.trim()).collect()
}

/// Where the source ranges are written.
pub fn ranges_field(service: &Service) -> Field {
    match list(&service.spec().load_balancer_source_ranges) {
        [] => Field::annotation(SOURCE_RANGES_ANNOTATION),
        _ => Field::spec("loadBalancerSourceRanges"),
    }
}

/// Where the IP families are written.
pub fn families_field(service: &Service) -> Field {
    Field::spec(if service.spec().ip_families.is_some() { "ipFamilies" } else { "ipFamilyPolicy" })
}
