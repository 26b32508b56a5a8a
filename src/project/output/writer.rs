//! Where the fields of an object go as they are named: into YAML text, into JSON text, or into a tree with spans.

use super::json;
use crate::text::Span;
use crate::text::yaml::{Entry, Node, Style, Value, emit};

/// The place of a value in the map or list that is being written.
#[derive(Clone, Copy)]
pub enum Slot<'k> {
    /// A key of Kubernetes' own, which needs no quotes.
    Field(&'static str),
    /// A key that the user chose, and where.
    Key(&'k str, Span),
    Item,
}

#[derive(Clone, Copy)]
pub enum Scalar<'v> {
    Text(&'v str),
    /// A number or a boolean.
    Literal(&'v str),
    EmptyMap,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Collection {
    Map,
    List,
}

/// Each span is the place in the spec that gave the value. No collection is empty.
pub trait Writer: Sized {
    fn object(&mut self, span: Span, fields: impl FnOnce(&mut Self));
    /// A whole object that is a tree already.
    fn tree(&mut self, root: Node);
    fn collection(&mut self, slot: Slot, kind: Collection, span: Span, content: impl FnOnce(&mut Self));
    fn scalar(&mut self, slot: Slot, value: Scalar, span: Span);

    fn map(&mut self, field: &'static str, span: Span, fields: impl FnOnce(&mut Self)) {
        self.collection(Slot::Field(field), Collection::Map, span, fields);
    }

    fn list(&mut self, field: &'static str, span: Span, items: impl FnOnce(&mut Self)) {
        self.collection(Slot::Field(field), Collection::List, span, items);
    }

    /// A map in a list.
    fn item(&mut self, span: Span, fields: impl FnOnce(&mut Self)) {
        self.collection(Slot::Item, Collection::Map, span, fields);
    }

    fn text(&mut self, field: &'static str, value: &str, span: Span) {
        self.scalar(Slot::Field(field), Scalar::Text(value), span);
    }

    fn text_item(&mut self, value: &str, span: Span) {
        self.scalar(Slot::Item, Scalar::Text(value), span);
    }

    fn number(&mut self, field: &'static str, value: i32, span: Span) {
        self.scalar(Slot::Field(field), Scalar::Literal(itoa::Buffer::new().format(value)), span);
    }
}

/// Adds documents to a stream, laid out as [`emit::document`] does.
pub struct Yaml<'o> {
    out: &'o mut String,
    indent: usize,
    /// The line has the `- ` of a list item, and waits for its first key.
    is_after_dash: bool,
}

impl<'o> Yaml<'o> {
    pub fn new(out: &'o mut String) -> Self {
        Self { out, indent: 0, is_after_dash: false }
    }

    #[inline]
    fn start(&mut self, slot: Slot) {
        const SPACES: &str = "                        ";
        if !std::mem::take(&mut self.is_after_dash) {
            self.out.push_str(&SPACES[..self.indent]);
        }
        match slot {
            Slot::Field(field) => self.out.push_str(field),
            Slot::Key(key, _) => emit::string(self.out, key),
            Slot::Item => return self.out.push('-'),
        }
        self.out.push(':');
    }
}

impl Writer for Yaml<'_> {
    fn tree(&mut self, root: Node) {
        self.out.push_str("---\n");
        self.out.push_str(&emit::document(&root.to_json()));
    }

    fn object(&mut self, _: Span, fields: impl FnOnce(&mut Self)) {
        self.out.push_str("---\n");
        fields(self);
    }

    fn collection(&mut self, slot: Slot, kind: Collection, _: Span, content: impl FnOnce(&mut Self)) {
        self.start(slot);
        self.is_after_dash = matches!(slot, Slot::Item);
        self.out.push(if self.is_after_dash { ' ' } else { '\n' });
        let step = if kind == Collection::Map { 2 } else { 0 };
        self.indent += step;
        content(self);
        self.indent -= step;
    }

    #[inline]
    fn scalar(&mut self, slot: Slot, value: Scalar, _: Span) {
        self.start(slot);
        self.out.push(' ');
        match value {
            Scalar::Text(text) => emit::string(self.out, text),
            Scalar::Literal(text) => self.out.push_str(text),
            Scalar::EmptyMap => self.out.push_str("{}"),
        }
        self.out.push('\n');
    }
}

/// Adds items to a `List`, laid out as [`json::push_item`] does.
pub struct Json<'o> {
    out: &'o mut String,
    indent: usize,
}

