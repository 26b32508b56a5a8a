//! Input text, and places in it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Debug)]
pub struct Source {
    /// The path as the user gave it, `<stdin>`, or a flag.
    pub name: String,
    pub text: String,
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
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into(), index: OnceLock::new() })
    }

    pub fn slice(&self, span: Span) -> &str {
        self.text.get(span.range()).unwrap_or_default()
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
        let source = Source::new("a", format!("a\r\nb\r{}x\n", "é".repeat(500)));
        assert_eq!(source.position(3), (2, 1));
        assert_eq!(source.position(1005), (3, 501));
        assert_eq!(source.position(9999), (4, 1));
    }
}
