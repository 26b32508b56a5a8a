//! Two routes that claim the same requests for different Services.

use indexmap::IndexMap;

use super::findings::on_object;
use crate::deploy::build::BuildKind;
use crate::graph::attachment::namespace_of;
use crate::graph::branches::{Branch, End};
use crate::graph::index::{PlacedManifest, may_be_same_namespace};
use crate::graph::resolved::Graph;
use crate::graph::routes::{Entrance, ResolvedRoute};
use crate::kube::kinds::{self, Condition, PathKind, Tls, ViaKind, Written};
use crate::parallel;
use crate::rules::collisions::requests::{On, Requests, SEPARATING};
use crate::text::placeholder::is_placeholder;
use crate::text::{Diagnostic, declare_rules, quoted};

declare_rules! {
    /// Two routes claim one host and path for different backends.
    ///
    /// Only one of them gets the requests. Which one depends on the controller, and can change with any update.
    /// Give one route another host or path, or remove it. Contour drops both of two root HTTPProxies with one host,
    /// whatever their paths: let one include the other.
    pub ROUTE_CONFLICT = Broken("route-conflict");
}

/// The requests that a route asks a gateway for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Address<'g> {
    /// Controllers for different kinds may differ, even under one name.
    kind: &'static str,
    gateway: (ViaKind, &'g str, &'g str),
    /// Only where secured and plain requests are routed apart.
    has_tls: bool,
    priority: Option<i64>,
    host: &'g str,
    /// `None` for the whole host.
    path: Option<(PathKind, &'g str)>,
    conditions: &'g [Condition],
}

#[derive(Clone, Copy)]
struct Holder<'g, 'a> {
    route: PlacedManifest<'a>,
    branch: &'g Branch<'a>,
    /// Its path, or else its host.
    written: &'g Written,
}

pub fn check<'a>(graph: &Graph<'a>) -> Vec<Diagnostic> {
    let mut clusters: IndexMap<(usize, &str), Vec<&ResolvedRoute>> = IndexMap::new();
    for route in graph.routes.iter().filter(|route| !route.placed.is_uncertain()) {
        let membership = &route.placed.build.membership;
        clusters.entry((membership.group, &membership.label)).or_default().push(route);
    }
    // A build with no label is in every cluster of its group.
    let with_unlabelled = |(&(group, label), own): (&(usize, &str), &Vec<&ResolvedRoute<'a>>)| {
        let shared = clusters
            .get(&(group, ""))
            .filter(|shared| !label.is_empty() && graph.objects.steps.take(shared.len()));
        let mut routes = Vec::from_iter(own.iter().chain(shared.into_iter().flatten()).copied());
        routes.sort_by_key(|route| route.placed.id);
        in_cluster(graph, &routes)
    };
    parallel::each(&Vec::from_iter(&clusters), |&cluster| with_unlabelled(cluster)).concat()
}

fn in_cluster<'a>(graph: &Graph<'a>, routes: &[&ResolvedRoute<'a>]) -> Vec<Diagnostic> {
    let (mut taken, mut findings, mut refused) = (Requests::default(), Vec::new(), IndexMap::new());
    for route in routes {
        let (mut reported, is_refused) = (None, std::cell::LazyCell::new(|| is_refused(route.placed)));
        for entrance in route.entrances().iter().filter(|entrance| entrance.is_open && !entrance.is_mesh()) {
            for (address, on, holder) in claims(entrance) {
                if let Some(first) = taken.take(address, on, holder)
                    && reported != Some(entrance.branch.rule.span)
                    && let Some(finding) = conflict(graph, address, first, holder)
                    && !*is_refused
                    && !*refused.entry(first.route.id).or_insert_with(|| self::is_refused(first.route))
                {
                    reported = Some(entrance.branch.rule.span);
                    findings.push(finding);
                }
            }
        }
    }
    findings
}

/// What the API server refuses claims no requests, and its matches may not be the ones that were meant.
fn is_refused(route: PlacedManifest) -> bool {
    crate::kube::schema::check(&route.root, route.build.cluster.version, false)
        .iter()
        .any(Diagnostic::is_error)
}

