//! GKE's Ingress controller (kubernetes/ingress-gce), and its Gateway controller.

mod writing;

use super::filters::{Filter, Test};
use super::keys::Keys;

use super::{ClassIn, Controller, Dialect, Dialling, Encryption, ROUTE_NOT_SERVED, Shown, USUAL, View};
use crate::kube::kinds::{self, ViaKind};
use crate::kube::{Service, ServicePort, ServiceView, text};
use crate::platform::annotations::{Kind, is_false};
use crate::text::yaml::Node;
use crate::text::{Diagnostic, Problem};

const ALLOW_HTTP: &str = "kubernetes.io/ingress.allow-http";
const FRONTEND: &str = "networking.gke.io/v1beta1.FrontendConfig";
const CERTIFICATES: [&str; 2] =
    ["ingress.gcp.kubernetes.io/pre-shared-cert", "networking.gke.io/managed-certificates"];

pub static GCE: Controller = Controller {
    name: "gce",
    title: "GKE",
    ids: &["networking.gke.io/gateway"],
    ingress_classes: &["gce", "gce-internal", "gce-regional-external"],
    gateway_classes: &[
        "gke-l7-global-external-managed",
        "gke-l7-global-external-managed-mc",
        "gke-l7-regional-external-managed",
        "gke-l7-regional-external-managed-mc",
        "gke-l7-gxlb",
        "gke-l7-gxlb-mc",
        "gke-l7-rilb",
        "gke-l7-rilb-mc",
        "gke-l7-cross-regional-internal-managed-mc",
    ],
    class_in: ClassIn::AnnotationOnly,
    keys: Keys {
        names: &[
            (Kind::Bool, ALLOW_HTTP),
            (Kind::Text, FRONTEND),
            (Kind::Text, CERTIFICATES[0]),
            (Kind::Text, CERTIFICATES[1]),
            (
                Kind::Text,
                "kubernetes.io/ingress.global-static-ip-name kubernetes.io/ingress.regional-static-ip-name",
            ),
        ],
        ..Keys::NONE
    },
    dialects: |via| if via == ViaKind::IngressClass { &[Dialect::Cloud] } else { (USUAL.dialects)(via) },
    is_in_cluster: false,
    ingress_reach: |view| Some(reach(view, GCE.ingress_classes)),
    gateway_reach: |view| reach(view, GCE.gateway_classes),
    encryption,
    backend_filters,
    speaks,
    inspect,
    inspect_backend,
    writing: writing::WRITING,
    ..USUAL
};

/// The name of the class decides. It takes an Ingress that has none as external.
fn reach(view: &View, classes: &[&str]) -> Shown {
    match view.class {
        class if !class.is_empty() && !classes.contains(&class) => Shown::UNKNOWN,
        class if class.contains("internal") || class.contains("rilb") => Shown::PRIVATE,
        _ => Shown::public(view.class_span(), "its class gives an external load balancer"),
    }
}

fn has_certificate(view: &View) -> bool {
    !view.object.each("spec.tls").is_empty() || CERTIFICATES.iter().any(|key| view.value("", key).is_some())
}

fn encryption(view: &View, _: bool) -> Encryption {
    let frontend = view
        .value("", FRONTEND)
        .map(|name| view.nearby.named(&kinds::FRONTEND_CONFIG, view.object.namespace(), name));
    match frontend {
        _ if !has_certificate(view) => Encryption::None,
        _ if is_false(view.value("", ALLOW_HTTP)) => Encryption::Required,
        Some(Some(config))
            if config.root.text_at(&["spec", "redirectToHttps", "enabled"]) == Some("true") =>
        {
            Encryption::Required
        }
        Some(None) => Encryption::Offered,
        _ => Encryption::Optional,
    }
}

fn json_in(service: &Service, keys: &[&str]) -> Option<serde_json::Value> {
    serde_json::from_str(keys.iter().find_map(|key| service.annotation(key))?).ok()
}

/// Cloud Armor and IAP are set for each backend.
fn backend_filters(view: &View, service: &Service, port: Option<&ServicePort>, filters: &mut Vec<Filter>) {
    let mut add = |title: String, settings: Option<&Node>| {
        let Some(settings) = settings else {
            return filters.push(Filter::new(title, Test::Doubtful("".into())));
        };
        let policy =
            settings.get("securityPolicy").and_then(|policy| policy.text().or(policy.text_at(&["name"])));
        let policy = policy.filter(|name| !name.is_empty()).map(|name| Test::Unseen(name.into()));
        let login =
            (settings.text_at(&["iap", "enabled"]) == Some("true")).then(|| Test::Login("IAP".into()));
        filters.extend(login.map(|test| Filter::new(format!("IAP of {title}"), test)));
        filters.push(Filter::new(title, policy.unwrap_or(Test::Open)));
    };
    if !view.is_ingress() {
        let policies = view.nearby.policies(&kinds::GCP_BACKEND_POLICY, service.namespace(), service.name());
        return policies
            .into_iter()
            .for_each(|policy| add(policy.title(), policy.root.at(&["spec", "default"])));
    }
    let Some(configs) =
        json_in(service, &["cloud.google.com/backend-config", "beta.cloud.google.com/backend-config"])
    else {
        return;
    };
    let of_port = port.and_then(|port| {
        configs["ports"][text(&port.name)].as_str().or(configs["ports"][port.port.to_string()].as_str())
    });
    if let Some(name) = of_port.or(configs["default"].as_str()) {
        let config = view.nearby.named(&kinds::BACKEND_CONFIG, service.namespace(), name);
        add(format!("BackendConfig {name}"), config.and_then(|config| config.root.get("spec")));
    }
}

fn speaks(view: &View, service: &Service, port: &ServicePort) -> Option<Dialling> {
    let listed =
        json_in(service, &["cloud.google.com/app-protocols", "service.alpha.kubernetes.io/app-protocols"]);
    let (protocol, tls_help) = if view.is_ingress() {
        let own = listed.as_ref().and_then(|listed| listed[text(&port.name)].as_str());
        (own, "list the port as `HTTPS` in the Service's `cloud.google.com/app-protocols`")
    } else {
        (port.app_protocol.as_deref(), "give the Service's port `appProtocol: HTTPS`")
    };
    let has_tls =
        protocol.is_some_and(|own| ["HTTPS", "HTTP2"].iter().any(|secure| secure.eq_ignore_ascii_case(own)));
    Some(Dialling { has_tls, tls_help })
}

fn inspect(view: &View) -> Vec<Diagnostic> {
    let closed = view
        .annotation("", ALLOW_HTTP)
        .filter(|node| view.is_ingress() && is_false(node.text()) && !has_certificate(view));
    let problem = || {
        ROUTE_NOT_SERVED.says(
            "the Ingress allows no plain HTTP, and has no certificate",
            "add `tls`, or a managed certificate",
        )
    };
    Vec::from_iter(closed.map(|node| problem().at(node.span)))
}

/// Most clusters add the annotation by themselves, so only one that turns the groups off counts.
fn inspect_backend(view: &View, service: &Service) -> Option<Problem> {
    let groups = json_in(service, &["cloud.google.com/neg"])
        .filter(|_| view.is_ingress() && !service.has_node_ports())?;
    (groups["ingress"] != true).then(|| {
        let message =
            format!("GKE needs node ports or endpoint groups, and Service {} has neither", service.name());
        ROUTE_NOT_SERVED.says(message, "put `\"ingress\": true` into its `cloud.google.com/neg`")
    })
}
