//! The fixed words at each place of a spec, a config or a Service: its keys, their meanings, and their values.
//!
//! All three are described by a JSON Schema, so one walk serves them.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::cursor::{ITEM, Language};
use super::service_fields;
use crate::platform;
use crate::platform::annotations::Known;
use crate::text::one_of;

static SPEC: LazyLock<Value> = LazyLock::new(crate::spec::schema::schema);
static SERVICE: LazyLock<Value> = LazyLock::new(service_fields::schema);
static CONFIG: LazyLock<Value> = LazyLock::new(config_schema);

/// The schemas that a value may match.
pub struct Forms(Vec<&'static Value>);

impl Forms {
    pub fn at(language: Language, path: &[&str]) -> Self {
        let root: &Value = match language {
            Language::Spec => &SPEC,
            Language::Config => &CONFIG,
            Language::Service => &SERVICE,
            Language::Object => &Value::Null,
        };
        path.iter().fold(Self::of([root]), |forms, step| forms.inside(step))
    }

    fn of(schemas: impl IntoIterator<Item = &'static Value>) -> Self {
        let mut forms = Vec::new();
        for schema in schemas {
            forms.push(schema);
            let referred = schema["$ref"].as_str().and_then(|name| SPEC.pointer(&name[1..]));
            forms.extend(Self::of(Vec::from_iter(list(&schema["anyOf"]).chain(referred))).0);
        }
        Self(forms)
    }

    fn inside(&self, step: &str) -> Self {
        if step == ITEM {
            return Self::of(self.0.iter().filter_map(|form| form.get("items")));
        }
        let named = Vec::from_iter(self.0.iter().filter_map(|form| form["properties"].get(step)));
        let others = self.0.iter().filter_map(|form| form.get("additionalProperties"));
        Self::of(named.into_iter().chain(others))
    }

    pub fn meaning(&self) -> Option<&'static str> {
        self.0.iter().find_map(|form| form["description"].as_str())
    }

    /// Each with its meaning.
    pub fn keys(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let properties = self.0.iter().filter_map(|form| form["properties"].as_object()).flatten();
        properties.map(|(key, schema)| (key.as_str(), schema["description"].as_str().unwrap_or_default()))
    }

    /// As they are typed.
    pub fn values(&self) -> Vec<String> {
        let mut values = Vec::new();
        for form in &self.0 {
            let listed = list(&form["enum"]).chain(form.get("const")).filter(|value| !value.is_null());
            values
                .extend(listed.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
            if form["type"] == "boolean" {
                values.extend(["true".into(), "false".into()]);
            }
        }
        values
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn config_schema() -> Value {
    let mut cluster = SPEC["properties"]["cluster"]["anyOf"][0].clone();
    json_patch::merge(
        &mut cluster,
        &json!({"description": "What `render` needs to know of the cluster.", "properties": {"pools": null}}),
    );
    let section = json!({"properties": {
        "exclude": {"description": "Files that are not checked, written as in `.gitignore`."},
        "deny": {"description": "The warnings that fail the run: codes, groups, or `warnings` for all."},
        "ignore": {"description": "The codes of warnings that are not shown."},
        "platform": {
            "description": "The load-balancer platform, for Services that do not show theirs.",
            "enum": platform::ALL.map(|platform| platform.name),
        },
        "cluster": cluster,
        "gateways": {
            "description": "The gateways that routes go through, and who can reach each.",
            "anyOf": SPEC["properties"]["gateways"]["anyOf"],
        },
        "together": {"description": "`true`: all builds here go to one cluster.", "type": "boolean"},
    }});
    let mut top = section.clone();
    top["properties"]["paths"] =
        json!({"description": "Settings for the files below a path.", "additionalProperties": section});
    for (key, description) in [
        ("repository", "The URLs of the Flux and Argo CD sources that mean this checkout."),
        ("variables", "Values for the Flux variables that cannot be read."),
        (
            "deploy",
            "For each cluster, the folders, files, specs and charts that are applied to it from outside.",
        ),
        ("helm", "`false`: charts are not rendered."),
    ] {
        top["properties"][key] = json!({"description": description});
    }
    let chart = json!({"properties": {
        "chart": {"description": "The folder of a chart that is installed."},
        "values": {"description": "Its values files."},
        "release": {"description": "The name of its release."},
        "namespace": {"description": "The namespace that it is installed in."},
    }});
    top["properties"]["deploy"]["additionalProperties"] = json!({"anyOf": [chart, {"items": chart}]});
    top["properties"]["helm"]["type"] = json!("boolean");
    top
}

/// Which controllers read an annotation, what it takes, and what to beware of.
pub fn annotation_meaning(known: &Known) -> String {
    let sentences = known.rows.iter().map(|row| {
        let controllers = row.controllers.join(", ");
        let mut text = format!("Read by: {controllers}. Takes {}.", row.kind.describe());
        let notes = [
            (row.sets_scheme, " It makes the load balancer private or public."),
            (row.filters, " It keeps clients out."),
            (row.unsafe_to_change, " A change to it on a live Service is disruptive, or is ignored."),
            (row.written_back, " The controller writes it."),
        ];
        text.extend(notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note));
        match row.successor {
            Some("none") => text + " It is deprecated, and has no effect.",
            Some(successor) => format!("{text} It is deprecated for {}.", one_of([successor])),
            None => text,
        }
    });
    Vec::from_iter(sentences).join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::config::{SECTION_KEYS, TOP_KEYS};

    #[test]
    fn the_config_has_the_keys_that_its_reader_takes() {
        let keys = Vec::from_iter(Forms::at(Language::Config, &["paths", "prod"]).keys().map(|(key, _)| key));
        assert_eq!(keys, SECTION_KEYS);
        let keys = Vec::from_iter(Forms::at(Language::Config, &[]).keys().map(|(key, _)| key));
        assert_eq!(keys, [&SECTION_KEYS[..], &TOP_KEYS].concat());
    }
}
