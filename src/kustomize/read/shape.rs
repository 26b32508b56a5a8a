//! The keys and types of a kustomization. kustomize takes its keys in any letter case, and refuses unknown ones.

use crate::kustomize::log::KUSTOMIZE_REFUSES;
use crate::kustomize::tree;
use crate::text::yaml::scalar::{self, Reading};
use crate::text::yaml::{Node, Style, Value};
use crate::text::{Action, Diagnostic, Help, Remedy, quoted};

pub enum Shape {
    Any,
    Text,
    Flag,
    Number,
    /// A map of any keys to strings.
    Pairs,
    List(&'static Shape),
    /// A map with the keys of all these sets.
    Map(&'static [Keys]),
}

use Shape::{Any, Flag, List, Map, Number, Pairs, Text};

type Keys = &'static [(&'static str, Shape)];

const TEXTS: Shape = List(&Text);
const KINDS: Keys = &[("group", Text), ("version", Text), ("kind", Text)];
const NAMES: Keys = &[("name", Text), ("namespace", Text)];
const SELECTOR: Shape = Map(&[KINDS, NAMES, &[("labelSelector", Text), ("annotationSelector", Text)]]);
const FIELD_SPECS: Shape = List(&Map(&[KINDS, &[("path", Text), ("create", Flag)]]));
const PATCH: Keys = &[("path", Text), ("patch", Text), ("target", SELECTOR), ("options", Any)];
const FIELD_OPTIONS: Shape =
    Map(&[&[("delimiter", Text), ("index", Number), ("encoding", Text), ("create", Flag)]]);
pub const REPLACEMENT: Shape = Map(&[&[
    ("path", Text),
    ("source", Map(&[KINDS, NAMES, &[("fieldPath", Text), ("options", FIELD_OPTIONS)]])),
    ("sourceValue", Text),
    (
        "targets",
        List(&Map(&[&[
            ("select", SELECTOR),
            ("reject", List(&SELECTOR)),
            ("fieldPaths", TEXTS),
            ("options", FIELD_OPTIONS),
        ]])),
    ),
]]);
pub const REPLACEMENTS: Shape = List(&REPLACEMENT);
const IMAGE: Shape =
    Map(&[&[("name", Text), ("newName", Text), ("newTag", Text), ("tagSuffix", Text), ("digest", Text)]]);
const REPLICA: Shape = Map(&[&[("name", Text), ("count", Number)]]);
const GENERATOR_OPTIONS: Shape = Map(&[&[
    ("labels", Pairs),
    ("annotations", Pairs),
    ("disableNameSuffixHash", Flag),
    ("immutable", Flag),
]]);
const GENERATOR: Keys = &[
    ("behavior", Text),
    ("literals", TEXTS),
    ("files", TEXTS),
    ("envs", TEXTS),
    ("env", Text),
    ("options", GENERATOR_OPTIONS),
];
const LABEL: Shape = Map(&[&[
    ("pairs", Pairs),
    ("includeSelectors", Flag),
    ("includeTemplates", Flag),
    ("fields", FIELD_SPECS),
]]);
const VAR: Shape = Map(&[&[
    ("name", Text),
    ("objref", Map(&[KINDS, NAMES, &[("apiVersion", Text)]])),
    ("fieldref", Map(&[&[("fieldPath", Text)]])),
]]);

pub const KUSTOMIZATION: Shape = Map(&[&[
    ("apiVersion", Text),
    ("kind", Text),
    ("resources", TEXTS),
    ("namespace", Text),
    ("components", TEXTS),
    ("patches", List(&Map(&[PATCH]))),
    ("bases", TEXTS),
    ("buildMetadata", TEXTS),
    ("commonAnnotations", Pairs),
    ("commonLabels", Pairs),
    ("configMapGenerator", List(&Map(&[NAMES, GENERATOR]))),
    ("configurations", TEXTS),
    ("crds", TEXTS),
    ("generatorOptions", GENERATOR_OPTIONS),
    ("generators", TEXTS),
    ("helmChartInflationGenerator", Any),
    ("helmCharts", Any),
    ("helmGlobals", Any),
    ("images", List(&IMAGE)),
    ("imageTags", List(&IMAGE)),
    ("labels", List(&LABEL)),
    ("metadata", Any),
    ("namePrefix", Text),
    ("nameSuffix", Text),
    ("openapi", Pairs),
    ("patchesJson6902", List(&Map(&[PATCH]))),
    ("patchesStrategicMerge", TEXTS),
    ("replacements", REPLACEMENTS),
    ("replicas", List(&REPLICA)),
    ("secretGenerator", List(&Map(&[NAMES, GENERATOR, &[("type", Text)]]))),
    ("sortOptions", Map(&[&[("order", Text), ("legacySortOptions", Any)]])),
    ("transformers", TEXTS),
    ("validators", TEXTS),
    ("vars", List(&VAR)),
]]);

