//! A route with all that it leads from and to, and each host on which a gateway serves each of its branches.

use std::sync::Arc;

use super::attachment::{Attachment, OnListener};
use super::branches::Branch;
use super::gap::Hop;
use super::gateway_reach::GatewayReach;
use super::index::PlacedManifest;
use super::serving::Served;
use super::tunnels::Published;
use crate::kube::kinds::{self, Condition, Route, Tls, Traffic, Via, ViaKind, Written, host_covers};
use crate::platform::gateways::filters::Filters;
use crate::platform::gateways::{Encryption, Opening};
use crate::platform::reach::Reach;
use crate::text::placeholder::is_placeholder;

pub struct ResolvedRoute<'a> {
    pub placed: PlacedManifest<'a>,
    pub route: &'a Route,
    /// One for each parent.
    pub attachments: Vec<(Attachment<'a>, Served<'a>)>,
    /// In the order of the rules.
    pub branches: Vec<Branch<'a>>,
}

/// One branch on one host of one gateway.
pub struct Entrance<'g, 'a> {
    pub route: &'g ResolvedRoute<'a>,
    pub attachment: &'g Attachment<'a>,
    pub served: &'g Served<'a>,
    /// The tunnel that puts it on the internet.
    pub tunnel: Option<PlacedManifest<'a>>,
    pub reach: GatewayReach,
    pub branch: &'g Branch<'a>,
    /// As the route has it. `None` for any.
    pub stated_host: Option<&'g Written>,
    /// The narrower of that and the listeners'.
    pub host: Option<&'g Written>,
    /// Empty where the gateway has no listeners, or is not in view.
    pub listeners: Vec<&'g OnListener<'a>>,
    /// False if the gateway refuses the route, or no listener serves this host and branch.
    pub is_open: bool,
}

impl<'a> ResolvedRoute<'a> {
    fn hosts_of<'g>(&'g self, branch: &'g Branch) -> &'g [Written] {
        if branch.matched.hosts.is_empty() { &self.route.hosts } else { &branch.matched.hosts }
    }

    /// At least as many as its entrances have legs, but for the hosts that listeners add.
    pub(super) fn size(&self) -> usize {
        let of_branch = |branch| self.hosts_of(branch).len().max(1).saturating_mul(branch.legs.len().max(1));
        let listeners = |(attachment, _): &(Attachment, _)| match &attachment.hop {
            Hop::Joined(listeners) => listeners.len().max(1),
            _ => 1,
        };
        let branches = self.branches.iter().map(of_branch).fold(0, usize::saturating_add);
        branches.saturating_mul(self.attachments.iter().map(listeners).sum())
    }

    /// Those of a mesh too.
    pub fn entrances(&self) -> Vec<Entrance<'_, 'a>> {
        let mut entrances = Vec::new();
        for branch in &self.branches {
            for (attachment, served) in
                self.attachments.iter().filter(|(attachment, _)| self.is_on(branch, attachment))
            {
                let hosts = self.hosts_of(branch);
                for stated_host in hosts.iter().map(Some).chain(hosts.is_empty().then_some(None)) {
                    let entrance = |host, listeners, is_open| Entrance {
                        route: self,
                        attachment,
                        served,
                        tunnel: None,
                        reach: served.reach,
                        branch,
                        stated_host,
                        host,
                        listeners,
                        is_open,
                    };
                    let (first, takers) = (
                        entrances.len(),
                        if let Hop::Joined(takers) = &attachment.hop { &takers[..] } else { &[] },
                    );
                    for (taker, host) in takers
                        .iter()
                        .filter_map(|taker| Some((taker, served_host(taker, branch, stated_host)?)))
                    {
                        let is_same = |other: &&mut Entrance| {
                            other.host.map(|host| &host.text) == host.map(|host| &host.text)
                        };
                        match entrances[first..].iter_mut().rev().take(64).find(is_same) {
                            Some(known) => known.listeners.push(taker),
                            None => entrances.push(entrance(host, vec![taker], true)),
                        }
                    }
                    if entrances.len() == first {
                        let is_open = takers.is_empty() && !matches!(attachment.hop, Hop::Broken(_));
                        entrances.push(entrance(stated_host, Vec::new(), is_open));
                    }
                }
            }
        }
        entrances.iter_mut().for_each(Entrance::follow_tunnels);
        entrances
    }

    fn is_on(&self, branch: &Branch, attachment: &Attachment) -> bool {
        let namespace = |via: &Via| {
            if via.namespace.is_empty() {
                self.placed.object.key.namespace.clone()
            } else {
                via.namespace.clone()
            }
        };
        let is_it = |via: &Via| {
            via.kind == attachment.via.kind
                && via.name == attachment.via.name
                && namespace(via) == namespace(&attachment.via)
        };
        branch.matched.only_via.is_empty() || branch.matched.only_via.iter().any(is_it)
    }
}

