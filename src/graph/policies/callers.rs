//! The pods that gateways and scrapers call from.

use std::borrow::Cow;

use super::lookup::Judge;
use super::party::{Party, Role, Seen};
use crate::deploy::build::Build;
use crate::graph::attachment::{Attachment, class_of, namespace_of};
use crate::graph::gateway_reach;
use crate::graph::index::{Mark, PlacedManifest, PlacedWorkload, Search};
use crate::ir::{Peer, Peers, Source, Spanned};
use crate::kube::kinds::{self, ViaKind};
use crate::kube::workload::string_map;

impl<'a> Judge<'_, 'a> {
    /// The pods of a route's gateway. If there are several, it may be any of them. Never empty.
    pub fn gateway_pods(self, route: PlacedManifest<'a>, attachment: &Attachment<'a>) -> Vec<Party<'a>> {
        let (via, controller) = (&attachment.via, attachment.class.controller.map_or("", |own| own.name));
        let class = class_of(route, via);
        let title = match via.kind {
            ViaKind::Gateway | ViaKind::IstioGateway => {
                format!("gateway {}", crate::kube::id(namespace_of(route, via), &via.name))
            }
            _ if class.is_empty() => "the default ingress class".into(),
            _ => format!("ingress class {class}"),
        };
        let mut found: Vec<Party> = match (via.kind, controller, &attachment.gateways[..]) {
            (ViaKind::IstioGateway, _, [gateway]) => {
                let selector = string_map(gateway.root.at(&["spec", "selector"]));
                let marks = Vec::from_iter(selector.iter().map(|(key, value)| Mark::Label(key, value)));
                let found = self.graph.objects.workloads.find(Search::inputs(self.from, ""), &marks);
                found.filter(|_| !marks.is_empty()).map(Party::of).collect()
            }
            (ViaKind::Gateway, "istio", [gateway]) if gateway.root.at(&["spec", "addresses"]).is_none() => {
                let labels = [("gateway.networking.k8s.io/gateway-name".into(), via.name.to_string())];
                vec![Party::labelled(
                    title.clone(),
                    gateway.build,
                    gateway.object.namespace(),
                    Cow::Owned(labels.into()),
                )]
            }
            (ViaKind::IngressClass, "nginx", _) => self.running(class, "nginx", |workload| {
                workload.program.contains("nginx-ingress-controller")
                    || (workload.name.contains("ingress-nginx") && workload.name.contains("controller"))
            }),
            (_, "traefik", _) => {
                let class = if via.kind == ViaKind::Gateway { "traefik" } else { class };
                self.running(class, "traefik", |workload| {
                    workload.program.split(' ').next() == Some("traefik")
                })
            }
            _ => Vec::new(),
        };
        if found.is_empty() {
            let entries =
                attachment.gateways.iter().flat_map(|gateway| &self.graph.fronts[gateway.id].services);
            found.extend(entries.flat_map(|&service| self.graph.pods_behind(service)));
        }
        let mut described = gateway_reach::stated(route, attachment, &[]).into_iter().flatten();
        let stated = described.find_map(|gateway| gateway.pods.as_ref());
        let seen = if matches!(controller, "alb" | "gce" | "azure") {
            Seen::Outside(None)
        } else {
            Seen::Role(Role::Gateway)
        };
        match stated {
            // Nobody's word outranks a controller in view.
            Some(peers) if found.iter().all(|one| one.workload().is_none()) => {
                self.stated(&title, peers, route.build)
            }
            _ if found.is_empty() => vec![Party::unseen(title, route.build, seen)],
            _ => found,
        }
    }

    /// The peers that a spec or the config names.
    fn stated(self, title: &str, peers: &'a Peers, home: &'a Build) -> Vec<Party<'a>> {
        let parties = |peer: &'a Spanned<Peer>| match &peer.value {
            Peer::Found(Source::Addresses(range)) => {
                vec![Party::unseen(title.into(), home, Seen::Outside(Some(*range)))]
            }
            Peer::Found(Source::Pods { namespace: Some(namespace), labels }) => {
                vec![Party::labelled(title.into(), home, namespace, Cow::Borrowed(labels))]
            }
            Peer::Found(Source::Pods { .. }) => vec![Party::anywhere(title, home)],
            Peer::Component(name) => {
                let service =
                    self.graph.objects.services.find(Search::build(home, ""), &[Mark::Name(name)]).next();
                let pods =
                    service.map(|service| self.graph.pods_behind(service)).filter(|pods| !pods.is_empty());
                pods.unwrap_or_else(|| vec![Party::anywhere(title, home)])
            }
        };
        peers.value.iter().flat_map(parties).collect()
    }

    /// The controllers in view that may serve `class`. One for another class than the usual is told so.
    fn running(
        self,
        class: &str,
        usual: &str,
        is_controller: impl Fn(&PlacedWorkload) -> bool,
    ) -> Vec<Party<'a>> {
        let proxies = self.graph.policies.in_role[Role::Gateway as usize].iter().copied();
        let serves = |workload: &PlacedWorkload| {
            let told = workload.program.split(' ').find_map(|word| word.strip_prefix("--ingress-class="));
            told.unwrap_or(usual) == if class.is_empty() { usual } else { class }
        };
        let found =
            proxies.take_while(|_| self.graph.objects.steps.take(1)).filter(is_controller).filter(serves);
        found.filter(|workload| workload.build.may_share_cluster(self.from)).map(Party::of).collect()
    }

    /// The pods that may scrape by a monitor. Never empty.
    pub(super) fn scrapers(self, monitor: PlacedManifest<'a>) -> Vec<Party<'a>> {
        let mut found = Vec::new();
        for (kind, name) in
            [(&kinds::PROMETHEUS, "prometheus"), (&kinds::PROMETHEUS_AGENT, "prometheus-agent")]
        {
            for server in self.graph.objects.of_kind(kind).find(Search::inputs(self.from, ""), &[]) {
                // The operator's labels lie over those of `podMetadata`.
                let mut labels = string_map(server.root.at(&["spec", "podMetadata", "labels"]));
                labels.insert("app.kubernetes.io/name".into(), name.into());
                labels.insert("operator.prometheus.io/name".into(), server.object.name().into());
                let mut party = Party::labelled(
                    server.title(),
                    server.build,
                    server.object.namespace(),
                    Cow::Owned(labels),
                );
                if server.is_uncertain() || server.root.text_at(&["spec", "hostNetwork"]) == Some("true") {
                    party = Party::anywhere(&server.title(), server.build);
                }
                found.push(party);
            }
        }
        let is_for_prometheus = monitor.kind.groups == kinds::PROMETHEUS.groups;
        if found.is_empty() || !is_for_prometheus || self.graph.has_unseen_scraper() {
            found.push(Party::unseen("its scraper".into(), monitor.build, Seen::Role(Role::Scraper)));
        }
        found
    }
}
