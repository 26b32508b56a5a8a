//! The evaluators of a run, and where a folder's kustomization is.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::helm::{self, Charts};
use crate::kustomize::{ChartEntry, Compile, Evaluator, FILE_NAMES};
use crate::project::Run;
use crate::text::files::Files;

/// One for each repository among the inputs, since none reads outside its own.
pub struct Evaluators<'a> {
    files: &'a dyn Files,
    /// Never empty.
    by_root: Vec<(PathBuf, Evaluator<'a>, Arc<Charts<'a>>)>,
}

impl<'a> Evaluators<'a> {
    pub fn new(run: &'a Run, paths: &[PathBuf], compile: &'a Compile<'a>) -> Self {
        let files = run.files;
        let mut roots: Vec<PathBuf> = Vec::new();
        for path in paths {
            if !roots.iter().any(|root| files.absolute(path).starts_with(root)) {
                roots.push(repository_of(files, path));
            }
        }
        if roots.is_empty() {
            roots.push(files.working_folder().to_owned());
        }
        let evaluator = |root: PathBuf| {
            let charts = Arc::new(Charts::new(
                files,
                &run.sources,
                &root,
                !run.options.no_helm && !run.config.no_helm,
            ));
            let shared = Arc::clone(&charts);
            let inflate = move |entry: ChartEntry| {
                let version = run.cluster_at(entry.folder).version;
                shared.render(&helm::inflate::release(files, entry), version)
            };
            let evaluator = Evaluator::new(files, &run.sources, &root, compile).inflating(Box::new(inflate));
            (root, evaluator, charts)
        };
        Self { files, by_root: roots.into_iter().map(evaluator).collect() }
    }

    pub fn at(&self, path: &Path) -> &Evaluator<'a> {
        &self.entry(path).1
    }

    pub fn charts_at(&self, path: &Path) -> &Charts<'a> {
        &self.entry(path).2
    }

    /// The absolute root of the repository that holds `path`.
    pub fn root_of(&self, path: &Path) -> &Path {
        &self.entry(path).0
    }

    fn entry(&self, path: &Path) -> &(PathBuf, Evaluator<'a>, Arc<Charts<'a>>) {
        let found = match self.by_root.as_slice() {
            [_] => None,
            several => {
                let resolved = self.files.resolve(path);
                several.iter().find(|(root, ..)| resolved.starts_with(root))
            }
        };
        found.unwrap_or(&self.by_root[0])
    }
}

/// The git root, else the working folder. An input outside both is a repository of its own, unless it is a
/// kustomization, which may have its bases beside it: that may read all that it has in common with the working folder.
fn repository_of(files: &dyn Files, path: &Path) -> PathBuf {
    let (here, resolved) = (files.working_folder(), files.resolve(path));
    if let Some(root) = files.git_root(path) {
        root
    } else if files.is_folder(path) && !resolved.starts_with(here) && own_kustomization(files, path).is_none()
    {
        resolved
    } else {
        here.ancestors().find(|folder| resolved.starts_with(folder)).unwrap_or(here).to_owned()
    }
}

pub fn own_kustomization(files: &dyn Files, folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|path| files.is_file(path))
}
