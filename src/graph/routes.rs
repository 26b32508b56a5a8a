//! A route with all that it leads from and to, and each host on which a gateway serves each of its branches.

use super::attachment::{Attachment, OnListener};
use super::branches::Branch;
use super::gap::Hop;
use super::gateway_reach::GatewayReach;
use super::index::PlacedManifest;
use crate::kube::kinds::{Condition, Route, Tls, Traffic, Via, ViaKind, Written, host_covers};
use crate::text::placeholder::is_placeholder;

/// With one of these, a controller ends TLS for an Ingress that has no `tls`.
const CERTIFICATE_ANNOTATIONS: [&str; 5] = [
    "alb.ingress.kubernetes.io/certificate-arn",
    "appgw.ingress.kubernetes.io/appgw-ssl-certificate",
    "ingress.gcp.kubernetes.io/pre-shared-cert",
    "networking.gke.io/managed-certificates",
    "traefik.ingress.kubernetes.io/router.tls",
];

pub struct ResolvedRoute<'a> {
    pub placed: PlacedManifest<'a>,
    pub route: &'a Route,
    /// One for each parent.
    pub attachments: Vec<(Attachment<'a>, GatewayReach)>,
    /// In the order of the rules.
    pub branches: Vec<Branch<'a>>,
}

/// One branch on one host of one gateway.
pub struct Entrance<'g, 'a> {
    pub route: &'g ResolvedRoute<'a>,
    pub attachment: &'g Attachment<'a>,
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
            for (attachment, reach) in
                self.attachments.iter().filter(|(attachment, _)| self.is_on(branch, attachment))
            {
                let hosts = self.hosts_of(branch);
                for stated_host in hosts.iter().map(Some).chain(hosts.is_empty().then_some(None)) {
                    let entrance = |host, listeners, is_open| Entrance {
                        route: self,
                        attachment,
                        reach: *reach,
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
    /// Whether it takes only requests from within the cluster.
    pub fn is_mesh(&self) -> bool {
        self.attachment.via.kind == ViaKind::Mesh
    }

    /// `/` for any path. `None` where the traffic is not HTTP.
    pub fn path(&self) -> Option<&str> {
        let own = self.branch.matched.path.as_ref().map(|path| path.written.text.as_str());
        own.or((self.branch.rule.traffic == Traffic::Http).then_some("/"))
    }

    /// Whether every request comes over TLS. `None` if a gateway decides that, and the inputs do not show how.
    pub fn tls(&self) -> Option<bool> {
        let annotation = |key: &str| self.route.placed.body.annotation(key);
        let of_listeners = || self.listeners.iter().map(|taker| taker.listener.has_tls());
        match self.branch.tls {
            Tls::Terminated | Tls::Passthrough => Some(true),
            // One plain listener is enough for requests to come without TLS.
            _ if of_listeners().any(|has_tls| has_tls == Some(false)) => Some(false),
            _ if !self.listeners.is_empty() => {
                of_listeners().all(|has_tls| has_tls.is_some()).then_some(true)
            }
            Tls::OfListener => None,
            Tls::None
                if CERTIFICATE_ANNOTATIONS
                    .into_iter()
                    .filter_map(annotation)
                    .any(|value| value != "false") =>
            {
                Some(true)
            }
            Tls::None => {
                let entry_points = annotation("traefik.ingress.kubernetes.io/router.entrypoints")
                    .unwrap_or(&self.attachment.via.name);
                let alb_ports = annotation("alb.ingress.kubernetes.io/listen-ports").unwrap_or_default();
                if entry_points == "websecure" || alb_ports.contains("HTTPS") { None } else { Some(false) }
            }
        }
    }
}
