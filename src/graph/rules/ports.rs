//! References to a port that the Service does not have.

use foldhash::HashSet;

use super::findings::{against, has_open_ports, is_open_field};
use crate::graph::index::{ObjectId, PlacedService, PlacedWorkload};
use crate::graph::links::Link;
use crate::graph::resolved::Graph;
use crate::graph::sockets::pod_port;
use crate::kube::kinds::{self, Port, PortKey, Tls, Usage, ViaKind};
use crate::kube::{
    Field, IntOrString, PortView, Protocol, Service, ServicePort, ServiceView, target_text, text,
};
use crate::platform::gateways::{Controller, NGINX};
use crate::text::placeholder::is_placeholder;
use crate::text::spelling::may_be_slip;
use crate::text::{Diagnostic, Help, Problem, Remedy, declare_rules, nearest, one_of, quoted};

declare_rules! {
    /// An object refers to a port that the Service does not have.
    ///
    /// The API server accepts this, and the traffic does not arrive. In a route, a webhook or a client, write
    /// the Service's `port`, not its `targetPort`. In a monitor or in hand-written endpoints, write the port's
    /// `name`.
    pub SERVICE_PORT_MISSING = Broken("service-port-missing");

    /// An Ingress names the pods' port, not the Service's.
    ///
    /// An Ingress backend takes the Service's `port`, and this one has its `targetPort`. ingress-nginx accepts
    /// that, but other controllers find no such port. Write the Service's `port`.
    INGRESS_NAMES_TARGET_PORT = Advice("ingress-names-target-port");

    /// A webhook or an aggregated API points at a headless Service.
    ///
    /// By default the API server dials the Service's cluster IP, and a headless Service has none, so the calls
    /// fail. Remove `clusterIP: None`, or `expose: headless` in a spec.
    WEBHOOK_SERVICE_HEADLESS = Broken("webhook-service-headless");
}

/// The Services' ports that hand-written endpoints serve: the Service, and the port's position.
type Served = HashSet<(ObjectId, usize)>;

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    let mut served = Served::default();
    for link in graph.links.iter().filter(|link| matches!(link.reference.usage, Usage::Endpoints)) {
        let port_of =
            |service: &PlacedService| Some((service.id, link.reference.port_of(&service.body.service)?.0));
        served.extend(link.services.iter().filter_map(port_of));
    }
    graph.each_sure_link(|link| check_headless(link).or_else(|| check_port(graph, link, &served)))
}

fn check_headless(link: &Link) -> Option<Diagnostic> {
    let are_headless = link.services.iter().all(|service| service.body.service.is_headless());
    if !matches!(link.reference.usage, Usage::ApiServer) || !are_headless {
        return None;
    }
    let service = link.services[0].body;
    let message = format!(
        "{} has the API server call {}, which is headless",
        link.referrer.object.title(),
        service.title()
    );
    let problem = WEBHOOK_SERVICE_HEADLESS.says(message, "give the Service a cluster IP");
    let reported = against(link.referrer, link.reference.span(), problem, service);
    Some(reported.beside(service.locate(&Field::spec("clusterIP")), "no cluster IP"))
}

fn check_port(graph: &Graph, link: &Link, served: &Served) -> Option<Diagnostic> {
    let is_wrong = |service: &PlacedService| {
        let own = &service.body.service;
        let is_missed = match (&link.reference.usage, &link.reference.port) {
            (_, None) => needs_port(link, own),
            (Usage::Endpoints, _) => link.reference.misses_port_of(own) && lacks_endpoints(service, served),
            (Usage::Scrape, Some(port)) => is_not_scraped(graph, link, port, service),
            (_, Some(port)) => link.reference.misses_port_of(own) || misses_pods(graph, &port.key, service),
        };
        // A Service that needs ports and has none is already an error.
        let is_refused = own.ports().is_empty() && !own.is_headless() && !own.is_external_name();
        is_missed && !is_refused && !is_open_field(service.body, &Field::spec("ports"))
    };
    if !link.services.iter().all(is_wrong) {
        return None;
    }
    let service = link.services[0].body;
    let (span, problem, meant) = match &link.reference.port {
        Some(port) if is_placeholder(&port.key.to_string()) => return None,
        Some(port) => {
            let meant = meant_port(&port.key, &service.service);
            (port.span, wrong_port(link, port, &service.service, meant.map(|(_, port)| port)), meant)
        }
        None => (link.reference.span(), no_port(link, &service.service), None),
    };
    let by_name = link.reference.port.as_ref().is_some_and(|port| matches!(port.key, PortKey::Name(_)));
    let place = service.locate(&Field::port(meant.map_or(0, |(index, _)| index)).child(if by_name {
        "name"
    } else {
        "port"
    }));
    Some(
        against(link.referrer, span, problem, service)
            .beside(place, format!("the ports of {}", service.title())),
    )
}

