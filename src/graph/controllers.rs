//! Which controller serves a route or a Gateway, and what it is shown of the cluster.

use foldhash::{HashMap, HashSet};

use super::index::{Mark, PlacedManifest, Search};
use super::objects::Objects;
use crate::deploy::build::Build;
use crate::kube::kinds::{self, Kind, Manifest};
use crate::platform::gateways::{self, Controller, Member, Nearby, View, keys};
use crate::text::placeholder::is_placeholder;

/// An IngressClass or a GatewayClass, as a route or a Gateway names it.
#[derive(Clone, Copy, Default)]
pub struct Class<'a> {
    /// Empty for a default that the inputs do not show.
    pub name: &'a str,
    pub object: Option<&'a Manifest>,
    /// As its object shows it, or else its name.
    pub controller: Option<&'static Controller>,
    /// Several objects among the inputs may be it, and they differ.
    pub is_unclear: bool,
}

/// The one that all of `candidates` stand for, if they say the same.
fn agreed<'a>(candidates: &[PlacedManifest<'a>]) -> Option<&'a Manifest> {
    let spec = |one: &PlacedManifest| one.root.get("spec").map(|spec| spec.to_json());
    let (first, others) = candidates.split_first()?;
    let is_clear = !candidates.iter().any(PlacedManifest::is_uncertain)
        && others.iter().all(|other| spec(other) == spec(first));
    is_clear.then_some(first.body)
}

impl<'a> Class<'a> {
    fn new(
        name: &'a str,
        candidates: &[PlacedManifest<'a>],
        by_name: fn(&str) -> Option<&'static Controller>,
    ) -> Self {
        let id = |one: &PlacedManifest<'a>| {
            let id = one
                .body
                .root
                .text_at(&["spec", "controller"])
                .or(one.body.root.text_at(&["spec", "controllerName"]));
            id.filter(|id| !is_placeholder(id))
        };
        let (object, name) =
            (agreed(candidates), candidates.first().map_or(name, |first| first.object.name()));
        let controller = match candidates.first().and_then(id) {
            Some(first) => {
                Controller::with_id(first).filter(|_| candidates.iter().all(|one| id(one) == Some(first)))
            }
            None => by_name(name),
        };
        Self { name, object, controller, is_unclear: object.is_none() && !candidates.is_empty() }
    }

    /// `candidates` are the IngressClasses that `name` may mean.
    pub(super) fn of_route(route: &Manifest, name: &'a str, candidates: &[PlacedManifest<'a>]) -> Self {
        let class = Self::new(name, candidates, Controller::behind_ingress_class);
        // F5's controller has the usual class of ingress-nginx, and is told by its annotations alone.
        let is_rival = |hinted: &&Controller| {
            class.object.is_none() && hinted.rivals == class.controller.map(|own| own.name)
        };
        let hinted = hinted_at(route);
        let controller = match hinted.iter().copied().filter(|one| one.rivals.is_some()).find(is_rival) {
            Some(_) if hinted.iter().any(|&one| Some(one) == class.controller) => None,
            rival => rival.or(class.controller),
        };
        Self { controller: Controller::of_kind(route).or(controller), ..class }
    }

    pub(super) fn of_gateway(objects: &Objects<'a>, gateway: PlacedManifest<'a>) -> Self {
        let Some(name) = gateway.body.root.text_at(&["spec", "gatewayClassName"]) else {
            return Self { controller: Controller::of_kind(&gateway), ..Self::default() };
        };
        let candidates = objects.shared(&kinds::GATEWAY_CLASS, gateway.build, "", Mark::Name(name));
        Self::new(name, &candidates, Controller::behind_gateway_class)
    }

    /// Its controller, or else each that may be it: for an Ingress, those whose annotations it has.
    pub fn readers(&self, route: &Manifest) -> Vec<&'static Controller> {
        match self.controller {
            Some(controller) => vec![controller],
            None if route.is(&kinds::INGRESS) => hinted_at(route),
            None => gateways::known().filter(|one| !one.gateway_classes.is_empty()).collect(),
        }
    }
}

fn hinted_at(route: &Manifest) -> Vec<&'static Controller> {
    let annotations = route.root.at(&["metadata", "annotations"]).into_iter().flat_map(|all| all.entries());
    let owners = Vec::from_iter(annotations.filter_map(|entry| keys::owner(&entry.key)));
    gateways::known().filter(|controller| owners.contains(controller)).collect()
}

