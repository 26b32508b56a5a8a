//! ingress-nginx (kubernetes/ingress-nginx).

mod writing;

use super::{Controller, USUAL};

pub static NGINX: Controller = Controller {
    name: "nginx",
    title: "ingress-nginx",
    writing: writing::WRITING,
    ids: &["k8s.io/ingress-nginx"],
    ingress_classes: &["nginx"],
    ..USUAL
};
