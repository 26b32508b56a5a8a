//! The cache on disk. An entry is made under `unfinished` and then renamed, so none is ever seen half written.
//!
//! ```text
//! rendered/KEY          the checksum of a chart's output, and the output
//! fetched/KEY/files/    a chart, a checkout or a file
//! fetched/KEY/pin       the checksum of the files, what was asked for, and the version or commit that came
//! ```

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use crate::text::host::{Digest, sha256};
use crate::text::limits::{FETCHED_CACHE_BYTES, RENDERED_CACHE_BYTES};
use crate::text::remote::Remote;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// Bytes that one run adds between two looks at the size of the whole.
const TRIMMED_EVERY: usize = RENDERED_CACHE_BYTES / 16;

pub struct Cache {
    /// Resolved.
    pub folder: PathBuf,
    added_bytes: AtomicUsize,
}

impl Cache {
    /// `None` if the environment names no folder.
    pub fn find(working_folder: &Path) -> Option<Self> {
        let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let in_home = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
        let of_user = || {
            set("XDG_CACHE_HOME").or_else(|| set("LOCALAPPDATA")).or_else(|| Some(set("HOME")?.join(in_home)))
        };
        let folder = working_folder.join(set("RENDER_CACHE").or_else(|| Some(of_user()?.join("render")))?);
        let resolved = folder
            .ancestors()
            .find_map(|above| Some(fs::canonicalize(above).ok()?.join(folder.strip_prefix(above).ok()?)));
        Some(Self { folder: crate::text::files::normalized(&resolved?), added_bytes: 0.into() })
    }

    /// Makes one of its folders. It may lie in a repository, where neither git nor a walk must take it for input.
    fn part(&self, name: &str) -> io::Result<PathBuf> {
        let part = self.folder.join(name);
        if !part.is_dir() {
            fs::create_dir_all(&part)?;
            fs::write(part.join(".gitignore"), "*\n")?;
        }
        Ok(part)
    }

    pub fn recall(&self, key: &str) -> Option<String> {
        let path = self.folder.join("rendered").join(key);
        let whole = fs::read_to_string(&path).ok()?;
        let (sum, text) = whole.split_once('\n')?;
        mark_as_used(&path);
        (sum == checksum(key, text)).then(|| text.to_owned())
    }

    pub fn remember(&self, key: &str, text: &str) -> io::Result<()> {
        let (rendered, mut file) =
            (self.part("rendered")?, tempfile::NamedTempFile::new_in(self.part("unfinished")?)?);
        file.write_all(format!("{}\n{text}", checksum(key, text)).as_bytes())?;
        file.persist(rendered.join(key))?;
        let before = self.added_bytes.fetch_add(text.len() + 1, Ordering::Relaxed);
        if before == 0 || before / TRIMMED_EVERY != (before + text.len()) / TRIMMED_EVERY {
            self.trim(&rendered, RENDERED_CACHE_BYTES - TRIMMED_EVERY, &[]);
        }
        Ok(())
    }

    /// Its name is a digest, so nothing that the inputs say can lead elsewhere.
    fn entry(&self, remote: &Remote) -> PathBuf {
        let mut key = Digest::default();
        match remote {
            Remote::Chart { repository, name, version } => vec![repository, name, version],
            Remote::Git { url, revision } => vec![url, revision],
            Remote::File { url } => vec![url],
        }
        .into_iter()
        .for_each(|part| key.add(part));
        self.folder.join("fetched").join(&key.finish()[..24])
    }

    /// The folder of its files. With `verifies`, they must be as they came.
    pub fn fetched(&self, remote: &Remote, verifies: bool) -> Option<PathBuf> {
        let entry = self.entry(remote);
        let (pin, files) = (fs::read_to_string(entry.join("pin")).ok()?, entry.join("files"));
        mark_as_used(&entry);
        let is_intact = || tree_checksum(&files).is_ok_and(|sum| pin.lines().next() == Some(&sum));
        (if verifies { is_intact() } else { files.is_dir() }).then_some(files)
    }

