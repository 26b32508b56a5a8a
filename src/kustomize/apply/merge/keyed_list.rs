//! Merges a list whose entries have keys, such as ports and containers.
//!
//! kustomize does it in two passes. The first merges the entries of each identity, and collects the results. The
//! second lays the object's own entries over those. The passes disagree on an entry that lacks one of its keys,
//! which is why a port with a `protocol` on one side only is ignored. This module keeps that disagreement.

use super::{DIRECTIVE, Directive, Schema};
use crate::kustomize::log::{Outcome, refusal};
use crate::kustomize::{limits, tree};
use crate::text::yaml::{Node, Text};

/// An entry's value for each key of the list, or an empty string where it has none.
type Identity = Vec<Text>;

pub fn merge(
    old: Option<&Node>,
    patch: Option<&Node>,
    keys: &[&str],
    schema: Schema,
) -> Outcome<Option<Node>> {
    let Some(mut leading) = old.or(patch) else { return Ok(None) };
    let mut own = old.map(|old| old.items().to_vec());
    let mut changes = patch.map_or(Vec::new(), |patch| patch.items().to_vec());
    if own.as_ref().map_or(0, Vec::len) + changes.len() > limits::MERGED_ENTRIES {
        let message =
            format!("a patch cannot merge a list past the limit of {} entries", limits::MERGED_ENTRIES);
        return Err(limits::exceeded(leading.span, message, "split the object, or use a JSON patch"));
    }
    if let (Some(patch), Some(_)) = (patch, old) {
        match take_directive(&mut changes)? {
            Directive::Delete => return Ok(None),
            Directive::Replace => (own, leading) = (None, patch),
            Directive::Merge => {}
        }
    }
    let items = if keys.is_empty() {
        union_of_scalars(changes.into_iter().chain(own.unwrap_or_default()))
    } else {
        merge_entries(own, changes, keys, schema)?
    };
    // A list that a patch has emptied has no entry left to point at.
    let span = if items.is_empty() { patch.unwrap_or(leading).span } else { leading.span };
    let merged = tree::list(span, items);
    Ok(Some(if tree::is_same(&merged, leading) { leading.clone() } else { merged }))
}

pub fn merge_with_itself(patch: &Node, keys: &[&str], schema: Schema) -> Outcome<Option<Node>> {
    let mut changes = patch.items().to_vec();
    if take_directive(&mut changes)? == Directive::Delete {
        return Ok(None);
    }
    merge(None, Some(&tree::list(patch.span, changes)), keys, schema)
}

/// An entry that holds nothing but a directive speaks for the whole list, if no entry before it has one.
fn take_directive(changes: &mut Vec<Node>) -> Outcome<Directive> {
    match changes.iter().position(|change| change.get(DIRECTIVE).is_some()) {
        Some(at) if changes[at].entries().len() == 1 => Directive::of(&changes.remove(at)),
        _ => Ok(Directive::Merge),
    }
}

fn union_of_scalars(all: impl Iterator<Item = Node>) -> Vec<Node> {
    let mut items: Vec<Node> = Vec::new();
    for item in all {
        if !items.iter().any(|earlier| earlier.text() == item.text()) {
            items.push(item);
        }
    }
    items
}

