//! Reads the load-balancer settings of a component.

use super::choices::{PROBE_PROTOCOLS, TARGETS};
use super::draft::{Depth, Draft};
use super::keys::{self, Key};
use super::ports::{PortIndex, which_port};
use super::read::Reader;
use super::stack;
use crate::ir::{
    Balancer, HealthCheck, NodeAccess, Pools, Port, ProbePort, Scheme, Setting, Spanned, Stated, Tls,
};
use crate::kube::Protocol;
use crate::kube::{address, comma_list};
use crate::platform::{self, TLS_PORT_MISSING};
use crate::text::yaml::{Node, Text, Value};
use crate::text::{Severity, Span, declare_rules, quoted};

declare_rules! {
    /// `allow` is empty.
    ///
    /// Kubernetes takes no source ranges to mean everyone, the opposite of what an empty list suggests. List
    /// the ranges, or write `allow: null` to open the load balancer or the route on purpose.
    ALLOW_EMPTY = Error("allow-empty");
}

const CERTIFICATE: &str = "tls.certificate";

impl Draft<'_> {
    /// `ports` is absent if they could not be read.
    pub(super) fn balancer(
        &mut self,
        scheme: Option<Stated<Scheme>>,
        nodes: NodeAccess,
        ports: Option<&Vec<Port>>,
    ) -> Balancer {
        let targets = TARGETS.map(|targets| (targets.name(), targets));
        Balancer {
            scheme,
            nodes,
            allow: self.allow(),
            tls: self.get(Key::Tls, Depth::WithDefaults).and_then(|node| self.reader.tls(&node, ports?)),
            address: self.read(Key::Address, Depth::WithDefaults, Reader::addresses),
            class: self.read(Key::Class, Depth::WithDefaults, |reader, node| {
                Some(reader.word(node, "a class such as `example.com/balancer`")?.value)
            }),
            targets: self.read(Key::Targets, Depth::WithDefaults, |reader, node| {
                reader.choice(node, Key::Targets.name(), &targets)
            }),
            proxy_protocol: self.switch(Key::ProxyProtocol, Depth::WithDefaults),
            health_check: self.read(Key::HealthCheck, Depth::WithDefaults, |reader, node| {
                reader.health_check(node, ports?)
            }),
            idle_timeout: self.read(Key::IdleTimeout, Depth::WithDefaults, Reader::seconds),
            share: self.read(Key::Share, Depth::WithDefaults, |reader, node| {
                Some(reader.word(node, "a word such as `dns`")?.value)
            }),
            platform: self.read(Key::Platform, Depth::WithDefaults, |reader, node| {
                let names = platform::ALL.map(|platform| (platform.name, platform.name));
                reader.choice(node, Key::Platform.name(), &names)
            }),
            pools: Pools::default(),
        }
    }

    /// The settings that a component which is no load balancer states itself.
    pub(super) fn own_balancer_settings(&mut self) -> Vec<Setting> {
        let lapsed = self.lapsed_settings();
        let mut settings = Vec::new();
        if !lapsed.has(Key::ProxyProtocol) {
            settings.extend(self.switch(Key::ProxyProtocol, Depth::OwnLayers));
        }
        for key in self.present.keys().filter(|&key| key.declaration().needs_balancer && !lapsed.has(key)) {
            settings.extend(
                self.get(key, Depth::OwnLayers)
                    .filter(|node| node.value != Value::Broken)
                    .map(|node| Setting { name: key.name(), span: node.span }),
            );
        }
        if let Some(span) = self.blank_allow(Depth::OwnLayers) {
            self.reader.empty_allow::<()>(span);
        }
        let tls = self.get(Key::Tls, Depth::OwnLayers);
        let certificate = tls.as_ref().and_then(|tls| tls.get("certificate").or(tls.get("ports")));
        settings.extend(certificate.map(|node| Setting { name: CERTIFICATE, span: node.span }));
        settings
    }

    /// Any other key with nothing after it counts as not given. For this one, that would let everyone in.
    fn blank_allow(&self, depth: Depth) -> Option<Span> {
        let top = self.written(Key::Allow, depth).into_iter().flatten().flat_map(stack::parts).next_back();
        top.filter(|node| node.value == Value::Absent).map(|node| node.span)
    }

    fn allow(&mut self) -> Option<Stated<Vec<Spanned<Text>>>> {
        match self.blank_allow(Depth::WithDefaults) {
            Some(span) => self.reader.empty_allow(span),
            None => self.read(Key::Allow, Depth::WithDefaults, Reader::allow),
        }
    }
}

