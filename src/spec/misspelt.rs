//! Finds names that were meant to override another and miss it. Such a name adds something new, and leaves the one
//! that was meant without what is written for it.

use std::cell::LazyCell;

use foldhash::HashSet;

use super::protections::{names_in, states_protection};
use super::read::Reader;
use super::stack::parts;
use super::template::source_of;
use crate::text::spelling::{is_slip_in_name, slips};
use crate::text::yaml::{Entry, Node, Value};
use crate::text::{SEARCHED, Span, declare_rules, quoted};

declare_rules! {
    /// A name overrides nothing, and resembles one that it would override.
    ///
    /// With `prod-eu` in an included file, `prod-ue` in the spec is one more environment, and `prod-eu` goes without
    /// its `allow`. The same goes for a component or a gateway that is given a protection, and for a value that a
    /// protection reads. Correct the name. If both are meant, write the other beside it, as in `prod-eu: {}`.
    OVERRIDE_MISSPELT = Unprotected("override-misspelt");
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Likeness {
    Slip,
    /// Such as `production` for `prod`, or `prod-ew` for `prod-eu`. People also choose names that are this alike.
    Doubtful,
}

fn report(noun: &str, written: &Entry, meant: &Entry, reader: &mut Reader) {
    let (own, other) = (quoted(&written.key), quoted(&meant.key));
    let problem = OVERRIDE_MISSPELT.says(
        format!("{own} is a new {noun}, so what is written here does not reach {other}"),
        format!("did you mean {other}? If both are meant, write {other} beside it"),
    );
    reader.report(problem.at(written.key_span).beside(meant.key_span, "this stays as it is"));
}

/// Compares the environments of each document with those of the documents beneath it.
pub(super) fn check_environments(documents: &[&Node], reader: &mut Reader) {
    let mut beneath: Vec<&Entry> = Vec::new();
    let mut known = HashSet::default();
    for (position, root) in documents.iter().enumerate() {
        let own = root.get("environments").map_or(&[][..], Node::entries);
        let names = HashSet::from_iter(own.iter().map(|entry| entry.key.as_str()));
        let untouched =
            Vec::from_iter(beneath.iter().filter(|lower| !names.contains(lower.key.as_str())).take(SEARCHED));
        for entry in own.iter().filter(|entry| !known.contains(entry.key.as_str())) {
            let protects = position + 1 == documents.len() && may_protect(&entry.value);
            let others = untouched
                .iter()
                .filter(|lower| entry.value.text_at(&["extends"]) != Some(lower.key.as_str()));
            let like = |wanted| others.clone().find(|lower| likeness(&entry.key, &lower.key) == Some(wanted));
            if let Some(meant) =
                like(Likeness::Slip).or_else(|| like(Likeness::Doubtful).filter(|_| protects))
            {
                report("environment", entry, meant, reader);
            }
        }
        beneath.extend(own.iter().filter(|entry| known.insert(entry.key.as_str())));
    }
}

fn may_protect(environment: &Node) -> bool {
    let components = environment.get("components").map_or(&[][..], Node::entries);
    environment.value == Value::Null
        || environment.get("values").or(environment.get("gateways")).is_some()
        || environment.get("defaults").is_some_and(states_protection)
        || components.iter().any(|entry| entry.value.value == Value::Null || states_protection(&entry.value))
}

fn likeness(written: &str, meant: &str) -> Option<Likeness> {
    const LONGEST: usize = 128;
    if written.len().max(meant.len()) > LONGEST {
        return None;
    }
    let (written, meant) = (written.to_lowercase(), meant.to_lowercase());
    let [own, other] =
        [&written, &meant].map(|name| Vec::from_iter(name.split(|letter: char| !letter.is_alphanumeric())));
    let digits = |name: &str| String::from_iter(name.matches(char::is_numeric));
    if own.concat() == other.concat() {
        return Some(Likeness::Slip);
    }
    if digits(&written) != digits(&meant) {
        return None;
    }
    if own.len() != other.len() {
        return is_slip_in_name(&written, &meant).then_some(Likeness::Slip);
    }
    let mut differing = own.iter().zip(&other).filter(|(own, other)| own != other);
    match (differing.next(), differing.next()) {
        (Some((own, other)), None) => likeness_of_words(own, other),
        _ if own.iter().eq(other.iter().rev()) || is_slip_in_name(&written, &meant) => Some(Likeness::Slip),
        _ => None,
    }
}

fn likeness_of_words(one: &str, other: &str) -> Option<Likeness> {
    let (short, long) = if one.len() <= other.len() { (one, other) } else { (other, one) };
    let shared_start = short.chars().zip(long.chars()).take_while(|(a, b)| a == b).count();
    let mut rest = long.chars();
    let is_contraction = !short.contains(['a', 'e', 'i', 'o', 'u'])
        && short.chars().all(|letter| rest.any(|other| other == letter));
    match slips(short, long) {
        1 if long.len() > 3 || is_slip_in_name(short, long) => Some(Likeness::Slip),
        1 if long.len() > 1 => Some(Likeness::Doubtful),
        2 if short.len() > 6 && shared_start > 0 => Some(Likeness::Slip),
        _ if short.len() < 3 || shared_start == 0 => None,
        _ if shared_start >= short.len().min(4) || is_contraction => Some(Likeness::Doubtful),
        _ => None,
    }
}

/// Compares each layer of `components`, `gateways` and `values` with those beneath it. `root` is the `documents`
/// combined, and `environments` have all that they inherit.
pub(super) fn check_layers(documents: &[&Node], root: &Node, environments: &[Entry], reader: &mut Reader) {
    let words = LazyCell::new(|| {
        let mut words = Words::default();
        documents.iter().for_each(|root| words.add(root, false));
        words
    });
    let is_unread_value = |written: &Entry, meant: &Entry| {
        !words.all.contains(written.key.as_str()) && words.of_protections.contains(meant.key.as_str())
    };
    // One with ports of its own is a component by itself, so only a sure slip counts.
    let is_lost_component = |written: &Entry, meant: &Entry| {
        states_protection(&written.value)
            && (written.value.get("ports").is_none() || is_slip_in_name(&written.key, &meant.key))
    };
    let is_lost_gateway = |written: &Entry, meant: &Entry| {
        ["allow", "annotations", "issuer", "secret", "certificate", "listener", "reach"]
            .iter()
            .any(|key| written.value.get(key).is_some())
            && is_slip_in_name(&written.key, &meant.key)
    };
    let maps: [(_, _, Test); 3] = [
        ("components", "component", &is_lost_component),
        ("gateways", "gateway", &is_lost_gateway),
        ("values", "value", &is_unread_value),
    ];
    for (key, noun, is_loss) in maps {
        let top = root.get(key).map_or(&[][..], parts);
        let mut search = Search { noun, is_loss, seen: HashSet::default(), reader };
        let in_environments = environments.iter().filter_map(|entry| entry.value.get(key)).map(parts);
        for own in std::iter::once(&[][..]).chain(in_environments) {
            let layers = Vec::from_iter(top.iter().chain(own));
            (1..layers.len()).for_each(|level| search.compare(&layers[..level], layers[level]));
        }
    }
}

/// Whether taking the first entry for a new one costs the second a protection.
type Test<'t> = &'t dyn Fn(&Entry, &Entry) -> bool;

struct Search<'s> {
    noun: &'static str,
    is_loss: Test<'s>,
    /// The maps that have been compared. Environments share those that they inherit.
    seen: HashSet<Span>,
    reader: &'s mut Reader,
}

