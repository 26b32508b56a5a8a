//! Finds the workloads that a Service selects.

use super::index::{Mark, PlacedService, PlacedWorkload};
use super::objects::Objects;
use crate::kube::workload::CONTROLLER_LABELS;
use crate::kube::{POD_NAME_LABEL, Service, ServiceView};

/// The selector without the labels that no pod template shows.
pub fn template_selector(service: &Service) -> Vec<(&str, &str)> {
    let written = service.selector().iter().map(|(key, value)| (key.as_str(), value.as_str()));
    written.filter(|(key, _)| !CONTROLLER_LABELS.contains(key)).collect()
}

/// What a workload needs for the Service to select its pods. Empty if no workload can show that.
pub fn selector_marks(service: &Service) -> Vec<Mark<'_>> {
    if service.is_external_name() {
        return Vec::new();
    }
    let labels = template_selector(service).into_iter().map(|(key, value)| Mark::Label(key, value));
    let set_name = service.selector().get(POD_NAME_LABEL).and_then(|pod| Some(pod.rsplit_once('-')?.0));
    labels.chain(set_name.map(Mark::Name)).collect()
}

pub(super) fn selected<'a>(objects: &Objects<'a>, service: PlacedService) -> Vec<PlacedWorkload<'a>> {
    let (marks, namespace) = (selector_marks(&service.service), service.object.namespace());
    if marks.is_empty() {
        return Vec::new();
    }
    objects.workloads.nearest(service.build, namespace, &marks, |workload| {
        let states_namespace = !namespace.is_empty() && workload.object.namespace() == namespace;
        service.build.may_borrow_from(workload.build, states_namespace)
    })
}
