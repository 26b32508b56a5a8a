//! The addresses in a container's environment and arguments that may be those of Services.

use foldhash::HashMap;

use super::reference::{Port, PortKey, Reference, Usage};
use super::written::{Written, each, each_written};
use crate::text::yaml::Node;

/// Endings of the names of variables and flags whose value is a host, even with no port or scheme to show it.
const HOST_WORDS: [&str; 6] = ["HOST", "HOSTNAME", "ADDR", "ADDRESS", "SERVER", "ENDPOINT"];

/// Words in the names of variables and flags whose value is not dialled: an image with its tag, an address to
/// listen on, or a name by which others know the container.
const OTHER_WORDS: [&str; 14] = [
    "IMAGE",
    "IMG",
    "LISTEN",
    "BIND",
    "NO_PROXY",
    "ALLOWED",
    "ORIGIN",
    "CORS",
    "PUBLIC",
    "EXTERNAL",
    "ADVERTISE",
    "REDIRECT",
    "AUDIENCE",
    "TAGS",
];

pub fn clients(container: &Node) -> Vec<Reference> {
    let mut references = Vec::new();
    // A value that comes from elsewhere is read as blank.
    let read = |variable: &Node| {
        let value =
            Written::at(variable, &["value"]).unwrap_or(Written { text: "".into(), span: variable.span });
        Some((setting(variable.text_at(&["name"])?), value))
    };
    let variables: Vec<(String, Written)> = each(container, "env").into_iter().filter_map(read).collect();
    let ports: HashMap<&str, &Written> =
        variables.iter().filter_map(|(name, value)| Some((name.strip_suffix("PORT")?, value))).collect();
    for (name, value) in &variables {
        // `DB_PORT` goes with `DB_HOST` or `DB_URL`.
        let stem = name.rfind('_').map(|end| &name[..=end]);
        add_addresses(name, value, stem.and_then(|stem| ports.get(stem).copied()), &mut references);
    }
    let mut flag = String::new();
    for argument in each_written(container, "command").chain(each_written(container, "args")) {
        let lines = argument.text.lines().filter(|line| !line.trim_start().starts_with('#'));
        for word in lines.flat_map(str::split_whitespace) {
            match word.split_once('=') {
                Some((name, value)) if !name.contains(':') => {
                    add_addresses(&setting(name), &argument.part(value), None, &mut references);
                }
                _ => add_addresses(&flag, &argument.part(word), None, &mut references),
            }
            flag = if word.starts_with("--") && !word.contains('=') { setting(word) } else { String::new() };
        }
    }
    references
}

/// The name of a flag or a variable, in one spelling: `DB_HOST` for `--db-host` and `db.host`.
fn setting(name: &str) -> String {
    name.trim_start_matches('-').replace(['-', '.'], "_").to_ascii_uppercase()
}

fn add_addresses(
    setting: &str,
    value: &Written,
    port_beside: Option<&Written>,
    references: &mut Vec<Reference>,
) {
    let is_host = HOST_WORDS.iter().any(|word| setting.ends_with(word));
    if !(is_host || value.text.contains([':', '.'])) || OTHER_WORDS.iter().any(|word| setting.contains(word))
    {
        return;
    }
    for word in value.text.split([' ', '\n', '\t', ',', ';', '=', '"', '\'', '[', ']']) {
        let Some(address) = Address::parse(word) else { continue };
        let is_whole_host = is_host && word == value.text;
        if address.port.is_none() && address.scheme.is_none() && !address.is_qualified && !is_whole_host {
            continue;
        }
        let number = PortKey::Number;
        let port = match (address.port, port_beside, address.scheme) {
            _ if address.is_of_one_pod => None,
            (Some(port), ..) => port.parse().ok().map(|port| Port::new(number(port), value.span)),
            (None, Some(port), _) => port.text.parse().ok().map(|own| Port::new(number(own), port.span)),
            (None, None, Some("http" | "ws")) => Some(Port::implied(number(80), value.span)),
            (None, None, Some("https" | "wss")) => Some(Port::implied(number(443), value.span)),
            (None, None, _) => None,
        };
        let namespace = address.namespace.map(|namespace| value.part(namespace));
        let usage = Usage::Client { is_qualified: address.is_qualified };
        references.push(Reference::to(value.part(address.name), usage).in_namespace(namespace).on_port(port));
    }
}

/// `[SCHEME://][USER@]NAME[.NAMESPACE[.svc[.cluster.local]]][:PORT][/PATH]`.
struct Address<'t> {
    scheme: Option<&'t str>,
    name: &'t str,
    namespace: Option<&'t str>,
    port: Option<&'t str>,
    /// It has `.svc`, so it can only be a Service's.
    is_qualified: bool,
    /// A pod's name stands before the Service's.
    is_of_one_pod: bool,
}

impl<'t> Address<'t> {
    fn parse(word: &'t str) -> Option<Self> {
        let (scheme, rest) = match word.split_once("://") {
            // gRPC writes `dns:///orders:8080`.
            Some(("dns", rest)) => (Some("dns"), rest.trim_start_matches('/')),
            // The host of these is a bucket.
            Some(("s3" | "s3a" | "gs" | "oci" | "docker" | "file" | "unix" | "spiffe", _)) => return None,
            Some((scheme, rest)) => (Some(scheme), rest),
            None => (None, word),
        };
        let authority = rest.split(['/', '?', '#']).next()?.rsplit('@').next()?;
        let (host, port) = match authority.split_once(':') {
            Some((host, port)) => (host, Some(port)),
            None => (authority, None),
        };
        // Without a scheme, `redis:7` is an image and `app:app` an owner.
        let is_port =
            |port: &str| port.parse::<u16>().is_ok_and(|number| number > 20) || port.starts_with('$');
        if scheme.is_none() && !port.is_none_or(is_port) {
            return None;
        }
        let host = host.trim_end_matches('.');
        let qualified = host.strip_suffix(".svc").or(host.strip_suffix(".svc.cluster.local"));
        let (name, namespace, is_of_one_pod) =
            match qualified.unwrap_or(host).split('.').collect::<Vec<_>>()[..] {
                [name] if qualified.is_none() => (name, None, false),
                [name, namespace] => (name, Some(namespace), false),
                [_, name, namespace] if qualified.is_some() => (name, Some(namespace), true),
                _ => return None,
            };
        if name == "localhost" || !is_label(name) || !namespace.is_none_or(is_label) {
            return None;
        }
        Some(Self { scheme, name, namespace, port, is_qualified: qualified.is_some(), is_of_one_pod })
    }
}

fn is_label(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_lowercase())
        && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
}
