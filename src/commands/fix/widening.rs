//! Whether a draft lets in a client that was kept out. A Service that could not be read let in nobody.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::harm::Harm;
use super::survey::Survey;
use crate::commands::diff::exposure::{self, Side};
use crate::kube::kinds::PortKey;
use crate::kube::{Cluster, Field, PortView, Service, ServicePort, ServiceView, target_text};
use crate::platform::annotations;
use crate::project::Run;
use crate::project::traffic::{Attached, Traffic, WayIn};
use crate::rules::object::ServiceObject;
use crate::rules::reach::{self, Reach};
use crate::text::Span;
use crate::text::diagnostic::BuildName;

pub fn between(run: &Run, before: &Survey, after: &Survey) -> Vec<Harm> {
    let mut earlier: HashMap<(&BuildName, String), Vec<&ServiceObject>> = HashMap::default();
    for build in &before.builds {
        // Two Services of one name are paired in their order.
        for object in build.objects.services.iter().rev() {
            earlier.entry((&build.name, object.service.id())).or_default().push(object);
        }
    }
    let (Some(old_traffic), Some(traffic)) = (before.traffic(run), after.traffic(run)) else {
        let reason = "there are too many routes to compare".into();
        return vec![Harm { reason, build: None, places: Vec::new() }];
    };
    let mut harms = Vec::new();
    for (build, attached) in after.builds.iter().zip(&traffic.services) {
        for (new, attached) in build.services().zip(attached) {
            let old = earlier.get_mut(&(&*build.name, new.service.id())).and_then(Vec::pop);
            if is_wider(old, new, &build.cluster) || old.is_some_and(|old| opens_a_port(old, new, attached)) {
                let places = vec![new.start(), new.locate(&Field::spec("type"))];
                harms.push(opens(&new.service.id(), &build.name, places));
            }
        }
    }
    harms.extend(weaker_ways_in(ways_in(before, &old_traffic), ways_in(after, &traffic)));
    harms
}

fn opens(service: &str, build: &Arc<BuildName>, places: Vec<Span>) -> Harm {
    let reason = format!("it may open the Service {service} to more clients");
    Harm { reason, build: Some(Arc::clone(build)), places }
}

fn is_wider(old: Option<&ServiceObject>, new: &ServiceObject, cluster: &Cluster) -> bool {
    if has_unread_exposure(new) {
        // It is refused for now, but opens as soon as its other mistake is mended.
        return is_meant_open(new) && !old.is_some_and(is_meant_open);
    }
    let Some(old) = old.filter(|old| !has_unread_exposure(old)) else {
        return reach::of(new, None).reach > Reach::Cluster;
    };
    let old_service = with_unread_ports(&old.service, &new.service);
    let was = reach::of(old, new.platforms.balancer);
    let is = reach::of(new, was.controllers.only());
    let (from, to) =
        (Side { service: &old_service, exposed: &was }, Side { service: &new.service, exposed: &is });
    is.reach > was.reach
        || !exposure::of_update(&from, &was, &to, cluster).is_empty()
        || (is.reach > Reach::Private && states_another_scheme(old, new))
}

/// Whether a port that is reached from outside the cluster is new, or leads to another port or to other pods.
fn opens_a_port(old: &ServiceObject, new: &ServiceObject, attached: &Attached) -> bool {
    let ends =
        |port: &ServicePort| (port.port, port.written_protocol().to_uppercase(), target_text(&port.target()));
    let known: HashSet<_> = old.service.ports().iter().map(ends).collect();
    let keeps_pods = old.service.selector().is_empty() || old.service.selector() == new.service.selector();
    // A number that could not be read is 0.
    let is_known = |port: &ServicePort| {
        known.contains(&ends(port)) || known.contains(&ends(&ServicePort { port: 0, ..port.clone() }))
    };
    let routed: HashSet<_> = attached.ways.iter().chain(&attached.distant_ways).map(|way| way.port).collect();
    let mut changed = new.service.ports().iter().filter(|port| !(keeps_pods && is_known(port))).peekable();
    !known.is_empty()
        && changed.peek().is_some()
        && (reach::of(new, None).reach > Reach::Cluster
            || changed.any(|port| routed.contains(&Some(port.port))))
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

/// One way in to one Service.
#[derive(PartialEq, Eq, Hash)]
struct Way<'s> {
    build: &'s Arc<BuildName>,
    service: String,
    address: String,
    via: String,
    reach: &'static str,
    /// As the route names it.
    port: Option<PortKey>,
}

/// Those that are new, or that may have lost their TLS.
fn weaker_ways_in(old: Vec<(Way, &WayIn)>, new: Vec<(Way, &WayIn)>) -> Vec<Harm> {
    let strength = |way: &WayIn| way.tls.map_or(1, |has_tls| if has_tls { 2 } else { 0 });
    let mut weakest: HashMap<Way, u8> = HashMap::default();
    for (way, way_in) in old {
        let known = weakest.entry(way).or_insert(u8::MAX);
        *known = strength(way_in).min(*known);
    }
    let harm = |(way, way_in): (Way, &WayIn)| {
        let harm = opens(&way.service, way.build, vec![way_in.span]);
        match weakest.get(&way) {
            None => Some(harm),
            Some(&was) if strength(way_in) < was => {
                Some(Harm { reason: format!("it may take TLS from {}", way.address), ..harm })
            }
            Some(_) => None,
        }
    };
    new.into_iter().filter_map(harm).collect()
}

fn ways_in<'s>(survey: &'s Survey, traffic: &'s Traffic) -> Vec<(Way<'s>, &'s WayIn)> {
    let mut ways = Vec::new();
    let mut add = |service: String, attached: &'s Attached| {
        for way in attached.ways.iter().chain(&attached.distant_ways) {
            let (build, service) = (&survey.builds[way.build].name, service.clone());
            let (address, via, reach) = (way.address(), way.via_text(), way.reach().name());
            ways.push((Way { build, service, address, via, reach, port: way.written_port.clone() }, way));
        }
    };
    for (build, attached) in survey.builds.iter().zip(&traffic.services) {
        build.services().zip(attached).for_each(|(object, attached)| add(object.service.id(), attached));
    }
    traffic.absent.iter().for_each(|((_, service), attached)| add(service.clone(), attached));
    ways
}
