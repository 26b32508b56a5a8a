//! The rules that let the callers of one Service in: those that the spec states, and those that follow from it.

use std::sync::Arc;

use foldhash::HashSet;
use indexmap::{IndexMap, IndexSet};

use super::survey::{Survey, Surveyed};
use crate::ir::{
    Allowance, Exposure, Gateway, MonitoredPort, Peers, ProbePort, RouteObject, Source, Spanned, TargetPort,
};
use crate::kube::address::{self, Family};
use crate::kube::{Protocol, ServiceView, text};
use crate::spec::read::{INVALID_VALUE, MISSING_KEY};
use crate::text::{Diagnostic, Span, quoted};

/// Where Google's load balancers check the health of pods from.
const GOOGLE_CHECKS: [&str; 2] = ["35.191.0.0/16", "130.211.0.0/22"];
const ALB_CHECK_PORT: &str = "alb.ingress.kubernetes.io/healthcheck-port";
/// Their load balancers are no proxies, so with a local traffic policy the pods see the client's address.
const PASSING_THROUGH: [&str; 5] = ["gke", "azure", "metallb", "cilium", "kube-vip"];

/// The ports on which some pods let in only their peers.
#[derive(Clone, Default)]
pub struct Shut {
    pub ports: HashSet<TargetPort>,
    /// A Service without ports stands for all of them.
    pub is_all: bool,
    /// The first key that asks for it. `None` if nothing is shut.
    pub by: Option<Span>,
}

impl Shut {
    pub fn of(one: &Surveyed, deny: Option<Span>) -> Self {
        let whole = one.component.from.as_ref().map(|from| from.by.span).or(deny);
        let stated = stated(one);
        let ports = match whole {
            Some(_) => one.targets.values().cloned().collect(),
            None => stated.iter().map(|(port, _)| (*port).clone()).collect(),
        };
        Self {
            ports,
            is_all: whole.is_some() && one.targets.is_empty(),
            by: whole.or(stated.first().map(|(_, from)| from.by.span)),
        }
    }

    pub fn add(&mut self, other: &Shut) {
        self.ports.extend(other.ports.iter().cloned());
        self.is_all |= other.is_all;
        self.by = self.by.or(other.by);
    }

    pub fn has(&self, port: &TargetPort) -> bool {
        self.is_all || self.ports.contains(port)
    }
}

/// Each port of the pods that has a `from`: its own, or else the component's.
fn stated(one: &Surveyed) -> Vec<(&TargetPort, &Peers)> {
    let of_ports = one
        .component
        .ports
        .iter()
        .filter_map(|port| Some(((port.number.value, port.protocol), port.from.as_ref()?)));
    let of_ports = foldhash::HashMap::from_iter(of_ports);
    let with_peers =
        |(key, target)| Some((target, of_ports.get(key).copied().or(one.component.from.as_ref())?));
    one.targets.iter().filter_map(with_peers).collect()
}

/// Makes the rules of one Service.
pub struct Rules<'r> {
    pub survey: &'r Survey<'r>,
    pub one: &'r Surveyed,
    /// The routes that send it requests.
    pub routes: &'r [&'r RouteObject],
    /// By the Service itself, or by another on the same pods.
    pub shut: &'r Shut,
    /// It has `from` or is under default deny. Otherwise only another Service gives its pods a policy.
    pub is_guarded: bool,
    pub found: &'r mut Vec<Diagnostic>,
}

fn tcp(port: impl ToString) -> TargetPort {
    (port.to_string().into(), Protocol::Tcp)
}

fn addresses(ranges: &[&str], span: Span) -> Vec<Spanned<Source>> {
    address::networks(ranges).into_iter().map(|range| Spanned::new(Source::Addresses(range), span)).collect()
}

/// `sources` is `None` for anyone. Gives nothing if that leaves nobody or no port.
fn allowance(span: Span, sources: Option<Vec<Spanned<Source>>>, ports: Vec<TargetPort>) -> Option<Allowance> {
    let ports = Vec::from_iter(IndexSet::<TargetPort>::from_iter(ports));
    let is_void = ports.is_empty() || sources.as_ref().is_some_and(Vec::is_empty);
    (!is_void).then(|| Allowance { span, sources: sources.unwrap_or_default(), ports })
}

/// Stands in for a rule whose peers are missing. That error stops all output, and `check` need not find them blocked too.
fn after_error(span: Span, ports: Vec<TargetPort>) -> Option<Allowance> {
    allowance(span, None, ports)
}

