//! Strict decoding of a Service, as with kubectl's default `--validate=strict`.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use super::shape::{self, Shape};
use super::{Field, FieldProblem, Service, Step, limit_problems};
use crate::text::yaml::scalar::{self, Reading};
use crate::text::yaml::{Entry, Node, Style, Value};
use crate::text::{Action, Help, Problem, Remedy, declare_rules, did_you_mean, nearest, quoted};

declare_rules! {
    /// An object has no such field.
    ///
    /// The API server refuses unknown fields, and field names are case-sensitive. Correct the name, or move
    /// the field to the level where it belongs. Your CRDs may be newer than `render`, so in a custom resource it
    /// reports only a field that is misspelt or in the wrong place.
    pub UNKNOWN_FIELD = Error("unknown-field");

    /// A value is of the wrong type.
    ///
    /// The message says what is expected. In a manifest, YAML reads an unquoted `true`, `yes` or `8080` as a
    /// boolean or a number, so a label or annotation needs quotes around them, and a port must have none.
    pub WRONG_TYPE = Error("wrong-type");

    /// A field does not take this value.
    ///
    /// Values are case-sensitive in a manifest: `TCP`, `NodePort`, `Local`, `ClientIP`. Some depend on the
    /// Kubernetes version, which `--kube-version` sets. In a route, a policy or a monitor, the value may also be
    /// malformed, out of range or too long. The help says what to write.
    pub UNSUPPORTED_VALUE = Error("unsupported-value");

    /// A port number is outside 1 to 65535.
    ///
    /// Correct the number. In a Service, an item of `ports` with no `port` counts as port 0, so add one.
    /// Before Kubernetes 1.33, a load balancer also cannot have 10250, the kubelet's port.
    pub PORT_OUT_OF_RANGE = Error("port-out-of-range");

    /// The API server does not serve this `apiVersion` and `kind`.
    ///
    /// A Service has `apiVersion: v1` and `kind: Service`, in exactly that letter case. The old versions of other
    /// kinds, such as `extensions/v1beta1` for an Ingress, have been removed. Write the version that the help gives.
    pub API_VERSION_OR_KIND = Error("api-version-or-kind");
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// A manifest: a scalar has the type that kubectl gives it, and null is a field's zero value.
    Manifest,
    /// A spec's `patch`: a scalar has the type that its field needs, and null is kept, to remove a field.
    Patch,
}

#[derive(Default)]
pub struct Decoded {
    /// All that could be read.
    pub json: Json,
    pub problems: Vec<FieldProblem>,
    /// Fields that were meant to be set and could not be read. What rules say of them is no news.
    pub lost: Vec<Vec<Step>>,
}

impl Decoded {
    pub fn service(&self) -> Service {
        from_json(&self.json)
    }

    pub fn is_lost(&self, field: &Field) -> bool {
        self.lost.iter().any(|lost| field.steps.starts_with(lost))
    }
}

/// A Service from JSON that has its shape.
pub fn from_json(json: &Json) -> Service {
    Service::deserialize(json).unwrap_or_default()
}

pub fn decode(root: &Node, mode: Mode) -> Decoded {
    let mut decoder = Decoder { mode, path: Vec::new(), result: Decoded::default() };
    let mut json = decoder.value(root, shape::SERVICE).unwrap_or_else(|| json!({}));
    for (key, expected) in [("apiVersion", "v1"), ("kind", "Service")] {
        let written = root.get(key);
        if written.map_or(mode == Mode::Manifest, |node| node.text() != Some(expected)) {
            let message = format!("`{key}` is {}", written.map_or("missing".into(), Node::describe));
            let remedy = written.and_then(Node::text).and_then(|text| Remedy::word(text, [expected]));
            let problem =
                API_VERSION_OR_KIND.says(message, Help::new(format!("write `{key}: {expected}`"), remedy));
            decoder.result.problems.push(problem.on(Field::default().child(key)));
        }
        json[key] = expected.into();
    }
    // The server ignores a condition that lacks a field, where k8s-openapi would give up on the whole Service.
    if let Some(status) = json.get_mut("status").and_then(Json::as_object_mut) {
        status.remove("conditions");
    }
    limit_problems(&mut decoder.result.problems);
    Decoded { json, ..decoder.result }
}

