//! Which policies and namespace labels hold in one cluster.

use super::filed::Filed;
use super::fit::Fit;
use super::party::{Party, Seen};
use crate::deploy::build::Build;
use crate::graph::gap::Gap;
use crate::graph::index::{Mark, PlacedManifest, PlacedService, Search};
use crate::graph::resolved::Graph;
use crate::kube::kinds::{Direction, Engine, Side, Term};
use crate::kube::{NAMESPACE_NAME_LABEL, ServiceView};
use crate::text::placeholder::is_placeholder;

/// Judges connections in the cluster of one build.
#[derive(Clone, Copy)]
pub struct Judge<'g, 'a> {
    pub(super) graph: &'g Graph<'a>,
    pub(super) from: &'a Build,
}

/// A policy that isolates some pods, or may.
pub(super) struct Applying<'g, 'a> {
    pub filed: &'g Filed<'a>,
    pub side: &'g Side,
    pub doubt: Option<Gap>,
}

impl<'a> Graph<'a> {
    /// Of the builds at the ends of a connection, one that is for a single environment decides the cluster.
    pub fn judge<'g>(
        &'g self,
        first: &'a Build,
        others: impl IntoIterator<Item = &'a Build>,
    ) -> Judge<'g, 'a> {
        let narrowest = [first].into_iter().chain(others).find(|build| !build.membership.label.is_empty());
        Judge { graph: self, from: narrowest.unwrap_or(first) }
    }

    /// The pods behind a Service. Empty if it selects none.
    pub fn pods_behind(&self, service: PlacedService<'a>) -> Vec<Party<'a>> {
        let (own, workloads) = (&service.body.service, self.selected_by(service));
        if own.selector().is_empty() || own.is_external_name() {
            return Vec::new();
        } else if workloads.is_empty() {
            return vec![Party::selected_by(service)];
        }
        let party = |&workload| {
            let mut party = Party::of(workload).or_in(service.object.namespace());
            // Such as the name of one pod of a StatefulSet.
            for (key, value) in own.selector() {
                if !party.labels.contains_key(key) {
                    party.labels.to_mut().insert(key.clone(), value.clone());
                }
            }
            party
        };
        workloads.iter().map(party).collect()
    }
}

impl<'g, 'a> Judge<'g, 'a> {
    /// Whether what `build` has for `namespace` goes to the cluster of `pods`. `None` if it may.
    fn is_deployed(self, build: &Build, namespace: &str, pods: &Party) -> Option<bool> {
        let (own, other) = (&self.from.membership, &build.membership);
        let differ = |one: &str, other: &str| !one.is_empty() && !other.is_empty() && one != other;
        if !build.may_share_cluster(self.from) || differ(&own.label, &other.label) {
            return Some(false);
        }
        if build.shares_cluster(self.from) || build.shares_cluster(pods.home) {
            return (other.label.is_empty() || !own.label.is_empty()).then_some(true);
        }
        // A build with its own copy of the workload is an alternative to this one.
        let has_copy = pods.workload().is_some_and(|workload| {
            let search = Search::build(build, workload.object.namespace());
            let mut namesakes =
                self.graph.objects.workloads.find(search, &[Mark::Name(workload.object.name())]);
            namesakes.any(|one| one.object.key == workload.object.key)
        });
        if has_copy || differ(&own.stage, &other.stage) {
            return Some(false);
        }
        let states_namespace = !namespace.is_empty() && pods.namespace == Some(namespace);
        (states_namespace && build.is_close_to(pods.home) && other.label.is_empty()).then_some(true)
    }

    /// Whether `pods` are in the namespace of a policy.
    pub(super) fn is_beside(self, policy: PlacedManifest, pods: &Party) -> Fit {
        let own = policy.object.namespace();
        match pods.namespace {
            Some(name) if name == own => Fit::Yes,
            Some(name) if is_placeholder(name) => Fit::Maybe(Gap::Placeholder(name.into())),
            Some(_) if is_placeholder(own) => Fit::Maybe(Gap::Placeholder(own.into())),
            Some(_) if own.is_empty() => Fit::Maybe(Gap::NamespaceOf(policy.title().into())),
            None | Some("") => Fit::Maybe(Gap::NamespaceOf(pods.title.as_str().into())),
            Some(_) => Fit::No,
        }
    }

