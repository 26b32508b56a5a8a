//! One object under review: where the walk is, and the means by which checks read values and report on them.

use std::hash::Hash;

use foldhash::HashMap;

use super::Review;
use super::model::{Check, Schema};
use super::syntax::Syntax;
use super::{CONFLICTING_FIELDS, MISSING_FIELD};
use crate::kube::decode::{self, Mode, UNSUPPORTED_VALUE};
use crate::kube::shape::Shape;
use crate::kube::{Field, FieldProblem, Step, Version};
use crate::text::limits::PROBLEMS_PER_SERVICE;
use crate::text::yaml::{Node, Value};
use crate::text::{Help, Problem, one_of, quoted};

fn address(node: &Node) -> usize {
    std::ptr::from_ref(node).addr()
}

/// Adds the way from `from` down to `node` to `steps`, last step first.
fn find(from: &Node, node: &Node, steps: &mut Vec<Step>) -> bool {
    if std::ptr::eq(from, node) {
        return true;
    }
    let entry = from.entries().iter().find(|entry| find(&entry.value, node, steps));
    let step = entry
        .map(|entry| Step::Key(entry.key.clone()))
        .or_else(|| from.items().iter().position(|item| find(item, node, steps)).map(Step::Index));
    step.map(|step| steps.push(step)).is_some()
}

/// The whole number that kubectl reads a node as.
pub fn whole_number(node: &Node) -> Option<i64> {
    let Value::Scalar(text, style) = &node.value else { return None };
    decode::read_scalar(text, *style, Shape::Int64, Mode::Manifest)?.as_i64()
}

impl<'n> Review<'n> {
    pub fn new(
        root: &'n Node,
        schema: &'static Schema,
        is_custom: bool,
        version: Version,
        is_final: bool,
    ) -> Self {
        let (path, doubtful, is_in_doubt, problems) = Default::default();
        Self { root, schema, is_custom, version, is_final, path, doubtful, is_in_doubt, problems }
    }

    pub fn run(mut self) -> Vec<FieldProblem> {
        self.judge(self.root, self.schema);
        self.problems
    }

    pub fn is_full(&self) -> bool {
        self.problems.len() >= PROBLEMS_PER_SERVICE
    }

    pub fn doubt(&mut self, node: &Node) {
        self.doubtful.insert(address(node));
    }

    pub fn is_doubtful(&self, node: &Node) -> bool {
        self.doubtful.contains(&address(node))
    }

    pub fn apply(&mut self, check: Check, node: &'n Node) {
        check(self, node);
        self.is_in_doubt.set(false);
    }

    /// The path of the value that is being judged, or of a node inside it. Only a mistake needs one.
    pub fn field(&self, node: &Node) -> Field {
        let mut below = Vec::new();
        find(self.path.last().map_or(self.root, |(_, here)| here), node, &mut below);
        let steps = self.path.iter().map(|(step, _)| step).chain(below.iter().rev());
        steps.fold(Field::default(), |field, step| match step {
            Step::Key(key) => field.child(key),
            Step::Index(index) => field.index(*index),
        })
    }

    /// What a message calls a node.
    pub fn name(&self, node: &Node) -> String {
        match self.field(node).spelling {
            path if path.is_empty() => format!("the {}", self.root.text_at(&["kind"]).unwrap_or_default()),
            path => quoted(&path),
        }
    }

    /// `problem` is called only if there is something to say, since finding a path takes time.
    pub fn report(&mut self, problem: impl FnOnce(&Self) -> FieldProblem) {
        if !self.is_in_doubt.get() && !self.is_full() {
            self.problems.push(problem(self));
        }
    }

    pub fn report_on(&mut self, node: &Node, problem: impl FnOnce(&str) -> Problem) {
        self.report(|review| problem(&review.name(node)).on(review.field(node)));
    }

