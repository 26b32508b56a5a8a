//! Reads `route`: `HOST[/PATH]`, a long form, or a list of them.

use std::sync::Arc;

use super::backends::Backends;
use super::grouping::{self, WrittenRoute};
use super::guards::Guarded;
use super::hosts;
use super::split::Splitting;
use crate::ir::{
    Component, Handling, IngressTls, Route, RouteObject, RouteProtocol, Setting, Spanned, Speaks, Stated,
};
use crate::kube::Protocol;
use crate::spec::declare::Form;
use crate::spec::draft::{Depth, Draft};
use crate::spec::environment::Environment;
use crate::spec::keys::{self, Key};
use crate::spec::read::{Reader, SETTING_DOES_NOT_APPLY, parse_flag};
use crate::spec::{short_route, stack};
use crate::text::yaml::{LIMIT_EXCEEDED, Node, Text, Value};
use crate::text::{Span, declare_rules, limits};

declare_rules! {
    /// A component has `allow`, and one of its routes has none.
    ///
    /// A component's `allow` filters the Service's own load balancer. Requests that come through a gateway do not
    /// pass it, so whoever reaches the gateway reaches the Service. Give the route or its gateway an `allow` too,
    /// or write `allow: null` on the route to let everyone in on purpose.
    ALLOW_SKIPS_ROUTE = Unprotected("allow-skips-route");
}

/// Leaves room for a kind, a number and a namespace in the name of a file.
const NAME_LENGTH: usize = 150;
/// What one host and path counts towards the budget, beside its text.
const ROUTE_BYTES: usize = 256;

/// What the routes of one component are read against.
struct Context<'c> {
    environment: &'c Environment<'c>,
    /// The component's key.
    key: &'c str,
    backends: Backends<'c>,
}

/// The keys of a route that make a [`Handling`].
#[derive(Clone, Copy)]
struct HandlingKeys<'n> {
    allow: Option<&'n Node>,
    headers: Option<&'n Node>,
    redirect: Option<&'n Node>,
    rewrite: Option<&'n Node>,
    split: Option<&'n Node>,
    timeout: Option<&'n Node>,
    cors: Option<&'n Node>,
    patch: Option<&'n Node>,
}

impl<'n> HandlingKeys<'n> {
    fn all(self) -> [Option<&'n Node>; 8] {
        [
            self.allow,
            self.headers,
            self.redirect,
            self.rewrite,
            self.split,
            self.timeout,
            self.cors,
            self.patch,
        ]
    }
}

impl Draft<'_> {
    pub(super) fn routes(
        &mut self,
        component: &Component,
        from: Depth,
        environment: &Environment,
    ) -> Vec<RouteObject> {
        let Some(node) = self.get(Key::Route, from) else { return Vec::new() };
        let items = node.one_or_many();
        if items.is_empty() || node.text().and_then(parse_flag) == Some(false) {
            return Vec::new();
        }
        let count: usize =
            items.iter().map(|item| item.get("host").map_or(1, |host| host.one_or_many().len())).sum();
        if count > limits::ROUTES {
            let message =
                format!("{count} hosts and paths are past the limit of {} for one component", limits::ROUTES);
            self.reader.report(
                LIMIT_EXCEEDED.says(message, "use a wildcard host or a shorter prefix").at(node.span),
            );
            return Vec::new();
        }
        let key = self.scope.component.unwrap_or_default();
        let context = Context { environment, key, backends: Backends::of(component) };
        let Some(read) = self.reader.all(items, |reader, item| reader.route(item, &context)) else {
            return Vec::new();
        };
        self.refuse_unfiltered_routes(&read);
        let layers = self.written(Key::Route, from).into_iter().flatten().flat_map(stack::parts).count();
        // One short form can lose nothing.
        if layers > 1 || node.text().is_none() {
            self.check_route_layers(&node, &read, from);
        }
        let settings = &environment.companions;
        for WrittenRoute { span, object, .. } in &read {
            let guarded = Guarded { span: *span, object };
            guarded.check(
                settings.gateways.lost_guards(&object.gateway),
                &component.annotations,
                self.reader,
            );
            self.reader.diagnostics.extend_from_slice(settings.gateways.lost_keys(&object.gateway));
        }
        grouping::objects(component, read, &settings.shared_hosts)
    }

    fn refuse_unfiltered_routes(&mut self, routes: &[WrittenRoute]) {
        if !self.has(Key::Allow) {
            return;
        }
        let layers = self.written(Key::Allow, Depth::WithDefaults);
        let Some(allow) = self.quietly(|reader, scope| reader.merge(scope, layers, Form::Plain)) else {
            return;
        };
        for WrittenRoute { span, object, .. } in routes {
            if object.allow().is_none() && object.handling().opened_by.is_none() {
                let help =
                    "give the route or its gateway an `allow` too, or write `allow: null` on the route";
                let problem = ALLOW_SKIPS_ROUTE.says("`allow` does not filter this route", help);
                self.reader.report(problem.at(*span).beside(allow.span, "reaches load balancers only"));
            }
        }
    }
}