/// The rule for the requests of a gateway. `route` is the place of a route that needs it.
pub fn from_gateway(
    survey: &Survey,
    (gateway, route): (&Gateway, Span),
    namespace: &str,
    ports: Vec<TargetPort>,
    found: &mut Vec<Diagnostic>,
) -> Option<Allowance> {
    let (name, is_cilium) = (quoted(&gateway.name.value), gateway.controller == Some("cilium"));
    let Some(pods) = &gateway.pods else {
        let message = format!("the gateway {name} needs `pods`, or a policy would shut it out");
        let example = match gateway.controller {
            Some("nginx") => "ingress-nginx/ingress-nginx",
            Some("alb" | "gce" | "azure") => "CIDR",
            Some("cilium") => "0.0.0.0/0",
            _ => "NAMESPACE/SELECTOR",
        };
        let problem =
            MISSING_KEY.says(message, format!("add `pods: {example}` to say where its requests come from"));
        found.push(problem.at(gateway.name.span).beside(route, "this route leads to pods with a policy"));
        return after_error(route, ports);
    };
    let (span, mut sources) = (pods.by.span, survey.sources(pods, namespace, found));
    if is_cilium {
        if !sources.iter().any(|one| matches!(one.value, Source::Addresses(range) if range.prefix_len() == 0))
        {
            let help = "write `pods: 0.0.0.0/0`, which opens the ports of its routes to anyone";
            found.push(
                INVALID_VALUE
                    .says("no NetworkPolicy can name Cilium's gateway, which is no pod", help)
                    .at(span),
            );
        }
        return allowance(span, None, ports);
    }
    if gateway.controller == Some("gce") {
        sources.extend(addresses(&GOOGLE_CHECKS, span));
    }
    allowance(span, Some(sources), ports)
}

