//! The short form of a route: `HOST[/PATH]`.

use super::read::parse_flag;
use crate::text::yaml::{Entry, Node, Value};

/// The host, and the path if there is one. `None` if the node is no short form.
pub fn host_and_path(node: &Node) -> Option<(Node, Option<Node>)> {
    let text = node.text().filter(|text| parse_flag(text).is_none())?;
    // A URL stays whole, for its scheme to be refused.
    let slash = if text.contains("://") { None } else { text.find('/') };
    let host = Node::computed(node.span, &text[..slash.unwrap_or(text.len())]);
    Some((host, slash.map(|slash| Node::computed(node.span, &text[slash..]))))
}

/// A short form as the long form with the same fields.
pub fn short_as_long(node: &Node) -> Option<Node> {
    let (host, path) = host_and_path(node)?;
    let entries = [Entry::new("host", host)].into_iter().chain(path.map(|path| Entry::new("path", path)));
    Some(Node::new(node.span, Value::Map(entries.collect())))
}
