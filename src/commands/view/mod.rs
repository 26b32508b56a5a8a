//! Views of diagnostics: for a terminal, and for programs.

pub mod human;
pub mod machine;
pub mod markdown;
pub mod wrap;
