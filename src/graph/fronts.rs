//! What stands before a gateway's pods, and who can reach that.

use foldhash::HashSet;

use super::controllers::{Class, InCluster};
use super::index::{Mark, PerObject, PlacedManifest, PlacedService, Search};
use super::objects::Objects;
use super::pods;
use crate::kube::workload::string_map;
use crate::kube::{PortView, ServiceView, StringMap, address, comma_list, kinds, target_text, text};
use crate::platform::gateways::{Shown, UNKNOWN};
use crate::platform::reach::Reach;

/// What the inputs show of a Gateway or an IngressClass.
#[derive(Default)]
pub struct Front<'a> {
    /// Every Service that leads to its pods.
    pub all: Vec<PlacedService<'a>>,
    /// Those that do so from outside.
    pub services: Vec<PlacedService<'a>>,
    /// What the controller of a Gateway calls its Service. A `*` at the end stands for a hash.
    pub service_names: Vec<String>,
    /// Those that it has or asks for.
    pub addresses: Vec<String>,
    /// One for each of `services`.
    through: Vec<Shown>,
    /// What a Gateway asks for.
    asked: Option<Shown>,
    is_uncertain: bool,
}

pub(super) fn fronts<'a>(objects: &Objects<'a>) -> PerObject<Front<'a>> {
    let mut fronts = objects.table();
    for kind in [&kinds::GATEWAY, &kinds::ISTIO_GATEWAY, &kinds::INGRESS_CLASS] {
        for &gateway in objects.of_kind(kind).all() {
            let class = if gateway.is(&kinds::INGRESS_CLASS) {
                Class::of_route(&gateway, gateway.object.name(), &[gateway])
            } else {
                Class::of_gateway(objects, gateway)
            };
            let all = with_same_pods(objects, marked(objects, gateway, class));
            let services = Vec::from_iter(
                all.iter().copied().filter(|service| service.exposed(None).reach != Reach::Cluster),
            );
            let through = services
                .iter()
                .map(|service| Shown::of_service(&service.exposed(None), service.name_span()))
                .collect();
            let cluster = InCluster { objects, from: gateway.build };
            let (controller, view) =
                (class.controller.unwrap_or(&UNKNOWN), cluster.view(gateway.body, class));
            let is_gateway = gateway.is(&kinds::GATEWAY);
            fronts[gateway.id] = Front {
                asked: is_gateway.then(|| (controller.gateway_reach)(&view)),
                service_names: if is_gateway { (controller.gateway_services)(&view) } else { Vec::new() },
                addresses: addresses(gateway, &all),
                is_uncertain: gateway.is_uncertain() || class.is_unclear,
                all,
                services,
                through,
            };
        }
    }
    fronts
}

fn addresses(gateway: PlacedManifest, services: &[PlacedService]) -> Vec<String> {
    let own = [gateway.each("spec.addresses.value"), gateway.each("status.addresses.value")].concat();
    let mut all = Vec::from_iter(own.into_iter().filter_map(|node| node.text()).map(str::to_owned));
    let asked =
        gateway.root.at(&["spec", "infrastructure", "annotations"]).into_iter().flat_map(|all| all.entries());
    let asked = asked.filter_map(|entry| entry.value.text()).flat_map(comma_list);
    all.extend(asked.filter(|text| address::ip(text).is_some()).map(str::to_owned));
    for PlacedService { body, .. } in services {
        let requested = body.exposed(None).controllers.addresses(&body.service);
        all.extend(requested.into_iter().map(|(_, address)| address.name.to_string()));
        all.extend(body.service.addresses().into_iter().map(str::to_owned));
        all.extend(body.service.cluster_ips().iter().cloned());
    }
    all
}

impl Front<'_> {
    /// For a route that is kept to `entry_points`. `None` for a class whose controller is not among the inputs.
    pub(super) fn shown(&self, entry_points: &[&str]) -> Option<Shown> {
        let has = |service: &PlacedService, name: &str| {
            service
                .service
                .ports()
                .iter()
                .any(|port| text(&port.name) == name || target_text(&port.target()) == name)
        };
        let mut ways = Vec::from_iter(self.services.iter().zip(&self.through));
        // Only a name shows which port is an entry point, so a Service that leads to the same one counts too.
        if !entry_points.is_empty()
            && entry_points.iter().all(|name| self.services.iter().any(|service| has(service, name)))
        {
            let ports = || self.services.iter().flat_map(|service| service.service.ports());
            let is_named = |name: &str| entry_points.contains(&name);
            let own =
                ports().filter(|port| is_named(text(&port.name)) || is_named(&target_text(&port.target())));
            let targets = Vec::from_iter(own.map(|port| port.target()));
            let is_comparable = |target| {
                targets.iter().all(|own| std::mem::discriminant(own) == std::mem::discriminant(&target))
            };
            ways.retain(|(service, _)| {
                service
                    .service
                    .ports()
                    .iter()
                    .any(|port| targets.contains(&port.target()) || !is_comparable(port.target()))
            });
        }
        // Services of one name, or far from each other, are alternatives.
        let mut names = HashSet::default();
        let are_together = ways
            .iter()
            .all(|(one, _)| one.build.is_close_to(ways[0].0.build) && names.insert(&one.object.key));
        let builds = ways.chunk_by(|(one, _), (other, _)| are_together || one.build.id() == other.build.id());
        let shown =
            agreed(builds.map(|ways| ways.iter().map(|&(_, shown)| shown.clone()).reduce(Shown::either)));
        let shown = match (shown, &self.asked) {
            (None, asked) => asked.clone(),
            (Some(shown), Some(asked)) if shown.reach == Reach::Unknown => {
                Some(Shown { filter: shown.filter, ..asked.clone() })
            }
            (shown, _) => shown,
        };
        if self.is_uncertain {
            Some(shown.map_or(Shown::UNKNOWN, |shown| shown.either(Shown::UNKNOWN)))
        } else {
            shown
        }
    }
}

