//! Resolves references: which objects refer to which Service.

use super::index::{Mark, Placed, PlacedService, Search, may_be_same_namespace};
use super::objects::Objects;
use crate::kube::kinds::{Namespaces, Reference, Target, Usage, Written};

/// The position of a link among all those of the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LinkId(pub(super) usize);

/// One reference, and the Services that it leads to.
pub struct Link<'a> {
    pub referrer: Placed<'a>,
    pub reference: &'a Reference,
    /// A name matches several where a spec has environments, or files are alternatives to each other. Empty if
    /// the Service is not among the inputs.
    pub services: Vec<PlacedService<'a>>,
    /// The Services belong to another build or project. They may be the ones meant, but that is a guess.
    pub is_distant: bool,
    /// It leads into another namespace, and needs a ReferenceGrant that is not there.
    pub lacks_grant: bool,
}

impl<'a> Link<'a> {
    pub(super) fn resolve(objects: &Objects<'a>, referrer: Placed<'a>, reference: &'a Reference) -> Self {
        let mut link =
            Link { referrer, reference, services: Vec::new(), is_distant: false, lacks_grant: false };
        let (services, from) = (&objects.services, referrer.build);
        link.services = match &reference.target {
            Target::Named { name, .. } => {
                services.nearest(from, link.namespace(), &[Mark::Name(&name.text)], |service| {
                    !service.object.namespace().is_empty() || !link.may_be_domain()
                })
            }
            Target::Labelled { selector, namespaces } => {
                let (namespace, listed): (&str, &[Written]) = match namespaces {
                    Namespaces::Own => (link.namespace(), &[]),
                    Namespaces::Listed(listed) if listed.len() == 1 => (&listed[0].text, &[]),
                    Namespaces::Listed(listed) => ("", listed),
                    Namespaces::Any => ("", &[]),
                };
                let marks = Vec::from_iter(selector.labels().map(|(key, value)| Mark::Label(key, value)));
                let is_selected = |service: &PlacedService| {
                    let is_listed =
                        |listed: &Written| may_be_same_namespace(&listed.text, service.object.namespace());
                    selector.matches(service.object.labels())
                        && (listed.is_empty() || listed.iter().any(is_listed))
                };
                // A selector takes all that it matches, so the nearest Services are not the only ones.
                let found = |search| Vec::from_iter(services.find(search, &marks).filter(is_selected));
                let own = if from.is_kustomization() {
                    found(Search::cluster(from, namespace))
                } else {
                    Vec::new()
                };
                if own.is_empty() { found(Search::inputs(from, namespace)) } else { own }
            }
        };
        // What no cluster gets leads to nothing that one has.
        link.services.retain(|service| !from.is_undeployed || service.build.deployed.is_none());
        link.services.retain(|service| !from.is_alternative_to(service.build));
        let meant = Vec::from_iter(link.services.iter().copied().filter(|service| link.means(service)));
        link.is_distant = meant.is_empty() && !link.services.is_empty();
        if !link.is_distant {
            link.services = meant;
        }
        link
    }

    fn means(&self, service: &PlacedService) -> bool {
        let namespace = service.object.namespace();
        let states_namespace = !namespace.is_empty() && namespace == self.namespace();
        (self.reference.name().is_none() || self.surely_reaches(namespace))
            && self.referrer.build.may_borrow_from(service.build, states_namespace)
    }

    /// The namespace in which a named Service is looked for. Empty if neither end of the reference states one.
    pub fn namespace(&self) -> &'a str {
        match &self.reference.target {
            Target::Named { namespace: Some(namespace), .. } => &namespace.text,
            _ => self.referrer.object.namespace(),
        }
    }

    /// `shop/web`, as the reference has it.
    pub fn service_name(&self) -> String {
        crate::kube::id(self.namespace(), self.reference.name().map_or("", |name| &name.text))
    }

    pub fn states_other_namespace(&self) -> bool {
        self.namespace() != self.referrer.object.namespace()
    }

    /// Whether it is a client's `NAME.NAMESPACE`, which could as well be a domain such as `example.com`.
    pub fn may_be_domain(&self) -> bool {
        matches!(self.reference.usage, Usage::Client { is_qualified: false })
            && matches!(self.reference.target, Target::Named { namespace: Some(_), .. })
    }

    /// Whether a Service in `namespace`, which may be unset, is where the reference looks.
    pub fn surely_reaches(&self, namespace: &str) -> bool {
        if !namespace.is_empty() {
            return may_be_same_namespace(namespace, self.namespace());
        }
        // One that points out of its own namespace seldom means a Service that has none yet. A webhook has no
        // namespace of its own, and so always names one.
        !self.states_other_namespace() || matches!(self.reference.usage, Usage::ApiServer)
    }

    /// Whether it leads to Services, and may be judged by them.
    pub fn is_sure(&self) -> bool {
        !self.services.is_empty()
            && !self.is_distant
            && !self.referrer.is_uncertain()
            && !self.services.iter().any(Placed::is_uncertain)
    }
}
