//! What a spec's `include` says, and what it brings in. The driver reads the files.

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;

use super::keys::Key;
use super::read::{Reader, UNKNOWN_COMPONENT, parse_flag};
use super::template::source_of;
use crate::ir::Spanned;
use crate::text::yaml::{Document, Node, Text, Value};
use crate::text::{Diagnostic, Help, SEARCHED, quoted};

/// The files that one spec includes, directly or not.
#[derive(Default)]
pub struct Included {
    /// From the lowest up.
    pub documents: Vec<Arc<Document>>,
    /// Absolute. Those that could not be read are among them.
    pub paths: Vec<PathBuf>,
    pub diagnostics: Vec<Diagnostic>,
    pub is_complete: bool,
}

/// The paths that a document's `include` lists. `None` if it lists something else.
pub fn include_paths(root: &Node, diagnostics: &mut Vec<Diagnostic>) -> Option<Vec<Spanned<Text>>> {
    let Some(include) = root.get("include").filter(|node| !node.is_nothing()) else {
        return Some(Vec::new());
    };
    let mut reader = Reader::default();
    let paths = reader.all(include.one_or_many(), |reader, item| {
        if source_of(item).is_some() {
            let help = "write the path itself; what differs goes under `environments`";
            return reader.invalid(item.span, "`include` takes no template", help);
        }
        reader.word(item, "the path of a file")
    });
    diagnostics.extend(reader.diagnostics);
    paths
}

/// Refuses a component of `own` that only switches off one that no file `beneath` has. A misspelt name would leave
/// the real component as it is.
pub(super) fn check_removals(beneath: &[&Node], own: &Node, reader: &mut Reader) {
    let lower = Vec::from_iter(beneath.iter().filter_map(|root| root.get("components")));
    // A template may give any name.
    if lower.is_empty() || lower.iter().any(|components| source_of(components).is_some()) {
        return;
    }
    let known: IndexSet<&str> =
        lower.into_iter().flat_map(Node::entries).map(|entry| entry.key.as_str()).collect();
    let is_removal = |component: &Node| match component.entries() {
        [only] => only.key == Key::Enabled.name() && only.value.text().and_then(parse_flag) == Some(false),
        _ => component.value == Value::Null,
    };
    let components = own.get("components").map_or(&[][..], Node::entries);
    let unknown =
        components.iter().filter(|entry| is_removal(&entry.value) && !known.contains(entry.key.as_str()));
    for entry in unknown.take(crate::text::limits::DIAGNOSTICS_SHOWN) {
        let message = format!("no included file has a component {}", quoted(&entry.key));
        let help = if known.is_empty() {
            "remove it".into()
        } else {
            Help::name(&entry.key, known.iter().copied().take(SEARCHED))
        };
        reader.report(UNKNOWN_COMPONENT.says(message, help).at(entry.key_span));
    }
}
