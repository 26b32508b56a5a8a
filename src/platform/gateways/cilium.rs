//! Cilium (cilium/cilium).

use super::Controller;

pub static CILIUM: Controller = Controller {
    name: "cilium",
    title: "Cilium",
    ids: &["cilium.io/ingress-controller", "io.cilium/gateway-controller"],
    ingress_classes: &["cilium"],
    gateway_classes: &["cilium"],
};
