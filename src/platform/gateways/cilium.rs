//! Cilium (cilium/cilium).

mod writing;

use super::Controller;

pub static CILIUM: Controller = Controller {
    name: "cilium",
    title: "Cilium",
    writing: writing::WRITING,
    ids: &["cilium.io/ingress-controller", "io.cilium/gateway-controller"],
    ingress_classes: &["cilium"],
    gateway_classes: &["cilium"],
};
