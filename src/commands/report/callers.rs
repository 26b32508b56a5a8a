//! Who may call a Service's pods, by the network policies in view.

use serde::Serialize;

use crate::graph::Graph;
use crate::graph::index::PlacedService;
use crate::graph::policies::{Isolation, PodPort};
use crate::kube::ServiceView;
use crate::kube::kinds::Direction;
use crate::text::Sources;

/// Its JSON is a stable format.
#[derive(Serialize)]
pub struct Callers {
    /// `None` if the inputs do not show it.
    pub isolated: Option<bool>,
    pub allowed: Vec<Allowed>,
    /// Why more may be allowed, or less.
    pub unknown: Option<String>,
}

#[derive(Serialize)]
pub struct Allowed {
    /// `None` for anyone.
    pub peer: Option<String>,
    /// `None` for any.
    pub port: Option<String>,
    policy: String,
    file: String,
    line: usize,
}

impl Callers {
    /// `None` if the inputs have no policy, or the Service selects no pods.
    pub fn of<'a>(graph: &Graph<'a>, service: PlacedService<'a>, sources: &Sources) -> Option<Self> {
        let pods = (!graph.policies.all.is_empty())
            .then(|| graph.pods_behind(service))
            .filter(|pods| !pods.is_empty())?;
        // The name of a headless Service leads to every port of its pods.
        let ports = (!service.service.is_headless())
            .then(|| Vec::from_iter(service.service.ports().iter().map(PodPort::of)));
        let access = graph.judge(service.build, []).access(&pods, Direction::Ingress, ports.as_deref());
        let isolated = match access.isolation {
            Isolation::Unknown(_) => None,
            Isolation::Open if access.doubt.is_some() => None,
            isolation => Some(isolation == Isolation::Isolated),
        };
        let allowed = access.grants.into_iter().map(|(grant, (policy, span))| {
            let place = sources.place(span);
            let (file, line) = (place.source.name.clone(), place.position().0);
            Allowed { peer: grant.peer, port: grant.port, policy: policy.object.qualified_name(), file, line }
        });
        Some(Self { isolated, allowed: allowed.collect(), unknown: access.doubt.map(|gap| gap.to_string()) })
    }
}
