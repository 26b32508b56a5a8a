//! Diagnostics for people: a heading, and under it what miette draws of the lines, their labels and the help.

mod excerpt;

use miette::{GraphicalReportHandler, GraphicalTheme, MietteDiagnostic, Report};

use crate::text::{Diagnostic, Group, Sources, count, limits, printable};
use excerpt::{Excerpts, Mark};

/// Characters of a Service's name that a label shows. A name that is far too long is a mistake to report too.
const NAME_SHOWN: usize = 200;

pub fn show(diagnostics: &[Diagnostic], sources: &Sources, color: bool) -> String {
    let mut shown = Vec::from_iter(diagnostics);
    if shown.len() > limits::DIAGNOSTICS_SHOWN {
        // What is cut must matter least: errors go first, then denied warnings, and advice goes last.
        shown.sort_by_key(|one| (!one.is_error(), !one.fails(), one.problem.group() == Some(Group::Advice)));
        shown.truncate(limits::DIAGNOSTICS_SHOWN);
    }
    let mut text: String =
        shown.into_iter().map(|diagnostic| one(diagnostic, sources, color) + "\n").collect();
    let hidden = diagnostics.len().saturating_sub(limits::DIAGNOSTICS_SHOWN);
    if hidden > 0 {
        text += &format!(
            "… and {hidden} more, past the limit of {}; `render check -o json` lists them all\n",
            limits::DIAGNOSTICS_SHOWN
        );
    }
    text
}

pub fn one(diagnostic: &Diagnostic, sources: &Sources, color: bool) -> String {
    let problem = &diagnostic.problem;
    let mut main = Mark { place: sources.place(diagnostic.span), label: label(diagnostic) };
    let mut template = None;
    if let Some((span, line)) = diagnostic.context().rendered.zip(diagnostic.rendered_line(sources)) {
        let (place, gives) = (sources.place(span), format!("gives `{line}`"));
        if place == main.place || sources.of(span).derivation.as_ref().is_some_and(|one| one.is_foreign()) {
            main.label = Some(main.label.map_or(gives.clone(), |label| format!("{label} {gives}")));
        } else {
            template = Some(Mark { place, label: Some(gives) });
        }
    }
    let other = match &diagnostic.other {
        Some((span, label)) if *span != diagnostic.span => {
            Some(Mark { place: sources.place(*span), label: Some(label.clone()) })
        }
        _ => None,
    };
    let mut excerpts = Excerpts::new(main, other);
    template.iter().for_each(|mark| excerpts.add_frame(&[mark], mark));
    let report = MietteDiagnostic::new("").with_labels(excerpts.labels()).with_help(printable(&problem.help));
    let report = Report::new(report).with_source_code(excerpts);

    let theme = if color { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let style = if diagnostic.is_error() { theme.styles.error } else { theme.styles.warning };
    let style = if color { style.bold() } else { style };
    // The heading has the form of rustc's, which editors and CI logs know. It stands where miette's message would.
    let kind = format!("{}[{}]", problem.severity.name(), problem.rule.code);
    let mut text = format!("{}: {}", style.style(kind), printable(&problem.message));
    let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false);
    // Writing to a string cannot fail, and every label lies in an excerpt.
    handler.render_report(&mut text, report.as_ref()).unwrap_or_default();
    text
}

/// `shop/web and 2 more Services (environment dev)`.
fn label(diagnostic: &Diagnostic) -> Option<String> {
    let context = diagnostic.context();
    let mut parts: Vec<String> = Vec::new();
    if let Some(service) = &context.service {
        parts.push(service.chars().take(NAME_SHOWN).collect());
    }
    if context.more_services > 0 {
        parts.push(format!("and {}", count(context.more_services, "more Service")));
    }
    if let Some(note) = diagnostic.build_note() {
        parts.push(format!("({note})"));
    }
    if parts.is_empty() { None } else { Some(parts.join(" ")) }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;
    use crate::kube::decode::WRONG_TYPE;

    /// A diagnostic at `main` of the first text, with another label at `other` of the last.
    fn drawn(texts: &[&str], main: Range<usize>, other: Range<usize>) -> String {
        let sources = Sources::default();
        let files: Vec<_> =
            ["a", "b"].iter().zip(texts).map(|(name, text)| sources.add(*name, *text)).collect();
        let diagnostic = WRONG_TYPE.says("wrong", "mend it").at(files[0].span(main)).about("here".into());
        one(&diagnostic.beside(files[files.len() - 1].span(other), "there"), &sources, false)
    }

    fn frames(drawn: &str) -> Vec<&str> {
        drawn.lines().filter_map(|line| line.trim().strip_prefix("╭─")).collect()
    }

    #[test]
    fn labels_that_are_near_share_a_frame_which_names_the_main_one() {
        let expected = "\
error[wrong-type]: wrong
   ╭─[a:3:6]
 1 │ one: 1
   · ─┬─
   ·  ╰── there
 2 │ \\u{1b}[2J
 3 │     two: 2
   ·         ─┬
   ·          ╰── here
   ╰────
  help: mend it
";
        assert_eq!(drawn(&["one: 1\r\n\x1b[2J\r\ttwo: 2\n"], 18..20, 0..3), expected);
    }

    #[test]
    fn a_label_far_away_or_in_another_file_gets_a_frame_after_the_main_one() {
        let lines = drawn(&[&"a\n".repeat(100_000)], 199_998..199_999, 0..1);
        assert_eq!(frames(&lines), ["[a:100000:1]", "[a:1:1]"]);
        let one_line = drawn(&[&"a".repeat(100_000)], 0..50_000, 90_000..90_001);
        assert_eq!(frames(&one_line), ["[a:1:1]", "[a:1:90001]"]);
        assert!(lines.len() < 3000 && one_line.len() < 3000);
        assert_eq!(frames(&drawn(&["a", "b"], 0..1, 0..1)), ["[a:1:1]", "[b:1:1]"]);
    }

    #[test]
    fn any_two_places_are_drawn_short_and_printable_with_both_labels() {
        let long = "é".repeat(400);
        let pieces = ["a", " ", "\t", "\n", "\r\n", "\r", "\x1b", "\u{202e}", "語", "\u{301}", &long];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let text: String =
                (0..random.usize(..30)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let [main, other] = [(); 2].map(|()| {
                let start = text.floor_char_boundary(random.usize(..=text.len()));
                start..text.floor_char_boundary(start + random.usize(..5).pow(5))
            });
            let drawn = drawn(&[&text], main.clone(), other.clone());
            let labels = drawn.lines().filter(|line| line.ends_with("here")).count();
            assert_eq!(labels, if main == other { 1 } else { 2 }, "{text:?} {main:?} {other:?}\n{drawn}");
            assert!(drawn.ends_with("  help: mend it\n"), "{drawn}");
            assert!(drawn.split('\n').all(|line| printable(line) == line && line.len() < 2500), "{drawn}");
        }
    }
}
