//! Writes what the intent demands, and checks that the finished Service still has it.

use foldhash::HashSet;

use super::origins::{Origins, label_field, written_field};
use crate::ir::{Exposure, Scheme, Setting};
use crate::kube::{self, Field, PortView, Protocol, Service, ServiceView, address, list, text};
use crate::platform::annotations::{self, key_values};
use crate::platform::reach::{Exposed, Known};
use crate::platform::{Demand, Platforms};
use crate::text::{Diagnostic, Severity, declare_rules, quoted};

declare_rules! {
    /// An annotation, a patch or another setting undoes a key such as `expose` or `allow`.
    ///
    /// `expose: private` beside an annotation that makes the load balancer public would look safe in review and
    /// be open in the cluster. Remove one of the two. To write the annotations yourself, use
    /// `expose: loadBalancer`, which says neither public nor private.
    pub INTENT_CONTRADICTED = Error("intent-contradicted");
}

/// A raw annotation is never replaced: [`verify`] reports it if it differs.
pub fn write(demand: &Demand, service: &mut Service) {
    let spec = service.spec.get_or_insert_default();
    let annotations = &mut service.metadata.annotations;
    match demand {
        Demand::Type(_) | Demand::Ports(_) | Demand::OnlyPorts(_) => {}
        Demand::Without(..) | Demand::WithoutLabel(..) | Demand::AbsentOr(..) | Demand::NotUndoneBy(_) => {}
        Demand::Headless => spec.cluster_ip = Some(kube::NONE.into()),
        Demand::Class(class) => spec.load_balancer_class = class.map(Into::into),
        Demand::Local => spec.external_traffic_policy = Some("Local".into()),
        Demand::SourceRanges(ranges) => spec.load_balancer_source_ranges = Some(ranges.clone()),
        Demand::LoadBalancerIp(ip) => spec.load_balancer_ip = Some(ip.clone()),
        Demand::Label(key, value) => {
            service
                .metadata
                .labels
                .get_or_insert_default()
                .entry(key.clone())
                .or_insert_with(|| value.clone());
        }
        Demand::Annotation(key, value) => {
            annotations.get_or_insert_default().entry(key.clone()).or_insert_with(|| value.clone());
        }
        Demand::Attribute(key, name, value) => {
            let attributes = annotations.get_or_insert_default().entry(key.clone()).or_default();
            if !key_values(attributes).any(|(present, _)| present == *name) {
                let comma = if attributes.trim().is_empty() { "" } else { "," };
                *attributes = format!("{}{comma}{name}={value}", attributes.trim());
            }
        }
    }
}

/// The field that undoes a demand, if one does.
fn undoing_field(demand: &Demand, service: &Service) -> Option<Field> {
    match demand {
        _ if is_met(demand, service) => None,
        Demand::Without(key, _) => Some(Field::annotation(key)),
        Demand::WithoutLabel(key, _) => Some(label_field(key)),
        Demand::AbsentOr(key, _) => Some(Field::annotation(key)),
        Demand::NotUndoneBy(find) => find(service).map(Field::annotation),
        _ => written_field(demand),
    }
}

/// Whether the controller takes the value that is written for the one that is wanted.
fn means(key: &str, written: &str, wanted: &str) -> bool {
    let takes_it = |row: &annotations::Row| row.kind != annotations::Kind::Text && row.kind.accepts(written);
    written == wanted
        || (written.eq_ignore_ascii_case(wanted)
            && annotations::lookup(key).is_some_and(|known| known.rows.iter().all(takes_it)))
}

fn is_met(demand: &Demand, service: &Service) -> bool {
    match demand {
        Demand::Type(service_type) => service.service_type() == *service_type,
        Demand::Headless => service.is_headless(),
        Demand::Class(class) => service.class() == *class,
        Demand::Local => service.is_local(),
        Demand::SourceRanges(ranges) => {
            let networks = |ranges: &[String]| {
                address::admitted(&ranges.iter().map(|range| range.trim()).collect::<Vec<_>>())
            };
            networks(list(&service.spec().load_balancer_source_ranges)) == networks(ranges)
        }
        Demand::LoadBalancerIp(ip) => text(&service.spec().load_balancer_ip) == ip,
        Demand::Ports(numbers) => {
            let tcp_ports = service.ports().iter().filter(|port| port.protocol() == Protocol::Tcp);
            let present: HashSet<i32> = tcp_ports.map(|port| port.port).collect();
            numbers.iter().all(|number| present.contains(number))
        }
        Demand::OnlyPorts(numbers) => {
            let allowed: HashSet<i32> = numbers.iter().copied().collect();
            service.ports().iter().all(|port| allowed.contains(&port.port))
        }
        Demand::Annotation(key, value) => {
            service.annotation(key).is_some_and(|written| means(key, written, value))
        }
        Demand::AbsentOr(key, value) => {
            service.annotation(key).is_none_or(|written| means(key, written, value))
        }
        Demand::Label(key, value) => service.labels().get(key) == Some(value),
        Demand::WithoutLabel(key, value) => service.labels().get(key) != Some(value),
        Demand::NotUndoneBy(find) => find(service).is_none(),
        Demand::Attribute(key, name, value) => {
            let attributes = key_values(service.annotation(key).unwrap_or_default());
            attributes
                .filter(|(present, _)| present == name)
                .last()
                .is_some_and(|(_, written)| written == value)
        }
        Demand::Without(key, undoes) => !service.annotation(key).is_some_and(undoes),
    }
}

