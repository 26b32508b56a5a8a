//! Input text, and places in it.
//!
//! All texts of a run lie one after another in one range of offsets, so a span alone says which file it is in.

use std::cmp::Ordering;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{self, AtomicBool};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use super::host::Host;

/// How a text that a tool printed goes back to what somebody wrote. Spans are of the printed `text`.
pub trait Derivation: std::fmt::Debug + Send + Sync {
    /// The line of the template, or else the place that asks for the text.
    fn written(&self, text: &Source, span: Span) -> Span;

    /// The value that surely gives it. Finding that runs the tool again.
    fn value(&self, host: &dyn Host, text: &Source, span: Span) -> Option<Span>;

    /// Where the object starts that asks for the text.
    fn owner(&self) -> Span;

    /// Its template is not the user's to change.
    fn is_foreign(&self) -> bool;

    /// Nothing deploys it, so it may lack values that each real use gives.
    fn is_guess(&self) -> bool;
}

/// A range of bytes in one of the run's [`Sources`]. The default is no place at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn contains(self, inner: Span) -> bool {
        (self.start..self.end).contains(&inner.start)
    }
}

/// Every text that a run has parsed, or points into.
#[derive(Debug)]
pub struct Sources {
    /// In the order of their offsets. The first is empty, and stands for no place.
    list: RwLock<Vec<Arc<Source>>>,
    is_full: AtomicBool,
    /// The files and folders in the cache that the texts ask for, each with the place that does.
    fetched: RwLock<Vec<(PathBuf, Span)>>,
}

impl Default for Sources {
    fn default() -> Self {
        Self {
            list: RwLock::new(vec![Arc::new(Source::detached(""))]),
            is_full: false.into(),
            fetched: RwLock::default(),
        }
    }
}

impl Sources {
    /// Past the last offset, the text is dropped and [`Sources::is_full`] says so.
    pub fn add(&self, name: impl Into<String>, text: impl Into<String>) -> Arc<Source> {
        self.push(name.into(), text.into(), None)
    }

    /// Adds a text that a tool printed. `name` is that of the file which its places lead to.
    pub fn add_derived(&self, name: String, text: String, derivation: Box<dyn Derivation>) -> Arc<Source> {
        self.push(name, text, Some(derivation))
    }

    fn push(&self, name: String, text: String, derivation: Option<Box<dyn Derivation>>) -> Arc<Source> {
        let mut list = self.list.write().unwrap_or_else(PoisonError::into_inner);
        // The gap of one lets a span stand at the very end of a text.
        let start = list.last().map_or(0, |last| last.start as usize + last.text.len() + 1);
        if u32::try_from(start + text.len()).is_err() {
            self.is_full.store(true, atomic::Ordering::Relaxed);
            return Arc::clone(&list[0]);
        }
        let source = Arc::new(Source { name, text, derivation, start: start as u32, index: OnceLock::new() });
        list.push(Arc::clone(&source));
        source
    }

    /// Notes that the text at `span` asks for the resolved `path`, which `render fetch` has got.
    pub fn name_fetched(&self, path: PathBuf, span: Span) {
        self.fetched.write().unwrap_or_else(PoisonError::into_inner).push((path, span));
    }