impl Reader {
    pub(super) fn empty_allow<T>(&mut self, span: Span) -> Option<T> {
        let help = "list the ranges, or write `allow: null` to open it on purpose";
        self.fail(ALLOW_EMPTY.says("`allow` is empty, which would let everyone in", help), span)
    }

    pub(super) fn allow(&mut self, node: &Node) -> Option<Vec<Spanned<Text>>> {
        if node
            .one_or_many()
            .iter()
            .all(|item| item.is_nothing() || item.text().is_some_and(|text| text.trim().is_empty()))
        {
            return self.empty_allow(node.span);
        }
        // A range that is no CIDR passes here, and gets the same diagnostic as in a manifest.
        let as_range = |word: Spanned<Text>| {
            let text = word.value.trim();
            let host = address::ip(text).map(|_| if text.contains(':') { "/128" } else { "/32" });
            Spanned::new([text, host.unwrap_or_default()].concat().into(), word.span)
        };
        Some(self.words(node, "a CIDR such as `203.0.113.0/24`")?.into_iter().map(as_range).collect())
    }

    /// One or a list. Controllers take them as a comma list, so a comma separates them here too.
    pub(super) fn listed(&mut self, node: &Node, wanted: &str) -> Option<Vec<Text>> {
        let words = self.words(node, wanted)?;
        let items: Vec<Text> =
            words.iter().flat_map(|word| comma_list(&word.value)).map(Text::from).collect();
        if items.iter().any(|item| item.is_empty() || item.contains(char::is_whitespace)) {
            return self.expected(node, &format!("{wanted}, or a list of them"));
        }
        Some(items)
    }

    fn addresses(&mut self, node: &Node) -> Option<Vec<Text>> {
        let addresses = self.listed(node, "an address")?;
        // Anything else is the name or id of a reserved address.
        let looks_like_ip = |text: &Text| {
            text.contains(':') || text.bytes().all(|byte| byte.is_ascii_digit() || b"./".contains(&byte))
        };
        let is_clear = |text: &Text| {
            address::ip(text).is_some_and(|ip| !ip.oddity.is_some_and(|oddity| oddity.is_ambiguous()))
        };
        match addresses.iter().find(|text| looks_like_ip(text) && !is_clear(text)) {
            Some(bad) => self.invalid(
                node.span,
                format!("{} is not an IP address", quoted(bad)),
                "write one such as `203.0.113.7`, with no prefix length or leading zeros",
            ),
            None => Some(addresses),
        }
    }

    /// A `tls` that is no map, or has an unknown key, is reported with its `secret`.
    fn tls(&mut self, node: &Node, ports: &[Port]) -> Option<Stated<Tls>> {
        let [_, certificate, listed] = Reader::default().fields(node, "", keys::TLS)?;
        let certificate =
            certificate.or_else(|| self.missing(listed?.span, "`tls.ports`", "certificate", "…"))?;
        let certificates = self.listed(certificate, "a certificate's ARN, id or name");
        let index = PortIndex::new(ports);
        let numbers = match listed {
            Some(listed) => {
                let references = self.words(listed, "a port's name or number")?;
                Stated::new(
                    self.all(&references, |reader, reference| reader.tls_port(reference, &index))?,
                    "tls.ports",
                    listed.span,
                )
            }
            None => {
                let usual = match ports {
                    [] => return None,
                    [only] => only.number.value,
                    _ if index.find("443").is_some() => 443,
                    _ => {
                        return self.missing(
                            certificate.span,
                            "with several ports and no 443, `tls`",
                            "ports",
                            "[NAME]",
                        );
                    }
                };
                let reference = Spanned::new(usual.to_string().into(), certificate.span);
                Stated::new(vec![self.tls_port(&reference, &index)?], CERTIFICATE, certificate.span)
            }
        };
        Some(Stated::new(Tls { certificates: certificates?, ports: numbers }, CERTIFICATE, certificate.span))
    }

