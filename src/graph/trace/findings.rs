//! The findings of `check` that stop a call, so that both commands have one wording.

use foldhash::HashMap;

use crate::graph::index::{Placed, PlacedService};
use crate::graph::links::Link;
use crate::graph::rules::{REFERENCE_GRANT_MISSING, ROUTE_CONFLICT, SERVICE_MISSING, SERVICE_PORT_MISSING};
use crate::kube::Field;
use crate::kube::kinds::Target;
use crate::text::{Diagnostic, Group, Span};

/// Those of the group `broken`, by the start of their object.
pub struct Findings<'f>(HashMap<Span, Vec<&'f Diagnostic>>);

impl<'f> Findings<'f> {
    pub fn new(all: &'f [Diagnostic]) -> Self {
        let mut by_object: HashMap<Span, Vec<_>> = HashMap::default();
        for finding in all.iter().filter(|finding| finding.problem.group() == Some(Group::Broken)) {
            by_object.entry(finding.context().object_span.unwrap_or_default()).or_default().push(finding);
        }
        Self(by_object)
    }

    fn on<T>(&self, placed: Placed<T>, is_wanted: impl Fn(&Diagnostic) -> bool) -> Option<&'f Diagnostic> {
        let mut own = self.0.get(&placed.object.origin.start)?.iter().copied();
        own.find(|finding| finding.context().builds.contains(&placed.build.name) && is_wanted(finding))
    }

    /// Its Service, that Service's port, or the grant for it is missing.
    pub fn on_link(&self, link: &Link) -> Option<&'f Diagnostic> {
        let Target::Named { name, namespace } = &link.reference.target else { return None };
        let port = link.reference.port.as_ref().map(|port| port.span);
        let places = [Some(name.span), namespace.as_ref().map(|namespace| namespace.span), port];
        self.on(link.referrer, |finding| {
            [&SERVICE_MISSING, &SERVICE_PORT_MISSING, &REFERENCE_GRANT_MISSING]
                .contains(&finding.problem.rule)
                && places.contains(&Some(finding.span))
        })
    }

    /// Its selector, or the target of the port at this position, misses the pods.
    pub fn on_service(&self, service: PlacedService, port: Option<usize>) -> Option<&'f Diagnostic> {
        let mut fields = vec![Field::spec("selector"), Field::metadata("namespace")];
        fields.extend(port.map(|port| Field::port(port).child("targetPort")));
        self.on(service, |finding| {
            finding
                .context()
                .field
                .as_ref()
                .is_some_and(|own| fields.iter().any(|field| own.is_within(field)))
        })
    }

    pub fn conflict_of<T>(&self, route: Placed<T>) -> Option<&'f Diagnostic> {
        self.on(route, |finding| *finding.problem.rule == ROUTE_CONFLICT)
    }
}
