//! Who can reach a gateway: by what the user states, and by what the inputs show.

use std::sync::Arc;

use serde_json::json;

use super::attachment::{Attachment, class_of, namespace_of};
use super::index::{Mark, PerObject, PlacedManifest, PlacedService};
use super::objects::Objects;
use crate::ir::{Gateway, Scheme};
use crate::kube::kinds::{self, Manifest, Via, ViaKind};
use crate::kube::workload::string_map;
use crate::kube::{address, decode};
use crate::platform::reach::{Exposed, Known, Reach};
use crate::text::yaml::Node;

/// Classes whose name decides the reach.
const CLASSES: [(&str, Reach); 12] = [
    ("cloudflare-tunnel", Reach::Public),
    ("gce", Reach::Public),
    ("gce-internal", Reach::Private),
    ("gke-l7-cross-regional-internal-managed-mc", Reach::Private),
    ("gke-l7-global-external-managed", Reach::Public),
    ("gke-l7-global-external-managed-mc", Reach::Public),
    ("gke-l7-gxlb", Reach::Public),
    ("gke-l7-gxlb-mc", Reach::Public),
    ("gke-l7-regional-external-managed", Reach::Public),
    ("gke-l7-regional-external-managed-mc", Reach::Public),
    ("gke-l7-rilb", Reach::Private),
    ("gke-l7-rilb-mc", Reach::Private),
];

#[derive(Clone, Copy, Default)]
pub struct GatewayReach {
    /// `None` if nothing tells of it.
    pub reach: Option<Reach>,
    /// It is somebody's word, and the inputs do not show it.
    pub is_only_stated: bool,
    /// The inputs show no source ranges before it.
    pub admits_everyone: bool,
}

/// What the inputs show of a Gateway or an IngressClass.
#[derive(Default)]
pub struct Front<'a> {
    /// The Services that lead from outside to its pods.
    pub services: Vec<PlacedService<'a>>,
    /// `None` for a class whose controller is not among the inputs.
    reach: Option<Reach>,
}

pub(super) fn fronts<'a>(objects: &Objects<'a>) -> PerObject<Front<'a>> {
    let mut fronts = objects.table();
    for kind in [&kinds::GATEWAY, &kinds::ISTIO_GATEWAY, &kinds::INGRESS_CLASS] {
        for &gateway in objects.of_kind(kind).all() {
            let services = in_front(objects, gateway);
            let mut reach = reach_through(&services);
            if gateway.object.is(&kinds::GATEWAY) && reach.is_none_or(|reach| reach == Reach::Unknown) {
                reach = Some(asked_by_gateway(&gateway));
            }
            let reach = if gateway.is_uncertain() { reach.max(Some(Reach::Unknown)) } else { reach };
            fronts[gateway.id] = Front { services, reach };
        }
    }
    fronts
}

/// `in_specs` are the `gateways` of the route's spec, or of the specs of its Services.
pub(super) fn of(
    route: PlacedManifest,
    attachment: &Attachment,
    fronts: &PerObject<Front>,
    in_specs: &[&Arc<Gateway>],
) -> GatewayReach {
    let Attachment { via, gateways, .. } = attachment;
    let asked = match (via.kind, &gateways[..]) {
        (ViaKind::Mesh | ViaKind::Unknown | ViaKind::ListenerSet, _) => return GatewayReach::default(),
        (ViaKind::Gateway | ViaKind::IstioGateway, _) => {
            Via { namespace: namespace_of(route, via).into(), ..via.clone() }
        }
        // The default class has a name, if the inputs show which it is.
        (_, [class]) => Via::new(ViaKind::IngressClass, class.object.name()),
        _ => Via::new(ViaKind::IngressClass, class_of(route, via)),
    };
    let mut shown = agreed(gateways.iter().map(|gateway| fronts[gateway.id].reach));
    if route.object.is(&kinds::INGRESS) {
        shown = shown_by_ingress(&route, &asked.name, gateways).or(shown);
    }
    let says = |stated: &Arc<Gateway>| stated_reach(stated, &asked, via.namespace.is_empty()).map(Some);
    let in_spec = match &route.object.origin.gateway {
        Some(own) => own.reach.as_ref().map(|reach| Reach::of_scheme(reach.value)),
        None => agreed(in_specs.iter().copied().filter_map(says)),
    };
    let stated = in_spec.or_else(|| agreed(route.build.configured_gateways.iter().filter_map(says)));
    // A stated reach never overrides manifests that make the gateway public.
    let reach = match (stated, shown) {
        (None, _) | (_, Some(Reach::Public)) | (Some(Reach::Unknown), Some(_)) => shown,
        _ => stated,
    };
    // What could not be evaluated may have moved the route to another gateway.
    let widened = if route.is_uncertain() { reach.max(Some(Reach::Unknown)) } else { reach };
    let in_front = Vec::from_iter(gateways.iter().flat_map(|gateway| &fronts[gateway.id].services));
    let is_open = |service: &&PlacedService| service.exposed(None).admits_everyone();
    let admits_everyone = in_front.is_empty() || in_front.iter().any(is_open);
    GatewayReach { reach: widened, is_only_stated: reach != shown, admits_everyone }
}

/// What one entry of `gateways` says of the gateway `asked`. An entry without a namespace means the route's own.
fn stated_reach(stated: &Gateway, asked: &Via, is_beside_route: bool) -> Option<Reach> {
    let (own, scheme) = (stated.via(), stated.reach.as_ref()?.value);
    let is_class = |via: &Via| via.kind == ViaKind::IngressClass;
    let is_it = is_class(&own) == is_class(asked)
        && own.name == asked.name
        && (own.namespace == asked.namespace || (own.namespace.is_empty() && is_beside_route));
    // A route that names no listener is on all of them, so one private listener says too little.
    let has_listener = own.listener.is_empty()
        || own.listener == asked.listener
        || (asked.listener.is_empty() && scheme == Scheme::Public);
    if is_it && has_listener { Some(Reach::of_scheme(scheme)) } else { None }
}

