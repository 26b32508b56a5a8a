//! Edits to a YAML tree. An edit copies the collections on its path, and shares all the rest.

use std::sync::Arc;

use super::limits;
use super::log::Outcome;
use crate::text::Span;
use crate::text::limits::{NESTING, NODE_BYTES, mebibytes};
use crate::text::yaml::scalar::{self, Reading};
use crate::text::yaml::{Entry, Node, Style, Text, Value};

/// A string as kustomize writes one: in quotes only if it needs them.
///
/// The difference matters, since a patched value inherits quotes. [`Style::Computed`] is a string without them.
pub fn string(span: Span, text: impl Into<Text>) -> Node {
    let text = text.into();
    let needs_quotes = text.is_empty() || scalar::is_null(&text) || scalar::read(&text) != Reading::Text;
    Node::new(span, Value::Scalar(text, if needs_quotes { Style::Quoted } else { Style::Computed }))
}

/// In the place of a key's style, it marks a scalar that a replacement created. Such a scalar has no type: another
/// replacement may give it any text, and a strategic patch or a search for vars makes it a string.
pub const UNTYPED: Style = Style::Computed;

pub fn map(span: Span, entries: impl IntoIterator<Item = Entry>) -> Node {
    Node::new(span, Value::Map(entries.into_iter().collect()))
}

pub fn list(span: Span, items: impl IntoIterator<Item = Node>) -> Node {
    Node::new(span, Value::List(items.into_iter().collect()))
}

pub fn is_list(node: &Node) -> bool {
    matches!(node.value, Value::List(_))
}

/// Whether it is a scalar that YAML 1.1 reads as a string.
pub fn is_string(node: &Node) -> bool {
    match &node.value {
        Value::Scalar(text, Style::Plain) => scalar::read(text) == Reading::Text,
        Value::Scalar(..) => true,
        _ => false,
    }
}

pub fn is_true(node: &Node, key: &str) -> bool {
    node.text_at(&[key]).is_some_and(|text| scalar::read(text) == Reading::Bool(true))
}

/// The text at `path`, or an empty string.
pub fn text_at<'n>(node: &'n Node, path: &[&str]) -> &'n str {
    node.text_at(path).unwrap_or_default()
}

/// The scalar under `key`, unless it is empty. To kustomize, an empty setting is no setting.
pub fn setting<'n>(node: &'n Node, key: &str) -> Option<&'n Node> {
    node.get(key).filter(|value| value.text().is_some_and(|text| !text.is_empty()))
}

/// Where to point at a map as a whole.
pub fn first_key(map: &Node) -> Span {
    map.entries().first().map_or(map.span, |entry| entry.key_span)
}

pub fn items_at<'n>(node: &'n Node, key: &str) -> &'n [Node] {
    node.get(key).map_or(&[], Node::items)
}

pub fn entries_at<'n>(node: &'n Node, path: &[&str]) -> &'n [Entry] {
    node.at(path).map_or(&[], Node::entries)
}

pub fn entries_mut(node: &mut Node) -> &mut [Entry] {
    match &mut node.value {
        Value::Map(entries) => Arc::make_mut(entries),
        _ => &mut [],
    }
}

pub fn items_mut(node: &mut Node) -> &mut [Node] {
    match &mut node.value {
        Value::List(items) => Arc::make_mut(items),
        _ => &mut [],
    }
}

pub fn get_mut<'n>(node: &'n mut Node, key: &str) -> Option<&'n mut Node> {
    let index = node.entries().iter().position(|entry| entry.key == key)?;
    Some(&mut entries_mut(node)[index].value)
}

pub fn at_mut<'n>(node: &'n mut Node, path: &[&str]) -> Option<&'n mut Node> {
    node.at(path)?;
    path.iter().try_fold(node, |node, key| get_mut(node, key))
}

/// Adds an entry to a map, or replaces the one with its key. Null counts as an empty map.
pub fn put(node: &mut Node, entry: Entry) {
    if let Some(index) = node.entries().iter().position(|old| old.key == entry.key) {
        entries_mut(node)[index] = entry;
    } else if node.is_map() || node.is_nothing() {
        node.value = Value::Map(node.entries().iter().cloned().chain([entry]).collect());
    }
}

/// Like [`put`], in the map at `path`, which is made if it is missing.
pub fn put_at(node: &mut Node, path: &[&str], entry: Entry) {
    let Some((key, rest)) = path.split_first() else { return put(node, entry) };
    if node.get(key).is_none() {
        put(node, Entry::new(*key, map(entry.key_span, [])));
    }
    if let Some(child) = get_mut(node, key) {
        put_at(child, rest, entry);
    }
}

