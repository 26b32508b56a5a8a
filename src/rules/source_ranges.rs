//! Source ranges: what the API server takes, and whom they let in.

use super::Review;
use super::addresses::check_spelling;
use super::traffic::only_for;
use crate::kube::address::Family;
use crate::kube::{
    Field, SOURCE_RANGES_ANNOTATION, Service, ServicePort, ServiceView, address, comma_list, list,
};
use crate::platform::filter::ranges_field;
use crate::platform::reach::{Exposed, Reach};
use crate::platform::usual_ports;
use crate::text::{declare_rules, quoted};

declare_rules! {
    /// A source range is not a CIDR.
    ///
    /// Write one range such as `203.0.113.0/24` for each item of the list. In a manifest a single host needs
    /// its `/32`.
    INVALID_SOURCE_RANGE = Error("invalid-source-range");

    /// `loadBalancerSourceRanges` and the `load-balancer-source-ranges` annotation list different ranges.
    ///
    /// The field wins, and the annotation misleads whoever reads it. Remove the annotation.
    SOURCE_RANGES_DIFFER = Advice("source-ranges-differ");

    /// One source range lets everyone in, so the others are pointless.
    ///
    /// Remove `0.0.0.0/0` or `::/0` to filter, or remove the others to show that the load balancer is open.
    SOURCE_RANGES_ALLOW_ALL = Exposed("source-ranges-allow-all");

    /// A public load balancer or gateway opens a datastore's port to everyone.
    ///
    /// Scanners find the usual ports of databases and caches within minutes. Make the load balancer private, or
    /// list who may connect in `allow` or `loadBalancerSourceRanges`. A load balancer that is not stated to be
    /// private counts as public, as it is on most clouds.
    pub PUBLIC_DATASTORE = Exposed("public-datastore");

    /// A port for metrics is on a public load balancer.
    ///
    /// A load balancer serves every port of its Service, so anyone can read the metrics. Prometheus needs no load
    /// balancer: move the port to a second Service with the same selector, or list who may connect. The port is the
    /// one in a spec's `scrape`, or else one named `metrics` or `pprof`. It is only `advice` where nothing shows that
    /// the load balancer is public.
    pub(super) SCRAPED_PORT_PUBLIC = Exposed("scraped-port-public");
}

/// Where the range at `index` of those in force is written.
fn range_field(service: &Service, index: usize) -> Field {
    match list(&service.spec().load_balancer_source_ranges) {
        [] => Field::annotation(SOURCE_RANGES_ANNOTATION),
        _ => Field::spec("loadBalancerSourceRanges").index(index),
    }
}

/// The server's errors have a capital L here, and its warnings do not.
fn as_in_errors(field: Field) -> Field {
    let spelling = field.spelling.replace("spec.load", "spec.Load");
    field.spelt(spelling)
}

pub fn check(review: &mut Review) {
    let service = review.service;
    if list(&service.spec().load_balancer_source_ranges).is_empty()
        && service.annotation(SOURCE_RANGES_ANNOTATION).is_none()
    {
        return;
    }
    if !service.is_load_balancer() {
        only_for(review, as_in_errors(ranges_field(service)), "a LoadBalancer");
    }
    for (index, range) in service.source_ranges().into_iter().enumerate() {
        let Some(parsed) = address::range(range) else {
            let help = match address::ip(range) {
                Some(ip) => {
                    format!("write `{range}/{}` for the one host", if ip.value.is_ipv4() { 32 } else { 128 })
                }
                None if range.contains([' ', ',', ';']) => "write each range as an item of its own".into(),
                None => "write a range such as `203.0.113.0/24`".into(),
            };
            review.report(
                as_in_errors(range_field(service, index)),
                INVALID_SOURCE_RANGE.says(format!("{} is not a CIDR", quoted(range)), help),
            );
            continue;
        };
        check_spelling(review, range, &parsed, true, || range_field(service, index));
    }
}

pub fn check_exposure(review: &mut Review, exposed: &Exposed) {
    let service = review.service;
    let ranges = service.source_ranges();
    let annotated: Vec<&str> =
        comma_list(service.annotation(SOURCE_RANGES_ANNOTATION).unwrap_or_default()).collect();
    if !annotated.is_empty()
        && annotated != ranges
        && address::admitted(&annotated) != address::admitted(&ranges)
    {
        let problem = SOURCE_RANGES_DIFFER.says(
            "the source-ranges annotation differs from the field, and the field wins",
            "remove the annotation",
        );
        review.problems.push(
            problem
                .on(Field::annotation(SOURCE_RANGES_ANNOTATION))
                .beside(Field::spec("loadBalancerSourceRanges"), "these are in force"),
        );
    }
    let networks: Vec<_> = ranges
        .iter()
        .enumerate()
        .filter_map(|(index, range)| Some((index, address::range(range)?.value)))
        .collect();
    for family in Family::BOTH {
        let mut listed = networks.iter().filter(|(_, network)| Family::of(network.addr()) == family);
        if let Some((index, all)) = listed.clone().find(|(_, network)| network.prefix_len() == 0)
            && listed.any(|(_, network)| network.prefix_len() > 0)
        {
            let problem = SOURCE_RANGES_ALLOW_ALL.says(
                format!("`{all}` lets everyone in, so the other ranges filter nothing"),
                format!("remove `{all}`, or remove the others"),
            );
            review.report(range_field(service, *index), problem);
        }
    }
    review.problems.extend(exposed.opening_problems(service));
    review.problems.extend(exposed.open_family_problem(service));
    if exposed.counts_as_public && exposed.admits_everyone() {
        check_datastores(review);
        check_metrics(review, exposed.reach == Reach::Public);
    }
}

/// A load balancer that has only such ports is there for them.
fn check_metrics(review: &mut Review, is_shown_public: bool) {
    let is_for_metrics = |port: &ServicePort| {
        let mut words = port.name.iter().flat_map(|name| name.split('-'));
        words.any(|word| matches!(word, "metrics" | "prometheus" | "prom" | "pprof"))
    };
    let ports = review.service.ports();
    if ports.iter().all(is_for_metrics) {
        return;
    }
    for (index, port) in ports.iter().enumerate().filter(|(_, port)| is_for_metrics(port)) {
        let message = format!(
            "the load balancer opens the port {} to everyone",
            quoted(port.name.as_deref().unwrap_or_default())
        );
        let problem =
            SCRAPED_PORT_PUBLIC.says(message, "move it to a second Service that has only a cluster IP");
        review.report(
            Field::port(index).child("name"),
            if is_shown_public { problem } else { problem.into_advice() },
        );
    }
}

fn check_datastores(review: &mut Review) {
    for (index, port) in review.service.ports().iter().enumerate() {
        let Some(datastore) = usual_ports::datastore(port) else { continue };
        let message = format!("port {} opens {datastore} to everyone", port.port);
        let found = PUBLIC_DATASTORE
            .says(message, "make the load balancer private, or set `loadBalancerSourceRanges`")
            .on(Field::port(index).child("port"));
        review.problems.push(found.in_a_spec("write `expose: private`, or list who may connect in `allow`"));
    }
}
