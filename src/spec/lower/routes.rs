//! Writes each route for its controller, and gives the Service what that controller needs of a backend.

use std::sync::Arc;

use foldhash::HashSet;

use super::demands::INTENT_CONTRADICTED;
use crate::ir::{Component, Issuer, RouteAnnotation, RouteObject, Setting, Spanned};
use crate::kube::kinds::CLASS_ANNOTATION;
use crate::kube::{PortView, Protocol, Service};
use crate::platform::gateways::plan;
use crate::platform::gateways::writing::{Planned, Undone, Writing};
use crate::text::{Diagnostic, quoted};

pub fn lower(component: &mut Component, service: &mut Service, diagnostics: &mut Vec<Diagnostic>) {
    let mut changes = Vec::new();
    for (position, object) in component.companions.iter().flat_map(|all| &all.routes).enumerate() {
        let mut planned = plan(object, component);
        name_class_and_issuer(object, &mut planned);
        fit_service(&planned, service);
        diagnostics
            .extend(planned.diagnostics.into_iter().chain(planned.undone.into_iter().map(contradiction)));
        if planned.lowered.is_some() {
            changes.push((position, planned.lowered, planned.twins));
        }
    }
    if changes.is_empty() {
        return;
    }
    // Nothing else holds the companions until the Service is checked.
    let Some(companions) = component.companions.as_mut().and_then(Arc::get_mut) else { return };
    // What belongs to a port, such as its BackendTLSPolicy, is asked for by each route to it.
    let mut written = HashSet::default();
    for (position, mut lowered, twins) in changes {
        if let Some(lowered) = &mut lowered {
            lowered
                .beside
                .retain(|one| written.insert((one.kind, one.name.value.clone(), one.spec.to_string())));
        }
        companions.routes[position].lowered = lowered;
        companions.routes.extend(twins);
    }
}

/// What any Ingress needs, whatever its controller.
fn name_class_and_issuer(object: &RouteObject, planned: &mut Planned) {
    let Some(class) = object.gateway.class() else { return };
    let mut require = |by: Setting, key: &str, wanted: Option<&str>, is_written: bool| {
        if let Some(raw) = object.raw_annotation(key).filter(|raw| Some(raw.value) != wanted) {
            let value = Spanned::new(raw.value.into(), raw.span);
            planned.undone.push(Undone { by, key: key.into(), value, instead: None });
        }
        if let Some(value) = wanted.filter(|_| is_written) {
            let annotation = RouteAnnotation { key: key.into(), value: value.into(), by, is_demanded: true };
            planned.lowered.get_or_insert_default().annotations.push(annotation);
        }
    };
    let is_read = Writing::of(object.gateway.controller).reads_class_annotation;
    require(Setting { name: "ingress", span: class.span }, CLASS_ANNOTATION, Some(&class.value), is_read);
    if let Some(issuer) = object.issuer() {
        for key in [Issuer::CLUSTER_ANNOTATION, Issuer::ANNOTATION] {
            let wanted = (key == issuer.annotation()).then_some(issuer.name.value.as_str());
            require(Setting { name: "issuer", span: issuer.name.span }, key, wanted, true);
        }
    }
}

fn fit_service(planned: &Planned, service: &mut Service) {
    for (key, value) in &planned.service_annotations {
        service
            .metadata
            .annotations
            .get_or_insert_default()
            .entry((*key).into())
            .or_insert_with(|| value.clone());
    }
    if planned.h2c_ports.is_empty() {
        return;
    }
    let ports = service.spec.iter_mut().flat_map(|spec| &mut spec.ports).flatten();
    for port in
        ports.filter(|port| port.protocol() == Protocol::Tcp && planned.h2c_ports.contains(&port.port))
    {
        port.app_protocol.get_or_insert_with(|| "kubernetes.io/h2c".into());
    }
}

fn contradiction(Undone { by, key, value, instead }: Undone) -> Diagnostic {
    let message = format!("{} set to {} undoes `{}`", quoted(&key), quoted(&value.value), by.name);
    let help = format!(
        "remove it, so that `{}` holds{}",
        by.name,
        instead.map_or(String::new(), |or| format!("; {or}"))
    );
    INTENT_CONTRADICTED.says(message, help).at(value.span).beside(by.span, "the intent")
}
