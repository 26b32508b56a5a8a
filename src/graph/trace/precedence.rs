//! Which of the branches that take a call gets it.

use foldhash::HashMap;

use super::call::Call;
use super::matching::{self, Fit, Matcher, narrowness, nginx_annotation};
use crate::graph::resolved::Graph;
use crate::graph::routes::Entrance;
use crate::kube::kinds::{self, Condition, PathKind, Traffic};
use crate::platform::gateways::Dialect;

/// A branch that gets the call, or may.
pub struct Contender<'e, 'a> {
    pub entrance: &'e Entrance<'e, 'a>,
    pub fit: Fit,
    /// Where the controller sends the client instead, whatever the rule's backend.
    pub location: Option<String>,
    host: Option<&'e str>,
    /// Among the entrances, which keep the order of their route's rules.
    position: i64,
}

/// What one dialect makes of a call.
pub struct Choice<'e, 'a> {
    /// The likeliest comes first. If none is sure, the call may get no rule.
    pub contenders: Vec<Contender<'e, 'a>>,
    /// Some branch of a lower rank takes the call too.
    pub has_runner_up: bool,
}

/// Higher wins.
type Rank = Vec<i64>;

pub fn choose<'e, 'a>(
    graph: &Graph<'a>,
    entrances: &[&'e Entrance<'e, 'a>],
    call: &Call,
    dialect: Dialect,
) -> Choice<'e, 'a> {
    let on_host = |(position, &entrance): (usize, &&'e Entrance<'e, 'a>)| {
        let host = host_of(entrance, call, dialect)?;
        let fit = matching::host(host, &call.host, dialect.has_narrow_wildcards());
        (fit != Fit::No).then_some(Contender {
            entrance,
            fit,
            location: None,
            host,
            position: position as i64,
        })
    };
    let mut all = Vec::from_iter(entrances.iter().enumerate().filter_map(on_host));
    if dialect.isolates_hosts() {
        keep_best(&mut all, |_| (), |one| vec![narrowness(one.host)]);
    }
    let asks_for_patterns = |one: &Contender| {
        let annotation = |key| nginx_annotation(one.entrance.route.placed, key);
        annotation("use-regex") == Some("true") || annotation("rewrite-target").is_some()
    };
    let are_paths_patterns = dialect == Dialect::Nginx && all.iter().any(asks_for_patterns);
    let matcher = Matcher { call, dialect, are_paths_patterns };
    all.retain_mut(|one| {
        one.fit = one.fit.clone().and(matcher.request(one.entrance));
        one.location = matcher.location(one.entrance);
        one.fit != Fit::No
    });
    let takers = all.len();
    keep_best(&mut all, |one| one.entrance.route.placed.id, |one| one.rank_in_route(matcher));
    keep_best(&mut all, |_| (), |one| one.rank(matcher));
    keep_first_of_group(graph, &mut all);
    if matches!(dialect, Dialect::GatewayApi { .. } | Dialect::Nginx | Dialect::OpenShift) {
        keep_oldest(&mut all, matcher);
    }
    all.sort_by_cached_key(|one| std::cmp::Reverse(one.rank(matcher)));
    Choice { has_runner_up: takers > all.len(), contenders: all }
}

/// Drops what a sure contender of the same group outranks.
fn keep_best<G: std::hash::Hash + Eq>(
    all: &mut Vec<Contender>,
    group: impl Fn(&Contender) -> G,
    rank: impl Fn(&Contender) -> Rank,
) {
    let mut best: HashMap<G, Rank> = HashMap::default();
    for one in all.iter().filter(|one| one.fit == Fit::Yes) {
        let known = best.entry(group(one)).or_default();
        *known = rank(one).max(std::mem::take(known));
    }
    all.retain(|one| best.get(&group(one)).is_none_or(|best| rank(one) >= *best));
}

/// Drops what a sure contender comes before on a load balancer that they share.
fn keep_first_of_group<'a>(graph: &Graph<'a>, all: &mut Vec<Contender<'_, 'a>>) {
    let sure = all.iter().filter(|one| one.fit == Fit::Yes).filter_map(|one| graph.turn_of(one.entrance));
    let Some(first) = sure.min_by(|one, other| one.rank.cmp(&other.rank)) else { return };
    all.retain(|one| {
        graph.turn_of(one.entrance).is_none_or(|own| own.group != first.group || own.rank <= first.rank)
    });
}

/// Only a dump shows the age of routes. Between two of one age, the Gateway API goes by name.
fn keep_oldest(all: &mut Vec<Contender>, matcher: Matcher) {
    let age = |one: &Contender| {
        let route = one.entrance.route.placed;
        let name =
            matches!(matcher.dialect, Dialect::GatewayApi { .. }).then(|| route.object.qualified_name());
        Some((route.root.text_at(&["metadata", "creationTimestamp"])?.to_owned(), name))
    };
    if all.iter().all(|one| one.fit == Fit::Yes)
        && let Some(oldest) = all.iter().map(age).min().filter(Option::is_some)
    {
        all.retain(|one| age(one) == oldest);
    }
}

/// The host that the branch is for, with `None` within for any. `None` if the dialect does not serve it.
fn host_of<'e>(entrance: &Entrance<'e, '_>, call: &Call, dialect: Dialect) -> Option<Option<&'e str>> {
    let rules = &entrance.route.route.rules;
    match dialect {
        // The router makes up a host from the route's name.
        Dialect::OpenShift if entrance.host.is_none() => {
            call.host.starts_with(&format!("{}-", entrance.route.placed.name())).then_some(None)
        }
        _ if !entrance.branch.matched.is_fallback || rules.len() == 1 => {
            Some(entrance.host.map(|host| host.text.as_str()))
        }
        // Beside rules, Traefik ignores a default backend, and the others keep it for those rules' hosts.
        Dialect::Traefik { .. } => None,
        Dialect::Nginx | Dialect::Ingress { falls_through: false } => {
            let matches = rules.iter().flat_map(|rule| &rule.matches).filter(|one| !one.is_fallback);
            let hosts = matches.map(|one| one.hosts.first().map(|host| host.text.as_str()));
            let fitting = hosts.filter(|&host| matching::host(host, &call.host, true) != Fit::No);
            fitting.max_by_key(|&host| narrowness(host))
        }
        _ => Some(None),
    }
}

