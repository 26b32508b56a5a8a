//! The fields of each companion, named straight from the IR.
//!
//! Defaults within lists are spelt out. `kubectl apply` compares such a list as a whole, and would find a change
//! each time if the server had added to it.

use std::net::IpAddr;

use compact_str::format_compact;

use super::writer::{Nodes, Scalar, Slot, Writer};
use crate::deploy::object::{Object, Origin};
use crate::ir::{
    Certificate, Companions, Component, Gateway, GatewayKind, IngressTls, Monitor, MonitoredPort, Pairs,
    Route, RouteObject, Spanned, Stated,
};
use crate::kube::address::Family;
use crate::kube::kinds::Kind;
use crate::kube::{IntOrString, PortView, Service, ServiceView, text};
use crate::rules::service::ServiceObject;
use crate::text::Span;
use crate::text::yaml::Text;

/// GKE's controller reads only the annotation, not `ingressClassName`.
const CLASSES_BY_ANNOTATION: [&str; 2] = ["gce", "gce-internal"];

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

#[inline(never)]
fn write_all(out: &mut impl Writer, owner: Owner, companions: &Companions) {
    for object in &companions.routes {
        match &object.gateway.kind {
            GatewayKind::Ingress { class, tls } => owner.ingress(out, object, class, tls.as_ref()),
            GatewayKind::Gateway { namespace, name, listener } => {
                owner.http_route(out, object, namespace.as_deref(), name, listener.as_ref());
            }
        }
    }
    if let Some(monitor) = &companions.monitor {
        owner.monitor(out, monitor);
    }
    if let Some(certificate) = &companions.certificate {
        owner.certificate(out, certificate);
    }
    if let Some(endpoints) = &companions.endpoints {
        for family in Family::BOTH {
            owner.endpoint_slice(out, endpoints, family);
        }
    }
}

/// A label or an annotation.
struct Pair<'a> {
    key: &'a str,
    key_span: Span,
    value: &'a str,
    span: Span,
}

impl<'a> Pair<'a> {
    fn new(key: &'a str, value: &'a str, span: Span) -> Self {
        Self { key, key_span: span, value, span }
    }

    fn all(pairs: &'a Pairs) -> impl Iterator<Item = Self> {
        pairs.entries().iter().map(|entry| Self {
            key_span: entry.key_span,
            ..Self::new(&entry.key, entry.value.text().unwrap_or_default(), entry.value.span)
        })
    }
}

/// Writes them sorted. Of several with one key, the first counts.
fn write_pairs(out: &mut impl Writer, field: &'static str, mut pairs: Vec<Pair>) {
    pairs.sort_by_key(|pair| pair.key);
    pairs.dedup_by_key(|pair| pair.key);
    let Some(first) = pairs.first() else { return };
    out.map(field, first.key_span, |out| {
        for pair in &pairs {
            out.scalar(Slot::Key(pair.key, pair.key_span), Scalar::Text(pair.value), pair.span);
        }
    });
}

/// All of an object that comes before its content.
struct Head<'a> {
    api_version: &'static str,
    kind: &'static str,
    name: Spanned<&'a str>,
    /// These lie over the Service's.
    labels: Vec<Pair<'a>>,
    annotations: Vec<Pair<'a>>,
}

impl<'a> Head<'a> {
    fn new(api_version: &'static str, kind: &'static str, name: &'a str, span: Span) -> Self {
        Self {
            api_version,
            kind,
            name: Spanned::new(name, span),
            labels: Vec::new(),
            annotations: Vec::new(),
        }
    }

    fn of_route(api_version: &'static str, object: &'a RouteObject) -> Self {
        Self {
            labels: Pair::all(&object.labels).chain(Pair::all(&object.gateway.labels)).collect(),
            annotations: Pair::all(&object.annotations)
                .chain(Pair::all(&object.gateway.annotations))
                .collect(),
            ..Self::new(api_version, object.kind_name(), &object.name.value, object.name.span)
        }
    }
}

/// The Service that the companions follow.
struct Owner<'a> {
    service: &'a Service,
    component: &'a Component,
}

impl<'a> Owner<'a> {
    fn object<W: Writer>(&self, out: &mut W, head: Head<'a>, content: impl FnOnce(&mut W)) {
        let Head { api_version, kind, name, mut labels, annotations } = head;
        let start = self.component.span;
        labels.extend(self.service.labels().iter().map(|(key, value)| Pair::new(key, value, start)));
        out.object(start, |out| {
            out.text("apiVersion", api_version, name.span);
            out.text("kind", kind, name.span);
            out.map("metadata", name.span, |out| {
                out.text("name", name.value, name.span);
                if !self.service.namespace().is_empty() {
                    let span = self.component.namespace.as_ref().map_or(start, |namespace| namespace.span);
                    out.text("namespace", self.service.namespace(), span);
                }
                write_pairs(out, "labels", labels);
                write_pairs(out, "annotations", annotations);
            });
            content(out);
        });
    }

