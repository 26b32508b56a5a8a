//! A Service together with the text that it came from: what specs and manifests both become.

use std::sync::Arc;

use crate::ir::{Companions, Component, Exposure, PerPod, Scheme};
use crate::kube::{Field, FieldProblem, Service, ServiceView};
use crate::platform::reach::{Exposed, Known};
use crate::platform::{Platform, Platforms, node_ports};
use crate::spec::lower::Origins;
use crate::text::diagnostic::Ignored;
use crate::text::yaml::{Node, Value};
use crate::text::{Diagnostic, Span};

/// Where a Service's fields are written.
#[derive(Debug)]
pub enum Definition {
    /// With the `ignore` of the component that it was generated from, if it was.
    Manifest(Node, Option<Ignored>),
    Component(Origins),
}

#[derive(Debug)]
pub struct ServiceObject {
    pub service: Service,
    pub definition: Definition,
    pub platforms: Platforms,
    /// On the first Service of a `perPod` component.
    pub per_pod: Option<Box<PerPod>>,
}

impl ServiceObject {
    pub fn locate(&self, field: &Field) -> Span {
        match &self.definition {
            Definition::Manifest(root, _) => field.follow(root).0,
            Definition::Component(origins) => origins.locate(field),
        }
    }

    pub fn name_span(&self) -> Span {
        match &self.definition {
            Definition::Manifest(root, _) => root.at(&["metadata", "name"]).unwrap_or(root).span,
            Definition::Component(origins) => origins.name_span(),
        }
    }

    /// Frees all that tells where its fields were written, but for the place of its name.
    pub fn without_definition(self) -> Self {
        Self { definition: Definition::Manifest(Node::new(self.name_span(), Value::Absent), None), ..self }
    }

    /// Its first key, or its component's.
    pub fn start(&self) -> Span {
        match &self.definition {
            Definition::Manifest(root, _) => root.span,
            Definition::Component(origins) => origins.component.span,
        }
    }

    /// `Service web`.
    pub fn title(&self) -> String {
        format!("Service {}", self.service.name())
    }

    /// Who can reach it. `presumed` is the platform to go by where it names none.
    pub fn exposed(&self, presumed: Option<&'static Platform>) -> Exposed<'_> {
        Exposed::of(
            &self.service,
            Known { platform: self.platforms.balancer, scheme: self.stated_scheme(), presumed },
        )
    }

    /// `None` for a component.
    pub fn root(&self) -> Option<&Node> {
        if let Definition::Manifest(root, _) = &self.definition { Some(root) } else { None }
    }

    pub fn component(&self) -> Option<&Component> {
        match &self.definition {
            Definition::Manifest(_, _) => None,
            Definition::Component(origins) => Some(&origins.component),
        }
    }

    pub fn companions(&self) -> Option<&Arc<Companions>> {
        self.component()?.companions.as_ref()
    }

    pub fn is_from_spec(&self) -> bool {
        matches!(self.definition, Definition::Component(_))
    }

    /// Its component's `ignore`, if that names any warning.
    pub fn ignored(&self) -> Option<&Ignored> {
        match &self.definition {
            Definition::Manifest(_, ignored) => ignored.as_ref(),
            Definition::Component(origins) => {
                Some(&origins.component.ignore).filter(|rules| !rules.is_empty())
            }
        }
    }

    /// What its component says with `expose: private` or `public`.
    pub fn stated_scheme(&self) -> Option<Scheme> {
        let Definition::Component(origins) = &self.definition else { return None };
        let Exposure::LoadBalancer(balancer) = &origins.component.exposure else { return None };
        balancer.scheme.as_ref().map(|scheme| scheme.value)
    }

    /// It comes from a spec that does not say whether its load balancer gets node ports.
    pub fn leaves_node_ports_to_render(&self) -> bool {
        self.component().is_some_and(|component| !node_ports::are_stated(component))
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
