//! Ingress and gateway controllers: how each is recognised, and what it makes of a route.
//!
//! A controller is one file that defines a [`Controller`], and one entry in [`ALL`].

mod alb;
mod azure;
mod cilium;
mod cloudflare;
mod dialect;
mod envoy;
pub mod filters;
mod gateway_api;
mod gce;
mod istio;
pub mod keys;
mod lowering;
mod nginx;
mod others;
mod shown;
mod tailscale;
mod traefik;
mod traps;
mod view;
pub mod writing;

pub use dialect::Dialect;
pub use envoy::ENVOY_LOGINS;
pub use lowering::plan;
pub use nginx::NGINX;
pub use shown::{Dialling, Encryption, Opening, Shown, is_public_address};

pub(super) use traps::RULES;
pub use traps::{ROUTE_FILTER_IGNORED, ROUTE_NOT_SERVED};
pub use view::{Member, Nearby, View};

use crate::kube::kinds::{self, Manifest, ViaKind};
use crate::kube::{Service, ServicePort};
use crate::text::{Diagnostic, Problem};
use filters::Filter;
use keys::Keys;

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
    /// The name of the controller whose usual class it has too.
    pub rivals: Option<&'static str>,
    /// Where it reads the class of an Ingress.
    pub class_in: ClassIn,
    pub keys: Keys,
    /// How it may match and rank the routes of each kind of gateway.
    pub dialects: fn(ViaKind) -> &'static [Dialect],
    /// Its proxies are pods, which need no node port of a backend.
    pub is_in_cluster: bool,
    /// What its chart calls the Service before the proxies of its usual class.
    pub services: &'static [&'static str],
    /// What it calls the Service that it makes for a Gateway. A `*` at the end stands for a hash.
    pub gateway_services: fn(&View) -> Vec<String>,
    /// The ports of its Services, by name, that a route is kept to. Empty for all.
    pub entry_points: for<'v> fn(&View<'v>) -> Vec<&'v str>,
    /// The name under which Ingresses share one load balancer.
    pub group: for<'v> fn(&View<'v>) -> Option<&'v str>,
    /// The annotations that one member sets for its whole group.
    pub group_keys: &'static [&'static str],
    /// The annotation that ranks the Ingresses of a group, if the first one that fits gets a request.
    pub group_order: Option<&'static str>,
    /// What an Ingress and its class show. `None` leaves it to the Services before the proxies.
    pub ingress_reach: fn(&View) -> Option<Shown>,
    /// What a Gateway and its class show of the load balancer that it gets.
    pub gateway_reach: fn(&View) -> Shown,
    /// For a host of an Ingress, given whether `tls` lists it.
    pub encryption: fn(&View, bool) -> Encryption,
    /// What filters a whole route, beside the guards among its `keys`. It may take those away.
    pub filters: fn(&View, &mut Vec<Filter>),
    /// The same for one rule of the route.
    pub rule_filters: fn(&View, &crate::text::yaml::Node) -> Vec<Filter>,
    /// The same for the requests to one backend.
    pub backend_filters: fn(&View, &Service, Option<&ServicePort>, &mut Vec<Filter>),
    /// How it talks to a backend. `None` if something unseen decides.
    pub speaks: fn(&View, &Service, &ServicePort) -> Option<Dialling>,
    /// The hosts and paths that it does not serve as they are written. For a spec, `writing` sees to those.
    pub inspect_rules: fn(&View) -> Vec<Diagnostic>,
    /// Its other traps in a route.
    pub inspect: fn(&View) -> Vec<Diagnostic>,
    /// What it needs of a backend, and the Service lacks.
    pub inspect_backend: fn(&View, &Service) -> Option<Problem>,
    pub writing: writing::Writing,
}

/// An Ingress can name its class in `ingressClassName`, and in an older annotation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassIn {
    FieldFirst,
    FieldOnly,
    AnnotationFirst,
    AnnotationOnly,
    /// Each is enough, whatever the other says.
    Either,
}

/// What most controllers do.
const USUAL: Controller = Controller {
    name: "",
    title: "",
    ids: &[],
    ingress_classes: &[],
    gateway_classes: &[],
    rivals: None,
    class_in: ClassIn::FieldFirst,
    keys: Keys::NONE,
    dialects: |via| if via == ViaKind::IngressClass { dialect::INGRESS } else { dialect::GATEWAY_API },
    is_in_cluster: true,
    services: &[],
    gateway_services: |_| Vec::new(),
    entry_points: |_| Vec::new(),
    group: |_| None,
    group_keys: &[],
    group_order: None,
    ingress_reach: |_| None,
    gateway_reach: |view| Shown::of_gateway(view.object, serde_json::json!({})),
    encryption: |_, is_listed| if is_listed { Encryption::Offered } else { Encryption::None },
    filters: |_, _| {},
    rule_filters: |_, _| Vec::new(),
    backend_filters: |_, _, _, _| {},
    speaks: |_, _, _| None,
    inspect_rules: |_| Vec::new(),
    inspect: |_| Vec::new(),
    inspect_backend: |_, _| None,
    writing: writing::STANDARD,
};

