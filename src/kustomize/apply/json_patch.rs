//! JSON patches, with the liberties that kustomize's library takes with RFC 6902.

use super::json;
use crate::kustomize::log::{Obstacle, Outcome, refusal};
use crate::kustomize::tree;
use crate::text::yaml::{Entry, Node, Text, Value};
use crate::text::{Span, quoted};

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Add,
    Remove,
    Replace,
    Move,
    Copy,
    Test,
}

#[derive(Default)]
struct Pointer {
    steps: Vec<Text>,
    span: Span,
}

pub struct Operation {
    verb: Verb,
    path: Pointer,
    from: Pointer,
    value: Node,
}

impl Pointer {
    fn read(operation: &Node, key: &str) -> Outcome<Self> {
        let Some((text, span)) = operation.get(key).and_then(|node| Some((node.text()?, node.span))) else {
            return Err(refusal(
                operation.span,
                format!("this operation has no `{key}`"),
                "add one, such as `/spec/type`",
            ));
        };
        if !text.is_empty() && !text.contains('/') {
            return Err(refusal(
                span,
                format!("{} is not a JSON pointer", quoted(text)),
                "write it as `/spec/ports/0/port`",
            ));
        }
        // Whatever stands before the first slash is ignored.
        let steps = text.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~").into());
        Ok(Self { steps: steps.collect(), span })
    }

    /// The refusal for a pointer whose first `length` steps lead nowhere.
    fn missing(&self, length: usize) -> Box<Obstacle> {
        let path = quoted(&format!("/{}", self.steps[..length].join("/")));
        refusal(
            self.span,
            format!("the patched object has no {path}"),
            "correct the path; a `/` inside a key is written `~1`",
        )
    }

    /// The collection that holds what it points at, and its last step.
    fn parent<'n>(&self, root: &'n mut Node) -> Outcome<(&'n mut Node, &str)> {
        let (last, steps) = self.steps.split_last().ok_or_else(|| self.missing(0))?;
        let mut node = root;
        for (depth, step) in steps.iter().enumerate() {
            let child = match index_in(node.items().len(), step) {
                Some(index) => Some(&mut tree::items_mut(node)[index]),
                None => tree::get_mut(node, step),
            };
            node = child
                .filter(|child| child.is_map() || tree::is_list(child))
                .ok_or_else(|| self.missing(depth + 1))?;
        }
        Ok((node, last))
    }

    /// A key that a map lacks reads as null.
    fn get(&self, root: &mut Node) -> Outcome<Node> {
        if self.steps.is_empty() {
            return Ok(root.clone());
        }
        let (parent, last) = self.parent(root)?;
        if parent.is_map() {
            return Ok(parent.get(last).cloned().unwrap_or(Node::new(self.span, Value::Null)));
        }
        let index = index_in(parent.items().len(), last).ok_or_else(|| self.missing(self.steps.len()))?;
        Ok(parent.items()[index].clone())
    }

    fn remove(&self, root: &mut Node) -> Outcome<Node> {
        let (parent, last) = self.parent(root)?;
        let removed = match index_in(parent.items().len(), last) {
            Some(index) => Some(tree::edit_items(parent, |items| items.remove(index))),
            None => tree::remove(parent, last).map(|entry| entry.value),
        };
        removed.ok_or_else(|| self.missing(self.steps.len()))
    }

    /// In a list, the value goes in before an item if it `is_added`, and otherwise in its place.
    fn set(&self, root: &mut Node, value: Node, is_added: bool) -> Outcome<()> {
        let (parent, last) = self.parent(root)?;
        if parent.is_map() {
            tree::put(parent, Entry { key_span: self.span, ..Entry::new(last, value) });
            return Ok(());
        }
        let step = if is_added && last == "-" { "-1" } else { last };
        let index = index_in(parent.items().len() + usize::from(is_added), step)
            .ok_or_else(|| self.missing(self.steps.len()))?;
        if is_added {
            tree::edit_items(parent, |items| items.insert(index, value));
        } else {
            tree::items_mut(parent)[index] = value;
        }
        Ok(())
    }
}

/// A negative index counts from the end.
fn index_in(length: usize, step: &str) -> Option<usize> {
    let written: isize = step.parse().ok()?;
    let index = if written < 0 { length.checked_add_signed(written)? } else { written.unsigned_abs() };
    if index < length { Some(index) } else { None }
}

impl Operation {
    pub fn read(node: &Node) -> Outcome<Self> {
        let verb = match tree::text_at(node, &["op"]) {
            "add" => Verb::Add,
            "remove" => Verb::Remove,
            "replace" => Verb::Replace,
            "move" => Verb::Move,
            "copy" => Verb::Copy,
            "test" => Verb::Test,
            other => {
                let help = "write `op` as `add`, `remove`, `replace`, `move`, `copy` or `test`";
                return Err(refusal(
                    node.get("op").unwrap_or(node).span,
                    format!("{} is not an operation", quoted(other)),
                    help,
                ));
            }
        };
        let path = Pointer::read(node, "path")?;
        let from = if matches!(verb, Verb::Move | Verb::Copy) {
            Pointer::read(node, "from")?
        } else {
            Pointer::default()
        };
        let mut value = node.get("value").cloned().unwrap_or(Node::new(path.span, Value::Null));
        json::read_value(&mut value);
        Ok(Self { verb, path, from, value })
    }

    /// Whether it may read or write inside a field with this key.
    pub fn may_reach(&self, key: &str) -> bool {
        matches!(self.verb, Verb::Move | Verb::Copy | Verb::Test)
            || self.path.steps.iter().any(|step| step == key)
    }

    pub fn changes_identity(&self) -> bool {
        match &self.path.steps[..] {
            [] => true,
            [key] => key == "metadata" || key == "kind",
            [parent, key] => parent == "metadata" && (key == "name" || key == "namespace"),
            _ => false,
        }
    }

    fn apply(&self, root: &mut Node) -> Outcome<()> {
        match self.verb {
            Verb::Replace if self.path.steps.is_empty() => *root = self.value.clone(),
            Verb::Add | Verb::Replace => self.path.set(root, self.value.clone(), self.verb == Verb::Add)?,
            Verb::Remove => _ = self.path.remove(root)?,
            Verb::Move | Verb::Copy => {
                let mut value =
                    if self.verb == Verb::Move { self.from.remove(root)? } else { self.from.get(root)? };
                // This unshares a map, so that a later merge does not take the copy for the same node.
                tree::entries_mut(&mut value);
                self.path.set(root, value, true)?;
            }
            Verb::Test => {
                let found = self.path.get(root)?;
                if found.to_json() != self.value.to_json() {
                    let message = format!("this test fails: the object has {} there", found.describe());
                    return Err(refusal(self.value.span, message, "correct the path or the value"));
                }
            }
        }
        let may_grow = matches!(self.verb, Verb::Move | Verb::Copy)
            || (self.value.text().is_none() && self.path.steps.len() > SHALLOW);
        if may_grow { tree::check_growth(root, self.path.span) } else { Ok(()) }
    }
}

/// Steps in a pointer up to which what it adds cannot pile up into deep nesting.
const SHALLOW: usize = 16;

pub fn apply(root: &mut Node, operations: &[Operation]) -> Outcome<()> {
    operations.iter().try_for_each(|operation| operation.apply(root))?;
    json::rewrite_scalars(root);
    json::settle_types(root);
    Ok(())
}
