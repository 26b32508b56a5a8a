//! The two ends of a monitor that are no Service: the pods of a PodMonitor, and the Prometheus that takes it.

use super::index::{Mark, PlacedManifest, PlacedWorkload, Search, may_be_same_namespace};
use super::resolved::Graph;
use crate::kube::kinds::{self, Namespaces, Selector};
use crate::kube::workload::string_map;
use crate::text::Span;
use crate::text::placeholder::holds_placeholder;
use crate::text::yaml::Entry;

/// Words in the kind or the name of what may read monitors, and is no Prometheus in view.
const SCRAPERS: [&str; 10] = [
    "prom",
    "monitoring",
    "victoria",
    "vmagent",
    "alloy",
    "grafana-agent",
    "grafanaagent",
    "otel",
    "opentelemetry",
    "observability",
];

/// Why a Prometheus passes over a monitor.
pub struct PassedOver<'a> {
    pub prometheus: PlacedManifest<'a>,
    /// The key of the selector that fails, and where it is or would be.
    pub key: String,
    pub span: Span,
    /// A label that it asks for in vain.
    pub label: Option<String>,
    pub is_about_namespace: bool,
}

impl<'a> Graph<'a> {
    /// The workloads in a PodMonitor's cluster whose pods have `marks`, where it looks or anywhere.
    pub fn workloads_in(
        &self,
        monitor: PlacedManifest,
        namespaces: &Namespaces,
        marks: &[Mark],
    ) -> Vec<PlacedWorkload<'a>> {
        let namespace = if matches!(namespaces, Namespaces::Own) { monitor.object.namespace() } else { "" };
        let listed = namespaces.listed();
        let is_listed = |workload: &PlacedWorkload| {
            listed.is_empty()
                || listed.iter().any(|one| may_be_same_namespace(&one.text, workload.object.namespace()))
        };
        self.objects
            .workloads
            .find(Search::cluster(monitor.build, namespace), marks)
            .filter(is_listed)
            .collect()
    }

    /// Whether some build has pods that the selector takes.
    pub fn has_pods_anywhere(&self, monitor: PlacedManifest, selector: &Selector) -> bool {
        let marks = Vec::from_iter(selector.labels().map(|(key, value)| Mark::Label(key, value)));
        let mut found = self.objects.workloads.find(Search::inputs(monitor.build, ""), &marks);
        found.any(|workload| selector.matches(&workload.pod_labels))
    }

    /// Whether a chart, an operator or a workload may scrape by monitors without a Prometheus in view.
    pub fn has_unseen_scraper(&self) -> bool {
        let kinds =
            [&kinds::HELM_RELEASE, &kinds::APPLICATION, &kinds::APPLICATION_SET, &kinds::CUSTOM_RESOURCE];
        kinds.into_iter().flat_map(|kind| self.objects.of_kind(kind).all()).any(|one| {
            let name = if one.is(&kinds::CUSTOM_RESOURCE) { one.kind_name() } else { one.body.name() }
                .to_lowercase();
            name != "prometheusrule" && SCRAPERS.iter().any(|word| name.contains(word))
        })
    }

    /// Why the Prometheus of its cluster does not take a monitor. `None` if it has none, or any in the inputs may.
    pub fn passed_over(&self, monitor: PlacedManifest) -> Option<PassedOver<'a>> {
        let mut nearest = None;
        for kind in [&kinds::PROMETHEUS, &kinds::PROMETHEUS_AGENT] {
            for prometheus in self.objects.of_kind(kind).find(Search::inputs(monitor.build, ""), &[]) {
                let reason = self.why_not(prometheus, monitor)?;
                if prometheus.build.is_close_to(monitor.build) {
                    nearest.get_or_insert(reason);
                }
            }
        }
        nearest
    }

    fn why_not(&self, prometheus: PlacedManifest<'a>, monitor: PlacedManifest) -> Option<PassedOver<'a>> {
        let spec = prometheus.body.root.entry("spec").filter(|_| !prometheus.is_uncertain())?;
        let stem = if monitor.is(&kinds::POD_MONITOR) { "podMonitor" } else { "serviceMonitor" };
        let keys = [format!("{stem}Selector"), format!("{stem}NamespaceSelector")];
        // Without the first it takes no monitor, and without the second only those of its own namespace.
        let [of_monitors, of_namespaces] =
            keys.each_ref().map(|key| spec.value.entry(key).filter(|entry| !entry.value.is_nothing()));
        let labels = monitor.body.root.at(&["metadata", "labels"]);
        let stated = [of_monitors, of_namespaces].into_iter().flatten().map(|entry| &entry.value);
        if stated.chain(labels).any(holds_placeholder) {
            return None;
        }
        let reason = |index: usize, entry: Option<&Entry>, label: Option<(&str, &str)>| PassedOver {
            prometheus,
            key: keys[index].clone(),
            span: entry.map_or(prometheus.name_span(), |entry| entry.key_span),
            label: label.map(|(key, value)| format!("{key}: {value}")),
            is_about_namespace: index == 1,
        };
        let missed = |index: usize, entry: &Entry, labels| {
            let selector = Selector::read(entry);
            let term = selector.terms.iter().find(|term| !term.matches(&labels))?;
            Some(reason(index, Some(entry), term.label()))
        };
        let Some(of_monitors) = of_monitors else { return Some(reason(0, None, None)) };
        let namespace = monitor.object.namespace();
        missed(0, of_monitors, string_map(labels)).or_else(|| {
            let Some(entry) = of_namespaces else {
                let is_open = [namespace, prometheus.object.namespace()]
                    .into_iter()
                    .any(crate::text::placeholder::is_placeholder);
                return (!is_open && !may_be_same_namespace(namespace, prometheus.object.namespace()))
                    .then(|| reason(1, None, None));
            };
            let [found] =
                self.objects.shared(&kinds::NAMESPACE, monitor.build, "", Mark::Name(namespace))[..]
            else {
                return None;
            };
            let written = found.body.root.at(&["metadata", "labels"]);
            let mut labels = string_map(written);
            labels.insert("kubernetes.io/metadata.name".into(), namespace.into());
            missed(1, entry, labels)
                .filter(|_| !found.is_uncertain() && !written.is_some_and(holds_placeholder))
        })
    }
}
