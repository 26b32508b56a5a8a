//! Holds a value against its description.

use super::MISSING_FIELD;
use super::Review;
use super::model::{Emptiness, Form, Schema};
use super::review::whole_number;
use super::strays;
use super::syntax::Syntax;
use crate::kube::Step;
use crate::kube::decode::{self, Mode, PORT_OUT_OF_RANGE, UNKNOWN_FIELD, UNSUPPORTED_VALUE};
use crate::kube::shape::Shape;
use crate::text::placeholder::is_placeholder;
use crate::text::yaml::{Entry, Node, Value};
use crate::text::{Problem, one_of, quoted};

impl Form {
    fn shape(self) -> Shape {
        match self {
            Form::Text(_) | Form::Word(_) => Shape::Text,
            Form::Number(..) => Shape::Int64,
            Form::Bool => Shape::Bool,
            Form::NumberOrText(..) => Shape::IntOrText,
            Form::List(_) => Shape::List(&Shape::Any),
            Form::Map(..) | Form::Object { .. } | Form::Any => Shape::Any,
        }
    }

    fn has_type_of(self, node: &Node) -> bool {
        match (&node.value, self) {
            (Value::Scalar(..), Form::NumberOrText(number, text)) => {
                number.form.has_type_of(node) || text.form.has_type_of(node)
            }
            (Value::Scalar(text, style), _) => {
                decode::read_scalar(text, *style, self.shape(), Mode::Manifest).is_some()
            }
            (Value::List(_), Form::List(_)) | (Value::Map(_), Form::Map(..) | Form::Object { .. }) => true,
            _ => false,
        }
    }
}

impl Schema {
    /// What to write for it, to follow "add it as".
    fn describe(&self) -> String {
        let required = Vec::from_iter(self.fields().filter(|(_, field)| field.is_required));
        match self.form {
            Form::Word(words) => one_of(words.iter().copied()),
            Form::Text(Some(syntax)) => syntax.example.into(),
            Form::List(item) => format!("a list in which each item is {}", item.describe()),
            Form::Object { .. } if !required.is_empty() => {
                let names = Vec::from_iter(required.iter().map(|(name, _)| quoted(name)));
                format!("a map with {}", names.join(" and "))
            }
            Form::Object { .. } => {
                format!("a map with fields such as {}", one_of(self.fields().map(|(name, _)| *name).take(3)))
            }
            form => form.shape().describe().into(),
        }
    }
}

impl<'n> Review<'n> {
    pub fn judge(&mut self, node: &'n Node, schema: &'static Schema) {
        if matches!(schema.form, Form::Any) || self.is_full() {
            return;
        }
        if node.value == Value::Broken || node.text().is_some_and(|text| self.is_open(text)) {
            return self.doubt(node);
        }
        // In a built-in kind, an item that is null is an empty one.
        let is_zero = node.is_nothing() && !self.is_custom;
        if !is_zero && !schema.form.has_type_of(node) {
            return self.wrong_type(node, schema);
        }
        let text = node.text().unwrap_or_default();
        let size = match schema.form {
            Form::Text(_) => Some((text.chars().count(), "characters")),
            Form::List(_) => Some((node.items().len(), "items")),
            Form::Map(..) => {
                Some((node.entries().iter().filter(|entry| !entry.value.is_nothing()).count(), "entries"))
            }
            _ => None,
        };
        match (size, schema.emptiness) {
            (Some((0, _)), Emptiness::Allowed) => return,
            (Some((0, _)), Emptiness::Refused) => {
                let or_remove = if schema.is_required { "" } else { ", or remove it" };
                let help = format!("write {}{or_remove}", schema.describe());
                return self.fault(node, |name| MISSING_FIELD.says(format!("{name} is empty"), help));
            }
            (Some((size, unit)), _) if size > schema.limit => self.fault(node, |name| {
                let message = format!("{name} has {size} {unit}, and the limit is {}", schema.limit);
                UNSUPPORTED_VALUE.says(message, format!("shorten it by {}", size - schema.limit))
            }),
            _ => {}
        }
        match schema.form {
            Form::Text(Some(syntax)) if !self.is_doubtful(node) => self.text_in(node, text, syntax),
            Form::Word(words) => self.word_in(node, text, words),
            Form::Number(least, most) => self.number_in(node, least, most),
            Form::NumberOrText(number, text) => {
                self.judge(node, if number.form.has_type_of(node) { number } else { text });
            }
            Form::List(item) => {
                for (index, child) in node.items().iter().enumerate() {
                    self.descend(Step::Index(index), child, item);
                }
            }
            Form::Map(key, value) => node.entries().iter().for_each(|entry| self.pair(entry, key, value)),
            Form::Object { is_closed, .. } => self.object(node, schema, is_closed),
            Form::Text(_) | Form::Bool | Form::Any => {}
        }
        if !self.is_doubtful(node) {
            schema.checks.iter().for_each(|&check| self.apply(check, node));
        }
    }

