//! Which kustomization lists which, read without evaluating any.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::Evaluators;
use crate::kustomize::{Outline, Role};
use crate::parallel;
use crate::project::discover::is_kustomization;
use crate::text::files::Files;

struct Kustomization {
    /// As the user would type it.
    folder: PathBuf,
    is_component: bool,
    /// By absolute path.
    listed: Vec<(Role, PathBuf)>,
}

/// Kustomizations are known by their positions.
#[derive(Default)]
pub struct Graph {
    all: Vec<Kustomization>,
    /// By absolute path. `None` where the file turned out to be no kustomization.
    by_folder: HashMap<PathBuf, Option<usize>>,
    /// For each absolute path, who lists it.
    listers: HashMap<PathBuf, Vec<(usize, Role)>>,
}

/// What a kustomization would list to use the file: its folder if it is one itself, else the file.
pub fn as_listed(files: &dyn Files, file: &Path) -> PathBuf {
    if is_kustomization(file) { files.absolute(&folder_of(file)) } else { files.absolute(file) }
}

/// A kustomization's folder, as builds are named.
pub fn folder_of(file: &Path) -> PathBuf {
    let folder = crate::text::files::normalized(file.parent().unwrap_or(file));
    if folder.as_os_str().is_empty() { ".".into() } else { folder }
}

impl Graph {
    /// Reads the kustomizations in `paths` that it does not have yet.
    pub fn add(
        &mut self,
        files: &dyn Files,
        evaluators: &Evaluators,
        paths: impl IntoIterator<Item = PathBuf>,
    ) {
        let mut new = Vec::new();
        for path in paths {
            let folder = files.absolute(&folder_of(&path));
            if !self.by_folder.contains_key(&folder) {
                self.by_folder.insert(folder.clone(), None);
                new.push((path, folder));
            }
        }
        let read = |(path, _): &(PathBuf, PathBuf)| {
            let Outline { is_component, paths, .. } = evaluators.at(path).outline(path)?;
            let with_role =
                |(role, path): (Role, PathBuf)| self.identify(files, &path).map(move |path| (role, path));
            let listed = paths.into_iter().flat_map(with_role).collect();
            Some(Kustomization { folder: folder_of(path), is_component, listed })
        };
        let outlines = parallel::map(&new, read);
        for ((_, folder), kustomization) in new.into_iter().zip(outlines) {
            let Some(kustomization) = kustomization else { continue };
            let position = self.all.len();
            self.by_folder.insert(folder, Some(position));
            for (role, path) in &kustomization.listed {
                self.listers.entry(path.clone()).or_default().push((position, *role));
            }
            self.all.push(kustomization);
        }
    }

    /// The absolute path, and where it leads if that is through a link.
    fn identify(&self, files: &dyn Files, path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        let absolute = files.absolute(path);
        let is_known = self.by_folder.contains_key(&absolute);
        let target =
            if is_known { None } else { Some(files.resolve(path)).filter(|target| *target != absolute) };
        [absolute].into_iter().chain(target)
    }

    pub fn folder(&self, position: usize) -> &Path {
        &self.all[position].folder
    }

    /// The kustomization in the absolute `folder`.
    pub fn at(&self, folder: &Path) -> Option<usize> {
        *self.by_folder.get(folder)?
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn has_read(&self, folder: &Path) -> bool {
        self.by_folder.contains_key(folder)
    }

    /// Who lists the absolute `path`.
    pub fn listers(&self, path: &Path) -> impl Iterator<Item = usize> + use<'_> {
        self.listers.get(path).into_iter().flatten().map(|&(position, _)| position)
    }

    pub fn is_component(&self, position: usize) -> bool {
        self.all[position].is_component
    }

    /// What kustomizations use the absolute `path` for.
    pub fn roles(&self, path: &Path) -> impl Iterator<Item = Role> {
        self.listers.get(path).into_iter().flatten().map(|&(_, role)| role)
    }

    fn children(&self, position: usize) -> impl Iterator<Item = usize> {
        self.all[position].listed.iter().filter_map(|(_, path)| self.at(path))
    }

    /// Marks `start` and all that it lists, directly or not.
    fn mark_below(&self, start: usize, is_marked: &mut [bool]) {
        let mut pending = vec![start];
        while let Some(position) = pending.pop() {
            if !std::mem::replace(&mut is_marked[position], true) {
                pending.extend(self.children(position));
            }
        }
    }

    /// The kustomizations that no other lists, Components aside. A cycle has none, so one of its members stands in.
    pub fn tops(&self) -> Vec<usize> {
        let buildable = || (0..self.all.len()).filter(|&position| !self.is_component(position));
        let mut is_listed = vec![false; self.all.len()];
        for child in buildable().flat_map(|position| self.children(position)) {
            self.mark_below(child, &mut is_listed);
        }
        let mut tops: Vec<usize> = buildable().filter(|&position| !is_listed[position]).collect();
        let mut is_built = vec![false; self.all.len()];
        tops.iter().for_each(|&top| self.mark_below(top, &mut is_built));
        for position in buildable() {
            if !is_built[position] {
                self.mark_below(position, &mut is_built);
                tops.push(position);
            }
        }
        tops.sort_unstable();
        tops
    }

    /// Every path that `tops` list, directly or not, with its role.
    pub fn used_by(&self, tops: &[usize]) -> impl Iterator<Item = (Role, &Path)> {
        let mut seen: HashSet<usize> = tops.iter().copied().collect();
        let mut pending = tops.to_vec();
        let visited = std::iter::from_fn(move || {
            let position = pending.pop()?;
            pending.extend(self.children(position).filter(|&child| seen.insert(child)));
            Some(position)
        });
        visited
            .flat_map(|position| self.all[position].listed.iter().map(|(role, path)| (*role, path.as_path())))
    }

    /// The tops whose builds use one of the absolute `paths`, each a file or a kustomization's folder.
    pub fn tops_using(&self, files: &dyn Files, paths: impl IntoIterator<Item = PathBuf>) -> Vec<usize> {
        let mut reached = HashSet::default();
        let mut pending = Vec::from_iter(paths);
        while let Some(path) = pending.pop() {
            for position in self.listers(&path).chain(self.at(&path)) {
                if reached.insert(position) {
                    pending.push(files.absolute(self.folder(position)));
                }
            }
        }
        let mut tops = if reached.is_empty() { Vec::new() } else { self.tops() };
        tops.retain(|top| reached.contains(top));
        tops
    }
}
