//! The values that a key can take, as JSON Schema. `keys.rs` declares each key with these.
//!
//! The reader goes by a scalar's text and not by its YAML type, so `2` and `"2"` are alike to it. The schema must
//! take whatever the reader takes, or an editor would mark a valid spec.

use serde_json::{Map, Value, json};

pub(super) fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/definitions/{name}")})
}

/// The values that a key takes.
pub(super) enum Takes {
    /// Any of these forms, or a template, or null.
    AnyOf(Vec<Value>),
    /// This schema alone, for a key that takes no template.
    Exactly(Value),
}

impl<const N: usize> From<[Value; N]> for Takes {
    fn from(forms: [Value; N]) -> Self {
        Self::AnyOf(forms.into())
    }
}

impl From<Vec<Value>> for Takes {
    fn from(forms: Vec<Value>) -> Self {
        Self::AnyOf(forms)
    }
}

/// `description` is the lines of a doc comment.
pub(super) fn key(description: &[&str], takes: impl Into<Takes>) -> Value {
    let mut schema = json!({"description": description.concat().trim()});
    match takes.into() {
        Takes::AnyOf(mut forms) => {
            forms.push(reference("templateOrNull"));
            schema["anyOf"] = forms.into();
        }
        Takes::Exactly(exact) => json_patch::merge(&mut schema, &exact),
    }
    schema
}

/// Any scalar: `1.10` and `true` are text too.
pub(super) fn text() -> Value {
    reference("text")
}

pub(super) fn flag() -> Value {
    reference("flag")
}

/// With its unit, or a number of seconds.
pub(super) fn duration() -> Value {
    json!({"type": ["string", "integer"]})
}

/// A whole number, in quotes or not. Only the bare one can be held to the range.
pub(super) fn integer(minimum: usize, maximum: usize) -> Value {
    json!({"type": ["integer", "string"], "minimum": minimum, "maximum": maximum, "pattern": "^[+-]?[0-9]+$"})
}

/// A string that is one of `words` in any letter case. JSON Schema's patterns have no flag for that.
pub(super) fn in_any_case(words: &[&str]) -> Value {
    let either_case = |c: char| {
        if c.is_ascii_alphabetic() {
            format!("[{}{}]", c.to_ascii_lowercase(), c.to_ascii_uppercase())
        } else {
            format!("[{c}]")
        }
    };
    let patterns: Vec<String> = words.iter().map(|word| word.chars().map(either_case).collect()).collect();
    json!({"type": "string", "pattern": format!("^({})$", patterns.join("|"))})
}

/// Editors offer the words as given; any letter case is valid.
pub(super) fn words<'a>(words: impl IntoIterator<Item = &'a str>) -> Value {
    let words: Vec<&str> = words.into_iter().collect();
    json!({"anyOf": [{"enum": words}, in_any_case(&words)]})
}

pub(super) fn one_or_many(item: Value) -> [Value; 2] {
    [item.clone(), json!({"type": "array", "items": {"anyOf": [item, reference("templateOrNull")]}})]
}

pub(super) fn object<'a>(properties: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let properties: Map<String, Value> =
        properties.into_iter().map(|(name, schema)| (name.to_owned(), schema)).collect();
    json!({"type": "object", "properties": properties, "additionalProperties": false})
}

pub(super) fn map_of(value: Value) -> Value {
    json!({"type": "object", "additionalProperties": {"anyOf": [value, reference("templateOrNull")]}})
}

pub(super) fn port_range() -> Value {
    json!({"type": "string", "pattern": r"^\s*\+?[0-9]+\s*-\s*\+?[0-9]+\s*$"})
}
