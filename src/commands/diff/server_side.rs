//! Server-side apply. It removes the fields that the same manager applied before and no longer sends, so its outcome
//! depends on who owns each field. A dump shows that only if it was saved with `--show-managed-fields`.

use foldhash::HashMap;
use serde_json::{Map, Value};

use super::managed_fields::{applied, identity, managers, merges_by_item, owned_by};
use super::sides::Sides;
use crate::kube::{self, LAST_APPLIED_ANNOTATION, Service, ServiceView, defaults, text};

const CLIENT_SIDE_MANAGER: &str = "kubectl-client-side-apply";

/// One way in which the live Service's fields may be owned.
pub struct Ownership {
    /// What the applying manager owns in each request that kubectl sends. There are two after a client-side apply:
    /// kubectl applies while it owns nothing, takes over the client-side manager's fields, and applies again.
    pub requests: Vec<Value>,
    /// Completes "if …". Empty where there is no doubt.
    pub condition: &'static str,
}

/// The ownership that OLD shows, or the two that it leaves open.
pub fn ownership(sides: &Sides) -> (Ownership, Option<Ownership>) {
    let written = kube::to_json(&sides.written);
    let certain = |requests| (Ownership { requests, condition: "" }, None);
    let Some(stored) = sides.stored else { return certain(vec![written]) };
    if sides.are_dumps {
        return certain(vec![written]);
    }
    if let Some(applied) = applied(stored) {
        return certain(vec![kube::to_json(&applied)]);
    }
    if let Some(entry) = managers(stored).find(|entry| text(&entry.manager) == CLIENT_SIDE_MANAGER) {
        return certain(vec![Value::Null, kube::to_json(&owned_by(entry, stored))]);
    }
    if managers(stored).next().is_some() {
        return certain(vec![Value::Null]);
    }
    if stored.annotation(LAST_APPLIED_ANNOTATION).is_some() {
        // The client-side manager also owns the defaults of what it sent.
        let mut completed = sides.written.clone();
        defaults::apply(&mut completed);
        let client_side = vec![Value::Null, kube::to_json(&completed)];
        return (
            Ownership { requests: vec![written], condition: "the last apply was server-side" },
            Some(Ownership { requests: client_side, condition: "the last apply was client-side" }),
        );
    }
    let all_stated = vec![kube::to_json(&Service { spec: stored.spec.clone(), ..sides.written.clone() })];
    (
        Ownership { requests: vec![written], condition: "the server chose the live node ports and defaults" },
        Some(Ownership {
            requests: all_stated,
            condition: "the last manifest stated the live node ports and defaults",
        }),
    )
}

/// What the manager `owned` and no longer sends goes, and what it sends wins.
pub fn merge(live: &Value, owned: &Value, sent: &Value) -> Value {
    let none = Map::new();
    let [live_fields, sent_fields] = [live, sent].map(|value| value.as_object().unwrap_or(&none));
    let mut merged = Map::new();
    for key in live_fields.keys().chain(sent_fields.keys().filter(|key| !live_fields.contains_key(*key))) {
        let (live, owned, sent) = (&live[key], &owned[key], &sent[key]);
        let value = match live {
            Value::Array(_) if merges_by_item(key) => merge_items(key, live, owned, sent),
            Value::Object(_) if key != "selector" => merge(live, owned, sent),
            _ if sent.is_null() && owned.is_null() => live.clone(),
            _ => sent.clone(),
        };
        if !value.is_null() {
            merged.insert(key.clone(), value);
        }
    }
    merged.into()
}

fn merge_items(list: &str, live: &Value, owned: &Value, sent: &Value) -> Value {
    let [live, owned, sent] =
        [live, owned, sent].map(|value| value.as_array().map_or(&[][..], Vec::as_slice));
    let [live_items, owned_items, sent_items] = [live, owned, sent]
        .map(|items| items.iter().map(|item| (identity(list, item), item)).collect::<HashMap<_, _>>());
    let own = sent.iter().map(|item| {
        let identity = identity(list, item);
        match live_items.get(&identity) {
            Some(live) if list == "ports" => {
                merge(live, owned_items.get(&identity).unwrap_or(&&Value::Null), item)
            }
            _ => item.clone(),
        }
    });
    let of_others = live.iter().filter(|item| {
        let identity = identity(list, item);
        !owned_items.contains_key(&identity) && !sent_items.contains_key(&identity)
    });
    own.chain(of_others.cloned()).collect()
}