/// Stands for a controller of which nothing is known.
pub static UNKNOWN: Controller = Controller {
    dialects: |via| match via {
        ViaKind::IngressClass => &[
            Dialect::Ingress { falls_through: true },
            Dialect::Ingress { falls_through: false },
            Dialect::Nginx,
            Dialect::Traefik { is_strict: false },
            Dialect::Traefik { is_strict: true },
        ],
        ViaKind::Tunnel => &[Dialect::Cloudflared],
        _ => dialect::GATEWAY_API,
    },
    ..USUAL
};

/// [`ALL`], and those of which `render` knows little more than their names.
pub fn known() -> impl Iterator<Item = &'static Controller> + Clone {
    ALL.into_iter().chain(&others::ALL)
}

/// Whether `word` is in `name`, and not only as a part of a longer word.
pub fn is_named_after(name: &str, word: &str) -> bool {
    name.match_indices(word).any(|(at, _)| {
        !name[..at].ends_with(char::is_alphabetic)
            && !name[at + word.len()..].starts_with(char::is_alphabetic)
    })
}

impl Controller {
    pub fn named(name: &str) -> Option<&'static Self> {
        ALL.into_iter().find(|controller| controller.name == name)
    }

    pub fn with_id(id: &str) -> Option<&'static Self> {
        known().find(|controller| controller.ids.iter().any(|own| id.starts_with(own)))
    }

    /// The one whose usual IngressClass this is.
    pub fn of_ingress_class(class: &str) -> Option<&'static Self> {
        ALL.into_iter().find(|controller| controller.ingress_classes.contains(&class))
    }

    /// The one whose usual GatewayClass this is.
    pub fn of_gateway_class(class: &str) -> Option<&'static Self> {
        ALL.into_iter().find(|controller| controller.gateway_classes.contains(&class))
    }

    /// The one that an IngressClass is named after, as `nginx-internal` is.
    pub fn behind_ingress_class(class: &str) -> Option<&'static Self> {
        Self::of_ingress_class(class).or_else(|| only_namesake(class, |one| one.ingress_classes))
    }

    /// The same for a GatewayClass.
    pub fn behind_gateway_class(class: &str) -> Option<&'static Self> {
        Self::of_gateway_class(class).or_else(|| only_namesake(class, |one| one.gateway_classes))
    }

    /// The one that the kind of a route or a gateway belongs to, whatever its class.
    pub fn of_kind(route: &Manifest) -> Option<&'static Self> {
        match route.kind {
            kind if kind.groups == kinds::INGRESS_ROUTE.groups => Some(&traefik::TRAEFIK),
            kind if kind.groups == kinds::VIRTUAL_SERVICE.groups => Some(&istio::ISTIO),
            kind if *kind == kinds::HTTP_PROXY => Some(&others::ALL[others::CONTOUR]),
            kind if *kind == kinds::OPENSHIFT_ROUTE => Some(&others::ALL[others::OPENSHIFT]),
            _ => None,
        }
    }

    /// Whether `render` knows its annotations, and not only those that keep clients out.
    pub fn is_modelled(&self) -> bool {
        !self.name.is_empty()
    }

    /// Whether it takes an Ingress that names its class in one place, and `has_both` another class in the other.
    pub fn reads_class(&self, is_in_field: bool, has_both: bool) -> bool {
        match self.class_in {
            ClassIn::FieldFirst => is_in_field || !has_both,
            ClassIn::FieldOnly => is_in_field,
            ClassIn::AnnotationFirst => !is_in_field || !has_both,
            ClassIn::AnnotationOnly => !is_in_field,
            ClassIn::Either => true,
        }
    }
}

fn only_namesake(
    class: &str,
    usual: fn(&Controller) -> &'static [&'static str],
) -> Option<&'static Controller> {
    let mut found = known().filter(|one| usual(one).iter().any(|word| is_named_after(class, word)));
    found.next().filter(|_| found.next().is_none())
}

impl PartialEq for Controller {
    fn eq(&self, other: &Self) -> bool {
        self.title == other.title
    }
}
