//! Spells out a route: each match of each rule, followed through includes and splits to where its requests end.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use compact_str::format_compact;

use super::gap::Gap;
use super::index::{Mark, PerObject, PlacedManifest};
use super::links::LinkId;
use super::objects::Objects;
use super::steering;
use crate::kube::kinds::{
    self, Action, Backend, Destination, Match, Path, Redirect, RouteName, RouteRule, Tls, Traffic, Written,
};
use crate::text::Span;
use crate::text::limits::NESTING;

/// What following one include or split costs beside one look-up. A chain of them can double at each step.
const STEPS_TO_HAND_ON: usize = 200;

/// A place that a request passes.
#[derive(Clone, Copy)]
pub struct Stop<'a> {
    pub object: PlacedManifest<'a>,
    pub span: Span,
}

/// The requests of one match, and what becomes of them.
pub struct Branch<'a> {
    /// The route's own rule, which may have handed the requests on.
    pub rule: &'a RouteRule,
    /// That rule's among those of the route.
    pub position: usize,
    pub matched: Cow<'a, Match>,
    pub tls: Tls,
    /// The rule, and then that of each route that it includes.
    pub stops: Vec<Stop<'a>>,
    /// Empty if no backend gets a share.
    pub legs: Arc<[Leg<'a>]>,
}

impl<'a> Branch<'a> {
    /// The legs that get requests while no Rollout runs.
    pub fn usual_legs(&self) -> impl Iterator<Item = &Leg<'a>> {
        self.legs.iter().filter(|leg| leg.weight > 0.0)
    }
}

/// One share of a branch's requests.
#[derive(Clone)]
pub struct Leg<'a> {
    /// 0 for a Service that gets requests only while a Rollout runs.
    pub weight: f64,
    /// The splits on the way.
    pub stops: Vec<Stop<'a>>,
    pub end: End<'a>,
}

