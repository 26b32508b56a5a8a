//! What was meant by a field or a word that the description lacks.
//!
//! A cluster's CRD may be newer than ours. So unless the choice is closed, no guess means no error.

use super::Review;
use super::model::{Form, Schema};
use crate::kube::Step;
use crate::text::spelling::is_slip_in_word;
use crate::text::yaml::{Entry, Node};
use crate::text::{Help, Remedy, one_of, quoted};

/// Names that people bring from an older version, a related kind or Prometheus' own config, and what stands for each.
const OTHER_NAMES: [(&str, &str); 27] = [
    ("backend", "defaultBackend"),
    ("serviceName", "service.name"),
    ("servicePort", "service.port"),
    ("className", "ingressClassName"),
    ("className", "gatewayClassName"),
    ("ingressClassName", "gatewayClassName"),
    ("host", "hostname"),
    ("host", "hostnames"),
    ("hosts", "hostname"),
    ("hosts", "hostnames"),
    ("gateways", "parentRefs"),
    ("backend", "backendRefs"),
    ("backends", "backendRefs"),
    ("forwardTo", "backendRefs"),
    ("match", "matches"),
    ("pathType", "type"),
    ("secretName", "certificateRefs"),
    ("selector", "podSelector"),
    ("podSelector", "selector"),
    ("endpoints", "podMetricsEndpoints"),
    ("podMetricsEndpoints", "endpoints"),
    ("scrapeInterval", "interval"),
    ("timeout", "scrapeTimeout"),
    ("metricsPath", "path"),
    ("relabelConfigs", "relabelings"),
    ("metricRelabelConfigs", "metricRelabelings"),
    ("metricsRelabelings", "metricRelabelings"),
];

/// Words of other kinds, likewise.
const OTHER_WORDS: [(&str, &str); 3] = [
    ("PathPrefix", "Prefix"),
    ("Regex", "RegularExpression"),
    ("ImplementationSpecific", "RegularExpression"),
];

/// Without letter case, `_` and `-`.
fn plain(name: &str) -> String {
    name.to_lowercase().replace(['_', '-'], "")
}

fn is_slip(written: &str, meant: &str) -> bool {
    // The cost of a comparison grows with the length.
    written.len() <= 2 * meant.len() && is_slip_in_word(&plain(written), &plain(meant))
}

/// The help for a word that is not among `words`.
pub fn word(written: &str, words: &'static [&'static str], is_closed: bool) -> Option<Help> {
    if words.iter().any(|word| is_slip(written, word)) {
        return Some(Help::word(written, words.iter().copied()));
    }
    let part = plain(written);
    let other = OTHER_WORDS.iter().find(|(other, meant)| plain(other) == part && words.contains(meant));
    let mut longer = words.iter().filter(|word| part.len() > 3 && plain(word).contains(&part));
    match other.map(|(_, meant)| meant).or_else(|| longer.next()) {
        Some(meant) => Some(format!("did you mean `{meant}`?").into()),
        None => (is_closed || written.is_empty())
            .then(|| format!("write {}", one_of(words.iter().copied())).into()),
    }
}

/// The help for an `entry` of `node` that its `schema` lacks.
pub fn field(review: &Review, node: &Node, entry: &Entry, schema: &Schema, is_closed: bool) -> Option<Help> {
    let written = entry.key.as_str();
    let names = schema.fields().map(|(name, _)| *name);
    let home = home_of(review, written);
    if let Some(meant) = names.clone().find(|name| is_slip(written, name)) {
        let is_sure = home.is_none() && node.get(meant).is_none();
        let Help { text, remedy } = Help::word(written, names);
        return Some(match remedy {
            Some(remedy) => Help::new(text, Remedy::certain_if(*remedy, is_sure)),
            None => format!("did you mean `{meant}`?").into(),
        });
    }
    let is_here = |meant: &str| meant.split('.').next().is_some_and(|name| schema.field(name).is_some());
    let part = plain(written);
    if let Some((_, meant)) = OTHER_NAMES.iter().find(|(other, meant)| is_here(meant) && plain(other) == part)
    {
        return Some(format!("write `{meant}` instead").into());
    }
    if is_here("matchLabels") && entry.value.text().is_some() {
        return Some("put the labels under `matchLabels`".into());
    }
    match home.as_deref() {
        Some("") => Some("move it to the top of the object".into()),
        Some(home) => Some(format!("move it under {}", quoted(home)).into()),
        None => is_closed.then(|| Help::word(written, names)),
    }
}

/// The nearest other place where the kind has a field of this name, such as `spec.rules.http`.
fn home_of(review: &Review, name: &str) -> Option<String> {
    fn search(schema: &Schema, name: &str, path: &mut Vec<&'static str>, homes: &mut Vec<Vec<&'static str>>) {
        if let Form::List(item) = schema.form {
            return search(item, name, path, homes);
        }
        for (key, field) in schema.fields() {
            if *key == name {
                homes.push(path.clone());
            }
            path.push(key);
            search(field, name, path, homes);
            path.pop();
        }
    }
    let here = Vec::from_iter(review.path.iter().filter_map(|(step, _)| match step {
        Step::Key(key) => Some(key.as_str()),
        Step::Index(_) => None,
    }));
    // The many `name`s further down are no better a guess than the object's own.
    if here.len() <= 1 && ["labels", "annotations", "name", "namespace"].contains(&name) {
        return Some("metadata".into());
    }
    let mut homes = Vec::new();
    search(review.schema, name, &mut Vec::new(), &mut homes);
    let distance = |home: &Vec<&str>| {
        let shared = home.iter().zip(&here).take_while(|(one, other)| one == other).count();
        home.len() + here.len() - 2 * shared
    };
    homes.into_iter().min_by_key(distance).map(|home| home.join("."))
}
