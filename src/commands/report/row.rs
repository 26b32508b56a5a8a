//! What the report knows of one Service.

use foldhash::HashSet;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::callers::Callers;
use super::placement::Placement;
use crate::graph::Graph;
use crate::graph::index::{PlacedService, PlacedWorkload};
use crate::graph::way_in::WayIn;
use crate::graph::ways::{Around, OtherEnd, is_way_in};
use crate::kube::address::Family;
use crate::kube::kinds::Manifest;
use crate::kube::{IntOrString, PortView, ServiceView};
use crate::platform::reach::{Exposed, Reach};
use crate::project::Build;
use crate::rules::service::ServiceObject;
use crate::text::Sources;

/// One Service. Its JSON is a stable format.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row<'a> {
    pub service: String,
    #[serde(rename = "type")]
    pub service_type: &'a str,
    /// The Service's own, without its routes.
    #[serde(serialize_with = "by_name")]
    pub reach: Reach,
    pub ports: Vec<Port<'a>>,
    pub source_ranges: Vec<&'a str>,
    pub allow_all: bool,
    /// The annotation that names what else decides who gets in, such as a security group.
    pub sources_decided_by: Option<&'static str>,
    pub local_traffic: bool,
    pub health_check: Option<HealthCheck>,
    pub cleanup_finalizer: bool,
    pub load_balancer: Option<Balancer<'a>>,
    pub build: String,
    #[serde(flatten)]
    pub placement: Placement,
    pub file: String,
    pub line: usize,
    pub routes: Vec<Route<'a>>,
    /// Its monitors, certificates and endpoints, and the routes of a mesh.
    #[serde(serialize_with = "by_id")]
    pub related: Vec<&'a Manifest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub callers: Option<Callers>,
    #[serde(skip)]
    pub sources_text: String,
    #[serde(skip)]
    pub addresses: Vec<&'a str>,

    #[serde(skip)]
    pub workloads: &'a [PlacedWorkload<'a>],
}

/// The routes of one build that end elsewhere than at one of its Services.
pub struct OtherRow<'a> {
    /// The Service that they name, if they do.
    pub named: Option<&'a str>,
    pub build: String,
    pub placement: Placement,
    pub routes: Vec<Route<'a>>,
}

/// A stable format: that of a [`Row`] with no Service.
impl Serialize for OtherRow<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let row = json!({"service": null, "backend": self.named, "ports": [], "build": self.build,
            "cluster": self.placement.cluster, "deployed": self.placement.deployed, "routes": self.routes, "related": []});
        row.serialize(serializer)
    }
}

impl<'a> OtherRow<'a> {
    /// `None` if no gateway takes them.
    pub fn new(build: &Build, end: &'a OtherEnd, around: &'a Around, sources: &Sources) -> Option<Self> {
        let named = if let OtherEnd::Service(name) = end { Some(name.as_str()) } else { None };
        Some(Self {
            named,
            build: build.name.to_string(),
            placement: Placement::of(build),
            routes: routes(around, sources),
        })
        .filter(|row| !row.routes.is_empty())
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Port<'a> {
    pub name: Option<&'a str>,
    pub port: i32,
    pub protocol: &'a str,
    pub target_port: IntOrString,
    pub node_port: Option<i32>,
}

#[derive(Serialize)]
pub struct HealthCheck {
    pub path: &'static str,
    pub port: i32,
}

#[derive(Serialize)]
pub struct Balancer<'a> {
    pub platform: Option<&'static str>,
    pub kind: Option<&'static str>,
    pub targets: Option<&'static str>,
    pub name: Option<&'a str>,
    pub ready: bool,
}

/// One way in, and where its route is written.
#[derive(Serialize)]
#[serde(transparent)]
pub struct Route<'a> {
    pub way: &'a WayIn,
    /// `file:line`.
    #[serde(skip)]
    pub place: String,
}

fn by_name<S: Serializer>(reach: &Reach, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(reach.name())
}

fn by_id<S: Serializer>(objects: &[&Manifest], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(objects.iter().map(|object| format!("{}/{}", object.kind.name, object.name())))
}

