//! Reads `ports`: one port, a list, or a map from name to port, each in short or long form.

use compact_str::format_compact;
use foldhash::HashMap;

use super::keys;
use super::port_range::{PortRange, is_range};
use super::read::Reader;
use crate::ir::{Port, Spanned, Target};
use crate::kube::Protocol;
use crate::text::yaml::{Entry, Node, Text, Value};
use crate::text::{Help, Remedy, Span, did_you_mean, one_of, quoted};

const TCP: &[Protocol] = &[Protocol::Tcp];
const WANTED: &str = "a port such as `443`, `80:8080`, `80:http` or `53/udp`";

#[derive(Default)]
pub struct Ports {
    pub list: Vec<Port>,
    /// Each with the index of its port. Only some exposures have a place for them.
    pub node_ports: Vec<(usize, Spanned<i32>)>,
}

/// One item of `ports`, which gives a port for each of its protocols.
struct WrittenPort {
    port: Port,
    protocols: &'static [Protocol],
    node_port: Option<Spanned<i32>>,
    /// For a range. The other fields are then those of its first port.
    range: Option<PortRange>,
}

impl WrittenPort {
    /// The port of a range that comes `offset` after its first. A name gets the port's number.
    fn in_range(&self, offset: i32) -> Self {
        let (mut port, mut node_port) = (self.port.clone(), self.node_port.clone());
        port.number.value += offset;
        if let Some(name) = &mut port.name {
            name.value = format_compact!("{}-{}", name.value, port.number.value);
        }
        if let Some(Spanned { value: Target::Number(target), .. }) = &mut port.target {
            *target += offset;
        }
        if let Some(node_port) = &mut node_port {
            node_port.value += offset;
        }
        Self { port, protocols: self.protocols, node_port, range: None }
    }
}

impl Ports {
    fn add(&mut self, written: WrittenPort) {
        let WrittenPort { port, protocols, node_port, .. } = written;
        let mut add = |port: Port| {
            self.node_ports.extend(
                node_port.clone().filter(|pinned| pinned.value != 0).map(|pinned| (self.list.len(), pinned)),
            );
            self.list.push(port);
        };
        if let [protocol] = *protocols {
            return add(Port { protocol, ..port });
        }
        let stem = port
            .name
            .clone()
            .unwrap_or_else(|| Spanned::new(format_compact!("port-{}", port.number.value), port.number.span));
        for &protocol in protocols {
            let name = format_compact!("{}-{}", stem.value, protocol.name().to_lowercase());
            add(Port { name: Some(Spanned::new(name, stem.span)), protocol, ..port.clone() });
        }
    }
}

/// A map is one port in long form if it has any of that form's keys but `name` and `from`.
pub fn is_by_name(node: &Node) -> bool {
    node.is_map() && !node.entries().iter().any(|entry| keys::shows_long_port(&entry.key))
}

/// Splits `PORT[:TARGET][/PROTOCOL]`.
fn split_short(text: &str) -> (&str, Option<&str>, Option<&str>) {
    #[inline]
    fn cut(text: &str, separator: u8) -> (&str, Option<&str>) {
        let at = text.bytes().position(|byte| byte == separator);
        at.map_or((text, None), |at| (&text[..at], Some(text[at + 1..].trim_ascii())))
    }
    let (ports, protocol) = cut(text, b'/');
    let (port, target) = cut(ports, b':');
    (port.trim_ascii(), target, protocol)
}

/// A short form as the long form with the same fields.
pub fn short_as_long(node: &Node) -> Option<Node> {
    let (port, target, protocol) = split_short(node.text()?);
    let fields = [("port", Some(port)), ("targetPort", target), ("protocol", protocol)];
    let entries =
        fields.into_iter().filter_map(|(key, text)| Some(Entry::new(key, Node::computed(node.span, text?))));
    Some(Node::new(node.span, Value::Map(entries.collect())))
}

/// Finds ports by name or by number. Of several that fit, it gives the first TCP port, or else the first.
pub struct PortIndex<'p> {
    ports: &'p [Port],
    by_name: HashMap<&'p str, usize>,
    by_number: HashMap<i32, usize>,
}