/// The keys of all builtin transformers and generators, and of a file under `configurations`.
pub const SETTINGS: Shape = Map(&[
    PATCH,
    GENERATOR,
    &[
        ("fieldSpecs", FIELD_SPECS),
        ("imageTag", IMAGE),
        ("jsonOp", Text),
        ("replacements", REPLACEMENTS),
        ("replica", REPLICA),
        ("unsetOnly", Flag),
        ("nameReference", List(&Map(&[KINDS, &[("fieldSpecs", FIELD_SPECS)]]))),
        ("namePrefix", FIELD_SPECS),
        ("nameSuffix", FIELD_SPECS),
        ("commonLabels", FIELD_SPECS),
        ("commonAnnotations", FIELD_SPECS),
        ("templateLabels", FIELD_SPECS),
        ("varReference", FIELD_SPECS),
    ],
]);

/// A part of a kustomization that kustomize refuses.
pub struct Misfit {
    pub diagnostic: Diagnostic,
    /// It only lacks its quotes.
    pub is_meaning_clear: bool,
}

impl Shape {
    /// Spells each known key of `node` in its usual case, and says what does not fit.
    pub fn conform(&self, node: &mut Node) -> Vec<Misfit> {
        let mut refusals = Vec::new();
        self.visit(node, &mut refusals);
        refusals
    }

    fn visit(&self, node: &mut Node, refusals: &mut Vec<Misfit>) {
        let reading = match &node.value {
            Value::Absent | Value::Null | Value::Broken | Value::Stack(_) => return,
            Value::Scalar(text, Style::Plain) => Some(scalar::read(text)),
            Value::Scalar(..) => Some(Reading::Text),
            Value::List(_) | Value::Map(_) => None,
        };
        match (self, reading) {
            (Any, _)
            | (Text, Some(Reading::Text))
            | (Flag, Some(Reading::Bool(_)))
            | (Number, Some(Reading::Int(_))) => {}
            (List(item), None) if tree::is_list(node) => {
                tree::items_mut(node).iter_mut().for_each(|node| item.visit(node, refusals));
            }
            (Pairs, None) if node.is_map() => {
                tree::entries_mut(node).iter_mut().for_each(|entry| Text.visit(&mut entry.value, refusals));
            }
            (Map(sets), None) if node.is_map() => visit_keys(sets, node, refusals),
            _ => {
                let message = format!("kustomize takes {} here, not {}", self.noun(), node.describe());
                let help = match (self, reading) {
                    (Text, Some(_)) => {
                        let remedy = node.text().map(|text| Remedy::of(Action::Quote(text.into())));
                        Help::new("put the value in quotes", remedy)
                    }
                    (Map(sets), _) => format!("write a map with keys such as `{}`", sets[0][0].0).into(),
                    _ => format!("write {}", self.noun()).into(),
                };
                let diagnostic = KUSTOMIZE_REFUSES.says(message, help).at(node.span);
                refusals.push(Misfit {
                    diagnostic,
                    is_meaning_clear: matches!((self, reading), (Text, Some(_))),
                });
            }
        }
    }

    fn noun(&self) -> &'static str {
        match self {
            Any => "anything",
            Text => "a string",
            Flag => "`true` or `false`",
            Number => "a whole number",
            List(_) => "a list",
            Pairs | Map(_) => "a map",
        }
    }
}

fn visit_keys(sets: &[Keys], map: &mut Node, refusals: &mut Vec<Misfit>) {
    let known = || sets.iter().copied().flatten();
    for entry in tree::entries_mut(map) {
        match known().find(|(key, _)| key.eq_ignore_ascii_case(&entry.key)) {
            Some((key, shape)) => {
                if entry.key != *key {
                    entry.key = (*key).into();
                }
                shape.visit(&mut entry.value, refusals);
            }
            None => {
                let message = format!("kustomize has no key {} here", quoted(&entry.key));
                let help = Help::word(&entry.key, known().map(|(key, _)| *key));
                let diagnostic = KUSTOMIZE_REFUSES.says(message, help).at(entry.key_span);
                refusals.push(Misfit { diagnostic, is_meaning_clear: false });
            }
        }
    }
}
