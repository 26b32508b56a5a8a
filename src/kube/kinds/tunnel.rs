//! Tunnels: programs that dial out of the cluster, and carry requests from the internet back in.
//!
//! cloudflared's configuration reads as a route. Of any other tunnel, the files show only that it runs.

use super::reference::{Port, PortKey, Reference, Speech, Tls, Usage};
use super::route::{Action, Destination, Match, Path, PathKind, Route, RouteRule, Traffic, Via, ViaKind};
use super::table::{self, Kind};
use super::written::{Written, each, lines};
use crate::text::placeholder::is_placeholder;
use crate::text::yaml::{self, Dialect, Node, Text, Value};
use crate::text::{Source, Sources, Span};

/// The images and charts of cloudflared.
const CLOUDFLARED: [&str; 3] = ["cloudflared", "cloudflare-tunnel", "cloudflare-tunnel-remote"];
/// Those of other tunnels.
const OTHERS: [&str; 10] = [
    "boringproxy",
    "cloudflare-operator",
    "frpc",
    "inlets-pro",
    "newt",
    "ngrok",
    "ngrok-operator",
    "playit-agent",
    "rathole",
    "towonel-agent",
];
/// With one of these at the end, a host of two labels is no Service and namespace.
const DOMAINS: [&str; 10] = ["com", "net", "org", "io", "dev", "lan", "local", "internal", "home", "arpa"];

/// Argo CD's values are a text, and may hold the configuration as another.
const DEPTH: usize = 2;

/// A configuration that names no host and no tunnel has one entry.
const SHORT: usize = 1024;

/// A tunnel's program in a pod, or in the values of a release.
#[derive(Clone, Debug)]
pub struct Agent {
    /// Where its image or chart is named.
    pub span: Span,
    /// The ConfigMaps that may hold the configuration of a cloudflared. `None` for another program.
    pub configs: Option<Vec<Text>>,
}

/// `node` and all below it, each with its key.
fn descend<'n>(key: &'n str, node: &'n Node, visit: &mut impl FnMut(&'n str, &'n Node)) {
    visit(key, node);
    node.items().iter().for_each(|item| descend(key, item, visit));
    node.entries().iter().for_each(|entry| descend(&entry.key, &entry.value, visit));
}

fn program(image: &str) -> &str {
    image.rsplit('/').next().and_then(|last| last.split([':', '@']).next()).unwrap_or_default()
}

impl Agent {
    pub fn in_pod(pod: &Node) -> Option<Self> {
        let containers = [each(pod, "spec.containers"), each(pod, "spec.initContainers")].concat();
        let configs = [
            each(pod, "spec.volumes.configMap.name"),
            each(pod, "spec.volumes.projected.sources.configMap.name"),
        ];
        // cloudflared opens no tunnel without arguments or a token, so such an image has been built for another job.
        let is_idle = |container: &Node| {
            let has_token = each(container, "env.name")
                .iter()
                .any(|name| name.text().is_some_and(|name| name.contains("TOKEN")));
            !has_token && ["args", "command", "envFrom"].iter().all(|key| container.get(key).is_none())
        };
        containers.into_iter().find_map(|container| {
            Self::new(container.get("image")?, container, &configs.concat())
                .filter(|agent| agent.configs.is_none() || !is_idle(container))
        })
    }

    /// A chart may take the name of a ConfigMap in any of its values.
    pub fn in_release(root: &Node) -> Option<Self> {
        let (spec, mut programs, mut names) = (root.get("spec")?, Vec::new(), Vec::new());
        descend("", spec, &mut |key, node| match key {
            "image" | "repository" | "chart" => programs.push(node),
            "chartRef" => programs.extend(node.get("name")),
            _ if key == "name" || key.to_ascii_lowercase().contains("config") => names.push(node),
            _ => {}
        });
        programs.into_iter().find_map(|program| Self::new(program, spec, &names))
    }

