//! What the user says beside the paths, and the files that it names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::compile::{Only, Settings};
use super::manifest::{self, Judging, Reading};
use super::policy::Policy;
use super::{Error, Run};
use crate::kube::{ClusterFlags, ClusterSettings};
use crate::platform::Platform;
use crate::rules::collisions::Claim;
use crate::text::{Diagnostic, Source};

#[derive(Clone, Default)]
pub struct Options {
    pub environment: Option<String>,
    /// For `diff`: OLD's environment, where that is another.
    pub old_environment: Option<String>,
    /// The components to give. All, if it is empty.
    pub only: Vec<String>,
    /// Files of values, in the order that they apply.
    pub values: Vec<PathBuf>,
    /// Each is `NAME=VALUE`.
    pub set: Vec<String>,
    /// A dump of the cluster's Services.
    pub against: Option<PathBuf>,
    pub cluster: ClusterFlags,
    /// For manifests that do not show theirs.
    pub platform: Option<&'static Platform>,
    pub policy: Policy,
    /// For a hook: a `broken` or `exposed` warning fails unless the revision has it, or the config has a `deny`.
    pub denies_new: bool,
    /// The findings that the revision has are shown too.
    pub shows_old: bool,
    /// Say why each incomplete build is.
    pub verbose: bool,
    /// Run no chart.
    pub no_helm: bool,
    /// See [`Settings::is_first_release`].
    pub is_first_release: bool,
}

impl Run<'_> {
    /// Reads a file that the user named. The diagnostic says why it is no text.
    pub fn load(&self, path: &Path) -> Result<Result<Arc<Source>, Diagnostic>, Error> {
        let text = self.files.text(path).map_err(|error| Error::io("read", path, error))?;
        Ok(text.into_source(&self.sources))
    }

    /// What the compiler takes. The diagnostics are those of the files that the options name.
    pub(super) fn settings(&self) -> Result<(Settings, Vec<Diagnostic>), Error> {
        let options = &self.options;
        let mut settings = Settings {
            cluster: options.cluster.clone(),
            catalog: self.catalog,
            only: Only::new(&options.only),
            is_first_release: options.is_first_release,
            ..Settings::default()
        };
        let mut diagnostics = Vec::new();
        for path in &options.values {
            match self.load(path)? {
                Ok(source) => diagnostics.extend(settings.overrides.add_file(&source)),
                Err(unreadable) => diagnostics.push(unreadable),
            }
        }
        for (name, value) in options.set.iter().filter_map(|assignment| assignment.split_once('=')) {
            settings.overrides.add_flag(&self.sources, name, value);
        }
        if let Some(path) = &options.against {
            match self.load(path)? {
                Ok(source) => settings.live = live_claims(&source, &self.sources, &mut diagnostics)?,
                Err(unreadable) => diagnostics.push(unreadable),
            }
        }
        Ok((settings, diagnostics))
    }
}

fn live_claims(
    dump: &Source,
    sources: &crate::text::Sources,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Vec<Claim>, Error> {
    let contents = manifest::read(dump, Reading { is_final: true, may_be_spec: false });
    // What the cluster has is a fact, whatever the rules think of it. Only text that is unreadable counts.
    diagnostics.extend(contents.diagnostics.into_iter().filter(Diagnostic::is_error));
    let judged = manifest::judge(
        &contents.objects,
        Judging { sources, cluster: &ClusterSettings::default(), platform: None, is_final: true },
    );
    let claims = Vec::from_iter(judged.objects.iter().filter_map(|object| object.service()).map(Claim::of));
    // A failed `kubectl get` leaves an empty file, and a check against that would pass anything.
    if claims.is_empty() && diagnostics.is_empty() && !dump.text.contains("items") {
        return Err(Error(format!(
            "{} is not a dump of Services; make one with `kubectl get services -A -o yaml`",
            dump.name
        )));
    }
    Ok(claims)
}
