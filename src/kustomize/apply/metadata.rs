//! The steps that set namespaces, names, labels, annotations and replica counts.

use compact_str::format_compact;

use super::{Run, json};
use crate::kustomize::fields::{FieldSpec, Fields};
use crate::kustomize::log::refusal;
use crate::kustomize::object::{LinkedLabel, Object, SelectorKey};
use crate::kustomize::tree;
use crate::text::yaml::{Entry, Node, Style, Text, Value};
use crate::text::{Span, quoted};

const NAME: [&str; 2] = ["metadata", "name"];
const SELECTOR: [&str; 2] = ["spec", "selector"];

#[derive(Clone, Copy, PartialEq)]
pub enum Affix {
    Prefix,
    Suffix,
}

/// Labels or annotations to add.
pub struct Pairs {
    entries: Vec<Entry>,
    fields: Fields,
    /// The key that says where they go.
    cause: Span,
}

impl Pairs {
    /// `None` if there is nothing to add.
    pub fn new(map: &Node, fields: Fields, cause: Span) -> Option<Self> {
        let as_string = |entry: &Entry| Entry {
            value: tree::string(entry.value.span, entry.value.text().unwrap_or_default()),
            ..entry.clone()
        };
        if map.entries().is_empty() {
            return None;
        }
        Some(Self { entries: map.entries().iter().map(as_string).collect(), fields, cause })
    }

    /// Gives the labels that are new in more than one field.
    fn add_to(&self, root: &mut Node, fields: &[&FieldSpec]) -> Vec<LinkedLabel> {
        let blank = tree::map(self.cause, []);
        let mut times_added = vec![0; self.entries.len()];
        for field in fields {
            field.visit(root, Some(&blank), &mut |map| {
                if !map.is_map() {
                    return;
                }
                for (pair, times) in self.entries.iter().zip(&mut times_added) {
                    if let Some(old) = tree::get_mut(map, &pair.key) {
                        set_string(old, pair.value.span, pair.value.text().unwrap_or_default());
                    } else {
                        tree::put(map, pair.clone());
                        *times += 1;
                    }
                }
            });
        }
        let linked = self.entries.iter().zip(times_added).filter(|(_, times)| *times > 1);
        linked.map(|(pair, _)| LinkedLabel { key_span: pair.key_span, value: pair.value.clone() }).collect()
    }

    /// What they would change in the selector of `service`.
    fn selector_keys(&self, service: &Object) -> Vec<SelectorKey> {
        let selector = service.root.at(&SELECTOR);
        let mut keys = Vec::new();
        for pair in &self.entries {
            let old = selector.and_then(|selector| selector.text_at(&[&pair.key]));
            if old != pair.value.text() {
                keys.push(SelectorKey {
                    key: pair.key.clone(),
                    replaced: old.map(Text::from),
                    cause: self.cause,
                });
            }
        }
        keys
    }
}

/// Puts a string in the place of a scalar, whose quotes it inherits.
pub fn set_string(field: &mut Node, span: Span, text: impl Into<Text>) {
    match field.value {
        Value::Scalar(_, Style::Quoted) => {
            *field = Node::new(span, Value::Scalar(text.into(), Style::Quoted))
        }
        Value::Scalar(..) => *field = Node::computed(span, text),
        Value::Absent | Value::Null => *field = tree::string(span, text),
        Value::List(_) | Value::Map(_) | Value::Stack(_) | Value::Broken => {}
    }
}

/// Makes each value under `metadata.KEY` a string, and drops the map if it is empty. kustomize does that whenever
/// it copies labels or annotations.
pub fn make_strings(root: &mut Node, key: &str) {
    let Some(map) = root.at(&["metadata", key]) else { return };
    let is_empty = map.entries().is_empty();
    let is_string = |value: &Node| tree::is_string(value) && json::rewritten_date(value).is_none();
    if !is_empty && map.entries().iter().all(|entry| is_string(&entry.value)) {
        return;
    }
    let Some(metadata) = tree::get_mut(root, "metadata") else { return };
    if is_empty {
        tree::remove(metadata, key);
    }
    for Entry { value, .. } in tree::get_mut(metadata, key).into_iter().flat_map(tree::entries_mut) {
        let text = if value.value == Value::Null { "null" } else { value.text().unwrap_or_default() };
        *value = tree::string(value.span, text);
    }
}

fn keeps_its_name(object: &Object) -> bool {
    match object.first_identity().kind.as_str() {
        "CustomResourceDefinition" | "Namespace" => true,
        "APIService" => object.group() == "apiregistration.k8s.io",
        _ => false,
    }
}

