//! Valid YAML that kustomize refuses, or reads as something else.

use crate::kustomize::log::{KUSTOMIZE_MISREADS, KUSTOMIZE_REFUSES};
use crate::kustomize::tree;
use crate::text::yaml::Document;
use crate::text::yaml::libyaml::{self, Effect, Snag};
use crate::text::{Diagnostic, Source};

/// How kustomize takes a text apart.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// Resources and patches: it cuts the bytes at each `---` line, and reads one document from each piece.
    Stream,
    /// The same, in bytes where it finds no such line.
    Utf16Stream,
    /// A kustomization: it reads the first document.
    Single,
}

/// `documents` are those of `source`. One that has an error is not searched.
pub fn find(source: &Source, documents: &[Document], layout: Layout) -> Vec<Diagnostic> {
    let text = source.text.as_str();
    // Only a JSON patch starts so, and that is read as JSON.
    if text.trim_start().starts_with('[') && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() {
        return Vec::new();
    }
    let report = |snag: Snag, offset: usize| {
        let rule = match snag.effect {
            Effect::BreaksCutting if layout != Layout::Stream => return None,
            Effect::BreaksCutting | Effect::Refused => &KUSTOMIZE_REFUSES,
            Effect::Misread => &KUSTOMIZE_MISREADS,
        };
        Some(snag.diagnostic(
            "kustomize",
            rule,
            source.span(offset + snag.range.start..offset + snag.range.end),
        ))
    };
    let mut parsed = Vec::from_iter(
        documents.iter().filter(|document| !document.diagnostics.iter().any(Diagnostic::is_error)),
    );
    let skipped = parsed.windows(2).find_map(|pair| skipped(source, pair[0], pair[1], layout));
    // Documents with no `---` between them share their text.
    parsed.dedup_by_key(|document| document.span);
    let in_documents = parsed.iter().flat_map(|document| {
        let offset = source.range(document.span).start;
        libyaml::snags(source.slice(document.span)).into_iter().filter_map(move |snag| report(snag, offset))
    });
    let separators = libyaml::bad_separators(text).filter(|snag| snag.range.start > 0);
    in_documents.chain(separators.filter_map(|snag| report(snag, 0))).chain(skipped).collect()
}

/// A warning if kustomize does not see where `document` starts, and so drops it.
fn skipped(source: &Source, before: &Document, document: &Document, layout: Layout) -> Option<Diagnostic> {
    let text = source.slice(document.span);
    let is_cut_off = before.span != document.span && text.starts_with("---");
    let (reason, help) = match layout {
        Layout::Single => (
            "it reads only the first of a kustomization",
            "merge the two, or move this one to a file of its own",
        ),
        Layout::Utf16Stream => ("it reads only the first of a UTF-16 file", "save the file as UTF-8"),
        // A `...` is a snag of its own.
        Layout::Stream if is_cut_off || text.contains("\n...") => return None,
        Layout::Stream => {
            ("it finds no `---` line before it", "put one there, and end each line with a line feed")
        }
    };
    let message = format!("kustomize skips this document: {reason}");
    Some(KUSTOMIZE_MISREADS.says(message, help).at(tree::first_key(document.root.as_ref()?)))
}
