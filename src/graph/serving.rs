//! What a route's controller makes of it on one gateway: who can reach it, whether they need TLS, and what filters them.

use std::sync::Arc;

use compact_str::format_compact;

use super::attachment::Attachment;
use super::controllers::{Groups, InCluster};
use super::fronts::{self, Front};
use super::gateway_reach::GatewayReach;
use super::index::{PerObject, PlacedManifest};
use super::objects::Objects;
use super::tunnels::{Tunnelled, Tunnels};
use crate::ir::Gateway;
use crate::kube::kinds::{self, ViaKind};
use crate::kube::{Service, ServicePort};
use crate::platform::gateways::filters::{Filter, Filters, Test};
use crate::platform::gateways::{Controller, Encryption, Shown, UNKNOWN, View, is_public_address};
use crate::text::yaml::Node;

pub struct Served<'a> {
    pub tunnelled: Tunnelled<'a>,
    pub reach: GatewayReach,
    /// Where no listener decides: for a host that the route has no certificate for, and for one that it has.
    pub encryption: [Encryption; 2],
    /// For each rule of the route.
    filters: Vec<Arc<Filters>>,
}

impl Served<'_> {
    /// Those of the route's rule at this position.
    pub fn filters(&self, rule: usize) -> &Arc<Filters> {
        &self.filters[rule]
    }
}

/// One route on one gateway, ready for its controller to be asked.
pub struct Serving<'s, 'a> {
    pub(super) objects: &'s Objects<'a>,
    pub(super) fronts: &'s PerObject<Front<'a>>,
    pub(super) groups: &'s Groups<'a>,
    pub route: PlacedManifest<'a>,
    pub attachment: &'s Attachment<'a>,
}

