//! Which Service a ServiceMonitor selects, and the top-level `monitoring` that it asks for.

use serde_json::Map;

use super::{Component, Input, as_literal, insert_map, own_labels};
use crate::kube::kinds::{Manifest, SERVICE_MONITOR};
use crate::kube::workload::string_map;
use crate::kube::{Service, ServiceView};

/// The position of the only Service that the monitor selects.
pub fn selected<'s>(
    monitor: &Manifest,
    services: impl Iterator<Item = &'s Service>,
) -> Result<usize, String> {
    let selector =
        monitor.root.at(&["spec", "selector"]).filter(|selector| selector.get("matchExpressions").is_none());
    let labels = string_map(selector.and_then(|selector| selector.get("matchLabels")));
    if labels.is_empty() {
        return Err("it does not select by plain labels".into());
    }
    let namespaces = monitor.each("spec.namespaceSelector.matchNames");
    let looks_elsewhere = monitor.root.text_at(&["spec", "namespaceSelector", "any"]) == Some("true")
        || namespaces.iter().any(|namespace| namespace.text() != Some(monitor.namespace()));
    let has_labels =
        |service: &Service| labels.iter().all(|(key, value)| service.labels().get(key) == Some(value));
    let mut found = services.enumerate().filter(|(_, service)| {
        has_labels(service) && (looks_elsewhere || service.namespace() == monitor.namespace())
    });
    match (found.next(), found.next()) {
        (Some((position, service)), None) if service.namespace() == monitor.namespace() => Ok(position),
        (None, _) => Err("it selects none of the Services that are imported".into()),
        _ => Err("it selects several Services, or one in another namespace".into()),
    }
}

/// `head`, and `monitoring` if the input has a ServiceMonitor that `scrape` may give.
pub fn with_monitoring(head: &Component, input: &Input) -> Component {
    let mut head = head.clone();
    let services = || input.services.iter().map(|object| &object.service);
    let monitors = input.others.iter().filter(|object| object.is(&SERVICE_MONITOR));
    let mut labels = monitors.filter_map(|monitor| {
        Some(own_labels(
            &monitor.root.to_json(),
            &input.services[selected(monitor, services()).ok()?].service,
        ))
    });
    if let Some(first) = labels.next() {
        let mut shared = first.as_object().cloned().unwrap_or_default();
        labels.for_each(|labels| shared.retain(|key, value| labels[key] == *value));
        let mut monitoring = Map::from_iter([("serviceMonitors".into(), true.into())]);
        insert_map(&mut monitoring, "labels", shared);
        head.insert("monitoring".into(), as_literal(&monitoring.into()));
    }
    head
}
