//! The top-level `monitoring` that a ServiceMonitor asks for.

use serde_json::json;

use super::{Component, Input, as_literal, own_labels, without_nulls};
use crate::ir::Monitor;
use crate::kube::ServiceView;
use crate::kube::kinds::{Manifest, SERVICE_MONITOR};

/// `head`, and `monitoring` if the input has a ServiceMonitor that `scrape` may give.
pub fn with_monitoring(head: &Component, input: &Input) -> Component {
    let mut head = head.clone();
    let monitors = input.others.iter().filter(|object| object.is(&SERVICE_MONITOR));
    let mut with_services = monitors.filter_map(|monitor| {
        let id = (monitor.namespace(), monitored_name(monitor)?);
        let object =
            input.services.iter().find(|object| (object.service.namespace(), object.service.name()) == id)?;
        Some((monitor.root.to_json(), &object.service))
    });
    if let Some((monitor, service)) = with_services.next() {
        let monitoring = json!({"serviceMonitors": true, "labels": own_labels(&monitor, service)});
        head.insert("monitoring".into(), as_literal(&without_nulls(monitoring)));
    }
    head
}

/// The Service's name, if the monitor selects it as one from `scrape` does.
pub fn monitored_name(monitor: &Manifest) -> Option<&str> {
    monitor.root.text_at(&["spec", "selector", "matchLabels", Monitor::LABEL])
}
