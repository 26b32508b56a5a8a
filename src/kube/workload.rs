//! The parts of a workload that a Service depends on: its pods' labels and ports.

use super::StringMap;
use crate::diagnostic::{Place, Source, Span};
use crate::yaml::{Node, Text};

pub const KINDS: [&str; 7] =
    ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job", "Pod"];

/// Labels that controllers put on pods, which no pod template shows.
pub const CONTROLLER_LABELS: [&str; 9] = [
    super::POD_NAME_LABEL,
    "apps.kubernetes.io/pod-index",
    "controller-revision-hash",
    "pod-template-hash",
    "job-name",
    "controller-uid",
    "batch.kubernetes.io/job-name",
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-completion-index",
];

#[derive(Clone, Debug)]
pub struct ContainerPort {
    pub name: Text,
    /// `None` where a placeholder stands for it.
    pub number: Option<i32>,
    pub protocol: Text,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Workload {
    pub kind: &'static str,
    pub name: Text,
    pub namespace: Text,
    /// Its name in the text.
    pub place: Place,
    pub pod_labels: StringMap,
    pub pod_labels_span: Span,
    pub ports: Vec<ContainerPort>,
    /// `None` where a placeholder stands for it.
    pub replicas: Option<(usize, Span)>,
    /// A StatefulSet's `serviceName`.
    pub service_name: Option<(Text, Span)>,
}

/// A map of scalars, as labels are.
pub fn string_map(node: Option<&Node>) -> StringMap {
    let entries = node.map_or(&[][..], Node::entries);
    entries
        .iter()
        .map(|entry| (entry.key.to_string(), entry.value.text().unwrap_or_default().to_owned()))
        .collect()
}

impl Workload {
    pub fn read(root: &Node, source: &std::sync::Arc<Source>) -> Option<Self> {
        let kind = KINDS.into_iter().find(|kind| root.text_at(&["kind"]) == Some(kind))?;
        let group = root.text_at(&["apiVersion"])?.rsplit_once('/').map_or("", |(group, _)| group);
        if !matches!(group, "" | "apps" | "batch" | "extensions") {
            return None;
        }
        let pod = if kind == "Pod" { Some(root) } else { root.at(&["spec", "template"]) };
        let labels = pod.and_then(|pod| pod.get("metadata")?.entry("labels"));
        let name = root.at(&["metadata", "name"]);
        let name_span = name.map_or(root.span, |name| name.span);
        let scalar = |key: &str| root.at(&["spec", key]).and_then(|node| Some((node.text()?, node.span)));
        Some(Self {
            kind,
            name: name.and_then(Node::text).unwrap_or_default().into(),
            namespace: root.text_at(&["metadata", "namespace"]).unwrap_or_default().into(),
            place: Place::new(source, name_span),
            pod_labels: string_map(labels.map(|entry| &entry.value)),
            pod_labels_span: labels.map_or(name_span, |entry| entry.key_span),
            ports: pod.map(container_ports).unwrap_or_default(),
            replicas: root
                .at(&["spec", "replicas"])
                .map_or(Some((1, name_span)), |node| Some((node.text()?.parse().ok()?, node.span))),
            service_name: scalar("serviceName")
                .filter(|_| kind == "StatefulSet")
                .map(|(text, span)| (text.into(), span)),
        })
    }

    /// `Deployment web`.
    pub fn title(&self) -> String {
        format!("{} {}", self.kind, self.name)
    }
}

fn container_ports(pod: &Node) -> Vec<ContainerPort> {
    let containers = |key: &str| pod.at(&["spec", key]).map_or(&[][..], Node::items);
    let sidecars =
        containers("initContainers").iter().filter(|init| init.text_at(&["restartPolicy"]) == Some("Always"));
    containers("containers")
        .iter()
        .chain(sidecars)
        .flat_map(|container| {
            container.get("ports").map_or(&[][..], Node::items).iter().map(|port| ContainerPort {
                name: port.text_at(&["name"]).unwrap_or_default().into(),
                number: port.text_at(&["containerPort"]).and_then(|number| number.parse().ok()),
                protocol: port.text_at(&["protocol"]).unwrap_or("TCP").into(),
                span: port.get("containerPort").map_or(port.span, |number| number.span),
            })
        })
        .collect()
}
