//! Reads `from`, a gateway's `pods`, and the top-level `network`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashMap;

use super::declare::Form;
use super::draft::{Depth, Draft};
use super::keys::{self, Key};
use super::protections::PROTECTION_UNSET;
use super::read::{Reader, SETTING_DOES_NOT_APPLY};
use super::scope::Scope;
use super::stack;
use super::template::source_of;
use crate::ir::{Component, NetworkPolicy, Peer, Peers, Source, Spanned, Stated};
use crate::kube::workload::string_map;
use crate::kube::{address, names};
use crate::text::yaml::{Node, Text, Value};
use crate::text::{Span, quoted};

const WANTED: &str = "a component, `NAMESPACE/SELECTOR` or a CIDR";

/// What one environment says of policies.
#[derive(Default)]
pub(super) struct Network {
    /// The place of `default: deny`.
    pub deny: Option<Span>,
    pub scrapers: Option<Peers>,
    /// `network` could not be read, so what it lacks is not reported.
    pub is_broken: bool,
    /// Some component has `from`.
    pub is_used: AtomicBool,
    /// Empty until all components have been read once.
    pub planned: Planned,
}

/// Policies, by the place and the name of their component.
pub type Planned = HashMap<(Span, Text), Vec<NetworkPolicy>>;

impl Network {
    pub fn read(reader: &mut Reader, scope: &Scope, [lower, upper]: [Option<&Node>; 2]) -> Self {
        let before = reader.failures;
        let merged = reader.merge(scope, [None, None, lower, upper], Form::Plain);
        let fields = merged.as_ref().and_then(|node| reader.fields(node, "`network`", keys::NETWORK));
        let [default, scrapers] = fields.unwrap_or_default();
        if default.is_none() && reader.failures == before {
            let layers = [lower, upper].into_iter().flatten().flat_map(stack::parts);
            let mut written =
                layers.filter_map(|layer| layer.get("default").or(Some(layer).filter(|_| merged.is_none())));
            let stated = written.rfind(|node| source_of(node).is_some() || !node.is_map());
            reader.refuse_unset(scope, stated, "`network.default`");
        }
        let is_denied =
            default.and_then(|node| reader.choice(node, "default", &[("allow", false), ("deny", true)]));
        Self {
            deny: default.filter(|_| is_denied == Some(true)).map(|node| node.span),
            scrapers: scrapers.and_then(|node| reader.some_peers(node, "scrapers")),
            is_broken: reader.failures > before,
            ..Self::default()
        }
    }
}

impl Draft<'_> {
    /// Reads `from`, once the ports and the selector are read.
    pub(super) fn add_callers(&mut self, component: &mut Component, network: &Network) {
        let of_port = component.ports.iter().find_map(|port| port.from.clone());
        if self.has(Key::From) {
            // `defaults` reach only the components that select pods.
            let has_pods = !component.selector.entries().is_empty()
                && self.get(Key::Endpoints, Depth::WithDefaults).is_none();
            let depth = if has_pods { Depth::WithDefaults } else { Depth::OwnLayers };
            match self.get(Key::From, depth) {
                Some(node) => component.from = self.reader.peers(&node, "from"),
                None => {
                    let layers = self.written(Key::From, depth).into_iter().flatten().flat_map(stack::parts);
                    let stated = layers.clone().rfind(|node| node.value != Value::Absent).or(layers.last());
                    self.reader.refuse_unset(&self.scope, stated, "`from`");
                }
            }
        }
        if component.from.is_some() || of_port.is_some() {
            network.is_used.store(true, Ordering::Relaxed);
        }
        if !component.gaps.ports && (of_port.is_some() || component.from.is_none()) {
            self.refuse_lost_callers_of_ports(of_port.is_some());
        }
    }

    /// A port's `from` goes if it has no value, or if another layer replaces the list of ports.
    fn refuse_lost_callers_of_ports(&mut self, has_some: bool) {
        let mut last = None;
        for layer in
            self.written(Key::Ports, Depth::WithDefaults).into_iter().flatten().flat_map(stack::parts)
        {
            let ports = layer.one_or_many().iter().chain(layer.entries().iter().map(|entry| &entry.value));
            for written in ports.filter(|port| !super::ports::is_by_name(port) || !std::ptr::eq(*port, layer))
            {
                let Some(written) = written.get("from").and_then(|node| stack::parts(node).last()) else {
                    continue;
                };
                last = self.peek(written).map(|_| written);
                if last.is_none() {
                    self.reader.refuse_unset(&self.scope, Some(written), "`from`");
                }
            }
        }
        if let Some(lost) = last.filter(|_| !has_some) {
            let help = "repeat `from` in the ports that replace these, or write `from: null` there";
            self.reader.report(
                PROTECTION_UNSET.says("this port is replaced by one without `from`", help).at(lost.span),
            );
        }
    }
}

