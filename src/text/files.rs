//! Where input comes from. The core asks [`Files`] for all of it, and does no I/O of its own.

use std::collections::BTreeMap;
use std::io;
use std::ops::Bound;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::host::Host;
use super::{Diagnostic, Problem, Source, Sources, declare_rules, limits, yaml};

declare_rules! {
    /// The file is not valid text.
    ///
    /// `render` reads UTF-8, and UTF-16 with a byte order mark, as kubectl does. Save the file as UTF-8.
    INVALID_ENCODING = Error("invalid-encoding");
}

/// The path that stands for standard input.
pub const STDIN: &str = "-";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File {
        bytes: u64,
    },
    Folder,
    /// Standard input, a pipe or a device: it can be read once, and only if the user names it.
    Stream,
}

/// A tree of files: the disk, a git revision, or memory. A relative path starts at the working folder.
pub trait Files: Sync {
    /// What is at `path`, with links followed.
    fn kind(&self, path: &Path) -> io::Result<FileKind>;

    /// A whole file. One with more than `most` bytes is an error of the kind `FileTooLarge`.
    fn read(&self, path: &Path, most: usize) -> io::Result<Vec<u8>>;

    /// The first `count` bytes of a file, or more.
    fn read_start(&self, path: &Path, _count: usize) -> io::Result<Vec<u8>> {
        self.read(path, usize::MAX)
    }

    /// The regular files in `folder` and up to `depth` levels below it, in any order, each as `folder` joined with
    /// the rest. A link to a file counts, unless its target is a YAML or JSON file in the same folder tree. A link
    /// to a folder is not followed, as in git, so no loop can form.
    fn list(&self, folder: &Path, listing: Listing) -> io::Result<Vec<PathBuf>>;

    /// The absolute path with links resolved, as far as it exists.
    fn resolve(&self, path: &Path) -> PathBuf;

    /// Absolute, with links resolved.
    fn working_folder(&self) -> &Path;

    /// The root of the git work tree that holds `path`.
    fn git_root(&self, path: &Path) -> Option<PathBuf>;

    /// The URLs of the remotes of the git work tree at `root`.
    fn git_remotes(&self, _root: &Path) -> Vec<String> {
        Vec::new()
    }

    /// `None` where there is no machine to run `helm` on, or to keep a cache.
    fn host(&self) -> Option<&dyn Host> {
        None
    }

    /// What diagnostics call the file.
    fn name(&self, path: &Path) -> String {
        if path == Path::new(STDIN) { "<stdin>".into() } else { path.display().to_string() }
    }
}

/// Which files [`Files::list`] gives.
#[derive(Clone, Copy, Debug)]
pub struct Listing {
    /// Levels of folders to enter: 0 gives the folder's own files.
    pub depth: usize,
    /// Also those that git ignores.
    pub with_ignored: bool,
    /// Also every link, wherever it leads.
    pub with_links: bool,
    /// `Some` for a search that nobody asked for: it stops after so many entries, and skips what cannot be read.
    pub best_effort: Option<usize>,
}

impl Listing {
    pub const TREE: Self =
        Self { depth: usize::MAX, with_ignored: false, with_links: false, best_effort: None };
    pub const FOLDER: Self = Self { depth: 0, ..Self::TREE };

    /// Whether a file at `rest`, below the listed folder, lies within the depth.
    pub fn reaches(self, rest: &Path) -> bool {
        rest.components().count().saturating_sub(1) <= self.depth
    }
}

impl dyn Files + '_ {
    pub fn is_file(&self, path: &Path) -> bool {
        matches!(self.kind(path), Ok(FileKind::File { .. }))
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        matches!(self.kind(path), Ok(FileKind::Folder))
    }

    /// The folder in the cache that holds `path`, if `render fetch` brought it.
    pub fn fetched_around(&self, path: &Path) -> Option<PathBuf> {
        self.host()?.fetched_around(&self.absolute(path)).map(Path::to_owned)
    }

    /// The absolute path, with links left as they are.
    pub fn absolute(&self, path: &Path) -> PathBuf {
        normalized(&self.working_folder().join(path))
    }

    /// An absolute path as a message shows it: from the working folder, if it is below that.
    pub fn shown(&self, path: &Path) -> PathBuf {
        match path.strip_prefix(self.working_folder()) {
            Ok(below) if below.as_os_str().is_empty() || below == Path::new(STDIN) => {
                Path::new(".").join(below)
            }
            Ok(below) => below.to_owned(),
            Err(_) => path.to_owned(),
        }
    }

    /// Reads an input file as text. It is not yet among the run's sources, since most files are never parsed.
    pub fn text(&self, path: &Path) -> io::Result<FileText> {
        let name = self.name(path);
        let bytes = match self.read(path, limits::FILE_BYTES) {
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                let unreadable = Some(Unreadable::TooLarge);
                return Ok(FileText { name, text: String::new(), is_utf16: false, unreadable });
            }
            read => read?,
        };
        let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        let unreadable = is_malformed.then_some(Unreadable::Malformed(encoding.name()));
        Ok(FileText { name, text: text.into_owned(), is_utf16: encoding != encoding_rs::UTF_8, unreadable })
    }
}

