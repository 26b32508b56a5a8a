//! From a rendered field back to the value that gave it.
//!
//! Equal text alone misleads: a port named `http` is most often the template's own. So each value that could be the
//! one is changed, and the chart is rendered again to see whether the field follows.

use std::cmp::Reverse;
use std::fmt;
use std::sync::Arc;

use super::call::{self, Call};
use super::values::{self, Step};
use super::{chart, lines};
use crate::kustomize::tree;
use crate::text::host::Host;
use crate::text::yaml::scalar::{self, Reading};
use crate::text::yaml::{Entry, Node, Style, Value};
use crate::text::{Derivation, Source, Span, limits};

/// A release as it was rendered.
pub struct Rendering {
    pub call: Call,
    pub values: Node,
    pub span: Span,
    pub owner: Span,
    pub is_guess: bool,
}

/// One document of a rendering.
pub struct Origin {
    pub rendering: Arc<Rendering>,
    /// What Helm calls its template, and how many documents of that come before it.
    pub position: (String, usize),
    /// `None` if it is not the user's.
    pub template: Option<Arc<Source>>,
}

impl fmt::Debug for Origin {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.position.fmt(out)
    }
}

/// A key or a scalar in a rendered document.
struct Field {
    path: Vec<Step>,
    text: String,
    /// The line that the finding is about, where the text is a whole file. Otherwise the text.
    line: String,
    is_key: bool,
}

impl Field {
    fn at(source: &Source, root: &Node, span: Span) -> Option<Self> {
        let (mut found, line) = (None, source.text[source.line_at(source.range(span).start).1].trim());
        values::walk(root, &mut Vec::new(), &mut |path, key, node| match (path.last(), node.text()) {
            (_, Some(text)) if node.span.contains(span) => {
                let line = if count_lines(text, line) > 0 { line } else { text };
                found = Some(Self { path: path.into(), text: text.into(), line: line.into(), is_key: false })
            }
            (Some(Step::Key(text)), _) if key.is_some_and(|key| key.contains(span)) => {
                found = Some(Self { path: path.into(), text: text.clone(), line: text.clone(), is_key: true })
            }
            _ => {}
        });
        found
    }

    /// Whether a value is a part of its line, or the line a part of the value.
    fn has_part(&self, value: &str) -> bool {
        (value.len() >= SHORTEST_PART && self.line.contains(value)) || count_lines(value, &self.line) > 0
    }

    /// Whether the change of `value` is what has made its text `now`, and not only in some other line.
    fn follows(&self, value: &str, now: &str) -> bool {
        let before = count_lines(&self.text, &self.line);
        now != self.text
            && (before == 0 || value.contains(&self.line) || count_lines(now, &self.line) < before)
    }
}

fn count_lines(text: &str, line: &str) -> usize {
    text.lines().filter(|own| own.trim() == line).count()
}

/// A key or a scalar among the values, which may give a field.
struct Suspect<'n> {
    path: Vec<Step>,
    span: Span,
    /// `None` for a key.
    scalar: Option<&'n Node>,
}

/// A shorter value is part of too many texts.
const SHORTEST_PART: usize = 3;

/// The likeliest first: whole texts, keys and then parts, the longest first. Then the release's before defaults, and
/// then by the keys in common.
fn suspects<'n>(all: &'n Node, given: &Node, field: &Field) -> Vec<Suspect<'n>> {
    let mut ranked = Vec::new();
    values::walk(all, &mut Vec::new(), &mut |path, key, node| {
        let text = node.text().filter(|_| !field.is_key);
        let (likeness, span, scalar) = match (text, key) {
            (Some(text), _) if text == field.text => ((3, 0), node.span, Some(node)),
            (_, Some(key)) if matches!(path.last(), Some(Step::Key(own)) if *own == field.text) => {
                ((2, 0), key, None)
            }
            (Some(text), _) if field.has_part(text) => ((1, text.len()), node.span, Some(node)),
            _ => return,
        };
        let shared =
            path.iter().filter(|step| matches!(step, Step::Key(_)) && field.path.contains(step)).count();
        let rank = (likeness, values::get(given, path).is_some(), shared);
        ranked.push((Reverse(rank), Suspect { path: path.into(), span, scalar }));
    });
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked
        .into_iter()
        .map(|(_, suspect)| suspect)
        .filter(|one| one.span != Span::default())
        .take(limits::VALUES_TRIED)
        .collect()
}

/// Another value of the same type, which a chart is likely to take.
fn stand_in(node: &Node) -> Node {
    let text = node.text().unwrap_or_default();
    let reading = if tree::is_string(node) { Reading::Text } else { scalar::read(text) };
    let (other, style) = match (reading, text) {
        (Reading::Bool(flag), _) => ((!flag).to_string(), Style::Plain),
        (Reading::Int(_) | Reading::Float(_), _) => {
            (if text == "31987" { "31986" } else { "31987" }.into(), Style::Plain)
        }
        (_, "LoadBalancer" | "ClusterIP") => ("NodePort".into(), Style::Quoted),
        (_, "NodePort") => ("LoadBalancer".into(), Style::Quoted),
        _ => (format!("zq{text}"), Style::Quoted),
    };
    Node::new(node.span, Value::Scalar(other.into(), style))
}

