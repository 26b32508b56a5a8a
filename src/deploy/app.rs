//! Apps, which are the objects that deploy others, and the clusters that they declare.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::kube;
use crate::kustomize::tree;
use crate::text::yaml::{Node, Text};
use crate::text::{Span, declare_rules, quoted};

declare_rules! {
    /// Flux, Argo CD or the config's `deploy` names a path that is not there.
    ///
    /// The app fails to build, so the cluster keeps what it had, and gets none of your changes. The path starts at the
    /// root of the repository. Flux also cannot see a file that `.sourceignore` or its source's `ignore` leaves out.
    pub PATH_MISSING = Broken("path-missing");

    /// Two apps deploy the same Service to one cluster.
    ///
    /// Each puts back its own version, and either may prune the Service while the other still wants it. Leave it to
    /// one of them. A Flux Kustomization whose folder has no `kustomization.yaml` takes all the folders below it too.
    pub SERVICE_OWNED_TWICE = Broken("service-owned-twice");
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tool {
    Flux,
    HelmRelease,
    Application,
    ApplicationSet,
}

impl Tool {
    /// `None` unless the object is an app.
    pub fn of(root: &Node) -> Option<Self> {
        let group = root.text_at(&["apiVersion"])?.split_once('/')?.0;
        match (group, root.text_at(&["kind"])?) {
            ("kustomize.toolkit.fluxcd.io", "Kustomization") => Some(Self::Flux),
            ("helm.toolkit.fluxcd.io", "HelmRelease") => Some(Self::HelmRelease),
            ("argoproj.io", "Application") => Some(Self::Application),
            ("argoproj.io", "ApplicationSet") => Some(Self::ApplicationSet),
            _ => None,
        }
    }
}

/// What tells an app from the others in the cluster where it lives.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AppId {
    pub tool: Tool,
    pub namespace: Text,
    pub name: Text,
}

impl AppId {
    pub fn of(root: &Node) -> Option<Self> {
        let metadata = |key| tree::text_at(root, &["metadata", key]).into();
        Some(Self { tool: Tool::of(root)?, namespace: metadata("namespace"), name: metadata("name") })
    }
}

impl fmt::Display for AppId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let noun = match self.tool {
            Tool::Flux => "Flux Kustomization",
            Tool::HelmRelease => "HelmRelease",
            Tool::Application => "Application",
            Tool::ApplicationSet => "ApplicationSet",
        };
        write!(out, "{noun} {}", kube::id(&self.namespace, &self.name))
    }
}

pub struct App {
    pub id: AppId,
    pub file: Arc<Path>,
    /// The cluster that it lives in, which need not be the one that it deploys to.
    pub home: Text,
    /// The app that deploys or generates it.
    pub parent: Option<Arc<App>>,
    pub pruning: Pruning,
}

impl App {
    /// Itself, and then the apps above it.
    pub fn chain(&self) -> impl Iterator<Item = &App> {
        std::iter::successors(Some(self), |app| app.parent.as_deref())
    }
}

/// When an app deletes what it has deployed.
#[derive(Clone, Copy, Default)]
pub struct Pruning {
    pub when_unlisted: bool,
    pub when_deleted: bool,
}

/// Why an app is not followed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Gap {
    /// Its chart is not rendered, for the reason in this clause.
    Chart(Text),
    /// It takes values from this object or URL, which cannot be read.
    Values(Text),
    /// Its source has this URL. `is_here` if the checkout has its path all the same, as a fork does.
    Remote {
        url: Text,
        is_here: bool,
    },
    NoSource,
    SourceNotSeen(Text),
    /// The source of this name is not among the inputs, and the checkout has its path.
    SourceMayBeHere(Text),
    /// The artifact of this name is no plain copy of folders.
    Artifact(Text),
    /// Its path is not in the checkout, and may be in the tag, commit or submodule that it takes.
    OtherRevision,
    PathMissing,
    /// Its source is packed from some folder, and none in the checkout surely has its path.
    Packed,
    Plugin(Text),
    Jsonnet,
    /// Another tool has yet to fill in this text.
    Placeholder(Text),
    /// This generator or key of an ApplicationSet is not evaluated.
    Generator(Text),
    ClustersNotSeen,
    /// An ApplicationSet gives more than the limit of apps.
    TooMany,
    /// Its own build is incomplete, in a way that may change it.
    Uncertain,
}

