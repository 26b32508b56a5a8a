//! How near two words are, and when a misspelling has one right answer. Help may guess, and `check --fix` may not.

use compact_str::CompactString as Text;
use indexmap::IndexSet;

/// Candidates tried for a suggestion. A spec may have as many of them as mistakes; the cap keeps that linear.
pub const SEARCHED: usize = 200;

/// The candidate that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST: usize = 128;
    if word.len() > LONGEST {
        return None;
    }
    let allowed = (word.len() / 3).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= allowed)
        .map(|candidate| (slips(word, candidate), candidate))
        .filter(|&(distance, _)| distance <= allowed)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

/// What [`nearest`] gives, and whether no other candidate is as near.
pub fn closest<'a>(written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<(&'a str, bool)> {
    let candidates = Vec::from_iter(candidates.into_iter().take(SEARCHED));
    let meant = nearest(written, candidates.iter().copied()).filter(|meant| *meant != written)?;
    let rival = nearest(written, candidates.iter().copied().filter(|other| *other != meant));
    let has_rival = rival.is_some_and(|rival| slips(written, rival) <= slips(written, meant));
    // A list that was cut short may have had a rival further on.
    let is_list_whole = candidates.len() < SEARCHED;
    Some((meant, is_list_whole && !has_rival))
}

/// Letters that are wrong, missing, spare or swapped. Their case does not count.
pub fn slips(written: &str, meant: &str) -> usize {
    strsim::osa_distance(&written.to_lowercase(), &meant.to_lowercase())
}

/// Whether `written` can only be a slip for the key or keyword `meant`.
pub fn is_slip_in_word(written: &str, meant: &str) -> bool {
    const SHORT: usize = 4;
    const LONG: usize = 8;
    let (written, meant) = (written.to_lowercase(), meant.to_lowercase());
    if !digits(&written).eq(digits(&meant)) {
        return false;
    }
    match slips(&written, &meant) {
        0 => true,
        // With another letter, a short word is another word: `RDP` is no slip for `UDP`, nor `SMTP` for `SCTP`.
        1 if meant.len() <= SHORT => written.len() != meant.len() || is_swap(&written, &meant),
        1 => true,
        // `internal` is two letters from `external`.
        2 => meant.len() >= LONG && written.chars().next() == meant.chars().next(),
        _ => false,
    }
}

/// Whether `written` can only be a slip for the name `meant`. People choose names that differ in one letter, such
/// as `db-ro` and `db-rw`, or `http` and `https`, so only a swap counts, or a letter more or less inside the name.
pub fn is_slip_in_name(written: &str, meant: &str) -> bool {
    let (written, meant) = (written.to_lowercase(), meant.to_lowercase());
    let ends = |name: &str| (name.chars().next(), name.chars().next_back());
    let differs_inside = written.len() != meant.len() && ends(&written) == ends(&meant);
    digits(&written).eq(digits(&meant))
        && slips(&written, &meant) <= 1
        && (is_swap(&written, &meant) || differs_inside)
}

/// Whether `written` is near enough to the name `meant` to be a sign of a mistake: one wrong letter or so, but not `v1`
/// for `v2` or `web-a` for `web-b`, which are two things.
pub fn may_be_slip(written: &str, meant: &str) -> bool {
    const LONGEST: usize = 253;
    if written == meant || written.len() > LONGEST {
        return false;
    }
    if letters(written).filter(u8::is_ascii_alphanumeric).eq(letters(meant).filter(u8::is_ascii_alphanumeric))
    {
        return true;
    }
    let last_word = meant.rsplit(['-', '_', '.']).next().unwrap_or_default();
    let allowed = if meant.len() >= 10 { 2 } else { 1 };
    // As in `db-ro-pool` and `db-rw-pool`.
    let has_own_short_word = |one: &str, other: &str| {
        one.split('-').any(|word| word.len() <= 2 && !other.split('-').any(|own| own == word))
    };
    written.len().abs_diff(meant.len()) <= allowed
        && last_word.len() > 2
        && digits(written).eq(digits(meant))
        && slips(written, meant) <= allowed
        && !has_own_short_word(written, meant)
        && !has_own_short_word(meant, written)
}

/// Numbered words, sorted by their start and by their end. A slip leaves one end of a word alone, so the word that
/// was meant stands close to it in one of the two orders.
pub struct Lexicon {
    by_start: Vec<(Text, usize)>,
    by_end: Vec<(Text, usize)>,
}

impl Lexicon {
    pub fn new<'w>(words: impl Iterator<Item = (&'w str, usize)>) -> Self {
        let mut by_start = Vec::from_iter(
            IndexSet::<_>::from_iter(words).into_iter().map(|(word, number)| (Text::from(word), number)),
        );
        by_start.sort_by(|one, other| letters(&one.0).cmp(letters(&other.0)));
        let mut by_end = by_start.clone();
        by_end.sort_by(|one, other| letters(&one.0).rev().cmp(letters(&other.0).rev()));
        Self { by_start, by_end }
    }

    /// At most [`SEARCHED`] words, among which to look for `written` or a slip of it.
    fn around(&self, written: &str) -> impl Iterator<Item = &(Text, usize)> + use<'_> {
        let start = self.by_start.partition_point(|word| letters(&word.0).lt(letters(written)));
        let end = self.by_end.partition_point(|word| letters(&word.0).rev().lt(letters(written).rev()));
        [(&self.by_start, start), (&self.by_end, end)].into_iter().flat_map(|(words, middle)| {
            words.iter().skip(middle.saturating_sub(SEARCHED / 4)).take(SEARCHED / 2)
        })
    }

    /// The numbers of the words that `written` may be, or be a slip for.
    pub fn near(&self, written: &str) -> impl Iterator<Item = usize> {
        self.around(written).map(|word| word.1)
    }

    pub fn meant_by(&self, written: &str) -> IndexSet<&str> {
        self.around(written).map(|word| word.0.as_str()).filter(|meant| may_be_slip(written, meant)).collect()
    }
}

fn letters(word: &str) -> impl DoubleEndedIterator<Item = u8> {
    word.bytes().map(|byte| byte.to_ascii_lowercase())
}

fn digits(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(char::is_ascii_digit)
}

/// Whether both have the same letters, in any order.
fn is_swap(one: &str, other: &str) -> bool {
    let sorted = |text: &str| {
        let mut letters = Vec::from_iter(text.chars());
        letters.sort_unstable();
        letters
    };
    sorted(one) == sorted(other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tie_is_not_certain() {
        assert_eq!(closest("STCP", ["TCP", "UDP", "SCTP"]), Some(("TCP", false)));
        assert_eq!(closest("clusterIp", ["clusterIPs", "clusterIP"]), Some(("clusterIP", true)));
    }

    #[test]
    fn another_word_is_no_slip() {
        for (written, meant) in [("tpc", "TCP"), ("lables", "labels"), ("load_balancer_ip", "loadBalancerIP")]
        {
            assert!(is_slip_in_word(written, meant), "{written}");
        }
        for (written, meant) in [("RDP", "UDP"), ("v2", "v1"), ("internalIPs", "externalIPs")] {
            assert!(!is_slip_in_word(written, meant), "{written}");
        }
    }

    #[test]
    fn another_name_is_no_slip() {
        for (written, meant) in [("HTTP", "http"), ("htpt", "http"), ("metrcs", "metrics")] {
            assert!(is_slip_in_name(written, meant), "{written}");
        }
        for (written, meant) in [("https", "http"), ("db-ro", "db-rw"), ("web12", "web21")] {
            assert!(!is_slip_in_name(written, meant), "{written}");
        }
    }
}
