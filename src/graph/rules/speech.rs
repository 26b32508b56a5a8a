//! What is sent to a port, against what the port speaks.

use super::findings::against;
use crate::graph::branches::End;
use crate::graph::index::PlacedService;
use crate::graph::links::Link;
use crate::graph::resolved::Graph;
use crate::graph::routes::ResolvedRoute;
use crate::graph::sockets::{pod_port, speech_in_name};
use crate::kube::kinds::{Speech, Traffic, Usage};
use crate::kube::listening::names_side_port;
use crate::kube::{Field, ServicePort, text};
use crate::parallel;
use crate::platform::usual_ports;
use crate::text::{Diagnostic, Problem, Span, declare_rules};

declare_rules! {
    /// A port is sent another protocol than it speaks.
    ///
    /// The connection is made, and every request fails. It is plain HTTP to a port that speaks TLS, or the reverse, or
    /// an HTTP route to a database or the like. Use the Service's other port, tell the sender to use TLS, or write a
    /// TCP route.
    ///
    /// A port's protocol is taken from the `scheme` of a probe, from `--secure-port`, from a container's port that is
    /// named `https`, and from a usual number such as 5432. `appProtocol: http` says that such a number is HTTP after
    /// all.
    pub(super) PROTOCOL_MISMATCH = Broken("protocol-mismatch");
}

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    let mut findings = graph.each_sure_link(|link| {
        let sent = link.reference.speaks?;
        let help = match (link.reference.usage, sent) {
            (Usage::Scrape, _) => "write `scheme: https`",
            (Usage::ApiServer, _) => "name the port that speaks TLS",
            (_, Speech::Plain) => "write `https://`, or use a port for plain HTTP",
            (_, Speech::Tls) => "write `http://`, or use a port that speaks TLS",
        };
        check_tls(graph, link, help, |_, _| Some(sent))
    });
    findings.extend(parallel::each(&graph.routes, |route| check_route(graph, route)).concat());
    findings
}

fn check_route<'a>(graph: &Graph<'a>, route: &ResolvedRoute) -> Vec<Diagnostic> {
    let branches = route.branches.iter().filter(|branch| branch.rule.traffic == Traffic::Http);
    let ends = branches.flat_map(|branch| branch.legs.iter()).map(|leg| &leg.end);
    let links = ends.filter_map(|end| if let End::Service(link) = end { Some(*link) } else { None });
    let links = indexmap::IndexSet::<_>::from_iter(links).into_iter().map(|link| graph.link(link));
    let check = |link: &Link<'a>| {
        let from_controller = || {
            let (_, port) = link.reference.port_or_only(&link.services[0].body.service)?;
            graph.speech_of(link.services[0], port).filter(|&(spoken, _)| spoken == Speech::Tls)?;
            let help = graph.speaks(link, link.services[0]).filter(|dialling| !dialling.has_tls)?.tls_help;
            let is_plain = link
                .services
                .iter()
                .all(|&service| graph.speaks(link, service).is_some_and(|one| !one.has_tls));
            check_tls(graph, link, help, |_, _| is_plain.then_some(Speech::Plain))
        };
        check_http(graph, link).or_else(from_controller)
    };
    links.filter(|link| link.is_sure()).filter_map(check).collect()
}

/// `sent` gives what is sent to one port of one Service, if that is known.
fn check_tls(
    graph: &Graph,
    link: &Link,
    help: &str,
    sent: impl Fn(PlacedService, &ServicePort) -> Option<Speech>,
) -> Option<Diagnostic> {
    on_every_service(link, |service, _, port| {
        let (spoken, span) = graph.speech_of(service, port)?;
        let sent = sent(service, port).filter(|&sent| sent != spoken)?;
        let message = format!(
            "{} sends {} to port {} of {}, which speaks {}",
            link.referrer.object.title(),
            word(sent),
            port.port,
            service.title(),
            word(spoken)
        );
        Some((PROTOCOL_MISMATCH.says(message, help), span))
    })
}

fn word(speech: Speech) -> &'static str {
    match speech {
        Speech::Plain => "plain HTTP",
        Speech::Tls => "TLS",
    }
}

fn check_http(graph: &Graph, link: &Link) -> Option<Diagnostic> {
    on_every_service(link, |service, index, port| {
        let usual = usual_ports::other_than_http(port)?;
        let says_http = |name: &str| {
            speech_in_name(name).is_some()
                || names_side_port(name)
                || ["web", "ui", "api", "grpc"].contains(&name)
        };
        let shows_http = graph.selected_by(service).iter().any(|&workload| {
            let number = pod_port(workload, port);
            workload.listening.probes.iter().any(|probe| probe.is_http && probe.number == number)
                || workload.ports.iter().any(|own| own.number == number && says_http(&own.name))
        });
        if shows_http || says_http(text(&port.name)) {
            return None;
        }
        let message = format!(
            "{} sends HTTP to port {} of {}, which usually carries {usual}",
            link.referrer.object.title(),
            port.port,
            service.title()
        );
        let help =
            "use a TCP route or a load balancer; if the port does speak HTTP, give it `appProtocol: http`";
        Some((PROTOCOL_MISMATCH.says(message, help), service.locate(&Field::port(index).child("port"))))
    })
}

/// A finding if `check` has one for the port that the link leads to, on each of its Services.
fn on_every_service(
    link: &Link,
    check: impl Fn(PlacedService, usize, &ServicePort) -> Option<(Problem, Span)>,
) -> Option<Diagnostic> {
    let of_service = |&service: &PlacedService| {
        // A client that names no port has one of its own in mind.
        let is_client = matches!(link.reference.usage, Usage::Client { .. } | Usage::Scrape);
        let (index, port) = link
            .reference
            .port_or_only(&service.body.service)
            .filter(|_| !is_client || link.reference.port.is_some())?;
        check(service, index, port)
    };
    let (problem, evidence) =
        link.services.iter().map(of_service).collect::<Option<Vec<_>>>()?.into_iter().next()?;
    let span = link.reference.port.as_ref().map_or(link.reference.span(), |port| port.span);
    Some(against(link.referrer, span, problem, &link.services[0]).beside(evidence, "what the port speaks"))
}