/// The host on which the listener serves the branch, if it does. `None` within stands for any.
fn served_host<'g>(
    taker: &'g OnListener,
    branch: &Branch,
    stated: Option<&'g Written>,
) -> Option<Option<&'g Written>> {
    let listener = taker.listener;
    let is_other_port = |condition: &Condition| matches!((condition, &listener.port), (Condition::Port(wanted), Some(own)) if *wanted != own.text);
    if listener.redirects_to_https
        || !listener.carries(branch.rule.traffic)
        || branch.matched.conditions.iter().any(is_other_port)
    {
        return None;
    }
    match (listener.host.as_ref(), stated) {
        (None, host) | (host, None) => Some(host),
        (Some(own), Some(host)) if host_covers(&own.text, &host.text) => Some(stated),
        (Some(own), Some(host)) if host_covers(&host.text, &own.text) => Some(Some(own)),
        (Some(own), Some(host)) => {
            (is_placeholder(&own.text) || is_placeholder(&host.text)).then_some(stated)
        }
    }
}

impl Entrance<'_, '_> {
    fn follow_tunnels(&mut self) {
        let has_service_ports = self.attachment.via.kind == ViaKind::Gateway;
        let ports = || {
            self.listeners
                .iter()
                .filter(|_| has_service_ports)
                .map(|taker| taker.listener.port.as_ref()?.text.parse().ok())
        };
        let (host, reach) = (self.host.map(|host| host.text.as_str()), self.reach);
        match self.served.tunnelled.publishes(
            host,
            self.path(),
            &ports().collect::<Option<Vec<_>>>().unwrap_or_default(),
        ) {
            Published::By(passage) => {
                let opening =
                    Some(Opening { span: passage.rule.span, reason: "a tunnel publishes its host" });
                self.reach =
                    GatewayReach { reach: Some(Reach::Public), is_only_stated: false, opening, ..reach };
                self.tunnel = Some(passage.tunnel);
            }
            Published::Maybe if reach.reach == Some(Reach::Private) && reach.stated_private.is_none() => {
                self.reach = GatewayReach { reach: Some(Reach::Unknown), is_unsettled: true, ..reach };
            }
            _ => {}
        }
    }

    /// Whether it takes only requests from within the cluster.
    pub fn is_mesh(&self) -> bool {
        self.attachment.via.kind == ViaKind::Mesh
    }

    /// `/` for any path. `None` where the traffic is not HTTP.
    pub fn path(&self) -> Option<&str> {
        let own = self.branch.matched.path.as_ref().map(|path| path.written.text.as_str());
        own.or((self.branch.rule.traffic == Traffic::Http).then_some("/"))
    }

    pub fn filters(&self) -> Arc<Filters> {
        let own = self.served.filters(self.branch.position);
        if self.tunnel.is_some() { Arc::new(own.behind_tunnel()) } else { Arc::clone(own) }
    }

    /// Whether a tunnel takes plain requests is set at its provider.
    pub fn encryption(&self) -> Encryption {
        let is_tunnelled = self.tunnel.is_some() || self.attachment.via.kind == ViaKind::Tunnel;
        match self.encryption_at_gateway() {
            Encryption::Required | Encryption::Unknown
                if is_tunnelled && self.branch.rule.traffic == Traffic::Http =>
            {
                Encryption::Offered
            }
            Encryption::None if is_tunnelled => Encryption::Optional,
            own => own,
        }
    }

    fn encryption_at_gateway(&self) -> Encryption {
        let on_listeners = |has_tls| self.listeners.iter().any(|taker| taker.listener.has_tls() == has_tls);
        match self.branch.tls {
            Tls::Passthrough => Encryption::Required,
            tls if self.route.placed.is(&kinds::INGRESS) => {
                self.served.encryption[usize::from(tls == Tls::Terminated)]
            }
            Tls::Terminated => Encryption::Required,
            _ if !self.listeners.is_empty() => {
                match (on_listeners(Some(true)), on_listeners(Some(false)), on_listeners(None)) {
                    (true, true, _) => Encryption::Optional,
                    (true, false, true) => Encryption::Offered,
                    (true, false, false) => Encryption::Required,
                    (false, true, _) => Encryption::None,
                    (false, false, _) => Encryption::Unknown,
                }
            }
            Tls::OfListener => Encryption::Unknown,
            Tls::None => self.served.encryption[0],
        }
    }
}
