//! Ingress and gateway controllers: how each is recognised, and what it makes of a route.
//!
//! A controller is one file that defines a [`Controller`], and one entry in [`ALL`].

mod alb;
mod azure;
mod cilium;
mod cloudflare;
mod envoy;
mod gateway_api;
mod gce;
mod istio;
mod lowering;
mod nginx;
mod tailscale;
mod traefik;
pub mod writing;

pub use lowering::plan;

pub static ALL: [&Controller; 10] = [
    &nginx::NGINX,
    &traefik::TRAEFIK,
    &alb::ALB,
    &gce::GCE,
    &azure::AZURE,
    &tailscale::TAILSCALE,
    &cloudflare::CLOUDFLARE,
    &cilium::CILIUM,
    &envoy::ENVOY,
    &istio::ISTIO,
];

#[derive(Debug)]
pub struct Controller {
    /// As written after `controller:`.
    pub name: &'static str,
    /// As a message names it.
    pub title: &'static str,
    /// The `controller` of its IngressClasses, and the `controllerName` of its GatewayClasses.
    pub ids: &'static [&'static str],
    /// Its usual IngressClasses. Empty if it takes no Ingress.
    pub ingress_classes: &'static [&'static str],
    /// Its usual GatewayClasses. Empty if it takes no Gateway.
    pub gateway_classes: &'static [&'static str],
    pub writing: writing::Writing,
}

/// What most controllers do.
const USUAL: Controller = Controller {
    name: "",
    title: "",
    ids: &[],
    ingress_classes: &[],
    gateway_classes: &[],
    writing: writing::STANDARD,
};

impl Controller {
    pub fn named(name: &str) -> Option<&'static Self> {
        ALL.into_iter().find(|controller| controller.name == name)
    }

    pub fn with_id(id: &str) -> Option<&'static Self> {
        ALL.into_iter().find(|controller| controller.ids.contains(&id))
    }

    /// The one whose usual IngressClass this is.
    pub fn of_ingress_class(class: &str) -> Option<&'static Self> {
        ALL.into_iter().find(|controller| controller.ingress_classes.contains(&class))
    }

    /// The one whose usual GatewayClass this is.
    pub fn of_gateway_class(class: &str) -> Option<&'static Self> {
        ALL.into_iter().find(|controller| controller.gateway_classes.contains(&class))
    }
}

impl PartialEq for Controller {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}
