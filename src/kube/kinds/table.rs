//! The kinds of object that `render` looks at. Reading, sniffing and the rules all use this one table.

use super::listener::Listener;
use super::reference::Reference;
use super::route::Route;
use super::{
    api_server, certificate, contour, endpoints, gateway_api, ingress, istio, monitor, openshift, traefik,
    workloads,
};
use crate::text::yaml::Node;

#[derive(Debug)]
pub struct Kind {
    pub name: &'static str,
    /// The API groups that have it. Other groups may have a kind of the same name, with other fields.
    pub groups: &'static [&'static str],
    pub form: Form,
    /// Its `spec` may hold addresses that its controller dials.
    pub(super) dials: bool,
    references: fn(&Node) -> Vec<Reference>,
    route: Option<ReadRoute>,
    pub(super) listeners: fn(&Node) -> Vec<Listener>,
}

/// It adds the route's backends to the references.
type ReadRoute = fn(&Node, &mut Vec<Reference>) -> Route;

/// What an object of a kind is read into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Decoded and checked in full.
    Service,
    /// A [`Workload`](crate::kube::workload::Workload), whose pod is written at this path.
    Workload { pod: &'static [&'static str] },
    /// A [`Manifest`](super::Manifest), which keeps its tree.
    Tree,
    /// A tree too, but read only for what it may say of others. One that cannot be read hides no object.
    Settings,
}

const APPS: &[&str] = &["apps", "extensions", ""];
const NETWORKING: &[&str] = &["networking.k8s.io", "extensions"];
const GATEWAY_API: &[&str] = &["gateway.networking.k8s.io"];
const ISTIO: &[&str] = &["networking.istio.io"];
const TRAEFIK: &[&str] = &["traefik.io", "traefik.containo.us"];
const ADMISSION: &[&str] = &["admissionregistration.k8s.io"];
const CALICO: &[&str] = &["projectcalico.org", "crd.projectcalico.org"];
const MONITORING: &[&str] = &["monitoring.coreos.com"];
const TEMPLATE: &[&str] = &["spec", "template"];

/// Declares a static for each row, and lists them all.
macro_rules! kinds {
    ($($name:ident = $kind:expr;)+) => {
        $(pub static $name: Kind = $kind;)+
        pub static ALL: &[&Kind] = &[$(&$name),+];
    };
}

