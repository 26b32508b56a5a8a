//! The JSON Schema of a spec. The docs' tables come from it.

use serde_json::{Value, json};

use super::keys::{self, Key};
use super::takes::{in_any_case, integer, object};

fn port() -> Value {
    let short = json!({"type": "string", "pattern": r"^\s*\+?[0-9]+\s*(-\s*\+?[0-9]+\s*)?(:[^/]+)?(/.+)?$"});
    json!({"anyOf": [integer(1, 65535), short, keys::long_port()]})
}

pub fn schema() -> Value {
    let mut top_level = keys::overlay();
    json_patch::merge(&mut top_level, &keys::top_level_only());
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "render spec",
        "description": "Components and how they are exposed, from which render compiles Kubernetes Services.",
        "type": "object",
        "anyOf": [{"required": ["components"]}, {"required": ["include"]}],
        "additionalProperties": false,
        "properties": top_level["properties"],
        "definitions": {
            "component": object(Key::ALL.map(|key| (key.name(), key.schema()))),
            "port": port(),
            "text": {"type": ["string", "number", "boolean"]},
            "flag": {"anyOf": [{"type": "boolean"}, in_any_case(&["true", "false", "yes", "no", "on", "off"])]},
            "templateOrNull": {"type": ["string", "null"], "pattern": "\\{[{%]"},
        },
    })
}
