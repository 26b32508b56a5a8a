//! Merges the layers of one key. It works from the top down and fills in templates as it meets them, so a
//! template that a higher layer replaces is never evaluated.

use std::borrow::Cow;
use std::sync::Arc;

use indexmap::IndexMap;

use super::declare::Form;
use super::ports;
use super::read::{Reader, parse_flag};
use super::scope::Scope;
use super::short_route;
use super::stack::{self, is_stack};
use super::template::source_of;
use super::values::AMBIGUOUS_BOOLEAN;
use crate::kube::{NAME_LABEL, comma_list};
use crate::text::yaml::{Entry, Node, Style, Value};
use crate::text::{Span, limits, quoted};

/// `defaults`, the environment's `defaults`, the component, the environment's component.
pub type Layers<'n> = [Option<&'n Node>; 4];

/// What a null in a patch counts towards the budget. It is applied like any field, and gives no output.
const PATCHED_NULL_BYTES: usize = 128;

impl Reader {
    /// Whether a node stands as it is: no template to fill in, and no null to drop.
    pub fn is_settled(&mut self, node: &Node) -> bool {
        // Scanning text for a template costs a fraction of reading it.
        self.work += limits::NODE_BYTES + node.text().map_or(0, str::len) / 4;
        match &node.value {
            Value::Absent | Value::Null | Value::Stack(_) => false,
            Value::Broken => true,
            Value::Scalar(..) => source_of(node).is_none(),
            Value::List(items) => items.iter().all(|item| self.is_settled(item)),
            Value::Map(entries) => entries.iter().all(|entry| self.is_settled(&entry.value)),
        }
    }

