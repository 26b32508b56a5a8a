//! What a pod's manifest shows of the ports that it listens on.
//!
//! A container's `ports` are only documentation: it may listen on others, and need not listen on those.

use foldhash::{HashMap, HashSet};

use super::kinds::{Speech, Written, each, setting};
use crate::text::Span;
use crate::text::limits::SETTINGS_BYTES;
use crate::text::placeholder::is_placeholder;
use crate::text::yaml::{Node, Text, Value};

const PROBES: [&str; 3] = ["readinessProbe", "livenessProbe", "startupProbe"];

/// Words in the name of a port that serves operators, beside the one that serves clients.
const SIDE_PORT_WORDS: [&str; 12] = [
    "admin", "debug", "health", "live", "manage", "metric", "monitor", "probe", "prof", "prom", "read",
    "stat",
];

/// The settings that give a program's main port, alone or in an address.
const MAIN_SETTINGS: [&str; 10] = [
    "PORT",
    "LISTEN",
    "LISTEN_PORT",
    "LISTEN_ADDR",
    "LISTEN_ADDRESS",
    "HTTP_PORT",
    "HTTP_LISTEN_ADDRESS",
    "WEB_LISTEN_ADDRESS",
    "BIND",
    "BIND_ADDR",
];

/// Flags that give a port which speaks TLS. Variables such as `HTTPS_PORT` often tell of a proxy in front.
const TLS_FLAGS: [&str; 2] = ["SECURE_PORT", "SECURE_LISTEN_ADDRESS"];

#[derive(Clone, Debug)]
pub struct Listening {
    /// The numbers in its commands, environments and annotations: ports that it may listen on undeclared.
    pub mentioned: Numbers,
    /// It reads a whole Secret as variables, which may set any port.
    pub reads_secret: bool,
    /// A flag or a variable with the URL of a host that has a domain, which it may have to look up.
    pub named_host: Option<Span>,
    /// Those that it mounts or takes variables from.
    pub config_maps: Vec<ConfigMapUse>,
    /// What `--port` or the like says to its only container.
    pub told: Option<MainPort>,
    /// The only port for clients that its only container declares, if a probe shows that it listens there.
    pub probed: Option<MainPort>,
    /// The numbers of the ports for clients, if it has only one container.
    pub client_ports: Option<Vec<i32>>,
    pub probes: Vec<Probe>,
    /// The ports that only the pod itself can reach, each with the setting that says so.
    pub on_loopback: HashMap<i32, Span>,
    /// What a probe or a flag shows a port to speak.
    pub speech: HashMap<i32, (Speech, Span)>,
}

#[derive(Clone, Debug, Default)]
pub struct Numbers(HashSet<i32>);

#[derive(Clone, Debug)]
pub struct ConfigMapUse {
    pub name: Text,
    /// Each key becomes a variable of that name.
    pub gives_variables: bool,
}

/// The port on which a pod's only container is shown to serve its clients.
#[derive(Clone, Copy, Debug)]
pub struct MainPort {
    pub number: i32,
    pub span: Span,
    pub evidence: Evidence,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Evidence {
    Flag,
    /// Any process in the container may be the one that reads it.
    Variable,
    Probe,
}

/// A probe that the kubelet sends to the pod's address.
#[derive(Clone, Debug)]
pub struct Probe {
    pub port: Written,
    /// `None` for a name that its container does not declare.
    pub number: Option<i32>,
    pub is_http: bool,
}

/// A flag or a variable.
struct Setting<'n> {
    name: String,
    value: &'n str,
    span: Span,
    evidence: Evidence,
}

/// What a ConfigMap says of the ports of a pod that reads it.
pub struct Configured {
    pub mentioned: Numbers,
    /// Its key `PORT` or the like.
    pub told: Option<MainPort>,
}

impl Listening {
    /// `containers` are those of `pod` that keep running.
    pub fn read(pod: Option<&Node>, containers: &[&Node]) -> Self {
        let only = if let [only] = containers { Some(*only) } else { None };
        let mut listening = Self {
            mentioned: Numbers::default(),
            reads_secret: containers.iter().any(|container| !each(container, "envFrom.secretRef").is_empty()),
            named_host: None,
            config_maps: config_maps(pod, containers),
            told: only.and_then(|only| main_port(&settings(only))),
            probed: None,
            client_ports: only.map(|only| client_ports(only).filter_map(declared_number).collect()),
            probes: Vec::new(),
            on_loopback: on_loopback(containers),
            speech: HashMap::default(),
        };
        pod.and_then(|pod| pod.at(&["metadata", "annotations"]))
            .inspect(|node| listening.mentioned.add(node));
        containers.iter().for_each(|container| listening.add(container));
        if let Some(&[declared]) = listening.client_ports.as_deref() {
            let probe = listening.probes.iter().find(|probe| probe.number == Some(declared));
            listening.probed = probe.map(|probe| MainPort {
                number: declared,
                span: probe.port.span,
                evidence: Evidence::Probe,
            });
        }
        listening
    }

