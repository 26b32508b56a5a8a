//! What a pod's manifest shows of the ports that it listens on.
//!
//! A container's `ports` are only documentation: it may listen on others, and need not listen on those.

use crate::text::Span;
use crate::text::yaml::Node;

const PROBES: [&str; 3] = ["readinessProbe", "livenessProbe", "startupProbe"];

/// Words in the name of a port that serves operators, beside the one that serves clients.
const SIDE_PORT_WORDS: [&str; 12] = [
    "admin", "debug", "health", "live", "manage", "metric", "monitor", "probe", "prof", "prom", "read",
    "stat",
];

#[derive(Clone, Debug)]
pub struct Listening {
    /// The numbers in its commands, environments, probes and annotations: ports that it may listen on undeclared.
    pub mentioned: Vec<i32>,
    /// It reads a ConfigMap, or a whole Secret as variables, which may set any port.
    pub has_unseen_settings: bool,
    pub main_port: Option<MainPort>,
}

/// The port on which a pod's only container is shown to serve its clients.
#[derive(Clone, Copy, Debug)]
pub struct MainPort {
    pub number: i32,
    pub span: Span,
    /// What shows it, to stand between a workload's title and the number.
    pub evidence: &'static str,
}

impl Listening {
    /// `containers` are those of `pod` that keep running.
    pub fn read(pod: Option<&Node>, containers: &[&Node]) -> Self {
        let mut mentioned = Vec::new();
        let settings = containers.iter().flat_map(|container| {
            ["command", "args", "env", "lifecycle"]
                .into_iter()
                .chain(PROBES)
                .filter_map(|key| container.get(key))
        });
        for node in settings.chain(pod.and_then(|pod| pod.at(&["metadata", "annotations"]))) {
            collect_numbers(node, &mut mentioned);
        }
        mentioned.sort_unstable();
        let mut volumes = pod.into_iter().flat_map(|pod| listed(pod, &["spec", "volumes"]));
        Self {
            mentioned,
            has_unseen_settings: containers.iter().any(|container| has_unseen_variables(container))
                || volumes.any(holds_config_map),
            main_port: match containers {
                [only] => told_port(only).or_else(|| probed_port(only)),
                _ => None,
            },
        }
    }

    pub fn mentions(&self, port: i32) -> bool {
        self.mentioned.binary_search(&port).is_ok()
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

fn has_unseen_variables(container: &Node) -> bool {
    let is_from_config_map = |variable: &Node| variable.at(&["valueFrom", "configMapKeyRef"]).is_some();
    !listed(container, &["envFrom"]).is_empty() || listed(container, &["env"]).iter().any(is_from_config_map)
}

fn holds_config_map(volume: &Node) -> bool {
    volume.get("configMap").is_some()
        || listed(volume, &["projected", "sources"]).iter().any(holds_config_map)
}

fn collect_numbers(node: &Node, numbers: &mut Vec<i32>) {
    let words = node
        .text()
        .unwrap_or_default()
        .split(|letter: char| !letter.is_ascii_alphanumeric() && !matches!(letter, ':' | '.' | '-' | '_'));
    numbers.extend(words.filter_map(own_port));
    let is_timing = |key: &str| key.ends_with("Seconds") || key.ends_with("Threshold");
    let values = node.entries().iter().filter(|entry| !is_timing(&entry.key)).map(|entry| &entry.value);
    values.chain(node.items()).for_each(|child| collect_numbers(child, numbers));
}

/// The port in `8080`, `-p8080`, `:8080` or `localhost:8080`. That in `db:5432` is another pod's.
fn own_port(word: &str) -> Option<i32> {
    let (host, port) = word.rsplit_once(':').unwrap_or(("", word));
    let is_other_host = host.starts_with(|first: char| first.is_ascii_lowercase())
        && !matches!(host, "localhost" | "port" | "tcp" | "udp");
    if is_other_host { None } else { port.strip_prefix("-p").unwrap_or(port).parse().ok() }
}

/// The container's `PORT` variable or `--port` flag, unless it declares a further port for clients.
fn told_port(container: &Node) -> Option<MainPort> {
    let is_port = |variable: &&Node| variable.text_at(&["name"]) == Some("PORT");
    let variable =
        listed(container, &["env"]).iter().find(is_port).and_then(|variable| variable.get("value"));
    let words = Vec::from_iter(["command", "args"].into_iter().flat_map(|key| listed(container, &[key])));
    let flag = words.iter().enumerate().find_map(|(index, &word)| match word.text()? {
        "--port" => words.get(index + 1).copied(),
        text => text.starts_with("--port=").then_some(word),
    });
    let told = flag.or(variable)?;
    let number = told.text()?.trim_start_matches("--port=").parse().ok()?;
    let is_only = client_ports(container).all(|port| declared_number(port) == Some(number));
    is_only.then_some(MainPort { number, span: told.span, evidence: "is told to listen on" })
}

/// The only port for clients that the container declares, if a probe shows that it does listen there.
fn probed_port(container: &Node) -> Option<MainPort> {
    let [declared] = Vec::from_iter(client_ports(container))[..] else { return None };
    let number = declared_number(declared)?;
    let actions = PROBES.into_iter().filter_map(|key| container.get(key)).flat_map(Node::entries);
    let probed = actions.filter_map(|action| action.value.get("port")).find(|port| {
        port.text()
            .is_some_and(|text| text.parse() == Ok(number) || Some(text) == declared.text_at(&["name"]))
    })?;
    Some(MainPort { number, span: probed.span, evidence: "answers its probe on" })
}

fn client_ports(container: &Node) -> impl Iterator<Item = &Node> {
    listed(container, &["ports"]).iter().filter(|port| !port.text_at(&["name"]).is_some_and(names_side_port))
}

fn declared_number(port: &Node) -> Option<i32> {
    port.text_at(&["containerPort"])?.parse().ok()
}
