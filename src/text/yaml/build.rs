//! Builds the tree from the parser's events: aliases, tags and the limits on size.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::{HashMap, HashMapExt};
use granit_parser::{Event, Parser, ScalarStyle, StrInput, Tag};

use super::anchors::{self, Anchored, Anchors};
use super::syntax::{self, CURLY_QUOTES, LIMIT_EXCEEDED, YAML_TAG};
use super::{Dialect, Document, Entry, Node, Replaced, Style, Text, Value, merge_keys, scalar};
use crate::text::limits;
use crate::text::{
    Action, Diagnostic, Help, Problem, Remedy, Severity, Source, Span, has_curly_quotes, quoted,
};

/// A file that is being read, perhaps in several pieces at once.
pub struct File<'t> {
    pub source: &'t Source,
    pub dialect: Dialect,
    alias_bytes: AtomicUsize,
    nodes: AtomicUsize,
}

/// Where a piece stands in its document.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub anchors: &'a Anchors,
    /// The number of collections around the piece.
    pub depth: usize,
}

/// What one piece of a file held.
pub struct Piece {
    pub documents: Vec<Document>,
    /// In the order of the text. Collected only for a piece that is read with its [`Surroundings`].
    pub anchors: Vec<(Text, Anchored)>,
    /// Its outermost node has an anchor or is an alias, so it cannot be joined to other pieces.
    pub is_root_shared: bool,
}

/// kubectl's parser descends from libyaml, which differs from the standard in these two corners.
pub fn parser_options() -> granit_parser::Options {
    granit_parser::options! {
        block_scalar_eof_without_line_feed: true,
        bom_inside_document_as_content: true,
    }
}

impl<'t> File<'t> {
    pub fn new(source: &'t Source, dialect: Dialect) -> Self {
        Self { source, dialect, alias_bytes: 0.into(), nodes: 0.into() }
    }

    /// Runs a reading that may be given up. What it builds counts towards the limits only if it succeeds.
    pub fn attempt<T>(&self, read: impl FnOnce(&Self) -> Option<T>) -> Option<T> {
        let alias_bytes = self.alias_bytes.load(Ordering::Relaxed);
        let nodes = self.nodes.load(Ordering::Relaxed);
        let trial = Self { alias_bytes: alias_bytes.into(), nodes: nodes.into(), ..*self };
        let result = read(&trial)?;
        self.alias_bytes.fetch_add(trial.alias_bytes.into_inner() - alias_bytes, Ordering::Relaxed);
        self.nodes.fetch_add(trial.nodes.into_inner() - nodes, Ordering::Relaxed);
        Some(result)
    }

    /// Without `surroundings`, `range` holds whole documents.
    pub fn read(&self, range: Range<usize>, surroundings: Option<Surroundings>) -> Piece {
        let text = &self.source.text[range.clone()];
        let mut options = parser_options();
        options.emit_unresolved_aliases = surroundings.is_some();
        options.emit_anchor_events = surroundings.is_some() && anchors::may_define(text);
        let mut parser = Parser::with_options(StrInput::new(text), options);
        let mut builder = Builder {
            file: self,
            range: range.clone(),
            is_ascii: text.is_ascii(),
            earlier_anchors: surroundings.map(|surroundings| surroundings.anchors),
            depth_limit: limits::NESTING - surroundings.map_or(0, |surroundings| surroundings.depth),
            anchors: HashMap::new(),
            anchor_names: Vec::new(),
            is_root_shared: false,
            replaced: Vec::new(),
            uncounted_nodes: 0,
            open: Vec::new(),
            nodes: Vec::new(),
            diagnostics: Vec::new(),
            documents: Vec::new(),
            weight: 0,
            deepest: 0,
        };
        // With a single caller, the parser is inlined here, and its events of some 250 bytes are not copied.
        loop {
            let taken = match parser.next_event() {
                Some(Ok((ref event, ref span))) => builder.take(event, span),
                Some(Err(ref error)) => Err(Box::new(syntax::explain(error, self.source, range.clone()))),
                None => break,
            };
            if let Err(diagnostic) = taken {
                builder.add_document(None, vec![*diagnostic]);
                break;
            }
        }
        self.nodes.fetch_add(builder.uncounted_nodes, Ordering::Relaxed);
        let named = builder.anchor_names.into_iter();
        let anchors = named.filter_map(|(name, id)| Some((name, builder.anchors.remove(&id)?))).collect();
        Piece { documents: builder.documents, anchors, is_root_shared: builder.is_root_shared }
    }
}

/// A node that has begun, with what the builder had counted before it.
struct Start {
    span: Span,
    anchor: usize,
    first_child: usize,
    weight: usize,
    deepest: usize,
}

