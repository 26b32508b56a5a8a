//! The means to read a tree, keeping where each value was written.

use crate::text::Span;
use crate::text::yaml::{Node, Text};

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
