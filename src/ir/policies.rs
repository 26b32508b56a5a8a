//! Who may connect to a component's pods, and the NetworkPolicies that say so.

use std::sync::Arc;

use ipnet::IpNet;

use super::{Spanned, Stated};
use crate::kube::{Protocol, StringMap};
use crate::text::Span;
use crate::text::yaml::Text;

/// The value of `from`, `pods` or `scrapers`.
pub type Peers = Arc<Stated<Vec<Spanned<Peer>>>>;

#[derive(Clone, Debug)]
pub enum Peer {
    /// By its key.
    Component(Text),
    Found(Source),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// The namespace is `None` for any, and empty where the spec states none. No labels take every pod.
    Pods {
        namespace: Option<Text>,
        labels: StringMap,
    },
    Addresses(IpNet),
}

/// A port of the pods, by number or by name.
pub type TargetPort = (Text, Protocol);

#[derive(Clone, Debug)]
pub struct NetworkPolicy {
    pub name: Spanned<Text>,
    /// The key that asks for it.
    pub span: Span,
    /// Empty for every pod of the namespace.
    pub selector: StringMap,
    pub rules: Vec<Allowance>,
    /// It is about the Service's own pods, and so has its labels.
    pub is_own: bool,
}

/// One ingress rule.
#[derive(Clone, Debug)]
pub struct Allowance {
    pub span: Span,
    /// Empty for anyone.
    pub sources: Vec<Spanned<Source>>,
    /// Empty for any.
    pub ports: Vec<TargetPort>,
}

impl NetworkPolicy {
    /// About the bytes that its rules take, for the budget.
    pub fn bytes(&self) -> usize {
        const ITEM_BYTES: usize = 64;
        let labels =
            |labels: &StringMap| labels.iter().map(|(key, value)| ITEM_BYTES + key.len() + value.len()).sum();
        let of_source = |source: &Spanned<Source>| match &source.value {
            Source::Pods { labels: own, .. } => ITEM_BYTES + labels(own),
            Source::Addresses(_) => ITEM_BYTES,
        };
        let of_rule = |rule: &Allowance| {
            rule.sources.iter().map(of_source).sum::<usize>() + ITEM_BYTES * rule.ports.len()
        };
        self.rules.iter().map(of_rule).fold(labels(&self.selector), usize::saturating_add)
    }
}
