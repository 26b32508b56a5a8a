//! The commands. Each asks the driver for builds, and makes an [`Answer`] of them.

pub mod check;
pub mod diff;
pub mod explain;
pub mod expose;
pub mod fix;
mod generator;
pub mod import;
pub mod lsp;
pub mod render;
pub mod report;
pub mod trace;
pub mod view;

use indexmap::IndexSet;

use crate::deploy::app::Gap;
use crate::project::{Project, Run, config};
use crate::text::host::NO_HELM;
use crate::text::{Catalog, Diagnostic, count, printable};

pub static CATALOG: Catalog = Catalog(&[
    crate::text::RULES,
    crate::kube::RULES,
    crate::platform::RULES,
    crate::spec::RULES,
    crate::kustomize::RULES,
    crate::helm::RULES,
    crate::rules::RULES,
    crate::deploy::RULES,
    crate::graph::rules::RULES,
    crate::project::RULES,
    &[
        diff::apply::RULES,
        diff::dependents::RULES,
        diff::access::RULES,
        diff::exposure::RULES,
        diff::hazards::RULES,
        diff::routes::RULES,
        diff::unjudged::RULES,
        expose::RULES,
        expose::target::RULES,
        import::RULES,
    ],
]);

/// All that a command has to say.
#[derive(Default)]
pub struct Answer {
    /// For standard output, in pieces.
    pub output: Vec<String>,
    /// For standard error.
    pub diagnostics: Vec<Diagnostic>,
    /// Lines for standard error, after the diagnostics.
    pub notes: Vec<String>,
    /// The input has errors, output is stale, or a change would not work.
    pub fails: bool,
}

impl Answer {
    pub fn printing(output: impl Into<String>) -> Self {
        Self { output: vec![output.into()], ..Self::default() }
    }

    fn refusal(reason: String) -> Self {
        Self { notes: vec![format!("error: {reason}")], fails: true, ..Self::default() }
    }

    /// Shows the diagnostics, and fails if the run's policy says so.
    fn of(run: &Run, diagnostics: Vec<Diagnostic>) -> Self {
        Self::showing(run.verdict(diagnostics))
    }

    fn showing(diagnostics: Vec<Diagnostic>) -> Self {
        let notes = Vec::from_iter(note_on_denial(&diagnostics));
        Self { fails: diagnostics.iter().any(Diagnostic::fails), diagnostics, notes, ..Self::default() }
    }

    /// Adds the output, unless the run fails: half a stream would do more harm than none.
    fn or_print(mut self, output: impl FnOnce() -> Vec<String>) -> Self {
        if !self.fails {
            self.output = output();
        }
        self
    }

    /// Tells of the files that may hold Services and were not used.
    fn noting_skipped(mut self, project: &Project) -> Self {
        const NAMED: usize = 10;
        let inventory = &project.inventory;
        let named = inventory.skipped.iter().take(NAMED);
        let mut notes: Vec<String> = named
            .map(|file| format!("note: skipped {} ({})", file.path.display(), file.reason.noun()))
            .collect();
        if inventory.skipped.len() > NAMED {
            notes.push(format!("note: skipped {} more", inventory.skipped.len() - NAMED));
        }
        self.notes.splice(..0, notes);
        self
    }

    /// Also tells of the builds that are incomplete.
    fn noting_gaps(mut self, run: &Run, project: &Project) -> Self {
        let incomplete = incomplete_builds(run, project).map(|sentence| format!("note: {sentence}"));
        self.notes.splice(..0, why_incomplete(run, project).into_iter().chain(incomplete));
        self.noting_skipped(project)
    }
}

/// `2 builds are incomplete; --verbose says why.`, if any is, and likewise for the apps that are not followed.
fn incomplete_builds(run: &Run, project: &Project) -> Option<String> {
    let unseen = || project.inventory.deployment.unseen();
    let apps: IndexSet<String> = unseen().map(|unseen| unseen.title()).collect();
    let counts =
        [(project.incomplete_builds().count(), "build", "incomplete"), (apps.len(), "app", "not followed")];
    let clauses =
        Vec::from_iter(counts.into_iter().filter(|(number, ..)| *number > 0).map(|(number, noun, state)| {
            format!("{} {} {state}", count(number, noun), if number == 1 { "is" } else { "are" })
        }));
    let hint = if run.options.verbose { "" } else { "; --verbose says why" };
    let config = config::FILE_NAME;
    let missing_line = unseen().find_map(|unseen| match &unseen.gap {
        Gap::Remote { url, is_here: true } | Gap::SourceMayBeHere(url) => {
            Some(format!(" If {url} is this repository, add `repository: {url}` to {config}."))
        }
        Gap::ClustersNotSeen => Some(format!(" Name the clusters with `deploy: {{NAME: []}}` in {config}.")),
        _ => None,
    });
    let missing_line = printable(&missing_line.unwrap_or_default()).into_owned();
    let has_missing = run.files.host().is_some_and(|host| !host.missing().is_empty());
    let gaps = project.incomplete_builds().flat_map(|build| &build.evaluation).flat_map(|own| &own.gaps);
    let mut reasons = gaps.map(|gap| gap.reason.clone()).chain(unseen().map(|unseen| unseen.gap.to_string()));
    let missing_line = match () {
        _ if reasons.any(|reason| reason == NO_HELM) => {
            format!(" Charts are not seen, since {NO_HELM}.{missing_line}")
        }
        _ if has_missing => format!(" `render fetch` would show more.{missing_line}"),
        _ => missing_line,
    };
    (!clauses.is_empty()).then(|| format!("{}{hint}.{missing_line}", clauses.join(", and ")))
}

/// With `--verbose`, a line for each thing that could not be evaluated.
fn why_incomplete(run: &Run, project: &Project) -> Vec<String> {
    let mut lines = Vec::new();
    if !run.options.verbose {
        return lines;
    }
    for build in project.incomplete_builds() {
        for gap in build.evaluation.iter().flat_map(|evaluation| &evaluation.gaps) {
            let place = run.sources.place(gap.span);
            lines.push(format!(
                "note: {} is incomplete: {} ({}:{})",
                build.name.with_cluster(),
                gap.reason,
                place.source.name,
                place.position().0
            ));
        }
    }
    let not_followed = project.inventory.deployment.unseen().map(|unseen| {
        let place = run.sources.place(unseen.span);
        let (file, line) = (&place.source.name, place.position().0);
        format!("note: {} is not followed: {} ({file}:{line})", unseen.title(), unseen.gap)
    });
    lines.extend(IndexSet::<String>::from_iter(not_followed));
    lines
}

/// Says why a run fails although it has no error.
fn note_on_denial(diagnostics: &[Diagnostic]) -> Option<String> {
    let is_denial =
        diagnostics.iter().any(Diagnostic::fails) && !diagnostics.iter().any(Diagnostic::is_error);
    is_denial.then(|| "error: stopped by warnings that are denied".into())
}

#[cfg(test)]
mod tests {
    use super::CATALOG;

    #[test]
    fn codes_are_unique_kebab_case_and_explained() {
        let rules = CATALOG.rules();
        assert!(rules.windows(2).all(|pair| pair[0].code != pair[1].code));
        for rule in rules {
            assert!(rule.code.split('-').all(|w| !w.is_empty() && w.bytes().all(|b| b.is_ascii_lowercase())));
            assert!(rule.summary().ends_with('.') && rule.doc[1].is_empty(), "{}", rule.code);
            assert!(!rule.explanation().is_empty(), "{}", rule.code);
        }
    }
}
