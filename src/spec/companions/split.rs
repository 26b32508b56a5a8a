//! Reads `split`, which names other components.

use crate::ir::{Component, Share, Spanned};
use crate::kube::Protocol;
use crate::spec::environment::Environment;
use crate::spec::read::{Reader, UNKNOWN_COMPONENT};
use crate::text::yaml::{Entry, Node};
use crate::text::{Help, SEARCHED, quoted};

/// What one rule of the Gateway API can hold.
const BACKENDS: usize = 16;
const WEIGHT: i32 = 1_000_000;

/// The route that is split.
pub(super) struct Splitting<'s> {
    pub environment: &'s Environment<'s>,
    /// The key of `component`.
    pub key: &'s str,
    pub component: &'s Component,
    pub port: (i32, Protocol),
}

impl Reader {
    pub(super) fn split(&mut self, node: &Node, route: &Splitting) -> Option<Vec<Share>> {
        if !node.is_map() {
            return self
                .expected(node, "a map from component to weight, such as `{web: 90, web-canary: 10}`");
        }
        if node.entries().len() > BACKENDS {
            return self.invalid(node.span, format!("a route has {BACKENDS} backends at most"), "name fewer");
        }
        let shares = self.all(node.entries(), |reader, entry| reader.share(entry, route))?;
        if shares.iter().all(|share| share.weight.value == 0) {
            return self.invalid(node.span, "no component gets any requests", "give one a weight above 0");
        }
        Some(shares)
    }

    fn share(&mut self, entry: &Entry, route: &Splitting) -> Option<Share> {
        let weight = self.number(&entry.value, "a weight, such as `10`")?;
        if !(0..=WEIGHT).contains(&weight.value) {
            let message = format!("the weight {} is not between 0 and {WEIGHT}", weight.value);
            return self.invalid(weight.span, message, "write shares of 100");
        }
        let share = |component: &Component| Share {
            service: Spanned::new(component.name.value.clone(), entry.key_span),
            weight,
        };
        if entry.key == route.key {
            return Some(share(route.component));
        }
        let name = quoted(&entry.key);
        let Some(member) = route.environment.member(&entry.key) else {
            let known = route.environment.component_entries().into_iter().flatten().take(SEARCHED);
            let help = Help::name(&entry.key, known.map(|entry| entry.key.as_str()));
            return self.fail(
                UNKNOWN_COMPONENT.says(format!("the spec has no component {name}"), help),
                entry.key_span,
            );
        };
        let Some(other) = route.environment.peek(&member, &mut self.work) else {
            let help =
                "enable it, or write `null` for its weight here; a `perPod` component can get no share";
            return self.invalid(
                entry.key_span,
                format!("the component {name} gives no single Service"),
                help,
            );
        };
        let namespace =
            |component: &Component| component.namespace.as_ref().map(|namespace| namespace.value.clone());
        if namespace(&other) != namespace(route.component) {
            let message = format!("the component {name} is in another namespace");
            return self.invalid(entry.key_span, message, "split between components of one namespace");
        }
        let (number, protocol) = route.port;
        if !other.gaps.ports
            && !other.ports.iter().any(|port| (port.number.value, port.protocol) == route.port)
        {
            let message = format!("the component {name} has no {protocol} port {number}");
            return self.invalid(entry.key_span, message, "give it the route's port");
        }
        Some(share(&other))
    }
}
