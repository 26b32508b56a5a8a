//! What the inputs hold beyond that which `render` judges. `diff` names what changes in it, and `report` lists it.

mod files;
pub mod table;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;

pub use files::Tools;
pub use table::Coverage;

use super::manifest::{self, Reading};
use super::{Build, BuildKind, Project, Run};
use crate::deploy::app::AppId;
use crate::kube::kinds::{Kind, Route};
use crate::kustomize::Role;
use crate::parallel;
use crate::text::files::Listing;
use crate::text::yaml::Node;

/// An object of any kind but Service.
pub struct Document<'p> {
    pub root: Node,
    pub coverage: Coverage,
    /// The file that defines it.
    pub file: Arc<Path>,
    /// The kustomization or spec that gives it. `None` in a loose file.
    pub build: Option<&'p Build>,
}

impl<'p> Document<'p> {
    /// `None` for a Service, and for YAML that is no Kubernetes object.
    fn new(root: &Node, file: &Arc<Path>, build: Option<&'p Build>) -> Option<Self> {
        let is_named = ["name", "generateName"].iter().any(|key| root.at(&["metadata", key]).is_some());
        // A tool's settings have no name either, and nor may a patch that something else applies.
        let is_known = Kind::of(root).is_some() || table::deploys(root);
        let is_object =
            (is_named || is_known) && root.get("kind").is_some() && root.get("apiVersion").is_some();
        if !is_object || manifest::is_service(root) || manifest::is_spec(root, false) {
            return None;
        }
        Some(Self { root: root.clone(), coverage: Coverage::of(root), file: Arc::clone(file), build })
    }

    pub fn kind(&self) -> &str {
        self.root.text_at(&["kind"]).unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        let metadata = |key| self.root.text_at(&["metadata", key]);
        metadata("name").or(metadata("generateName")).unwrap_or_default()
    }

    /// Empty if it states none.
    pub fn namespace(&self) -> &str {
        self.root.text_at(&["metadata", "namespace"]).unwrap_or_default()
    }

    /// Its kind, in words that tell Flux's Kustomization from kustomize's.
    pub fn noun(&self) -> &str {
        if self.kind() == "Kustomization" { "Flux Kustomization" } else { self.kind() }
    }

    pub fn route(&self) -> Option<Route> {
        Kind::of(&self.root)?.read(&self.root, &mut Vec::new())
    }

    /// The names of the ConfigMaps, Secrets and files that it reads to deploy something.
    pub fn reads(&self) -> Vec<&str> {
        let mut names = Vec::new();
        let mut pending = Vec::from_iter(table::deploys(&self.root).then_some((&self.root, false)));
        while let Some((node, is_read)) = pending.pop() {
            // A change to the variables of a ConfigMap shows in the builds. Those of a Secret may be unread.
            if self.coverage == Coverage::Followed && node.text_at(&["kind"]) == Some("ConfigMap") {
                continue;
            }
            names.extend(node.text().filter(|_| is_read).and_then(|text| text.rsplit('/').next()));
            pending.extend(node.items().iter().map(|item| (item, is_read)));
            let entries = node.entries().iter().filter(|entry| entry.key != "values");
            pending.extend(
                entries.map(|entry| (&entry.value, is_read || table::READS.contains(&entry.key.as_str()))),
            );
        }
        names
    }
}

/// What loose files hold.
#[derive(Default)]
pub struct Loose {
    pub documents: Vec<Document<'static>>,
    /// The files that are meant as objects, and do not parse.
    pub unreadable: Vec<PathBuf>,
}

