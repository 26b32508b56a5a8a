//! Runs `render report`.

use std::path::PathBuf;

use super::snippet::Snippet;
use super::{Report, html, markdown, table};
use crate::commands::Answer;
use crate::graph::ways::Ways;
use crate::project::output::json;
use crate::project::{Error, Request, Run};
use crate::text::{Diagnostic, Severity};

#[derive(Clone, Copy)]
pub enum Format {
    Table { width: usize },
    Json,
    Markdown,
    Html,
}

pub fn run(run: &Run, paths: &[PathBuf], format: Format) -> Result<Answer, Error> {
    let mut project = run.project(Request::deployed(paths, run.options.environment.as_deref()))?;
    let mut diagnostics = std::mem::take(&mut project.diagnostics);
    // A report deploys nothing, and is the place to see what a lost protection leaves open.
    for lost in diagnostics.iter_mut().filter(|one| one.problem.severity == Severity::Unprotected) {
        lost.problem.severity = Severity::Warning;
    }
    let followed = project.graph().and_then(|graph| Ok((Ways::of(&graph)?, graph)));
    let followed = followed.map_err(|too_many| diagnostics.push(too_many)).ok();
    // Other warnings are `check`'s business, unless they are to fail the run.
    let is_shown = |one: &Diagnostic| one.fails() || one.problem.rule.is_unprotected;
    let (shown, warnings): (Vec<_>, Vec<_>) = run.verdict(diagnostics).into_iter().partition(is_shown);
    let mut answer = Answer::showing(shown).noting_gaps(run, &project);
    if !warnings.is_empty() && !answer.fails {
        answer.notes.push("note: `render check` has warnings on these inputs.".into());
    }
    if let Some((ways, graph)) = &followed
        && !answer.fails
    {
        let report = Report::new(run, paths, &project, graph, ways);
        answer.output = vec![match format {
            Format::Table { width } => table::of(&report, width),
            Format::Markdown => markdown::of(&report),
            Format::Html => html::of(&report),
            Format::Json => {
                let unsaid =
                    report.unseen.iter().filter(|unseen| !unseen.is_noted && !unseen.items.is_empty());
                answer.notes.extend(unsaid.map(|unseen| format!("note: {}", unseen.sentence())));
                if let Some(Snippet { advice, lines }) = &report.snippet {
                    answer.notes.push(format!("note: {advice}"));
                    answer.notes.extend_from_slice(lines);
                }
                report.rows.iter().map(json::line).chain(report.other_ends.iter().map(json::line)).collect()
            }
        }];
        run.discard(report);
    }
    run.discard(followed);
    run.discard(project);
    Ok(answer)
}
