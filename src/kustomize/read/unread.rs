//! Leaves large blocks unparsed that no rule looks into: schemas, dashboards and the like.
//!
//! A block is found by its indentation alone, and cut out before the rest is parsed. The parser then checks the
//! guess: each cut must lie right after the expected key, in an object of the expected kind. At any doubt the
//! file is parsed whole. A block is read after all if a patch, a replacement or a var reaches into it.

use std::ops::Range;

use memchr::memmem;

use super::documents::{self, Documents};
use super::snags::Layout;
use crate::kustomize::tree;
use crate::text::yaml::{Node, Value};
use crate::text::{Source, Span};

/// A smaller block is parsed as quickly as it is cut out.
const LARGE_BYTES: usize = 4096;

/// A kind, and the path of a block in it.
const BLOCKS: [(&str, &[&str]); 7] = [
    ("CustomResourceDefinition", &["spec", "versions"]),
    ("CustomResourceDefinition", &["spec", "validation"]),
    ("ConfigMap", &["data"]),
    ("ConfigMap", &["binaryData"]),
    ("Secret", &["data"]),
    ("GrafanaDashboard", &["spec"]),
    ("PrometheusRule", &["spec"]),
];

struct Cut {
    kind: &'static str,
    path: &'static [&'static str],
    /// Where the block's key starts.
    key: usize,
    block: Range<usize>,
}

/// The lines after the one that starts at `line`, as far as they belong to its key.
fn block_below(text: &[u8], line: usize, indent: usize) -> Range<usize> {
    let mut starts = memchr::memchr_iter(b'\n', &text[line..]).map(|at| line + at + 1).peekable();
    let start = starts.peek().copied().unwrap_or(text.len());
    let is_outside = |&start: &usize| {
        let depth = text[start..].iter().take(indent + 1).take_while(|&&byte| byte == b' ').count();
        let is_item = depth == indent && text[start + depth..].starts_with(b"- ");
        depth <= indent && !is_item && !matches!(text.get(start + depth), Some(b'\n' | b'\r' | b'#'))
    };
    start..starts.find(is_outside).unwrap_or(text.len())
}

/// Where `line` stands as a whole line, after the first.
fn find_line(text: &[u8], line: &str) -> Option<usize> {
    let needle = format!("\n{line}");
    let ends_line = |&at: &usize| matches!(text.get(at + needle.len()), Some(b'\n' | b'\r'));
    memmem::find_iter(text, &needle).find(ends_line).map(|at| at + 1)
}

fn cuts(text: &[u8]) -> Vec<Cut> {
    let mut cuts = Vec::new();
    let mut start = 0;
    for end in memmem::find_iter(text, "\n---").map(|at| at + 1).chain([text.len()]) {
        let document = &text[start..end];
        for (kind, path) in BLOCKS {
            if document.len() < LARGE_BYTES || find_line(document, &format!("kind: {kind}")).is_none() {
                continue;
            }
            let indent = 2 * (path.len() - 1);
            let Some(line) = find_line(document, &format!("{:indent$}{}:", "", path[path.len() - 1])) else {
                continue;
            };
            let block = block_below(document, line, indent);
            if block.len() >= LARGE_BYTES {
                cuts.push(Cut {
                    kind,
                    path,
                    key: start + line + indent,
                    block: start + block.start..start + block.end,
                });
            }
        }
        start = end;
    }
    cuts.sort_by_key(|cut| cut.key);
    cuts
}

/// The documents of a file, with [`Value::Broken`] at the span of each large block. `None` if it must be parsed whole.
pub fn parse_around_large_blocks(source: &Source, layout: Layout) -> Option<Documents> {
    if source.text.len() < LARGE_BYTES {
        return None;
    }
    let cuts = cuts(source.text.as_bytes());
    if cuts.is_empty() {
        return None;
    }
    // Where each piece that is kept starts in `kept`, and in the source.
    let (mut kept, mut pieces, mut next) = (String::new(), vec![(0, 0)], 0);

    for cut in &cuts {
        kept += source.text.get(next..cut.block.start)?;
        next = cut.block.end;
        pieces.push((kept.len(), next));
    }
    kept += &source.text[next..];
    let place = |offset: u32| {
        let (in_kept, in_source) = pieces[pieces.partition_point(|piece| piece.0 <= offset as usize) - 1];
        in_source + offset as usize - in_kept
    };
    let mut documents =
        documents::parse_moved(&kept, layout, |span| source.span(place(span.start)..place(span.end)));
    let parsed = &mut documents.all;
    if parsed.iter().any(|document| !document.diagnostics.is_empty()) {
        return None;
    }
    for cut in cuts {
        let key = source.span(cut.key..cut.key).start;
        let index = parsed.partition_point(|document| document.span.start <= key).checked_sub(1)?;
        let root = parsed[index].root.as_mut().filter(|root| root.text_at(&["kind"]) == Some(cut.kind))?;
        // A key with nothing after it has the key's span.
        let block = tree::at_mut(root, cut.path)
            .filter(|node| node.value == Value::Absent && node.span.start == key)?;
        *block = Node::new(source.span(cut.block), Value::Broken);
    }
    Some(documents.unless_template(source, source.whole()))
}

/// Puts what `read` gives in the place of each unread block whose key `is_needed`.
pub fn fill(root: &mut Node, is_needed: impl Fn(&str) -> bool, read: impl Fn(Span) -> Option<Node>) {
    for (kind, path) in BLOCKS {
        if root.text_at(&["kind"]) == Some(kind)
            && let Some(&Node { span, value: Value::Broken }) = root.at(path)
            && is_needed(path[path.len() - 1])
            && let Some(mut block) = read(span)
            && let Some(place) = tree::at_mut(root, path)
        {
            documents::keep_words_as_strings(&mut block);
            *place = block;
        }
    }
}
