//! Turns a ServiceMonitor that selects one Service into `scrape`.

use serde_json::{Value, json};

use super::{Adoption, Reason, compare};
use crate::commands::import::monitoring::selected;
use crate::commands::import::trial::Trial;
use crate::commands::import::{as_literal, insert_map, without_nulls};
use crate::ir::Monitor;
use crate::kube::ServiceView;
use crate::kube::kinds::Manifest;
use crate::spec::keys::Key;

/// The merge patch that makes `to` of `from`.
fn patch_between(from: &Value, to: &Value) -> Value {
    let (Value::Object(before), Value::Object(after)) = (from, to) else { return to.clone() };
    let removed = before.keys().filter(|key| !after.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let changed = after.iter().filter(|(key, value)| from[key] != **value);
    changed.map(|(key, value)| (key.clone(), patch_between(&from[key], value))).chain(removed).collect()
}

impl Adoption<'_, '_> {
    pub(super) fn monitor(&mut self, object: &Manifest) -> Result<(), Reason> {
        let position = selected(object, self.draft.services.iter())?;
        let (mut component, name) =
            (self.draft.components[position].clone(), self.draft.services[position].name());
        if component.contains_key(Key::Scrape.name()) {
            return Err("its Service has another monitor".into());
        }
        let written = compare::as_written(object);
        let (endpoint, selector) =
            (&written["spec"]["endpoints"][0], &written["spec"]["selector"]["matchLabels"]);
        let has_own_label = *selector == json!({Monitor::LABEL: name});
        if has_own_label && let Some(Value::Object(mut labels)) = component.shift_remove(Key::Labels.name()) {
            labels.shift_remove(Monitor::LABEL);
            insert_map(&mut component, Key::Labels.name(), labels);
        }
        let port = endpoint.get("port").unwrap_or(&endpoint["targetPort"]);
        let mut scrape = as_literal(&without_nulls(json!({
            "port": port,
            "path": endpoint["path"],
            "scheme": endpoint["scheme"],
            "interval": endpoint["interval"],
            "name": Some(object.name()).filter(|own| *own != name),
            "selector": if has_own_label { &Value::Null } else { selector },
        })));
        component.insert(Key::Scrape.name().into(), scrape.clone());
        let given = Trial { head: &self.head }.render(&component).companions;
        match given.iter().find(|given| given["kind"] == written["kind"]).filter(|given| **given != written) {
            Some(given) => scrape["patch"] = as_literal(&patch_between(given, &written)),
            None if scrape.as_object().is_some_and(|keys| keys.len() == 1) => scrape = scrape["port"].take(),
            None => {}
        }
        component.insert(Key::Scrape.name().into(), scrape);
        self.keep(position, component, vec![written])?;
        self.draft.head = self.head.clone();
        Ok(())
    }
}
