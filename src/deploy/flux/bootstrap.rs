//! The Kustomization that a cluster starts from: bootstrap's own, or the one that a FluxInstance implies.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::deploy::app::Tool;
use crate::deploy::repository::from_root;
use crate::deploy::stage;
use crate::kustomize::tree;
use crate::text::Span;
use crate::text::yaml::{Node, Text};

/// What bootstrap calls its namespace, its source and its Kustomization.
pub const NAME: &str = "flux-system";

pub struct Bootstrap {
    pub kustomization: Node,
    pub url: Option<Text>,
    /// Its Kustomization is in a file, and not implied.
    pub is_written: bool,
}

impl Bootstrap {
    /// `beside` are the other objects of its file or build. `holds_it` says whether a path of the source with some URL
    /// holds that.
    pub fn of<'n>(
        root: &Node,
        mut beside: impl Iterator<Item = &'n Node>,
        holds_it: impl Fn(&Path, &str) -> bool,
    ) -> Option<Self> {
        if Tool::of(root) == Some(Tool::Flux) {
            let own = Self { kustomization: root.clone(), url: None, is_written: true };
            let source = root.text_at(&["spec", "sourceRef", "name"])?;
            let is_source = |other: &Node| other.text_at(&["metadata", "name"]) == Some(source);
            let url = beside.find_map(|other| other.text_at(&["spec", "url"]).filter(|_| is_source(other)));
            // Under any other name, it is known by deploying itself.
            let is_first = root.text_at(&["metadata", "name"]) == Some(NAME)
                || url.is_some_and(|url| holds_it(&own.path(), url));
            return is_first.then(|| Self { url: url.map(Text::from), ..own });
        }
        match root.text_at(&["kind"])? {
            "FluxInstance" => Self::of_sync(root, root.at(&["spec", "sync"])?),
            "HelmRelease" => Self::of_values(root, root.at(&["spec", "values"])?),
            _ => None,
        }
    }

    /// That of the FluxInstance which the release at `root` makes of `values`.
    pub fn of_values(root: &Node, values: &Node) -> Option<Self> {
        Self::of_sync(root, values.at(&["instance", "sync"])?)
    }

    fn of_sync(root: &Node, sync: &Node) -> Option<Self> {
        let (url, path) = (sync.text_at(&["url"])?, sync.get("path")?);
        let namespace =
            root.text_at(&["spec", "targetNamespace"]).or(root.text_at(&["metadata", "namespace"]));
        let namespace = namespace.unwrap_or(NAME);
        let name = sync.text_at(&["name"]).unwrap_or(namespace);
        Some(Self { url: Some(url.into()), ..Self::implied(namespace, name, path.text()?, path.span) })
    }

    /// One that is in no file.
    pub fn implied(namespace: &str, name: &str, path: &str, span: Span) -> Self {
        let kustomization = json!({
            "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
            "kind": "Kustomization",
            "metadata": {"name": name, "namespace": namespace},
            "spec": {"path": path, "prune": true, "sourceRef": {"kind": "GitRepository", "name": name}},
        });
        Self { kustomization: Node::from_json(&kustomization, span), url: None, is_written: false }
    }

    pub fn path(&self) -> PathBuf {
        from_root(tree::text_at(&self.kustomization, &["spec", "path"]))
    }

    /// `prod` for `clusters/prod`, `prod/eu` for `clusters/prod/eu/flux`, and `lab` for `k8s/lab/flux`.
    pub fn cluster(&self) -> String {
        const FILLERS: [&str; 5] = [NAME, "flux", "cluster", "config", "bootstrap"];
        let path = self.path();
        let parts = Vec::from_iter(path.iter().map(|part| part.to_string_lossy()));
        let below = parts.iter().skip_while(|part| *part != "clusters").skip(1);
        let below = Vec::from_iter(below.map(|part| part.as_ref()).filter(|part| !FILLERS.contains(part)));
        let telling = parts.iter().skip(1).rfind(|part| !FILLERS.contains(&part.as_ref()));
        let last = telling.or(parts.last()).map_or(NAME.into(), ToString::to_string);
        let names = [below.join("/"), stage::of(&path), last];
        names.into_iter().find(|name| !name.is_empty()).unwrap_or_default()
    }

    /// The namespace and name of its source.
    pub fn source(&self) -> (Text, Text) {
        let of_source = |key| self.kustomization.text_at(&["spec", "sourceRef", key]);
        let namespace =
            of_source("namespace").unwrap_or(tree::text_at(&self.kustomization, &["metadata", "namespace"]));
        (namespace.into(), of_source("name").unwrap_or_default().into())
    }
}
