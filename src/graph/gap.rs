//! What can come of following traffic from one object to the next.

use std::fmt;

use crate::text::Diagnostic;
use crate::text::yaml::Text;

pub enum Hop<T> {
    Joined(T),
    /// Both ends are seen and disagree, or one is absent and nothing unseen could supply it.
    Broken(Box<Diagnostic>),
    Unknown(Gap),
}

/// Why the inputs do not show where traffic goes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Gap {
    /// The object with this title is not among the inputs.
    NotSeen(Text),
    /// A listener selects namespaces by labels, and those of this one are not among the inputs.
    NamespaceLabels(Text),
    /// Another tool has yet to fill in this text.
    Placeholder(Text),
    /// Something that `render` cannot evaluate may change the object with this title.
    Unevaluated(Text),
    /// The backend of this name is something else than a Service.
    NotAService(Text),
    /// Routes hand requests on to each other in a circle, or too often.
    Circle,
}

impl fmt::Display for Gap {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Gap::NotSeen(title) => write!(out, "{title} is not among the inputs"),
            Gap::NamespaceLabels(name) if name.is_empty() => out.write_str("the route states no namespace"),
            Gap::NamespaceLabels(name) => {
                write!(out, "the labels of the namespace {name} are not among the inputs")
            }
            Gap::Placeholder(text) => write!(out, "{text} is filled in by another tool"),
            Gap::Unevaluated(title) => {
                write!(out, "{title} may be changed by a part of its build that was not evaluated")
            }
            Gap::NotAService(name) => write!(out, "the backend {name} is no Service"),
            Gap::Circle => out.write_str("routes hand the request on to each other without end"),
        }
    }
}
