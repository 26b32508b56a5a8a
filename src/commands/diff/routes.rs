//! The ways in that a Service gains and loses, and those that let in more than before.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::fields::FieldChange;
use super::listed;
use super::unjudged::CHANGE_NOT_JUDGED;
use crate::graph::way_in::WayIn;
use crate::graph::ways::Around;
use crate::kube::kinds::ViaKind;
use crate::platform::gateways::Encryption;
use crate::platform::gateways::filters::{Change, Filters};
use crate::platform::reach::Reach;

use crate::text::{Problem, Rule, declare_rules};

declare_rules! {
    /// The change opens a new host or path to clients outside the cluster.
    ///
    /// A Service's source ranges do not filter requests that come through a route, so check that this is meant.
    /// A route through a private gateway is not reported. If this gateway is private, give it `reach: private`
    /// under `gateways`, in the spec or in `.render-config.yaml`.
    ROUTE_OPENED = Exposed("route-opened");

    /// A route moves to a gateway that more clients can reach, or its gateway opens to more.
    ///
    /// Check that the new clients are meant to reach the Service. A gateway whose reach is unknown may be
    /// public, so a move to one is reported unless the route was public already. State each gateway's `reach`
    /// under `gateways`, in the spec or in `.render-config.yaml`.
    ROUTE_WIDENED = Exposed("route-widened");

    /// The change serves a host without TLS that had it.
    ///
    /// Its requests can be read and changed on the way, and clients that ask for HTTPS get an error. Keep the
    /// Ingress's `tls`, the gateway's `issuer` or `secret`, or the HTTPS listener.
    ROUTE_LOSES_TLS = Exposed("route-loses-tls");

    /// The change lets in clients that a route's filter kept out.
    ///
    /// An allow list grows or goes, a block list shrinks, or a login goes. That can also come from a Middleware or a
    /// policy, from a move to a controller that does not read the annotation, or from a wider route taking over the
    /// path. Check that the new clients are meant to get in.
    ROUTE_FILTER_WIDENED = Exposed("route-filter-widened");

    /// The change makes a gateway take a route that it refused.
    ///
    /// The route starts to get requests, though it may not have changed itself: a listener now admits its namespace,
    /// kind or host, or a ReferenceGrant allows its backend. Check that each such route is meant to be served.
    ROUTE_ADMITTED = Exposed("route-admitted");

    /// The change makes a gateway refuse a route that it took.
    ///
    /// The API server accepts the change, and the route's hosts stop answering. Keep the listener or the grant that
    /// the route needs, or move the route in the same commit.
    ROUTE_SHUT_OUT = Broken("route-shut-out");
}

/// Its JSON is a stable format.
#[derive(Default, Serialize)]
pub struct Routes {
    pub added: Vec<WayIn>,
    pub removed: Vec<WayIn>,
}

impl Routes {
    pub fn between(old: &Around, new: &Around) -> Self {
        let (old, new) = (&Vec::from_iter(old.open()), &Vec::from_iter(new.open()));
        let (removed, added) = (completed(old, new, false), completed(new, old, true));
        // A port is the same if the route still says the same, or says it in other words.
        let routes = Self { added, removed }.without_shared(|way| way.written_port.clone());
        routes.without_shared(|way| way.port_text())
    }

    fn without_shared<P: Hash + Eq>(self, port: impl Fn(&WayIn) -> P) -> Self {
        let identity = |way: &WayIn| {
            (
                way.object.clone(),
                way.address(),
                way.via.clone(),
                way.encryption,
                Arc::clone(&way.filters),
                way.reach().name(),
                way.other_end.clone(),
                port(way),
            )
        };
        let only_in = |own: &[WayIn], other: &[WayIn]| {
            let mut seen: HashSet<_> = other.iter().map(identity).collect();
            own.iter().filter(|way| seen.insert(identity(way))).cloned().collect()
        };
        Self { added: only_in(&self.added, &self.removed), removed: only_in(&self.removed, &self.added) }
    }

    /// One for each address. Where it is both removed and added, it reads as changed.
    pub fn fields(&self) -> Vec<FieldChange> {
        let mut by_address: IndexMap<String, [Vec<String>; 2]> = IndexMap::new();
        for (side, ways) in [&self.removed, &self.added].into_iter().enumerate() {
            for way in ways {
                by_address.entry(format!("route {}", way.address())).or_default()[side]
                    .push(description(way));
            }
        }
        let joined = |texts: Vec<String>| if texts.is_empty() { None } else { Some(texts.join("; ")) };
        by_address
            .into_iter()
            .map(|(path, [old, new])| FieldChange { path, old: joined(old), new: joined(new) })
            .collect()
    }