/// A route for any host is a fallback, and claims nothing. Nor does one with a condition that no request shows.
fn claims<'g, 'a>(entrance: &Entrance<'g, 'a>) -> Vec<(Address<'g>, On<'g>, Holder<'g, 'a>)> {
    let (route, via, branch) = (entrance.route.placed, &entrance.attachment.via, entrance.branch);
    let (path, conditions) = (branch.matched.path.as_ref(), &branch.matched.conditions);
    let Some(host) = entrance.stated_host else { return Vec::new() };
    let path_text = path.map_or("/", |path| &path.written.text);
    if [&host.text, path_text, &via.name].into_iter().any(is_placeholder)
        || conditions.iter().any(|one| matches!(one, Condition::Other(_)))
    {
        return Vec::new();
    }
    let is_namespaced = matches!(via.kind, ViaKind::Gateway | ViaKind::IstioGateway);
    let path_kind = path.map(|path| path.kind).filter(|kind| *kind != PathKind::Unspecified);
    let address = Address {
        kind: route.kind.name,
        gateway: (via.kind, if is_namespaced { namespace_of(route, via) } else { "" }, &via.name),
        has_tls: via.kind == ViaKind::EntryPoint && branch.tls != Tls::None,
        priority: branch.rule.priority,
        host: &host.text,
        path: Some((path_kind.unwrap_or(PathKind::Prefix), path_text)),
        conditions,
    };
    let holder = Holder { route, branch, written: path.map_or(host, |path| &path.written) };
    let parts = match (via.kind, via.listener.as_str()) {
        (ViaKind::IngressClass, _) => vec![On::Ingress(SEPARATING.map(|key| route.body.annotation(key)))],
        (ViaKind::Gateway, _) if !entrance.listeners.is_empty() => {
            entrance.listeners.iter().map(|taker| On::Listener(&taker.listener.name)).collect()
        }
        (_, "") => vec![On::AllListeners],
        (_, listener) => vec![On::Listener(listener)],
    };
    let whole = Address { path: None, conditions: &[], ..address };
    let of_root =
        route.is(&kinds::HTTP_PROXY).then_some((whole, On::AllListeners, Holder { written: host, ..holder }));
    of_root.into_iter().chain(parts.into_iter().map(|on| (address, on, holder))).collect()
}

/// Each end of a branch, with the namespace that it is in.
fn ends<'g>(graph: &'g Graph, branch: &'g Branch) -> Vec<(&'g str, String)> {
    let end = |end: &End| match end {
        End::Service(link) => {
            let link = graph.link(*link);
            (link.namespace(), link.reference.name().map(|name| name.text.to_string()).unwrap_or_default())
        }
        End::Redirect(redirect) => ("", redirect.to_string()),
        End::Response(status) => ("", format!("status {status}")),
        End::Unknown(_) => ("", "another backend".into()),
    };
    branch.usual_legs().map(|leg| end(&leg.end)).collect()
}

fn conflict(graph: &Graph, address: Address, first: Holder, second: Holder) -> Option<Diagnostic> {
    let (one, other) = (first.route, second.route);
    // Loose files that hold one name twice are alternatives, or copies for different clusters.
    let is_copy = one.id != other.id
        && one.name() == other.name()
        && (!one.build.is_kustomization() || one.namespace() == other.namespace());
    // Specs refuse this among themselves.
    if is_copy || (one.build.kind == BuildKind::Spec && other.build.kind == BuildKind::Spec) {
        return None;
    }
    let (earlier, later) = (ends(graph, first.branch), ends(graph, second.branch));
    let id = |ends: &[(&str, String)]| ends.first().map(|(namespace, name)| crate::kube::id(namespace, name));
    let problem = match address.path {
        None if one.id == other.id => return None,
        None => ROUTE_CONFLICT.says(
            format!(
                "{} and {} are both the root for {}, so Contour drops both",
                other.title(),
                one.title(),
                quoted(address.host)
            ),
            "keep one root, and let it include the other",
        ),
        Some((_, path)) => {
            let is_same = |(one, other): (&(&str, String), &(&str, String))| {
                one.1 == other.1 && may_be_same_namespace(one.0, other.0)
            };
            if earlier.len() == later.len() && earlier.iter().zip(&later).all(is_same) {
                return None;
            }
            let message = format!(
                "{} sends {} to {}, and {} sends it to {}",
                other.title(),
                quoted(&format!("{}{path}", address.host)),
                quoted(&id(&later)?),
                one.title(),
                quoted(&id(&earlier)?)
            );
            ROUTE_CONFLICT.says(message, "give each its own host or path")
        }
    };
    let is_service = second.branch.legs.first().is_some_and(|leg| matches!(leg.end, End::Service(_)));
    let finding =
        on_object(other, second.written.span, problem, id(&later).filter(|_| is_service).unwrap_or_default());
    Some(finding.beside(first.written.span, "claimed here too"))
}