kinds! {
    SERVICE = Kind { form: Form::Service, ..tree("Service", &[""]) };

    POD = workload("Pod", &[""], &[]);
    DEPLOYMENT = workload("Deployment", APPS, TEMPLATE);
    STATEFUL_SET = workload("StatefulSet", APPS, TEMPLATE).refers(workloads::governing_service);
    DAEMON_SET = workload("DaemonSet", APPS, TEMPLATE);
    REPLICA_SET = workload("ReplicaSet", APPS, TEMPLATE);
    REPLICATION_CONTROLLER = workload("ReplicationController", &[""], TEMPLATE);
    JOB = workload("Job", &["batch", "extensions"], TEMPLATE);
    CRON_JOB = workload("CronJob", &["batch"], &["spec", "jobTemplate", "spec", "template"]);
    DEPLOYMENT_CONFIG = workload("DeploymentConfig", &["apps.openshift.io", ""], TEMPLATE);
    ROLLOUT = workload("Rollout", &["argoproj.io"], TEMPLATE).refers(workloads::rollout_services);

    INGRESS = tree("Ingress", NETWORKING).routes(ingress::route);
    INGRESS_CLASS = tree("IngressClass", NETWORKING);
    HTTP_ROUTE = tree("HTTPRoute", GATEWAY_API).routes(gateway_api::route);
    GRPC_ROUTE = tree("GRPCRoute", GATEWAY_API).routes(gateway_api::route);
    TLS_ROUTE = tree("TLSRoute", GATEWAY_API).routes(gateway_api::route);
    TCP_ROUTE = tree("TCPRoute", GATEWAY_API).routes(gateway_api::route);
    UDP_ROUTE = tree("UDPRoute", GATEWAY_API).routes(gateway_api::route);
    GATEWAY_CLASS = tree("GatewayClass", GATEWAY_API);
    GATEWAY = tree("Gateway", GATEWAY_API).listens(gateway_api::listeners);
    LISTENER_SET = tree("ListenerSet", GATEWAY_API).listens(gateway_api::listeners);
    X_LISTENER_SET = tree("XListenerSet", &["gateway.networking.x-k8s.io"]).listens(gateway_api::listeners);
    REFERENCE_GRANT = tree("ReferenceGrant", GATEWAY_API);
    SERVERS_TRANSPORT = tree("ServersTransport", TRAEFIK);
    OPENSHIFT_ROUTE = tree("Route", &["route.openshift.io", ""]).routes(openshift::route);
    INGRESS_ROUTE = tree("IngressRoute", TRAEFIK).routes(traefik::route);
    INGRESS_ROUTE_TCP = tree("IngressRouteTCP", TRAEFIK).routes(traefik::route);
    INGRESS_ROUTE_UDP = tree("IngressRouteUDP", TRAEFIK).routes(traefik::route);
    TRAEFIK_SERVICE = tree("TraefikService", TRAEFIK).routes(traefik::split);
    VIRTUAL_SERVICE = tree("VirtualService", ISTIO).routes(istio::route);
    ISTIO_GATEWAY = tree("Gateway", ISTIO).listens(istio::listeners);
    SERVICE_ENTRY = tree("ServiceEntry", ISTIO);
    HTTP_PROXY = tree("HTTPProxy", &["projectcontour.io"]).routes(contour::route);

    INGRESS_CLASS_PARAMS = tree("IngressClassParams", &["elbv2.k8s.aws", "eks.amazonaws.com"]);
    LOAD_BALANCER_CONFIGURATION = tree("LoadBalancerConfiguration", &["gateway.k8s.aws"]);
    FRONTEND_CONFIG = tree("FrontendConfig", &["networking.gke.io"]);
    BACKEND_CONFIG = tree("BackendConfig", &["cloud.google.com"]);
    GCP_BACKEND_POLICY = tree("GCPBackendPolicy", &["networking.gke.io"]);
    MIDDLEWARE = Kind { dials: true, ..tree("Middleware", TRAEFIK) };
    MIDDLEWARE_TCP = tree("MiddlewareTCP", TRAEFIK);
    ENVOY_PROXY = tree("EnvoyProxy", &["gateway.envoyproxy.io"]);
    SECURITY_POLICY = Kind { dials: true, ..tree("SecurityPolicy", &["gateway.envoyproxy.io"]) };
    AUTHORIZATION_POLICY = tree("AuthorizationPolicy", &["security.istio.io"]);
    BACKEND_TLS_POLICY = tree("BackendTLSPolicy", GATEWAY_API);

    SERVICE_MONITOR = tree("ServiceMonitor", MONITORING).refers(monitor::endpoints);
    VM_SERVICE_SCRAPE = tree("VMServiceScrape", &["operator.victoriametrics.com"]).refers(monitor::endpoints);

    VALIDATING_WEBHOOKS = tree("ValidatingWebhookConfiguration", ADMISSION).refers(api_server::webhooks);
    MUTATING_WEBHOOKS = tree("MutatingWebhookConfiguration", ADMISSION).refers(api_server::webhooks);
    API_SERVICE = tree("APIService", &["apiregistration.k8s.io"]).refers(api_server::aggregated_api);
    CUSTOM_RESOURCE_DEFINITION =
        tree("CustomResourceDefinition", &["apiextensions.k8s.io"]).refers(api_server::conversion_webhook);

    ENDPOINTS = tree("Endpoints", &[""]).refers(endpoints::of_endpoints);
    ENDPOINT_SLICE = tree("EndpointSlice", &["discovery.k8s.io"]).refers(endpoints::of_slice);

    NAMESPACE = tree("Namespace", &[""]);
    NETWORK_POLICY = tree("NetworkPolicy", NETWORKING);
    CILIUM_POLICY = tree("CiliumNetworkPolicy", &["cilium.io"]);
    CILIUM_CLUSTER_POLICY = tree("CiliumClusterwideNetworkPolicy", &["cilium.io"]);
    CALICO_POLICY = tree("NetworkPolicy", CALICO);
    CALICO_CLUSTER_POLICY = tree("GlobalNetworkPolicy", CALICO);
    CLUSTER_POLICY = tree("ClusterNetworkPolicy", &["policy.networking.k8s.io", "crd.antrea.io"]);
    ADMIN_POLICY = tree("AdminNetworkPolicy", &["policy.networking.k8s.io"]);
    BASELINE_POLICY = tree("BaselineAdminNetworkPolicy", &["policy.networking.k8s.io"]);
    ADDRESS_POOL = tree("IPAddressPool", &["metallb.io"]);
    CILIUM_POOL = tree("CiliumLoadBalancerIPPool", &["cilium.io"]);
    CERTIFICATE = tree("Certificate", &["cert-manager.io"]).refers(certificate::dns_names);
    APPLICATION = tree("Application", &["argoproj.io"]);
    APPLICATION_SET = tree("ApplicationSet", &["argoproj.io"]);
    HELM_RELEASE = tree("HelmRelease", &["helm.toolkit.fluxcd.io"]);

    POD_MONITOR = tree("PodMonitor", MONITORING);
    VM_POD_SCRAPE = tree("VMPodScrape", &["operator.victoriametrics.com"]);
    PROMETHEUS = Kind { dials: true, ..tree("Prometheus", MONITORING) };
    PROMETHEUS_AGENT = Kind { dials: true, ..tree("PrometheusAgent", MONITORING) };
    DESTINATION_RULE = tree("DestinationRule", ISTIO).refers(istio::destination);
    CONFIG_MAP = Kind { form: Form::Settings, ..tree("ConfigMap", &[""]) };
    // It stands for every custom kind that has no row.
    CUSTOM_RESOURCE = Kind { form: Form::Settings, dials: true, ..tree("custom resource", &[]) };
}

