//! What the paths of a command stand for: kustomizations to build, and the files that none of those uses.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::discover::{self, Arrival, Input};
use super::includes::Includes;
use super::overlays::graph::{Graph, as_listed, folder_of};
use super::overlays::{self, Evaluators};
use super::surroundings::Surroundings;
use super::{Error, GeneratedFiles, Paths, Request, Run, charts, config};
use crate::helm::CHART_FILE;
use crate::kustomize::Role;
use crate::text::files::Listing;

#[derive(Default)]
pub struct Selection {
    pub inputs: Vec<Input>,
    pub graph: Graph,
    pub tops: Vec<usize>,
    /// Their absolute folders.
    pub charts: BTreeSet<PathBuf>,
}

impl Selection {
    /// Takes from the inputs the files that builds stand for: `read`, which are absolute, and all that the tops and
    /// the kustomizations `also` list.
    pub fn leave_to_builds(&mut self, run: &Run, request: Request, read: &[(Role, PathBuf)], also: &[usize]) {
        // A spec is built in one environment, and `check` covers them all.
        let is_left_to_builds =
            |(role, _): &(Role, &Path)| *role != Role::Other || request.generated != GeneratedFiles::Verified;
        let tops = [&self.tops, also].concat();
        let all = self.graph.used_by(&tops).chain(read.iter().map(|(role, path)| (*role, path.as_path())));
        let used: HashSet<&Path> = all.filter(is_left_to_builds).map(|(_, path)| path).collect();
        if !used.is_empty() {
            self.inputs.retain(|input| {
                input.is_named() || !used.contains(run.files.absolute(&input.path).as_path())
            });
        }
    }
}

impl Run<'_> {
    pub(super) fn select(
        &self,
        request: Request,
        evaluators: &Evaluators,
        surroundings: &Surroundings,
    ) -> Result<Selection, Error> {
        Ok(match request.reading {
            Paths::Changed if !request.paths.iter().any(|path| path.ends_with(config::FILE_NAME)) => {
                self.select_changed(request.paths, evaluators, surroundings)?
            }
            // The config has a say in every verdict.
            Paths::Changed => self.select_below(&[self.relative(surroundings.root())], evaluators)?,
            Paths::Everything => {
                let or_its_folder = |path: &PathBuf| {
                    if discover::is_kustomization(path) && self.files.is_file(path) {
                        folder_of(path)
                    } else {
                        path.clone()
                    }
                };
                self.select_below(&Vec::from_iter(request.paths.iter().map(or_its_folder)), evaluators)?
            }
            Paths::OwnKustomization => {
                let or_its_own = |path: &PathBuf| {
                    overlays::own_kustomization(self.files, path).unwrap_or_else(|| path.clone())
                };
                self.select_below(&Vec::from_iter(request.paths.iter().map(or_its_own)), evaluators)?
            }
        })
    }

    /// An absolute path from the working folder.
    pub fn relative(&self, path: &Path) -> PathBuf {
        let relative =
            pathdiff::diff_paths(path, self.files.working_folder()).unwrap_or_else(|| path.to_owned());
        if relative.as_os_str().is_empty() { ".".into() } else { relative }
    }

    fn select_below(&self, paths: &[PathBuf], evaluators: &Evaluators) -> Result<Selection, Error> {
        let inputs = discover::inputs(self, paths)?;
        let mut graph = Graph::default();
        graph.add(
            self.files,
            evaluators,
            inputs.iter().filter(|input| input.is_kustomization()).map(|input| input.path.clone()),
        );
        let own = paths.iter().filter_map(|path| graph.at(&as_listed(self.files, path)));
        let tops: BTreeSet<usize> =
            own.filter(|&position| !graph.is_component(position)).chain(graph.tops()).collect();
        let charts = inputs.iter().filter(|input| input.path.ends_with(CHART_FILE));
        let charts = charts.map(|input| self.files.absolute(&folder_of(&input.path))).collect();
        Ok(Selection { inputs, graph, charts, tops: tops.into_iter().collect() })
    }

    fn select_changed(
        &self,
        paths: &[PathBuf],
        evaluators: &Evaluators,
        surroundings: &Surroundings,
    ) -> Result<Selection, Error> {
        let files = self.files;
        let includers = Includes::new(self).includers(paths, surroundings);
        let paths = Vec::from_iter(
            paths.iter().filter(|path| !self.config.excludes(files, path)).cloned().chain(includers),
        );
        // A file that is gone still breaks the builds that list it.
        let (present, deleted): (Vec<PathBuf>, Vec<PathBuf>) =
            paths.into_iter().partition(|path| files.kind(path).is_ok());
        let mut inputs = discover::inputs(self, &present)?;
        inputs.retain(|input| input.is_stdin() || discover::is_walked(&input.path));
        inputs.iter_mut().for_each(|input| input.arrival = Arrival::Changed);

        let mut graph = Graph::default();
        graph.add(
            files,
            evaluators,
            inputs.iter().filter(|input| input.is_kustomization()).map(|input| input.path.clone()),
        );
        let changed = inputs.iter().map(|input| &input.path).chain(&present).chain(&deleted);
        let mut changed = Vec::from_iter(changed.map(|path| as_listed(files, path)));
        let charts = charts::find::using(files, &changed, surroundings);
        // A kustomization names a chart by the folder above it.
        changed.extend(charts.iter().flat_map(|chart| chart.ancestors().take(2)).map(Path::to_owned));
        let through_links = Vec::from_iter(changed.iter().map(|path| files.resolve(path)));
        changed.extend(through_links);
        changed.sort_unstable();
        changed.dedup();
        surroundings.add_users(self, evaluators, &mut graph, changed.clone());
        let tops = graph.tops_using(files, changed);

        let is_loose = |input: &&Input| {
            !input.is_stdin()
                && !input.is_kustomization()
                && graph.roles(&files.absolute(&input.path)).next().is_none()
        };
        let folders: BTreeSet<PathBuf> =
            inputs.iter().filter(is_loose).map(|input| folder_of(&input.path)).collect();
        let known: HashSet<PathBuf> = inputs.iter().map(|input| files.absolute(&input.path)).collect();
        for folder in folders {
            let beside = discover::walk(files, &folder, Listing::FOLDER)?.into_iter();
            let is_neighbour = |path: &PathBuf| {
                let absolute = files.absolute(path);
                !known.contains(&absolute)
                    && graph.roles(&absolute).next().is_none()
                    && !discover::is_kustomization(path)
                    && !self.config.excludes(files, path)
            };
            inputs
                .extend(beside.filter(is_neighbour).map(|path| Input { path, arrival: Arrival::Neighbour }));
        }
        Ok(Selection { inputs, graph, tops, charts })
    }
}