fn fields_of<'f>(fields: &[&'f FieldSpec], object: &Object) -> Vec<&'f FieldSpec> {
    fields.iter().copied().filter(|field| field.kinds.has(object)).collect()
}

impl Run<'_> {
    /// With `is_only_default`, a namespace that is already stated stays.
    pub(super) fn set_namespace(&mut self, namespace: &Node, fields: &Fields, is_only_default: bool) {
        let fields = fields.resolve(&self.inherited.configurations);
        let blank = Node::new(namespace.span, Value::Absent);
        let mut set = |field: &mut Node| {
            if !is_only_default || field.text().is_none_or(str::is_empty) {
                set_string(field, namespace.span, namespace.text().unwrap_or_default());
            }
        };
        let own = FieldSpec::creating("metadata/namespace");
        self.objects.forget_indexes();
        for index in self.objects.find(|object| !object.marks.is_from_chart) {
            self.objects.remember(index);
            let object = &self.objects[index];
            let mut fields = fields_of(&fields, object);
            fields.retain(|field| field.path != own.path && (object.api_version == "v1" || !field.is(&NAME)));
            if !object.is_cluster_wide() {
                fields.push(&own);
            }
            self.objects.edit(index, |root| {
                fields.iter().for_each(|field| field.visit(root, Some(&blank), &mut set))
            });
        }
        self.objects.drop_duplicates(Some(namespace.span), &mut self.log);
    }

    pub(super) fn add_affix(&mut self, side: Affix, affix: &Node, fields: &Fields) {
        let fields = fields.resolve(&self.inherited.configurations);
        let (text, blank) = (affix.text().unwrap_or_default(), Node::new(affix.span, Value::Absent));
        let mut extend = |field: &mut Node| {
            let old = field.text().unwrap_or_default();
            let new = match side {
                Affix::Prefix => format_compact!("{text}{old}"),
                Affix::Suffix => format_compact!("{old}{text}"),
            };
            set_string(field, affix.span, new);
        };
        self.objects.forget_indexes();
        for index in self.objects.find(|object| !keeps_its_name(object)) {
            for field in fields_of(&fields, &self.objects[index]) {
                if field.is(&NAME) {
                    self.objects.remember(index);
                    let marks = &mut self.objects.get_mut(index).marks;
                    let affixes =
                        if side == Affix::Prefix { &mut marks.prefixes } else { &mut marks.suffixes };
                    affixes.push(text.into());
                }
                self.objects.edit(index, |root| field.visit(root, Some(&blank), &mut extend));
            }
        }
    }

    pub(super) fn add_pairs(&mut self, pairs: &Pairs) {
        let fields = pairs.fields.resolve(&self.inherited.configurations);
        self.objects.forget_indexes();
        for index in self.objects.find(|_| true) {
            let object = &self.objects[index];
            let fields = fields_of(&fields, object);
            let reaches_selector = object.is_service() && fields.iter().any(|field| field.is(&SELECTOR));
            let selector_keys = if reaches_selector { pairs.selector_keys(object) } else { Vec::new() };
            let mut root = object.root.clone();
            let linked_labels = pairs.add_to(&mut root, &fields);
            self.objects.spend(pairs.entries.len() * pairs.entries.len());
            self.objects.set_root_and_linked_labels(index, root);
            if !selector_keys.is_empty() || !linked_labels.is_empty() {
                let marks = &mut self.objects.get_mut(index).marks;
                marks.selector_keys.extend(selector_keys);
                marks.linked_labels.extend(linked_labels);
            }
        }
    }

    pub(super) fn set_replicas(&mut self, replicas: &Node, fields: &Fields) {
        let fields = fields.resolve(&self.inherited.configurations);
        let name = tree::text_at(replicas, &["name"]);
        let zero = Node::new(replicas.span, Value::Scalar("0".into(), Style::Plain));
        let count = replicas.get("count").unwrap_or(&zero);
        let mut is_found = false;
        for field in fields {
            let is_named =
                |object: &Object| field.kinds.has(object) && object.identities().any(|own| own.name == name);
            for index in self.objects.find_named(name, is_named) {
                is_found = true;
                self.objects
                    .edit(index, |root| field.visit(root, Some(count), &mut |field| *field = count.clone()));
            }
        }
        if !is_found {
            let span = replicas.get("name").unwrap_or(replicas).span;
            let help =
                "name a Deployment, StatefulSet, ReplicaSet or ReplicationController of this kustomization";
            self.record_absence(*refusal(
                span,
                format!("no workload with replicas is called {}", quoted(name)),
                help,
            ));
        }
    }
}