/// Decodes the `metadata` of an object of any kind.
pub(super) fn metadata(node: &Node) -> (ObjectMeta, Decoded) {
    let mut decoder = Decoder { mode: Mode::Manifest, path: Vec::new(), result: Decoded::default() };
    let json = decoder.inside(Step::Key("metadata".into()), node, shape::METADATA).unwrap_or_default();
    (ObjectMeta::deserialize(&json).unwrap_or_default(), decoder.result)
}

struct Decoder {
    mode: Mode,
    path: Vec<Step>,
    result: Decoded,
}

impl Decoder {
    fn value(&mut self, node: &Node, shape: Shape) -> Option<Json> {
        let decoded = match (&node.value, shape) {
            (Value::Broken, _) => {
                self.result.lost.push(self.path.clone());
                return None;
            }
            (Value::Absent | Value::Null, _) => return (self.mode == Mode::Patch).then_some(Json::Null),
            (_, Shape::Any) => Some(node.to_json()),
            (Value::Scalar(text, style), _) => read_scalar(text, *style, shape, self.mode),
            (Value::List(items), Shape::List(item)) => Some(self.list(items, *item)),
            (Value::Map(entries), Shape::TextMap) => Some(self.text_map(entries)),
            (Value::Map(entries), Shape::Object(fields)) => Some(self.object(entries, fields)),
            _ => None,
        };
        if decoded.is_none() {
            self.wrong_type(node, shape);
        }
        decoded
    }

    fn inside(&mut self, step: Step, node: &Node, shape: Shape) -> Option<Json> {
        self.path.push(step);
        let decoded = self.value(node, shape);
        self.path.pop();
        decoded
    }

    fn list(&mut self, items: &[Node], shape: Shape) -> Json {
        // An item that is null or unreadable keeps its place, so that the indexes stay true.
        let zero = || if matches!(shape, Shape::Text) { json!("") } else { json!({}) };
        let item =
            |(index, node)| self.inside(Step::Index(index), node, shape).filter(|json| !json.is_null());
        items.iter().enumerate().map(item).map(|item| item.unwrap_or_else(zero)).collect()
    }

    fn text_map(&mut self, entries: &[Entry]) -> Json {
        let mut map = Map::with_capacity(entries.len());
        for entry in entries {
            let value = self.inside(Step::Key(entry.key.clone()), &entry.value, Shape::Text);
            if value.is_some() || entry.value.is_nothing() {
                map.insert(self.key(entry), value.unwrap_or_else(|| json!("")));
            }
        }
        map.into()
    }

    /// kubectl reads a key like any scalar and prints it again: `y` becomes `true`, and `1.10` becomes `1.1`.
    fn key(&self, entry: &Entry) -> String {
        match scalar::read(&entry.key) {
            _ if self.mode == Mode::Patch || entry.key_style != Style::Plain => entry.key.to_string(),
            Reading::Bool(flag) => flag.to_string(),
            Reading::Int(number) => number.to_string(),
            Reading::Float(number) => (number as f32).to_string(),
            Reading::Text => entry.key.to_string(),
        }
    }

    fn object(&mut self, entries: &[Entry], fields: &'static [(&'static str, Shape)]) -> Json {
        let mut map = Map::with_capacity(entries.len());
        for entry in entries {
            match fields.iter().find(|(name, _)| entry.key == name) {
                Some(&(name, shape)) => {
                    map.extend(
                        self.inside(Step::Key(entry.key.clone()), &entry.value, shape)
                            .map(|json| (name.into(), json)),
                    );
                }
                None => self.unknown_field(entry, fields),
            }
        }
        map.into()
    }

    fn field(&self) -> Field {
        self.path.iter().fold(Field::default(), |field, step| match step {
            Step::Key(key) => field.child(key),
            Step::Index(index) => field.index(*index),
        })
    }

    fn unknown_field(&mut self, entry: &Entry, fields: &'static [(&'static str, Shape)]) {
        let names = fields.iter().map(|(name, _)| *name);
        if let Some(meant) = nearest(&entry.key, names.clone()) {
            self.result.lost.push(self.field().child(meant).steps);
        }
        let help = match home_of(&entry.key) {
            Some(home) if nearest(&entry.key, names.clone()).is_none() => {
                format!("move it under `{home}`").into()
            }
            // It is spelt right for another level, so it may have to move.
            Some(_) => {
                let remedy = Remedy::word(&entry.key, names.clone()).map(|remedy| remedy.certain_if(false));
                Help::new(did_you_mean(&entry.key, names), remedy)
            }
            None => Help::word(&entry.key, names),
        };
        let field = self.field().child(&entry.key).key();
        self.result
            .problems
            .push(UNKNOWN_FIELD.says(format!("unknown field {}", quoted(&field.spelling)), help).on(field));
    }

    fn wrong_type(&mut self, node: &Node, shape: Shape) {
        let field = self.field();
        let problem = wrong_type(&field.spelling, node, shape, self.mode);
        // The server's decoder names struct fields only: no index, and no key of a map.
        let mut names: Vec<&str> =
            (0..field.steps.len()).filter_map(|position| field.key_at(position)).collect();
        if matches!(names.as_slice(), [_, "labels" | "annotations" | "selector", _]) {
            names.pop();
        }
        let spelling = names.join(".");
        self.result.lost.push(self.path.clone());
        self.result.problems.push(problem.on(field.spelt(spelling)));
    }
}

