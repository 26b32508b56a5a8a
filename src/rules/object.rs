//! Objects together with the text that they came from: what specs and manifests both become.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::ir::{Companions, Component, Exposure, Gateway, PerPod, Scheme};
use crate::kube::kinds::{self, Kind, Object};
use crate::kube::workload::Workload;
use crate::kube::{Field, FieldProblem, Service, ServiceView, StringMap};
use crate::platform::{Platforms, node_ports};
use crate::spec::lower::Origins;
use crate::text::diagnostic::Ignored;
use crate::text::yaml::{Node, Text, Value};
use crate::text::{Diagnostic, Span};

/// The objects of one build, of the kinds that `render` looks at.
#[derive(Default)]
pub struct Objects {
    pub services: Vec<ServiceObject>,
    pub workloads: Vec<Workload>,
    pub others: Vec<Object>,
    /// What its Services were called before a kustomization renamed or moved them.
    pub former_names: Vec<FormerName>,
    /// Services in files that lie beside a kustomization of the build, and that none lists.
    pub unlisted: Vec<UnlistedService>,
    /// The kind, namespace and name of each object that something unevaluated may have changed.
    pub uncertain: HashSet<(&'static str, Text, Text)>,
    /// Whether one of those is a Service, which is then missing from `services`.
    pub has_uncertain_service: bool,
    /// The `gateways` of its spec.
    pub gateways: Vec<Arc<Gateway>>,
    /// The gateway of each route that its spec gives, by the route's kind, namespace and name.
    pub route_gateways: HashMap<(&'static str, Text, Text), Arc<Gateway>>,
}

#[derive(Clone, Debug)]
pub struct FormerName {
    pub name: Text,
    pub namespace: Text,
    /// The `namePrefix`, `nameSuffix`, `namespace` or patch that ended it.
    pub changed_at: Span,
    /// The Service's name and namespace in the build.
    pub new_name: Text,
    pub new_namespace: Text,
}

#[derive(Clone, Debug)]
pub struct UnlistedService {
    pub name: Text,
    pub name_span: Span,
}

impl Objects {
    pub fn is_empty(&self) -> bool {
        self.services.is_empty() && !self.has_related()
    }

    /// Whether it holds anything that a Service is matched with.
    pub fn has_related(&self) -> bool {
        !self.workloads.is_empty() || !self.others.is_empty()
    }

    pub fn of_kind(&self, kind: &'static Kind) -> impl Iterator<Item = &Object> {
        self.others.iter().filter(move |object| object.is(kind))
    }

    pub fn append(&mut self, other: Objects) {
        self.services.extend(other.services);
        self.workloads.extend(other.workloads);
        self.others.extend(other.others);
        self.former_names.extend(other.former_names);
        self.unlisted.extend(other.unlisted);
        self.uncertain.extend(other.uncertain);
        self.has_uncertain_service |= other.has_uncertain_service;
        self.gateways.extend(other.gateways);
        self.route_gateways.extend(other.route_gateways);
    }

    /// The gateway that a route of a spec goes through. Two gateways with one class can differ in reach.
    pub fn gateway_of(&self, route: &(impl Identity + ?Sized)) -> Option<&Arc<Gateway>> {
        self.route_gateways.get(&(route.kind().name, route.namespace().into(), route.name().into()))
    }

    pub fn mark_uncertain(&mut self, kind: &Kind, namespace: &str, name: &str) {
        self.uncertain.insert((kind.name, namespace.into(), name.into()));
        self.has_uncertain_service |= *kind == kinds::SERVICE;
    }

    pub fn is_uncertain(&self, object: &(impl Identity + ?Sized)) -> bool {
        !self.uncertain.is_empty()
            && self.uncertain.contains(&(object.kind().name, object.namespace().into(), object.name().into()))
    }
}

#[derive(Debug)]
pub enum Origin {
    Manifest(Node),
    Component(Origins),
}

#[derive(Debug)]
pub struct ServiceObject {
    pub service: Service,
    pub origin: Origin,
    pub platforms: Platforms,
    /// On the first Service of a `perPod` component.
    pub per_pod: Option<Box<PerPod>>,
}

impl ServiceObject {
    pub fn locate(&self, field: &Field) -> Span {
        match &self.origin {
            Origin::Manifest(root) => field.follow(root).0,
            Origin::Component(origins) => origins.locate(field),
        }
    }

    /// It comes from a spec that does not say whether its load balancer gets node ports.
    pub fn leaves_node_ports_to_render(&self) -> bool {
        matches!(&self.origin, Origin::Component(origins) if !node_ports::are_stated(&origins.component))
    }

    pub fn name_span(&self) -> Span {
        match &self.origin {
            Origin::Manifest(root) => root.at(&["metadata", "name"]).unwrap_or(root).span,
            Origin::Component(origins) => origins.name_span(),
        }
    }

    /// Frees all that tells where its fields were written, but for the place of its name.
    pub fn without_origin(self) -> Self {
        Self { origin: Origin::Manifest(Node::new(self.name_span(), Value::Absent)), ..self }
    }

    /// Its first key, or its component's.
    pub fn start(&self) -> Span {
        match &self.origin {
            Origin::Manifest(root) => root.span,
            Origin::Component(origins) => origins.component.span,
        }
    }

    pub fn component(&self) -> Option<&Component> {
        match &self.origin {
            Origin::Manifest(_) => None,
            Origin::Component(origins) => Some(&origins.component),
        }
    }

    pub fn companions(&self) -> Option<&Arc<Companions>> {
        self.component()?.companions.as_ref()
    }

    pub fn is_from_spec(&self) -> bool {
        matches!(self.origin, Origin::Component(_))
    }

    /// Its component's `ignore`, if that names any warning.
    pub fn ignored(&self) -> Option<&Ignored> {
        Some(&self.component()?.ignore).filter(|rules| !rules.is_empty())
    }

    /// What its component says with `expose: private` or `public`.
    pub fn stated_scheme(&self) -> Option<Scheme> {
        let Origin::Component(origins) = &self.origin else { return None };
        let Exposure::LoadBalancer(balancer) = &origins.component.exposure else { return None };
        balancer.scheme.as_ref().map(|scheme| scheme.value)
    }

    /// Says that the diagnostic is about this Service.
    pub fn report(&self, diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.about(self.service.id()).in_object(self.start()).ignoring(self.ignored())
    }

    /// Maps a problem's fields back to the text.
    pub fn explain(&self, found: FieldProblem) -> Diagnostic {
        let FieldProblem { mut problem, field, other, spec_help } = found;
        if let Some(help) = spec_help
            && self.is_from_spec()
        {
            problem.help = help;
        }
        let span = self.locate(&field);
        let other =
            other.map(|(field, label)| (self.locate(&field), label)).filter(|(place, _)| *place != span);
        let mut diagnostic = problem.at(span).in_field(field);
        diagnostic.other = other;
        self.report(diagnostic)
    }
}

/// What every object has, whatever it was read into.
pub trait Identity: Sync {
    fn kind(&self) -> &'static Kind;
    fn name(&self) -> &str;
    /// Empty if it states none.
    fn namespace(&self) -> &str;
    fn name_span(&self) -> Span;
    /// Its first key, or its component's.
    fn start(&self) -> Span;

    /// The labels that selectors find it by: a Service's own, or those of a workload's pods.
    fn labels(&self) -> &StringMap {
        static NONE: StringMap = StringMap::new();
        &NONE
    }

    /// `Deployment web`.
    fn title(&self) -> String {
        format!("{} {}", self.kind().name, self.name())
    }

    /// `Deployment/web`.
    fn id(&self) -> String {
        format!("{}/{}", self.kind().name, self.name())
    }
}

impl Identity for ServiceObject {
    fn kind(&self) -> &'static Kind {
        &kinds::SERVICE
    }

    fn name(&self) -> &str {
        self.service.name()
    }

    fn namespace(&self) -> &str {
        self.service.namespace()
    }

    fn name_span(&self) -> Span {
        self.name_span()
    }

    fn labels(&self) -> &StringMap {
        self.service.labels()
    }

    fn start(&self) -> Span {
        self.start()
    }
}

impl Identity for Workload {
    fn kind(&self) -> &'static Kind {
        self.kind
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn namespace(&self) -> &str {
        &self.namespace
    }

    fn name_span(&self) -> Span {
        self.name_span
    }

    fn labels(&self) -> &StringMap {
        &self.pod_labels
    }

    fn start(&self) -> Span {
        self.start
    }
}

impl Identity for Object {
    fn kind(&self) -> &'static Kind {
        self.kind
    }

    fn name(&self) -> &str {
        self.name()
    }

    fn namespace(&self) -> &str {
        self.namespace()
    }

    fn name_span(&self) -> Span {
        self.name_span()
    }

    fn start(&self) -> Span {
        self.root.span
    }
}