/// What all show. Candidates that differ may be in different clusters, so then the reach is unknown.
pub(super) fn agreed(mut all: impl Iterator<Item = Option<Shown>>) -> Option<Shown> {
    let first = all.next()?;
    all.fold(first, |all, next| match (all, next) {
        (None, None) => None,
        (Some(all), Some(next)) if all.reach == next.reach => Some(all.either(next)),
        _ => Some(Shown::UNKNOWN),
    })
}

/// The Services whose labels, selectors or names tie them to the gateway.
fn marked<'a>(objects: &Objects<'a>, gateway: PlacedManifest<'a>, class: Class) -> Vec<PlacedService<'a>> {
    let find = |namespace: &str, marks: &[Mark]| {
        let nearest = |needs_open: bool| {
            let is_wanted =
                |service: &PlacedService| !needs_open || service.exposed(None).reach != Reach::Cluster;
            objects.services.nearest(gateway.build, namespace, marks, is_wanted)
        };
        if marks.is_empty() { Vec::new() } else { [nearest(true), nearest(false)].concat() }
    };
    let labelled_or_selecting = |labels: &StringMap| {
        let with = |mark: for<'m> fn(&'m str, &'m str) -> Mark<'m>| {
            find("", &Vec::from_iter(labels.iter().map(|(key, value)| mark(key, value))))
        };
        [with(|key, value| Mark::Label(key, value)), with(|key, value| Mark::Selects(key, value))].concat()
    };
    let (name, namespace) = (gateway.object.name(), gateway.object.namespace());
    if gateway.is(&kinds::GATEWAY) {
        let of_envoy = Mark::Label("gateway.envoyproxy.io/owning-gateway-name", name);
        [
            find(namespace, &[Mark::Label("gateway.networking.k8s.io/gateway-name", name)]),
            find(namespace, &[Mark::Selects("gateway.networking.k8s.io/gateway-name", name)]),
            find(namespace, &[Mark::Label("io.cilium.gateway/owning-gateway", name)]),
            find(namespace, &[of_envoy]),
            // Envoy Gateway puts the Service into its own namespace.
            find("", &[of_envoy, Mark::Label("gateway.envoyproxy.io/owning-gateway-namespace", namespace)]),
            find("", &[Mark::Label("gateway.envoyproxy.io/owning-gatewayclass", class.name)]),
        ]
        .concat()
    } else if gateway.is(&kinds::ISTIO_GATEWAY) {
        labelled_or_selecting(&string_map(gateway.root.at(&["spec", "selector"])))
    } else {
        // A chart gives its class and its controller's Service the same name and instance.
        let mut labels = string_map(gateway.root.at(&["metadata", "labels"]));
        let has_name = labels.contains_key("app.kubernetes.io/name");
        labels.retain(|key, _| {
            has_name && matches!(key.as_str(), "app.kubernetes.io/name" | "app.kubernetes.io/instance")
        });
        let usual = class.controller.filter(|one| labels.is_empty() && one.ingress_classes.contains(&name));
        let named =
            usual.into_iter().flat_map(|one| one.services).flat_map(|name| find("", &[Mark::Name(name)]));
        labelled_or_selecting(&labels)
            .into_iter()
            .chain(named.filter(|one| one.build.is_close_to(gateway.build)))
            .collect()
    }
}

/// A proxy serves all its routes, whichever Service a request came through.
fn with_same_pods<'a>(objects: &Objects<'a>, mut services: Vec<PlacedService<'a>>) -> Vec<PlacedService<'a>> {
    services.sort_by_key(|service| service.id);
    services.dedup_by_key(|service| service.id);
    let mut others = Vec::new();
    for &service in &services {
        let (own, workloads) = (service.body.service.selector(), pods::selected(objects, service));
        let holds = |labels: &StringMap, selector: &StringMap| {
            selector.iter().all(|(key, value)| labels.get(key) == Some(value))
        };
        for labels in workloads.iter().map(|workload| &workload.body.pod_labels).chain([own]) {
            let search = Search::inputs(service.build, service.object.namespace());
            let found = labels
                .iter()
                .flat_map(|(key, value)| objects.services.find(search, &[Mark::Selects(key, value)]));
            others.extend(found.filter(|other| {
                let selector = other.service.selector();
                other.object.key != service.object.key
                    && other.build.is_close_to(service.build)
                    && (holds(labels, selector) || (workloads.is_empty() && holds(selector, own)))
            }));
        }
    }
    services.extend(others);
    services.sort_by_key(|service| service.id);
    services.dedup_by_key(|service| service.id);
    services
}
