//! Text and places in it: sources, YAML, and the diagnostics that point into them.

pub mod bytes;
pub mod diagnostic;
pub mod edited;
mod field;
pub mod files;
pub mod host;
pub mod limits;
pub mod placeholder;
pub mod remedy;
pub mod remote;
mod rule;
mod source;
pub mod spelling;
mod wording;
pub mod yaml;

pub use diagnostic::{Diagnostic, Problem};
pub use field::{Field, Step};
pub use remedy::{Action, Help, Remedy};
pub(crate) use rule::declare_rules;
pub use rule::{Catalog, Group, Rule, RuleLists, Severity};
pub use source::{Derivation, Place, Source, Sources, Span};
pub use spelling::{SEARCHED, nearest};
pub use wording::{count, did_you_mean, has_curly_quotes, is_unprintable, one_of, printable, quoted};

pub static RULES: RuleLists = &[files::RULES, yaml::syntax::RULES, yaml::kubectl::RULES];
