//! One object of a build, with the history that kustomize keeps for it.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::tree;
use crate::text::Span;
use crate::text::yaml::{Node, Text};

#[derive(Clone, Debug)]
pub struct Object {
    /// Its nodes can come from several files. A large block that no rule needs, such as the `versions` of a
    /// CustomResourceDefinition, is left unread as [`Value::Broken`].
    pub root: Node,
    /// Two objects with one revision have the very same `root` and `doubt`, whichever builds they are in.
    pub revision: u64,
    /// The file that first defined it, as the user would name it.
    pub file: Arc<Path>,
    pub identity: Identity,
    /// What it was called before each step that could rename or move it, from the first.
    pub former: Vec<Identity>,
    /// The place of something that was not evaluated and may have changed it. `root` is then not to be judged.
    pub doubt: Option<Span>,
    pub(super) api_version: Text,
    pub(super) marks: Marks,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    pub kind: Text,
    pub name: Text,
    /// Empty if none is stated.
    pub namespace: Text,
    pub name_span: Span,
}

/// What steps note on an object for later steps.
#[derive(Clone, Debug, Default)]
pub(super) struct Marks {
    pub prefixes: Vec<Text>,
    pub suffixes: Vec<Text>,
    /// The vars that read this object.
    pub vars: Vec<Text>,
    /// What labels put into a Service's selector.
    pub selector_keys: Vec<SelectorKey>,
    pub linked_labels: Vec<LinkedLabel>,
    /// A generator made it, and kustomize will add a hash to its name.
    pub gets_hash: bool,
    /// A strategic patch was merged into it.
    pub is_merged: bool,
    /// It comes from `helmCharts`, so no `namespace` moves it.
    pub is_from_chart: bool,
}

#[derive(Clone, Debug)]
pub(super) struct SelectorKey {
    pub key: Text,
    /// The selector had the key, with this value.
    pub replaced: Option<Text>,
    /// The setting that makes labels reach selectors.
    pub cause: Span,
}

/// A label whose entries in several fields share one value.
#[derive(Clone, Debug)]
pub(super) struct LinkedLabel {
    pub key_span: Span,
    pub value: Node,
}

/// The kinds without a namespace in Kubernetes 1.21, whose schema kustomize carries.
const CLUSTER_WIDE: [(&str, &[&str]); 12] = [
    ("", &["Namespace", "Node", "PersistentVolume", "ComponentStatus", "NodeProxyOptions"]),
    ("rbac.authorization.k8s.io", &["ClusterRole", "ClusterRoleBinding"]),
    ("admissionregistration.k8s.io", &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"]),
    ("apiextensions.k8s.io", &["CustomResourceDefinition"]),
    ("apiregistration.k8s.io", &["APIService"]),
    ("certificates.k8s.io", &["CertificateSigningRequest"]),
    ("flowcontrol.apiserver.k8s.io", &["FlowSchema", "PriorityLevelConfiguration"]),
    ("networking.k8s.io", &["IngressClass"]),
    ("node.k8s.io", &["RuntimeClass"]),
    ("policy", &["PodSecurityPolicy"]),
    ("scheduling.k8s.io", &["PriorityClass"]),
    ("storage.k8s.io", &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment"]),
];

/// What kustomize calls the namespace of an object that has none.
pub(super) const NO_NAMESPACE: &str = "_non_namespaceable_";

fn next_revision() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// The group and the version in an `apiVersion`.
pub(super) fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

pub(super) fn or_default(namespace: &str) -> &str {
    if namespace.is_empty() { "default" } else { namespace }
}

impl Identity {
    pub(super) fn of(root: &Node) -> Self {
        let name = root.at(&["metadata", "name"]);
        Self {
            kind: tree::text_at(root, &["kind"]).into(),
            name: name.and_then(Node::text).unwrap_or_default().into(),
            namespace: tree::text_at(root, &["metadata", "namespace"]).into(),
            name_span: name.unwrap_or(root).span,
        }
    }
}

impl Object {
    pub(super) fn new(root: Node, file: Arc<Path>) -> Self {
        Self {
            identity: Identity::of(&root),
            api_version: tree::text_at(&root, &["apiVersion"]).into(),
            root,
            revision: next_revision(),
            file,
            former: Vec::new(),
            doubt: None,
            marks: Marks::default(),
        }
    }

    /// One that no kustomization has read.
    pub fn of_file(root: Node, file: &Arc<Path>) -> Self {
        Self::new(root, Arc::clone(file))
    }

    /// Whether a cluster keeps it in a namespace. Of a custom kind, only the name can tell.
    pub fn has_namespace(&self) -> bool {
        let kind = &self.identity.kind;
        !(self.is_cluster_wide() || kind.starts_with("Cluster") || kind.ends_with("Class"))
    }

    pub fn set_root(&mut self, root: Node) {
        self.identity = Identity::of(&root);
        self.api_version = tree::text_at(&root, &["apiVersion"]).into();
        self.root = root;
        self.revision = next_revision();
    }

    pub(super) fn set_doubt(&mut self, cause: Span) {
        self.doubt = Some(cause);
        self.revision = next_revision();
    }

    pub(super) fn group(&self) -> &str {
        split_api_version(&self.api_version).0
    }

    pub(super) fn version(&self) -> &str {
        split_api_version(&self.api_version).1
    }

    pub(super) fn is_service(&self) -> bool {
        self.identity.kind == "Service" && self.api_version == "v1"
    }

    pub(super) fn holds_only_data(&self) -> bool {
        matches!(self.identity.kind.as_str(), "ConfigMap" | "Secret")
    }

    pub(super) fn first_identity(&self) -> &Identity {
        self.former.first().unwrap_or(&self.identity)
    }

    pub(super) fn identities(&self) -> impl Iterator<Item = &Identity> {
        self.former.iter().chain([&self.identity])
    }

    pub(super) fn is_cluster_wide(&self) -> bool {
        let kind = self.identity.kind.as_str();
        CLUSTER_WIDE.iter().any(|(group, kinds)| kinds.contains(&kind) && *group == self.group())
    }

    /// The namespace that kustomize compares, in one of this object's identities.
    pub(super) fn namespace_in<'i>(&self, identity: &'i Identity) -> &'i str {
        if self.is_cluster_wide() { NO_NAMESPACE } else { or_default(&identity.namespace) }
    }

    pub(super) fn namespace(&self) -> &str {
        self.namespace_in(&self.identity)
    }

    /// Whether it has, or once had, this identity.
    pub(super) fn answers_to(&self, api_version: &str, wanted: &Identity) -> bool {
        self.api_version == api_version
            && self.identities().any(|own| {
                own.name == wanted.name
                    && own.kind == wanted.kind
                    && self.namespace_in(own) == self.namespace_in(wanted)
            })
    }

    /// `Kind/name`, for messages.
    pub(super) fn title(&self) -> String {
        crate::text::quoted(&format!("{}/{}", self.identity.kind, self.identity.name))
    }
}
