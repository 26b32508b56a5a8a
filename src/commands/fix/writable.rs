//! Which files `--fix` may change. That is settled before a fix is tried, since fixes are judged together: writing only
//! some of them would give files that nobody has checked.

use std::path::{Path, PathBuf};

use crate::text::files::Files;

pub struct Writable<'a> {
    files: &'a dyn Files,
    /// With links resolved.
    roots: Vec<PathBuf>,
    is_read_only: &'a dyn Fn(&Path) -> bool,
}

impl<'a> Writable<'a> {
    pub fn around(files: &'a dyn Files, paths: &[PathBuf], is_read_only: &'a dyn Fn(&Path) -> bool) -> Self {
        let mut roots = Vec::from_iter(paths.iter().map(|path| root_of(files, path)));
        roots.sort();
        roots.dedup();
        Self { files, roots, is_read_only }
    }

    /// Why the file at `path` is not to be changed.
    pub fn obstacle(&self, path: &Path) -> Option<&'static str> {
        let target = self.files.resolve(path);
        if !self.roots.iter().any(|root| target.starts_with(root)) {
            Some("lies outside the repository")
        } else if (self.is_read_only)(&target) {
            Some("is read-only")
        } else {
            None
        }
    }
}

/// The repository that holds a named path. Outside git, that is the working folder, or else the path's own.
///
/// A link to a file counts where it lies, since a hook names links too.
fn root_of(files: &dyn Files, path: &Path) -> PathBuf {
    let folder = files.resolve(if files.is_folder(path) { path } else { path.parent().unwrap_or(path) });
    match files.git_root(&folder) {
        Some(root) => root,
        None if folder.starts_with(files.working_folder()) => files.working_folder().to_owned(),
        None => folder,
    }
}
