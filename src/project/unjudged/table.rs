//! How much of each kind `render` judges. A kind with no row may bear on traffic, and is not judged.

use crate::kube::kinds::{Form, Kind};
use crate::text::yaml::Node;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// `diff` and `report` show what it does to traffic.
    Judged,
    /// Its hosts, paths and backends are judged, and its filters and redirects are not.
    Route,
    /// What it does to the pods in view is judged.
    Policy,
    /// Only its pods' labels and ports bear on traffic.
    Workload,
    /// Only its labels bear on traffic, as what policies and Gateways select it by.
    Namespace,
    /// It bears on traffic if something that deploys reads it, or if it is named like a proxy's settings.
    Settings,
    /// An app whose builds are all seen, so that what it does shows in those.
    Followed,
    Harmless,
    Unjudged,
}

use Coverage::{Harmless, Judged, Namespace, Policy, Route, Settings, Unjudged, Workload};

const EVERY_KIND: &[&str] = &[];

/// An API group, its kinds, and their coverage. The first row that fits holds. Workloads come from [`Kind`].
const ROWS: &[(&str, &[&str], Coverage)] = &[
    ("", &["Service", "Endpoints"], Judged),
    ("discovery.k8s.io", &["EndpointSlice"], Judged),
    ("monitoring.coreos.com", &["ServiceMonitor"], Judged),
    ("operator.victoriametrics.com", &["VMServiceScrape"], Judged),
    ("cert-manager.io", &["Certificate"], Judged),
    ("networking.k8s.io", &["Ingress"], Route),
    ("extensions", &["Ingress"], Route),
    ("gateway.networking.k8s.io", &["HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute"], Route),
    ("traefik.io", &["IngressRoute", "IngressRouteTCP", "IngressRouteUDP", "TraefikService"], Route),
    ("traefik.containo.us", &["IngressRoute", "IngressRouteTCP", "IngressRouteUDP", "TraefikService"], Route),
    ("networking.istio.io", &["VirtualService"], Route),
    ("projectcontour.io", &["HTTPProxy"], Route),
    ("route.openshift.io", &["Route"], Route),
    ("networking.k8s.io", &["NetworkPolicy"], Policy),
    ("", &["Namespace"], Namespace),
    ("", &["ConfigMap", "Secret"], Settings),
    ("bitnami.com", &["SealedSecret"], Settings),
    ("external-secrets.io", &["ExternalSecret"], Settings),
    ("", &["ServiceAccount", "PersistentVolume", "PersistentVolumeClaim"], Harmless),
    ("", &["LimitRange", "ResourceQuota"], Harmless),
    ("apiextensions.k8s.io", EVERY_KIND, Harmless),
    ("autoscaling", EVERY_KIND, Harmless),
    ("autoscaling.k8s.io", EVERY_KIND, Harmless),
    ("node.k8s.io", EVERY_KIND, Harmless),
    ("policy", EVERY_KIND, Harmless),
    ("rbac.authorization.k8s.io", EVERY_KIND, Harmless),
    ("resource.k8s.io", EVERY_KIND, Harmless),
    ("scheduling.k8s.io", EVERY_KIND, Harmless),
    ("snapshot.storage.k8s.io", EVERY_KIND, Harmless),
    ("storage.k8s.io", EVERY_KIND, Harmless),
    ("external-secrets.io", EVERY_KIND, Harmless),
    ("keda.sh", EVERY_KIND, Harmless),
    ("volsync.backube", EVERY_KIND, Harmless),
    ("image.toolkit.fluxcd.io", EVERY_KIND, Harmless),
    ("notification.toolkit.fluxcd.io", &["Alert", "Provider"], Harmless),
    ("monitoring.coreos.com", &["PrometheusRule", "PodMonitor", "Probe", "ScrapeConfig"], Harmless),
    ("monitoring.coreos.com", &["AlertmanagerConfig"], Harmless),
    ("operator.victoriametrics.com", &["VMRule", "VMPodScrape"], Harmless),
    ("grafana.integreatly.org", &["GrafanaDashboard", "GrafanaDatasource", "GrafanaFolder"], Harmless),
    // These are the files of tools, and reach no cluster.
    ("kustomize.config.k8s.io", EVERY_KIND, Harmless),
    ("backstage.io", EVERY_KIND, Harmless),
];

