//! An object that is kept as its tree.

use super::listener::Listener;
use super::reference::Reference;
use super::route::Route;
use super::table::Kind;
use super::written::{annotation, each};
use crate::text::Span;
use crate::text::yaml::Node;

/// An object that is neither a Service nor a workload.
#[derive(Clone, Debug)]
pub struct Manifest {
    pub kind: &'static Kind,
    pub root: Node,
    pub route: Option<Box<Route>>,
    pub listeners: Vec<Listener>,
}

impl Manifest {
    /// Adds what it says about Services to `references`, which its route's backends point into.
    pub fn read(kind: &'static Kind, root: Node, references: &mut Vec<Reference>) -> Self {
        let route = kind.read(&root, references).map(Box::new);
        Self { kind, route, listeners: (kind.listeners)(&root), root }
    }

    pub fn is(&self, kind: &Kind) -> bool {
        self.kind == kind
    }

    pub fn name(&self) -> &str {
        self.root.text_at(&["metadata", "name"]).unwrap_or_default()
    }

    /// Empty if it states none.
    pub fn namespace(&self) -> &str {
        self.root.text_at(&["metadata", "namespace"]).unwrap_or_default()
    }

    pub fn name_span(&self) -> Span {
        self.root.at(&["metadata", "name"]).unwrap_or(&self.root).span
    }

    /// `Gateway edge`.
    pub fn title(&self) -> String {
        format!("{} {}", self.kind_name(), self.name())
    }

    pub fn kind_name(&self) -> &str {
        self.root.text_at(&["kind"]).unwrap_or(self.kind.name)
    }

    /// The nodes at a path such as `spec.rules.host`, through every list on the way.
    pub fn each(&self, path: &str) -> Vec<&Node> {
        each(&self.root, path)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        annotation(&self.root, key)?.text()
    }

    /// The objects that a policy names as its targets.
    pub fn targets(&self) -> impl Iterator<Item = &Node> {
        let lists = ["targetRef", "targetRefs"].into_iter().filter_map(|key| self.root.at(&["spec", key]));
        lists.flat_map(Node::one_or_many)
    }

    /// Whether it was saved from a cluster, and so is full of fields that nobody wrote.
    pub fn is_dump(&self) -> bool {
        self.root.at(&["metadata", "uid"]).is_some()
    }
}