impl<'p> PortIndex<'p> {
    pub fn new(ports: &'p [Port]) -> Self {
        let (mut by_name, mut by_number) = (HashMap::default(), HashMap::default());
        let indexed = || ports.iter().enumerate();
        let names =
            || indexed().filter_map(|(index, port)| Some((port.name.as_ref()?.value.as_str(), index)));
        // `dns: 53/tcp+udp` gives `dns-tcp`, which can still be called `dns`.
        let stems = names().filter_map(|(name, index)| Some((name.strip_suffix("-tcp")?, index)));
        for (name, index) in names().chain(stems) {
            by_name.entry(name).or_insert(index);
        }
        for (index, port) in indexed().filter(|(_, port)| port.protocol == Protocol::Tcp).chain(indexed()) {
            by_number.entry(port.number.value).or_insert(index);
        }
        Self { ports, by_name, by_number }
    }

    pub fn ports(&self) -> &'p [Port] {
        self.ports
    }

    pub fn find(&self, reference: &str) -> Option<usize> {
        let by_number = reference.parse().ok().and_then(|number: i32| self.by_number.get(&number));
        by_number.or(self.by_name.get(reference)).copied()
    }
}

/// Help for a reference to a port that is not there.
pub fn which_port(ports: &[Port], reference: &str) -> Help {
    const LISTED: usize = 31;
    let label = |port: &Port| {
        port.name.as_ref().map_or_else(|| port.number.value.to_string(), |name| name.value.to_string())
    };
    let labels: Vec<String> = ports.iter().take(LISTED).map(label).collect();
    match labels.as_slice() {
        [] => "add the port to `ports`".into(),
        _ if reference.parse::<i32>().is_ok() => format!(
            "name a port of the Service, not a target port: {}",
            one_of(labels.iter().map(String::as_str))
        )
        .into(),
        _ if ports.len() > LISTED => did_you_mean(reference, labels.iter().map(String::as_str)).into(),
        _ => Help::name(reference, labels.iter().map(String::as_str)),
    }
}

impl Reader {
    pub fn ports(&mut self, node: &Node) -> Ports {
        let mut ports = Ports::default();
        if is_by_name(node) {
            ports.list.reserve_exact(node.entries().len());
            for entry in node.entries() {
                self.port(&entry.value, Some(Spanned::new(entry.key.clone(), entry.key_span)), &mut ports);
            }
        } else {
            for item in node.one_or_many() {
                self.port(item, None, &mut ports);
            }
        }
        if ports.list.len() > 1 {
            for port in ports.list.iter_mut().filter(|port| port.name.is_none()) {
                port.name = Some(Spanned::new(port.protocol.port_name(port.number.value), port.number.span));
            }
        }
        ports
    }

    fn port(&mut self, node: &Node, name: Option<Spanned<Text>>, ports: &mut Ports) -> Option<()> {
        let written = if node.is_map() { self.long_port(node, name)? } else { self.short_port(node, name)? };
        let Some(range) = written.range else {
            ports.add(written);
            return Some(());
        };
        // Each number can be listed once for each protocol.
        if ports.list.len() > 3 * usize::from(u16::MAX) {
            return self.invalid(
                node.span,
                "the ranges hold more ports than there are",
                "list each port once",
            );
        }
        self.work += range.count * size_of::<Port>();
        (0..range.count as i32).for_each(|offset| ports.add(written.in_range(offset)));
        Some(())
    }

    fn short_port(&mut self, node: &Node, name: Option<Spanned<Text>>) -> Option<WrittenPort> {
        let (port, target, protocol) = split_short(self.text(node, WANTED)?);
        let has_two_targets = target.is_some_and(|target| target.contains(':'));
        let single = port.parse().ok();
        let range =
            if single.is_none() && is_range(port) { Some(self.port_range(port, node.span)?) } else { None };
        let (Some(number), false) = (single.or(range.map(|range| range.first)), has_two_targets) else {
            return self.invalid(
                node.span,
                format!("{} is not a port", node.describe()),
                format!("write {WANTED}; several go in a list"),
            );
        };
        let target = target.map(|text| self.target(text, range, node.span));
        let protocols = protocol.map_or(Some(TCP), |text| self.protocols(text, node.span))?;
        let target = target.map_or(Some(None), |read| read.map(Some))?;
        let port = Port {
            name,
            number: Spanned::new(number, node.span),
            target,
            protocol: protocols[0],
            app_protocol: None,
            from: None,
        };
        Some(WrittenPort { port, protocols, node_port: None, range })
    }