pub fn verify(service: &Service, origins: &Origins, platforms: Platforms, diagnostics: &mut Vec<Diagnostic>) {
    let mut undone: Vec<(Setting, Field)> = origins
        .demands
        .iter()
        .filter_map(|(by, demand)| Some((*by, undoing_field(demand, service)?)))
        .collect();
    undone.dedup_by(|(by, field), (earlier_by, earlier)| by.span == earlier_by.span && field.is(earlier));
    if undone.is_empty() && !diagnostics.iter().any(Diagnostic::is_error) {
        undone.extend(undone_in_effect(service, origins, platforms));
    }
    let class = origins.component.exposure.class();
    for (by, field) in undone {
        let pairs = if field.key_at(1) == Some("labels") { service.labels() } else { service.annotations() };
        let culprit = match field.key_at(2) {
            Some(key) => match pairs.get(key) {
                Some(value) => format!("{} set to {}", quoted(key), quoted(value)),
                None => format!("removing {}", quoted(key)),
            },
            None if class.is_some_and(|class| Some(class.by.span) == origins.locate_raw(&field)) => {
                "`class`".into()
            }
            None => format!("the patch of `{}`", field.spelling),
        };
        let help = if is_public_setting(origins, by) {
            "remove it if the load balancer is meant to be public, or else change `expose`".into()
        } else {
            format!("remove it, so that `{}` holds", by.name)
        };
        let problem = INTENT_CONTRADICTED.says(format!("{culprit} undoes `{}`", by.name), help);
        diagnostics
            .push(problem.at(origins.locate_raw(&field).unwrap_or(by.span)).beside(by.span, "the intent"));
    }
}

/// Whether the setting is `expose: public`, so that removing what undoes it would open the Service.
fn is_public_setting(origins: &Origins, by: Setting) -> bool {
    let Exposure::LoadBalancer(balancer) = &origins.component.exposure else { return false };
    balancer.scheme.as_ref().is_some_and(|scheme| scheme.value == Scheme::Public && scheme.by.name == by.name)
}

/// Asks who can reach the finished Service. That finds what undoes the intent only by how the controller reads
/// the whole of it.
fn undone_in_effect(service: &Service, origins: &Origins, platforms: Platforms) -> Option<(Setting, Field)> {
    let known = Known::platform(platforms.balancer);
    let undone_setting = |service: &Service| match &origins.component.exposure {
        Exposure::Cluster => {
            let by = origins.component.exposed_by?;
            let exposed = Exposed::of(service, known);
            // With no platform, an annotation is the only way to state it. The rule's warning stands.
            let is_opened = exposed.opened_by.is_some() && platforms.balancer.is_some();
            if exposed.has_balancer() || is_opened { Some(by) } else { None }
        }
        Exposure::LoadBalancer(balancer) => {
            let exposed = Exposed::of(service, known);
            let is_open = exposed.ranges.is_empty() || exposed.decided_by.is_some();
            match (&balancer.scheme, &balancer.allow) {
                (Some(scheme), _) if exposed.contradicts(scheme.value, known.platform, service) => {
                    Some(scheme.by)
                }
                (_, Some(allow)) if is_open => Some(allow.by),
                _ => None,
            }
        }
        Exposure::Headless | Exposure::ExternalName(_) | Exposure::Node(_) => None,
    };
    let by = undone_setting(service)?;
    let is_raw = |key: &&String| {
        annotations::lookup(key).is_some() && origins.locate_raw(&Field::annotation(key)).is_some()
    };
    let raw_keys: Vec<&String> = service.annotations().keys().rev().filter(is_raw).collect();
    // The culprit is the raw annotation at which the intent holds again, if they are taken away in order.
    let counts = Vec::from_iter(1..=raw_keys.len());
    let culprit = counts.partition_point(|&count| {
        let mut without = service.clone();
        for key in &raw_keys[..count] {
            without.metadata.annotations.get_or_insert_default().remove(*key);
        }
        undone_setting(&without).is_some()
    });
    if let Some(key) = raw_keys.get(culprit) {
        return Some((by, Field::annotation(key)));
    }
    // If it is none of them, a patch asks for another address, or a class selects another controller.
    let address = Field::spec("loadBalancerIP");
    let is_address = service.class().is_none() && origins.locate_raw(&address).is_some();
    Some((by, if is_address { address } else { Field::spec("loadBalancerClass") }))
}

/// The error of an `allow` that leaves an IP family open.
pub fn open_family(service: &Service, origins: &Origins, platforms: Platforms) -> Option<Diagnostic> {
    let Exposure::LoadBalancer(balancer) = &origins.component.exposure else { return None };
    balancer.allow.as_ref()?;
    // With no platform and no family named, the cluster may well be IPv6 only. So the rule's finding stands, which can
    // be ignored.
    if platforms.balancer.is_none() && service.spec().ip_family_policy.is_none() {
        return None;
    }
    let found = Exposed::of(service, Known::platform(platforms.balancer)).open_family_problem(service)?;
    let mut problem = found.problem.with_severity(Severity::Error);
    problem.help = found.spec_help?;
    Some(problem.at(origins.locate(&found.field)).in_field(found.field))
}
