//! A call from pods of the cluster: the name that they resolve, and the routes of a mesh.

use super::call::Scheme;
use super::outcome::{Backend, Doubt, Step, Trace, Verdict};

use super::routing::{NEAR_SHOWN, step_of};
use super::tracer::InCluster;
use crate::graph::attachment::namespace_of;
use crate::graph::gap::Gap;
use crate::graph::index::{Mark, Placed, PlacedManifest, PlacedService, Search, may_be_same_namespace};
use crate::graph::policies::{Party, PodPort};
use crate::graph::routes::Entrance;
use crate::graph::ways::MOST_ALIASES;
use crate::kube::kinds;
use crate::kube::{self, ServiceView};
use crate::text::quoted;

/// A workload, or a Service that stands for pods which are not among the inputs.
#[derive(Clone, Copy)]
pub struct Client<'a> {
    pub placed: Placed<'a>,
    /// As it was asked for, where the object states none.
    pub namespace: &'a str,
}

/// What cluster DNS makes of a host.
struct ServiceName<'h> {
    name: &'h str,
    namespace: &'h str,
    /// A pod's name stands before the Service's.
    is_of_pod: bool,
}

/// The Services that `host` may name for a client in `own`, in the order of its search path, and whether it can be
/// nothing else.
fn service_names<'h>(host: &'h str, own: &'h str) -> (Vec<ServiceName<'h>>, bool) {
    let qualified =
        [".svc", ".svc.cluster", ".svc.cluster.local"].iter().find_map(|end| host.strip_suffix(end));
    let named = |name, namespace, is_of_pod| ServiceName { name, namespace, is_of_pod };
    let names = match (&Vec::from_iter(qualified.unwrap_or(host).split('.'))[..], qualified) {
        ([name], None) => vec![named(*name, own, false)],
        ([first, second], None) => vec![named(*second, own, true), named(*first, *second, false)],
        ([name, namespace], _) => vec![named(*name, *namespace, false)],
        ([_, name, namespace], _) => vec![named(*name, *namespace, true)],
        _ => Vec::new(),
    };
    (names, qualified.is_some() || !host.contains(['.', ':']))
}

impl<'t, 'a> InCluster<'t, 'a> {
    pub(super) fn made_by(&self, client: Client<'a>) -> Vec<Trace> {
        let (object, host) = (client.placed.object, self.call.host.as_str());
        let callers = match (object.workload(), object.service()) {
            (Some(workload), _) => vec![Party::of(client.placed.with(workload))],
            (_, service) => {
                service.into_iter().flat_map(|own| self.graph.pods_behind(client.placed.with(own))).collect()
            }
        };
        let mut callers = Vec::from_iter(callers.into_iter().map(|one| one.or_in(client.namespace)));
        if callers.is_empty() {
            callers.push(Party::anywhere(&object.title(), client.placed.build));
        }
        let calling = self.called_by(callers);
        let (names, is_internal) = service_names(host, client.namespace);
        let resolved = names.iter().find_map(|name| self.resolve(client, name, is_internal));
        let is_namespace =
            |name: &&ServiceName| !name.is_of_pod && self.has_services_in(client, name.namespace);
        let traces = match (resolved, names.last().filter(|name| is_internal || is_namespace(name))) {
            (Some(service), _) => vec![calling.through_mesh(client, service)],
            (None, Some(name)) => vec![self.unresolved(client, name)],
            (None, None) => match self.entering().0 {
                traces if traces.is_empty() => vec![Trace::unknown(Doubt::Leaves(host.into()))],
                traces => traces,
            },
        };
        let step = Step::new(client.placed, object.origin.name_span, "the client");
        // The host may be a gateway's pods, on any port of theirs.
        let (beyond, port) = (
            [Party::anywhere(host, client.placed.build)],
            PodPort { target: None, protocol: self.call.protocol },
        );
        let start = |trace| {
            let trace =
                if resolved.is_some() { trace } else { calling.through_policies(&beyond, &port, trace) };
            self.after_lookup(&calling.callers[0], trace).after([step.clone()])
        };
        traces.into_iter().map(start).collect()
    }

