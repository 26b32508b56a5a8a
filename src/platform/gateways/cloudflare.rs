//! Cloudflare Tunnel (STRRL/cloudflare-tunnel-ingress-controller).

use super::{Controller, USUAL};

pub static CLOUDFLARE: Controller = Controller {
    name: "cloudflare",
    title: "Cloudflare Tunnel",
    ids: &["strrl.dev/cloudflare-tunnel-ingress-controller"],
    ingress_classes: &["cloudflare-tunnel"],
    ..USUAL
};
