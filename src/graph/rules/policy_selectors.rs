//! Selectors in a policy that miss their pods, and peers that take more than was meant.

use crate::graph::index::{Mark, ObjectId, PlacedManifest, PlacedWorkload, Search};
use crate::graph::policies::{Filed, Fit, Party};
use crate::graph::resolved::Graph;
use crate::kube::NAMESPACE_NAME_LABEL;
use crate::kube::kinds::{self, Direction, Peer, PolicyRule, Selector};
use crate::text::placeholder::is_placeholder;
use crate::text::spelling::{is_slip_in_name, may_be_slip};
use crate::text::{Diagnostic, declare_rules, quoted};

declare_rules! {
    /// A NetworkPolicy or one of its peers selects nothing, though a workload or a namespace nearly fits.
    ///
    /// Such a policy neither shuts nor opens any pod, and such a peer allows nobody. A `podSelector` goes by the
    /// labels of the pods, and without a `namespaceSelector` beside it looks only in the policy's own namespace.
    /// A namespace's name is in its label `kubernetes.io/metadata.name`.
    POLICY_SELECTS_NOTHING = Broken("policy-selects-nothing");

    /// A `namespaceSelector` and a `podSelector` are two peers, where one seems meant.
    ///
    /// As two items of the list, they allow every pod of those namespaces, and the pods with those labels in the
    /// policy's own. Remove the dash before the second, so that a pod must meet both.
    POLICY_PEER_SPLIT = Exposed("policy-peer-split");
}

pub(super) fn marks(selector: &Selector) -> Vec<Mark<'_>> {
    selector.labels().map(|(key, value)| Mark::Label(key, value)).collect()
}

struct Checking<'c, 'a> {
    graph: &'c Graph<'a>,
    policy: PlacedManifest<'c>,
}

/// Also gives the workloads that a selector was meant for, or else the policy if a namespace was.
pub(super) fn check(graph: &Graph, Filed { placed, policy }: &Filed) -> (Vec<Diagnostic>, Vec<ObjectId>) {
    let (checking, own) = (Checking { graph, policy: *placed }, placed.object.namespace());
    let mut found = Vec::from_iter(checking.near_miss(&policy.pods, own, false));
    let mut splits = Vec::new();
    for side in Direction::BOTH.into_iter().filter_map(|direction| policy.side(direction)) {
        for rule in side.rules.iter().filter(|rule| rule.placeholder.is_none()) {
            let known = splits.len();
            splits.extend(checking.split(rule));
            for peer in rule.peers.iter().filter(|_| splits.len() == known) {
                let Peer::Pods { namespaces, .. } = peer else { continue };
                found.extend(
                    namespaces.as_ref().and_then(|selector| checking.near_namespace(selector)).or_else(
                        || {
                            checking.near_miss(
                                peer.pod_selector()?,
                                peer.only_namespace(own)?,
                                namespaces.is_none(),
                            )
                        },
                    ),
                );
            }
        }
    }
    let (found, meant): (Vec<_>, _) = found.into_iter().unzip();
    ([found, splits].concat(), meant)
}

