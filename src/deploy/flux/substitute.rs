//! Puts variables into an object. Flux writes the object as YAML, edits that text and parses it again, so the author's
//! quotes count for nothing. Here each scalar takes that way by itself, and keeps its place.

use super::envsubst::{self, Expansion};
use super::variables::{Lookup, Variables};
use crate::deploy::app::{AppId, Substituted};
use crate::kube::kinds::{self, Kind};
use crate::kustomize::tree;
use crate::text::yaml::scalar::{self, Reading};
use crate::text::yaml::{self, Dialect, Node, Value};
use crate::text::{Diagnostic, Source, Span, declare_rules, nearest, quoted};

declare_rules! {
    /// An object uses a variable that its Flux Kustomization does not define.
    ///
    /// Since kustomize-controller 1.9 the whole build fails. Before, the variable is empty. Define it under
    /// `postBuild`, give it a default as in `${NAME:=value}`, or write `$${NAME}` if it is meant for a script. A
    /// Kustomization inherits no variables from the one that deploys it, and with none it substitutes nothing.
    VARIABLE_UNDEFINED = Broken("variable-undefined");

    /// A Flux variable turns a string into a number or a boolean.
    ///
    /// Flux drops your quotes before it substitutes, so `"${PORT}"` becomes the number 8080. That is no valid label,
    /// annotation or environment variable. Define a variable `quote: '"'`, and write `${quote}${PORT}${quote}`.
    VARIABLE_LOSES_QUOTES = Broken("variable-loses-quotes");

    /// Flux cannot substitute this text.
    ///
    /// Flux does not know the form, as with `${NAME-default}` or `${a.b}`, or the result is no longer YAML. The whole
    /// build fails. Write `$${` for a `${` that is not meant for Flux, or give the object the annotation
    /// `kustomize.toolkit.fluxcd.io/substitute: disabled`.
    SUBSTITUTION_FAILS = Broken("substitution-fails");
}

const SWITCH: &str = "kustomize.toolkit.fluxcd.io/substitute";

/// The substitution in one build.
pub struct Substitution<'a> {
    variables: &'a Variables,
    app: &'a AppId,
    pub substituted: Substituted,
    pub diagnostics: Vec<Diagnostic>,
}

/// Tells `own` of the variables that stay in the Kustomization at `root`, since `above` cannot read their values.
pub fn note_filled_in_above(own: &mut Variables, root: &Node, above: &Variables) {
    let none = Variables::default();
    tree::each_entry(root, &mut |_, entry| {
        let text = entry.value.text().filter(|text| text.contains('$'));
        let expanded = text.and_then(|text| envsubst::expand(text, &none).ok());
        let names = expanded.into_iter().flat_map(|one| [one.undefined, one.defaulted].concat());
        own.filled_in_above.extend(names.filter(|name| matches!(above.get(name), Lookup::Unknown)));
    });
}

/// Whether Flux's YAML writer leaves a string of one line without quotes.
fn is_written_plain(text: &str) -> bool {
    !text.starts_with(|first| "#,[]{}&*!|>'\"%@` ".contains(first))
        && !["- ", "? ", "---", "..."].iter().any(|start| text.starts_with(start))
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
}

/// Whether the API server wants a string at `path`, whatever the text.
fn needs_string(kind: &str, path: &[&str]) -> bool {
    match path {
        ["metadata", "labels" | "annotations", _] => true,
        ["data" | "stringData", _] => matches!(kind, "ConfigMap" | "Secret"),
        ["spec", "selector", _] => kind == "Service",
        // A chart may put quotes around its values.
        _ if path.contains(&"values") || path.contains(&"valuesObject") => false,
        [.., "metadata", "labels" | "annotations", _] | [.., "matchLabels", _] => true,
        [.., "containers" | "initContainers", "env", "value"] | [.., "postBuild", "substitute", _] => true,
        _ => false,
    }
}

impl<'a> Substitution<'a> {
    pub fn new(variables: &'a Variables, app: &'a AppId) -> Self {
        Self { variables, app, substituted: Substituted::default(), diagnostics: Vec::new() }
    }

    /// `None` if the object stays as it is.
    pub fn object(&mut self, root: &Node) -> Option<Node> {
        let is_off = |map| root.text_at(&["metadata", map, SWITCH]) == Some("disabled");
        if is_off("labels") || is_off("annotations") {
            return None;
        }
        if !self.variables.are_used() {
            self.find_leftovers(root);
            return None;
        }
        self.node(root, tree::text_at(root, &["kind"]), &mut Vec::new(), false)
    }

    /// In a Service or a route, `${NAME}` can only have been meant for Flux.
    fn find_leftovers(&mut self, root: &Node) {
        let is_traffic = |kind: &Kind| *kind == kinds::SERVICE || kind.read(root, &mut Vec::new()).is_some();
        if !Kind::of(root).is_some_and(is_traffic) {
            return;
        }
        let mut pending = Vec::from_iter(root.get("spec").into_iter().chain(root.at(&["metadata", "name"])));
        while let Some(node) = pending.pop() {
            pending.extend(node.items().iter().chain(node.entries().iter().map(|entry| &entry.value)));
            let expanded = node.text().and_then(|text| envsubst::expand(text, self.variables).ok());
            let names =
                expanded.iter().flat_map(|expanded| expanded.undefined.iter().chain(&expanded.defaulted));
            if let Some(name) =
                names.into_iter().find(|name| !name.starts_with(|first: char| first.is_ascii_digit()))
            {
                let message =
                    format!("{} has no variables, so it leaves {} as it is written", self.app, quoted(name));
                let help = "define it under `postBuild` in that Kustomization";
                self.diagnostics.push(VARIABLE_UNDEFINED.says(message, help).at(node.span));
            }
        }
    }

