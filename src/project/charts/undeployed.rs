//! The builds of charts that nothing deploys.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::find::guessed_releases;
use crate::helm::{self, CHART_FAILS, CHART_FILE};
use crate::kustomize::Role;
use crate::parallel;
use crate::project::overlays::{Builder, Evaluated};
use crate::project::scan::Scan;
use crate::project::selection::Selection;
use crate::project::{Build, BuildKind, Paths, Request, Run, Together};
use crate::text::diagnostic::BuildName;

/// Builds the selected charts, but for the `deployed` ones, which are absolute.
pub fn build(
    builder: &Builder,
    request: Request,
    selection: &Selection,
    deployed: &HashSet<PathBuf>,
) -> Vec<Build> {
    let (run, files) = (builder.run, builder.run.files);
    // Such a command takes its paths for one cluster, as they are.
    if request.reading == Paths::OwnKustomization && request.together == Together::Always {
        return Vec::new();
    }
    let is_vendored = |folder: &Path| {
        folder
            .ancestors()
            .nth(1)
            .is_some_and(|up| up.ends_with("charts") && files.is_file(&up.with_file_name(CHART_FILE)))
    };
    let is_listed = |folder: &Path| selection.graph.roles(folder).next().is_some();
    let folders = selection
        .charts
        .iter()
        .filter(|folder| !deployed.contains(*folder) && !is_vendored(folder) && !is_listed(folder));
    let changed = Vec::from_iter(request.paths.iter().map(|path| files.absolute(path)));
    // A file of values bears on its own release alone.
    let only_values = request.reading == Paths::Changed
        && changed.iter().all(|path| path.file_name().is_some_and(|name| helm::is_variant(name.as_ref())));
    let mut releases = Vec::new();
    for folder in folders {
        let mut own = guessed_releases(run, folder);
        // One is enough to say that there is no Helm.
        let runs = builder.evaluators.charts_at(folder).host().is_ok();
        own.retain(|(place, _)| if runs { !only_values || changed.contains(place) } else { place == folder });
        releases.extend(own);
    }
    let built = parallel::map(&releases, |(place, release)| {
        builder.evaluators.charts_at(place).render(release, run.cluster_at(place).version)
    });
    let named = |((place, _), built): (&(PathBuf, _), _)| Evaluated {
        name: BuildName::of_folder(&run.relative(place)),
        built,
        root: None,
    };
    let builds = builder.judge_all(&Vec::from_iter(releases.iter().zip(&built).map(named)));
    let of_chart = |mut build: Build| {
        if build.folder.file_name().is_some_and(|name| helm::is_variant(name.as_ref())) {
            build.folder.pop();
        }
        Build { kind: BuildKind::Chart, ..build }
    };
    builds.into_iter().map(of_chart).collect()
}

/// A chart that was rendered, or that surely fails, speaks for its files, which are then neither loose manifests nor skipped templates.
pub fn set_files_aside(run: &Run, builds: &[Build], selection: &mut Selection, scan: &mut Scan) {
    let speaks = |build: &&Build| {
        build.is_fully_evaluated()
            || !build.objects.is_empty()
            || build.diagnostics.iter().any(|one| *one.problem.rule == CHART_FAILS)
    };
    let evaluations = builds.iter().filter(speaks).flat_map(|build| &build.evaluation);
    let inputs =
        evaluations.flat_map(|evaluation| &evaluation.inputs).filter(|input| input.role == Role::Chart);
    let rendered: HashSet<PathBuf> = inputs.map(|input| run.files.absolute(&input.path)).collect();
    if rendered.is_empty() {
        return;
    }
    let is_rendered = |path: &Path| rendered.contains(&run.files.absolute(path));
    let met = selection.inputs.iter().filter(|input| !input.is_named() && is_rendered(&input.path)).count();
    let before = scan.files.len() + scan.inventory.skipped.len();
    selection.inputs.retain(|input| input.is_named() || !is_rendered(&input.path));
    scan.files.retain(|file| file.is_named || !is_rendered(&file.path));
    scan.inventory.skipped.retain(|file| !is_rendered(&file.path));
    let of_interest = before - scan.files.len() - scan.inventory.skipped.len();
    scan.inventory.other_files = scan.inventory.other_files.saturating_sub(met.saturating_sub(of_interest));
}