    fn add(&mut self, container: &Node) {
        let actions = PROBES.into_iter().filter_map(|key| container.get(key)).flat_map(Node::entries);
        for action in actions.filter(|action| action.value.is_map()) {
            let port = Written::at(&action.value, &["port"]).filter(|port| !is_placeholder(&port.text));
            let Some(port) = port.filter(|_| action.value.get("host").is_none()) else {
                self.mentioned.add(&action.value);
                continue;
            };
            let is_named = |own: &&Node| {
                own.text_at(&["name"]).is_some_and(|name| name == port.text || is_placeholder(name))
            };
            let named = listed(container, &["ports"]).iter().find(is_named).map(declared_number);
            // A placeholder stands for its number.
            if named == Some(None) {
                continue;
            }
            let (number, is_http) = (port.text.parse().ok().or(named.flatten()), action.key == "httpGet");
            if let Some(number) = number.filter(|_| is_http) {
                let scheme = action.value.get("scheme");
                let speech =
                    if scheme.and_then(Node::text) == Some("HTTPS") { Speech::Tls } else { Speech::Plain };
                self.speech.insert(number, (speech, scheme.map_or(port.span, |scheme| scheme.span)));
            }
            self.probes.push(Probe { port, number, is_http });
        }
        for key in ["command", "args", "env", "lifecycle"] {
            container.get(key).inspect(|node| self.mentioned.add(node));
        }
        for flag in settings(container) {
            self.named_host = self.named_host.or(flag.names_host().then_some(flag.span));
            if let Some(number) =
                flag.port().filter(|_| flag.evidence == Evidence::Flag && TLS_FLAGS.contains(&&*flag.name))
            {
                self.speech.insert(number, (Speech::Tls, flag.span));
            }
        }
    }

    pub fn is_probed_on(&self, port: i32) -> bool {
        self.probes.iter().any(|probe| probe.number == Some(port))
    }
}

impl Configured {
    /// `None` if some of the ConfigMap is not known, or is too large to be settings.
    pub fn read(root: &Node) -> Option<Self> {
        let mut mentioned = Numbers::default();
        let Some(data) = root.get("data") else { return Some(Self { mentioned, told: None }) };
        let is_open = |text: &str| text.len() > SETTINGS_BYTES || is_placeholder(text);
        if data.value == Value::Broken
            || data.entries().iter().any(|entry| entry.value.text().is_none_or(is_open))
        {
            return None;
        }
        mentioned.add(data);
        let variables = data.entries().iter().filter_map(|entry| Setting::variable(&entry.key, &entry.value));
        Some(Self { mentioned, told: main_port(&Vec::from_iter(variables)) })
    }
}

impl Numbers {
    pub fn contains(&self, port: i32) -> bool {
        self.0.contains(&port)
    }

    fn add(&mut self, node: &Node) {
        let words = node.text().unwrap_or_default().split(|letter: char| {
            !letter.is_ascii_alphanumeric() && !matches!(letter, ':' | '.' | '-' | '_')
        });
        self.0.extend(words.filter_map(own_port));
        node.entries().iter().map(|entry| &entry.value).chain(node.items()).for_each(|child| self.add(child));
    }
}

impl MainPort {
    /// What shows it, to stand between a workload's title and the number.
    pub fn verb(self) -> &'static str {
        if self.evidence == Evidence::Probe { "answers its probe on" } else { "is told to listen on" }
    }
}

impl<'n> Setting<'n> {
    fn variable(name: &str, value: &'n Node) -> Option<Self> {
        Some(Self { name: name.into(), value: value.text()?, span: value.span, evidence: Evidence::Variable })
    }

    /// The number in `8080` or `0.0.0.0:8080`.
    fn port(&self) -> Option<i32> {
        self.value.rsplit(':').next()?.parse().ok().filter(|&number| number > 0)
    }

    fn names_host(&self) -> bool {
        let host = self.value.split_once("://").and_then(|(_, rest)| rest.split([':', '/']).next());
        let top_level = host.and_then(|host| Some(host.rsplit_once('.')?.1));
        top_level.is_some_and(|word| word.starts_with(|first: char| first.is_ascii_alphabetic()))
    }

    fn is_loopback(&self) -> bool {
        let address = self.value.rsplit("://").next().unwrap_or_default();
        let host = if address == "::1" {
            address
        } else {
            address.rsplit_once(':').map_or(address, |(host, _)| host)
        };
        matches!(host, "127.0.0.1" | "localhost" | "::1" | "[::1]")
    }
}