    fn ingress(
        &self,
        out: &mut impl Writer,
        object: &RouteObject,
        class: &Spanned<Text>,
        tls: Option<&IngressTls>,
    ) {
        let mut head = Head::of_route("networking.k8s.io/v1", object);
        let span = object.name.span;
        if CLASSES_BY_ANNOTATION.contains(&class.value.as_str()) {
            head.annotations.push(Pair::new(Gateway::CLASS_ANNOTATION, &class.value, class.span));
        }
        let secret = match tls {
            None => None,
            Some(IngressTls::Secret(secret)) => Some(secret.clone()),
            Some(IngressTls::Issuer(issuer)) => {
                head.annotations.push(Pair::new(issuer.annotation(), &issuer.name.value, issuer.name.span));
                object.issued_secret().map(|secret| Spanned::new(secret, issuer.name.span))
            }
        };
        self.object(out, head, |out| {
            out.map("spec", span, |out| {
                out.text("ingressClassName", &class.value, class.span);
                if let Some(secret) = secret {
                    out.list("tls", secret.span, |out| {
                        out.item(secret.span, |out| {
                            write_hosts(out, "hosts", object);
                            out.text("secretName", &secret.value, secret.span);
                        });
                    });
                }
                out.list("rules", span, |out| {
                    object.by_host().for_each(|routes| self.ingress_rule(out, routes))
                });
            });
        });
    }

    /// `routes` are those of one host.
    fn ingress_rule(&self, out: &mut impl Writer, routes: &[Route]) {
        let host = &routes[0].host;
        out.item(host.span, |out| {
            out.text("host", &host.value, host.span);
            out.map("http", host.span, |out| {
                out.list("paths", host.span, |out| {
                    routes.iter().for_each(|route| self.ingress_path(out, route))
                });
            });
        });
    }

    fn ingress_path(&self, out: &mut impl Writer, Route { path, is_exact, port, .. }: &Route) {
        out.item(path.span, |out| {
            out.text("path", &path.value, path.span);
            out.text("pathType", if *is_exact { "Exact" } else { "Prefix" }, path.span);
            out.map("backend", port.span, |out| {
                out.map("service", port.span, |out| {
                    out.text("name", self.service.name(), self.component.name.span);
                    out.map("port", port.span, |out| out.number("number", port.value, port.span));
                });
            });
        });
    }

    fn http_route(
        &self,
        out: &mut impl Writer,
        object: &RouteObject,
        namespace: Option<&str>,
        gateway: &Spanned<Text>,
        listener: Option<&Spanned<Text>>,
    ) {
        let span = object.name.span;
        self.object(out, Head::of_route("gateway.networking.k8s.io/v1", object), |out| {
            out.map("spec", span, |out| {
                out.list("parentRefs", gateway.span, |out| {
                    out.item(gateway.span, |out| {
                        out.text("group", "gateway.networking.k8s.io", gateway.span);
                        out.text("kind", "Gateway", gateway.span);
                        out.text("name", &gateway.value, gateway.span);
                        if let Some(namespace) = namespace {
                            out.text("namespace", namespace, gateway.span);
                        }
                        if let Some(listener) = listener {
                            out.text("sectionName", &listener.value, listener.span);
                        }
                    });
                });
                write_hosts(out, "hostnames", object);
                let rules = object.by_host().next().unwrap_or_default();
                out.list("rules", span, |out| {
                    rules.iter().for_each(|route| self.http_route_rule(out, route))
                });
            });
        });
    }

    fn http_route_rule(&self, out: &mut impl Writer, Route { path, is_exact, port, .. }: &Route) {
        out.item(path.span, |out| {
            out.list("matches", path.span, |out| {
                out.item(path.span, |out| {
                    out.map("path", path.span, |out| {
                        out.text("type", if *is_exact { "Exact" } else { "PathPrefix" }, path.span);
                        out.text("value", &path.value, path.span);
                    });
                });
            });
            out.list("backendRefs", port.span, |out| {
                out.item(port.span, |out| {
                    out.text("group", "", port.span);
                    out.text("kind", "Service", port.span);
                    out.text("name", self.service.name(), self.component.name.span);
                    out.number("port", port.value, port.span);
                    out.number("weight", 1, port.span);
                });
            });
        });
    }

    fn monitor(&self, out: &mut impl Writer, monitor: &Monitor) {
        let (name, span) = (self.service.name(), monitor.span);
        let mut head = Head::new("monitoring.coreos.com/v1", "ServiceMonitor", name, span);
        head.labels.extend(Pair::all(&monitor.labels));
        self.object(out, head, |out| {
            out.map("spec", span, |out| {
                out.map("selector", span, |out| {
                    write_pairs(out, "matchLabels", vec![Pair::new(Monitor::LABEL, name, span)]);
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

fn write_hosts(out: &mut impl Writer, field: &'static str, object: &RouteObject) {
    out.list(field, object.routes[0].host.span, |out| {
        object.by_host().for_each(|routes| out.text_item(&routes[0].host.value, routes[0].host.span));
    });
}
