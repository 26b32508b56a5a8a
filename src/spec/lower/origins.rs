//! Maps a field of a lowered Service back to the place in the spec that gave it. Nothing here runs until a
//! rule fires.

use crate::ir::{Component, Exposure, Owner, Pairs, Setting, Spanned};
use crate::kube::Field;
use crate::platform::Demand;
use crate::text::Span;

#[derive(Debug)]
pub struct Origins {
    pub component: Box<Component>,
    pub(super) demands: Vec<(Setting, Demand)>,
}

fn span_of<T>(spanned: &Option<Spanned<T>>) -> Option<Span> {
    spanned.as_ref().map(|spanned| spanned.span)
}

fn in_pairs(pairs: &Pairs, field: &Field) -> Option<Span> {
    let entry = field.key_at(2).map_or(pairs.entries().first(), |key| pairs.entry(key))?;
    Some(if field.on_key { entry.key_span } else { entry.value.span })
}

impl Origins {
    pub fn locate(&self, field: &Field) -> Span {
        self.locate_raw(field)
            .or_else(|| self.in_component(field))
            .or_else(|| self.in_demands(field))
            .unwrap_or(self.component.span)
    }

    pub fn name_span(&self) -> Span {
        let patched = self.component.patch.as_ref().and_then(|patch| patch.at(&["metadata", "name"]));
        patched.map_or(self.component.name.span, |name| name.span)
    }

    /// The place in the patch, `annotations`, `labels` or `class`, which lie over the intent.
    pub(super) fn locate_raw(&self, field: &Field) -> Option<Span> {
        let patched = self.component.patch.as_ref().and_then(|patch| {
            let (span, node, taken) = field.follow(patch);
            // A list or a null replaces all beneath it; a map speaks only for its own keys.
            let replaces = !node.is_map() || (0..taken).any(|step| field.index_at(step).is_some());
            if taken == field.steps.len() || replaces { Some(span) } else { None }
        });
        patched.or_else(|| match field.key_at(1)? {
            "annotations" => in_pairs(&self.component.annotations, field),
            "labels" => in_pairs(&self.component.labels, field),
            "loadBalancerClass" => Some(self.component.exposure.class()?.by.span),
            _ => None,
        })
    }

    fn in_component(&self, field: &Field) -> Option<Span> {
        let component = &self.component;
        match field.key_at(1)? {
            "name" => Some(component.name.span),
            "namespace" => span_of(&component.namespace),
            "selector" => in_pairs(&component.selector, field),
            "ownerReferences" => component.owner.as_deref().map(|owner| in_owner(owner, field)),
            "ports" => self.in_port(field.index_at(2)?, field.key_at(3)),
            "clusterIP" | "clusterIPs" => Some(component.cluster_ips.as_ref()?.by.span),
            "publishNotReadyAddresses" => Some(component.not_ready?.span),
            "sessionAffinity" | "sessionAffinityConfig" => Some(component.sticky.as_ref()?.by.span),
            "ipFamilies" | "ipFamilyPolicy" => Some(component.families.as_ref()?.by.span),
            "externalName" | "loadBalancerSourceRanges" => match &component.exposure {
                Exposure::ExternalName(host) => Some(host.span),
                Exposure::LoadBalancer(balancer) => {
                    Some(balancer.allow.as_ref()?.value.get(field.index_at(2)?)?.span)
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn in_port(&self, index: usize, key: Option<&str>) -> Option<Span> {
        let port = self.component.ports.get(index)?;
        let exact = match key {
            Some("name") => span_of(&port.name),
            Some("targetPort") => span_of(&port.target),
            Some("appProtocol") => span_of(&port.app_protocol),
            Some("nodePort") => {
                let node_ports = &self.component.exposure.node_access()?.node_ports;
                node_ports.binary_search_by_key(&index, |(of, _)| *of).ok().map(|at| node_ports[at].1.span)
            }
            _ => None,
        };
        Some(exact.unwrap_or(port.number.span))
    }

    fn in_demands(&self, field: &Field) -> Option<Span> {
        let gave_it =
            |demand: &Demand| written_field(demand).is_some_and(|written| field.is_within(&written));
        self.demands.iter().find(|(_, demand)| gave_it(demand)).map(|(by, _)| by.span)
    }
}

fn in_owner(owner: &Owner, field: &Field) -> Span {
    match field.key_at(3) {
        Some("apiVersion") => owner.api_version.span,
        Some("kind") => owner.kind.span,
        Some("name") => owner.name.span,
        Some("uid") => owner.uid.span,
        _ => owner.span,
    }
}

/// The field that a demand gives its value. `None` for one that only forbids.
pub fn written_field(demand: &Demand) -> Option<Field> {
    Some(match demand {
        Demand::Type(_) => Field::spec("type"),
        Demand::Headless => Field::spec("clusterIP"),
        Demand::Class(_) => Field::spec("loadBalancerClass"),
        Demand::Local => Field::spec("externalTrafficPolicy"),
        Demand::SourceRanges(_) => Field::spec("loadBalancerSourceRanges"),
        Demand::LoadBalancerIp(_) => Field::spec("loadBalancerIP"),
        Demand::Ports(_) | Demand::OnlyPorts(_) => Field::spec("ports"),
        Demand::Annotation(key, _) | Demand::Attribute(key, ..) => Field::annotation(key),
        Demand::Label(key, _) => label_field(key),
        Demand::Without(..) | Demand::WithoutLabel(..) | Demand::AbsentOr(..) | Demand::NotUndoneBy(_) => {
            return None;
        }
    })
}

pub fn label_field(key: &str) -> Field {
    Field::metadata("labels").within(key)
}
