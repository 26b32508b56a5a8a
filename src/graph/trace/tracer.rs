//! Follows a call in each cluster.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::call::Call;
use super::findings::Findings;
use super::matching::{self, Fit};
use super::outcome::Doubt;
use crate::deploy::build::{Build, BuildId};
use crate::graph::Graph;
use crate::graph::index::{Placed, PlacedManifest};
use crate::graph::policies::Party;
use crate::graph::routes::Entrance;
use crate::kube::kinds;
use crate::text::Diagnostic;
use crate::text::yaml::Node;

pub struct Tracer<'t, 'a> {
    pub(super) graph: &'t Graph<'a>,
    pub(super) call: &'t Call,
    /// The only gateway or class to go through.
    pub(super) via: Option<&'t str>,
    pub(super) findings: Findings<'t>,
    /// The inputs mention Traefik's `strictPrefixMatching`.
    pub(super) may_be_strict: bool,
    /// Those of a mesh, and those whose host may be the call's.
    pub(super) entrances: HashMap<BuildId, Vec<Entrance<'t, 'a>>>,
    unseen: Option<Doubt>,
}

/// A tracer at work in one cluster.
pub(super) struct InCluster<'t, 'a> {
    tracer: &'t Tracer<'t, 'a>,
    /// Never empty.
    pub builds: &'t [&'a Build],
    ids: Rc<HashSet<BuildId>>,
    /// Who makes the connection at hand. If there are several, it may be any of them.
    pub callers: Vec<Party<'a>>,
}

impl<'t, 'a> Tracer<'t, 'a> {
    /// `findings` are those of the rules on the graph, and `texts` are the input files.
    pub fn new<'s>(
        graph: &'t Graph<'a>,
        call: &'t Call,
        via: Option<&'t str>,
        findings: &'t [Diagnostic],
        mut texts: impl Iterator<Item = &'s str>,
    ) -> Self {
        let mut entrances: HashMap<BuildId, Vec<Entrance>> = HashMap::default();
        for entrance in graph.routes.iter().flat_map(|route| route.entrances()) {
            let host = entrance.host.map(|host| host.text.as_str());
            if entrance.is_mesh() || matching::host(host, &call.host, false) != Fit::No {
                entrances.entry(entrance.route.placed.build.id()).or_default().push(entrance);
            }
        }
        // The setting may be a flag, a chart's value or a line in a ConfigMap.
        let may_be_strict =
            texts.any(|text| text.to_ascii_lowercase().contains(super::dialects::STRICT_PREFIXES));
        Self {
            graph,
            call,
            via,
            findings: Findings::new(findings),
            may_be_strict,
            entrances,
            unseen: unseen(graph, call),
        }
    }

    pub(super) fn within(&'t self, builds: &'t [&'a Build]) -> InCluster<'t, 'a> {
        InCluster {
            tracer: self,
            builds,
            ids: Rc::new(builds.iter().map(|build| build.id()).collect()),
            callers: builds.iter().take(1).map(|build| Party::outside(build)).collect(),
        }
    }

    /// Why a route that is not in view may take the call.
    pub(super) fn unseen(&self) -> Option<Doubt> {
        self.unseen.clone()
    }
}

fn unseen(graph: &Graph, call: &Call) -> Option<Doubt> {
    fn mentions(node: &Node, host: &str) -> bool {
        node.text() == Some(host)
            || node.items().iter().any(|item| mentions(item, host))
            || node.entries().iter().any(|entry| mentions(&entry.value, host))
    }
    let releases = || {
        graph
            .objects
            .of_kind(&kinds::HELM_RELEASE)
            .all()
            .iter()
            .filter(|one| !graph.objects.is_rendered(**one))
    };
    let is_namesake = |release: &&PlacedManifest| call.host.split('.').next() == Some(release.name());
    let likeliest =
        releases().find(|release| mentions(&release.root, &call.host)).or(releases().find(is_namesake));
    let clusters = graph.objects.builds.chunk_by(|one, other| one.name.cluster == other.name.cluster);
    let has_unseen = clusters.into_iter().any(|builds| graph.objects.has_unseen(&builds[0], ""));
    has_unseen.then(|| Doubt::Unseen(likeliest.map(|release| release.title())))
}

impl<'t, 'a> std::ops::Deref for InCluster<'t, 'a> {
    type Target = Tracer<'t, 'a>;

    fn deref(&self) -> &Self::Target {
        self.tracer
    }
}

impl<'t, 'a> InCluster<'t, 'a> {
    /// Like [`Tracer::unseen`]. What another declared cluster may have casts no doubt here.
    pub(super) fn unseen(&self) -> Option<Doubt> {
        let is_closed =
            |build: &&Build| build.deployed.is_some() && !self.graph.objects.has_unseen(build, "");
        self.tracer.unseen().filter(|_| !self.builds.first().is_some_and(is_closed))
    }

    pub fn called_by(&self, callers: Vec<Party<'a>>) -> Self {
        Self { callers, ids: Rc::clone(&self.ids), ..*self }
    }

    pub fn has<T>(&self, placed: &Placed<T>) -> bool {
        self.ids.contains(&placed.build.id())
    }

    /// Those of `candidates` that are in the cluster. If none is, the graph has borrowed them from another.
    pub fn own<T>(&self, candidates: &[Placed<'a, T>]) -> Vec<Placed<'a, T>> {
        let own = Vec::from_iter(candidates.iter().copied().filter(|placed| self.has(placed)));
        if own.is_empty() { candidates.to_vec() } else { own }
    }

    pub fn entrances(&self) -> impl Iterator<Item = &'t Entrance<'t, 'a>> + use<'t, 'a> {
        let all = &self.tracer.entrances;
        self.builds.iter().filter_map(|build| all.get(&build.id())).flatten()
    }
}