/// The reach that all have. Candidates that differ may be in different clusters, so then it is unknown.
fn agreed(mut reaches: impl Iterator<Item = Option<Reach>>) -> Option<Reach> {
    let first = reaches.next()?;
    if reaches.all(|reach| reach == first) { first } else { Some(Reach::Unknown) }
}

fn reach_of_class(name: &str) -> Option<Reach> {
    CLASSES.into_iter().find(|(class, _)| *class == name).map(|(_, reach)| reach)
}

/// Some controllers build a load balancer for each Ingress, as its annotations ask.
fn shown_by_ingress(ingress: &Manifest, class: &str, classes: &[PlacedManifest]) -> Option<Reach> {
    let scheme = ingress.annotation("alb.ingress.kubernetes.io/scheme");
    let mut addresses = ingress.each("status.loadBalancer.ingress.ip").into_iter().filter_map(Node::text);
    if scheme == Some("internet-facing")
        || ingress.annotation("tailscale.com/funnel") == Some("true")
        // A private address there may be only that of a node, behind something public.
        || addresses.any(|text| address::ip(text).is_some_and(|parsed| !address::is_private(parsed.value)))
    {
        return Some(Reach::Public);
    }
    // A class's parameters beat the annotation.
    let has_parameters = classes.iter().any(|class| class.root.at(&["spec", "parameters"]).is_some());
    let mut annotations = ingress.root.at(&["metadata", "annotations"]).into_iter().flat_map(Node::entries);
    let has_alb_keys = annotations.any(|entry| entry.key.starts_with("alb.ingress.kubernetes.io/"));
    match class {
        "alb" if scheme == Some("internal") && !has_parameters => Some(Reach::Private),
        "tailscale" => Some(Reach::Private),
        "alb" => Some(Reach::Unknown),
        _ if has_alb_keys => Some(Reach::Unknown),
        _ => reach_of_class(class),
    }
}

fn in_front<'a>(objects: &Objects<'a>, gateway: PlacedManifest) -> Vec<PlacedService<'a>> {
    let find = |namespace: &str, marks: &[Mark]| {
        let is_open = |service: &PlacedService| service.exposed(None).reach != Reach::Cluster;
        if marks.is_empty() {
            Vec::new()
        } else {
            objects.services.nearest(gateway.build, namespace, marks, is_open)
        }
    };
    let (name, namespace) = (gateway.object.name(), gateway.object.namespace());
    let searches = if gateway.object.is(&kinds::GATEWAY) {
        let of_envoy = Mark::Label("gateway.envoyproxy.io/owning-gateway-name", name);
        vec![
            find(namespace, &[Mark::Label("gateway.networking.k8s.io/gateway-name", name)]),
            find(namespace, &[of_envoy]),
            // Envoy Gateway puts the Service into its own namespace.
            find("", &[of_envoy, Mark::Label("gateway.envoyproxy.io/owning-gateway-namespace", namespace)]),
        ]
    } else if gateway.object.is(&kinds::ISTIO_GATEWAY) {
        let selector = string_map(gateway.root.at(&["spec", "selector"]));
        let with = |mark: for<'m> fn(&'m str, &'m str) -> Mark<'m>| {
            find("", &Vec::from_iter(selector.iter().map(|(key, value)| mark(key, value))))
        };
        vec![with(|key, value| Mark::Label(key, value)), with(|key, value| Mark::Selects(key, value))]
    } else {
        // A chart gives its class and its controller's Service the same name and instance.
        let label = |key| Some(Mark::Label(key, gateway.root.text_at(&["metadata", "labels", key])?));
        let marks = label("app.kubernetes.io/name")
            .map(|name| [name].into_iter().chain(label("app.kubernetes.io/instance")));
        vec![find("", &Vec::from_iter(marks.into_iter().flatten()))]
    };
    let mut services = searches.concat();
    services.sort_by_key(|service| service.id);
    services.dedup_by_key(|service| service.id);
    services
}

/// The widest of one build's Services. Node ports may have anything in front of them.
fn reach_through(services: &[PlacedService]) -> Option<Reach> {
    let reach_of = |service: &PlacedService| match service.exposed(None).reach {
        Reach::Node => Reach::Unknown,
        reach => reach,
    };
    let builds = services.chunk_by(|one, other| one.build.id() == other.build.id());
    agreed(builds.map(|services| services.iter().map(reach_of).max()))
}

/// A Gateway's controller makes a load balancer with the annotations and addresses that the Gateway gives.
fn asked_by_gateway(gateway: &Manifest) -> Reach {
    if let Some(reach) = gateway.root.text_at(&["spec", "gatewayClassName"]).and_then(reach_of_class) {
        return reach;
    }
    let addresses = [gateway.each("spec.addresses.value"), gateway.each("status.addresses.value")].concat();
    let ingress = addresses.into_iter().filter_map(Node::text).map(|address| {
        if address::ip(address).is_some() { json!({"ip": address}) } else { json!({"hostname": address}) }
    });
    let service = decode::from_json(&json!({
        "metadata": {"annotations": string_map(gateway.root.at(&["spec", "infrastructure", "annotations"]))},
        "spec": {"type": "LoadBalancer"},
        "status": {"loadBalancer": {"ingress": Vec::from_iter(ingress)}},
    }));
    Exposed::of(&service, Known::default()).reach.max(Reach::Private)
}
