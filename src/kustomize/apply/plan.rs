//! What a kustomization does, as data.

use std::sync::{Arc, OnceLock};

use foldhash::HashSet;

use super::{Affix, Behavior, Pairs, Patch, Replacement, State, Var};
use crate::kustomize::fields::{Configuration, Fields};
use crate::kustomize::limits;
use crate::kustomize::log::{Log, Outcome};
use crate::kustomize::object::Object;
use crate::kustomize::read::Location;
use crate::text::Span;
use crate::text::yaml::Node;

/// A kustomization as a list of steps, with every file that it names already read.
pub struct Plan {
    pub folder: Location,
    /// The start of its file.
    pub span: Span,
    /// `None` if its file cannot be read.
    pub root: Option<Node>,
    pub steps: Vec<Step>,
    pub log: Log,
    pub size: Size,
    /// A chart in it takes the namespace of a kustomization above, so it differs from one user to the next.
    pub takes_namespace: bool,
    /// What it builds as a base. A component has none, since it works on the objects of its user.
    pub state: OnceLock<State>,
}

/// One thing that a kustomization does. A span is that of the line that asks for it.
pub enum Step {
    Add(Arc<[Arc<Object>]>, Span),
    Base(Arc<Plan>, Span),
    Component(Arc<Plan>, Span),
    Configure(Arc<Configuration>),
    Generate(Arc<Object>, Behavior),
    Patch(Box<Patch>),
    Namespace {
        namespace: Node,
        fields: Fields,
        is_only_default: bool,
    },
    Affix(Affix, Node, Fields),
    Pairs(Pairs),
    Replicas(Node, Fields),
    Image(Node),
    Replacement(Box<Replacement>),
    Var(Arc<Var>),
    /// Something that may change any object.
    Unknown(Span),
    /// `crds`, which may add fields of custom kinds to the tables.
    Definitions(Span),
    /// `openapi`, which decides how every strategic patch of the build merges.
    Schema(Span),
}

/// How far a plan unfolds.
#[derive(Clone, Copy, Default)]
pub struct Size {
    /// Levels of kustomizations below it.
    pub depth: usize,
    inclusions: usize,
    components: usize,
}

impl Size {
    pub fn include(&mut self, part: Size, is_component: bool) {
        self.depth = self.depth.max(part.depth + 1);
        self.inclusions = self.inclusions.saturating_add(part.inclusions + 1);
        if is_component {
            self.components = self.components.saturating_add(part.components + 1);
        }
    }

    pub fn check(self, span: Span) -> Outcome<()> {
        let help = "look for a folder that is included by many ways";
        if self.inclusions > limits::INCLUSIONS {
            let message =
                format!("this includes more than the limit of {} kustomizations", limits::INCLUSIONS);
            return Err(limits::exceeded(span, message, help));
        }
        if self.components > limits::COMPONENTS {
            let message = format!("this applies more than the limit of {} components", limits::COMPONENTS);
            return Err(limits::exceeded(span, message, help));
        }
        Ok(())
    }
}

impl Plan {
    pub fn is_component(&self) -> bool {
        self.root.as_ref().is_some_and(|root| root.text_at(&["kind"]) == Some("Component"))
    }

    /// Its bases and components, with the span of the line that lists each.
    pub fn parts(&self) -> impl Iterator<Item = (&Arc<Plan>, Span)> {
        self.steps.iter().filter_map(|step| match step {
            Step::Base(plan, span) | Step::Component(plan, span) => Some((plan, *span)),
            _ => None,
        })
    }

    pub fn includes(&self, other: &Plan, seen: &mut HashSet<*const Plan>) -> bool {
        std::ptr::eq(self, other)
            || (seen.insert(self) && self.parts().any(|(part, _)| part.includes(other, seen)))
    }
}
