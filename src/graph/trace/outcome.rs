//! What became of a call, and why that may be unknown.

use std::fmt;

use crate::graph::gap::Gap;
use crate::graph::index::Placed;
use crate::kube::IntOrString;
use crate::text::yaml::Text;
use crate::text::{Diagnostic, Span};

/// A call's way through one gateway of one cluster.
#[derive(Clone, Default)]
pub struct Trace {
    /// `infra/edge` or `nginx`. `None` for the cluster's default, and where no gateway is on the way.
    pub via: Option<Text>,
    pub steps: Vec<Step>,
    pub backends: Vec<Backend>,
    pub verdict: Verdict,
    /// What `check` says of the place where it stops, or may.
    pub findings: Vec<Diagnostic>,
    /// What nearly takes the call, or may take it instead.
    pub near: Vec<Step>,
}

#[derive(Clone, Default)]
pub enum Verdict {
    #[default]
    Arrives,
    /// To this URL.
    Redirected(String),
    /// For this reason.
    Stops(String),
    Unknown(Doubt),
}

/// One object that a call passes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Step {
    /// `Ingress/web`.
    pub object: String,
    pub span: Span,
    /// What the object does with the call, in a few words.
    pub note: String,
}

#[derive(Clone, PartialEq)]
pub struct Backend {
    /// `shop/web`.
    pub service: String,
    pub port: Option<IntOrString>,
    pub target_port: Option<IntOrString>,
    pub weight: f64,
}

/// Why the inputs do not show what becomes of a call. Each text is a title, unless it is described.
#[derive(Clone, PartialEq)]
pub enum Doubt {
    Gap(Gap),
    /// Nothing in view names the call's host and path, and something unseen may. With the likeliest chart.
    Unseen(Option<String>),
    /// A route asks this of a call, and the call does not show it.
    Condition(String),
    /// It is up to the controller whether this path or pattern takes the call.
    Pattern(Text),
    /// It is up to the controller whether the route is served on this transport.
    Transport(String),
    /// Both routes take the call with the same rank.
    Tie(String, String),
    /// Controllers, or one's settings, give the call to different rules.
    Controllers,
    /// This filter may answer by itself.
    Filter(Text),
    /// A share of the calls stops, for this reason.
    Share(String),
    /// The backend fails for this reason, so Traefik passes over the rule.
    RuleDropped(String),
    Alternatives(String),
    Elsewhere(String),
    NoSuchPort(String),
    NoReplicas(String),
    /// An ExternalName Service leads to this host.
    Leaves(String),
    /// The Service has the port, and an address that is not in view.
    Address(String),
    Sources(String),
    Mesh(String),
}

impl Step {
    pub(super) fn new<T>(placed: Placed<T>, span: Span, note: impl Into<String>) -> Self {
        Self { object: placed.object.id(), span, note: note.into() }
    }
}

impl Trace {
    pub(super) fn ending(verdict: Verdict) -> Self {
        Self { verdict, ..Self::default() }
    }

    pub(super) fn unknown(doubt: impl Into<Doubt>) -> Self {
        Self::ending(Verdict::Unknown(doubt.into()))
    }

    pub(super) fn stopped_by(finding: &Diagnostic) -> Self {
        Self {
            findings: vec![finding.clone()],
            ..Self::ending(Verdict::Stops(finding.problem.message.clone()))
        }
    }

    pub(super) fn after(mut self, steps: impl IntoIterator<Item = Step>) -> Self {
        self.steps.splice(..0, steps);
        self
    }

    /// The call may go another way before it comes here, so no verdict holds.
    pub(super) fn doubting(mut self, doubt: Option<Doubt>) -> Self {
        self.verdict = doubt.map_or(self.verdict, Verdict::Unknown);
        self
    }

    /// The call may be held up before it comes here. One that stops here gets nowhere either way.
    pub(super) fn hindered_by(self, doubt: Option<Doubt>) -> Self {
        if self.stops() { self } else { self.doubting(doubt) }
    }

    pub fn stops(&self) -> bool {
        matches!(self.verdict, Verdict::Stops(_))
    }

    pub fn is_answered(&self) -> bool {
        matches!(self.verdict, Verdict::Arrives | Verdict::Redirected(_))
    }
}

impl Verdict {
    pub fn name(&self) -> &'static str {
        match self {
            Verdict::Arrives => "arrives",
            Verdict::Redirected(_) => "redirected",
            Verdict::Stops(_) => "stops",
            Verdict::Unknown(_) => "unknown",
        }
    }

    pub fn reason(&self) -> Option<String> {
        match self {
            Verdict::Arrives | Verdict::Redirected(_) => None,
            Verdict::Stops(reason) => Some(reason.clone()),
            Verdict::Unknown(doubt) => Some(doubt.to_string()),
        }
    }
}

impl Doubt {
    pub(super) fn unevaluated<T>(placed: Placed<T>) -> Self {
        Doubt::Gap(Gap::Unevaluated(placed.object.title().into()))
    }
}

impl From<Gap> for Doubt {
    fn from(gap: Gap) -> Self {
        Doubt::Gap(gap)
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Doubt::Gap(gap) => gap.fmt(out),
            Doubt::Unseen(Some(chart)) => write!(out, "the chart of {chart} may have a route for it"),
            Doubt::Unseen(None) => {
                out.write_str("a chart, a skipped file or an incomplete build may have a route for it")
            }
            Doubt::Condition(text) => write!(out, "the request does not show whether it meets `{text}`"),
            Doubt::Pattern(text) => write!(out, "it is up to the controller whether `{text}` takes it"),
            Doubt::Transport(text) => write!(out, "the inputs do not show whether the route gets {text}"),
            Doubt::Tie(one, other) if one == other => {
                write!(out, "two rules of {one} take it, and neither comes first")
            }
            Doubt::Tie(one, other) => {
                write!(out, "{one} and {other} both take it, and the inputs do not show which comes first")
            }
            Doubt::Controllers => {
                out.write_str("the rule that takes it depends on the controller and its settings")
            }
            Doubt::Filter(name) => write!(out, "the filter `{name}` may refuse or redirect it"),
            Doubt::Share(reason) => write!(out, "a share of the requests stops: {reason}"),
            Doubt::RuleDropped(reason) => write!(out, "{reason}; Traefik then gives it to another rule"),
            Doubt::Alternatives(title) => write!(out, "the inputs have several versions of {title}"),
            Doubt::Elsewhere(title) => write!(out, "the inputs have {title} only for another cluster"),
            Doubt::NoSuchPort(title) => write!(out, "the inputs do not show which port of {title} gets it"),
            Doubt::NoReplicas(title) => write!(out, "{title} has no pods unless something scales it up"),
            Doubt::Leaves(host) => write!(out, "it leaves the cluster for {host}"),
            Doubt::Address(title) => {
                write!(out, "{title} has that port, and the inputs do not show its address")
            }
            Doubt::Sources(title) => write!(out, "{title} admits only some clients"),
            Doubt::Mesh(title) => write!(out, "{title} applies only if the client is in the mesh"),
        }
    }
}
