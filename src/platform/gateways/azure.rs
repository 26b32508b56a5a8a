//! Application Gateway (Azure/application-gateway-kubernetes-ingress).

mod writing;

use super::{Controller, USUAL};

pub static AZURE: Controller = Controller {
    name: "azure",
    title: "Application Gateway",
    writing: writing::WRITING,
    ids: &["azure/application-gateway"],
    ingress_classes: &["azure-application-gateway", "azure/application-gateway"],
    ..USUAL
};
