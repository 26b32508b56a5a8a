//! What the config says of clusters: `repository`, `variables` and `deploy`.

use std::path::PathBuf;

use indexmap::IndexMap;

use crate::text::Span;
use crate::text::yaml::{Entry, Text};

#[derive(Default)]
pub struct Stated {
    pub repositories: Vec<String>,
    pub variables: Vec<Entry>,
    /// By the name of their cluster.
    pub roots: IndexMap<Text, Vec<Root>>,
}

/// Something that is applied to a cluster from outside.
pub struct Root {
    /// Absolute.
    pub path: PathBuf,
    pub span: Span,
    pub form: Form,
}

pub enum Form {
    /// A folder, a file of manifests, or a spec, which may need its environment.
    Path { environment: Option<Text> },
    /// Its values are absolute.
    Chart { release: Option<Text>, namespace: Text, values: Vec<(PathBuf, Span)> },
}
