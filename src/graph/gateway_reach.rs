//! Who can reach a gateway: what the user states, held against what the inputs show.

use std::sync::Arc;

use super::attachment::{Attachment, namespace_of};
use super::index::PlacedManifest;
use crate::ir::{Gateway, Scheme, Spanned};
use crate::kube::kinds::{Via, ViaKind};
use crate::platform::gateways::{Controller, Opening, Shown};
use crate::platform::reach::Reach;
use crate::text::Span;

#[derive(Clone, Copy, Default)]
pub struct GatewayReach {
    /// `None` if nothing tells of it.
    pub reach: Option<Reach>,
    /// What `gateways` says: unknown if its entries disagree.
    pub stated: Option<Reach>,
    /// It is somebody's word, and the inputs do not show it.
    pub is_only_stated: bool,
    /// Where it is stated to be private.
    pub stated_private: Option<Span>,
    /// What speaks against a private reach.
    pub opening: Option<Opening>,
    /// It would be private, but for a tunnel whose targets cannot be read.
    pub is_unsettled: bool,
}

/// The entries of `gateways` that describe the gateway of `attachment`. A spec's come before the config's.
/// `in_specs` are those of the route's spec, or of the specs of its Services.
pub(super) fn stated<'a>(
    route: PlacedManifest<'a>,
    attachment: &Attachment,
    in_specs: &[&'a Arc<Gateway>],
) -> [Vec<&'a Gateway>; 2] {
    let via = &attachment.via;
    let asked = match via.kind {
        ViaKind::Gateway | ViaKind::IstioGateway => {
            Via { namespace: namespace_of(route, via).into(), ..via.clone() }
        }
        ViaKind::IngressClass | ViaKind::EntryPoint | ViaKind::Router => {
            Via::new(ViaKind::IngressClass, attachment.class.name)
        }
        _ => return Default::default(),
    };
    let is_it = |stated: &&Gateway| describes(stated, &asked, via.namespace.is_empty());
    let in_spec = match &route.object.origin.gateway {
        Some(own) => vec![&**own],
        None => in_specs.iter().map(|&one| &**one).filter(is_it).collect(),
    };
    [in_spec, route.build.configured_gateways.iter().map(|one| &**one).filter(is_it).collect()]
}

/// The controller that `gateways` names, where the name of the class would suggest another or none.
pub(super) fn stated_controller(
    route: PlacedManifest,
    attachment: &Attachment,
) -> Option<&'static Controller> {
    let entries = stated(route, attachment, &Vec::from_iter(&route.build.spec.gateways));
    let controller = Controller::named(entries.iter().flatten().find_map(|entry| entry.controller)?)?;
    (Controller::of_ingress_class(attachment.class.name) != Some(controller)).then_some(controller)
}

/// An entry without a namespace means the route's own.
fn describes(stated: &Gateway, asked: &Via, is_beside_route: bool) -> bool {
    let own = stated.via();
    let is_class = |via: &Via| via.kind == ViaKind::IngressClass;
    // Azure's class has a slash in the annotation, and a hyphen in the field.
    let is_it = is_class(&own) == is_class(asked)
        && own.name.replace('/', "-") == asked.name.replace('/', "-")
        && (own.namespace == asked.namespace || (own.namespace.is_empty() && is_beside_route));
    // A route that names no listener is on all of them, so one private listener says too little.
    let is_private = stated.reach.as_ref().is_some_and(|reach| reach.value == Scheme::Private);
    is_it
        && (own.listener.is_empty()
            || own.listener == asked.listener
            || (asked.listener.is_empty() && !is_private))
}

impl GatewayReach {
    pub(super) fn new(route: PlacedManifest, stated: &[Vec<&Gateway>; 2], shown: Option<&Shown>) -> Self {
        let reaches = stated
            .iter()
            .map(|all| Vec::<&Spanned<Scheme>>::from_iter(all.iter().filter_map(|one| one.reach.as_ref())));
        let reaches = reaches.into_iter().find(|all| !all.is_empty()).unwrap_or_default();
        // Entries that differ may be for different clusters.
        let stated = reaches.first().map(|first| {
            if reaches.iter().all(|one| one.value == first.value) {
                Reach::of_scheme(first.value)
            } else {
                Reach::Unknown
            }
        });
        let (opening, shown) = (shown.and_then(|shown| shown.opening), shown.map(|shown| shown.reach));
        let reach = match (stated, shown) {
            (None, _) | (Some(Reach::Unknown), Some(_)) => shown,
            // A stated reach never overrides manifests that open the gateway.
            (Some(Reach::Private), _) if opening.is_some() => shown,
            _ => stated,
        };
        Self {
            // What could not be evaluated may have moved the route to another gateway.
            reach: if route.is_uncertain() { reach.max(Some(Reach::Unknown)) } else { reach },
            stated,
            is_only_stated: reach != shown,
            stated_private: reaches
                .first()
                .filter(|_| stated == Some(Reach::Private))
                .map(|first| first.span),
            opening,
            is_unsettled: false,
        }
    }
}
