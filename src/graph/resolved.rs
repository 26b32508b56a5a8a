//! The graph: every reference, selector and route of the inputs, resolved once.

use std::ops::Range;

use foldhash::HashSet;

use super::attachment::{Attaching, Attachment};
use super::branches::{Branch, End, Spelling};
use super::controllers::{Groups, InCluster};
use super::fronts::{self, Front};
use super::gateway_reach;
use super::grants::Grants;
use super::index::{ObjectId, PerObject, Placed, PlacedManifest, PlacedService, PlacedWorkload};
use super::links::{Link, LinkId};
use super::objects::Objects;
use super::pods;
use super::policies::Policies;
use super::routes::ResolvedRoute;
use super::serving::Serving;
use super::settings::Settings;
use super::tunnels::Tunnels;
use crate::deploy::build::Build;
use crate::kube::kinds::{self, Traffic, Usage, ViaKind};
use crate::parallel;
use crate::platform::gateways::{Dialling, Nearby};
use crate::text::yaml::LIMIT_EXCEEDED;
use crate::text::{Diagnostic, limits};

pub struct Graph<'a> {
    pub objects: Objects<'a>,
    /// In the order of the objects.
    pub links: Vec<Link<'a>>,
    /// Those that a gateway or a mesh sends requests to, and the delegates that no route in view uses.
    pub routes: Vec<ResolvedRoute<'a>>,
    /// For a Gateway or an IngressClass.
    pub fronts: PerObject<Front<'a>>,
    pub policies: Policies<'a>,
    pub(super) settings: Settings<'a>,
    pub tunnels: Tunnels<'a>,
    groups: Groups<'a>,
    links_of: PerObject<Range<usize>>,
    links_to: PerObject<Vec<LinkId>>,
    selected: PerObject<Vec<PlacedWorkload<'a>>>,
    selectors: PerObject<Vec<PlacedService<'a>>>,
}

impl<'a> Graph<'a> {
    /// It fails only past a limit. `has_skipped_files` says that the inputs hold more than `builds`.
    pub fn new(builds: &'a [Build], has_skipped_files: bool) -> Result<Self, Diagnostic> {
        let objects = Objects::new(builds, has_skipped_files);
        let (mut links_of, mut references) = (objects.table(), Vec::new());
        for &referrer in &objects.all {
            links_of[referrer.id] = references.len()..references.len() + referrer.object.references.len();
            references.extend(referrer.object.references.iter().map(|reference| (referrer, reference)));
        }
        let grants = Grants::new(&objects);
        let links = parallel::each(&references, |&(referrer, reference)| {
            let link = Link::resolve(&objects, referrer, reference);
            Link { lacks_grant: grants.forbid(&objects, &link), ..link }
        });
        let mut graph = Self {
            routes: Vec::new(),
            fronts: fronts::fronts(&objects),
            groups: Groups::default(),
            tunnels: Tunnels::new(&objects),
            policies: Policies::new(&objects),
            links_of,
            settings: Settings::resolve(&objects),
            links_to: objects.table(),
            selected: objects.table(),
            selectors: objects.table(),
            links,
            objects,
        };
        for (position, link) in graph.links.iter().enumerate() {
            link.services.iter().for_each(|service| graph.links_to[service.id].push(LinkId(position)));
        }
        let services = graph.objects.services.all();
        for (&service, workloads) in
            services.iter().zip(parallel::each(services, |&one| pods::selected(&graph.objects, one)))
        {
            workloads.iter().for_each(|workload| graph.selectors[workload.id].push(service));
            graph.selected[service.id] = workloads;
        }
        (graph.routes, graph.groups) = graph.resolve_routes();
        graph.within_limits()?;
        Ok(graph)
    }

    fn resolve_routes(&self) -> (Vec<ResolvedRoute<'a>>, Groups<'a>) {
        let spelling = Spelling { objects: &self.objects, links_of: &self.links_of };
        let manifests =
            self.objects.all.iter().filter_map(|placed| Some(placed.with(placed.object.manifest()?)));
        let routes = Vec::from_iter(manifests.filter_map(|placed| Some((placed, placed.object.route()?))));
        let attached = parallel::each(&routes, |&(placed, route)| {
            let mut all = Attaching { objects: &self.objects, placed, route }.attachments();
            for attachment in all.iter_mut().filter(|one| one.class.object.is_none()) {
                attachment.class.controller =
                    gateway_reach::stated_controller(placed, attachment).or(attachment.class.controller);
            }
            all
        });
        let classes = routes
            .iter()
            .zip(&attached)
            .flat_map(|(&(placed, _), all)| all.iter().map(move |one| (placed, one.class)));
        let groups = Groups::new(&self.objects, classes);
        let served =
            parallel::each(&Vec::from_iter(routes.iter().zip(&attached)), |&(&(placed, _), attachments)| {
                let branches = spelling.branches(placed);
                let in_specs = self.gateways_in_specs(placed, &branches);
                let serve = |attachment| {
                    let serving = Serving {
                        objects: &self.objects,
                        fronts: &self.fronts,
                        groups: &groups,
                        route: placed,
                        attachment,
                    };
                    serving.served(&gateway_reach::stated(placed, attachment, &in_specs), &self.tunnels)
                };
                (Vec::from_iter(attachments.iter().map(serve)), branches)
            });
        let resolve = |(((placed, route), attachments), (served, branches)): ((_, Vec<_>), (Vec<_>, _))| {
            ResolvedRoute {
                placed,
                route,
                attachments: attachments.into_iter().zip(served).collect(),
                branches,
            }
        };
        let mut resolved = Vec::from_iter(routes.into_iter().zip(attached).zip(served).map(resolve));
        let mut used: HashSet<ObjectId> = HashSet::default();
        for branch in resolved.iter().filter(|one| !one.route.is_delegate).flat_map(|one| &one.branches) {
            let of_legs = branch.legs.iter().flat_map(|leg| &leg.stops);
            used.extend(branch.stops.iter().chain(of_legs).map(|stop| stop.object.id));
        }
        resolved.retain(|one| !one.route.is_delegate || !used.contains(&one.placed.id));
        (resolved, groups)
    }

