//! What is around each Service: its ways in from outside, and the objects that stand beside it.

use indexmap::IndexMap;

use super::branches::End;
use super::index::{ObjectId, PerObject, PlacedManifest, PlacedService};
use super::links::Link;
use super::resolved::Graph;
use super::routes::Entrance;
use super::way_in::WayIn;
use crate::deploy::build::BuildId;
use crate::kube::ServiceView;
use crate::kube::kinds::{Manifest, Usage, ViaKind};
use crate::text::Diagnostic;

/// ExternalName Services that are followed, one after the other.
pub const MOST_ALIASES: usize = 8;

#[derive(Default)]
pub struct Around<'a> {
    pub ways: Vec<WayIn>,
    /// Its routes, monitors, endpoints and certificates.
    pub objects: IndexMap<ObjectId, PlacedManifest<'a>>,
}

/// What ways in lead to, where that is no Service beside their route.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum OtherEnd {
    /// A Service that only the route names, as `namespace/name`.
    Service(String),
    /// The route with this `Kind/namespace/name` answers by itself, or has a backend of another kind.
    Route(String),
}

pub struct Ways<'a> {
    /// For a Service.
    pub of: PerObject<Around<'a>>,
    /// By the build of their routes.
    pub others: IndexMap<(BuildId, OtherEnd), Around<'a>>,
}

impl<'a> Around<'a> {
    /// Whether nothing leads to it or stands beside it.
    pub fn is_empty(&self) -> bool {
        self.ways.is_empty() && self.objects.is_empty()
    }

    /// The ways that are open.
    pub fn open(&self) -> impl Iterator<Item = &WayIn> {
        self.ways.iter().filter(|way| way.refusal.is_none())
    }

    fn add(&mut self, way: WayIn, objects: &[PlacedManifest<'a>]) {
        if !way.is_distant {
            self.objects.extend(objects.iter().map(|&object| (object.id, object)));
        }
        self.ways.push(way);
    }
}

impl<'a> Ways<'a> {
    /// It fails only past a limit.
    pub fn of(graph: &Graph<'a>) -> Result<Self, Diagnostic> {
        let mut ways = Self { of: graph.objects.table(), others: IndexMap::new() };
        for route in &graph.routes {
            for entrance in route.entrances().iter().filter(|entrance| !entrance.is_mesh()) {
                for leg in entrance.branch.legs.iter() {
                    let link = if let End::Service(link) = leg.end { Some(graph.link(link)) } else { None };
                    let way = WayIn::new(entrance, leg, link);
                    let objects = Vec::from_iter(
                        entrance.branch.stops.iter().chain(&leg.stops).map(|stop| stop.object),
                    );
                    link.into_iter()
                        .for_each(|link| ways.follow(graph, entrance, &way, link, &objects, MOST_ALIASES));
                    let end = match link {
                        Some(link) if !link.is_distant && !link.services.is_empty() => continue,
                        Some(link) => OtherEnd::Service(link.service_name()),
                        None => {
                            OtherEnd::Route(format!("{}/{}", way.kind, route.placed.object.qualified_name()))
                        }
                    };
                    ways.others.entry((way.build, end)).or_default().add(way, &objects);
                }
            }
        }
        graph.services().for_each(|service| ways.add_beside(graph, service));
        graph.within_limits().map(|()| ways)
    }

    fn follow(
        &mut self,
        graph: &Graph<'a>,
        entrance: &Entrance<'_, 'a>,
        way: &WayIn,
        link: &Link<'a>,
        objects: &[PlacedManifest<'a>],
        aliases: usize,
    ) {
        for &service in link.services.iter().take_while(|_| graph.objects.steps.take(1)) {
            let mut way = way.leading_to(service, link);
            if aliases == MOST_ALIASES {
                let port = link.reference.port_or_only(&service.service).map(|(_, port)| port);
                way.filters = graph.serving(entrance.route, entrance.attachment).filters_to(
                    &way.filters,
                    &service.service,
                    port,
                );
            }
            if let Some(alias) = graph.alias_of(service).filter(|_| aliases > 0) {
                let mut onward = way.clone();
                onward.through.push(format!("Service/{}", service.object.qualified_name()));
                self.follow(graph, entrance, &onward, alias, objects, aliases - 1);
            }
            self.of[service.id].add(way, objects);
        }
    }

    fn add_beside(&mut self, graph: &Graph<'a>, service: PlacedService<'a>) {
        for link in graph.links_to(service).filter(|link| !link.is_distant) {
            let is_beside = match link.reference.usage {
                Usage::Route(_) | Usage::BesideRoute | Usage::Scrape | Usage::Certificate => true,
                // The endpoints of a Service with a selector are its controller's, and change with every pod.
                Usage::Endpoints => service.service.selector().is_empty(),
                _ => false,
            };
            if let Some(manifest) = link.referrer.object.manifest().filter(|_| is_beside) {
                self.of[service.id].objects.insert(link.referrer.id, link.referrer.with(manifest));
            }
        }
    }
}

/// Whether it brings requests from outside the cluster, or hands those on.
pub fn is_way_in(manifest: &Manifest) -> bool {
    manifest.route.iter().flat_map(|route| &route.parents).any(|parent| parent.via.kind != ViaKind::Mesh)
}
