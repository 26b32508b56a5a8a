//! References that lead to no Service. It may come from a chart or an operator, so each diagnostic needs evidence.

use foldhash::HashMap;

use super::findings::{Evidence, could_be_meant, on_object};
use super::selectors::NAME_KEYS;
use crate::deploy::build::{Build, BuildId, BuildKind};
use crate::deploy::object::{FormerName, Object};
use crate::graph::index::{Mark, PlacedManifest, PlacedService, Search, may_be_same_namespace};
use crate::graph::links::Link;
use crate::graph::objects::home_of;
use crate::graph::resolved::Graph;
use crate::kube::kinds::{self, Target, Usage, Written};
use crate::kube::{Field, ServiceView};
use crate::text::placeholder::is_placeholder;
use crate::text::{Diagnostic, Span, declare_rules, quoted};

declare_rules! {
    /// An object refers to a Service that is not there.
    ///
    /// Correct the name or the namespace in the reference, or add the Service. It may come from a chart or an
    /// operator, so this is reported only with a sign of a mistake: a Service has nearly that name, has it in
    /// another namespace, was renamed by a kustomization, or lies in a file that the kustomization does not
    /// list. Or the address cannot resolve, its namespace does not exist, or nothing in the cluster could make it.
    pub SERVICE_MISSING = Broken("service-missing");

    /// A StatefulSet's `serviceName` is not the name of its Service.
    ///
    /// The pods run, but get no DNS names of their own, such as `db-0.db`. Make the two names the same.
    /// `serviceName` cannot be changed on a live StatefulSet, so it is usually easier to rename the Service.
    GOVERNING_SERVICE_MISSING = Advice("governing-service-missing");
}

/// Endings that only say "Service", so that `web` and `web-svc` are near each other.
const ENDINGS: [&str; 4] = ["-service", "-svc", "service", ""];

/// The search for evidence on one reference.
struct Inquiry<'g, 'a> {
    graph: &'g Graph<'a>,
    link: &'g Link<'a>,
    name: &'a Written,
}

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    let mut unlisted: HashMap<(BuildId, &str), Span> = HashMap::default();
    for build in graph.objects.builds {
        let names = build.evaluation.iter().flat_map(|evaluation| &evaluation.unlisted);
        unlisted.extend(names.map(|name| ((build.id(), name.text.as_str()), name.span)));
    }
    graph.each_loose_end(|link| {
        let name = link.reference.name().filter(|_| link.reference.usage != Usage::Certificate)?;
        Inquiry { graph, link, name }
            .check(unlisted.get(&(link.referrer.build.id(), name.text.as_str())).copied())
    })
}

