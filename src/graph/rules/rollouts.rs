//! The Services that an Argo Rollout steers.

use super::findings::{against, is_open_field, on_object};
use crate::graph::index::{PlacedService, PlacedWorkload};
use crate::graph::pods::template_selector;
use crate::graph::resolved::Graph;
use crate::kube::Field;
use crate::kube::kinds::{Usage, Written};
use crate::text::placeholder::is_placeholder;
use crate::text::{Diagnostic, declare_rules, quoted};

declare_rules! {
    /// Argo Rollouts will refuse a Rollout's Services.
    ///
    /// It marks the Rollout invalid, and does not update its pods. Select only labels that the Rollout's pod
    /// template has. Name two different Services as active and preview, or as stable and canary.
    ROLLOUT_SERVICE_UNFIT = Broken("rollout-service-unfit");
}

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    let mut diagnostics: Vec<Diagnostic> =
        graph.objects.workloads.all().iter().filter_map(|&workload| check_pair(workload)).collect();
    diagnostics.extend(graph.each_sure_link(|link| {
        let labels = link.referrer.object.labels();
        let is_open = |(key, value): (&String, &String)| is_placeholder(key) || is_placeholder(value);
        // With `workloadRef` it has no template of its own.
        if !matches!(link.reference.usage, Usage::Rollout) || labels.is_empty() || labels.iter().any(is_open)
        {
            return None;
        }
        let missed_label = |service: &PlacedService| {
            if is_open_field(service.body, &Field::spec("selector")) {
                return None;
            }
            let mut selector = template_selector(&service.body.service).into_iter();
            let (key, value) =
                selector.find(|&(key, value)| labels.get(key).is_none_or(|own| own != value))?;
            Some((key.to_owned(), format!("`{key}: {value}`")))
        };
        let missed: Vec<_> = link.services.iter().map(missed_label).collect::<Option<_>>()?;
        let (service, (key, label)) = (link.services[0].body, &missed[0]);
        let message = format!(
            "{} selects {label}, which the pods of {} lack",
            service.title(),
            link.referrer.object.title()
        );
        let problem = ROLLOUT_SERVICE_UNFIT.says(message, "select only labels of the Rollout's pod template");
        let reported = against(link.referrer, link.reference.span(), problem, service);
        Some(reported.beside(service.locate(&Field::spec("selector").within(key)), "the selector"))
    }));
    diagnostics
}

/// The references of a Rollout come in pairs: active and preview, stable and canary, ping and pong.
fn check_pair(rollout: PlacedWorkload) -> Option<Diagnostic> {
    let steered =
        rollout.object.references.iter().filter(|reference| matches!(reference.usage, Usage::Rollout));
    let names: Vec<&Written> = steered.filter_map(|reference| reference.name()).collect();
    let pair = names.rchunks_exact(2).find(|pair| pair[0].text == pair[1].text)?;
    if rollout.is_uncertain() {
        return None;
    }
    let message =
        format!("{} uses the Service {} for both of a pair", rollout.body.title(), quoted(&pair[1].text));
    let problem = ROLLOUT_SERVICE_UNFIT.says(message, "add a second Service, and name it here");
    let service = crate::kube::id(&rollout.body.namespace, &pair[1].text);
    Some(on_object(rollout, pair[1].span, problem, service).beside(pair[0].span, "the other of the pair"))
}