    pub fn hazards(&self, old: &Around, new: &Around) -> Vec<Problem> {
        let mut found = Hazards::default();
        let (before, after) = (Addresses::of(old), Addresses::of(new));
        let (twins_before, twins_after) = (Twins::of(old), Twins::of(new));
        for way in &self.added {
            let earlier = before.serving(way);
            let refused = twins_before.of_way(way).find(|was| was.via == way.via && was.refusal.is_some());
            if refused.is_some() && earlier.is_empty() {
                found.add(
                    &ROUTE_ADMITTED,
                    way,
                    "starts to serve",
                    format!("through {}, which refused it", way.gateway_text()),
                );
            } else {
                found.check_reach(way, &earlier);
            }
            if !earlier.is_empty() && earlier.iter().all(|was| loses_tls(was, way)) {
                found.lost_tls(way);
            }
            found.check_filters(way, way, &earlier);
        }
        // The address may stay on a plain listener that it already had.
        for was in &self.removed {
            let left = after.serving(was);
            if let Some(way) = left.first()
                && left.iter().all(|way| loses_tls(was, way))
            {
                found.lost_tls(way);
            }
            // A wider route takes over its requests, and may not filter them.
            let earlier = before.serving(was);
            left.iter()
                .filter(|way| way.address() != was.address())
                .for_each(|way| found.check_filters(way, was, &earlier));
        }
        for was in old.open() {
            let is_gateway_gone =
                |way: &&WayIn| was.is_gateway_written && !way.is_gateway_seen && way.via == was.via;
            let is_served =
                twins_after.of_way(was).any(|way| way.refusal.is_none() && !is_gateway_gone(&way));
            let reason = twins_after.of_way(was).filter(|_| !is_served).find_map(|way| {
                way.refusal.clone().or_else(|| {
                    is_gateway_gone(&way)
                        .then(|| format!("the {} is no longer among the inputs", way.gateway_text()))
                })
            });
            reason
                .into_iter()
                .for_each(|reason| found.add(&ROUTE_SHUT_OUT, was, "stops serving", format!("({reason})")));
        }
        found.into_problems()
    }
}

/// Ways in by what their routes say, whether a gateway takes them or not.
struct Twins<'w>(HashMap<(&'w str, Option<&'w str>, String), Vec<&'w WayIn>>);

impl<'w> Twins<'w> {
    fn key(way: &WayIn) -> (&str, Option<&str>, String) {
        (&way.object, way.stated_host.as_deref(), way.path_text())
    }

    fn of(around: &'w Around) -> Self {
        let mut all: HashMap<_, Vec<_>> = HashMap::default();
        around.ways.iter().for_each(|way| all.entry(Self::key(way)).or_default().push(way));
        Self(all)
    }

