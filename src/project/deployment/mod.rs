//! What each declared cluster gets: follows Flux, Argo CD and the config's `deploy` from their roots to builds.
//!
//! The whole repository is followed whatever the command's paths, since a patch for a folder may lie anywhere. The
//! builds that the paths do not ask about stay as context.

mod bootstraps;
mod builds;
mod checkout;
mod evaluate;
pub(super) mod findings;
mod follow;
mod holders;
mod roots;
mod scope;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use indexmap::IndexMap;

use super::charts::find;
use super::overlays::graph::folder_of;
use super::overlays::{Builder, own_kustomization};
use super::selection::Selection;
use super::surroundings::Surroundings;
use super::{Build, BuildKind, Paths, Request, Run, Together, config, discover};
use crate::deploy::app::{App, AppId, DeclaredCluster, Tool, Unseen};
use crate::deploy::known::{self, Known};
use crate::deploy::repository;
use crate::helm::CHART_FILE;
use crate::kustomize::{Input, Role};
use crate::text::Diagnostic;
use crate::text::files::{Listing, STDIN};
use checkout::Repository;
use follow::{Follower, Ground};
use holders::Holder;
use roots::Roots;
use scope::Scope;

const APP_KINDS: [&str; 3] = ["kind: Application", "kind: Kustomization", "kind: HelmRelease"];

/// What following the apps has shown, beside builds.
#[derive(Default)]
pub struct Deployment {
    pub clusters: Vec<Arc<DeclaredCluster>>,
    pub apps: Vec<Arc<App>>,
    /// The apps of which all is seen, in every cluster.
    pub followed: HashSet<AppId>,
    /// The files that decide what apps deploy, and that no build lists.
    pub settings: Vec<Input>,
    /// The absolute folders of the charts that are deployed.
    pub charts: HashSet<PathBuf>,
    /// The files of the releases that are not rendered.
    pub unrendered: Vec<Input>,
}

impl Deployment {
    /// Marks those of `builds` that no cluster gets. They must hold the deployed ones.
    pub(super) fn mark_undeployed(&self, builds: &mut [Build]) {
        let unseen = || self.clusters.iter().flat_map(|cluster| &cluster.unseen);
        // A HelmRelease deploys a chart, and no folder of manifests.
        let is_release =
            |unseen: &Unseen| unseen.app.as_ref().is_some_and(|app| app.id.tool == Tool::HelmRelease);
        if builds.iter().all(|build| build.deployed.is_none())
            || unseen().any(|unseen| unseen.path.is_none() && unseen.gap.hides_path() && !is_release(unseen))
        {
            return;
        }
        // A file that holds a root is applied from outside.
        let applied = self.settings.iter().map(|input| &*input.path);
        let unfollowed: HashSet<&Path> =
            unseen().filter_map(|unseen| unseen.path.as_deref()).chain(applied).collect();
        // A spec may be deployed through the files that it generates.
        for build in
            builds.iter_mut().filter(|build| build.deployed.is_none() && build.kind != BuildKind::Spec)
        {
            build.is_undeployed = !build.path().ancestors().any(|above| unfollowed.contains(above));
        }
    }

    /// The parts that are not followed, among those that the command's paths ask about.
    pub fn unseen(&self) -> impl Iterator<Item = &Unseen> {
        self.clusters.iter().flat_map(|cluster| &cluster.unseen).filter(|unseen| !unseen.is_context)
    }
}

/// Follows the apps of one run.
pub(super) struct Deploying<'a> {
    pub request: Request<'a>,
    pub builder: &'a Builder<'a>,
    pub surroundings: &'a Surroundings<'a>,
    pub selection: &'a mut Selection,
    pub diagnostics: &'a mut Vec<Diagnostic>,
}

impl Run<'_> {
    /// Whether a file below `folder` may hold an app.
    pub fn has_apps(&self, folder: &Path) -> bool {
        let files = discover::walk(self.files, folder, Listing::TREE).unwrap_or_default();
        !holders::mentioning_apps(self, &Vec::from_iter(&files)).is_empty()
    }
}