impl Project {
    /// The objects of its kustomizations and specs.
    pub fn built_documents(&self) -> Vec<Document<'_>> {
        let mut documents = Vec::new();
        for build in self.asked_builds() {
            if let Some(evaluation) = &build.evaluation {
                let objects = evaluation.others.iter();
                documents.extend(
                    objects.filter_map(|object| Document::new(&object.root, &object.file, Some(build))),
                );
            } else if build.kind == BuildKind::Spec {
                let (objects, file) = (build.manifests(), build.path().into());
                documents
                    .extend(objects.filter_map(|object| Document::new(&object.root, &file, Some(build))));
            }
        }
        self.mark_followed(&mut documents);
        documents
    }

    fn mark_followed(&self, documents: &mut [Document]) {
        let followed = &self.inventory.deployment.followed;
        let is_followed =
            |document: &&mut Document| AppId::of(&document.root).is_some_and(|id| followed.contains(&id));
        documents.iter_mut().filter(is_followed).for_each(|document| document.coverage = Coverage::Followed);
    }

    /// The objects of some of its [loose files](Project::loose_files).
    pub fn read_loose(&self, run: &Run, paths: &[&Path]) -> Loose {
        let mut loose = run.read_loose(paths);
        self.mark_followed(&mut loose.documents);
        loose
    }

    /// The inputs that may hold objects of their own: those that no kustomization or spec stands for.
    pub fn loose_files(&self, run: &Run) -> Vec<&Path> {
        let inventory = &self.inventory;
        let generated = inventory.outputs.iter().flat_map(|output| &output.files);
        let patches = inventory.skipped.iter().filter(|file| file.reason == manifest::SkipReason::Patch);
        let aside: HashSet<&PathBuf> = generated.chain(patches.map(|file| &file.path)).collect();
        let is_loose = |input: &&super::discover::Input| {
            let roles = Vec::from_iter(inventory.graph.roles(&run.files.absolute(&input.path)));
            !aside.contains(&input.path) && (roles.is_empty() || roles.contains(&Role::Resource))
        };
        // A Flux Kustomization may have the file name of kustomize's.
        let is_built = |input: &&super::discover::Input| {
            input.is_kustomization()
                && inventory
                    .graph
                    .at(&run.files.absolute(&super::overlays::graph::folder_of(&input.path)))
                    .is_some()
        };
        let inputs = inventory.inputs.iter().filter(is_loose).filter(|input| !is_built(input));
        inputs.map(|input| input.path.as_path()).collect()
    }

    /// Whether the file is a kustomization or is listed by one, built or not.
    pub fn is_part_of_kustomization(&self, run: &Run, path: &Path) -> bool {
        let (graph, listed) = (&self.inventory.graph, super::overlays::graph::as_listed(run.files, path));
        graph.at(&listed).is_some() || graph.roles(&listed).next().is_some()
    }

    /// The files that a kustomization's build lists beside its resources and patches, parsed or not.
    pub fn listed_files(&self, run: &Run, build: &Build) -> Vec<PathBuf> {
        let graph = &self.inventory.graph;
        let top = Vec::from_iter(graph.at(&run.files.absolute(build.path())));
        let others = graph.used_by(&top).filter(|(role, _)| *role == Role::Other);
        others.map(|(_, path)| run.relative(path)).collect()
    }
}

impl Run<'_> {
    fn read_loose(&self, paths: &[&Path]) -> Loose {
        let read = parallel::map(paths, |&path| {
            let text = self.files.text(path).ok()?;
            let has_other_kind = |(at, _)| !text.text[at..].starts_with("kind: Service\n");
            if !text.text.contains("apiVersion") || !text.text.match_indices("kind").any(has_other_kind) {
                return None;
            }
            let (source, file) = (text.register(&self.sources).0, path.into());
            let contents = manifest::read(&source, Reading { is_final: true, may_be_spec: false });
            let is_unreadable = contents.diagnostics.iter().any(|one| one.is_error())
                && manifest::sniff::is_manifest(&source.text);
            let documents = contents.objects.iter().filter_map(|root| Document::new(root, &file, None));
            Some((Vec::from_iter(documents), is_unreadable.then(|| path.to_owned())))
        });
        let mut loose = Loose::default();
        for (documents, unreadable) in read.into_iter().flatten() {
            loose.documents.extend(documents);
            loose.unreadable.extend(unreadable);
        }
        loose
    }

    /// The file at `path`, or the files of every type below it that the config does not exclude.
    pub fn files_at(&self, path: &Path) -> Vec<PathBuf> {
        if !self.files.is_folder(path) {
            return Vec::from_iter(self.files.kind(path).ok().map(|_| path.to_owned()));
        }
        let listed = self.files.list(path, Listing::TREE).unwrap_or_default();
        let mut paths = Vec::from_iter(listed.iter().map(|path| crate::text::files::normalized(path)));
        paths.retain(|path| !self.config.excludes(self.files, path));
        paths.sort_unstable();
        paths
    }
}
