//! A Service as the API server sees it: a field that is absent or empty reads as its default.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use k8s_openapi::api::core::v1::LoadBalancerIngress;

use super::{IntOrString, Protocol, Service, ServicePort, ServiceSpec};

pub const CLUSTER_IP: &str = "ClusterIP";
pub const NODE_PORT: &str = "NodePort";
pub const LOAD_BALANCER: &str = "LoadBalancer";
pub const EXTERNAL_NAME: &str = "ExternalName";
pub const TYPES: [&str; 4] = [CLUSTER_IP, NODE_PORT, LOAD_BALANCER, EXTERNAL_NAME];
pub const TRAFFIC_POLICIES: [&str; 2] = ["Cluster", "Local"];
pub const AFFINITIES: [&str; 2] = ["None", "ClientIP"];
pub const IP_FAMILIES: [&str; 2] = ["IPv4", "IPv6"];
pub const IP_FAMILY_POLICIES: [&str; 3] = ["SingleStack", "PreferDualStack", "RequireDualStack"];
/// The cluster IP of a headless Service.
pub const NONE: &str = "None";

pub const NAME_LABEL: &str = "app.kubernetes.io/name";
pub const NAMESPACE_NAME_LABEL: &str = "kubernetes.io/metadata.name";
/// On the pods with which cert-manager answers an HTTP-01 challenge.
pub const ACME_SOLVER_LABEL: &str = "acme.cert-manager.io/http01-solver";
pub const POD_NAME_LABEL: &str = "statefulset.kubernetes.io/pod-name";
pub const SOURCE_RANGES_ANNOTATION: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";
pub const LAST_APPLIED_ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";
pub const CLEANUP_FINALIZER: &str = "service.kubernetes.io/load-balancer-cleanup";

/// What the keys and values of all annotations may come to.
pub const ANNOTATION_BYTES: usize = 256 * 1024;

pub type StringMap = BTreeMap<String, String>;

static NO_ENTRIES: StringMap = BTreeMap::new();
static NO_SPEC: LazyLock<ServiceSpec> = LazyLock::new(ServiceSpec::default);

/// An optional string that the server does not tell from an empty one.
pub fn text(field: &Option<String>) -> &str {
    field.as_deref().unwrap_or_default()
}

/// An optional list that the server does not tell from an empty one.
pub fn list<T>(field: &Option<Vec<T>>) -> &[T] {
    field.as_deref().unwrap_or_default()
}

fn text_or<'a>(field: &'a Option<String>, default: &'a str) -> &'a str {
    field.as_deref().filter(|text| !text.is_empty()).unwrap_or(default)
}

/// `namespace/name`, or `name` where there is no namespace.
pub fn id(namespace: &str, name: &str) -> String {
    if namespace.is_empty() { name.to_owned() } else { format!("{namespace}/{name}") }
}

pub trait ServiceView {
    fn service(&self) -> &Service;

    fn spec(&self) -> &ServiceSpec {
        self.service().spec.as_ref().unwrap_or_else(|| &NO_SPEC)
    }

    fn name(&self) -> &str {
        text(&self.service().metadata.name)
    }

    fn namespace(&self) -> &str {
        text(&self.service().metadata.namespace)
    }

    fn id(&self) -> String {
        id(
            self.namespace(),
            text_or(&self.service().metadata.name, text(&self.service().metadata.generate_name)),
        )
    }

    fn labels(&self) -> &StringMap {
        self.service().metadata.labels.as_ref().unwrap_or(&NO_ENTRIES)
    }

    fn annotations(&self) -> &StringMap {
        self.service().metadata.annotations.as_ref().unwrap_or(&NO_ENTRIES)
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations().get(key).map(String::as_str)
    }

    fn selector(&self) -> &StringMap {
        self.spec().selector.as_ref().unwrap_or(&NO_ENTRIES)
    }

    fn ports(&self) -> &[ServicePort] {
        list(&self.spec().ports)
    }

    /// The port that `reference` names, by name or by number.
    fn port(&self, reference: &str) -> Option<&ServicePort> {
        let number = reference.parse::<i32>().ok();
        self.ports().iter().find(|port| Some(port.port) == number || port.name.as_deref() == Some(reference))
    }

    fn service_type(&self) -> &str {
        text_or(&self.spec().type_, CLUSTER_IP)
    }

    fn is_load_balancer(&self) -> bool {
        self.service_type() == LOAD_BALANCER
    }

    fn is_external_name(&self) -> bool {
        self.service_type() == EXTERNAL_NAME
    }

    fn has_node_ports(&self) -> bool {
        matches!(self.service_type(), NODE_PORT | LOAD_BALANCER)
    }

    /// Whether the server picks a node port for each port that names none.
    fn allocates_node_ports(&self) -> bool {
        self.has_node_ports()
            && !(self.is_load_balancer() && self.spec().allocate_load_balancer_node_ports == Some(false))
    }

