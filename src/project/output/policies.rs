//! The fields of a NetworkPolicy.

use super::owner::{Head, Owner, Pair, write_pairs};
use super::writer::{Scalar, Slot, Writer};
use crate::ir::{Allowance, NetworkPolicy, Source, Spanned};
use crate::kube::{NAMESPACE_NAME_LABEL, ServiceView, StringMap};
use crate::text::Span;

pub(super) fn write(out: &mut impl Writer, owner: &Owner, policy: &NetworkPolicy) {
    let (span, mut head) = (
        policy.span,
        Head::new("networking.k8s.io/v1", "NetworkPolicy", &policy.name.value, policy.name.span),
    );
    head.has_service_labels = policy.is_own;
    owner.object(out, head, |out| {
        out.map("spec", span, |out| {
            selector(out, "podSelector", pairs(&policy.selector, span), span);
            out.list("policyTypes", span, |out| out.text_item("Ingress", span));
            if !policy.rules.is_empty() {
                let namespace = owner.service.namespace();
                out.list("ingress", span, |out| {
                    policy.rules.iter().for_each(|one| rule(out, one, namespace))
                });
            }
        });
    });
}

fn pairs(labels: &StringMap, span: Span) -> Vec<Pair<'_>> {
    labels.iter().map(|(key, value)| Pair::new(key, value, span)).collect()
}

fn selector(out: &mut impl Writer, field: &'static str, labels: Vec<Pair>, span: Span) {
    if labels.is_empty() {
        out.scalar(Slot::Field(field), Scalar::EmptyMap, span);
    } else {
        out.map(field, span, |out| write_pairs(out, "matchLabels", labels));
    }
}

fn rule(out: &mut impl Writer, Allowance { span, sources, ports }: &Allowance, own: &str) {
    if sources.is_empty() && ports.is_empty() {
        return out.scalar(Slot::Item, Scalar::EmptyMap, *span);
    }
    out.item(*span, |out| {
        if !sources.is_empty() {
            out.list("from", *span, |out| sources.iter().for_each(|one| source(out, one, own)));
        }
        if !ports.is_empty() {
            out.list("ports", *span, |out| {
                for (port, protocol) in ports {
                    out.item(*span, |out| {
                        match port.parse() {
                            Ok(number) => out.number("port", number, *span),
                            Err(_) => out.text("port", port, *span),
                        }
                        out.text("protocol", protocol.name(), *span);
                    });
                }
            });
        }
    });
}

/// Pods of the policy's `own` namespace are named without it, so that kustomize can move them together.
fn source(out: &mut impl Writer, &Spanned { ref value, span }: &Spanned<Source>, own: &str) {
    out.item(span, |out| match value {
        Source::Addresses(range) => {
            out.map("ipBlock", span, |out| out.text("cidr", &range.to_string(), span))
        }
        Source::Pods { namespace, labels } => {
            let is_beside = namespace.as_deref() == Some(own);
            if !is_beside {
                let name = namespace.iter().map(|name| Pair::new(NAMESPACE_NAME_LABEL, name, span));
                selector(out, "namespaceSelector", name.collect(), span);
            }
            if is_beside || !labels.is_empty() {
                selector(out, "podSelector", pairs(labels, span), span);
            }
        }
    });
}
