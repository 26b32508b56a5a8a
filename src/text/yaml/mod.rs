//! YAML in, as a small tree with spans, and YAML out.

mod anchors;
mod build;
pub mod emit;
pub mod kubectl;
pub mod libyaml;
mod marks;
mod merge_keys;
mod node;
mod pieces;
pub mod scalar;
mod serial;
pub(super) mod syntax;

pub use marks::marked_ranges;
pub use node::{Entry, Node, Style, Text, Value};
pub use pieces::parse;
pub use serial::parse_serially;
pub use syntax::{LIMIT_EXCEEDED, TEMPLATE_UNQUOTED, YAML_SYNTAX, too_large};

use crate::text::{Diagnostic, Span};

/// Who reads the text. The two differ in merge keys and in what they forgive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// A key written in a map beats one that `<<` brings in.
    Spec,
    /// kubectl: whichever comes later wins, and a repeated key is no error.
    Kubectl,
}

/// One document of a file. Blank documents are left out.
#[derive(Clone, Debug)]
pub struct Document {
    /// Its text, comments included.
    pub span: Span,
    /// `None` after a syntax error, which is then the last of `diagnostics`.
    pub root: Option<Node>,
    pub diagnostics: Vec<Diagnostic>,
    /// Recorded in [`Dialect::Spec`] only.
    pub replaced: Vec<Replaced>,
}

/// A map that `<<` brought in and that another value for the same key replaced. `<<` does not merge the two.
#[derive(Clone, Debug, PartialEq)]
pub struct Replaced {
    pub inherited: Entry,
    /// The key that replaced it or, if `<<` brought that in too, the map that has the `<<`.
    pub at: Span,
}
