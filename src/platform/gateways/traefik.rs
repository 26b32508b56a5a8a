//! Traefik (traefik/traefik), from version 2 on.

mod writing;

use compact_str::format_compact;

use super::filters::{Effect, Filter, Test};
use super::keys::{Guard, Keys};

use super::{Controller, Dialect, Dialling, Encryption, ROUTE_NOT_SERVED, USUAL, View, traps};
use crate::kube::kinds::{self, Kind as ObjectKind, Manifest, ViaKind};
use crate::kube::{Service, ServicePort, ServiceView, comma_list, text};
use crate::platform::annotations::{Kind, is_true};
use crate::text::placeholder::is_placeholder;
use crate::text::yaml::Node;
use crate::text::{Diagnostic, Span, limits, quoted};

const PREFIX: &str = "traefik.ingress.kubernetes.io/";
const PROVIDER: &str = "@kubernetescrd";
/// The entry point on which its chart turns TLS on.
const SECURE: &str = "websecure";

pub static TRAEFIK: Controller = Controller {
    name: "traefik",
    title: "Traefik",
    ids: &["traefik.io/ingress-controller", "traefik.io/gateway-controller"],
    ingress_classes: &["traefik"],
    gateway_classes: &["traefik"],
    dialects: |via| match via {
        ViaKind::IngressClass | ViaKind::EntryPoint => {
            &[Dialect::Traefik { is_strict: false }, Dialect::Traefik { is_strict: true }]
        }
        _ => &[Dialect::TraefikGateway],
    },
    keys: KEYS,
    services: &["traefik"],
    gateway_services: |_| vec!["traefik".into()],
    entry_points,
    // It makes no Service for a Gateway.
    gateway_reach: |view| {
        let shown = (USUAL.gateway_reach)(view);
        if shown.opening.is_some() { shown } else { super::Shown::UNKNOWN }
    },
    encryption,
    filters: |view, filters| {
        filters.retain(|filter| !filter.name.starts_with(PREFIX));
        filters.extend(follow(view, annotated(view)).into_iter().map(|(filter, _)| filter));
    },
    rule_filters: |view, rule| {
        follow(view, in_rule(view, rule)).into_iter().map(|(filter, _)| filter).collect()
    },
    speaks,
    inspect,
    inspect_backend: |view, service| {
        let is_of_gateway_api = view.object.kind.groups == kinds::HTTP_ROUTE.groups;
        traps::external_name("Traefik", "allowExternalNameServices", service).filter(|_| !is_of_gateway_api)
    },
    writing: writing::WRITING,
    ..USUAL
};

const KEYS: Keys = Keys {
    prefix: PREFIX,
    names: &[
        (Kind::Bool, "router.tls"),
        (Kind::Int, "router.priority"),
        (
            Kind::Text,
            "router.entrypoints router.pathmatcher router.rulesyntax router.tls.certresolver router.tls.options
             router.tls.domains.* router.observability.* service.*",
        ),
    ],
    guards: &[("router.middlewares", Guard::Objects)],
    ignore_case: true,
    ..Keys::NONE
};

/// It reads its keys in any letter case, and on an Ingress alone.
fn annotation<'v>(view: &View<'v>, name: &str) -> Option<&'v Node> {
    let entries = view.object.root.at(&["metadata", "annotations"]).filter(|_| view.is_ingress())?.entries();
    let is_it = |key: &str| key.strip_prefix(PREFIX).is_some_and(|own| own.eq_ignore_ascii_case(name));
    entries.iter().find(|entry| is_it(&entry.key)).map(|entry| &entry.value)
}

fn entry_points<'v>(view: &View<'v>) -> Vec<&'v str> {
    let own = if view.object.kind.groups == kinds::INGRESS_ROUTE.groups { Some(view.listener) } else { None };
    let listed = annotation(view, "router.entrypoints").and_then(Node::text).or(own);
    listed.into_iter().flat_map(comma_list).filter(|name| !name.is_empty()).collect()
}

/// An entry point may have TLS or a redirect of its own, which no route shows.
fn encryption(view: &View, is_listed: bool) -> Encryption {
    let has_tls_router = is_true(annotation(view, "router.tls").and_then(Node::text))
        || annotation(view, "router.tls.certresolver").is_some();
    let is_redirect = |(_, spec): &(Filter, Option<&Node>)| {
        spec.is_some_and(|spec| spec.text_at(&["redirectScheme", "scheme"]) == Some("https"))
    };
    let entry_points = entry_points(view);
    match is_listed {
        _ if has_tls_router || follow(view, annotated(view)).iter().any(is_redirect) => Encryption::Required,
        true if entry_points == [SECURE] => Encryption::Required,
        true => Encryption::Offered,
        false if entry_points.contains(&SECURE) => Encryption::Unknown,
        false => Encryption::None,
    }
}