impl Origin {
    /// This document, when the value at `path` is `new`. `None` if the chart then fails, or does not give it.
    fn with(&self, host: &dyn Host, all: &Node, path: &[Step], new: Node, before: &Node) -> Option<Node> {
        let mut values = self.rendering.values.clone();
        // A list replaces the default whole, so all of it must be given.
        let list = &path[..path.iter().position(|step| matches!(step, Step::Index(_))).unwrap_or(path.len())];
        values::set(&mut values, list, values::get(all, list)?.clone());
        values::set(&mut values, path, new);
        if let Some((Step::Key(key), above)) = path.split_last()
            && values::get(&values, path)?.is_nothing()
            && (list.len() < path.len() || values::get(&self.rendering.call.chart.defaults(), path).is_none())
        {
            // With no default to delete, a null would reach the chart.
            let mut map = values::get(&values, above)?.clone();
            let _: Option<Entry> = tree::remove(&mut map, key);
            values::set(&mut values, above, map);
        }
        let output = self.rendering.call.run(host, &values).ok()?;
        let (name, earlier) = &self.position;
        let own = call::documents(&output).filter(|(template, _)| template == name);
        let roots = Vec::from_iter(own.map(|(_, text)| chart::root_of(&Source::detached(text))));
        let has_same = |root: &Node, path: &[&str]| root.text_at(path) == before.text_at(path);
        let mut of_kind =
            roots.get(*earlier).into_iter().chain(&roots).flatten().filter(|root| has_same(root, &["kind"]));
        // A template may give its objects in another order each time. The position counts where the name has changed.
        let renamed = || roots.get(*earlier)?.as_ref().filter(|root| has_same(root, &["kind"]));
        of_kind.find(|root| has_same(root, &["metadata", "name"])).or_else(renamed).cloned()
    }

    fn gives(&self, host: &dyn Host, all: &Node, suspect: &Suspect, field: &Field, before: &Node) -> bool {
        let after = |new: Node| self.with(host, all, &suspect.path, new, before);
        if let Some(scalar) = suspect.scalar {
            let other = stand_in(scalar);
            let wanted = other.text().unwrap_or_default().to_owned();
            if let Some(now) = after(other).as_ref().and_then(|root| values::get(root, &field.path)?.text()) {
                return field.follows(scalar.text().unwrap_or_default(), now) && now.contains(&wanted);
            }
        }
        if suspect.scalar.is_none() && self.gives_by_key(host, all, suspect, field, before) {
            return true;
        }
        // Charts branch on strings, and refer to things by them. Without the value, at least, the field must differ.
        let (Some(root), Some((_, above))) =
            (after(Node::new(suspect.span, Value::Null)), field.path.split_last())
        else {
            return false;
        };
        let now = values::get(&root, &field.path);
        let is_whole = suspect.scalar.is_none_or(|scalar| scalar.text() == Some(&field.text));
        match now {
            _ if !is_whole => false,
            None => values::get(&root, above).is_some() || suspect.path.last() == field.path.last(),
            Some(now) => !field.is_key && now.text() != Some(&field.text),
        }
    }

    /// Whether the field follows when the suspect, a key, is renamed. Some charts name their ports and objects so.
    fn gives_by_key(
        &self,
        host: &dyn Host,
        all: &Node,
        suspect: &Suspect,
        field: &Field,
        before: &Node,
    ) -> bool {
        // With an ending, it keeps its place among the other keys.
        let (above, name) = (&suspect.path[..suspect.path.len() - 1], format!("{}zq", field.text));
        let Some(mut map) = values::get(all, above).filter(|_| !field.is_key).cloned() else { return false };
        let own = tree::entries_mut(&mut map).iter_mut().filter(|entry| entry.key == field.text);
        own.for_each(|entry| entry.key = name.as_str().into());
        let after = self.with(host, all, above, map, before);
        after.is_some_and(|root| values::get(&root, &field.path).and_then(Node::text) == Some(&name))
    }
}

impl Derivation for Origin {
    fn written(&self, text: &Source, span: Span) -> Span {
        match &self.template {
            Some(template) => lines::written(template, text, span),
            None => {
                self.rendering.call.chart.dependency_named(&self.position.0).unwrap_or(self.rendering.span)
            }
        }
    }

    fn value(&self, host: &dyn Host, text: &Source, span: Span) -> Option<Span> {
        let root = chart::root_of(text)?;
        let (field, given) = (Field::at(text, &root, span)?, &self.rendering.values);
        let all = values::merge(&self.rendering.call.chart.defaults(), given);
        let mut suspects = suspects(&all, given, &field).into_iter();
        suspects.find(|suspect| self.gives(host, &all, suspect, &field, &root)).map(|suspect| suspect.span)
    }

    fn owner(&self) -> Span {
        self.rendering.owner
    }

    fn is_foreign(&self) -> bool {
        self.template.is_none()
    }

    fn is_guess(&self) -> bool {
        self.rendering.is_guess
    }
}