impl Reader {
    /// For a key that has no value, where `written` is its highest layer. Only `null` means that on purpose.
    fn refuse_unset(&mut self, scope: &Scope, written: Option<&Node>, key: &str) {
        let is_meant = |node: &&Node| {
            node.value == Value::Null || source_of(node).is_some_and(|source| scope.reaches_none(source))
        };
        let is_unset = |node: &&Node| node.value == Value::Absent || source_of(node).is_some();
        if let Some(written) = written.filter(|node| !is_meant(node) && is_unset(node)) {
            let help = "give its value, or write `null` to let every pod in on purpose";
            self.report(
                PROTECTION_UNSET
                    .says(format!("{key} has no value, so no policy is written"), help)
                    .at(written.span),
            );
        }
    }

    pub(super) fn peers(&mut self, node: &Node, key: &'static str) -> Option<Peers> {
        self.work += node.one_or_many().len() * size_of::<Spanned<Peer>>();
        let peers =
            self.all(node.one_or_many(), |reader, item| Some(Spanned::new(reader.peer(item)?, item.span)))?;
        Some(Arc::new(Stated::new(peers, key, node.span)))
    }

    /// At least one.
    pub(super) fn some_peers(&mut self, node: &Node, key: &'static str) -> Option<Peers> {
        if node.one_or_many().is_empty() {
            return self.fail(
                SETTING_DOES_NOT_APPLY.says(format!("`{key}` lists nobody"), format!("write {WANTED}")),
                node.span,
            );
        }
        self.peers(node, key)
    }

    fn peer(&mut self, node: &Node) -> Option<Peer> {
        let Spanned { value: text, span } = self.word(node, WANTED)?;
        let (first, selector) =
            text.split_once('/').map_or((&*text, None), |(first, rest)| (first, Some(rest.trim())));
        if address::ip(first).is_some() {
            let range = self.route_allow(node)?.value.pop()?;
            return Some(Peer::Found(Source::Addresses(range)));
        }
        let Some(selector) = selector else {
            if text == "*" {
                return self.invalid(
                    span,
                    "`*` names no namespace",
                    "write `NAMESPACE/*`, or `\"*/*\"` for every pod",
                );
            }
            return Some(Peer::Component(text));
        };
        if let (Err(reason), false) = (names::dns_label(first), first == "*") {
            return self.invalid(
                span,
                format!("the peer's namespace {} {reason}", quoted(first)),
                format!("write {WANTED}"),
            );
        }
        let namespace = (first != "*").then(|| first.into());
        if selector == "*" {
            return Some(Peer::Found(Source::Pods { namespace, labels: Default::default() }));
        }
        let (short, before) = (Node::computed(span, selector), self.failures);
        let labels = string_map(Some(&self.spelt_out_selector(std::borrow::Cow::Borrowed(&short))));
        if self.failures > before {
            return None;
        } else if labels.is_empty() || selector.is_empty() {
            return self.invalid(
                span,
                "the peer has no selector",
                format!("write `{first}/NAME`, `{first}/KEY=VALUE` or `{first}/*`"),
            );
        }
        for (key, value) in &labels {
            for (text, verdict) in [(key, names::qualified_name(key)), (value, names::label_value(value))] {
                if let Err(reason) = verdict {
                    return self.invalid(
                        span,
                        format!("{} in the peer's selector {reason}", quoted(text)),
                        "write labels as `a=b,c=d`",
                    );
                }
            }
        }
        Some(Peer::Found(Source::Pods { namespace, labels }))
    }
}
