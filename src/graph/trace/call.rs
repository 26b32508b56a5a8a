//! The request or connection that is followed.

use std::fmt;

use percent_encoding::percent_decode_str;

use crate::kube::Protocol;
use crate::kube::kinds::{Match, PathKind, Redirect};
use crate::text::quoted;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    Http,
    Https,
}

#[derive(Clone, Debug)]
pub struct Call {
    /// `None` for a connection on which anything may be spoken.
    pub scheme: Option<Scheme>,
    /// In lower case.
    pub host: String,
    pub port: u16,
    pub protocol: Protocol,
    pub path: String,
    /// Without its `?`.
    pub query: String,
    pub method: String,
    /// The names are in lower case.
    pub headers: Vec<(String, String)>,
}

impl Scheme {
    const ALL: [Scheme; 2] = [Scheme::Http, Scheme::Https];

    fn name(self) -> &'static str {
        if self == Scheme::Https { "https" } else { "http" }
    }

    fn port(self) -> u16 {
        if self == Scheme::Https { 443 } else { 80 }
    }

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|scheme| scheme.name().eq_ignore_ascii_case(name))
    }
}

impl Call {
    /// Reads a URL, or `HOST:PORT` with an optional `/udp`. It is a GET with no headers.
    pub fn parse(text: &str) -> Result<Self, String> {
        const FORMS: &str = "write a URL such as https://shop.example.com/cart, or HOST:PORT";
        let (scheme, rest) = match text.split_once("://") {
            Some((name, rest)) => {
                let refusal = || format!("{} is neither http nor https; {FORMS}", quoted(name));
                (Some(Scheme::named(name).ok_or_else(refusal)?), rest)
            }
            None => (None, text),
        };
        let rest = rest.split('#').next().unwrap_or_default();
        let (authority, target) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (host, port) = split_port(authority.rsplit('@').next().unwrap_or_default());
        let number = |port: &str| {
            let number = port.parse().ok().filter(|&number| number > 0);
            number.ok_or_else(|| format!("{} is no port from 1 to 65535", quoted(port)))
        };
        let port = port.map(number).transpose()?.or(scheme.map(Scheme::port)).ok_or(FORMS)?;
        let protocol = match (scheme, target.strip_prefix('/').and_then(Protocol::in_any_case)) {
            (None, Some(protocol)) => protocol,
            (None, None) if !target.is_empty() => return Err(FORMS.into()),
            _ => Protocol::Tcp,
        };
        if host.is_empty() || text.contains(|letter: char| letter.is_whitespace() || letter.is_control()) {
            return Err(FORMS.into());
        }
        let target = if scheme.is_some() { target } else { "" };
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let usual = Scheme::ALL.into_iter().find(|usual| usual.port() == port && protocol == Protocol::Tcp);
        Ok(Self {
            scheme: scheme.or(usual),
            host,
            port,
            protocol,
            path: if path.is_empty() { "/".into() } else { path.into() },
            query: query.into(),
            method: "GET".into(),
            headers: Vec::new(),
        })
    }

    /// As in curl, a `Host` header takes the place of the URL's host.
    pub fn add_header(&mut self, name: &str, value: &str) {
        match name.to_ascii_lowercase() {
            name if name == "host" => self.host = split_port(value).0,
            name => self.headers.push((name, value.into())),
        }
    }

    pub(super) fn header(&self, name: &str) -> Vec<String> {
        let own = self.headers.iter().filter(|(own, _)| own == name).map(|(_, value)| value.clone());
        own.chain((name == "host").then(|| self.host.clone())).collect()
    }

    pub(super) fn parameter(&self, name: &str) -> Vec<String> {
        let pairs = self.query.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        pairs.filter(|(own, _)| decoded(own) == name).map(|(_, value)| decoded(value)).collect()
    }

    /// The call as a gateway sees it that decodes the path, and resolves `..` and `//` in it.
    pub(super) fn with_clean_path(&self) -> Self {
        let (path, mut segments) = (decoded(&self.path), Vec::new());
        for segment in path.split('/') {
            match segment {
                "" | "." => {}
                ".." => _ = segments.pop(),
                _ => segments.push(segment),
            }
        }
        segments.extend(path.ends_with('/').then_some(""));
        Self { path: format!("/{}", segments.join("/")), ..self.clone() }
    }

    /// Where `redirect` sends it. `matched` is what took it.
    pub(super) fn redirected(&self, redirect: &Redirect, matched: &Match) -> String {
        let stated = redirect.scheme.as_deref().and_then(Scheme::named);
        let scheme = stated.or(self.scheme).unwrap_or(Scheme::Http);
        let (host, own_port) = split_port(redirect.host.as_deref().unwrap_or(&self.host));
        let port = redirect.port.as_deref().or(own_port).and_then(|port| port.parse().ok());
        let path = match (redirect.path.as_deref(), &matched.path) {
            (None, _) => self.path.clone(),
            (Some(new), old) if redirect.replaces_prefix => {
                let old = old.as_ref().filter(|old| old.kind != PathKind::Regex);
                let old = old.map_or("", |old| old.written.text.trim_end_matches('/'));
                let rest = self.path.strip_prefix(old).unwrap_or_default();
                if rest.is_empty() { new.into() } else { format!("{}{rest}", new.trim_end_matches('/')) }
            }
            (Some(new), _) => new.into(),
        };
        let port = port.or(stated.map(Scheme::port)).unwrap_or(self.port);
        let path = if path.is_empty() { "/".into() } else { path };
        Self { scheme: Some(scheme), host, port, path, ..self.clone() }.to_string()
    }

    pub(super) fn over_https(&self) -> String {
        Self { scheme: Some(Scheme::Https), port: Scheme::Https.port(), ..self.clone() }.to_string()
    }

    /// `https on port 443`.
    pub(super) fn transport(&self) -> String {
        format!("{} on port {}", self.scheme.map_or(self.protocol.name(), Scheme::name), self.port)
    }
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn split_port(authority: &str) -> (String, Option<&str>) {
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !authority.ends_with(']') => (host, Some(port)),
        _ => (authority, None),
    };
    (host.trim_matches(['[', ']']).trim_end_matches('.').to_lowercase(), port)
}

impl fmt::Display for Call {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let host = if self.host.contains(':') { format!("[{}]", self.host) } else { self.host.clone() };
        let Some(scheme) = self.scheme else { return write!(out, "{host}:{}/{}", self.port, self.protocol) };
        let port = if self.port == scheme.port() { String::new() } else { format!(":{}", self.port) };
        let mark = if self.query.is_empty() { "" } else { "?" };
        write!(out, "{}://{host}{port}{}{mark}{}", scheme.name(), self.path, self.query)
    }
}
