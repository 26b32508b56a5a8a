//! Go to definition: from a reference to its Service or port, and from `via` to its gateway.

use gen_lsp_types::Location;

use super::cursor::{self, Language, Part, Spot};
use super::document::Document;
use super::sketch;
use super::workspace::{View, Workspace};
use crate::graph::Graph;
use crate::kube::ServiceView;
use crate::kube::kinds::Target;
use crate::project::{Build, Error, Project};
use crate::rules::service::ServiceObject;
use crate::text::{Field, Span};

pub fn at(workspace: &Workspace, document: &Document, offset: usize) -> Result<Vec<Location>, Error> {
    let documents = sketch::documents(&document.text);
    let Some(spot) = Spot::find(&document.path, &documents, offset) else { return Ok(Vec::new()) };
    let is_via = spot.part == Part::Value && cursor::in_component(&spot.keys()) == Some(&["route", "via"]);
    workspace.view(document, |view| {
        let spans = match spot.language {
            Language::Spec if is_via => gateways(
                view,
                &view.builds()?,
                &document.text[spot.span.start as usize..spot.span.end as usize],
            ),
            Language::Object => view.search(|graph| services(view, graph, offset))?,
            _ => Vec::new(),
        };
        let mut seen = foldhash::HashSet::default();
        let locations = spans.into_iter().filter_map(|span| view.location(span));
        Ok(locations.filter(|location| seen.insert(location.clone())).collect())
    })
}

fn gateways(view: &View, project: &Project, name: &str) -> Vec<Span> {
    let all = view.spec_builds(project).into_iter().flat_map(|build| &build.spec.gateways);
    all.filter(|gateway| gateway.name.value == name).map(|gateway| gateway.name.span).collect()
}

/// The Services that the reference at `offset` leads to, or their ports if it is at a port.
fn services(view: &View, graph: &Graph, offset: usize) -> Vec<Span> {
    let mut spans = Vec::new();
    for link in &graph.links {
        let port = link.reference.port.as_ref().filter(|port| !port.is_implied);
        let is_at_port = port.is_some_and(|port| view.touches(port.span, offset));
        let is_at_term = || match &link.reference.target {
            Target::Labelled { selector, .. } => {
                selector.terms.iter().any(|term| view.touches(term.span, offset))
            }
            Target::Named { .. } => false,
        };
        if !is_at_port && !view.touches(link.reference.span(), offset) && !is_at_term() {
            continue;
        }
        for service in &link.services {
            spans.push(match link.reference.port_of(&service.body.service) {
                Some((index, _)) if is_at_port => service.locate(&Field::port(index)),
                _ => first_named_at(service.build, service.body),
            });
        }
    }
    spans
}

/// Where the Service got its name, before any kustomization changed that.
fn first_named_at(build: &Build, object: &ServiceObject) -> Span {
    let mut evaluated = build.evaluation.iter().flat_map(|evaluation| &evaluation.services);
    let own = evaluated.find(|one| {
        one.identity.name == object.service.name() && one.identity.namespace == object.service.namespace()
    });
    own.and_then(|own| own.former.first()).map_or(object.name_span(), |first| first.name_span)
}
