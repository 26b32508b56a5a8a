//! The files as they were at a git revision, at the paths that they would have if it were checked out.

use std::collections::BTreeMap;
use std::io;
use std::ops::Bound;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::disk::{Disk, is_walked_twice};
use super::git::{self, Blobs, Entry, Mode};
use crate::project::Error;
use crate::project::discover::is_walked;
use crate::text::files::{FileKind, Files, Listing, STDIN, normalized};
use crate::text::host::Host;

/// What no revision can hold is read from the disk: files outside the repository, and those that git ignores.
pub struct Revision {
    name: String,
    root: PathBuf,
    disk: Disk,
    /// By absolute path, each with the position of the repository that stores it.
    entries: BTreeMap<PathBuf, (Entry, usize)>,
    /// The repository, and its submodules that are checked out.
    repositories: Vec<Mutex<Blobs>>,
}

impl Revision {
    /// The revision `name` of the repository that holds `path`. It also tells `today` which files git tracks, so
    /// that both list the same ones.
    pub fn beside(today: &mut Disk, name: &str, path: &Path) -> Result<Self, Error> {
        let root = today
            .git_root(path)
            .ok_or_else(|| Error(format!("{} is not in a git repository", path.display())))?;
        let mut revision = Self {
            name: name.into(),
            root: root.clone(),
            disk: today.clone(),
            entries: BTreeMap::new(),
            repositories: Vec::new(),
        };
        let mut pending = vec![(root, name.to_owned())];
        while let Some((root, name)) = pending.pop() {
            for (path, entry) in git::tree(&root, &name)? {
                match entry.mode {
                    Mode::Submodule if path.join(".git").exists() => pending.push((path, entry.id)),
                    Mode::Submodule => {}
                    _ => _ = revision.entries.insert(path, (entry, revision.repositories.len())),
                }
            }
            for (path, is_left_out) in git::index(&root)? {
                if is_left_out && !path.exists() {
                    revision.entries.remove(&path);
                } else if is_walked(&path) {
                    today.tracked.insert(path);
                }
            }
            let blobs = Blobs::open(&root).map_err(|error| Error(format!("cannot run git: {error}")))?;
            revision.repositories.push(Mutex::new(blobs));
        }
        Ok(revision)
    }

    fn content(&self, (entry, repository): &(Entry, usize)) -> io::Result<Vec<u8>> {
        self.repositories[*repository].lock().unwrap_or_else(PoisonError::into_inner).read(&entry.id)
    }

    fn below<'r>(&'r self, folder: &'r Path) -> impl Iterator<Item = (&'r Path, &'r Entry)> {
        let after = self.entries.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        after.map_while(move |(path, (entry, _))| Some((path.strip_prefix(folder).ok()?, entry)))
    }

    /// The cache may lie in the work tree.
    fn is_outside(&self, resolved: &Path) -> bool {
        !resolved.starts_with(&self.root) || self.disk.machine.fetched_around(resolved).is_some()
    }

    fn is_on_disk(&self, resolved: &Path) -> bool {
        self.is_outside(resolved) || (resolved.is_file() && git::ignores(&self.root, resolved))
    }

    /// `None` if `path` is no link.
    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        if self.is_outside(path) {
            return std::fs::read_link(path).ok();
        }
        let stored = self.entries.get(path).filter(|(entry, _)| entry.mode == Mode::Link)?;
        Some(String::from_utf8(self.content(stored).ok()?).ok()?.into())
    }
}

impl Files for Revision {
    fn kind(&self, path: &Path) -> io::Result<FileKind> {
        if path == Path::new(STDIN) {
            return Ok(FileKind::Stream);
        }
        let resolved = self.resolve(path);
        match self.entries.get(&resolved) {
            Some((Entry { mode: Mode::File, bytes, .. }, _)) => Ok(FileKind::File { bytes: *bytes }),
            _ if resolved == self.root || self.below(&resolved).next().is_some() => Ok(FileKind::Folder),
            _ if self.is_on_disk(&resolved) => self.disk.kind(path),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn read(&self, path: &Path, most: usize) -> io::Result<Vec<u8>> {
        let resolved = self.resolve(path);
        match self.entries.get(&resolved) {
            Some((entry, _)) if entry.bytes > most as u64 => Err(io::ErrorKind::FileTooLarge.into()),
            Some(stored) => self.content(stored),
            None if path == Path::new(STDIN) || self.is_on_disk(&resolved) => self.disk.read(path, most),
            None => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn list(&self, folder: &Path, listing: Listing) -> io::Result<Vec<PathBuf>> {
        let resolved = self.resolve(folder);
        if self.is_outside(&resolved) {
            return self.disk.list(folder, listing);
        }
        let counts = |link: &Path| {
            let target = self.resolve(&resolved.join(link));
            matches!(self.kind(&target), Ok(FileKind::File { .. })) && !is_walked_twice(&target, &resolved)
        };
        let files = self.below(&resolved).filter(|(rest, entry)| {
            listing.reaches(rest) && (entry.mode == Mode::File || listing.with_links || counts(rest))
        });
        Ok(files.map(|(rest, _)| folder.join(rest)).collect())
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        // Linux gives up after as many.
        const MOST_LINKS: usize = 40;
        let (mut done, mut links) = (PathBuf::new(), 0);
        let mut rest = self.working_folder().join(path);
        loop {
            let mut parts = rest.components();
            let Some(part) = parts.next() else { return done };
            let next = normalized(&done.join(part));
            let target = if matches!(part, Component::Normal(_)) && links < MOST_LINKS {
                self.link_target(&next)
            } else {
                None
            };
            rest = match target {
                Some(target) => {
                    links += 1;
                    target.join(parts.as_path())
                }
                None => {
                    done = next;
                    parts.as_path().to_owned()
                }
            };
        }
    }

    fn working_folder(&self) -> &Path {
        self.disk.working_folder()
    }

    fn git_root(&self, path: &Path) -> Option<PathBuf> {
        self.disk.git_root(path)
    }

    fn git_remotes(&self, root: &Path) -> Vec<String> {
        self.disk.git_remotes(root)
    }

    fn host(&self) -> Option<&dyn Host> {
        self.disk.host()
    }

    /// `REV:path`, as git takes it.
    fn name(&self, path: &Path) -> String {
        match normalized(&self.working_folder().join(path)).strip_prefix(&self.root) {
            Ok(inside) => format!("{}:{}", self.name, inside.display()),
            Err(_) => self.disk.name(path),
        }
    }
}