    pub fn fetched_around<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let depth = path.strip_prefix(&self.folder).ok()?.strip_prefix("fetched").ok()?.iter().count();
        path.ancestors().nth(depth.checked_sub(2)?)
    }

    /// A folder in which to make an entry's `files`.
    pub fn start(&self) -> io::Result<TempDir> {
        tempfile::tempdir_in(self.part("unfinished")?)
    }

    /// Pins what is in `work`, and makes it the entry of `remote`.
    pub fn finish(&self, work: &TempDir, remote: &Remote, version: &str) -> io::Result<()> {
        let (made, entry) = (work.path().join("entry"), self.entry(remote));
        fs::create_dir(&made)?;
        fs::rename(work.path().join("files"), made.join("files"))?;
        fs::write(
            made.join("pin"),
            format!("{}\n{remote}\n{version}\n", tree_checksum(&made.join("files"))?),
        )?;
        self.part("fetched")?;
        if entry.exists() {
            fs::rename(&entry, work.path().join("replaced"))?;
        }
        fs::rename(made, entry)
    }

    /// Brings what was fetched below its limit, as far as it is not `in_use`.
    pub fn trim_fetched(&self, in_use: &[Remote]) {
        let in_use = Vec::from_iter(in_use.iter().map(|remote| self.entry(remote)));
        self.trim(&self.folder.join("fetched"), FETCHED_CACHE_BYTES, &in_use);
    }

    /// Removes the entries that were used longest ago, and what interrupted runs have left.
    fn trim(&self, part: &Path, most_bytes: usize, in_use: &[PathBuf]) {
        let remove = |path: &Path| _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
        let unfinished = by_age(&self.folder.join("unfinished"));
        unfinished.iter().filter(|(age, _)| *age > DAY).for_each(|(_, path)| remove(path));
        let mut bytes = 0;
        for (_, path) in by_age(part) {
            bytes += files_in(&path)
                .iter()
                .filter_map(|file| file.symlink_metadata().ok())
                .map(|about| about.len())
                .sum::<u64>();
            if bytes > most_bytes as u64 && !in_use.contains(&path) {
                // Without its pin, the rest is no entry.
                remove(&path.join("pin"));
                remove(&path);
            }
        }
    }
}

/// It covers the key, so that one entry cannot pass for another.
fn checksum(key: &str, text: &str) -> String {
    sha256(format!("{key}{}", sha256(text.as_bytes())).as_bytes())
}

fn tree_checksum(folder: &Path) -> io::Result<String> {
    let mut sum = Digest::default();
    for path in files_in(folder) {
        sum.add(path.strip_prefix(folder).unwrap_or(&path).as_os_str().as_encoded_bytes());
        match fs::read_link(&path) {
            Ok(target) => sum.add(target.as_os_str().as_encoded_bytes()),
            Err(_) => sum.add(fs::read(&path)?),
        }
    }
    Ok(sum.finish())
}

/// The files and links at or below `path`, in order.
fn files_in(path: &Path) -> Vec<PathBuf> {
    let walk =
        ignore::WalkBuilder::new(path).standard_filters(false).sort_by_file_path(Ord::cmp).build().flatten();
    walk.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
        .map(ignore::DirEntry::into_path)
        .collect()
}

fn age(path: &Path) -> Duration {
    path.metadata()
        .and_then(|about| about.modified())
        .ok()
        .and_then(|time| time.elapsed().ok())
        .unwrap_or_default()
}

/// The entries of a folder, the youngest first.
fn by_age(folder: &Path) -> Vec<(Duration, PathBuf)> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut all =
        Vec::from_iter(paths.filter(|path| !path.ends_with(".gitignore")).map(|path| (age(&path), path)));
    all.sort_unstable();
    all
}

fn mark_as_used(path: &Path) {
    if age(path) > DAY {
        _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entries_that_were_used_longest_ago_go_first() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().into(), added_bytes: 0.into() };
        let rendered = folder.path().join("rendered");
        for (days, key) in [(4, "used"), (3, "old"), (2, "new")] {
            cache.remember(key, &"x".repeat(1000)).unwrap();
            File::open(rendered.join(key)).unwrap().set_modified(SystemTime::now() - days * DAY).unwrap();
        }
        assert!(cache.recall("used").is_some());
        cache.trim(&rendered, 2500, &[]);
        assert_eq!(["used", "old", "new"].map(|key| cache.recall(key).is_some()), [true, false, true]);
    }
}
