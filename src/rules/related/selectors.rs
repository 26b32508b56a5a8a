//! Selectors that miss the pods that they are meant for, or take others.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::slips::is_slip;
use super::{InBuild, PlacedService, PlacedWorkload, Relations};
use crate::kube::kinds;
use crate::kube::workload::Workload;
use crate::kube::{Field, IntOrString, PortView, Service, ServicePort, ServiceView};
use crate::rules::nearby::{Mark, Scope, Search, may_be_same_namespace};
use crate::rules::pods::{selector_marks, template_selector};
use crate::text::{Problem, declare_rules, quoted};

declare_rules! {
    /// The selector matches no pods, though a workload nearly fits it.
    ///
    /// The Service would have no endpoints. A workload in the same kustomization or folder has the Service's
    /// name, or nearly the labels that it selects. Make the selector match the labels of that workload's pod
    /// template. The labels in the workload's own `metadata` do not count.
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

/// How many workloads are tried as a near miss, on each side of the Service's name in the alphabet.
const NEIGHBOURS: usize = 16;

/// The workloads of each file, folder and build, sorted by name. Those that no Service selects are the likelier
/// to be meant, and have lists of their own.
struct Alphabet<'a>(HashMap<(Scope, [usize; 4], bool), Vec<PlacedWorkload<'a>>>);

impl<'a> Alphabet<'a> {
    fn new(relations: &Relations<'a>) -> Self {
        let mut lists: HashMap<_, Vec<PlacedWorkload>> = HashMap::default();
        for &workload in relations.pods.all.iter().filter(|workload| may_serve(workload.object)) {
            for &scope in workload.member.close_scopes() {
                let key = (scope, workload.member.order(scope), relations.is_unselected(&workload));
                lists.entry(key).or_default().push(workload);
            }
        }
        for list in lists.values_mut() {
            list.sort_by_key(|workload| &workload.object.name);
        }
        Self(lists)
    }

    fn neighbours(&self, service: PlacedService) -> Vec<PlacedWorkload<'a>> {
        let own = &service.object.service;
        let mut neighbours = Vec::new();
        for is_unselected in [true, false] {
            for &scope in service.member.close_scopes() {
                let Some(list) = self.0.get(&(scope, service.member.order(scope), is_unselected)) else {
                    continue;
                };
                let middle = list.partition_point(|workload| workload.object.name.as_str() < own.name());
                neighbours
                    .extend(&list[middle.saturating_sub(NEIGHBOURS)..list.len().min(middle + NEIGHBOURS)]);
            }
        }
        neighbours.retain(|workload: &PlacedWorkload| {
            may_be_same_namespace(own.namespace(), &workload.object.namespace)
        });
        neighbours
    }
}

pub(super) fn check(relations: &Relations) -> Vec<InBuild> {
    // Where every selector finds its pods, it is never needed.
    let alphabet = LazyLock::new(|| Alphabet::new(relations));
    relations.each_service(|service| {
        if selector_marks(&service.object.service).is_empty()
            || relations.is_open(service.object, &Field::spec("selector"))
        {
            None
        } else if !relations.selections[service.number].is_surely_empty() {
            check_shared(relations, service).or_else(|| check_mistaken(relations, service))
        } else if may_have_pods_elsewhere(relations, service) {
            None
        } else {
            check_near_miss(relations, service, &alphabet).or_else(|| check_namespace(relations, service))
        }
    })
}

impl Relations<'_> {
    fn is_unselected(&self, workload: &PlacedWorkload) -> bool {
        self.selectors[workload.number].is_empty()
    }

    /// The workloads close to a Service that have its name, and could be the ones that it is for.
    fn namesakes(&self, service: PlacedService) -> Vec<PlacedWorkload<'_>> {
        let own = &service.object.service;
        let mut namesakes = self.pods.close(&service.member, own.namespace(), Mark::Name(own.name()));
        namesakes.retain(|workload| may_serve(workload.object));
        namesakes
    }
}

fn may_serve(workload: &Workload) -> bool {
    workload.has_pods && *workload.kind != kinds::CRON_JOB
}

fn declares_a_target(workload: &Workload, service: &Service) -> bool {
    service.ports().iter().any(|port| workload.declares(&port.target(), port.protocol()).is_some())
}

fn at_selector(service: PlacedService, key: &str, problem: Problem, workload: &Workload) -> Option<InBuild> {
    let reported = InBuild::on_service(service, Field::spec("selector").within(key), problem);
    Some(reported.beside(workload.pod_labels_span, format!("the pod labels of {}", workload.title())))
}

fn may_have_pods_elsewhere(relations: &Relations, service: PlacedService) -> bool {
    if service.member.is_whole {
        return !service.member.is_complete;
    }
    let own = &service.object.service;
    let search = Search { from: &service.member, scope: Scope::Everywhere, namespace: own.namespace() };
    !relations.pods.find(search, selector_marks(own), |workload| workload.member.is_whole).objects.is_empty()
}

