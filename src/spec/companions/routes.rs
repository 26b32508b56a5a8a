//! Reads `route`: `HOST[/PATH]`, a long form, or a list of them.

use std::cell::OnceCell;

use super::gateways::Gateways;
use super::grouping::{self, WrittenRoute};
use super::guards::Guarded;
use super::hosts;
use crate::ir::{Component, Port, Route, RouteObject, Spanned};
use crate::kube::Protocol;
use crate::spec::declare::Form;
use crate::spec::draft::{Depth, Draft};
use crate::spec::keys::{self, Key};
use crate::spec::ports::{PortIndex, which_port};
use crate::spec::read::{MISSING_KEY, Reader, parse_flag};
use crate::spec::{short_route, stack};
use crate::text::yaml::{LIMIT_EXCEEDED, Node, Text};
use crate::text::{Span, declare_rules, limits, one_of, quoted};

declare_rules! {
    /// A component has both `allow` and a route.
    ///
    /// `allow` filters the Service's own load balancer. Requests that come through a gateway do not pass it, so
    /// whoever reaches the gateway reaches the Service. Filter at the gateway, or route through a private one.
    /// Then write `allow: null` on a component that has no load balancer, or add this code to its `ignore`.
    ALLOW_SKIPS_ROUTE = Unprotected("allow-skips-route");
}

/// Leaves room for a kind, a number and a namespace in the name of a file.
const NAME_LENGTH: usize = 150;
/// What one host and path counts towards the budget, beside its text.
const ROUTE_BYTES: usize = 256;

/// The ports that a component's routes can go to.
struct Backends<'c> {
    component: &'c Component,
    index: OnceCell<PortIndex<'c>>,
    /// The port of a route that names none.
    implied: Option<i32>,
}

impl<'c> Backends<'c> {
    fn of(component: &'c Component) -> Self {
        let ports = || component.ports.iter().filter(|port| port.protocol == Protocol::Tcp);
        let is_http = |port: &&Port| port.name.as_ref().is_some_and(|name| name.value == "http");
        let scraped = component.scraped_port.as_ref().map(|scraped| scraped.value);
        let mut unscraped = ports().filter(|port| Some(port.number.value) != scraped);
        let implied = match (unscraped.next(), unscraped.next()) {
            (Some(only), None) => ports().find(is_http).or(Some(only)),
            _ => ports().find(is_http),
        };
        Self { component, index: OnceCell::new(), implied: implied.map(|port| port.number.value) }
    }
}

impl Draft<'_> {
    pub(super) fn routes(
        &mut self,
        component: &Component,
        from: Depth,
        gateways: &Gateways,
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
        self.refuse_unfiltered_route(node.span);
        let backends = Backends::of(component);
        let read = self.reader.all(items, |reader, item| reader.route(item, &backends, gateways));
        let Some(read) = read else { return Vec::new() };
        let layers = self.written(Key::Route, from).into_iter().flatten().flat_map(stack::parts).count();
        // One short form can lose nothing.
        if layers > 1 || node.text().is_none() {
            self.check_route_layers(&node, &read, from);
        }
        for WrittenRoute { span, gateway, annotations, .. } in &read {
            let guarded = Guarded { span: *span, gateway, own: annotations };
            guarded.check(gateways.lost_guards(gateway), &component.annotations, self.reader);
            self.reader.diagnostics.extend_from_slice(gateways.unset_keys(gateway));
        }
        grouping::objects(&component.name.value, read)
    }

    fn refuse_unfiltered_route(&mut self, route: Span) {
        if !self.has(Key::Allow) {
            return;
        }
        let layers = self.written(Key::Allow, Depth::WithDefaults);
        if let Some(allow) = self.quietly(|reader, scope| reader.merge(scope, layers, Form::Plain)) {
            let help = format!(
                "filter at the gateway or route through a private one, then add `ignore: [{}]`",
                ALLOW_SKIPS_ROUTE.code
            );
            let problem = ALLOW_SKIPS_ROUTE.says("`allow` does not filter this route", help);
            self.reader.report(problem.at(route).beside(allow.span, "reaches load balancers only"));
        }
    }
}

