//! The means to read a tree, keeping where each value was written.

use std::sync::Arc;

use crate::text::yaml::{Node, Text};
use crate::text::{Source, Sources, Span};

/// A scalar, and where it was written.
#[derive(Clone, Debug, PartialEq)]
pub struct Written {
    pub text: Text,
    pub span: Span,
}

impl Written {
    /// `None` for anything but a scalar with some text.
    pub fn of(node: &Node) -> Option<Self> {
        let text = node.text().filter(|text| !text.is_empty())?;
        Some(Self { text: text.into(), span: node.span })
    }

    pub fn at(node: &Node, path: &[&str]) -> Option<Self> {
        Self::of(node.at(path)?)
    }

    /// A part of the text, at the place of the whole.
    pub fn part(&self, text: &str) -> Self {
        Self { text: text.into(), span: self.span }
    }
}

/// The nodes at a path such as `spec.rules.host`, through every list on the way.
pub fn each<'n>(node: &'n Node, path: &str) -> Vec<&'n Node> {
    path.split('.').fold(vec![node], |nodes, key| {
        let values = nodes.into_iter().filter_map(|node| node.get(key));
        values.flat_map(Node::one_or_many).filter(|value| !value.is_nothing()).collect()
    })
}

/// The scalars at such a path.
pub(super) fn each_written(node: &Node, path: &str) -> impl Iterator<Item = Written> {
    each(node, path).into_iter().filter_map(Written::of)
}

/// The scalar under `key`, if it has some text.
pub(super) fn text_of(node: &Node, key: &str) -> Option<Text> {
    Written::at(node, &[key]).map(|written| written.text)
}

pub(super) fn annotation<'n>(root: &'n Node, key: &str) -> Option<&'n Node> {
    root.at(&["metadata", "annotations", key])
}

/// The lines of `text`, trimmed and without comments, each with its place within `whole`. From the first line on that
/// is not written there word for word, as in a folded string, the place is the whole.
pub(super) fn lines<'t>(
    text: &'t str,
    whole: Span,
    sources: &Sources,
) -> impl Iterator<Item = (&'t str, Span)> + use<'t> {
    let mut source: Option<Arc<Source>> = text.trim_end().contains('\n').then(|| sources.of(whole));
    let mut start = whole.start;
    let placed = text.lines().map(str::trim).filter(|line| !line.is_empty()).map(move |line| {
        let rest = source.as_ref().map(|source| source.slice(Span { start, end: whole.end }));
        let Some(at) = rest.and_then(|rest| rest.find(line)) else {
            source = None;
            return (line, whole);
        };
        let span = Span { start: start + at as u32, end: start + (at + line.len()) as u32 };
        start = span.end;
        (line, span)
    });
    let is_comment = |line: &str| ["#", "//", ";"].iter().any(|mark| line.starts_with(mark));
    placed
        .filter(move |(line, _)| !is_comment(line))
        .map(|(line, span)| (line.split_once(" # ").map_or(line, |(before, _)| before.trim_end()), span))
}
