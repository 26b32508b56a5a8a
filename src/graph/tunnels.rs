//! Tunnels as entries: which hosts of a gateway they put on the internet, and where the inputs cannot tell.

use foldhash::HashMap;

use super::attachment::Attachment;
use super::fronts::Front;
use super::index::{Mark, PerObject, Placed, PlacedManifest, Search, may_be_same_namespace};
use super::objects::Objects;
use crate::deploy::build::Build;
use crate::kube::kinds::{
    self, Action, Agent, Destination, PortKey, Reference, RouteRule, Target, ViaKind, host_covers,
};
use crate::kube::{ServiceView, address};
use crate::platform::gateways::is_named_after;
use crate::text::Span;
use crate::text::placeholder::is_placeholder;

#[derive(Default)]
pub struct Tunnels<'a> {
    readable: Vec<Tunnel<'a>>,
    /// The workloads and releases that run a tunnel whose targets no file shows, each with its image's place.
    pub unread: Vec<(Placed<'a>, Span)>,
}

struct Tunnel<'a> {
    placed: PlacedManifest<'a>,
    rules: &'a [RouteRule],
    /// The positions of the rules that are for just this host, here and at their target.
    by_host: HashMap<String, Vec<usize>>,
    /// Those of all other rules.
    others: Vec<usize>,
}

/// Whether a rule of a tunnel hands its requests to a gateway.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Leads {
    No,
    Maybe,
    Yes,
}

/// A rule of a tunnel that may take requests for a route's hosts.
pub struct Passage<'a> {
    pub tunnel: PlacedManifest<'a>,
    pub rule: &'a RouteRule,
    leads: Leads,
    /// Of the gateway's Service.
    port: Option<i32>,
}

/// What tunnels do to one route on one gateway.
#[derive(Default)]
pub struct Tunnelled<'a> {
    /// In the order of their tunnels' rules.
    passages: Vec<Passage<'a>>,
    has_unread: bool,
}

pub enum Published<'t, 'a> {
    No,
    /// A tunnel's targets cannot be read.
    Maybe,
    By(&'t Passage<'a>),
}

fn hostname(rule: &RouteRule) -> Option<&str> {
    rule.matches[0].hosts.first().map(|host| host.text.as_str())
}

fn is_plain(host: &str) -> bool {
    !host.contains('*') && !is_placeholder(host)
}

/// A declared cluster may get a tunnel through an app that is not followed. Among guessed ones, each stage is its own.
fn may_be_together(tunnel: &Build, route: &Build) -> bool {
    let (own, others) = (&tunnel.membership.stage, &route.membership.stage);
    match (&tunnel.deployed, &route.deployed) {
        (None, Some(deployed)) => deployed.cluster.is_open || !deployed.cluster.unseen.is_empty(),
        (Some(_), Some(_)) => tunnel.shares_cluster(route),
        (_, None) => {
            tunnel.may_share_cluster(route) && (own.is_empty() || others.is_empty() || own == others)
        }
    }
}

impl<'a> Tunnels<'a> {
    pub(super) fn new(objects: &Objects<'a>) -> Self {
        let mut tunnels = Self::default();
        for placed in objects.all.iter().filter_map(|placed| Some(placed.with(placed.object.manifest()?))) {
            let Some(route) = placed
                .object
                .route()
                .filter(|route| route.parents.iter().any(|one| one.via.kind == ViaKind::Tunnel))
            else {
                continue;
            };
            let mut tunnel =
                Tunnel { placed, rules: &route.rules, by_host: HashMap::default(), others: Vec::new() };
            for (position, rule) in route.rules.iter().enumerate() {
                match hostname(rule).filter(|host| is_plain(host) && rule.host_header.is_none()) {
                    Some(host) => tunnel.by_host.entry(host.to_ascii_lowercase()).or_default().push(position),
                    None => tunnel.others.push(position),
                }
            }
            tunnels.readable.push(tunnel);
        }
        for &placed in &objects.all {
            let release = placed
                .object
                .manifest()
                .filter(|one| one.is(&kinds::HELM_RELEASE) || one.is(&kinds::APPLICATION));
            let of_pod = placed.object.workload().and_then(|workload| workload.tunnel.clone());
            let Some(Agent { span, configs }) = of_pod.or_else(|| Agent::in_release(&release?.root)) else {
                continue;
            };
            let is_its_own = |tunnel: &Tunnel| {
                let config = tunnel.placed;
                let is_named = configs.iter().flatten().any(|name| name == config.object.name());
                let is_beside = config.build.is_close_to(placed.build)
                    && may_be_same_namespace(config.object.namespace(), placed.object.namespace());
                !config.is_uncertain() && (config.id == placed.id || (is_named && is_beside))
            };
            if !tunnels.readable.iter().take_while(|_| objects.steps.take(1)).any(is_its_own) {
                tunnels.unread.push((placed, span));
            }
        }
        tunnels
    }

