//! The repository around the inputs, for what they depend on and do not name: the kustomizations that use
//! them, and the files that were generated from a spec.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use foldhash::HashSet;

use super::overlays::graph::Graph;
use super::overlays::mentions::Mentions;
use super::overlays::{Evaluators, own_kustomization};
use super::{Run, discover};
use crate::parallel;
use crate::text::files::{Files, Listing};

/// Outside git the working directory may be the whole disk.
const ENTRIES_WITHOUT_GIT: usize = 50_000;

pub struct Surroundings<'a> {
    files: &'a dyn Files,
    paths: &'a [PathBuf],
    git_root: OnceLock<Option<PathBuf>>,
    listing: OnceLock<Vec<PathBuf>>,
    mentions: OnceLock<Mentions>,
}

impl<'a> Surroundings<'a> {
    pub fn of(files: &'a dyn Files, paths: &'a [PathBuf]) -> Self {
        Self { files, paths, git_root: OnceLock::new(), listing: OnceLock::new(), mentions: OnceLock::new() }
    }

    fn git_root(&self) -> Option<&Path> {
        self.git_root.get_or_init(|| self.files.git_root(self.paths.first()?)).as_deref()
    }

    pub fn is_git(&self) -> bool {
        self.git_root().is_some()
    }

    /// The git root of the first input, else the working directory.
    pub fn root(&self) -> &Path {
        self.git_root().unwrap_or(self.files.working_folder())
    }

    /// The YAML and JSON files below the root, by absolute path. There are none if the inputs already cover it.
    pub fn files(&self) -> &[PathBuf] {
        self.listing.get_or_init(|| match self.paths {
            [only] if self.files.resolve(only) == self.root() => Vec::new(),
            _ => {
                let most = if self.is_git() { usize::MAX } else { ENTRIES_WITHOUT_GIT };
                let listing = Listing { best_effort: Some(most), ..Listing::TREE };
                discover::walk(self.files, self.root(), listing).unwrap_or_default()
            }
        })
    }

    /// Adds to `graph` the kustomizations in the folders above the absolute `paths`.
    pub fn add_those_above(&self, run: &Run, evaluators: &Evaluators, graph: &mut Graph, paths: &[PathBuf]) {
        let folders: BTreeSet<&Path> = paths.iter().flat_map(|path| path.ancestors().skip(1)).collect();
        let unknown = folders
            .into_iter()
            .filter(|folder| !graph.has_read(folder) && (folder.starts_with(self.root()) || !self.is_git()));
        let above = parallel::map(&Vec::from_iter(unknown), |folder| own_kustomization(self.files, folder));
        self.add(run, evaluators, graph, above.iter().flatten());
    }

    /// Adds to `graph` every kustomization in the repository that uses one of the absolute `paths`, directly or not.
    pub fn add_users(&self, run: &Run, evaluators: &Evaluators, graph: &mut Graph, paths: Vec<PathBuf>) {
        let mut seen: HashSet<PathBuf> = paths.iter().cloned().collect();
        let mut pending = paths;
        while !pending.is_empty() {
            self.add_those_above(run, evaluators, graph, &pending);
            let inside = Vec::from_iter(pending.iter().filter(|path| path.starts_with(self.root())));
            if !inside.is_empty() {
                self.add(run, evaluators, graph, self.mentions().of(&inside, self.root()).into_iter());
            }
            let listers = pending
                .iter()
                .flat_map(|path| graph.listers(path))
                .map(|position| self.files.absolute(graph.folder(position)));
            pending = listers.filter(|folder| seen.insert(folder.clone())).collect();
        }
    }

    fn add<'p>(
        &self,
        run: &Run,
        evaluators: &Evaluators,
        graph: &mut Graph,
        kustomizations: impl Iterator<Item = &'p PathBuf>,
    ) {
        let wanted = kustomizations.filter(|path| !run.config.excludes(self.files, path));
        graph.add(self.files, evaluators, wanted.map(|path| run.relative(path)));
    }

    fn mentions(&self) -> &Mentions {
        let kustomizations =
            || self.files().iter().filter(|path| discover::is_kustomization(path)).cloned().collect();
        self.mentions.get_or_init(|| Mentions::read(self.files, kustomizations()))
    }
}
