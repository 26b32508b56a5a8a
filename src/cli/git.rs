//! Asks git what a repository holds.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use crate::project::Error;

fn command(root: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    // A hook is run with these set for the repository that it runs in, which a submodule is not.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    command.arg("-C").arg(root).args(arguments).stdin(Stdio::null());
    command
}

fn output(root: &Path, arguments: &[&str]) -> Result<String, Error> {
    let output =
        command(root, arguments).output().map_err(|error| Error(format!("cannot run git: {error}")))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Error(format!("git {}: {}", arguments[0], said.lines().next().unwrap_or_default())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    File,
    Link,
    Submodule,
}

pub struct Entry {
    pub mode: Mode,
    pub id: String,
    pub bytes: u64,
}

/// Everything in a revision, by absolute path.
pub fn tree(root: &Path, revision: &str) -> Result<Vec<(PathBuf, Entry)>, Error> {
    let id = output(root, &["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{tree}}")]);
    let id = id.map_err(|Error(reason)| {
        Error(format!("cannot read the revision `{revision}` in {}: {reason}", root.display()))
    })?;
    // Each line is `MODE TYPE ID SIZE\tPATH`.
    let entry = |line: &str| {
        let (about, path) = line.split_once('\t')?;
        let [mode, _, id, size] = *about.split_whitespace().collect::<Vec<_>>() else { return None };
        let mode = match mode {
            "120000" => Mode::Link,
            "160000" => Mode::Submodule,
            _ => Mode::File,
        };
        Some((root.join(path), Entry { mode, id: id.into(), bytes: size.parse().unwrap_or(0) }))
    };
    Ok(output(root, &["ls-tree", "-r", "-l", "-z", id.trim()])?.split('\0').filter_map(entry).collect())
}

/// The URLs of its remotes. git fails if it has none.
pub fn remotes(root: &Path) -> Vec<String> {
    let settings = output(root, &["config", "--get-regexp", r"^remote\..*\.url$"]).unwrap_or_default();
    settings.lines().filter_map(|line| Some(line.split_once(' ')?.1.to_owned())).collect()
}

pub fn has_commit(root: &Path) -> bool {
    output(root, &["rev-parse", "--verify", "HEAD"]).is_ok()
}

/// The files of `HEAD` that are gone from the working tree, by absolute path.
pub fn deleted(root: &Path) -> Result<Vec<PathBuf>, Error> {
    let listing = output(root, &["diff-index", "--name-only", "--diff-filter=D", "-z", "HEAD", "--"])?;
    Ok(listing.split_terminator('\0').map(|path| root.join(path)).collect())
}

/// The files in the index, by absolute path, each with whether a sparse checkout leaves it out.
pub fn index(root: &Path) -> Result<Vec<(PathBuf, bool)>, Error> {
    let listing = output(root, &["ls-files", "-z", "-t"])?;
    let entries = listing.split('\0').filter_map(|line| line.split_once(' '));
    Ok(entries.map(|(tag, path)| (root.join(path), tag == "S")).collect())
}

pub fn ignores(root: &Path, path: &Path) -> bool {
    command(root, &["check-ignore", "-q", "--"])
        .arg(path)
        .output()
        .is_ok_and(|output| output.status.success())
}

/// One `git cat-file` that answers for all the blobs of a repository.
pub struct Blobs {
    child: Child,
    requests: Option<ChildStdin>,
    answers: BufReader<ChildStdout>,
}

impl Blobs {
    pub fn open(root: &Path) -> io::Result<Self> {
        let mut child = command(root, &["cat-file", "--batch=%(objectsize)"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let answers = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Self { requests: child.stdin.take(), answers, child })
    }

    pub fn read(&mut self, id: &str) -> io::Result<Vec<u8>> {
        self.requests.as_ref().ok_or(io::ErrorKind::BrokenPipe)?.write_all(format!("{id}\n").as_bytes())?;
        let mut heading = String::new();
        self.answers.read_line(&mut heading)?;
        let size: usize =
            heading.trim().parse().map_err(|_| io::Error::other(format!("git has no object {id}")))?;
        // A line break follows the content.
        let mut bytes = vec![0; size + 1];
        self.answers.read_exact(&mut bytes)?;
        bytes.pop();
        Ok(bytes)
    }
}

impl Drop for Blobs {
    fn drop(&mut self) {
        self.requests = None;
        _ = self.child.wait();
    }
}