/// The kinds that may block a connection to or from a pod.
pub static POLICIES: [&Kind; 8] = [
    &NETWORK_POLICY,
    &CILIUM_POLICY,
    &CILIUM_CLUSTER_POLICY,
    &CALICO_POLICY,
    &CALICO_CLUSTER_POLICY,
    &CLUSTER_POLICY,
    &ADMIN_POLICY,
    &BASELINE_POLICY,
];

const fn tree(name: &'static str, groups: &'static [&'static str]) -> Kind {
    Kind {
        name,
        groups,
        form: Form::Tree,
        dials: false,
        references: |_| Vec::new(),
        route: None,
        listeners: |_| Vec::new(),
    }
}

const fn workload(name: &'static str, groups: &'static [&'static str], pod: &'static [&'static str]) -> Kind {
    Kind { form: Form::Workload { pod }, ..tree(name, groups) }
}

impl Kind {
    const fn refers(self, references: fn(&Node) -> Vec<Reference>) -> Self {
        Self { references, ..self }
    }

    const fn routes(self, route: ReadRoute) -> Self {
        Self { route: Some(route), ..self }
    }

    const fn listens(self, listeners: fn(&Node) -> Vec<Listener>) -> Self {
        Self { listeners, ..self }
    }

    /// The kind that an object's `apiVersion` and `kind` name.
    pub fn of(root: &Node) -> Option<&'static Kind> {
        let name = root.text_at(&["kind"])?;
        let group = root.text_at(&["apiVersion"])?.rsplit_once('/').map_or("", |(group, _)| group);
        let listed = ALL.iter().copied().find(|kind| kind.name == name && kind.groups.contains(&group));
        listed.or(Self::is_custom(group).then_some(&CUSTOM_RESOURCE))
    }

    /// Whether an API group is that of some operator, and not of Kubernetes or its tools.
    pub fn is_custom(group: &str) -> bool {
        group.contains('.') && !group.ends_with(".k8s.io")
    }

    /// Whether some group has a kind of this name that Services are matched with.
    pub fn is_known(name: &str) -> bool {
        ALL.iter().any(|kind| kind.name == name && kind.form != Form::Settings)
    }

    /// Adds what an object of this kind says about Services to `references`, and gives its route if it is one.
    pub fn read(&self, root: &Node, references: &mut Vec<Reference>) -> Option<Route> {
        references.extend((self.references)(root));
        self.route.map(|read| read(root, references))
    }
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Kind {}

impl std::hash::Hash for Kind {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}