    /// Whether another tool has yet to fill it in.
    pub fn is_open(&self, text: &str) -> bool {
        !self.is_final && is_placeholder(text)
    }

    fn descend(&mut self, step: Step, node: &'n Node, schema: &'static Schema) {
        self.path.push((step, node));
        self.judge(node, schema);
        self.path.pop();
    }

    /// Reports a value, and keeps the checks from saying more about it.
    fn fault(&mut self, node: &Node, problem: impl FnOnce(&str) -> Problem) {
        self.report_on(node, problem);
        self.doubt(node);
    }

    fn wrong_type(&mut self, node: &Node, schema: &Schema) {
        let path = self.field(node).spelling;
        let mut problem = decode::wrong_type(&path, node, schema.form.shape(), Mode::Manifest);
        match schema.form {
            Form::Object { .. } => problem.help = format!("write {}", schema.describe()),
            Form::Word(_) => (problem.help, problem.remedy) = (format!("write {}", schema.describe()), None),
            // Quotes alone would satisfy the server, and leave a name that no port has.
            Form::Text(Some(syntax)) if node.text().is_none_or(|text| (syntax.check)(text).is_err()) => {
                (problem.help, problem.remedy) = (syntax.help(node.text().unwrap_or_default()).text, None);
            }
            Form::Text(_) if path.ends_with(".port") || path.ends_with(".port.name") => {
                (problem.help, problem.remedy) = ("write the name of the port".into(), None);
            }
            _ if problem.remedy.is_none() && node.text().is_some() && path.ends_with(".port") => {
                problem.help = "write the number of the port".into();
            }
            _ => {}
        }
        self.fault(node, |_| problem);
    }

    fn text_in(&mut self, node: &Node, text: &str, syntax: &Syntax) {
        if let Err(reason) = (syntax.check)(text) {
            self.fault(node, |name| {
                syntax.rule.says(format!("{name} is {}, which {reason}", quoted(text)), syntax.help(text))
            });
        }
    }

    fn word_in(&mut self, node: &Node, text: &str, words: &'static [&'static str]) {
        if words.contains(&text) {
            return;
        }
        self.doubt(node);
        if let Some(help) = strays::word(text, words, !self.is_custom) {
            self.report_on(node, |name| {
                UNSUPPORTED_VALUE.says(format!("{name} does not take {}", quoted(text)), help)
            });
        }
    }

    fn number_in(&mut self, node: &Node, least: i64, most: i64) {
        let Some(number) = whole_number(node).filter(|number| !(least..=most).contains(number)) else {
            return;
        };
        let (rule, help) = match most {
            65535 => (&PORT_OUT_OF_RANGE, "write a number from 1 to 65535".into()),
            _ if number < least && most >= i32::MAX.into() => {
                (&UNSUPPORTED_VALUE, format!("write {least} or more"))
            }
            _ => (&UNSUPPORTED_VALUE, format!("write a number from {least} to {most}")),
        };
        self.fault(node, |name| rule.says(format!("{name} is {number}, which is out of range"), help));
    }

    fn pair(&mut self, entry: &'n Entry, key: Option<&Syntax>, value: &'static Schema) {
        // The server drops a null from a custom resource, with its key.
        if entry.value.is_nothing() && self.is_custom {
            return;
        }
        self.path.push((Step::Key(entry.key.clone()), &entry.value));
        if let Some(syntax) = key.filter(|_| !self.is_open(&entry.key))
            && let Err(reason) = (syntax.check)(&entry.key)
        {
            self.report(|review| {
                let message = format!("the key {} {reason}", quoted(&entry.key));
                let problem = syntax.rule.says(message, syntax.help(&entry.key));
                problem.on(review.field(&entry.value).key())
            });
        }
        self.judge(&entry.value, value);
        self.path.pop();
    }

    fn object(&mut self, node: &'n Node, schema: &'static Schema, is_closed: bool) {
        let mut has_stray = false;
        for entry in node.entries() {
            match schema.field(&entry.key) {
                Some(_) if entry.value.is_nothing() => {}
                Some(field) => self.descend(Step::Key(entry.key.clone()), &entry.value, field),
                None if self.is_open(&entry.key) || self.is_full() => has_stray = true,
                None => {
                    let is_closed = is_closed || !self.is_custom;
                    let Some(help) = strays::field(self, node, entry, schema, is_closed) else { continue };
                    has_stray = true;
                    self.report(|review| {
                        let field = review.field(node).child(&entry.key).key();
                        UNKNOWN_FIELD
                            .says(format!("unknown field {}", quoted(&field.spelling)), help)
                            .on(field)
                    });
                }
            }
        }
        // The stray field is likely to be, or to hold, the one that is missing.
        if has_stray {
            return self.doubt(node);
        }
        for (name, field) in schema.fields().filter(|(_, field)| field.is_required) {
            if node.get(name).is_none_or(Node::is_nothing) {
                self.missing(node, name, "", format!("add `{name}`: {}", field.describe()));
                self.doubt(node);
            }
        }
    }
}