    fn new(image: &Node, settings: &Node, configs: &[&Node]) -> Option<Self> {
        let name = program(image.text()?);
        if !CLOUDFLARED.contains(&name) {
            return OTHERS.contains(&name).then_some(Self { span: image.span, configs: None });
        }
        // cloudflared is also a DNS proxy, and a client of other tunnels.
        let mut has_other_job = false;
        descend("", settings, &mut |key, node| {
            let text = node.text().unwrap_or_default();
            has_other_job |= [key, text].contains(&"TUNNEL_DNS")
                || (matches!(key, "args" | "command") && matches!(text, "proxy-dns" | "access"));
        });
        let configs = configs.iter().filter_map(|name| name.text()).map(Text::from).collect();
        (!has_other_job).then_some(Self { span: image.span, configs: Some(configs) })
    }
}

/// The configuration of cloudflared that a ConfigMap or the values of a release hold, as a tree or as text.
pub fn tunnel_route(
    kind: &Kind,
    root: &Node,
    sources: &Sources,
    references: &mut Vec<Reference>,
) -> Option<Route> {
    if ![&table::CONFIG_MAP, &table::HELM_RELEASE, &table::APPLICATION].contains(&kind) {
        return None;
    }
    let mut reader = Reader { sources, references, rules: Vec::new() };
    reader.search(root.get("data").or(root.get("spec"))?, &|span| span, DEPTH);
    let name = root.at(&["metadata", "name"])?;
    let parents = vec![Via::new(ViaKind::Tunnel, name.text()?).at(name.span)];
    (!reader.rules.is_empty()).then(|| Route { parents, rules: reader.rules, ..Route::default() })
}

struct Reader<'r> {
    sources: &'r Sources,
    references: &'r mut Vec<Reference>,
    rules: Vec<RouteRule>,
}