impl<'a> Deploying<'a> {
    /// Gives the builds of the declared clusters, and takes from the selection what those stand for.
    pub fn follow(mut self) -> (Vec<Build>, Deployment) {
        let (run, request) = (self.builder.run, self.request);
        let (mut builds, mut deployment) = (Vec::new(), Deployment::default());
        let Some(mut files) = self.files_with_apps() else { return (builds, deployment) };
        // What a template holds comes with its chart.
        let mut charts = Vec::new();
        files.retain(|file| {
            if !file.iter().any(|part| part == "templates") {
                return true;
            }
            let is_template = |chart: &&Path| file.starts_with(chart.join("templates"));
            let chart = find::around(run.files, file).find(is_template);
            let chart = chart.filter(|chart| self.builder.evaluators.charts_at(chart).host().is_ok());
            let has_apps = || {
                run.files.text(file).is_ok_and(|file| APP_KINDS.iter().any(|kind| file.text.contains(kind)))
            };
            charts.extend(chart.filter(|_| has_apps()).map(Path::to_owned));
            chart.is_none()
        });
        // One that lies higher is the likelier to deploy another.
        charts.sort_by_key(|chart| (chart.iter().count(), chart.clone()));
        charts.dedup();
        self.surroundings.add_users(run, self.builder.evaluators, &mut self.selection.graph, files.clone());

        let mut repositories: IndexMap<PathBuf, (Repository, Vec<Holder>)> = IndexMap::new();
        let mut tried = HashSet::default();
        for path in request.paths {
            let (evaluators, is_folder) = (self.builder.evaluators, run.files.is_folder(path));
            let (outer, folder) = (evaluators.root_of(path), run.files.absolute(path));
            if !tried.insert(if is_folder { folder.clone() } else { outer.to_owned() }) {
                continue;
            }
            let mut repository = Repository::new(
                run,
                evaluators.at(path),
                evaluators.charts_at(path),
                self.builder.from_specs,
                outer,
                request.are_drafts,
            );
            let mut holders = match repositories.get(outer) {
                Some((_, holders)) => holders.clone(),
                None => holders::of(&files, &self.selection.graph, &repository),
            };
            if is_folder {
                repository.root = holders::root_for(&folder, outer, &holders, run);
            }
            holders.retain(|holder| holder.file.starts_with(&repository.root));
            repositories.entry(repository.root.clone()).or_insert((repository, holders));
        }
        for (position, (repository, holders)) in repositories.values().enumerate() {
            let prefix = match repositories.len() {
                1 => String::new(),
                _ => format!("{}:", repository.shown(Path::new("")).display()),
            };
            match self.follow_repository(
                repository,
                (holders, &charts),
                position == 0,
                &prefix,
                &mut deployment,
            ) {
                Ok(own) => builds.extend(own),
                Err(too_many) => self.diagnostics.push(*too_many),
            }
        }
        (builds, deployment)
    }

    /// By absolute path. `None` if nothing is to be followed.
    fn files_with_apps(&self) -> Option<Vec<PathBuf>> {
        let (run, request) = (self.builder.run, self.request);
        // Such a command takes its paths for one cluster, as they are.
        if request.reading == Paths::OwnKustomization && request.together == Together::Always {
            return None;
        }
        let inputs = self.selection.inputs.iter().filter(|input| !input.is_stdin());
        let mut files = holders::mentioning_apps(run, &Vec::from_iter(inputs.map(|input| &input.path)));
        // A file that is named outright is judged as it is written.
        let is_place = |path: &PathBuf| {
            path != Path::new(STDIN)
                && (request.reading == Paths::Changed
                    || run.files.is_folder(path)
                    || discover::is_kustomization(path))
        };
        if files.is_empty() && !request.paths.iter().any(is_place) {
            return None;
        }
        // Outside git, the root around a folder that is gone is whichever folder is left above it.
        let is_inside = |path: &PathBuf| {
            let path = run.files.resolve(path);
            path.starts_with(self.surroundings.root())
                && (self.surroundings.is_git()
                    || path.parent().is_some_and(|folder| run.files.is_folder(folder)))
        };
        if request.paths.iter().any(is_inside) {
            let others = self
                .surroundings
                .files()
                .iter()
                .filter(|path| !path.as_os_str().as_encoded_bytes().ends_with(b".json"));
            files.extend(holders::mentioning_apps(run, &Vec::from_iter(others)));
            files.sort_unstable();
            files.dedup();
        }
        (!files.is_empty() || !run.config.stated.roots.is_empty()).then_some(files)
    }

