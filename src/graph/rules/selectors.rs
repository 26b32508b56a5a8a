//! Selectors that miss the pods that they are meant for, or take others.

use super::findings::{has_open_ports, is_open_field, on_service};
use crate::deploy::build::BuildKind;
use crate::graph::index::{Mark, PlacedService, PlacedWorkload, Search, may_be_same_namespace};
use crate::graph::pods::{selector_marks, template_selector};
use crate::graph::resolved::Graph;
use crate::kube::kinds::{self, Usage};
use crate::kube::workload::Workload;
use crate::kube::{Field, IntOrString, PortView, Service, ServicePort, ServiceView, StringMap};
use crate::text::placeholder::is_placeholder;
use crate::text::spelling::may_be_slip;
use crate::text::{Diagnostic, Problem, declare_rules, quoted};

declare_rules! {
    /// The selector matches no pods, though a workload nearly fits it.
    ///
    /// The Service would have no endpoints. A workload in the same kustomization or folder has the Service's
    /// name or nearly the labels that it selects, or is a StatefulSet that names it in `serviceName`. Make the selector
    /// match the labels of that workload's pod template. The labels in the workload's own `metadata` do not count.
    SELECTOR_MISSES = Broken("selector-misses");

    /// The Service is in another namespace than its workload.
    ///
    /// A selector finds pods only in the Service's own namespace, so the Service would have no endpoints. Put
    /// both in one namespace.
    WORKLOAD_IN_OTHER_NAMESPACE = Broken("workload-in-other-namespace");

    /// The selector takes the pods of another application.
    ///
    /// Either those pods get a share of the traffic though they do not have the port, or they get all of it
    /// while the workload that is named like the Service gets none. Select a label that only the right pods
    /// have.
    SELECTOR_TAKES_OTHERS = Broken("selector-takes-others");
}

/// The keys under which pods carry the name of their application.
pub(super) const NAME_KEYS: [&str; 5] =
    ["app", "app.kubernetes.io/name", "app.kubernetes.io/instance", "k8s-app", "application"];

/// Of the workloads that have all labels of a selector but one, so many are tried. With more, those labels are shared
/// by all, and say nothing of which is meant.
const SHARING: usize = 32;

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    graph.each_service(|service| {
        if selector_marks(&service.body.service).is_empty()
            || is_open_field(service.body, &Field::spec("selector"))
        {
            None
        } else if !graph.selected_by(service).is_empty() {
            check_shared(graph, service)
                .or_else(|| check_mistaken(graph, service))
                .or_else(|| check_governed(graph, service))
        } else if may_have_pods_elsewhere(graph, service) {
            None
        } else {
            check_near_miss(graph, service)
                .or_else(|| check_namespace(graph, service))
                .or_else(|| check_governed(graph, service))
        }
    })
}

impl<'a> Graph<'a> {
    fn is_unselected(&self, workload: &PlacedWorkload) -> bool {
        self.selectors_of(*workload).is_empty()
    }

    /// The workloads in a Service's cluster that have `marks`, and could be the ones that it is for.
    fn workloads_for(&self, service: PlacedService, marks: &[Mark]) -> Vec<PlacedWorkload<'a>> {
        let found =
            self.objects.workloads.find(Search::cluster(service.build, service.object.namespace()), marks);
        found.filter(|workload| may_serve(workload)).take(SHARING).collect()
    }

    fn namesakes(&self, service: PlacedService) -> Vec<PlacedWorkload<'a>> {
        self.workloads_for(service, &[Mark::Name(service.object.name())])
    }

    /// Those that differ from the selector in one label. The likelier ones, which no Service selects, come first.
    fn nearly_selected(&self, service: PlacedService) -> Vec<PlacedWorkload<'a>> {
        let (selector, workloads) = (template_selector(&service.body.service), &self.objects.workloads);
        let mut found = Vec::new();
        for &(key, value) in selector.iter().take_while(|_| self.objects.steps.take(selector.len())) {
            let others = selector
                .iter()
                .filter(|(other, _)| *other != key)
                .map(|&(key, value)| Mark::Label(key, value));
            let keys =
                workloads.spelt_like(key).into_iter().chain(NAME_KEYS).map(|meant| Mark::Label(meant, value));
            let in_its_place = workloads
                .spelt_like(value)
                .into_iter()
                .chain(service.body.service.labels().get(key).map(String::as_str))
                .map(|meant| Mark::Label(key, meant))
                .chain(keys);
            for mark in in_its_place.chain((selector.len() > 1).then_some(Mark::Any)) {
                found.extend(self.workloads_for(service, &Vec::from_iter(others.clone().chain([mark]))));
            }
        }
        found.sort_by_key(|workload| !self.is_unselected(workload));
        found
    }
}

