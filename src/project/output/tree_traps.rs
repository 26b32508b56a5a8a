//! Valid Services that kustomize fails on, or changes, when it builds a generated tree.

use foldhash::HashMap;

use crate::kube::{Field, ServiceView};
use crate::rules::collisions::Claim;
use crate::rules::service::ServiceObject;
use crate::text::yaml::scalar::{self, Reading};
use crate::text::{Diagnostic, Problem, declare_rules, quoted};

declare_rules! {
    /// kustomize will not give back what the generated tree holds.
    ///
    /// It fails on an annotation key that reads as a number, a date or a boolean, on some control characters, and
    /// on a Service with no namespace beside its namesake in `default`. It also removes its own annotations, and
    /// leaves out what is marked `local-config`. So `-k` stops, unless this code is ignored. Change the Service, or
    /// write a file with `-w`.
    pub KUSTOMIZE_CHANGES_TREE = Advice("kustomize-changes-tree");
}

const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";
const REMOVED: [&str; 5] = [
    "config.kubernetes.io/path",
    "config.kubernetes.io/index",
    "config.kubernetes.io/origin",
    "config.k8s.io/id",
    "alpha.config.kubernetes.io/transformations",
];

pub fn in_annotations(object: &ServiceObject) -> impl Iterator<Item = Diagnostic> {
    object.service.annotations().iter().filter_map(|(key, value)| {
        let (problem, field) = match in_key(key, value, "a Service") {
            Some(problem) => (problem, Field::annotation(key).key()),
            None => (in_value(key, value)?, Field::annotation(key)),
        };
        Some(object.explain(problem.on(field)))
    })
}

pub fn in_route_annotations(object: &ServiceObject) -> impl Iterator<Item = Diagnostic> {
    let routes = object.companions().into_iter().flat_map(|companions| &companions.routes);
    let entries = routes
        .flat_map(|route| route.annotations.entries().iter().chain(route.gateway.annotations.entries()));
    entries.filter_map(|entry| {
        let value = entry.value.text()?;
        Some(object.report(match in_key(&entry.key, value, "a route") {
            Some(problem) => problem.at(entry.key_span),
            None => in_value(&entry.key, value)?.at(entry.value.span),
        }))
    })
}

fn in_key(key: &str, value: &str, holder: &str) -> Option<Problem> {
    let (message, help) = if !stays_text_unquoted(key) {
        (
            format!("kustomize fails on the annotation key {}, which it reads as no string", quoted(key)),
            "put a prefix such as `example.com/` before it",
        )
    } else if key == LOCAL_CONFIG && value != "false" {
        (
            format!("kustomize leaves out {holder} that has {}", quoted(key)),
            "remove the annotation, or write `enabled: false`",
        )
    } else if REMOVED.contains(&key) || key.starts_with("internal.config.kubernetes.io/") {
        (format!("kustomize keeps {} for itself, and may remove it", quoted(key)), "use another key")
    } else {
        return None;
    };
    Some(KUSTOMIZE_CHANGES_TREE.says(message, help))
}

fn in_value(key: &str, value: &str) -> Option<Problem> {
    let is_control = |character| matches!(character, '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}');
    let (message, help) = if value.contains(is_control) {
        (
            format!("kustomize fails on, or replaces, the control character in {}", quoted(key)),
            "remove the character",
        )
    } else if value.starts_with('\t') && value.contains('\n') {
        (
            format!("kustomize fails on {}: it has several lines, and starts with a tab", quoted(key)),
            "remove the first tab",
        )
    } else {
        return None;
    };
    Some(KUSTOMIZE_CHANGES_TREE.says(message, help))
}

/// kustomize writes annotation keys without quotes, and reads them again as YAML 1.2 with dates.
fn stays_text_unquoted(key: &str) -> bool {
    let is_date = || {
        key.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
            && matches!(Vec::from_iter(key.split('-').map(str::len))[..], [4, 1 | 2, 1 | 2])
    };
    match scalar::read(key) {
        Reading::Int(_) | Reading::Float(_) => false,
        Reading::Bool(flag) => !key.eq_ignore_ascii_case(&flag.to_string()),
        Reading::Text => !scalar::is_null(key) && !is_date(),
    }
}

/// To kustomize, no namespace is `default`.
pub fn namesakes_in_default<'c>(claims: impl Iterator<Item = &'c Claim>) -> Vec<Diagnostic> {
    let mut firsts: HashMap<String, &Claim> = HashMap::default();
    let mut diagnostics = Vec::new();
    for claim in claims {
        let id = claim.id();
        let first = *firsts.entry(id.strip_prefix("default/").unwrap_or(&id).to_owned()).or_insert(claim);
        if first.id() != id {
            let message = format!(
                "kustomize takes {} and {} for one Service, and fails",
                quoted(&first.id()),
                quoted(&id)
            );
            let problem = KUSTOMIZE_CHANGES_TREE.says(message, "give both a namespace");
            let found = claim.report(problem, claim.name_span, Field::metadata("name"));
            diagnostics.push(found.beside(first.name_span, "the other one"));
        }
    }
    diagnostics
}
