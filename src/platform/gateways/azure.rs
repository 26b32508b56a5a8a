//! Azure Application Gateway (Azure/application-gateway-kubernetes-ingress).

mod writing;

use super::keys::{Guard, Keys};
use super::{ClassIn, Controller, Dialling, Encryption, Opening, Shown, USUAL, View};
use crate::platform::annotations::{Kind, is_true};
use crate::text::placeholder::is_placeholder;

const PREFIX: &str = "appgw.ingress.kubernetes.io/";

pub static AZURE: Controller = Controller {
    name: "azure",
    title: "Application Gateway",
    ids: &["azure/application-gateway"],
    ingress_classes: &["azure-application-gateway", "azure/application-gateway"],
    class_in: ClassIn::AnnotationFirst,
    keys: KEYS,
    ingress_reach: |view| Some(reach(view)),
    encryption: |view, is_listed| {
        let has_certificate = is_listed || view.value(PREFIX, "appgw-ssl-certificate").is_some();
        if has_certificate { Encryption::Required } else { Encryption::None }
    },
    speaks: |view, _, _| {
        let protocol = Some(view.value(PREFIX, "backend-protocol").unwrap_or("http"))
            .filter(|own| !is_placeholder(own))?;
        let tls_help = "set the annotation `appgw.ingress.kubernetes.io/backend-protocol: https`";
        Some(Dialling { has_tls: protocol.eq_ignore_ascii_case("https"), tls_help })
    },
    writing: writing::WRITING,
    ..USUAL
};

const KEYS: Keys = Keys {
    prefix: PREFIX,
    names: &[
        (Kind::AnyCase("any-case:http,https"), "backend-protocol"),
        (Kind::Bool, "connection-draining cookie-based-affinity cookie-based-affinity-distinct-name ssl-redirect use-private-ip"),
        (
            Kind::Int,
            "connection-draining-timeout health-probe-interval health-probe-port health-probe-timeout
             health-probe-unhealthy-threshold override-frontend-port request-timeout rule-priority",
        ),
        (
            Kind::Text,
            "appgw-ssl-certificate appgw-ssl-profile appgw-trusted-root-certificate backend-hostname
             backend-path-prefix health-probe-hostname health-probe-path health-probe-status-codes hostname-extension
             rewrite-rule-set rewrite-rule-set-custom-resource",
        ),
    ],
    guards: &[("use-private-ip", Guard::Scheme), ("waf-policy-for-path", Guard::Objects)],
    ..Keys::NONE
};

/// Only the controller's `USE_PRIVATE_IP` keeps an Ingress without the annotation off the public address.
fn reach(view: &View) -> Shown {
    let stated = view.annotation(PREFIX, "use-private-ip");
    match stated.and_then(|node| node.text()) {
        value if is_true(value) => Shown::PRIVATE,
        Some(value) if is_placeholder(value) => Shown::UNKNOWN,
        _ => {
            let reason = "without `appgw.ingress.kubernetes.io/use-private-ip: \"true\"` it is on the public address by default";
            let span = stated.map_or(view.class_span(), |node| node.span);
            Shown { opening: Some(Opening { span, reason }), ..Shown::UNKNOWN }
        }
    }
}
