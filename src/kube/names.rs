//! The syntaxes of Kubernetes names. Each check gives the reason for a refusal, to follow "it".

use crate::bytes::ByteSet;

pub type Verdict = Result<(), String>;

pub const LABEL_LENGTH: usize = 63;
const SUBDOMAIN_LENGTH: usize = 253;

static LABEL: ByteSet = ByteSet::lower_alphanumeric_and("-");
static SUBDOMAIN: ByteSet = ByteSet::lower_alphanumeric_and("-.");
static NAME_PART: ByteSet = ByteSet::alphanumeric_and("-_.");

#[inline]
fn at_most(text: &str, limit: usize) -> Verdict {
    match text.len() {
        0 => Err("is empty".into()),
        length if length > limit => Err(format!("has {length} characters, and the limit is {limit}")),
        _ => Ok(()),
    }
}

#[inline]
fn made_of(text: &str, allowed: &ByteSet, description: &str) -> Verdict {
    if let Some(at) = allowed.first_outside(text) {
        let culprit = match text[at..].chars().next().unwrap_or_default() {
            ' ' => "a space".to_owned(),
            other => format!("`{other}`"),
        };
        return Err(format!("holds {culprit}, and may hold only {description}"));
    }
    let is_edge = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphanumeric);
    match is_edge(text.as_bytes().first()) && is_edge(text.as_bytes().last()) {
        true => Ok(()),
        false => Err("must start and end with a letter or digit".into()),
    }
}

/// RFC 1123: namespaces and port names.
pub fn dns_label(text: &str) -> Verdict {
    at_most(text, LABEL_LENGTH)?;
    made_of(text, &LABEL, "lower-case letters, digits and `-`")
}

/// RFC 1035, which also wants a letter first: Service names before Kubernetes 1.36.
pub fn letter_first_label(text: &str) -> Verdict {
    dns_label(text)?;
    if text.as_bytes()[0].is_ascii_digit() { Err("must start with a letter".into()) } else { Ok(()) }
}

/// Dotted RFC 1123 labels. Kubernetes limits the whole, not each label.
pub fn dns_subdomain(text: &str) -> Verdict {
    at_most(text, SUBDOMAIN_LENGTH)?;
    made_of(text, &SUBDOMAIN, "lower-case letters, digits, `-` and `.`")?;
    // Neither end is a dot, so each dot has both neighbours.
    let bytes = text.as_bytes();
    match (0..bytes.len())
        .any(|at| bytes[at] == b'.' && (bytes[at - 1] == b'-' || matches!(bytes[at + 1], b'-' | b'.')))
    {
        true => Err("needs a letter or digit on both sides of each dot".into()),
        false => Ok(()),
    }
}

pub fn label_value(text: &str) -> Verdict {
    if text.is_empty() { Ok(()) } else { name_part(text) }
}

fn name_part(text: &str) -> Verdict {
    at_most(text, LABEL_LENGTH)?;
    made_of(text, &NAME_PART, "letters, digits, `-`, `_` and `.`")
}

/// `prefix/name` or `name`: label keys, finalizers, classes and application protocols.
pub fn qualified_name(text: &str) -> Verdict {
    match text.bytes().position(|byte| byte == b'/') {
        None => name_part(text),
        Some(slash) => {
            dns_subdomain(&text[..slash]).map_err(|reason| format!("has a prefix that {reason}"))?;
            name_part(&text[slash + 1..]).map_err(|reason| format!("has a name after the `/` that {reason}"))
        }
    }
}

/// An IANA service name: the name of a container's port.
pub fn container_port_name(text: &str) -> Verdict {
    at_most(text, 15)?;
    dns_label(text)?;
    if !text.bytes().any(|byte| byte.is_ascii_lowercase()) {
        return Err("needs at least one letter".into());
    }
    if text.contains("--") { Err("may not hold `--`".into()) } else { Ok(()) }
}

/// The nearest DNS label to `text`, for help and for names that are made up.
pub fn to_dns_label(text: &str) -> String {
    let lower = text.to_lowercase();
    let words: Vec<&str> =
        lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("-")
}
