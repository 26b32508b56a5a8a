//! Label selectors: `matchLabels` and `matchExpressions`.

use super::written::{each, each_written};
use crate::kube::StringMap;
use crate::text::Span;
use crate::text::yaml::{Entry, Text};

#[derive(Clone, Debug)]
pub struct Selector {
    pub terms: Vec<Term>,
    pub span: Span,
}

/// One condition on one label.
#[derive(Clone, Debug)]
pub struct Term {
    pub key: Text,
    /// Empty if any value will do.
    pub values: Vec<Text>,
    pub is_negated: bool,
    pub span: Span,
}

impl Term {
    pub fn matches(&self, labels: &StringMap) -> bool {
        self.accepts(labels.get(self.key.as_str()).map(String::as_str))
    }

    /// Whether it holds for an object with this value under its key.
    pub fn accepts(&self, own: Option<&str>) -> bool {
        let is_wanted = |own: &str| self.values.is_empty() || self.values.iter().any(|value| value == own);
        own.is_some_and(is_wanted) != self.is_negated
    }

    /// The key and the value, if only one label satisfies it.
    pub fn label(&self) -> Option<(&str, &str)> {
        match self.values.as_slice() {
            [value] if !self.is_negated => Some((&self.key, value)),
            _ => None,
        }
    }
}

impl Selector {
    pub fn read(entry: &Entry) -> Self {
        let labels = entry.value.get("matchLabels").into_iter().flat_map(|labels| labels.entries());
        let labels = labels.map(|label| Term {
            key: label.key.clone(),
            values: vec![label.value.text().unwrap_or_default().into()],
            is_negated: false,
            span: label.span(),
        });
        let expressions = each(&entry.value, "matchExpressions").into_iter().map(|expression| Term {
            key: expression.text_at(&["key"]).unwrap_or_default().into(),
            values: each_written(expression, "values").map(|value| value.text).collect(),
            is_negated: matches!(expression.text_at(&["operator"]), Some("NotIn" | "DoesNotExist")),
            span: expression.get("key").unwrap_or(expression).span,
        });
        Self { terms: labels.chain(expressions).collect(), span: entry.key_span }
    }

    /// An empty selector matches everything.
    pub fn matches(&self, labels: &StringMap) -> bool {
        self.terms.iter().all(|term| term.matches(labels))
    }

    /// The labels that whatever it matches must have.
    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.terms.iter().filter_map(Term::label)
    }
}
