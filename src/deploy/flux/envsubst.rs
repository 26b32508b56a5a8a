//! Flux's grammar of `${…}`. It looks like a shell's, and differs in many corners.

use super::variables::{Lookup, Variables};
use crate::deploy::repository::glob;
use crate::text::Span;
use crate::text::limits::{NESTING, TEMPLATE_RESULT_BYTES};
use crate::text::yaml::Text;

/// Trimming tries a pattern on each start of a value, so a longer value is left unknown.
const TRIMMED_BYTES: usize = 4096;

#[derive(Default)]
pub struct Expansion {
    /// What is unknown or undefined stays as it is written.
    pub text: String,
    pub is_open: bool,
    /// The variables that went into it, with where they are defined.
    pub used: Vec<(Text, Span)>,
    pub undefined: Vec<Text>,
    /// Those that are undefined too, and have a default.
    pub defaulted: Vec<Text>,
}

/// It fails with the text from the `${` that Flux cannot parse.
pub fn expand<'t>(text: &'t str, variables: &Variables) -> Result<Expansion, &'t str> {
    let mut reader = Reader { rest: text, variables, result: Expansion::default() };
    let mut out = String::new();
    while !reader.rest.is_empty() {
        let start = reader.rest;
        if !start.starts_with("${") {
            out += &reader.text(|_| false, &["$$"]);
            continue;
        }
        match reader.expression(0).ok_or(start)?.filter(|_| out.len() <= TEMPLATE_RESULT_BYTES) {
            Some(value) => out += &value,
            None => {
                reader.result.is_open = true;
                out += &start[..start.len() - reader.rest.len()];
            }
        }
    }
    Ok(Expansion { text: out, ..reader.result })
}

/// `None` if it cannot be known.
type Value = Option<String>;

/// Its functions give `None` where the text does not parse.
struct Reader<'t, 'v> {
    rest: &'t str,
    variables: &'v Variables,
    result: Expansion,
}

impl<'t> Reader<'t, '_> {
    fn take(&mut self, word: &str) -> bool {
        self.rest.strip_prefix(word).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, most: usize, is_taken: impl Fn(char) -> bool) -> &'t str {
        let taken = self.rest.chars().take(most).take_while(|&next| is_taken(next));
        let (taken, rest) = self.rest.split_at(taken.map(char::len_utf8).sum());
        self.rest = rest;
        taken
    }

    /// Up to the next `${` or character that `ends` it. Each of `escapes` stands for its second character.
    fn text(&mut self, ends: impl Fn(char) -> bool, escapes: &[&str]) -> String {
        let mut text = String::new();
        while let Some(next) = self.rest.chars().next() {
            if let Some(escape) = escapes.iter().find(|escape| self.take(escape)) {
                text += &escape[1..];
            } else if ends(next) || self.rest.starts_with("${") {
                break;
            } else {
                text += self.take_while(1, |_| true);
            }
        }
        text
    }

    /// One expression, or one run of text.
    fn argument(&mut self, depth: usize, ends: &[char], escapes: &[&str]) -> Option<Value> {
        if self.rest.starts_with("${") {
            return self.expression(depth + 1);
        }
        Some(self.text(|next| ends.contains(&next), escapes)).filter(|text| !text.is_empty()).map(Some)
    }

    fn value(&mut self, name: &str, has_default: bool) -> Value {
        match self.variables.get(name) {
            Lookup::Known(value) => {
                self.result.used.push((name.into(), value.span));
                value.text().map(str::to_owned)
            }
            Lookup::Undefined if has_default => {
                self.result.defaulted.push(name.into());
                Some(String::new())
            }
            Lookup::Undefined => {
                self.result.undefined.push(name.into());
                None
            }
            Lookup::Unknown => None,
        }
    }

    fn expression(&mut self, depth: usize) -> Option<Value> {
        self.take("${");
        let is_length = self.take("#");
        let name = self.take_while(usize::MAX, |next| next.is_alphanumeric() || next == '_');
        if name.is_empty() || depth > NESTING {
            return None;
        }
        let has_default = !is_length && ["=", ":=", ":-", ":+", ":?"].iter().any(|mark| self.take(mark));
        let value = self.value(name, has_default);
        let result = match self.rest.chars().next()? {
            _ if is_length => value.map(|value| value.len().to_string()),
            _ if has_default => self.or_default(value, depth)?,
            ':' => self.substring(value, depth)?,
            ',' | '^' => {
                let mark = self.take_while(2, |next| matches!(next, ',' | '^'));
                value.map(|value| in_case(&value, mark))
            }
            '/' => self.replace(value, depth)?,
            '#' | '%' => self.trim(value, depth)?,
            _ => value,
        };
        self.take("}").then_some(result)
    }

    fn or_default(&mut self, value: Value, depth: usize) -> Option<Value> {
        let mut default = Some(String::new());
        while !self.rest.starts_with('}') {
            let part = self.argument(depth, &['}'], &[])?;
            default = default.zip(part).map(|(text, part)| text + &part);
            default.take_if(|text| text.len() > TEMPLATE_RESULT_BYTES);
        }
        Some(if value.as_deref() == Some("") { default } else { value })
    }

    fn substring(&mut self, value: Value, depth: usize) -> Option<Value> {
        self.take(":");
        let start = self.argument(depth, &[':', '}'], &[])?;
        let has_length = !self.take_while(usize::MAX, |next| next == ':').is_empty();
        let length = if has_length { self.argument(depth, &['}'], &[])? } else { Some(i64::MAX.to_string()) };
        let cut = |((value, start), length): ((String, String), String)| {
            let (Ok(start), Ok(length)) = (start.parse::<i64>(), length.parse::<i64>()) else {
                return Some(value);
            };
            let size = value.len() as i64;
            let start = if start < 0 { (size + start).max(0) } else { start.min(size) };
            value
                .get(start as usize..usize::try_from(start.saturating_add(length).min(size)).ok()?)
                .map(str::to_owned)
        };
        Some(value.zip(start).zip(length).and_then(cut))
    }

    fn replace(&mut self, value: Value, depth: usize) -> Option<Value> {
        const ESCAPES: [&str; 3] = ["$$", "\\/", "\\\\"];
        self.take("/");
        let mark = self.take_while(1, |next| matches!(next, '/' | '#' | '%'));
        let old = self.argument(depth, &['/'], &ESCAPES)?;
        if self.take_while(usize::MAX, |next| next == '/').is_empty() {
            return None;
        }
        let has_new = !self.rest.starts_with('}');
        let new = if has_new { self.argument(depth, &['}'], &ESCAPES)? } else { Some(String::new()) };
        let replaced = |((value, old), new): ((String, String), String)| match mark {
            _ if value.len().saturating_mul(new.len()) > TEMPLATE_RESULT_BYTES => None,
            "" => Some(value.replacen(&old, &new, 1)),
            "/" => Some(value.replace(&old, &new)),
            _ if !has_new => Some(value),
            "#" => Some(value.strip_prefix(&old).map_or(value.clone(), |rest| new + rest)),
            _ => Some(value.strip_suffix(&old).map_or(value.clone(), |rest| format!("{rest}{new}"))),
        };
        Some(value.zip(old).zip(new).and_then(replaced))
    }

    fn trim(&mut self, value: Value, depth: usize) -> Option<Value> {
        let first = self.rest.chars().next()?;
        let is_longest = self.take_while(2, |next| next == first).len() == 2;
        let pattern = self.argument(depth, &['}'], &[])?;
        // Flux trims an end by turning both texts round, the brackets of a pattern too.
        let turned = |text: &str| if first == '%' { text.chars().rev().collect() } else { text.to_owned() };
        let trimmed = |(value, pattern): (String, String)| {
            let (value, pattern) = (turned(&value), glob(&turned(&pattern), true));
            let ends = (1..=value.len()).filter(|&end| value.is_char_boundary(end));
            let mut ends =
                ends.filter(|&end| pattern.as_ref().is_some_and(|glob| glob.is_match(&value[..end])));
            let end = if is_longest { ends.next_back() } else { ends.next() };
            turned(&value[end.unwrap_or(0)..])
        };
        Some(
            value
                .zip(pattern)
                .filter(|(value, pattern)| value.len().max(pattern.len()) <= TRIMMED_BYTES)
                .map(trimmed),
        )
    }
}