/// Fields that say when and how patiently an object is applied, and not what comes of it.
const TIMING: [&str; 8] = [
    "interval",
    "retryInterval",
    "timeout",
    "wait",
    "dependsOn",
    "healthChecks",
    "healthCheckExprs",
    "maxHistory",
];

/// The API groups whose objects deploy others, and so can make or change any Service.
const DEPLOYING: [&str; 5] = [
    "kustomize.toolkit.fluxcd.io",
    "helm.toolkit.fluxcd.io",
    "source.toolkit.fluxcd.io",
    "argoproj.io",
    "helm.cattle.io",
];

/// The keys below which such an object names the settings and files that it reads.
pub const READS: [&str; 7] =
    ["substituteFrom", "valuesFrom", "valueFiles", "valuesFiles", "valuesSecrets", "fileParameters", "files"];

/// Words in the name of a ConfigMap that holds the settings of something that passes traffic on.
const PROXIES: [&str; 14] = [
    "caddy",
    "cilium",
    "cloudflared",
    "coredns",
    "envoy",
    "haproxy",
    "ingress",
    "istio",
    "kubevip",
    "metallb",
    "nginx",
    "tcp-services",
    "traefik",
    "udp-services",
];

/// Empty for the core group.
pub fn group(root: &Node) -> &str {
    root.text_at(&["apiVersion"]).and_then(|version| version.rsplit_once('/')).map_or("", |(group, _)| group)
}

impl Coverage {
    pub fn of(root: &Node) -> Self {
        let (group, kind) = (group(root), root.text_at(&["kind"]).unwrap_or_default());
        let fits = |row: &&(&str, &[&str], _)| row.0 == group && (row.1.is_empty() || row.1.contains(&kind));
        match ROWS.iter().find(fits) {
            Some(row) => row.2,
            None if Kind::of(root).is_some_and(|kind| matches!(kind.form, Form::Workload { .. })) => Workload,
            None => Unjudged,
        }
    }
}

pub fn deploys(root: &Node) -> bool {
    DEPLOYING.contains(&group(root)) && Coverage::of(root) == Unjudged
}

/// Whether it deploys something by itself, as a source or an Argo CD project does not.
pub fn makes_objects(root: &Node) -> bool {
    deploys(root)
        && group(root) != "source.toolkit.fluxcd.io"
        && root.text_at(&["kind"]) != Some("AppProject")
}

/// Whether `report` reads it for the reach and TLS of routes, although `diff` does not judge a change to it.
pub fn tells_reach(root: &Node) -> bool {
    matches!(
        root.text_at(&["kind"]),
        Some(
            "Gateway"
                | "ListenerSet"
                | "XListenerSet"
                | "IngressClass"
                | "ReferenceGrant"
                | "GatewayClass"
                | "IngressClassParams"
                | "LoadBalancerConfiguration"
                | "EnvoyProxy"
                | "FrontendConfig"
                | "BackendConfig"
        )
    )
}

/// Whether this key of the object's `spec` has no bearing on traffic.
pub fn is_timing(root: &Node, key: &str) -> bool {
    TIMING.contains(&key) && deploys(root)
}

/// Whether the field at `path` of an app that is followed has no effect but the one that shows in its builds.
pub fn is_followed_field(path: &str) -> bool {
    const SHOWN: &str = "labels annotations path targetNamespace namePrefix nameSuffix patches images components \
        ignoreMissingComponents commonMetadata substitute substituteStrategy prune deletionPolicy force \
        destination syncPolicy kustomize directory plugin generators goTemplate goTemplateOptions metadata \
        helm chart chartRef values valuesFrom releaseName postRenderers install upgrade rollback test";
    let mut keys = path.split(['.', '[']);
    !path.ends_with("evision") && keys.any(|key| SHOWN.split(' ').any(|shown| shown == key))
}

pub fn is_proxy_settings(kind: &str, name: &str) -> bool {
    kind == "ConfigMap" && !name.contains("dashboard") && PROXIES.iter().any(|word| name.contains(word))
}
