//! The annotations that controllers read on a route.

use std::collections::hash_map::Entry;
use std::sync::LazyLock;

use foldhash::HashMap;

use super::filters::{Filter, Test, has_other_job};
use super::{Controller, View, known};
use crate::kube::comma_list;
use crate::platform::annotations::{Kind, is_one_slip};

/// The annotations of one controller.
#[derive(Debug)]
pub struct Keys {
    /// How they start. Empty where each is listed whole.
    pub prefix: &'static str,
    /// The rest of each, with spaces between them, by the value that it takes. A `*` at the end stands for any text.
    pub names: &'static [(Kind, &'static str)],
    /// Those that keep clients out.
    pub guards: &'static [(&'static str, Guard)],
    /// The kinds on which it reads them.
    pub kinds: &'static [&'static str],
    /// The controller gets no new ones, so it reads none that is not listed.
    pub are_final: bool,
    pub ignore_case: bool,
}

/// How an annotation keeps clients out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    Allow,
    Deny,
    /// It picks the network that the route is on.
    Scheme,
    /// It names something outside the cluster that goes by the client's address.
    Firewall,
    Login,
    /// Configuration in the proxy's own language.
    Snippet,
    /// It names objects, which may have any job.
    Objects,
}

/// Values that keep nobody out.
const OPEN: [&str; 4] = ["none", "false", "off", "internet-facing"];
/// How the directives start with which a snippet keeps someone out.
const IN_SNIPPETS: [&str; 6] =
    ["deny ", "auth_", "return 401", "return 403", "return 444", "ssl_verify_client on"];

fn refuses(snippet: &str) -> bool {
    let mut directives = snippet.split([';', '{', '}', '\n']).map(str::trim);
    directives.any(|one| IN_SNIPPETS.iter().any(|start| one.starts_with(start)) && !one.ends_with(" off"))
}

impl Guard {
    pub fn test(self, value: &str) -> Test {
        let (value, lower) = (value.trim(), value.trim().to_ascii_lowercase());
        match self {
            _ if value.is_empty() || OPEN.contains(&lower.as_str()) => Test::Open,
            Self::Allow => Test::of_sources(Test::Allow, value.split([',', ' ', '\n'])),
            Self::Deny => Test::of_sources(Test::Deny, value.split([',', ' ', '\n'])),
            Self::Login => Test::Login(value.into()),
            Self::Snippet if !refuses(&lower) => Test::Open,
            Self::Objects if comma_list(value).all(has_other_job) => Test::Doubtful(value.into()),
            Self::Scheme | Self::Firewall | Self::Snippet | Self::Objects => Test::Unseen(value.into()),
        }
    }

    /// Whether the value is meant to keep someone out, as even a list with a slip in it is.
    pub fn is_set(self, value: &str) -> bool {
        match self.test(value) {
            Test::Open => false,
            Test::Doubtful(_) => self != Self::Objects,
            _ => true,
        }
    }

    /// Whether only its value can tell that it keeps anyone out.
    pub fn is_unseen(self) -> bool {
        matches!(self, Self::Snippet | Self::Objects)
    }

    /// Whether it may keep out the clients that `other` was to.
    pub fn stands_in_for(self, other: Self) -> bool {
        self.is_unseen() || other.is_unseen() || (self == Self::Login) == (other == Self::Login)
    }
}

impl Keys {
    pub const NONE: Self = Self {
        prefix: "",
        names: &[],
        guards: &[],
        kinds: &["Ingress"],
        are_final: false,
        ignore_case: false,
    };

    /// The filters that the route's annotations give. A scheme is none: it decides the reach.
    pub fn filters(&self, view: &View) -> Vec<Filter> {
        let guards = self.guards.iter().filter(|_| self.kinds.contains(&view.object.kind.name));
        let filter = |&(name, guard): &(&str, Guard)| {
            let value = view.value(self.prefix, name).filter(|_| guard != Guard::Scheme)?;
            Some(Filter::new([self.prefix, name].concat(), guard.test(value)))
        };
        guards.filter_map(filter).collect()
    }
}

/// One annotation that a controller reads.
#[derive(Clone, Copy)]
pub struct Key {
    pub controller: &'static Controller,
    pub name: &'static str,
    pub kind: Kind,
    pub guard: Option<Guard>,
}

impl Key {
    pub fn text(&self) -> String {
        [self.controller.keys.prefix, self.name].concat()
    }
}