    fn tls_port(&mut self, reference: &Spanned<Text>, index: &PortIndex) -> Option<i32> {
        let ports = index.ports();
        let (reason, help) = match index.find(&reference.value).map(|found| &ports[found]) {
            Some(port) if port.protocol == Protocol::Tcp => return Some(port.number.value),
            Some(_) => ("is not a TCP port", "name a TCP port in `tls.ports`".into()),
            None => ("is not a port of the Service", which_port(ports, &reference.value)),
        };
        let problem = TLS_PORT_MISSING
            .says(format!("TLS is asked for on {}, which {reason}", quoted(&reference.value)), help);
        self.fail(problem.with_severity(Severity::Error), reference.span)
    }

    fn health_check(&mut self, node: &Node, ports: &[Port]) -> Option<HealthCheck> {
        let [protocol, port, path, interval, timeout] =
            self.fields(node, "`healthCheck`", keys::HEALTH_CHECK)?;
        let protocols = PROBE_PROTOCOLS.map(|protocol| (protocol, protocol));
        let mut check = HealthCheck {
            protocol: self.stated(protocol, "healthCheck.protocol", |reader, node| {
                reader.choice(node, "protocol", &protocols)
            }),
            port: self.stated(port, "healthCheck.port", |reader, node| reader.probe_port(node, ports)),
            path: self.stated(path, "healthCheck.path", Reader::url_path),
            interval: self.stated(interval, "healthCheck.interval", Reader::seconds),
            timeout: self.stated(timeout, "healthCheck.timeout", Reader::seconds),
        };
        match (&check.protocol, &check.path) {
            (None, Some(path)) => check.protocol = Some(Stated { value: "http", by: path.by }),
            (Some(Stated { value: "tcp", .. }), Some(path)) => {
                return self.invalid(
                    path.by.span,
                    "a TCP health check has no path",
                    "write `protocol: http`, or remove `path`",
                );
            }
            _ => {}
        }
        Some(check)
    }

    fn stated<T>(
        &mut self,
        node: Option<&Node>,
        name: &'static str,
        read: impl FnOnce(&mut Self, &Node) -> Option<T>,
    ) -> Option<Stated<T>> {
        Some(Stated::new(read(self, node?)?, name, node?.span))
    }

    pub(super) fn probe_port(&mut self, node: &Node, ports: &[Port]) -> Option<ProbePort> {
        let reference = self.text(node, "a port's name or number")?;
        let other = || {
            reference
                .parse::<u16>()
                .ok()
                .filter(|&number| number > 0)
                .map(|number| ProbePort::Other(number.into()))
        };
        PortIndex::new(ports).find(reference).map(ProbePort::Service).or_else(other).or_else(|| {
            self.invalid(
                node.span,
                format!("the Service has no port {}", quoted(reference)),
                which_port(ports, reference),
            )
        })
    }

    pub(super) fn url_path(&mut self, node: &Node) -> Option<Text> {
        let path = self.word(node, "a path such as `/healthz`")?.value;
        if !path.starts_with('/') {
            return self.invalid(
                node.span,
                format!("the path {} does not start with `/`", quoted(&path)),
                format!("write {}", quoted(&format!("/{path}"))),
            );
        }
        Some(path)
    }
}
