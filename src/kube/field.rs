//! Field paths. A rule reports one, and whoever made the Service maps it back to the text.

use std::fmt::Write;

use crate::diagnostic::{Problem, Span};
use crate::limits;
use crate::yaml::{Node, Text};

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
    /// The fault is in the key, not in its value.
    pub on_key: bool,
}

impl Field {
    pub fn metadata(name: &str) -> Self {
        Self::default().child("metadata").child(name)
    }

    pub fn spec(name: &str) -> Self {
        Self::default().child("spec").child(name)
    }

    pub fn port(index: usize) -> Self {
        Self::spec("ports").index(index)
    }

    pub fn annotation(key: &str) -> Self {
        Self::metadata("annotations").within(key).spelt(format!("metadata.annotations[{key}]"))
    }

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

/// A problem in a field of a Service.
#[derive(Clone, Debug)]
pub struct Finding {
    pub problem: Problem,
    pub field: Field,
    /// The other side of a conflict within the Service, and its label.
    pub other: Option<(Field, String)>,
    /// Help in the words of the spec language, where they differ from a manifest's.
    pub spec_help: Option<String>,
}

/// Cuts findings down to the limit, errors first.
pub fn limit_findings(findings: &mut Vec<Finding>) {
    if findings.len() > limits::FINDINGS {
        findings.sort_by_key(|finding| !finding.problem.is_error());
        findings.truncate(limits::FINDINGS);
    }
}

impl Problem {
    pub fn on(self, field: Field) -> Finding {
        Finding { problem: self, field, other: None, spec_help: None }
    }
}

impl Finding {
    pub fn beside(self, field: Field, label: impl Into<String>) -> Self {
        Self { other: Some((field, label.into())), ..self }
    }

    pub fn in_a_spec(self, help: impl Into<String>) -> Self {
        Self { spec_help: Some(help.into()), ..self }
    }
}
