//! OLD or NEW: its builds, and how its paths are matched with those of the other side.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::version::{Key, Version};
use crate::project::{Build, Project, Run};
use crate::text::files::normalized;

pub struct Side<'a> {
    pub run: Run<'a>,
    /// The path that the user gave for it.
    pub root: &'a Path,
    pub project: Project,
    /// The builds and loose files that only this side has, though no file of theirs has changed: a base that no
    /// overlay lists any longer, say. Nothing is known to deploy them.
    pub idle: HashSet<PathBuf>,
}

impl<'a> Side<'a> {
    pub fn new(run: &Run<'a>, root: &'a Path, project: Project) -> Self {
        Self { run: run.clone(), root, project, idle: HashSet::default() }
    }

    /// A path of this side, in a form that the other side's is equal to.
    pub fn inside(&self, path: &Path) -> PathBuf {
        let [path, root] = [path, self.root].map(|path| self.run.files.absolute(path));
        pathdiff::diff_paths(&path, root).unwrap_or(path)
    }

    /// The reverse of [`Side::inside`].
    pub fn path_of(&self, inside: &Path) -> PathBuf {
        normalized(&self.root.join(inside))
    }

    pub fn is_idle(&self, path: &Path) -> bool {
        !self.idle.is_empty() && self.idle.contains(&self.inside(path))
    }

    /// The files of which a part was not read.
    pub fn skipped(&self) -> HashSet<PathBuf> {
        self.project.inventory.skipped.iter().map(|file| self.inside(&file.path)).collect()
    }

    /// With `is_cluster`, all its builds count as one.
    pub fn version(&self, is_cluster: bool) -> Version<'_> {
        let key = |build| {
            if is_cluster { Key::default() } else { Key::new(self.inside(Build::path(build)), build) }
        };
        Version {
            project: &self.project,
            keys: self.project.builds.iter().map(key).collect(),
            idle: self.idle.clone(),
            skipped: if is_cluster { HashSet::default() } else { self.skipped() },
        }
    }
}
