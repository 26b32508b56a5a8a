//! The lines that a diagnostic shows, cut short and made safe to print.
//!
//! Given a whole file, miette would search it from the start for each label, and print each line in full and raw.

use std::ops::Range;
use std::sync::Arc;

use miette::{LabeledSpan, MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};

use crate::text::{Place, Source, printable};

/// Bytes of a long line that are shown before the start of a mark, and from there on.
const BEFORE: usize = 100;
const AFTER: usize = 200;

/// A frame shows every line between its marks, so marks that are more lines apart get a frame each.
const LINES_APART: usize = 10;

/// A place to underline. Of a place that spans several lines, only the first is shown.
pub struct Mark {
    pub place: Place,
    pub label: Option<String>,
}

impl Mark {
    fn line_number(&self) -> usize {
        self.place.source.line_at(self.place.range.start).0
    }

    fn window(&self) -> Range<usize> {
        window(&self.place.source, self.place.range.start)
    }

    fn shares_a_frame_with(&self, other: &Mark) -> bool {
        if !Arc::ptr_eq(&self.place.source, &other.place.source) {
            return false;
        }
        match self.line_number().abs_diff(other.line_number()) {
            0 => self.place.range.start.abs_diff(other.place.range.start) <= BEFORE + AFTER,
            lines => lines <= LINES_APART,
        }
    }
}

/// The bytes around `offset` that are shown of its line.
fn window(source: &Source, offset: usize) -> Range<usize> {
    let (_, line) = source.line_at(offset);
    let offset = offset.min(line.end);
    source.text.ceil_char_boundary(offset.saturating_sub(BEFORE).max(line.start))
        ..source.text.floor_char_boundary((offset + AFTER).min(line.end))
}

/// The text of a few frames, which miette reads as its source.
#[derive(Default)]
pub struct Excerpts {
    text: String,
    frames: Vec<Frame>,
    /// Each with the line and column that it has in its file.
    labels: Vec<(LabeledSpan, (usize, usize))>,
}

struct Frame {
    file: String,
    first_line: usize,
    /// Its part of [`Excerpts::text`].
    range: Range<usize>,
}

impl Excerpts {
    pub fn new(main: Mark, other: Option<Mark>) -> Self {
        let mut excerpts = Self::default();
        match &other {
            None => excerpts.add_frame(&[&main], &main),
            Some(other) if main.shares_a_frame_with(other) => excerpts.add_frame(&[&main, other], &main),
            Some(other) => {
                excerpts.add_frame(&[&main], &main);
                excerpts.add_frame(&[other], other);
            }
        }
        excerpts
    }

    pub fn labels(&self) -> impl Iterator<Item = LabeledSpan> {
        self.labels.iter().map(|(label, _)| label.clone())
    }

    /// The frame's title gives the position of `main`, which is one of `marks`.
    pub fn add_frame(&mut self, marks: &[&Mark], main: &Mark) {
        let source = &main.place.source;
        let first = marks.iter().map(|mark| mark.place.range.start).min().unwrap_or_default();
        let last_line = marks.iter().map(|mark| mark.line_number()).max().unwrap_or_default();
        let (first_line, mut line) = source.line_at(first);
        let start = self.text.len();
        for number in first_line..=last_line {
            let on_line: Vec<&Mark> =
                marks.iter().copied().filter(|mark| mark.line_number() == number).collect();
            self.add_line(line.clone(), &on_line, main);
            let line_break = if source.text[line.end..].starts_with("\r\n") { 2 } else { 1 };
            line = source.line_at(line.end + line_break).1;
        }
        let file = printable(&source.name).into_owned();
        self.frames.push(Frame { file, first_line, range: start..self.text.len() });
    }

    fn add_line(&mut self, line: Range<usize>, marks: &[&Mark], main: &Mark) {
        let source = &main.place.source;
        let shown = marks
            .iter()
            .map(|mark| mark.window())
            .reduce(|one, other| one.start.min(other.start)..one.end.max(other.end))
            .unwrap_or_else(|| window(source, line.start));
        let shown_up_to = |end: usize| {
            let raw = &source.text[shown.start..source.text.floor_char_boundary(end.min(shown.end))];
            printable(&raw.replace('\t', "    ")).into_owned()
        };
        if shown.start > line.start {
            self.text.push('…');
        }
        let offset = self.text.len();
        self.text += &shown_up_to(shown.end);
        for mark in marks {
            let Range { start, end } = mark.place.range;
            let mut span = offset + shown_up_to(start).len()..offset + shown_up_to(end.max(start)).len();
            // A mark at the end of a line needs something to stand under.
            if start >= line.end {
                self.text.push(' ');
                span.end += 1;
            }
            let label = mark.label.as_deref().map(|label| printable(label).into_owned());
            let label = if std::ptr::eq(*mark, main) {
                LabeledSpan::new_primary_with_span(label, span)
            } else {
                LabeledSpan::new_with_span(label, span)
            };
            self.labels.push((label, mark.place.position()));
        }
        if shown.end < line.end {
            self.text.push('…');
        }
        self.text.push('\n');
    }
}

impl SourceCode for Excerpts {
    /// miette asks for a span with lines around it to draw a frame, and for a label alone to name its position.
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        lines_before: usize,
        _lines_after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let asked = span.offset()..span.offset() + span.len();
        let frame = self
            .frames
            .iter()
            .find(|frame| frame.range.contains(&asked.start) && frame.range.contains(&asked.end))
            .ok_or(MietteError::OutOfBounds)?;
        let (range, (line, column)) = match self.labels.iter().find(|(label, _)| label.inner() == span) {
            Some((_, position)) if lines_before == 0 => (asked, *position),
            _ => (frame.range.clone(), (frame.first_line, 1)),
        };
        let text = &self.text[range.clone()];
        Ok(Box::new(MietteSpanContents::new_named(
            frame.file.clone(),
            text.as_bytes(),
            range.into(),
            line - 1,
            column - 1,
            text.lines().count(),
        )))
    }
}