fn in_case(value: &str, mark: &str) -> String {
    let (first, rest) = value.split_at(value.chars().next().map_or(0, char::len_utf8));
    match mark {
        "^" => first.to_uppercase() + rest,
        "," => first.to_lowercase() + rest,
        "^^" => value.to_uppercase(),
        ",," => value.to_lowercase(),
        _ => value.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::yaml::Node;

    fn variables() -> Variables {
        let mut variables = Variables::default();
        for (name, value) in [("A", Some("shop.example.com")), ("E", Some("")), ("SECRET", None)] {
            variables.set(name, value.map(|value| Node::computed(Span::default(), value)).as_ref());
        }
        variables
    }

    #[test]
    fn each_form_gives_what_flux_gives() {
        for (text, expected) in [
            ("$A $${A} $$", "$A ${A} $"),
            ("${E:=a${U:-b}c} ${A:+x} ${U=}", "abc shop.example.com "),
            ("${A:5} ${A:0:4} ${#A} ${A^} ${A^^}", "example.com shop 16 Shop.example.com SHOP.EXAMPLE.COM"),
            ("${A#*.} ${A##*.} ${A%.*} ${A%%.*}", "example.com com shop.example shop"),
            ("${A/./-} ${A//./} ${A/%com/org}", "shop-example.com shopexamplecom shop.example.org"),
        ] {
            assert_eq!(expand(text, &variables()).map(|result| result.text), Ok(expected.into()));
        }
        for text in ["${A-d}", "${a.b}", "${A[0]}", "${}", "${A/x}", "${A:=x"] {
            assert_eq!(expand(text, &variables()).err(), Some(text));
        }
    }

    #[test]
    fn what_is_not_known_stays_as_it_is_written() {
        let result = expand("${SECRET:=x}.${U}.${A:0:1}", &variables()).ok().unwrap();
        assert_eq!((result.text.as_str(), result.is_open), ("${SECRET:=x}.${U}.s", true));
        assert_eq!(result.undefined, ["U"]);
    }
}