    pub(super) fn before(
        &self,
        objects: &Objects<'a>,
        fronts: &PerObject<Front<'a>>,
        route: PlacedManifest<'a>,
        attachment: &Attachment<'a>,
    ) -> Tunnelled<'a> {
        let mut tunnelled = Tunnelled::default();
        let Some(own) = route
            .object
            .route()
            .filter(|_| !matches!(attachment.via.kind, ViaKind::Tunnel | ViaKind::Mesh | ViaKind::Unknown))
        else {
            return tunnelled;
        };
        let is_near = |build: &Build| objects.steps.take(1) && may_be_together(build, route.build);
        tunnelled.has_unread = self.unread.iter().any(|(agent, _)| is_near(agent.build));
        for tunnel in self.readable.iter().filter(|tunnel| is_near(tunnel.placed.build)) {
            let matches = || own.rules.iter().flat_map(|rule| &rule.matches);
            let hosts = Vec::from_iter(
                own.hosts.iter().chain(matches().flat_map(|one| &one.hosts)).map(|host| host.text.as_str()),
            );
            let takes_any = own.hosts.is_empty() && matches().any(|one| one.hosts.is_empty());
            let mut positions = tunnel.others.clone();
            if takes_any || !hosts.iter().all(|host| is_plain(host)) {
                positions = Vec::from_iter(0..tunnel.rules.len());
            } else {
                positions.extend(
                    hosts.iter().filter_map(|host| tunnel.by_host.get(&host.to_ascii_lowercase())).flatten(),
                );
                positions.sort_unstable();
                positions.dedup();
            }
            if !objects.steps.take(positions.len() * (1 + hosts.len())) {
                break;
            }
            let gateway = Gateway {
                objects,
                attachment,
                fronts: attachment.gateways.iter().map(|one| &fronts[one.id]).collect(),
            };
            let passages = Vec::from_iter(
                positions.into_iter().map(|position| gateway.passage(tunnel.placed, &tunnel.rules[position])),
            );
            if passages.iter().any(|passage| passage.leads != Leads::No) {
                tunnelled.passages.extend(passages);
            }
        }
        tunnelled
    }
}

/// A gateway, as a tunnel's target is held against it.
struct Gateway<'s, 'a> {
    objects: &'s Objects<'a>,
    attachment: &'s Attachment<'a>,
    fronts: Vec<&'s Front<'a>>,
}

