//! Services and their companions as text: a stream, a JSON list, or the files of a kustomize tree.

pub mod companions;
mod gateway_route;
mod ingress;
pub mod json;
mod owner;
mod patch;
mod policies;
mod routes;
pub mod stream;
pub mod tree;
mod tree_item;
pub mod tree_traps;
pub mod writer;

use super::{Keep, Project};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Yaml,
    /// One `List`.
    Json,
}

impl Format {
    pub fn keep(self) -> Keep {
        match self {
            Format::Yaml => Keep::Yaml,
            Format::Json => Keep::Json,
        }
    }

    /// Takes the text out of a project that was built with [`Format::keep`].
    pub fn pieces(self, project: &mut Project) -> Vec<String> {
        let pieces = project.builds.iter_mut().flat_map(|build| std::mem::take(&mut build.text));
        match self {
            Format::Yaml => pieces.collect(),
            Format::Json => json::list(pieces),
        }
    }
}
