//! What of a workload bears on traffic: which Services and policies select its pods, and the ports that they have.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::fields::{Difference, Fields};
use super::objects::{Entry, Pair};
use crate::commands::diff::side::Side;
use crate::commands::diff::version;
use crate::kube::workload::{Workload, string_map};
use crate::kube::{ServiceView, StringMap};
use crate::project::unjudged::Coverage;
use crate::text::yaml::Node;

/// A declared cluster or a kustomization, and the first label of a selector.
type Key = (Option<version::Key>, String, String);

/// The selectors that are the same on both sides. Where one comes or goes, its own object shows that.
#[derive(Default)]
pub struct Selectors(HashMap<Key, Vec<(StringMap, Selecting)>>);

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Selecting {
    Service,
    Policy,
}

impl Selectors {
    pub fn lasting(sides: [&Side; 2], pairs: &[Pair], are_clusters: bool) -> Self {
        let mut lasting = Self::default();
        if !pairs.iter().any(|pair| pair.either().document.coverage == Coverage::Workload) {
            return lasting;
        }
        let mut counts: HashMap<_, [usize; 2]> = HashMap::default();
        for (at, side) in sides.into_iter().enumerate() {
            for build in &side.project.builds {
                let folder = side.scope(build).filter(|_| !are_clusters);
                let services =
                    build.services().map(|object| (object.service.selector().clone(), Selecting::Service));
                let policies = build
                    .manifests()
                    .filter(|one| one.is(&crate::kube::kinds::NETWORK_POLICY))
                    .flat_map(|policy| {
                        ["spec", "spec.ingress.from", "spec.egress.to"]
                            .map(|path| policy.each(&format!("{path}.podSelector.matchLabels")))
                    });
                let policies = policies.flatten().map(|labels| (string_map(Some(labels)), Selecting::Policy));
                for selector in services.chain(policies) {
                    counts.entry((folder.clone(), selector)).or_default()[at] += 1;
                }
            }
        }
        for ((folder, selector), _) in counts.into_iter().filter(|(_, [old, new])| old == new) {
            if let Some((key, value)) = selector.0.iter().next() {
                lasting.0.entry((folder, key.clone(), value.clone())).or_default().push(selector);
            }
        }
        lasting
    }

    fn selecting(&self, entry: &Entry, labels: &StringMap) -> BTreeSet<&(StringMap, Selecting)> {
        let candidates = labels
            .iter()
            .filter_map(|(key, value)| self.0.get(&(entry.scope.0.clone(), key.clone(), value.clone())));
        let selects = |(selector, _): &&(StringMap, _)| {
            selector.iter().all(|(key, value)| labels.get(key) == Some(value))
        };
        candidates.flatten().filter(selects).collect()
    }

    pub fn compare(&self, pair: &Pair) -> Option<Difference> {
        let is_on_both = pair.old.is_some() && pair.new.is_some();
        let [old, new] = [&pair.old, &pair.new].map(|entry| {
            let Some((entry, workload)) =
                entry.as_ref().and_then(|one| Some((one, Workload::read(&one.document.root)?)))
            else {
                return Default::default();
            };
            let mut selectors = self.selecting(entry, &workload.pod_labels);
            selectors.retain(|(_, by)| is_on_both || *by == Selecting::Service);
            let is_served = selectors.iter().any(|(_, by)| *by == Selecting::Service);
            let ports = workload.ports.iter().filter(|_| is_served);
            let ports =
                BTreeSet::from_iter(ports.map(|port| (port.name.clone(), port.number, port.protocol.name())));
            (on_host(entry), selectors, ports)
        });
        let words = match () {
            _ if old.0 != new.0 => "changes in what it opens on its node",
            _ if old.1 != new.1 => "changes in the Services or policies that select its pods",
            // A port that is only added takes nothing from a Service.
            _ if !old.2.is_subset(&new.2) => "changes in the ports of its pods",
            _ => return None,
        };
        pair.compare(|_, _| Fields::default())
            .or(Some(Difference { words: words.into(), places: Vec::new() }))
    }
}

/// Its host ports, and whether it is on the node's network.
fn on_host(entry: &Entry) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    let mut pending: Vec<&Node> = vec![&entry.document.root];
    while let Some(node) = pending.pop() {
        let is_set = |value: &&str| !matches!(*value, "false" | "0");
        let set = ["hostNetwork", "hostPort", "hostIP"]
            .into_iter()
            .filter_map(|key| node.text_at(&[key]).filter(is_set));
        found.extend(set.map(str::to_owned));
        pending.extend(node.entries().iter().map(|entry| &entry.value).chain(node.items()));
    }
    found
}