/// Whether a route that names no port has to.
fn needs_port(link: &Link, service: &Service) -> bool {
    let (kind, Some(route), Usage::Route(tls)) =
        (link.referrer.object.key.kind, link.referrer.object.route(), link.reference.usage)
    else {
        return false;
    };
    if *kind == kinds::VIRTUAL_SERVICE {
        // Istio takes the only port, or else the one that the request came in on.
        let is_listener_port = |port: &ServicePort| [80, 443, 8080, 8443].contains(&port.port);
        return tls == Tls::OfListener
            && route.parents.iter().all(|parent| parent.via.kind == ViaKind::IstioGateway)
            && service.ports().len() > 1
            && !service.ports().iter().any(is_listener_port);
    }
    // The API server refuses an Ingress or a Gateway API route that names none.
    *kind != kinds::OPENSHIFT_ROUTE
        && !crate::kube::schema::describes(kind.name)
        && !service.is_external_name()
}

/// Whether a number that has to be the pods' is none of those that the Service's named targets stand for.
fn misses_pods(graph: &Graph, key: &PortKey, service: &PlacedService) -> bool {
    let (&PortKey::PodNumber(number), workloads) = (key, graph.known_workloads(*service)) else {
        return false;
    };
    let ports = service.service.ports();
    let misses = |&workload: &PlacedWorkload| {
        ports.iter().all(|port| pod_port(workload, port).is_some_and(|own| own != number))
    };
    !workloads.is_empty() && workloads.iter().all(misses)
}

/// A spare port on the endpoints does no harm while each of the Service's has its own.
fn lacks_endpoints(service: &PlacedService, served: &Served) -> bool {
    let own = &service.body.service;
    own.selector().is_empty()
        && !own.is_headless()
        && (0..own.ports().len()).any(|index| !served.contains(&(service.id, index)))
}

fn is_not_scraped(graph: &Graph, link: &Link, port: &Port, service: &PlacedService) -> bool {
    let own = &service.body.service;
    let kinds::Target::Labelled { selector, .. } = &link.reference.target else { return false };
    // A wide selector is meant for Services that are not among the inputs too. Without a selector of its own,
    // a Service's ports are whatever its endpoints have.
    if selector.labels().next().is_none()
        || !link.referrer.build.shows_all_objects
        || own.selector().is_empty()
    {
        return false;
    }
    let target = match &port.key {
        PortKey::Name(_) | PortKey::Number(_) => return link.reference.misses_port_of(own),
        PortKey::PodNumber(number) => IntOrString::Int(*number),
        PortKey::PodName(name) => IntOrString::String(name.to_string()),
    };
    // An injected sidecar may have any port, so it takes a mix-up with one of the Service's, or pods that declare none.
    let workloads = graph.known_workloads(*service);
    let may_have_it = |workload: &PlacedWorkload| {
        has_open_ports(workload.body) || workload.body.declares(&target, Protocol::Tcp).is_some()
    };
    let is_mixed_up = |own: &ServicePort| {
        let written = port.key.to_string();
        own.port.to_string() == written
            || text(&own.name) == written
            || may_be_slip(&written, &target_text(&own.target()))
    };
    !workloads.is_empty()
        && !workloads.iter().any(may_have_it)
        && match link.reference.port_of(own) {
            Some(_) => workloads.iter().all(|workload| workload.ports.is_empty()),
            None => own.ports().iter().any(is_mixed_up),
        }
}

/// The port that `key` was most likely meant for.
fn meant_port<'s>(key: &PortKey, service: &'s Service) -> Option<(usize, &'s ServicePort)> {
    let written = key.to_string();
    let ports = || service.ports().iter().enumerate();
    let near_name =
        nearest(&written, ports().map(|(_, port)| text(&port.name)).filter(|name| !name.is_empty()));
    let is_meant = |port: &ServicePort| {
        key.picks(port)
            || target_text(&port.target()) == written
            || port.port.to_string() == written
            || near_name == Some(text(&port.name))
    };
    ports().find(|(_, port)| is_meant(port) || service.ports().len() == 1)
}

