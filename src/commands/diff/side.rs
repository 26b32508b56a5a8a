//! OLD or NEW: its builds, and how its paths are matched with those of the other side.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::version::{Key, Version};
use crate::project::{Build, Project, Run};
use crate::text::files::{FileKind, normalized};

pub struct Side<'a> {
    pub run: Run<'a>,
    /// The path that the user gave for it.
    pub root: &'a Path,
    pub project: Project,
    /// The builds and loose files that only this side has, though no file of theirs has changed: a base that no
    /// overlay lists any longer, say. Nothing is known to deploy them.
    pub idle: HashSet<PathBuf>,
    /// The builds that only the other side knows the cluster of, with that cluster.
    pub adopted: HashMap<Key, String>,
}

impl<'a> Side<'a> {
    pub fn new(run: &Run<'a>, root: &'a Path, project: Project) -> Self {
        Self { run: run.clone(), root, project, idle: HashSet::default(), adopted: HashMap::default() }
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

    pub fn key(&self, build: &Build) -> Key {
        let key = Key::new(self.inside(build.path()), build);
        self.adopted.get(&key).map_or(key, |cluster| Key::of_cluster(cluster))
    }

    /// Its key, if that holds all that its objects can meet.
    pub fn scope(&self, build: &Build) -> Option<Key> {
        Some(self.key(build)).filter(|key| build.is_kustomization() || key.cluster.is_some())
    }

    pub fn is_idle(&self, build: &Build) -> bool {
        !self.idle.is_empty()
            && Some(self.key(build)).is_some_and(|key| key.cluster.is_none() && self.idle.contains(&key.path))
    }

    /// The files of which a part was not read.
    pub fn skipped(&self) -> HashSet<PathBuf> {
        self.project.inventory.skipped.iter().map(|file| self.inside(&file.path)).collect()
    }

    /// With `is_cluster`, all its builds count as one.
    pub fn version(&self, is_cluster: bool) -> Version<'_> {
        let key = |build| {
            if is_cluster { Key::default() } else { self.key(build) }
        };
        Version {
            project: &self.project,
            keys: self.project.builds.iter().map(key).collect(),
            idle: self.idle.clone(),
            skipped: if is_cluster { HashSet::default() } else { self.skipped() },
        }
    }
}

pub fn has_changed(one: &Side, other: &Side, inside: &Path) -> bool {
    content(one, inside) != content(other, inside)
}

/// Without carriage returns, which git may add on checkout. `None` if there is no such file.
pub fn content(side: &Side, inside: &Path) -> Option<Vec<u8>> {
    let path = side.path_of(inside);
    if side.run.files.kind(&path).ok()? == FileKind::Folder {
        return None;
    }
    let mut bytes = side.run.files.read(&path, usize::MAX).ok()?;
    bytes.retain(|&byte| byte != b'\r');
    Some(bytes)
}
