//! Tailscale (tailscale/tailscale).

use super::{Controller, USUAL};

pub static TAILSCALE: Controller = Controller {
    name: "tailscale",
    title: "Tailscale",
    ids: &["tailscale.com/ts-ingress"],
    ingress_classes: &["tailscale"],
    ..USUAL
};
