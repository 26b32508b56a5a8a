//! Finds the guards that a spec states for a route, and that the route does not get or its controller does not read.

use foldhash::HashSet;

use crate::ir::{Gateway, GatewayKind, Pairs, RouteObject};
use crate::platform::guards::{self, Guard};
use crate::spec::read::Reader;
use crate::spec::scope::Scope;
use crate::spec::stack;
use crate::spec::template::source_of;
use crate::text::yaml::{Entry, Node, Text, Value};
use crate::text::{Diagnostic, Span, declare_rules, quoted};

declare_rules! {
    /// A setting of a route or a gateway is dropped, because its template gives null or nothing.
    ///
    /// Without `path`, `exact` or a header a route takes more requests, without `listener` it is on all listeners,
    /// without `issuer`, `secret` or `certificate` it has no TLS, and without `allow` or an annotation for a login it
    /// lets everyone in. Most often a `--set` or `--values` was forgotten. Give the value. To go without on purpose,
    /// end the template with `or none`, as in `"{{ values.path or none }}"`.
    ROUTE_SETTING_UNSET = Unprotected("route-setting-unset");

    /// A route loses its TLS, or an annotation for an allow list or a login does not protect it.
    ///
    /// An ingress controller reads only its own annotations, and on its own Ingresses. On an HTTPRoute, under
    /// another controller's class or on the Service they do nothing. A gateway that changes between `ingress` and
    /// `gateway` drops them, and its `issuer`, `secret`, `certificate` or `listener` too. Write `allow` or the key
    /// that takes their place, or else protect the route as its controller does and write `null` for what is lost.
    ROUTE_GUARD_LOST = Unprotected("route-guard-lost");
}

/// The keys of a gateway with which its routes get TLS.
pub(super) const TLS_KEYS: [&str; 4] = ["issuer", "secret", "certificate", "listener"];

/// The problem of a gateway that has no TLS because it changed its kind. `layers` are as they were written, and `kept`
/// what the change has left of them.
pub(super) fn lost_tls(layers: &[Node], kept: &[Node], gateway: &Gateway) -> Option<Diagnostic> {
    let top =
        |layers: &[Node], key| layers.iter().rev().find_map(|layer| stack::top(layer.get(key)?).cloned());
    let (key, lost) = TLS_KEYS
        .into_iter()
        .filter(|key| top(kept, key).is_none())
        .find_map(|key| Some((key, top(layers, key).filter(|node| !node.is_nothing())?)))?;
    let (chosen_at, replacement) = match &gateway.kind {
        GatewayKind::Ingress { class, .. } => (class.span, "`issuer`, `secret` or `certificate`"),
        GatewayKind::Gateway { name, .. } => {
            (name.span, "`listener` with the name of the Gateway's HTTPS listener")
        }
    };
    let message = format!(
        "the gateway changes its kind here, so its routes lose `{key}` and may be served without TLS"
    );
    let problem = ROUTE_GUARD_LOST.says(message, format!("add {replacement}, or else `plainHTTP: true`"));
    Some(problem.at(chosen_at).beside(lost.span, "this is lost"))
}

/// A guard that a layer states, and the merged layers lack.
#[derive(Clone)]
pub(super) struct Lost {
    guard: Guard,
    pub key: Text,
    pub span: Span,
    /// It has no value. Otherwise it has one, in a layer that a higher one replaces.
    is_unset: bool,
}

impl Lost {
    fn unset(&self) -> Diagnostic {
        let message = format!("{} has no value, so it keeps nobody out", quoted(&self.key));
        let help = "give the value, or write `null` for it to go without on purpose";
        ROUTE_SETTING_UNSET.says(message, help).at(self.span)
    }
}

/// The problem of each of `keys` that `merged` lacks because a template in `layers` met a null or blank value.
pub(super) fn unset_keys(scope: &Scope, layers: &[Node], merged: &Node, keys: &[&str]) -> Vec<Diagnostic> {
    let problem = |key: &&str| {
        let written = layers.iter().rev().find_map(|layer| stack::top(layer.get(key)?))?;
        source_of(written).filter(|source| !scope.reaches_none(source))?;
        let message = format!("the template gives no value, so there is no `{key}`");
        let help = "give the value, or have the template say `none` to go without on purpose";
        Some(ROUTE_SETTING_UNSET.says(message, help).at(written.span))
    };
    keys.iter().filter(|key| merged.is_map() && merged.get(key).is_none()).filter_map(problem).collect()
}

