//! An object as a flat set of fields, and how two such sets differ.

use std::collections::BTreeMap;

use crate::kube::LAST_APPLIED_ANNOTATION;
use crate::project::unjudged::table;
use crate::text::yaml::{Node, Value};
use crate::text::{Sources, Span};

/// Each value by its path, with where it is written.
#[derive(Default)]
pub struct Fields(pub BTreeMap<String, (String, Span)>);

/// How an object differs.
pub struct Difference {
    /// What follows its name: `is removed`.
    pub words: String,
    /// Where the first field that differs is written, each with the position of its side.
    pub places: Vec<(usize, Span)>,
}

impl Fields {
    /// Adds all below `node`. A large block that was left unparsed counts as its text.
    pub fn add(&mut self, path: String, node: &Node, sources: &Sources) {
        const LONGEST_PATH: usize = 300;
        let value = match &node.value {
            Value::Broken => sources.of(node.span).slice(node.span).replace('\r', ""),
            Value::Map(entries) if !entries.is_empty() && path.len() <= LONGEST_PATH => {
                return entries
                    .iter()
                    .for_each(|entry| self.add(format!("{path}.{}", entry.key), &entry.value, sources));
            }
            Value::List(items) if !items.is_empty() && path.len() <= LONGEST_PATH => {
                let mut numbered = items.iter().enumerate();
                return numbered
                    .by_ref()
                    .for_each(|(index, item)| self.add(format!("{path}[{index}]"), item, sources));
            }
            Value::Scalar(text, _) => text.to_string(),
            _ => node.to_json().to_string(),
        };
        self.0.insert(path, (value, node.span));
    }

    pub fn value(&self, path: &str) -> Option<&str> {
        self.0.get(path).map(|(value, _)| value.as_str())
    }

    /// It names paths and no values, since those may be secret.
    pub fn changes_to(&self, new: &Fields) -> Option<Difference> {
        let added = new.0.keys().filter(|path| !self.0.contains_key(*path));
        let mut paths = self.0.keys().filter(|path| self.value(path) != new.value(path)).chain(added);
        let first = paths.next()?;
        let more = if paths.next().is_some() { " and more" } else { "" };
        let places =
            [(1, new), (0, self)].into_iter().filter_map(|(side, all)| Some((side, all.0.get(first)?.1)));
        Some(Difference { words: format!("changes in {first}{more}"), places: places.collect() })
    }
}

pub fn labels(root: &Node, sources: &Sources) -> Fields {
    let mut fields = Fields::default();
    for entry in root.at(&["metadata", "labels"]).into_iter().flat_map(Node::entries) {
        fields.add(format!("metadata.labels.{}", entry.key), &entry.value, sources);
    }
    fields
}

/// What an app that is followed says beside that which shows in its builds.
pub fn beside_builds(root: &Node, sources: &Sources) -> Fields {
    let mut fields = written(root, sources);
    // The version of a remote chart is rendered, where another revision of this repository is not.
    let is_chart_version = |path: &str| {
        let source = match path
            .strip_prefix("spec.sources[")
            .and_then(|rest| rest.split(']').next()?.parse::<usize>().ok())
        {
            Some(index) => root.at(&["spec", "sources"]).and_then(|sources| sources.items().get(index)),
            None => root.at(&["spec", "source"]),
        };
        path.ends_with("targetRevision") && source.is_some_and(|source| source.get("chart").is_some())
    };
    fields.0.retain(|path, _| !table::is_followed_field(path) && !is_chart_version(path));
    fields
}

/// All that its owner wrote, apart from what only says when to apply it or which version it is.
pub fn written(root: &Node, sources: &Sources) -> Fields {
    let mut fields = labels(root, sources);
    fields.0.retain(|path, _| !path.ends_with("/version") && !path.ends_with("/chart"));
    let annotations = root.at(&["metadata", "annotations"]).into_iter().flat_map(Node::entries);
    for entry in annotations.filter(|entry| entry.key != LAST_APPLIED_ANNOTATION) {
        fields.add(format!("metadata.annotations.{}", entry.key), &entry.value, sources);
    }
    for entry in root.entries() {
        match entry.key.as_str() {
            "apiVersion" | "kind" | "metadata" | "status" | "sops" => {}
            "spec" if entry.value.is_map() => {
                for inner in entry.value.entries().iter().filter(|inner| !table::is_timing(root, &inner.key))
                {
                    fields.add(format!("spec.{}", inner.key), &inner.value, sources);
                }
            }
            key => fields.add(key.to_owned(), &entry.value, sources),
        }
    }
    fields
}
