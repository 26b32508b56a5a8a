//! Finds YAML that is valid, and that the parser in kubectl and kustomize refuses or reads as something else.
//! That parser descends from libyaml, and predates YAML 1.2.

use std::ops::Range;

use granit_parser::{ScalarStyle, Scanner, StrInput, Token, TokenType};
use memchr::memmem;

use super::anchors::may_define;
use super::build::parser_options;
use super::scalar::{self, Reading};
use crate::text::bytes::ByteSet;
use crate::text::{Diagnostic, Rule, Span, quoted};
use Effect::{BreaksCutting, Misread, Refused};

static ANCHOR_NAME: ByteSet = ByteSet::alphanumeric_and("-_");
/// YAML 1.1 breaks a line at each of these.
const OLD_LINE_BREAKS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];

/// A place where the older parser differs.
pub struct Snag {
    /// Bytes of the text that was searched.
    pub range: Range<usize>,
    pub effect: Effect,
    /// What the tool does there, as a sentence without its subject.
    predicate: String,
    help: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Refused,
    Misread,
    /// Refused by a tool that cuts the file at each `---` before it parses it.
    BreaksCutting,
}

impl Snag {
    fn new(text: &str, at: usize, effect: Effect, predicate: impl Into<String>, help: &'static str) -> Self {
        Self { range: at..text.ceil_char_boundary(at + 1), effect, predicate: predicate.into(), help }
    }

    pub fn diagnostic(&self, tool: &str, rule: &'static Rule, span: Span) -> Diagnostic {
        rule.says(format!("{tool} {}", self.predicate), self.help).at(span)
    }
}

/// The snags in a text, which must have parsed.
pub fn snags(text: &str) -> Vec<Snag> {
    let mut survey = Survey { text, ..Survey::default() };
    for (at, _) in (if text.is_ascii() { "" } else { text }).match_indices(OLD_LINE_BREAKS) {
        survey.report(at, Misread, "starts a new line at this invisible character", "delete it");
    }
    if may_differ(text) {
        survey.read_tokens();
    }
    survey.snags
}

/// Whether the text has the bytes that some snag starts with. Looking for them costs far less than reading its tokens.
fn may_differ(text: &str) -> bool {
    let bytes = text.as_bytes();
    let found = |needle: &'static str| memmem::find_iter(bytes, needle);
    let is_empty_pair = |at: usize| matches!(bytes[at..], [b'[', b']', ..] | [b'{', b'}', ..]);
    // After a letter or a `$`, a bracket is within a scalar, or within another bracket.
    let may_open = |at: usize| at == 0 || !(bytes[at - 1].is_ascii_alphanumeric() || bytes[at - 1] == b'$');
    ["\t", "!!", "\\/", "\\ud", "\\uD"].into_iter().any(|needle| found(needle).next().is_some())
        || found("%").chain(found("...")).any(|at| starts_line(text, at))
        || memchr::memchr2_iter(b'[', b'{', bytes).any(|at| may_open(at) && !is_empty_pair(at))
        || may_define(text)
}

/// The `---` lines that have more than a comment after the marker.
pub fn bad_separators(text: &str) -> impl Iterator<Item = Snag> {
    text.match_indices("---").filter(|(at, _)| starts_line(text, *at)).filter_map(|(at, marker)| {
        let rest = text[at + marker.len()..].split(['\n', '\r']).next().unwrap_or_default().trim();
        if rest.is_empty() || rest.starts_with('#') {
            return None;
        }
        let predicate = "takes only a comment after a `---` that starts a line";
        Some(Snag::new(
            text,
            at,
            BreaksCutting,
            predicate,
            "move the rest to the next line, or indent this one",
        ))
    })
}

fn starts_line(text: &str, at: usize) -> bool {
    at == 0 || text[..at].ends_with(['\n', '\r'])
}

#[derive(Default)]
struct Survey<'t> {
    text: &'t str,
    /// Up to here, the text has been checked for tabs.
    checked: usize,
    /// While an unquoted scalar may still go on: the column of the block collection that holds it.
    plain_within: Option<usize>,
    /// The column of each open block collection.
    indents: Vec<usize>,
    open_brackets: usize,
    /// The line of the last key that has no `?`.
    key_line: Option<usize>,
    /// The name of the `!!` tag just before, and where it stands.
    tag: Option<(String, usize)>,
    /// A `...` that no `---` has followed.
    document_end: Option<usize>,
    snags: Vec<Snag>,
}

