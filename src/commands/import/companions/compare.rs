//! Tells whether two routes, monitors or slices are the same to the server and to their controller.

use serde_json::{Value, json};

use super::{Reason, items};
use crate::kube::LAST_APPLIED_ANNOTATION;
use crate::kube::kinds::Manifest;

const SERVER_METADATA: [&str; 6] =
    ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"];

/// Without what the cluster added, and with the defaults of its kind filled in.
pub fn as_written(object: &Manifest) -> Value {
    let mut json = object.root.to_json();
    remove(&mut json, "", "status");
    SERVER_METADATA.iter().for_each(|field| remove(&mut json, "/metadata", field));
    remove(&mut json, "/metadata/annotations", LAST_APPLIED_ANNOTATION);
    normalized(json)
}

fn remove(json: &mut Value, pointer: &str, key: &str) {
    if let Some(map) = json.pointer_mut(pointer).and_then(Value::as_object_mut) {
        map.shift_remove(key);
    }
}

/// Calls `change` for each value at a path such as `spec.rules`, through every list on the way.
pub fn for_each(json: &mut Value, path: &str, change: &mut dyn FnMut(&mut Value)) {
    if let Value::Array(items) = json {
        items.iter_mut().for_each(|item| for_each(item, path, change));
    } else if path.is_empty() {
        change(json);
    } else {
        let (key, rest) = path.split_once('.').unwrap_or((path, ""));
        if let Some(inner) = json.get_mut(key) {
            for_each(inner, rest, change);
        }
    }
}

fn drop_empty(json: &mut Value) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(drop_empty),
        Value::Object(fields) => {
            fields.values_mut().for_each(drop_empty);
            fields.retain(|_, value| !value.is_null() && *value != json!({}) && *value != json!([]));
        }
        _ => {}
    }
}

fn normalized(mut json: Value) -> Value {
    drop_empty(&mut json);
    let defaults = match json["kind"].as_str() {
        Some("HTTPRoute") => vec![
            ("spec.parentRefs", json!({"group": "gateway.networking.k8s.io", "kind": "Gateway"})),
            ("spec.rules", json!({"matches": [{}]})),
            ("spec.rules.matches", json!({"path": {}})),
            ("spec.rules.matches.path", json!({"type": "PathPrefix", "value": "/"})),
            ("spec.rules.backendRefs", json!({"group": "", "kind": "Service", "weight": 1})),
        ],
        Some("EndpointSlice") => vec![
            ("ports", json!({"name": "", "protocol": "TCP"})),
            ("endpoints", json!({"conditions": {}})),
            ("endpoints.conditions", json!({"ready": true})),
        ],
        _ => Vec::new(),
    };
    for (path, fields) in defaults {
        for_each(&mut json, path, &mut |holder| {
            for (key, value) in fields.as_object().into_iter().flatten() {
                if let Some(holder) = holder.as_object_mut() {
                    holder.entry(key).or_insert_with(|| value.clone());
                }
            }
        });
    }
    json
}

fn sorted(objects: &[Value]) -> Vec<Value> {
    let mut objects = Vec::from_iter(objects.iter().cloned().map(normalized));
    objects.sort_by_cached_key(|object| {
        [&object["kind"], &object["metadata"]["namespace"], &object["metadata"]["name"]].map(Value::to_string)
    });
    objects
}

pub fn are_the_same(given: &[Value], wanted: &[Value]) -> bool {
    sorted(given) == sorted(wanted)
}

/// How the objects that keys give differ from the `wanted` ones.
pub fn difference(given: &[Value], wanted: &[Value]) -> Option<Reason> {
    if given.len() != wanted.len() {
        return Some(format!("the spec would give {} objects in place of {}", given.len(), wanted.len()));
    }
    sorted(given).iter().zip(&sorted(wanted)).find_map(|(given, wanted)| first_difference(given, wanted, ""))
}

fn first_difference(given: &Value, wanted: &Value, path: &str) -> Option<Reason> {
    match (given, wanted) {
        _ if given == wanted => None,
        (Value::Object(_), Value::Object(_) | Value::Null) => {
            let mut keys =
                [wanted, given].into_iter().filter_map(Value::as_object).flat_map(|map| map.keys());
            let dot = if path.is_empty() { "" } else { "." };
            keys.find_map(|key| first_difference(&given[key], &wanted[key], &format!("{path}{dot}{key}")))
        }
        (Value::Array(own), Value::Array(_)) if own.len() == items(wanted).len() => {
            let mut pairs = own.iter().zip(items(wanted)).enumerate();
            pairs.find_map(|(index, (given, wanted))| {
                first_difference(given, wanted, &format!("{path}[{index}]"))
            })
        }
        (Value::Null, _) => Some(format!("the spec has no key for its `{path}`")),
        (_, Value::Null) => Some(format!("the spec would add `{path}`")),
        _ => Some(format!("the spec would change its `{path}`")),
    }
}
