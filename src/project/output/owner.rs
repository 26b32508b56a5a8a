//! What every companion starts with: its kind, its name, and its Service's namespace and labels.

use super::writer::{Scalar, Slot, Writer};
use crate::ir::{Component, Pairs, RouteObject, Spanned};
use crate::kube::{Service, ServiceView};
use crate::text::Span;

/// A label or an annotation.
pub struct Pair<'a> {
    key: &'a str,
    key_span: Span,
    value: &'a str,
    span: Span,
}

impl<'a> Pair<'a> {
    pub fn new(key: &'a str, value: &'a str, span: Span) -> Self {
        Self { key, key_span: span, value, span }
    }

    pub fn all(pairs: &'a Pairs) -> impl Iterator<Item = Self> {
        pairs.entries().iter().map(|entry| Self {
            key_span: entry.key_span,
            ..Self::new(&entry.key, entry.value.text().unwrap_or_default(), entry.value.span)
        })
    }
}

/// Writes them sorted. Of several with one key, the first counts.
pub fn write_pairs(out: &mut impl Writer, field: &'static str, mut pairs: Vec<Pair>) {
    pairs.sort_by_key(|pair| pair.key);
    pairs.dedup_by_key(|pair| pair.key);
    let Some(first) = pairs.first() else { return };
    out.map(field, first.key_span, |out| {
        for pair in &pairs {
            out.scalar(Slot::Key(pair.key, pair.key_span), Scalar::Text(pair.value), pair.span);
        }
    });
}

/// All of an object that comes before its content.
pub struct Head<'a> {
    api_version: &'static str,
    kind: &'static str,
    name: Spanned<&'a str>,
    /// These lie over the Service's.
    pub labels: Vec<Pair<'a>>,
    pub annotations: Vec<Pair<'a>>,
    pub has_service_labels: bool,
}

impl<'a> Head<'a> {
    pub fn new(api_version: &'static str, kind: &'static str, name: &'a str, span: Span) -> Self {
        Self {
            api_version,
            kind,
            name: Spanned::new(name, span),
            labels: Vec::new(),
            annotations: Vec::new(),
            has_service_labels: true,
        }
    }

    pub fn of_route(api_version: &'static str, object: &'a RouteObject) -> Self {
        let lowered =
            object.lowered().annotations.iter().map(|one| Pair::new(&one.key, &one.value, one.by.span));
        Self {
            labels: Pair::all(&object.labels).chain(Pair::all(&object.gateway.labels)).collect(),
            annotations: lowered
                .chain(Pair::all(&object.annotations))
                .chain(Pair::all(&object.gateway.annotations))
                .collect(),
            ..Self::new(api_version, object.kind_name(), &object.name.value, object.name.span)
        }
    }
}

/// The Service that the companions follow.
pub struct Owner<'a> {
    pub service: &'a Service,
    pub component: &'a Component,
}

impl<'a> Owner<'a> {
    /// The Service's.
    pub fn name(&self) -> Spanned<&'a str> {
        Spanned::new(self.service.name(), self.component.name.span)
    }

    /// Writes nothing for a route that takes any host.
    pub fn hosts(out: &mut impl Writer, field: &'static str, object: &RouteObject) {
        if !object.routes[0].takes_any_host() {
            out.list(field, object.routes[0].host.span, |out| {
                object.by_host().for_each(|routes| out.text_item(&routes[0].host.value, routes[0].host.span));
            });
        }
    }

    pub fn object<W: Writer>(&self, out: &mut W, head: Head<'a>, content: impl FnOnce(&mut W)) {
        let Head { api_version, kind, name, mut labels, annotations, has_service_labels } = head;
        let start = self.component.span;
        labels.extend(
            self.service
                .labels()
                .iter()
                .filter(|_| has_service_labels)
                .map(|(key, value)| Pair::new(key, value, start)),
        );
        out.object(start, |out| {
            out.text("apiVersion", api_version, name.span);
            out.text("kind", kind, name.span);
            out.map("metadata", name.span, |out| {
                out.text("name", name.value, name.span);
                if !self.service.namespace().is_empty() {
                    let span = self.component.namespace.as_ref().map_or(start, |namespace| namespace.span);
                    out.text("namespace", self.service.namespace(), span);
                }
                write_pairs(out, "labels", labels);
                write_pairs(out, "annotations", annotations);
            });
            content(out);
        });
    }
}
