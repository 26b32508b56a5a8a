//! What an unquoted scalar means: to kubectl, and to any reader at all.

use crate::text::bytes::ByteSet;

static UNQUOTED: ByteSet = ByteSet::alphanumeric_and("-./_:=");

/// Most label keys start with this. It is valid and needs no quotes, so checking or quoting a key skips its bytes.
pub const USUAL_PREFIX: &str = "app.kubernetes.io/";

/// kubectl's reading of an unquoted scalar other than null.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text,
}

pub fn is_null(text: &str) -> bool {
    matches!(text, "~" | "null" | "Null" | "NULL")
}

#[inline]
fn boolean(text: &str) -> Option<bool> {
    match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Some(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// kubectl follows YAML 1.1, less its base-60 numbers and dates: `yes` is true and `0755` is 493.
pub fn read(text: &str) -> Reading {
    match text {
        ".nan" | ".NaN" | ".NAN" => Reading::Float(f64::NAN),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Reading::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Reading::Float(f64::NEG_INFINITY),
        _ if text.starts_with('.') => float(text),
        _ if text.starts_with(|first: char| first.is_ascii_digit() || first == '+' || first == '-') => {
            let digits: compact_str::CompactString =
                text.chars().filter(|&character| character != '_').collect();
            integer(&digits).unwrap_or_else(|| float(&digits))
        }
        _ => boolean(text).map_or(Reading::Text, Reading::Bool),
    }
}

fn integer(text: &str) -> Option<Reading> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    // `from_str_radix` would take a second sign.
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let number = if text.starts_with('-') { -magnitude } else { magnitude };
    Some(i64::try_from(number).map_or(Reading::Float(number as f64), Reading::Int))
}

fn float(text: &str) -> Reading {
    text.parse().ok().filter(|number: &f64| number.is_finite()).map_or(Reading::Text, Reading::Float)
}

/// Whether YAML 1.1 and 1.2 both read `text` back unchanged without quotes. It is an allowlist: text
/// that it does not know is quoted.
pub fn survives_unquoted(text: &str) -> bool {
    let bytes = text.as_bytes();
    if !UNQUOTED.covers(text.strip_prefix(USUAL_PREFIX).unwrap_or(text)) || bytes.last() == Some(&b':') {
        return false;
    }
    match bytes.first() {
        Some(b'a'..=b'z' | b'A'..=b'Z' | b'/') => {
            bytes.len() > 5 || !(is_null(text) || boolean(text).is_some())
        }
        // It needs a character that no number, date or time can hold.
        Some(b'0'..=b'9') => {
            bytes.iter().any(|byte| b"/=ghijklmnqrsuvwy".contains(&byte.to_ascii_lowercase()))
        }
        _ => text.starts_with("../"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_as_kubectl_reads_them() {
        assert_eq!(read("0755"), Reading::Int(493));
        assert_eq!(read("08"), Reading::Float(8.0));
        assert_eq!(read("-0x1F"), Reading::Int(-31));
        assert_eq!(read("1_000"), Reading::Int(1000));
        for text in ["12:30", "1e999", "+inf", "0x", "1.2.3", "--1", "yEs"] {
            assert_eq!(read(text), Reading::Text, "{text}");
        }
    }

    #[test]
    fn only_unambiguous_strings_go_unquoted() {
        for text in ["web", "None", "10.0.0.0/8", "30s", "app.kubernetes.io/name", "arn:aws:acm"] {
            assert!(survives_unquoted(text), "{text}");
        }
        for text in ["", "y", "NULL", "12:30", "2001-01-01T10:00:00Z", "1e999", "0o17", "fd00::", "=", "<<"] {
            assert!(!survives_unquoted(text), "{text}");
        }
    }
}