impl Search<'_> {
    fn compare(&mut self, lower: &[&Node], upper: &Node) {
        if !upper.is_map() || lower.is_empty() || !self.seen.insert(upper.span) {
            return;
        }
        let candidates = Vec::from_iter(lower.iter().flat_map(|map| map.entries()).take(SEARCHED));
        for entry in upper.entries().iter().take(SEARCHED) {
            let namesakes = candidates.iter().filter(|lower| lower.key == entry.key);
            let namesakes = Vec::from_iter(namesakes.map(|lower| &lower.value));
            if !namesakes.is_empty() {
                if self.noun == "value" {
                    self.compare(&namesakes, &entry.value);
                }
                continue;
            }
            let meant = candidates.iter().find(|meant| {
                meant.key.len().abs_diff(entry.key.len()) <= 2
                    && likeness(&entry.key, &meant.key) == Some(Likeness::Slip)
                    && (self.is_loss)(entry, meant)
                    && upper.get(&meant.key).is_none()
            });
            if let Some(meant) = meant
                && lower.iter().all(|map| map.get(&entry.key).is_none())
            {
                report(self.noun, entry, meant, self.reader);
            }
        }
    }
}

/// The words in a spec's templates.
#[derive(Default)]
struct Words<'n> {
    all: HashSet<&'n str>,
    of_protections: HashSet<&'n str>,
}

impl<'n> Words<'n> {
    fn add(&mut self, node: &'n Node, is_in_protection: bool) {
        const PROTECTIONS: [&str; 6] = ["allow", "tls", "expose", "enabled", "route", "gateways"];
        for word in source_of(node).into_iter().flat_map(names_in) {
            self.all.insert(word);
            if is_in_protection {
                self.of_protections.insert(word);
            }
        }
        node.items().iter().for_each(|item| self.add(item, is_in_protection));
        for entry in node.entries() {
            self.add(&entry.value, is_in_protection || PROTECTIONS.contains(&entry.key.as_str()));
        }
    }
}
