//! Makes a build of what the evaluator gives for a kustomization.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::from_specs::{Behind, FromSpecs};
use super::{Evaluators, graph};
use crate::deploy::build::{Build, BuildKind, Evaluation};
use crate::deploy::object::{FormerName, Origin};
use crate::kube::kinds::Written;
use crate::kustomize::{self, Gap};
use crate::parallel;
use crate::project::manifest::{self, Judging};
use crate::project::surroundings::Surroundings;
use crate::project::{Run, discover};
use crate::rules::collisions::Claim;
use crate::text::diagnostic::BuildName;

/// The names of the Services in files that no kustomization lists, by their folders.
pub type Unlisted = foldhash::HashMap<PathBuf, Vec<Written>>;

pub struct Builder<'a> {
    pub run: &'a Run<'a>,
    pub evaluators: &'a Evaluators<'a>,
    pub from_specs: &'a FromSpecs,
    /// Within it, a generated file is followed to its spec. `None` to take the file as it is.
    pub repository: Option<&'a Surroundings<'a>>,
}

/// Objects that are yet to be judged.
pub struct Evaluated<'e> {
    pub name: BuildName,
    pub built: &'e kustomize::Build,
    /// The folder of its cluster's root.
    pub root: Option<&'e Path>,
}

/// Gives a build the names of the Services that lie beside its kustomizations.
pub fn note_unlisted(build: &mut Build, unlisted: &Unlisted) {
    let Some(evaluation) = &mut build.evaluation else { return };
    let kustomizations = evaluation.inputs.iter().filter(|input| discover::is_kustomization(&input.path));
    let beside = kustomizations.filter_map(|input| unlisted.get(&graph::folder_of(&input.path)));
    evaluation.unlisted = beside.flatten().cloned().collect();
}

impl Builder<'_> {
    pub fn build(&self, folders: &[PathBuf]) -> Vec<Build> {
        let evaluated = parallel::map(folders, |folder| self.evaluators.at(folder).build(folder));
        let named = |(folder, built): (&PathBuf, _)| Evaluated {
            name: BuildName::of_folder(folder),
            built,
            root: None,
        };
        self.judge_all(&Vec::from_iter(folders.iter().zip(&evaluated).map(named)))
    }

    pub fn judge_all(&self, evaluated: &[Evaluated]) -> Vec<Build> {
        // In turn, since many builds share one spec, and compiling that takes all cores.
        let behind =
            evaluated.iter().map(|one| self.from_specs.behind(self.run, self.repository, &one.built.inputs));
        let all = Vec::from_iter(evaluated.iter().zip(behind));
        parallel::map(&all, |(one, behind)| self.judge(one, behind))
    }

    fn judge(&self, Evaluated { name, built, root }: &Evaluated, behind: &Behind) -> Build {
        let mut evaluation =
            Evaluation { gaps: built.gaps.clone(), inputs: built.inputs.clone(), ..Evaluation::default() };
        let (mut known, mut shows_all_objects) = (Vec::new(), built.is_complete);
        for object in &built.objects {
            if !manifest::is_service(&object.root) {
                known.push(object);
                evaluation.others.push(Arc::clone(object));
                continue;
            }
            evaluation.services.push(Arc::clone(object));
            let skip_reason = manifest::skip_reason(&object.root);
            if let Some(reason) = skip_reason {
                let reason = format!("the Service is in a {}", reason.noun());
                evaluation.gaps.push(Gap { span: object.identity.name_span, reason });
                shows_all_objects = false;
            }
            if object.doubt.is_some() || skip_reason.is_some() {
                evaluation
                    .unjudged_services
                    .push(crate::kube::id(&object.identity.namespace, &object.identity.name));
            } else {
                known.push(object);
            }
        }

        let (run, folder) = (self.run, &name.location);
        let section = run.config.in_cluster(run.files, *root, folder);
        let cluster = run.options.cluster.or(&section.cluster).over(Default::default());
        let judging = Judging {
            sources: &run.sources,
            cluster: &cluster,
            platform: run.options.platform.or(section.platform),
            is_final: false,
        };
        let judged = manifest::judge_with(&known, judging, |object| {
            let (root, origin) = behind.origin_of(&run.sources, object);
            (root, Origin { is_uncertain: object.doubt.is_some(), former: former_names(object), ..origin })
        });
        Build {
            shows_all_objects,
            claims: vec![
                judged.objects.iter().filter_map(|object| object.service()).map(Claim::of).collect(),
            ],
            objects: judged.objects,
            evaluation: Some(Box::new(evaluation)),
            diagnostics: [built.diagnostics.clone(), judged.diagnostics].concat(),
            ..Build::new(name.clone(), BuildKind::Kustomization, cluster, run.files.absolute(folder))
        }
    }
}

/// Each former identity ended where the next got its name, or else its namespace.
fn former_names(object: &kustomize::Object) -> Vec<FormerName> {
    let later = object.former.iter().skip(1).chain([&object.identity]);
    let ended = |(former, next): (&kustomize::Identity, &kustomize::Identity)| {
        let moved_at =
            || object.root.at(&["metadata", "namespace"]).map_or(next.name_span, |namespace| namespace.span);
        let changed_at = if former.name == next.name { moved_at() } else { next.name_span };
        FormerName { name: former.name.clone(), namespace: former.namespace.clone(), changed_at }
    };
    let changes = object.former.iter().zip(later).filter(|(former, next)| {
        former.name != next.name || (former.kind == "Service" && former.namespace != next.namespace)
    });
    changes.map(ended).collect()
}