impl Reader {
    fn route(&mut self, node: &Node, context: &Context) -> Option<WrittenRoute> {
        let before = self.failures;
        let short_form = short_route::host_and_path(node);
        let fields = match &short_form {
            Some((host, path)) => {
                let mut fields = [None; keys::ROUTE.len()];
                fields[..2].copy_from_slice(&[Some(host), path.as_ref()]);
                fields
            }
            _ if node.is_map() => self.fields(node, "a route", keys::ROUTE)?,
            _ => {
                return self.expected(node, "a route such as `shop.example.com/api` or `{host: …, path: …}`");
            }
        };
        let [host, path, exact, port, protocol, via, name, rest @ ..] = fields;
        let [allow, headers, redirect, rewrite, split, timeout, cors, annotations, labels, patch] = rest;
        let patch = patch.filter(|patch| !patch.is_nothing());
        let keys = HandlingKeys { allow, headers, redirect, rewrite, split, timeout, cors, patch };

        let protocol = match protocol {
            Some(node) => {
                let choices = RouteProtocol::ALL.map(|protocol| (protocol.name(), protocol));
                Some(Spanned::new(self.choice(node, "protocol", &choices)?, node.span))
            }
            None => None,
        };
        let stream = protocol.as_ref().filter(|protocol| !protocol.value.has_requests());
        if let Some(stream) = stream {
            let given = [path, exact, headers, redirect, rewrite, timeout, cors];
            let keys =
                ["path", "exact", "headers", "redirect", "rewrite", "timeout", "cors"].into_iter().zip(given);
            self.refuse_beside(keys, Setting { name: stream.value.setting(), span: stream.span });
        } else if let Some(redirect) = redirect {
            let keys = [("rewrite", rewrite), ("split", split), ("timeout", timeout)];
            self.refuse_beside(keys.into_iter(), Setting { name: "redirect", span: redirect.span });
        }
        let hosts = self.route_hosts(node.span, host, stream.map(|stream| stream.value));
        let is_exact = exact.and_then(|exact| self.flag(exact)).unwrap_or_default();
        let path = match path {
            Some(path) => self.route_path(path, is_exact),
            None => Some(Spanned::new("/".into(), node.span)),
        };
        let is_udp = stream.is_some_and(|stream| stream.value == RouteProtocol::Udp);
        let (backends, transport) = (&context.backends, if is_udp { Protocol::Udp } else { Protocol::Tcp });
        let backend = match port {
            Some(port) => self.named_backend(port, backends, transport),
            None => redirect
                .and_then(|_| backends.for_redirect())
                .or_else(|| self.implied_backend(node.span, backends, transport)),
        };
        let settings = &context.environment.companions;
        let gateway = self.via(via, node.span, &settings.gateways);
        let name = name.and_then(|name| self.route_name(name));
        let [mut annotations, mut labels] =
            [annotations, labels].map(|map| map.map(|map| self.pairs(map)).unwrap_or_default());
        let (mut handling, mut likeness) = (None, String::new());
        if keys.all().iter().any(Option::is_some) {
            let mut read =
                self.handling(keys, is_exact, backend.map(|port| (port.number.value, transport)), context);
            if let Some(patch) = &mut read.patch {
                annotations = self.with_patched(annotations, patch, "annotations");
                labels = self.with_patched(labels, patch, "labels");
            }
            let rewritten = rewrite.and(path.as_ref()).map(|path| (path.value.as_str(), is_exact));
            let given = keys.all().map(|node| node.map(|node| [node.to_json()]));
            likeness =
                serde_json::json!([given, backend.map(|port| port.number.value), rewritten]).to_string();
            handling = Some(Arc::new(read));
        }
        let (hosts, path, backend, gateway) = (hosts?, path?, backend?, gateway?);
        if self.failures > before {
            return None;
        }
        self.work += hosts.len() * (ROUTE_BYTES + path.value.len()) + likeness.len();
        let port = Spanned::new(backend.number.value, port.unwrap_or(node).span);
        let routes =
            hosts.into_iter().map(|host| Route { host, path: path.clone(), is_exact, port: port.clone() });
        let controller = gateway.controller.filter(|_| !settings.knows_no_controllers);
        // What a port only shows is of no use to a redirect, or to an Ingress of an unknown controller.
        let goes_by_port = redirect.is_none()
            && !settings.knows_no_controllers
            && (controller.is_some() || gateway.class().is_none());
        let speaks = if protocol.is_some() || goes_by_port {
            backends.speaks(backend, protocol)
        } else {
            let by = Setting { name: RouteProtocol::Http.setting(), span: port.span };
            Speaks { protocol: RouteProtocol::Http, is_encrypted: false, is_stated: false, by }
        };
        let usual_name = || backends.component.name.value.clone() + "-" + &gateway.name.value;
        let object = RouteObject {
            name: name.unwrap_or_else(|| Spanned::new(usual_name(), node.span)),
            routes: routes.collect(),
            gateway,
            controller,
            annotations,
            labels,
            speaks,
            handling,
            shared_host: None,
            lowered: None,
        };
        self.check_hosts(&object)?;
        Some(WrittenRoute { span: node.span, object, likeness })
    }

