//! Finds a git work tree's root, and reads files as they were at a revision.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::console::{Failure, Outcome};
use super::files::{self, Found};

pub fn root_of(path: &Path) -> Option<PathBuf> {
    files::resolved(path).ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned)
}

fn git(root: &Path, arguments: &[&str], input: Stdio) -> Outcome<Vec<u8>> {
    let output = Command::new("git")
        .arg("--literal-pathspecs")
        .arg("-C")
        .arg(root)
        .args(arguments)
        .stdin(input)
        .output();
    let output = output.map_err(|error| Failure(format!("cannot run git: {error}")))?;
    let said = String::from_utf8_lossy(&output.stderr);
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(Failure(format!("git {}: {}", arguments[0], said.lines().next().unwrap_or_default())))
    }
}

/// The files at or below `path` in `revision`. There are none if the path is new.
pub fn files_at(revision: &str, path: &Path) -> Outcome<Vec<Found>> {
    let root =
        root_of(path).ok_or_else(|| Failure(format!("{} is not in a git repository", path.display())))?;
    let tree = git(
        &root,
        &["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{tree}}")],
        Stdio::null(),
    );
    let tree =
        tree.map_err(|Failure(reason)| Failure(format!("cannot read the revision `{revision}`: {reason}")))?;
    let target = files::resolved(path);
    let inside = Path::new(".").join(target.strip_prefix(&root).unwrap_or(&target));
    let listing = git(
        &root,
        &["ls-tree", "-r", "-z", String::from_utf8_lossy(&tree).trim(), "--", &inside.to_string_lossy()],
        Stdio::null(),
    )?;
    let listing = String::from_utf8_lossy(&listing);
    // Each line is `MODE TYPE ID\tPATH`. Links and submodules have other modes.
    let blobs = listing.split('\0').filter(|line| line.starts_with("100")).filter_map(|line| {
        let (about, name) = line.split_once('\t')?;
        Some((about.rsplit(' ').next()?, name))
            .filter(|_| root.join(name) == target || files::is_walked(Path::new(name)))
    });
    let blobs: Vec<(&str, &str)> = blobs.collect();

    let ids: String = blobs.iter().map(|(id, _)| format!("{id}\n")).collect();
    let request = tempfile::tempfile()
        .and_then(|mut file| file.write_all(ids.as_bytes()).and_then(|()| file.rewind()).map(|()| file));
    let answer = git(
        &root,
        &["cat-file", "--batch=%(objectsize)"],
        request.map_err(|error| Failure(format!("cannot write a temporary file: {error}")))?.into(),
    )?;
    let mut rest = answer.as_slice();
    let mut next = |name: &str| {
        let (size, after) = rest.split_at(memchr::memchr(b'\n', rest)? + 1);
        let (bytes, after) = after.split_at_checked(std::str::from_utf8(size).ok()?.trim().parse().ok()?)?;
        rest = after.get(1..)?;
        Some(Found {
            path: root.join(name),
            is_named: root.join(name) == target,
            stored: Some((format!("{revision}:{name}"), bytes.to_vec())),
        })
    };
    blobs
        .iter()
        .map(|(_, name)| next(name).ok_or_else(|| Failure(format!("git cannot read {revision}:{name}"))))
        .collect()
}
