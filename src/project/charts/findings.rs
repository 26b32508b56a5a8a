//! Moves a finding from the text that a chart gave, or that was fetched, to the line that the user can change.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use crate::kube::schema::MISSING_FIELD;
use crate::parallel;
use crate::project::Run;
use crate::text::{Diagnostic, Group, Span, quoted};

/// Where a span of a finding is shown.
struct End {
    span: Span,
    /// It lies in something that was fetched, and no value of the user's is known to give it.
    is_foreign: bool,
}

/// Leaves out the advice on what is not the user's to mend, and what only follows from a value that is yet to be given.
pub fn settle(run: &Run, diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let is_made = |span: Span| run.sources.of(span).derivation.is_some() || is_fetched(run, span);
    let has_work =
        |one: &Diagnostic| is_made(one.span) || one.other.as_ref().is_some_and(|(span, _)| is_made(*span));
    let open = Vec::from_iter(diagnostics.iter().enumerate().filter(|(_, one)| has_work(one)));
    let settled = parallel::map(&open, |(position, one)| (*position, settled(run, (*one).clone())));
    let mut settled = settled.into_iter().peekable();
    let in_place =
        |(position, one)| settled.next_if(|(at, _)| *at == position).map_or(Some(one), |(_, moved)| moved);
    diagnostics.into_iter().enumerate().filter_map(in_place).collect()
}

pub fn is_fetched(run: &Run, span: Span) -> bool {
    run.files.fetched_around(Path::new(&run.sources.of(span).name)).is_some()
}

/// The user's entry that asks for the fetched text at `span`. Of several, that is the one nearest to the finding's build,
/// and then the one whose path comes nearest to the text's.
fn naming_entry(run: &Run, mut span: Span, finding: &Diagnostic) -> Span {
    let path_of = |span: Span| run.files.absolute(Path::new(&run.sources.place(span).source.name));
    let in_common =
        |one: &Path, other: &Path| one.iter().zip(other).take_while(|(one, other)| one == other).count();
    let build =
        finding.context().builds.first().map(|build| run.files.absolute(&build.location)).unwrap_or_default();
    let mut names = run.sources.fetched_names();
    // One base may ask for another.
    while let Some(top) = run.files.fetched_around(&path_of(span)) {
        let file = path_of(span);
        let rank = |(path, entry): &(PathBuf, Span)| {
            let holder = path_of(*entry);
            (
                Reverse((!holder.starts_with(&top), in_common(&holder, &build), in_common(path, &file))),
                run.sources.place(*entry),
            )
        };
        let Some((_, entry)) = names.extract_if(.., |(path, _)| path.starts_with(&top)).min_by_key(rank)
        else {
            break;
        };
        span = entry;
    }
    span
}

/// With `wants_value`, a value is looked for even if the template is the user's.
fn end(run: &Run, span: Span, wants_value: bool) -> End {
    let text = run.sources.of(span);
    let Some(derivation) = &text.derivation else { return End { span, is_foreign: is_fetched(run, span) } };
    let host = run.files.host().filter(|_| wants_value || derivation.is_foreign());
    match host.and_then(|host| derivation.value(host, &text, span)) {
        // An Application that gives the value may come from a chart itself.
        Some(value) => end(run, value, wants_value),
        None => End { span: run.sources.written(span), is_foreign: derivation.is_foreign() },
    }
}

fn settled(run: &Run, mut one: Diagnostic) -> Option<Diagnostic> {
    let text = run.sources.of(one.span);
    if let Some(derivation) = &text.derivation {
        let rest = &text.text[text.line_at(text.range(one.span).start).1.start..];
        if derivation.is_guess() && (lacks_value(rest) || misses_empty_key(&one, rest)) {
            return None;
        }
        let context = (one.span, derivation.owner());
        (one.context_mut().rendered, one.context_mut().object_span) = (Some(context.0), Some(context.1));
    }
    let main = end(run, one.span, true);
    let other = one.other.as_ref().map(|(span, _)| end(run, *span, false));
    if one.problem.group() == Some(Group::Advice)
        && main.is_foreign
        && other.as_ref().is_none_or(|end| end.is_foreign)
    {
        return None;
    }
    // A template is no YAML to edit, a value may feed other fields too, and the cache is not the user's.
    if main.span != one.span || main.is_foreign {
        one.problem.remedy = None;
    }
    if is_fetched(run, main.span) {
        one.context_mut().rendered.get_or_insert(main.span);
    }
    one.span = naming_entry(run, main.span, &one);
    let other = other.map(|end| naming_entry(run, end.span, &one));
    one.other = one.other.zip(other).map(|((_, label), span)| (span, label));
    Some(one)
}

/// Whether the field that an object lacks is in the rest of its rendered text, with nothing in it.
fn misses_empty_key(finding: &Diagnostic, rest: &str) -> bool {
    if *finding.problem.rule != MISSING_FIELD {
        return false;
    }
    let object = rest.split("\n---").next().unwrap_or_default();
    let is_wanted = |key: &str| finding.problem.message.contains(&quoted(key));
    object.match_indices('\n').map(|(at, _)| &object[at + 1..]).any(|from| {
        let key = from.lines().next().and_then(|line| line.trim().strip_suffix(':'));
        key.is_some_and(is_wanted) && lacks_value(from)
    })
}

/// Whether the first line of a rendered text shows that a value was empty, as `host: ""` or `host: api.` do.
fn lacks_value(text: &str) -> bool {
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    let (line, next) = (lines.next().unwrap_or_default(), lines.next().unwrap_or_default());
    let column = |line: &str| line.len() - line.trim_start_matches([' ', '-']).len();
    let dash = next.find('-').filter(|&at| at < column(next));
    if line.trim_end().ends_with(':') && dash.map_or(column(next), |at| at + 1) > column(line) {
        return false;
    }
    let line = line.trim().trim_start_matches("- ");
    let value = line.split_once(": ").map_or(line, |(_, value)| value).trim().trim_matches(['"', '\'']);
    matches!(value, "" | "-" | "null")
        || value.ends_with([':', '.', '-'])
        || value.starts_with(['.', '-'])
        || value.contains("<no value>")
        || value.contains("<nil>")
}

#[cfg(test)]
mod tests {
    use super::lacks_value;

    #[test]
    fn an_empty_value_is_told_from_a_key_with_a_block() {
        let lacking =
            ["  - host: \"\"", "host: api.", "name: -db", "  port: \n  name: a", "  - name:\n  - name: b"];
        assert!(lacking.into_iter().all(lacks_value));
        assert!(!["port: 80", "  labels:\n    a: b", "  ports:\n  - port: 80"].into_iter().any(lacks_value));
    }
}
