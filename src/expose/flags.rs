//! kubectl's flags, each a place that a diagnostic can point to.

use std::sync::Arc;

use crate::diagnostic::{Source, Span};

/// By long name. As in kubectl, an empty value counts as not given.
pub struct Flags(pub Vec<(&'static str, String)>);

impl Flags {
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0
            .iter()
            .find(|(flag, value)| *flag == name && !value.is_empty())
            .map(|(_, value)| value.as_str())
    }

    pub(super) fn place(&self, name: &str) -> Option<(Arc<Source>, Span)> {
        let source = Source::new(format!("--{name}"), self.get(name)?);
        let span = Span::new(0, source.text.len());
        Some((source, span))
    }
}