pub fn remove(node: &mut Node, key: &str) -> Option<Entry> {
    let removed = node.entry(key)?.clone();
    node.value = Value::Map(node.entries().iter().filter(|entry| entry.key != key).cloned().collect());
    Some(removed)
}

/// Changes a list as a whole.
pub fn edit_items<R>(node: &mut Node, edit: impl FnOnce(&mut Vec<Node>) -> R) -> R {
    let mut items = node.items().to_vec();
    let result = edit(&mut items);
    node.value = Value::List(items.into());
    result
}

/// Equality of values and spans, which takes no time for what two trees share.
pub fn is_same(one: &Node, other: &Node) -> bool {
    let is_same_entry = |(one, other): (&Entry, &Entry)| {
        one.key == other.key
            && (one.key_span, one.key_style) == (other.key_span, other.key_style)
            && is_same(&one.value, &other.value)
    };
    one.span == other.span
        && match (&one.value, &other.value) {
            (Value::Map(one), Value::Map(other)) => {
                Arc::ptr_eq(one, other)
                    || (one.len() == other.len() && one.iter().zip(&**other).all(is_same_entry))
            }
            (Value::List(one), Value::List(other)) => {
                Arc::ptr_eq(one, other)
                    || (one.len() == other.len()
                        && one.iter().zip(&**other).all(|(one, other)| is_same(one, other)))
            }
            (one, other) => one == other,
        }
}

/// Replaces each leaf for which `replacement` gives a node.
pub fn replace_leaves(node: &mut Node, replacement: &impl Fn(&Node) -> Option<Node>) {
    if let Some(changed) = with_leaves_replaced(node, replacement) {
        *node = changed;
    }
}

fn with_leaves_replaced(node: &Node, replacement: &impl Fn(&Node) -> Option<Node>) -> Option<Node> {
    let mut copy: Option<Node> = None;
    match &node.value {
        Value::Map(entries) => {
            for (index, entry) in entries.iter().enumerate() {
                if let Some(changed) = with_leaves_replaced(&entry.value, replacement) {
                    entries_mut(copy.get_or_insert_with(|| node.clone()))[index].value = changed;
                }
            }
        }
        Value::List(items) => {
            for (index, item) in items.iter().enumerate() {
                if let Some(changed) = with_leaves_replaced(item, replacement) {
                    items_mut(copy.get_or_insert_with(|| node.clone()))[index] = changed;
                }
            }
        }
        _ => return replacement(node),
    }
    copy
}

/// Whether `test` holds for the node or for one inside it.
pub fn any(node: &Node, test: &impl Fn(&Node) -> bool) -> bool {
    test(node) || children(node).any(|child| any(child, test))
}

/// Calls `visit` on each entry at any depth, with the key of the map that holds it.
pub fn each_entry(root: &Node, visit: &mut impl FnMut(&str, &Entry)) {
    fn walk(node: &Node, key: &str, visit: &mut impl FnMut(&str, &Entry)) {
        for entry in node.entries() {
            visit(key, entry);
            walk(&entry.value, &entry.key, visit);
        }
        node.items().iter().for_each(|item| walk(item, "", visit));
    }
    walk(root, "", visit);
}

fn children(node: &Node) -> impl Iterator<Item = &Node> {
    node.entries().iter().map(|entry| &entry.value).chain(node.items())
}

pub fn move_spans(node: &mut Node, moved: &impl Fn(Span) -> Span) {
    node.span = moved(node.span);
    for entry in entries_mut(node) {
        entry.key_span = moved(entry.key_span);
        move_spans(&mut entry.value, moved);
    }
    for item in items_mut(node) {
        move_spans(item, moved);
    }
}

/// Refuses a tree that has grown past the limits. Copying a part into itself doubles it each time.
pub fn check_growth(root: &Node, cause: Span) -> Outcome<()> {
    fn fits(node: &Node, depth: usize, bytes: &mut usize) -> bool {
        *bytes += NODE_BYTES + node.text().map_or(0, str::len);
        depth <= NESTING
            && *bytes <= limits::COPIED_BYTES
            && children(node).all(|child| fits(child, depth + 1, bytes))
    }
    if fits(root, 0, &mut 0) {
        return Ok(());
    }
    let message = format!(
        "this makes an object larger than the limit of {} or deeper than {NESTING} levels",
        mebibytes(limits::COPIED_BYTES)
    );
    Err(limits::exceeded(cause, message, "copy less into it"))
}