    fn refuse_beside<'n>(&mut self, keys: impl Iterator<Item = (&'n str, Option<&'n Node>)>, other: Setting) {
        for (key, node) in keys.filter_map(|(key, node)| Some((key, node?))) {
            let message = format!("`{key}` does not apply to a route with `{}`", other.name);
            let problem = SETTING_DOES_NOT_APPLY.says(message, "remove one of the two");
            self.report(problem.at(node.span).beside(other.span, "the other one"));
        }
    }

    /// `port` is absent if it could not be read.
    fn handling(
        &mut self,
        keys: HandlingKeys,
        is_exact: bool,
        port: Option<(i32, Protocol)>,
        context: &Context,
    ) -> Handling {
        fn stated<T>(
            name: &'static str,
            node: Option<&Node>,
            read: impl FnOnce(&Node) -> Option<T>,
        ) -> Option<Stated<T>> {
            Some(Stated::new(read(node?)?, name, node?.span))
        }
        let Context { environment, key, ref backends } = *context;
        let opened = keys.allow.filter(|allow| allow.value == Value::Null);
        Handling {
            allow: keys.allow.filter(|_| opened.is_none()).and_then(|node| self.route_allow(node)),
            opened_by: opened.map(|node| Setting { name: "allow: null", span: node.span }),
            headers: stated("headers", keys.headers, |node| self.headers(node)),
            redirect: stated("redirect", keys.redirect, |node| self.redirect(node)),
            rewrite: stated("rewrite", keys.rewrite, |node| {
                let text = self.text(node, "a path such as `/`")?;
                self.new_path(node.span, text, is_exact)
            }),
            split: stated("split", keys.split, |node| {
                self.split(node, &Splitting { environment, key, component: backends.component, port: port? })
            }),
            timeout: stated("timeout", keys.timeout, |node| self.timeout(node)),
            cors: stated("cors", keys.cors, |node| self.origins(node)),
            patch: keys.patch.and_then(|patch| self.companion_patch(patch)),
        }
    }

    /// `stream` is the route's protocol, if the gateway sees no requests in it.
    fn route_hosts(
        &mut self,
        route: Span,
        host: Option<&Node>,
        stream: Option<RouteProtocol>,
    ) -> Option<Vec<Spanned<Text>>> {
        let has_none = matches!(stream, Some(RouteProtocol::Tcp | RouteProtocol::Udp));
        let hosts = match host {
            Some(host) if !host.one_or_many().is_empty() => self.all(host.one_or_many(), Self::route_host)?,
            _ if has_none => vec![Spanned::new(Route::ANY_HOST.into(), route)],
            _ => return self.missing(route, "a route", "host", "shop.example.com"),
        };
        let is_wrong =
            |host: &&Spanned<Text>| stream.is_some() && (host.value == Route::ANY_HOST) != has_none;
        match hosts.iter().find(is_wrong) {
            Some(host) if has_none => {
                let help = "remove `host`: the gateway's `listener` chooses the route";
                self.fail(SETTING_DOES_NOT_APPLY.says("TCP and UDP carry no host to match", help), host.span)
            }
            Some(host) => {
                self.invalid(host.span, "TLS passthrough goes by the host", "write one, or `protocol: tcp`")
            }
            None => Some(hosts),
        }
    }

    fn check_hosts(&mut self, object: &RouteObject) -> Option<()> {
        if let Some(any) = object.routes.iter().find(|route| route.takes_any_host())
            && let Some(IngressTls::Issuer(issuer)) = object.gateway.tls()
        {
            let help = "write a host, or route through a gateway with `secret`";
            let problem = SETTING_DOES_NOT_APPLY.says("an issuer can give no certificate for any host", help);
            self.report(problem.at(any.host.span).beside(issuer.name.span, "the issuer"));
            return None;
        }
        let Some(Stated { value: to, by }) = &object.handling().redirect else { return Some(()) };
        let comes_back = |route: &Route| {
            route.host.value == to.host && to.path.as_ref().is_none_or(|path| *path == route.path.value)
        };
        let has_tls = object.gateway.tls().is_some();
        let keeps_listener = to.port.is_none() && to.scheme.is_none_or(|scheme| scheme == "https" && has_tls);
        if keeps_listener && object.routes.iter().any(comes_back) {
            return self.invalid(by.span, "the route would redirect to itself", "write another host or path");
        }
        Some(())
    }

    fn route_host(&mut self, node: &Node) -> Option<Spanned<Text>> {
        let host = hosts::host(self.text(node, "a host name")?);
        Some(Spanned::new(self.accept(node.span, host)?, node.span))
    }

    fn route_path(&mut self, node: &Node, is_exact: bool) -> Option<Spanned<Text>> {
        let path = hosts::path(self.text(node, "a path such as `/api`")?, is_exact);
        Some(Spanned::new(self.accept(node.span, path)?, node.span))
    }

    fn route_name(&mut self, node: &Node) -> Option<Spanned<Text>> {
        let name = self.object_name(node, "route")?;
        if name.value.len() > NAME_LENGTH {
            let message =
                format!("the route name has {} characters, and the limit is {NAME_LENGTH}", name.value.len());
            return self.invalid(node.span, message, "shorten it");
        }
        Some(name)
    }
}