impl<'a> Inquiry<'_, 'a> {
    /// `unlisted` is where a file that the build does not list names the Service.
    fn check(&self, unlisted: Option<Span>) -> Option<Diagnostic> {
        let (link, name, objects) = (self.link, self.name, &self.graph.objects);
        let referrer = link.referrer.object;
        if is_placeholder(&name.text)
            || (referrer.key.kind.groups == kinds::VIRTUAL_SERVICE.groups
                && objects.is_service_entry(&name.text))
        {
            return None;
        }
        if name.text.ends_with(".cluster.local") && matches!(link.reference.usage, Usage::Client { .. }) {
            let message = format!(
                "{} has the address {}, which is not the name of any Service",
                referrer.title(),
                quoted(&name.text)
            );
            let problem = SERVICE_MISSING.says(message, "write `NAME.NAMESPACE.svc.cluster.local`");
            return Some(link.referrer.finding(name.span, problem));
        }
        // A sister overlay may well have a Service of this name, and that does not help this one.
        let mut evidence = self.renamed().or_else(|| self.unlisted(unlisted?));
        if evidence.is_none()
            && !link.is_distant
            && self.has_known_namespace()
            && !objects.may_come_from_chart(Search::cluster(link.referrer.build, ""), &name.text)
        {
            evidence = self
                .in_other_namespace()
                .or_else(|| self.near_miss())
                .or_else(|| self.near_miss_of_former_name())
                .or_else(|| self.of_same_workload())
                .or_else(|| self.of_same_application())
                .or_else(|| self.left_without_route())
                .or_else(|| self.nothing_could_make_it());
        }
        let evidence = evidence.or_else(|| self.in_absent_namespace());
        let Evidence { reason, help, span, label } = evidence?;
        let rule = if link.reference.usage == Usage::PodNames {
            &GOVERNING_SERVICE_MISSING
        } else {
            &SERVICE_MISSING
        };
        let id = link.service_name();
        let problem =
            rule.says(format!("{} refers to the Service {}, {reason}", referrer.title(), quoted(&id)), help);
        Some(on_object(link.referrer, name.span, problem, id).beside(span, label))
    }

    /// A short name in Helm values may be that of a subchart's Service, and one in a ConfigMap that no pod reads
    /// may be dialled from anywhere.
    fn has_known_namespace(&self) -> bool {
        let referrer = self.link.referrer;
        self.link.reference.usage != Usage::Client { is_qualified: false }
            || referrer.object.workload().is_some()
            || self.graph.is_read_by_pods(referrer)
    }

    /// The Services of the build that were once called `name`, each with the step that ended that.
    fn once_called(&self, name: &str) -> Vec<(PlacedService<'a>, &'a FormerName)> {
        let services = self
            .graph
            .objects
            .services
            .find(Search::build(self.link.referrer.build, ""), &[Mark::FormerName(name)]);
        let formers = services
            .flat_map(|service| service.object.origin.former.iter().map(move |former| (service, former)));
        formers.filter(|(_, former)| former.name == name).collect()
    }

    fn renamed(&self) -> Option<Evidence> {
        let (link, wanted) = (self.link, self.link.namespace());
        let was_meant = |(service, former): &(PlacedService, &FormerName)| {
            let namespace = service.object.namespace();
            let is_in_reach = may_be_same_namespace(namespace, wanted) && !link.may_be_domain();
            let was_in_reach = !wanted.is_empty() && former.namespace == wanted;
            let is_unchanged =
                service.object.name() == self.name.text && may_be_same_namespace(namespace, wanted);
            (is_in_reach || was_in_reach || namespace == wanted) && !is_unchanged
        };
        // The last step at which it still had this name is the one that broke the reference.
        let (service, former) = self.once_called(&self.name.text).into_iter().rfind(was_meant)?;
        let mut evidence = Evidence::renamed(&service.object.qualified_name(), former);
        if matches!(link.reference.usage, Usage::Client { .. } | Usage::Alias) {
            evidence.help = "kustomize does not change addresses in text: patch this value, or fill it in with `replacements`".into();
        }
        Some(evidence)
    }

    fn unlisted(&self, span: Span) -> Option<Evidence> {
        if self.link.states_other_namespace()
            && matches!(self.link.reference.usage, Usage::Client { .. } | Usage::Alias)
        {
            return None;
        }
        Some(Evidence {
            reason: "whose file the kustomization does not list".into(),
            help: "add the file to `resources`".into(),
            span,
            label: "not in the build",
        })
    }

    /// A Service of the cluster with this name, which the reference would work with.
    fn fitting(&self, namespace: &str, name: &str) -> Option<PlacedService<'a>> {
        let mut found = self
            .graph
            .objects
            .services
            .find(Search::cluster(self.link.referrer.build, namespace), &[Mark::Name(name)]);
        found.find(|service| could_be_meant(self.link, service) && service.id != self.link.referrer.id)
    }

    /// The inputs make the namespace in which the reference looks, and run nothing there.
    fn is_filled_from_elsewhere(&self) -> bool {
        let (objects, from, namespace) =
            (&self.graph.objects, self.link.referrer.build, self.link.namespace());
        let mut workloads = objects.workloads.find(Search::inputs(from, namespace), &[]);
        !objects.shared(&kinds::NAMESPACE, from, "", Mark::Name(namespace)).is_empty()
            && workloads.next().is_none()
    }

    fn in_other_namespace(&self) -> Option<Evidence> {
        let service = self.fitting("", &self.name.text).filter(|_| !self.link.may_be_domain())?;
        if self.link.states_other_namespace() && self.is_filled_from_elsewhere() {
            return None;
        }
        let namespace = quoted(service.object.namespace());
        let help = match (&self.link.reference.target, self.link.reference.usage) {
            (Target::Named { namespace: Some(_), .. }, _) => {
                format!("name the namespace {namespace}, or move the Service")
            }
            (_, Usage::Client { .. }) => {
                format!("write {}", quoted(&format!("{}.{}", self.name.text, service.object.namespace())))
            }
            _ => "put both in one namespace".into(),
        };
        let span = service.locate(&Field::metadata("namespace"));
        Some(Evidence {
            reason: format!("but that Service is in {namespace}"),
            help,
            span,
            label: "the Service's namespace",
        })
    }

    fn near_miss(&self) -> Option<Evidence> {
        let written = self.name.text.as_str();
        let stem = ENDINGS.iter().find_map(|ending| written.strip_suffix(ending))?;
        let with_endings = ENDINGS.map(|ending| format!("{stem}{ending}"));
        let slips = self.graph.objects.services.spelt_like(written);
        let names =
            slips.into_iter().chain(with_endings.iter().map(String::as_str)).filter(|name| *name != written);
        let mut services = names.filter_map(|name| self.fitting(self.link.namespace(), name));
        let service = services.find(|service| self.link.surely_reaches(service.object.namespace()))?;
        Some(Evidence::other_name("which is not among the inputs", service))
    }

    /// kustomize renames a reference with its Service only if the two agreed before.
    fn near_miss_of_former_name(&self) -> Option<Evidence> {
        let wanted = self.link.namespace();
        let slips = self.graph.objects.services.spelt_like(&self.name.text).into_iter();
        let (_, former) = slips
            .flat_map(|name| self.once_called(name))
            .find(|(service, former)| former.namespace == wanted || service.object.namespace() == wanted)?;
        Some(Evidence {
            reason: "which is not in the build".into(),
            help: format!("did you mean {}?", quoted(&former.name)),
            span: former.changed_at,
            label: "that Service is renamed or moved here",
        })
    }

    /// The reference has the name of a workload, or is a StatefulSet's own, and that workload's Service has another.
    fn of_same_workload(&self) -> Option<Evidence> {
        let (link, from) = (self.link, self.link.referrer.build);
        let is_governing = link.reference.usage == Usage::PodNames;
        let name = if is_governing { link.referrer.object.name() } else { &self.name.text };
        let workload = self
            .graph
            .objects
            .workloads
            .find(Search::cluster(from, link.namespace()), &[Mark::Name(name)])
            .next()?;
        let service =
            self.graph.selectors_of(workload).iter().take_while(|_| self.graph.objects.steps.take(1)).find(
                |service| {
                    (!is_governing || service.service.is_headless())
                        && service.build.may_share_cluster(from)
                        && link.surely_reaches(service.object.namespace())
                        && could_be_meant(link, service)
                },
            )?;
        let reason = if is_governing {
            "but its headless Service has another name"
        } else {
            "but that is the name of a workload"
        };
        Some(Evidence::other_name(reason, *service))
    }

    /// Whether it is a route's, and no chart or operator may add a Service where it looks.
    fn sees_all_backends(&self) -> bool {
        let (objects, from, namespace) =
            (&self.graph.objects, self.link.referrer.build, self.link.namespace());
        matches!(self.link.reference.usage, Usage::Route(_))
            && !objects.has_unseen(from, namespace)
            && !objects.has_operated(from, namespace)
    }

    /// The name is that of an application, whose Service has a prefix or an ending.
    fn of_same_application(&self) -> Option<Evidence> {
        let (name, search) =
            (&self.name.text, Search::cluster(self.link.referrer.build, self.link.namespace()));
        let mut services = NAME_KEYS
            .into_iter()
            .flat_map(|key| self.graph.objects.services.find(search, &[Mark::Selects(key, name)]));
        let service = services.find(|service| {
            service.object.name().contains(name.as_str())
                && self.link.surely_reaches(service.object.namespace())
                && could_be_meant(self.link, service)
        });
        Some(Evidence::other_name(
            "which is not among the inputs",
            service.filter(|_| self.sees_all_backends())?,
        ))
    }

    /// The releases and custom resources of all builds with whose name the Service's starts.
    fn makers_anywhere(&self) -> impl Iterator<Item = PlacedManifest<'a>> {
        let name = self.name.text.as_str();
        let makers = self.graph.objects.makers_of(Search::inputs(self.link.referrer.build, ""), name);
        makers.filter(move |maker| {
            name.strip_prefix(maker.object.name())
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
        })
    }

    /// The route's own kustomization has a Service that no route leads to, and that starts with the same word or has the
    /// route's name.
    fn left_without_route(&self) -> Option<Evidence> {
        const NEIGHBOURS: usize = 64;
        let (link, from, objects) = (self.link, self.link.referrer.build, &self.graph.objects);
        let is_route = |link: &Link| matches!(link.reference.usage, Usage::Route(_));
        if !from.is_kustomization() || !is_route(link) || link.states_other_namespace() {
            return None;
        }
        let word = self.name.text.split('-').next().filter(|word| word.len() > 2);
        let service =
            objects.services.find(Search::build(from, link.namespace()), &[]).take(NEIGHBOURS).find(
                |service| {
                    (service.object.name().split('-').next() == word
                        || service.object.name() == link.referrer.object.name())
                        && link.reference.port_of(&service.service).is_some()
                        && could_be_meant(link, service)
                        && !self.graph.selected_by(*service).is_empty()
                        && !self
                            .graph
                            .links_to(*service)
                            .take(NEIGHBOURS)
                            .any(|other| is_route(other) && !other.is_distant)
                },
            )?;
        let is_made_elsewhere = self.makers_anywhere().next().is_some();
        (!is_made_elsewhere).then(|| Evidence::other_name("which is not among the inputs", service))
    }

    /// The cluster is stated, and has other Services in that namespace, so the namespace is among what it shows.
    fn nothing_could_make_it(&self) -> Option<Evidence> {
        let (from, namespace) = (self.link.referrer.build, self.link.namespace());
        from.membership.sure_group.filter(|_| from.kind != BuildKind::Spec && !namespace.is_empty())?;
        let mut services = self.graph.objects.services.find(Search::cluster(from, namespace), &[]);
        let other = services
            .find(|service| service.object.namespace() == namespace)
            .filter(|_| self.sees_all_backends())?;
        Some(Evidence {
            reason: "which nothing in its cluster makes".into(),
            help: "correct the name, or add the Service".into(),
            span: other.name_span(),
            label: "a Service of that namespace",
        })
    }

    /// The inputs declare their namespaces and none knows this one, while the Service, or what makes it, is near.
    fn in_absent_namespace(&self) -> Option<Evidence> {
        let (link, objects) = (self.link, &self.graph.objects);
        if !matches!(link.reference.usage, Usage::Client { .. } | Usage::Alias)
            || !link.services.is_empty() || objects.of_kind(&kinds::NAMESPACE).all().is_empty()
            || objects.knows_namespace(link.namespace())
            || (link.may_be_domain() && is_pod_of_set(&self.name.text))
            // A domain has no port, as a rule.
            || (link.may_be_domain() && (link.namespace().len() <= 4 || link.reference.port.as_ref().is_none_or(|port| port.is_implied)))
        {
            return None;
        }
        let (name, search) = (self.name.text.as_str(), Search::inputs(link.referrer.build, ""));
        // A host outside the cluster often gives its name to what leads to it.
        let may_lead_out = |object: &Object| {
            link.may_be_domain()
                && (object.is(&kinds::CUSTOM_RESOURCE)
                    || object.service().is_some_and(|own| own.service.selector().is_empty()))
        };
        let services =
            objects.services.find(search, &[Mark::Name(name)]).filter(|one| could_be_meant(link, one));
        let (from, own) = (link.referrer.build, home_of(link.referrer.object));
        // Other projects in the inputs may use the same names.
        let is_near = |build: &Build, namespace: &str| {
            !namespace.is_empty()
                && (namespace == own || (from.membership.sure_group.is_some() && build.shares_cluster(from)))
        };
        let (object, _) = services
            .map(|one| (one.object, one.build))
            .chain(self.makers_anywhere().map(|one| (one.object, one.build)))
            .find(|&(object, build)| is_near(build, home_of(object)) && !may_lead_out(object))?;
        let namespace = home_of(object);
        Some(Evidence {
            reason: format!(
                "but nothing is in that namespace, and {} is in {}",
                object.title(),
                quoted(namespace)
            ),
            help: format!("did you mean {}?", quoted(&format!("{name}.{namespace}"))),
            span: object.origin.name_span,
            label: "in another namespace",
        })
    }
}

/// In `db-0.db-peers`, the second part is a headless Service, and no namespace.
fn is_pod_of_set(name: &str) -> bool {
    name.rsplit_once('-').is_some_and(|(_, ordinal)| ordinal.parse::<u32>().is_ok())
}

impl Evidence {
    fn other_name(reason: &str, service: PlacedService) -> Self {
        let help = format!("did you mean {}?", quoted(service.object.name()));
        Self { reason: reason.into(), help, span: service.name_span(), label: "the nearest Service" }
    }
}
