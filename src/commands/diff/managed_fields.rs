//! Reads a dump's `managedFields`: which manager owns which fields of a Service.

use foldhash::HashMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry;
use serde_json::Value;

use crate::kube::{self, LAST_APPLIED_ANNOTATION, Service, decode, list, text};

const SERVER_SIDE_MANAGER: &str = "kubectl";

/// The manifest that server-side apply last sent, if the dump's `managedFields` show it.
pub fn applied(stored: &Service) -> Option<Service> {
    let appliers = managers(stored).filter(|entry| text(&entry.operation) == "Apply");
    let entry = appliers.min_by_key(|entry| text(&entry.manager) != SERVER_SIDE_MANAGER)?;
    Some(owned_by(entry, stored))
}

/// The managers that own some of the `spec`. Others only add a label, an annotation or the status.
pub fn managers(stored: &Service) -> impl Iterator<Item = &ManagedFieldsEntry> {
    list(&stored.metadata.managed_fields)
        .iter()
        .filter(|entry| entry.fields_v1.as_ref().is_some_and(|fields| fields.0["f:spec"].is_object()))
}

pub fn owned_by(entry: &ManagedFieldsEntry, stored: &Service) -> Service {
    let fields = entry.fields_v1.as_ref().map_or(&Value::Null, |fields| &fields.0);
    let mut service = decode::from_json(&owned_part("", &kube::to_json(stored), fields));
    service.metadata.name = stored.metadata.name.clone();
    service.metadata.namespace = stored.metadata.namespace.clone();
    if let Some(annotations) = &mut service.metadata.annotations {
        annotations.remove(LAST_APPLIED_ANNOTATION);
    }
    service
}

/// The part of the field `name` that `fields` lists: `f:NAME` for a key, and `k:JSON` or `v:JSON` for a list's item.
fn owned_part(name: &str, value: &Value, fields: &Value) -> Value {
    match value {
        Value::Object(entries) if name != "selector" => entries
            .iter()
            .filter_map(|(key, value)| {
                Some((key.clone(), owned_part(key, value, fields.get(format!("f:{key}"))?)))
            })
            .collect(),
        Value::Array(items) if merges_by_item(name) => {
            let listed: HashMap<String, &Value> = fields
                .as_object()
                .into_iter()
                .flatten()
                .filter_map(|(key, inner)| {
                    let item =
                        serde_json::from_str(key.strip_prefix("k:").or(key.strip_prefix("v:"))?).ok()?;
                    Some((identity(name, &item), inner))
                })
                .collect();
            let owned = items.iter().filter_map(|item| {
                let inner = listed.get(&identity(name, item))?;
                if name != "ports" {
                    return Some(item.clone());
                }
                // These two say which port it is, whoever owns them.
                let mut port = owned_part("", item, inner);
                port["port"] = item["port"].clone();
                port["protocol"] = item["protocol"].clone();
                Some(port)
            });
            owned.collect()
        }
        _ => value.clone(),
    }
}

/// What tells an item from the others of its list.
pub fn identity(list: &str, item: &Value) -> String {
    match list {
        "ports" => port_identity(item),
        "ownerReferences" => item["uid"].to_string(),
        _ => item.to_string(),
    }
}

/// `53/UDP`, for a port in JSON.
pub fn port_identity(port: &Value) -> String {
    format!(
        "{}/{}",
        port["port"],
        port["protocol"].as_str().filter(|protocol| !protocol.is_empty()).unwrap_or("TCP")
    )
}

/// Any other list is owned and replaced as a whole, as the selector is.
pub fn merges_by_item(list: &str) -> bool {
    matches!(list, "ports" | "ownerReferences" | "finalizers")
}
