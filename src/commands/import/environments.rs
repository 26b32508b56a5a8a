//! Makes one spec of several clusters' specs: what they have in common, and each one's differences.
//!
//! A key goes to the top only if every environment has it, so an environment only ever adds or replaces. No
//! environment inherits an `expose` or an `allow` that it would have to take away.

use foldhash::HashMap;
use indexmap::IndexSet;
use serde_json::Value;

use super::draft::Draft;
use super::{Component, insert_map, with_strings};
use crate::kube::{Service, ServiceView};
use crate::spec::keys::{self, Key};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    Most,
    /// Each environment says all for itself, for inputs whose parts do not merge back.
    None,
}

/// The maps at one place in each environment's spec. What is shared is taken out of them.
type Maps<'m> = [(&'m str, &'m mut Component)];

pub fn combine(drafts: &[Draft], sharing: Sharing) -> Component {
    let names = Vec::from_iter(drafts.iter().map(|draft| draft.input.environment.unwrap_or_default()));
    let (mut tops, mut components): (Vec<Component>, Vec<Component>) =
        drafts.iter().zip(paired_keys(drafts)).map(|(draft, keys)| parts(draft.top_level(keys))).unzip();
    let mut spec = take_shared(&mut Vec::from_iter(names.iter().copied().zip(&mut tops)), sharing);
    spec.insert("components".into(), take_shared_components(&names, &mut components, sharing).into());
    let environments = names.iter().zip(tops).zip(components).map(|((name, mut own), components)| {
        insert_map(&mut own, "components", components);
        (name.to_string(), Value::Object(own))
    });
    spec.insert("environments".into(), environments.collect());
    spec
}

/// The other top-level keys, and the components. The usual namespace is put among the first.
fn parts(mut top_level: Component) -> (Component, Component) {
    let mut take = |key: &str| match top_level.shift_remove(key) {
        Some(Value::Object(map)) => map,
        _ => Component::new(),
    };
    let (mut defaults, mut components) = (take("defaults"), take("components"));
    let key = Key::Namespace.name();
    let holder = if components.len() == 1 {
        components.values_mut().find_map(Value::as_object_mut)
    } else {
        Some(&mut defaults)
    };
    let namespace = holder.and_then(|holder| holder.shift_remove(key));
    top_level.extend(namespace.map(|namespace| (key.to_owned(), namespace)));
    insert_map(&mut top_level, "defaults", defaults);
    (top_level, components)
}

/// For each environment, the key of each component. A Service has the same key in all, also where they give it
/// other names: those of `namePrefix` and `nameSuffix`, or with the environment's name at one end.
fn paired_keys(drafts: &[Draft]) -> Vec<Vec<String>> {
    let mut uses = HashMap::<&str, usize>::default();
    for draft in drafts {
        for name in IndexSet::<&str>::from_iter(draft.services.iter().map(|service| service.name())) {
            *uses.entry(name).or_default() += 1;
        }
    }
    let keys_of = |draft: &Draft| {
        let environment = draft.input.environment.unwrap_or_default();
        let renamed = draft.input.renamed.iter();
        let first_names: HashMap<(&str, &str), &str> =
            renamed.map(|one| ((one.namespace(), one.name()), &*one.origin.former[0].name)).collect();
        let keys = draft.keys(|service: &Service| {
            let name = service.name();
            let without_environment = name
                .strip_prefix(environment)
                .and_then(|rest| rest.strip_prefix('-'))
                .or_else(|| name.strip_suffix(environment)?.strip_suffix('-'));
            if uses[name] == drafts.len() {
                return name;
            }
            let first_name = first_names.get(&(service.namespace(), name)).copied();
            first_name.or(without_environment).unwrap_or(name)
        });
        let are_distinct = IndexSet::<&String>::from_iter(&keys).len() == keys.len();
        if are_distinct { keys } else { draft.keys(|service| service.name()) }
    };
    drafts.iter().map(keys_of).collect()
}

/// A component that one environment has stays there. One that several have goes to the top, and is `null` in the
/// others.
fn take_shared_components(names: &[&str], by_environment: &mut [Component], sharing: Sharing) -> Component {
    let keys: IndexSet<String> =
        by_environment.iter().flat_map(|components| components.keys().cloned()).collect();
    let mut shared = Component::new();
    for key in keys {
        let all = names.iter().copied().zip(by_environment.iter_mut());
        let mut present = Vec::from_iter(
            all.filter_map(|(name, components)| Some((name, components.get_mut(&key)?.as_object_mut()?))),
        );
        if let [(_, only)] = present.as_slice()
            && names.len() > 1
            && [Key::Ports, Key::ExternalName].iter().any(|key| only.contains_key(key.name()))
        {
            continue;
        }
        shared.insert(key.clone(), take_shared(&mut present, sharing).into());
        for components in by_environment.iter_mut() {
            components.entry(&key).or_insert(Value::Null);
        }
    }
    for components in by_environment {
        components.retain(|_, component| component.as_object().is_none_or(|keys| !keys.is_empty()));
    }
    shared
}

