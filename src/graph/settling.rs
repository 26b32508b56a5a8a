//! What would settle the reach of a route's gateway, where that is unknown.

use super::attachment::namespace_of;
use super::routes::Entrance;
use crate::kube::kinds::ViaKind;
use crate::kube::{self, names};
use crate::platform::reach::Reach;

#[derive(Clone, Debug)]
pub enum Settling {
    /// An entry of `gateways` in the config.
    Entry {
        /// `ingress` or `gateway`.
        key: &'static str,
        /// Empty for the cluster's default class.
        value: String,
        /// It would be private, but for a tunnel whose targets cannot be read.
        may_be_tunnelled: bool,
    },
    /// Why no new entry would.
    Never(&'static str),
}

impl Settling {
    /// `None` if the reach is known.
    pub(super) fn of(entrance: &Entrance) -> Option<Self> {
        let (route, attachment, reach) = (entrance.route.placed, entrance.attachment, entrance.reach);
        if reach.reach.is_some_and(|reach| reach != Reach::Unknown) {
            return None;
        }
        let via = &attachment.via;
        let (key, value, is_name) = match via.kind {
            ViaKind::Gateway | ViaKind::IstioGateway => {
                let namespace = namespace_of(route, via);
                let is_name = names::dns_subdomain(&via.name).is_ok()
                    && (namespace.is_empty() || names::dns_label(namespace).is_ok());
                ("gateway", kube::id(namespace, &via.name), is_name)
            }
            ViaKind::IngressClass | ViaKind::EntryPoint | ViaKind::Router => {
                let class = attachment.class.name.replace('/', "-");
                let is_name = class.is_empty() || names::dns_subdomain(&class).is_ok();
                ("ingress", class, is_name)
            }
            _ => return Some(Self::Never("what sends it requests is not among the inputs")),
        };
        Some(match reach.stated {
            _ if !is_name => Self::Never("the inputs do not show its name"),
            None => Self::Entry { key, value, may_be_tunnelled: reach.is_unsettled },
            Some(Reach::Unknown) => Self::Never("its entries under `gateways` disagree"),
            Some(_) => Self::Never(
                reach
                    .opening
                    .map_or("what could not be evaluated may move the route to another gateway", |opening| {
                        opening.reason
                    }),
            ),
        })
    }
}
