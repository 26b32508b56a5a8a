//! Whether one branch of a route takes a call.

use regex_lite::Regex;

use super::call::{Call, Scheme};
use super::outcome::Doubt;
use crate::graph::gap::Gap;
use crate::graph::index::PlacedManifest;
use crate::graph::routes::Entrance;
use crate::kube::Protocol;
use crate::kube::kinds::{
    self, Condition, Path, PathKind, Redirect, Test, Tls, Traffic, ViaKind, host_covers,
};
use crate::platform::gateways::Dialect;
use crate::platform::gateways::filters::Effect;
use crate::text::placeholder::is_placeholder;

#[derive(Clone, PartialEq)]
pub enum Fit {
    Yes,
    Maybe(Doubt),
    No,
}

impl Fit {
    pub fn of(holds: bool) -> Self {
        if holds { Fit::Yes } else { Fit::No }
    }

    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Fit::No, _) | (_, Fit::No) => Fit::No,
            (Fit::Yes, fit) | (fit, _) => fit,
        }
    }

    pub fn doubt(&self) -> Option<Doubt> {
        if let Fit::Maybe(doubt) = self { Some(doubt.clone()) } else { None }
    }
}

/// `written` holds a placeholder, so only the text around that can rule `actual` out.
fn may_become(written: &str, actual: &str, must_end: bool) -> Fit {
    let start = written.split(['$', '{', '<', '#', '%', '_', '*']).next().unwrap_or_default();
    let end = written.rsplit_once(['}', ')', '>']).map_or("", |(_, end)| end);
    let is_possible = actual.starts_with(start.trim_end_matches('/'))
        && (!must_end || is_placeholder(end) || actual.ends_with(end));
    Fit::of(is_possible).and(Fit::Maybe(Gap::Placeholder(written.into()).into()))
}

/// `None` stands for any host.
pub fn host(written: Option<&str>, actual: &str, has_narrow_wildcards: bool) -> Fit {
    match written {
        None => Fit::Yes,
        Some(written) if written.eq_ignore_ascii_case(actual) => Fit::Yes,
        Some(written) if is_placeholder(written) => may_become(written, actual, true),
        Some(written) => Fit::of(
            host_covers(written, actual)
                && (!has_narrow_wildcards || written.split('.').count() == actual.split('.').count()),
        ),
    }
}

/// Higher for a host that covers fewer names.
pub fn narrowness(host: Option<&str>) -> i64 {
    host.map_or(0, |host| if host.starts_with('*') { host.len() as i64 } else { i64::MAX })
}

/// A call as one dialect sees it.
#[derive(Clone, Copy)]
pub struct Matcher<'c> {
    pub call: &'c Call,
    pub dialect: Dialect,
    /// ingress-nginx takes every path of a host for a pattern once one of its Ingresses asks for that.
    pub are_paths_patterns: bool,
}

pub fn nginx_annotation<'a>(route: PlacedManifest<'a>, key: &str) -> Option<&'a str> {
    route.body.annotation(&format!("nginx.ingress.kubernetes.io/{key}"))
}

/// The entry points of Traefik that a route is on. Empty for all.
pub fn entry_points<'e>(entrance: &'e Entrance) -> Vec<&'e str> {
    let via = &entrance.attachment.via;
    let listed = match via.kind {
        ViaKind::EntryPoint => Some(via.name.as_str()),
        _ => entrance.route.placed.body.annotation("traefik.ingress.kubernetes.io/router.entrypoints"),
    };
    crate::kube::comma_list(listed.unwrap_or_default()).filter(|name| !name.is_empty()).collect()
}

/// What Traefik's chart and manual use these entry points for.
pub fn scheme_of_entry_point(name: &str) -> Option<Scheme> {
    match name {
        "web" | "http" => Some(Scheme::Http),
        "websecure" | "https" => Some(Scheme::Https),
        _ => None,
    }
}

