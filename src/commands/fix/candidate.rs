//! The fixes that `--fix` may make: those that are certain, in files that are the user's to change.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;

use super::blame::Origin;
use super::edits;
use super::layout::Layouts;
use super::survey::{Survey, regeneration};
use super::writable::Writable;
use crate::text::files::Files;
use crate::text::remedy::Regeneration;
use crate::text::{Action, Diagnostic, Source};

pub struct Candidate {
    pub change: Change,
    /// "spec.yaml:3: Replace `prots` with `ports`".
    pub line: String,
    pub origin: Origin,
}

pub enum Change {
    Text(Replacement),
    Output(Arc<Regeneration>),
}

impl Candidate {
    /// `web.yaml alone: it is read-only`, if one of its files may not be changed.
    pub fn obstacle(&self, writable: &Writable) -> Option<String> {
        let shown = |path: &Path| path.strip_prefix(".").unwrap_or(path).display().to_string();
        let (whole, paths) = match &self.change {
            Change::Text(Replacement { source, .. }) => {
                (Path::new(&source.name), vec![Path::new(&source.name)])
            }
            Change::Output(stale) => (&*stale.output, stale.files.iter().map(|(path, _)| &**path).collect()),
        };
        let (path, why) = paths.into_iter().find_map(|path| Some((path, writable.obstacle(path)?)))?;
        let subject = if path == whole { "it".into() } else { shown(path) };
        Some(format!("{} alone: {subject} {why}", shown(whole)))
    }
}

pub struct Replacement {
    pub source: Arc<Source>,
    pub range: Range<usize>,
    pub text: String,
}

/// The fixes to what people wrote, for some of a survey's findings.
pub fn in_text(files: &dyn Files, survey: &Survey, findings: &[Diagnostic]) -> Vec<Candidate> {
    let mut layouts = Layouts::default();
    let mut seen = HashSet::default();
    let mut candidates = Vec::new();
    for finding in findings {
        let Some(remedy) = finding.problem.remedy.as_deref() else { continue };
        if !remedy.is_certain || matches!(remedy.action, Action::Regenerate(_)) {
            continue;
        }
        let Some(mut fix) = edits::of(&survey.sources, finding, &mut layouts) else { continue };
        let Some(edit) = fix.edits.pop() else { continue };
        let place = survey.sources.place(edit.span);
        let path = Path::new(&place.source.name);
        // One file can be among the sources twice, as a loose file and in a build.
        if survey.config.excludes(files, path) || !seen.insert((files.resolve(path), place.range.start)) {
            continue;
        }
        candidates.push(Candidate {
            line: format!("{}:{}: {}", place.source.name, place.position().0, fix.title),
            origin: Origin::of_edit(finding, edit.span, &survey.sources, &mut layouts),
            change: Change::Text(Replacement { source: place.source, range: place.range, text: edit.text }),
        });
    }
    candidates
}

/// One for each generated file or tree that is stale.
pub fn in_outputs(files: &dyn Files, survey: &Survey, findings: &[Diagnostic]) -> Vec<Candidate> {
    let mut seen = HashSet::default();
    let stale = findings.iter().filter_map(regeneration).filter(|stale| seen.insert(&stale.output));
    let candidate = |stale: &Arc<Regeneration>| Candidate {
        line: format!("{}: Generate it again", stale.output.display()),
        origin: Origin::of_output(&stale.output),
        change: Change::Output(Arc::clone(stale)),
    };
    let is_excluded =
        |stale: &Regeneration| stale.files.iter().any(|(path, _)| survey.config.excludes(files, path));
    stale
        .filter(|stale| !stale.files.is_empty() && stays_inside(files, stale) && !is_excluded(stale))
        .map(candidate)
        .collect()
}

/// A link in a generated tree could lead to any file.
fn stays_inside(files: &dyn Files, stale: &Regeneration) -> bool {
    let root = files.resolve(&stale.output);
    stale.files.iter().all(|(path, _)| files.resolve(path).starts_with(&root))
}
