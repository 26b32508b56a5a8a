//! Network policies. Those of Kubernetes are read in full, and of other engines only what they may apply to.

use std::fmt;

use ipnet::IpNet;

use super::manifest::Manifest;
use super::selector::{Selector, Term};
use super::table;
use super::written::{each, each_written};
use crate::kube::{NAMESPACE_NAME_LABEL, Protocol, address};
use crate::text::Span;
use crate::text::placeholder::{holds_placeholder, is_placeholder};
use crate::text::yaml::{Node, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Ingress,
    Egress,
}

/// What a policy can do to the verdict of Kubernetes' own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    Kubernetes,
    /// It isolates and allows, and denies nothing that another policy allows.
    Adding,
    Overriding,
    /// It decides only for pods that nothing else isolates.
    Fallback,
}

pub struct Policy {
    pub engine: Engine,
    pub is_cluster_wide: bool,
    /// Without the terms that have a placeholder.
    pub pods: Selector,
    /// A placeholder in its selector or its types.
    pub placeholder: Option<Text>,
    sides: [Option<Side>; 2],
}

/// What a policy says of one direction, in which it isolates its pods.
pub struct Side {
    pub span: Span,
    pub rules: Vec<PolicyRule>,
}

pub struct PolicyRule {
    pub span: Span,
    /// Empty for anyone.
    pub peers: Vec<Peer>,
    /// Empty for any.
    pub ports: Vec<PolicyPort>,
    pub placeholder: Option<Text>,
}

pub enum Peer {
    /// Without `namespaces`, they are in the policy's own.
    Pods {
        namespaces: Option<Selector>,
        pods: Option<Selector>,
    },
    Addresses {
        range: IpNet,
        except: Vec<IpNet>,
    },
}

pub struct PolicyPort {
    pub protocol: Protocol,
    pub which: WhichPorts,
    pub span: Span,
}

pub enum WhichPorts {
    All,
    Range(i32, i32),
    /// A container port of the pod that is called.
    Named(Text),
}

impl Direction {
    pub const BOTH: [Direction; 2] = [Direction::Ingress, Direction::Egress];

    /// The key of its rules.
    pub fn key(self) -> &'static str {
        ["ingress", "egress"][self as usize]
    }

    /// The key of a rule's peers.
    pub fn preposition(self) -> &'static str {
        ["from", "to"][self as usize]
    }
}

fn first_placeholder(node: &Node) -> Option<Text> {
    let own = node.text().filter(|text| is_placeholder(text)).map(Text::from);
    let below = || node.items().iter().chain(node.entries().iter().map(|entry| &entry.value));
    holds_placeholder(node)
        .then(|| own.or_else(|| below().find_map(first_placeholder)).unwrap_or("a key".into()))
}

impl Policy {
    pub fn read(manifest: &Manifest) -> Self {
        let name = manifest.name_span();
        let nothing = Node::new(name, crate::text::yaml::Value::Absent);
        let spec = manifest.root.get("spec").unwrap_or(&nothing);
        let selector = spec.entry("podSelector").or(spec.entry("endpointSelector"));
        let mut pods = selector.map_or(Selector { terms: Vec::new(), span: name }, Selector::read);
        pods.terms.retain(|term| !term.values.iter().chain([&term.key]).any(|text| is_placeholder(text)));
        if !manifest.is(&table::NETWORK_POLICY) {
            return Self::of_other_engine(manifest, spec, pods);
        }
        let vague = [selector.map(|entry| &entry.value), spec.get("policyTypes"), spec.text().map(|_| spec)];
        let placeholder = vague.into_iter().flatten().find_map(first_placeholder);
        let types = each(spec, "policyTypes");
        let side = |direction: Direction| {
            let written = spec.entry(direction.key());
            let rules = written.filter(|entry| !entry.value.is_nothing());
            let rules = rules.map_or(&[][..], |entry| entry.value.one_or_many());
            let names_it = |text: &str| text.eq_ignore_ascii_case(direction.key()) || is_placeholder(text);
            let listed = types.iter().find(|one| one.text().is_none_or(names_it));
            let is_implied = types.is_empty() && (direction == Direction::Ingress || !rules.is_empty());
            (listed.is_some() || is_implied).then(|| Side {
                span: written.map(|entry| entry.key_span).or(listed.map(|one| one.span)).unwrap_or(pods.span),
                rules: rules.iter().map(|rule| PolicyRule::read(rule, direction)).collect(),
            })
        };
        let sides = Direction::BOTH.map(side);
        Self { engine: Engine::Kubernetes, is_cluster_wide: false, pods, placeholder, sides }
    }

    fn of_other_engine(manifest: &Manifest, spec: &Node, mut pods: Selector) -> Self {
        // Cilium has labels of its own, which no pod template shows.
        pods.terms.retain(|term| !term.key.contains(':') && !term.key.starts_with("io."));
        let more = manifest.each("specs");
        if !more.is_empty() {
            pods.terms.clear();
        }
        let has = |key: &str| more.iter().chain([&spec]).any(|one| one.get(key).is_some());
        let is_cilium = manifest.kind.groups == table::CILIUM_POLICY.groups;
        let engine = match () {
            _ if is_cilium && !has("ingressDeny") && !has("egressDeny") => Engine::Adding,
            _ if manifest.is(&table::BASELINE_POLICY) || spec.text_at(&["tier"]) == Some("Baseline") => {
                Engine::Fallback
            }
            _ => Engine::Overriding,
        };
        let side = |direction: Direction| {
            let key = direction.key();
            let types = Vec::from_iter(each_written(spec, "types"));
            let applies = has(key)
                || has(&format!("{key}Deny"))
                || types.iter().any(|listed| listed.text.eq_ignore_ascii_case(key))
                || (direction == Direction::Ingress
                    && types.is_empty()
                    && !has("egress")
                    && !has("egressDeny"));
            applies.then(|| Side { span: manifest.name_span(), rules: Vec::new() })
        };
        let is_cluster_wide = ![&table::CILIUM_POLICY, &table::CALICO_POLICY].contains(&manifest.kind);
        Self { engine, is_cluster_wide, pods, placeholder: None, sides: Direction::BOTH.map(side) }
    }

