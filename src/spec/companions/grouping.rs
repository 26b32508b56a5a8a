//! Puts a component's routes into as few Ingresses or HTTPRoutes as can hold them, and names those.
//!
//! Objects are numbered in the order in which their first routes are written, so a route that is added at the end
//! takes no name from an earlier one.

use std::sync::Arc;

use compact_str::format_compact;
use foldhash::HashMap;

use crate::ir::{Gateway, GatewayKind, Pairs, Route, RouteObject, Spanned};
use crate::text::Span;
use crate::text::yaml::Text;

type IndexMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;

/// The hosts, and the rules, that an HTTPRoute can hold.
const HTTP_ROUTE_LIMIT: usize = 16;

/// One item of `route`.
pub(super) struct WrittenRoute {
    pub span: Span,
    pub name: Option<Spanned<Text>>,
    pub gateway: Arc<Gateway>,
    pub annotations: Pairs,
    pub labels: Pairs,
    /// One for each host.
    pub routes: Vec<Route>,
}

pub fn objects(service: &str, mut written: Vec<WrittenRoute>) -> Vec<RouteObject> {
    if let [only] = written.as_mut_slice()
        && only.routes.len() == 1
    {
        let routes = std::mem::take(&mut only.routes);
        return vec![object(service, only, routes)];
    }
    let mut groups: IndexMap<_, (&WrittenRoute, IndexMap<&str, Vec<&Route>>)> = IndexMap::default();
    // Where each host is first written in each group.
    let mut positions: HashMap<(usize, &str), usize> = HashMap::default();
    for item in &written {
        let name = item.name.as_ref().map(|name| &name.value);
        let key = (&item.gateway.name.value, name, sorted(&item.annotations), sorted(&item.labels));
        let entry = groups.entry(key);
        let group = entry.index();
        let (_, by_host) = entry.or_insert_with(|| (item, IndexMap::default()));
        for route in &item.routes {
            let next = positions.len();
            positions.entry((group, &route.host.value)).or_insert(next);
            by_host.entry(&route.host.value).or_default().push(route);
        }
    }
    let (mut objects, mut overflow) = (Vec::new(), Vec::new());
    for (group, (first, by_host)) in groups.into_values().enumerate() {
        let placed =
            |object: RouteObject| (positions[&(group, object.routes[0].host.value.as_str())], object);
        if matches!(first.gateway.kind, GatewayKind::Ingress { .. }) {
            objects.push(placed(object(service, first, by_host.into_values().flatten().cloned().collect())));
            continue;
        }
        for hosts in with_the_same_rules(by_host.into_values()) {
            let mut pieces = within_limits(&hosts).map(|routes| object(service, first, routes));
            objects.extend(pieces.next().map(placed));
            overflow.extend(pieces);
        }
    }
    objects.sort_by_key(|(position, _)| *position);
    let mut objects = Vec::from_iter(objects.into_iter().map(|(_, object)| object).chain(overflow));
    number_namesakes(&mut objects);
    objects
}

fn sorted(pairs: &Pairs) -> Vec<(&str, Option<&str>)> {
    let mut pairs =
        Vec::from_iter(pairs.entries().iter().map(|entry| (entry.key.as_str(), entry.value.text())));
    pairs.sort_unstable();
    pairs
}

fn object(service: &str, like: &WrittenRoute, routes: Vec<Route>) -> RouteObject {
    let usual_name = || Spanned::new(Text::from(service) + "-" + &like.gateway.name.value, like.span);
    RouteObject {
        name: like.name.clone().unwrap_or_else(usual_name),
        gateway: like.gateway.clone(),
        annotations: like.annotations.clone(),
        labels: like.labels.clone(),
        routes,
    }
}

/// An HTTPRoute matches each of its hosts with each of its rules, so only hosts with the same rules can share one.
/// Takes the routes of each host, and gives those of a later host in the order of the first that it joins.
fn with_the_same_rules<'r>(
    hosts: impl Iterator<Item = Vec<&'r Route>>,
) -> impl Iterator<Item = Vec<Vec<&'r Route>>> {
    let rule = |route: &&'r Route| (route.path.value.as_str(), route.is_exact, route.port.value);
    let mut sets: IndexMap<Vec<_>, Vec<Vec<&Route>>> = IndexMap::default();
    for mut routes in hosts {
        let mut rules = Vec::from_iter(routes.iter().map(rule));
        rules.sort_unstable();
        let set = sets.entry(rules).or_default();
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
