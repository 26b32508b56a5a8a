//! Reads the keys of a route that filter, match, redirect or change its requests.

use compact_str::format_compact;
use ipnet::IpNet;

use super::hosts;
use crate::ir::{Allow, Headers, Pairs, Redirect, Spanned, Stated};
use crate::kube::address;
use crate::kube::names::is_http_token;
use crate::spec::choices::SCHEMES;
use crate::spec::read::Reader;
use crate::text::yaml::{Entry, Node, Text, Value};
use crate::text::{Span, quoted};

/// What one rule of the Gateway API can hold.
const HEADERS: usize = 16;
const ORIGINS: usize = 64;
const TIMEOUT_SECONDS: i32 = 24 * 3600;

impl Reader {
    pub(in crate::spec) fn route_allow(&mut self, node: &Node) -> Option<Allow> {
        let words = self.allow(node)?;
        let ranges =
            self.all(&words, |reader, Spanned { value: text, span }| match address::range(text) {
                Some(range)
                    if range.oddity.is_none_or(|oddity| !oddity.is_ambiguous())
                        && is_whole(text, range.value) =>
                {
                    Some(range.value)
                }
                Some(range) => {
                    let message = format!("controllers may differ on which addresses {} means", quoted(text));
                    reader.invalid(*span, message, format!("write `{}`, or the address alone", range.value))
                }
                None => {
                    let help = "write one such as `203.0.113.0/24`, or a list of them";
                    reader.invalid(*span, format!("{} is not a CIDR", quoted(text)), help)
                }
            })?;
        Some(Stated::new(ranges, "allow", node.span))
    }

    /// `[SCHEME://]HOST[:PORT][/PATH]`.
    pub(super) fn redirect(&mut self, node: &Node) -> Option<Redirect> {
        const WANTED: &str = "a host such as `example.com`, or a URL such as `https://example.com/new`";
        let text = self.text(node, WANTED)?;
        let (scheme, rest) =
            text.split_once("://").map_or((None, text), |(scheme, rest)| (Some(scheme), rest));
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (host, port) =
            authority.split_once(':').map_or((authority, None), |(host, port)| (host, Some(port)));
        let known = |scheme: &str| SCHEMES.into_iter().find(|known| known.eq_ignore_ascii_case(scheme));
        let (scheme, port) =
            (scheme.map(known), port.map(|port| port.parse::<u16>().ok().filter(|&port| port > 0)));
        if scheme == Some(None) || port == Some(None) || host.is_empty() || host.contains('*') {
            return self.invalid(
                node.span,
                format!("a route cannot redirect to {}", quoted(text)),
                format!("write {WANTED}"),
            );
        }
        let host = self.accept(node.span, hosts::host(host))?;
        let path = if path.is_empty() { None } else { Some(self.new_path(node.span, path, true)?) };
        Some(Redirect { scheme: scheme.flatten(), host, port: port.flatten(), path })
    }

    /// A path that a controller puts in the place of another.
    pub(super) fn new_path(&mut self, span: Span, text: &str, is_whole: bool) -> Option<Text> {
        if text.contains('$') {
            let help = "write a plain path: what follows a matched prefix is kept by itself";
            return self.invalid(span, format!("the path {} holds `$`", quoted(text)), help);
        }
        self.accept(span, hosts::path(text, is_whole))
    }

    pub(super) fn accept(&mut self, span: Span, read: Result<Text, hosts::Refusal>) -> Option<Text> {
        read.map_or_else(|refusal| self.invalid(span, refusal.message, refusal.help), Some)
    }

    pub(super) fn headers(&mut self, node: &Node) -> Option<Headers> {
        if !node.is_map() || !(1..=HEADERS).contains(&node.entries().len()) {
            return self
                .expected(node, &format!("a map with 1 to {HEADERS} headers, such as `{{X-Canary: yes}}`"));
        }
        let pairs = self.all(node.entries(), |reader, entry| reader.header(entry, node.entries()))?;
        let mut lines = Vec::from_iter(
            pairs.iter().map(|(name, value)| format_compact!("{}:{value}\n", name.to_lowercase())),
        );
        lines.sort_unstable();
        Some(Headers { pairs, canonical: lines.into_iter().collect() })
    }