    fn of_way(&self, way: &'w WayIn) -> impl Iterator<Item = &'w WayIn> {
        self.0.get(&Self::key(way)).into_iter().flatten().copied().take(Addresses::KEPT)
    }
}

/// `Ingress/web to port 80, via ingress class nginx, TLS, public reach`.
fn description(way: &WayIn) -> String {
    let port = way.port_text();
    let port = if port.is_empty() { port } else { format!(" to port {port}") };
    let end = way.other_end.as_ref().map_or(port, |end| format!(" with {end}"));
    let filters = Some(way.filters_text())
        .filter(|text| !text.is_empty())
        .map(|text| format!(", from {text}"))
        .unwrap_or_default();
    format!(
        "{}{end}, via {}, {}, {} reach{filters}",
        way.object,
        way.via_text(),
        way.tls_text(),
        way.reach().name()
    )
}

/// What only the other side tells of a gateway holds for both: a spec states a reach that its output does not.
fn completed(own: &[&WayIn], other: &[&WayIn], is_new: bool) -> Vec<WayIn> {
    let twins: HashMap<_, &WayIn> =
        other.iter().map(|&way| ((&way.object, &way.host, &way.via), way)).collect();
    let complete = |way: &WayIn| {
        let Some(twin) = twins.get(&(&way.object, &way.host, &way.via)) else { return way.clone() };
        let takes_reach = if twin.is_reach_only_stated {
            way.reach() == Reach::Unknown
        } else {
            // An annotation or a Gateway that newly shows a route to be public may be what makes it so.
            way.gateway_reach.is_none() && (is_new || twin.reach() != Reach::Public)
        };
        let gateway_reach = if takes_reach { twin.gateway_reach } else { way.gateway_reach };
        let lacks_gateway = twin.is_gateway_seen && !way.is_gateway_seen;
        let takes_encryption = match way.encryption {
            Encryption::Unknown => !twin.encryption.is_offered() || way.via.kind != ViaKind::IngressClass,
            own => lacks_gateway && own == twin.encryption.unproven(),
        };
        let mut filters = Arc::clone(&way.filters);
        if lacks_gateway {
            let of_gateway = twin.filters.all.iter().filter(|one| one.is_of_gateway).cloned();
            let all = way.filters.all.iter().cloned().chain(of_gateway).collect();
            filters = Arc::new(Filters { all, condition: twin.filters.condition.clone() });
        }
        WayIn {
            gateway_reach,
            encryption: if takes_encryption { twin.encryption } else { way.encryption },
            filters,
            ..way.clone()
        }
    };
    own.iter().copied().map(complete).collect()
}

/// Where the gateway is not among the inputs, only the names of its listeners can tell.
fn loses_tls(was: &WayIn, is: &WayIn) -> bool {
    use Encryption::{Offered, Optional, Required, Unknown};
    match (was.encryption, is.encryption) {
        (Required | Offered, Optional) | (Required | Offered | Optional, Encryption::None) => true,
        (Required, Offered) => was.via != is.via || was.is_gateway_seen == is.is_gateway_seen,
        (Required | Offered, Unknown) => was.via != is.via || is.via.kind == ViaKind::IngressClass,
        (Unknown, Encryption::None | Optional | Unknown) => {
            let name = |way: &WayIn| {
                if way.via.listener.is_empty() { way.via.name.clone() } else { way.via.listener.clone() }
            };
            matches!(name(was).as_str(), "https" | "websecure" | "443")
                && matches!(name(is).as_str(), "http" | "web" | "80")
        }
        _ => false,
    }
}

/// Ways in by host and path.
struct Addresses<'w>(HashMap<(Option<&'w str>, &'w str), Vec<&'w WayIn>>);

impl<'w> Addresses<'w> {
    /// Ways in that are kept for one address, and prefixes that are tried for one path.
    const KEPT: usize = 64;

    fn of(around: &'w Around) -> Self {
        let mut all: HashMap<_, Vec<&WayIn>> = HashMap::default();
        for way in around.open() {
            let kept = all.entry((way.host.as_deref(), path_of(way))).or_default();
            if kept.len() < Self::KEPT {
                kept.push(way);
            }
        }
        Self(all)
    }

    /// Those that take the requests of `way`: at its own address, or else at the nearest wider one to the same port.
    fn serving(&self, way: &WayIn) -> Vec<&'w WayIn> {
        let (host, path) = (way.host.as_deref(), path_of(way));
        let wildcard = host.and_then(|host| Some(format!("*.{}", host.split_once('.')?.1)));
        let shorter = path.match_indices('/').take(Self::KEPT).map(|(end, _)| &path[..end]);
        let prefixes = Vec::from_iter(shorter.chain([path]));
        let all: &HashMap<(Option<&str>, &str), Vec<&'w WayIn>> = &self.0;
        for wider_host in [host, wildcard.as_deref(), None] {
            for &prefix in prefixes.iter().rev() {
                let is_same = (wider_host, prefix) == (host, path);
                let takes = |other: &&WayIn| {
                    let has_path = !other.is_exact || (way.is_exact && prefix == path);
                    // A route for some requests does not show that the others were let in.
                    let has_requests =
                        other.conditions.iter().all(|condition| way.conditions.contains(condition));
                    has_path && has_requests && (is_same || other.port_text() == way.port_text())
                };
                let found = Vec::from_iter(
                    all.get(&(wider_host, prefix)).into_iter().flatten().copied().filter(takes),
                );
                if !found.is_empty() {
                    return found;
                }
            }
        }
        Vec::new()
    }
}

