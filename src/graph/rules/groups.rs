//! A short path that hides a longer one, since its Ingress comes earlier in their group.

use foldhash::HashMap;

use crate::deploy::build::BuildKind;
use crate::graph::groups::Turn;
use crate::graph::index::PlacedManifest;
use crate::graph::resolved::Graph;
use crate::graph::routes::Entrance;
use crate::kube::kinds::{PathKind, Written};
use crate::platform::gateways::{Encryption, ROUTE_NOT_SERVED};
use crate::text::{Diagnostic, limits, quoted};

/// One path of one Ingress of a group.
struct Rule<'g, 'a> {
    route: PlacedManifest<'a>,
    /// Its group, and what tells the ports that it is served on.
    balancer: (String, Encryption),
    order_key: &'static str,
    /// The lowest comes first.
    rank: (i64, String),
    host: &'g str,
    path: &'g Written,
    /// The path without its end, if it takes every request below that.
    prefix: Option<&'g str>,
}

fn rule_of<'g, 'a>(graph: &Graph<'a>, entrance: &Entrance<'g, 'a>) -> Option<Rule<'g, 'a>> {
    let (route, matched) = (entrance.route.placed, &entrance.branch.matched);
    let (Turn { group, order_key, rank }, path) = (graph.turn_of(entrance)?, matched.path.as_ref()?);
    let prefix = match path.kind {
        PathKind::Prefix => Some(path.written.text.trim_end_matches('/')),
        PathKind::Unspecified => path.written.text.strip_suffix("/*"),
        _ => None,
    };
    Some(Rule {
        route,
        balancer: (group, entrance.encryption()),
        order_key,
        rank,
        host: entrance.host.map_or("", |host| &host.text),
        path: &path.written,
        prefix: prefix.filter(|_| matched.conditions.is_empty()),
    })
}

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    let is_ordered = |route: &&crate::graph::routes::ResolvedRoute| {
        route
            .attachments
            .iter()
            .any(|(one, _)| one.class.controller.is_some_and(|own| own.group_order.is_some()))
    };
    let entrances = graph.routes.iter().filter(is_ordered).flat_map(|route| route.entrances());
    let rules = Vec::from_iter(entrances.filter_map(|entrance| rule_of(graph, &entrance)));
    let mut by_prefix: HashMap<_, Vec<&Rule>> = HashMap::default();
    for rule in &rules {
        rule.prefix
            .into_iter()
            .for_each(|prefix| by_prefix.entry((&rule.balancer, rule.host, prefix)).or_default().push(rule));
    }
    let hidden = |rule: &Rule| {
        let (own, path) = (rule.route, rule.prefix.unwrap_or(&rule.path.text));
        let shorter = path
            .match_indices('/')
            .take(limits::NESTING)
            .map(|(end, _)| &path[..end])
            .filter(|start| start.len() + 1 < path.len());
        let candidates =
            shorter.filter_map(|start| by_prefix.get(&(&rule.balancer, rule.host, start))).flatten();
        let first = candidates.take_while(|_| graph.objects.steps.take(1)).find(|other| {
            let theirs = other.route;
            other.rank < rule.rank
                && theirs.build.shares_cluster(own.build)
                && theirs.namespace().is_empty() == own.namespace().is_empty()
                && theirs.object.key != own.object.key
                // Specs refuse this among themselves.
                && (theirs.build.kind != BuildKind::Spec || own.build.kind != BuildKind::Spec)
        })?;
        let message = format!(
            "{} gets no requests for {}: {} comes before it in their group",
            own.title(),
            quoted(&rule.path.text),
            first.route.title()
        );
        let problem = ROUTE_NOT_SERVED.says(message, format!("give it a lower `{}`", rule.order_key));
        Some(own.finding(rule.path.span, problem).beside(first.path.span, "this takes them"))
    };
    rules.iter().filter_map(hidden).collect()
}
