//! Paths into an object, which are mapped to a place in the text only when a rule fires.

use std::fmt::Write;

use super::Span;
use super::yaml::{Node, Text};

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Key(Text),
    Index(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Field {
    /// The way to the exact place.
    pub steps: Vec<Step>,
    /// The path as the API server spells it, which is often less exact.
    pub spelling: String,
    /// The problem is in the key, not in its value.
    pub on_key: bool,
}

impl Field {
    pub fn child(mut self, name: &str) -> Self {
        if !self.spelling.is_empty() {
            self.spelling.push('.');
        }
        self.spelling.push_str(name);
        self.within(name)
    }

    pub fn index(mut self, index: usize) -> Self {
        write!(self.spelling, "[{index}]").unwrap_or_default();
        self.item(index)
    }

    /// Goes into a map where the server's path stops short.
    pub fn within(mut self, key: &str) -> Self {
        self.steps.push(Step::Key(key.into()));
        self
    }

    /// Goes into a list where the server's path stops short.
    pub fn item(mut self, index: usize) -> Self {
        self.steps.push(Step::Index(index));
        self
    }

    pub fn key(self) -> Self {
        Self { on_key: true, ..self }
    }

    pub fn spelt(self, spelling: impl Into<String>) -> Self {
        Self { spelling: spelling.into(), ..self }
    }

    /// Whether both lead to the same place, however they are spelt.
    pub fn is(&self, other: &Field) -> bool {
        self.steps == other.steps
    }

    /// Whether it is `outer`, or lies inside it.
    pub fn is_within(&self, outer: &Field) -> bool {
        self.steps.starts_with(&outer.steps)
    }

    pub fn key_at(&self, position: usize) -> Option<&str> {
        match self.steps.get(position)? {
            Step::Key(key) => Some(key),
            Step::Index(_) => None,
        }
    }

    pub fn index_at(&self, position: usize) -> Option<usize> {
        match self.steps.get(position)? {
            Step::Index(index) => Some(*index),
            Step::Key(_) => None,
        }
    }

    /// Follows the path as far as `root` has it. Gives the place, the node there, and the steps taken.
    pub fn follow<'n>(&self, root: &'n Node) -> (Span, &'n Node, usize) {
        let (mut span, mut node) = (root.entries().first().map_or(root.span, |first| first.key_span), root);
        for (taken, step) in self.steps.iter().enumerate() {
            let is_last = taken + 1 == self.steps.len();
            let next = match step {
                Step::Key(key) => node.entry(key).map(|entry| {
                    (if is_last && self.on_key { entry.key_span } else { entry.span() }, &entry.value)
                }),
                Step::Index(index) => node.items().get(*index).map(|item| (item.span, item)),
            };
            match next {
                Some(found) => (span, node) = found,
                None => return (span, node, taken),
            }
        }
        (span, node, self.steps.len())
    }
}
