//! PodMonitors against the pods that they select.

use super::findings::has_open_ports;
use super::monitors::MONITOR_MISSES;
use super::speech::PROTOCOL_MISMATCH;
use super::targets::TARGET_PORT_UNKNOWN;
use crate::graph::index::{Mark, PlacedManifest, PlacedWorkload, Search};
use crate::graph::resolved::Graph;
use crate::kube::kinds::{self, Namespaces, Selector, Speech, Written};
use crate::kube::workload::{CONTROLLER_LABELS, ContainerPort};
use crate::kube::{IntOrString, Protocol};
use crate::parallel;
use crate::text::placeholder::holds_placeholder;
use crate::text::yaml::Node;
use crate::text::{Diagnostic, one_of, quoted};

/// Words in the port names of sidecars that a webhook adds, and the numbers of Istio's and Linkerd's.
const INJECTED: [&str; 9] =
    ["envoy", "istio", "linkerd", "dapr", "proxy", "sidecar", "15020", "15090", "4191"];

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    let monitors =
        [&kinds::POD_MONITOR, &kinds::VM_POD_SCRAPE].map(|kind| graph.objects.of_kind(kind).all()).concat();
    parallel::each(&monitors, |&monitor| check_monitor(graph, monitor))
        .into_iter()
        .flatten()
        .flatten()
        .collect()
}

fn check_monitor(graph: &Graph, monitor: PlacedManifest) -> Option<Vec<Diagnostic>> {
    let spec = monitor.root.get("spec").filter(|spec| !holds_placeholder(spec))?;
    let (mut selector, namespaces) =
        (Selector::read(spec.entry("selector")?), kinds::monitored_namespaces(&monitor.root));
    selector.terms.retain(|term| !CONTROLLER_LABELS.contains(&term.key.as_str()));
    let marks = Vec::from_iter(selector.labels().map(|(key, value)| Mark::Label(key, value)));
    let may_be_of_chart =
        |(_, value)| graph.objects.may_come_from_chart(Search::cluster(monitor.build, ""), value);
    // A selector that requires no one label is meant for whatever may come.
    if marks.is_empty()
        || monitor.is_uncertain()
        || !monitor.build.shows_all_objects
        || selector.labels().any(may_be_of_chart)
    {
        return None;
    }
    let mut selected = graph.workloads_in(monitor, &namespaces, &marks);
    selected.retain(|workload| selector.matches(&workload.pod_labels));
    if selected.is_empty() {
        return Some(vec![check_selector(graph, monitor, &selector, &namespaces, &marks)?]);
    }
    if selected.iter().any(|workload| workload.is_uncertain() || has_open_ports(workload)) {
        return None;
    }
    let endpoints = monitor.each("spec.podMetricsEndpoints").into_iter();
    Some(endpoints.filter_map(|endpoint| check_endpoint(graph, monitor, endpoint, &selected)).collect())
}

