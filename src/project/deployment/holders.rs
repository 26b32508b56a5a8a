//! Finds the apps and sources that lie in a repository, as they are before any app has deployed them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use memchr::memmem;

use super::checkout::Repository;
use crate::deploy::app::AppId;
use crate::deploy::repository::from_root;
use crate::kustomize::{self, Object, Role, tree};
use crate::parallel;
use crate::project::Run;
use crate::project::overlays::graph::{Graph, folder_of};
use crate::project::overlays::own_kustomization;
use crate::text::yaml::Node;

/// A top kustomization or a loose file that has such objects.
#[derive(Clone)]
pub struct Holder {
    /// The kustomization's own, or the loose one. Absolute.
    pub file: PathBuf,
    pub is_top: bool,
    pub built: Arc<kustomize::Build>,
}

impl Holder {
    pub fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    pub fn apps(&self) -> impl Iterator<Item = (AppId, &Arc<Object>)> {
        self.built.objects.iter().filter_map(|object| Some((AppId::of(&object.root)?, object)))
    }
}

/// Those of `paths` whose text may hold an app, a source of Flux's, or its bootstrap.
pub fn mentioning_apps(run: &Run, paths: &[&PathBuf]) -> Vec<PathBuf> {
    let finders = ["fluxcd.", "argoproj.io/v"].map(memmem::Finder::new);
    let mentions = |path: &&PathBuf| {
        let text = run.files.text(path).ok()?.text;
        let has = |word: &str| text.contains(word);
        let is_ours = finders.iter().any(|finder| finder.find(text.as_bytes()).is_some())
            && (has("Application") || has("HelmRelease") || has("Kustomization") || has("Repository") || has("sync") || has("Artifact"))
            // Flux's own definitions are large, and name all its kinds.
            && !has("openAPIV3Schema");
        (is_ours && !run.config.excludes(run.files, path)).then(|| run.files.absolute(path))
    };
    parallel::each(paths, mentions).into_iter().flatten().collect()
}

/// `files` are absolute, and `graph` knows the kustomizations that use them.
pub fn of(files: &[PathBuf], graph: &Graph, repository: &Repository) -> Vec<Holder> {
    let run = repository.run;
    let tops = graph.tops_using(run.files, files.iter().filter(|file| is_resource(graph, file)).cloned());
    let of_top = |&top: &usize| {
        let file = run.files.absolute(&own_kustomization(run.files, graph.folder(top))?);
        Some(Holder { file, is_top: true, built: repository.evaluator.build(graph.folder(top)).into() })
    };
    let of_file = |file: &PathBuf| {
        let is_loose = graph.roles(file).next().is_none();
        is_loose.then(|| Holder { file: file.clone(), is_top: false, built: repository.manifests(file) })
    };
    let mut holders = Vec::from_iter(parallel::map(&tops, of_top).into_iter().flatten());
    holders.extend(parallel::map(files, of_file).into_iter().flatten());
    holders.sort_by(|one, other| one.file.cmp(&other.file));
    holders
}

fn is_resource(graph: &Graph, file: &Path) -> bool {
    graph.roles(file).any(|role| role == Role::Resource)
}

/// The folder that the paths of apps start at. That is `outer`, the git root or the working folder, unless they fit
/// the absolute `folder` better: a repository may have been copied into another.
pub fn root_for(folder: &Path, outer: &Path, holders: &[Holder], run: &Run) -> PathBuf {
    let own = holders.iter().filter(|holder| holder.file.starts_with(folder));
    let mut paths = Vec::new();
    for object in own.flat_map(|holder| &holder.built.objects) {
        tree::each_entry(&object.root, &mut |above, entry| {
            let is_wanted = entry.key == "path" && matches!(above, "spec" | "source" | "sync" | "");
            let written = Node::text(&entry.value).filter(|_| is_wanted);
            paths.extend(written.map(|text| from_root(text.split(['*', '{']).next().unwrap_or_default())));
        });
    }
    let fit = |root: &Path| paths.iter().filter(|path| run.files.is_folder(&root.join(path))).count();
    if fit(folder) > fit(outer) { folder } else { outer }.to_owned()
}

/// Whether a kustomization beside a loose file, or one folder up, could list it and does not.
pub fn kustomization_above(holder: &Holder, repository: &Repository) -> Option<PathBuf> {
    let folders = holder.folder().ancestors().take(2).enumerate();
    let mut folders = folders.filter(|(up, folder)| *up == 0 || *folder != repository.root);
    let found = folders.find_map(|(_, folder)| own_kustomization(repository.run.files, folder));
    // A Flux Kustomization may have the file name of kustomize's.
    found.filter(|found| !holder.is_top && *found != holder.file).map(|file| folder_of(&file))
}