/// With no entries of its `own`, the list is that of the patch.
fn merge_entries(
    own: Option<Vec<Node>>,
    mut changes: Vec<Node>,
    keys: &[&str],
    schema: Schema,
) -> Outcome<Vec<Node>> {
    let is_new = own.is_none();
    let mut own = own.unwrap_or_else(|| std::mem::take(&mut changes));
    if let Some(odd) = own.iter().chain(&changes).find(|entry| !entry.is_map() && !entry.is_nothing()) {
        return Err(refusal(
            odd.span,
            format!("an entry of this list must be a map, not {}", odd.describe()),
            format!("write it with `{}`", keys[0]),
        ));
    }
    let mut identities = identities(changes.iter().chain(&own), keys);
    if identities.is_empty() {
        return Ok(own);
    }
    let keys = drop_unused_keys(keys, &mut identities);

    let mut merged: Vec<Node> = Vec::new();
    for identity in &identities {
        let (in_own, in_changes) = (position(&own, &keys, identity), position(&changes, &keys, identity));
        let (old, change) = (in_own.map(|at| &own[at]), in_changes.map(|at| &changes[at]));
        let is_replaced = change.is_some_and(|change| change.text_at(&[DIRECTIVE]) == Some("replace"));
        let entry = if is_new {
            super::merge(None, old, "", schema)?
        } else {
            super::merge(old, change, "", schema)?
        };
        // A directive counts once, though its identity may come up again.
        if let Some(at) = in_changes {
            tree::remove(&mut changes[at], DIRECTIVE);
        } else if is_new && let Some(at) = in_own {
            tree::remove(&mut own[at], DIRECTIVE);
        }
        match entry.filter(|entry| !entry.entries().is_empty()) {
            Some(entry) => {
                // A null in an entry that is taken whole counts once too.
                if let Some(at) = in_changes
                    && (is_replaced || in_own.is_none())
                {
                    changes[at] = entry.clone();
                }
                if let Some(at) = in_own
                    && !is_replaced
                {
                    // An earlier patch may have left one node in the list twice, and kustomize changes it in place.
                    let node = own[at].clone();
                    own.iter_mut()
                        .filter(|other| std::ptr::eq(other.entries(), node.entries()))
                        .for_each(|other| *other = entry.clone());
                }
                put(&mut merged, &keys, identity, entry);
            }
            None => remove(&mut own, &keys, identity),
        }
    }

    for entry in own {
        let stated: Identity = keys
            .iter()
            .filter_map(|key| entry.get(key))
            .map(|value| value.text().unwrap_or_default().into())
            .collect();
        if stated.len() < keys.len() {
            merged.push(entry.clone());
        }
        if stated.is_empty() {
            merged.clear();
        } else if keys.len() > 1 {
            remove(&mut merged, &keys, &stated);
        }
        put(&mut merged, &keys, &stated, entry);
    }
    Ok(merged)
}

/// The identities among `entries`, in order. Two that differ only where one is empty become the same.
fn identities<'n>(entries: impl Iterator<Item = &'n Node>, keys: &[&str]) -> Vec<Identity> {
    let mut identities: Vec<Identity> = Vec::new();
    for entry in entries {
        let identity = keys.iter().map(|key| tree::text_at(entry, &[key]).into()).collect();
        if !identities.contains(&identity) {
            identities.push(identity);
        }
    }
    if keys.len() > 1 && identities.iter().flatten().any(|value| value.is_empty()) {
        for first in 0..identities.len() {
            let one = identities[first].clone();
            for second in 0..identities.len() {
                if let Some(joined) = joined(&one, &identities[second]) {
                    identities[first] = joined.clone();
                    identities[second] = joined;
                }
            }
        }
    }
    identities
}

fn joined(one: &Identity, other: &Identity) -> Option<Identity> {
    let pairs = || one.iter().zip(other);
    let agree = pairs().all(|(one, other)| one == other || one.is_empty() || other.is_empty());
    if !agree || !pairs().any(|(one, other)| one == other) {
        return None;
    }
    Some(pairs().map(|(one, other)| if one.is_empty() { other } else { one }.clone()).collect())
}

/// Leaves out a key that no entry states, unless no entry states any.
fn drop_unused_keys<'k>(keys: &[&'k str], identities: &mut [Identity]) -> Vec<&'k str> {
    let used = Vec::from_iter(
        (0..keys.len()).filter(|&at| identities.iter().any(|identity| !identity[at].is_empty())),
    );
    if used.is_empty() || used.len() == keys.len() {
        return keys.to_vec();
    }
    for identity in identities {
        *identity = used.iter().map(|&at| identity[at].clone()).collect();
    }
    used.iter().map(|&at| keys[at]).collect()
}

/// The first entry with the values that `identity` states.
fn position(entries: &[Node], keys: &[&str], identity: &Identity) -> Option<usize> {
    let is_blank = identity.iter().all(|value| value.is_empty());
    entries.iter().position(|entry| {
        keys.iter().zip(identity).all(|(key, value)| {
            (value.is_empty() && !is_blank)
                || entry.get(key).is_some_and(|own| own.text().unwrap_or_default() == value)
        })
    })
}

/// Here an empty value matches any entry that has the key, and keys past the last value match any entry.
fn matches(entry: &Node, keys: &[&str], values: &Identity) -> bool {
    keys.iter()
        .zip(values)
        .all(|(key, value)| entry.get(key).is_some_and(|own| value.is_empty() || own.text() == Some(value)))
}

fn remove(entries: &mut Vec<Node>, keys: &[&str], values: &Identity) {
    entries.retain(|entry| !entry.entries().is_empty() && !matches(entry, keys, values));
}

/// Replaces each entry that matches, or else appends.
fn put(entries: &mut Vec<Node>, keys: &[&str], values: &Identity, new: Node) {
    let mut is_found = false;
    for entry in entries.iter_mut().filter(|entry| matches(entry, keys, values)) {
        *entry = new.clone();
        is_found = true;
    }
    if !is_found && !new.is_nothing() {
        entries.push(new);
    }
}
