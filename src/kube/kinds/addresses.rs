//! The addresses of Services wherever they are written: in containers, ConfigMaps, Helm values and custom resources.

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};
use memchr::memmem;

use super::host::Address;
use super::reference::{Port, PortKey, Reference, Speech, Usage};
use super::table::{self, Form, Kind};
use super::written::{Written, each, lines};

use crate::text::limits::SETTINGS_BYTES;
use crate::text::yaml::{Node, Value};
use crate::text::{Sources, Span};

/// Endings of the names of settings whose value is a host, even with no port or scheme to show it.
const HOST_WORDS: [&str; 6] = ["HOST", "HOSTNAME", "ADDR", "ADDRESS", "SERVER", "ENDPOINT"];

/// Words in the names of settings whose value is not dialled: an image with its tag, an address to listen on, a name
/// by which others know the container, or prose.
const OTHER_WORDS: [&str; 24] = [
    "IMAGE",
    "IMG",
    "BIND",
    "NO_PROXY",
    "NOPROXY",
    "ALLOWED",
    "ORIGIN",
    "CORS",
    "PUBLIC",
    "EXTERNAL",
    "ADVERTISE",
    "REDIRECT",
    "AUDIENCE",
    "TAGS",
    "LISTEN",
    "REPOSITORY",
    "REGISTRY",
    "EXPR",
    "REGEX",
    "DESCRIPTION",
    "SUMMARY",
    "SERVERNAME",
    "SERVER_NAME",
    "TRUSTED",
];

/// Custom resources that talk about addresses, and dial none.
const NOT_DIALLING: [&str; 8] = [
    "PrometheusRule",
    "VMRule",
    "GrafanaDashboard",
    "Kustomization",
    "AuthorizationPolicy",
    "EnvoyFilter",
    "Sidecar",
    "ClusterPolicy",
];

const SEPARATORS: [char; 14] = [' ', '\r', '\t', ',', ';', '=', '"', '\'', '`', '[', ']', '<', '>', '\\'];

/// How much it takes for a word to count as an address.
#[derive(Clone, Copy, PartialEq)]
enum Context {
    /// A variable or a flag: `db` will do for `DB_HOST`.
    Variable,
    /// A key in a file or in Helm values, where `host` is as often the program's own. It takes a port or a scheme.
    Key,
    /// Anything else in a file. `http://app` may be an upstream of nginx, so it takes a port or a namespace.
    Prose,
}

struct Reader<'r> {
    sources: &'r Sources,
    /// A name without a namespace counts, since the namespace of whoever dials it is known.
    takes_short_names: bool,
    /// That namespace, if it is not the object's.
    namespace: Option<Written>,
    found: Vec<Reference>,
}

/// The Services that an object may have something dial. `sources` gives the line within a block of text.
pub fn addresses(kind: &Kind, root: &Node, sources: &Sources) -> Vec<Reference> {
    let mut reader = Reader { sources, takes_short_names: true, namespace: None, found: Vec::new() };
    let values = |reader: &mut Reader, namespace: &[&str], paths: &[&str]| {
        reader.namespace = Written::at(root, namespace);
        paths.iter().flat_map(|path| each(root, path)).for_each(|values| reader.tree("", values, None));
    };
    if let Form::Workload { pod } = kind.form {
        let containers = |path| root.at(pod).map(|pod| each(pod, path)).unwrap_or_default();
        for container in [containers("spec.containers"), containers("spec.initContainers")].concat() {
            reader.container(container);
        }
    } else if *kind == table::CONFIG_MAP {
        root.get("data").into_iter().for_each(|data| reader.data(data));
    } else if *kind == table::HELM_RELEASE {
        values(&mut reader, &["spec", "targetNamespace"], &["spec.values"]);
    } else if *kind == table::APPLICATION {
        values(
            &mut reader,
            &["spec", "destination", "namespace"],
            &["spec.source.helm", "spec.sources.helm"],
        );
    } else {
        // A controller dials these, from a namespace of its own.
        reader.takes_short_names = false;
        if *kind == table::INGRESS {
            values(&mut reader, &[], &["metadata.annotations"]);
        } else if kind.dials && !NOT_DIALLING.contains(&root.text_at(&["kind"]).unwrap_or_default()) {
            values(&mut reader, &[], &["spec"]);
        }
    }
    reader.found
}

