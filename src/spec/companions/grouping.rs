//! Puts a component's routes into as few objects as can hold them, and names those.
//!
//! Objects are numbered in the order in which their first routes are written, so a route that is added at the end
//! takes no name from an earlier one.

use std::hash::Hash;

use compact_str::format_compact;
use foldhash::{HashMap, HashSet};

use super::shared_hosts::SharedHosts;
use crate::ir::{Component, Pairs, Route, RouteObject};
use crate::platform::gateways::writing::Writing;
use crate::text::Span;
use crate::text::yaml::Text;

type IndexMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;

/// The hosts, and the rules, that an HTTPRoute can hold.
const HTTP_ROUTE_LIMIT: usize = 16;

/// One item of `route`.
pub(super) struct WrittenRoute {
    pub span: Span,
    /// With one route for each host.
    pub object: RouteObject,
    /// Equal for two whose `handling` can be that of one object.
    pub likeness: String,
}

pub(super) fn objects(
    component: &Component,
    written: Vec<WrittenRoute>,
    shared: &SharedHosts,
) -> Vec<RouteObject> {
    if matches!(&written[..], [only] if only.object.routes.len() == 1) && shared.is_empty() {
        return written.into_iter().map(|only| only.object).collect();
    }
    let mut groups: IndexMap<_, (&RouteObject, IndexMap<&str, Vec<&Route>>)> = IndexMap::default();
    // Where each host is first written in each group.
    let mut positions: HashMap<(usize, &str), usize> = HashMap::default();
    for WrittenRoute { object, likeness, .. } in &written {
        let (names, maps) =
            ((&object.gateway.name.value, &object.name.value), [&object.annotations, &object.labels]);
        let entry = groups.entry((
            names,
            maps.map(sorted),
            likeness,
            object.speaks.protocol,
            object.speaks.is_encrypted,
        ));
        let group = entry.index();
        let (_, by_host) = entry.or_insert_with(|| (object, IndexMap::default()));
        for route in &object.routes {
            let next = positions.len();
            positions.entry((group, &route.host.value)).or_insert(next);
            by_host.entry(&route.host.value).or_default().push(route);
        }
    }
    let (mut objects, mut overflow) = (Vec::new(), Vec::new());
    for (group, (first, by_host)) in groups.into_values().enumerate() {
        let like = RouteObject { routes: Vec::new(), ..first.clone() };
        let mut add = |mut pieces: std::vec::IntoIter<RouteObject>| {
            objects.extend(
                pieces
                    .next()
                    .map(|object| (positions[&(group, object.routes[0].host.value.as_str())], object)),
            );
            overflow.extend(pieces);
        };
        if first.gateway.class().is_some() {
            add(ingresses(component, &like, by_host.into_values().flatten(), shared).into_iter());
            continue;
        }
        for hosts in with_the_same_rules(by_host.into_values()) {
            add(Vec::from_iter(within_limits(&hosts).map(|routes| RouteObject { routes, ..like.clone() }))
                .into_iter());
        }
    }
    objects.sort_by_key(|(position, _)| *position);
    let mut objects = Vec::from_iter(objects.into_iter().map(|(_, object)| object).chain(overflow));
    number_namesakes(&mut objects);
    // The first of the holder's own Ingresses asks for the certificate.
    let mut held = HashSet::default();
    for shared in objects.iter_mut().filter_map(|object| object.shared_host.as_mut()) {
        shared.is_holder &= held.insert(shared.name.clone());
    }
    objects
}

fn sorted(pairs: &Pairs) -> Vec<(&str, Option<&str>)> {
    let mut pairs =
        Vec::from_iter(pairs.entries().iter().map(|entry| (entry.key.as_str(), entry.value.text())));
    pairs.sort_unstable();
    pairs
}

fn parted<'r, K: Eq + Hash>(
    routes: impl Iterator<Item = &'r Route>,
    key: impl Fn(&'r Route) -> K,
) -> impl Iterator<Item = Vec<&'r Route>> {
    let mut parts = IndexMap::<K, Vec<&Route>>::default();
    routes.for_each(|route| parts.entry(key(route)).or_default().push(route));
    parts.into_values()
}

/// One Ingress, unless a host is shared with others or the controller needs more.
fn ingresses<'r>(
    component: &Component,
    like: &RouteObject,
    routes: impl Iterator<Item = &'r Route>,
    shared: &SharedHosts,
) -> Vec<RouteObject> {
    let writing = Writing::of(like.controller);
    let namespace = component.namespace.as_ref().map_or("", |namespace| &namespace.value);
    let find = |route: &Route| shared.find(like, namespace, &component.name.value, &route.host.value);
    let stands_alone =
        |route: &Route| writing.has_one_host || route.takes_any_host() || find(route).is_some();
    let mut objects = Vec::new();
    for routes in parted(routes, |route| stands_alone(route).then_some(&route.host.value)) {
        let like = RouteObject { shared_host: find(routes[0]).map(Box::new), ..like.clone() };
        let ranks = parted(routes.into_iter(), |route| (writing.rank)(&like, route));
        objects.extend(
            ranks.map(|routes| RouteObject { routes: routes.into_iter().cloned().collect(), ..like.clone() }),
        );
    }
    objects
}

/// An HTTPRoute matches each of its hosts with each of its rules, so only hosts with the same rules can share one.
/// Takes the routes of each host, and gives those of a later host in the order of the first that it joins.
fn with_the_same_rules<'r>(
    hosts: impl Iterator<Item = Vec<&'r Route>>,
) -> impl Iterator<Item = Vec<Vec<&'r Route>>> {
    let rule = |route: &&'r Route| (route.path.value.as_str(), route.is_exact, route.port.value);
    let mut sets: IndexMap<(Vec<_>, bool), Vec<Vec<&Route>>> = IndexMap::default();
    for mut routes in hosts {
        let mut rules = Vec::from_iter(routes.iter().map(rule));
        rules.sort_unstable();
        let set = sets.entry((rules, routes[0].takes_any_host())).or_default();
        if let Some(first) = set.first() {
            let order: HashMap<_, usize> = first.iter().map(rule).zip(0..).collect();
            routes.sort_by_key(|route| order[&rule(route)]);
        }
        set.push(routes);
    }
    sets.into_values()
}

/// Cuts hosts that have the same rules into pieces that an HTTPRoute can hold.
fn within_limits<'h>(hosts: &'h [Vec<&Route>]) -> impl Iterator<Item = Vec<Route>> + 'h {
    hosts.chunks(HTTP_ROUTE_LIMIT).flat_map(|hosts| {
        (0..hosts[0].len()).step_by(HTTP_ROUTE_LIMIT).map(move |first_rule| {
            let routes = hosts.iter().flat_map(|routes| routes[first_rule..].iter().take(HTTP_ROUTE_LIMIT));
            routes.map(|&route| route.clone()).collect()
        })
    })
}

/// Adds `-2`, `-3` and so on to the further objects that have one gateway and name.
fn number_namesakes(objects: &mut [RouteObject]) {
    let mut counts: HashMap<(Text, Text), usize> = HashMap::default();
    for object in objects {
        let count = counts.entry((object.gateway.name.value.clone(), object.name.value.clone())).or_default();
        *count += 1;
        if *count > 1 {
            object.name.value = format_compact!("{}-{count}", object.name.value);
        }
    }
}
