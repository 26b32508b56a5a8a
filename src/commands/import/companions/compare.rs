//! Tells whether two routes, monitors or slices are the same to the server and to their controller.

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::requests::{self, Served};
use super::{Reason, items, place};
use crate::kube::kinds::Manifest;
use crate::kube::{self, LAST_APPLIED_ANNOTATION, PortView, Protocol, Service, ServiceView};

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
            ("spec.rules.matches.headers", json!({"type": "Exact"})),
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

/// An Ingress may name a port of the Service. The spec writes the same port by its number.
pub fn number_ports<'s>(object: &mut Value, service: impl Fn(&str) -> Option<&'s Service>) {
    for path in ["spec.rules.http.paths.backend.service", "spec.defaultBackend.service"] {
        for_each(object, path, &mut |backend| {
            let ports =
                backend["name"].as_str().and_then(&service).map_or(&[][..], |service| service.ports());
            let named = ports
                .iter()
                .find(|own| own.name.is_some() && own.name.as_deref() == backend["port"]["name"].as_str());
            if let Some(named) = named.filter(|named| named.protocol() == Protocol::Tcp) {
                backend["port"] = json!({"number": named.port});
            }
        });
    }
}

/// `Kind namespace/name`.
fn title(object: &Value) -> String {
    let [kind, namespace, name] =
        [&object["kind"], &object["metadata"]["namespace"], &object["metadata"]["name"]]
            .map(|word| word.as_str().unwrap_or_default());
    format!("{kind} {}", kube::id(namespace, name))
}

fn by_title(objects: &[Value]) -> IndexMap<String, Value> {
    objects.iter().map(|object| (title(object), normalized(object.clone()))).collect()
}

/// How the objects that keys give differ from the `wanted` ones. Routes need only serve the same.
pub fn difference(given: &[Value], wanted: &[Value]) -> Option<Reason> {
    let [given, wanted] = [given, wanted].map(by_title);
    let others = |objects: &IndexMap<String, Value>| {
        objects.values().filter(|object| !requests::is_route(object)).count()
    };
    if others(&given) != others(&wanted) {
        return Some("the spec would give other objects for it".into());
    }
    let mut exact = wanted.iter().filter(|(_, object)| !requests::is_route(object));
    let changed = exact.find_map(|(title, object)| match given.get(title) {
        Some(given) => {
            changed_fields(given, object).first().map(|field| format!("the spec would change its `{field}`"))
        }
        None => Some("the spec would give it another name".into()),
    });
    changed.or_else(|| {
        let [given, wanted] =
            [given, wanted].map(|objects| requests::read(&Vec::from_iter(objects.into_values())));
        given.1.first().map(|(_, reason)| reason.clone()).or_else(|| serves_otherwise(&given.0, &wanted.0))
    })
}

fn serves_otherwise(given: &[Served], wanted: &[Served]) -> Option<Reason> {
    let by_claim: HashMap<_, _> =
        given.iter().map(|one| ((one.claim(), &one.namespace), one.converted())).collect();
    let differs = |wanted: &Served| {
        let (Some(given), wanted) = (by_claim.get(&(wanted.claim(), &wanted.namespace)), wanted.converted())
        else {
            return true;
        };
        let has_its_issuer = wanted.issuer.is_some() && given.issuer == wanted.issuer;
        let is_kept = |(key, value): (&String, &Value)| {
            given.annotations.get(key) == Some(value)
                || (has_its_issuer && key.starts_with("cert-manager.io/"))
        };
        (&given.service, &given.keys) != (&wanted.service, &wanted.keys)
            || (given.secret != wanted.secret && !has_its_issuer)
            || !wanted.annotations.iter().all(is_kept)
    };
    let other = wanted.iter().find(|wanted| differs(wanted)).map(|served| {
        let path = served.keys.get("path").and_then(Value::as_str).unwrap_or("/");
        format!("the spec would serve `{}{path}` in another way", served.host)
    });
    other.or_else(|| (given.len() != wanted.len()).then(|| "the spec would serve other paths".into()))
}

/// The number of fields and objects in which the two differ.
pub fn distance(given: &[Value], wanted: &[Value]) -> usize {
    let given = by_title(given);
    let changed = |(title, object): (String, Value)| {
        given.get(&title).map_or(1, |given| changed_fields(given, &object).len())
    };
    by_title(wanted).into_iter().map(changed).sum::<usize>() + given.len().abs_diff(wanted.len())
}

/// A sentence for each object that the spec gives in another form, or in place of another.
pub fn changes(given: &[Value], wanted: &[Value], environment: Option<&str>) -> Vec<String> {
    let ([given, wanted], place) = ([given, wanted].map(by_title), place(environment));
    let changed = wanted.iter().filter_map(|(title, object)| {
        let Some(given) = given.get(title) else {
            return Some(format!(
                "the spec serves the paths of {title}{place} under another name; delete it"
            ));
        };
        let fields = Vec::from_iter(changed_fields(given, object).iter().map(|field| format!("`{field}`")));
        (!fields.is_empty()).then(|| {
            format!("the spec serves the same as {title}{place}, and changes its {}", fields.join(", "))
        })
    });
    let added = given.keys().filter(|title| !wanted.contains_key(*title));
    changed
        .chain(added.map(|title| format!("the spec adds {title}{place}, for a part of an imported route")))
        .collect()
}

fn changed_fields(given: &Value, wanted: &Value) -> Vec<String> {
    fn add(given: &Value, wanted: &Value, path: &str, fields: &mut Vec<String>) {
        match (given, wanted) {
            _ if given == wanted => {}
            (Value::Object(_), Value::Object(_) | Value::Null) | (Value::Null, Value::Object(_)) => {
                let keys =
                    [wanted, given].into_iter().filter_map(Value::as_object).flat_map(|map| map.keys());
                let dot = if path.is_empty() { "" } else { "." };
                IndexSet::<&String>::from_iter(keys)
                    .iter()
                    .for_each(|key| add(&given[key], &wanted[key], &format!("{path}{dot}{key}"), fields));
            }
            (Value::Array(own), Value::Array(_)) if own.len() == items(wanted).len() => {
                for (index, (given, wanted)) in own.iter().zip(items(wanted)).enumerate() {
                    add(given, wanted, &format!("{path}[{index}]"), fields);
                }
            }
            _ => fields.push(path.into()),
        }
    }
    let mut fields = Vec::new();
    add(given, wanted, "", &mut fields);
    fields
}
