//! What an app asks for, in terms that are the same for every tool.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::app::{Gap, Pruning, Unseen};
use super::known::{Entry, Known};
use super::repository::{Checkout, Repository};
use super::stated::Stated;
use crate::helm::{Location, Release};
use crate::kustomize::Edits;
use crate::text::Span;
use crate::text::yaml::{Node, Text};

#[derive(Default)]
pub struct Order {
    /// `None` for the cluster that the app lives in.
    pub destination: Option<Text>,
    pub pruning: Pruning,
    pub recipes: Vec<Recipe>,
    /// The Applications of an ApplicationSet.
    pub generated: Vec<Node>,
    pub unseen: Vec<Unseen>,
}

impl Order {
    pub fn unseen(gap: Gap, span: Span) -> Self {
        Self { unseen: vec![Unseen::new(gap, span)], ..Self::default() }
    }

    /// Adds one source.
    pub fn add(&mut self, source: Result<Recipe, Unseen>) {
        match source {
            Ok(recipe) => self.recipes.push(recipe),
            Err(unseen) => self.unseen.push(unseen),
        }
    }
}

/// How one build is made. A folder can be built by many.
#[derive(Clone)]
pub struct Recipe {
    /// From the root of the repository.
    pub path: PathBuf,
    /// Where the path is written.
    pub span: Span,
    pub source: Source,
    /// For the objects that state none.
    pub namespace: Option<Node>,
    pub flux: Option<FluxSteps>,
}

impl Recipe {
    pub fn new(path: PathBuf, span: Span, source: Source) -> Self {
        Self { path, span, source, namespace: None, flux: None }
    }
}

#[derive(Clone)]
pub enum Source {
    Kustomization(Edits),
    Chart(Box<Chart>),
    /// Plain manifests.
    Files(Vec<PathBuf>),
    Spec {
        environment: Option<Text>,
    },
}

#[derive(Clone)]
pub struct Chart {
    pub release: Release,
    /// The HelmRelease, for what Flux does to the chart's objects.
    pub flux: Option<Node>,
    /// The other objects that decide it: its source, and those with its values.
    pub read: Vec<Node>,
}

impl Chart {
    /// A remote chart has no path, and gets that of its app's file.
    pub fn recipe(release: Release, flux: Option<Node>, read: Vec<Node>) -> Recipe {
        let path = if let Location::Here(path) = &release.chart { path.clone() } else { PathBuf::new() };
        let (span, name) = (release.span, &release.namespace);
        let namespace = (!name.is_empty()).then(|| Node::computed(span, name.clone()));
        Recipe { namespace, ..Recipe::new(path, span, Source::Chart(Box::new(Self { release, flux, read }))) }
    }
}

/// What Flux does around a build.
#[derive(Clone)]
pub struct FluxSteps {
    /// The Kustomization.
    pub root: Node,
    /// The `ignore` of its source.
    pub ignore: Option<Arc<ignore::gitignore::Gitignore>>,
}

/// All that is known where an app lives.
pub struct View<'a> {
    pub checkout: &'a dyn Checkout,
    pub repository: &'a Repository,
    pub stated: &'a Stated,
    /// The name of that cluster.
    pub home: &'a str,
    pub known: &'a Known,
    /// The sources that lie anywhere in the repository.
    pub elsewhere: &'a Known,
    /// Something was asked for that a later build of the cluster may give.
    pub is_early: Cell<bool>,
    /// The files that [`View::documents`] was asked for.
    pub read: RefCell<Vec<PathBuf>>,
}

impl<'a> View<'a> {
    pub fn find(&self, kind: &str, namespace: &str, name: &str) -> Option<&'a Entry> {
        let own = self.known.get(kind, namespace, name);
        self.is_early.set(self.is_early.get() || own.is_none());
        own.or_else(|| self.elsewhere.get(kind, namespace, name))
    }

    /// What is known once nothing else can go on. That is for lists, since no build can tell that it has given the last.
    pub fn in_the_end(&self) -> &'a Known {
        self.is_early.set(true);
        self.known
    }

    pub fn documents(&self, path: &Path) -> Option<Vec<Node>> {
        self.read.borrow_mut().push(path.to_owned());
        self.checkout.documents(path)
    }

    pub fn has_kustomization(&self, folder: &Path) -> bool {
        crate::kustomize::FILE_NAMES.iter().any(|name| self.checkout.is_file(&folder.join(name)))
    }

    /// The YAML files below `folder` that `is_kept`, with each folder that has a kustomization in place of its files.
    pub fn entries_below(&self, folder: &Path, is_kept: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        let files = self.checkout.files_below(folder);
        let files = Vec::from_iter(files.iter().filter(|file| is_kept(file)));
        let is_kustomization =
            |file: &Path| crate::kustomize::FILE_NAMES.iter().any(|name| file.ends_with(name));
        let built: foldhash::HashSet<&Path> =
            files.iter().filter(|file| is_kustomization(file)).filter_map(|file| file.parent()).collect();
        let is_yaml = |file: &Path| file.extension().is_some_and(|end| end == "yaml" || end == "yml");
        let entries = files.iter().filter_map(|file| {
            let outermost = file.ancestors().filter(|above| built.contains(above)).last();
            outermost.or(is_yaml(file).then_some(file.as_path())).map(Path::to_owned)
        });
        let mut entries = Vec::from_iter(entries);
        entries.dedup();
        entries
    }
}