    fn read(&self, node: &'n Node) -> &'n Node {
        if self.is_doubtful(node) {
            self.is_in_doubt.set(true);
        }
        node
    }

    /// The value at a path such as `tls.mode`, unless it is null, which the server takes for not given.
    pub fn get(&self, node: &'n Node, path: &str) -> Option<&'n Node> {
        let found = path.split('.').try_fold(self.read(node), |node, key| Some(self.read(node.get(key)?)));
        found.filter(|node| !node.is_nothing())
    }

    pub fn text(&self, node: &'n Node, path: &str) -> Option<&'n str> {
        self.get(node, path)?.text()
    }

    pub fn text_of(&self, node: &'n Node) -> &'n str {
        self.read(node).text().unwrap_or_default()
    }

    pub fn number(&self, node: &'n Node, path: &str) -> Option<i64> {
        whole_number(self.get(node, path)?)
    }

    pub fn items(&self, node: &'n Node, path: &str) -> &'n [Node] {
        self.get(node, path).map_or(&[], Node::items)
    }

    /// Reports that `node` lacks `key`. `why` follows in the message, and may be empty.
    pub fn missing(&mut self, node: &Node, key: &str, why: &str, help: impl Into<Help>) {
        self.report(|review| {
            let message = format!("{} needs `{key}`{why}", review.name(node));
            MISSING_FIELD.says(message, help).on(review.field(node).child(key))
        });
    }

    /// Reports a value. `reason` follows "it".
    pub fn refuse(&mut self, node: &Node, reason: &str, help: impl Into<Help>) {
        self.report_on(node, |name| {
            UNSUPPORTED_VALUE.says(format!("{name} is {}, which {reason}", node.describe()), help)
        });
    }

    /// Holds a text against a syntax that another field has chosen.
    pub fn expect(&mut self, node: &'n Node, syntax: &Syntax) {
        let text = self.text_of(node);
        if let Err(reason) = (syntax.check)(text) {
            self.refuse(node, &reason, syntax.help(text));
        }
    }

    pub fn conflict(&mut self, node: &Node, other: &Node, message: &str, help: &str) {
        self.report(|review| {
            let problem = CONFLICTING_FIELDS.says(message, help);
            problem.on(review.field(node)).beside(review.field(other), "it conflicts with this")
        });
    }

    pub fn not_both(&mut self, node: &'n Node, one: &str, other: &str) {
        if let (Some(first), Some(second)) = (self.get(node, one), self.get(node, other)) {
            let message = format!("`{one}` and `{other}` exclude each other");
            self.conflict(second, first, &message, "remove one of them");
        }
    }

    pub fn needs_one_of(&mut self, node: &Node, keys: &[&str], help: &str) {
        self.report_on(node, |name| {
            MISSING_FIELD.says(format!("{name} needs {}", one_of(keys.iter().copied())), help)
        });
    }

    /// The field `tag` says which other field an object has. `members` pairs each of its values with that field.
    pub fn tagged(&mut self, node: &'n Node, tag: &str, members: &[(&str, &str)]) {
        let Some(tag_node) = self.get(node, tag) else { return };
        let chosen = self.text_of(tag_node);
        let stray = members
            .iter()
            .filter(|(word, _)| *word != chosen)
            .find_map(|&(word, key)| Some((word, key, self.get(node, key)?)));
        if let Some((word, key, value)) = stray {
            let message = format!("`{key}` does not go with the {tag} {}", quoted(chosen));
            self.conflict(value, tag_node, &message, &format!("write `{tag}: {word}`, or remove `{key}`"));
        } else if let Some((_, key)) = members.iter().find(|(word, _)| *word == chosen)
            && self.get(node, key).is_none()
        {
            self.missing(node, key, &format!(" for the {tag} `{chosen}`"), format!("add `{key}`"));
        }
    }

    /// No two items of a list may have the same `key`. `what` names it in the message.
    pub fn distinct<K: Hash + Eq>(
        &mut self,
        list: &'n Node,
        what: &str,
        key: impl Fn(&Self, &'n Node) -> Option<K>,
    ) {
        let mut seen = HashMap::default();
        for item in list.items() {
            if let Some(first) = key(self, item).and_then(|key| seen.insert(key, item)) {
                let message = format!("two items have the same {what}");
                self.conflict(item, first, &message, "change or remove one of them");
            }
        }
    }
}

pub fn distinct_values<'n>(review: &mut Review<'n>, list: &'n Node) {
    review.distinct(list, "value", |review, item| Some(review.text_of(item)));
}

pub fn distinct_names<'n>(review: &mut Review<'n>, list: &'n Node) {
    review.distinct(list, "`name`", |review, item| review.text(item, "name"));
}
