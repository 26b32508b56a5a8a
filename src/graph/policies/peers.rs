//! Holds the other end of a connection against the peers of a rule.

use ipnet::IpNet;

use super::fit::Fit;
use super::lookup::Judge;
use super::party::{Party, ROLE_WORDS, Role, Seen};
use crate::deploy::build::BuildKind;
use crate::graph::gap::Gap;
use crate::graph::index::{Mark, PlacedManifest, PlacedWorkload, Search, may_be_same_namespace};
use crate::kube::address;
use crate::kube::kinds::{self, Peer};

/// Where clusters take the addresses of pods from.
const POD_NETWORKS: [&str; 3] = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"];

/// Whether a block may hold the address of a pod or a node.
fn may_hold_pods(range: IpNet, except: &[IpNet]) -> bool {
    let except = IpNet::aggregate(&except.to_vec());
    let is_left = |usual: IpNet| {
        usual.contains(&range) || (range.contains(&usual) && !except.iter().any(|one| one.contains(&usual)))
    };
    // Pods often have public IPv6 addresses.
    matches!(range, IpNet::V6(_))
        || address::is_private(range.addr())
        || address::networks(&POD_NETWORKS).into_iter().any(is_left)
}

impl<'a> Judge<'_, 'a> {
    pub fn is_peer(self, policy: PlacedManifest, peer: &Peer, other: &Party) -> Fit {
        // A spec has named its own scrapers, whatever they are called.
        let is_derived = policy.build.kind == BuildKind::Spec && policy.build.id() == other.home.id();
        let (namespaces, pods) = match (peer, other.seen) {
            (Peer::Addresses { range, except }, seen) => {
                let is_pod = other.namespace.is_some() && other.on_host_network().is_none();
                return match seen {
                    Seen::Outside(own)
                        if except.is_empty()
                            && own.map_or(range.prefix_len() == 0, |own| range.contains(&own)) =>
                    {
                        Fit::Yes
                    }
                    _ if is_pod && !may_hold_pods(*range, except) => Fit::No,
                    _ => Fit::Maybe(Gap::AddressOf(other.title.as_str().into(), range.to_string().into())),
                };
            }
            (_, Seen::Outside(_)) => return Fit::No,
            (_, Seen::Role(role)) if !is_derived && self.is_for_others(policy, peer, role) => return Fit::No,
            (Peer::Pods { namespaces, pods }, _) => (namespaces, pods),
        };
        let in_namespace = || match namespaces {
            None => self.is_beside(policy, other),
            Some(selector) => Fit::all(selector.terms.iter().map(|term| self.namespace_has(other, term))),
        };
        let may_be_no_pod = || match other.seen {
            Seen::SomeLabels if other.namespace.is_none() => {
                Fit::Maybe(Gap::NotSeen(format!("what is behind {}", other.title).into()))
            }
            _ => other.on_host_network().map_or(Fit::Yes, Fit::Maybe),
        };
        pods.as_ref().map_or(Fit::Yes, |pods| other.is_selected(pods)).and(in_namespace).and(may_be_no_pod)
    }

    /// Whether a peer is shown to take only pods that have another job than `role`.
    fn is_for_others(self, policy: PlacedManifest, peer: &Peer, role: Role) -> bool {
        let (objects, own) = (&self.graph.objects, policy.object.namespace());
        let Some(namespace) = peer.only_namespace(own) else { return false };
        let (text, selector) = (peer.text(own), peer.pod_selector());
        let search = Search::inputs(self.from, namespace);
        let is_taken = |workload: &PlacedWorkload| {
            may_be_same_namespace(namespace, workload.object.namespace())
                && selector.is_none_or(|selector| selector.matches(&workload.pod_labels))
        };
        let marks = selector.into_iter().flat_map(|selector| selector.labels());
        let marks = Vec::from_iter(marks.map(|(key, value)| Mark::Label(key, value)));
        // Controllers are installed into namespaces of their own, or else into the default one.
        let is_for_neighbours = namespace == own && !matches!(own, "" | "default" | "kube-system");
        let is_for_workloads =
            || !marks.is_empty() && objects.workloads.find(search, &marks).any(|one| is_taken(&one));
        let makers = [&kinds::GATEWAY, &kinds::ISTIO_GATEWAY, &kinds::PROMETHEUS, &kinds::PROMETHEUS_AGENT];
        let may_be_made =
            || makers.iter().any(|kind| objects.of_kind(kind).find(search, &[]).next().is_some());
        let mut in_role =
            self.graph.policies.in_role[role as usize].iter().take_while(|_| objects.steps.take(1));
        !ROLE_WORDS[role as usize].iter().any(|word| text.contains(word))
            && (is_for_workloads() || (is_for_neighbours && !may_be_made()))
            && !in_role.any(is_taken)
            && !objects.has_unseen(self.from, namespace)
    }
}