#[derive(Clone)]
pub enum End<'a> {
    Service(LinkId),
    Redirect(&'a Redirect),
    /// The gateway answers with this status.
    Response(&'a str),
    Unknown(Gap),
}

pub(super) struct Spelling<'s, 'a> {
    pub objects: &'s Objects<'a>,
    pub links_of: &'s PerObject<Range<usize>>,
}

impl<'a> Spelling<'_, 'a> {
    pub fn branches(&self, route: PlacedManifest<'a>) -> Vec<Branch<'a>> {
        let mut branches = Vec::new();
        for (position, rule) in rules_of(route).iter().enumerate() {
            let all = Branch {
                rule,
                position,
                matched: Cow::default(),
                tls: rule.tls,
                stops: Vec::new(),
                legs: Arc::new([]),
            };
            self.add(&all, route, rule, &mut branches);
        }
        branches
    }

    /// Adds what `rule` of `route` makes of the requests of `outer`.
    fn add(
        &self,
        outer: &Branch<'a>,
        route: PlacedManifest<'a>,
        rule: &'a RouteRule,
        branches: &mut Vec<Branch<'a>>,
    ) {
        let stops = [&outer.stops[..], &[Stop { object: route, span: rule.span }]].concat();
        let only = |end| vec![Leg { weight: 1.0, stops: Vec::new(), end }];
        let (legs, included) = match &rule.action {
            Action::Forward(backends) => (self.legs(route, backends, &stops), Vec::new()),
            Action::Redirect(redirect) => (only(End::Redirect(redirect)), Vec::new()),
            Action::Respond(status) => (only(End::Response(status)), Vec::new()),
            Action::Include(name) => self
                .named(route, name, &stops)
                .map_or_else(|gap| (only(End::Unknown(gap)), Vec::new()), |found| (Vec::new(), found)),
        };
        let legs = Arc::<[Leg]>::from(legs);
        for own in &rule.matches {
            let branch = Branch {
                rule: outer.rule,
                position: outer.position,
                matched: if outer.stops.is_empty() {
                    Cow::Borrowed(own)
                } else {
                    Cow::Owned(within(&outer.matched, own, route))
                },
                tls: if rule.tls == Tls::OfListener { outer.tls } else { rule.tls },
                stops: stops.clone(),
                legs: Arc::clone(&legs),
            };
            for &child in &included {
                let is_alike =
                    |inner: &&RouteRule| (inner.traffic == Traffic::Http) == (rule.traffic == Traffic::Http);
                for inner in rules_of(child).iter().filter(is_alike) {
                    if self.objects.steps.take(STEPS_TO_HAND_ON * inner.matches.len()) {
                        self.add(&branch, child, inner, branches);
                    }
                }
            }
            if included.is_empty() {
                branches.push(branch);
            }
        }
    }

    fn legs(&self, route: PlacedManifest<'a>, backends: &'a [Backend], stops: &[Stop<'a>]) -> Vec<Leg<'a>> {
        let mut legs = Vec::new();
        for backend in backends {
            let leg = |end| Leg { weight: backend.weight.into(), stops: Vec::new(), end };
            match &backend.to {
                Destination::Service(position) => {
                    let name = route.object.references[*position].name().map_or("", |name| &name.text);
                    if backend.weight > 0
                        || self.objects.is_weighted_by_rollout(route.build, route.namespace(), name)
                    {
                        legs.push(leg(End::Service(LinkId(self.links_of[route.id].start + position))));
                    }
                    let canaries = self.objects.canaries(self.links_of, route, name).into_iter();
                    legs.extend(canaries.map(|link| Leg { weight: 0.0, ..leg(End::Service(link)) }));
                }
                _ if backend.weight == 0 => {}
                Destination::Other(name) => legs.extend(self.ends_of_other(route, name).into_iter().map(leg)),
                Destination::Split(name) => match self.named(route, name, stops) {
                    Ok(splits) => {
                        let mut inner =
                            Vec::from_iter(splits.into_iter().flat_map(|split| self.split(split, stops)));
                        let sum: f64 = inner.iter().map(|leg| leg.weight).sum();
                        if backends.len() > 1 && sum > 0.0 {
                            inner.iter_mut().for_each(|leg| leg.weight *= f64::from(backend.weight) / sum);
                        }
                        legs.extend(inner);
                    }
                    Err(gap) => legs.push(leg(End::Unknown(gap))),
                },
            }
        }
        legs
    }

    /// Where a backend leads that is no Service. If a Rollout writes it, that is to its Services, in shares that change.
    fn ends_of_other(&self, route: PlacedManifest<'a>, name: &Written) -> Vec<End<'a>> {
        let rollouts = self.objects.writing_actions(route.build, route.body);
        let gap = match rollouts.first() {
            Some(rollout) => Gap::Steered(rollout.title().into()),
            None => Gap::NotAService(name.text.clone()),
        };
        let links = rollouts.iter().flat_map(|&rollout| steering::services_of(self.links_of, rollout));
        links.map(|(link, _)| End::Service(link)).chain([End::Unknown(gap)]).collect()
    }

    fn split(&self, split: PlacedManifest<'a>, before: &[Stop<'a>]) -> Vec<Leg<'a>> {
        let stop = Stop { object: split, span: split.object.origin.name_span };
        let mut legs = match rules_of(split) {
            [RouteRule { action: Action::Forward(backends), .. }]
                if self.objects.steps.take(STEPS_TO_HAND_ON * backends.len()) =>
            {
                self.legs(split, backends, &[before, &[stop]].concat())
            }
            _ => Vec::new(),
        };
        legs.iter_mut().for_each(|leg| leg.stops.insert(0, stop));
        legs
    }

    /// The routes that `from` hands requests on to, which have passed `stops` so far.
    fn named(
        &self,
        from: PlacedManifest<'a>,
        name: &RouteName,
        stops: &[Stop],
    ) -> Result<Vec<PlacedManifest<'a>>, Gap> {
        let kinds = [&kinds::HTTP_PROXY, &kinds::VIRTUAL_SERVICE, &kinds::TRAEFIK_SERVICE];
        let namespace = name.namespace.as_ref().map_or(from.object.namespace(), |stated| &stated.text);
        let found = kinds.into_iter().filter(|kind| kind.name == name.kind);
        let found =
            Vec::from_iter(found.flat_map(|kind| {
                self.objects.shared(kind, from.build, namespace, Mark::Name(&name.name.text))
            }));
        if found.is_empty() {
            Err(Gap::NotSeen(format_compact!("{} {}", name.kind, name.name.text)))
        } else if stops.len() > NESTING
            || found.iter().any(|next| stops.iter().any(|stop| stop.object.id == next.id))
        {
            Err(Gap::Circle)
        } else {
            Ok(found)
        }
    }
}

fn rules_of(route: PlacedManifest<'_>) -> &[RouteRule] {
    route.body.route.as_ref().map_or(&[], |route| &route.rules)
}

/// Contour puts an include's prefix before each path of the included route. In Istio, the inner path is whole.
fn within(outer: &Match, inner: &Match, included: PlacedManifest) -> Match {
    let path = match (&outer.path, &inner.path) {
        (Some(prefix), Some(own)) if included.object.is(&kinds::HTTP_PROXY) => {
            let text = format_compact!("{}{}", prefix.written.text.trim_end_matches('/'), own.written.text);
            Some(Path { written: Written { text, span: own.written.span }, kind: own.kind })
        }
        (outer, inner) => inner.clone().or(outer.clone()),
    };
    Match { path, conditions: [&outer.conditions[..], &inner.conditions].concat(), ..outer.clone() }
}
