//! The top level of a spec: what holds for all its environments.

use std::path::PathBuf;

use super::choices::{API_VERSION, KIND};
use super::extends::Environments;
use super::include::{self, Included};
use super::keys::{self, Key};
use super::misspelt;
use super::protections::states_protection;
use super::read::{MISSING_KEY, Reader};
use super::replaced::Replacements;
use super::stack::{self, parts};
use super::template::Templates;
use super::unknown::unknown_key;
use super::values::Datum;
use crate::text::limits::{self, Budget};
use crate::text::yaml::{self, Dialect, Entry, LIMIT_EXCEEDED, Node, Replaced, Value};
use crate::text::{Diagnostic, Help, Remedy, Severity, Source, declare_rules, nearest};

const VERSION: u64 = 1;

declare_rules! {
    /// The spec is written for a newer `render`.
    ///
    /// Its `version` is higher than this release knows. Upgrade `render`.
    SPEC_TOO_NEW = Error("spec-too-new");

    /// A spec has `defaults` and no component.
    ///
    /// `defaults` apply only to the components of their own spec, not to those of another file or document in
    /// the same run. An `allow` there protects nothing. Move them into the spec that has the components, or
    /// `include` this file from that spec. If they hold a protection, this is an error unless it is ignored.
    DEFAULTS_UNUSED = Exposed("defaults-unused");
}

pub struct Spec {
    /// Combined with the included files, and without unknown keys, which would slow every look-up.
    pub(super) root: Node,
    pub(super) environments: Environments,
    pub(super) replacements: Replacements,
    pub(super) templates: Templates,
    pub(super) values: Datum,
    pub budget: Budget,
    /// What is wrong whatever the environment.
    pub diagnostics: Vec<Diagnostic>,
    /// Whether there is anything to resolve.
    pub is_readable: bool,
    /// It includes files, and neither it nor they have `components`. So it is only fit to be included itself.
    pub is_fragment: bool,
    /// The files that it includes or tries to, directly or not, by absolute path.
    pub included: Vec<PathBuf>,
    /// Its own document and that one's diagnostics, until it is merged over the files that it includes.
    unmerged: Option<(Node, Vec<Diagnostic>)>,
}

impl Spec {
    /// Reads each document of a text as a spec. The diagnostics are for what gave none.
    pub fn all_in(source: &Source) -> (Vec<Self>, Vec<Diagnostic>) {
        let (mut specs, mut diagnostics) = (Vec::new(), Vec::new());
        for document in yaml::parse(source, Dialect::Spec) {
            match document.root {
                Some(root) => {
                    specs.push(Self::new(root, document.diagnostics).with_replaced(&document.replaced))
                }
                None => diagnostics.extend(document.diagnostics),
            }
        }
        // An empty result, piped into `kubectl apply --prune`, would delete everything.
        if specs.is_empty() && diagnostics.is_empty() {
            diagnostics.push(
                MISSING_KEY
                    .says(
                        "there is no spec here, only blank lines and comments",
                        "add `components: {web: {ports: 80}}`",
                    )
                    .at(source.span(0..0)),
            );
        }
        (specs, diagnostics)
    }

    /// `diagnostics` are those that reading the YAML found. A spec with `include` stays unreadable until it is
    /// merged [`over`](Self::over) those files.
    pub fn new(root: Node, diagnostics: Vec<Diagnostic>) -> Self {
        let Some(include) = root.entry("include").filter(|entry| !entry.value.is_nothing()) else {
            return Self::merged(&[], root, diagnostics);
        };
        let mut reader = Reader::default();
        reader.invalid::<()>(
            include.key_span,
            "`include` cannot be followed here",
            "render the spec from its file",
        );
        Self { unmerged: Some((root.clone(), diagnostics)), ..Self::unreadable(root, reader.diagnostics) }
    }

    /// Its own document, if it has an `include` that has not been followed.
    pub fn unmerged(&self) -> Option<&Node> {
        self.unmerged.as_ref().map(|(root, _)| root)
    }

    pub fn over(mut self, included: Included) -> Self {
        let Some((root, mut diagnostics)) = self.unmerged.take() else { return self };
        diagnostics.extend(included.diagnostics);
        for document in &included.documents {
            diagnostics.extend(document.diagnostics.iter().cloned());
            document.root.iter().for_each(|root| self.replacements.add(root, &document.replaced));
        }
        let spec = if included.is_complete {
            let beneath =
                Vec::from_iter(included.documents.iter().filter_map(|document| document.root.as_ref()));
            Self::merged(&beneath, root, diagnostics)
        } else {
            Self::unreadable(root, diagnostics)
        };
        Self { replacements: self.replacements, included: included.paths, ..spec }
    }

