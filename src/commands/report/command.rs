//! Runs `render report`.

use std::path::PathBuf;

use super::{Report, html, markdown, table};
use crate::commands::Answer;
use crate::graph::ways::Ways;
use crate::project::output::json;
use crate::project::{Error, Request, Run};
use crate::text::Severity;

#[derive(Clone, Copy)]
pub enum Format {
    Table,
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
    let mut answer = Answer::of(run, diagnostics).noting_gaps(run, &project);
    if let Some((ways, graph)) = &followed
        && !answer.fails
    {
        let report = Report::new(run, paths, &project, graph, ways);
        answer.output = vec![match format {
            Format::Table => table::of(&report),
            Format::Markdown => markdown::of(&report),
            Format::Html => html::of(&report),
            Format::Json => {
                let unsaid =
                    report.unseen.iter().filter(|unseen| !unseen.is_noted && !unseen.items.is_empty());
                answer.notes.extend(unsaid.map(|unseen| format!("note: {}", unseen.sentence())));
                report.rows.iter().map(json::line).chain(report.other_ends.iter().map(json::line)).collect()
            }
        }];
        run.discard(report);
    }
    run.discard(followed);
    run.discard(project);
    Ok(answer)
}
