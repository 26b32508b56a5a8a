//! The objects of a cluster that its apps read: sources, variables, the APIs that it defines, and Argo CD's list of
//! clusters.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use k8s_openapi::ByteString;

use super::repository::Checkout;
use crate::kustomize::{Object, tree};
use crate::text::yaml::{Node, Text};

/// The kind under which each artifact of an ArtifactGenerator is known.
pub const ARTIFACT: &str = "ExternalArtifact";

#[derive(Default)]
pub struct Known {
    /// By kind, namespace and name.
    all: foldhash::HashMap<(Text, Text, Text), Entry>,
    /// CustomResourceDefinitions, by group and kind.
    definitions: BTreeMap<Text, BTreeMap<Text, Entry>>,
    cluster_secrets: IndexMap<Text, Entry>,
    /// The name and the server of each of those, under both.
    destinations: OnceLock<foldhash::HashMap<Text, (Text, Text)>>,
    /// The namespace and name of the source that Flux starts from.
    pub bootstrap: Option<(Text, Text)>,
}

#[derive(Clone)]
pub struct Entry(Arc<Object>);

pub fn is_source(object: &Object) -> bool {
    let version = tree::text_at(&object.root, &["apiVersion"]);
    version.starts_with("source.toolkit.fluxcd.io/") || version.starts_with("source.extensions.fluxcd.io/")
}

impl Known {
    /// Passes over an object that no app reads. A later one replaces its namesake.
    pub fn add(&mut self, object: &Arc<Object>) {
        let (identity, root) = (&object.identity, &object.root);
        let entry = || Entry(Arc::clone(object));
        let mut add = |kind: &str, name: &str| {
            self.all.insert((kind.into(), identity.namespace.clone(), name.into()), entry());
        };
        match identity.kind.as_str() {
            "ArtifactGenerator" => {
                let artifacts = root.at(&["spec", "artifacts"]).map_or(&[][..], Node::items);
                artifacts.iter().for_each(|artifact| add(ARTIFACT, tree::text_at(artifact, &["name"])));
            }
            "CustomResourceDefinition" => {
                let (group, kind) = (
                    tree::text_at(root, &["spec", "group"]),
                    tree::text_at(root, &["spec", "names", "kind"]),
                );
                self.definitions.entry(group.into()).or_default().insert(kind.into(), entry());
            }
            kind @ ("ConfigMap" | "Secret") => add(kind, &identity.name),
            kind if is_source(object) => add(kind, &identity.name),
            _ => {}
        }
        if identity.kind == "Secret"
            && root.text_at(&["metadata", "labels", "argocd.argoproj.io/secret-type"]) == Some("cluster")
        {
            self.cluster_secrets.insert(identity.name.clone(), entry());
            self.destinations.take();
        }
    }

    /// One that states no namespace may land in any.
    pub fn get(&self, kind: &str, namespace: &str, name: &str) -> Option<&Entry> {
        let in_namespace = |namespace: &str| self.all.get(&(kind.into(), namespace.into(), name.into()));
        in_namespace(namespace).or_else(|| in_namespace(""))
    }

    /// `GROUP/VERSION` and `GROUP/VERSION/KIND` of what is defined and served, in each group that `is_wanted`.
    pub fn apis(&self, is_wanted: impl Fn(&str) -> bool, checkout: &dyn Checkout) -> BTreeSet<Text> {
        let mut apis = BTreeSet::new();
        for (group, kinds) in
            self.definitions.iter().filter(|(group, _)| !group.is_empty() && is_wanted(group))
        {
            for (kind, definition) in kinds {
                let root = checkout.in_full(definition.root());
                let versions = root.at(&["spec", "versions"]).map_or(&[][..], Node::items);
                for version in versions.iter().filter(|version| tree::is_true(version, "served")) {
                    let api = format!("{group}/{}", tree::text_at(version, &["name"]));
                    apis.extend([format!("{api}/{kind}").into(), api.into()]);
                }
            }
        }
        apis
    }

    pub fn is_bootstrap(&self, namespace: &str, name: &str) -> bool {
        self.bootstrap
            .as_ref()
            .is_some_and(|own| own.1 == name && (namespace.is_empty() || own.0 == namespace))
    }

    /// The name and the server of the cluster that has `word` for one of them.
    pub fn destination(&self, word: &str, checkout: &dyn Checkout) -> Option<&(Text, Text)> {
        let read = || {
            let clusters = self.cluster_secrets().filter_map(|secret| secret.cluster(checkout));
            clusters.flat_map(|both| [(both.0.clone(), both.clone()), (both.1.clone(), both)]).collect()
        };
        self.destinations.get_or_init(read).get(word)
    }

    pub fn cluster_secrets(&self) -> impl Iterator<Item = &Entry> {
        self.cluster_secrets.values()
    }
}

impl Entry {
    pub fn root(&self) -> &Node {
        &self.0.root
    }

    /// The name and the server in a Secret of a cluster, if both can be read.
    pub fn cluster(&self, checkout: &dyn Checkout) -> Option<(Text, Text)> {
        let data = self.data(checkout)?;
        let value = |key: &str| data.iter().rfind(|(own, _)| own == key)?.1.as_ref()?.text().map(str::trim);
        Some((value("name")?.into(), value("server")?.trim_end_matches('/').into()))
    }

    /// The keys of a ConfigMap or Secret, each with its value unless that is encrypted. `None` if not even the keys
    /// are known.
    pub fn data(&self, checkout: &dyn Checkout) -> Option<Vec<(Text, Option<Node>)>> {
        if self.0.doubt.is_some() && self.0.root.get("sops").is_none() {
            return None;
        }
        let root = checkout.in_full(&self.0.root);
        let mut data = Vec::new();
        for key in ["data", "stringData"] {
            if root.get(key).is_some_and(|map| !map.is_map() && !map.is_nothing()) {
                return None;
            }
            let read = |value: &Node| {
                let text = value.text().or(value.is_nothing().then_some(""));
                let text = text.filter(|text| !text.starts_with("ENC["))?;
                if key == "stringData" || self.0.identity.kind != "Secret" {
                    return Some(Node::computed(value.span, text));
                }
                let bytes: ByteString = serde_json::from_value(text.replace('\n', "").into()).ok()?;
                Some(Node::computed(value.span, String::from_utf8(bytes.0).ok()?))
            };
            let entries = tree::entries_at(&root, &[key]).iter();
            data.extend(entries.map(|entry| (entry.key.clone(), read(&entry.value))));
        }
        Some(data)
    }
}
