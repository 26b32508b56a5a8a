//! What `diff` does not judge of a route: its filters, and what it does with a request instead of passing it on.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::fields::{Difference, Fields};
use super::objects::{Entry, Pair, Scope};
use crate::platform::gateways::keys::{self, Guard};
use crate::text::Sources;
use crate::text::yaml::Node;

/// Words in the annotations and fields that decide who gets through. To gain one opens nothing.
const FILTERS: [&str; 19] = [
    "auth",
    "allowlist",
    "allow-list",
    "whitelist",
    "denylist",
    "deny-list",
    "blacklist",
    "blocklist",
    "source-range",
    "filterpolicy",
    "allowpolicy",
    "denypolicy",
    "cidrs",
    "security-groups",
    "plugins",
    "waf",
    "modsecurity",
    "ssl-redirect",
    "https-redirect",
];

/// Words in those that send a request elsewhere, or that can do anything.
const DIVERSIONS: [&str; 6] =
    ["redirect", "directresponse", "snippet", "server-alias", "satisfy", "/actions."];

/// Whether the graph tells all that the annotation does to a route's filters or its TLS.
fn is_judged(key: &str) -> bool {
    keys::lookup(key).is_some_and(|key| {
        key.guard.is_some_and(|guard| guard != Guard::Snippet) || key.name.ends_with("ssl-redirect")
    })
}

fn has_word(path: &str, words: &[&str]) -> bool {
    let path = path.to_ascii_lowercase();
    words.iter().any(|word| path.contains(word))
}

/// Its annotations and its `spec`. A rule goes by what it matches, so that the order of rules is no change.
fn settings(root: &Node, sources: &Sources) -> Fields {
    let mut fields = Fields::default();
    for entry in root.at(&["metadata", "annotations"]).into_iter().flat_map(Node::entries) {
        if !is_judged(&entry.key) {
            fields.add(entry.key.to_string(), &entry.value, sources);
        }
    }
    for entry in root.get("spec").into_iter().flat_map(Node::entries) {
        for rule in entry.value.one_or_many() {
            let matches = ["matches", "match", "conditions"].iter().find_map(|key| rule.get(key));
            let label = matches.map(|matches| matches.to_json().to_string()).unwrap_or_default();
            let mut own = Fields::default();
            own.add(format!("spec.{}", entry.key), rule, sources);
            fields.0.extend(own.0.into_iter().map(|(path, value)| (format!("{path}\n{label}"), value)));
        }
    }
    fields
}

/// A key of [`settings`] without its rule's label.
fn path_of(key: &str) -> &str {
    key.split('\n').next().unwrap_or(key)
}

fn filters(entry: &Entry) -> Fields {
    let mut fields = settings(&entry.document.root, entry.sources);
    let is_on_backend = |path: &str| path.contains("backendRefs") && path.contains("extensionRef");
    fields.0.retain(|key, _| has_word(path_of(key), &FILTERS) || is_on_backend(path_of(key)));
    fields
}

fn diversions(root: &Node, sources: &Sources) -> Fields {
    let mut fields = settings(root, sources);
    // `ssl-redirect: "false"` turns off a filter that is on by default.
    fields.0.retain(|key, (value, _)| match has_word(path_of(key), &FILTERS) {
        true => value == "false" && key.contains("redirect"),
        false => has_word(path_of(key), &DIVERSIONS),
    });
    fields
}

pub fn compare(pair: &Pair) -> Option<Difference> {
    let of = |entry: &Option<Entry>| {
        entry.as_ref().map(|entry| diversions(&entry.document.root, entry.sources)).unwrap_or_default()
    };
    let mut difference = of(&pair.old).changes_to(&of(&pair.new))?;
    difference.words = path_of(&difference.words).to_owned();
    Some(pair.compare(|_, _| Fields::default()).unwrap_or(difference))
}

/// The hosts and paths that it serves.
fn addresses<'d>(entry: &Entry<'d>) -> BTreeSet<(Scope<'d>, String, String)> {
    let mut addresses = BTreeSet::new();
    let Some(route) = entry.document.route() else { return addresses };
    for matched in route.rules.iter().flat_map(|rule| &rule.matches) {
        let hosts = if matched.hosts.is_empty() { &route.hosts } else { &matched.hosts };
        let path = matched.path.as_ref().map_or("", |path| path.written.text.trim_end_matches('/'));
        let hosts = hosts.iter().map(|host| host.text.as_str()).chain(hosts.is_empty().then_some(""));
        addresses.extend(hosts.map(|host| (entry.scope.clone(), host.to_owned(), path.to_owned())));
    }
    addresses
}

/// What decides which controller reads its annotations.
fn class<'d>(entry: &Entry<'d>) -> (&'d str, Option<&'d str>) {
    let root = &entry.document.root;
    let annotated = || root.text_at(&["metadata", "annotations", crate::kube::kinds::CLASS_ANNOTATION]);
    (entry.document.kind(), root.text_at(&["spec", "ingressClassName"]).or_else(annotated))
}

/// The routes that take over an old route's name or address, and not all of its filters.
pub fn lost_filters<'p, 'd>(pairs: &'p [Pair<'d>]) -> Vec<(&'p Entry<'d>, Difference)> {
    /// Routes that are compared for one address.
    const KEPT: usize = 16;
    let routes = || pairs.iter().filter(|pair| pair.either().document.coverage == super::Coverage::Route);
    let filtered = routes().filter_map(|pair| Some((pair, pair.old.as_ref()?)));
    let filtered = filtered.map(|(pair, old)| (pair, old, filters(old))).filter(|one| !one.2.0.is_empty());
    let mut filtered = filtered.peekable();
    let mut by_address: HashMap<_, Vec<&Entry>> = HashMap::default();
    for pair in routes().filter(|_| filtered.peek().is_some()) {
        let Some(new) = &pair.new else { continue };
        let known = pair.old.as_ref().map(addresses).unwrap_or_default();
        for address in addresses(new).into_iter().filter(|address| !known.contains(address)) {
            by_address.entry(address).or_default().push(new);
        }
    }
    let mut found = Vec::new();
    for (pair, old, before) in filtered {
        let addresses = addresses(old);
        let takers = addresses
            .iter()
            .filter_map(|address| by_address.get(address))
            .flat_map(|all| all.iter().take(KEPT));
        let mut seen = foldhash::HashSet::default();
        for new in pair.new.iter().chain(takers.copied()).filter(|new| seen.insert(std::ptr::from_ref(*new)))
        {
            let after = filters(new);
            let loss = |key: &String| match after.value(key) {
                None => Some("loses"),
                value if value != before.value(key) => Some("changes"),
                _ if class(old) != class(new) => Some("goes to another class, which may not read"),
                _ => None,
            };
            if let Some((key, verb)) = before.0.keys().find_map(|key| Some((key, loss(key)?))) {
                let places =
                    after.0.get(key).map(|field| (1, field.1)).into_iter().chain([(0, before.0[key].1)]);
                let words = format!("{verb} the filter {}", path_of(key));
                found.push((new, Difference { words, places: places.collect() }));
            }
        }
    }
    found
}
