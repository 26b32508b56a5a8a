//! The objects that a change leaves pointing at a Service or a port that is gone.

use foldhash::{HashMap, HashSet};

use super::version::{Followed, Key};
use crate::graph::index::{ObjectId, PlacedService};
use crate::graph::links::Link;
use crate::kube::kinds::{PortKey, Reference, Target, Usage};
use crate::kube::{Service, ServiceView};
use crate::text::{Problem, Sources, declare_rules, quoted};

declare_rules! {
    /// Something still refers to a Service or a port that the change takes away.
    ///
    /// It is a route, a monitor, a webhook, a StatefulSet, or a container with the Service's address. The API server
    /// accepts the change, and that object then stops working. Change it in the same commit.
    DEPENDENT_BREAKS = Broken("dependent-breaks");
}

/// A Service by its build, namespace and name, which are the same on both sides.
type Place<'a> = (&'a Key, &'a str, &'a str);

impl Followed<'_> {
    fn place<'s>(&'s self, service: &PlacedService<'s>) -> Place<'s> {
        (self.key(service.build), service.object.namespace(), service.object.name())
    }

    fn places(&self) -> HashMap<Place<'_>, PlacedService<'_>> {
        self.graph.services().map(|service| (self.place(&service), service)).collect()
    }
}

/// What a reference asks for, whoever asks: a prefix may have renamed the object that holds it.
#[derive(PartialEq, Eq, Hash)]
struct Request<'a> {
    kind: &'static str,
    namespace: &'a str,
    /// The Service's name, or else that of the object which selects Services.
    name: &'a str,
    port: Option<&'a PortKey>,
}

impl<'a> Request<'a> {
    fn of(link: &Link<'a>) -> Self {
        Self {
            kind: link.referrer.object.key.kind.name,
            namespace: link.namespace(),
            name: link.reference.name().map_or(link.referrer.object.name(), |name| &name.text),
            port: link.reference.port.as_ref().map(|port| &port.key),
        }
    }
}

/// The API server cannot call a headless Service.
fn serves(service: &Service, reference: &Reference) -> bool {
    !(reference.misses_port_of(service)
        || (matches!(reference.usage, Usage::ApiServer) && service.is_headless()))
}

/// Finds the old Services that a new reference would have been served by.
struct Earlier<'a> {
    /// Under `None` are the requests of builds that are gone, since their objects may have moved.
    by_request: HashMap<(Option<&'a Key>, Request<'a>), &'a Link<'a>>,
    by_place: HashMap<Place<'a>, Vec<PlacedService<'a>>>,
    /// For a reference that states no namespace.
    by_name: HashMap<(&'a Key, &'a str), Vec<PlacedService<'a>>>,
    builds: HashSet<&'a Key>,
}

impl<'a> Earlier<'a> {
    fn new(old: &'a Followed<'a>, new_builds: &HashSet<&Key>) -> Self {
        let mut by_request = HashMap::default();
        for link in &old.graph.links {
            let key = old.key(link.referrer.build);
            by_request
                .insert((if new_builds.contains(key) { Some(key) } else { None }, Request::of(link)), link);
        }
        let (mut by_place, mut by_name): (HashMap<_, Vec<_>>, HashMap<_, Vec<_>>) = Default::default();
        for service in old.graph.objects.services.all() {
            let (key, _, name) = old.place(service);
            by_place.entry(old.place(service)).or_default().push(*service);
            by_name.entry((key, name)).or_default().push(*service);
        }
        Self { by_request, by_place, by_name, builds: old.version.keys.iter().collect() }
    }