impl<'a> Row<'a> {
    pub fn new(
        graph: &'a Graph<'a>,
        placed: PlacedService<'a>,
        around: &'a Around<'a>,
        sources: &Sources,
    ) -> Self {
        let (object, place) = (placed.body, sources.place(placed.start()));
        let service = &object.service;
        let exposed = object.exposed(None);
        let source_ranges = match exposed.ranges.as_slice() {
            [] if exposed.reach != Reach::Cluster => {
                exposed.families.iter().map(|family| family.everyone()).collect()
            }
            ranges => ranges.to_vec(),
        };
        let port = |port: &'a crate::kube::ServicePort| Port {
            name: port.name.as_deref().filter(|name| !name.is_empty()),
            port: port.port,
            protocol: port.written_protocol(),
            target_port: port.target(),
            node_port: port.pinned_node_port(),
        };

        Row {
            service: service.id(),
            service_type: service.service_type(),
            reach: exposed.reach,
            ports: service.ports().iter().map(port).collect(),
            allow_all: exposed.reach != Reach::Cluster && exposed.may_admit_everyone(),
            sources_decided_by: exposed.decided_by,
            sources_text: sources_text(&exposed),
            source_ranges,
            local_traffic: service.has_node_ports() && service.is_local(),
            health_check: match service.health_check_port() {
                Some(port) if service.needs_health_check_port() => {
                    Some(HealthCheck { path: "/healthz", port })
                }
                _ => None,
            },
            cleanup_finalizer: service.has_cleanup_finalizer(),
            load_balancer: if exposed.has_balancer() { Some(balancer(object, &exposed)) } else { None },
            build: placed.build.name.to_string(),
            placement: Placement::of(placed.build),
            file: place.source.name.clone(),
            line: place.position().0,
            addresses: service.addresses(),
            routes: routes(around, sources),
            related: around.objects.values().map(|one| one.body).filter(|one| !is_way_in(one)).collect(),
            workloads: graph.selected_by(placed),
            callers: Callers::of(graph, placed, sources),
        }
    }

    /// The widest way in, by the Service itself or by a route.
    pub fn widest_reach(&self) -> Reach {
        self.routes.iter().map(|route| route.way.reach()).fold(self.reach, Reach::max)
    }
}

/// A route may name one backend twice, or two listeners that do not differ.
fn routes<'a>(around: &'a Around, sources: &Sources) -> Vec<Route<'a>> {
    let mut seen = HashSet::default();
    let mut routes = Vec::new();
    for way in around.open() {
        if seen.insert((
            &way.object,
            way.address(),
            way.port_text(),
            &way.gateway,
            way.encryption,
            &way.tunnel,
            &way.filters,
            way.reach().name(),
            &way.other_end,
        )) {
            let place = sources.place(way.span);
            routes.push(Route { way, place: format!("{}:{}", place.source.name, place.position().0) });
        }
    }
    routes
}

fn balancer<'a>(object: &'a ServiceObject, exposed: &Exposed<'a>) -> Balancer<'a> {
    let service = &object.service;
    let platform = exposed.controllers.only().filter(|platform| (platform.takes)(service));
    let build = platform.and_then(|platform| (platform.build)(service));
    let by_host = exposed.host.as_ref();
    Balancer {
        platform: platform.map(|platform| platform.name),
        kind: build.map(|build| build.kind).or(by_host.map(|host| host.kind)),
        targets: build.map(|build| build.targets.name()),
        name: by_host.map(|host| host.name).or_else(|| (platform?.balancer_name)(service)),
        ready: !service.addresses().is_empty(),
    }
}

/// Who gets in, in a few words.
fn sources_text(exposed: &Exposed) -> String {
    if exposed.reach == Reach::Cluster {
        return String::new();
    }
    let open: Vec<Family> = exposed
        .networks()
        .iter()
        .filter(|network| network.prefix_len() == 0)
        .map(|network| Family::of(network.addr()))
        .collect();
    if exposed.admits_everyone() && exposed.families.iter().all(|family| open.contains(family)) {
        return "anyone".into();
    }
    let describe = |range: &&str| match Family::BOTH.into_iter().find(|family| family.everyone() == *range) {
        Some(family) => format!("anyone on {}", family.name()),
        None => range.to_string(),
    };
    let unknown =
        exposed.decided_by.map(|key| format!("unknown ({})", key.rsplit('/').next().unwrap_or(key)));
    exposed.ranges.iter().map(describe).chain(unknown).collect::<Vec<_>>().join(", ")
}
