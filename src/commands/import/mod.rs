//! `render import`: the spec that a careful person would write for some Services.
//!
//! Nothing here knows for sure what a key lowers to. It proposes keys, compiles them, and keeps those that
//! give the Service back; the rest goes into `annotations` and `patch`. The finished text is compiled once more.

pub mod command;
mod companions;
mod defaults;
mod draft;
mod environments;
mod monitoring;
mod proposals;
mod trial;
mod write;

use foldhash::HashMap;
use serde_json::{Map, Value};

use crate::deploy::object::Object;
use crate::kube::kinds::Manifest;
use crate::kube::{ClusterFlags, Service, ServiceView};
use crate::rules::service::ServiceObject;
use crate::spec::Spec;
use crate::text::{Diagnostic, Source, declare_rules};
use draft::Draft;
use environments::Sharing;
use trial::Rendered;

declare_rules! {
    /// `render import` cannot write a spec that gives back this Service unchanged.
    ///
    /// It renders the spec that it wrote, compares the result with the input, and stops if anything differs.
    /// Keep this Service as a manifest, and import the others. If it has only a `generateName`, give it a
    /// `name`.
    IMPORT_LOSES = Error("import-loses");
}

/// A component, or another map of a spec.
type Component = Map<String, Value>;

/// The objects that go to one cluster.
#[derive(Default)]
pub struct Input<'o> {
    /// `None` for the only input of a spec with no environments.
    pub environment: Option<&'o str>,
    /// Never empty.
    pub services: Vec<&'o ServiceObject>,
    /// Those that may become keys of a component.
    pub others: Vec<&'o Manifest>,
    /// The Services that a kustomization renamed or moved.
    pub renamed: Vec<&'o Object>,
}

pub struct Imported {
    pub spec: String,
    /// A sentence for each route, monitor or slice that the spec does not give as it is, and for each `ignore` that it has.
    pub notes: Vec<String>,
}

pub fn import(inputs: &[Input], flags: &ClusterFlags) -> Result<Imported, Vec<Diagnostic>> {
    let (mut drafts, mut failures) = (Vec::new(), Vec::new());
    for input in inputs {
        match Draft::of(input, flags) {
            Ok(draft) => drafts.push(draft),
            Err(lost) => failures.extend(lost),
        }
    }
    if !failures.is_empty() {
        return Err(failures);
    }
    // Each companion was tried alone. If they do not hold together, the Services still can be imported.
    let mut with_companions = drafts.clone();
    let left_alone = companions::adopt(&mut with_companions);
    if with_companions.iter().any(|draft| !draft.companions.is_empty()) {
        if let Ok(imported) = verified(&mut with_companions, left_alone) {
            return Ok(imported);
        }
        let left_alone = companions::leave_all(&drafts);
        return verified(&mut drafts, left_alone);
    }
    verified(&mut drafts, left_alone)
}

fn verified(drafts: &mut [Draft], mut notes: Vec<String>) -> Result<Imported, Vec<Diagnostic>> {
    notes.extend(drafts.iter_mut().flat_map(Draft::ignore_lost_protections));
    let (spec, changes) = verified_spec(drafts)?;
    notes.extend(changes);
    Ok(Imported { spec, notes })
}

/// With a sentence for each route that it gives in another form.
fn verified_spec(drafts: &[Draft]) -> Result<(String, Vec<String>), Vec<Diagnostic>> {
    let verified = |top_level: Component| {
        let text = write::spec(&top_level);
        let changes = drafts.iter().map(|draft| verify(&text, draft)).collect::<Result<Vec<_>, _>>()?;
        Ok((text, changes.concat()))
    };
    match drafts {
        [only] if only.input.environment.is_none() => {
            verified(only.top_level(only.keys(|service| service.name())))
        }
        _ => verified(environments::combine(drafts, Sharing::Most))
            .or_else(|_| verified(environments::combine(drafts, Sharing::None))),
    }
}

/// Whether `text` gives the draft's objects in the draft's environment, and no others. Gives what changes in the routes.
fn verify(text: &str, draft: &Draft) -> Result<Vec<String>, Vec<Diagnostic>> {
    let lost = |index: usize, reason: &str| Err(vec![lost(draft.input.services[index], reason)]);
    let Some(spec) = Spec::all_in(&Source::detached(text)).0.pop() else {
        return lost(0, "the spec cannot be read back");
    };
    let Rendered { services: rendered, companions, errors, unprotected } =
        trial::render(&spec, draft.input.environment);
    if let Some(error) = errors.first().or(unprotected.first()) {
        let culprit = draft.services.iter().position(|service| Some(service.id()) == error.context().service);
        return lost(culprit.unwrap_or(0), &error.problem.message);
    }
    let by_id: HashMap<String, _> = rendered.iter().map(|service| (service.id(), service)).collect();
    if let Some(index) = draft.services.iter().position(|service| by_id.get(&service.id()) != Some(&service))
    {
        return lost(index, "the spec renders it differently");
    }
    if rendered.len() != draft.services.len()
        || companions::difference(&companions, &draft.companions).is_some()
    {
        return lost(0, "the spec renders other objects beside it");
    }
    Ok(companions::changes(&companions, &draft.companions, draft.input.environment))
}

fn lost(object: &ServiceObject, reason: &str) -> Diagnostic {
    let help = "keep this Service as a manifest, and import the others";
    let problem = IMPORT_LOSES.says(format!("this Service cannot be imported: {reason}"), help);
    object.report(problem.at(object.name_span()))
}

/// Adds `map` under `key`, unless it is empty.
fn insert_map(holder: &mut Component, key: &str, map: Component) {
    if !map.is_empty() {
        holder.insert(key.into(), map.into());
    }
}

/// Data in which no string is read as a template.
fn as_literal(value: &Value) -> Value {
    with_strings(value, &|text| crate::spec::escape_literal(text).into())
}

/// `value` with each of its strings changed. Keys stay.
fn with_strings(value: &Value, change: &dyn Fn(&str) -> Value) -> Value {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter().map(|item| with_strings(item, change)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (key.clone(), with_strings(value, change))).collect()
        }
        _ => value.clone(),
    }
}

fn without_nulls(mut map: Value) -> Value {
    if let Some(fields) = map.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    map
}

/// The labels that an object does not get from its Service. Null if there are none.
fn own_labels(object: &Value, service: &Service) -> Value {
    let mut labels = object["metadata"]["labels"].as_object().cloned().unwrap_or_default();
    labels.retain(|key, value| service.labels().get(key).map(String::as_str) != value.as_str());
    if labels.is_empty() { Value::Null } else { labels.into() }
}

/// One value as itself, and several as a list.
fn one_or_list(mut items: Vec<Value>) -> Option<Value> {
    if items.len() > 1 { Some(items.into()) } else { items.pop() }
}
