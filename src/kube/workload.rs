//! The parts of a workload that a Service depends on: its pods' labels and ports.
//!
//! [`WorkloadManifest`] knows where each part is written. [`Workload`] is what the rules keep once the tree is gone.

use super::kinds::{self, Form, Kind};
use super::listening::{Listening, listed};
use super::{IntOrString, Protocol, StringMap};
use crate::text::Span;
use crate::text::yaml::{Entry, Node, Text};

/// Labels that controllers put on pods, which no pod template shows.
pub const CONTROLLER_LABELS: [&str; 10] = [
    super::POD_NAME_LABEL,
    "apps.kubernetes.io/pod-index",
    "controller-revision-hash",
    "pod-template-hash",
    "rollouts-pod-template-hash",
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
    pub protocol: Protocol,
    pub span: Span,
    /// Its container is an init container that keeps running.
    pub is_of_sidecar: bool,
}

#[derive(Clone, Debug)]
pub struct Workload {
    pub kind: &'static Kind,
    pub name: Text,
    pub namespace: Text,
    pub name_span: Span,

    /// False for a Rollout that takes its pods from a Deployment.
    pub has_pods: bool,
    /// Its first container's image, without the tag, and command: what tells one application from another.
    pub program: String,
    pub pod_labels: StringMap,
    pub pod_labels_span: Span,
    /// The labels that a Rollout gives to some of its pods for a time.
    pub passing_labels: Vec<StringMap>,
    /// What a Rollout changes to move requests between its Services, by name.
    pub steered: Vec<(kinds::Steered, Text)>,
    pub ports: Vec<ContainerPort>,
    pub listening: Listening,
    pub tunnel: Option<kinds::Agent>,
    pub is_on_host_network: bool,
    /// `None` where a placeholder stands for it.
    pub replicas: Option<(usize, Span)>,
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
    pub fn read(root: &Node) -> Option<Self> {
        let manifest = WorkloadManifest::of(root)?;
        let labels = manifest.pod_labels();
        let name = root.at(&["metadata", "name"]);
        let name_span = name.map_or(root.span, |name| name.span);
        let running =
            || manifest.containers().chain(manifest.init_containers().filter(|init| is_sidecar(init)));
        let replicas = match root.at(&["spec", "replicas"]) {
            Some(node) => node.text().and_then(|text| Some((text.parse().ok()?, node.span))),
            None => Some((1, name_span)),
        };
        let kind = Kind::of(root)?;
        let mut pod_labels = string_map(labels.map(|entry| &entry.value));
        if *kind == kinds::DEPLOYMENT_CONFIG {
            // OpenShift adds this one.
            pod_labels
                .insert("deploymentconfig".into(), name.and_then(Node::text).unwrap_or_default().into());
        }
        let sidecars = manifest.init_containers().filter(|init| is_sidecar(init));
        let of_sidecars = sidecars
            .flat_map(container_ports)
            .map(|port| ContainerPort { is_of_sidecar: true, ..port.into() });
        Some(Self {
            kind,
            name: name.and_then(Node::text).unwrap_or_default().into(),
            namespace: root.text_at(&["metadata", "namespace"]).unwrap_or_default().into(),
            name_span,

            has_pods: manifest.pod.is_some(),
            is_on_host_network: manifest
                .pod
                .and_then(|pod| pod.at(&["spec", "hostNetwork"]))
                .is_some_and(|flag| !flag.is_nothing() && flag.to_json() != false),
            program: manifest.containers().next().map(program).unwrap_or_default(),
            pod_labels,
            pod_labels_span: labels.map_or(name_span, |entry| entry.key_span),
            ports: manifest.ports().map(ContainerPort::from).chain(of_sidecars).collect(),
            passing_labels: passing_labels(root),
            steered: kinds::steered_by(root),
            tunnel: manifest.pod.and_then(kinds::Agent::in_pod),
            listening: Listening::read(manifest.pod, &Vec::from_iter(running())),
            replicas,
        })
    }

    /// Reads a workload of which only the start is known. That shows its name and its pods' labels, if it breaks
    /// off in the pod's `spec`, after them.
    pub fn read_start(root: &Node) -> Option<Self> {
        let Form::Workload { pod } = Kind::of(root)?.form else { return None };
        let ends_with = |node: &Node, key: &str| node.entries().last().is_some_and(|entry| entry.key == key);
        let path = [pod, &["spec"]].concat();
        let ends_in_pod = (0..path.len())
            .all(|depth| root.at(&path[..depth]).is_some_and(|node| ends_with(node, path[depth])));
        let mut workload = Self::read(root)
            .filter(|workload| ends_in_pod && !workload.name.is_empty() && !workload.pod_labels.is_empty())?;
        let unknown = ContainerPort {
            name: Text::default(),
            number: None,
            protocol: Protocol::Tcp,
            span: root.span,
            is_of_sidecar: false,
        };
        workload.ports.push(unknown);
        Some(Self { replicas: None, ..workload })
    }

