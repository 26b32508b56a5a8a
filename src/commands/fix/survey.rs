//! One check of a draft, with all that is needed to compare it with another.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;

use crate::commands::diff::version::{Key, Version};
use crate::project::config::Config;
use crate::project::{Build, Choice, Error, Project, Request, Run};
use crate::text::diagnostic::BuildName;
use crate::text::remedy::Regeneration;
use crate::text::{Action, Diagnostic, Sources};

pub struct Survey {
    pub sources: Arc<Sources>,
    pub config: Arc<Config>,
    pub project: Project,
    /// Those that are not silenced, once for each build and Service that has them.
    pub findings: Vec<Diagnostic>,
}

/// What a finding says, wherever a fix has moved it to.
#[derive(PartialEq, Eq, Hash)]
struct Substance<'d> {
    code: &'static str,
    message: &'d str,
    service: Option<&'d str>,
    build: Option<&'d BuildName>,
}

impl<'d> Substance<'d> {
    fn of(finding: &'d Diagnostic) -> Self {
        let context = finding.context();
        Self {
            code: finding.problem.rule.code,
            message: &finding.problem.message,
            service: context.service.as_deref(),
            build: context.builds.first().map(Arc::as_ref),
        }
    }
}

/// What would bring the output that a finding is about up to date.
pub fn regeneration(finding: &Diagnostic) -> Option<&Arc<Regeneration>> {
    match &finding.problem.remedy.as_deref()?.action {
        Action::Regenerate(regeneration) => Some(regeneration),
        _ => None,
    }
}

impl Survey {
    /// In the run's environment, whichever the request has.
    pub fn take(run: &Run, request: Request) -> Result<Self, Error> {
        let mut project =
            run.check(Request { choice: Choice::All(run.options.environment.as_deref()), ..request })?;
        let findings = run.unsilenced(std::mem::take(&mut project.diagnostics));
        Ok(Self { sources: Arc::clone(&run.sources), config: Arc::clone(&run.config), project, findings })
    }

    /// Each finding of the `earlier` survey accounts for one. An output that was stale may be so in another way.
    pub fn findings_since(&self, earlier: &Survey) -> Vec<&Diagnostic> {
        let mut unpaired: HashMap<Substance, usize> = HashMap::default();
        for finding in &earlier.findings {
            *unpaired.entry(Substance::of(finding)).or_default() += 1;
        }
        let stale_outputs: foldhash::HashSet<&PathBuf> =
            earlier.findings.iter().filter_map(regeneration).map(|stale| &stale.output).collect();
        let mut is_new = |finding| {
            if let Some(stale) = regeneration(finding) {
                return !stale_outputs.contains(&stale.output);
            }
            let left = unpaired.entry(Substance::of(finding)).or_default();
            std::mem::replace(left, left.saturating_sub(1)) == 0
        };
        self.findings.iter().filter(|finding| is_new(finding)).collect()
    }

    pub fn version(&self) -> Version<'_> {
        let key = |build: &Build| Key::new(build.path().to_owned(), build);
        let keys = self.project.builds.iter().map(key).collect();
        Version { project: &self.project, keys, idle: Default::default(), skipped: Default::default() }
    }
}
