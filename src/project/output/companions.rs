//! The fields of each companion, named straight from the IR.
//!
//! Defaults within lists are spelt out. `kubectl apply` compares such a list as a whole, and would find a change
//! each time if the server had added to it.

use std::net::IpAddr;

use compact_str::format_compact;

use super::owner::{Head, Owner, Pair, write_pairs};
use super::writer::{Nodes, Scalar, Slot, Writer};
use super::{patch, routes};
use crate::deploy::object::{Object, Origin};
use crate::ir::{Certificate, Companions, Component, Monitor, MonitoredPort, Spanned, Stated};
use crate::kube::address::Family;
use crate::kube::kinds::Kind;
use crate::kube::{IntOrString, PortView, ServiceView, Version, text};
use crate::rules::service::ServiceObject;
use crate::text::{Diagnostic, Span};

/// Writes the companions of a Service, if it has any.
#[inline]
pub fn write(out: &mut impl Writer, object: &ServiceObject) {
    if let Some(component) = object.component()
        && let Some(companions) = &component.companions
    {
        write_all(out, Owner { service: &object.service, component }, companions);
    }
}

/// The companions of a Service as trees, with each value at the place in the spec that gave it.
pub fn objects(object: &ServiceObject) -> Vec<Object> {
    let mut nodes = Nodes::default();
    write(&mut nodes, object);
    let read = |root| {
        let origin = Origin { ignored: object.ignored().cloned(), ..Origin::default() };
        Some(Object::read(Kind::of(&root)?, root, origin))
    };
    let mut objects = Vec::from_iter(nodes.roots.into_iter().filter_map(read));
    let routes = objects.iter_mut().filter(|one| one.route().is_some());
    for (route, stated) in routes.zip(object.companions().into_iter().flat_map(|all| &all.routes)) {
        route.origin.gateway = Some(stated.gateway.clone());
    }
    objects
}

/// What the patches of the companions undo, and what the API server would refuse after them.
pub fn check_patches(object: &ServiceObject, component: &Component, version: Version) -> Vec<Diagnostic> {
    let (owner, mut found) = (Owner { service: &object.service, component }, Vec::new());
    let Some(companions) = &component.companions else { return found };
    for route in &companions.routes {
        if let Some(written) = &route.handling().patch {
            // All of a route's `spec` says who may reach what.
            let (before, annotations) = (routes::unpatched(&owner, route), &route.lowered().annotations);
            found.extend(patch::check(&before, written, &["spec"], annotations, version));
        }
    }
    if let Some(monitor @ Monitor { patch: Some(written), .. }) = companions.monitor.as_deref() {
        let before = Nodes::one(|nodes| owner.monitor(nodes, monitor));
        found.extend(patch::check(&before, written, &["spec", "selector"], &[], version));
    }
    found
}

#[inline(never)]
fn write_all(out: &mut impl Writer, owner: Owner, companions: &Companions) {
    for object in &companions.routes {
        routes::write(out, &owner, object);
    }
    if let Some(monitor) = &companions.monitor {
        match &monitor.patch {
            None => owner.monitor(out, monitor),
            Some(written) => {
                out.tree(patch::apply(&Nodes::one(|nodes| owner.monitor(nodes, monitor)), written))
            }
        }
    }
    if let Some(certificate) = &companions.certificate {
        owner.certificate(out, certificate);
    }
    if let Some(endpoints) = &companions.endpoints {
        for family in Family::BOTH {
            owner.endpoint_slice(out, endpoints, family);
        }
    }
    for policy in &companions.policies {
        super::policies::write(out, &owner, policy);
    }
}