    fn unreadable(root: Node, diagnostics: Vec<Diagnostic>) -> Self {
        Self {
            root,
            environments: Environments::default(),
            replacements: Replacements::default(),
            templates: Templates::new(),
            values: Datum::Unset,
            budget: Budget::default(),
            diagnostics,
            is_readable: false,
            is_fragment: false,
            included: Vec::new(),
            unmerged: None,
        }
    }

    /// The document `own` over those `beneath` it.
    fn merged(beneath: &[&Node], own: Node, diagnostics: Vec<Diagnostic>) -> Self {
        let mut reader = Reader { diagnostics, ..Reader::default() };
        let documents = [beneath, &[&own]].concat();
        let are_specs = reader.all(&documents, |reader, root| check_top_level(root, reader)).is_some();
        let is_faultless = reader.diagnostics.is_empty();
        let has_components = are_specs && require_components(&documents, &own, &mut reader).is_some();

        include::check_removals(beneath, &own, &mut reader);

        let with_keys = |root: &Node, is_wanted: &dyn Fn(&str) -> bool| {
            let entries = root.entries().iter().filter(|entry| is_wanted(&entry.key));
            Node::new(root.span, Value::Map(entries.cloned().collect()))
        };
        let is_inherited = |key: &str| keys::OVERLAY.contains(&key) || key == "environments";
        let mut maps = Vec::from_iter(beneath.iter().map(|root| with_keys(root, &is_inherited)));
        maps.push(with_keys(&own, &is_top_level));
        let root = stack::combine(&maps);

        let environments = Environments::read(root.entry("environments"), &mut reader);
        let mut is_readable = has_components && environments.is_some();
        let environments = environments.unwrap_or_default();
        if is_readable {
            check_unused_defaults(&root, &environments.entries, &mut reader);
            misspelt::check_environments(&documents, &mut reader);
            misspelt::check_layers(&documents, &root, &environments.entries, &mut reader);
        }
        let mut values = Datum::Map(Default::default());
        is_readable &= add_values(&mut values, &root, &mut reader).is_some();
        Self {
            environments,
            templates: templates_in(&maps),
            values,
            is_readable,
            is_fragment: !beneath.is_empty() && is_faultless && !has_components,
            ..Self::unreadable(root, reader.diagnostics)
        }
    }

    /// Adds what `<<` lost in the spec's document, so that a lost `allow` can be reported.
    pub fn with_replaced(mut self, replaced: &[Replaced]) -> Self {
        self.replacements.add(&self.root, replaced);
        self
    }

    pub(super) fn environment_entries(&self) -> &[Entry] {
        &self.environments.entries
    }

    /// What `metadata` holds, for kustomize.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.root.text_at(&["metadata", "annotations", key])
    }
}

fn templates_in(documents: &[Node]) -> Templates {
    let mut templates = Templates::new();
    for root in documents {
        let environments = root.get("environments").map_or(&[][..], Node::entries);
        for overlay in environments.iter().map(|entry| &entry.value).chain([root]) {
            let nodes =
                keys::OVERLAY.into_iter().filter(|key| *key != "values").filter_map(|key| overlay.get(key));
            nodes.for_each(|node| templates.compile_all(node));
        }
    }
    templates
}

/// Lays the `values` of the top level or of an environment over `values`. `None` if they are too large to read.
pub(super) fn add_values(values: &mut Datum, overlay: &Node, reader: &mut Reader) -> Option<()> {
    let Some(Entry { key_span, value: written, .. }) = overlay.entry("values") else { return Some(()) };
    let weight: usize = parts(written).iter().map(Datum::weight_of).sum();
    if weight > limits::WORK_BYTES {
        let message =
            format!("`values` take more than the limit of {}", limits::mebibytes(limits::WORK_BYTES));
        return reader.fail(LIMIT_EXCEEDED.says(message, "keep only what the templates use"), *key_span);
    }
    if stack::is_stack(written) {
        // What a higher part replaces is read too, and is not in the result, which the caller charges.
        reader.work += weight;
    }
    for part in parts(written) {
        match part.value {
            Value::Map(_) | Value::Null | Value::Absent => {
                values.overlay(Datum::read(part, &mut reader.diagnostics))
            }
            _ => _ = reader.expected::<()>(part, "a map of values"),
        }
    }
    Some(())
}