/// The cluster of one build, as a controller looks things up in it.
pub(super) struct InCluster<'s, 'a> {
    pub objects: &'s Objects<'a>,
    pub from: &'a Build,
}

impl InCluster<'_, '_> {
    /// Of a Gateway, or of a route without what it is attached to.
    pub fn view<'v>(&'v self, object: &'v Manifest, class: Class<'v>) -> View<'v> {
        let Class { name: class, object: class_object, .. } = class;
        View {
            object,
            class,
            class_object,
            gateway: None,
            listener: "",
            front: &[],
            group: &[],
            nearby: self,
        }
    }
}

impl Nearby for InCluster<'_, '_> {
    fn named(&self, kind: &'static Kind, namespace: &str, name: &str) -> Option<&Manifest> {
        agreed(&self.objects.shared(kind, self.from, namespace, Mark::Name(name)))
    }

    fn policies(&self, kind: &'static Kind, namespace: &str, name: &str) -> Vec<&Manifest> {
        let found =
            [name, ""].map(|target| self.objects.shared(kind, self.from, namespace, Mark::Targets(target)));
        let mut seen = HashSet::default();
        // A base and its overlay hold the same policy.
        let is_new = |one: &PlacedManifest| {
            seen.insert((one.object.key.clone(), one.root.get("spec").map(|spec| spec.to_json().to_string())))
        };
        found.concat().into_iter().filter(is_new).map(|one| one.body).collect()
    }

    fn meant(&self, kind: &'static Kind, namespace: &str, name: &str) -> Option<&Manifest> {
        let (all, there) = (self.objects.of_kind(kind), Search::inputs(self.from, namespace));
        if is_placeholder(namespace)
            || !self.from.shows_all_objects
            || all.find(there, &[Mark::Name(name)]).next().is_some()
            || self.objects.may_come_from_chart(there, name)
        {
            return None;
        }
        let near_miss = || {
            let mut near = all.spelt_like(name).into_iter();
            near.find_map(|meant| {
                self.objects.shared(kind, self.from, namespace, Mark::Name(meant)).first().copied()
            })
        };
        let namesake = || {
            let found = all
                .find(Search::inputs(self.from, ""), &[Mark::Name(name)])
                .find(|one| !is_placeholder(one.namespace()));
            found.filter(|_| !self.objects.has_unseen(self.from, namespace))
        };
        let renamed = || all.find(Search::build(self.from, namespace), &[Mark::FormerName(name)]).next();
        renamed().or_else(near_miss).or_else(namesake).map(|one| one.body)
    }

    fn may_be_steered(&self, ingress: &Manifest) -> bool {
        self.objects.has_unseen(self.from, ingress.namespace())
            || !self.objects.writing_actions(self.from, ingress).is_empty()
    }
}

/// The Ingresses that share a load balancer, by its name. Of those that set the same for it, only one is kept.
#[derive(Default)]
pub struct Groups<'a>(HashMap<String, Vec<(&'a Build, Member<'a>)>>);

impl<'a> Groups<'a> {
    pub(super) fn new(
        objects: &Objects<'a>,
        routes: impl Iterator<Item = (PlacedManifest<'a>, Class<'a>)>,
    ) -> Self {
        let (mut groups, mut seen) = (Self::default(), HashSet::default());
        for (route, class) in routes.filter(|(route, _)| route.is(&kinds::INGRESS)) {
            let cluster = InCluster { objects, from: route.build };
            let view = cluster.view(route.body, class);
            for controller in class.readers(&route) {
                let Some(name) = (controller.group)(&view) else { continue };
                let settings = controller
                    .group_keys
                    .iter()
                    .map(|key| view.value(controller.keys.prefix, key).map(str::to_owned));
                let membership = &route.build.membership;
                if seen.insert((
                    name.to_owned(),
                    membership.group,
                    &membership.label,
                    class.name,
                    Vec::from_iter(settings),
                )) {
                    let member = Member { object: route.body, class: class.name, class_object: class.object };
                    groups.0.entry(name.into()).or_default().push((route.build, member));
                }
            }
        }
        groups
    }

    pub(super) fn members(&self, objects: &Objects, from: &Build, name: &str) -> Vec<Member<'a>> {
        let all = self.0.get(name).into_iter().flatten().take_while(|_| objects.steps.take(1));
        all.filter(|(build, _)| build.may_share_cluster(from) && build.is_close_to(from))
            .map(|&(_, member)| member)
            .collect()
    }
}