    /// `node`, or its result if it is itself a template. A stack gives one map, as where a map is wanted.
    #[inline]
    pub fn expand<'n>(&mut self, scope: &Scope, node: &'n Node) -> Cow<'n, Node> {
        self.work += limits::NODE_BYTES + node.text().map_or(0, str::len);
        match source_of(node) {
            Some(source) => Cow::Owned(self.evaluate(scope, source, node.span)),
            None if is_stack(node) => Cow::Owned(self.expand_stack(scope, node)),
            None => Cow::Borrowed(node),
        }
    }

    fn evaluate(&mut self, scope: &Scope, source: &str, span: Span) -> Node {
        scope.evaluate(source, span).unwrap_or_else(|problem| {
            self.report(problem.at(span));
            Node::new(span, Value::Broken)
        })
    }

    pub fn merge<'n>(&mut self, scope: &Scope, layers: Layers<'n>, form: Form) -> Option<Cow<'n, Node>> {
        let mut given = layers.into_iter().flatten();
        match (given.next()?, given.next()) {
            (only, None) if form != Form::Selector && !is_stack(only) => self.alone(scope, only, form),
            _ => self.merge_several(scope, layers, form),
        }
    }

    /// Merges a node that has nothing above or below it.
    #[inline]
    fn alone<'n>(&mut self, scope: &Scope, node: &'n Node, form: Form) -> Option<Cow<'n, Node>> {
        if form == Form::Allow && node.is_nothing() {
            return Some(Cow::Borrowed(node));
        }
        let node = self.expand(scope, node);
        match node.value {
            Value::Null if form == Form::Patch => {
                self.work += PATCHED_NULL_BYTES;
                Some(node)
            }
            Value::Absent | Value::Null => None,
            Value::Scalar(..) | Value::Broken => Some(node),
            Value::List(_) | Value::Map(_) | Value::Stack(_) => Some(self.settle(scope, node, form)),
        }
    }

    fn merge_several<'n>(&mut self, scope: &Scope, layers: Layers<'n>, form: Form) -> Option<Cow<'n, Node>> {
        let mut maps: [Option<Cow<'n, Node>>; 4] = Default::default();
        let mut found = 0;
        for node in layers.into_iter().flatten().flat_map(stack::parts).rev() {
            if form == Form::Allow && found == 0 && node.value == Value::Null {
                return Some(Cow::Borrowed(node));
            }
            let mut node = self.expand(scope, node);
            let mut replaces_lower = false;
            match form {
                Form::Route if found > 0 => {
                    if let Some(long) = short_route::short_as_long(&node) {
                        (node, replaces_lower) = (Cow::Owned(long), true);
                    }
                }
                Form::Selector => node = self.spelt_out_selector(node),
                Form::NamedPort if found > 0 => node = ports::short_as_long(&node).map_or(node, Cow::Owned),
                _ => {}
            }
            match &node.value {
                Value::Absent => continue,
                Value::Map(_) if form != Form::Ports || ports::is_by_name(&node) => match &maps[0] {
                    // Stacks can give more maps than there are places, so the lowest ones share one.
                    Some(lowest) => {
                        self.work += limits::NODE_BYTES * lowest.entries().len();
                        maps[0] = Some(Cow::Owned(stack::combine([&*node, lowest])));
                    }
                    None => maps[maps.len() - 1 - found] = Some(node),
                },
                Value::Broken => return Some(node),
                _ if found > 0 => break,
                Value::Null if form == Form::Patch => return Some(node),
                Value::Null => return None,
                _ => return Some(self.settle(scope, node, form)),
            }
            found += 1;
            if replaces_lower {
                break;
            }
        }
        let inner = match form {
            Form::Ports => Form::NamedPort,
            Form::Patch | Form::Route | Form::Scrape => form,
            _ => Form::Plain,
        };
        match found {
            0 => None,
            1 => maps.into_iter().flatten().next().map(|map| self.settle(scope, map, inner)),
            _ => Some(Cow::Owned(self.merge_maps(scope, &maps, inner))),
        }
    }

    /// Fills in the templates within one node, and drops its nulls.
    fn settle<'n>(&mut self, scope: &Scope, node: Cow<'n, Node>, form: Form) -> Cow<'n, Node> {
        if self.is_settled(&node) {
            return node;
        }
        let mut alone = |child: &Node, form| self.alone(scope, child, form).map(Cow::into_owned);
        let value = match &node.value {
            // An item that is left blank stays, for its reader to refuse. One that is null is left out.
            Value::List(items) => Value::List(
                items
                    .iter()
                    .filter_map(|item| {
                        match alone(item, if form == Form::Allow { Form::Plain } else { form }) {
                            None if item.value == Value::Absent => Some(item.clone()),
                            merged => merged,
                        }
                    })
                    .filter(|item| item.value != Value::Null)
                    .collect(),
            ),
            Value::Map(entries) => Value::Map(
                entries
                    .iter()
                    .filter_map(|entry| Some(with_value(entry, alone(&entry.value, form.under(&entry.key))?)))
                    .collect(),
            ),
            _ => return node,
        };
        Cow::Owned(Node::new(node.span, value))
    }

    fn merge_maps(&mut self, scope: &Scope, maps: &[Option<Cow<Node>>; 4], form: Form) -> Node {
        let mut keys: IndexMap<&str, (&Entry, Layers), foldhash::fast::RandomState> = IndexMap::default();
        let mut span = Default::default();
        for (level, map) in maps.iter().enumerate().filter_map(|(level, map)| Some((level, map.as_deref()?)))
        {
            span = map.span;
            for entry in map.entries() {
                let (_, layers) = keys.entry(&entry.key).or_insert((entry, [None; 4]));
                layers[level] = Some(&entry.value);
            }
        }
        let merged = keys.into_values().filter_map(|(entry, layers)| {
            Some(with_value(entry, self.merge(scope, layers, form.under(&entry.key))?.into_owned()))
        });
        Node::new(span, Value::Map(merged.collect()))
    }

    /// Turns `web` and `a=b,c=d` into maps. `false` stays.
    pub(super) fn spelt_out_selector<'n>(&mut self, node: Cow<'n, Node>) -> Cow<'n, Node> {
        let (Value::Scalar(text, style), span) = (&node.value, node.span) else { return node };
        let pair = |key: &str, value: &str| Entry::new(key.trim(), Node::computed(span, value.trim()));
        let entries = match parse_flag(text) {
            _ if text.eq_ignore_ascii_case("false") => return node,
            Some(_) if *style == Style::Plain => {
                let help = "write `false` for no selector, a map of labels, or the word in quotes";
                self.fail(AMBIGUOUS_BOOLEAN.says(format!("{} is not a selector", quoted(text)), help), span)
            }
            _ if !text.trim().is_empty() && !text.contains(['=', ',', ' ']) => {
                Some([pair(NAME_LABEL, text)].into())
            }
            _ => {
                let pairs = comma_list(text).map(|item| {
                    item.split_once('=')
                        .filter(|(key, _)| !key.ends_with('!'))
                        .map(|(key, value)| pair(key, value))
                });
                pairs.collect::<Option<Arc<[Entry]>>>().filter(|pairs| !pairs.is_empty()).or_else(|| {
                    self.invalid(
                        span,
                        format!("{} is not a selector", quoted(text)),
                        "write `a=b,c=d`: a Service selects by equal labels only",
                    )
                })
            }
        };
        Cow::Owned(Node::new(span, entries.map_or(Value::Broken, Value::Map)))
    }
}

#[inline]
fn with_value(entry: &Entry, value: Node) -> Entry {
    Entry { key: entry.key.clone(), key_span: entry.key_span, key_style: entry.key_style, value }
}