    fn long_port(&mut self, node: &Node, key: Option<Spanned<Text>>) -> Option<WrittenPort> {
        // `[http: 80]` and `- 80: 8080` are maps to YAML.
        if let [entry] = node.entries()
            && key.is_none()
            && !keys::PORT.contains(&entry.key.as_str())
            && let Some(value) = entry.value.text()
        {
            let help = match entry.key.parse::<u32>() {
                Ok(_) => format!("remove the space: `{}:{value}`", entry.key),
                Err(_) => format!(
                    "name ports in a map, `ports: {{{0}: {value}}}`, or write `{{name: {0}, port: {value}}}`",
                    entry.key
                ),
            };
            return self.invalid(
                entry.key_span,
                format!("{} is not a key of a port", quoted(&entry.key)),
                Help::new(help, Remedy::word(&entry.key, ["port"])),
            );
        }
        let before = self.failures;
        let [name, port, target, node_port, protocol, app_protocol, from] =
            self.fields(node, "a port", keys::PORT)?;
        let name =
            name.filter(|name| name.text() != Some("")).and_then(|name| self.word(name, "a port name"));
        if let (Some(name), Some(key)) = (&name, &key)
            && name.value != key.value
        {
            self.invalid::<()>(
                name.span,
                format!("the port is already named {} by its key", quoted(&key.value)),
                "remove `name`",
            );
        }
        let mut range = None;
        let number = match port {
            Some(port) if port.text().is_some_and(is_range) => {
                range = Some(self.port_range(port.text()?, port.span)?);
                range.map(|range| Spanned::new(range.first, port.span))
            }
            Some(port) => self.number(port, "a port number; a target goes in `targetPort`"),
            None => self.missing(node.span, "a port", "port", "80"),
        };
        let target = target.and_then(|node| {
            self.text(node, "a port number or name").and_then(|text| self.target(text, range, node.span))
        });
        let node_port = node_port.and_then(|node| match range {
            Some(range) => {
                let text = self.text(node, "a range of ports")?;
                Some(Spanned::new(self.range_beside(range, text, "node port", node.span)?, node.span))
            }
            None => self.number(node, "a port number"),
        });
        let protocols = protocol
            .and_then(|node| self.text(node, "a protocol").and_then(|text| self.protocols(text, node.span)))
            .unwrap_or(TCP);
        let app_protocol = app_protocol.and_then(|node| self.word(node, "a protocol name"));
        let from = from.and_then(|node| self.peers(node, "from"));
        let port =
            Port { name: key.or(name), number: number?, target, protocol: protocols[0], app_protocol, from };
        if self.failures > before {
            return None;
        }
        Some(WrittenPort { port, protocols, node_port, range })
    }

    /// For a `range` of ports, it gives the target of the first.
    fn target(&mut self, text: &str, range: Option<PortRange>, span: Span) -> Option<Spanned<Target>> {
        if let Some(range) = range {
            return Some(Spanned::new(Target::Number(self.range_beside(range, text, "target", span)?), span));
        }
        match text.parse() {
            // The server would quietly take either for the port itself.
            Ok(0) => self.invalid(span, "the target port is 0", "remove it to target the same port"),
            Err(_) if text.is_empty() => {
                self.invalid(span, "the target port is empty", "remove it to target the same port")
            }
            Ok(number) => Some(Spanned::new(Target::Number(number), span)),
            Err(_) => Some(Spanned::new(Target::Name(text.into()), span)),
        }
    }

    fn protocols(&mut self, text: &str, span: Span) -> Option<&'static [Protocol]> {
        let word = text.to_ascii_lowercase();
        let help = match word.as_str() {
            "tcp" => return Some(TCP),
            "udp" => return Some(&[Protocol::Udp]),
            "sctp" => return Some(&[Protocol::Sctp]),
            "tcp+udp" | "udp+tcp" => return Some(&[Protocol::Tcp, Protocol::Udp]),
            _ if ["http", "grpc", "ws"].iter().any(|start| word.starts_with(start)) => {
                format!("it runs over TCP, the default; write `appProtocol: {text}` in the long form").into()
            }
            _ => Help::word(text, ["tcp", "udp", "sctp", "tcp+udp"]),
        };
        self.invalid(span, format!("{} is not a protocol of a Service port", quoted(text)), help)
    }
}
