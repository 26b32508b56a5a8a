//! What a controller is shown of a route or a Gateway, and how it finds the objects that those name.

use crate::kube::Service;
use crate::kube::kinds::{self, Kind, Manifest, Match, Written};
use crate::text::Span;
use crate::text::yaml::Node;

/// The other objects of a cluster. An empty namespace stands for any.
pub trait Nearby {
    /// `None` if it is not among the inputs, or those leave open what it says.
    fn named(&self, kind: &'static Kind, namespace: &str, name: &str) -> Option<&Manifest>;

    /// The policies that name `name` as their target, and those that pick their targets in another way.
    fn policies(&self, kind: &'static Kind, namespace: &str, name: &str) -> Vec<&Manifest>;

    /// An object that a reference to a missing one was probably meant for. `None` if something unseen may supply it.
    fn meant(&self, kind: &'static Kind, namespace: &str, name: &str) -> Option<&Manifest>;

    /// Whether a Rollout, seen or not, may write an action into an Ingress.
    fn may_be_steered(&self, ingress: &Manifest) -> bool;
}

/// An Ingress of a group, with its class.
#[derive(Clone, Copy)]
pub struct Member<'v> {
    pub object: &'v Manifest,
    pub class: &'v str,
    pub class_object: Option<&'v Manifest>,
}

#[derive(Clone, Copy)]
pub struct View<'v> {
    /// A route, or a Gateway.
    pub object: &'v Manifest,
    /// The name of its IngressClass or GatewayClass. Empty if it has none.
    pub class: &'v str,
    pub class_object: Option<&'v Manifest>,
    /// The Gateway that a route is on.
    pub gateway: Option<&'v Manifest>,
    /// The listener or entry point that a route names. Empty for all.
    pub listener: &'v str,
    /// The Services before the proxies.
    pub front: &'v [&'v Service],
    /// One for each different setting in its group.
    pub group: &'v [Member<'v>],
    pub nearby: &'v dyn Nearby,
}

impl<'v> View<'v> {
    /// Itself, and the others of its group.
    pub fn members(&self) -> impl Iterator<Item = View<'v>> {
        let own = *self;
        let of = move |&Member { object, class, class_object }: &Member<'v>| View {
            object,
            class,
            class_object,
            ..own
        };
        [own].into_iter().chain(self.group.iter().map(of))
    }

    pub fn is_ingress(&self) -> bool {
        self.object.is(&kinds::INGRESS)
    }

    /// The annotation `prefix` + `name`, unless it is blank.
    pub fn annotation(&self, prefix: &str, name: &str) -> Option<&'v Node> {
        let entries = self.object.root.at(&["metadata", "annotations"])?.entries();
        let entry = entries.iter().find(|entry| entry.key.strip_prefix(prefix) == Some(name))?;
        Some(&entry.value).filter(|value| value.text().is_some_and(|text| !text.trim().is_empty()))
    }

    pub fn value(&self, prefix: &str, name: &str) -> Option<&'v str> {
        self.annotation(prefix, name)?.text().map(str::trim)
    }

    /// Where the class is named.
    pub fn class_span(&self) -> Span {
        match &self.object.route {
            Some(route) => {
                route
                    .parents
                    .iter()
                    .find(|parent| parent.via.name == self.class)
                    .unwrap_or(&route.parents[0])
                    .span
            }
            None => self.object.root.at(&["spec", "gatewayClassName"]).unwrap_or(&self.object.root).span,
        }
    }

    /// The matches of an Ingress, each with the place of its rule.
    pub fn matches(&self) -> impl Iterator<Item = (Span, &'v Match)> {
        let rules = self.object.route.iter().flat_map(|route| &route.rules);
        rules.flat_map(|rule| rule.matches.iter().map(|matched| (rule.span, matched)))
    }

    /// The hosts under an Ingress's `tls`.
    pub fn tls_hosts(&self) -> Vec<Written> {
        self.object.each("spec.tls.hosts").into_iter().filter_map(Written::of).collect()
    }

    /// The objects of `kind` that hold the settings of a Gateway and of its class, in that order. `Err` if one is
    /// named, and not among the inputs.
    pub fn parameters(&self, kind: &'static Kind) -> Result<[Option<&'v Manifest>; 2], ()> {
        let find = |reference: Option<&Node>, namespace: &str| {
            let Some(reference) = reference else { return Ok(None) };
            let namespace = reference.text_at(&["namespace"]).unwrap_or(namespace);
            let name = reference.text_at(&["name"]).unwrap_or_default();
            self.nearby.named(kind, namespace, name).map(Some).ok_or(())
        };
        Ok([
            find(self.object.root.at(&["spec", "infrastructure", "parametersRef"]), self.object.namespace())?,
            find(self.class_object.and_then(|class| class.root.at(&["spec", "parametersRef"])), "")?,
        ])
    }
}
