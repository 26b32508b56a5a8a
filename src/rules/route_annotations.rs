//! A route's annotations against the keys that controllers read.

use super::annotations::{ANNOTATION_MISSPELT, ANNOTATION_NOT_READ};
use crate::platform::gateways::keys::{self, Key};
use crate::platform::gateways::{Controller, ROUTE_FILTER_IGNORED};
use crate::platform::{ANNOTATION_VALUE, annotations};
use crate::text::placeholder::is_placeholder;
use crate::text::yaml::Entry;
use crate::text::{Diagnostic, Help, Problem, Remedy, quoted};

/// The annotations of one route.
pub struct Annotated<'r> {
    pub entries: Vec<&'r Entry>,
    pub kind: &'r str,
    /// `None` if it may be any.
    pub reader: Option<&'static Controller>,
}

impl Annotated<'_> {
    /// Keys that nobody reads, and values that their controller does not take.
    pub fn slips(&self) -> Vec<Diagnostic> {
        let check = |entry: &&Entry| match keys::lookup(&entry.key) {
            Some(key) if self.is_read(key) => bad_value(entry, key),
            Some(_) => None,
            None if is_placeholder(&entry.key) => None,
            None => Some(self.misspelt(entry)?.at(entry.key_span)),
        };
        self.entries.iter().filter_map(check).collect()
    }

    fn is_read(&self, key: Key) -> bool {
        key.controller.keys.kinds.contains(&self.kind)
            && self.reader.is_none_or(|reader| reader == key.controller)
    }

    fn has(&self, key: &str) -> bool {
        self.entries.iter().any(|entry| entry.key == key)
    }

    fn misspelt(&self, entry: &Entry) -> Option<Problem> {
        let (written, value) = (&entry.key, entry.value.text().unwrap_or_default());
        let respell = |message: String, meant: &str, is_certain| {
            let remedy = Remedy::respell(written, meant).certain_if(is_certain && !self.has(meant));
            ANNOTATION_MISSPELT.says(message, Help::new(format!("did you mean `{meant}`?"), remedy))
        };
        let unread = || format!("no controller reads {}", quoted(written));
        let Some((key, is_certain)) = keys::meant(written, self.reader) else {
            if let Some(owner) = keys::owner(written).filter(|owner| owner.keys.are_final) {
                return Some(ANNOTATION_MISSPELT.says(
                    format!("{} has no annotation {}", owner.title, quoted(written)),
                    "look for the key that does this in its manual",
                ));
            }
            let meant = keys::general(written).map(String::from).or_else(|| {
                let is_for_dns =
                    |meant: &String| annotations::DNS_PREFIXES.iter().any(|prefix| meant.starts_with(prefix));
                let near = annotations::near_miss(written)
                    .filter(|near| near.is_certain && annotations::lookup(written).is_none());
                near.map(|near| near.meant).filter(is_for_dns)
            });
            return Some(respell(unread(), &meant?, false));
        };
        let meant = key.text();
        let has_prefix = written.starts_with(key.controller.keys.prefix);
        // A chart often has a key in several spellings, for several controllers.
        if !has_prefix && self.has(&meant) {
            return None;
        }
        let message = if has_prefix {
            unread()
        } else {
            format!("{} does not read {}", key.controller.title, quoted(written))
        };

        let is_lost = !self.has(&meant) && key.guard.is_some_and(|guard| guard.is_set(value));
        Some(if is_lost {
            respell(message + ", so it keeps nobody out", &meant, is_certain).into_exposed()
        } else {
            respell(message, &meant, is_certain)
        })
    }

    /// Keys that are for another controller or kind. `stands_in` tells whether the route has a filter that does the
    /// job of a guard, and is `None` where lost guards are reported elsewhere.
    pub fn unread(&self, stands_in: Option<&dyn Fn(keys::Guard) -> bool>) -> Vec<Diagnostic> {
        let (mut found, mut said) = (Vec::new(), Vec::new());
        let place = |key: Key| match self.reader {
            Some(reader) if key.controller.keys.kinds.contains(&self.kind) => {
                format!("on an Ingress of {}", reader.title)
            }
            _ => format!("on this {}", self.kind),
        };
        for entry in &self.entries {
            let Some(key) = self.unread_key(entry) else { continue };
            let guard = key.guard.filter(|guard| guard.is_set(entry.value.text().unwrap_or_default()));
            let problem = match (guard, stands_in) {
                (Some(_), None) => continue,
                (Some(guard), Some(stands_in)) if !stands_in(guard) => {
                    let message = format!("{} keeps nobody out {}", quoted(&entry.key), place(key));
                    ROUTE_FILTER_IGNORED
                        .says(message, "protect the route as its controller does, and only then remove this")
                }
                // One finding says it for all the keys of a controller.
                _ if said.contains(&key.controller) => continue,
                _ => {
                    said.push(key.controller);
                    let message = format!("{} has no effect {}", quoted(&entry.key), place(key));
                    ANNOTATION_NOT_READ.says(
                        message,
                        format!(
                            "remove the annotations for {}, or say the same in this controller's way",
                            key.controller.title
                        ),
                    )
                }
            };
            found.push(problem.at(entry.key_span));
        }
        found
    }

    fn unread_key(&self, entry: &Entry) -> Option<Key> {
        if let Some(key) = keys::lookup(&entry.key) {
            return (!self.is_read(key)).then_some(key);
        }
        // Such as a key of Traefik 1, whose name shows what it was for.
        let (prefix, name) = entry.key.rsplit_once('/')?;
        let reader = self
            .reader
            .filter(|reader| reader.is_modelled() && self.kind == "Ingress" && !reader.keys.are_final)?;
        keys::guard_named(name).filter(|_| {
            prefix.ends_with("ingress.kubernetes.io") && keys::meant(&entry.key, Some(reader)).is_none()
        })
    }
}

fn bad_value(entry: &Entry, key: Key) -> Option<Diagnostic> {
    let value =
        entry.value.text().map(str::trim).filter(|value| !value.is_empty() && !is_placeholder(value))?;
    if key.kind.accepts(value) {
        return None;
    }
    let message = format!("{} does not take {}", quoted(&entry.key), quoted(value));
    Some(ANNOTATION_VALUE.says(message, key.kind.advice(value)).at(entry.value.span))
}
