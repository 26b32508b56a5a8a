//! Which of a repository's deployed builds a command's paths ask about.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use crate::kustomize::{Input, tree};
use crate::project::Run;
use crate::text::Span;
use crate::text::yaml::Node;

#[derive(Clone)]
pub struct Scope<'a> {
    run: &'a Run<'a>,
    /// Absolute files and folders.
    paths: HashSet<PathBuf>,
    /// The folders that hold one of the paths that is gone.
    emptied: HashSet<PathBuf>,
    /// The whole span of each text that was read from within the paths.
    texts: HashSet<Span>,
}

impl<'a> Scope<'a> {
    pub fn new(run: &'a Run<'a>, paths: impl Iterator<Item = PathBuf>) -> Self {
        let paths: HashSet<PathBuf> = paths.map(|path| run.files.resolve(&path)).collect();
        let gone = paths.iter().filter(|path| run.files.kind(path).is_err());
        let emptied = gone.flat_map(|path| path.ancestors().skip(1).map(Path::to_owned)).collect();
        Self { run, paths, emptied, texts: HashSet::default() }
    }

    pub fn has(&self, path: &Path) -> bool {
        self.run.files.resolve(path).ancestors().any(|above| self.paths.contains(above))
    }

    pub fn has_deletions(&self) -> bool {
        !self.emptied.is_empty()
    }

    /// Whether it has the folder, or a file that is gone from it.
    pub fn has_folder(&self, folder: &Path) -> bool {
        self.has(folder) || self.emptied.contains(&self.run.files.resolve(folder))
    }

    /// Takes note of files that were read, and gives whether it has one.
    pub fn meets<'i>(&mut self, inputs: impl IntoIterator<Item = &'i Input>) -> bool {
        let own = inputs.into_iter().filter(|input| self.has(&input.path));
        let own = Vec::from_iter(own.map(|input| input.source.whole()));
        self.texts.extend(&own);
        !own.is_empty()
    }

    /// Whether a part of `node` is written in a file that it has met.
    pub fn has_part_of(&self, node: &Node) -> bool {
        tree::any(node, &|part| self.has_span(part.span))
    }

    pub fn has_span(&self, span: Span) -> bool {
        self.texts.contains(&self.run.sources.of(span).whole())
    }
}
