//! Kustomizations as builds: where a repository ends, and what the evaluator's result becomes.

pub(super) mod companions;
mod from_specs;
pub mod graph;
pub mod mentions;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use from_specs::FromSpecs;

use super::manifest::{self, FormerIdentity, History, Judging};
use super::{Build, BuildKind, Run, discover};
use crate::kustomize::{self, Compile, Evaluator, FILE_NAMES, Gap};
use crate::parallel;
use crate::rules::collisions::Claim;
use crate::rules::pods::Site;
use crate::text::diagnostic::BuildName;
use crate::text::files::Files;
use crate::text::yaml::Node;

/// One for each repository among the inputs, since none reads outside its own.
pub struct Evaluators<'a> {
    files: &'a dyn Files,
    /// Never empty.
    by_root: Vec<(PathBuf, Evaluator<'a>)>,
}

impl<'a> Evaluators<'a> {
    pub fn new(run: &'a Run, paths: &[PathBuf], compile: &'a Compile<'a>) -> Self {
        let files = run.files;
        let mut roots: Vec<PathBuf> = Vec::new();
        for path in paths {
            if !roots.iter().any(|root| files.absolute(path).starts_with(root)) {
                roots.push(repository_of(files, path));
            }
        }
        if roots.is_empty() {
            roots.push(files.working_folder().to_owned());
        }
        let evaluator = |root: PathBuf| {
            let evaluator = Evaluator::new(files, &run.sources, &root, compile);
            (root, evaluator)
        };
        Self { files, by_root: roots.into_iter().map(evaluator).collect() }
    }

    pub fn at(&self, path: &Path) -> &Evaluator<'a> {
        let found = match self.by_root.as_slice() {
            [_] => None,
            several => {
                let resolved = self.files.resolve(path);
                several.iter().find(|(root, _)| resolved.starts_with(root))
            }
        };
        &found.unwrap_or(&self.by_root[0]).1
    }
}

/// The git root, else the working folder. An input outside both is a repository of its own, unless it is a
/// kustomization, which may have its bases beside it: that may read all that it has in common with the working folder.
fn repository_of(files: &dyn Files, path: &Path) -> PathBuf {
    let (here, resolved) = (files.working_folder(), files.resolve(path));
    if let Some(root) = files.git_root(path) {
        root
    } else if files.is_folder(path) && !resolved.starts_with(here) && own_kustomization(files, path).is_none()
    {
        resolved
    } else {
        here.ancestors().find(|folder| resolved.starts_with(folder)).unwrap_or(here).to_owned()
    }
}

pub fn own_kustomization(files: &dyn Files, folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|path| files.is_file(path))
}

/// What a kustomization's build has beside its objects.
#[derive(Default)]
pub struct Evaluation {
    /// Why the build is incomplete.
    pub gaps: Vec<Gap>,
    /// One of the gaps may hide an object, so none may be called absent.
    pub may_hide_objects: bool,
    /// The files that were parsed for it.
    pub inputs: Vec<kustomize::Input>,
    /// The Services that something unevaluated may have changed, as `namespace/name`.
    pub unjudged_services: Vec<String>,
    /// Its Services as the evaluator gave them, with their files and their earlier names.
    pub services: Vec<Arc<kustomize::Object>>,
    /// Its objects of every other kind.
    pub others: Vec<Arc<kustomize::Object>>,
}

/// The Services in files that no kustomization lists, by their folders.
pub type Unlisted = foldhash::HashMap<PathBuf, Vec<Node>>;

impl Evaluation {
    fn unlisted_beside<'u>(&self, unlisted: &'u Unlisted) -> impl Iterator<Item = &'u Node> {
        let kustomizations = self.inputs.iter().filter(|input| discover::is_kustomization(&input.path));
        kustomizations.filter_map(|input| unlisted.get(&graph::folder_of(&input.path))).flatten()
    }
}

/// Each former identity ended where the next got its name, or else its namespace.
fn history(object: &kustomize::Object) -> History {
    let later = object.former.iter().skip(1).chain([&object.identity]);
    let ended = |(former, next): (&kustomize::Identity, &kustomize::Identity)| {
        let moved_at =
            || object.root.at(&["metadata", "namespace"]).map_or(next.name_span, |namespace| namespace.span);
        let changed_at = if former.name == next.name { moved_at() } else { next.name_span };
        FormerIdentity { name: former.name.clone(), namespace: former.namespace.clone(), changed_at }
    };
    let changes = object
        .former
        .iter()
        .zip(later)
        .filter(|(former, next)| (&former.name, &former.namespace) != (&next.name, &next.namespace));
    History { former: changes.map(ended).collect(), is_uncertain: object.doubt.is_some() }
}

impl Run<'_> {
    pub(super) fn build_tops(
        &self,
        evaluators: &Evaluators,
        folders: &[PathBuf],
        unlisted: &Unlisted,
    ) -> Vec<Build> {
        parallel::map(folders, |folder| {
            self.judge_build(folder, evaluators.at(folder).build(folder), unlisted)
        })
    }

    fn judge_build(&self, folder: &Path, built: kustomize::Build, unlisted: &Unlisted) -> Build {
        let kustomize::Build { objects, mut diagnostics, gaps, inputs, is_complete } = built;
        let mut evaluation =
            Evaluation { gaps, inputs, may_hide_objects: !is_complete, ..Evaluation::default() };
        let mut roots: Vec<Node> = Vec::new();
        for object in &objects {
            if !manifest::is_service(&object.root) {
                roots.push(object.root.clone());
                evaluation.others.push(Arc::clone(object));
                continue;
            }
            evaluation.services.push(Arc::clone(object));
            let skip_reason = manifest::skip_reason(&object.root);
            if let Some(reason) = skip_reason {
                let reason = format!("the Service is in a {}", reason.noun());
                evaluation.gaps.push(Gap { span: object.identity.name_span, reason });
                evaluation.may_hide_objects = true;
            }
            if object.doubt.is_some() || skip_reason.is_some() {
                evaluation
                    .unjudged_services
                    .push(crate::kube::id(&object.identity.namespace, &object.identity.name));
            } else {
                roots.push(object.root.clone());
            }
        }
        let cluster = self.cluster_at(folder);
        let mut judged = manifest::judge(
            &roots,
            Judging { cluster: &cluster, platform: self.platform_at(folder), is_final: false },
        );
        for object in objects.iter().filter(|object| object.doubt.is_some() || !object.former.is_empty()) {
            judged.remember(&object.root, history(object));
        }
        for root in evaluation.unlisted_beside(unlisted) {
            judged.remember_unlisted(root);
        }
        diagnostics.extend(judged.diagnostics);
        let name = BuildName {
            path: folder.display().to_string(),
            environment: None,
            location: folder.to_owned(),
            is_kustomization: true,
        };
        Build {
            name: Arc::new(name),
            kind: BuildKind::Kustomization,
            cluster,
            is_complete: evaluation.gaps.is_empty(),
            site: Site::default(),
            text: Vec::new(),
            claims: vec![judged.objects.services.iter().map(Claim::of).collect()],
            objects: judged.objects,
            evaluation: Some(Box::new(evaluation)),
            diagnostics,
        }
    }
}
