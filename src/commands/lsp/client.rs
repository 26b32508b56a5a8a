//! What the editor says that it can take, and each answer cut down to that.

use gen_lsp_types::{
    CodeAction, CompletionItem, Contents, Diagnostic, Documentation, Hover, MarkupContent, MarkupKind,
    Message,
};
use serde_json::{Value, json};

/// The `capabilities` of `initialize`. What they leave out, the editor cannot do.
#[derive(Default)]
pub struct Client(pub Value);

impl Client {
    fn text_document(&self, pointer: &str) -> &Value {
        self.0["textDocument"].pointer(pointer).unwrap_or(&Value::Null)
    }

    pub fn watches_files(&self) -> bool {
        self.0["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true
    }

    /// Any other editor takes only commands, which cannot carry an edit.
    pub fn takes_actions(&self) -> bool {
        self.text_document("/codeAction/codeActionLiteralSupport").is_object()
    }

    pub fn takes_versions(&self) -> bool {
        self.text_document("/publishDiagnostics/versionSupport") == true
    }

    /// The editor lists its formats with the one that it prefers first.
    fn prefers_markdown(&self, formats: &str) -> bool {
        let mut formats = self.text_document(formats).as_array().into_iter().flatten();
        formats
            .find(|format| *format == "markdown" || *format == "plaintext")
            .is_some_and(|format| format == "markdown")
    }

    pub fn hover(&self, mut hover: Hover) -> Hover {
        if let Contents::MarkupContent(content) = &mut hover.contents
            && !self.prefers_markdown("/hover/contentFormat")
        {
            *content = MarkupContent { kind: MarkupKind::PlainText, value: plain(&content.value) };
        }
        hover
    }

    pub fn completion(&self, mut item: CompletionItem) -> CompletionItem {
        /// An editor that lists no kinds knows only those up to this one.
        const LAST_BASIC_KIND: u64 = 18;
        if let Some(Documentation::MarkupContent(content)) = &item.documentation
            && !self.prefers_markdown("/completion/completionItem/documentationFormat")
        {
            item.documentation = Some(Documentation::String(plain(&content.value)));
        }
        let takes_any_kind = self.text_document("/completion/completionItemKind/valueSet").is_array();
        item.kind = item.kind.filter(|kind| takes_any_kind || json!(kind).as_u64() <= Some(LAST_BASIC_KIND));
        item
    }

    pub fn action(&self, mut action: CodeAction) -> CodeAction {
        action.is_preferred =
            action.is_preferred.filter(|_| self.text_document("/codeAction/isPreferredSupport") == true);
        action.diagnostics =
            action.diagnostics.map(|all| all.into_iter().map(|one| self.finding(one)).collect());
        action
    }

    /// A second place that the editor cannot show becomes a line of the message.
    pub fn finding(&self, mut finding: Diagnostic) -> Diagnostic {
        if self.text_document("/publishDiagnostics/relatedInformation") != true
            && let Message::String(message) = &mut finding.message
        {
            for other in finding.related_information.take().into_iter().flatten() {
                let uri = &other.location.uri.0;
                let file =
                    super::document::path_of(uri).map_or(uri.clone(), |path| path.display().to_string());
                *message += &format!("\n{file}:{}: {}", other.location.range.start.line + 1, other.message);
            }
        }
        finding
    }
}

/// Markdown without its fences, headings and bold marks.
fn plain(markdown: &str) -> String {
    let (mut lines, mut is_code) = (Vec::new(), false);
    for line in markdown.lines() {
        if line.starts_with("```") {
            is_code = !is_code;
        } else {
            lines.push(if is_code { line.into() } else { line.trim_start_matches("## ").replace("**", "") });
        }
    }
    lines.join("\n")
}