fn may_serve(workload: &Workload) -> bool {
    workload.has_pods && *workload.kind != kinds::CRON_JOB
}

fn declares_a_target(workload: &Workload, service: &Service) -> bool {
    service.ports().iter().any(|port| workload.declares(&port.target(), port.protocol()).is_some())
}

fn at_selector(
    service: PlacedService,
    key: &str,
    problem: Problem,
    workload: &Workload,
) -> Option<Diagnostic> {
    let reported = on_service(service, Field::spec("selector").within(key), problem);
    Some(reported.beside(workload.pod_labels_span, format!("the pod labels of {}", workload.title())))
}

fn may_have_pods_elsewhere(graph: &Graph, service: PlacedService) -> bool {
    if service.build.is_kustomization() {
        return !service.build.shows_all_objects;
    }
    let marks = selector_marks(&service.body.service);
    let mut found =
        graph.objects.workloads.find(Search::inputs(service.build, service.object.namespace()), &marks);
    found.any(|workload| workload.build.is_kustomization())
}

fn check_near_miss(graph: &Graph, service: PlacedService) -> Option<Diagnostic> {
    let own = &service.body.service;
    let selector = template_selector(own);
    for workload in graph.namesakes(service).iter().chain(&graph.nearly_selected(service)) {
        let labels = &workload.body.pod_labels;
        let is_namesake = workload.body.name == own.name();
        let is_open = labels.iter().any(|(key, value)| is_placeholder(key) || is_placeholder(value));
        let missed: Vec<(&str, &str)> = selector
            .iter()
            .copied()
            .filter(|&(key, value)| labels.get(key).is_none_or(|own| own != value))
            .collect();
        let is_passing = |added: &StringMap| {
            missed.iter().all(|&(key, value)| added.get(key).is_some_and(|own| own == value))
        };
        if !missed.is_empty() && workload.passing_labels.iter().any(is_passing) {
            return None;
        }
        if missed.is_empty() || is_open || workload.is_uncertain() {
            if is_namesake {
                return None;
            }
            continue;
        }
        let (key, value) = missed[0];
        let under_other_key =
            || labels.iter().find(|(other, same)| *same == value && !own.selector().contains_key(*other));
        let meant = labels.get_key_value(key).or_else(under_other_key);
        let is_near = match meant {
            Some((meant_key, meant_value)) if meant_key == key => {
                // The Service's own label says which application it is for.
                let is_own_label = NAME_KEYS.contains(&key) && own.labels().get(key) == Some(meant_value);
                may_be_slip(value, meant_value)
                    || (is_own_label
                        && declares_a_target(workload.body, own)
                        && !graph.objects.may_come_from_chart(Search::inputs(service.build, ""), value))
            }
            // The Service's own name under another key: `app` for `app.kubernetes.io/name`, say.
            Some((meant_key, _)) => {
                may_be_slip(key, meant_key)
                    || (value == own.name() && key.contains("app") && meant_key.contains("app"))
            }
            None if !graph.is_unselected(workload) => false,
            // One label too many. In a kustomization all workloads may share the others, so the port must agree.
            None if service.build.is_kustomization() => {
                selector.len() > 1 && declares_a_target(workload.body, own)
            }
            None => selector.len() > 1 && workload.build.id() == service.build.id(),
        };
        if is_namesake || (missed.len() == 1 && is_near) {
            let help = match meant {
                Some((key, value)) => format!("select `{key}: {value}`, or change the pod template's labels"),
                None => format!(
                    "add `{key}: {value}` to the pod template's labels, or remove it from the selector"
                ),
            };
            let message = format!(
                "the selector matches no pods: those of {} lack `{key}: {value}`",
                workload.body.title()
            );
            return at_selector(service, key, SELECTOR_MISSES.says(message, help), workload.body);
        }
    }
    None
}

fn check_namespace(graph: &Graph, service: PlacedService) -> Option<Diagnostic> {
    let own = &service.body.service;
    let is_spec = service.build.kind == BuildKind::Spec;
    let search = if is_spec { Search::inputs(service.build, "") } else { Search::cluster(service.build, "") };
    let is_left_alone = |workload: &PlacedWorkload| {
        let namespaces = [own.namespace(), &workload.body.namespace];
        graph.is_unselected(workload)
            && service.build.may_borrow_from(workload.build, false)
            && !workload.is_uncertain()
            && !may_be_same_namespace(namespaces[0], namespaces[1])
            && !namespaces.into_iter().any(is_placeholder)
    };
    let workload = graph.objects.workloads.find(search, &selector_marks(own)).find(is_left_alone)?.body;
    let message = format!(
        "the Service is in the namespace {}, and {}, which it would select, is in {}",
        quoted(own.namespace()),
        workload.title(),
        quoted(&workload.namespace)
    );
    let problem = WORKLOAD_IN_OTHER_NAMESPACE.says(message, "put both in one namespace");
    Some(
        on_service(service, Field::metadata("namespace"), problem)
            .beside(workload.name_span, workload.title()),
    )
}

