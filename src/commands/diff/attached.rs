//! How the objects around a Service differ between the sides.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use indexmap::IndexMap;

use super::fields::FieldChange;
use super::listed;
use super::routes::Routes;
use super::version::Both;
use crate::graph::index::{ObjectId, PlacedManifest};
use crate::graph::ways::{Around, is_way_in};
use crate::kube::kinds::{Action, Destination};
use crate::text::Problem;
use crate::text::yaml::{Node, Value};

/// A route, a monitor, a certificate or a list of endpoints.
struct Related {
    id: String,
    /// It has ways in, which show that it comes or goes.
    is_way_in: bool,
    /// Stands for its backends, with their hosts and paths.
    backends: u64,
    /// The values at each path. `None` in a dump, which is full of fields that nobody wrote.
    fields: Option<BTreeMap<String, BTreeSet<String>>>,
}

impl Related {
    fn of(object: PlacedManifest) -> Self {
        let mut backends: u64 = 0;
        for (route, rule) in
            object.route.iter().flat_map(|route| route.rules.iter().map(move |rule| (route, rule)))
        {
            let hosts =
                rule.matches.iter().flat_map(|one| &one.hosts).chain(&route.hosts).map(|host| &host.text);
            let paths =
                rule.matches.iter().filter_map(|one| one.path.as_ref()).map(|path| &path.written.text);
            let addresses = (BTreeSet::from_iter(hosts), BTreeSet::from_iter(paths));
            let Action::Forward(all) = &rule.action else { continue };
            for backend in all {
                let Destination::Service(position) = backend.to else { continue };
                let reference = &object.object.references[position];
                let (name, port) =
                    (reference.name().map(|name| &name.text), reference.port.as_ref().map(|port| &port.key));
                backends = backends.wrapping_add(FixedState::default().hash_one((name, port, &addresses)));
            }
        }
        let is_way_in = is_way_in(&object);
        let mut fields = BTreeMap::new();
        for entry in object.root.entries() {
            match entry.key.as_str() {
                "apiVersion" | "kind" | "status" => {}
                "metadata" => {
                    for key in ["labels", "annotations"] {
                        for item in entry.value.get(key).into_iter().flat_map(Node::entries) {
                            flatten(&item.value, format!("metadata.{key}[{}]", item.key), &mut fields);
                        }
                    }
                }
                key => flatten(&entry.value, key.to_owned(), &mut fields),
            }
        }

        Self {
            id: object.object.id(),
            is_way_in,
            backends: if is_way_in { backends } else { 0 },
            fields: if object.is_dump() { None } else { Some(fields) },
        }
    }

    /// Where the backends differ, the ways in tell that, and the rules would only repeat it for every Service.
    fn changes_to(&self, new: &Related) -> Vec<FieldChange> {
        let (Some(before), Some(after)) = (&self.fields, &new.fields) else { return Vec::new() };
        let is_shown = |path: &str| self.backends == new.backends || path.starts_with("metadata.");
        let paths = BTreeSet::from_iter(before.keys().chain(after.keys()));
        let only_in = |own: Option<&BTreeSet<String>>, other: Option<&BTreeSet<String>>| {
            listed(
                own?.iter()
                    .filter(|value| !other.is_some_and(|other| other.contains(*value)))
                    .cloned()
                    .collect(),
            )
        };
        let changed =
            paths.into_iter().filter(|path| is_shown(path) && before.get(*path) != after.get(*path));
        let change = |path: &String| FieldChange {
            path: format!("{} {path}", self.id),
            old: only_in(before.get(path), after.get(path)),
            new: only_in(after.get(path), before.get(path)),
        };
        at_most(changed.map(change).collect(), &self.id)
    }

    /// What a reviewer needs of an object that comes or goes.
    fn summary(&self) -> String {
        let fields = self.fields.iter().flatten().filter(|(path, _)| !path.starts_with("metadata."));
        let values = |values: &BTreeSet<String>| listed(values.iter().cloned().collect()).unwrap_or_default();
        let parts = fields.map(|(path, own)| format!("{} {}", path.trim_start_matches("spec."), values(own)));
        listed(parts.collect()).unwrap_or_default()
    }
}