impl Reader {
    /// The guards in `layers`, which go from the lowest up, that `merged` lacks although no `null` removes them.
    pub(super) fn lost_guards(&mut self, scope: &Scope, layers: &[Node], merged: &Node) -> Vec<Lost> {
        let mut quiet = Reader::default();
        let (mut lost, mut decided) = (Vec::new(), HashSet::<Text>::default());
        // The template that removes all annotations beneath it by accident.
        let mut removed_at = None;
        for written in layers.iter().rev().filter_map(|layer| layer.get("annotations")) {
            let annotations = quiet.expand(scope, written);
            if annotations.value == Value::Null {
                if source_of(written).is_none_or(|source| scope.reaches_none(source)) {
                    break;
                }
                removed_at.get_or_insert(written.span);
            }
            for Entry { key, key_span, value: written, .. } in annotations.entries() {
                let Some(guard) = guards::with_key(key) else { continue };
                let is_kept =
                    merged.text_at(&["annotations", key]).is_some_and(|text| !text.trim().is_empty());
                if is_kept || !decided.insert(key.clone()) {
                    continue;
                }
                let value = quiet.expand(scope, written);
                let (span, is_unset) = match value.text().filter(|text| !text.trim().is_empty()) {
                    Some(text) if guards::of(key, text).is_none() => continue,
                    Some(_) => (removed_at.unwrap_or(*key_span), removed_at.is_some()),
                    None if written.value == Value::Null || value.value == Value::Broken => continue,
                    None if source_of(written).is_some_and(|source| scope.reaches_none(source)) => continue,
                    // A blank snippet or list of middlewares need not have been a guard.
                    None if guard.is_unseen() && source_of(written).is_none() => continue,
                    None => (*key_span, true),
                };
                lost.push(Lost { guard, key: key.clone(), span, is_unset });
            }
        }
        self.work += quiet.work;
        lost
    }
}

/// The annotations that one route gets.
pub(super) struct Guarded<'r> {
    pub span: Span,
    pub object: &'r RouteObject,
}

fn guards_in(annotations: &Pairs) -> impl Iterator<Item = (&Entry, Guard)> {
    annotations
        .entries()
        .iter()
        .filter_map(|entry| Some((entry, guards::of(&entry.key, entry.value.text()?)?)))
}

impl Guarded<'_> {
    fn guards(&self) -> impl Iterator<Item = (&Entry, Guard)> {
        let inherited = guards_in(&self.object.gateway.annotations);
        guards_in(&self.object.annotations)
            .chain(inherited.filter(|(entry, _)| self.object.annotations.entry(&entry.key).is_none()))
    }

    fn reads(&self, guard: Guard) -> bool {
        match &self.object.gateway.kind {
            GatewayKind::Ingress { class, .. } => guard.is_read("Ingress", Some(&class.value)),
            GatewayKind::Gateway { .. } => guard.is_read("HTTPRoute", None),
        }
    }

    fn lacks(&self, wanted: Guard) -> bool {
        let is_replaced = wanted.is_source_list() && self.object.allow().is_some();
        !is_replaced && !self.guards().any(|(_, guard)| self.reads(guard) && guard.stands_in_for(wanted))
    }

    /// Reports those of `lost` that have no value, and gives the others that nothing stands in for.
    pub fn dropped<'l>(&self, lost: &'l [Lost], reader: &mut Reader) -> Vec<&'l Lost> {
        let has_own = |key| {
            self.object
                .annotations
                .entry(key)
                .and_then(|own| own.value.text())
                .is_some_and(|text| !text.trim().is_empty())
        };
        lost.iter()
            .filter(|lost| lost.is_unset && !has_own(&lost.key))
            .for_each(|lost| reader.report(lost.unset()));
        lost.iter().filter(|lost| !lost.is_unset && self.lacks(lost.guard)).collect()
    }

    /// `of_gateway` is what the layers of its gateway lose.
    pub fn check(&self, of_gateway: &[Lost], of_service: &Pairs, reader: &mut Reader) {
        let instead = |guard: Guard| {
            let replacement = if guard.is_source_list() {
                "write `allow`"
            } else {
                "protect the route as its controller does"
            };
            format!("{replacement}, then write `null` for")
        };
        let (chosen_at, place) = match &self.object.gateway.kind {
            GatewayKind::Ingress { class, .. } => (class.span, "an Ingress of another controller"),
            GatewayKind::Gateway { name, .. } => (name.span, "an HTTPRoute"),
        };
        for lost in self.dropped(of_gateway, reader) {
            let message =
                format!("the gateway changes its kind here, so its routes lose {}", quoted(&lost.key));
            let problem = ROUTE_GUARD_LOST
                .says(message, format!("{} the gateway's `annotations` here", instead(lost.guard)));
            reader.report(problem.at(chosen_at).beside(lost.span, "this is lost"));
        }
        for (entry, guard) in self.guards().filter(|&(_, guard)| !self.reads(guard) && self.lacks(guard)) {
            let message = format!("{} keeps nobody out of {place}", quoted(&entry.key));
            let problem = ROUTE_GUARD_LOST.says(message, format!("{} this annotation", instead(guard)));
            reader.report(problem.at(entry.key_span).beside(chosen_at, "this does not read it"));
        }
        for (entry, guard) in guards_in(of_service) {
            if !(guard.is_read("Service", None) && self.reads(guard)) && self.lacks(guard) {
                let message = format!("{} keeps nobody out on a Service", quoted(&entry.key));
                let help = format!("move it to the `annotations` of a route that {} serves", guard.reader());
                let problem = ROUTE_GUARD_LOST.says(message, help);
                reader.report(problem.at(entry.key_span).beside(self.span, "this goes without it"));
            }
        }
    }
}
