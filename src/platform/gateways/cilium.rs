//! Cilium's Ingress and Gateway controllers (cilium/cilium).

mod writing;

use serde_json::json;

use super::keys::Keys;
use super::{Controller, Dialling, Encryption, Shown, USUAL, View};
use crate::kube::workload::string_map;
use crate::platform::annotations::{Kind, is_true};

const PREFIX: &str = "ingress.cilium.io/";
const OLD_PREFIX: &str = "io.cilium.ingress/";
/// The annotations that it copies from an Ingress to its Service.
const COPIED: [&str; 4] =
    ["service.beta.kubernetes.io", "service.kubernetes.io", "cloud.google.com", "lbipam.cilium.io"];

pub static CILIUM: Controller = Controller {
    name: "cilium",
    title: "Cilium",
    ids: &["cilium.io/ingress-controller", "io.cilium/gateway-controller"],
    ingress_classes: &["cilium"],
    gateway_classes: &["cilium"],
    keys: Keys {
        prefix: PREFIX,
        names: &[
            (Kind::OneOf("one-of:shared,dedicated"), "loadbalancer-mode"),
            (Kind::OneOf("one-of:LoadBalancer,NodePort,ClusterIP"), "service-type"),
            (Kind::OneOf("one-of:Cluster,Local"), "service-external-traffic-policy"),
            (Kind::Int, "host-listener-port insecure-node-port secure-node-port"),
            (Kind::Duration, "request-timeout"),
            (Kind::Text, "force-https loadbalancer-class tls-passthrough"),
        ],
        ..Keys::NONE
    },
    services: &["cilium-ingress"],
    gateway_services: |view| vec![format!("cilium-gateway-{}", view.object.name())],
    ingress_reach,
    encryption: |view, is_listed| match value(view, "force-https") {
        value if is_listed && !value.is_none_or(is_on) => Encryption::Optional,
        _ if is_listed => Encryption::Required,
        _ => Encryption::None,
    },
    speaks: |view, _, _| {
        let is_passthrough = value(view, "tls-passthrough").is_some_and(is_on);
        (!is_passthrough)
            .then_some(Dialling { has_tls: false, tls_help: "pass TLS through, or use a port without it" })
    },
    writing: writing::WRITING,
    ..USUAL
};

fn value<'v>(view: &View<'v>, name: &str) -> Option<&'v str> {
    view.value(PREFIX, name).or(view.value(OLD_PREFIX, name))
}

fn is_on(value: &str) -> bool {
    value == "enabled" || is_true(Some(value))
}

/// In dedicated mode each Ingress gets a Service of its own. With no mode, the operator's setting picks one.
fn ingress_reach(view: &View) -> Option<Shown> {
    let mode = value(view, "loadbalancer-mode");
    if mode == Some("shared") {
        return None;
    }
    let written = view.object.root.at(&["metadata", "annotations"]);
    let mut annotations = string_map(written);
    annotations.retain(|key, _| COPIED.iter().any(|start| key.starts_with(start)));
    let copied = written
        .into_iter()
        .flat_map(|all| all.entries())
        .find(|entry| annotations.contains_key(entry.key.as_str()));
    let service = json!({
        "metadata": {"annotations": annotations},
        "spec": {"type": value(view, "service-type").unwrap_or("LoadBalancer"), "loadBalancerClass": value(view, "loadbalancer-class")},
    });
    let shown = Shown::of_balancer(&[service], copied.map_or(view.class_span(), |entry| entry.value.span));
    Some(if mode == Some("dedicated") { shown } else { Shown { opening: shown.opening, ..Shown::UNKNOWN } })
}
