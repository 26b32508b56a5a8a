//! What the cursor is on: the kind of text, and the way down to the key or value.

use std::ops::Range;
use std::path::Path;

use super::sketch;
use crate::project::manifest::{self, sniff};
use crate::project::{config, discover};
use crate::spec;
use crate::text::yaml::{Node, Style, Value};
use crate::text::{Span, nearest};

/// Stands for any item of a list in a [`Spot::path`].
pub const ITEM: &str = "-";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Spec,
    Config,
    /// A Service's manifest, or a patch on one.
    Service,
    /// Any other Kubernetes object.
    Object,
}

pub struct Spot<'n> {
    pub language: Language,
    /// The spec, config, object or patch that it is in.
    pub root: &'n Node,
    /// From `root` down to the value, or to the key and with it.
    pub path: Vec<&'n str>,
    /// The map or list that holds it.
    pub parent: &'n Node,
    pub part: Part,
    /// Of the key or the value, without quotes.
    pub span: Span,
    pub is_quoted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Key { has_colon: bool },
    Value,
}

impl<'n> Spot<'n> {
    /// `None` if no key or value is there, or the text is none of `render`'s.
    pub fn find(file: &Path, documents: &'n [Node], offset: usize) -> Option<Self> {
        let root = documents.iter().find(|root| touches(root.span, offset))?;
        let mut way = Vec::new();
        let (part, span, style) = descend(root, offset, &mut way)?;
        let path = Vec::from_iter(way.iter().map(|&(_, step)| step));
        let node_at = |depth: usize| way[depth].0;
        let (language, depth) = if file.ends_with(config::FILE_NAME) {
            (Language::Config, 0)
        } else if discover::is_kustomization(file) {
            let depth = match path[..] {
                ["patches", ITEM, "patch", _, ..] => 3,
                ["patchesStrategicMerge", ITEM, _, ..] => 2,
                _ => return None,
            };
            let kind = node_at(depth - 1).text_at(&["target", "kind"]).or(node_at(depth).text_at(&["kind"]));
            (if kind == Some("Service") { Language::Service } else { return None }, depth)
        } else if is_spec(file, root) {
            match in_component(&path) {
                Some(rest @ ["patch", _, ..]) => (Language::Service, path.len() - rest.len() + 1),
                _ => (Language::Spec, 0),
            }
        } else {
            let depth = if let ["items", ITEM, _, ..] = path[..] { 2 } else { 0 };
            let object = node_at(depth);
            object.get("kind")?;
            let is_service = object.text_at(&["kind"]) == Some("Service")
                && object.text_at(&["apiVersion"]).is_none_or(|version| !version.contains('.'));
            (if is_service { Language::Service } else { Language::Object }, depth)
        };
        Some(Self {
            language,
            root: node_at(depth),
            path: path[depth..].to_vec(),
            parent: way.last()?.0,
            part,
            span,
            is_quoted: style == Style::Quoted,
        })
    }

    /// The path without the items of lists, since most keys take one value or a list of them.
    pub fn keys(&self) -> Vec<&'n str> {
        self.path.iter().copied().filter(|step| *step != ITEM).collect()
    }

    /// Whether the keys lead to the `annotations` of a Service. Gives what follows.
    pub fn in_annotations<'k, 's>(&self, keys: &'k [&'s str]) -> Option<&'k [&'s str]> {
        match self.language {
            Language::Spec => in_component(keys)?.strip_prefix(&["annotations"]),
            Language::Service => keys.strip_prefix(&["metadata", "annotations"]),
            Language::Config | Language::Object => None,
        }
    }
}

/// The rest of a spec's path, after the environment if it goes through one.
pub fn in_overlay<'p, 's>(path: &'p [&'s str]) -> &'p [&'s str] {
    if let ["environments", _, rest @ ..] = path { rest } else { path }
}

/// The rest of a spec's path, if it goes through a component or the defaults.
pub fn in_component<'p, 's>(path: &'p [&'s str]) -> Option<&'p [&'s str]> {
    match in_overlay(path) {
        ["components", _, rest @ ..] | ["defaults", rest @ ..] => Some(rest),
        _ => None,
    }
}

fn touches(span: Span, offset: usize) -> bool {
    (span.start as usize..=span.end as usize).contains(&offset)
}

/// Leaves in `way` each collection on the way down, with the step that is taken from it.
fn descend<'n>(
    node: &'n Node,
    offset: usize,
    way: &mut Vec<(&'n Node, &'n str)>,
) -> Option<(Part, Span, Style)> {
    if let Value::Scalar(_, style) = node.value {
        return if touches(node.span, offset) { Some((Part::Value, node.span, style)) } else { None };
    }
    let has_started = |span: Span| span.start as usize <= offset;
    if let Some(entry) = node.entries().iter().rfind(|entry| has_started(entry.key_span)) {
        way.push((node, &entry.key));
        if touches(entry.key_span, offset) {
            let part = Part::Key { has_colon: entry.value.value != Value::Broken };
            return Some((part, entry.key_span, entry.key_style));
        }
        return descend(&entry.value, offset, way);
    }
    let item = node.items().iter().rfind(|item| has_started(item.span))?;
    way.push((node, ITEM));
    descend(item, offset, way)
}

/// Whether it is a spec, or a file for one to include. Other YAML has `components` or `defaults` too, so unless its
/// name says so, it must have no key that a spec could not have.
fn is_spec(file: &Path, root: &Node) -> bool {
    if let Some(kind) = root.text_at(&["kind"]) {
        return kind == spec::KIND;
    }
    let finished = || root.entries().iter().filter(|entry| entry.value.value != Value::Broken);
    let is_telling = |key: &str| ["components", "defaults", "gateways", "network", "platform"].contains(&key);
    discover::is_named_as_spec(file)
        || (finished().any(|entry| is_telling(&entry.key))
            && finished().all(|entry| {
                spec::is_top_level(&entry.key) || nearest(&entry.key, spec::keys::OVERLAY).is_some()
            }))
}

/// Whether it is surely meant as a spec, although neither its name says so nor does it parse as one.
pub fn is_half_typed_spec(file: &Path, text: &str) -> bool {
    if discover::is_named_as_spec(file) || !text.contains("ports") || sniff::is_manifest(text) {
        return false;
    }
    let has_ports = |root: &Node| {
        let mut components = root.entries().iter().flat_map(|entry| entry.value.entries());
        components.any(|component| component.value.get("ports").is_some())
    };
    let is_meant = |root: &Node| has_ports(root) && manifest::is_spec(root, true) && is_spec(file, root);
    sketch::documents(text).iter().any(is_meant) && !manifest::is_plainly_a_spec(text)
}

/// The bytes of the word that the cursor is in or at the end of. It may be empty.
pub fn word_at(text: &str, offset: usize) -> Range<usize> {
    let is_in_word = |character: char| character.is_alphanumeric() || "-_./+".contains(character);
    text[..offset].trim_end_matches(is_in_word).len()
        ..text.len() - text[offset..].trim_start_matches(is_in_word).len()
}

/// The line up to `offset`.
pub fn line_before(text: &str, offset: usize) -> &str {
    text[..offset].rsplit(['\n', '\r']).next().unwrap_or_default()
}
