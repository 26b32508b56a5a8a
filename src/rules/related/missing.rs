//! References that lead to no Service. It may come from a chart or an operator, so each diagnostic needs evidence.

use foldhash::{HashMap, HashSet};

use super::slips::{differs_in_ending, is_slip};
use super::{InBuild, PlacedService, Relations, monitors};
use crate::kube::kinds::{self, Object, Target, Usage, Written};
use crate::kube::{self, Field, ServiceView};
use crate::parallel;
use crate::rules::links::Link;
use crate::rules::nearby::{Index, Mark, TRIED, may_be_same_namespace};
use crate::rules::object::{FormerName, Identity, UnlistedService};
use crate::text::{Span, declare_rules, quoted};

declare_rules! {
    /// An object refers to a Service that is not there.
    ///
    /// Correct the name or the namespace in the reference, or add the Service. It may come from a chart or an
    /// operator, so this is reported only with a sign of a mistake: a Service has nearly that name, has it in
    /// another namespace, was renamed by a kustomization, or lies in a file that the kustomization does not
    /// list.
    SERVICE_MISSING = Broken("service-missing");

    /// A StatefulSet's `serviceName` is not the name of its Service.
    ///
    /// The pods run, but get no DNS names of their own, such as `db-0.db`. Make the two names the same.
    /// `serviceName` cannot be changed on a live StatefulSet, so it is usually easier to rename the Service.
    GOVERNING_SERVICE_MISSING = Advice("governing-service-missing");
}

/// Why a Service is taken to be missing, and not just defined elsewhere.
struct Evidence {
    /// Ends the sentence that starts "… refers to the Service `web`, ".
    reason: String,
    help: String,
    span: Span,
    label: &'static str,
}