    pub fn declares(&self, target: &IntOrString, protocol: Protocol) -> Option<&ContainerPort> {
        let is_target = |port: &ContainerPort| match target {
            IntOrString::Int(number) => port.number == Some(*number),
            IntOrString::String(name) => port.name == name,
        };
        self.ports.iter().find(|port| port.protocol == protocol && is_target(port))
    }

    /// `Deployment web`.
    pub fn title(&self) -> String {
        format!("{} {}", self.kind.name, self.name)
    }
}

/// A port as it is written, so perhaps with placeholders or mistakes.
pub struct WrittenPort<'n> {
    pub name: Option<&'n str>,
    pub number: &'n str,
    /// `TCP` if none is written.
    pub protocol: &'n str,
    /// Only a Service's port has one.
    pub target: Option<&'n str>,
    span: Span,
}

impl<'n> WrittenPort<'n> {
    /// `number_key` is `containerPort`, or for a Service `port`.
    pub fn read(port: &'n Node, number_key: &str) -> Self {
        let text = |key: &str| port.text_at(&[key]).filter(|text| !text.is_empty());
        Self {
            name: text("name"),
            number: text(number_key).unwrap_or_default(),
            protocol: text("protocol").unwrap_or(Protocol::Tcp.name()),
            target: text("targetPort"),
            span: port.get(number_key).unwrap_or(port).span,
        }
    }
}

impl From<WrittenPort<'_>> for ContainerPort {
    fn from(port: WrittenPort) -> Self {
        Self {
            name: port.name.unwrap_or_default().into(),
            number: port.number.parse().ok(),
            protocol: Protocol::in_any_case(port.protocol).unwrap_or(Protocol::Unknown),
            span: port.span,
            is_of_sidecar: false,
        }
    }
}

/// The tree of a workload.
#[derive(Clone, Copy)]
pub struct WorkloadManifest<'n> {
    pub kind: &'static str,
    root: &'n Node,
    pod: Option<&'n Node>,
}

impl<'n> WorkloadManifest<'n> {
    pub fn of(root: &'n Node) -> Option<Self> {
        let kind = Kind::of(root)?;
        let Form::Workload { pod } = kind.form else { return None };
        Some(Self { kind: kind.name, root, pod: root.at(pod) })
    }

    /// Where the labels that pick its pods are written.
    pub fn selector_path(self) -> &'static [&'static str] {
        match self.kind {
            "Pod" => &["metadata", "labels"],
            "ReplicationController" => &["spec", "selector"],
            _ => &["spec", "selector", "matchLabels"],
        }
    }

    pub fn selects_by_expression(self) -> bool {
        !listed(self.root, &["spec", "selector", "matchExpressions"]).is_empty()
    }

    /// The ports of its ordinary containers.
    pub fn ports(self) -> impl Iterator<Item = WrittenPort<'n>> {
        self.containers().flat_map(container_ports)
    }

    /// The ports of its init containers, native sidecars among them.
    pub fn init_ports(self) -> impl Iterator<Item = WrittenPort<'n>> {
        self.init_containers().flat_map(container_ports)
    }

    fn pod_labels(self) -> Option<&'n Entry> {
        self.pod?.get("metadata")?.entry("labels")
    }

    fn containers(self) -> impl Iterator<Item = &'n Node> {
        self.pod.into_iter().flat_map(|pod| listed(pod, &["spec", "containers"]))
    }

    fn init_containers(self) -> impl Iterator<Item = &'n Node> {
        self.pod.into_iter().flat_map(|pod| listed(pod, &["spec", "initContainers"]))
    }
}

fn passing_labels(root: &Node) -> Vec<StringMap> {
    let paths = [
        "spec.strategy.canary.steps.experiment.templates.metadata.labels",
        "spec.strategy.canary.canaryMetadata.labels",
        "spec.strategy.canary.stableMetadata.labels",
        "spec.strategy.blueGreen.activeMetadata.labels",
        "spec.strategy.blueGreen.previewMetadata.labels",
    ];
    paths
        .into_iter()
        .flat_map(|path| kinds::each(root, path))
        .map(|labels| string_map(Some(labels)))
        .collect()
}

/// Whether an init container keeps running beside the others.
fn is_sidecar(init_container: &Node) -> bool {
    init_container.text_at(&["restartPolicy"]) == Some("Always")
}

fn container_ports(container: &Node) -> impl Iterator<Item = WrittenPort<'_>> {
    listed(container, &["ports"]).iter().map(|port| WrittenPort::read(port, "containerPort"))
}

fn program(container: &Node) -> String {
    let image = container.text_at(&["image"]).unwrap_or_default();
    let untagged = image.rsplit('/').next().and_then(|last| last.split([':', '@']).next());
    let words =
        ["command", "args"].into_iter().flat_map(|key| listed(container, &[key])).filter_map(Node::text);
    untagged.into_iter().chain(words).collect::<Vec<_>>().join(" ")
}