fn wrong_port(link: &Link, port: &Port, service: &Service, meant: Option<&ServicePort>) -> Problem {
    let (referrer, written) = (link.referrer.object.title(), port.key.to_string());
    let name = service.name();
    let is_target =
        meant.is_some_and(|meant| target_text(&meant.target()) == written && !port.key.picks(meant));
    let other_protocol = meant.filter(|meant| port.key.picks(meant)).zip(link.reference.protocol);
    let wanted = match &port.key {
        PortKey::Name(name) if name.is_empty() => "a port with no name".into(),
        PortKey::Name(name) => format!("a port named {}", quoted(name)),
        PortKey::Number(number) if port.is_implied => format!("the default port {number}"),
        PortKey::Number(number) => format!("port {number}"),
        PortKey::PodNumber(_) | PortKey::PodName(_) => format!("the pods' port {}", quoted(&written)),
    };
    if link.reference.usage == Usage::Scrape && link.reference.port_of(service).is_some() {
        let message =
            format!("{referrer} asks for {wanted}, which the pods of Service {name} do not declare");
        return SERVICE_PORT_MISSING
            .says(message, "declare it on the container, or name the Service's port in `port`");
    }
    if let Some((meant, protocol)) = other_protocol {
        let message = format!(
            "{referrer} needs {wanted} over {protocol}, and on Service {name} it is {}",
            meant.protocol()
        );
        return SERVICE_PORT_MISSING.says(message, "give both the same protocol");
    }
    let help = choices(link, &port.key, meant.map_or(service.ports(), std::slice::from_ref));
    let message = match &port.key {
        PortKey::PodNumber(_) | PortKey::PodName(_) => {
            format!("{referrer} asks for {wanted}, which Service {name} does not target")
        }
        _ if is_target => {
            format!("{referrer} asks for {wanted}, which is the `targetPort` of Service {name}")
        }
        _ => format!("{referrer} asks for {wanted}, which Service {name} does not have"),
    };
    let rule = if is_target && matches!(link.reference.usage, Usage::Route(_)) && may_be_ingress_nginx(link) {
        &INGRESS_NAMES_TARGET_PORT
    } else {
        &SERVICE_PORT_MISSING
    };
    let names = service.ports().iter().map(|port| text(&port.name));
    let remedy = if matches!(port.key, PortKey::Name(_)) { Remedy::name(&written, names) } else { None };
    rule.says(message, Help::new(help, remedy))
}

/// What could be written in place of `key` to pick one of `ports`.
fn choices(link: &Link, key: &PortKey, ports: &[ServicePort]) -> String {
    let needs_name = matches!(link.reference.usage, Usage::Scrape | Usage::Endpoints)
        || link.referrer.object.is(&kinds::OPENSHIFT_ROUTE);
    let spelt = |port: &ServicePort| match (key, text(&port.name)) {
        (PortKey::PodNumber(_) | PortKey::PodName(_), _) => Some(target_text(&port.target())),
        (PortKey::Name(_), "") if needs_name => None,
        // Only its quotes made a name of it.
        (PortKey::Name(name), _) if !needs_name && *name == port.port.to_string() => {
            Some(format!("port: {name}"))
        }
        (PortKey::Name(_), "") | (PortKey::Number(_), _) => Some(port.port.to_string()),
        (PortKey::Name(_), name) => Some(name.to_owned()),
    };
    let choices: Vec<String> = ports.iter().take(100).filter_map(spelt).collect();
    match (choices.is_empty(), key) {
        (true, PortKey::Name(name)) if !ports.is_empty() => {
            format!("name the Service's port {}", quoted(name))
        }
        (true, _) => "add the port to the Service".into(),
        (false, PortKey::Name(name)) if name.is_empty() => {
            format!("name it {}", one_of(choices.iter().map(String::as_str)))
        }
        (false, _) => format!("use {}", one_of(choices.iter().map(String::as_str))),
    }
}

/// An Ingress with no class, or with one of its own choosing, may be served by any controller.
fn may_be_ingress_nginx(link: &Link) -> bool {
    let may_be_it = |parent: &kinds::Parent| {
        Controller::behind_ingress_class(&parent.via.name).is_none_or(|one| *one == NGINX)
    };
    link.referrer.object.is(&kinds::INGRESS)
        && link.referrer.object.route().is_some_and(|route| route.parents.iter().any(may_be_it))
}

fn no_port(link: &Link, service: &Service) -> Problem {
    let message = format!("{} names no port of Service {}", link.referrer.object.title(), service.name());
    SERVICE_PORT_MISSING.says(message, choices(link, &PortKey::Number(0), service.ports()))
}
