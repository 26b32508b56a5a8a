//! Recognises text that a template engine or another tool has yet to fill in.

use super::Source;
use super::yaml::{Document, Node, TEMPLATE_UNQUOTED, YAML_SYNTAX};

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
    let is_broken = || {
        documents.iter().flat_map(|document| &document.diagnostics).any(|diagnostic| diagnostic.is_error())
    };
    let starts_a_line = |openers: &[&str]| {
        text.lines().any(|line| openers.iter().any(|opener| line.trim_start().starts_with(opener)))
    };
    // ytt writes its logic in comments, so its templates parse.
    memchr::memmem::find(text.as_bytes(), b"#@")
        .is_some_and(|_| text.contains("#@ ") || starts_a_line(&["#@"]))
        || (is_broken() && starts_a_line(&LOGIC_OPENERS))
}

/// The length of a template's text before its first line of logic.
pub fn length_before_logic(text: &str) -> usize {
    let is_logic = |line: &str| {
        line.contains("#@") || LOGIC_OPENERS.iter().any(|opener| line.trim_start().starts_with(opener))
    };
    text.split_inclusive('\n').take_while(|line| !is_logic(line)).map(str::len).sum()
}

/// Whether a placeholder is what keeps a document from parsing.
pub fn breaks_on_placeholder(source: &Source, document: &Document) -> bool {
    let mut errors = document.diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
    errors.any(|diagnostic| {
        let line = &source.text[source.line_at(source.range(diagnostic.span).start).1];
        *diagnostic.problem.rule == TEMPLATE_UNQUOTED
            || (*diagnostic.problem.rule == YAML_SYNTAX && is_placeholder(line))
    })
}