    pub fn serving<'s>(
        &'s self,
        route: &ResolvedRoute<'a>,
        attachment: &'s Attachment<'a>,
    ) -> Serving<'s, 'a> {
        Serving {
            objects: &self.objects,
            fronts: &self.fronts,
            groups: &self.groups,
            route: route.placed,
            attachment,
        }
    }

    /// How the controllers of the route that has `link` talk to `service`, if that is known and the same for all.
    pub fn speaks(&self, link: &Link<'a>, service: PlacedService<'a>) -> Option<Dialling> {
        let route = &self.routes
            [self.routes.binary_search_by_key(&link.referrer.id, |route| route.placed.id).ok()?];
        let (_, port) = link.reference.port_or_only(&service.body.service)?;
        let rules = &route.route.rules;
        if !self.objects.steps.take(rules.len()) || rules.iter().any(|rule| rule.traffic != Traffic::Http) {
            return None;
        }
        let cluster = InCluster { objects: &self.objects, from: service.build };
        let has_policy = || {
            !cluster.policies(&kinds::BACKEND_TLS_POLICY, link.namespace(), service.object.name()).is_empty()
        };
        let mut answers = route.attachments.iter().map(|(attachment, _)| {
            let controller = attachment
                .class
                .controller
                .filter(|_| !(attachment.via.kind == ViaKind::Gateway && has_policy()))?;
            self.serving(route, attachment)
                .ask(controller, |view| (controller.speaks)(view, &service.service, port))
        });
        answers
            .next()?
            .filter(|first| answers.all(|other| other.is_some_and(|other| other.has_tls == first.has_tls)))
    }

    /// A route by hand may go through any gateway that the spec of its Service describes.
    fn gateways_in_specs(
        &self,
        route: PlacedManifest<'a>,
        branches: &[Branch],
    ) -> Vec<&'a std::sync::Arc<crate::ir::Gateway>> {
        let ends = branches.iter().flat_map(|branch| branch.legs.iter());
        let links = ends
            .filter_map(|leg| if let End::Service(link) = leg.end { Some(self.link(link)) } else { None });
        let builds = links
            .filter(|link| !link.is_distant)
            .flat_map(|link| &link.services)
            .map(|service| service.build);
        let mut seen = HashSet::default();
        builds
            .chain([route.build])
            .filter(|build| seen.insert(build.id()))
            .flat_map(|build| &build.spec.gateways)
            .collect()
    }

    /// A route stands for each path on each host through each gateway, so a small file can stand for very many.
    /// The rules take steps too, so this is asked again after them.
    pub fn within_limits(&self) -> Result<(), Diagnostic> {
        let refusal =
            |message, span| Err(LIMIT_EXCEEDED.says(message, "take fewer builds at a time").at(span));
        if !self.objects.steps.take(0) {
            let message = format!(
                "selectors, references and includes match more than the limit of {} objects",
                limits::GRAPH_STEPS
            );
            return refusal(message, self.objects.all[0].object.origin.name_span);
        }
        let mut total: usize = 0;
        for route in &self.routes {
            total = total.saturating_add(route.size());
            if total > limits::WAYS_IN {
                let message = format!(
                    "the routes' hosts, paths and gateways give more than the limit of {} ways in",
                    limits::WAYS_IN
                );
                return refusal(message, route.placed.object.origin.name_span);
            }
        }
        Ok(())
    }

    pub fn link(&self, id: LinkId) -> &Link<'a> {
        &self.links[id.0]
    }

    /// The references that an object makes.
    pub fn links_of<T>(&self, referrer: Placed<T>) -> &[Link<'a>] {
        &self.links[self.links_of[referrer.id].clone()]
    }

    /// The references that lead to a Service, or may.
    pub fn links_to(&self, service: PlacedService) -> impl Iterator<Item = &Link<'a>> {
        self.links_to[service.id].iter().map(|&id| self.link(id))
    }

    /// The Service of the cluster that an ExternalName Service stands for.
    pub fn alias_of(&self, service: PlacedService) -> Option<&Link<'a>> {
        self.links_of(service).iter().find(|link| matches!(link.reference.usage, Usage::Alias))
    }

    pub fn selected_by(&self, service: PlacedService) -> &[PlacedWorkload<'a>] {
        &self.selected[service.id]
    }

    pub fn selectors_of(&self, workload: PlacedWorkload) -> &[PlacedService<'a>] {
        &self.selectors[workload.id]
    }

    /// The workloads that mount a ConfigMap, or take variables from it.
    pub fn readers_of(&self, config_map: Placed) -> &[PlacedWorkload<'a>] {
        &self.settings.readers[config_map.id]
    }

    /// The Services in the order of the builds.
    pub fn services(&self) -> impl Iterator<Item = PlacedService<'a>> {
        self.objects.all.iter().filter_map(|placed| Some(placed.with(placed.object.service()?)))
    }
}