    fn scope(&self, root: &Path) -> Scope<'a> {
        let (run, paths) = (self.builder.run, self.request.paths);
        let is_for_all =
            |path: &PathBuf| path.ends_with(config::FILE_NAME) || path.ends_with(".sourceignore");
        let whole = paths.iter().any(is_for_all).then(|| root.to_owned());
        // A kustomization may list a file that is gone, or that no build parses.
        let tops = self.selection.tops.iter().filter(|_| self.request.reading == Paths::Changed);
        let tops = tops.filter_map(|&top| own_kustomization(run.files, self.selection.graph.folder(top)));
        // No build lists the other files that a chart may read, nor a template that is gone.
        let is_values =
            |path: &PathBuf| discover::is_walked(path) && !path.iter().any(|part| part == "templates");
        let is_hidden = self.request.reading == Paths::Changed && !paths.iter().all(is_values);
        let of_charts =
            self.selection.charts.iter().filter(|_| is_hidden).map(|chart| chart.join(CHART_FILE));
        let broken = tops.filter(|_| paths.iter().any(|path| run.files.kind(path).is_err()));
        Scope::new(run, paths.iter().cloned().chain(whole).chain(broken).chain(of_charts))
    }

    fn follow_repository(
        &mut self,
        repository: &Repository,
        (holders, charts): (&[Holder], &[PathBuf]),
        has_config: bool,
        prefix: &str,
        deployment: &mut Deployment,
    ) -> Result<Vec<Build>, Box<Diagnostic>> {
        let run = repository.run;
        let remotes = run.files.git_remotes(&repository.root);
        let urls = remotes.iter().chain(&run.config.stated.repositories).map(String::as_str);
        let mut ground =
            Ground { repository, urls: repository::Repository::new(urls), elsewhere: Known::default() };
        let mut scope = self.scope(&repository.root);
        for holder in holders {
            scope.meets(&holder.built.inputs);
            let sources = holder.built.objects.iter().filter(|object| known::is_source(object));
            sources.for_each(|source| ground.elsewhere.add(source));
        }
        let bootstraps = bootstraps::find(holders, &ground);
        bootstraps
            .iter()
            .filter_map(|(one, _)| one.url.as_ref())
            .for_each(|url| ground.urls.add_bootstrap(url));

        let mut roots = Roots::new(&ground, Follower::new(&ground, scope, false));
        if has_config {
            roots.follow_stated()?;
        }
        roots.follow_bootstraps(bootstraps)?;
        roots.follow_others(holders)?;
        roots.follow_charts(&Vec::from_iter(
            charts.iter().filter(|chart| chart.starts_with(&repository.root)).cloned(),
        ))?;

        let Roots {
            follower: Follower { mut made, mut unseen, apps, settings, charts, unrendered, diagnostics, .. },
            starts,
            ..
        } = roots;
        self.diagnostics.extend(diagnostics);
        deployment.settings.extend(settings);
        deployment.charts.extend(charts);
        deployment.unrendered.extend(unrendered);
        let incomplete =
            made.iter().filter(|made| !made.built.gaps.is_empty()).map(|made| &made.position.app);
        let partial = incomplete.chain(unseen.iter().map(|(_, unseen)| &unseen.app)).flatten();
        // The template of an ApplicationSet is all that is written of its Applications.
        let partial = partial.flat_map(|app| {
            [Some(app), app.parent.as_ref().filter(|set| set.id.tool == Tool::ApplicationSet)]
        });
        let partial: HashSet<&AppId> = partial.flatten().map(|app| &app.id).collect();
        deployment
            .followed
            .extend(apps.iter().map(|app| &app.id).filter(|id| !partial.contains(id)).cloned());
        deployment.apps.extend(apps);

        builds::drop_idle_roots(&mut made, &starts);
        self.unselect(made.iter().flat_map(|made| &made.built.inputs));
        unseen
            .iter_mut()
            .for_each(|(_, one)| one.path = one.path.as_deref().map(|path| repository.shown(path)));
        let clusters = builds::clusters(&made, unseen, &starts, prefix);
        deployment.clusters.extend(clusters.values().cloned());
        Ok(builds::judge(made, &clusters, self.request.reading == Paths::Changed, repository, self.builder))
    }

    /// What is deployed is judged as it is deployed, and not once more by itself.
    fn unselect<'i>(&mut self, deployed: impl Iterator<Item = &'i Input>) {
        let (run, selection) = (self.builder.run, &mut *self.selection);
        let (mut built, mut read, mut seen) = (HashSet::default(), Vec::new(), HashSet::default());
        for input in deployed.filter(|input| seen.insert((input.role, &input.path))) {
            if discover::is_kustomization(&input.path) && input.role == Role::Other {
                built.extend(selection.graph.at(&run.files.absolute(&folder_of(&input.path))));
            } else {
                read.push((input.role, run.files.absolute(&input.path)));
            }
        }
        selection.tops.retain(|top| !built.contains(top));
        selection.leave_to_builds(run, self.request, &read, &Vec::from_iter(built));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::files::Memory;

    #[test]
    fn a_folder_that_many_clusters_share_is_parsed_once() {
        let mut files = Memory::default();
        let service = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {ports: [{port: 80}]}\n";
        files.insert("flux/web.yaml", service);
        files.insert("argo/web.yaml", service);
        for cluster in 0..100 {
            let apps = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: a}\n\
                spec: {path: flux, targetNamespace: a, sourceRef: {kind: GitRepository, name: flux-system}}\n---\n\
                apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: b}\n\
                spec: {source: {repoURL: here, path: argo}, destination: {namespace: b}}\n";
            files.insert(format!("clusters/c{cluster}/apps.yaml"), apps);
        }
        let run = Run::new(&files, Arc::default(), Default::default(), Default::default());
        let project = run.project(Request::deployed(&[".".into()], None)).unwrap();
        assert_eq!((project.inventory.deployment.clusters.len(), project.services().count()), (100, 200));
        let times = |name: &str| run.sources.all().iter().filter(|source| source.name == name).count();
        assert_eq!(["flux/web.yaml", "argo/web.yaml"].map(times), [1, 1]);
    }
}