/// `None` if the scalar does not have this shape.
pub(super) fn read_scalar(text: &str, style: Style, shape: Shape, mode: Mode) -> Option<Json> {
    let is_patch = mode == Mode::Patch;
    let is_typed = style == Style::Plain || (is_patch && style == Style::Computed);
    let reading = if is_typed { scalar::read(text) } else { Reading::Text };
    // kubectl sends 80.0 as 80.
    let whole = match reading {
        Reading::Int(number) => Some(number),
        Reading::Float(number) if number.fract() == 0.0 && number.abs() < 1e18 => Some(number as i64),
        _ => None,
    };
    match (shape, reading) {
        (Shape::Text | Shape::IntOrText, Reading::Text) => Some(text.into()),
        (Shape::Text, _) if is_patch => Some(text.into()),
        (Shape::Int32 | Shape::IntOrText, _) => i32::try_from(whole?).ok().map(Json::from),
        (Shape::Int64, _) => whole.map(Json::from),
        (Shape::Bool, Reading::Bool(flag)) => Some(flag.into()),
        (Shape::Time, Reading::Text) => Some(Json::from(text)).filter(|time| Time::deserialize(time).is_ok()),
        _ => None,
    }
}

/// The problem with a `node`, at the path `spelling`, that does not have this shape.
pub(super) fn wrong_type(spelling: &str, node: &Node, shape: Shape, mode: Mode) -> Problem {
    let help = match (&node.value, shape) {
        (Value::Scalar(text, _), Shape::Text) => {
            Help::new(format!("put it in quotes: \"{text}\""), Remedy::of(Action::Quote(text.clone())))
        }
        (Value::Scalar(text, Style::Quoted), _) if read_scalar(text, Style::Plain, shape, mode).is_some() => {
            // Without its quotes, `010` would be 8.
            let is_plain = serde_json::from_str::<Json>(text).is_ok();
            let remedy = Remedy::of(Action::Unquote(text.clone())).certain_if(is_plain);
            Help::new(format!("remove the quotes: {text}"), remedy)
        }
        (Value::Map(_), Shape::Text) if spelling == "spec.selector.matchLabels" => {
            "a Service has no `matchLabels`: put the labels right under `selector`".into()
        }
        (_, Shape::List(_)) => "start each item with `- `".into(),
        _ => format!("write {}", shape.describe()).into(),
    };
    let found = match &node.value {
        Value::Scalar(text, Style::Plain) if matches!(scalar::read(text), Reading::Bool(_)) => "the boolean ",
        Value::Scalar(text, Style::Plain) if scalar::read(text) != Reading::Text => "the number ",
        Value::Scalar(..) => "the string ",
        _ => "",
    };
    let message =
        format!("{} must be {}, not {found}{}", quoted(spelling), shape.describe(), node.describe());
    WRONG_TYPE.says(message, help)
}

/// Where a Service has a field of this name: `metadata`, `spec` or `spec.ports`.
pub fn home_of(name: &str) -> Option<&'static str> {
    let child = |shape: Shape, name: &str| match shape {
        Shape::Object(fields) | Shape::List(&Shape::Object(fields)) => {
            fields.iter().find(|(field, _)| *field == name).map(|&(_, shape)| shape)
        }
        _ => None,
    };
    ["metadata", "spec", "spec.ports"]
        .into_iter()
        .find(|home| home.split('.').chain([name]).try_fold(shape::SERVICE, child).is_some())
}
