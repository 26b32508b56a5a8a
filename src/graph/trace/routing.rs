//! From the branches that may take a call to where the chosen one ends.

use indexmap::IndexSet;

use super::matching::Fit;
use super::outcome::{Doubt, Step, Trace, Verdict};
use super::precedence::{self, Choice, Contender};
use super::tracer::InCluster;
use crate::graph::branches::{End, Leg};
use crate::graph::gap::Gap;
use crate::graph::routes::Entrance;
use crate::kube::kinds::{Condition, PathKind};
use crate::platform::gateways::Dialect;
use crate::platform::gateways::filters::Effect;

/// Rivals and near misses that a trace lists.
pub const NEAR_SHOWN: usize = 8;

/// `shop.example.com/api (exact) if method GET`.
pub fn address(entrance: &Entrance) -> String {
    let matched = &entrance.branch.matched;
    if matched.is_fallback {
        return "default backend".into();
    }
    let kind = match matched.path.as_ref().map(|path| path.kind) {
        Some(PathKind::Exact) => " (exact)",
        Some(PathKind::Regex) => " (pattern)",
        _ => "",
    };
    let conditions = Vec::from_iter(matched.conditions.iter().map(Condition::to_string)).join(" and ");
    let word = if conditions.is_empty() { "" } else { " if " };
    let host = entrance.host.map_or("*", |host| &host.text);
    format!("{host}{}{kind}{word}{conditions}", entrance.path().unwrap_or_default())
}

/// The rule of an entrance, with a remark after its address.
pub fn step_of(entrance: &Entrance, remark: &str) -> Step {
    Step::new(entrance.route.placed, entrance.branch.rule.span, format!("{}{remark}", address(entrance)))
}