/// Without a final slash, so the root is empty.
fn path_of(way: &WayIn) -> &str {
    way.path.as_deref().unwrap_or_default().trim_end_matches('/')
}

/// By the words before and after the addresses, so that one hazard lists all that it is about.
#[derive(Default)]
struct Hazards(IndexMap<(String, String), Hazard>);

struct Hazard {
    rule: &'static Rule,
    addresses: IndexSet<String>,
    has_unknown_reach: bool,
}

impl Hazards {
    fn add(&mut self, rule: &'static Rule, way: &WayIn, verb: &str, rest: String) {
        let entry = self.0.entry((format!("{} {verb}", way.object), rest));
        let has_unknown_reach = way.reach() == Reach::Unknown;
        entry
            .or_insert(Hazard { rule, addresses: IndexSet::new(), has_unknown_reach })
            .addresses
            .insert(way.address());
    }

    fn check_reach(&mut self, way: &WayIn, earlier: &[&WayIn]) {
        let outcome = match way.reach() {
            Reach::Public => "is public",
            Reach::Unknown => "may be public",
            _ => return,
        };
        let via = way.gateway_text();
        let Some(widest) = earlier.iter().max_by_key(|was| was.reach()) else {
            return self.add(&ROUTE_OPENED, way, "opens", format!("through {via}, which {outcome}"));
        };
        let keeps_gateway = earlier.iter().any(|was| {
            (was.via.kind, &was.via.name, &was.via.namespace)
                == (way.via.kind, &way.via.name, &way.via.namespace)
        });
        let was = widest.reach();
        if keeps_gateway && was < way.reach() {
            self.add(
                &ROUTE_WIDENED,
                way,
                "serves",
                format!("through {via}, which had {} reach and now {outcome}", was.name()),
            );
        } else if !keeps_gateway && was != Reach::Public {
            let from = format!("{} ({} reach)", widest.gateway_text(), was.name());
            self.add(&ROUTE_WIDENED, way, "takes", format!("from {from} to {via}, which {outcome}"));
        }
    }

    /// `way` now takes the requests for the address of `at`, which `earlier` took.
    fn check_filters(&mut self, way: &WayIn, at: &WayIn, earlier: &[&WayIn]) {
        // Whom one earlier way let in is not new.
        let changes =
            earlier.iter().map(|was| way.filters.change_from(&was.filters)).collect::<Option<Vec<_>>>();
        let (rule, words) =
            match changes.into_iter().flatten().max_by_key(|change| matches!(change, Change::Unknown(_))) {
                Some(Change::Widened(words)) => (&ROUTE_FILTER_WIDENED, words),
                Some(Change::Unknown(words)) => (&CHANGE_NOT_JUDGED, words),
                None => return,
            };
        self.add(
            rule,
            &WayIn { object: way.object.clone(), ..at.clone() },
            &format!("{words} on"),
            String::new(),
        );
    }

    fn lost_tls(&mut self, way: &WayIn) {
        let verb = if way.tls().is_some() { "now serves" } else { "may now serve" };
        let rest = if way.encryption.is_offered() { "without TLS too" } else { "without TLS" };
        self.add(&ROUTE_LOSES_TLS, way, verb, rest.into());
    }

    fn into_problems(self) -> Vec<Problem> {
        let problem =
            |((start, rest), Hazard { rule, addresses, has_unknown_reach }): ((String, String), Hazard)| {
                let help = if *rule == CHANGE_NOT_JUDGED {
                    "review it by hand"
                } else if *rule == ROUTE_FILTER_WIDENED {
                    "check that the new clients are meant to get in"
                } else if *rule == ROUTE_LOSES_TLS && rest.ends_with("too") {
                    "keep it to a listener with TLS by `sectionName`, or redirect plain HTTP"
                } else if *rule == ROUTE_LOSES_TLS {
                    "keep its certificate, or attach it to a listener with TLS"
                } else if *rule == ROUTE_SHUT_OUT {
                    "keep what the route needs, or move it in the same commit"
                } else if has_unknown_reach {
                    "check that this is meant, or state the gateway's reach under `gateways`"
                } else {
                    "check that this is meant, and who may connect"
                };
                rule.says(
                    format!("{start} {} {rest}", listed(Vec::from_iter(addresses)).unwrap_or_default())
                        .trim_end(),
                    help,
                )
            };
        self.0.into_iter().map(problem).collect()
    }
}
