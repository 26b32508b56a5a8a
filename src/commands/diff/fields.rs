//! The changed fields, as a reviewer reads them.

use indexmap::IndexMap;
use serde_json::Value;

use super::sides::Sides;
use crate::kube::{self, PortView, Service, ServiceView, defaults};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FieldChange {
    pub path: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

type Fields = IndexMap<String, String>;

fn shown(value: &Value) -> String {
    match value {
        Value::String(text) if text.is_empty() => "\"\"".into(),
        Value::String(text) => text.clone(),
        Value::Array(items) if items.iter().all(Value::is_string) => {
            format!("[{}]", items.iter().map(shown).collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}

/// Every field but the name and the defaults. A port is one field, found by its number and protocol.
fn flatten(service: &Service) -> Fields {
    let mut service = service.clone();
    defaults::drop_defaults(&mut service);
    let json = kube::to_json(&service);
    let mut fields = Fields::from([("spec.type".into(), service.service_type().into())]);
    for section in ["metadata", "spec"] {
        for (key, value) in json[section].as_object().into_iter().flatten() {
            match (key.as_str(), value) {
                ("name" | "namespace" | "ports", _) => {}
                ("labels" | "annotations" | "selector", Value::Object(entries)) => {
                    fields.extend(
                        entries
                            .iter()
                            .map(|(name, value)| (format!("{section}.{key}[{name}]"), shown(value))),
                    );
                }
                _ => _ = fields.insert(format!("{section}.{key}"), shown(value)),
            }
        }
    }
    for port in service.ports() {
        let parts = [
            port.name.as_ref().map(|name| format!("name {name}")),
            Some(format!("target {}", kube::target_text(&port.target()))),
            port.node_port.map(|number| format!("node port {number}")),
            port.app_protocol.as_ref().map(|protocol| format!("appProtocol {protocol}")),
        ];
        fields.insert(
            format!("spec.ports[{}/{}]", port.port, port.protocol()),
            parts.into_iter().flatten().collect::<Vec<_>>().join(", "),
        );
    }
    fields
}

fn differences(old: &Fields, new: &Fields) -> Vec<FieldChange> {
    let paths = old.keys().chain(new.keys().filter(|path| !old.contains_key(*path)));
    let changed = paths.filter(|path| old.get(*path) != new.get(*path));
    changed
        .map(|path| FieldChange {
            path: path.clone(),
            old: old.get(path).cloned(),
            new: new.get(path).cloned(),
        })
        .collect()
}

pub fn between(sides: &Sides) -> Vec<FieldChange> {
    let (old, new) = (flatten(&sides.before), flatten(&sides.sent));
    let mut changes = differences(&old, &new);
    let order = |own: &Fields, other: &Fields| {
        let shared = own.keys().filter(|path| other.contains_key(*path));
        shared
            .filter_map(|path| path.strip_prefix("spec.ports[")?.strip_suffix(']'))
            .collect::<Vec<_>>()
            .join(", ")
    };
    if order(&old, &new) != order(&new, &old) {
        changes.push(FieldChange {
            path: "spec.ports (order)".into(),
            old: Some(order(&old, &new)),
            new: Some(order(&new, &old)),
        });
    }
    if let Some(services) = sides.statuses {
        let [old, new] = services
            .map(|service| Some(service.addresses().join(", ")).filter(|addresses| !addresses.is_empty()));
        changes.push(FieldChange { path: "status.loadBalancer.ingress".into(), old, new });
    }
    changes
}

/// All of a new Service. Of a deleted one, only what clients lose.
pub fn of_whole(service: &Service, is_new: bool) -> Vec<FieldChange> {
    let mut written = service.clone();
    defaults::drop_server_fields(&mut written);
    let mut fields = flatten(&written);
    if is_new {
        return differences(&Fields::new(), &fields);
    }
    fields.retain(|path, _| path == "spec.type" || path.starts_with("spec.ports"));
    differences(&fields, &Fields::new())
}