/// Whether an object of this size is worth parsing for its addresses.
pub fn may_hold_addresses(text: &str) -> bool {
    text.len() <= SETTINGS_BYTES || memmem::find(text.as_bytes(), b".svc").is_some()
}

impl Reader<'_> {
    fn container(&mut self, container: &Node) {
        self.variables(each(container, "env").into_iter().filter_map(named_value), Context::Variable);
        let mut flag = String::new();
        for argument in [each(container, "command"), each(container, "args")].concat() {
            for (line, span) in lines(argument.text().unwrap_or_default(), argument.span, self.sources) {
                for word in line.split_whitespace() {
                    let (name, value) = match word.split_once('=') {
                        Some((name, value)) if !name.contains(':') => (setting(name), value),
                        _ => (flag, word),
                    };
                    self.value(&name, value, span, None, Context::Variable);
                    flag = if word.starts_with("--") && !word.contains('=') {
                        setting(word)
                    } else {
                        String::new()
                    };
                }
            }
        }
    }

    /// A ConfigMap's entries, which are variables or whole files. kustomize leaves large ones unparsed.
    fn data(&mut self, data: &Node) {
        if data.value == Value::Broken {
            return self.file(self.sources.of(data.span).slice(data.span), data.span);
        }
        self.variables(
            data.entries().iter().map(|entry| (entry.key.as_str(), &entry.value)),
            Context::Variable,
        );
    }

    fn variables<'n>(&mut self, variables: impl Iterator<Item = (&'n str, &'n Node)>, context: Context) {
        let variables = Vec::from_iter(variables.map(|(name, value)| (setting(name), value)));
        let ports: HashMap<&str, &Node> =
            variables.iter().filter_map(|(name, value)| Some((name.strip_suffix("PORT")?, *value))).collect();
        for (name, value) in &variables {
            // `DB_PORT` goes with `DB_HOST` or `DB_URL`, and `port` with `host`.
            let stem = name.rfind('_').map(|end| &name[..=end]).or(name.strip_suffix("HOST"));
            let port = stem.and_then(|stem| ports.get(stem).copied());
            match value.text() {
                Some(text) if !text.trim_end().contains('\n') => {
                    self.value(name, text.trim_end(), value.span, port, context)
                }
                _ => self.tree(name, value, port),
            }
        }
    }

    /// `name` is that of the setting which holds `node`.
    fn tree(&mut self, name: &str, node: &Node, port: Option<&Node>) {
        match &node.value {
            Value::Scalar(text, _) if text.trim_end().contains('\n') => self.file(text, node.span),
            Value::Scalar(text, _) => self.value(name, text, node.span, port, Context::Key),
            Value::List(items) if items.iter().any(|item| item.get("value").is_some()) => {
                self.variables(items.iter().filter_map(named_value), Context::Key)
            }
            Value::List(items) => items.iter().for_each(|item| self.tree(name, item, None)),
            // A chart leaves out what is turned off.
            Value::Map(_) if node.text_at(&["enabled"]) == Some("false") || name == "IMAGE" => {}
            Value::Map(entries) => {
                self.variables(entries.iter().map(|entry| (entry.key.as_str(), &entry.value)), Context::Key)
            }
            _ => {}
        }
    }

    /// Text in any format. A line such as `url: …` or `host = …` is a setting.
    fn file(&mut self, text: &str, span: Span) {
        if !may_hold_addresses(text) {
            return;
        }
        let (mut upstreams, first) = (HashSet::default(), self.found.len());
        let is_worth_reading = |line: &str| text.len() <= SETTINGS_BYTES || line.contains(".svc");
        let mut lines = lines(text, span, self.sources).filter(|(line, _)| is_worth_reading(line)).peekable();
        // The items of a list belong to the key above them.
        let mut name = String::new();
        while let Some((line, span)) = lines.next() {
            upstreams.extend(line.strip_prefix("upstream ").and_then(|rest| rest.split_whitespace().next()));
            let Some((key, value)) = key_and_value(line) else {
                self.value(
                    if line.starts_with(['-', '"']) { &name } else { "" },
                    line,
                    span,
                    None,
                    Context::Prose,
                );
                continue;
            };
            name = setting(key);
            let stem = name.rfind('_').map(|end| &name[..=end]).or(name.strip_suffix("HOST"));
            let port = lines.peek().and_then(|&(next, span)| {
                let (key, number) = key_and_value(next)?;
                (setting(key).strip_suffix("PORT")? == stem?).then(|| Node::computed(span, number))
            });
            // Only the next line is in view, and the port may stand on another.
            let context = if port.is_some() || name.ends_with("URL") { Context::Key } else { Context::Prose };
            self.value(&name, value, span, port.as_ref(), context);
        }
        let mut own = self.found.split_off(first);
        own.retain(|found| found.name().is_none_or(|name| !upstreams.contains(name.text.as_str())));
        self.found.extend(own);
    }

    fn value(&mut self, name: &str, text: &str, span: Span, port_beside: Option<&Node>, context: Context) {
        let is_host = HOST_WORDS.iter().any(|word| name.ends_with(word));
        if !is_host && !text.contains([':', '.']) {
            return;
        }
        let is_other = LazyCell::new(|| OTHER_WORDS.iter().any(|word| name.contains(word)));
        for word in
            text.split(SEPARATORS).filter(|word| is_host || word.contains(':') || word.contains(".svc"))
        {
            let Some(address) = Address::parse(word) else { continue };
            let is_whole_host = is_host && word == text;
            let is_dialled = address.port.is_some() || address.scheme.is_some() || is_whole_host;
            let counts = match context {
                // `shop.svc.cluster.local` alone is a search domain.
                _ if address.malformed.is_some() => is_dialled,
                _ if address.namespace.is_none() && !self.takes_short_names => false,
                _ if address.is_qualified || address.port.is_some() => true,
                Context::Variable => is_dialled,
                Context::Key => address.scheme.is_some() || (is_whole_host && port_beside.is_some()),
                Context::Prose => address.scheme.is_some() && address.namespace.is_some(),
            };
            if counts && !*is_other {
                self.add(&address, span, port_beside);
            }
        }
    }

    fn add(&mut self, address: &Address, span: Span, port_beside: Option<&Node>) {
        let written = |text: &str| Written { text: text.into(), span };
        if let Some(host) = address.malformed {
            return self.found.push(Reference::to(written(host), Usage::Client { is_qualified: true }));
        }
        let speaks = match address.scheme {
            Some("http" | "ws") => Some(Speech::Plain),
            Some("https" | "wss") => Some(Speech::Tls),
            _ => None,
        };
        let numbered = |text: &str, span| Some(Port::new(PortKey::Number(text.parse().ok()?), span));
        let port = match (address.port, port_beside, speaks) {
            _ if address.is_of_one_pod => None,
            (Some(port), ..) => numbered(port, span),
            (None, Some(port), _) => numbered(port.text().unwrap_or_default(), port.span),
            (None, None, Some(Speech::Plain)) => Some(Port::implied(PortKey::Number(80), span)),
            (None, None, Some(Speech::Tls)) => Some(Port::implied(PortKey::Number(443), span)),
            (None, None, None) => None,
        };
        let namespace = address.namespace.map(written).or(self.namespace.clone());
        let reference =
            Reference::to(written(address.name), Usage::Client { is_qualified: address.is_qualified });
        self.found.push(Reference { speaks, ..reference.in_namespace(namespace).on_port(port) });
    }
}

