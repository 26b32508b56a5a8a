//! The `loop` variable.

use std::fmt;
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object};

/// One turn of a loop. It cannot outlive the turn, since no variable does.
#[derive(Debug)]
pub struct Turn {
    pub index: usize,
    /// Not known for a text, and for some results of filters.
    pub length: Option<usize>,
    /// How many recursive loops it is directly inside.
    pub depth: usize,
    /// The place of its loop among those that are running.
    pub level: usize,
    /// Undefined in the first turn.
    pub previous: Value,
    /// Undefined in the last turn.
    pub next: Value,
}

impl Object for Turn {
    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Str(&[
            "index0",
            "index",
            "length",
            "revindex",
            "revindex0",
            "first",
            "last",
            "depth",
            "depth0",
            "previtem",
            "nextitem",
        ])
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let remaining = self.length.map(|length| length.saturating_sub(self.index));
        let number = match key.as_str()? {
            "first" => return Some(Value::from(self.index == 0)),
            "last" => return Some(Value::from(remaining == Some(1))),
            "previtem" => return Some(self.previous.clone()),
            "nextitem" => return Some(self.next.clone()),
            "index0" => Some(self.index),
            "index" => Some(self.index + 1),
            "length" => self.length,
            "revindex" => remaining,
            "revindex0" => remaining.map(|count| count.saturating_sub(1)),
            "depth0" => Some(self.depth),
            "depth" => Some(self.depth + 1),
            _ => return None,
        };
        Some(number.map_or(Value::UNDEFINED, Value::from))
    }

    fn render(self: &Arc<Self>, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.length {
            Some(length) => write!(out, "<loop {}/{length}>", self.index),
            None => write!(out, "<loop {}/?>", self.index),
        }
    }
}