    /// `None` if it does not isolate its pods in this direction.
    pub fn side(&self, direction: Direction) -> Option<&Side> {
        self.sides[direction as usize].as_ref()
    }
}

impl PolicyRule {
    fn read(node: &Node, direction: Direction) -> Self {
        let listed = |key| node.get(key).map_or(&[][..], Node::items).iter();
        Self {
            span: node.entries().first().map_or(node.span, |entry| entry.key_span),
            peers: listed(direction.preposition()).map(Peer::read).collect(),
            ports: listed("ports").map(PolicyPort::read).collect(),
            placeholder: first_placeholder(node),
        }
    }
}

impl Peer {
    fn read(node: &Node) -> Self {
        let ranges = |path| each_written(node, path).filter_map(|one| Some(address::range(&one.text)?.value));
        if let Some(range) = ranges("ipBlock.cidr").next() {
            return Peer::Addresses { range: range.trunc(), except: ranges("ipBlock.except").collect() };
        }
        let selector = |key| node.entry(key).filter(|entry| !entry.value.is_nothing()).map(Selector::read);
        Peer::Pods { namespaces: selector("namespaceSelector"), pods: selector("podSelector") }
    }

    /// The labels that it asks of pods. `None` if it asks for none.
    pub fn pod_selector(&self) -> Option<&Selector> {
        let Peer::Pods { pods, .. } = self else { return None };
        pods.as_ref().filter(|pods| !pods.terms.is_empty())
    }

    /// The one namespace that it takes pods from, for a policy in `own`.
    pub fn only_namespace<'p>(&'p self, own: &'p str) -> Option<&'p str> {
        match self {
            Peer::Pods { namespaces: None, .. } => Some(own),
            Peer::Pods { namespaces: Some(namespaces), .. } => {
                namespaces.labels().find(|(key, _)| *key == NAMESPACE_NAME_LABEL).map(|(_, name)| name)
            }
            Peer::Addresses { .. } => None,
        }
    }

    /// `shop/app=web`, `{team=a}/*`, `*/*` or `10.0.0.0/8`, for a policy in `own`. Equal peers read the same.
    pub fn text(&self, own: &str) -> String {
        match self {
            Peer::Addresses { range, except } if except.is_empty() => range.to_string(),
            Peer::Addresses { range, except } => {
                let except = Vec::from_iter(IpNet::aggregate(except).iter().map(IpNet::to_string));
                format!("{range} except {}", except.join(" "))
            }
            Peer::Pods { namespaces, .. } => {
                let place = match (namespaces.as_ref().map(|all| &all.terms[..]), self.only_namespace(own)) {
                    (None | Some([_]), Some(name)) => name.to_owned(),
                    (None | Some([]), _) => "*".into(),
                    (Some(terms), _) => format!("{{{}}}", terms_text(terms)),
                };
                crate::kube::id(
                    &place,
                    &self.pod_selector().map_or("*".into(), |pods| terms_text(&pods.terms)),
                )
            }
        }
    }
}

/// As `kubectl -l` takes them.
fn terms_text(terms: &[Term]) -> String {
    let text = |Term { key, values, is_negated, .. }: &Term| {
        let mut values = Vec::from_iter(values.iter().map(Text::as_str));
        values.sort_unstable();
        match (&values[..], is_negated) {
            ([], false) => key.to_string(),
            ([], true) => format!("!{key}"),
            ([value], false) => format!("{key}={value}"),
            ([value], true) => format!("{key}!={value}"),
            (_, false) => format!("{key} in ({})", values.join(",")),
            (_, true) => format!("{key} notin ({})", values.join(",")),
        }
    };
    let mut all = Vec::from_iter(terms.iter().map(text));
    all.sort_unstable();
    all.join(",")
}

impl PolicyPort {
    fn read(node: &Node) -> Self {
        let number = |key| node.text_at(&[key])?.parse().ok();
        let which = match (node.text_at(&["port"]), number("port")) {
            (_, Some(first)) => WhichPorts::Range(first, number("endPort").unwrap_or(first)),
            (Some(name), None) => WhichPorts::Named(name.into()),
            (None, None) => WhichPorts::All,
        };
        let protocol = Protocol::of(node.text_at(&["protocol"]));
        Self { protocol, which, span: node.get("port").unwrap_or(node).span }
    }

    /// Whether it is written by number, and holds this one.
    pub fn holds(&self, number: i32) -> bool {
        matches!(self.which, WhichPorts::Range(first, last) if (first..=last).contains(&number))
    }
}

impl fmt::Display for WhichPorts {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            WhichPorts::All => out.write_str("*"),
            WhichPorts::Range(first, last) if first == last => first.fmt(out),
            WhichPorts::Range(first, last) => write!(out, "{first}-{last}"),
            WhichPorts::Named(name) => name.fmt(out),
        }
    }
}