/// A list's items go by their names, or else share one path, so that their order is no change.
fn flatten(node: &Node, path: String, fields: &mut BTreeMap<String, BTreeSet<String>>) {
    const LONGEST_PATH: usize = 300;
    match &node.value {
        _ if path.len() > LONGEST_PATH => {
            _ = fields.entry(path).or_default().insert(node.to_json().to_string())
        }
        Value::Scalar(text, _) => _ = fields.entry(path).or_default().insert(text.to_string()),
        Value::Map(entries) => {
            entries.iter().for_each(|entry| flatten(&entry.value, format!("{path}.{}", entry.key), fields))
        }
        Value::List(items) => {
            for item in items.iter() {
                let name = item.text_at(&["name"]).or(item.text_at(&["destination", "subset"]));
                flatten(item, name.map_or_else(|| path.clone(), |name| format!("{path}[{name}]")), fields);
            }
        }
        _ => {}
    }
}

/// An object's changes are repeated for each of its Services, so they must be few.
fn at_most(mut changes: Vec<FieldChange>, id: &str) -> Vec<FieldChange> {
    const SHOWN: usize = 20;
    if changes.len() > SHOWN {
        let rest = format!("{} more fields change", changes.len() - SHOWN);
        changes.truncate(SHOWN);
        changes.push(FieldChange { path: id.to_owned(), old: None, new: Some(rest) });
    }
    changes
}

/// How what is attached to one Service changes.
#[derive(Default)]
pub struct Difference {
    /// `namespace/name` of each network policy on pods whose access changes.
    pub policies: Vec<String>,
    pub routes: Routes,
    /// `Kind/name` of each object that has one of `fields`, beside those of `routes`.
    pub objects: Vec<String>,
    pub fields: Vec<FieldChange>,
    pub hazards: Vec<Problem>,
}

impl Difference {
    /// Adds a change in access, which has no routes.
    pub fn add(&mut self, access: &Difference) {
        self.objects.extend_from_slice(&access.objects);
        self.fields.extend_from_slice(&access.fields);
        self.hazards.extend_from_slice(&access.hazards);
    }
}

/// Compares each two objects once, however many Services they have.
#[derive(Default)]
pub struct Comparer(HashMap<[Option<ObjectId>; 2], Vec<FieldChange>>);

impl Comparer {
    pub fn between<'a>(&mut self, old: &Around<'a>, new: &Around<'a>) -> Difference {
        if old.is_empty() && new.is_empty() {
            return Difference::default();
        }
        let routes = Routes::between(old, new);
        let hazards = routes.hazards(old, new);
        let mut difference = Difference { fields: routes.fields(), routes, hazards, ..Difference::default() };

        // Loose files may hold several objects of one name, which pair up in their order.
        let mut by_id: IndexMap<String, Both<Vec<PlacedManifest>>> = IndexMap::new();
        old.objects.values().for_each(|&one| by_id.entry(one.object.id()).or_default().old.push(one));
        new.objects.values().for_each(|&one| by_id.entry(one.object.id()).or_default().new.push(one));
        for (id, Both { old: before, new: after }) in by_id {
            let known = difference.fields.len();
            for position in 0..before.len().max(after.len()) {
                difference.fields.extend_from_slice(
                    self.changes(before.get(position).copied(), after.get(position).copied()),
                );
            }
            if difference.fields.len() > known {
                difference.objects.push(id);
            }
        }
        difference
    }

    fn changes(&mut self, old: Option<PlacedManifest>, new: Option<PlacedManifest>) -> &[FieldChange] {
        self.0.entry([old, new].map(|side| side.map(|one| one.id))).or_insert_with(|| {
            let [old, new] = [old, new].map(|side| side.map(Related::of));
            let (old, new) = (old.as_ref(), new.as_ref());
            match (old, new) {
                (Some(old), Some(new)) => old.changes_to(new),
                (Some(only), None) | (None, Some(only)) if !only.is_way_in => {
                    vec![FieldChange {
                        path: only.id.clone(),
                        old: old.map(Related::summary),
                        new: new.map(Related::summary),
                    }]
                }
                _ => Vec::new(),
            }
        })
    }
}
