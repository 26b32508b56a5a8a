//! The pieces that messages are made of.

use std::borrow::Cow;

use super::spelling::{SEARCHED, nearest};

pub(super) const CURLY_QUOTES: [char; 6] = ['“', '”', '‘', '’', '„', '‚'];

/// Whether `text` holds a quotation mark from a word processor.
pub fn has_curly_quotes(text: &str) -> bool {
    text.contains(CURLY_QUOTES)
}

/// The user's text in backticks, cut short if it is long.
#[cold]
pub fn quoted(text: &str) -> String {
    const SHOWN: usize = 100;
    match text.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("`{}…`", &text[..end]),
        None if text.is_empty() => "an empty string".into(),
        None => format!("`{text}`"),
    }
}

/// `a`, `b` or `c`, and for a long list only its start.
pub fn one_of<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 30;
    let words: Vec<String> = words.into_iter().take(SHOWN + 1).map(quoted).collect();
    match words.split_last() {
        None => "nothing".into(),
        Some((last, [])) => last.clone(),
        Some((_, rest)) if rest.len() == SHOWN => format!("{}, …", rest.join(", ")),
        Some((last, rest)) => format!("{} or {last}", rest.join(", ")),
    }
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Help that names the nearest candidate, or else all of them.
pub fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str> + Clone) -> String {
    match nearest(word, candidates.clone().into_iter().take(SEARCHED)) {
        Some(guess) => format!("did you mean {}?", quoted(guess)),
        None => format!("write {}", one_of(candidates)),
    }
}

/// `text` with every character that could steer a terminal, or reorder a line, spelt as an escape.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unprintable(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    Cow::Owned(shown)
}

/// Control characters, Unicode's line breaks and direction overrides, and what YAML bans outright.
pub fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}')
}