impl<'a> InCluster<'_, 'a> {
    /// The likeliest entrance, and the trace from its rule on. `None` if none takes the call.
    pub(super) fn route<'e>(
        &self,
        entrances: &[&'e Entrance<'e, 'a>],
        dialects: &[Dialect],
    ) -> Option<(&'e Entrance<'e, 'a>, Trace)> {
        let clean = Some(self.call.with_clean_path()).filter(|clean| clean.path != self.call.path);
        let calls = clean.iter().chain([self.call]);
        let choose = |call| {
            dialects.iter().map(move |&dialect| precedence::choose(self.graph, entrances, call, dialect))
        };
        let choices = Vec::from_iter(calls.flat_map(choose));
        let contenders = || choices.iter().flat_map(|choice| &choice.contenders);
        let first = contenders().next()?;
        let ends = self.ends(first);
        let rivals = Vec::from_iter(contenders().filter(|other| self.ends(other) != ends));
        let is_sure = |choice: &Choice| choice.contenders.iter().any(|one| one.fit == Fit::Yes);

        let mut trace = self.through(first);
        if let ([Dialect::Traefik { .. }, ..], Verdict::Stops(reason)) = (dialects, &trace.verdict)
            && choices[0].has_runner_up
        {
            trace.verdict = Verdict::Unknown(Doubt::RuleDropped(reason.clone()));
        }
        if rivals.is_empty() && choices.iter().all(is_sure) {
            return Some((first.entrance, trace));
        }
        let title = |one: &Contender| one.entrance.route.placed.title();
        let tied = choices[0].contenders.iter().find(|other| self.ends(other) != ends);
        let doubt = contenders().find_map(|one| one.fit.doubt());
        let doubt = doubt.or(tied.map(|other| Doubt::Tie(title(first), title(other))));
        let conflict = |other: &Contender| self.findings.conflict_of(other.entrance.route.placed);
        trace.findings.extend(tied.and_then(|other| conflict(other).or(conflict(first))).cloned());
        let others = rivals.iter().filter(|other| !std::ptr::eq(other.entrance, first.entrance));
        let others = IndexSet::<Step>::from_iter(others.map(|other| step_of(other.entrance, "")));
        trace.near.extend(others.into_iter().take(NEAR_SHOWN));
        Some((first.entrance, trace.doubting(doubt.or(Some(Doubt::Controllers)))))
    }

    /// The same for two contenders if it does not matter which gets the call.
    fn ends(&self, contender: &Contender) -> Vec<String> {
        let branch = contender.entrance.branch;
        let end = |leg: &Leg| match &leg.end {
            End::Service(link) => {
                let link = self.graph.link(*link);
                let port = link.reference.port.as_ref().map(|port| &port.key);
                format!("{} {port:?} {} {}", link.service_name(), link.lacks_grant, leg.weight)
            }
            End::Redirect(redirect) => self.call.redirected(redirect, &branch.matched),
            End::Response(status) => (*status).into(),
            End::Unknown(gap) => gap.to_string(),
        };
        let filter = filter_of(contender.entrance).map(|doubt| doubt.to_string());
        contender
            .location
            .clone()
            .map_or_else(|| branch.usual_legs().map(end).chain(filter).collect(), |url| vec![url])
    }

    fn through(&self, contender: &Contender<'_, 'a>) -> Trace {
        let (entrance, branch) = (contender.entrance, contender.entrance.branch);
        let trace = match contender.location.clone() {
            Some(url) => Trace::ending(Verdict::Redirected(url)),
            None => self.shared_out(entrance).hindered_by(filter_of(entrance)),
        };
        let remark = if matches!(trace.verdict, Verdict::Redirected(_)) { ", a redirect" } else { "" };
        let included = branch.stops[1..].iter().map(|stop| Step::new(stop.object, stop.span, "included"));
        let uncertain = branch.stops.iter().map(|stop| stop.object).find(|route| route.is_uncertain());
        trace
            .after([step_of(entrance, remark)].into_iter().chain(included))
            .doubting(uncertain.map(Doubt::unevaluated))
    }

    fn shared_out(&self, entrance: &Entrance<'_, 'a>) -> Trace {
        let (title, legs) = (entrance.route.placed.title(), &entrance.branch.legs);
        let total: f64 = legs.iter().map(|leg| leg.weight).sum();
        let is_steered = legs.iter().any(|leg| matches!(leg.end, End::Unknown(Gap::Steered(_))));
        let (mut all, mut verdicts) = (Trace::default(), Vec::new());
        for leg in legs.iter() {
            let mut trace = match &leg.end {
                End::Service(link) if entrance.is_mesh() => self.along(self.graph.link(*link)),
                End::Service(link) => self
                    .called_by(self.judge().gateway_pods(entrance.route.placed, entrance.attachment))
                    .along(self.graph.link(*link)),
                End::Redirect(redirect) => Trace::ending(Verdict::Redirected(
                    self.call.redirected(redirect, &entrance.branch.matched),
                )),
                End::Response(status) => {
                    Trace::ending(Verdict::Stops(format!("{title} answers with status {status} by itself")))
                }
                End::Unknown(gap) => Trace::unknown(gap.clone()),
            };
            trace.backends.iter_mut().for_each(|backend| backend.weight = leg.weight);
            if let Some(step) = trace.steps.first_mut().filter(|_| legs.len() > 1 && !is_steered) {
                step.note = if leg.weight > 0.0 {
                    format!("{:.0}%: {}", 100.0 * leg.weight / total, step.note)
                } else {
                    format!("during a rollout: {}", step.note)
                };
            }
            all.steps.extend(leg.stops.iter().map(|stop| Step::new(stop.object, stop.span, "shares it out")));
            all.steps.extend(trace.steps);
            all.findings.extend(trace.findings);
            if leg.weight > 0.0 {
                all.backends.extend(trace.backends);
                verdicts.push(trace.verdict);
            }
        }
        let first = |name| verdicts.iter().find(|verdict| verdict.name() == name);
        all.verdict = match (first("stops"), first("unknown").or(verdicts.first())) {
            (_, None) => Verdict::Stops(format!("the rule of {title} has no backend that gets a share")),
            (Some(Verdict::Stops(reason)), _) if verdicts.iter().any(|other| other.name() != "stops") => {
                Verdict::Unknown(Doubt::Share(reason.clone()))
            }
            (_, Some(verdict)) => verdict.clone(),
        };
        all
    }
}

/// Even one that keeps nobody out may answer a request by itself.
fn filter_of(entrance: &Entrance) -> Option<Doubt> {
    const MATCHER: &str = "traefik.ingress.kubernetes.io/router.pathmatcher";
    let filters = entrance.filters();
    let may_answer =
        || filters.all.iter().filter(|filter| !matches!(filter.effect, Effect::Passes | Effect::Rewrites));
    let first = may_answer().find(|filter| filter.keeps_out()).or(may_answer().next());
    let matcher = entrance.route.placed.annotation(MATCHER).map(|_| MATCHER.into());
    first.map(|filter| filter.name.clone()).or(matcher).map(Doubt::Filter)
}
