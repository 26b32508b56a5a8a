//! Controllers of which `render` knows only their names and their guards, so that it takes them for no other.

use super::keys::Guard::{Allow, Deny, Login, Objects, Snippet};
use super::keys::Keys;
use super::{Controller, Encryption, USUAL, traps};

pub const CONTOUR: usize = 0;
pub const OPENSHIFT: usize = 1;

pub static ALL: [Controller; 6] = [
    Controller {
        title: "Contour",
        ids: &["projectcontour.io/"],
        ingress_classes: &["contour"],
        inspect_backend: |_, service| traps::external_name("Contour", "enableExternalNameService", service),
        ..USUAL
    },
    Controller {
        title: "OpenShift's router",
        ids: &["openshift.io/ingress-to-route"],
        ingress_classes: &["openshift"],
        keys: Keys {
            prefix: "haproxy.router.openshift.io/",
            guards: &[("ip_allowlist", Allow), ("ip_whitelist", Allow)],
            kinds: &["Ingress", "Route"],
            ..Keys::NONE
        },
        encryption: |_, is_listed| if is_listed { Encryption::Required } else { Encryption::Unknown },
        ..USUAL
    },
    Controller {
        title: "NGINX Ingress Controller",
        ids: &["nginx.org/ingress-controller"],
        rivals: Some("nginx"),
        keys: Keys {
            prefix: "nginx.org/",
            guards: &[
                ("basic-auth-secret", Login),
                ("location-snippets", Snippet),
                ("server-snippets", Snippet),
            ],
            ..Keys::NONE
        },
        ..USUAL
    },
    Controller {
        title: "HAProxy",
        ids: &["haproxy.org/ingress-controller"],
        ingress_classes: &["haproxy"],
        keys: Keys {
            prefix: "haproxy.org/",
            guards: &[("allow-list", Allow), ("whitelist", Allow), ("deny-list", Deny), ("auth-type", Login)],
            kinds: &["Ingress", "Service"],
            ..Keys::NONE
        },
        ..USUAL
    },
    Controller {
        title: "Kong",
        ids: &["ingress-controllers.konghq.com/kong", "konghq.com/"],
        ingress_classes: &["kong"],
        gateway_classes: &["kong"],
        keys: Keys {
            prefix: "konghq.com/",
            guards: &[("plugins", Objects)],
            kinds: &["Ingress", "Service", "HTTPRoute", "GRPCRoute", "TCPRoute", "TLSRoute", "UDPRoute"],
            ..Keys::NONE
        },
        ..USUAL
    },
    Controller {
        title: "Application Gateway for Containers",
        ids: &["alb.networking.azure.io/alb-controller"],
        ingress_classes: &["azure-alb"],
        is_in_cluster: false,
        ..USUAL
    },
];
