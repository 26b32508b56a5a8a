//! Which port of its Service a route goes to, and what that port speaks.

use std::cell::OnceCell;

use crate::ir::{Component, Port, RouteProtocol, Setting, Spanned, Speaks};
use crate::kube::Protocol;
use crate::spec::ports::{PortIndex, which_port};
use crate::spec::read::{MISSING_KEY, Reader};
use crate::text::yaml::Node;
use crate::text::{Span, one_of, quoted};

/// The ports that a component's routes can go to.
pub(super) struct Backends<'c> {
    pub component: &'c Component,
    index: OnceCell<PortIndex<'c>>,
    /// The TCP port of a route that names none.
    implied: Option<&'c Port>,
}

impl<'c> Backends<'c> {
    pub fn of(component: &'c Component) -> Self {
        let ports = || component.ports.iter().filter(|port| port.protocol == Protocol::Tcp);
        let is_http = |port: &&Port| port.name.as_ref().is_some_and(|name| name.value == "http");
        let scraped = component.scraped_port.as_ref().map(|scraped| scraped.value);
        let mut unscraped = ports().filter(|port| Some(port.number.value) != scraped);
        let implied = match (unscraped.next(), unscraped.next()) {
            (Some(only), None) => ports().find(is_http).or(Some(only)),
            _ => ports().find(is_http),
        };
        Self { component, index: OnceCell::new(), implied }
    }

    pub fn with_protocol(&self, protocol: Protocol) -> impl Iterator<Item = &'c Port> + use<'c> {
        self.component.ports.iter().filter(move |port| port.protocol == protocol)
    }

    /// A redirect sends nothing to its port, so any will do.
    pub fn for_redirect(&self) -> Option<&'c Port> {
        self.implied.or_else(|| self.with_protocol(Protocol::Tcp).next())
    }

    /// `stated` is the route's `protocol`.
    pub fn speaks(&self, port: &Port, stated: Option<Spanned<RouteProtocol>>) -> Speaks {
        let secret = self.component.serving_secret.as_ref().map(|secret| secret.by.span);
        let words = [&port.app_protocol, &port.name].into_iter().flatten();
        let named = words.into_iter().find_map(|word| Some(Spanned::new(shown_by(&word.value)?, word.span)));
        // `tls.secret` speaks for each port but one that is named for plain HTTP.
        let serves_tls = match named.as_ref().map(|named| named.value) {
            Some(RouteProtocol::Https) => true,
            Some(RouteProtocol::Http) => false,
            _ => secret.is_some(),
        };
        let is_stated = stated.is_some();
        let shown = stated.or(named).or(secret.map(|span| Spanned::new(RouteProtocol::Https, span)));
        let Spanned { value: protocol, span } =
            shown.unwrap_or(Spanned::new(RouteProtocol::Http, port.number.span));
        let is_encrypted =
            protocol == RouteProtocol::Https || (protocol == RouteProtocol::Grpc && serves_tls);
        Speaks { protocol, is_encrypted, is_stated, by: Setting { name: protocol.setting(), span } }
    }
}

/// For a port's `appProtocol` or name.
fn shown_by(word: &str) -> Option<RouteProtocol> {
    let first = word.split('-').next().unwrap_or_default();
    let is_any = |words: &[&str]| words.iter().any(|known| known.eq_ignore_ascii_case(first));
    if is_any(&["http", "http2", "h2c", "kubernetes.io/ws"]) || word.starts_with("grpc-web") {
        Some(RouteProtocol::Http)
    } else if is_any(&["https", "kubernetes.io/wss"]) {
        Some(RouteProtocol::Https)
    } else {
        is_any(&["grpc"]).then_some(RouteProtocol::Grpc)
    }
}

impl Reader {
    pub(super) fn named_backend<'c>(
        &mut self,
        node: &Node,
        backends: &Backends<'c>,
        wanted: Protocol,
    ) -> Option<&'c Port> {
        let (reference, ports) = (self.text(node, "a port's name or number")?, &backends.component.ports);
        let found =
            backends.index.get_or_init(|| PortIndex::new(ports)).find(reference).map(|index| &ports[index]);
        let Some(port) = found else {
            let message = format!("the Service has no port {}", quoted(reference));
            return self.invalid(node.span, message, which_port(ports, reference));
        };
        if port.protocol == wanted {
            return Some(port);
        }
        // `dns: 53/tcp+udp` is found as its TCP port.
        let other = backends.with_protocol(wanted).find(|other| other.number.value == port.number.value);
        other.filter(|_| wanted == Protocol::Udp).or_else(|| {
            let message =
                format!("the port {} is {}, and this route needs {wanted}", quoted(reference), port.protocol);
            let or = if port.protocol == Protocol::Udp { ", or write `protocol: udp`" } else { "" };
            self.invalid(node.span, message, format!("name a {wanted} port{or}"))
        })
    }

    pub(super) fn implied_backend<'c>(
        &mut self,
        route: Span,
        backends: &Backends<'c>,
        wanted: Protocol,
    ) -> Option<&'c Port> {
        const LISTED: usize = 8;
        if wanted == Protocol::Tcp && backends.implied.is_some() {
            return backends.implied;
        }
        let ports = Vec::from_iter(backends.with_protocol(wanted).take(LISTED));
        let numbers = Vec::from_iter(ports.iter().map(|port| port.number.value.to_string()));
        let problem = match numbers.as_slice() {
            [] => MISSING_KEY.says(
                format!("a route needs a {wanted} port, and the Service has none"),
                "add one to `ports`",
            ),
            [_] if wanted == Protocol::Udp => return Some(ports[0]),
            [only] => MISSING_KEY.says(
                "the route needs `port`, since the only TCP port is the scraped one",
                format!("add `port: {only}` to the route if its metrics may be seen too"),
            ),
            several => MISSING_KEY.says(
                format!("the route needs `port`, since several {wanted} ports could be meant"),
                format!(
                    "add `port` with {}{}",
                    one_of(several.iter().map(String::as_str)),
                    if wanted == Protocol::Tcp { ", or name one port `http`" } else { "" }
                ),
            ),
        };
        self.fail(problem, route)
    }
}
