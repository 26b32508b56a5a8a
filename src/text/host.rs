//! What the machine does beside giving files: it runs `helm`, and keeps a cache. Nothing here opens a connection.

use std::path::{Path, PathBuf};

use sha2::{Digest as _, Sha256};

use super::remote::Remote;

/// Why no chart is rendered, where that is so.
pub const NO_HELM: &str = "no `helm` is on PATH";

pub trait Host: Sync {
    /// Changes whenever the `helm` on `PATH` does. `None` if there is none.
    fn helm(&self) -> Option<&str>;

    /// What `helm template` prints.
    fn template(&self, job: &Job) -> Result<String, Failure>;

    /// What was remembered under `key`, unless it is gone or damaged.
    fn recall(&self, key: &str) -> Option<String>;

    fn remember(&self, key: &str, text: &str);

    /// The folder that `render fetch` has filled with it. Where there is none, it counts among the [`Host::missing`].
    fn fetched(&self, remote: &Remote) -> Option<PathBuf>;

    /// What was asked for and is not in the cache.
    fn missing(&self) -> Vec<Remote>;

    /// The folder of the fetched thing that holds the resolved `path`.
    fn fetched_around<'p>(&self, path: &'p Path) -> Option<&'p Path>;
}

/// One call of `helm template`.
pub struct Job<'a> {
    /// All that `helm` gets to see of the chart. The paths start at its folder, and do not leave it.
    pub files: Vec<(PathBuf, &'a [u8])>,
    pub release: &'a str,
    /// Each is one argument, which starts with `--`.
    pub flags: &'a [String],
    /// YAML.
    pub values: &'a str,
}

#[derive(Clone, Debug)]
pub enum Failure {
    /// The chart is at fault, and Helm says this.
    Chart(String),
    /// Nothing is known of the chart, for the reason in this clause.
    Unknown(String),
}

/// The SHA-256 of some bytes, in hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    hexadecimal(&Sha256::digest(bytes))
}

/// A SHA-256 over several parts. It tells where each of them ends.
#[derive(Default)]
pub struct Digest(Sha256);

impl Digest {
    pub fn add(&mut self, part: impl AsRef<[u8]>) {
        self.0.update((part.as_ref().len() as u64).to_le_bytes());
        self.0.update(part);
    }

    pub fn finish(self) -> String {
        hexadecimal(&self.0.finalize())
    }
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
