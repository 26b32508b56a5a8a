//! The syntaxes of Kubernetes names. Each check gives the reason for a refusal, to follow "it".

use crate::text::bytes::ByteSet;
use crate::text::yaml::scalar::USUAL_PREFIX;

pub type Verdict = Result<(), String>;

pub const LABEL_LENGTH: usize = 63;

/// Which characters a name may hold and how many, with a letter or digit at each end.
struct Syntax {
    allowed: ByteSet,
    description: &'static str,
    limit: usize,
}

static LABEL: Syntax = Syntax {
    allowed: ByteSet::lower_alphanumeric_and("-"),
    description: "lower-case letters, digits and `-`",
    limit: LABEL_LENGTH,
};
static SUBDOMAIN: Syntax = Syntax {
    allowed: ByteSet::lower_alphanumeric_and("-."),
    description: "lower-case letters, digits, `-` and `.`",
    limit: 253,
};
static NAME_PART: Syntax = Syntax {
    allowed: ByteSet::alphanumeric_and("-_."),
    description: "letters, digits, `-`, `_` and `.`",
    limit: LABEL_LENGTH,
};
static EDGE: ByteSet = ByteSet::alphanumeric_and("");
static IN_HTTP_TOKEN: ByteSet = ByteSet::alphanumeric_and("!#$%&'*+-.^_`|~");

/// Whether `text` can name an HTTP method, header or query parameter.
pub fn is_http_token(text: &str) -> bool {
    !text.is_empty() && IN_HTTP_TOKEN.covers(text)
}

impl Syntax {
    #[inline]
    fn check(&self, text: &str) -> Verdict {
        let has_edges = match *text.as_bytes() {
            [] => false,
            [first, .., last] | [first @ last] => EDGE.has(first) && EDGE.has(last),
        };
        if has_edges && text.len() <= self.limit && self.allowed.covers(text) {
            Ok(())
        } else {
            Err(self.reason(text))
        }
    }

    #[cold]
    fn reason(&self, text: &str) -> String {
        let culprit = text.chars().find(|&c| !(c.is_ascii() && self.allowed.has(c as u8)));
        match culprit {
            _ if text.is_empty() => "is empty".into(),
            _ if text.len() > self.limit => too_long(text, self.limit),
            Some(' ') => format!("holds a space, and may hold only {}", self.description),
            Some(other) => format!("holds `{other}`, and may hold only {}", self.description),
            None => "must start and end with a letter or digit".into(),
        }
    }
}

fn too_long(text: &str, limit: usize) -> String {
    format!("has {} characters, and the limit is {limit}", text.len())
}

/// RFC 1123: namespaces and port names.
pub fn dns_label(text: &str) -> Verdict {
    LABEL.check(text)
}

/// RFC 1035, which also wants a letter first: Service names before Kubernetes 1.36.
pub fn letter_first_label(text: &str) -> Verdict {
    dns_label(text)?;
    if text.as_bytes()[0].is_ascii_digit() { Err("must start with a letter".into()) } else { Ok(()) }
}

/// Dotted RFC 1123 labels. Kubernetes limits the whole, not each label.
pub fn dns_subdomain(text: &str) -> Verdict {
    SUBDOMAIN.check(text)?;
    let is_edge = |byte: Option<&u8>| byte.is_some_and(|&byte| EDGE.has(byte));
    let has_edges = |label: &[u8]| is_edge(label.first()) && is_edge(label.last());
    if text.as_bytes().split(|&byte| byte == b'.').all(has_edges) {
        Ok(())
    } else {
        Err("needs a letter or digit on both sides of each dot".into())
    }
}

pub fn label_value(text: &str) -> Verdict {
    if text.is_empty() { Ok(()) } else { NAME_PART.check(text) }
}

/// `prefix/name` or `name`: label keys, finalizers, classes and application protocols.
pub fn qualified_name(text: &str) -> Verdict {
    let name = match text.strip_prefix(USUAL_PREFIX) {
        Some(name) => name,
        None => {
            let Some((prefix, name)) = text.split_once('/') else { return NAME_PART.check(text) };
            dns_subdomain(prefix).map_err(|reason| format!("has a prefix that {reason}"))?;
            name
        }
    };
    NAME_PART.check(name).map_err(|reason| format!("has a name after the `/` that {reason}"))
}

/// An IANA service name: the name of a container's port.
pub fn container_port_name(text: &str) -> Verdict {
    const LENGTH: usize = 15;
    if text.len() > LENGTH {
        return Err(too_long(text, LENGTH));
    }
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
