//! A member of `components` while it is being read: its four layers, and each key merged over them.

use std::borrow::Cow;

use super::declare::Form;
use super::key_set::KeySet;
use super::keys::Key;
use super::merge::Layers;
use super::read::Reader;
use super::replaced::Replacer;
use super::scope::Scope;
use super::stack;
use super::template::source_of;
use super::unknown::{meant_in_component, unknown_key};
use crate::ir::{Pairs, Setting, Stated};
use crate::text::Span;
use crate::text::yaml::{Entry, Node, Text, Value};

/// One map of component keys, indexed.
pub(super) struct Layer<'n> {
    node: Option<Cow<'n, Node>>,
    /// The template that gave the whole map, if one did.
    pub template: Option<Text>,
    /// For each key that is present, its entry's position.
    slots: [u32; Key::ALL.len()],
    present: KeySet,
    /// Keys that an unknown key was meant for.
    pub misspelt: KeySet,
    /// If it was combined from a stack: the maps that went into it, from the lowest up.
    parts: Vec<Layer<'n>>,
}

impl<'n> Layer<'n> {
    pub const EMPTY: Self = Self {
        node: None,
        template: None,
        slots: [0; _],
        present: KeySet::EMPTY,
        misspelt: KeySet::EMPTY,
        parts: Vec::new(),
    };

    /// Indexes the map `node`, which is `written`, or the result of that template or stack.
    pub fn fill(
        &mut self,
        written: &'n Node,
        node: Cow<'n, Node>,
        holder: &str,
        scope: &Scope,
        reader: &mut Reader,
    ) {
        if stack::is_stack(written) {
            self.fill_parts(written, scope, reader);
        }
        self.template = source_of(written).map(Text::from);
        for (position, entry) in self.node.insert(node).entries().iter().enumerate() {
            match Key::named(&entry.key) {
                Some(key) => {
                    self.slots[key as usize] = position as u32;
                    self.present.insert(key);
                }
                None => {
                    let (meant, help) = meant_in_component(entry);
                    if let Some(key) = meant {
                        self.misspelt.insert(key);
                    }
                    reader.report(unknown_key(&entry.key, holder, help).at(entry.key_span));
                }
            }
        }
    }

    /// Their mistakes are reported with the combined map.
    #[cold]
    fn fill_parts(&mut self, written: &'n Node, scope: &Scope, reader: &mut Reader) {
        let mut quiet = Reader::default();
        for part in stack::parts(written) {
            let node = quiet.expand(scope, part);
            if node.is_map() {
                let mut layer = Self::EMPTY;
                layer.fill(part, node, "", scope, &mut quiet);
                self.parts.push(layer);
            } else if node.value == Value::Null {
                self.parts.clear();
            }
        }
        reader.work += quiet.work + size_of_val(self.parts.as_slice());
    }

    pub fn is_given(&self) -> bool {
        self.node.is_some()
    }

    /// The maps that were written for it, from the lowest up. They hold no stack.
    pub fn singles(&self) -> &[Self] {
        if self.parts.is_empty() { std::slice::from_ref(self) } else { &self.parts }
    }

    #[inline]
    fn entry(&self, key: Key) -> Option<&Entry> {
        if !self.present.has(key) {
            return None;
        }
        Some(&self.node.as_ref()?.entries()[self.slots[key as usize] as usize])
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    pub fn replacer(&self, key: Key) -> Option<Replacer<'_>> {
        Some(Replacer { map: self.node.as_ref()?.span, entry: self.entry(key)? })
    }
}

/// Which layers a key is read from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    WithDefaults,
    /// Not `defaults`, which do not reach this kind of component.
    OwnLayers,
}

/// A member while it is being read.
pub(super) struct Draft<'d> {
    pub layers: [&'d Layer<'d>; 4],
    /// The keys that any layer has. Most are in none, and cost one test.
    pub present: KeySet,
    pub misspelt: KeySet,
    pub scope: Scope<'d>,
    pub reader: &'d mut Reader,
    pub span: Span,
}

impl<'d> Draft<'d> {
    pub fn new(layers: [&'d Layer; 4], scope: Scope<'d>, reader: &'d mut Reader, span: Span) -> Self {
        let present = KeySet::union(layers.map(|layer| layer.present));
        let misspelt = KeySet::union(layers.map(|layer| layer.misspelt));
        Self { layers, present, misspelt, scope, reader, span }
    }

    /// Every map that was written for it, from the lowest up.
    pub fn single_layers(&self) -> impl DoubleEndedIterator<Item = &'d Layer<'d>> + use<'d> {
        self.layers.into_iter().flat_map(Layer::singles)
    }

    #[inline]
    pub fn written(&self, key: Key, depth: Depth) -> Layers<'d> {
        let mut nodes = if self.has(key) { self.layers.map(|layer| layer.get(key)) } else { [None; 4] };
        if depth == Depth::OwnLayers {
            nodes[..2].fill(None);
        }
        nodes
    }

    #[inline]
    pub fn get(&mut self, key: Key, depth: Depth) -> Option<Cow<'d, Node>> {
        if self.has(key) { self.merged(key, depth) } else { None }
    }

    #[inline]
    pub fn has(&self, key: Key) -> bool {
        self.present.has(key)
    }

    fn merged(&mut self, key: Key, depth: Depth) -> Option<Cow<'d, Node>> {
        let merged = self.reader.merge(&self.scope, self.written(key, depth), key.declaration().merge);
        // The value that used up the budget may be large, and reading it would copy it.
        if self.scope.budget().is_spent() { None } else { merged }
    }

    /// Reads without reporting, for a value that is only compared or that is reported elsewhere.
    pub fn quietly<T>(&mut self, read: impl FnOnce(&mut Reader, &Scope) -> T) -> T {
        let mut reader = Reader::default();
        let result = read(&mut reader, &self.scope);
        self.reader.work += reader.work;
        result
    }

    /// The value of one node alone, read quietly.
    pub fn peek(&mut self, node: &Node) -> Option<Node> {
        self.quietly(|reader, scope| reader.merge(scope, [None, None, None, Some(node)], Form::Plain))
            .map(Cow::into_owned)
    }

    /// The words of a scalar or a list, in lower case and sorted, to compare two values.
    pub fn peek_words(&mut self, node: &Node) -> Option<Vec<String>> {
        let value = self.peek(node)?;
        let mut words =
            Vec::from_iter(value.one_or_many().iter().filter_map(Node::text).map(str::to_lowercase));
        words.sort_unstable();
        self.reader.work += size_of_val(words.as_slice());
        Some(words)
    }

    /// Merges a key and reads it.
    #[inline]
    pub fn read<T>(
        &mut self,
        key: Key,
        depth: Depth,
        read: impl FnOnce(&mut Reader, &Node) -> Option<T>,
    ) -> Option<Stated<T>> {
        let node = self.get(key, depth)?;
        Some(Stated::new(read(self.reader, &node)?, key.name(), node.span))
    }

    /// A key that is `true`.
    #[inline]
    pub fn switch(&mut self, key: Key, depth: Depth) -> Option<Setting> {
        self.read(key, depth, Reader::flag).filter(|flag| flag.value).map(|flag| flag.by)
    }

    #[inline]
    pub fn pairs(&mut self, key: Key) -> Pairs {
        self.get(key, Depth::WithDefaults).map(|node| self.reader.pairs(&node)).unwrap_or_default()
    }
}
