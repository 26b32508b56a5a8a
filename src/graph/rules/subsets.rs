//! The subsets that Istio's VirtualServices ask for, against its DestinationRules and the pods.

use super::findings::against;
use crate::graph::index::PlacedService;
use crate::graph::links::Link;
use crate::graph::resolved::Graph;
use crate::kube::kinds::{self, Usage, Written};
use crate::kube::workload::string_map;
use crate::text::placeholder::{holds_placeholder, is_placeholder};
use crate::text::yaml::Node;
use crate::text::{Diagnostic, declare_rules, one_of, quoted};

declare_rules! {
    /// A VirtualService asks for a subset that leads to no pods.
    ///
    /// Its requests get 503. Either no DestinationRule for that host defines the subset, or none of the Service's
    /// pods has the subset's labels. Add the subset, or correct its name or its labels.
    ///
    /// A subset without pods is only `advice`, since they may be deployed later, as in a canary release.
    SUBSET_MISSING = Broken("subset-missing");
}

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    // A rule with a wildcard, or with a host that is not filled in yet, may be for any Service.
    let mut rules = graph.objects.of_kind(&kinds::DESTINATION_RULE).all().iter();
    let has_wide_rule = rules.any(|rule| {
        let is_wide = |host: &str| host.contains('*') || is_placeholder(host);
        !rule.each("spec.subsets").is_empty() && rule.root.text_at(&["spec", "host"]).is_none_or(is_wide)
    });
    graph.each_sure_link(|link| {
        let subset = link
            .reference
            .subset
            .as_ref()
            .filter(|subset| !has_wide_rule && !is_placeholder(&subset.text))?;
        let findings = link.services.iter().map(|&service| check_subset(graph, link, subset, service));
        findings.collect::<Option<Vec<_>>>()?.into_iter().next()
    })
}

fn check_subset(graph: &Graph, link: &Link, subset: &Written, service: PlacedService) -> Option<Diagnostic> {
    let (route, from) = (link.referrer, link.referrer.build);
    let mut defined: Vec<&Node> = Vec::new();
    for other in graph.links_to(service).take_while(|_| graph.objects.steps.take(1)) {
        let Some(rule) = other.referrer.object.manifest().filter(|_| other.reference.usage == Usage::Subsets)
        else {
            continue;
        };
        if other.referrer.is_uncertain() || rule.each("spec.subsets").into_iter().any(holds_placeholder) {
            return None;
        }
        defined.extend(rule.each("spec.subsets"));
        graph.objects.steps.take(defined.len());
    }
    let (title, name) = (route.object.title(), quoted(&subset.text));
    let report = |problem| against(route, subset.span, problem, &service);
    if let Some(found) = defined.iter().find(|one| one.text_at(&["name"]) == Some(&subset.text)) {
        let (labels, workloads) = (string_map(found.get("labels")), graph.known_workloads(service));
        let may_have = |own: &crate::kube::StringMap| {
            labels
                .iter()
                .all(|(key, value)| own.get(key).is_some_and(|own| own == value || is_placeholder(own)))
        };
        // Argo Rollouts writes the labels of its subsets itself.
        if workloads.is_empty()
            || workloads.iter().any(|one| may_have(&one.pod_labels) || one.object.is(&kinds::ROLLOUT))
        {
            return None;
        }
        let message =
            format!("{title} asks for the subset {name}, and no pod of {} has its labels", service.title());
        let problem =
            SUBSET_MISSING.says(message, "correct the subset's labels, or deploy those pods").into_advice();
        return Some(report(problem).beside(found.span, "the subset"));
    }
    let names = Vec::from_iter(defined.iter().take(100).filter_map(|one| one.get("name")));
    if !from.shows_all_objects || (names.is_empty() && graph.objects.has_unseen(from, link.namespace())) {
        return None;
    }
    let message = format!(
        "{title} asks for the subset {name} of {}, which no DestinationRule defines",
        service.title()
    );
    Some(match names.first() {
        Some(first) => {
            let help =
                format!("use {}, or add the subset", one_of(names.iter().filter_map(|name| name.text())));
            report(SUBSET_MISSING.says(message, help)).beside(first.span, "its subsets")
        }
        None => {
            report(SUBSET_MISSING.says(message, "add a DestinationRule with this subset, or remove `subset`"))
        }
    })
}
