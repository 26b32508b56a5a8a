//! An object of any kind and from any source, with where it came from.

use std::sync::Arc;

use crate::ir::Gateway;
use crate::kube::kinds::{self, Kind, Manifest, Reference, Route, Written};
use crate::kube::workload::Workload;
use crate::kube::{self, ServiceView, StringMap};
use crate::rules::service::ServiceObject;
use crate::text::diagnostic::Ignored;
use crate::text::yaml::{Node, Text};
use crate::text::{Diagnostic, Span};

pub struct Object {
    pub key: ObjectKey,
    pub body: Body,
    pub origin: Origin,
    /// What it says about Services.
    pub references: Vec<Reference>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ObjectKey {
    pub kind: &'static Kind,
    /// Empty if it states none.
    pub namespace: Text,
    pub name: Text,
}

pub enum Body {
    Service(Box<ServiceObject>),
    Workload(Box<Workload>),
    Manifest(Manifest),
}

#[derive(Clone, Default)]
pub struct Origin {
    /// Its first key, or its component's.
    pub start: Span,
    pub name_span: Span,
    /// The `ignore` of its component.
    pub ignored: Option<Ignored>,
    /// For a route of a spec, the entry of `gateways` that it goes through. Two with one class can differ in reach.
    pub gateway: Option<Arc<Gateway>>,
    /// Something that `render` could not evaluate may have changed it.
    pub is_uncertain: bool,
    /// What it was called before a kustomization renamed it, from the first on. For a Service, a move counts too.
    pub former: Vec<FormerName>,
}

#[derive(Clone, Debug)]
pub struct FormerName {
    pub name: Text,
    pub namespace: Text,
    /// The `namePrefix`, `nameSuffix`, `namespace` or patch that ended it.
    pub changed_at: Span,
}

impl Object {
    /// `origin` needs no spans: those are the object's.
    pub fn of_service(object: ServiceObject, origin: Origin) -> Self {
        let service = &object.service;
        let alias = service.spec().external_name.as_deref().filter(|_| service.is_external_name());
        let alias = alias.map(|host| Written {
            text: host.into(),
            span: object.locate(&kube::Field::spec("externalName")),
        });
        Self {
            key: ObjectKey {
                kind: &kinds::SERVICE,
                namespace: service.namespace().into(),
                name: service.name().into(),
            },
            origin: Origin {
                start: object.start(),
                name_span: object.name_span(),
                ignored: object.ignored().cloned(),
                ..origin
            },
            references: alias.and_then(Reference::of_alias).into_iter().collect(),
            body: Body::Service(Box::new(object)),
        }
    }

    /// Like [`Object::of_service`], for any other kind.
    pub fn read(kind: &'static Kind, root: Node, origin: Origin) -> Self {
        let mut references = Vec::new();
        let manifest = Manifest::read(kind, root, &mut references);
        Self {
            key: ObjectKey { kind, namespace: manifest.namespace().into(), name: manifest.name().into() },
            origin: Origin { start: manifest.root.span, name_span: manifest.name_span(), ..origin },
            body: match Workload::read(&manifest.root) {
                Some(workload) => Body::Workload(Box::new(workload)),
                None => Body::Manifest(manifest),
            },
            references,
        }
    }

    /// A workload of which a template shows only the start.
    pub fn read_start(root: &Node) -> Option<Self> {
        let body = Body::Workload(Box::new(Workload::read_start(root)?));
        Some(Self {
            body,
            references: Vec::new(),
            ..Self::read(Kind::of(root)?, root.clone(), Origin::default())
        })
    }

    pub fn is(&self, kind: &Kind) -> bool {
        self.key.kind == kind
    }

    pub fn name(&self) -> &str {
        &self.key.name
    }

    /// Empty if it states none.
    pub fn namespace(&self) -> &str {
        &self.key.namespace
    }

    pub fn service(&self) -> Option<&ServiceObject> {
        if let Body::Service(service) = &self.body { Some(service) } else { None }
    }

    pub fn workload(&self) -> Option<&Workload> {
        if let Body::Workload(workload) = &self.body { Some(workload) } else { None }
    }

    pub fn manifest(&self) -> Option<&Manifest> {
        if let Body::Manifest(manifest) = &self.body { Some(manifest) } else { None }
    }

    pub fn route(&self) -> Option<&Route> {
        self.manifest()?.route.as_deref()
    }

    /// The labels that selectors find it by: a Service's own, or those of a workload's pods.
    pub fn labels(&self) -> &StringMap {
        static NONE: StringMap = StringMap::new();
        match &self.body {
            Body::Service(object) => object.service.labels(),
            Body::Workload(workload) => &workload.pod_labels,
            Body::Manifest(_) => &NONE,
        }
    }

    /// `Deployment web`.
    pub fn title(&self) -> String {
        format!("{} {}", self.kind_name(), self.name())
    }

    /// `Deployment/web`.
    pub fn id(&self) -> String {
        format!("{}/{}", self.kind_name(), self.name())
    }

    fn kind_name(&self) -> &str {
        self.manifest().map_or(self.key.kind.name, Manifest::kind_name)
    }

    /// `shop/web`, or `web` if it states no namespace.
    pub fn qualified_name(&self) -> String {
        kube::id(self.namespace(), self.name())
    }

    /// Says that the diagnostic is on this object.
    pub fn report(&self, diagnostic: Diagnostic) -> Diagnostic {
        let mut diagnostic = diagnostic.in_object(self.origin.start).ignoring(self.origin.ignored.as_ref());
        diagnostic.context_mut().object = Some(self.id());
        diagnostic
    }
}
