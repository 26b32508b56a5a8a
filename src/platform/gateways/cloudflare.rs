//! Cloudflare Tunnel (STRRL/cloudflare-tunnel-ingress-controller).

mod writing;

use super::{Controller, USUAL};

pub static CLOUDFLARE: Controller = Controller {
    name: "cloudflare",
    title: "Cloudflare Tunnel",
    writing: writing::WRITING,
    ids: &["strrl.dev/cloudflare-tunnel-ingress-controller"],
    ingress_classes: &["cloudflare-tunnel"],
    ..USUAL
};
