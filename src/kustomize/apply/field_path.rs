//! The dotted paths of replacements and vars: `spec.ports.[name=http].port`.

use crate::kustomize::log::{Outcome, unknown};
use crate::kustomize::select::Pattern;
use crate::kustomize::{fields, limits, tree};
use crate::text::yaml::{Entry, Node, Style, Text, Value};
use crate::text::{Span, quoted};

enum Part {
    Key(Text),
    Index(usize),
    /// `[key=value]`, or `[=value]` in a list of scalars.
    Where(Text, Text),
    /// `*`
    Each,
    /// `[key]`, where the key has no dot. kustomize takes it for a test of a list's items that lacks its `=`.
    Unfinished(Text),
}

pub struct FieldPath {
    parts: Vec<Part>,
    /// As in `a..b`. A source skips such a part, and a target finds no field.
    has_empty_part: bool,
    pub text: Text,
    pub span: Span,
}

impl Part {
    fn parse(text: &str) -> Self {
        match text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(inner) => match inner.split_once('=') {
                Some((key, value)) => Part::Where(key.into(), value.into()),
                None if inner.contains('.') => Part::Key(inner.into()),
                None => Part::Unfinished(inner.into()),
            },
            None if text == "*" => Part::Each,
            None => text.parse().map_or(Part::Key(text.into()), Part::Index),
        }
    }
}

fn tested_text<'n>(item: &'n Node, key: &str) -> Option<&'n str> {
    if key.is_empty() { item.text() } else { item.text_at(&[key]) }
}

impl FieldPath {
    pub fn parse(text: &str, span: Span) -> Self {
        let mut words: Vec<Text> = Vec::new();
        for word in fields::split(text, '.') {
            match words.last_mut() {
                Some(last) if last.starts_with('[') && !last.ends_with(']') => {
                    last.extend([".", word.as_str()])
                }
                _ => words.push(word),
            }
        }
        let parts = words.iter().filter(|word| !word.is_empty()).map(|word| Part::parse(word)).collect();
        Self { parts, has_empty_part: words.iter().any(|word| word.is_empty()), text: text.into(), span }
    }

    /// What to do when it reaches no field: the `usual` advice, unless its form is at fault.
    pub fn help(&self, usual: &str) -> String {
        let unfinished = self.parts.iter().find_map(|part| match part {
            Part::Unfinished(key) => Some(key),
            _ => None,
        });
        unfinished.map_or(usual.into(), |key| {
            format!(
                "write {} without brackets, which kustomize takes only around a key with a dot",
                quoted(key)
            )
        })
    }

    /// Whether it leads to an object's name or namespace.
    pub fn is_identity(&self) -> bool {
        matches!(self.text.as_str(), "metadata" | "metadata.name" | "metadata.namespace")
    }

    pub fn is_in_annotations(&self) -> bool {
        matches!(&self.parts[..], [Part::Key(first), Part::Key(second), _] if first == "metadata" && second == "annotations")
    }

    pub fn mentions(&self, key: &str) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Key(own) if own == key))
    }

    /// As a source: `[key=value]` is exact, and `-` is the last item. It stops at a block that was left unread.
    pub fn lookup<'n>(&self, root: &'n Node) -> Option<&'n Node> {
        self.parts.iter().try_fold(root, |node, part| match part {
            _ if node.value == Value::Broken => Some(node),
            Part::Key(key) if key == "-" => node.items().last(),
            Part::Key(key) => node.get(key),
            Part::Index(index) => node.items().get(*index),
            Part::Where(key, value) => node.items().iter().find(|item| tested_text(item, key) == Some(value)),
            Part::Each | Part::Unfinished(_) => None,
        })
    }

    /// As a target: calls `visit` on each field that it reaches, with whether that is [`tree::UNTYPED`], and counts
    /// them. With `blank`, missing ones are made.
    pub fn visit(
        &self,
        root: &mut Node,
        blank: Option<&Node>,
        visit: &mut impl FnMut(&mut Node, bool) -> Outcome<()>,
    ) -> Outcome<usize> {
        limits::check_path(self.parts.len(), self.span)?;
        if self.has_empty_part {
            return Ok(0);
        }
        self.walk(root, &self.parts, blank, visit)
    }

    fn walk(
        &self,
        node: &mut Node,
        parts: &[Part],
        blank: Option<&Node>,
        visit: &mut impl FnMut(&mut Node, bool) -> Outcome<()>,
    ) -> Outcome<usize> {
        let Some((part, rest)) = parts.split_first() else { return visit(node, false).map(|()| 1) };
        if node.value == Value::Broken || node.text().is_some_and(|text| text.contains([':', '['])) {
            return Err(unknown(self.span, "a replacement inside a string of YAML or JSON is not evaluated"));
        }
        let made = blank.map(|blank| match rest.first() {
            None => blank.clone(),
            Some(Part::Key(_)) => tree::map(self.span, []),
            Some(_) => tree::list(self.span, []),
        });
        let reached: Vec<usize> = match part {
            Part::Key(key) => {
                if let Some(made) = made
                    && node.get(key).is_none_or(Node::is_nothing)
                {
                    let key_style = if made.is_nothing() { tree::UNTYPED } else { Style::Quoted };
                    tree::put(node, Entry { key: key.clone(), key_span: self.span, key_style, value: made });
                }
                if rest.is_empty() && node.entry(key).is_some_and(|entry| entry.key_style == tree::UNTYPED) {
                    return tree::get_mut(node, key).map_or(Ok(0), |field| visit(field, true).map(|()| 1));
                }
                return tree::get_mut(node, key).map_or(Ok(0), |child| self.walk(child, rest, blank, visit));
            }
            Part::Unfinished(_) => Vec::new(),
            _ if !tree::is_list(node) => Vec::new(),
            Part::Each => (0..node.items().len()).collect(),
            Part::Index(index) => {
                if let Some(made) = made
                    && *index == node.items().len()
                {
                    tree::edit_items(node, |items| items.push(made));
                }
                if *index < node.items().len() { vec![*index] } else { Vec::new() }
            }
            Part::Where(key, value) => {
                let pattern = Pattern::anywhere(value, self.span)?;
                let is_match = |&index: &usize| {
                    tested_text(&node.items()[index], key).is_some_and(|text| pattern.is_found_in(text))
                };
                let mut reached = Vec::from_iter((0..node.items().len()).filter(is_match));
                if reached.is_empty() && blank.is_some() {
                    let value = Node::new(self.span, Value::Scalar(value.clone(), Style::Plain));
                    let item = if key.is_empty() {
                        value
                    } else {
                        tree::map(self.span, [Entry::new(key.clone(), value)])
                    };
                    reached.push(node.items().len());
                    tree::edit_items(node, |items| items.push(item));
                }
                reached
            }
        };
        reached
            .into_iter()
            .map(|index| self.walk(&mut tree::items_mut(node)[index], rest, blank, visit))
            .sum()
    }
}