fn check_near_miss(relations: &Relations, service: PlacedService, alphabet: &Alphabet) -> Option<InBuild> {
    let own = &service.object.service;
    let selector = template_selector(own);
    for workload in relations.namesakes(service).iter().chain(&alphabet.neighbours(service)) {
        let labels = &workload.object.pod_labels;
        let is_namesake = workload.object.name == own.name();
        let is_open = labels
            .iter()
            .any(|(key, value)| (relations.is_placeholder)(key) || (relations.is_placeholder)(value));
        let missed: Vec<(&str, &str)> = selector
            .iter()
            .copied()
            .filter(|&(key, value)| labels.get(key).is_none_or(|own| own != value))
            .collect();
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
            Some((meant_key, meant_value)) if meant_key == key => is_slip(value, meant_value),
            // The Service's own name under another key: `app` for `app.kubernetes.io/name`, say.
            Some((meant_key, _)) => {
                is_slip(key, meant_key)
                    || (value == own.name() && key.contains("app") && meant_key.contains("app"))
            }
            None if !relations.is_unselected(workload) => false,
            // One label too many. In a kustomization all workloads may share the others, so the port must agree.
            None if service.member.is_whole => selector.len() > 1 && declares_a_target(workload.object, own),
            None => selector.len() > 1 && workload.member.site.file == service.member.site.file,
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
                workload.object.title()
            );
            return at_selector(service, key, SELECTOR_MISSES.says(message, help), workload.object);
        }
    }
    None
}

fn check_namespace(relations: &Relations, service: PlacedService) -> Option<InBuild> {
    let own = &service.object.service;
    let scope = if service.member.is_spec { Scope::Loose } else { service.member.close_scope() };
    let search = Search { from: &service.member, scope, namespace: "" };
    let is_left_alone = |workload: &PlacedWorkload| {
        let namespaces = [own.namespace(), &workload.object.namespace];
        relations.is_unselected(workload)
            && !workload.is_uncertain()
            && !may_be_same_namespace(namespaces[0], namespaces[1])
            && !namespaces.into_iter().any(relations.is_placeholder)
    };
    let workload = relations.pods.find(search, selector_marks(own), is_left_alone).objects.first()?.object;
    let message = format!(
        "the Service is in the namespace {}, and {}, which it would select, is in {}",
        quoted(own.namespace()),
        workload.title(),
        quoted(&workload.namespace)
    );
    let problem = WORKLOAD_IN_OTHER_NAMESPACE.says(message, "put both in one namespace");
    Some(
        InBuild::on_service(service, Field::metadata("namespace"), problem)
            .beside(workload.name_span, workload.title()),
    )
}

/// Finds pods that share a port's traffic without having the port. A named target leaves such pods out by itself.
fn check_shared(relations: &Relations, service: PlacedService) -> Option<InBuild> {
    let own = &service.object.service;
    if own.is_headless() || relations.known_workloads(service).is_empty() {
        return None;
    }
    let search =
        Search { from: &service.member, scope: service.member.close_scope(), namespace: own.namespace() };
    let is_known =
        |workload: &PlacedWorkload| !workload.is_uncertain() && !relations.has_open_ports(workload.object);
    let selected = relations.pods.find(search, selector_marks(own), is_known).objects;
    let selected = || selected.iter().map(|workload| workload.object);
    let find_stranger = |port: &ServicePort| {
        let target = port.target();
        let IntOrString::Int(number) = target else { return None };
        let meant = selected().find(|workload| workload.declares(&target, port.protocol()).is_some())?;
        let stranger = selected().find(|workload| {
            // Workloads of one name in one folder are alternatives, or copies.
            workload.name != meant.name
                && workload.program != meant.program
                && may_be_same_namespace(&workload.namespace, &meant.namespace)
                && !workload.listening.mentions(number)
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
        stranger,
    )
}

/// Finds a selector that was copied from another Service and never changed.
fn check_mistaken(relations: &Relations, service: PlacedService) -> Option<InBuild> {
    let (own, selected) = (&service.object.service, relations.known_workloads(service));
    let taken = selected.first()?.object;
    let has_own_service = |workload: &PlacedWorkload| {
        workload.object.name != own.name() && relations.selectors[workload.number].len() > 1
    };
    if !selected.iter().all(has_own_service) {
        return None;
    }
    let namesakes = relations.namesakes(service);
    let meant = namesakes
        .iter()
        .find(|workload| {
            relations.is_unselected(workload)
                && !workload.is_uncertain()
                && workload.object.program != taken.program
                && declares_a_target(workload.object, own)
        })?
        .object;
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
