//! The annotation keys that controllers read, from the table in `known.txt`.

mod kind;
mod near_miss;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use foldhash::HashMap;

pub use kind::{Kind, go_bool, go_duration, is_false, is_true, key_values};
pub use near_miss::{NearMiss, is_one_slip, near_miss};

use super::Platform;
use crate::kube::{Service, ServiceView, comma_list};

pub const SERVING_CERTIFICATE: &str = "service.beta.openshift.io/serving-cert-secret-name";
/// external-dns reads the first up to v0.21 and only the second from v0.22.
pub const DNS_PREFIXES: [&str; 2] = ["external-dns.alpha.kubernetes.io/", "external-dns.kubernetes.io/"];
pub const DNS_KEYS: [&str; 2] = ["hostname", "internal-hostname"];
pub const SCRAPE_PREFIX: &str = "prometheus.io/";

/// How some controllers read one key.
#[derive(Debug)]
pub struct Row {
    pub controllers: Vec<&'static str>,
    pub kind: Kind,
    pub any_type: bool,
    pub unsafe_to_change: bool,
    pub written_back: bool,
    /// It makes the load balancer private or public.
    pub sets_scheme: bool,
    /// It keeps clients out.
    pub filters: bool,
    /// It is read whichever controller builds the load balancer, so it does not tell which one does.
    pub beside_any: bool,
    /// If deprecated: the key or `spec.` field to use, or `none`.
    pub successor: Option<&'static str>,
}

#[derive(Debug)]
pub struct Known {
    /// May hold `{port}` or `{name}`.
    pub key: String,
    /// The start that it shares with its controller's other keys.
    stem: &'static str,
    pub rows: Vec<Row>,
}

struct Table {
    keys: Vec<Known>,
    exact: HashMap<String, usize>,
    patterns: Vec<usize>,
    stems: Vec<&'static str>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table =
        Table { keys: Vec::new(), exact: HashMap::default(), patterns: Vec::new(), stems: Vec::new() };
    let mut section = 0;
    for line in include_str!("known.txt").lines().filter(|line| !line.starts_with('#')) {
        if let Some(stems) = line.strip_prefix('[') {
            section = table.stems.len();
            table.stems.extend(stems.trim_end_matches(']').split(' '));
        } else if let [rest, controllers, kind, flags @ ..] =
            line.split_whitespace().collect::<Vec<_>>().as_slice()
        {
            for &stem in &table.stems[section..] {
                let key = format!("{stem}{rest}");
                let index = *table.exact.entry(key.clone()).or_insert(table.keys.len());
                if index == table.keys.len() {
                    if key.contains('{') {
                        table.patterns.push(index);
                    }
                    table.keys.push(Known { key, stem, rows: Vec::new() });
                }
                table.keys[index].rows.push(Row {
                    controllers: controllers.split(',').collect(),
                    kind: Kind::named(kind),
                    any_type: flags.contains(&"any-type"),
                    unsafe_to_change: flags.contains(&"unsafe-to-change"),
                    written_back: flags.contains(&"written-back"),
                    sets_scheme: flags.contains(&"scheme"),
                    filters: flags.contains(&"filter"),
                    beside_any: flags.contains(&"beside-any"),
                    successor: flags.iter().find_map(|flag| flag.strip_prefix("use=")),
                });
            }
        }
    }
    table
});

pub fn all() -> &'static [Known] {
    &TABLE.keys
}

pub fn lookup(key: &str) -> Option<&'static Known> {
    let table = &*TABLE;
    let exact = table.exact.get(key).map(|&index| &table.keys[index]);
    exact.or_else(|| {
        table.patterns.iter().map(|&index| &table.keys[index]).find(|known| known.variable_in(key).is_some())
    })
}

/// Whether a controller put this annotation key or finalizer there.
pub fn is_written_back(name: &str) -> bool {
    lookup(name).is_some_and(|known| known.rows.iter().any(|row| row.written_back))
        || super::ALL.iter().flat_map(|platform| platform.finalizers).any(|start| name.starts_with(start))
}

/// Whether changing the key replaces or readdresses the load balancer, or is ignored.
pub fn is_unsafe_to_change(key: &str, platform: Option<&Platform>) -> bool {
    lookup(key).is_some_and(|known| known.rows_for(platform).iter().any(|row| row.unsafe_to_change))
}

/// The DNS names that the Service asks external-dns for, sorted.
pub fn dns_names(service: &Service) -> BTreeSet<&str> {
    let keys = DNS_PREFIXES.into_iter().flat_map(|prefix| DNS_KEYS.map(|key| format!("{prefix}{key}")));
    keys.filter_map(|key| service.annotation(&key))
        .flat_map(comma_list)
        .filter(|name| !name.is_empty())
        .collect()
}

impl Known {
    /// Whether some controller reads it today, and does not write it itself.
    pub fn is_worth_writing(&self) -> bool {
        self.rows.iter().any(|row| row.successor.is_none() && !row.written_back)
    }

    pub fn is_read_beside_any(&self) -> bool {
        self.rows.iter().all(|row| row.beside_any)
    }

    /// The platform's own row, or all rows if it is unknown or has none.
    pub fn rows_for(&self, platform: Option<&Platform>) -> &[Row] {
        platform
            .and_then(|platform| self.row_for(platform.controller))
            .map_or(&self.rows, std::slice::from_ref)
    }

    /// The part of `key` that stands for this pattern's variable.
    fn variable_in<'k>(&self, key: &'k str) -> Option<&'k str> {
        let (before, rest) = self.key.split_once('{')?;
        let (variable, after) = rest.split_once('}')?;
        let part = key.strip_prefix(before)?.strip_suffix(after)?;
        let fits = !part.is_empty() && (variable == "name" || part.bytes().all(|byte| byte.is_ascii_digit()));
        if fits { Some(part) } else { None }
    }

    /// The Service port that `key` is about.
    pub fn port_in<'k>(&self, key: &'k str) -> Option<&'k str> {
        if self.key.contains("{port}") { self.variable_in(key) } else { None }
    }

    pub fn row_for(&self, controller: &str) -> Option<&Row> {
        self.rows.iter().find(|row| row.controllers.contains(&controller))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_and_successor_in_the_table_is_known() {
        for known in &TABLE.keys {
            for row in &known.rows {
                assert!(
                    !matches!(row.kind, Kind::OneOf(list) if !list.starts_with("one-of:")),
                    "{}",
                    known.key
                );
                let exists =
                    |next: &str| next == "none" || next.starts_with("spec.") || lookup(next).is_some();
                assert!(row.successor.is_none_or(exists), "{}", known.key);
            }
        }
    }
}
