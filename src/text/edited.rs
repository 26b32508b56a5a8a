//! Files with changes that are not saved: an editor's text, or fixes on trial.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use super::files::{FileKind, Files, Listing};
use super::host::Host;

/// Other [`Files`], with some of them replaced, added or removed.
#[derive(Clone)]
pub struct Edited<'f> {
    saved: &'f dyn Files,
    /// By resolved path, so that a change also shows through a link. `None` is a removed file.
    changes: BTreeMap<PathBuf, Option<Vec<u8>>>,
}

impl<'f> Edited<'f> {
    pub fn over(saved: &'f dyn Files) -> Self {
        Self { saved, changes: BTreeMap::new() }
    }

    /// Gives the file these bytes, or with `None` removes it.
    pub fn set(&mut self, path: &Path, bytes: Option<Vec<u8>>) {
        self.changes.insert(self.saved.resolve(path), bytes);
    }

    /// `None` if the file is as it was saved.
    fn changed(&self, path: &Path) -> Option<io::Result<&[u8]>> {
        let change = self.changes.get(&self.saved.resolve(path))?;
        Some(change.as_deref().ok_or_else(|| io::ErrorKind::NotFound.into()))
    }
}

impl Files for Edited<'_> {
    fn kind(&self, path: &Path) -> io::Result<FileKind> {
        match self.changed(path) {
            Some(bytes) => Ok(FileKind::File { bytes: bytes?.len() as u64 }),
            None => self.saved.kind(path),
        }
    }

    fn read(&self, path: &Path, most: usize) -> io::Result<Vec<u8>> {
        match self.changed(path).transpose()? {
            Some(bytes) if bytes.len() > most => Err(io::ErrorKind::FileTooLarge.into()),
            Some(bytes) => Ok(bytes.to_vec()),
            None => self.saved.read(path, most),
        }
    }

    fn read_start(&self, path: &Path, count: usize) -> io::Result<Vec<u8>> {
        match self.changed(path).transpose()? {
            Some(bytes) => Ok(bytes.to_vec()),
            None => self.saved.read_start(path, count),
        }
    }

    fn list(&self, folder: &Path, listing: Listing) -> io::Result<Vec<PathBuf>> {
        let resolved = self.saved.resolve(folder);
        let after = self.changes.range(resolved.clone()..);
        let mut inside = after
            .map_while(|(path, bytes)| Some((path, path.strip_prefix(&resolved).ok()?, bytes)))
            .peekable();
        let is_new = inside.peek().is_some() && self.saved.kind(folder).is_err();
        let mut paths = if is_new { Vec::new() } else { self.saved.list(folder, listing)? };
        for (path, rest, bytes) in inside {
            let listed = folder.join(rest);
            if bytes.is_none() {
                paths.retain(|path| *path != listed);
            } else if listing.reaches(rest) && self.saved.kind(path).is_err() {
                paths.push(listed);
            }
        }
        Ok(paths)
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        self.saved.resolve(path)
    }

    fn working_folder(&self) -> &Path {
        self.saved.working_folder()
    }

    fn git_root(&self, path: &Path) -> Option<PathBuf> {
        self.saved.git_root(path)
    }

    fn git_remotes(&self, root: &Path) -> Vec<String> {
        self.saved.git_remotes(root)
    }

    fn host(&self) -> Option<&dyn Host> {
        self.saved.host()
    }

    fn name(&self, path: &Path) -> String {
        self.saved.name(path)
    }
}
