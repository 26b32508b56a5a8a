//! Code actions: the fix for a finding, a comment that ignores it, and all safe fixes at once.

use std::collections::HashMap;

use gen_lsp_types::{
    self as lsp, CodeAction, CodeActionKind, CodeActionParams, Range, TextEdit, WorkspaceEdit,
};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::document::Document;
use super::findings;
use super::workspace::{View, Workspace};
use crate::commands::fix::{self, Edit, Fix};
use crate::project::generated::stamp;
use crate::project::{Error, comments};
use crate::text::{Diagnostic, Source};

pub const QUICK_FIX: &str = "quickfix";
pub const FIX_ALL: &str = "source.fixAll.render";

/// Findings that get actions in one answer. Each comment is tried by parsing the file again.
const FINDINGS_ANSWERED: usize = 20;

/// `shown` are the findings that the editor has for the document.
pub fn at(
    workspace: &Workspace,
    document: &Document,
    shown: &[lsp::Diagnostic],
    params: &CodeActionParams,
) -> Result<Vec<CodeAction>, Error> {
    let is_wanted = |kind: &str| {
        let mut only = params.context.only.iter().flatten();
        params.context.only.is_none() || only.any(|wanted| kind.starts_with(wanted.as_str()))
    };
    let is_near = |finding: &lsp::Diagnostic| share_a_line(finding.range, params.range);
    // Some editors ask each time that the cursor moves.
    let has_near = shown.iter().any(is_near);
    let wants_all = is_wanted(FIX_ALL) && (has_near || params.context.only.is_some());
    let mut actions = Vec::new();
    if has_near && is_wanted(QUICK_FIX) {
        actions = workspace.view(document, |view| {
            let judged = findings::judge(view)?.into_iter().filter(|diagnostic| view.holds(diagnostic.span));
            let placed =
                judged.map(|diagnostic| (findings::finding(view, document, &diagnostic).1, diagnostic));
            let near = placed.filter(|(finding, _)| is_near(finding)).take(FINDINGS_ANSWERED);
            Ok(near.flat_map(|(finding, diagnostic)| for_finding(view, finding, &diagnostic)).collect())
        })?;
    }
    if wants_all && !shown.is_empty() {
        actions.extend(workspace.view(document, fix_all)?);
    }
    Ok(actions)
}

fn share_a_line(one: Range, other: Range) -> bool {
    one.start.line <= other.end.line && other.start.line <= one.end.line
}

fn for_finding(view: &View, finding: lsp::Diagnostic, diagnostic: &Diagnostic) -> Vec<CodeAction> {
    let is_certain = diagnostic.problem.remedy.as_ref().is_some_and(|remedy| remedy.is_certain);
    let fixes = [(fix::quick_fix(&view.run, diagnostic), is_certain), (ignore(view, diagnostic), false)];
    let offer = |(fix, is_preferred): (Option<Fix>, bool)| {
        let (diagnostics, is_preferred) = (Some(vec![finding.clone()]), Some(is_preferred));
        Some(CodeAction { diagnostics, is_preferred, ..action(view, QUICK_FIX, fix?)? })
    };
    fixes.into_iter().filter_map(offer).collect()
}

/// Only a denied error can be ignored, JSON has no comments, and a generated file would lose them.
fn ignore(view: &View, diagnostic: &Diagnostic) -> Option<Fix> {
    let (source, rule) = (view.run.sources.of(diagnostic.span), diagnostic.problem.rule);
    let is_json = view.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    if (diagnostic.is_error() && !diagnostic.context().is_denied)
        || is_json
        || source.text.starts_with(stamp::MARK)
    {
        return None;
    }
    let (span, text) = comments::silencing(&source, diagnostic.span, rule, view.run.catalog)?;
    Some(Fix { title: format!("Ignore `{}` here", rule.code), edits: vec![Edit { span, text }] })
}

fn action(view: &View, kind: &'static str, fix: Fix) -> Option<CodeAction> {
    let mut changes: HashMap<lsp::Uri, Vec<TextEdit>> = HashMap::new();
    for Edit { span, text } in fix.edits {
        let file = view.measure(span)?;
        let edit = TextEdit { range: file.ruler.range(span), new_text: text };
        changes.entry(file.uri.as_str().into()).or_default().push(edit);
    }
    Some(CodeAction {
        title: fix.title,
        kind: Some(CodeActionKind::new(kind)),
        edit: Some(WorkspaceEdit { changes: Some(changes), ..Default::default() }),
        ..Default::default()
    })
}

/// What `check --fix` would make of the document. Fixes are tried out together, so none is offered if they need
/// another file to change, unless that is a generated one.
fn fix_all(view: &View) -> Result<Option<CodeAction>, Error> {
    let mut files = fix::fix_all(&view.run, findings::scope(view))?.files;
    let is_generated = |text: String| text.starts_with(stamp::MARK);
    files.retain(|file| view.is_document(&file.path) || !file.old_text().is_none_or(is_generated));
    let [file] = &files[..] else { return Ok(None) };
    let (Some(old), Some(new), true) = (file.old_text(), file.new_text(), view.is_document(&file.path))
    else {
        return Ok(None);
    };
    let edits = changed_lines(&view.run.sources.add(view.run.files.name(&file.path), old), &new);
    Ok(action(view, FIX_ALL, Fix { title: "Apply all safe fixes in this file".into(), edits }))
}

/// Replacing the whole text would cost the user their cursor and their marks.
fn changed_lines(old: &Source, new: &str) -> Vec<Edit> {
    let [old_lines, new_lines] = [&old.text, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let (mut edits, mut start) = (Vec::new(), 0);
    for step in capture_diff_slices(Algorithm::Patience, &old_lines, &new_lines) {
        let end = start + old_lines[step.old_range()].iter().map(|line| line.len()).sum::<usize>();
        if step.tag() != DiffTag::Equal {
            edits.push(Edit { span: old.span(start..end), text: new_lines[step.new_range()].concat() });
        }
        start = end;
    }
    edits
}