/// A Middleware as a route names it.
#[derive(Clone, Copy)]
struct Named<'v> {
    kind: &'static ObjectKind,
    /// With an `@`, it is Traefik's own name for it, which has the namespace in front.
    name: &'v str,
    namespace: &'v str,
    span: Span,
}

fn annotated<'v>(view: &View<'v>) -> Vec<Named<'v>> {
    let Some(node) = annotation(view, "router.middlewares") else { return Vec::new() };
    let names = node.text().into_iter().flat_map(comma_list).filter(|name| !name.is_empty());
    names
        .map(|name| Named {
            kind: &kinds::MIDDLEWARE,
            name,
            namespace: view.object.namespace(),
            span: node.span,
        })
        .collect()
}

fn listed<'v>(kind: &'static ObjectKind, namespace: &'v str, items: Vec<&'v Node>) -> Vec<Named<'v>> {
    let read = |item: &'v Node| {
        let (name, namespace) = (item.get("name")?, item.text_at(&["namespace"]).unwrap_or(namespace));
        Some(Named { kind, name: name.text()?, namespace, span: name.span })
    };
    items.into_iter().filter_map(read).collect()
}

fn in_rule<'v>(view: &View<'v>, rule: &'v Node) -> Vec<Named<'v>> {
    let kind =
        if view.object.is(&kinds::INGRESS_ROUTE_TCP) { &kinds::MIDDLEWARE_TCP } else { &kinds::MIDDLEWARE };
    let mut items = kinds::each(rule, "filters.extensionRef");
    items.retain(|item| item.text_at(&["kind"]) == Some("Middleware"));
    listed(kind, view.object.namespace(), [kinds::each(rule, "middlewares"), items].concat())
}

impl<'v> Named<'v> {
    /// Each way to read it as a namespace and a name.
    fn readings(&self) -> Vec<(&'v str, &'v str)> {
        match self.name.strip_suffix(PROVIDER) {
            Some(whole) => {
                whole.match_indices('-').take(16).map(|(at, _)| (&whole[..at], &whole[at + 1..])).collect()
            }
            None if self.name.contains('@') => Vec::new(),
            None => vec![(self.namespace, self.name)],
        }
    }

    fn find<'n>(&self, view: &View<'n>) -> Option<&'n Manifest> {
        // In Traefik's own name, a dot has become a hyphen.
        let dotted = |(namespace, name): (&str, &str)| {
            let is_it =
                |one: &&Manifest| one.namespace() == namespace && one.name().replace('.', "-") == name;
            view.nearby.meant(self.kind, namespace, name).filter(is_it).filter(|_| self.name.contains('@'))
        };
        let plain = self
            .readings()
            .into_iter()
            .find_map(|(namespace, name)| view.nearby.named(self.kind, namespace, name));
        plain.or_else(|| self.readings().into_iter().find_map(dotted))
    }

    /// The same however it is named, and whether or not it is among the inputs.
    fn title(&self) -> String {
        match self.name.strip_suffix(PROVIDER) {
            None if !self.name.contains('@') && !self.namespace.is_empty() => {
                format!("{} {}-{}", self.kind.name, self.namespace, self.name)
            }
            whole => format!("{} {}", self.kind.name, whole.unwrap_or(self.name)),
        }
    }
}

/// The Middlewares, and those in their chains, each with its `spec` if it is among the inputs.
fn follow<'v>(view: &View<'v>, mut waiting: Vec<Named<'v>>) -> Vec<(Filter, Option<&'v Node>)> {
    let (mut found, mut next) = (Vec::new(), 0);
    while let Some(&named) = waiting.get(next) {
        next += 1;
        let middleware = named.find(view);
        let spec = middleware.and_then(|middleware| middleware.root.get("spec"));
        let mut test = spec.map_or_else(|| Test::of_name(named.name), test_of);
        if let Some(middleware) = middleware {
            let namespace =
                Some(middleware.namespace()).filter(|own| !own.is_empty()).unwrap_or(named.namespace);
            let chain = listed(named.kind, namespace, middleware.each("spec.chain.middlewares"));
            if waiting.len() + chain.len() <= limits::NESTING {
                waiting.extend(chain);
            } else if !chain.is_empty() {
                test = Test::Unseen(middleware.name().into());
            }
        }
        let effect = spec.filter(|_| test == Test::Open).map_or(Effect::Unknown, effect_of);
        found.push((Filter { effect, ..Filter::new(named.title(), test) }, spec));
    }
    found
}

