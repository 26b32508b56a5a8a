//! Whether a draft takes a filter from a route, or changes a gateway or a policy.
//!
//! Controllers have more ways to filter than `render` knows, so every annotation of a route may be one.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::harm::Harm;
use super::survey::Survey;
use crate::graph::ways::is_way_in;
use crate::kube::kinds::{self, Manifest};
use crate::text::yaml::Node;

pub fn between(before: &Survey, after: &Survey) -> Vec<Harm> {
    let (mut later, mut served) = (HashMap::default(), HashSet::default());
    for build in &after.project.builds {
        for object in build.manifests() {
            later.insert((&build.name, object.namespace(), object.title()), object);
            served.extend(hosts(object).into_iter().map(|host| (&build.name, host)));
        }
    }
    let mut harms = Vec::new();
    for build in &before.project.builds {
        for old in build.manifests().filter(|object| is_way_in(object) || is_policy(object)) {
            let new = later.get(&(&build.name, old.namespace(), old.title()));
            let had = protections(old);
            let is_weaker = match new {
                Some(new) => !had.is_subset(&protections(new)) || gains_a_setting(old, new),
                None if is_policy(old) => true,
                // Its requests fall to the other routes of its host.
                None => {
                    let mut takers = hosts(old).into_iter().chain([ANY_HOST]);
                    !had.is_empty() && takers.any(|host| served.contains(&(&build.name, host)))
                }
            };
            if is_weaker {
                harms.push(Harm {
                    reason: format!(
                        "it may take a filter or another protection from {}/{}",
                        old.kind.name,
                        old.name()
                    ),
                    build: Some(Arc::clone(&build.name)),
                    places: Vec::from_iter(new.map(|new| new.root.span)),
                });
            }
        }
    }
    harms
}

fn is_policy(object: &Manifest) -> bool {
    [
        &kinds::NETWORK_POLICY,
        &kinds::GATEWAY,
        &kinds::LISTENER_SET,
        &kinds::X_LISTENER_SET,
        &kinds::ISTIO_GATEWAY,
    ]
    .contains(&object.kind)
}

const ANY_HOST: &str = "*";

/// The hosts of an Ingress or an HTTPRoute. Any other route may have any.
fn hosts(object: &Manifest) -> Vec<&str> {
    let written = [object.each("spec.rules.host"), object.each("spec.hostnames")].concat();
    match Vec::from_iter(written.into_iter().filter_map(Node::text)) {
        hosts if hosts.is_empty() && is_way_in(object) => vec![ANY_HOST],
        hosts => hosts,
    }
}

fn annotations(object: &Manifest) -> impl Iterator<Item = (&str, &Node)> {
    let entries = object.root.at(&["metadata", "annotations"]).into_iter().flat_map(Node::entries);
    entries.map(|entry| (entry.key.as_str(), &entry.value))
}

/// What may keep a client out, as text to compare.
fn protections(object: &Manifest) -> HashSet<String> {
    let json = |node: &Node| node.to_json().to_string();
    if is_policy(object) {
        return object.root.get("spec").into_iter().map(json).collect();
    }
    let rules = [object.each("spec.rules"), object.each("spec.routes")].concat().into_iter().map(json);
    let filtered = rules.filter(|rule| rule.contains("\"filters\":") || rule.contains("\"middlewares\":"));
    filtered.chain(annotations(object).map(|(key, value)| format!("{key}: {}", json(value)))).collect()
}

/// A new annotation can switch a protection off, as `ssl-redirect: "false"` does. An allow list or an issuer cannot.
fn gains_a_setting(old: &Manifest, new: &Manifest) -> bool {
    let known: HashSet<&str> = annotations(old).map(|(key, _)| key).collect();
    let protects =
        |key: &str| ["-source-range", "/inbound-cidrs", "issuer"].iter().any(|end| key.ends_with(end));
    is_way_in(old) && annotations(new).any(|(key, _)| !known.contains(key) && !protects(key))
}
