//! What all rules on the graph share: what they may judge, and how they say whom a finding is about.

use crate::deploy::object::FormerName;
use crate::graph::index::{Placed, PlacedService, PlacedWorkload};
use crate::graph::links::Link;
use crate::graph::resolved::Graph;
use crate::kube::workload::Workload;
use crate::kube::{Field, ServiceView};
use crate::parallel;
use crate::rules::service::ServiceObject;
use crate::text::placeholder::{holds_placeholder, is_placeholder};
use crate::text::{Diagnostic, Problem, Span, quoted};

/// Why an object is taken to be missing, and not just defined elsewhere.
pub struct Evidence {
    /// Ends the sentence that starts "… refers to the Service `web`, ".
    pub reason: String,
    pub help: String,
    pub span: Span,
    pub label: &'static str,
}

impl Evidence {
    /// A kustomization has made `name` of `former`, and left the field that refers to it.
    pub fn renamed(name: &str, former: &FormerName) -> Self {
        Self {
            reason: format!("which the kustomization turns into {}", quoted(name)),
            help: "kustomize does not know this field: list it under `configurations`, or patch it".into(),
            span: former.changed_at,
            label: "changed here",
        }
    }
}

impl<'a> Graph<'a> {
    /// Runs a rule on each Service that is known as the cluster will get it.
    pub(super) fn each_service<F: IntoIterator<Item = Diagnostic> + Send>(
        &self,
        rule: impl Fn(PlacedService<'a>) -> F + Sync + Send,
    ) -> Vec<Diagnostic> {
        let certain = Vec::from_iter(self.services().filter(|service| !service.is_uncertain()));
        parallel::each(&certain, |&service| rule(service)).into_iter().flatten().collect()
    }

    /// Runs a rule on each reference that surely leads to its Services.
    pub(super) fn each_sure_link(
        &self,
        rule: impl Fn(&Link<'a>) -> Option<Diagnostic> + Sync + Send,
    ) -> Vec<Diagnostic> {
        let check = |link: &Link<'a>| if link.is_sure() { rule(link) } else { None };
        parallel::each(&self.links, check).into_iter().flatten().collect()
    }

    /// Runs a rule on each reference that leads to no Service in its cluster, where all of its build is known.
    pub(super) fn each_loose_end(
        &self,
        rule: impl Fn(&Link<'a>) -> Option<Diagnostic> + Sync + Send,
    ) -> Vec<Diagnostic> {
        let check = |link: &Link<'a>| {
            let build = link.referrer.build;
            let is_known = build.shows_all_objects
                && build.evaluation.iter().all(|evaluation| evaluation.unjudged_services.is_empty())
                && !link.referrer.is_uncertain()
                && !is_placeholder(link.namespace());
            if (link.services.is_empty() || link.is_distant) && is_known { rule(link) } else { None }
        };
        parallel::each(&self.links, check).into_iter().flatten().collect()
    }

    /// The workloads that a Service selects, if all of them are known as the cluster will get them.
    pub(super) fn known_workloads(&self, service: PlacedService) -> &[PlacedWorkload<'a>] {
        let selected = self.selected_by(service);
        if selected.iter().any(Placed::is_uncertain) { &[] } else { selected }
    }
}

/// Whether a field of a Service's manifest holds a placeholder, which decoding may have dropped.
pub fn is_open_field(service: &ServiceObject, field: &Field) -> bool {
    service
        .root()
        .map(|root| field.follow(root))
        .is_some_and(|(_, node, taken)| taken == field.steps.len() && holds_placeholder(node))
}

pub fn has_open_ports(workload: &Workload) -> bool {
    workload.ports.iter().any(|port| port.number.is_none() || is_placeholder(&port.name))
}

/// Whether the reference would work if it led to `service`.
pub fn could_be_meant(link: &Link, service: &PlacedService) -> bool {
    !service.is_uncertain()
        && !link.reference.misses_port_of(&service.service)
        && ![service.object.name(), service.object.namespace()].into_iter().any(is_placeholder)
}

/// A problem in a field of a Service.
pub fn on_service(service: PlacedService, field: Field, problem: Problem) -> Diagnostic {
    service.explain(problem.on(field)).in_build(&service.build.name)
}

/// A problem in an object that refers to the Service with the id `service`.
pub fn on_object<T>(object: Placed<T>, span: Span, problem: Problem, service: String) -> Diagnostic {
    object.finding(span, problem).about(service)
}

/// Like [`on_object`] for a Service among the inputs.
pub fn against<T>(object: Placed<T>, span: Span, problem: Problem, service: &ServiceObject) -> Diagnostic {
    on_object(object, span, problem, service.service.id()).ignoring(service.ignored())
}
