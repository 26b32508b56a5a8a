//! Writes generated or fixed files: all of them, or none.
//!
//! New text is staged beside its file, and old text is kept beside it. Then each file is put in place by a rename,
//! and if one fails, those before it are put back. A file that must stay the same file is overwritten instead, where a
//! rename would cost it its owner or its hard links.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tempfile::TempPath;

use crate::project::Error;
use crate::project::generated::{Change, Destination};

/// Makes another `render` wait with the same folder, from before it is compared until it is written.
pub struct Lock {
    _folder: Option<File>,
    _created: NewFolders,
}

impl Lock {
    pub fn for_reading(destination: &Destination) -> Self {
        let folder = File::open(destination.folder()).ok().filter(|folder| folder.lock_shared().is_ok());
        Self { _folder: folder, _created: NewFolders::default() }
    }

    /// Where the system cannot lock a folder, the run goes on without.
    pub fn for_writing(destination: &Destination) -> Result<Self, Error> {
        let created = NewFolders::create([destination.folder()].into_iter())?;
        let folder = File::open(destination.folder()).ok().filter(|folder| folder.lock().is_ok());
        Ok(Self { _folder: folder, _created: created })
    }
}

/// Folders that were made for a write, and go again if it leaves them empty.
#[derive(Default)]
struct NewFolders(Vec<PathBuf>);

impl NewFolders {
    fn create<'p>(folders: impl Iterator<Item = &'p Path>) -> Result<Self, Error> {
        let all: BTreeSet<&Path> = folders.flat_map(Path::ancestors).collect();
        let mut created = Self::default();
        for folder in all.into_iter().filter(|folder| !folder.as_os_str().is_empty() && !folder.exists()) {
            fs::create_dir_all(folder).map_err(|error| Error::io("create", folder, error))?;
            created.0.push(folder.to_owned());
        }
        Ok(created)
    }
}

impl Drop for NewFolders {
    fn drop(&mut self) {
        self.0.iter().rev().for_each(|folder| _ = fs::remove_dir(folder));
    }
}

pub fn apply(_lock: &Lock, destination: &Destination, changes: &[Change]) -> Result<(), Error> {
    if changes.is_empty() {
        return Ok(());
    }
    refuse_links(destination, changes)?;
    let edits = changes.iter().map(|change| Edit {
        path: &change.path,
        exists: change.old.is_some(),
        new: change.new.as_deref().map(str::as_bytes),
        keeps_identity: false,
    });
    all_or_none(&Vec::from_iter(edits))?;
    for deleted in changes.iter().filter(|change| change.new.is_none()) {
        // Only an empty folder can be removed this way.
        let mut folders = deleted.path.ancestors().skip(1).take_while(|folder| *folder != destination.path());
        _ = folders.try_for_each(fs::remove_dir);
    }
    Ok(())
}

/// What becomes of one file.
pub struct Edit<'e> {
    pub path: &'e Path,
    pub exists: bool,
    /// `None` deletes it.
    pub new: Option<&'e [u8]>,
    /// It must keep its owner and its hard links.
    pub keeps_identity: bool,
}

pub fn all_or_none(edits: &[Edit]) -> Result<(), Error> {
    if edits.is_empty() {
        return Ok(());
    }
    let is_interrupted = defer_signals();
    let _created = NewFolders::create(edits.iter().filter_map(|edit| edit.path.parent()))?;
    let mut steps = Vec::new();
    for edit in edits {
        if is_interrupted.load(Ordering::Relaxed) {
            return Err(Error("interrupted; nothing was changed".into()));
        }
        steps.push(Step::prepare(edit).map_err(|error| failure(edit, &error))?);
    }
    for position in 0..steps.len() {
        if let Err(error) = steps[position].take() {
            // A write in place can fail halfway.
            let begun = position + usize::from(steps[position].is_in_place);
            steps.drain(..begun).rev().for_each(Step::undo);
            return Err(failure(&edits[position], &error));
        }
    }
    Ok(())
}

fn failure(edit: &Edit, error: &io::Error) -> Error {
    let action = if edit.new.is_some() { "write" } else { "delete" };
    Error::io(action, edit.path, format!("{}; nothing was changed", error.kind()))
}