struct Table {
    all: Vec<Key>,
    exact: HashMap<String, Key>,
    /// With the text before the `*`.
    patterns: Vec<(String, Key)>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table { all: Vec::new(), exact: HashMap::default(), patterns: Vec::new() };
    for controller in known() {
        let Keys { names, guards, .. } = controller.keys;
        let listed =
            names.iter().flat_map(|&(kind, names)| names.split_whitespace().map(move |name| (kind, name)));
        for (kind, name) in listed.chain(guards.iter().map(|&(name, _)| (Kind::Text, name))) {
            let guard = guards.iter().find(|(own, _)| *own == name).map(|&(_, guard)| guard);
            let key = Key { controller, name, kind, guard };
            if let Some(start) = key.text().strip_suffix('*') {
                table.patterns.push((start.into(), key));
            } else if let Entry::Vacant(free) = table.exact.entry(key.text()) {
                free.insert(key);
                table.all.push(key);
            }
        }
    }
    table
});

pub fn lookup(written: &str) -> Option<Key> {
    let exact = |text: &str| {
        let by_pattern =
            || TABLE.patterns.iter().find(|(start, _)| text.starts_with(start)).map(|(_, key)| key);
        TABLE.exact.get(text).or_else(by_pattern).copied()
    };
    let in_any_case = || {
        let key = exact(&written.to_ascii_lowercase())?;
        (key.controller.keys.ignore_case && written.starts_with(key.controller.keys.prefix)).then_some(key)
    };
    exact(written).or_else(in_any_case)
}

/// The controller whose prefix the key has, or who lists it.
pub fn owner(written: &str) -> Option<&'static Controller> {
    let has_prefix = |one: &&Controller| !one.keys.prefix.is_empty() && written.starts_with(one.keys.prefix);
    known().find(has_prefix).or_else(|| Some(TABLE.exact.get(written)?.controller))
}

/// The guard of some controller that has this name after its prefix, if the name says what it does.
pub fn guard_named(name: &str) -> Option<Key> {
    let is_telling = |key: &&Key| matches!(key.guard, Some(Guard::Allow | Guard::Deny | Guard::Login));
    TABLE.all.iter().filter(is_telling).find(|key| key.name == name).copied()
}

/// The key that is the same for all controllers, and that `written` is a slip for.
pub fn general(written: &str) -> Option<&'static str> {
    let all = [crate::kube::kinds::CLASS_ANNOTATION, "cert-manager.io/cluster-issuer"];
    all.into_iter().find(|key| *key != written && is_one_slip(&written.to_ascii_lowercase(), key))
}

/// The key that an unknown one was meant to be, and whether it can be no other. `reader` serves the route.
pub fn meant(written: &str, reader: Option<&Controller>) -> Option<(Key, bool)> {
    const LONGEST: usize = 160;
    if written.len() > LONGEST {
        return None;
    }
    let lower = written.to_ascii_lowercase();
    let (prefix, name) = lower.split_at(lower.rfind('/').map_or(0, |slash| slash + 1));
    let first_label = |text: &str| text.split(['.', '/', '-']).next().unwrap_or_default().to_owned();
    let fits = |one: &&'static Controller| {
        let (own, is_reader) = (one.keys.prefix, reader == Some(one));
        let is_vendors = !own.is_empty() && first_label(prefix) == first_label(own);
        match owner(&lower) {
            Some(owner) => owner == *one,
            None if own.is_empty() => is_reader,
            // Other vendors copy a prefix with their own name in it, so a slip in that name needs the class too.
            None if strsim::osa_distance(prefix, own) <= 2 => is_reader || is_vendors,
            None => {
                let is_general = matches!(prefix, "kubernetes.io/" | "ingress.kubernetes.io/");
                is_reader && (is_vendors || is_general || (prefix.is_empty() && name.contains(['-', '.'])))
            }
        }
    };
    let controllers = Vec::from_iter(known().filter(fits));
    let score = |key: &Key| {
        let name = if key.controller.keys.prefix.is_empty() { lower.as_str() } else { name };
        let own = (name.len().abs_diff(key.name.len()) <= 3).then(|| key.name.to_ascii_lowercase())?;
        let distance = strsim::osa_distance(name, &own);
        let is_slip = is_one_slip(name, &own);
        let is_near = distance <= 2
            && own.len() > 10
            && prefix == key.controller.keys.prefix
            && key.controller.is_modelled();
        (is_slip || is_near).then_some((distance, is_slip, *key))
    };
    let mut scored = Vec::from_iter(
        TABLE.all.iter().filter(|key| controllers.contains(&key.controller)).filter_map(score),
    );
    scored.sort_by_key(|&(distance, ..)| distance);
    let &(least, is_slip, key) = scored.first()?;
    let has_rival = scored.get(1).is_some_and(|&(distance, ..)| distance == least);
    // An older controller may still read a key without the prefix.
    Some((key, is_slip && !has_rival && strsim::osa_distance(prefix, key.controller.keys.prefix) <= 2))
}