impl<'a> Serving<'_, 'a> {
    pub fn ask<T>(&self, controller: &Controller, question: impl FnOnce(&View) -> T) -> T {
        let (route, Attachment { via, gateways, class, .. }) = (self.route, self.attachment);
        let cluster = InCluster { objects: self.objects, from: route.build };
        let front = gateways.iter().flat_map(|gateway| &self.fronts[gateway.id].all);
        let front = Vec::from_iter(front.map(|service| &service.body.service));
        let view = View {
            gateway: gateways.first().filter(|one| !one.is(&kinds::INGRESS_CLASS)).map(|one| one.body),
            listener: if via.kind == ViaKind::EntryPoint { &via.name } else { &via.listener },
            front: &front,
            ..cluster.view(route.body, *class)
        };
        let group =
            (controller.group)(&view).map(|name| self.groups.members(self.objects, route.build, name));
        question(&View { group: &group.unwrap_or_default(), ..view })
    }

    /// Empty if the route is on no gateway.
    fn readers(&self) -> Vec<&'static Controller> {
        match self.attachment.via.kind {
            ViaKind::Mesh | ViaKind::Tunnel | ViaKind::Unknown => Vec::new(),
            _ => self.attachment.class.readers(&self.route),
        }
    }

    /// `stated` are the entries of `gateways` for its gateway.
    pub(super) fn served(&self, stated: &[Vec<&Gateway>; 2], tunnels: &Tunnels<'a>) -> Served<'a> {
        let (readers, is_sure) = (self.readers(), self.attachment.class.controller.is_some());
        let shown = self.shown(&readers);
        let of_host = |is_listed| {
            let reader = if let [only] = readers[..] { only } else { &UNKNOWN };
            let encryption = self.ask(reader, |view| (reader.encryption)(view, is_listed));
            if is_sure { encryption } else { encryption.unproven() }
        };
        Served {
            tunnelled: tunnels.before(self.objects, self.fronts, self.route, self.attachment),
            reach: GatewayReach::new(self.route, stated, shown.as_ref()),
            encryption: [false, true].map(of_host),
            filters: self.filters(&readers, shown.and_then(|shown| shown.filter)),
        }
    }

    fn shown(&self, readers: &[&'static Controller]) -> Option<Shown> {
        let Attachment { parent, gateways, class, .. } = self.attachment;
        if parent.via.kind == ViaKind::Tunnel {
            return Some(Shown::public(parent.span, "it is a tunnel"));
        }
        let controller = class.controller.unwrap_or(&UNKNOWN);
        let of_front = self.ask(controller, |view| {
            let entry_points = (controller.entry_points)(view);
            fronts::agreed(gateways.iter().map(|gateway| self.fronts[gateway.id].shown(&entry_points)))
        });
        if !self.route.is(&kinds::INGRESS) {
            return of_front;
        }
        // A private address there may be only that of a node, behind something public.
        if let Some(address) =
            self.route.each("status.loadBalancer.ingress.ip").into_iter().find(|node| is_public_address(node))
        {
            return Some(Shown::public(address.span, "it has a public address"));
        }
        let own =
            readers.iter().filter_map(|reader| self.ask(reader, reader.ingress_reach)).reduce(Shown::either);
        match own {
            None => of_front,
            Some(own) if class.controller.is_some() && !class.is_unclear => Some(own),
            // Annotations alone do not show that their controller is the one.
            Some(own) => Some(own.either(of_front.unwrap_or(Shown::UNKNOWN)).either(Shown::UNKNOWN)),
        }
    }

    fn filters(&self, readers: &[&'static Controller], of_balancer: Option<Filter>) -> Vec<Arc<Filters>> {
        let (route, class) = (self.route, self.attachment.class);
        let mut shared = Filters::default();
        for reader in readers {
            self.ask(reader, |view| {
                let mut own = reader.keys.filters(view);
                (reader.filters)(view, &mut own);
                shared.all.append(&mut own);
            });
        }
        shared.condition = shared.all.iter().find_map(|filter| filter.condition).map(Into::into);
        if route.is_uncertain() {
            shared.condition = Some("no unevaluated part of its build changes it".into());
        } else if class.controller.is_none() && route.is(&kinds::INGRESS) && !shared.all.is_empty() {
            let name = if class.name.is_empty() {
                "the default class".into()
            } else {
                format!("class {}", class.name)
            };
            shared.condition = Some(format_compact!("{name} reads such annotations"));
        }
        shared.all.extend(of_balancer);
        let shared = Arc::new(shared);
        let nodes = if route.is(&kinds::INGRESS) {
            Vec::new()
        } else {
            [route.body.each("spec.routes"), route.body.each("spec.rules")].concat()
        };
        let of_rule = |position: usize| {
            let Some(rule) = nodes.get(position) else { return Arc::clone(&shared) };
            let own =
                readers.iter().flat_map(|reader| self.ask(reader, |view| (reader.rule_filters)(view, rule)));
            let own = Vec::from_iter(own.chain(extensions(rule)));
            if own.is_empty() {
                Arc::clone(&shared)
            } else {
                Arc::new(Filters { all: [&shared.all[..], &own].concat(), ..Filters::clone(&shared) })
            }
        };
        (0..route.object.route().map_or(0, |route| route.rules.len())).map(of_rule).collect()
    }

    /// `filters` as they are for the requests to one backend.
    pub fn filters_to(
        &self,
        filters: &Arc<Filters>,
        service: &Service,
        port: Option<&ServicePort>,
    ) -> Arc<Filters> {
        let mut all = filters.all.clone();
        for reader in self.readers() {
            self.ask(reader, |view| (reader.backend_filters)(view, service, port, &mut all));
        }
        if all == filters.all {
            Arc::clone(filters)
        } else {
            Arc::new(Filters { all, condition: filters.condition.clone() })
        }
    }
}

/// The Gateway API's filters that belong to some controller, but for those that `render` follows.
fn extensions(rule: &Node) -> Vec<Filter> {
    let filter = |node: &Node| {
        let (kind, name) =
            (node.text_at(&["kind"]).filter(|kind| *kind != "Middleware")?, node.text_at(&["name"])?);
        let title = format_compact!("{kind} {name}");
        let test = if title.to_ascii_lowercase().contains("auth") { Test::Unseen } else { Test::Doubtful };
        Some(Filter::new(title, test("".into())))
    };
    kinds::each(rule, "filters.extensionRef").into_iter().filter_map(filter).collect()
}
