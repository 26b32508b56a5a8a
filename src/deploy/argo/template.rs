//! Fills the parameters of a generator into a template. Only look-ups are evaluated: any other `{{ }}` stays as it is
//! written, and is a gap where it matters.

use crate::kustomize::tree;
use crate::text::limits::TEMPLATE_RESULT_BYTES;
use crate::text::yaml::{Entry, Node, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    /// `{{ path.basename }}`, over parameters whose keys have dots.
    Flat,
    /// `{{ .path.basename }}`, over nested parameters.
    Go,
}

/// `over` as a merge patch on `base`.
pub fn merged(base: &Node, over: &Node) -> Node {
    if !base.is_map() || !over.is_map() {
        return over.clone();
    }
    let mut result = base.clone();
    for entry in over.entries() {
        if entry.value.is_nothing() {
            tree::remove(&mut result, &entry.key);
        } else {
            let value = base.get(&entry.key).map_or(entry.value.clone(), |own| merged(own, &entry.value));
            tree::put(&mut result, Entry { value, ..entry.clone() });
        }
    }
    result
}

impl Syntax {
    /// Nested parameters in the form that it looks them up in.
    pub fn parameters(self, nested: Node) -> Node {
        fn flatten(key: String, node: &Node, entries: &mut Vec<Entry>) {
            let below = |name: &str| if key.is_empty() { name.to_owned() } else { format!("{key}.{name}") };
            node.entries().iter().for_each(|entry| flatten(below(&entry.key), &entry.value, entries));
            for (index, item) in node.items().iter().enumerate() {
                flatten(below(&index.to_string()), item, entries);
            }
            entries.extend(node.text().map(|_| Entry::new(key, node.clone())));
        }
        if self == Syntax::Go {
            return nested;
        }
        let mut entries = Vec::new();
        flatten(String::new(), &nested, &mut entries);
        tree::map(nested.span, entries)
    }

    pub fn fill(self, template: &Node, parameters: &Node) -> Node {
        let value = match &template.value {
            Value::Scalar(text, _) if text.contains("{{") => {
                return tree::string(template.span, self.fill_text(text, parameters));
            }
            Value::List(items) => Value::List(items.iter().map(|item| self.fill(item, parameters)).collect()),
            Value::Map(entries) => {
                let filled = |entry: &Entry| Entry {
                    key: self.fill_text(&entry.key, parameters).into(),
                    value: self.fill(&entry.value, parameters),
                    ..entry.clone()
                };
                Value::Map(entries.iter().map(filled).collect())
            }
            other => other.clone(),
        };
        Node::new(template.span, value)
    }

    fn fill_text(self, text: &str, parameters: &Node) -> String {
        let (mut out, mut rest) = (String::new(), text);
        while let Some((before, (action, after))) =
            rest.split_once("{{").and_then(|(before, inside)| Some((before, inside.split_once("}}")?)))
        {
            let (trims_before, trims_after) = (action.starts_with("- "), action.ends_with(" -"));
            let words = action[usize::from(trims_before)..action.len() - usize::from(trims_after)].trim();
            let found =
                if self == Syntax::Go { look_up(words, parameters) } else { parameters.get(action.trim()) };
            match found.and_then(as_text).filter(|_| out.len() <= TEMPLATE_RESULT_BYTES) {
                Some(value) => {
                    out.extend([if trims_before { before.trim_end() } else { before }, &value]);
                    rest = if trims_after { after.trim_start() } else { after };
                }
                // Past a `range` or a `with`, a dot means something else.
                None if self == Syntax::Go && !words.starts_with('.') => break,
                None => {
                    out += &rest[..rest.len() - after.len()];
                    rest = after;
                }
            }
        }
        out + rest
    }
}

/// A scalar as Go prints it once it has been through JSON, where `1.10` is `1.1`.
fn as_text(value: &Node) -> Option<String> {
    value.text()?;
    Some(match value.to_json() {
        serde_json::Value::String(text) => text,
        serde_json::Value::Number(number) => number.as_f64().filter(|number| number.abs() < 1e6)?.to_string(),
        other => other.to_string(),
    })
}

/// `.a.b`, or `index .a "b" 0`.
fn look_up<'p>(action: &str, parameters: &'p Node) -> Option<&'p Node> {
    let mut words = action.strip_prefix("index ").unwrap_or(action).split_whitespace();
    let mut fields = words.next()?.strip_prefix('.')?.split_terminator('.');
    let start =
        fields.try_fold(parameters, |node, field| node.get(field).filter(|_| !field.contains('-')))?;
    words.try_fold(start, |node, word| match word.strip_prefix('"').and_then(|word| word.strip_suffix('"')) {
        _ if !action.starts_with("index ") => None,
        Some(key) => node.get(key),
        None => node.items().get(word.parse::<usize>().ok()?),
    })
}
