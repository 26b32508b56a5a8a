//! Recognises text that a template engine or another tool has yet to fill in.

use std::cell::LazyCell;

use super::yaml::{Document, Node, TEMPLATE_UNQUOTED, YAML_SYNTAX};
use super::{Diagnostic, Field, Source, Span};

/// What starts a line of logic in Helm, Jinja, ERB, Terraform or a shell.
const LOGIC_OPENERS: [&str; 5] = ["{{", "{%", "<%", "%{", "${"];

/// Whether text holds `{{ }}`, `$NAME`, `${NAME}`, `$(NAME)`, `<% %>`, `#{ }`, `<path:…>` or `__NAME__`.
pub fn is_placeholder(text: &str) -> bool {
    if !text.bytes().any(|byte| matches!(byte, b'{' | b'<' | b'$' | b'_')) {
        return false;
    }
    let is_variable = |after: &str| {
        after.starts_with(|next: char| next.is_ascii_alphabetic() || matches!(next, '_' | '{' | '('))
    };
    let is_token =
        |name: &str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    ["{{", "{%", "<%", "#{", "%{", "<path:"].iter().any(|opener| text.contains(opener))
        || text.split('$').skip(1).any(is_variable)
        || text
            .split("__")
            .collect::<Vec<_>>()
            .split_last()
            .is_some_and(|(_, parts)| parts.iter().skip(1).any(|name| is_token(name)))
}

/// Whether any key or value below `node` has a placeholder.
pub fn holds_placeholder(node: &Node) -> bool {
    node.text().is_some_and(is_placeholder)
        || node.items().iter().any(holds_placeholder)
        || node.entries().iter().any(|entry| is_placeholder(&entry.key) || holds_placeholder(&entry.value))
}

/// Whether a template engine decides the file's very structure: Helm, Jinja, ERB or ytt.
pub fn has_template_logic(text: &str, documents: &[Document]) -> bool {
    ytt_comment(text).is_some() || (errors(documents).next().is_some() && text.lines().any(is_logic))
}

/// Where a template engine has left a mark that keeps the text at `span` from being read. kustomize fills in `$(NAME)`
/// itself, so only the marks of an engine count here.
pub fn template_mark(documents: &[Document], source: &Source, span: Span) -> Option<Span> {
    let text = source.slice(span);
    let has_logic = LazyCell::new(|| text.lines().any(is_logic));
    let is_from_engine = |error: &&Diagnostic| {
        *error.problem.rule == TEMPLATE_UNQUOTED
            || LOGIC_OPENERS.iter().any(|opener| line_of(source, error).contains(opener))
            || *has_logic
    };
    errors(documents).find(is_from_engine).map(|error| error.span).or_else(|| {
        let at = source.range(span).start + ytt_comment(text)?;
        Some(source.span(at..at + 2))
    })
}

/// The length of a template's text before its first line of logic.
pub fn length_before_logic(text: &str) -> usize {
    let lines = text.split_inclusive('\n');
    lines.take_while(|line| !line.contains("#@") && !is_logic(line)).map(str::len).sum()
}

/// Whether a placeholder is what keeps a document from parsing.
pub fn breaks_on_placeholder(source: &Source, document: &Document) -> bool {
    errors(std::slice::from_ref(document)).any(|error| {
        *error.problem.rule == TEMPLATE_UNQUOTED
            || (*error.problem.rule == YAML_SYNTAX && is_placeholder(line_of(source, error)))
    })
}

fn is_logic(line: &str) -> bool {
    LOGIC_OPENERS.iter().any(|opener| line.trim_start().starts_with(opener))
}

/// ytt writes its logic in comments, so its templates parse.
fn ytt_comment(text: &str) -> Option<usize> {
    let starts_line = |at: usize| {
        text[..at].trim_end_matches([' ', '\t']).bytes().next_back().is_none_or(|byte| byte == b'\n')
    };
    memchr::memmem::find_iter(text.as_bytes(), b"#@")
        .find(|&at| text[at + 2..].starts_with(' ') || starts_line(at))
}

fn errors(documents: &[Document]) -> impl Iterator<Item = &Diagnostic> {
    documents.iter().flat_map(|document| &document.diagnostics).filter(|diagnostic| diagnostic.is_error())
}

fn line_of<'s>(source: &'s Source, diagnostic: &Diagnostic) -> &'s str {
    &source.text[source.line_at(source.range(diagnostic.span).start).1]
}

impl Field {
    /// Whether the key or value that it leads to in `root` has yet to be filled in.
    pub fn is_on_placeholder(&self, root: &Node) -> bool {
        let key = self.steps.len().checked_sub(1).and_then(|last| self.key_at(last));
        (if self.on_key { key } else { self.follow(root).1.text() }).is_some_and(is_placeholder)
    }
}