impl<'a> Checking<'_, 'a> {
    /// Whether any build may have pods in `namespace` that the selector takes.
    fn may_select(&self, selector: &Selector, namespace: &str) -> bool {
        let (objects, search) = (&self.graph.objects, Search::inputs(self.policy.build, namespace));
        let of_services = Vec::from_iter(selector.labels().map(|(key, value)| Mark::Selects(key, value)));
        let is_open = |(key, value): (&str, &str)| {
            Party::is_added_label(key) || objects.may_come_from_chart(search, value)
        };
        is_placeholder(namespace)
            || of_services.is_empty()
            || objects.workloads.find(search, &marks(selector)).any(|one| selector.matches(&one.pod_labels))
            || objects.services.find(search, &of_services).next().is_some()
            || selector.labels().any(is_open)
    }

    /// `may_be_elsewhere` says that the same labels in another namespace are a sign too.
    fn near_miss(
        &self,
        selector: &Selector,
        namespace: &str,
        may_be_elsewhere: bool,
    ) -> Option<(Diagnostic, ObjectId)> {
        if self.may_select(selector, namespace) {
            return None;
        }
        let (objects, policy) = (&self.graph.objects, self.policy);
        let (workloads, search) = (&objects.workloads, Search::cluster(policy.build, namespace));
        let is_all_seen =
            || !objects.has_unseen(policy.build, namespace) && !objects.has_operated(policy.build, namespace);
        let mut searches = Vec::new();
        for (key, value) in selector.labels() {
            searches.extend(workloads.spelt_like(value).into_iter().map(|meant| Mark::Label(key, meant)));
            searches.extend(workloads.spelt_like(key).into_iter().map(|meant| Mark::Label(meant, value)));
            searches.push(Mark::Name(value));
        }
        let nearly = |workload: PlacedWorkload<'a>| {
            let party = Party::of(workload);
            let mut missed =
                selector.terms.iter().map(|term| (term, party.has(term))).filter(|(_, fit)| *fit != Fit::Yes);
            let (Some((term, Fit::No)), None) = (missed.next(), missed.next()) else { return None };
            let (key, value) = term.label()?;
            let mut labels = workload.body.pod_labels.iter();
            let meant = labels.find(|(own_key, own)| match (*own_key == key, *own == value) {
                (true, _) => is_slip_in_name(value, own) || (may_be_slip(value, own) && is_all_seen()),
                (_, true) => may_be_slip(key, own_key) || (workload.name == value && is_all_seen()),
                _ => false,
            })?;
            Some((workload, term, meant))
        };
        if let Some((workload, term, (key, value))) =
            searches.into_iter().flat_map(|mark| workloads.find(search, &[mark])).find_map(nearly)
        {
            let (written_key, written) = term.label()?;
            let message = format!("{} selects no pod with `{written_key}: {written}`", policy.title());
            let problem = POLICY_SELECTS_NOTHING.says(message, format!("select `{key}: {value}`"));
            let label = format!("the labels of {}", workload.title());
            return Some((
                policy.finding(term.span, problem).beside(workload.pod_labels_span, label),
                workload.id,
            ));
        }
        let mut elsewhere = workloads.find(Search::cluster(policy.build, ""), &marks(selector));
        let workload = elsewhere
            .find(|one| may_be_elsewhere && selector.matches(&one.pod_labels) && !one.is_uncertain());
        let workload = workload.filter(|_| is_all_seen())?;
        let other = workload.object.namespace();
        let message =
            format!("this peer of {} selects no pod: it looks only in {}", policy.title(), quoted(namespace));
        let help =
            format!("add `namespaceSelector: {{matchLabels: {{{NAMESPACE_NAME_LABEL}: {other}}}}}` to it");
        let finding = policy.finding(selector.span, POLICY_SELECTS_NOTHING.says(message, help));
        Some((
            finding.beside(workload.pod_labels_span, format!("{} is in {}", workload.title(), quoted(other))),
            workload.id,
        ))
    }

    /// A namespace's name with a slip in it, or under a key that its Namespace lacks.
    fn near_namespace(&self, selector: &Selector) -> Option<(Diagnostic, ObjectId)> {
        let (objects, policy) = (&self.graph.objects, self.policy);
        let (namespaces, search) = (objects.of_kind(&kinds::NAMESPACE), Search::inputs(policy.build, ""));
        selector.terms.iter().find_map(|term| {
            let (key, value) = term.label()?;
            let meant = if key == NAMESPACE_NAME_LABEL {
                let slips = (!objects.knows_namespace(value)).then(|| namespaces.spelt_like(value))?;
                slips.into_iter().find(|name| is_slip_in_name(value, name))?
            } else {
                let is_for_names =
                    matches!(key, "name" | "namespace") || may_be_slip(key, NAMESPACE_NAME_LABEL);
                let has_it = |one: PlacedManifest| {
                    one.is_uncertain()
                        || one
                            .root
                            .text_at(&["metadata", "labels", key])
                            .is_some_and(|own| own == value || is_placeholder(own))
                };
                let mut namesakes = namespaces.find(search, &[Mark::Name(value)]).peekable();
                (is_for_names && namesakes.peek().is_some() && !namespaces.find(search, &[]).any(has_it))
                    .then_some(value)?
            };
            let found = namespaces.find(search, &[Mark::Name(meant)]).next()?;
            let message = format!("{} selects no namespace with `{key}: {value}`", policy.title());
            let problem =
                POLICY_SELECTS_NOTHING.says(message, format!("select `{NAMESPACE_NAME_LABEL}: {meant}`"));
            Some((policy.finding(term.span, problem).beside(found.name_span(), "the namespace"), policy.id))
        })
    }

    fn split(&self, rule: &PolicyRule) -> Option<Diagnostic> {
        let (objects, policy, own) = (&self.graph.objects, self.policy, self.policy.object.namespace());
        let mut pairs = rule.peers.windows(2).flat_map(|pair| [(&pair[0], &pair[1]), (&pair[1], &pair[0])]);
        pairs.find_map(|(wide, narrow)| {
            let (
                Peer::Pods { namespaces: Some(namespaces), pods: None },
                Peer::Pods { namespaces: None, .. },
            ) = (wide, narrow)
            else {
                return None;
            };
            let pods = narrow.pod_selector().filter(|pods| !self.may_select(pods, own))?;
            let judge = self.graph.judge(policy.build, []);
            let mut others = objects.workloads.find(Search::cluster(policy.build, ""), &marks(pods));
            let meant = others.find(|&one| {
                pods.matches(&one.pod_labels) && judge.is_peer(policy, wide, &Party::of(one)) == Fit::Yes
            });
            let message = format!(
                "{} allows every pod of {}, whatever its labels",
                policy.title(),
                quoted(&wide.text(own))
            );
            let problem = POLICY_PEER_SPLIT
                .says(message, "to ask for both selectors, remove the dash before the second");
            // With no workload in view, its own namespace may still get such pods.
            let problem = match meant {
                Some(_) => problem,
                None if rule.peers.len() > 2
                    || objects.has_unseen(policy.build, own)
                    || objects.has_operated(policy.build, own) =>
                {
                    return None;
                }
                None => problem.into_advice(),
            };
            Some(policy.finding(pods.span, problem).beside(namespaces.span, "a peer by itself"))
        })
    }
}
