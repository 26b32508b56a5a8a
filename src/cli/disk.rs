//! The files on disk, and standard input.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use indicatif::{ProgressBar, ProgressFinish};

use super::host::Machine;
use crate::parallel;
use crate::project::Error;
use crate::project::discover::is_walked;
use crate::text::files::{FileKind, Files, Listing, STDIN, normalized};
use crate::text::host::Host;

#[derive(Clone)]
pub struct Disk {
    working_folder: PathBuf,
    /// Files that git tracks although it has a rule to ignore them, by absolute path.
    pub tracked: BTreeSet<PathBuf>,
    /// What stdin and pipes gave. They can be read only once, and both sides of a diff need the values.
    streams: Arc<Mutex<HashMap<PathBuf, Vec<u8>>>>,
    /// Resolving a path from the root would ask the system about each of its folders again.
    resolved: Arc<Mutex<HashMap<OsString, PathBuf>>>,
    progress: Arc<Progress>,
    pub machine: Arc<Machine>,
}

/// Counts the files that are read, on the terminal, if that takes long and somebody is watching.
struct Progress {
    started: Instant,
    files: AtomicU64,
    spinner: OnceLock<Option<ProgressBar>>,
}

impl Progress {
    fn count_file(&self) {
        const QUIET: Duration = Duration::from_millis(400);
        const SHOWN_EVERY: u64 = 256;
        let files = self.files.fetch_add(1, Ordering::Relaxed) + 1;
        if files.is_multiple_of(SHOWN_EVERY) && self.started.elapsed() > QUIET {
            let start = || {
                if io::stderr().is_terminal() {
                    Some(ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear))
                } else {
                    None
                }
            };
            if let Some(spinner) = self.spinner.get_or_init(start) {
                spinner.set_message(format!("read {files} files"));
            }
        }
    }
}

impl Disk {
    pub fn new() -> Result<Self, Error> {
        let working_folder = std::env::current_dir()
            .map_err(|error| Error::io("find", Path::new("the working directory"), error))?;
        let progress = Progress { started: Instant::now(), files: 0.into(), spinner: OnceLock::new() };
        Ok(Self {
            machine: Machine::new(&working_folder).into(),
            working_folder,
            tracked: BTreeSet::new(),
            streams: Arc::default(),
            resolved: Arc::default(),
            progress: progress.into(),
        })
    }

    fn read_stream(&self, path: &Path, stream: impl Read, most: usize) -> io::Result<Vec<u8>> {
        let bytes = read_up_to(stream, most, 0)?;
        self.streams().insert(path.to_owned(), bytes.clone());
        Ok(bytes)
    }

