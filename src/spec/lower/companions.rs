//! Fits the finished Service to its companions, and checks that no patch or label has parted it from them.

use super::Origins;
use super::demands::INTENT_CONTRADICTED;
use crate::ir::{Companions, Monitor, MonitoredPort, RouteProtocol};
use crate::kube::{Field, IntOrString, PortView, Protocol, Service, ServiceView};
use crate::text::{Diagnostic, Span, quoted};

pub fn attach(
    companions: &Companions,
    service: &mut Service,
    origins: &Origins,
    diagnostics: &mut Vec<Diagnostic>,
) {
    for entry in companions.monitor.iter().flat_map(|monitor| monitor.selector.entries()) {
        if service.labels().get(entry.key.as_str()).map(String::as_str) != entry.value.text() {
            let message = format!(
                "the monitor would not find the Service, which lacks this label {}",
                quoted(&entry.key)
            );
            let help = "add it to the component's `labels`, or remove `selector`";
            diagnostics.push(INTENT_CONTRADICTED.says(message, help).at(entry.value.span));
        }
    }
    if let Some(monitor) = companions.monitor.as_ref().filter(|monitor| monitor.selector.entries().is_empty())
    {
        let name = service.name().to_owned();
        let labels = service.metadata.labels.get_or_insert_default();
        if *labels.entry(Monitor::LABEL.into()).or_insert_with(|| name.clone()) != name {
            let label = origins.locate(&Field::metadata("labels").within(Monitor::LABEL));
            let problem = INTENT_CONTRADICTED.says(
                format!("the label `{}` undoes `scrape`", Monitor::LABEL),
                "remove it: `scrape` writes it",
            );
            diagnostics.push(problem.at(label).beside(monitor.span, "the intent"));
        }
    }
    if origins.component.patch.is_some() {
        diagnostics.extend(
            undone_by_patch(companions, service, origins.component.name.span).into_iter().filter_map(
                |(field, key, intent)| {
                    let problem = INTENT_CONTRADICTED.says(
                        format!("the patch of `{}` undoes `{key}`", field.spelling),
                        format!("remove it, so that `{key}` holds"),
                    );
                    Some(problem.at(origins.locate_raw(&field)?).beside(intent, "the intent"))
                },
            ),
        );
    }
}

/// Each field that no longer fits a companion, with the key that asked for the companion and its place.
fn undone_by_patch(
    companions: &Companions,
    service: &Service,
    name: Span,
) -> Vec<(Field, &'static str, Span)> {
    let tcp_ports = || service.ports().iter().filter(|port| port.protocol() == Protocol::Tcp);
    let ports = foldhash::HashSet::from_iter(service.ports().iter().map(|port| (port.port, port.protocol())));
    let mut undone = Vec::new();
    let lacking = companions.routes.iter().find_map(|object| {
        let protocol =
            if object.speaks.protocol == RouteProtocol::Udp { Protocol::Udp } else { Protocol::Tcp };
        object.routes.iter().find(|route| !ports.contains(&(route.port.value, protocol)))
    });
    if let Some(route) = lacking {
        undone.push((Field::spec("ports"), "route", route.port.span));
    }
    if let Some(Monitor { port: MonitoredPort::Service(name), span, .. }) = companions.monitor.as_deref()
        && !tcp_ports().any(|port| port.name.as_deref() == Some(name))
    {
        undone.push((Field::spec("ports"), "scrape", *span));
    }
    if let Some(certificate) = &companions.certificate
        && service.namespace().is_empty()
    {
        undone.push((Field::metadata("namespace"), "tls.secret", certificate.secret.span));
    }
    if let Some(endpoints) = &companions.endpoints {
        let has_named_target =
            service.ports().iter().any(|port| matches!(port.target(), IntOrString::String(_)));
        let needs_pods = [
            ("selector", !service.selector().is_empty()),
            ("type", service.is_external_name()),
            ("externalTrafficPolicy", service.is_local()),
            ("internalTrafficPolicy", service.spec().internal_traffic_policy.as_deref() == Some("Local")),
            ("ports", has_named_target),
        ];
        for (key, _) in needs_pods.into_iter().filter(|&(_, is_set)| is_set) {
            undone.push((Field::spec(key), "endpoints", endpoints.by.span));
        }
    }
    // Companions name their Service, so it cannot leave its name to the server.
    if service.name().is_empty() {
        undone.push((Field::metadata("name"), "name", name));
    }
    undone
}
