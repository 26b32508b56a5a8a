//! A call from outside: the gateways that may take it, and why one does not.

use indexmap::{IndexMap, IndexSet};

use super::listeners::{self, Owned};
use super::matching::{self, Fit, Matcher, entry_points, scheme_of_entry_point};
use super::outcome::{Doubt, Step, Trace, Verdict};
use super::precedence;
use super::routing::{NEAR_SHOWN, step_of};
use super::tracer::InCluster;
use crate::graph::attachment::{class_of, namespace_of};
use crate::graph::gap::Hop;
use crate::graph::routes::Entrance;
use crate::kube;
use crate::kube::kinds::{self, Traffic, ViaKind};
use crate::platform::gateways::Dialect;
use crate::text::quoted;

/// What the routes that compete for a call have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
struct GatewayKey<'e> {
    /// Istio's Gateways and Contour's proxies are apart from others of the same name.
    family: &'static str,
    /// `infra/edge`, or a class. Empty for the cluster's default.
    name: String,
    /// Traefik's. Empty for all.
    entry_point: &'e str,
}

/// The entrances of one gateway whose host may be the call's.
struct Gateway<'e, 'a> {
    key: GatewayKey<'e>,
    entrances: Vec<&'e Entrance<'e, 'a>>,
}

fn name_of(entrance: &Entrance) -> String {
    let (route, attachment) = (entrance.route.placed, entrance.attachment);
    match (attachment.via.kind, &attachment.gateways[..]) {
        (ViaKind::IngressClass, [class]) => class.object.name().into(),
        (ViaKind::IngressClass | ViaKind::EntryPoint | ViaKind::Router, _) => {
            class_of(route, &attachment.via).into()
        }
        _ if attachment.via.name.is_empty() => String::new(),
        _ => kube::id(namespace_of(route, &attachment.via), &attachment.via.name),
    }
}

/// Whether `--via` means the gateway of this entrance.
pub fn is_via(entrance: &Entrance, via: &str) -> bool {
    let name = name_of(entrance);
    name == via || name.rsplit('/').next() == Some(via) || entry_points(entrance).contains(&via)
}

/// The names that `--via` takes for it.
pub fn via_names(entrance: &Entrance) -> Vec<String> {
    let names = entry_points(entrance).into_iter().map(str::to_owned).chain([name_of(entrance)]);
    names.filter(|name| !name.is_empty()).collect()
}

impl<'t, 'a> InCluster<'t, 'a> {
    /// One trace for each gateway that takes the call or has a route for its host. Failing those, and second, one for
    /// each that has routes for any host.
    pub(super) fn through_gateways(&self) -> (Vec<Trace>, Vec<Trace>) {
        let (mut meant, mut others) = (Vec::new(), Vec::new());
        for gateway in self.gateways() {
            let names_host = gateway.entrances.iter().any(|entrance| entrance.stated_host.is_some());
            let (entrance, mut trace, is_taken) = self.through_gateway(&gateway);
            trace.via = entrance.attachment.gateway_name(entrance.route.placed);
            if is_taken || names_host { meant.push(trace) } else { others.push(trace) }
        }
        (meant, others)
    }

    fn gateways(&self) -> Vec<Gateway<'t, 'a>> {
        let mut all: IndexMap<GatewayKey, Vec<&Entrance>> = IndexMap::new();
        let mut on_all_points = Vec::new();
        let is_asked_for = |entrance: &&Entrance| self.via.is_none_or(|via| is_via(entrance, via));
        for entrance in self.entrances().filter(|entrance| !entrance.is_mesh()).filter(is_asked_for) {
            let route = entrance.route.placed;
            let is_apart = route.is(&kinds::VIRTUAL_SERVICE) || route.is(&kinds::HTTP_PROXY);
            let family = match entrance.attachment.via.kind {
                _ if is_apart => route.kind.name,
                ViaKind::Gateway | ViaKind::ListenerSet => kinds::GATEWAY.name,
                _ => kinds::INGRESS.name,
            };
            let key = GatewayKey { family, name: name_of(entrance), entry_point: "" };
            let mut points = entry_points(entrance);
            if points.is_empty() {
                on_all_points.push((key, entrance));
                continue;
            }
            if self.via.is_some_and(|via| points.contains(&via)) {
                points.retain(|point| Some(*point) == self.via);
            }
            // The route is a near miss on the other scheme's entry point, if it has no better one.
            if points.iter().any(|point| self.may_enter_at(point)) {
                points.retain(|point| self.may_enter_at(point));
            }
            for entry_point in points {
                all.entry(GatewayKey { entry_point, ..key.clone() }).or_default().push(entrance);
            }
        }
        let points = Vec::from_iter(all.keys().filter(|key| self.may_enter_at(key.entry_point)).cloned());
        for (key, entrance) in on_all_points {
            let own = Vec::from_iter(
                points.iter().filter(|point| point.name == key.name && point.family == key.family).cloned(),
            );
            for key in if own.is_empty() { vec![key] } else { own } {
                all.entry(key).or_default().push(entrance);
            }
        }
        let entered = IndexSet::<String>::from_iter(
            all.keys().filter(|key| self.may_enter_at(key.entry_point)).map(|key| key.name.clone()),
        );
        all.retain(|key, _| self.may_enter_at(key.entry_point) || !entered.contains(&key.name));
        all.into_iter().map(|(key, entrances)| Gateway { key, entrances }).collect()
    }

