//! ingress-nginx (kubernetes/ingress-nginx).

use super::{Controller, USUAL};

pub static NGINX: Controller = Controller {
    name: "nginx",
    title: "ingress-nginx",
    ids: &["k8s.io/ingress-nginx"],
    ingress_classes: &["nginx"],
    ..USUAL
};
