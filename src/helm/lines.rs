//! Finds the line of a template that gave a rendered line. Helm does not say.
//!
//! A template's line can be the one if the same keys lead to it, and its text fits with anything in the place of each
//! `{{ }}`. Where none fits, or several fit equally well, the answer is the line of the key above.

use std::ops::Range;

use crate::text::{Source, Span};

/// Lines before and after that are compared, to tell between several that fit.
const NEIGHBOURS: usize = 30;
/// Stands for a `{{ }}`.
const ACTION: char = '\0';

struct Line {
    /// Its bytes, without indentation, dashes and comment.
    range: Range<usize>,
    pattern: String,
    /// The position of the line with the key above it.
    parent: Option<usize>,
    /// Which document of the file it is in.
    document: usize,
}

/// `text` with each byte of a `{{ }}` made an [`ACTION`], but for line breaks.
fn masked(text: &str) -> String {
    let (mut masked, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((start, length)) = rest.find("{{").and_then(|at| Some((at, rest[at..].find("}}")? + 2))) {
        masked += &rest[..start];
        masked.extend(
            rest[start..start + length].bytes().map(|byte| if byte == b'\n' { '\n' } else { ACTION }),
        );
        rest = &rest[start + length..];
    }
    masked + rest
}

/// The lines that have text of their own.
fn lines(text: &str) -> Vec<Line> {
    let (mut lines, mut open, mut start, mut document) = (Vec::new(), Vec::<(usize, usize)>::new(), 0, 0);
    for whole in text.split_inclusive('\n') {
        let content = whole.trim_start_matches([' ', '-']);
        let column = whole.len() - content.len();
        let content = content.split(" #").next().unwrap_or(content).trim_end();
        if whole.starts_with("---") {
            (document, open) = (document + 1, Vec::new());
        } else if !content.starts_with('#')
            && (content.chars().any(|one| one != ACTION && one != ' ')
                || (whole[..column].contains('-') && !content.is_empty()))
        {
            open.truncate(open.partition_point(|&(own, _)| own < column));
            let parent = open.last().map(|&(_, position)| position);
            open.push((column, lines.len()));
            lines.push(Line {
                range: start + column..start + column + content.len(),
                pattern: content.into(),
                parent,
                document,
            });
        }
        start += whole.len();
    }
    lines
}

fn fits(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split(ACTION).map(str::trim);
    let Some(mut rest) = pieces.next().and_then(|first| text.strip_prefix(first)) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    for piece in pieces {
        let Some(at) = rest.find(piece) else { return false };
        rest = &rest[at + piece.len()..];
    }
    rest.ends_with(last)
}

struct Both {
    template: Vec<Line>,
    rendered: Vec<Line>,
}

impl Both {
    fn fits(&self, written: usize, given: usize) -> bool {
        let (written, given) = (self.template.get(written), self.rendered.get(given));
        written.zip(given).is_some_and(|(written, given)| fits(&written.pattern, &given.pattern))
    }

    fn fits_with_parents(&self, written: usize, given: usize) -> bool {
        let (mut written, mut given) = (Some(written), Some(given));
        while let Some((own, other)) = written.zip(given).filter(|&(own, other)| self.fits(own, other)) {
            (written, given) = (self.template[own].parent, self.rendered[other].parent);
        }
        written.is_none() && given.is_none()
    }

    /// How many lines around both fit as well.
    fn likeness(&self, written: usize, given: usize) -> usize {
        let before =
            (1..=NEIGHBOURS.min(written).min(given)).take_while(|by| self.fits(written - by, given - by));
        before.count() + (1..=NEIGHBOURS).take_while(|by| self.fits(written + by, given + by)).count()
    }

    fn source_of(&self, given: usize) -> Option<usize> {
        let is_kind = |line: &Line| line.parent.is_none() && line.pattern.starts_with("kind:");
        let kind = self.rendered.iter().find(|line| is_kind(line)).map_or("", |line| &line.pattern);
        let mut is_of_kind = foldhash::HashMap::default();
        for line in self.template.iter().filter(|line| is_kind(line)) {
            *is_of_kind.entry(line.document).or_insert(false) |= fits(&line.pattern, kind);
        }
        let fitting = (0..self.template.len()).filter(|&written| {
            is_of_kind.get(&self.template[written].document) != Some(&false)
                && self.fits_with_parents(written, given)
        });
        let mut ranked = Vec::from_iter(fitting.map(|written| (self.likeness(written, given), written)));
        ranked.sort_unstable();
        let (likeness, best) = ranked.pop()?;
        ranked.last().is_none_or(|next| next.0 < likeness).then_some(best)
    }
}

/// Where `template` has what `span` covers in `rendered`. It is the template's start if no line is found.
pub fn written(template: &Source, rendered: &Source, span: Span) -> Span {
    let both = Both { template: lines(&masked(&template.text)), rendered: lines(&rendered.text) };
    let offset = rendered.range(span).start;
    let own = Some(both.rendered.partition_point(|line| line.range.end < offset))
        .filter(|&at| at < both.rendered.len());
    let mut upwards = std::iter::successors(own, |&given| both.rendered[given].parent);
    let Some((given, written)) = upwards.find_map(|given| Some((given, both.source_of(given)?))) else {
        return template.span(0..0);
    };
    let Line { range, pattern, .. } = &both.template[written];
    let is_value = Some(given) == own && offset > both.rendered[given].range.start;
    template.span(match pattern.split_once(": ") {
        Some((_, value)) if is_value => range.end - value.trim_start().len()..range.end,
        Some((key, _)) => range.start..range.start + key.len(),
        None => range.clone(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEMPLATE: &str = "\
kind: Deployment
spec:
  ports:
  - port: {{ .Values.a }}
---
{{- /* port: 1
*/}}
kind: Service
spec:
  selector:
    {{- include \"labels\" . | nindent 4 }}
  ports:
  - name: web
    port: {{ .Values.web }} # é
  {{- if .Values.on }}
  - name: metrics
    port: {{ .Values.metrics }}
  {{- end }}
  {{- if .Values.b }}
  type: {{ .Values.b }}
  {{- else }}
  type: {{ .Values.c }}
  {{- end }}
";

    #[test]
    fn a_line_is_found_by_its_keys_and_neighbours_or_else_the_key_above_is() {
        let template = Source::detached(TEMPLATE);
        let rendered = Source::detached(
            "kind: Service\nspec:\n  selector:\n    app: x\n  ports:\n  - name: web\n    port: 80\n  - name: metrics\n    port: 90\n  extra: 1\n  type: T\n",
        );
        let found = |word: &str| {
            let at = rendered.text.find(word).unwrap();
            let span = written(&template, &rendered, rendered.span(at..at + word.len()));
            (template.position(span.start as usize).0, template.slice(span))
        };
        assert_eq!(found("80"), (14, "{{ .Values.web }}"));
        assert_eq!(found("90"), (17, "{{ .Values.metrics }}"));
        assert_eq!(found("name: metrics"), (16, "name"));
        assert_eq!(found("x"), (10, "selector:"));
        assert_eq!(found("T"), (9, "spec:"));
    }
}
