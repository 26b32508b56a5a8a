//! The hop through network policies. None is judged, so one that may apply makes the verdict unknown.

use super::outcome::{Doubt, Step, Trace};
use super::tracer::InCluster;
use crate::graph::index::{PlacedManifest, Search};
use crate::kube::StringMap;
use crate::kube::kinds::{self, Selector};
use crate::text::placeholder::holds_placeholder;

#[derive(Clone, Copy)]
pub enum Direction {
    Ingress,
    Egress,
}

/// The pods at one end of a connection.
#[derive(Clone, Copy)]
pub struct Pods<'p> {
    pub namespace: &'p str,
    /// `None` if their workload is not among the inputs.
    pub labels: Option<&'p StringMap>,
}

impl InCluster<'_, '_> {
    /// Puts the policies on `pods` before the rest of a trace.
    pub(super) fn through_policies(&self, pods: &[Pods], direction: Direction, rest: Trace) -> Trace {
        let applying = |pods: &Pods| {
            let search = Search::inputs(self.builds[0], pods.namespace);
            let mut all =
                kinds::POLICIES.iter().flat_map(|kind| self.graph.objects.of_kind(kind).find(search, &[]));
            all.find(|policy| self.has(policy) && may_apply(policy, pods, direction))
        };
        match pods.iter().find_map(applying).filter(|_| !rest.stops()) {
            Some(policy) => rest
                .after([Step::new(policy, policy.name_span(), "may apply")])
                .hindered_by(Some(Doubt::Policy(policy.title()))),
            None => rest,
        }
    }
}

fn may_apply(policy: &PlacedManifest, pods: &Pods, direction: Direction) -> bool {
    let Some(spec) =
        policy.root.get("spec").filter(|spec| !holds_placeholder(spec) && !policy.is_uncertain())
    else {
        return true;
    };
    let selects = match (spec.entry("podSelector").or(spec.entry("endpointSelector")), pods.labels) {
        (Some(selector), Some(labels)) => {
            let mut selector = Selector::read(selector);
            // Cilium has labels of its own, which no pod template shows.
            selector.terms.retain(|term| !term.key.contains(':') && !term.key.starts_with("io."));
            selector.matches(labels)
        }
        _ => true,
    };
    let (name, keys) = match direction {
        Direction::Ingress => ("Ingress", ["ingress", "ingressDeny"]),
        Direction::Egress => ("Egress", ["egress", "egressDeny"]),
    };
    let types = [policy.each("spec.policyTypes"), policy.each("spec.types")].concat();
    let is_for_direction = if types.is_empty() {
        keys.iter().any(|key| spec.get(key).is_some())
            || (name == "Ingress" && spec.get("endpointSelector").is_none())
    } else {
        types.iter().any(|listed| listed.text() == Some(name))
    };
    selects && is_for_direction
}