struct Builder<'f> {
    file: &'f File<'f>,
    range: Range<usize>,
    is_ascii: bool,
    earlier_anchors: Option<&'f Anchors>,
    /// The levels of nesting that are left for this piece.
    depth_limit: usize,
    /// By the parser's id for each.
    anchors: HashMap<usize, Anchored>,
    anchor_names: Vec<(Text, usize)>,
    is_root_shared: bool,
    replaced: Vec<Replaced>,
    /// Nodes not yet added to the file's count, which all cores share.
    uncounted_nodes: usize,
    /// The collections that have not ended, from the outermost.
    open: Vec<Start>,
    /// Their children so far, so that each collection is allocated once, at its size. A map's keys and values
    /// take turns.
    nodes: Vec<Node>,
    diagnostics: Vec<Diagnostic>,
    documents: Vec<Document>,
    /// Bytes built so far, with aliases counted in full.
    weight: usize,
    /// The deepest level reached within the innermost node.
    deepest: usize,
}

type Step<T> = Result<T, Box<Diagnostic>>;

impl Builder<'_> {
    #[inline(always)]
    fn take(&mut self, event: &Event, span: &granit_parser::Span) -> Step<()> {
        let bytes = span.byte_range().unwrap_or_default();
        let span = self.file.source.span(self.range.start + bytes.start..self.range.start + bytes.end);
        match *event {
            Event::Scalar { ref value, style, anchor_id, ref tag, .. } => {
                let start = self.start(span, anchor_id)?;
                let value = self.scalar(value, style, tag.as_deref(), span);
                self.finish(&start, Node::new(span, value));
            }
            Event::Alias { anchor_id, .. } => self.alias(self.anchors.get(&anchor_id).cloned(), span)?,
            Event::UnresolvedAlias { ref name, .. } => {
                let earlier = self.earlier_anchors.and_then(|anchors| anchors.before(self.range.start, name));
                self.alias(earlier.cloned(), span)?;
            }
            Event::Anchor { anchor_id, ref name, .. } => self.anchor_names.push((Text::new(name), anchor_id)),
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                let start = self.start(span, anchor_id)?;
                self.open.push(start);
            }
            Event::SequenceEnd { .. } => {
                self.close(span, |builder, first, _| Ok(Value::List(builder.nodes.drain(first..).collect())))?
            }
            Event::MappingEnd { .. } => self.close(span, Self::map)?,
            Event::DocumentEnd { .. } => {
                if let Some(root) = self.nodes.pop().filter(|root| !root.is_nothing()) {
                    let diagnostics = std::mem::take(&mut self.diagnostics);
                    self.add_document(Some(root), diagnostics);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add_document(&mut self, root: Option<Node>, diagnostics: Vec<Diagnostic>) {
        let span = self.file.source.span(self.range.clone());
        self.documents.push(Document {
            span,
            root,
            diagnostics,
            replaced: std::mem::take(&mut self.replaced),
        });
    }

    #[inline(always)]
    fn start(&mut self, span: Span, anchor: usize) -> Step<Start> {
        const COUNTED_TOGETHER: usize = 1024;
        if self.open.len() > self.depth_limit {
            return Err(Box::new(syntax::too_deep().at(span)));
        }
        self.uncounted_nodes += 1;
        if self.uncounted_nodes == COUNTED_TOGETHER {
            self.count_nodes(span)?;
        }
        let start =
            Start { span, anchor, first_child: self.nodes.len(), weight: self.weight, deepest: self.deepest };
        self.weight += limits::NODE_BYTES;
        self.deepest = self.open.len();
        Ok(start)
    }

    #[cold]
    fn count_nodes(&mut self, span: Span) -> Step<()> {
        let count = std::mem::take(&mut self.uncounted_nodes);
        if self.file.nodes.fetch_add(count, Ordering::Relaxed) + count > limits::FILE_NODES {
            let message =
                format!("the file has more than the limit of {} keys and values", limits::FILE_NODES);
            return Err(Box::new(LIMIT_EXCEEDED.says(message, "split it").at(span)));
        }
        Ok(())
    }

    #[inline(always)]
    fn finish(&mut self, start: &Start, node: Node) {
        self.nodes.push(node);
        if start.anchor != 0 {
            self.keep_for_aliases(start.anchor, self.weight - start.weight);
        }
        self.deepest = self.deepest.max(start.deepest);
    }

    #[cold]
    fn keep_for_aliases(&mut self, anchor: usize, weight: usize) {
        self.is_root_shared |= self.open.is_empty();
        let height = self.deepest - self.open.len();
        self.anchors
            .extend(self.nodes.last().map(|node| (anchor, Anchored { node: node.clone(), weight, height })));
    }

    /// Ends the innermost collection. `collect` takes its children, from the index of the first.
    #[inline(always)]
    fn close(&mut self, end: Span, collect: impl FnOnce(&mut Self, usize, Span) -> Step<Value>) -> Step<()> {
        if let Some(start) = self.open.pop() {
            let span = Span { end: end.end.max(start.span.end), ..start.span };
            let value = collect(self, start.first_child, span)?;
            self.finish(&start, Node::new(span, value));
        }
        Ok(())
    }

    #[inline(always)]
    fn scalar(&mut self, text: &str, style: ScalarStyle, tag: Option<&Tag>, span: Span) -> Value {
        self.weight += text.len();
        let plain = matches!(style, ScalarStyle::Plain { .. });
        let blank = matches!(style, ScalarStyle::Plain { implicit: true, .. });
        let typed = tag.map_or(plain, |tag| self.keeps_type(tag, span));
        if plain && (!self.is_ascii || text.starts_with("// ")) {
            self.check_pasted(text, span);
        }
        match text {
            _ if blank && typed => Value::Absent,
            _ if blank => Value::Scalar(Text::default(), Style::Quoted),
            _ if typed && scalar::is_null(text) => Value::Null,
            _ => Value::Scalar(text.into(), if typed { Style::Plain } else { Style::Quoted }),
        }
    }

    /// Pasted text that parses, as an unquoted scalar, into something that nobody meant.
    #[cold]
    fn check_pasted(&mut self, text: &str, span: Span) {
        if !text.is_ascii() && is_wrapped_in_curly_quotes(text) {
            let message =
                format!("{} is in curly quotes, which YAML takes as part of the text", quoted(text));
            // They may be meant as part of the text.
            let remedy = Remedy::of(Action::StraightenQuotes).certain_if(false);
            let help = Help::new("type straight quotes (\" or ')", remedy);
            self.forgivable(CURLY_QUOTES.says(message, help).at(span));
        }
        self.diagnostics
            .extend(syntax::pasted_scalar(text, self.file.source, span).map(|problem| problem.at(span)));
    }

    /// Whether a scalar with this tag may be something other than a string.
    #[cold]
    fn keeps_type(&mut self, tag: &Tag, span: Span) -> bool {
        if tag.is_custom() {
            let message = format!("YAML reads {} as a tag and drops it", quoted(&tag.original()));
            self.forgivable(YAML_TAG.says(message, "put the value in quotes").at(span));
        }
        matches!(tag.core_suffix(), Some("int" | "float" | "bool" | "null"))
    }

    /// Records what kubectl lets pass, and a spec does not.
    fn forgivable(&mut self, mut diagnostic: Diagnostic) {
        if self.file.dialect == Dialect::Spec {
            diagnostic.problem.severity = Severity::Error;
        }
        self.diagnostics.push(diagnostic);
    }

    fn alias(&mut self, anchored: Option<Anchored>, span: Span) -> Step<()> {
        let start = self.start(span, 0)?;
        let fail = |problem: Problem| Err(Box::new(problem.at(span)));
        let Some(anchored) = anchored else {
            return fail(syntax::malformed("an alias stands inside its own anchor"));
        };
        self.weight += anchored.weight;
        self.deepest += anchored.height;
        if self.deepest > self.depth_limit {
            return fail(syntax::too_deep());
        }
        if self.file.alias_bytes.fetch_add(anchored.weight, Ordering::Relaxed) + anchored.weight
            > limits::ALIAS_BYTES
        {
            let message =
                format!("aliases expand past the limit of {}", limits::mebibytes(limits::ALIAS_BYTES));
            return fail(LIMIT_EXCEEDED.says(message, "use fewer or smaller aliases"));
        }
        self.is_root_shared |= self.open.is_empty();
        self.finish(&start, anchored.node);
        Ok(())
    }

    fn map(&mut self, first: usize, span: Span) -> Step<Value> {
        let (source, mut odd_key) = (self.file.source, None);
        let entry = |[key, value]: &mut [Node; 2]| {
            let (key_text, key_style) = match &mut key.value {
                Value::Scalar(text, style) => (std::mem::take(text), *style),
                Value::Null => (source.slice(key.span).into(), Style::Plain),
                _ => {
                    odd_key = Some(key.span);
                    (Text::default(), Style::Quoted)
                }
            };
            let span = if matches!(value.value, Value::Absent) { key.span } else { value.span };
            let value = Node::new(span, std::mem::replace(&mut value.value, Value::Absent));
            Entry { key: key_text, key_span: key.span, key_style, value }
        };
        let entries: Arc<[Entry]> = self.nodes[first..].as_chunks_mut().0.iter_mut().map(entry).collect();
        self.nodes.truncate(first);
        if let Some(key) = odd_key {
            let problem = if source.slice(key).starts_with('{') {
                syntax::unquoted_template()
            } else {
                syntax::malformed("a key must be text")
            };
            self.diagnostics.push(problem.at(span));
            return Ok(Value::Broken);
        }
        if !merge_keys::is_needed(&entries) {
            return Ok(Value::Map(entries));
        }
        let resolved = merge_keys::resolve(&entries, span, self.file.dialect, &mut self.replaced)?;
        for duplicate in resolved.duplicates {
            self.forgivable(duplicate);
        }
        Ok(Value::Map(resolved.entries))
    }
}

fn is_wrapped_in_curly_quotes(text: &str) -> bool {
    let last = text.floor_char_boundary(text.len() - 1);
    has_curly_quotes(&text[..text.ceil_char_boundary(1)]) && has_curly_quotes(&text[last..])
}