impl Contender<'_, '_> {
    fn path(&self) -> (PathKind, &str) {
        let path = self.entrance.branch.matched.path.as_ref();
        path.map_or((PathKind::Start, ""), |path| (path.kind, &path.written.text))
    }

    fn count(&self, is_counted: fn(&Condition) -> bool) -> i64 {
        self.entrance.branch.matched.conditions.iter().filter(|one| is_counted(one)).count() as i64
    }

    /// Against the branches of all routes.
    fn rank(&self, matcher: Matcher) -> Rank {
        let (branch, (kind, path), host) = (self.entrance.branch, self.path(), narrowness(self.host));
        let (is_exact, is_regex) = (i64::from(kind == PathKind::Exact), i64::from(kind == PathKind::Regex));
        let length = path.len().max(1) as i64;
        let method = self.count(|one| matches!(one, Condition::Method(_)));
        let headers = self.count(|one| matches!(one, Condition::Header(..)));
        let parameters = self.count(|one| matches!(one, Condition::Query(..)));
        // What is routed by the TLS handshake never gets to the rules for HTTP.
        let mut rank =
            vec![i64::from(!branch.matched.is_fallback), i64::from(branch.rule.traffic != Traffic::Http)];
        rank.extend(match matcher.dialect {
            Dialect::GatewayApi { regex_first } => {
                let regex = if regex_first { is_regex } else { -is_regex };
                vec![host, is_exact, regex, length * (1 - is_regex), method, headers, parameters]
            }
            Dialect::TraefikGateway => {
                let of_path = match kind {
                    PathKind::Exact => 100_000,
                    _ if length == 1 && kind != PathKind::Regex => 1,
                    _ => 10_000 + 100 * length,
                };
                vec![of_path + 1000 * method + 100 * headers + 10 * parameters + self.traefik_bonus()]
            }
            Dialect::Traefik { is_strict } => {
                vec![branch.rule.priority.unwrap_or_else(|| self.traefik_rule_length(is_strict))]
            }
            Dialect::Nginx if matcher.are_paths_patterns => vec![host, length],
            Dialect::Ingress { .. } | Dialect::Nginx | Dialect::OpenShift => vec![host, is_exact, length],
            Dialect::Contour => vec![host, is_exact, is_regex, length, headers, parameters],
            // Istio joins the routes of one host in no set order, but puts the rules that take everything last.
            Dialect::Istio => {
                vec![host, i64::from(length > 1 || is_exact > 0 || !branch.matched.conditions.is_empty())]
            }
            Dialect::Cloud | Dialect::Cloudflared => Vec::new(),
        });
        rank
    }

    /// Against the other branches of its route.
    fn rank_in_route(&self, matcher: Matcher) -> Rank {
        let (rank, (kind, path)) = (self.rank(matcher), self.path());
        match matcher.dialect {
            Dialect::Istio => vec![rank[1], -self.position],
            Dialect::Cloudflared => vec![-self.position],
            Dialect::GatewayApi { .. } | Dialect::Nginx => [rank, vec![-self.position]].concat(),
            Dialect::Cloud => {
                let rules = &self.entrance.route.route.rules;
                let is_on_host = |rule: &kinds::RouteRule| {
                    let matched = &rule.matches[0];
                    !matched.is_fallback && matched.hosts.first().map(|host| host.text.as_str()) == self.host
                };
                let first = rules.iter().position(is_on_host).unwrap_or_default() as i64;
                let length = if kind == PathKind::Prefix { path.len() as i64 } else { 0 };
                [rank, vec![-first, i64::from(kind == PathKind::Exact), length, -self.position]].concat()
            }
            _ => rank,
        }
    }

    /// Traefik adds the length of a route's longest host, and ranks its earlier rules a little higher.
    fn traefik_bonus(&self) -> i64 {
        let (route, own) = (self.entrance.route.route, self.entrance.branch.rule);
        let listener = self.entrance.listeners.first().and_then(|taker| taker.listener.host_text());
        let served = route.hosts.iter().map(|host| host.text.as_str()).filter_map(|host| match listener {
            Some(listener) if kinds::host_covers(host, listener) => Some(listener),
            Some(listener) => kinds::host_covers(listener, host).then_some(host),
            None => Some(host),
        });
        let longest = served.chain(self.host).map(str::len).max().unwrap_or_default();
        (longest + route.rules.iter().skip_while(|rule| !std::ptr::eq(*rule, own)).count()) as i64
    }

    /// The length of the rule that Traefik writes for a path of an Ingress.
    fn traefik_rule_length(&self, is_strict: bool) -> i64 {
        let host = self.host.map(|host| format!("Host('{host}')"));
        let path = match self.path() {
            (_, "") => None,
            (PathKind::Exact, path) => Some(format!("Path('{path}')")),
            (_, path) if is_strict && path != "/" => {
                Some(format!("(Path('{0}') || PathPrefix('{0}/'))", path.trim_end_matches('/')))
            }
            (_, path) => Some(format!("PathPrefix('{path}')")),
        };
        Vec::from_iter(host.into_iter().chain(path)).join(" && ").len() as i64
    }
}
