//! Finds the files that kustomizations name, keeps to the repository, and parses each file once.

use std::hash::Hash;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;

use super::documents::{self, Documents, Resources};
use super::snags::Layout;
use super::unread;
use crate::kustomize::FILE_NAMES;
use crate::kustomize::log::{KUSTOMIZE_REFUSES, Outcome, refusal, unknown};
use crate::text::files::{FileKind, FileText, Files, Unreadable, normalized};
use crate::text::placeholder;
use crate::text::remote::{Remote, without_login};
use crate::text::yaml::Node;
use crate::text::{Diagnostic, Source, Sources, Span, quoted};

/// A value for each key, shared between threads.
pub struct Cache<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K: Eq + Hash + Clone, V: Clone> Cache<K, V> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(key)?.get().cloned()
    }

    /// Other threads wait while `make` runs. So it must not hand work to the thread pool, where it could be
    /// given a job that waits for this very value.
    pub fn get_or_make(&self, key: &K, make: impl FnOnce() -> V) -> V {
        let cell =
            Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key.clone()).or_default());
        cell.get_or_init(make).clone()
    }

    /// `make` may use the thread pool. Two threads may then run it at once, and both keep the first result.
    pub fn get_or_race(&self, key: &K, make: impl FnOnce() -> V) -> V {
        self.get(key).unwrap_or_else(|| {
            let value = make();
            self.get_or_make(key, || value)
        })
    }
}

#[derive(Clone, Debug)]
pub struct Location {
    /// Absolute, with links resolved.
    pub real: PathBuf,
    /// As the user would name it. The working folder is the empty path.
    pub shown: Arc<Path>,
}

pub enum Found {
    File(Location),
    Folder(Location),
}

/// A file among the run's sources.
pub struct File {
    pub path: Arc<Path>,
    pub source: Arc<Source>,
    pub is_utf16: bool,
    /// The refusal of its first byte that is no text.
    pub malformed: Option<Diagnostic>,
    /// Why it is not parsed.
    pub unreadable: Option<String>,
    documents: OnceLock<Documents>,
    resources: OnceLock<Resources>,
}

impl File {
    fn new(path: Arc<Path>, text: FileText, sources: &Sources) -> Self {
        let is_utf16 = text.is_utf16;
        // What git-crypt has locked starts with a NUL, and is YAML again when kustomize gets it.
        let is_opaque = text.unreadable == Some(Unreadable::TooLarge) || text.text.starts_with('\0');
        let (source, fault) = text.register(sources);
        let (malformed, unreadable) = match fault {
            Some(fault) if is_opaque => (None, Some(fault.problem.message)),
            Some(fault) => {
                (Some(KUSTOMIZE_REFUSES.says(fault.problem.message, fault.problem.help).at(fault.span)), None)
            }
            None => (None, None),
        };
        Self {
            path,
            source,
            is_utf16,
            malformed,
            unreadable,
            documents: OnceLock::new(),
            resources: OnceLock::new(),
        }
    }

    /// Its documents in full, as a patch or settings need them.
    pub fn documents(&self) -> &Documents {
        self.documents.get_or_init(|| self.parse(|layout| documents::parse_file(&self.source, layout)))
    }

    /// Its documents without the large blocks that no rule looks into.
    pub fn skim(&self) -> Documents {
        self.parse(|layout| {
            unread::parse_around_large_blocks(&self.source, layout)
                .unwrap_or_else(|| documents::parse_file(&self.source, layout))
        })
    }

    pub fn resources(&self) -> &Resources {
        self.resources.get_or_init(|| self.skim().resources(&self.source, &self.path))
    }

    fn parse(&self, parse: impl FnOnce(Layout) -> Documents) -> Documents {
        if let Some(reason) = &self.unreadable {
            return Documents::unreadable(self.source.span(0..0), reason);
        }
        let mut documents = parse(match self.is_utf16 {
            _ if FILE_NAMES.iter().any(|name| self.path.ends_with(name)) => Layout::Single,
            true => Layout::Utf16Stream,
            false => Layout::Stream,
        });
        documents.snags.extend(self.malformed.clone());
        documents
    }
}

pub struct Store<'a> {
    pub files: &'a dyn Files,
    pub sources: &'a Sources,
    repository: PathBuf,
    read: Cache<PathBuf, Result<Arc<File>, String>>,
    blocks: Cache<Span, Option<Node>>,
    submodules: OnceLock<Vec<PathBuf>>,
}

/// Whether kustomize would fetch it.
pub fn is_remote(entry: &str) -> bool {
    let first = entry.split('/').next().unwrap_or_default();
    entry.contains("://")
        || entry.starts_with("git::")
        || first.starts_with("github.com")
        || (first.contains('@') && first.contains(':'))
        || ["?ref=", "?version=", ".git//"].iter().any(|mark| entry.contains(mark))
}

impl<'a> Store<'a> {
    pub fn new(files: &'a dyn Files, sources: &'a Sources, repository: &Path) -> Self {
        let repository = files.resolve(&Path::new(".").join(repository));
        Self {
            files,
            sources,
            repository,
            read: Cache::new(),
            blocks: Cache::new(),
            submodules: OnceLock::new(),
        }
    }

