//! Tailscale (tailscale/tailscale).

mod writing;

use super::{Controller, USUAL};

pub static TAILSCALE: Controller = Controller {
    name: "tailscale",
    title: "Tailscale",
    writing: writing::WRITING,
    ids: &["tailscale.com/ts-ingress"],
    ingress_classes: &["tailscale"],
    ..USUAL
};