pub struct FileText {
    pub name: String,
    pub text: String,
    pub is_utf16: bool,
    /// Why the text cannot be trusted. It may still tell whether the file matters.
    pub unreadable: Option<Unreadable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unreadable {
    TooLarge,
    /// With the name of the encoding that it was read in.
    Malformed(&'static str),
}

impl FileText {
    /// Adds it to the run's sources. The diagnostic says why it cannot be trusted.
    pub fn register(self, sources: &Sources) -> (Arc<Source>, Option<Diagnostic>) {
        let source = sources.add(self.name, self.text);
        let diagnostic = self.unreadable.map(|unreadable| {
            let mark = char::REPLACEMENT_CHARACTER;
            let range = source.text.find(mark).map_or(0..0, |at| at..at + mark.len_utf8());
            unreadable.problem().at(source.span(range))
        });
        (source, diagnostic)
    }

    /// Like [`FileText::register`], for a file that is of no use unless it can be trusted.
    pub fn into_source(self, sources: &Sources) -> Result<Arc<Source>, Diagnostic> {
        match self.register(sources) {
            (_, Some(diagnostic)) => Err(diagnostic),
            (source, None) => Ok(source),
        }
    }
}

impl Unreadable {
    fn problem(self) -> Problem {
        match self {
            Unreadable::TooLarge => yaml::too_large(),
            Unreadable::Malformed(encoding) => INVALID_ENCODING
                .says(format!("the bytes here are not valid {encoding}"), "save the file as UTF-8"),
        }
    }
}

/// Resolves `.` and `..` without asking the file system.
pub fn normalized(path: &Path) -> PathBuf {
    // Most paths have nothing to resolve, and taking one apart is slow.
    let mut names = path.as_os_str().as_encoded_bytes().split(|&byte| std::path::is_separator(byte.into()));
    let is_name = |name: &[u8]| !matches!(name, b"" | b"." | b"..");
    if names.next().is_some_and(|first| first.is_empty() || is_name(first)) && names.all(is_name) {
        return path.to_owned();
    }
    let mut clean = PathBuf::with_capacity(path.as_os_str().len());
    for part in path.components() {
        match (part, clean.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = clean.pop(),
            _ => clean.push(part),
        }
    }
    clean
}

/// Files in memory, below the working folder `/`. They are one repository, with no links.
#[derive(Default)]
pub struct Memory {
    contents: BTreeMap<PathBuf, Vec<u8>>,
    /// For the files that diagnostics do not call by their path.
    names: BTreeMap<PathBuf, String>,
}

impl Memory {
    pub fn insert(&mut self, path: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) {
        self.contents.insert(self.resolve(path.as_ref()), bytes.into());
    }

    pub fn insert_named(&mut self, path: &str, name: &str, bytes: impl Into<Vec<u8>>) {
        self.insert(path, bytes);
        self.names.insert(path.into(), name.into());
    }

    fn below<'m>(&'m self, folder: &'m Path) -> impl Iterator<Item = &'m Path> {
        let after = self.contents.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        after.map_while(move |(path, _)| path.strip_prefix(folder).ok())
    }
}

impl Files for Memory {
    fn kind(&self, path: &Path) -> io::Result<FileKind> {
        let path = self.resolve(path);
        match self.contents.get(&path) {
            Some(bytes) => Ok(FileKind::File { bytes: bytes.len() as u64 }),
            None if path == self.working_folder() || self.below(&path).next().is_some() => {
                Ok(FileKind::Folder)
            }
            None => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn read(&self, path: &Path, most: usize) -> io::Result<Vec<u8>> {
        let bytes = self.contents.get(&self.resolve(path)).ok_or(io::ErrorKind::NotFound)?;
        if bytes.len() > most { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(bytes.clone()) }
    }

    fn list(&self, folder: &Path, listing: Listing) -> io::Result<Vec<PathBuf>> {
        let resolved = self.resolve(folder);
        let near = self.below(&resolved).filter(|rest| listing.reaches(rest));
        Ok(near.map(|rest| folder.join(rest)).collect())
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        normalized(&self.working_folder().join(path))
    }

    fn working_folder(&self) -> &Path {
        Path::new("/")
    }

    fn git_root(&self, _: &Path) -> Option<PathBuf> {
        Some(self.working_folder().to_owned())
    }

    fn name(&self, path: &Path) -> String {
        self.names.get(path).cloned().unwrap_or_else(|| path.display().to_string())
    }
}