impl Gap {
    /// Whether the app may deploy any folder of this repository.
    pub fn hides_path(&self) -> bool {
        match self {
            Gap::Remote { is_here, .. } => *is_here,
            Gap::Chart(_)
            | Gap::Values(_)
            | Gap::NoSource
            | Gap::OtherRevision
            | Gap::PathMissing
            | Gap::Plugin(_)
            | Gap::Jsonnet => false,
            _ => true,
        }
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Gap::Chart(reason) => out.write_str(reason),
            Gap::Values(name) => write!(out, "its values in {} cannot be read", quoted(name)),
            Gap::Remote { url, .. } => write!(out, "{} is another repository", quoted(url)),
            Gap::NoSource => out.write_str("it names no source"),
            Gap::SourceNotSeen(name) | Gap::SourceMayBeHere(name) => {
                write!(out, "its source {} is not among the inputs", quoted(name))
            }
            Gap::Artifact(name) => write!(out, "the artifact {} is no plain copy of folders", quoted(name)),
            Gap::OtherRevision => out.write_str("its path is not in the revision that is checked out"),
            Gap::PathMissing => out.write_str("its path does not exist"),
            Gap::Packed => out.write_str("the inputs do not show which folder its source is packed from"),
            Gap::Plugin(name) if name.is_empty() => out.write_str("it runs a plugin"),
            Gap::Plugin(name) => write!(out, "it runs the plugin {}", quoted(name)),
            Gap::Jsonnet => out.write_str("it has Jsonnet files"),
            Gap::Placeholder(text) => write!(out, "{} is not evaluated", quoted(text)),
            Gap::Generator(name) => write!(out, "its {} is not evaluated", quoted(name)),
            Gap::ClustersNotSeen => out.write_str("the inputs do not show which clusters it selects"),
            Gap::TooMany => out.write_str("it gives too many Applications"),
            Gap::Uncertain => out.write_str("a part of its build that was not evaluated may change it"),
        }
    }
}

/// A part of an app that is not followed.
#[derive(Clone)]
pub struct Unseen {
    pub gap: Gap,
    pub span: Span,
    /// Where it puts its objects. Empty if that may be anywhere.
    pub namespace: Text,
    /// The folder of this repository that it deploys, if that is known.
    pub path: Option<PathBuf>,
    /// `None` for an entry of the config.
    pub app: Option<Arc<App>>,
    /// See [`Build::is_context`](super::build::Build::is_context).
    pub is_context: bool,
}

impl Unseen {
    pub fn new(gap: Gap, span: Span) -> Self {
        Self { gap, span, namespace: Text::default(), path: None, app: None, is_context: false }
    }

    pub fn title(&self) -> String {
        self.app.as_ref().map_or_else(|| "an entry of `deploy`".into(), |app| app.id.to_string())
    }
}

pub struct DeclaredCluster {
    pub name: String,
    /// It may get more than its builds: nothing shows its root, say.
    pub is_open: bool,
    /// The folder of its root. What the config says of that holds for all its builds.
    pub place: Option<PathBuf>,
    pub unseen: Vec<Unseen>,
}

/// How a build comes to a declared cluster.
pub struct Deployed {
    pub cluster: Arc<DeclaredCluster>,
    /// `None` for a root that is applied from outside.
    pub app: Option<Arc<App>>,
    pub substituted: Substituted,
}

/// For each value that a variable went into: the variable's name, and where it is defined.
pub type Substituted = foldhash::HashMap<Span, (Text, Span)>;
