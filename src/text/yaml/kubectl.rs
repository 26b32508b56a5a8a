//! The valid YAML that kubectl cannot read.

use super::libyaml::{self, Snag};
use crate::parallel;
use crate::text::{Diagnostic, Source, Span, declare_rules};

declare_rules! {
    /// The manifest is valid YAML, but kubectl cannot read it as written.
    ///
    /// kubectl's parser predates YAML 1.2. It stops at a tab on a blank or comment line, at the escape `\/`, and
    /// at an unquoted `::/0` or `?` between brackets, among others. A spec may hold all of these.
    KUBECTL_CANNOT_READ = Error("kubectl-cannot-read");
}

/// The diagnostics of the documents at `spans` in `source`, which must have parsed.
pub fn unreadable(source: &Source, spans: &[Span]) -> Vec<Diagnostic> {
    let file = source.text.as_str();
    // kubectl tries its JSON parser first on such a file.
    let may_be_json = file.trim_start().starts_with('{');
    let is_json = |text: &str| may_be_json && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    let report = |snag: Snag, offset: usize| {
        let span = source.span(offset + snag.range.start..offset + snag.range.end);
        snag.diagnostic("kubectl", &KUBECTL_CANNOT_READ, span)
    };
    let in_documents = parallel::each(spans, |span| match source.slice(*span) {
        text if is_json(text) => Vec::new(),
        text => {
            libyaml::snags(text).into_iter().map(|snag| report(snag, source.range(*span).start)).collect()
        }
    });
    // kubectl cuts the file before it parses it, so a bad separator costs the document before it too.
    let separators = libyaml::bad_separators(if spans.is_empty() { "" } else { file });
    in_documents.into_iter().flatten().chain(separators.map(|snag| report(snag, 0))).collect()
}