impl<'a> Gateway<'_, 'a> {
    fn passage(&self, tunnel: PlacedManifest<'a>, rule: &'a RouteRule) -> Passage<'a> {
        let backend = if let Action::Forward(backends) = &rule.action { backends.first() } else { None };
        let (leads, port) = match backend.map(|backend| &backend.to) {
            Some(Destination::Service(position)) => {
                let reference = &tunnel.object.references[*position];
                let port = reference.port.as_ref().and_then(|port| {
                    if let PortKey::Number(number) = port.key { Some(number) } else { None }
                });
                (self.is_behind_service(tunnel, reference), port)
            }
            Some(Destination::Other(host)) => (self.is_at(&host.text), None),
            _ => (Leads::No, None),
        };
        Passage { tunnel, rule, leads, port }
    }

    fn is_behind_service(&self, tunnel: PlacedManifest, reference: &Reference) -> Leads {
        let Target::Named { name, namespace } = &reference.target else { return Leads::No };
        let (name, namespace) =
            (name.text.as_str(), namespace.as_ref().map_or(tunnel.object.namespace(), |own| &own.text));
        let mut services = self.fronts.iter().flat_map(|front| &front.all).peekable();
        let has_services = services.peek().is_some();
        let Attachment { class, via, .. } = self.attachment;
        let is_class = !matches!(via.kind, ViaKind::Gateway | ViaKind::IstioGateway | ViaKind::ListenerSet);
        let usual = class
            .controller
            .filter(|one| !has_services && is_class && one.ingress_classes.contains(&class.name));
        let mut made = self.fronts.iter().flat_map(|front| &front.service_names).peekable();
        let is_known = has_services || made.peek().is_some();
        // With nothing else to go by, a chart names its Service after its class or its Gateway.
        let label = if is_class { class.name } else { &via.name };
        let is_namesake = match usual {
            Some(controller) => {
                controller.services.iter().any(|own| name == *own || name.ends_with(&format!("-{own}")))
            }
            None => !is_known && !label.is_empty() && label.split('-').all(|word| is_named_after(name, word)),
        };
        let found =
            || self.objects.services.find(Search::inputs(tunnel.build, namespace), &[Mark::Name(name)]);
        if found().any(|service| service.service.is_external_name()) {
            Leads::Maybe
        } else if class.controller.is_some_and(|controller| !controller.is_in_cluster) {
            Leads::No
        } else if is_namesake
            || services.any(|own| {
                own.object.name() == name && may_be_same_namespace(own.object.namespace(), namespace)
            })
            || made.any(|own| {
                own.strip_suffix('*').map_or(own == name, |start| {
                    name.strip_prefix(start).is_some_and(|hash| !hash.contains('-'))
                })
            })
        {
            Leads::Yes
        } else if is_known {
            Leads::No
        } else {
            Leads::Maybe
        }
    }

    /// `host` is no Service's name.
    fn is_at(&self, host: &str) -> Leads {
        let addresses = Vec::from_iter(self.fronts.iter().flat_map(|front| &front.addresses));
        let is_ip = |text: &str| address::ip(text).is_some();
        match host {
            _ if addresses.iter().any(|own| *own == host) => Leads::Yes,
            "localhost" | "127.0.0.1" => Leads::No,
            _ if is_ip(host) && !addresses.is_empty() && addresses.iter().all(|own| is_ip(own)) => Leads::No,
            _ => Leads::Maybe,
        }
    }
}

/// Whether some host is both. `None` stands for any.
fn overlap(one: Option<&str>, other: Option<&str>) -> Leads {
    let (Some(one), Some(other)) = (one, other) else { return Leads::Yes };
    let open_end = |host: &'_ str| host.find(['$', '{', '<']).map(|at| host[at..].to_owned());
    if host_covers(one, other) || host_covers(other, one) {
        Leads::Yes
    } else if open_end(one) == open_end(other) {
        Leads::No
    } else {
        Leads::Maybe
    }
}

/// A tunnel's path is a pattern. Only one that is anchored, and starts with plain text, rules a path out.
fn may_take_path(pattern: &str, path: &str) -> bool {
    let Some(anchored) = pattern.strip_prefix('^').filter(|rest| !rest.contains('|')) else { return true };
    let plain = |text: &str| text.find(|one: char| !one.is_ascii_alphanumeric() && !"/_-".contains(one));
    // A `?` or `*` may take away the character before it.
    let start =
        |text: &'_ str| text[..plain(text).map_or(text.len(), |end| end.saturating_sub(1))].to_owned();
    let (wanted, own) = (start(anchored), start(path));
    wanted.starts_with(&own) || own.starts_with(&wanted)
}

impl<'a> Tunnelled<'a> {
    /// For one host and path of the route, on listeners with `ports`. Those are empty where the gateway has none.
    pub fn publishes(&self, host: Option<&str>, path: Option<&str>, ports: &[i32]) -> Published<'_, 'a> {
        let mut is_doubtful = self.has_unread;
        for passages in self.passages.chunk_by(|one, other| one.tunnel.id == other.tunnel.id) {
            let mut is_taken = false;
            for passage in passages {
                let (rule, pattern) = (passage.rule, passage.rule.matches[0].path.as_ref());
                let fits = pattern
                    .zip(path)
                    .is_none_or(|(pattern, path)| may_take_path(&pattern.written.text, path))
                    && passage.port.is_none_or(|port| ports.is_empty() || ports.contains(&port))
                    && (!is_taken || rule.host_header.is_some());
                match passage.leads.min(overlap(rule.host_header.as_deref().or(hostname(rule)), host)) {
                    Leads::Yes if fits => return Published::By(passage),
                    Leads::Maybe if fits => is_doubtful = true,
                    _ => {}
                }
                // The first rule that fits gets a request.
                is_taken |= pattern.is_none()
                    && hostname(rule).is_none_or(|own| host.is_some_and(|host| host_covers(own, host)));
            }
        }
        if is_doubtful { Published::Maybe } else { Published::No }
    }
}
