//! Routes that pass TLS through to a port that is declared as plain HTTP.

use super::findings::on_service;
use crate::graph::index::PlacedService;
use crate::graph::links::Link;
use crate::graph::resolved::Graph;
use crate::kube::kinds::{self, Tls, Usage};
use crate::kube::{Field, PortView, ServicePort, ServiceView, text};
use crate::text::{Diagnostic, declare_rules, quoted};

declare_rules! {
    /// Istio passes TLS through to a port that it takes for plain HTTP.
    ///
    /// Istio reads a port's protocol from `appProtocol`, or else from the start of its name. The sidecar then
    /// tries to parse the TLS stream as HTTP, and the handshake fails. Name the port `https` or `tls`.
    ISTIO_PORT_NOT_TLS = Broken("istio-port-not-tls");

    /// A route passes TLS through to a port that is named for plain HTTP.
    ///
    /// With passthrough the pods must end TLS themselves. If they do, name the port `https`. If they do not,
    /// end TLS at the gateway.
    PASSTHROUGH_TO_HTTP = Advice("passthrough-to-http");
}

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    graph.each_sure_link(|link| {
        if link.reference.usage != Usage::Route(Tls::Passthrough) {
            return None;
        }
        let is_istio = link.referrer.object.is(&kinds::VIRTUAL_SERVICE);
        let plain = link.services.iter().map(|service| plain_port(link, service, is_istio));
        let (index, port) = plain.collect::<Option<Vec<_>>>()?[0];
        let service = link.services[0];
        let (key, word) = match &port.app_protocol {
            Some(protocol) => ("appProtocol", protocol.as_str()),
            None => ("name", text(&port.name)),
        };
        let route = link.referrer.object.title();
        let message = format!(
            "{route} passes TLS through to this port, and {} says that it is plain HTTP",
            quoted(word)
        );
        let problem = if is_istio {
            ISTIO_PORT_NOT_TLS.says(message, "write `https` or `tls`")
        } else {
            PASSTHROUGH_TO_HTTP
                .says(message, "write `https` if the pods end TLS, and otherwise end it at the gateway")
        };
        let span = link.reference.port.as_ref().map_or(link.reference.span(), |port| port.span);
        Some(on_service(service, Field::port(index).child(key), problem).beside(span, format!("in {route}")))
    })
}

/// The port that the route uses, if it is declared as plain HTTP.
fn plain_port<'a>(
    link: &Link,
    service: &PlacedService<'a>,
    is_istio: bool,
) -> Option<(usize, &'a ServicePort)> {
    let service = &service.body.service;
    let (index, port) = link.reference.port_or_only(service)?;
    let protocol = |port: &ServicePort| {
        let declared = port.app_protocol.as_deref().unwrap_or(text(&port.name));
        declared.split('-').next().unwrap_or_default().to_ascii_lowercase()
    };
    let is_plain = if is_istio {
        ["http", "http2", "grpc"].contains(&protocol(port).as_str())
    } else {
        // Some servers speak both on one port.
        let is_secure_twin =
            |other: &ServicePort| other.target() == port.target() && protocol(other) == "https";
        protocol(port) == "http" && !service.ports().iter().any(is_secure_twin)
    };
    if is_plain { Some((index, port)) } else { None }
}