impl Rules<'_> {
    pub fn all(mut self) -> Vec<Allowance> {
        let mut rules = self.stated();
        rules.extend(self.gateways());
        let (scraped, checked) = (self.scraped_port(), self.checked_port());
        rules.extend(self.scrapers(scraped.clone()));
        rules.extend(self.members());
        rules.extend(self.outside());
        // What has no `from` stays as open as it was.
        let unguarded = self
            .one
            .targets
            .values()
            .cloned()
            .chain(scraped.filter(|_| !self.is_guarded).map(|port| port.value));
        let open = unguarded.filter(|port| !self.shut.has(port)).chain(checked);
        rules.extend(allowance(self.one.component.span, None, open.collect()));
        rules
    }

    /// Those of `ports` on which callers need a rule of their own.
    fn guarded(&self, ports: impl IntoIterator<Item = TargetPort>) -> Vec<TargetPort> {
        ports.into_iter().filter(|port| self.is_guarded || self.shut.has(port)).collect()
    }

    fn sources(&mut self, peers: &Peers) -> Vec<Spanned<Source>> {
        self.survey.sources(peers, self.one.service.namespace(), self.found)
    }

    /// The rule for `sources` on every port of the Service, or on any if it has none.
    fn on_all_ports(&self, span: Span, sources: Vec<Spanned<Source>>) -> Option<Allowance> {
        if self.one.targets.is_empty() && !sources.is_empty() {
            return Some(Allowance { span, sources, ports: Vec::new() });
        }
        allowance(span, Some(sources), self.guarded(self.one.targets.values().cloned()))
    }

    fn stated(&mut self) -> Vec<Allowance> {
        let one = self.one;
        if let (Some(from), true) = (&one.component.from, one.targets.is_empty()) {
            let sources = self.sources(from);
            return Vec::from_iter(self.on_all_ports(from.by.span, sources));
        }
        let mut by_peers: IndexMap<_, (&Peers, Vec<TargetPort>)> = IndexMap::new();
        for (port, from) in stated(one) {
            by_peers.entry(Arc::as_ptr(from)).or_insert((from, Vec::new())).1.push(port.clone());
        }
        by_peers
            .into_values()
            .filter_map(|(from, ports)| allowance(from.by.span, Some(self.sources(from)), ports))
            .collect()
    }

    fn gateways(&mut self) -> Vec<Allowance> {
        let mut by_gateway: IndexMap<&str, (&RouteObject, Vec<TargetPort>)> = IndexMap::new();
        for &route in self.routes {
            let mut ports = self.guarded(self.one.routed(route));
            // The annotation has a port of the pods, or the name of one of the Service.
            let check = route.annotation(ALB_CHECK_PORT).filter(|_| route.controller == Some("alb"));
            ports
                .extend(check.and_then(|port| {
                    port.value.parse::<u16>().map(tcp).ok().or(self.named_port(port.value))
                }));
            if !ports.is_empty() {
                by_gateway.entry(&route.gateway.name.value).or_insert((route, Vec::new())).1.extend(ports);
            }
        }
        let (survey, namespace) = (self.survey, self.one.service.namespace());
        let rule = |(route, ports): (&RouteObject, _)| {
            from_gateway(survey, (&route.gateway, route.routes[0].host.span), namespace, ports, self.found)
        };
        by_gateway.into_values().filter_map(rule).collect()
    }

    fn named_port(&self, name: &str) -> Option<TargetPort> {
        let port = self.one.service.ports().iter().find(|port| text(&port.name) == name)?;
        self.one.targets.get(&(port.port, Protocol::Tcp)).cloned()
    }

    fn scraped_port(&self) -> Option<Spanned<TargetPort>> {
        let component = &self.one.component;
        let Some(monitor) = component.companions.as_ref().and_then(|all| all.monitor.as_ref()) else {
            return component
                .scrape
                .as_ref()
                .map(|scrape| Spanned::new(tcp(scrape.value.port), scrape.by.span));
        };
        let port = match &monitor.port {
            MonitoredPort::Service(name) => self.named_port(name)?,
            MonitoredPort::Pod(number) => tcp(number),
        };
        Some(Spanned::new(port, monitor.span))
    }

    fn scrapers(&mut self, port: Option<Spanned<TargetPort>>) -> Option<Allowance> {
        let Spanned { value: port, span } = port?;
        let ports = Some(self.guarded([port])).filter(|ports| !ports.is_empty())?;
        let network = &self.survey.environment.network;
        let Some(scrapers) = &network.scrapers else {
            let help = "add, at the top level, `network: {scrapers: monitoring/prometheus}`";
            let problem =
                MISSING_KEY.says("`scrape` needs `network.scrapers`, or a policy would shut them out", help);
            self.found.extend((!network.is_broken).then(|| problem.at(span)));
            return after_error(span, ports);
        };
        allowance(scrapers.by.span, Some(self.sources(scrapers)), ports)
    }

    /// The members of a cluster find each other by the names of their pods.
    fn members(&self) -> Option<Allowance> {
        let (one, span) = (self.one, self.one.component.span);
        let pods = self.survey.pods_of(&one.key).iter().map(|source| Spanned::new(source.clone(), span));
        (one.service.is_headless() || one.is_per_pod).then(|| self.on_all_ports(span, pods.collect()))?
    }

    /// Clients of a load balancer or a node port. They come from a node or a proxy, which no peer names on every
    /// network plugin, unless their own address survives.
    fn outside(&self) -> Option<Allowance> {
        let Surveyed { service, component, platform, .. } = self.one;
        if !service.has_node_ports()
            && !service.is_load_balancer()
            && crate::kube::list(&service.spec().external_ips).is_empty()
        {
            return None;
        }
        let span = component.exposed_by.map_or(component.span, |by| by.span);
        let is_plain = |balancer: &crate::ir::Balancer| {
            balancer.health_check.is_none() && balancer.proxy_protocol.is_none()
        };
        let sources = match &component.exposure {
            Exposure::LoadBalancer(balancer)
                if service.is_local()
                    && is_plain(balancer)
                    && platform.is_some_and(|name| PASSING_THROUGH.contains(&name)) =>
            {
                let ranges = crate::kube::list(&service.spec().load_balancer_source_ranges);
                let everyone = Family::BOTH.map(Family::everyone).to_vec();
                Some(addresses(
                    &if ranges.is_empty() { everyone } else { ranges.iter().map(|one| one.trim()).collect() },
                    span,
                ))
            }
            _ => None,
        };
        allowance(span, sources, self.guarded(self.one.targets.values().cloned()))
    }

    /// A port of the pods that only the load balancer's health check uses.
    fn checked_port(&self) -> Option<TargetPort> {
        let Exposure::LoadBalancer(balancer) = &self.one.component.exposure else { return None };
        let ProbePort::Other(number) = balancer.health_check.as_ref()?.value.port.as_ref()?.value else {
            return None;
        };
        let is_of_nodes = self.survey.environment.cluster.node_ports.contains(&number);
        (!is_of_nodes).then(|| tcp(number))
    }
}
