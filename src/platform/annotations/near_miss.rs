//! Finds the known key that an unknown one was meant to be.
//!
//! Other vendors copy these keys with their own name in them (`oci-load-balancer-internal`), so the start of
//! a key has to be all but exact. Only after a known start may the rest be further off.

use std::cell::RefCell;

use foldhash::HashMap;

use super::{Known, TABLE};
use crate::text::spelling::{is_slip_in_word, slips};

const SLIPS_IN_STEM: usize = 2;

thread_local! {
    /// A repository repeats the same few keys on every Service.
    static ANSWERS: RefCell<HashMap<String, Option<NearMiss>>> = RefCell::default();
}

#[derive(Clone)]
pub struct NearMiss {
    pub meant: String,
    /// No other key is as near, and this one is no more than a slip away.
    pub is_certain: bool,
}

pub fn near_miss(key: &str) -> Option<NearMiss> {
    ANSWERS.with_borrow_mut(|answers| match answers.get(key) {
        Some(answer) => answer.clone(),
        None => answers.entry(key.to_owned()).or_insert(search(key)).clone(),
    })
}

fn search(written: &str) -> Option<NearMiss> {
    const LONGEST: usize = 160;
    if written.len() > LONGEST || !written.is_ascii() {
        return None;
    }
    let key = written.to_ascii_lowercase();
    let number =
        key.split(|c: char| !c.is_ascii_digit()).rfind(|digits| !digits.is_empty()).unwrap_or("{port}");
    let near_stems: Vec<&str> = TABLE
        .stems
        .iter()
        .copied()
        .filter(|stem| starts_like(&key, &stem.replace("{port}", number)))
        .collect();
    let spelt = |known: &Known| known.key.replace("{port}", number);
    let candidates =
        TABLE.keys.iter().filter(|known| near_stems.contains(&known.stem) && !known.key.contains("{name}"));
    let scored = candidates
        .filter_map(|known| Some((distance(&key, &spelt(known).to_ascii_lowercase(), known.stem)?, known)));
    let mut scored = Vec::from_iter(scored);
    scored.sort_by_key(|&(distance, _)| distance);
    let Some(&(least, best)) = scored.first() else {
        return under_another_prefix(&key).map(|known| NearMiss { meant: spelt(known), is_certain: false });
    };
    let meant = spelt(best);
    let has_rival = scored.get(1).is_some_and(|&(distance, _)| distance == least);
    Some(NearMiss { is_certain: !has_rival && is_one_slip(&key, &meant.to_ascii_lowercase()), meant })
}

/// Whether two keys differ only in their hyphens, or by a slip in one word. A controller may have keys that the
/// table lacks, such as an `ipv6` beside its `ipv4`.
pub fn is_one_slip(key: &str, known: &str) -> bool {
    const BETWEEN_WORDS: [char; 4] = ['-', '_', '.', '/'];
    let (words, known_words) = (key.split(BETWEEN_WORDS), known.split(BETWEEN_WORDS));
    if words.clone().flat_map(str::chars).eq(known_words.clone().flat_map(str::chars)) {
        return true;
    }
    let is_as_long = words.clone().count() == known_words.clone().count();
    let different = Vec::from_iter(words.zip(known_words).filter(|(word, known)| word != known));
    is_as_long && matches!(different[..], [(word, known)] if is_slip_in_word(word, known))
}

fn starts_like(key: &str, stem: &str) -> bool {
    // A slip shifts the end of the stem by as much, which costs as much again.
    let start = &key[..key.len().min(stem.len())];
    let same_bytes = start.bytes().zip(stem.bytes()).take_while(|(a, b)| a == b).count();
    (same_bytes >= 3 || start.get(4..8) == stem.get(4..8) || start.get(3..7) == stem.get(4..8))
        && slips(&start[same_bytes..], &stem[same_bytes..]) <= 2 * SLIPS_IN_STEM
}

/// How far `key` is from `known`, if it is near enough to be a slip.
fn distance(key: &str, known: &str, stem: &str) -> Option<usize> {
    let rest = known.len().saturating_sub(stem.len());
    let is_vendors_own = key.starts_with(stem) && !stem.ends_with("kubernetes.io/");
    let allowed = match rest {
        ..=4 => 1,
        _ if is_vendors_own => (rest / 4 + 1).clamp(2, 4),
        _ => SLIPS_IN_STEM,
    };
    let shared = key.bytes().zip(known.bytes()).take_while(|(a, b)| a == b).count();
    // `ssl-certificate` for `ssl-cert`: the last word is written out.
    if is_vendors_own
        && rest > 6
        && shared == known.len()
        && key[shared..].bytes().all(|byte| byte.is_ascii_lowercase())
    {
        return Some((key.len() - shared).min(allowed));
    }
    if key.len().abs_diff(known.len()) > allowed {
        return None;
    }
    Some(slips(&key[shared..], &known[shared..])).filter(|&distance| distance <= allowed)
}

/// `service.kubernetes.io/aws-load-balancer-type`: a vendor's key under the wrong Kubernetes prefix.
fn under_another_prefix(key: &str) -> Option<&'static Known> {
    let (prefix, name) = key.rsplit_once('/').unwrap_or(("kubernetes.io", key));
    let known = super::lookup(&format!("service.beta.kubernetes.io/{name}"));
    if prefix.ends_with("kubernetes.io") || prefix.ends_with("k8s.io") { known } else { None }
}

#[cfg(test)]
mod tests {
    use super::near_miss;

    const BETA: &str = "service.beta.kubernetes.io/";

    #[test]
    fn slips_find_their_key() {
        for (written, meant) in [
            ("~aws-load-balancer-sheme", "~aws-load-balancer-scheme"),
            ("~aws-loadbalancer-scheme", "~aws-load-balancer-scheme"),
            ("~aws-load-balancer-target-type", "~aws-load-balancer-nlb-target-type"),
            ("~aws-load-balancer-ssl-certificate", "~aws-load-balancer-ssl-cert"),
            ("~do-load-balancer-protocol", "~do-loadbalancer-protocol"),
            ("~port_80_health-probe_protcol", "~port_80_health-probe_protocol"),
            ("service.beta.kubernets.io/azure-load-balancer-internal", "~azure-load-balancer-internal"),
            ("sevice.beta.kubernetes.io/azure-load-balancer-internal", "~azure-load-balancer-internal"),
            ("service.kubernetes.io/aws-load-balancer-type", "~aws-load-balancer-type"),
            ("metallb.io/loadbalancerips", "metallb.io/loadBalancerIPs"),
            ("prometheus.io/scrap", "prometheus.io/scrape"),
        ] {
            let found = near_miss(&written.replace('~', BETA)).map(|found| found.meant);
            assert_eq!(found, Some(meant.replace('~', BETA)), "{written}");
        }
    }

    #[test]
    fn other_peoples_keys_are_left_alone() {
        for key in [
            "~oci-load-balancer-internal",
            "~scw-loadbalancer-type",
            "example.com/scrape",
            "prometheus.io/job",
            "port",
        ] {
            assert!(near_miss(&key.replace('~', BETA)).is_none(), "{key}");
        }
    }
}
