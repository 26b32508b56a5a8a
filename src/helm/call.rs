//! One call of `helm template`, answered from the cache where that can be.

use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::chart::{self, Chart};
use super::release::Release;
use crate::kube::Version;
use crate::text::Source;
use crate::text::host::{Digest, Failure, Host, Job};
use crate::text::yaml::{self, Dialect, Node};

/// Helm's own list has no kinds and no custom resources. A chart that asks for one of these and misses it leaves out
/// a route or a monitor, or picks an old version. Others, such as OpenShift's, would make charts take other branches, so
/// those are passed only where the cluster's files define them.
const APIS: [(&str, &[&str]); 12] = [
    ("v1", &["Service", "Endpoints"]),
    ("apps/v1", &["Deployment", "StatefulSet", "DaemonSet"]),
    ("batch/v1", &["Job", "CronJob"]),
    ("policy/v1", &["PodDisruptionBudget"]),
    ("autoscaling/v2", &["HorizontalPodAutoscaler"]),
    ("discovery.k8s.io/v1", &["EndpointSlice"]),
    ("networking.k8s.io/v1", &["Ingress", "IngressClass", "NetworkPolicy"]),
    ("gateway.networking.k8s.io/v1", &["Gateway", "GatewayClass", "HTTPRoute", "GRPCRoute"]),
    ("gateway.networking.k8s.io/v1beta1", &["ReferenceGrant"]),
    ("monitoring.coreos.com/v1", &["ServiceMonitor", "PodMonitor", "PrometheusRule", "Probe"]),
    ("cert-manager.io/v1", &["Certificate", "Issuer", "ClusterIssuer"]),
    ("traefik.io/v1alpha1", &["IngressRoute", "IngressRouteTCP", "IngressRouteUDP", "Middleware"]),
];

const DOCUMENT_MARK: &str = "---\n# Source: ";
/// Starts a failure in the cache. No output does.
const FAILURE_MARK: char = '!';

/// All that a release's output depends on, but for its values.
pub struct Call {
    pub chart: Arc<Chart>,
    name: String,
    flags: Vec<String>,
    drops_defaults: bool,
    has_secrets: bool,
}

impl Call {
    pub fn new(chart: Arc<Chart>, release: &Release, version: Version) -> Self {
        let of_group = |(group, kinds): &(&str, &[&str])| {
            Vec::from_iter(kinds.iter().map(|kind| format!("{group}/{kind}")).chain([group.to_string()]))
        };
        let apis = APIS.iter().flat_map(of_group).chain(release.apis.iter().map(ToString::to_string));
        let version = release.version.as_ref().map_or(format!("{version}.0"), ToString::to_string);
        let mut flags =
            vec![format!("--namespace={}", release.namespace), format!("--kube-version={version}")];
        flags.extend(apis.map(|api| format!("--api-versions={api}")));
        flags.extend((!release.keeps_tests).then(|| "--skip-tests".into()));
        flags.extend((!release.keeps_hooks).then(|| "--no-hooks".into()));
        flags.extend(release.keeps_definitions.then(|| "--include-crds".into()));
        let Release { drops_defaults, has_secrets, .. } = *release;
        Self { chart, name: release.name.to_string(), flags, drops_defaults, has_secrets }
    }

    /// What Helm prints, with no data in its Secrets.
    pub fn run(&self, host: &dyn Host, values: &Node) -> Result<String, Failure> {
        let values = yaml::emit::document(&values.to_json());
        let mut key = Digest::default();
        let defaults = if self.drops_defaults { "" } else { chart::DEFAULTS_FILE };
        let fixed = [
            env!("CARGO_PKG_VERSION"),
            host.helm().unwrap_or_default(),
            &self.chart.digest,
            &self.name,
            defaults,
            &values,
        ];
        fixed.into_iter().chain(self.flags.iter().map(String::as_str)).for_each(|part| key.add(part));
        let key = key.finish();
        let text = match host.recall(&key) {
            Some(text) => text,
            None => {
                let mut files = self.chart.all_files();
                files.retain(|(path, _)| !self.drops_defaults || path != Path::new(chart::DEFAULTS_FILE));
                let text = match host.template(&Job {
                    files,
                    release: &self.name,
                    flags: &self.flags,
                    values: &values,
                }) {
                    Ok(output) => without_secrets(&output),
                    Err(Failure::Chart(said)) => format!("{FAILURE_MARK}{said}"),
                    Err(unknown) => return Err(unknown),
                };
                if !self.has_secrets {
                    host.remember(&key, &text);
                }
                text
            }
        };
        match text.strip_prefix(FAILURE_MARK) {
            Some(said) => Err(Failure::Chart(said.into())),
            None => Ok(text),
        }
    }
}

/// Each document of an output, with the name of its template.
pub fn documents(output: &str) -> impl Iterator<Item = (&str, &str)> {
    let starts = output.match_indices(DOCUMENT_MARK).map(|(at, _)| at);
    let starts = Vec::from_iter(
        starts.filter(|&at| at == 0 || output.as_bytes()[at - 1] == b'\n').chain([output.len()]),
    );
    (1..starts.len())
        .filter_map(move |next| output[starts[next - 1] + DOCUMENT_MARK.len()..starts[next]].split_once('\n'))
}

/// Stands for a document that may be a Secret and does not parse. It does not parse either.
const UNREADABLE: &str = "kind: [Secret\n";

fn without_secrets(output: &str) -> String {
    let mut kept = String::new();
    for (template, text) in documents(output) {
        kept.extend([DOCUMENT_MARK, template, "\n"]);
        let parsed = yaml::parse_serially(&Source::detached(text), Dialect::Kubectl);
        let roots = || parsed.iter().filter_map(|document| document.root.as_ref());
        if roots().count() < parsed.len() && text.contains("Secret") {
            kept += UNREADABLE;
        } else if roots().any(holds_secret) {
            kept += &Vec::from_iter(roots().map(|root| yaml::emit::document(&emptied(root)))).join("---\n");
        } else {
            kept += text;
        }
    }
    kept
}

pub fn is_secret(root: &Node) -> bool {
    root.text_at(&["kind"]).is_some_and(|kind| kind.eq_ignore_ascii_case("Secret") || kind == "SecretList")
}

fn holds_secret(root: &Node) -> bool {
    is_secret(root) || root.get("items").is_some_and(|list| list.items().iter().any(holds_secret))
}

/// A Secret keeps what a patch finds it by.
fn emptied(root: &Node) -> serde_json::Value {
    let mut object = root.to_json();
    if is_secret(root) {
        let kept = ["name", "namespace", "labels"]
            .into_iter()
            .filter_map(|key| Some((key, root.at(&["metadata", key])?.to_json())));
        let metadata = serde_json::Value::from_iter(kept);
        return json!({"apiVersion": object["apiVersion"], "kind": "Secret", "metadata": metadata});
    }
    if holds_secret(root)
        && let Some(list) = root.get("items")
    {
        object["items"] = list.items().iter().map(emptied).collect();
    }
    object
}
