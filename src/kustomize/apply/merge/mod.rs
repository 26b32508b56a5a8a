//! kustomize's strategic merge, which differs from kubectl's in many corners.

mod keyed_list;

use crate::kustomize::log::{Outcome, refusal};
use crate::kustomize::object::split_api_version;
use crate::kustomize::tree;
use crate::text::yaml::{Entry, Node, Style, Value};

pub const DIRECTIVE: &str = "$patch";

/// Which lists of an object merge by key. kustomize knows the kinds of Kubernetes 1.21.
#[derive(Clone, Copy, PartialEq)]
pub enum Schema {
    None,
    Service,
    Pods,
    Webhooks,
    /// Any other built-in kind.
    Metadata,
}

impl Schema {
    fn of(root: &Node) -> Self {
        let api_version = tree::text_at(root, &["apiVersion"]);
        match (api_version, tree::text_at(root, &["kind"])) {
            ("v1", "Service") => Schema::Service,
            ("v1", "Pod" | "ReplicationController" | "PodTemplate")
            | ("apps/v1", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
            | ("batch/v1", "Job" | "CronJob")
            | ("batch/v1beta1", "CronJob") => Schema::Pods,
            (_, "ValidatingWebhookConfiguration" | "MutatingWebhookConfiguration") => Schema::Webhooks,
            _ => match split_api_version(api_version).0 {
                ""
                | "networking.k8s.io"
                | "discovery.k8s.io"
                | "apiextensions.k8s.io"
                | "apiregistration.k8s.io" => Schema::Metadata,
                _ => Schema::None,
            },
        }
    }

    /// The keys of the list in the field `name`: none at all for a list of scalars, and `None` for a list that a
    /// patch replaces.
    fn keys(self, name: &str) -> Option<&'static [&'static str]> {
        Some(match (self, name) {
            (Schema::None, _) => return None,
            (_, "finalizers") => &[],
            (_, "ownerReferences") => &["uid"],
            (Schema::Service, "ports") => &["port", "protocol"],
            (Schema::Webhooks, "webhooks") => &["name"],
            (Schema::Pods, "containers" | "initContainers" | "ephemeralContainers") => &["name"],
            (Schema::Pods, "env" | "volumes" | "imagePullSecrets") => &["name"],
            (Schema::Pods, "ports") => &["containerPort", "protocol"],
            (Schema::Pods, "volumeMounts") => &["mountPath"],
            (Schema::Pods, "volumeDevices") => &["devicePath"],
            (Schema::Pods, "hostAliases") => &["ip"],
            (Schema::Pods, "topologySpreadConstraints") => &["topologyKey", "whenUnsatisfiable"],
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Directive {
    Merge,
    Replace,
    Delete,
}

impl Directive {
    pub fn of(map: &Node) -> Outcome<Self> {
        let Some(directive) = map.get(DIRECTIVE) else { return Ok(Directive::Merge) };
        match directive.text() {
            Some("merge") => Ok(Directive::Merge),
            Some("replace") => Ok(Directive::Replace),
            Some("delete") => Ok(Directive::Delete),
            _ => Err(refusal(
                directive.span,
                format!("`$patch` cannot be {}", directive.describe()),
                "write `delete`, `replace` or `merge`",
            )),
        }
    }
}

/// `None` if the patch deletes the object.
pub fn merge_object(root: &Node, patch: &Node) -> Outcome<Option<Node>> {
    merge(Some(root), Some(patch), "", Schema::of(root))
}

/// Whether a patch throws away what an object has at `path`.
pub fn discards(patch: &Node, path: &[&str]) -> bool {
    (0..=path.len())
        .filter_map(|depth| patch.at(&path[..depth]))
        .any(|node| node.is_nothing() || matches!(node.text_at(&[DIRECTIVE]), Some("replace" | "delete")))
}

/// The value of the field `name` after a patch, or `None` if it goes. A field that the patch does not mention can
/// change too: blank keys are dropped, and keyed lists are put together anew.
pub fn merge(old: Option<&Node>, patch: Option<&Node>, name: &str, schema: Schema) -> Outcome<Option<Node>> {
    if patch.is_some_and(Node::is_nothing) {
        return Ok(None);
    }
    let stated = old.filter(|old| !old.is_nothing());
    let Some(leading) = stated.or(patch) else {
        return Ok(old.filter(|old| old.value == Value::Null).cloned());
    };
    if let (Some(old), Some(patch)) = (stated, patch) {
        if old.value == Value::Broken {
            return Ok(Some(patch.clone()));
        }
        if std::mem::discriminant(&old.value) != std::mem::discriminant(&patch.value) {
            let message =
                format!("the patch has {} where the object has {}", patch.describe(), old.describe());
            return Err(refusal(patch.span, message, "give it the same form, or use a JSON patch"));
        }
    }
    match (&leading.value, schema.keys(name)) {
        (Value::Map(_), _) => merge_map(stated, patch, schema),
        (Value::List(_), Some(keys)) => keyed_list::merge(stated, patch, keys, schema),
        (Value::Scalar(_, Style::Quoted), _) => {
            let new = patch.unwrap_or(leading);
            Ok(Some(Node::new(new.span, Value::Scalar(new.text().unwrap_or_default().into(), Style::Quoted))))
        }
        _ => Ok(Some(patch.unwrap_or(leading).clone())),
    }
}

fn merge_map(old: Option<&Node>, patch: Option<&Node>, schema: Schema) -> Outcome<Option<Node>> {
    let old = match patch.map(Directive::of).transpose()? {
        Some(Directive::Delete) => return Ok(None),
        Some(Directive::Replace) => None,
        Some(Directive::Merge) | None => old,
    };
    let Some(leading) = old.or(patch) else { return Ok(None) };
    let mut entries = Vec::with_capacity(leading.entries().len());
    for entry in old.map_or(&[][..], Node::entries) {
        let change = patch.and_then(|patch| patch.entry(&entry.key));
        if let Some(mut value) =
            merge(Some(&entry.value), change.map(|change| &change.value), &entry.key, schema)?
        {
            if let (tree::UNTYPED, None, Some(text)) = (entry.key_style, change, value.text()) {
                value = tree::string(value.span, text);
            }
            // A scalar is pointed at by its value, and a linked label is known by its key.
            let giver = change
                .filter(|change| value.text().is_none() && change.value.span == value.span)
                .unwrap_or(entry);
            entries.push(Entry {
                key: giver.key.clone(),
                key_span: giver.key_span,
                key_style: if giver.key_style == tree::UNTYPED { Style::Quoted } else { giver.key_style },
                value,
            });
        }
    }
    for added in patch.map_or(&[][..], Node::entries) {
        if added.key == DIRECTIVE || old.is_some_and(|old| old.get(&added.key).is_some()) {
            continue;
        }
        // kustomize merges a new map with itself, so directives in its lists count. In an old map they do not.
        let merged = match schema.keys(&added.key) {
            Some(keys) if old.is_none() && tree::is_list(&added.value) => {
                keyed_list::merge_with_itself(&added.value, keys, schema)?
            }
            _ => merge(None, Some(&added.value), &added.key, schema)?,
        };
        entries.extend(merged.map(|value| Entry { value, ..added.clone() }));
    }
    let is_kept = |(new, old): (&Entry, &Entry)| {
        (new.key_span, new.key_style) == (old.key_span, old.key_style)
            && tree::is_same(&new.value, &old.value)
    };
    if entries.len() == leading.entries().len() && entries.iter().zip(leading.entries()).all(is_kept) {
        return Ok(Some(leading.clone()));
    }
    Ok(Some(tree::map(leading.span, entries)))
}