    fn services_named(&self, client: Client, name: &str, namespace: &str) -> Vec<PlacedService<'a>> {
        let services = &self.graph.objects.services;
        services.nearest(client.placed.build, namespace, &[Mark::Name(name)], |service| self.has(service))
    }

    fn has_services_in(&self, client: Client, namespace: &str) -> bool {
        let mut found =
            self.graph.objects.services.find(Search::cluster(client.placed.build, namespace), &[]);
        found.any(|service| service.object.namespace() == namespace)
    }

    /// A Service with no namespace is taken to be in the client's. So `example.com` does not name one.
    fn resolve(&self, client: Client, name: &ServiceName, is_internal: bool) -> Option<PlacedService<'a>> {
        let mut found = self.services_named(client, name.name, name.namespace);
        found.retain(|service| {
            let namespace = service.object.namespace();
            let is_there = namespace == name.namespace
                || name.namespace == client.namespace
                || (client.namespace.is_empty() && is_internal);
            is_there && (!name.is_of_pod || service.service.is_headless())
        });
        found.first().copied()
    }

    /// An operator or a chart may supply the Service, so it is missing only with a sign of a mistake.
    fn unresolved(&self, client: Client, asked: &ServiceName) -> Trace {
        let (objects, id) = (&self.graph.objects, kube::id(asked.namespace, asked.name));
        let slips = objects.services.spelt_like(asked.name).into_iter();
        let slips = slips.flat_map(|name| self.services_named(client, name, asked.namespace));
        let meant = self.services_named(client, asked.name, "").into_iter().chain(slips).next();
        let unknown = Doubt::Gap(Gap::NotSeen(format!("Service {id}").into()));
        let Some(meant) = meant else { return Trace::unknown(unknown) };
        let (name, namespace) = (meant.object.name(), meant.object.namespace());
        let host = if namespace.is_empty() { name.into() } else { format!("{name}.{namespace}") };
        let noun = if asked.is_of_pod { "headless Service" } else { "Service" };
        let reason = format!("there is no {noun} {}; did you mean {}?", quoted(&id), quoted(&host));
        let is_open = objects.has_unseen(client.placed.build, asked.namespace)
            || (namespace.is_empty() && name == asked.name && !asked.is_of_pod);
        Trace {
            near: vec![Step::new(meant, meant.name_span(), host)],
            ..Trace::ending(Verdict::Stops(reason))
        }
        .doubting(is_open.then_some(unknown))
    }

    fn through_mesh(&self, client: Client, service: PlacedService<'a>) -> Trace {
        let direct = self.dial(service, self.call.port.into(), MOST_ALIASES);
        let is_for_service = |entrance: &&Entrance| {
            let (route, parent) = (entrance.route.placed, entrance.attachment.parent);
            let named = |name: &str, namespace: &str| {
                name == service.object.name() && may_be_same_namespace(namespace, service.object.namespace())
            };
            if parent.via.name.is_empty() {
                let host = entrance.stated_host.map_or("", |host| &host.text);
                let (names, is_internal) = service_names(host, route.object.namespace());
                is_internal && names.iter().any(|own| named(own.name, own.namespace))
            } else {
                named(&parent.via.name, namespace_of(route, &parent.via))
                    && parent.port.as_ref().is_none_or(|port| port.text == self.call.port.to_string())
            }
        };
        let own = self.entrances().filter(|entrance| entrance.is_mesh()).filter(is_for_service);
        // They are for the Service by any of its names.
        let own =
            Vec::from_iter(own.map(|entrance| Entrance { host: None, listeners: Vec::new(), ..*entrance }));
        let Some(first) = own.first().filter(|_| !direct.stops()) else { return direct };
        let (title, dialects) = (first.route.placed.title(), super::dialects::of(first, false));
        let Some((_, routed)) = self.route(&Vec::from_iter(&own), &dialects) else {
            let reason = format!("no rule of {title} takes it");
            let near = own.iter().take(NEAR_SHOWN).map(|one| step_of(one, ""));
            let is_http = self.call.scheme != Some(Scheme::Https);
            return if is_http && self.call.protocol == kube::Protocol::Tcp && first.path().is_some() {
                Trace { near: near.collect(), ..Trace::ending(Verdict::Stops(reason)) }
                    .doubting((!self.is_in_mesh(client)).then_some(Doubt::Mesh(title)))
            } else {
                direct
            };
        };
        let is_same = |backend: &Backend| direct.backends.iter().any(|own| own.service == backend.service);
        let changes_nothing =
            routed.is_answered() && !routed.backends.is_empty() && routed.backends.iter().all(is_same);
        routed.doubting((!changes_nothing && !self.is_in_mesh(client)).then_some(Doubt::Mesh(title)))
    }

    /// Whether labels show that Istio gives the client's pods a sidecar.
    fn is_in_mesh(&self, client: Client) -> bool {
        let from = client.placed.build;
        let namespaces = self.graph.objects.shared(&kinds::NAMESPACE, from, "", Mark::Name(client.namespace));
        let injects = |namespace: &PlacedManifest| {
            let label = |key| namespace.root.text_at(&["metadata", "labels", key]);
            label("istio-injection").map_or(label("istio.io/rev").is_some(), |value| value == "enabled")
        };
        match client.placed.object.labels().get("sidecar.istio.io/inject") {
            Some(stated) => stated == "true",
            None => namespaces.iter().any(injects),
        }
    }
}
