//! GKE (kubernetes/ingress-gce).

mod writing;

use super::Controller;

pub static GCE: Controller = Controller {
    name: "gce",
    title: "GKE",
    writing: writing::WRITING,
    ids: &["networking.gke.io/gateway"],
    ingress_classes: &["gce", "gce-internal", "gce-regional-external"],
    gateway_classes: &[
        "gke-l7-global-external-managed",
        "gke-l7-global-external-managed-mc",
        "gke-l7-regional-external-managed",
        "gke-l7-regional-external-managed-mc",
        "gke-l7-gxlb",
        "gke-l7-gxlb-mc",
        "gke-l7-rilb",
        "gke-l7-rilb-mc",
        "gke-l7-cross-regional-internal-managed-mc",
    ],
};
