//! A route against its controller: its class, its annotations, the controller's traps, and the reach that is stated.

use super::findings::against;
use crate::deploy::build::BuildKind;
use crate::graph::attachment::Attachment;
use crate::graph::branches::End;
use crate::graph::resolved::Graph;
use crate::graph::routes::ResolvedRoute;
use crate::graph::serving::Served;
use crate::kube::kinds::{self, ViaKind};
use crate::parallel;
use crate::platform::gateways::filters::Test;
use crate::platform::gateways::keys::Guard;
use crate::platform::gateways::{Controller, ROUTE_NOT_SERVED};
use crate::rules::route_annotations::Annotated;
use crate::text::{Diagnostic, Severity, declare_rules, quoted};

declare_rules! {
    /// A gateway is stated to be private, and the files open a route on it.
    ///
    /// An annotation, a class's parameters, another Ingress of its group, a second Service before the controller's
    /// pods or a tunnel puts the route on the internet. `report` and `diff` go by the files. Close that way in, or
    /// state `reach: public`. For a route of a spec this is an error unless it is ignored.
    REACH_CONTRADICTED = Exposed("reach-contradicted");
}

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    let of_route = |route: &ResolvedRoute| {
        if route.placed.is_uncertain() {
            return Vec::new();
        }
        let mut findings = annotations(route);
        findings.extend(contradictions(route));
        let mut of_backends = Vec::new();
        for (attachment, _) in route
            .attachments
            .iter()
            .filter(|(one, _)| !matches!(one.via.kind, ViaKind::Mesh | ViaKind::Unknown))
        {
            let Some(controller) = attachment.class.controller else { continue };
            findings.extend(unread_class(route, attachment, controller));
            let serving = graph.serving(route, attachment);
            findings.extend(serving.ask(controller, controller.inspect));
            if route.placed.object.origin.gateway.is_none() {
                findings.extend(serving.ask(controller, controller.inspect_rules));
            }
            of_backends.extend(backends(graph, route, attachment, controller));
        }
        let on_route = |found| route.placed.object.report(found).in_build(&route.placed.build.name);
        findings.into_iter().map(on_route).chain(of_backends).collect()
    };
    parallel::each(&graph.routes, of_route).concat()
}

fn annotations(route: &ResolvedRoute) -> Vec<Diagnostic> {
    let Some(written) = route.placed.root.at(&["metadata", "annotations"]) else { return Vec::new() };
    let first = route.attachments.first().and_then(|(attachment, _)| attachment.class.controller);
    let annotated = Annotated {
        entries: written.entries().iter().collect(),
        kind: route.placed.kind.name,
        reader: first.filter(|_| route.attachments.iter().all(|(one, _)| one.class.controller == first)),
    };
    // A spec's own checks report its slips and its lost guards, and also where no graph is built.
    let is_in_spec = route.placed.build.kind == BuildKind::Spec;
    let stands_in = |guard| route.attachments.iter().all(|(_, served)| does_job_of(served, route, guard));
    let mut findings = annotated.unread(route.placed.object.origin.gateway.is_none().then_some(&stands_in));
    findings.extend(if is_in_spec { Vec::new() } else { annotated.slips() });
    findings
}

fn does_job_of(served: &Served<'_>, route: &ResolvedRoute, guard: Guard) -> bool {
    let is_private = served.reach.reach == Some(crate::platform::reach::Reach::Private);
    let does_it = |test: &Test| match test {
        Test::Allow(_) | Test::Deny(_) => guard.stands_in_for(Guard::Allow),
        Test::Login(_) => guard.stands_in_for(Guard::Login),
        Test::Unseen(_) => true,
        Test::Doubtful(_) | Test::Open => false,
    };
    (is_private && guard == Guard::Scheme)
        || (0..route.route.rules.len())
            .any(|rule| served.filters(rule).all.iter().any(|filter| does_it(&filter.test)))
}

fn contradictions(route: &ResolvedRoute) -> Vec<Diagnostic> {
    if route.attachments.iter().all(|(_, served)| served.reach.stated_private.is_none()) {
        return Vec::new();
    }
    let contradiction = |entrance: &crate::graph::routes::Entrance| {
        let (stated, opening) =
            entrance.reach.stated_private.zip(entrance.reach.opening).filter(|_| entrance.is_open)?;
        let name = entrance.attachment.gateway_name(route.placed).unwrap_or("the default class".into());
        let message =
            format!("a route through {} is stated to be private, but {}", quoted(&name), opening.reason);
        let problem = REACH_CONTRADICTED.says(message, "close that way in, or state `reach: public`");
        let severity = if route.placed.object.origin.gateway.is_some() {
            Severity::Unprotected
        } else {
            problem.severity
        };
        Some(problem.with_severity(severity).at(opening.span).beside(stated, "the intent"))
    };
    let mut found = Vec::from_iter(route.entrances().iter().filter_map(contradiction));
    found.dedup_by_key(|finding| finding.span);
    found
}

fn unread_class(
    route: &ResolvedRoute,
    attachment: &Attachment,
    controller: &Controller,
) -> Option<Diagnostic> {
    let (placed, name) = (route.placed, &attachment.parent.via.name);
    let in_field = placed.root.text_at(&["spec", "ingressClassName"]) == Some(name);
    let in_annotation = placed.annotation(kinds::CLASS_ANNOTATION) == Some(name);
    let is_read = [(in_field, true), (in_annotation, false)]
        .into_iter()
        .any(|(has, is_field)| has && controller.reads_class(is_field, false));
    if !placed.is(&kinds::INGRESS) || !controller.ingress_classes.contains(&name.as_str()) || is_read {
        return None;
    }
    let [unread, read] = if in_field {
        ["ingressClassName", kinds::CLASS_ANNOTATION]
    } else {
        [kinds::CLASS_ANNOTATION, "ingressClassName"]
    };
    let message = format!("{} does not read `{unread}`, and so does not take this Ingress", controller.title);
    Some(ROUTE_NOT_SERVED.says(message, format!("name the class in `{read}`")).at(attachment.parent.span))
}

fn backends(
    graph: &Graph,
    route: &ResolvedRoute,
    attachment: &Attachment,
    controller: &Controller,
) -> Vec<Diagnostic> {
    let legs = route.branches.iter().flat_map(|branch| branch.legs.iter());
    let links = legs.filter_map(|leg| if let End::Service(link) = leg.end { Some(link) } else { None });
    let links = indexmap::IndexSet::<_>::from_iter(links);
    graph.serving(route, attachment).ask(controller, |view| {
        let check = |link: &crate::graph::links::Link| {
            let problems =
                link.services.iter().map(|service| (controller.inspect_backend)(view, &service.service));
            let problem = problems.collect::<Option<Vec<_>>>().filter(|_| link.is_sure())?.swap_remove(0);
            let service = &link.services[0];
            Some(
                against(link.referrer, link.reference.span(), problem, service)
                    .beside(service.name_span(), "the Service"),
            )
        };
        links.into_iter().filter_map(|link| check(graph.link(link))).collect()
    })
}
