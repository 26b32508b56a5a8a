//! A build: what goes to a cluster together.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::app::Deployed;
use super::object::Object;
use crate::ir::Gateway;
use crate::kube::kinds::{Manifest, Written};
use crate::kube::{ClusterSettings, Version};
use crate::kustomize;
use crate::rules::collisions::Claim;
use crate::rules::service::ServiceObject;
use crate::text::Diagnostic;
use crate::text::diagnostic::BuildName;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuildKind {
    /// One spec in one environment.
    Spec,
    /// What `kustomize build` gives for a folder, or what a declared cluster gets from one source.
    Kustomization,
    /// A chart that nothing deploys, with its defaults or with one file of values.
    Chart,
    /// The manifests of one file, or of stdin.
    Loose,
}

/// The position of a build among those of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BuildId(pub usize);

pub struct Build {
    pub name: Arc<BuildName>,
    pub kind: BuildKind,
    pub cluster: ClusterSettings,
    /// False if something that could not be evaluated may hide an object. Then none can be called absent.
    pub shows_all_objects: bool,
    /// Absolute.
    pub folder: PathBuf,
    /// Its file was named outright, not met on a walk.
    pub is_named: bool,
    pub membership: Membership,
    /// `None` unless it is in a declared cluster.
    pub deployed: Option<Box<Deployed>>,
    /// The repository declares clusters, and nothing in view can be deploying this build to one.
    pub is_undeployed: bool,
    /// The command's paths do not ask about it. It is there because it shares a declared cluster with a build that
    /// they may ask about, so it is looked into and not shown.
    pub is_context: bool,
    pub objects: Vec<Object>,
    /// The objects as text, in pieces, where the command wants nothing else of them.
    pub text: Vec<String>,
    /// One for each Service, whatever else is kept.
    pub claims: Vec<Vec<Claim>>,
    /// The `gateways` that the config gives for its place.
    pub configured_gateways: Vec<Arc<Gateway>>,
    /// Empty unless it is a spec's.
    pub spec: SpecFacts,
    /// For a kustomization.
    pub evaluation: Option<Box<Evaluation>>,
    pub diagnostics: Vec<Diagnostic>,
}

/// Which clusters a build goes to. Those of one group and label share them, and one with no label is in all of its
/// group.
#[derive(Clone, Default)]
pub struct Membership {
    pub id: BuildId,
    pub group: usize,
    /// Its environment, its stage, or both.
    pub label: String,
    /// The stage that its path names, such as `prod`.
    pub stage: String,
    /// Builds with the same number are stated or shown to share a cluster. A group may be a guess from folders.
    pub sure_group: Option<usize>,
}

/// What a spec says of its cluster.
#[derive(Default)]
pub struct SpecFacts {
    pub gateways: Vec<Arc<Gateway>>,
    /// By absolute path.
    pub included: Vec<PathBuf>,
    pub platform: Option<&'static str>,
    pub version: Option<Version>,
}

/// What a kustomization's build has beside its objects.
#[derive(Default)]
pub struct Evaluation {
    /// Why the build is incomplete.
    pub gaps: Vec<kustomize::Gap>,
    /// The files that were parsed for it.
    pub inputs: Vec<kustomize::Input>,
    /// The Services that something unevaluated may have changed, as `namespace/name`.
    pub unjudged_services: Vec<String>,
    /// The names of the Services in files that lie beside one of its kustomizations, and that none lists.
    pub unlisted: Vec<Written>,
    /// Its Services as the evaluator gave them, with their files and their earlier names.
    pub services: Vec<Arc<kustomize::Object>>,
    /// Its objects of every other kind.
    pub others: Vec<Arc<kustomize::Object>>,
}

impl Build {
    /// One with nothing in it yet.
    pub fn new(name: BuildName, kind: BuildKind, cluster: ClusterSettings, folder: PathBuf) -> Self {
        Self {
            name: Arc::new(name),
            kind,
            cluster,
            shows_all_objects: true,
            folder,
            is_named: false,
            membership: Membership::default(),
            deployed: None,
            is_undeployed: false,
            is_context: false,
            objects: Vec::new(),
            text: Vec::new(),
            claims: Vec::new(),
            configured_gateways: Vec::new(),
            spec: SpecFacts::default(),
            evaluation: None,
            diagnostics: Vec::new(),
        }
    }

    pub fn id(&self) -> BuildId {
        self.membership.id
    }

    /// Whether it lists all that belongs to it, as a chart does too.
    pub fn is_kustomization(&self) -> bool {
        matches!(self.kind, BuildKind::Kustomization | BuildKind::Chart)
    }

    pub fn is_fully_evaluated(&self) -> bool {
        self.evaluation.iter().all(|evaluation| evaluation.gaps.is_empty())
    }

    pub fn services(&self) -> impl Iterator<Item = &ServiceObject> {
        self.objects.iter().filter_map(Object::service)
    }

    pub fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        self.objects.iter().filter_map(Object::manifest)
    }

    pub fn service_count(&self) -> usize {
        self.claims.iter().map(Vec::len).sum()
    }

    /// Its file or folder, as the user would type it.
    pub fn path(&self) -> &Path {
        &self.name.location
    }

    /// The folder of its declared cluster's root.
    pub fn root(&self) -> Option<&Path> {
        self.deployed.as_ref()?.cluster.place.as_deref()
    }

    pub fn environment(&self) -> Option<&str> {
        self.name.environment.as_deref()
    }

    pub fn take_diagnostics(&mut self) -> impl Iterator<Item = Diagnostic> {
        std::mem::take(&mut self.diagnostics).into_iter().map(|diagnostic| diagnostic.in_build(&self.name))
    }
}