    fn may_enter_at(&self, entry_point: &str) -> bool {
        scheme_of_entry_point(entry_point).is_none_or(|scheme| Some(scheme) == self.call.scheme)
    }

    /// With the entrance that names the gateway, and whether some rule or listener takes the call.
    fn through_gateway(&self, gateway: &Gateway<'t, 'a>) -> (&'t Entrance<'t, 'a>, Trace, bool) {
        let (call, first) = (self.call, gateway.entrances[0]);
        let dialects = super::dialects::of(first, self.may_be_strict);
        let of_routes = gateway.entrances.iter().flat_map(|entrance| {
            let sets = entrance.listeners.iter().map(|taker| taker.owner);
            entrance.attachment.gateways.iter().copied().chain(sets)
        });
        let owners = IndexMap::<_, _>::from_iter(of_routes.map(|owner| (owner.id, owner)));
        let all = Owned::all_of(&self.own(&Vec::from_iter(owners.into_values())));
        let taking = listeners::taking(self.graph, &all, call, dialects[0]);
        if let Some(own) = taking.first().filter(|own| own.listener.redirects_to_https) {
            let trace = Trace::ending(Verdict::Redirected(call.over_https())).after([own.step()]);
            return (first, trace.doubting(own.fit(call).doubt()), true);
        }

        let taken_by = IndexSet::<_>::from_iter(taking.iter().map(|own| std::ptr::from_ref(own.listener)));
        let taker_of = |entrance: &'t Entrance<'t, 'a>| {
            entrance
                .listeners
                .iter()
                .copied()
                .find(|taker| taken_by.contains(&std::ptr::from_ref(taker.listener)))
        };
        let is_served = |entrance: &&'t Entrance<'t, 'a>| {
            entrance.is_open
                && self.may_enter_at(gateway.key.entry_point)
                && (entrance.listeners.is_empty() || taker_of(entrance).is_some())
        };
        let (served, unserved): (Vec<_>, Vec<_>) = gateway.entrances.iter().copied().partition(is_served);
        if let Some(trace) = self.with_two_roots(&served) {
            return (first, trace, true);
        }
        let Some((entrance, mut trace)) = self.route(&served, &dialects) else {
            return (first, self.missed(gateway, &served, &unserved, &all, &taking, dialects[0]), false);
        };
        let missed = unserved.iter().filter(|other| matches!(other.attachment.hop, Hop::Broken(_)));
        trace.near.extend(missed.take(NEAR_SHOWN).map(|other| step_of(other, ", but it is not attached")));

        let trace = match (taker_of(entrance), &entrance.attachment.hop) {
            (Some(taker), _) => {
                let own = Owned { owner: taker.owner, listener: taker.listener };
                let above = entrance.attachment.gateways.first().filter(|_| !taker.owner.is(&kinds::GATEWAY));
                let above = above.filter(|gateway| gateway.is(&kinds::GATEWAY));
                let doubt = taker.doubt.clone().map(Doubt::Gap).or_else(|| taking[0].fit(call).doubt());
                // Builds that are alternatives to each other may well share a gateway. Stages do not.
                let is_of_other_stage = !self.has(&taker.owner)
                    && taker.owner.build.membership.group == entrance.route.placed.build.membership.group;
                let doubt = doubt.or(is_of_other_stage.then(|| Doubt::Elsewhere(taker.owner.title())));
                trace
                    .after([own.step()])
                    .after(above.map(|&gateway| Step::new(gateway, gateway.name_span(), "")))
                    .doubting(doubt)
            }
            (None, Hop::Unknown(gap)) => trace.hindered_by(Some(gap.clone().into())),
            (None, _) => {
                let class = self.own(&entrance.attachment.gateways).into_iter().next();
                trace.after(class.map(|class| {
                    Step::new(
                        class,
                        class.name_span(),
                        entrance.attachment.class.controller.map_or("", |controller| controller.title),
                    )
                }))
            }
        };
        // A chart's route for this very host would come before one for many hosts.
        let is_for_many = entrance.host.is_none_or(|host| host.text.starts_with('*'));
        let is_first_doubt = !matches!(trace.verdict, Verdict::Unknown(_));
        let unseen = self.unseen().filter(|doubt| is_first_doubt || matches!(doubt, Doubt::Unseen(Some(_))));
        let may_lose = is_for_many && entrance.branch.rule.traffic == Traffic::Http;
        (entrance, trace.doubting(unseen.filter(|_| may_lose)), true)
    }

    /// Contour drops every root that shares its host with another.
    fn with_two_roots(&self, served: &[&Entrance]) -> Option<Trace> {
        let is_root = |one: &&&Entrance| {
            one.route.placed.is(&kinds::HTTP_PROXY)
                && one.host.is_some_and(|host| host.text == self.call.host)
        };
        let first = served.iter().find(is_root)?;
        let mut others =
            served.iter().filter(is_root).filter(|other| other.route.placed.id != first.route.placed.id);
        others.find_map(|other| {
            Some(
                Trace::stopped_by(self.findings.conflict_of(other.route.placed)?).after([step_of(other, "")]),
            )
        })
    }

    /// Why no rule of the gateway takes the call.
    fn missed(
        &self,
        gateway: &Gateway<'t, 'a>,
        served: &[&'t Entrance<'t, 'a>],
        unserved: &[&'t Entrance<'t, 'a>],
        all: &[Owned],
        taking: &[Owned],
        dialect: Dialect,
    ) -> Trace {
        let (call, listener) = (self.call, taking.first().map(Owned::step));
        let refused = precedence::choose(self.graph, unserved, call, dialect).contenders;
        let finding = refused.iter().find_map(|one| match &one.entrance.attachment.hop {
            Hop::Broken(finding) => Some((finding, step_of(one.entrance, ""))),
            _ => None,
        });
        if let Some((finding, step)) = finding {
            return Trace::stopped_by(finding).after(listener.into_iter().chain([step]));
        }
        if taking.is_empty() && !all.is_empty() {
            let (name, host) = (&gateway.key.name, quoted(&call.host));
            let reason = format!("the gateway {name} has no listener for {host} with {}", call.transport());
            let near = all.iter().take(NEAR_SHOWN).map(Owned::step).collect();
            let uncertain = all.iter().find(|own| own.owner.is_uncertain());
            let doubt = uncertain.map(|own| Doubt::unevaluated(own.owner));
            return Trace { near, ..Trace::ending(Verdict::Stops(reason)) }.doubting(doubt);
        }

        let matcher = Matcher { call, dialect, are_paths_patterns: false };
        let elsewhere = if gateway.key.entry_point.is_empty() { "listener" } else { "entry point" };
        let remark = |entrance: &Entrance| {
            let host = entrance.host.map(|host| host.text.as_str());
            if matcher.transport(entrance) == Fit::No {
                format!(", but not for {}", call.transport())
            } else if matching::host(host, &call.host, dialect.has_narrow_wildcards()) == Fit::No {
                ", where `*` stands for one label".into()
            } else {
                String::new()
            }
        };
        let shared_start = |entrance: &&Entrance| {
            let path = entrance.path().unwrap_or_default().bytes().zip(call.path.bytes());
            std::cmp::Reverse(path.take_while(|(own, asked)| own.eq_ignore_ascii_case(asked)).count())
        };
        let mut served = served.to_vec();
        served.sort_by_key(shared_start);
        let near = refused.iter().map(|one| step_of(one.entrance, &format!(", but on another {elsewhere}")));
        let near =
            IndexSet::<Step>::from_iter(near.chain(served.iter().map(|one| step_of(one, &remark(one)))));
        let asked = match call.scheme {
            Some(_) => format!("{} {call}", call.method),
            None => call.to_string(),
        };
        let uncertain =
            gateway.entrances.iter().map(|one| one.route.placed).find(|route| route.is_uncertain());
        let doubt = uncertain.map(|route| Doubt::unevaluated(route));
        Trace {
            near: near.into_iter().take(NEAR_SHOWN).collect(),
            ..Trace::ending(Verdict::Stops(format!("no rule takes {asked}")))
        }
        .after(listener)
        .doubting(doubt.or_else(|| self.unseen()))
    }
}
