//! Istio (istio/istio).

mod writing;

use super::Controller;

pub static ISTIO: Controller = Controller {
    name: "istio",
    title: "Istio",
    writing: writing::WRITING,
    ids: &["istio.io/ingress-controller", "istio.io/gateway-controller", "istio.io/mesh-controller"],
    ingress_classes: &["istio"],
    gateway_classes: &["istio", "istio-waypoint"],
};