impl<'o> Json<'o> {
    pub fn new(out: &'o mut String) -> Self {
        Self { out, indent: 0 }
    }

    fn new_line(&mut self) {
        self.out.push_str(json::ITEM_LINE);
        emit::pad(self.out, self.indent);
    }

    fn start(&mut self, slot: Slot) {
        if !self.out.ends_with(['{', '[']) {
            self.out.push(',');
        }
        self.new_line();
        if let Slot::Field(key) | Slot::Key(key, _) = slot {
            json::push_string(self.out, key);
            self.out.push_str(": ");
        }
    }
}

impl Writer for Json<'_> {
    fn tree(&mut self, root: Node) {
        json::push_item(self.out, &root.to_json());
    }

    fn object(&mut self, span: Span, fields: impl FnOnce(&mut Self)) {
        self.item(span, fields);
    }

    fn collection(&mut self, slot: Slot, kind: Collection, _: Span, content: impl FnOnce(&mut Self)) {
        let [open, close] = if kind == Collection::Map { ['{', '}'] } else { ['[', ']'] };
        self.start(slot);
        self.out.push(open);
        self.indent += 2;
        content(self);
        self.indent -= 2;
        self.new_line();
        self.out.push(close);
    }

    fn scalar(&mut self, slot: Slot, value: Scalar, _: Span) {
        self.start(slot);
        match value {
            Scalar::Text(text) => json::push_string(self.out, text),
            Scalar::Literal(text) => self.out.push_str(text),
            Scalar::EmptyMap => self.out.push_str("{}"),
        }
    }
}

/// Builds a tree for each object.
#[derive(Default)]
pub struct Nodes {
    pub roots: Vec<Node>,
    /// The content of the innermost open collection. The items of a list have no keys.
    open: Vec<Entry>,
}

impl Nodes {
    /// The tree of the one object that `write` gives.
    pub fn one(write: impl FnOnce(&mut Self)) -> Node {
        let mut nodes = Self::default();
        write(&mut nodes);
        nodes.roots.remove(0)
    }

    fn add(&mut self, slot: Slot, value: Node) {
        self.open.push(match slot {
            Slot::Field(field) => Entry::new(field, value),
            Slot::Key(key, key_span) => Entry { key_span, ..Entry::new(key, value) },
            Slot::Item => Entry::new("", value),
        });
    }
}

impl Writer for Nodes {
    fn tree(&mut self, root: Node) {
        self.roots.push(root);
    }

    fn object(&mut self, span: Span, fields: impl FnOnce(&mut Self)) {
        fields(self);
        self.roots.push(Node::new(span, Value::Map(std::mem::take(&mut self.open).into())));
    }

    fn collection(&mut self, slot: Slot, kind: Collection, span: Span, content: impl FnOnce(&mut Self)) {
        let outer = std::mem::take(&mut self.open);
        content(self);
        let entries = std::mem::replace(&mut self.open, outer);
        let value = match kind {
            Collection::Map => Value::Map(entries.into()),
            Collection::List => Value::List(entries.into_iter().map(|entry| entry.value).collect()),
        };
        self.add(slot, Node::new(span, value));
    }

    fn scalar(&mut self, slot: Slot, value: Scalar, span: Span) {
        let value = match value {
            Scalar::Text(text) => Value::Scalar(text.into(), Style::Quoted),
            Scalar::Literal(text) => Value::Scalar(text.into(), Style::Plain),
            Scalar::EmptyMap => Value::Map([].into()),
        };
        self.add(slot, Node::new(span, value));
    }
}
