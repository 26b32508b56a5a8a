//! What the ReferenceGrants allow: which routes of the Gateway API may use a Service in another namespace.

use foldhash::HashSet;

use super::index::{Mark, Search};
use super::links::Link;
use super::objects::Objects;
use crate::kube::kinds::{self, ViaKind};
use crate::text::placeholder::{holds_placeholder, is_placeholder};
use crate::text::yaml::Node;

/// An empty text stands for any.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Permit<'a> {
    from_kind: &'a str,
    from_namespace: &'a str,
    to_namespace: &'a str,
    to_name: &'a str,
}

/// A grant in any build counts, since it belongs to the Service's team and not to the route's. For a route of a declared
/// cluster it must be in that cluster, so each is kept under its own and under `None`.
pub struct Grants<'a> {
    permits: HashSet<(Option<&'a str>, Permit<'a>)>,
    /// The same without their Services' names: whose grants the inputs hold.
    held: HashSet<(Option<&'a str>, Permit<'a>)>,
}

impl<'a> Grants<'a> {
    pub fn new(objects: &Objects<'a>) -> Self {
        let text = |entry: &'a Node, key| entry.text_at(&[key]).unwrap_or_default();
        let mut all = HashSet::default();
        for grant in objects.of_kind(&kinds::REFERENCE_GRANT).all() {
            let mut permits = Vec::new();
            let to_namespace =
                Some(grant.object.namespace()).filter(|own| !is_placeholder(own)).unwrap_or_default();
            if grant.is_uncertain() || holds_placeholder(&grant.root) {
                permits.push(Permit { from_kind: "", from_namespace: "", to_namespace, to_name: "" });
            }
            let mut services = grant.body.each("spec.to");
            services.retain(|to| text(to, "group").is_empty() && text(to, "kind") == "Service");
            for from in grant.body.each("spec.from") {
                let (from_kind, from_namespace) = (text(from, "kind"), text(from, "namespace"));
                if text(from, "group") == kinds::REFERENCE_GRANT.groups[0]
                    && !from_kind.is_empty()
                    && objects.steps.take(services.len())
                {
                    permits.extend(services.iter().map(|to| Permit {
                        from_kind,
                        from_namespace,
                        to_namespace,
                        to_name: text(to, "name"),
                    }));
                }
            }
            let cluster = grant.build.name.cluster.as_deref();
            all.extend(permits.into_iter().flat_map(|permit| [(cluster, permit), (None, permit)]));
        }
        let held = all.iter().map(|&(cluster, permit)| (cluster, Permit { to_name: "", ..permit })).collect();
        Self { permits: all, held }
    }

    /// Whether `link` surely needs a grant that it does not have.
    pub fn forbid(&self, objects: &Objects, link: &Link<'a>) -> bool {
        let (route, from) = (link.referrer.object, link.referrer.build);
        let (Some(name), Some(parents)) = (link.reference.name(), route.route().map(|own| &own.parents))
        else {
            return false;
        };
        if route.key.kind.groups != kinds::REFERENCE_GRANT.groups
            || route.namespace().is_empty()
            || !link.states_other_namespace()
            // A mesh applies a route in the client's own namespace, and needs no grant.
            || parents.iter().all(|parent| parent.via.kind == ViaKind::Mesh)
            || !from.shows_all_objects
            || link.referrer.is_uncertain()
            || [route.namespace(), link.namespace(), &name.text].into_iter().any(is_placeholder)
        {
            return false;
        }
        // The grant would lie with the Service. If that is not in view, its namespace must be, with nothing unseen,
        // or else a grant to this route for another Service there.
        let has_namespace = || {
            let search = Search::cluster(from, link.namespace());
            objects.services.find(search, &[]).any(|service| service.object.namespace() == link.namespace())
                || objects
                    .of_kind(&kinds::NAMESPACE)
                    .find(search, &[Mark::Name(link.namespace())])
                    .next()
                    .is_some()
        };
        let cluster = from.name.cluster.as_deref();
        let to_namespace = link.namespace();
        let for_any = Permit {
            from_kind: route.key.kind.name,
            from_namespace: route.namespace(),
            to_namespace,
            to_name: "",
        };
        let is_in_view = link.is_sure()
            || self.held.contains(&(cluster, for_any))
            || (link.services.is_empty() && has_namespace() && !objects.has_unseen(from, link.namespace()));
        let permits = [link.namespace(), ""].into_iter().flat_map(|to_namespace| {
            let own = Permit { to_namespace, to_name: &name.text, ..for_any };
            [
                own,
                Permit { to_name: "", ..own },
                Permit { from_kind: "", from_namespace: "", to_namespace, to_name: "" },
            ]
        });
        is_in_view && !permits.into_iter().any(|permit| self.permits.contains(&(cluster, permit)))
    }
}
