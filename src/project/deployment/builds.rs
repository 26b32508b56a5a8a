//! Makes builds and clusters of what was followed.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::checkout::Repository;
use super::follow::Made;
use super::roots::Start;
use crate::deploy::app::{DeclaredCluster, Deployed, Unseen};
use crate::deploy::build::Build;
use crate::deploy::order::Source;
use crate::kustomize::Role;
use crate::project::overlays::{Builder, Evaluated};
use crate::text::diagnostic::BuildName;
use crate::text::yaml::Text;

/// Leaves out the roots that would say nothing: one that an app of its cluster deploys too, and the top
/// kustomization of an open cluster whose apps are not followed.
pub fn drop_idle_roots(made: &mut Vec<Made>, starts: &IndexMap<Text, Start>) {
    let of_apps = || made.iter().filter(|made| made.position.app.is_some());
    let files = |made: &Made| {
        let resources = made.built.inputs.iter().filter(|input| input.role == Role::Resource);
        Vec::from_iter(resources.map(|input| (made.position.cluster.clone(), Arc::clone(&input.path))))
    };
    let deployed: HashSet<_> = of_apps().flat_map(files).collect();
    let fruitful: HashSet<usize> = of_apps().map(|made| made.position.root).collect();
    made.retain(|made| {
        let is_open = || starts.get(&made.position.cluster).is_some_and(|start| start.is_open);
        let is_deployed = || {
            Some(files(made))
                .is_some_and(|own| !own.is_empty() && own.iter().all(|file| deployed.contains(file)))
        };
        made.position.app.is_some()
            || matches!(made.recipe.source, Source::Chart(_))
            || !(is_deployed() || (is_open() && !fruitful.contains(&made.position.root)))
    });
}

/// By the names that they were followed under. `prefix` tells them from those of another repository.
pub fn clusters(
    made: &[Made],
    unseen: Vec<(Text, Unseen)>,
    starts: &IndexMap<Text, Start>,
    prefix: &str,
) -> IndexMap<Text, Arc<DeclaredCluster>> {
    let mut parts: IndexMap<Text, Vec<Unseen>> =
        made.iter().map(|made| (made.position.cluster.clone(), Vec::new())).collect();
    unseen.into_iter().for_each(|(cluster, one)| parts.entry(cluster).or_default().push(one));
    parts.sort_unstable_keys();
    // The Flux operator makes objects of any kind from a ResourceSet's templates.
    let has_templates =
        |made: &&Made| made.built.objects.iter().any(|object| object.identity.kind == "ResourceSet");
    let templated: HashSet<&Text> =
        made.iter().filter(has_templates).map(|made| &made.position.cluster).collect();
    let cluster = |(name, unseen): (Text, Vec<Unseen>)| {
        let start = starts.get(&name);
        let (is_open, place) = (
            start.is_none_or(|start| start.is_open) || templated.contains(&name),
            start.and_then(|start| start.place.clone()),
        );
        (name.clone(), Arc::new(DeclaredCluster { name: format!("{prefix}{name}"), is_open, place, unseen }))
    };
    parts.into_iter().map(cluster).collect()
}

/// Cluster by cluster. With `only_asked`, a cluster is left out unless the command's paths hold a part of it.
pub fn judge(
    mut made: Vec<Made>,
    clusters: &IndexMap<Text, Arc<DeclaredCluster>>,
    only_asked: bool,
    repository: &Repository,
    builder: &Builder,
) -> Vec<Build> {
    let run = repository.run;
    let is_asked = |made: &Made| {
        let kustomization = repository.shown(&made.recipe.path.join(crate::kustomize::FILE_NAMES[0]));
        (made.is_touched || made.position.is_asked) && !run.config.excludes(run.files, &kustomization)
    };
    if only_asked {
        let asked: HashSet<Text> =
            made.iter().filter(|made| is_asked(made)).map(|made| made.position.cluster.clone()).collect();
        made.retain(|made| asked.contains(&made.position.cluster));
    }
    made.sort_by(|one, other| {
        (&one.position.cluster, &one.recipe.path).cmp(&(&other.position.cluster, &other.recipe.path))
    });
    let mut namesakes: HashMap<(&Text, &PathBuf), usize> = HashMap::default();
    made.iter()
        .for_each(|made| *namesakes.entry((&made.position.cluster, &made.recipe.path)).or_default() += 1);
    let evaluated = Vec::from_iter(made.iter().map(|made| {
        let (Made { position, recipe, built, .. }, cluster) = (made, &clusters[&made.position.cluster]);
        let mut name = BuildName::of_folder(&repository.shown(&recipe.path));
        name.cluster = Some(cluster.name.clone());
        name.app = position.app.as_ref().map(|app| app.id.to_string());
        if let Source::Spec { environment } = &recipe.source {
            name.environment = environment.as_ref().map(Text::to_string);
        }
        let own = match &recipe.source {
            Source::Chart(chart) if position.app.is_none() => Some(&chart.release.name),
            _ => position.app.as_ref().map(|app| &app.id.name),
        };
        if let Some(own) = own.filter(|_| namesakes[&(&position.cluster, &recipe.path)] > 1) {
            name.path += &format!(" ({own})");
        }
        Evaluated { name, built, root: cluster.place.as_deref() }
    }));
    let builds = builder.judge_all(&evaluated);
    let deployed = |(build, made): (Build, Made)| {
        let (cluster, is_context) = (Arc::clone(&clusters[&made.position.cluster]), !is_asked(&made));
        let deployed = Deployed { cluster, app: made.position.app, substituted: made.substituted };
        Build { deployed: Some(Box::new(deployed)), is_context, ..build }
    };
    builds.into_iter().zip(made).map(deployed).collect()
}
