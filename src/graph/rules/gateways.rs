//! A route against its gateways, and against what those ask of its backends.

use super::findings::{against, is_open_field, on_object};
use super::missing::SERVICE_MISSING;
use super::ports::SERVICE_PORT_MISSING;
use crate::graph::branches::End;
use crate::graph::gap::Hop;
use crate::graph::index::{Mark, PlacedManifest, PlacedService, Search};
use crate::graph::links::Link;
use crate::graph::resolved::Graph;
use crate::graph::routes::ResolvedRoute;
use crate::kube::kinds::{self, Action, Destination, Target, Traffic};
use crate::kube::{Field, PortView, ServiceView, target_text};
use crate::parallel;
use crate::platform::reach::Reach;
use crate::platform::usual_ports;
use crate::rules::PUBLIC_DATASTORE;
use crate::text::placeholder::is_placeholder;
use crate::text::{Diagnostic, declare_rules, one_of, quoted};

declare_rules! {
/// A route's Service is in another namespace, and no ReferenceGrant allows that.
///
/// The gateway answers 500. The grant belongs in the Service's namespace: `from` gives the route's group,
/// kind and namespace, and `to` gives the kind `Service`.
pub REFERENCE_GRANT_MISSING = Broken("reference-grant-missing");

}

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    let of_route = |route: &ResolvedRoute| {
        let mut findings = Vec::new();
        for (attachment, _) in &route.attachments {
            if let Hop::Broken(finding) = &attachment.hop {
                findings.push((**finding).clone());
            }
        }
        findings.extend(public_datastores(graph, route));
        findings.extend(unexpanded_hosts(graph, route));
        findings
    };
    let mut findings = Vec::from_iter(parallel::each(&graph.routes, of_route).into_iter().flatten());
    findings.extend(graph.links.iter().filter(|link| link.lacks_grant).filter_map(missing_grant));

    let of_istio = graph.objects.of_kind(&kinds::ISTIO_GATEWAY).all().iter();
    findings
        .extend(of_istio.flat_map(|&gateway| unserved_ports(gateway, &graph.fronts[gateway.id].services)));
    findings
}

fn missing_grant(link: &Link) -> Option<Diagnostic> {
    let Target::Named { name, namespace: Some(namespace) } = &link.reference.target else { return None };
    let route = link.referrer.object;
    let message = format!(
        "no ReferenceGrant in {} lets {} use Service {}",
        quoted(&namespace.text),
        route.title(),
        name.text
    );
    let help = format!(
        "add one there, from `{{group: {}, kind: {}, namespace: {}}}` to `{{group: \"\", kind: Service}}`",
        route.key.kind.groups[0],
        route.key.kind.name,
        route.namespace()
    );
    let problem = REFERENCE_GRANT_MISSING.says(message, help);
    Some(match link.services.first() {
        Some(service) => against(link.referrer, namespace.span, problem, service)
            .beside(service.name_span(), "the Service"),
        None => on_object(link.referrer, namespace.span, problem, link.service_name()),
    })
}

/// A route for TCP passes on whatever comes, as a load balancer does.
fn public_datastores(graph: &Graph, route: &ResolvedRoute) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    // Who may use a tunnel for TCP is set at its provider.
    let is_tunnel = route.route.parents.iter().any(|parent| parent.via.kind == kinds::ViaKind::Tunnel);
    if is_tunnel || route.route.rules.iter().all(|rule| rule.traffic == Traffic::Http) {
        return findings;
    }

    for entrance in route.entrances() {
        let is_public = entrance.reach.reach == Some(Reach::Public) && !entrance.filters().keep_out();
        let takes_all = entrance.branch.rule.traffic != Traffic::Http
            && entrance.branch.matched.conditions.iter().all(|one| matches!(one, kinds::Condition::Port(_)));
        for leg in entrance.branch.legs.iter().filter(|_| entrance.is_open && is_public && takes_all) {
            let End::Service(link) = leg.end else { continue };
            let link = graph.link(link);
            let Some(service) = link.services.first().filter(|_| link.is_sure() && !link.lacks_grant) else {
                continue;
            };
            let port = link.reference.port_or_only(&service.service);
            let Some(datastore) = port.and_then(|(_, port)| usual_ports::datastore(port)) else { continue };
            let message =
                format!("{} opens {datastore} to everyone, through a public gateway", route.placed.title());
            let problem =
                PUBLIC_DATASTORE.says(message, "use a private gateway, or one that lists who may connect");
            findings.push(
                against(link.referrer, link.reference.span(), problem, service)
                    .beside(entrance.attachment.parent.span, "the gateway"),
            );
        }
    }
    findings
}

/// Istio expands only a name without dots, so `web.shop` and `web.shop.svc` name nothing.
fn unexpanded_hosts(graph: &Graph, route: &ResolvedRoute) -> Vec<Diagnostic> {
    let (placed, objects) = (route.placed, &graph.objects);
    if !placed.is(&kinds::VIRTUAL_SERVICE) || placed.is_uncertain() {
        return Vec::new();
    }
    let backends = route
        .route
        .rules
        .iter()
        .flat_map(|rule| if let Action::Forward(backends) = &rule.action { &backends[..] } else { &[] });
    let check = |backend: &kinds::Backend| {
        let Destination::Other(host) = &backend.to else { return None };
        let ([name, namespace] | [name, namespace, "svc"]) = Vec::from_iter(host.text.split('.'))[..] else {
            return None;
        };
        let mut services =
            objects.services.find(Search::inputs(placed.build, namespace), &[Mark::Name(name)]);
        let service = services
            .find(|service| service.object.namespace() == namespace)
            .filter(|_| !objects.is_service_entry(&host.text))?;
        let message = format!(
            "{} refers to the host {}, which Istio does not take for a Service",
            placed.title(),
            quoted(&host.text)
        );
        let problem = SERVICE_MISSING.says(message, format!("write `{name}.{namespace}.svc.cluster.local`"));
        Some(against(placed, host.span, problem, &service).beside(service.name_span(), "the Service"))
    };
    backends.filter_map(check).collect()
}

/// A server of Istio's Gateway gets requests only on a port that the Service before its pods leads to.
fn unserved_ports(gateway: PlacedManifest, services: &[PlacedService]) -> Vec<Diagnostic> {
    let is_known =
        |service: &PlacedService| !service.is_uncertain() && !is_open_field(service, &Field::spec("ports"));
    let Some(first) = services.first().filter(|_| !gateway.is_uncertain() && services.iter().all(is_known))
    else {
        return Vec::new();
    };
    let ports = || services.iter().flat_map(|service| service.service.ports());
    let numbers = Vec::from_iter(ports().map(|port| port.port.to_string()));
    let targets = Vec::from_iter(ports().map(|port| target_text(&port.target())));
    let check = |port: &kinds::Written| {
        if is_placeholder(&port.text) || numbers.iter().chain(&targets).any(|own| *own == port.text) {
            return None;
        }
        let message = format!(
            "{} listens on port {}, which {} does not have",
            gateway.title(),
            port.text,
            first.title()
        );
        let help =
            format!("use {}, or add this port to the Service", one_of(numbers.iter().map(String::as_str)));
        let finding = against(gateway, port.span, SERVICE_PORT_MISSING.says(message, help), first);
        Some(
            finding.beside(
                first.locate(&Field::port(0).child("port")),
                format!("the ports of {}", first.title()),
            ),
        )
    };
    gateway.listeners.iter().filter_map(|listener| check(listener.port.as_ref()?)).collect()
}