/// Whether a name such as `metrics` or `http-health` says that a port is not the main one.
pub fn names_side_port(name: &str) -> bool {
    name.split('-').any(|part| {
        SIDE_PORT_WORDS.iter().any(|word| part.strip_prefix("http").unwrap_or(part).starts_with(word))
    })
}

pub(super) fn listed<'n>(node: &'n Node, path: &[&str]) -> &'n [Node] {
    node.at(path).map_or(&[], Node::items)
}

/// A container's flags, and then its variables.
fn settings(container: &Node) -> Vec<Setting<'_>> {
    let words = Vec::from_iter(["command", "args"].into_iter().flat_map(|key| listed(container, &[key])));
    let flags = words.iter().enumerate().filter_map(|(index, word)| {
        let text = word.text().filter(|text| text.starts_with('-'))?;
        let (name, value, span) = match text.split_once('=') {
            Some((name, value)) => (name, value, word.span),
            None => words.get(index + 1).and_then(|next| Some((text, next.text()?, next.span)))?,
        };
        Some(Setting { name: setting(name), value, span, evidence: Evidence::Flag })
    });
    let variables = listed(container, &["env"]).iter();
    flags
        .chain(variables.filter_map(|one| Setting::variable(one.text_at(&["name"])?, one.get("value")?)))
        .collect()
}

fn main_port(settings: &[Setting]) -> Option<MainPort> {
    let mut main = settings.iter().filter(|one| MAIN_SETTINGS.contains(&&*one.name));
    main.find_map(|one| Some(MainPort { number: one.port()?, span: one.span, evidence: one.evidence }))
}

/// A proxy in the pod may listen on the same port of the pod's own address, so any other mention of it counts against.
fn on_loopback(containers: &[&Node]) -> HashMap<i32, Span> {
    let (mut bound, mut open) = (HashMap::default(), HashSet::default());
    for container in containers {
        let (settings, mut own) = (settings(container), HashMap::default());
        let is_declared =
            |number: &i32| client_ports(container).any(|port| declared_number(port) == Some(*number));
        let main = settings.iter().find(|one| one.name == "PORT").and_then(Setting::port).filter(is_declared);
        for one in &settings {
            let binds = one.name.split('_').any(|word| matches!(word, "LISTEN" | "BIND"));
            // A client's `--host` is dialled, but then the port is not its container's.
            let is_main =
                matches!(&*one.name, "HOST" | "ADDRESS" | "BIND" | "BIND_ADDRESS" | "LISTEN_ADDRESS");
            match (one.is_loopback(), one.port()) {
                (true, Some(number)) if binds && !one.value.contains(',') => own.extend([(number, one.span)]),
                (true, None) if is_main => own.extend(main.map(|main| (main, one.span))),
                (false, Some(number)) if one.value.contains(':') => open.extend([number]),
                _ => {}
            }
        }
        let declared = listed(container, &["ports"]).iter().filter_map(declared_number);
        open.extend(declared.filter(|number| !own.contains_key(number)));
        bound.extend(own);
    }
    bound.retain(|number, _| !open.contains(number));
    bound
}

fn config_maps(pod: Option<&Node>, containers: &[&Node]) -> Vec<ConfigMapUse> {
    let read = |node: &Node, path: &str, gives_variables: bool| {
        let names = each(node, path).into_iter().filter_map(Node::text);
        Vec::from_iter(names.map(|name| ConfigMapUse { name: name.into(), gives_variables }))
    };
    let mut uses = Vec::new();
    for container in containers {
        for source in listed(container, &["envFrom"]) {
            uses.extend(read(source, "configMapRef.name", source.get("prefix").is_none()));
        }
        uses.extend(read(container, "env.valueFrom.configMapKeyRef.name", false));
    }
    for path in ["spec.volumes.configMap.name", "spec.volumes.projected.sources.configMap.name"] {
        uses.extend(pod.into_iter().flat_map(|pod| read(pod, path, false)));
    }
    uses
}

/// The port in `8080`, `-p8080`, `:8080` or `localhost:8080`. That in `db:5432` is another pod's.
fn own_port(word: &str) -> Option<i32> {
    let (host, port) = word.rsplit_once(':').unwrap_or(("", word));
    let is_other_host = host.starts_with(|first: char| first.is_ascii_lowercase())
        && !matches!(host, "localhost" | "port" | "tcp" | "udp");
    if is_other_host { None } else { port.strip_prefix("-p").unwrap_or(port).parse().ok() }
}

fn client_ports(container: &Node) -> impl Iterator<Item = &Node> {
    listed(container, &["ports"]).iter().filter(|port| !port.text_at(&["name"]).is_some_and(names_side_port))
}

fn declared_number(port: &Node) -> Option<i32> {
    port.text_at(&["containerPort"])?.parse().ok()
}
