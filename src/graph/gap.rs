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
    /// By the Rollout of this title.
    Steered(Text),
    /// Routes hand requests on to each other in a circle, or too often.
    Circle,
    /// The object or the pods with this title state no namespace.
    NamespaceOf(Text),
    /// Not all labels of the pods with this title are known.
    PodLabels(Text),
    /// A policy sees the first's address, which may be translated, and asks for this range.
    AddressOf(Text, Text),
    /// The pods with this title use their node's network.
    HostNetwork(Text),
    /// The pods with this title are in Istio's ambient mesh.
    Ambient(Text),
    /// The workload with this title calls its only pod.
    SamePod(Text),
    /// The policy with this title is not one of Kubernetes.
    OtherEngine(Text),
    /// The policy with this title is in a build that may go to another cluster.
    OtherBuild(Text),
    /// Something unseen may put a policy on the pods with this title.
    UnseenPolicy(Text),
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
            Gap::Steered(rollout) => write!(out, "{rollout} sets the shares of its Services"),
            Gap::NamespaceOf(title) => write!(out, "the inputs do not show the namespace of {title}"),
            Gap::PodLabels(title) => write!(out, "the inputs do not show every label of {title}"),
            Gap::AddressOf(title, range) => {
                write!(out, "the inputs do not show whether {title} counts as in {range}")
            }
            Gap::HostNetwork(title) => {
                write!(out, "{title} uses `hostNetwork`, which each network plugin treats in its own way")
            }
            Gap::Ambient(title) => write!(out, "Istio's ambient mode reaches {title} on port 15008"),
            Gap::SamePod(title) => write!(out, "{title} may call its own pod, which no policy blocks"),
            Gap::OtherEngine(title) => write!(out, "{title} may apply, and is not judged"),
            Gap::OtherBuild(title) => {
                write!(out, "{title} is in another build, which may go to the same cluster")
            }
            Gap::UnseenPolicy(title) => {
                write!(out, "a chart, an operator or an unread file may have a policy for {title}")
            }
            Gap::Circle => out.write_str("routes hand the request on to each other without end"),
        }
    }
}