    /// The policies that may isolate `pods`, and why there may be more.
    pub(super) fn applying(self, pods: &Party, direction: Direction) -> (Vec<Applying<'g, 'a>>, Option<Gap>) {
        let (Some(namespace), Seen::Workload(_) | Seen::SomeLabels) = (pods.namespace, pods.seen) else {
            return (Vec::new(), None);
        };
        let (objects, policies) = (&self.graph.objects, &self.graph.policies);
        let (candidates, are_all) = policies.candidates(pods, namespace);
        let mut applying = Vec::new();
        for filed in candidates.into_iter().take_while(|_| objects.steps.take(1)) {
            let Filed { placed, policy } = filed;
            let Some(side) = policy.side(direction) else { continue };
            let unless = |gap: Option<Gap>| gap.map_or(Fit::Yes, Fit::Maybe);
            let fit = match placed.is_uncertain() {
                true => Fit::Maybe(Gap::Unevaluated(placed.title().into())),
                false => pods.is_selected(&policy.pods),
            };
            let fit = fit
                .and(|| if policy.is_cluster_wide { Fit::Yes } else { self.is_beside(*placed, pods) })
                .and(|| match self.is_deployed(placed.build, placed.object.namespace(), pods) {
                    None if self.has_namesake(*placed) => Fit::No,
                    None => Fit::Maybe(Gap::OtherBuild(placed.title().into())),
                    Some(is_deployed) => is_deployed.into(),
                })
                .and(|| unless(policy.placeholder.clone().map(Gap::Placeholder)))
                .and(|| unless(pods.on_host_network()));
            let doubt = match fit {
                Fit::No => continue,
                _ if policy.engine != Engine::Kubernetes => Some(Gap::OtherEngine(placed.title().into())),
                Fit::Maybe(gap) => Some(gap),
                Fit::Yes => None,
            };
            applying.push(Applying { filed, side, doubt });
        }
        (applying, (!are_all).then(|| Gap::PodLabels(pods.title.as_str().into())))
    }

    /// Whether the judge's own build has a policy that takes the place of this one from another.
    fn has_namesake(self, policy: PlacedManifest) -> bool {
        let (search, name) = (Search::build(self.from, policy.object.namespace()), policy.object.name());
        let mut namesakes = self.graph.objects.of_kind(policy.kind).find(search, &[Mark::Name(name)]);
        namesakes.any(|own| own.id != policy.id && own.object.key == policy.object.key)
    }

    /// Why something that is not in view may put a policy on `pods`. Inputs without any policy suggest none.
    pub(super) fn unseen_policy(self, pods: &Party) -> Option<Gap> {
        let objects = &self.graph.objects;
        let namespace = pods.namespace.filter(|_| !self.graph.policies.all.is_empty())?;
        // An operator that makes the pods may make their policy too.
        let is_operated = pods.workload().is_none()
            && pods.home.kind != crate::deploy::build::BuildKind::Spec
            && objects.has_operated(self.from, namespace);
        (is_operated || objects.has_unseen(self.from, namespace))
            .then(|| Gap::UnseenPolicy(pods.title.as_str().into()))
    }

    /// The Namespace objects that `pods` may be in, with whether each surely goes to their cluster.
    pub(super) fn namespaces_of(self, pods: &Party) -> Vec<(PlacedManifest<'a>, bool)> {
        let all: &foldhash::HashMap<&str, Vec<PlacedManifest<'a>>> = &self.graph.policies.namespaces;
        let name = pods.namespace.unwrap_or_default();
        let found = all.get(name).into_iter().flatten().take_while(|_| self.graph.objects.steps.take(1));
        let deployed = found.map(|&one| (one, self.is_deployed(one.build, name, pods)));
        deployed
            .filter(|(_, is_so)| *is_so != Some(false))
            .map(|(one, is_so)| (one, is_so.is_some()))
            .collect()
    }

    /// Whether the namespace of `pods` meets one term of a `namespaceSelector`.
    pub(super) fn namespace_has(self, pods: &Party, term: &Term) -> Fit {
        let name = match pods.namespace {
            None | Some("") => return Fit::Maybe(Gap::NamespaceOf(pods.title.as_str().into())),
            Some(name) if is_placeholder(name) => return Fit::Maybe(Gap::Placeholder(name.into())),
            Some(name) if term.key == NAMESPACE_NAME_LABEL => return term.accepts(Some(name)).into(),
            Some(name) => name,
        };
        let objects = self.namespaces_of(pods);
        let value = |one: &PlacedManifest<'a>| one.body.root.text_at(&["metadata", "labels", &term.key]);
        let own = objects.iter().filter(|(_, is_sure)| *is_sure).find_map(|(one, _)| value(one));
        let mut values = objects.iter().map(|(one, _)| value(one));
        let agreed = values.next().filter(|first| values.all(|other| other == *first));
        // Controllers label namespaces too, under a domain of their own.
        let may_be_added =
            term.key.contains('/') && !self.graph.policies.namespace_keys.contains(term.key.as_str());
        match own.map(Some).or(agreed) {
            _ if objects.iter().any(|(one, _)| one.is_uncertain()) => {
                Fit::Maybe(Gap::NamespaceLabels(name.into()))
            }
            Some(Some(value)) if is_placeholder(value) => Fit::Maybe(Gap::Placeholder(value.into())),
            Some(value) if value.is_some() || !may_be_added => term.accepts(value).into(),
            _ => Fit::Maybe(Gap::NamespaceLabels(name.into())),
        }
    }
}
