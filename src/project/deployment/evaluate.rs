//! Makes the objects of a recipe.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;

use super::checkout::Repository;
use crate::deploy::app::{AppId, PATH_MISSING, Substituted};
use crate::deploy::flux::substitute::Substitution;
use crate::deploy::flux::variables::Variables;
use crate::deploy::flux::{self, sources};
use crate::deploy::known::Known;
use crate::deploy::order::{Chart, FluxSteps, Recipe, Source};
use crate::kustomize::{self, Edits, Object, tree};
use crate::text::quoted;
use crate::text::yaml::{Entry, Node};

/// All but what Flux does after the build. `place` is the folder of its cluster's root.
pub fn build(
    recipe: &Recipe,
    repository: &Repository,
    place: Option<&Path>,
    known: &Known,
) -> kustomize::Build {
    let mut built = match &recipe.source {
        Source::Kustomization(edits) => {
            repository.evaluator.build_edited(&repository.shown(&recipe.path), edits, recipe.span)
        }
        Source::Chart(chart) => render(chart, recipe, repository, place, known),
        Source::Files(files) => {
            let mut built = kustomize::Build::empty();
            files.iter().for_each(|file| built.include(&repository.manifests(file)));
            built
        }
        Source::Spec { environment } => (*repository.spec(&recipe.path, environment.as_ref())).clone(),
    };
    if let Some(namespace) = &recipe.namespace {
        let lacks_one =
            |object: &&mut Arc<Object>| object.identity.namespace.is_empty() && object.has_namespace();
        for object in built.objects.iter_mut().filter(lacks_one) {
            let mut root = object.root.clone();
            tree::put_at(&mut root, &["metadata"], Entry::new("namespace", namespace.clone()));
            Arc::make_mut(object).set_root(root);
        }
    }
    if let Some(steps) = &recipe.flux {
        let own =
            built.inputs.iter().filter(|input| repository.run.files.fetched_around(&input.path).is_none());
        let mut paths = own.map(|input| repository.inside(&input.path));
        if let Some(path) = paths.find(|path| sources::leaves_out(steps, path, repository)) {
            let message =
                format!("the build needs {}, which Flux leaves out", quoted(&path.display().to_string()));
            let help = "let it in, in `.sourceignore` or in the source's `ignore`";
            built.diagnostics.push(PATH_MISSING.says(message, help).at(recipe.span));
        }
    }
    built
}

fn render(
    chart: &Chart,
    recipe: &Recipe,
    repository: &Repository,
    place: Option<&Path>,
    known: &Known,
) -> kustomize::Build {
    let (run, mut release) = (repository.run, chart.release.clone());
    release.start_at(&repository.root);
    release.apis.extend(known.apis(repository.charts.may_ask_about(&release), repository));
    let section = run.config.in_cluster(run.files, place, &repository.shown(&recipe.path));
    let version = run.options.cluster.or(&section.cluster).over(Default::default()).version;
    let mut built = repository.charts.render(&release, version);
    let Some(root) = chart.flux.as_ref().filter(|_| !built.objects.is_empty()) else { return built };
    let renderers = root.at(&["spec", "postRenderers"]).map_or(&[][..], Node::items);
    for settings in renderers.iter().filter_map(|renderer| renderer.get("kustomize")) {
        let edits = Edits {
            in_place_of_file: Some(tree::list(settings.span, [])),
            objects: Some(std::mem::take(&mut built.objects).into()),
            added: settings.entries().to_vec(),
            is_flux: true,
            ..Edits::default()
        };
        built.include(&repository.evaluator.build_edited(
            &repository.shown(Path::new("")),
            &edits,
            settings.span,
        ));
    }
    for object in &mut built.objects {
        if let Some(labelled) = flux::with_common_metadata(&object.root, root) {
            Arc::make_mut(object).set_root(labelled);
        }
    }
    built
}

/// Of two objects with one identity in the sources of one Application, Argo CD applies the last.
pub fn keep_last<'b>(builds: impl DoubleEndedIterator<Item = &'b mut kustomize::Build>) {
    let mut later = HashSet::default();
    for built in builds.rev() {
        let key = |object: &Object| {
            let identity = &object.identity;
            let version = object.root.text_at(&["apiVersion"]).and_then(|version| version.split_once('/'));
            let group = version.map(|(group, _)| group.to_owned());
            (group, identity.kind.clone(), identity.namespace.clone(), identity.name.clone())
        };
        built.objects.retain(|object| !later.contains(&key(object)));
        later.extend(built.objects.iter().map(|object| key(object)));
    }
}

/// What Flux does after the build: it substitutes, and adds `commonMetadata`.
pub fn finish(
    built: &mut kustomize::Build,
    steps: &FluxSteps,
    app: &AppId,
    variables: &Variables,
) -> Substituted {
    let mut substitution = Substitution::new(variables, app);
    for object in &mut built.objects {
        let before = substitution.diagnostics.len();
        let substituted: Option<Node> = substitution.object(&object.root);
        // What is encrypted or in doubt may not hold the text that is seen.
        if object.doubt.is_some() {
            substitution.diagnostics.truncate(before);
        }
        for diagnostic in &mut substitution.diagnostics[before..] {
            diagnostic.context_mut().object_span = Some(object.root.span);
            diagnostic.context_mut().object =
                Some(format!("{}/{}", object.identity.kind, object.identity.name));
        }
        let labelled = flux::with_common_metadata(substituted.as_ref().unwrap_or(&object.root), &steps.root);
        if let Some(root) = labelled.or(substituted) {
            Arc::make_mut(object).set_root(root);
        }
    }
    built.diagnostics.extend(substitution.diagnostics);
    substitution.substituted
}