impl Owner<'_> {
    fn monitor(&self, out: &mut impl Writer, monitor: &Monitor) {
        let (name, span) = (self.service.name(), monitor.span);
        let (own_name, named_at) = monitor.name.as_ref().map_or((name, span), |own| (&own.value, own.span));
        let mut head = Head::new("monitoring.coreos.com/v1", "ServiceMonitor", own_name, named_at);
        let mut selector = Vec::from_iter(Pair::all(&monitor.selector));
        if selector.is_empty() {
            selector.push(Pair::new(Monitor::LABEL, name, span));
        }
        head.labels.extend(Pair::all(&monitor.labels));
        self.object(out, head, |out| {
            out.map("spec", span, |out| {
                out.map("selector", span, |out| {
                    write_pairs(out, "matchLabels", selector);
                });
                out.list("endpoints", span, |out| {
                    out.item(span, |out| {
                        match &monitor.port {
                            MonitoredPort::Service(name) => out.text("port", name, span),
                            MonitoredPort::Pod(number) => out.number("targetPort", *number, span),
                        }
                        let (path, interval) = (monitor.path.as_deref(), monitor.interval.as_deref());
                        for (field, value) in
                            [("path", path), ("scheme", monitor.scheme), ("interval", interval)]
                        {
                            if let Some(value) = value {
                                out.text(field, value, span);
                            }
                        }
                    });
                });
            });
        });
    }

    fn certificate(&self, out: &mut impl Writer, Certificate { secret, issuer }: &Certificate) {
        let (name, namespace, span) = (self.service.name(), self.service.namespace(), secret.span);
        let in_cluster = [format!("{name}.{namespace}.svc"), format!("{name}.{namespace}.svc.cluster.local")];
        let mut dns_names = vec![name.to_owned(), format!("{name}.{namespace}")];
        dns_names.extend(in_cluster.clone());
        if self.service.is_headless() {
            // Each pod has a name of its own beneath the Service's.
            dns_names.extend(in_cluster.map(|name| format!("*.{name}")));
        }
        self.object(out, Head::new("cert-manager.io/v1", "Certificate", name, span), |out| {
            out.map("spec", span, |out| {
                out.text("secretName", &secret.value, span);
                out.list("dnsNames", span, |out| dns_names.iter().for_each(|name| out.text_item(name, span)));
                out.map("issuerRef", issuer.name.span, |out| {
                    out.text(
                        "kind",
                        if issuer.is_cluster_wide { "ClusterIssuer" } else { "Issuer" },
                        issuer.name.span,
                    );
                    out.text("name", &issuer.name.value, issuer.name.span);
                });
            });
        });
    }

    fn endpoint_slice(&self, out: &mut impl Writer, all: &Stated<Vec<Spanned<IpAddr>>>, family: Family) {
        let addresses =
            Vec::from_iter(all.value.iter().filter(|address| Family::of(address.value) == family));
        if addresses.is_empty() {
            return;
        }
        let span = all.by.span;
        let name = format_compact!("{}-{}", self.service.name(), family.name().to_lowercase());
        let mut head = Head::new("discovery.k8s.io/v1", "EndpointSlice", &name, span);
        head.labels.push(Pair::new(
            "kubernetes.io/service-name",
            self.service.name(),
            self.component.name.span,
        ));
        head.labels.push(Pair::new("endpointslice.kubernetes.io/managed-by", "render.dev", span));
        self.object(out, head, |out| {
            out.text("addressType", family.name(), span);
            if !self.service.ports().is_empty() {
                out.list("ports", span, |out| self.endpoint_ports(out, span));
            }
            out.list("endpoints", span, |out| {
                // kube-proxy reads only the first address of an endpoint, and Traefik only those that say `ready`.
                for Spanned { value, span } in addresses {
                    out.item(*span, |out| {
                        out.list("addresses", *span, |out| out.text_item(&value.to_string(), *span));
                        out.map("conditions", *span, |out| {
                            out.scalar(Slot::Field("ready"), Scalar::Literal("true"), *span);
                        });
                    });
                }
            });
        });
    }

    fn endpoint_ports(&self, out: &mut impl Writer, span: Span) {
        for port in self.service.ports() {
            // A named target has been refused.
            let number = if let IntOrString::Int(number) = port.target() { number } else { port.port };
            out.item(span, |out| {
                out.text("name", text(&port.name), span);
                out.number("port", number, span);
                out.text("protocol", port.written_protocol(), span);
                if let Some(protocol) = &port.app_protocol {
                    out.text("appProtocol", protocol, span);
                }
            });
        }
    }
}