/// The change of one file. Its hidden files go away when it is dropped.
struct Step<'c> {
    path: &'c Path,
    new: Option<TempPath>,
    old: Option<TempPath>,
    is_in_place: bool,
}

impl<'c> Step<'c> {
    fn prepare(edit: &Edit<'c>) -> io::Result<Self> {
        let path = edit.path;
        let old = if edit.exists { Some(stage(path, &fs::read(path)?)?) } else { None };
        let new = edit.new.map(|bytes| stage(path, bytes)).transpose()?;
        let is_in_place = match &new {
            Some(new) if edit.exists && edit.keeps_identity => !can_stand_in(new, path)?,
            _ => false,
        };
        Ok(Self { path, new, old, is_in_place })
    }

    fn take(&mut self) -> io::Result<()> {
        match self.new.take() {
            Some(new) => self.put(new),
            None => fs::remove_file(self.path),
        }
    }

    /// It was just done in the same folder, so undoing it has no likely way to fail.
    fn undo(mut self) {
        match self.old.take() {
            Some(old) => _ = self.put(old),
            None => _ = fs::remove_file(self.path),
        }
    }

    fn put(&self, staged: TempPath) -> io::Result<()> {
        if !self.is_in_place {
            return staged.persist(self.path).map_err(|failed| failed.error);
        }
        let bytes = fs::read(&staged)?;
        // This frees the room that the write needs. The file is not emptied first, so it keeps the room that it has.
        drop(staged);
        let mut file = File::options().write(true).open(self.path)?;
        file.write_all(&bytes)?;
        file.set_len(bytes.len() as u64)
    }
}

/// Writes `bytes` beside `path` under a hidden name, with the permissions of the file that is there, and with its
/// owner as far as this user may give a file away.
fn stage(path: &Path, bytes: &[u8]) -> io::Result<TempPath> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new()
        .prefix(".render-")
        .suffix(".tmp")
        .make_in(folder, |name| File::create_new(name))?;
    if let Ok(existing) = fs::metadata(path) {
        #[cfg(unix)]
        let _ = std::os::unix::fs::fchown(file.as_file(), Some(existing.uid()), Some(existing.gid()));
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.as_file_mut().write_all(bytes)?;
    Ok(file.into_temp_path())
}

/// Whether a rename of `staged` to `path` keeps the owner, and splits no hard link.
#[cfg(unix)]
fn can_stand_in(staged: &Path, path: &Path) -> io::Result<bool> {
    let identity = |path| fs::metadata(path).map(|found| (found.uid(), found.gid(), found.nlink()));
    Ok(identity(staged)? == identity(path)?)
}

/// The standard library tells neither here.
#[cfg(not(unix))]
fn can_stand_in(_staged: &Path, _path: &Path) -> io::Result<bool> {
    Ok(false)
}

/// A link could lead out of the tree, and a rename would replace the link itself.
fn refuse_links(destination: &Destination, changes: &[Change]) -> Result<(), Error> {
    let is_inside = |path: &&Path| match destination {
        Destination::File(file, _) => path == file,
        Destination::Tree(root) => path != root,
    };
    let paths: BTreeSet<&Path> =
        changes.iter().flat_map(|change| change.path.ancestors().take_while(is_inside)).collect();
    match paths.into_iter().find(|path| path.is_symlink()) {
        Some(link) => {
            Err(Error::io("write", link, "it is a symbolic link; remove it, or write to where it points"))
        }
        None => Ok(()),
    }
}

/// From here on, an interrupt or a file-size limit sets the flag, and lets the staged files be cleared away first.
fn defer_signals() -> Arc<AtomicBool> {
    let flag = Arc::new(AtomicBool::new(false));
    #[cfg(unix)]
    for signal in [
        signal_hook::consts::SIGINT,
        signal_hook::consts::SIGTERM,
        signal_hook::consts::SIGHUP,
        signal_hook::consts::SIGXFSZ,
    ] {
        _ = signal_hook::flag::register(signal, Arc::clone(&flag));
    }
    flag
}