fn take_shared(maps: &mut Maps, sharing: Sharing) -> Component {
    let mut shared = Component::new();
    if sharing == Sharing::None {
        return shared;
    }
    for key in Vec::from_iter(maps[0].1.keys().cloned()) {
        let values: Option<Vec<(&str, &Value)>> =
            maps.iter().map(|(name, map)| Some((*name, map.get(&key)?))).collect();
        let Some(values) = values else { continue };
        if let Some(value) = same_in_all(&values) {
            maps.iter_mut().for_each(|(_, map)| _ = map.shift_remove(&key));
            shared.insert(key, value);
        } else if values.iter().all(|(_, value)| value.is_object()) {
            let inner =
                maps.iter_mut().filter_map(|(name, map)| Some((*name, map.get_mut(&key)?.as_object_mut()?)));
            let mut inner = Vec::from_iter(inner);
            let common = if key == Key::Ports.name() {
                take_first_ports(&mut inner)
            } else {
                take_shared(&mut inner, sharing)
            };
            insert_map(&mut shared, &key, common);
            remove_where(maps, &key, |value| value.as_object().is_some_and(Component::is_empty));
        } else if let Some(usual) = usual_value(&key, &values) {
            remove_where(maps, &key, |value| *value == usual);
            shared.insert(key, usual);
        }
    }
    shared
}

fn remove_where(maps: &mut Maps, key: &str, is_shared: impl Fn(&Value) -> bool) {
    for (_, map) in maps.iter_mut().filter(|(_, map)| is_shared(&map[key])) {
        map.shift_remove(key);
    }
}

/// The value that all environments have, if need be with `{{ env }}` for their own names.
fn same_in_all(values: &[(&str, &Value)]) -> Option<Value> {
    let (_, first) = values[0];
    if values.iter().all(|(_, value)| *value == first) {
        return Some(first.clone());
    }
    let mut templates = values.iter().map(|(name, value)| {
        // Text with a brace may be an escaped template, which takes no other inside it.
        with_strings(value, &|text| {
            if text.contains('{') { text.into() } else { with_env(text, name).into() }
        })
    });
    let first = templates.next()?;
    if templates.all(|template| template == first) { Some(first) } else { None }
}

/// `text` with `{{ env }}` wherever `name` stands as a whole word.
fn with_env(text: &str, name: &str) -> String {
    let (mut result, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices(name) {
        let end = at + name.len();
        if !text[..at].ends_with(char::is_alphanumeric) && !text[end..].starts_with(char::is_alphanumeric) {
            result.extend([&text[done..at], "{{ env }}"]);
            done = end;
        }
    }
    result + &text[done..]
}

/// The value of more than half of the environments, if the others' values replace it whole.
fn usual_value(key: &str, values: &[(&str, &Value)]) -> Option<Value> {
    // A route that replaces another may not leave out its path or its annotations.
    let has_path = || {
        values
            .iter()
            .any(|(_, value)| ["/", "\"headers\""].iter().any(|text| value.to_string().contains(text)))
    };
    if key == Key::Selector.name()
        || (key == Key::Route.name() && has_path())
        || values.iter().any(|(_, value)| value.is_object())
    {
        return None;
    }
    let count = |wanted: &Value| values.iter().filter(|(_, value)| *value == wanted).count();
    values.iter().map(|(_, value)| *value).find(|value| 2 * count(value) > values.len()).cloned()
}

/// An environment's ports follow the shared ones, so only those that come first in all can be shared.
fn take_first_ports(maps: &mut Maps) -> Component {
    let is_one_port = |map: &Component| map.keys().any(|key| keys::shows_long_port(key));
    if maps.iter().any(|(_, map)| is_one_port(map)) {
        return Component::new();
    }
    let first = maps[0].1.clone();
    let agreeing = |map: &Component| map.iter().zip(&first).take_while(|(own, other)| own == other).count();
    let count = maps.iter().map(|(_, map)| agreeing(map)).min().unwrap_or(0);
    let shared: Component = first.into_iter().take(count).collect();
    maps.iter_mut().for_each(|(_, map)| map.retain(|name, _| !shared.contains_key(name)));
    shared
}