    fn header(&mut self, Entry { key, key_span, value, .. }: &Entry, all: &[Entry]) -> Option<(Text, Text)> {
        if key.len() > 256 || !is_http_token(key) {
            return self.invalid(
                *key_span,
                format!("{} is not a header's name", quoted(key)),
                "write one such as `X-Canary`",
            );
        }
        if all.iter().take_while(|other| other.key != key).any(|other| other.key.eq_ignore_ascii_case(key)) {
            return self.invalid(*key_span, format!("the header {} is named twice", quoted(key)), "keep one");
        }
        let text = self.text(value, "the header's value")?;
        let is_word =
            |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'`');
        if text.len() > 4096 || !text.split(' ').all(is_word) {
            let help = "write up to 4,096 printable ASCII characters, with single spaces and no backquote";
            return self.invalid(
                value.span,
                format!("a route cannot match the value {}", quoted(text)),
                help,
            );
        }
        Some((key.clone(), text.into()))
    }

    pub(super) fn timeout(&mut self, node: &Node) -> Option<i32> {
        let seconds = self.seconds(node)?;
        if seconds > TIMEOUT_SECONDS {
            return self.invalid(node.span, "a route's timeout is a day at most", "write `24h` or less");
        }
        Some(seconds)
    }

    pub(super) fn origins(&mut self, node: &Node) -> Option<Vec<Text>> {
        const WANTED: &str = "an origin such as `https://app.example.com`";
        let words = self.words(node, WANTED)?;
        if words.len() > ORIGINS {
            return self.invalid(
                node.span,
                format!("a route has {ORIGINS} origins at most"),
                "write a wildcard such as `https://*.example.com`",
            );
        }
        let origins = self.all(&words, |reader, Spanned { value: text, span }| {
            let origin = if text == "*" && words.len() == 1 { Some(text.clone()) } else { origin(text) };
            origin.or_else(|| {
                let help = format!("write {WANTED}, with no path; or `\"*\"` alone");
                reader.invalid(*span, format!("{} is not an origin", quoted(text)), help)
            })
        })?;
        Some(indexmap::IndexSet::<Text>::from_iter(origins).into_iter().collect())
    }

    pub(super) fn companion_patch(&mut self, node: &Node) -> Option<Node> {
        if node.is_map() { Some(node.clone()) } else { self.expected(node, "a map such as `{spec: {…}}`") }
    }

    /// The labels or annotations of a companion, under those that its patch sets. The patch is then left with their nulls.
    pub(super) fn with_patched(&mut self, own: Pairs, patch: &mut Node, field: &str) -> Pairs {
        let Some(written) = patch.at(&["metadata", field]).filter(|written| written.is_map()) else {
            return own;
        };
        let (removed, set): (Vec<_>, Vec<_>) =
            written.entries().iter().cloned().partition(|entry| entry.value.is_nothing());
        let set = self.pairs(&Node::new(written.span, Value::Map(set.into())));
        let kept = own.entries().iter().filter(|entry| written.entry(&entry.key).is_none());
        let pairs = Pairs(Some(set.entries().iter().chain(kept).cloned().collect()));
        *patch = replaced(patch, &["metadata", field], &Value::Map(removed.into()));
        pairs
    }
}

fn replaced(node: &Node, path: &[&str], value: &Value) -> Node {
    let Some((key, rest)) = path.split_first() else { return Node::new(node.span, value.clone()) };
    let entry = |entry: &Entry| {
        let value = if entry.key == key { replaced(&entry.value, rest, value) } else { entry.value.clone() };
        Entry { value, ..entry.clone() }
    };
    Node::new(node.span, Value::Map(node.entries().iter().map(entry).collect()))
}

/// Whether `text` has no bits beyond the prefix of `range`.
fn is_whole(text: &str, range: IpNet) -> bool {
    text.split('/').next().and_then(address::ip).is_some_and(|address| address.value == range.addr())
}

/// As a browser sends it: in lower case, and without the scheme's usual port.
fn origin(text: &str) -> Option<Text> {
    let text = text.strip_suffix('/').unwrap_or(text).to_ascii_lowercase();
    let (scheme, authority) = text.split_once("://").filter(|(scheme, _)| SCHEMES.contains(scheme))?;
    let usual = if scheme == "https" { "443" } else { "80" };
    let (host, port) = authority.split_once(':').unwrap_or((authority, usual));
    let port = port.parse::<u16>().ok().filter(|&port| port > 0)?.to_string();
    let is_host = host.parse::<std::net::Ipv4Addr>().is_ok() || (host != "*" && hosts::host(host).is_ok());
    let origin = if port == usual {
        format_compact!("{scheme}://{host}")
    } else {
        format_compact!("{scheme}://{host}:{port}")
    };
    (is_host && origin.len() <= 253).then_some(origin)
}
