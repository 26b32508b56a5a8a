//! Policies that block wanted traffic, and the slips in them that lead to it.

use foldhash::HashSet;

use super::{policy_ports, policy_selectors};
use crate::graph::policies::{Blocked, Filed, Seen, blocked};
use crate::graph::resolved::Graph;
use crate::kube::ServiceView;
use crate::kube::kinds::{Direction, Engine};
use crate::parallel;
use crate::text::{Diagnostic, Problem, declare_rules};

declare_rules! {
    /// Network policies block a connection that the inputs ask for.
    ///
    /// It is from a gateway to a route's backend, from a workload to an address in its settings, or from a scraper to
    /// a monitor's port. Once a policy selects a pod, only what some rule allows gets through. Allow the caller on
    /// the pods' own port. Nothing is reported if a chart, another build or another engine's policy may allow it.
    POLICY_BLOCKS_TRAFFIC = Broken("policy-blocks-traffic");

    /// A pod is told a host to call, and its egress policies let out no DNS query.
    ///
    /// DNS is not exempt from policies, so no name resolves. Allow UDP and TCP port 53 to the cluster's DNS pods,
    /// which are usually in `kube-system`. On OpenShift it is port 5353 in `openshift-dns`.
    POLICY_BLOCKS_DNS = Broken("policy-blocks-dns");
}

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    let slips = |filed: &Filed| {
        if filed.policy.engine != Engine::Kubernetes
            || filed.placed.is_uncertain()
            || filed.policy.placeholder.is_some()
        {
            return (Vec::new(), Vec::new());
        }
        let (mut found, mut missed) = policy_selectors::check(graph, filed);
        let on_ports = policy_ports::check(graph, filed);
        missed.extend(on_ports.first().map(|_| filed.placed.id));
        found.extend(on_ports);
        (found, missed)
    };
    let (found, explained): (Vec<_>, Vec<_>) = parallel::each(&graph.policies.all, slips).into_iter().unzip();
    let explained = HashSet::from_iter(explained.into_iter().flatten());
    // What is blocked by a slip that has its own finding would only repeat that.
    let is_explained = |one: &Blocked| {
        let ends = [Some(&one.from), one.to.as_ref().map(|(to, _)| to)];
        let workloads = ends.into_iter().flatten().filter_map(|end| Some(end.workload()?.id));
        let mut ids = workloads.chain(one.policies.iter().map(|(policy, _)| policy.id));
        one.to.is_some() && ids.any(|id| explained.contains(&id))
    };
    let mut reported = HashSet::default();
    // One policy often shuts out DNS or a scraper for every pod of a namespace.
    let mut is_first = |one: &Blocked| {
        one.service.is_some() || reported.insert((one.policies[0].0.id, one.to.as_ref().map(|_| one.span)))
    };
    let blocked = blocked(graph).into_iter().filter(|one| !is_explained(one) && is_first(one));
    found.into_iter().flatten().chain(blocked.map(|one| one.finding())).collect()
}

impl Blocked<'_> {
    pub fn problem(&self) -> Problem {
        let (policy, from) = (self.policies[0].0, &self.from.title);
        let title = match self.policies.len() - 1 {
            0 => format!("{} does", policy.title()),
            more => format!("{} and {more} more do", policy.title()),
        };
        let Some((to, port)) = &self.to else {
            return POLICY_BLOCKS_DNS.says(
                format!("{from} cannot look up names: {title} not let DNS out"),
                "allow UDP and TCP port 53 to the namespace `kube-system`",
            );
        };
        let (port, callee) = (port.text(), self.service.map_or(to.title.clone(), |service| service.title()));
        let is_from_spec = policy.build.kind == crate::deploy::build::BuildKind::Spec;
        let (way, help) = match (self.direction, self.from.seen) {
            (Direction::Egress, _) => ("out", format!("add an `egress` rule for {} on {port}", to.title)),
            (_, Seen::Workload(_)) if is_from_spec => {
                ("in", "add the caller to the component's `from`".into())
            }
            _ => ("in", format!("add an `ingress` rule for the caller on the pods' port {port}")),
        };
        POLICY_BLOCKS_TRAFFIC
            .says(format!("{from} cannot reach {callee} on {port}: {title} not let it {way}"), help)
    }

    fn finding(&self) -> Diagnostic {
        let (policy, span) = self.policies[0];
        let label = if self.to.is_some() { "asks for it" } else { "needs it" };
        let finding = policy
            .finding(span, self.problem())
            .beside(self.span, format!("{} {label}", self.asker.object.title()));
        match self.service {
            Some(service) => finding.about(service.service.id()).ignoring(service.ignored()),
            None => finding,
        }
    }
}