fn check_selector(
    graph: &Graph,
    monitor: PlacedManifest,
    selector: &Selector,
    namespaces: &Namespaces,
    marks: &[Mark],
) -> Option<Diagnostic> {
    let is_known = |workload: &PlacedWorkload| !workload.is_uncertain() && workload.has_pods;
    let mut elsewhere = graph.workloads_in(monitor, &Namespaces::Any, marks).into_iter().filter(is_known);
    if let Some(workload) = elsewhere.find(|workload| selector.matches(&workload.pod_labels)) {
        let namespace = quoted(workload.object.namespace());
        let message =
            format!("{} does not look in {namespace}, where {} is", monitor.title(), workload.title());
        let problem =
            MONITOR_MISSES.says(message, format!("list {namespace} in `namespaceSelector.matchNames`"));
        let span = namespaces.listed().first().map_or(selector.span, |first| first.span);
        return Some(monitor.finding(span, problem).beside(workload.name_span, workload.title()));
    }
    let mut searches = vec![Mark::Name(monitor.object.name())];
    for (key, value) in selector.labels() {
        let workloads = &graph.objects.workloads;
        searches.extend(workloads.spelt_like(value).into_iter().map(|meant| Mark::Label(key, meant)));
        searches.extend(workloads.spelt_like(key).into_iter().map(|meant| Mark::Label(meant, value)));
    }
    let mut near = searches.iter().flat_map(|&mark| graph.workloads_in(monitor, namespaces, &[mark]));
    let workload = near.find(is_known).filter(|_| !graph.has_pods_anywhere(monitor, selector))?;
    let term = selector.terms.iter().find(|term| !term.matches(&workload.pod_labels))?;
    let (key, value) = term.label()?;
    let help = match workload.pod_labels.get(key) {
        Some(own) if crate::text::placeholder::is_placeholder(own) => return None,
        Some(own) => format!("select `{key}: {own}`, or change the pod template's labels"),
        None => format!("add `{key}: {value}` to the pod template's labels"),
    };
    let message =
        format!("{} selects no pods: those of {} lack `{key}: {value}`", monitor.title(), workload.title());
    let finding = monitor.finding(term.span, MONITOR_MISSES.says(message, help));
    Some(finding.beside(workload.pod_labels_span, format!("the pod labels of {}", workload.title())))
}

fn check_endpoint(
    graph: &Graph,
    monitor: PlacedManifest,
    endpoint: &Node,
    selected: &[PlacedWorkload],
) -> Option<Diagnostic> {
    let (key, port) = ["port", "portNumber", "targetPort"]
        .into_iter()
        .find_map(|key| Some((key, Written::at(endpoint, &[key])?)))?;
    // Prometheus takes a name as a regular expression.
    let is_name = port.text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if !is_name
        || INJECTED.iter().any(|word| port.text.contains(word))
        || !graph.objects.steps.take(selected.len())
    {
        return None;
    }
    let number = port.text.parse().ok().filter(|_| key != "port");
    let target = number.map_or(IntOrString::String(port.text.to_string()), IntOrString::Int);
    let declared =
        |workload: &PlacedWorkload<'_>| workload.declares(&target, Protocol::Tcp).and_then(|own| own.number);
    let first = selected[0];
    if selected.iter().any(|workload| declared(workload).is_some()) {
        let tls = |workload: &PlacedWorkload| {
            workload
                .listening
                .speech
                .get(&declared(workload)?)
                .filter(|shown| shown.0 == Speech::Tls)
                .map(|shown| shown.1)
        };
        let span = selected
            .iter()
            .map(tls)
            .collect::<Option<Vec<_>>>()
            .filter(|_| kinds::scrape_speech(endpoint).is_some())?[0];
        let message =
            format!("{} sends plain HTTP to a port of {} that speaks TLS", monitor.title(), first.title());
        let problem = PROTOCOL_MISMATCH.says(message, "write `scheme: https`");
        return Some(monitor.finding(port.span, problem).beside(span, "what the port speaks"));
    }
    let spelt = |own: &ContainerPort| {
        if key == "port" { Some(own.name.to_string()) } else { Some(own.number?.to_string()) }
    };
    let choices =
        Vec::from_iter(first.ports.iter().take(100).filter_map(spelt).filter(|choice| !choice.is_empty()));
    let help = if choices.is_empty() {
        "declare the port on the container, with a name".into()
    } else {
        format!("use {}, or declare this port on the container", one_of(choices.iter().map(String::as_str)))
    };
    let what = if number.is_some() { "port" } else { "a port named" };
    let message = format!(
        "{} asks for {what} {}, which no selected container declares",
        monitor.title(),
        quoted(&port.text)
    );
    let place = first.ports.first().map_or(first.name_span, |own| own.span);
    let finding = monitor.finding(port.span, TARGET_PORT_UNKNOWN.says(message, help));
    Some(finding.beside(place, format!("the ports of {}", first.title())))
}