impl Reader<'_> {
    /// `place` gives where a span of `node` is in the files. Texts within texts are parsed up to `depth`.
    fn search(&mut self, node: &Node, place: &dyn Fn(Span) -> Span, depth: usize) {
        descend("", node, &mut |_, node| {
            let is_config = |text: &&str| {
                text.contains("ingress")
                    && text.contains("service")
                    && (text.contains("hostname") || text.contains("tunnel") || text.len() < SHORT)
            };
            // kustomize leaves a long block unparsed, and its lines are YAML as they stand.
            let source = (node.value == Value::Broken && depth == DEPTH).then(|| self.sources.of(node.span));
            let block = source.as_ref().map(|source| source.slice(node.span));
            let block = block.map(|text| {
                if text.starts_with('|') { text.split_once('\n').map_or("", |(_, rest)| rest) } else { text }
            });
            if let Some(text) = node.text().or(block).filter(is_config).filter(|_| depth > 0) {
                self.search_text(text, place(node.span), depth - 1);
            } else if let Some(entries) =
                node.get("ingress").map(Node::items).filter(|all| all.iter().all(is_entry))
            {
                let rules = Vec::from_iter(entries.iter().filter_map(|entry| self.rule(node, entry, place)));
                self.rules.extend(rules);
            }
        });
    }

    fn search_text(&mut self, text: &str, whole: Span, depth: usize) {
        let offset = |line: &str| (line.as_ptr().addr() - text.as_ptr().addr()) as u32;
        let lines = Vec::from_iter(lines(text, whole, self.sources).map(|(line, span)| (offset(line), span)));
        let place =
            |inner: Span| match lines[..lines.partition_point(|&(start, _)| start <= inner.start)].last() {
                Some(&(offset, line)) if line != whole => {
                    let at = |position: u32| (line.start + (position - offset)).min(line.end);
                    Span { start: at(inner.start), end: at(inner.end) }
                }
                _ => whole,
            };
        let documents = yaml::parse_serially(&Source::detached(text), Dialect::Kubectl);
        documents
            .iter()
            .filter_map(|document| document.root.as_ref())
            .for_each(|root| self.search(root, &place, depth));
    }

    /// `None` for the last entry, if that only turns away what the others leave.
    fn rule(&mut self, config: &Node, entry: &Node, place: &dyn Fn(Span) -> Span) -> Option<RouteRule> {
        let written = |key| Written::at(entry, &[key]).map(|own| Written { span: place(own.span), ..own });
        let (service, host) = (written("service")?, written("hostname").filter(|host| host.text != "*"));
        let path = written("path").map(|written| Path { written, kind: PathKind::Regex });
        let (traffic, action) = match service.text.split_once("://") {
            Some((scheme, rest)) => {
                let traffic = if scheme.starts_with("http") || scheme.starts_with("ws") {
                    Traffic::Http
                } else {
                    Traffic::Tcp
                };
                (traffic, Action::Forward(vec![self.destination(&service, scheme, rest).weighted(entry, 1)]))
            }
            None if service.text.starts_with("http_status:") && host.is_none() && path.is_none() => {
                return None;
            }
            None if service.text == "hello_world" => (Traffic::Http, Action::Respond("200".into())),
            None => match service.text.strip_prefix("http_status:") {
                Some(status) => (Traffic::Http, Action::Respond(status.into())),
                None => (
                    Traffic::Http,
                    Action::Forward(vec![Destination::Other(service.clone()).weighted(entry, 1)]),
                ),
            },
        };
        let header = [entry, config]
            .into_iter()
            .find_map(|node| Written::at(node, &["originRequest", "httpHostHeader"]));
        let (span, matched) = (
            host.as_ref().unwrap_or(&service).span,
            Match { hosts: Vec::from_iter(host), path, ..Match::default() },
        );
        Some(RouteRule {
            host_header: header.map(|own| own.text),
            ..RouteRule::new(span, traffic, Tls::OfListener, vec![matched], action)
        })
    }

    fn destination(&mut self, service: &Written, scheme: &str, rest: &str) -> Destination {
        let authority = rest.trim_end_matches('/');
        let (host, port) = authority
            .rsplit_once(':')
            .filter(|(_, port)| !port.ends_with(']'))
            .map_or((authority, None), |(host, port)| (host, Some(port)));
        let is_label =
            |text: &str| crate::kube::names::dns_label(text).is_ok() && text.starts_with(char::is_alphabetic);
        let qualified = host.split_once(".svc").and_then(|(start, _)| start.split_once('.'));
        let (name, namespace) = match Vec::from_iter(host.trim_end_matches('.').split('.'))[..] {
            _ if let Some((name, namespace)) =
                qualified.filter(|(_, namespace)| is_placeholder(namespace)) =>
            {
                (name, Some(namespace).filter(|own| !own.contains(".Release.Namespace")))
            }
            [name] if name != "localhost" => (name, None),
            [name, namespace] if !DOMAINS.contains(&namespace) => (name, Some(namespace)),
            [name, namespace, "svc", ..] => (name, Some(namespace)),
            _ => ("", None),
        };
        if !is_label(name) || !namespace.is_none_or(|own| is_label(own) || is_placeholder(own)) {
            return Destination::Other(service.part(host));
        }
        let port = match (port, scheme) {
            (Some(text), _) => {
                Port::new(text.parse().map_or(PortKey::Name(text.into()), PortKey::Number), service.span)
            }
            (None, "https" | "wss") => Port::implied(PortKey::Number(443), service.span),
            (None, "ssh") => Port::implied(PortKey::Number(22), service.span),
            (None, "rdp") => Port::implied(PortKey::Number(3389), service.span),
            (None, _) => Port::implied(PortKey::Number(80), service.span),
        };
        let speaks = match scheme {
            "http" | "ws" => Some(Speech::Plain),
            "https" | "wss" => Some(Speech::Tls),
            _ => None,
        };
        let reference =
            Reference { speaks, ..Reference::to(service.part(name), Usage::Route(Tls::OfListener)) };
        Destination::service(
            reference.in_namespace(namespace.map(|own| service.part(own))).on_port(Some(port)),
            self.references,
        )
    }
}

/// Other programs have an `ingress` too, and none gives its entries such a `service`.
fn is_entry(entry: &Node) -> bool {
    let is_known = |service: &str| {
        service.contains("://")
            || ["http_status:", "hello_world", "bastion", "socks", "unix", "$"]
                .iter()
                .any(|start| service.starts_with(start))
    };
    entry.text_at(&["service"]).is_some_and(is_known)
}
