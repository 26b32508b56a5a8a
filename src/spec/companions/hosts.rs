//! The hosts and paths that a route may have. They are the same for an Ingress and an HTTPRoute, so that changing
//! the kind of a gateway breaks no route.

use crate::ir::Route;
use crate::kube::{address, names};
use crate::text::bytes::ByteSet;
use crate::text::quoted;
use crate::text::yaml::Text;

const HOST_LENGTH: usize = 253;
const PATH_LENGTH: usize = 1024;
static IN_PATH: ByteSet = ByteSet::alphanumeric_and("-/._~!$&'()+,;=:@%");

/// What is wrong, and what to type.
pub struct Refusal {
    pub message: String,
    pub help: &'static str,
}

/// The host in lower case.
pub fn host(written: &str) -> Result<Text, Refusal> {
    const HELP: &str = "write a name such as `shop.example.com` or `*.example.com`";
    let refuse =
        |reason: &str, help| Err(Refusal { message: format!("the host {} {reason}", quoted(written)), help });
    if written.is_empty() {
        return Err(Refusal { message: "the route has no host".into(), help: HELP });
    }
    if written == Route::ANY_HOST {
        return Ok(written.into());
    }
    let mut host = Text::from(written);
    host.make_ascii_lowercase();
    let bare = host.strip_prefix("*.").unwrap_or(&host);
    let verdict = names::dns_subdomain(bare);
    let last_label = bare.rsplit('.').next().unwrap_or_default();
    match verdict {
        Ok(()) if last_label.bytes().all(|byte| byte.is_ascii_digit()) => {
            let reason = if address::ip(bare).is_some() { "is an IP address" } else { "ends in a number" };
            refuse(reason, "write a DNS name: routes match names only")
        }
        Ok(()) if host.len() > HOST_LENGTH => {
            refuse(&format!("has more than {HOST_LENGTH} characters"), HELP)
        }
        Ok(()) if bare.split('.').any(|label| label.len() > names::LABEL_LENGTH) => {
            refuse("has more than 63 characters between two dots, which DNS does not allow", HELP)
        }
        Ok(()) => Ok(host),
        Err(_) if address::ip(bare.trim_matches(['[', ']'])).is_some() => {
            refuse("is an IP address", "write a DNS name: routes match names only")
        }
        Err(_) if bare.contains("://") => refuse("has a scheme", "leave it out: the gateway decides on TLS"),
        Err(_) if bare.contains(':') => refuse(
            "has a port",
            "leave it out: the gateway decides where it listens, and `port` names the Service's",
        ),
        Err(_) if bare.contains('/') => refuse("has a path", "move it to `path`"),
        Err(_) if bare.contains('*') => refuse("has a `*` that is not the first of several labels", HELP),
        Err(_) if !bare.is_ascii() => refuse("is not ASCII", "write its Punycode form, with `xn--`"),
        Err(reason) => refuse(&reason, HELP),
    }
}

/// The path as it is written to a route. A prefix loses its final `/`: Kubernetes ignores that, but some controllers
/// would then not match the path without it.
pub fn path(written: &str, is_exact: bool) -> Result<Text, Refusal> {
    let refuse =
        |reason: &str, help| Err(Refusal { message: format!("the path {} {reason}", quoted(written)), help });
    if !written.starts_with('/') {
        return refuse("does not start with `/`", "write a path such as `/api`");
    }
    if written.len() > PATH_LENGTH {
        return refuse(&format!("has more than {PATH_LENGTH} characters"), "shorten it");
    }
    if let Some(stray) =
        written.chars().find(|&character| !(character.is_ascii() && IN_PATH.has(character as u8)))
    {
        let help = match stray {
            '*' | '^' | '|' | '[' | '{' | '\\' => "write a plain prefix: `/api` matches all beneath it too",
            '?' | '#' => "write the path alone: a route does not see a query or a fragment",
            _ => "write the character as `%XX`, as in a URL",
        };
        return refuse(&format!("holds {}", quoted(&stray.to_string())), help);
    }
    for escaped in written.split('%').skip(1) {
        match escaped.get(..2) {
            Some("2f" | "2F") => return refuse("holds an encoded `/`", "write `/`"),
            Some(digits) if digits.bytes().all(|byte| byte.is_ascii_hexdigit()) => {}
            _ => return refuse("holds a `%` without two hex digits", "write `%25` for the character itself"),
        }
    }
    if written.contains("//") || written.split('/').any(|segment| matches!(segment, "." | "..")) {
        return refuse("has an empty, `.` or `..` segment", "write the path that it stands for");
    }
    let is_kept_whole = is_exact || written == "/";
    Ok(if is_kept_whole { written } else { written.trim_end_matches('/') }.into())
}