    fn resolved(&self) -> MutexGuard<'_, HashMap<OsString, PathBuf>> {
        self.resolved.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn streams(&self) -> MutexGuard<'_, HashMap<PathBuf, Vec<u8>>> {
        self.streams.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A link to a file in the same walk would count its Services twice.
pub fn is_walked_twice(target: &Path, resolved_folder: &Path) -> bool {
    target.starts_with(resolved_folder) && is_walked(target)
}

/// For the search of a whole repository, which is most of a hook's time. What cannot be read is left out.
fn on_all_cores(
    walker: &ignore::WalkBuilder,
    file_path: impl Fn(ignore::DirEntry) -> Option<PathBuf> + Sync,
) -> Vec<PathBuf> {
    let paths = Mutex::new(Vec::new());
    walker.build_parallel().run(|| {
        Box::new(|entry| {
            let path = entry.ok().and_then(&file_path);
            paths.lock().unwrap_or_else(PoisonError::into_inner).extend(path);
            ignore::WalkState::Continue
        })
    });
    paths.into_inner().unwrap_or_else(PoisonError::into_inner)
}

/// Reads one byte past the limit at most, so that an endless stream ends.
fn read_up_to(reader: impl Read, most: usize, expected: u64) -> io::Result<Vec<u8>> {
    if expected > most as u64 {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut bytes = Vec::with_capacity(expected as usize + 1);
    reader.take((most as u64).saturating_add(1)).read_to_end(&mut bytes)?;
    if bytes.len() > most { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(bytes) }
}

impl Files for Disk {
    fn kind(&self, path: &Path) -> io::Result<FileKind> {
        if path == Path::new(STDIN) {
            return Ok(FileKind::Stream);
        }
        Ok(match fs::metadata(path)? {
            found if found.is_file() => FileKind::File { bytes: found.len() },
            found if found.is_dir() => FileKind::Folder,
            _ => FileKind::Stream,
        })
    }

    fn read(&self, path: &Path, most: usize) -> io::Result<Vec<u8>> {
        if let Some(bytes) = self.streams().get(path) {
            return Ok(bytes.clone());
        }
        if path == Path::new(STDIN) {
            return self.read_stream(path, io::stdin().lock(), most);
        }
        self.progress.count_file();
        let file = File::open(path)?;
        match file.metadata()? {
            found if found.is_file() => read_up_to(&file, most, found.len()),
            _ => self.read_stream(path, &file, most),
        }
    }

    fn read_start(&self, path: &Path, count: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(count + 1);
        File::open(path)?.take(count as u64).read_to_end(&mut bytes).map(|_| bytes)
    }

    fn list(&self, folder: &Path, listing: Listing) -> io::Result<Vec<PathBuf>> {
        let mut walker = ignore::WalkBuilder::new(folder);
        walker
            .standard_filters(!listing.with_ignored)
            .hidden(false)
            .ignore(false)
            .require_git(self.git_root(folder).is_some())
            .max_depth(listing.depth.checked_add(1))
            .filter_entry(|entry| entry.file_name() != ".git");
        let resolved = self.resolve(folder);
        let counts = |link: &Path| {
            listing.with_links
                || fs::canonicalize(link)
                    .is_ok_and(|target| target.is_file() && !is_walked_twice(&target, &resolved))
        };
        let file_path = |entry: ignore::DirEntry| {
            let is_file =
                if entry.path_is_symlink() { counts(entry.path()) } else { entry.file_type()?.is_file() };
            if is_file { Some(entry.into_path()) } else { None }
        };
        let mut paths: Vec<PathBuf> = match listing.best_effort {
            Some(usize::MAX) if listing.depth == usize::MAX && parallel::is_possible() => {
                on_all_cores(&walker, file_path)
            }
            Some(most) => walker.build().take(most).flatten().filter_map(file_path).collect(),
            None => walker
                .build()
                .filter_map(|entry| entry.map(file_path).transpose())
                .collect::<Result<_, _>>()
                .map_err(io::Error::other)?,
        };
        let below =
            self.tracked.range(resolved.clone()..).map_while(|path| path.strip_prefix(&resolved).ok());
        let tracked: Vec<PathBuf> =
            below.filter(|rest| listing.reaches(rest)).map(|rest| folder.join(rest)).collect();
        if !tracked.is_empty() {
            let walked: foldhash::HashSet<&PathBuf> = paths.iter().collect();
            let is_file = |path: &Path| if path.is_symlink() { counts(path) } else { path.is_file() };
            let ignored =
                Vec::from_iter(tracked.into_iter().filter(|path| !walked.contains(path) && is_file(path)));
            paths.extend(ignored);
        }
        Ok(paths)
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        let path = self.working_folder.join(path);
        if let Some(known) = self.resolved().get(path.as_os_str()) {
            return known.clone();
        }
        let (Some(parent), Some(last)) = (path.parent(), path.components().next_back()) else { return path };
        let mut resolved = normalized(&self.resolve(parent).join(last));
        if resolved.is_symlink() {
            resolved = fs::canonicalize(&resolved).unwrap_or(resolved);
        }
        self.resolved().insert(path.into_os_string(), resolved.clone());
        resolved
    }

    fn working_folder(&self) -> &Path {
        &self.working_folder
    }

    fn git_remotes(&self, root: &Path) -> Vec<String> {
        if root.join(".git").exists() { super::git::remotes(root) } else { Vec::new() }
    }

    fn host(&self) -> Option<&dyn Host> {
        Some(&*self.machine)
    }

    fn git_root(&self, path: &Path) -> Option<PathBuf> {
        self.resolve(path).ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned)
    }
}
