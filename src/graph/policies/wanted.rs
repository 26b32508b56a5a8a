//! The traffic that the inputs show to be wanted, and that policies block.

use foldhash::HashSet;

use super::judge::{Connection, Passage};
use super::lookup::Judge;
use super::party::{Party, PodPort};
use crate::graph::branches::End;
use crate::graph::gap::Hop;
use crate::graph::index::{Mark, Placed, PlacedManifest, PlacedService, PlacedWorkload};
use crate::graph::links::Link;
use crate::graph::resolved::Graph;
use crate::graph::routes::ResolvedRoute;
use crate::kube::kinds::{self, Direction, Peer, PortKey, Selector, Usage, ViaKind};
use crate::kube::{IntOrString, Protocol, ServiceView};
use crate::parallel;
use crate::text::Span;

/// A connection that something asks for, and that cannot be made.
pub struct Blocked<'a> {
    /// What asks for it, and where.
    pub asker: Placed<'a>,
    pub span: Span,
    pub from: Party<'a>,
    /// `None` for DNS.
    pub to: Option<(Party<'a>, PodPort)>,
    pub service: Option<PlacedService<'a>>,
    pub direction: Direction,
    /// As in [`Passage::Blocked`].
    pub policies: Vec<(PlacedManifest<'a>, Span)>,
}

pub fn blocked<'a>(graph: &Graph<'a>) -> Vec<Blocked<'a>> {
    if graph.policies.all.is_empty() {
        return Vec::new();
    }
    let pod_monitors =
        [&kinds::POD_MONITOR, &kinds::VM_POD_SCRAPE].map(|kind| graph.objects.of_kind(kind).all());
    let found = [
        parallel::each(&graph.routes, |route| from_gateways(graph, route)),
        parallel::each(&graph.links, |link| from_referrer(graph, link)),
        parallel::each(&pod_monitors.concat(), |&monitor| from_pod_monitor(graph, monitor)),
        parallel::each(graph.objects.workloads.all(), |&one| Vec::from_iter(to_outside_host(graph, one))),
    ];
    found.into_iter().flatten().flatten().collect()
}

fn from_gateways<'a>(graph: &Graph<'a>, route: &ResolvedRoute<'a>) -> Vec<Blocked<'a>> {
    let mut seen = HashSet::default();
    let legs = route.branches.iter().flat_map(|branch| branch.legs.iter());
    let links = legs.filter_map(|leg| if let End::Service(link) = leg.end { Some(link) } else { None });
    let links = Vec::from_iter(links.filter(|link| seen.insert(*link)).map(|link| graph.link(link)));
    let mut found = Vec::new();
    for (attachment, _) in &route.attachments {
        if !matches!(attachment.hop, Hop::Broken(_))
            && !matches!(attachment.via.kind, ViaKind::Mesh | ViaKind::Unknown)
        {
            let callers = |judge: Judge<'_, 'a>| judge.gateway_pods(route.placed, attachment);
            found.extend(links.iter().flat_map(|link| along(graph, link, callers)));
        }
    }
    found
}

fn from_referrer<'a>(graph: &Graph<'a>, link: &Link<'a>) -> Vec<Blocked<'a>> {
    let referrer = link.referrer;
    match (link.reference.usage, referrer.object.workload(), referrer.object.manifest()) {
        (Usage::Scrape, _, Some(monitor)) => {
            along(graph, link, |judge| judge.scrapers(referrer.with(monitor)))
        }
        (Usage::Client { .. }, Some(workload), _) => from_clients(graph, link, &[referrer.with(workload)]),
        // Of the workloads that share a ConfigMap, any one may be the client.
        (Usage::Client { .. }, ..) => from_clients(graph, link, graph.readers_of(referrer)),
        _ => Vec::new(),
    }
}

fn from_clients<'a>(graph: &Graph<'a>, link: &Link<'a>, clients: &[PlacedWorkload<'a>]) -> Vec<Blocked<'a>> {
    let mut found = along(graph, link, |_| clients.iter().copied().map(Party::of).collect());
    let is_own = |&client: &PlacedWorkload<'a>| {
        graph.selectors_of(client).iter().any(|own| link.services.iter().any(|service| own.id == service.id))
    };
    if !clients.iter().any(is_own) {
        found.extend(without_dns(graph, (link.referrer, link.reference.span()), clients));
    }
    found
}

/// The ports of the pods that a reference may lead to.
fn ports_of(link: &Link, service: PlacedService) -> Vec<PodPort> {
    let (own, reference) = (&service.service, link.reference);
    let direct = |target| vec![PodPort::new(target, reference.protocol.unwrap_or_default())];
    let is_client = matches!(reference.usage, Usage::Client { .. });
    match (reference.port.as_ref().map(|port| &port.key), reference.port_of(own)) {
        (None, _) => own.ports().iter().map(PodPort::of).collect(),
        (Some(PortKey::Number(number)), _) if is_client && own.is_headless() => {
            direct(IntOrString::Int(*number))
        }
        // An address does not say which protocol is spoken.
        (Some(key), _) if is_client => {
            own.ports().iter().filter(|port| key.picks(port)).map(PodPort::of).collect()
        }
        (_, Some((_, port))) => vec![PodPort::of(port)],
        (Some(PortKey::PodNumber(number)), _) => direct(IntOrString::Int(*number)),
        (Some(PortKey::PodName(name)), _) => direct(IntOrString::String(name.to_string())),
        _ => Vec::new(),
    }
}

