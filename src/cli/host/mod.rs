//! This machine as a [`Host`]: its `helm`, and its cache. Only `download` opens connections.

pub mod cache;
pub mod download;
mod helm;
mod process;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use crate::text::host::{Failure, Host, Job, NO_HELM};
use crate::text::remote::Remote;
use cache::Cache;
use helm::Helm;

type Found = Arc<OnceLock<Option<PathBuf>>>;

/// It looks for nothing until it is asked, so a run with no chart pays nothing.
pub struct Machine {
    working_folder: PathBuf,
    helm: OnceLock<Option<Helm>>,
    cache: OnceLock<Option<Cache>>,
    asked: Mutex<BTreeMap<Remote, Found>>,
}

impl Machine {
    pub fn new(working_folder: &Path) -> Self {
        Self {
            working_folder: working_folder.into(),
            helm: OnceLock::new(),
            cache: OnceLock::new(),
            asked: Mutex::default(),
        }
    }

    pub fn cache(&self) -> Option<&Cache> {
        self.cache.get_or_init(|| Cache::find(&self.working_folder)).as_ref()
    }

    /// All that the inputs have named so far.
    pub fn named(&self) -> Vec<Remote> {
        self.asked().keys().cloned().collect()
    }

    fn program(&self) -> Option<&Helm> {
        self.helm.get_or_init(Helm::find).as_ref()
    }

    fn asked(&self) -> MutexGuard<'_, BTreeMap<Remote, Found>> {
        self.asked.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Host for Machine {
    fn helm(&self) -> Option<&str> {
        Some(&self.program()?.identity)
    }

    fn template(&self, job: &Job) -> Result<String, Failure> {
        self.program().ok_or_else(|| Failure::Unknown(NO_HELM.into()))?.template(job)
    }

    fn recall(&self, key: &str) -> Option<String> {
        self.cache()?.recall(key)
    }

    fn remember(&self, key: &str, text: &str) {
        // A cache that cannot be written only costs time.
        _ = self.cache().map(|cache| cache.remember(key, text));
    }

    fn fetched(&self, remote: &Remote) -> Option<PathBuf> {
        let found = Arc::clone(self.asked().entry(remote.clone()).or_default());
        // A build reads little of a checkout, which may be large. `render fetch` verifies those.
        found.get_or_init(|| self.cache()?.fetched(remote, !matches!(remote, Remote::Git { .. }))).clone()
    }

    fn missing(&self) -> Vec<Remote> {
        let asked = self.asked();
        asked
            .iter()
            .filter(|(_, found)| found.get() == Some(&None))
            .map(|(remote, _)| remote.clone())
            .collect()
    }

    fn fetched_around<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        self.cache()?.fetched_around(path)
    }
}
