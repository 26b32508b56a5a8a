//! The forms that a text may have to take, where several kinds share them.

use crate::kube::address;
use crate::kube::decode::UNSUPPORTED_VALUE;
use crate::kube::metadata::INVALID_LABEL;
use crate::kube::names::{self, Verdict};
use crate::text::{Help, Remedy, Rule, quoted};

pub struct Syntax {
    /// Gives the reason for a refusal, to follow "it".
    pub check: fn(&str) -> Verdict,
    pub rule: &'static Rule,
    /// What to write, to follow "write".
    pub example: &'static str,
    /// A guess at what was meant. It is offered only if it passes the check.
    mend: fn(&str) -> String,
}

impl Syntax {
    pub const fn new(example: &'static str, check: fn(&str) -> Verdict) -> Self {
        Self { check, rule: &UNSUPPORTED_VALUE, example, mend: str::to_lowercase }
    }

    pub const fn mended_by(self, mend: fn(&str) -> String) -> Self {
        Self { mend, ..self }
    }

    pub fn help(&self, written: &str) -> Help {
        match (self.mend)(written) {
            meant if meant != written && !written.is_empty() && (self.check)(&meant).is_ok() => {
                let remedy = Remedy::respell(written, &meant).certain_if(false);
                Help::new(format!("write {}", quoted(&meant)), remedy)
            }
            _ => format!("write {}", self.example).into(),
        }
    }
}

pub fn require(holds: bool, reason: &str) -> Verdict {
    if holds { Ok(()) } else { Err(reason.into()) }
}

/// A syntax that a regular expression gives. That is compiled when it is first needed.
macro_rules! pattern {
    ($example:literal, $pattern:literal) => {
        $crate::kube::schema::syntax::Syntax::new($example, |text| {
            static PATTERN: std::sync::LazyLock<regex_lite::Regex> =
                std::sync::LazyLock::new(|| regex_lite::Regex::new($pattern).expect("the pattern is valid"));
            $crate::kube::schema::syntax::require(PATTERN.is_match(text), "is malformed")
        })
    };
}
pub(super) use pattern;

pub const LABEL: Syntax =
    Syntax::new("a name such as `shop`", names::dns_label).mended_by(names::to_dns_label);
pub const SUBDOMAIN: Syntax = Syntax::new("a name such as `shop` or `shop.example`", names::dns_subdomain)
    .mended_by(|text| text.to_lowercase().replace(['_', ' '], "-"));
pub const LABEL_KEY: Syntax = Syntax {
    rule: &INVALID_LABEL,
    ..Syntax::new("a key such as `team` or `example.com/team`", names::qualified_name)
};
pub const LABEL_VALUE: Syntax =
    Syntax { rule: &INVALID_LABEL, ..Syntax::new("a value such as `web` or `v1.2`", names::label_value) };
pub const PORT_NAME: Syntax =
    Syntax::new("a port's name such as `http`, or a number without quotes", names::container_port_name);

pub const EXACT_HOST: Syntax =
    Syntax::new("a host such as `shop.example.com`", names::dns_subdomain).mended_by(bare_host);
pub const HOST: Syntax = Syntax::new(HOST_EXAMPLE, host).mended_by(bare_host);
pub const HOST_BUT_NO_ADDRESS: Syntax = Syntax::new(HOST_EXAMPLE, |text| {
    require(address::ip(text).is_none(), "is an IP address, and must be a name")?;
    host(text)
})
.mended_by(bare_host);

const HOST_EXAMPLE: &str = "a host such as `shop.example.com` or `\"*.example.com\"`";

fn host(text: &str) -> Verdict {
    let name = text.strip_prefix("*.").unwrap_or(text);
    require(!name.contains('*'), "may have `*` only at its start, before a dot and a domain")?;
    require(text.len() <= 253, "has more than 253 characters")?;
    names::dns_subdomain(name)
}

/// Without a scheme, a port, a path, a final dot and capitals.
fn bare_host(text: &str) -> String {
    let rest = text.split_once("://").map_or(text, |(_, rest)| rest);
    rest.split([':', '/']).next().unwrap_or(rest).trim().trim_end_matches('.').to_lowercase()
}

/// A path that is compared as it is written.
pub const LITERAL_PATH: Syntax = Syntax::new(PATH_EXAMPLE, literal_path).mended_by(clean_path);

pub const PATH_EXAMPLE: &str = "a path such as `/` or `/api`";

pub fn literal_path(text: &str) -> Verdict {
    require(text.starts_with('/'), "must start with `/`")?;
    if let Some(part) = ["//", "/./", "/../", "%2f", "%2F"].iter().find(|part| text.contains(**part)) {
        return Err(format!("may not hold `{part}`"));
    }
    require(!text.ends_with("/.") && !text.ends_with("/.."), "may not end in `/.` or `/..`")
}

pub fn clean_path(text: &str) -> String {
    format!("/{text}").replace("//", "/").replace("//", "/")
}

/// The name of a controller.
pub const CONTROLLER: Syntax = Syntax::new("a domain and a path, such as `example.com/controller`", |text| {
    let (domain, path) = text.split_once('/').ok_or("has no `/`")?;
    names::dns_subdomain(domain).map_err(|reason| format!("has a domain that {reason}"))?;
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~%!$&'()*+,;=:".contains(&byte);
    require(!path.is_empty() && path.bytes().all(is_allowed), "needs a URL path after its domain")
});

/// Refuses the spellings of an address or range that Kubernetes 1.36 refuses.
pub fn unambiguous(oddity: Option<address::Oddity>) -> Verdict {
    oddity.filter(|oddity| oddity.is_ambiguous()).map_or(Ok(()), |oddity| Err(oddity.describe().into()))
}