impl Reader {
    fn route(&mut self, node: &Node, backends: &Backends, gateways: &Gateways) -> Option<WrittenRoute> {
        let before = self.failures;
        let short_form = short_route::host_and_path(node);
        let [host, path, exact, port, via, name, annotations, labels] = match &short_form {
            Some((host, path)) => [Some(host), path.as_ref(), None, None, None, None, None, None],
            _ if node.is_map() => self.fields(node, "a route", keys::ROUTE)?,
            _ => {
                return self.expected(node, "a route such as `shop.example.com/api` or `{host: …, path: …}`");
            }
        };
        let hosts = match host {
            Some(host) if !host.one_or_many().is_empty() => self.all(host.one_or_many(), Self::route_host),
            _ => self.missing(node.span, "a route", "host", "shop.example.com"),
        };
        let is_exact = exact.and_then(|exact| self.flag(exact)).unwrap_or_default();
        let path = match path {
            Some(path) => self.route_path(path, is_exact),
            None => Some(Spanned::new("/".into(), node.span)),
        };
        let port = match port {
            Some(port) => self.named_backend(port, backends),
            None => self.implied_backend(node.span, backends),
        };
        let gateway = self.via(via, node.span, gateways);
        let name = name.and_then(|name| self.route_name(name));
        let [annotations, labels] =
            [annotations, labels].map(|map| map.map(|map| self.pairs(map)).unwrap_or_default());
        let (hosts, path, port, gateway) = (hosts?, path?, port?, gateway?);
        if self.failures > before {
            return None;
        }
        self.work += hosts.len() * (ROUTE_BYTES + path.value.len());
        let routes =
            hosts.into_iter().map(|host| Route { host, path: path.clone(), is_exact, port: port.clone() });
        Some(WrittenRoute { span: node.span, name, gateway, annotations, labels, routes: routes.collect() })
    }

    fn route_host(&mut self, node: &Node) -> Option<Spanned<Text>> {
        match hosts::host(self.text(node, "a host name")?) {
            Ok(host) => Some(Spanned::new(host, node.span)),
            Err(refusal) => self.invalid(node.span, refusal.message, refusal.help),
        }
    }

    fn route_path(&mut self, node: &Node, is_exact: bool) -> Option<Spanned<Text>> {
        match hosts::path(self.text(node, "a path such as `/api`")?, is_exact) {
            Ok(path) => Some(Spanned::new(path, node.span)),
            Err(refusal) => self.invalid(node.span, refusal.message, refusal.help),
        }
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

    fn named_backend(&mut self, node: &Node, backends: &Backends) -> Option<Spanned<i32>> {
        let (reference, ports) = (self.text(node, "a port's name or number")?, &backends.component.ports);
        match backends.index.get_or_init(|| PortIndex::new(ports)).find(reference).map(|index| &ports[index])
        {
            Some(port) if port.protocol == Protocol::Tcp => Some(Spanned::new(port.number.value, node.span)),
            Some(port) => self.invalid(
                node.span,
                format!("the port {} is {}, and a route needs TCP", quoted(reference), port.protocol.name()),
                "name a TCP port",
            ),
            None => self.invalid(
                node.span,
                format!("the Service has no port {}", quoted(reference)),
                which_port(ports, reference),
            ),
        }
    }

    fn implied_backend(&mut self, route: Span, backends: &Backends) -> Option<Spanned<i32>> {
        const LISTED: usize = 8;
        if let Some(number) = backends.implied {
            return Some(Spanned::new(number, route));
        }
        let ports = backends.component.ports.iter().filter(|port| port.protocol == Protocol::Tcp);
        let numbers = Vec::from_iter(ports.take(LISTED).map(|port| port.number.value.to_string()));
        let problem = match numbers.as_slice() {
            [] => {
                MISSING_KEY.says("a route needs a TCP port, and the Service has none", "add one to `ports`")
            }
            [only] => MISSING_KEY.says(
                "the route needs `port`, since the only TCP port is the scraped one",
                format!("add `port: {only}` to the route if its metrics may be seen too"),
            ),
            several => MISSING_KEY.says(
                "the route needs `port`, since several TCP ports could be meant",
                format!(
                    "add `port` with {}, or name one port `http`",
                    one_of(several.iter().map(String::as_str))
                ),
            ),
        };
        self.fail(problem, route)
    }
}