/// Finds a StatefulSet whose headless Service does not select its pods, which then get no DNS names.
fn check_governed(graph: &Graph, service: PlacedService) -> Option<Diagnostic> {
    let own = &service.body.service;
    let links =
        graph.links_to(service).filter(|link| link.reference.usage == Usage::PodNames && link.is_sure());
    let sets = Vec::from_iter(
        links.filter(|link| link.services.len() == 1).filter_map(|link| link.referrer.object.workload()),
    );
    let selector = template_selector(own);
    let missed = |set: &&Workload| {
        let labels = &set.pod_labels;
        let is_open = labels.is_empty()
            || labels.iter().any(|(key, value)| is_placeholder(key) || is_placeholder(value));
        selector
            .iter()
            .find(|&&(key, value)| !is_open && labels.get(key).is_none_or(|own| own != value))
            .copied()
    };
    let (set, (key, value)) =
        sets.iter().find_map(|set| Some((*set, missed(set)?))).filter(|_| own.is_headless())?;
    let message =
        format!("{} names this Service in `serviceName`, and its pods lack `{key}: {value}`", set.title());
    at_selector(service, key, SELECTOR_MISSES.says(message, "select the labels of its pod template"), set)
}

/// Finds pods that share a port's traffic without having the port. A named target leaves such pods out by itself.
fn check_shared(graph: &Graph, service: PlacedService) -> Option<Diagnostic> {
    let own = &service.body.service;
    if own.is_headless() || graph.known_workloads(service).is_empty() {
        return None;
    }
    let search = Search::cluster(service.build, own.namespace());
    let is_known = |workload: &PlacedWorkload| !workload.is_uncertain() && !has_open_ports(workload.body);
    let selected =
        Vec::from_iter(graph.objects.workloads.find(search, &selector_marks(own)).filter(is_known));
    let selected = || selected.iter().copied();
    let find_stranger = |port: &ServicePort| {
        let target = port.target();
        let IntOrString::Int(number) = target else { return None };
        let meant = selected().find(|workload| workload.declares(&target, port.protocol()).is_some())?;
        let stranger = selected().find(|workload| {
            // Workloads of one name in one folder are alternatives, or copies.
            workload.name != meant.name
                && workload.program != meant.program
                && may_be_same_namespace(&workload.namespace, &meant.namespace)
                && !graph.may_listen_on(*workload, number)
                && workload.ports.iter().all(|declared| declared.number != Some(number))
        })?;
        Some((number, meant, stranger))
    };
    let (number, meant, stranger) = own.ports().iter().find_map(find_stranger)?;
    let message = format!(
        "beside {}, the selector takes the pods of {}, which do not declare port {number}",
        meant.title(),
        stranger.title()
    );
    let help = match meant.pod_labels.iter().find(|&(key, value)| stranger.pod_labels.get(key) != Some(value))
    {
        Some((key, value)) => format!("also select `{key}: {value}`"),
        None => format!("give the pods of {} a label of their own, and select that too", meant.title()),
    };
    at_selector(
        service,
        template_selector(own).first()?.0,
        SELECTOR_TAKES_OTHERS.says(message, help),
        &stranger,
    )
}

/// Finds a selector that was copied from another Service and never changed.
fn check_mistaken(graph: &Graph, service: PlacedService) -> Option<Diagnostic> {
    let (own, selected) = (&service.body.service, graph.known_workloads(service));
    let taken = selected.first()?.body;
    let has_own_service = |workload: &PlacedWorkload| {
        workload.body.name != own.name() && graph.selectors_of(*workload).len() > 1
    };
    if !selected.iter().all(has_own_service) {
        return None;
    }
    let namesakes = graph.namesakes(service);
    let meant = namesakes
        .iter()
        .find(|workload| {
            graph.is_unselected(workload)
                && !workload.is_uncertain()
                && workload.body.program != taken.program
                && declares_a_target(workload.body, own)
        })?
        .body;
    let (key, _) = template_selector(own)
        .into_iter()
        .find(|&(key, value)| meant.pod_labels.get(key).is_none_or(|own| own != value))?;
    let message =
        format!("the selector takes the pods of {}, and not those of {}", taken.title(), meant.title());
    let help = match meant.pod_labels.get(key) {
        Some(value) => format!("select `{key}: {value}`"),
        None => format!("select the pod labels of {}", meant.title()),
    };
    at_selector(service, key, SELECTOR_TAKES_OTHERS.says(message, help), meant)
}
