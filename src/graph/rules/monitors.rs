//! Monitors that select no Service, and those that no Prometheus selects.

use super::findings::{against, could_be_meant, is_open_field};
use crate::graph::index::{Mark, PlacedManifest, PlacedService, Search, may_be_same_namespace};
use crate::graph::links::Link;
use crate::graph::monitors::PassedOver;
use crate::graph::resolved::Graph;
use crate::kube::kinds::{self, Namespaces, Selector, Target};
use crate::kube::{self, Field, ServiceView};
use crate::text::placeholder::is_placeholder;
use crate::text::spelling::may_be_slip;
use crate::text::{Diagnostic, declare_rules, quoted};

declare_rules! {
    /// A monitor selects no Service or no pods, though some nearly match.
    ///
    /// Nothing is scraped. A ServiceMonitor matches the labels in the Service's `metadata`, not its selector or its
    /// pods' labels. A PodMonitor matches those of the pod template. Either looks only in its own namespace unless it
    /// has a `namespaceSelector`. Add the label, or correct the monitor.
    pub(super) MONITOR_MISSES = Broken("monitor-misses");

    /// No Prometheus selects a monitor.
    ///
    /// Nothing is scraped. A Prometheus takes the monitors whose own labels match its `serviceMonitorSelector` or
    /// `podMonitorSelector`, and none if it has no such selector. It looks in other namespaces only if it has a
    /// selector for those too. Give the monitor the label, or widen the selector: `{}` takes all.
    MONITOR_NOT_SELECTED = Broken("monitor-not-selected");
}

/// Endings by which a monitor's name or label is often longer than its Service's.
const ENDINGS: [&str; 5] = ["-metrics", "-monitor", "-servicemonitor", "-service", "-svc"];

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    let mut findings = check_selectors(graph);
    if !graph.has_unseen_scraper() {
        let monitors =
            [&kinds::SERVICE_MONITOR, &kinds::POD_MONITOR].map(|kind| graph.objects.of_kind(kind).all());
        findings.extend(monitors.into_iter().flatten().filter_map(|&monitor| check_selected(graph, monitor)));
    }
    findings
}

fn check_selected(graph: &Graph, monitor: PlacedManifest) -> Option<Diagnostic> {
    if monitor.is_uncertain() || !monitor.build.shows_all_objects {
        return None;
    }
    let PassedOver { prometheus, key, span, label, is_about_namespace } = graph.passed_over(monitor)?;
    let help = match label {
        Some(label) if is_about_namespace => format!("give the monitor's namespace the label `{label}`"),
        Some(label) => format!("give the monitor the label `{label}`"),
        None => format!("let `{key}` take it: `{{}}` takes all"),
    };
    let what = if is_about_namespace { "look in the namespace of" } else { "select" };
    let message = format!("{} does not {what} {}", prometheus.title(), monitor.title());
    let place =
        match monitor.root.get("metadata")?.entry(if is_about_namespace { "namespace" } else { "labels" }) {
            Some(entry) => entry.span(),
            None => monitor.name_span(),
        };
    Some(
        monitor.finding(place, MONITOR_NOT_SELECTED.says(message, help)).beside(span, format!("its `{key}`")),
    )
}

fn check_selectors(graph: &Graph) -> Vec<Diagnostic> {
    graph.each_loose_end(|link| {
        let Target::Labelled { selector, namespaces } = &link.reference.target else { return None };
        let may_be_of_chart =
            |value| graph.objects.may_come_from_chart(Search::cluster(link.referrer.build, ""), value);
        // A selector that requires no one label is meant for whatever may come.
        if link.is_distant
            || selector.labels().next().is_none()
            || selector
                .labels()
                .any(|(key, value)| is_placeholder(key) || is_placeholder(value) || may_be_of_chart(value))
            || namespaces.listed().iter().any(|namespace| is_placeholder(&namespace.text))
        {
            return None;
        }
        check_namespace(graph, link, selector, namespaces)
            .or_else(|| check_labels(graph, link, selector, namespaces))
    })
}

fn could_be_selected(link: &Link, service: &PlacedService) -> bool {
    could_be_meant(link, service) && !is_open_field(service, &Field::metadata("labels"))
}

