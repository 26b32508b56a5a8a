//! The variables of a Kustomization's `postBuild`.

use foldhash::{HashMap, HashSet};

use crate::deploy::order::View;
use crate::kustomize::tree::{self, items_at, text_at};
use crate::text::yaml::{Node, Text};

#[derive(Default)]
pub struct Variables {
    /// `None` where the value cannot be read.
    pub values: HashMap<Text, Option<Node>>,
    /// A source cannot be read at all, so it may define any other name.
    pub has_unread_source: bool,
    /// The ConfigMaps and Secrets that were found.
    pub sources: Vec<Node>,
    /// A value was read from a Secret.
    pub has_secrets: bool,
    /// Those in the Kustomization's own text, such as a patch, that the app above it fills in with an unknown value.
    pub(super) filled_in_above: HashSet<Text>,
    /// It substitutes even with no variable.
    is_forced: bool,
}

pub enum Lookup<'v> {
    Known(&'v Node),
    Unknown,
    Undefined,
}

impl Variables {
    /// Those of the Kustomization at `root`.
    pub fn of(root: &Node, view: &View) -> Self {
        let Some(post_build) = root.at(&["spec", "postBuild"]) else { return Self::default() };
        let is_forced = post_build.text_at(&["substituteStrategy"]) == Some("Always");
        let mut variables = Self { is_forced, ..Self::default() };
        let stated = &view.stated.variables;
        for source in items_at(post_build, "substituteFrom") {
            let namespace = text_at(root, &["metadata", "namespace"]);
            let found = view.find(text_at(source, &["kind"]), namespace, text_at(source, &["name"]));
            variables.sources.extend(found.map(|found| found.root().clone()));
            let Some(data) = found.and_then(|found| found.data(view.checkout)) else {
                variables.has_unread_source = true;
                stated.iter().for_each(|entry| variables.set(&entry.key, Some(&entry.value)));
                continue;
            };
            for (name, value) in data {
                variables.has_secrets |= value.is_some() && text_at(source, &["kind"]) == "Secret";
                let in_config = || stated.iter().find(|entry| entry.key == name).map(|entry| &entry.value);
                variables.set(&name, value.as_ref().or_else(in_config));
            }
        }
        for entry in tree::entries_at(post_build, &["substitute"]) {
            variables.set(&entry.key, Some(&entry.value));
        }
        variables
    }

    pub(super) fn set(&mut self, name: &str, value: Option<&Node>) {
        let one_line =
            |value: &Node| Node::computed(value.span, value.text().unwrap_or_default().replace('\n', ""));
        self.values.insert(name.into(), value.map(one_line));
    }

    /// Whether Flux substitutes at all. With no variable it leaves even defaults as they are written.
    pub fn are_used(&self) -> bool {
        self.is_forced || self.has_unread_source || !self.values.is_empty()
    }

    pub fn get(&self, name: &str) -> Lookup<'_> {
        match self.values.get(name) {
            Some(Some(value)) => Lookup::Known(value),
            None if !self.has_unread_source && !self.filled_in_above.contains(name) => Lookup::Undefined,
            _ => Lookup::Unknown,
        }
    }
}
