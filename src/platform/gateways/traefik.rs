//! Traefik (traefik/traefik).

mod writing;

use super::Controller;

pub static TRAEFIK: Controller = Controller {
    name: "traefik",
    title: "Traefik",
    writing: writing::WRITING,
    ids: &["traefik.io/ingress-controller", "traefik.io/gateway-controller"],
    ingress_classes: &["traefik"],
    gateway_classes: &["traefik"],
};