impl Matcher<'_> {
    /// Everything but its host.
    pub fn request(&self, entrance: &Entrance) -> Fit {
        let matched = &entrance.branch.matched;
        let is_opaque =
            entrance.branch.rule.traffic != Traffic::Http && self.call.scheme != Some(Scheme::Http);
        let ignores_case =
            |one: &Condition| matches!(one, Condition::Other(key) if key.starts_with("ignoreUriCase"));
        let path = match &matched.path {
            Some(path) if matched.conditions.iter().any(ignores_case) => {
                let call = &Call { path: self.call.path.to_lowercase(), ..self.call.clone() };
                let written = path.written.part(&path.written.text.to_lowercase());
                Matcher { call, ..*self }.path(&Path { written, kind: path.kind })
            }
            Some(path) if !is_opaque => self.path(path),
            _ => Fit::Yes,
        };
        let conditions = matched.conditions.iter().filter(|one| !ignores_case(one));
        conditions.map(|one| self.condition(one, entrance)).fold(self.transport(entrance).and(path), Fit::and)
    }

    /// Whether the route is served for the call's scheme and protocol. Listeners have said that already.
    pub fn transport(&self, entrance: &Entrance) -> Fit {
        let (call, route, tls) = (self.call, entrance.route.placed, entrance.branch.tls);
        let maybe = || Fit::Maybe(Doubt::Transport(call.transport()));
        if !entrance.listeners.is_empty() {
            return Fit::Yes;
        }
        let is_secure = match (entrance.branch.rule.traffic, call.scheme) {
            (Traffic::Udp, _) => return Fit::of(call.protocol == Protocol::Udp).and(maybe()),
            _ if call.protocol != Protocol::Tcp => return Fit::No,
            (Traffic::Tcp, _) if entrance.is_mesh() => return Fit::Yes,
            (Traffic::Http, None) => return Fit::of(entrance.is_mesh()),
            (Traffic::Http, Some(Scheme::Https)) if entrance.is_mesh() => return Fit::No,
            (Traffic::Tcp | Traffic::Tls, None) => return maybe(),
            (Traffic::Tcp, _) => return Fit::No,
            (Traffic::Tls, Some(Scheme::Http)) if !route.is(&kinds::INGRESS) && !self.upgrades(entrance) => {
                return Fit::No;
            }
            (_, Some(scheme)) => scheme == Scheme::Https,
        };
        let has_tls = matches!(tls, Tls::Terminated | Tls::Passthrough);
        match self.dialect {
            Dialect::Traefik { .. } => {
                let needs_tls = match route.body.annotation("traefik.ingress.kubernetes.io/router.tls") {
                    Some(stated) => stated == "true",
                    None => has_tls && !route.is(&kinds::INGRESS),
                };
                // An entry point can end TLS for the routes that do not ask for it, as the chart's does.
                Fit::of(is_secure || !needs_tls)
            }
            Dialect::Contour | Dialect::OpenShift if is_secure => {
                let has_section = |path| !route.each(path).is_empty();
                Fit::of(has_section("spec.tls") || has_section("spec.virtualhost.tls"))
            }
            Dialect::OpenShift => Fit::of(!has_tls || self.upgrades(entrance)),
            Dialect::Cloud => {
                let listed = route
                    .annotation("alb.ingress.kubernetes.io/listen-ports")
                    .map(|ports| ports.contains(if is_secure { "\"HTTPS\"" } else { "\"HTTP\"" }));
                if listed.unwrap_or(entrance.encryption().is_required() == Some(is_secure)) {
                    Fit::Yes
                } else {
                    maybe()
                }
            }
            Dialect::Ingress { .. } if has_tls && !is_secure => maybe(),
            _ => Fit::Yes,
        }
    }

    /// Where the controller sends the client, whatever the rule's backend.
    pub fn location(&self, entrance: &Entrance) -> Option<String> {
        let (call, route) = (self.call, entrance.route.placed);
        let annotation = |key| nginx_annotation(route, key).filter(|_| self.dialect == Dialect::Nginx);
        let root = annotation("app-root").filter(|_| call.path == "/").map(|path| {
            call.redirected(
                &Redirect { path: Some(path.into()), ..Redirect::default() },
                &entrance.branch.matched,
            )
        });
        let stated = annotation("permanent-redirect").or(annotation("temporal-redirect"));
        let stated = stated.map(|url| url.replace("$request_uri", &call.path));
        self.upgrades(entrance)
            .then(|| call.over_https())
            .or(root)
            .or(stated)
            .or_else(|| self.redirected_by_filter(entrance))
    }

    /// Where the first filter that does anything to the call sends it.
    fn redirected_by_filter(&self, entrance: &Entrance) -> Option<String> {
        let filters = entrance.filters();
        let first = filters.all.iter().find(|filter| filter.effect != Effect::Passes)?;
        let Effect::Redirects { regex, replacement } = &first.effect else { return None };
        let url = self.call.to_string();
        let location = Regex::new(regex).ok()?.replace_all(&url, replacement.as_str()).into_owned();
        (location != url).then_some(location)
    }

    /// Whether the controller sends this call on to HTTPS.
    fn upgrades(&self, entrance: &Entrance) -> bool {
        let (route, has_tls) = (entrance.route.placed, entrance.branch.tls != Tls::None);
        self.call.scheme == Some(Scheme::Http)
            && match self.dialect {
                Dialect::Nginx => {
                    nginx_annotation(route, "force-ssl-redirect") == Some("true")
                        || (has_tls && nginx_annotation(route, "ssl-redirect") != Some("false"))
                }
                Dialect::Cloud => route.annotation("alb.ingress.kubernetes.io/ssl-redirect").is_some(),
                Dialect::Contour => has_tls && entrance.branch.rule.traffic == Traffic::Http,
                Dialect::OpenShift => {
                    let policy = route.root.text_at(&["spec", "tls", "insecureEdgeTerminationPolicy"]);
                    policy.is_some_and(|policy| policy.eq_ignore_ascii_case("redirect"))
                }
                _ => false,
            }
    }

    fn path(&self, path: &Path) -> Fit {
        let (text, actual) = (path.written.text.as_str(), self.call.path.as_str());
        let by_segments = || {
            let rest = actual.strip_prefix(text.trim_end_matches('/'));
            Fit::of(rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
        };
        let by_characters = || Fit::of(actual.starts_with(text));
        let up_to_controller = || {
            let start = text.split(['*', '(', '[', '{', '?', '$', '.', '^']).next().unwrap_or_default();
            let is_possible = actual.starts_with(start.trim_end_matches('/'));
            Fit::of(is_possible).and(Fit::Maybe(Doubt::Pattern(text.into())))
        };
        match (path.kind, self.dialect) {
            _ if is_placeholder(text) => may_become(text, actual, path.kind == PathKind::Exact),
            _ if self.are_paths_patterns => found(&format!("(?i)^{text}"), actual, text),
            (PathKind::Regex, Dialect::Cloudflared) => found(text, actual, text),
            (PathKind::Regex, _) => self.pattern(text, actual),
            // Traefik 2 has variables in paths.
            (_, Dialect::Traefik { .. }) if text.contains('{') => up_to_controller(),
            (PathKind::Exact, _) => Fit::of(actual == text),
            (PathKind::Start, _)
            | (_, Dialect::Traefik { is_strict: false })
            | (PathKind::Unspecified, Dialect::Nginx) => by_characters(),
            (PathKind::Prefix, _) | (_, Dialect::Traefik { .. }) => by_segments(),
            (_, Dialect::Cloud) => {
                let pattern = regex_lite::escape(text).replace(r"\*", ".*").replace(r"\?", ".");
                found(&format!("^{pattern}$"), actual, text)
            }
            _ if actual == text || text == "/" => Fit::Yes,
            _ => up_to_controller(),
        }
    }

    /// Traefik searches for a pattern, and Envoy holds it against the whole text. The Gateway API allows both.
    fn pattern(&self, pattern: &str, actual: &str) -> Fit {
        let (anywhere, whole) =
            (found(pattern, actual, pattern), found(&format!("^(?:{pattern})$"), actual, pattern));
        match self.dialect {
            Dialect::Traefik { .. } | Dialect::TraefikGateway => anywhere,
            Dialect::GatewayApi { .. } if anywhere != whole => Fit::Maybe(Doubt::Pattern(pattern.into())),
            _ => whole,
        }
    }

    fn condition(&self, condition: &Condition, entrance: &Entrance) -> Fit {
        let unknown = || Fit::Maybe(Doubt::Condition(condition.to_string()));
        let (values, test) = match condition {
            Condition::Method(method) => return Fit::of(self.call.method == *method),
            Condition::Port(_) if !entrance.listeners.is_empty() => return Fit::Yes,
            Condition::Port(port) => return Fit::of(self.call.port.to_string() == *port),
            Condition::Other(_) => return unknown(),
            Condition::Host(test) => (vec![self.call.host.clone()], test),
            Condition::Header(name, test) => (self.call.header(name), test),
            Condition::Query(name, test) => (self.call.parameter(name), test),
        };
        let fit = |value: &String| match test {
            Test::Is(text) | Test::Starts(text) | Test::Contains(text) if is_placeholder(text) => {
                Fit::Maybe(Gap::Placeholder(text.clone()).into())
            }
            Test::Is(text) => Fit::of(value == text),
            Test::Starts(text) => Fit::of(value.starts_with(text.as_str())),
            Test::Contains(text) => Fit::of(value.contains(text.as_str())),
            Test::Regex(pattern) => self.pattern(pattern, value),
            Test::Present => Fit::Yes,
        };
        match &values[..] {
            [] => Fit::No,
            [only] => fit(only),
            // Controllers take the first of several, or any, or join them.
            several if several.iter().all(|value| fit(value) == Fit::No) => Fit::No,
            _ => unknown(),
        }
    }
}

/// A pattern that cannot be read here may still be one for the controller.
fn found(pattern: &str, actual: &str, written: &str) -> Fit {
    match Regex::new(pattern) {
        Ok(regex) if !is_placeholder(written) => Fit::of(regex.is_match(actual)),
        _ => Fit::Maybe(Doubt::Pattern(written.into())),
    }
}