fn along<'g, 'a>(
    graph: &'g Graph<'a>,
    link: &Link<'a>,
    callers: impl Fn(Judge<'g, 'a>) -> Vec<Party<'a>>,
) -> Vec<Blocked<'a>> {
    let to_service = |&service: &PlacedService<'a>| {
        let (judge, pods) = (graph.judge(service.build, [link.referrer.build]), graph.pods_behind(service));
        let mut callers = callers(judge);
        if !link.states_other_namespace() && matches!(link.reference.usage, Usage::Client { .. }) {
            callers = callers.into_iter().map(|one| one.or_in(service.object.namespace())).collect();
        }
        let asked = (link.referrer, link.reference.span());
        let blocked = if_all_blocked(judge, asked, &callers, &pods, &ports_of(link, service))?;
        // A pod is often told its own address, to hand it out.
        let own_id = blocked.from.workload().map(|workload| workload.id);
        let is_own = pods.iter().any(|one| one.workload().is_some_and(|own| Some(own.id) == own_id));
        let has_members = service.service.is_headless() && link.referrer.object.is(&kinds::STATEFUL_SET);
        (!is_own || has_members).then_some(Blocked { service: Some(service), ..blocked })
    };
    if !link.is_sure() {
        return Vec::new();
    }
    let found = Vec::from_iter(link.services.iter().filter_map(to_service));
    // Services of one name are alternatives, unless each has its environment.
    let are_all_meant =
        link.reference.name().is_none() || link.services.iter().all(|one| one.build.environment().is_some());
    if are_all_meant || found.len() == link.services.len() { found } else { Vec::new() }
}

/// The first connection, if there are some and every one is blocked.
fn if_all_blocked<'a>(
    judge: Judge<'_, 'a>,
    (asker, span): (Placed<'a>, Span),
    callers: &[Party<'a>],
    pods: &[Party<'a>],
    ports: &[PodPort],
) -> Option<Blocked<'a>> {
    let mut first = None;
    for (from, to) in callers.iter().flat_map(|from| pods.iter().map(move |to| (from, to))) {
        for port in ports {
            let verdicts = Direction::BOTH.into_iter().zip(judge.connection(Connection { from, to, port }));
            let (direction, policies) =
                verdicts.into_iter().find_map(|(direction, passage)| match passage {
                    Passage::Blocked(policies) => Some((direction, policies)),
                    _ => None,
                })?;
            first.get_or_insert_with(|| {
                let to = Some((to.clone(), port.clone()));
                Blocked { asker, span, from: from.clone(), to, service: None, direction, policies }
            });
        }
    }
    first
}

fn from_pod_monitor<'a>(graph: &Graph<'a>, monitor: PlacedManifest<'a>) -> Vec<Blocked<'a>> {
    let root = &monitor.body.root;
    let Some(entry) = root.get("spec").and_then(|spec| spec.entry("selector")) else { return Vec::new() };
    let (selector, judge) = (Selector::read(entry), graph.judge(monitor.build, []));
    let marks = Vec::from_iter(selector.labels().map(|(key, value)| Mark::Label(key, value)));
    let mut workloads = graph.workloads_in(monitor, &kinds::monitored_namespaces(root), &marks);
    workloads.retain(|workload| selector.matches(&workload.pod_labels) && !monitor.is_uncertain());
    let (scrapers, mut found) = (judge.scrapers(monitor), Vec::new());
    for endpoint in monitor.body.each("spec.podMetricsEndpoints") {
        let Some(written) =
            ["port", "portNumber", "targetPort"].into_iter().find_map(|key| endpoint.get(key))
        else {
            continue;
        };
        let text = written.text().unwrap_or_default();
        let target = text.parse().map_or(IntOrString::String(text.into()), IntOrString::Int);
        let ports = [PodPort::new(target.clone(), Protocol::Tcp)];
        // Only a pod that declares the port is scraped.
        for &workload in workloads.iter().filter(|one| one.declares(&target, Protocol::Tcp).is_some()) {
            let asked = (monitor.with(&()), written.span);
            found.extend(if_all_blocked(judge, asked, &scrapers, &[Party::of(workload)], &ports));
        }
    }
    found
}

/// A pod with a URL in its settings may only hand it out, unless a rule is there to let it call outside.
fn to_outside_host<'a>(graph: &Graph<'a>, workload: PlacedWorkload<'a>) -> Option<Blocked<'a>> {
    let blocked = without_dns(graph, (workload.with(&()), workload.listening.named_host?), &[workload])?;
    let is_outside = |peer: &Peer| matches!(peer, Peer::Addresses { range, .. } if range.prefix_len() == 0);
    let (applying, _) = graph.judge(workload.build, []).applying(&blocked.from, Direction::Egress);
    let mut rules = applying.iter().flat_map(|one| &one.side.rules);
    rules.any(|rule| rule.peers.is_empty() || rule.peers.iter().any(is_outside)).then_some(blocked)
}

/// The first of `clients`, if there are some and none can look up names.
fn without_dns<'a>(
    graph: &Graph<'a>,
    (asker, span): (Placed<'a>, Span),
    clients: &[PlacedWorkload<'a>],
) -> Option<Blocked<'a>> {
    let blocked = |&client: &PlacedWorkload<'a>| {
        let from = Party::of(client);
        let Passage::Blocked(policies) = graph.judge(client.build, []).name_lookup(&from) else {
            return None;
        };
        Some(Blocked { asker, span, from, to: None, service: None, direction: Direction::Egress, policies })
    };
    clients.iter().map(blocked).collect::<Option<Vec<_>>>()?.into_iter().next()
}