    /// A path that the user gave. `None` if it leads out of the repository.
    pub fn locate(&self, path: &Path) -> Option<Location> {
        let real = self.files.resolve(&Path::new(".").join(path));
        if !real.starts_with(&self.repository) {
            return None;
        }
        Some(Location { real, shown: normalized(path).into() })
    }

    /// What `entry`, a path in a kustomization, names from `folder`.
    pub fn find(&self, folder: &Location, entry: &str, span: Span) -> Outcome<Found> {
        let (written, bound) = if is_remote(entry) {
            let fetched = Remote::of_base(entry)
                .and_then(|(remote, path)| Some((self.files.host()?.fetched(&remote)?, path)));
            let (top, path) = fetched
                .ok_or_else(|| unknown(span, format!("{} is remote", quoted(&without_login(entry)))))?;
            let written = normalized(&top.join(path));
            self.sources.name_fetched(written.clone(), span);
            (written, Some(top))
        } else {
            (normalized(&folder.real.join(entry)), self.files.fetched_around(&folder.real))
        };
        let real = self.files.resolve(&written);
        if !real.starts_with(bound.as_ref().unwrap_or(&self.repository)) {
            return Err(unknown(span, format!("{} is outside the repository", quoted(entry))));
        }
        let kind = self.files.kind(&real);
        let goes_up = Path::new(entry).components().any(|part| part == Component::ParentDir);
        let mut shown = normalized(&folder.shown.join(entry));
        // A file has one name, whichever kustomization reaches it first.
        if real != written || bound.is_some() || (goes_up && self.is_roundabout(&shown, &real)) {
            shown = normalized(&self.files.shown(&real));
        }
        let location = Location { real, shown: shown.into() };
        match kind {
            Ok(FileKind::File { .. }) => Ok(Found::File(location)),
            Ok(FileKind::Folder) => Ok(Found::Folder(location)),
            Ok(FileKind::Stream) => Err(unknown(span, format!("{} is not a regular file", quoted(entry)))),
            Err(_) if placeholder::is_placeholder(entry) => {
                Err(unknown(span, format!("{} is a template", quoted(entry))))
            }
            Err(_) => {
                self.check_not_in_submodule(&location, span)?;
                let help = if entry.contains('*') {
                    "kustomize has no globs: list each file"
                } else {
                    "correct the path, which starts at the kustomization's folder, or remove the entry"
                };
                Err(refusal(span, format!("{} does not exist", quoted(entry)), help))
            }
        }
    }

    /// Whether a path leaves the working folder only to come back, or goes up through a link.
    fn is_roundabout(&self, shown: &Path, real: &Path) -> bool {
        self.files.absolute(shown) != real
            || (shown.starts_with("..") && real.starts_with(self.files.working_folder()))
    }

    /// What is missing from a git submodule may only not be checked out.
    pub fn check_not_in_submodule(&self, missing: &Location, span: Span) -> Outcome<()> {
        let submodules = self.submodules.get_or_init(|| {
            let text = self.text(&self.repository.join(".gitmodules")).unwrap_or_default();
            let settings = text.lines().filter_map(|line| line.split_once('='));
            settings
                .filter(|(key, _)| key.trim() == "path")
                .map(|(_, path)| self.repository.join(path.trim()))
                .collect()
        });
        // `render fetch` gets no submodules.
        let fetched = self.files.fetched_around(&missing.real);
        if fetched.is_some_and(|top| self.files.is_file(&top.join(".gitmodules")))
            || submodules.iter().any(|submodule| missing.real.starts_with(submodule))
        {
            let path = quoted(&missing.shown.display().to_string());
            return Err(unknown(span, format!("{path} is in a git submodule that is not checked out")));
        }
        Ok(())
    }

    /// The files in `folder` that have a kustomization's name.
    pub fn kustomizations_in(&self, folder: &Location) -> Vec<&'static str> {
        FILE_NAMES.into_iter().filter(|name| self.files.is_file(&folder.real.join(name))).collect()
    }

    /// The text of a file in the repository, without adding it to the run's sources.
    pub fn text(&self, path: &Path) -> Option<String> {
        let real = self.locate(path)?.real;
        if !self.files.is_file(&real) {
            return None;
        }
        Some(self.files.text(&real).ok()?.text)
    }

    pub fn file(&self, location: &Location, span: Span) -> Outcome<Arc<File>> {
        let file = self.read.get_or_make(&location.real, || {
            let mut text = self.files.text(&location.real).map_err(|error| error.to_string())?;
            text.name = self.files.name(&location.shown);
            Ok(Arc::new(File::new(Arc::clone(&location.shown), text, self.sources)))
        });
        file.map_err(|error| {
            unknown(
                span,
                format!("{} cannot be read: {error}", quoted(&location.shown.display().to_string())),
            )
        })
    }

    /// Reads each block of an object that was left unread and whose key `is_needed`.
    pub fn fill(&self, root: &mut Node, is_needed: impl Fn(&str) -> bool) {
        unread::fill(root, is_needed, |span| {
            self.blocks.get_or_make(&span, || documents::parse_block(&self.sources.of(span), span))
        });
    }
}