    fn services(&self, key: &'a Key, link: &Link<'a>) -> Vec<PlacedService<'a>> {
        let build = if self.builds.contains(key) { Some(key) } else { None };
        let mut services = Vec::new();
        if let Some(old) = self.by_request.get(&(build, Request::of(link))) {
            let is_meant = |service: &&PlacedService| {
                !old.is_distant
                    || (!old.namespace().is_empty() && service.object.namespace() == old.namespace())
            };
            services.extend(old.services.iter().filter(is_meant));
        } else if let Some(name) = link.reference.name()
            && !link.may_be_domain()
        {
            let lists = match link.namespace() {
                "" => [self.by_name.get(&(key, name.text.as_str())), None],
                namespace => {
                    [namespace, ""].map(|namespace| self.by_place.get(&(key, namespace, name.text.as_str())))
                }
            };
            let namesakes = lists.into_iter().flatten().flatten();
            services.extend(namesakes.filter(|service| link.surely_reaches(service.object.namespace())));
        }
        services.retain(|service: &PlacedService| serves(&service.body.service, link.reference));
        services
    }
}

/// A hazard for each thing that breaks, by the old Service that it depended on.
pub fn broken(old: &Followed, new: &Followed, sources: &Sources) -> HashMap<ObjectId, Vec<Problem>> {
    let mut found: HashMap<_, Vec<_>> = HashMap::default();
    if new.graph.links.is_empty() {
        return found;
    }
    let new_builds: HashSet<&Key> = new.version.keys.iter().collect();
    let earlier = Earlier::new(old, &new_builds);
    let (old_places, new_places) = (old.places(), new.places());
    let mut reported = HashSet::default();
    for link in new
        .graph
        .links
        .iter()
        .filter(|link| link.reference.usage != Usage::Certificate && !link.referrer.is_uncertain())
    {
        let serving = link.services.iter().filter(|service| serves(&service.body.service, link.reference));
        let serving: HashSet<Place> = serving.map(|service| new.place(service)).collect();
        // Only a Service that the change brings can take over. An old namesake is in another cluster.
        if serving.iter().any(|place| !old_places.contains_key(place)) {
            continue;
        }
        for service in earlier.services(new.key(link.referrer.build), link) {
            let place = old.place(&service);
            // A Service that states no namespace goes over a dump's namesake.
            let goes_over = service.body.service.is_dump() && !new_places.contains_key(&place);
            let place = if goes_over { (place.0, "", place.2) } else { place };
            let successor = new_places.get(&place).map(|successor| &successor.body.service);
            let may_use_others =
                !link.is_distant && (link.reference.name().is_none() || !new_builds.contains(place.0));
            let is_served =
                serving.contains(&place) || (successor.is_none() && may_use_others && !serving.is_empty());
            if is_served {
                continue;
            }
            let Some(loss) = loss(link, successor) else { continue };
            if reported.insert((service.id, link.referrer.id, loss.clone())) {
                found.entry(service.id).or_default().push(hazard(link, &loss, sources));
            }
        }
    }
    found
}

/// What the referrer no longer finds, as the end of a sentence. `None` if the Service still has it.
fn loss(link: &Link, successor: Option<&Service>) -> Option<String> {
    let reference = link.reference;
    let Some(service) = successor else {
        return Some(match reference.name() {
            Some(name) => format!("it still refers to the Service {}", quoted(&name.text)),
            None => "it selects no other Service".into(),
        });
    };
    match (&reference.target, &reference.port) {
        (Target::Labelled { selector, .. }, _) if !selector.matches(service.labels()) => {
            Some("it selects the Service by labels that change".into())
        }
        (_, Some(port)) if reference.misses_port_of(service) => Some(match &port.key {
            PortKey::Name(name) if name.is_empty() => "it still uses the port without a name".into(),
            key => format!("it still uses port {}", quoted(&key.to_string())),
        }),
        _ if !serves(service, reference) => Some("the API server cannot call a headless Service".into()),
        _ => None,
    }
}

fn hazard(link: &Link, loss: &str, sources: &Sources) -> Problem {
    let place = sources.place(link.reference.span());
    DEPENDENT_BREAKS.says(
        format!(
            "{} ({}:{}) will break: {loss}",
            link.referrer.object.id(),
            place.source.name,
            place.position().0
        ),
        "change it in the same commit, or keep what it uses",
    )
}