    fn node<'n>(
        &mut self,
        node: &'n Node,
        kind: &str,
        path: &mut Vec<&'n str>,
        is_item: bool,
    ) -> Option<Node> {
        let mut copy: Option<Node> = None;
        for (index, item) in node.items().iter().enumerate() {
            if let Some(changed) = self.node(item, kind, path, true) {
                tree::items_mut(copy.get_or_insert_with(|| node.clone()))[index] = changed;
            }
        }
        for (index, entry) in node.entries().iter().enumerate() {
            if let Some(key) =
                entry.key.contains('$').then(|| self.expand(&entry.key, entry.key_span)).flatten()
            {
                tree::entries_mut(copy.get_or_insert_with(|| node.clone()))[index].key = key.text.into();
            }
            path.push(&entry.key);
            if let Some(changed) = self.node(&entry.value, kind, path, false) {
                tree::entries_mut(copy.get_or_insert_with(|| node.clone()))[index].value = changed;
            }
            path.pop();
        }
        let Some(text) = node.text().filter(|text| text.contains('$')) else { return copy };
        let changed = self.scalar(text, node.span, is_item)?;
        let noun = match changed.text().filter(|_| !tree::is_string(&changed)).map(scalar::read) {
            Some(Reading::Bool(_)) => "boolean",
            Some(_) => "number",
            None => return Some(changed),
        };
        if !needs_string(kind, path) {
            return Some(changed);
        }
        let message = format!("Flux makes this the {noun} {}, and it must be a string", changed.describe());
        let help = "define a variable `quote: '\"'`, and put `${quote}` on both sides";
        self.diagnostics.push(VARIABLE_LOSES_QUOTES.says(message, help).at(node.span));
        Some(tree::string(node.span, changed.text()?))
    }

    fn scalar(&mut self, text: &str, span: Span, is_item: bool) -> Option<Node> {
        // A block, or a string in double quotes, stays a string.
        let is_line = !text.contains(char::is_control);
        let is_quoted = is_line && !is_written_plain(text);
        let written = if is_quoted { format!("'{}'", text.replace('\'', "''")) } else { text.to_owned() };
        let expanded = self.expand(&written, span).filter(|expanded| expanded.text != written)?;
        if !is_line || (!is_quoted && (expanded.is_open || scalar::survives_unquoted(&expanded.text))) {
            return Some(tree::string(span, expanded.text));
        }
        let source = Source::detached(format!("{} {}\n", if is_item { "-" } else { "key:" }, expanded.text));
        let document = yaml::parse_serially(&source, Dialect::Kubectl).pop();
        let root = document.filter(|document| !document.diagnostics.iter().any(Diagnostic::is_error));
        let parsed = root.and_then(|document| {
            let root = document.root?;
            root.get("key").or(root.items().first()).cloned()
        });
        let Some(mut parsed) = parsed else {
            // A value holds a variable that the app above could not read.
            if self.variables.filled_in_above.iter().any(|name| expanded.text.contains(&format!("${{{name}")))
            {
                return Some(tree::string(span, expanded.text));
            }
            let help = "Flux drops your quotes: put quotes into the variable's value";
            let problem =
                SUBSTITUTION_FAILS.says("with its variables, this value is no longer valid YAML", help);
            self.diagnostics.push(problem.at(span));
            return None;
        };
        tree::move_spans(&mut parsed, &|_| span);
        if parsed.value == Value::Absent {
            parsed.value = Value::Null;
        }
        Some(parsed)
    }

    fn expand(&mut self, text: &str, span: Span) -> Option<Expansion> {
        let expanded = match envsubst::expand(text, self.variables) {
            Ok(expanded) => expanded,
            Err(rest) => {
                let form = rest.split_inclusive(['}', '\n']).next().unwrap_or(rest).trim_end();
                let message =
                    format!("{} fails on {}, which is no form that Flux knows", self.app, quoted(form));
                let help = "write `${NAME}` or `${NAME:=default}`, or `$${` if this is not meant for Flux";
                self.diagnostics.push(SUBSTITUTION_FAILS.says(message, help).at(span));
                return None;
            }
        };
        if let Some(name) = expanded.undefined.first() {
            let mut names = Vec::from_iter(self.variables.values.keys().map(|name| name.as_str()));
            names.sort_unstable();
            let help = match nearest(name, names) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "define it under `postBuild`, or write `$${` if this is not meant for Flux".into(),
            };
            let message = format!("{} defines no variable {}", self.app, quoted(name));
            self.diagnostics.push(VARIABLE_UNDEFINED.says(message, help).at(span));
        }
        // Of `${quote}${PORT}${quote}`, the one in the middle is the one to show.
        self.substituted.extend(expanded.used.get(expanded.used.len() / 2).map(|used| (span, used.clone())));
        Some(expanded)
    }
}