/// An item such as `{name: DB_HOST, value: db}`. One whose value comes from elsewhere stands for an unknown value.
fn named_value(item: &Node) -> Option<(&str, &Node)> {
    static UNKNOWN: Node = Node { span: Span { start: 0, end: 0 }, value: Value::Null };
    Some((item.text_at(&["name"])?, item.get("value").unwrap_or(&UNKNOWN)))
}

/// The parts of `key: value`, `key = value` or `"key": "value",`.
fn key_and_value(line: &str) -> Option<(&str, &str)> {
    const QUOTES: [char; 2] = ['"', '\''];
    let line = line.trim_start_matches("- ").trim_start_matches("export ");
    let (key, value) = line.split_at(line.find([':', '='])?);
    let key = key.trim_end().trim_matches(QUOTES);
    let is_word = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.'));
    // `web:80` and `http://web` are values.
    let is_address =
        value.starts_with(':') && value[1..].starts_with(|next| !matches!(next, ' ' | '\t' | '"'));
    (is_word && !is_address)
        .then(|| (key, value[1..].trim().trim_end_matches([',', ';']).trim_matches(QUOTES)))
}

/// The name of a flag, a key or a variable, in one spelling: `DB_HOST` for `--db-host` and `db.host`.
pub fn setting(name: &str) -> String {
    name.trim_start_matches('-').replace(['-', '.'], "_").to_ascii_uppercase()
}