pub(super) struct Inquiry<'r, 'a> {
    pub relations: &'r Relations<'a>,
    /// By the build's position and the name.
    former_names: HashMap<(usize, &'a str), Vec<&'a FormerName>>,
    unlisted: HashMap<(usize, &'a str), &'a UnlistedService>,
    releases: Index<'a, Object>,
    /// The hosts that Istio's ServiceEntries add.
    entry_hosts: HashSet<&'a str>,
}

pub(super) fn check(relations: &Relations) -> Vec<InBuild> {
    let mut inquiry = Inquiry {
        relations,
        former_names: HashMap::default(),
        unlisted: HashMap::default(),
        releases: relations.objects_of(&kinds::HELM_RELEASE),
        entry_hosts: HashSet::default(),
    };
    for member in relations.members {
        for former in &member.objects.former_names {
            inquiry.former_names.entry((member.position, &former.name)).or_default().push(former);
        }
        inquiry
            .unlisted
            .extend(member.objects.unlisted.iter().map(|one| ((member.position, one.name.as_str()), one)));
        let hosts = member.objects.of_kind(&kinds::SERVICE_ENTRY).flat_map(|entry| entry.each("spec.hosts"));
        inquiry.entry_hosts.extend(hosts.filter_map(|host| host.text()?.split('.').next()));
    }
    parallel::each(&relations.links.all, |link| inquiry.check(link)).into_iter().flatten().collect()
}

impl<'a> Inquiry<'_, 'a> {
    fn check(&self, link: &Link<'a>) -> Option<InBuild> {
        let is_found = link.is_partial || (!link.services.is_empty() && !link.is_distant);
        if is_found
            || !link.referrer.member.is_complete
            || link.referrer.member.objects.has_uncertain_service
            || link.referrer.is_uncertain()
            || (self.relations.is_placeholder)(link.namespace())
        {
            return None;
        }
        match &link.reference.target {
            Target::Named { name, .. } => self.check_name(link, name),
            Target::Labelled { .. } if link.is_distant => None,
            Target::Labelled { selector, namespaces } => monitors::check(self, link, selector, namespaces),
        }
    }

    fn check_name(&self, link: &Link<'a>, name: &Written) -> Option<InBuild> {
        let referrer = link.referrer.object;
        let is_entry =
            *referrer.kind() == kinds::VIRTUAL_SERVICE && self.entry_hosts.contains(name.text.as_str());
        if is_entry || (self.relations.is_placeholder)(&name.text) {
            return None;
        }
        // A sister overlay may well have a Service of this name, and that does not help this one.
        let mut evidence = self.renamed(link, name).or_else(|| self.unlisted(link, name));
        if evidence.is_none() && !link.is_distant && !self.may_come_from_chart(link, &name.text) {
            evidence = self
                .in_other_namespace(link, name)
                .or_else(|| self.near_miss(link, name))
                .or_else(|| self.near_miss_of_former_name(link, name))
                .or_else(|| self.of_same_workload(link, name));
        }
        let Evidence { reason, help, span, label } = evidence?;
        let rule = if matches!(link.reference.usage, Usage::PodNames) {
            &GOVERNING_SERVICE_MISSING
        } else {
            &SERVICE_MISSING
        };
        let id = kube::id(link.namespace(), &name.text);
        let problem =
            rule.says(format!("{} refers to the Service {}, {reason}", referrer.title(), quoted(&id)), help);
        Some(InBuild::on_object(link.referrer, name.span, problem, id).beside(span, label))
    }

    /// A chart names its Services after its release.
    pub fn may_come_from_chart(&self, link: &Link, name: &str) -> bool {
        let releases = self.releases.close(&link.referrer.member, "", Mark::Any);
        releases.iter().any(|release| name.contains(release.object.name()))
    }

    fn renamed(&self, link: &Link, name: &Written) -> Option<Evidence> {
        let wanted = link.namespace();
        let was_meant = |former: &&&FormerName| {
            let is_in_reach = may_be_same_namespace(&former.new_namespace, wanted) && !link.may_be_domain();
            let was_in_reach = !wanted.is_empty() && former.namespace == wanted;
            let is_unchanged =
                former.new_name == name.text && may_be_same_namespace(&former.new_namespace, wanted);
            (is_in_reach || was_in_reach || former.new_namespace == wanted) && !is_unchanged
        };
        let mut formers = self.former_names.get(&(link.referrer.member.position, name.text.as_str()))?.iter();
        // The last step at which it still had this name is the one that broke the reference.
        let former = formers.rfind(was_meant)?;
        let new_id = quoted(&kube::id(&former.new_namespace, &former.new_name));
        let help = if matches!(link.reference.usage, Usage::Client { .. }) {
            "kustomize does not change addresses in text: patch this value, or fill it in with `replacements`"
        } else {
            "kustomize does not know this field: list it under `configurations`, or patch it"
        };
        let reason = format!("which the kustomization turns into {new_id}");
        Some(Evidence { reason, help: help.into(), span: former.changed_at, label: "changed here" })
    }

    fn unlisted(&self, link: &Link, name: &Written) -> Option<Evidence> {
        let unlisted = self.unlisted.get(&(link.referrer.member.position, name.text.as_str()))?;
        if link.states_other_namespace() && matches!(link.reference.usage, Usage::Client { .. }) {
            return None;
        }
        Some(Evidence {
            reason: "whose file the kustomization does not list".into(),
            help: "add the file to `resources`".into(),
            span: unlisted.name_span,
            label: "not in the build",
        })
    }

    fn in_other_namespace(&self, link: &Link, name: &Written) -> Option<Evidence> {
        if link.may_be_domain() {
            return None;
        }
        let namesakes =
            self.relations.links.services.close(&link.referrer.member, "", Mark::Name(&name.text));
        let service = namesakes.iter().find(|service| self.could_be_meant(link, service))?.object;
        let namespace = quoted(service.namespace());
        let help = match &link.reference.target {
            Target::Named { namespace: Some(_), .. } => {
                format!("name the namespace {namespace}, or move the Service")
            }
            _ if matches!(link.reference.usage, Usage::Client { .. }) => {
                format!("write {}", quoted(&format!("{}.{}", name.text, service.namespace())))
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

    /// Whether the reference would work if it led to `service`.
    pub fn could_be_meant(&self, link: &Link, service: &PlacedService) -> bool {
        let own = &service.object.service;
        !service.is_uncertain()
            && !link.reference.misses_port_of(own)
            && ![own.name(), own.namespace()].into_iter().any(self.relations.is_placeholder)
    }

    fn near_miss(&self, link: &Link, name: &Written) -> Option<Evidence> {
        let close = self.relations.links.services.close(&link.referrer.member, link.namespace(), Mark::Any);
        let service = close.iter().find(|service| {
            let own = service.object.name();
            (is_slip(&name.text, own) || differs_in_ending(&name.text, own))
                && link.surely_reaches(service.object.namespace())
                && self.could_be_meant(link, service)
        })?;
        Some(Evidence::other_name("which is not among the inputs", service.object))
    }

    /// kustomize renames a reference with its Service only if the two agreed before.
    fn near_miss_of_former_name(&self, link: &Link, name: &Written) -> Option<Evidence> {
        let former = link.referrer.member.objects.former_names.iter().take(TRIED).find(|former| {
            let is_in_reach =
                former.namespace == link.namespace() || former.new_namespace == link.namespace();
            is_in_reach && is_slip(&name.text, &former.name)
        })?;
        Some(Evidence {
            reason: "which is not in the build".into(),
            help: format!("did you mean {}?", quoted(&former.name)),
            span: former.changed_at,
            label: "that Service is renamed or moved here",
        })
    }

    /// The reference has the name of a workload, or is a StatefulSet's own, and that workload's Service has another.
    fn of_same_workload(&self, link: &Link, name: &Written) -> Option<Evidence> {
        let is_governing = matches!(link.reference.usage, Usage::PodNames);
        let workload_name = if is_governing { link.referrer.object.name() } else { &name.text };
        let workloads =
            self.relations.pods.close(&link.referrer.member, link.namespace(), Mark::Name(workload_name));
        let numbers = &self.relations.selectors[workloads.first()?.number];
        let mut services =
            numbers.iter().take(TRIED).map(|&number| &self.relations.links.services.all[number]);
        let service = services.find(|service| {
            (!is_governing || service.object.service.is_headless())
                && service.member.may_share_cluster(&link.referrer.member)
                && link.surely_reaches(service.object.namespace())
                && self.could_be_meant(link, service)
        })?;
        let reason = if is_governing {
            "but its headless Service has another name"
        } else {
            "but that is the name of a workload"
        };
        Some(Evidence::other_name(reason, service.object))
    }
}

impl Evidence {
    fn other_name(reason: &str, service: &impl Identity) -> Self {
        let help = format!("did you mean {}?", quoted(service.name()));
        Self { reason: reason.into(), help, span: service.name_span(), label: "the nearest Service" }
    }
}
