//! Merges values as Helm does, and keeps the span of each.

use crate::kustomize::tree;
use crate::text::yaml::{Entry, Node, Style, Value};
use crate::text::{Span, limits};

/// Helm's own limit on an index in `--set`.
const MOST_ITEMS: usize = 65_536;

/// Maps merge, and all else is replaced. A null stays, since it is for Helm to delete a default with.
pub fn merge(lower: &Node, upper: &Node) -> Node {
    if !lower.is_map() || !upper.is_map() {
        return upper.clone();
    }
    let mut entries: indexmap::IndexMap<&str, Entry> =
        lower.entries().iter().map(|entry| (entry.key.as_str(), entry.clone())).collect();
    for entry in upper.entries() {
        let value = entries
            .get(entry.key.as_str())
            .map_or(entry.value.clone(), |old| merge(&old.value, &entry.value));
        entries.insert(&entry.key, Entry { value, ..entry.clone() });
    }
    tree::map(upper.span, entries.into_values())
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Key(String),
    Index(usize),
}

/// The steps of `a.b\.c[0]`. `None` if Helm would refuse it.
pub fn steps(path: &str) -> Option<Vec<Step>> {
    let (mut steps, mut key, mut characters) = (Vec::new(), String::new(), path.chars());
    loop {
        let next = characters.next();
        if matches!(next, None | Some('.' | '[')) && !key.is_empty() {
            steps.push(Step::Key(std::mem::take(&mut key)));
        }
        match next {
            None => {
                return (matches!(steps.first(), Some(Step::Key(_))) && steps.len() <= limits::NESTING)
                    .then_some(steps);
            }
            Some('.') => {}
            Some('[') => {
                let digits = String::from_iter(characters.by_ref().take_while(|&one| one != ']'));
                steps.push(Step::Index(digits.parse().ok().filter(|index| *index < MOST_ITEMS)?));
            }
            Some('\\') => key.push(characters.next()?),
            Some(other) => key.push(other),
        }
    }
}

pub fn get<'n>(node: &'n Node, steps: &[Step]) -> Option<&'n Node> {
    steps.iter().try_fold(node, |node, step| match step {
        Step::Key(key) => node.get(key),
        Step::Index(index) => node.items().get(*index),
    })
}

pub fn set(node: &mut Node, steps: &[Step], value: Node) {
    let null = Node::new(value.span, Value::Null);
    match steps.split_first() {
        None => *node = value,
        Some((Step::Key(key), rest)) => {
            if !node.is_map() {
                *node = tree::map(value.span, []);
            }
            let mut entry = node.entry(key).cloned().unwrap_or_else(|| Entry::new(key.as_str(), null));
            set(&mut entry.value, rest, value);
            tree::put(node, entry);
        }
        Some((Step::Index(index), rest)) => tree::edit_items(node, |items| {
            items.resize(items.len().max(index + 1), null);
            set(&mut items[*index], rest, value);
        }),
    }
}

/// What `--set` makes of a text, or with `is_string` what `--set-string` does.
pub fn typed(text: &str, span: Span, is_string: bool) -> Node {
    if let Some(items) = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
        return tree::list(span, items.split(',').map(|item| scalar(item, span, is_string)));
    }
    scalar(text, span, is_string)
}

fn scalar(text: &str, span: Span, is_string: bool) -> Node {
    // A larger number would reach the chart as a float and print with an exponent, which one from `--set` does not.
    let is_number = text
        .parse::<i32>()
        .is_ok_and(|number| number.unsigned_abs() < 1_000_000 && number.to_string() == text);
    let lowered = text.to_ascii_lowercase();
    Node::new(
        span,
        match lowered.as_str() {
            "null" if !is_string => Value::Null,
            word if !is_string && (is_number || word == "true" || word == "false") => {
                Value::Scalar(word.into(), Style::Plain)
            }
            _ => Value::Scalar(text.replace("\\,", ",").into(), Style::Quoted),
        },
    )
}

/// Calls `visit` on each node below `node`, with its path and the span of its key.
pub fn walk<'n>(
    node: &'n Node,
    path: &mut Vec<Step>,
    visit: &mut impl FnMut(&[Step], Option<Span>, &'n Node),
) {
    let entries = node
        .entries()
        .iter()
        .map(|entry| (Step::Key(entry.key.to_string()), Some(entry.key_span), &entry.value));
    let items = node.items().iter().enumerate().map(|(index, item)| (Step::Index(index), None, item));
    for (step, key, child) in entries.chain(items) {
        path.push(step);
        visit(path, key, child);
        walk(child, path, visit);
        path.pop();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn set_reads_paths_and_types_as_helm_does() {
        let span = Span::default();
        let mut values = Node::from_json(&json!({"a": {"keep": 1}, "list": "text"}), span);
        for (path, text) in
            [("a.b\\.c", "80"), ("list[1].on", "TRUE"), ("zero", "010"), ("many", "{x,2}"), ("no", "null")]
        {
            set(&mut values, &steps(path).unwrap(), typed(text, span, false));
        }
        let expected = json!({"a": {"keep": 1, "b.c": 80}, "list": [null, {"on": true}], "zero": "010", "many": ["x", 2], "no": null});
        assert_eq!(values.to_json(), expected);
        assert_eq!(typed("80", span, true).to_json(), "80");
        assert_eq!([steps("a[x]"), steps("a[99999999]"), steps("[0]"), steps("")], [None, None, None, None]);
    }
}
