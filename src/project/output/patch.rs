//! The `patch` of a route or a monitor: a JSON merge patch on its object, which keeps the place of each value.

use crate::ir::RouteAnnotation;
use crate::kube::{Field, Version, schema};
use crate::spec::lower::INTENT_CONTRADICTED;
use crate::text::Diagnostic;
use crate::text::yaml::{Entry, Node, Value};

/// What the server fills in, where a patch that replaces a list leaves it out.
const DEFAULTS: [(&str, &str); 6] = [
    ("group", ""),
    ("group", "gateway.networking.k8s.io"),
    ("kind", "Service"),
    ("kind", "Gateway"),
    ("weight", "1"),
    ("type", "PathPrefix"),
];

/// Fields that send other requests to the route, or its requests elsewhere.
const WIDENING: [&str; 2] = ["defaultBackend", "namespace"];

pub fn merged(target: Option<&Node>, patch: &Node) -> Node {
    if !patch.is_map() {
        return patch.clone();
    }
    let mut entries = target.map_or(Vec::new(), |target| target.entries().to_vec());
    for entry in patch.entries() {
        let position = entries.iter().position(|own| own.key == entry.key);
        let value = merged(position.map(|position| &entries[position].value), &entry.value);
        match position {
            Some(position) if value.is_nothing() => drop(entries.remove(position)),
            Some(position) => entries[position].value = value,
            None if value.is_nothing() || (value.is_map() && value.entries().is_empty()) => {}
            None => entries.push(Entry { value, ..entry.clone() }),
        }
    }
    Node::new(target.unwrap_or(patch).span, Value::Map(entries.into()))
}

pub fn apply(object: &Node, patch: &Node) -> Node {
    with_defaults(&merged(Some(object), patch), object, false)
}

fn is_default(entry: &Entry) -> bool {
    let takes_all = |matches: &[Node]| {
        matches!(matches, [only] if only.entries().len() == 1
            && only.text_at(&["path", "type"]) == Some("PathPrefix")
            && only.text_at(&["path", "value"]) == Some("/"))
    };
    DEFAULTS.contains(&(&entry.key, entry.value.text().unwrap_or("-"))) || takes_all(entry.value.items())
}

/// `after`, with the defaults that `before` spells out within lists.
fn with_defaults(after: &Node, before: &Node, is_in_list: bool) -> Node {
    let value = match (&after.value, &before.value) {
        (Value::Map(entries), Value::Map(earlier)) => {
            let own = entries.iter().map(|entry| match before.get(&entry.key) {
                Some(earlier) => {
                    Entry { value: with_defaults(&entry.value, earlier, is_in_list), ..entry.clone() }
                }
                None => entry.clone(),
            });
            let left_out = earlier
                .iter()
                .filter(|entry| is_in_list && after.get(&entry.key).is_none() && is_default(entry));
            Value::Map(own.chain(left_out.cloned()).collect())
        }
        (Value::List(items), Value::List(earlier)) if items.len() == earlier.len() => Value::List(
            items.iter().zip(&**earlier).map(|(item, earlier)| with_defaults(item, earlier, true)).collect(),
        ),
        _ => return after.clone(),
    };
    Node::new(after.span, value)
}

/// The first field beneath `field` that `after` changes, drops or widens, with what it was.
fn first_change<'n>(before: &'n Node, after: Option<&Node>, field: Field) -> Option<(Field, &'n Node)> {
    let Some(after) = after else { return Some((field, before)) };
    match &before.value {
        Value::Map(entries) if after.is_map() => {
            let is_added = |key: &&str| before.get(key).is_none() && after.get(key).is_some();
            let changed = |entry: &'n Entry| {
                first_change(&entry.value, after.get(&entry.key), field.clone().child(&entry.key))
            };
            entries
                .iter()
                .find_map(changed)
                .or_else(|| Some((field.clone().child(WIDENING.into_iter().find(is_added)?), before)))
        }
        // A further filter takes nothing from those that are there.
        Value::List(items) if field.spelling.ends_with(".filters") => {
            let is_kept = |item: &Node| {
                after.items().iter().any(|own| first_change(item, Some(own), Field::default()).is_none())
            };
            Some((field, items.iter().find(|item| !is_kept(item))?))
        }
        Value::List(items) if items.len() == after.items().len() => {
            let mut pairs = items.iter().zip(after.items()).enumerate();
            pairs.find_map(|(index, (item, own))| first_change(item, Some(own), field.clone().index(index)))
        }
        Value::Scalar(text, _) if after.text() == Some(text) => None,
        _ => Some((field, before)),
    }
}

/// What a patch undoes, or else what the API server would refuse after it. Beneath `stated` it may only add fields.
pub fn check(
    before: &Node,
    patch: &Node,
    stated: &[&str],
    annotations: &[RouteAnnotation],
    version: Version,
) -> Vec<Diagnostic> {
    let (after, mut found) = (&apply(before, patch), Vec::new());
    let fixed = [&["apiVersion"], &["kind"], &["metadata", "name"][..], &["metadata", "namespace"], stated];
    for path in fixed {
        let field = path.iter().fold(Field::default(), |field, key| field.child(key));
        let change = match before.at(path) {
            Some(written) => first_change(written, after.at(path), field),
            None => after.at(path).map(|_| (field, before)),
        };
        if let Some((field, written)) = change {
            let message = format!("the patch of `{}` undoes what a key wrote", field.spelling);
            let help = "change the key instead: a patch may only add fields, and a list in it must repeat what is there";
            let problem = INTENT_CONTRADICTED.says(message, help);
            found.push(problem.at(field.follow(patch).0).beside(written.span, "the intent"));
        }
    }
    for one in annotations.iter().filter(|one| one.is_demanded) {
        if after.at(&["metadata", "annotations", &one.key]).is_none() {
            let message = format!("removing `{}` undoes `{}`", one.key, one.by.name);
            let problem =
                INTENT_CONTRADICTED.says(message, format!("remove it, so that `{}` holds", one.by.name));
            found.push(
                problem.at(Field::annotation(&one.key).follow(patch).0).beside(one.by.span, "the intent"),
            );
        }
    }
    if found.is_empty() { schema::check(after, version, true) } else { found }
}