fn effect_of(spec: &Node) -> Effect {
    let [only] = spec.entries() else { return Effect::Unknown };
    match (only.key.as_str(), only.value.text_at(&["regex"]), only.value.text_at(&["replacement"])) {
        ("compress" | "contentType" | "retry", ..) => Effect::Passes,
        // Version 2 redirects with keys such as `sslRedirect`.
        ("headers", ..)
            if only
                .value
                .entries()
                .iter()
                .all(|own| !own.key.starts_with("ssl") && own.key != "allowedHosts") =>
        {
            Effect::Passes
        }
        ("addPrefix" | "replacePath" | "replacePathRegex" | "stripPrefix" | "stripPrefixRegex", ..) => {
            Effect::Rewrites
        }
        ("redirectRegex", Some(regex), Some(replacement))
            if !is_placeholder(regex) && !is_placeholder(replacement) =>
        {
            Effect::Redirects { regex: regex.into(), replacement: replacement.into() }
        }
        _ => Effect::Unknown,
    }
}

fn test_of(spec: &Node) -> Test {
    let whole = || format_compact!("{}", spec.to_json());
    let has = |key: &str| spec.get(key).is_some();
    match spec.get("ipAllowList").or(spec.get("ipWhiteList")) {
        Some(list) => {
            Test::of_sources(Test::Allow, kinds::each(list, "sourceRange").into_iter().filter_map(Node::text))
        }
        None if ["basicAuth", "digestAuth", "forwardAuth"].into_iter().any(has) => Test::Login(whole()),
        None => match spec.get("plugin").map(Node::entries) {
            Some(plugins) if plugins.iter().all(|plugin| super::filters::has_other_job(&plugin.key)) => {
                Test::Doubtful(whole())
            }
            Some(_) => Test::Unseen(whole()),
            None => Test::Open,
        },
    }
}

fn speaks(view: &View, service: &Service, port: &ServicePort) -> Option<Dialling> {
    let by_port = port.port == 443 || text(&port.name).starts_with("https");
    let stated = if view.is_ingress() {
        service.annotation(&[PREFIX, "service.serversscheme"].concat())
    } else if view.object.is(&kinds::INGRESS_ROUTE) {
        let backends = view.object.each("spec.routes.services");
        let mut own = backends.into_iter().filter(|one| one.text_at(&["name"]) == Some(service.name()));
        // A TraefikService has a scheme of its own.
        let scheme = own.next()?.text_at(&["scheme"]);
        if own.any(|other| other.text_at(&["scheme"]) != scheme) {
            return None;
        }
        scheme
    } else {
        port.app_protocol.as_deref()
    };
    let has_tls = stated.map_or(by_port, |scheme| matches!(scheme, "https" | "kubernetes.io/wss"));
    stated
        .is_none_or(|scheme| !is_placeholder(scheme))
        .then_some(Dialling { has_tls, tls_help: "name the Service's port `https`" })
}

/// Traefik drops a router whose Middleware it cannot find.
fn inspect(view: &View) -> Vec<Diagnostic> {
    let rules = [view.object.each("spec.routes"), view.object.each("spec.rules")].concat();
    let in_rules = rules.into_iter().flat_map(|rule| in_rule(view, rule)).map(|named| (named, false));
    let check = |(named, is_annotated): (Named, bool)| {
        let bare = named.name.strip_suffix(PROVIDER).unwrap_or(named.name);
        let is_unqualified = is_annotated && !named.name.contains('@');
        if is_placeholder(bare) || bare.contains('@') || (!is_unqualified && named.find(view).is_some()) {
            return None;
        }
        let mut readings = named.readings().into_iter().chain([(named.namespace, bare)]);
        let meant = if is_unqualified {
            let whole = format!("{bare}{PROVIDER}");
            named.find(view).or_else(|| Named { name: &whole, ..named }.find(view))
        } else if named.name.ends_with(PROVIDER) {
            let beside = || view.nearby.named(named.kind, named.namespace, bare);
            Some(beside().or_else(|| {
                readings.find_map(|(namespace, name)| view.nearby.meant(named.kind, namespace, name))
            })?)
        } else {
            Some(view.nearby.meant(named.kind, named.namespace, bare)?)
        };
        let message = format!("Traefik finds no Middleware {}, and drops the route", quoted(named.name));
        let help = match meant.map(|meant| (meant.namespace(), meant.name())) {
            None => format!("write `NAMESPACE-NAME{PROVIDER}`"),
            Some(("", name)) if is_annotated => format!("write `NAMESPACE-{name}{PROVIDER}`"),
            Some((namespace, name)) if is_annotated => format!("write `{namespace}-{name}{PROVIDER}`"),
            Some((namespace, name)) => format!("did you mean {}?", quoted(&crate::kube::id(namespace, name))),
        };
        let finding = ROUTE_NOT_SERVED.says(message, help).at(named.span);
        Some(match meant {
            Some(meant) => finding.beside(meant.name_span(), "the nearest Middleware"),
            None => finding,
        })
    };
    annotated(view).into_iter().map(|named| (named, true)).chain(in_rules).filter_map(check).collect()
}
