//! What `render check --changed` would say of an open file, in the protocol's form.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gen_lsp_types::{self as lsp, Code, DiagnosticRelatedInformation, DiagnosticSeverity, Location, Message};

use super::cursor;
use super::document::Document;
use super::workspace::View;
use crate::commands::check::{self, Scope};
use crate::project::generated::verify::STALE_OUTPUT;
use crate::project::{Error, config};
use crate::text::Diagnostic;

/// By the URI of the file that they lie in.
pub type Findings = BTreeMap<String, Vec<lsp::Diagnostic>>;

pub fn scope<'v>(view: &'v View) -> Scope<'v> {
    Scope { paths: std::slice::from_ref(&view.path), reading: view.reading(), together: false, since: None }
}

pub fn judge(view: &View) -> Result<Vec<Diagnostic>, Error> {
    judge_paths(view, std::slice::from_ref(&view.path))
}

fn judge_paths(view: &View, paths: &[PathBuf]) -> Result<Vec<Diagnostic>, Error> {
    // For a changed config the hook checks the whole repository, which is too much for each keystroke.
    if view.path.ends_with(config::FILE_NAME) {
        return Ok(view.run.verdict(Vec::new()));
    }
    let (_, mut diagnostics) = check::judge(&view.run, Scope { paths, ..scope(view) })?;
    // Nothing can be generated from text that is not saved, so until then there is nothing to do about it.
    let is_stale = |diagnostic: &Diagnostic| *diagnostic.problem.rule == STALE_OUTPUT;
    if diagnostics.iter().any(is_stale) && !view.is_saved() {
        let files = view.run.files;
        let judged = Vec::from_iter(paths.iter().map(|path| files.resolve(path)));
        let file_of =
            |diagnostic: &Diagnostic| files.resolve(Path::new(&view.run.sources.of(diagnostic.span).name));
        diagnostics.retain(|diagnostic| !is_stale(diagnostic) || judged.contains(&file_of(diagnostic)));
    }
    Ok(diagnostics)
}

/// Whether one run can judge the document together with others in its folder, which that run reads anyway.
pub fn can_share_a_run(document: &Document) -> bool {
    !document.path.ends_with(config::FILE_NAME) && !cursor::is_half_typed_spec(&document.path, &document.text)
}

/// The findings of each of `documents`, from one run. They lie in one folder, and the view is the first one's.
pub fn of(view: &View, documents: &[&Document]) -> Result<Vec<Findings>, Error> {
    let path = |document: &&Document| view.path.with_file_name(document.path.file_name().unwrap_or_default());
    let mut elsewhere = Findings::new();
    for diagnostic in judge_paths(view, &Vec::from_iter(documents.iter().map(path)))? {
        let (uri, finding) = finding(view, documents[0], &diagnostic);
        elsewhere.entry(uri).or_default().push(finding);
    }
    let own = Vec::from_iter(documents.iter().map(|document| elsewhere.remove_entry(&document.uri)));
    Ok(own.into_iter().map(|own| elsewhere.clone().into_iter().chain(own).collect()).collect())
}

/// With the URI of its file. One that has no place goes to the start of the document.
pub fn finding(view: &View, document: &Document, diagnostic: &Diagnostic) -> (String, lsp::Diagnostic) {
    let at_start = || Location { uri: document.uri.as_str().into(), range: Default::default() };
    let Location { uri, range } = view.location(diagnostic.span).unwrap_or_else(at_start);
    let other = diagnostic.other.as_ref().and_then(|(span, label)| {
        Some(vec![DiagnosticRelatedInformation { location: view.location(*span)?, message: label.clone() }])
    });
    let finding = lsp::Diagnostic {
        range,
        severity: Some(if diagnostic.fails() {
            DiagnosticSeverity::Error
        } else {
            DiagnosticSeverity::Warning
        }),
        code: Some(Code::String(diagnostic.problem.rule.code.into())),
        source: Some("render".into()),
        message: Message::String(format!("{}\nhelp: {}", diagnostic.full_message(), diagnostic.problem.help)),
        related_information: other,
        ..Default::default()
    };
    (uri.0, finding)
}

/// Says that the document could not be checked, so that it does not look as if it had passed.
pub fn unjudged(document: &Document, reason: &str) -> Findings {
    let notice = lsp::Diagnostic {
        severity: Some(DiagnosticSeverity::Information),
        source: Some("render".into()),
        message: Message::String(format!("this file is not checked: {reason}")),
        ..Default::default()
    };
    Findings::from([(document.uri.clone(), vec![notice])])
}