/// Finds a Service that has the labels, in a namespace where the monitor does not look.
fn check_namespace(
    graph: &Graph,
    link: &Link,
    selector: &Selector,
    namespaces: &Namespaces,
) -> Option<Diagnostic> {
    let marks = Vec::from_iter(selector.labels().map(|(key, value)| Mark::Label(key, value)));
    let mut outside = graph.objects.services.find(Search::cluster(link.referrer.build, ""), &marks);
    let service = outside
        .find(|service| selector.matches(service.object.labels()) && could_be_selected(link, service))?
        .body;
    let namespace = quoted(service.service.namespace());
    let message = format!(
        "{} does not look in {namespace}, where {} is",
        link.referrer.object.title(),
        service.title()
    );
    let problem = MONITOR_MISSES.says(message, format!("list {namespace} in `namespaceSelector.matchNames`"));
    let span = namespaces.listed().first().map_or(selector.span, |first| first.span);
    let reported = against(link.referrer, span, problem, service);
    Some(reported.beside(service.locate(&Field::metadata("namespace")), "the Service's namespace"))
}

/// Finds a Service where the monitor looks that just lacks the labels.
fn check_labels(
    graph: &Graph,
    link: &Link,
    selector: &Selector,
    namespaces: &Namespaces,
) -> Option<Diagnostic> {
    let (monitor, listed) = (link.referrer.object, namespaces.listed());
    let namespace = if matches!(namespaces, Namespaces::Own) { monitor.namespace() } else { "" };
    let services = &graph.objects.services;
    let mut searches = vec![
        vec![Mark::Name(monitor.name())],
        Vec::from_iter(selector.labels().map(|(key, value)| Mark::Selects(key, value))),
    ];
    // An operator or a chart may well add a Service with such an ending.
    let sees_all = selector.labels().any(|(_, value)| without_ending(value).is_some())
        && !graph.objects.has_unseen(link.referrer.build, monitor.namespace())
        && !graph.objects.has_operated(link.referrer.build, monitor.namespace());
    let stem = |value| if sees_all { without_ending(value) } else { None };
    for (key, value) in selector.labels() {
        searches.extend(stem(value).map(|meant| vec![Mark::Label(key, meant)]));
        searches.extend(services.spelt_like(value).into_iter().map(|meant| vec![Mark::Label(key, meant)]));
        searches.extend(services.spelt_like(key).into_iter().map(|meant| vec![Mark::Label(meant, value)]));
    }
    let is_listed = |service: &PlacedService| {
        listed.is_empty()
            || listed.iter().any(|one| may_be_same_namespace(&one.text, service.object.namespace()))
    };
    let service = searches
        .iter()
        .flat_map(|marks| services.find(Search::cluster(link.referrer.build, namespace), marks))
        .filter(|service| is_nearly_selected(selector, monitor.name(), &service.body.service, sees_all))
        .find(|service| is_listed(service) && could_be_selected(link, service))?
        .body;
    let term = selector.terms.iter().find(|term| !term.matches(service.service.labels()))?;
    let (key, value) = term.label()?;
    let help = match service.service.labels().get(key) {
        Some(own) => format!("select `{key}: {own}`, or change the Service's labels"),
        None => format!("add `{key}: {value}` to the Service's own labels"),
    };
    let message = format!(
        "{} selects no Service: {} lacks the label `{key}: {value}`",
        monitor.title(),
        service.title()
    );
    let reported = against(link.referrer, term.span, MONITOR_MISSES.says(message, help), service);
    Some(reported.beside(
        service.locate(&Field::metadata("labels").within(key)),
        format!("the labels of {}", service.title()),
    ))
}

/// Whether the Service has the monitor's name, has the labels in its selector, or is one slip away.
fn is_nearly_selected(selector: &Selector, monitor: &str, service: &kube::Service, sees_all: bool) -> bool {
    if service.name() == monitor || selector.matches(service.selector()) {
        return true;
    }
    let mut missed = selector.terms.iter().filter(|term| !term.matches(service.labels()));
    let (Some((key, value)), None) = (missed.next().and_then(|term| term.label()), missed.next()) else {
        return false;
    };
    match service.labels().get(key) {
        Some(own) => may_be_slip(value, own) || (sees_all && without_ending(value) == Some(own)),
        None => service.labels().iter().any(|(own_key, own)| own == value && may_be_slip(key, own_key)),
    }
}

fn without_ending(name: &str) -> Option<&str> {
    ENDINGS.iter().find_map(|ending| name.strip_suffix(ending))
}