fn check_unused_defaults(root: &Node, environments: &[Entry], reader: &mut Reader) {
    let overlays = || std::iter::once(root).chain(environments.iter().map(|entry| &entry.value));
    // A template may give anything.
    let has_content = |node: &Node| !node.entries().is_empty() || node.text().is_some();
    let has_content = |node: &Node| parts(node).iter().any(has_content);
    if overlays().any(|overlay| overlay.get("components").is_some_and(has_content)) {
        return;
    }
    for defaults in overlays().filter_map(|overlay| overlay.entry("defaults")) {
        let layers = parts(&defaults.value);
        let mut ignored = layers.iter().filter_map(|layer| layer.get("ignore")).flat_map(Node::one_or_many);
        if has_content(&defaults.value) && !ignored.any(|code| code.text() == Some(DEFAULTS_UNUSED.code)) {
            let protects = layers.iter().any(states_protection);
            let severity = if protects { Severity::Unprotected } else { Severity::Warning };
            let message = "these `defaults` reach nothing: the spec has no components";
            let help =
                "move them into the spec that has the components; they do not carry over to other specs";
            reader.report(DEFAULTS_UNUSED.says(message, help).with_severity(severity).at(defaults.key_span));
        }
    }
}

pub fn is_top_level(key: &str) -> bool {
    keys::OVERLAY.contains(&key) || keys::TOP_LEVEL_ONLY.contains(&key)
}

/// Checks one file's document, whether it is the spec's own or an included one.
fn check_top_level(root: &Node, reader: &mut Reader) -> Option<()> {
    if !root.is_map() {
        return reader.expected(root, "a spec: a map with `components`");
    }
    let given = |key: &str| root.get(key).filter(|node| !node.is_nothing());
    if let Some(version) = given("version") {
        match version.text().and_then(|text| text.parse::<u64>().ok()) {
            Some(VERSION) => {}
            Some(newer) if newer > VERSION => {
                let message =
                    format!("the spec has version {newer}, and this `render` reads version {VERSION}");
                return reader.fail(SPEC_TOO_NEW.says(message, "upgrade `render`"), version.span);
            }
            _ => drop(reader.invalid::<()>(
                version.span,
                format!("{} is not a version of the spec language", version.describe()),
                "write `version: 1`; the Kubernetes version goes in `cluster.version`",
            )),
        }
    }
    for (key, expected) in [("kind", KIND), ("apiVersion", API_VERSION)] {
        if let Some(node) = given(key).filter(|node| node.text() != Some(expected)) {
            let help = format!(
                "a spec has `{key}: {expected}` or none; for manifests, run `render check` or `render import`"
            );
            return reader.invalid(
                node.span,
                format!("this is not a spec: its `{key}` is {}", node.describe()),
                Help::new(help, node.text().and_then(|text| Remedy::word(text, [expected]))),
            );
        }
    }
    let top_level = [keys::OVERLAY.as_slice(), &keys::TOP_LEVEL_ONLY].concat();
    check_keys(root, "a spec", &top_level, reader);
    if let Some(environments) = given("environments").filter(|node| !node.is_map()) {
        return reader.expected(environments, "a map from name to environment");
    }
    let in_environment = [keys::OVERLAY.as_slice(), &keys::ENVIRONMENT_ONLY].concat();
    for overlay in given("environments").map_or(&[][..], Node::entries).iter().map(|entry| &entry.value) {
        if overlay.is_map() || overlay.is_nothing() {
            check_keys(overlay, "an environment", &in_environment, reader);
        } else {
            reader.expected::<()>(overlay, "a map of what differs in this environment, or `{}`");
        }
    }
    Some(())
}

/// `documents` are the spec's `own` and the included ones.
fn require_components(documents: &[&Node], own: &Node, reader: &mut Reader) -> Option<()> {
    let entries = || documents.iter().flat_map(|root| root.entries());
    let given = entries().rfind(|entry| entry.key == "components" && entry.value.value != Value::Absent);
    if given.is_some_and(|entry| !entry.value.is_nothing()) {
        return Some(());
    }
    // A misspelling of it has been reported.
    if entries().any(|entry| entry.key != "components" && nearest(&entry.key, ["components"]).is_some()) {
        return None;
    }
    let place = own.entry("components").or(own.entries().first()).map_or(own.span, |entry| entry.key_span);
    reader.missing(place, "a spec", "components", "{web: {ports: 80}}")
}

fn check_keys(map: &Node, holder: &str, known: &[&str], reader: &mut Reader) {
    for entry in map.entries().iter().filter(|entry| !known.contains(&entry.key.as_str())) {
        let help = match Key::named(&entry.key) {
            Some(_) => "it belongs in a component, or under `defaults` for all of them".into(),
            None if entry.key == "include" => "it belongs at the top level".into(),
            None if keys::ENVIRONMENT_ONLY.contains(&entry.key.as_str()) => {
                "it belongs in an environment; to build on another file, write `include`".into()
            }
            None if entry.value.get("ports").is_some() || entry.value.get("expose").is_some() => {
                "a component goes under `components`".into()
            }
            None => Help::word(&entry.key, known.iter().copied()),
        };
        reader.report(unknown_key(&entry.key, holder, help).at(entry.key_span));
    }
}