    /// Whether `externalTrafficPolicy` applies.
    fn is_externally_accessible(&self) -> bool {
        self.has_node_ports()
            || (self.service_type() == CLUSTER_IP && !list(&self.spec().external_ips).is_empty())
    }

    /// `clusterIPs`, which the server fills from `clusterIP`.
    fn cluster_ips(&self) -> &[String] {
        match (list(&self.spec().cluster_ips), &self.spec().cluster_ip) {
            ([], Some(single)) if !single.is_empty() => std::slice::from_ref(single),
            (all, _) => all,
        }
    }

    fn is_headless(&self) -> bool {
        matches!(self.cluster_ips(), [only] if only == NONE)
    }

    fn is_local(&self) -> bool {
        text(&self.spec().external_traffic_policy) == "Local"
    }

    fn is_sticky(&self) -> bool {
        text(&self.spec().session_affinity) == "ClientIP"
    }

    fn affinity_timeout(&self) -> Option<i32> {
        self.spec().session_affinity_config.as_ref()?.client_ip.as_ref()?.timeout_seconds
    }

    fn needs_health_check_port(&self) -> bool {
        self.is_load_balancer() && self.is_local()
    }

    fn health_check_port(&self) -> Option<i32> {
        self.spec().health_check_node_port.filter(|&port| port != 0)
    }

    fn class(&self) -> Option<&str> {
        self.spec().load_balancer_class.as_deref()
    }

    /// The source ranges as cloud providers read them: the field, or else the annotation's trimmed items.
    fn source_ranges(&self) -> Vec<&str> {
        match list(&self.spec().load_balancer_source_ranges) {
            [] => comma_list(self.annotation(SOURCE_RANGES_ANNOTATION).unwrap_or_default()).collect(),
            ranges => ranges.iter().map(|range| range.trim()).collect(),
        }
    }

    fn has_cleanup_finalizer(&self) -> bool {
        list(&self.service().metadata.finalizers).iter().any(|finalizer| finalizer == CLEANUP_FINALIZER)
    }

    fn ingress(&self) -> &[LoadBalancerIngress] {
        let status = self.service().status.as_ref().and_then(|status| status.load_balancer.as_ref());
        status.map_or(&[], |balancer| list(&balancer.ingress))
    }

    /// The IPs and host names in the load balancer's status, in order.
    fn addresses(&self) -> Vec<&str> {
        let both = self.ingress().iter().flat_map(|ingress| [text(&ingress.ip), text(&ingress.hostname)]);
        both.filter(|address| !address.is_empty()).collect()
    }

    /// Whether it was saved from a cluster rather than written for one.
    fn is_dump(&self) -> bool {
        let metadata = &self.service().metadata;
        metadata.creation_timestamp.is_some()
            || (metadata.uid.is_some() && metadata.resource_version.is_some())
            || !self.ingress().is_empty()
    }

    /// The Service that the API server keeps for itself.
    fn is_api_server(&self) -> bool {
        self.name() == "kubernetes" && self.namespace() == "default"
    }
}

impl ServiceView for Service {
    fn service(&self) -> &Service {
        self
    }
}

pub trait PortView {
    fn protocol(&self) -> Protocol;
    /// The protocol's name, also where it is not a valid one.
    fn written_protocol(&self) -> &str;
    fn target(&self) -> IntOrString;
    fn pinned_node_port(&self) -> Option<i32>;
}

impl PortView for ServicePort {
    fn protocol(&self) -> Protocol {
        Protocol::of(self.protocol.as_deref())
    }

    fn written_protocol(&self) -> &str {
        text_or(&self.protocol, Protocol::Tcp.name())
    }

    fn target(&self) -> IntOrString {
        match &self.target_port {
            Some(IntOrString::Int(number)) if *number != 0 => IntOrString::Int(*number),
            Some(IntOrString::String(name)) if !name.is_empty() => IntOrString::String(name.clone()),
            _ => IntOrString::Int(self.port),
        }
    }

    fn pinned_node_port(&self) -> Option<i32> {
        self.node_port.filter(|&port| port != 0)
    }
}

pub fn target_text(target: &IntOrString) -> String {
    match target {
        IntOrString::Int(number) => number.to_string(),
        IntOrString::String(name) => name.clone(),
    }
}

/// The trimmed items of an annotation's comma list; none if it is blank.
pub fn comma_list(value: &str) -> impl Iterator<Item = &str> {
    let value = value.trim();
    value.split(',').map(str::trim).filter(move |_| !value.is_empty())
}

/// The JSON that is sent to the server.
pub fn to_json(service: &Service) -> serde_json::Value {
    serde_json::to_value(service).unwrap_or_default()
}