    pub fn fetched_names(&self) -> Vec<(PathBuf, Span)> {
        self.fetched.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn is_full(&self) -> bool {
        self.is_full.load(atomic::Ordering::Relaxed)
    }

    pub fn all(&self) -> Vec<Arc<Source>> {
        self.list.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn of(&self, span: Span) -> Arc<Source> {
        let list = self.list.read().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(&list[list.partition_point(|source| source.start <= span.start) - 1])
    }

    /// The span itself, unless a tool printed its text: then that of what somebody wrote for it.
    pub fn written(&self, span: Span) -> Span {
        let source = self.of(span);
        source.derivation.as_ref().map_or(span, |derivation| self.written(derivation.written(&source, span)))
    }

    /// Always in a text that somebody wrote.
    pub fn place(&self, span: Span) -> Place {
        let source = self.of(span);
        match source.derivation {
            Some(_) => self.place(self.written(span)),
            None => Place { range: source.range(span), source },
        }
    }
}

/// A span with its text looked up. Places sort by file name, and then by where they start.
#[derive(Clone, Debug)]
pub struct Place {
    pub source: Arc<Source>,
    /// Bytes of the source's text.
    pub range: Range<usize>,
}

impl Place {
    /// Line and column of the start, both from 1.
    pub fn position(&self) -> (usize, usize) {
        self.source.position(self.range.start)
    }

    /// Line and column just past the end.
    pub fn end_position(&self) -> (usize, usize) {
        self.source.position(self.range.end.max(self.range.start))
    }
}

impl Ord for Place {
    fn cmp(&self, other: &Self) -> Ordering {
        (&self.source.name, self.range.start).cmp(&(&other.source.name, other.range.start))
    }
}

impl PartialOrd for Place {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Place {}

#[derive(Debug)]
pub struct Source {
    /// The path as the user gave it, `<stdin>`, or a flag.
    pub name: String,
    pub text: String,
    /// `None` for a text that somebody wrote.
    pub derivation: Option<Box<dyn Derivation>>,
    /// The offset of its first byte among the run's sources.
    start: u32,
    index: OnceLock<Index>,
}

/// Makes a position cost little, also in a file that is one long line of JSON.
#[derive(Debug)]
struct Index {
    line_starts: Vec<u32>,
    characters_before_block: Vec<u32>,
}

const BLOCK: usize = 256;

fn characters(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
}

impl Source {
    /// A text that is parsed for its data alone. No diagnostic may keep one of its spans.
    pub fn detached(text: impl Into<String>) -> Self {
        Self { name: String::new(), text: text.into(), derivation: None, start: 0, index: OnceLock::new() }
    }

    /// The span of some bytes of the text.
    #[inline]
    pub fn span(&self, range: Range<usize>) -> Span {
        Span { start: self.start + range.start as u32, end: self.start + range.end as u32 }
    }

    /// The start of the text, to be parsed alone. Its spans are those of the whole.
    pub fn first_bytes(&self, length: usize) -> Self {
        Self {
            name: self.name.clone(),
            text: self.text[..length].into(),
            derivation: None,
            start: self.start,
            index: OnceLock::new(),
        }
    }

    pub fn whole(&self) -> Span {
        self.span(0..self.text.len())
    }

    /// The bytes of the text that a span of this source covers.
    #[inline]
    pub fn range(&self, span: Span) -> Range<usize> {
        let offset = |at: u32| (at.saturating_sub(self.start) as usize).min(self.text.len());
        offset(span.start)..offset(span.end)
    }

    pub fn slice(&self, span: Span) -> &str {
        self.text.get(self.range(span)).unwrap_or_default()
    }

    /// Line and column of a byte offset, both from 1. Columns count characters.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let offset = offset.min(self.text.len());
        let (line, range) = self.line_at(offset);
        (line, self.characters_before(offset) - self.characters_before(range.start) + 1)
    }

    /// The number and the bytes of the line that holds `offset`, without its line break.
    pub fn line_at(&self, offset: usize) -> (usize, Range<usize>) {
        let starts = &self.index().line_starts;
        let line = starts.partition_point(|&start| start as usize <= offset);
        let start = starts[line - 1] as usize;
        let end = starts.get(line).map_or(self.text.len(), |&next| next as usize);
        (line, start..start + self.text[start..end].trim_end_matches(['\n', '\r']).len())
    }

    fn characters_before(&self, offset: usize) -> usize {
        let block = offset / BLOCK;
        self.index().characters_before_block[block] as usize
            + characters(&self.text.as_bytes()[block * BLOCK..offset])
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let bytes = self.text.as_bytes();
            let breaks =
                memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
            let totals = bytes.chunks(BLOCK).scan(0, |total, block| {
                *total += characters(block) as u32;
                Some(*total)
            });
            Index {
                line_starts: std::iter::once(0).chain(breaks.map(|at| at as u32 + 1)).collect(),
                characters_before_block: std::iter::once(0).chain(totals).collect(),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_count_characters_and_every_kind_of_line_break() {
        let source = Source::detached(format!("a\r\nb\r{}x\n", "é".repeat(500)));
        assert_eq!(source.position(3), (2, 1));
        assert_eq!(source.position(1005), (3, 501));
        assert_eq!(source.position(9999), (4, 1));
    }

    #[test]
    fn a_span_finds_its_file_also_at_the_very_end_and_in_an_empty_one() {
        let sources = Sources::default();
        for source in [("a", "x\ny"), ("empty", ""), ("b", "z")].map(|(name, text)| sources.add(name, text)) {
            for at in 0..=source.text.len() {
                let place = sources.place(source.span(at..at));
                assert_eq!((&place.source.name, place.range), (&source.name, at..at));
            }
        }
        assert_eq!(sources.of(Span::default()).name, "");
    }
}
