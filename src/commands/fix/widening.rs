//! Whether a draft lets in a client that was kept out. A Service that could not be read let in nobody.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::harm::Harm;
use super::survey::Survey;
use crate::commands::diff::compare::compare;
use crate::commands::diff::exposure::{self, Side};
use crate::commands::diff::routes::Routes;
use crate::graph::way_in::WayIn;
use crate::graph::ways::{Around, OtherEnd};
use crate::kube::{ClusterSettings, Field, PortView, Service, ServicePort, ServiceView, target_text};
use crate::platform::annotations;
use crate::platform::gateways::Encryption;
use crate::platform::reach::Reach;
use crate::rules::service::ServiceObject;
use crate::text::Span;
use crate::text::diagnostic::BuildName;

pub fn between(before: &Survey, after: &Survey) -> Vec<Harm> {
    let Ok(comparison) = compare(before.version(), after.version(), &after.sources) else {
        return vec![Harm {
            reason: "there are too many routes to compare".into(),
            build: None,
            places: Vec::new(),
        }];
    };
    let (mut harms, nothing) = (Vec::new(), Around::default());
    for pair in comparison.pairs.values() {
        for (member, partner) in pair.new.iter().zip(pair.partners()) {
            let new = member.placed;
            // One with only a `generateName` goes over none, and is no new Service for that.
            let nameless = || {
                pair.old
                    .iter()
                    .find(|old| old.placed.object.name().is_empty() && old.placed.service == new.service)
            };
            let earlier = partner
                .map(|position| &pair.old[position])
                .or_else(|| new.object.name().is_empty().then(nameless)?);
            let old = earlier.map(|earlier| earlier.placed.body);
            if is_wider(old, &new, &pair.cluster)
                || old.is_some_and(|old| opens_a_port(old, &new, &member.routed_ports))
            {
                harms.push(opens(
                    &new.service.id(),
                    &new.build.name,
                    vec![new.start(), new.locate(&Field::spec("type"))],
                ));
            }
            let routes = Routes::between(earlier.map_or(&nothing, |earlier| &earlier.around), &member.around);
            harms.extend(weaker_ways_in(after, &new.service.id(), &routes));
        }
        for (OtherEnd::Service(name) | OtherEnd::Route(name), (_, around)) in &pair.others {
            harms.extend(weaker_ways_in(after, name, &Routes::between(&around.old, &around.new)));
        }
    }
    harms
}

fn opens(service: &str, build: &Arc<BuildName>, places: Vec<Span>) -> Harm {
    let reason = format!("it may open the Service {service} to more clients");
    Harm { reason, build: Some(Arc::clone(build)), places }
}

fn is_wider(old: Option<&ServiceObject>, new: &ServiceObject, cluster: &ClusterSettings) -> bool {
    if has_unread_exposure(new) {
        // It is refused for now, but opens as soon as its other mistake is mended.
        return is_meant_open(new) && !old.is_some_and(is_meant_open);
    }
    let Some(old) = old.filter(|old| !has_unread_exposure(old)) else {
        return new.exposed(None).reach > Reach::Cluster;
    };
    let old_service = with_unread_ports(&old.service, &new.service);
    let was = old.exposed(new.platforms.balancer);
    let is = new.exposed(was.controllers.only());
    let (from, to) =
        (Side { service: &old_service, exposed: &was }, Side { service: &new.service, exposed: &is });
    is.reach > was.reach
        || !exposure::of_update(&from, &was, &to, cluster).is_empty()
        || (is.reach > Reach::Private && states_another_scheme(old, new))
}

/// Whether a port that is reached from outside the cluster is new, or leads to another port or to other pods.
fn opens_a_port(old: &ServiceObject, new: &ServiceObject, routed: &HashSet<i32>) -> bool {
    let ends =
        |port: &ServicePort| (port.port, port.written_protocol().to_uppercase(), target_text(&port.target()));
    let known: HashSet<_> = old.service.ports().iter().map(ends).collect();
    let keeps_pods = old.service.selector().is_empty() || old.service.selector() == new.service.selector();
    // A number that could not be read is 0.
    let is_known = |port: &ServicePort| {
        known.contains(&ends(port)) || known.contains(&ends(&ServicePort { port: 0, ..port.clone() }))
    };

    let mut changed = new.service.ports().iter().filter(|port| !(keeps_pods && is_known(port))).peekable();
    !known.is_empty()
        && changed.peek().is_some()
        && (new.exposed(None).reach > Reach::Cluster || changed.any(|port| routed.contains(&port.port)))
}

/// Such a component is refused, and the type of its Service is only a stand-in.
fn has_unread_exposure(object: &ServiceObject) -> bool {
    object.component().is_some_and(|component| component.gaps.exposure)
}

fn is_meant_open(object: &ServiceObject) -> bool {
    object.component().is_some_and(|component| component.gaps.is_meant_open)
}

/// Ports that were written and could not be read, such as `port: "80"`, are not new once they can.
fn with_unread_ports<'s>(old: &'s Service, new: &Service) -> Cow<'s, Service> {
    let has_unread_port =
        old.ports().len() == new.ports().len() && old.ports().iter().any(|port| port.port == 0);
    if !old.ports().is_empty() && !has_unread_port {
        return Cow::Borrowed(old);
    }
    let mut completed = old.clone();
    completed.spec.get_or_insert_default().ports = Some(new.ports().to_vec());
    Cow::Owned(completed)
}

/// A controller may refuse a scheme that it cannot read, where `render` has to assume the default.
fn states_another_scheme(old: &ServiceObject, new: &ServiceObject) -> bool {
    new.service.annotations().iter().any(|(key, value)| {
        old.service.annotations().get(key) != Some(value)
            && annotations::lookup(key).is_some_and(|known| known.rows.iter().any(|row| row.sets_scheme))
    })
}

/// The ways in that are new, through whatever gateway, or that may have lost their TLS or a filter.
fn weaker_ways_in(survey: &Survey, service: &str, routes: &Routes) -> Vec<Harm> {
    let key = |way: &WayIn| {
        (way.address(), way.via_text(), way.reach().name(), way.written_port.clone(), way.other_end.clone())
    };
    let strength = |way: &WayIn| match way.encryption {
        Encryption::None => 0,
        Encryption::Unknown | Encryption::Optional => 1,
        Encryption::Offered => 2,
        Encryption::Required => 3,
    };
    let mut weakest = HashMap::default();
    for way in &routes.removed {
        let known = weakest.entry(key(way)).or_insert(u8::MAX);
        *known = strength(way).min(*known);
    }
    let filtered: HashMap<_, _> = routes.removed.iter().map(|way| (key(way), &way.filters)).collect();
    let is_less_filtered = |way: &WayIn| way.filters.change_from(filtered[&key(way)]).is_some();
    let harm = |way: &WayIn| {
        let harm = opens(service, &survey.project.builds[way.build.0].name, vec![way.span]);
        match weakest.get(&key(way)) {
            None => Some(harm),
            Some(&was) if strength(way) < was => {
                Some(Harm { reason: format!("it may take TLS from {}", way.address()), ..harm })
            }
            Some(_) if is_less_filtered(way) => {
                Some(Harm { reason: format!("it may take a filter from {}", way.address()), ..harm })
            }
            Some(_) => None,
        }
    };
    routes.added.iter().filter_map(harm).collect()
}