impl Survey<'_> {
    fn report(&mut self, at: usize, effect: Effect, predicate: impl Into<String>, help: &'static str) {
        self.snags.push(Snag::new(self.text, at, effect, predicate, help));
    }

    fn read_tokens(&mut self) {
        for token in Scanner::with_options(StrInput::new(self.text), parser_options()).map_while(Result::ok) {
            self.token(&token);
        }
    }

    fn token(&mut self, token: &Token) {
        use TokenType::*;
        let (mark, range) = (token.span().start, token.span().byte_range().unwrap_or_default());
        let (start, written) = (range.start, &self.text[range]);
        let before = &self.text[self.checked.min(start)..start];
        let ends_plain = self.plain_within.is_some() && matches!(token.token_type(), Value { .. });
        if !written.is_empty() || ends_plain || matches!(token.token_type(), StreamEnd { .. }) {
            self.check_tabs(start);
        }
        let tag = self.tag.take_if(|_| !matches!(token.token_type(), Anchor { .. }));
        match token.token_type() {
            BlockMappingStart { .. } | BlockSequenceStart { .. } => self.indents.push(mark.col()),
            BlockEnd { .. } => _ = self.indents.pop(),
            FlowMappingStart { .. } | FlowSequenceStart { .. } => self.open_brackets += 1,
            FlowMappingEnd { .. } | FlowSequenceEnd { .. } => {
                self.open_brackets = self.open_brackets.saturating_sub(1)
            }
            Key { .. } => self.key_line = if written.is_empty() { Some(mark.line()) } else { None },
            Value { .. } if self.key_line.take().is_some_and(|line| line != mark.line()) => {
                self.report(start, Refused, "needs a key and its `:` on one line", "join the lines")
            }
            Anchor { name, .. }
                if !ANCHOR_NAME.covers(name)
                    || self.text[start + written.len()..].starts_with('\u{feff}') =>
            {
                let predicate = format!("does not take {} as an anchor's name", quoted(name));
                self.report(start, Refused, predicate, "use only ASCII letters, digits, `-` and `_`")
            }
            VersionDirective { .. } | TagDirective { .. } | ReservedDirective { .. } => {
                self.report(start, BreaksCutting, "takes no `%` directive", "delete the line")
            }
            DocumentStart { .. } => self.document_end = None,
            DocumentEnd { .. } => self.document_end = Some(start),
            Tag { handle, suffix, .. } if handle == "!!" => self.tag = Some((suffix.to_string(), start)),
            Scalar { style, value, .. } => {
                tag.into_iter().for_each(|(name, at)| self.check_tag(&name, at, value));
                self.scalar(*style, start..start + written.len(), mark.col(), before)
            }
            _ => {}
        }
    }

    /// `before` is the text since the token before it.
    fn scalar(&mut self, style: ScalarStyle, range: Range<usize>, column: usize, before: &str) {
        let (start, written) = (range.start, &self.text[range.clone()]);
        if let Some(at) = self.document_end.take() {
            self.report(at, Misread, "skips what follows `...`", "write `---` instead");
        }
        match style {
            ScalarStyle::Plain { .. } => {
                self.plain_within = self.indents.last().copied();
                return self.check_in_brackets(start, written);
            }
            ScalarStyle::DoubleQuoted { .. } => self.check_escapes(start, written),
            ScalarStyle::SingleQuoted { .. } => {}
            _ => self.check_block(start, written, column, before),
        }
        // Any other tab in it is content.
        self.checked = self.checked.max(range.end);
    }

    fn check_tag(&mut self, name: &str, at: usize, value: &str) {
        let fits = match (name, scalar::read(value)) {
            ("int", Reading::Int(_))
            | ("float", Reading::Int(_) | Reading::Float(_))
            | ("bool", Reading::Bool(_)) => true,
            ("null", _) => value.is_empty() || scalar::is_null(value),
            _ => !matches!(name, "int" | "float" | "bool" | "binary" | "timestamp"),
        };
        if !fits {
            self.report(
                at,
                if name == "binary" { Misread } else { Refused },
                format!("does not read {} as written under `!!{name}`", quoted(value)),
                "remove the tag",
            );
        }
    }

    /// `content` starts at the column `indent`.
    fn check_block(&mut self, start: usize, content: &str, indent: usize, before: &str) {
        let leading = if content.starts_with('\t') && !states_indentation(before) { Some(0) } else { None };
        // The scalar may end within the indentation of its last line.
        let onward = &self.text[start..];
        let outdented = content.match_indices('\n').filter_map(|(at, _)| {
            let column = onward[at + 1..].bytes().position(|byte| byte != b' ')?;
            Some(at + 1 + column).filter(|&at| column < indent && onward[at..].starts_with('\t'))
        });
        for at in leading.into_iter().chain(outdented) {
            self.report(start + at, Refused, "takes this tab for indentation", "replace it with spaces");
        }
    }

    fn check_in_brackets(&mut self, start: usize, plain: &str) {
        if self.open_brackets == 0 {
            return;
        }
        let after = &self.text[start + plain.len()..];
        let takes_colon =
            after.strip_prefix(':').is_some_and(|rest| rest.starts_with([',', '[', ']', '{', '}']));
        if plain.starts_with(':') || plain.contains('?') {
            let predicate = format!("cannot read {} unquoted between brackets", quoted(plain));
            self.report(start, Refused, predicate, "put it in quotes");
        } else if takes_colon {
            let predicate = format!("reads {} as one word", quoted(&format!("{plain}:")));
            self.report(
                start,
                Misread,
                predicate,
                "put it in quotes if it is one, or a space after the `:` if it is a key",
            );
        }
    }

    fn check_escapes(&mut self, start: usize, written: &str) {
        let mut rest = written;
        while let Some((_, escape)) = rest.split_once('\\') {
            let at = start + written.len() - escape.len() - 1;
            let code = escape.strip_prefix('u').and_then(|hex| u32::from_str_radix(hex.get(..4)?, 16).ok());
            if escape.starts_with('/') {
                self.report(at, Refused, "does not know the escape `\\/`", "write `/`");
            } else if code.is_some_and(|code| (0xD800..0xDC00).contains(&code)) {
                self.report(at, Refused, "takes no surrogate pair in YAML", "write the character itself");
            }
            rest = escape.strip_prefix('\\').unwrap_or(escape);
        }
    }

    fn check_tabs(&mut self, end: usize) {
        let Some(stretch) = self.text.get(self.checked..end) else { return };
        for line in stretch.split_inclusive(['\n', '\r']) {
            let starts_line = starts_line(self.text, self.checked);
            if starts_line && let Some(column) = self.stray_tab(line) {
                let predicate = "takes no tab here, not even on a blank line or before a comment";
                self.report(
                    self.checked + column,
                    Refused,
                    predicate,
                    "delete it, or replace it with spaces",
                );
            }
            let has_comment = line.starts_with('#') || line.contains(" #") || line.contains("\t#");
            let dash = line.find(|c| c != ' ').filter(|&at| starts_line && line[at..].starts_with('-'));
            self.plain_within.take_if(|indent| has_comment || dash.is_some_and(|column| column <= *indent));
            self.checked += line.len();
        }
        self.plain_within = None;
    }

    fn stray_tab(&self, line: &str) -> Option<usize> {
        let tab_among = |lead: &[char]| line[..line.len() - line.trim_start_matches(lead).len()].find('\t');
        match tab_among(&[' ', '\t']).zip(self.plain_within) {
            // Past the indentation, it counts as a blank within the scalar.
            Some((column, indent)) if column > indent => None,
            Some((column, _)) => Some(column),
            None if self.open_brackets > 0 || line.starts_with("---") => None,
            None => tab_among(&[' ', '\t', '-', '?', ':']),
        }
    }
}

