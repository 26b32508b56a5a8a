//! Who may call some pods, or whom they may call, in the policies' own terms. `diff` and `report` list this.

use indexmap::IndexMap;

use super::fit::Fit;
use super::lookup::{Applying, Judge};
use super::party::{Party, PodPort};
use crate::graph::gap::Gap;
use crate::graph::index::PlacedManifest;
use crate::kube::kinds::{Direction, Engine, PolicyRule};
use crate::text::Span;

#[derive(Clone, Default, PartialEq)]
pub enum Isolation {
    /// No policy in view selects some of the pods.
    #[default]
    Open,
    Isolated,
    Unknown(Gap),
}

/// One peer on one port.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Grant {
    /// As [`Peer::text`](crate::kube::kinds::Peer::text) gives it. `None` for anyone.
    pub peer: Option<String>,
    /// `8080/TCP`. `None` for any.
    pub port: Option<String>,
}

#[derive(Default)]
pub struct Access<'a> {
    pub isolation: Isolation,
    /// Each with the first rule that gives it.
    pub grants: IndexMap<Grant, (PlacedManifest<'a>, Span)>,
    /// Those that surely isolate some of the pods.
    pub policies: Vec<PlacedManifest<'a>>,
    /// Why more may be allowed than the grants say, or less.
    pub doubt: Option<Gap>,
}

impl<'a> Judge<'_, 'a> {
    /// With `ports`, it leaves out what is allowed only on others.
    pub fn access(self, pods: &[Party<'a>], direction: Direction, ports: Option<&[PodPort]>) -> Access<'a> {
        let mut access = Access::default();
        let (mut has_open, mut unknown) = (pods.is_empty(), None);
        let mut counted = foldhash::HashSet::default();
        for party in pods {
            let (applying, more) = self.applying(party, direction);
            let (mut is_isolated, mut may_isolate, mut doubt) = (false, None, more);
            for Applying { filed, side, doubt: own } in applying {
                let is_sure = own.is_none();
                is_isolated |= is_sure;
                if side.rules.is_empty() && filed.policy.engine == Engine::Kubernetes {
                    may_isolate = may_isolate.or(own);
                } else {
                    doubt = doubt.or(own);
                }
                if is_sure && counted.insert(filed.placed.id) {
                    access.policies.push(filed.placed);
                    for rule in &side.rules {
                        let grants = self.grants(filed.placed, rule, pods, ports);
                        grants.into_iter().for_each(|grant| {
                            _ = access.grants.entry(grant).or_insert((filed.placed, rule.span))
                        });
                    }
                }
            }
            doubt = doubt.or(may_isolate.filter(|_| !is_isolated));
            has_open |= !is_isolated && doubt.is_none();
            unknown = unknown.or(doubt.clone().filter(|_| !is_isolated));
            access.doubt = access.doubt.or(doubt).or_else(|| self.unseen_policy(party));
        }
        access.isolation =
            if has_open { Isolation::Open } else { unknown.map_or(Isolation::Isolated, Isolation::Unknown) };
        access
    }

    fn grants(
        self,
        policy: PlacedManifest,
        rule: &PolicyRule,
        pods: &[Party],
        ports: Option<&[PodPort]>,
    ) -> Vec<Grant> {
        let steps = (1 + rule.peers.len()) * (1 + rule.ports.len());
        // Each grant is kept, so it costs far more than a look-up.
        if !self.graph.objects.steps.take(10 * steps) {
            return Vec::new();
        }
        let is_used = |entry| {
            let is_on = |port| pods.iter().any(|party| party.is_port(entry, port) != Fit::No);
            rule.placeholder.is_some() || ports.is_none_or(|ports| ports.iter().any(is_on))
        };
        let entries = rule.ports.iter().filter(|entry| is_used(entry));
        let entries = entries.map(|entry| Some(format!("{}/{}", entry.which, entry.protocol)));
        let entries = Vec::from_iter(entries.chain(rule.ports.is_empty().then_some(None)));
        let peers = rule.peers.iter().map(|peer| Some(peer.text(policy.object.namespace())));
        let peers = Vec::from_iter(peers.chain(rule.peers.is_empty().then_some(None)));
        // A placeholder may stand for any peer, or for all of the list.
        let peers = rule.placeholder.as_ref().map_or(peers, |text| vec![Some(format!("unknown ({text})"))]);
        let on_each = |peer: Option<String>| {
            entries.iter().map(move |port| Grant { peer: peer.clone(), port: port.clone() })
        };
        peers.into_iter().flat_map(on_each).collect()
    }
}

impl Grant {
    /// `shop/app=web on 8080/TCP`.
    pub fn text(&self) -> String {
        format!(
            "{} on {}",
            self.peer.as_deref().unwrap_or("anyone"),
            self.port.as_deref().unwrap_or("any port")
        )
    }
}
