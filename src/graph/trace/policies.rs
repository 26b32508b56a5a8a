//! The hop through network policies.

use indexmap::IndexSet;

use super::outcome::{Step, Trace, Verdict};
use super::tracer::InCluster;
use crate::graph::gap::Gap;
use crate::graph::policies::{Connection, Judge, Party, Passage, PodPort};
use crate::kube::kinds::Direction;

/// The rules or policies that a trace lists for one hop.
const POLICIES_SHOWN: usize = 10;

impl<'t, 'a> InCluster<'t, 'a> {
    pub(super) fn judge(&self) -> Judge<'t, 'a> {
        self.graph.judge(self.builds[0], self.builds.iter().copied())
    }

    /// Puts the policies between the callers and `pods` before the rest of a trace.
    pub(super) fn through_policies(&self, pods: &[Party<'a>], port: &PodPort, rest: Trace) -> Trace {
        let (judge, mut outcomes) = (self.judge(), Vec::new());
        for (from, to) in self.callers.iter().flat_map(|from| pods.iter().map(move |to| (from, to))) {
            let [ingress, egress] = judge.connection(Connection { from, to, port });
            let what = format!("{} to {} on {}", from.title, to.title, port.text());
            outcomes.push(passing(
                egress,
                Direction::Egress,
                &what,
                passing(ingress, Direction::Ingress, &what, Trace::default()),
            ));
        }
        let steps = IndexSet::<Step>::from_iter(outcomes.iter().flat_map(|one| one.steps.clone()));
        let steps = steps.into_iter().take(POLICIES_SHOWN);
        let first = |name| outcomes.iter().map(|one| &one.verdict).find(|verdict| verdict.name() == name);
        match (first("stops"), first("unknown"), first("arrives")) {
            _ if rest.stops() => rest,
            (Some(verdict), None, None) => Trace::ending(verdict.clone()).after(steps),
            (Some(Verdict::Stops(reason)), None, _) => {
                rest.after(steps).doubting(Some(super::outcome::Doubt::Share(reason.clone())))
            }
            (_, Some(Verdict::Unknown(doubt)), _) => rest.after(steps).doubting(Some(doubt.clone())),
            _ => rest.after(steps),
        }
    }

    /// A client must look up the host before it calls.
    pub(super) fn after_lookup(&self, client: &Party<'a>, rest: Trace) -> Trace {
        match self.judge().name_lookup(client) {
            blocked @ Passage::Blocked(_)
                if !rest.stops() && self.call.host.parse::<std::net::IpAddr>().is_err() =>
            {
                passing(blocked, Direction::Egress, &format!("{} to DNS", client.title), rest)
            }
            _ => rest,
        }
    }
}

/// `what` is the connection in words.
fn passing(passage: Passage, direction: Direction, what: &str, rest: Trace) -> Trace {
    let way = if direction == Direction::Ingress { "in" } else { "out" };
    match passage {
        Passage::Open => rest,
        Passage::Allowed(policy, span) => rest.after([Step::new(policy, span, format!("lets it {way}"))]),
        Passage::Blocked(policies) => {
            let steps = policies
                .iter()
                .map(|&(policy, span)| Step::new(policy, span, format!("does not let it {way}")));
            let reason = format!("no {} rule of {} allows {what}", direction.key(), titles(&policies));
            Trace::ending(Verdict::Stops(reason)).after(steps)
        }
        Passage::Unknown(gap, policy) => {
            let step = policy.map(|(policy, span)| Step::new(policy, span, "may apply"));
            rest.after(step).hindered_by(Some(Gap::into(gap)))
        }
    }
}

fn titles(policies: &[(crate::graph::index::PlacedManifest, crate::text::Span)]) -> String {
    let all = Vec::from_iter(policies.iter().take(POLICIES_SHOWN).map(|(policy, _)| policy.title()));
    all.join(" or ")
}