/// Whether the block scalar's header at the end of `before` has a digit, as `|2` does.
fn states_indentation(before: &str) -> bool {
    let header = before.trim_end().rsplit(['\n', '\r']).next().and_then(|line| line.split('#').next());
    header.is_some_and(|header| {
        header.trim_end().trim_end_matches(['+', '-']).ends_with(|c: char| c.is_ascii_digit())
    })
}

#[cfg(test)]
mod tests {
    use granit_parser::Parser;

    use super::*;

    #[test]
    fn a_text_that_is_passed_over_has_no_snag() {
        let words = Vec::from_iter(
            "a|a|b: |\n|\nc: |\n  | |- |? |:|,|[|]|{|}|[]|{}|$|?|'|\"|\\|\\/|\\ud83d\\ude00|\t|!|!!int |&|é|%YAML 1.1\n|---|...|#|>\n "
                .split('|'),
        );
        let (mut random, mut with_snags) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..30_000 {
            let text: String = (0..random.usize(1..8)).map(|_| *random.choice(&words).unwrap()).collect();
            if Parser::with_options(StrInput::new(&text), parser_options()).all(|event| event.is_ok()) {
                let mut survey = Survey { text: &text, ..Survey::default() };
                survey.read_tokens();
                assert!(survey.snags.is_empty() || may_differ(&text), "{text:?}");
                with_snags += usize::from(!survey.snags.is_empty());
            }
        }
        assert!(with_snags > 500, "only {with_snags} texts had a snag");
    }
}
