//! The steps from paths to builds and their diagnostics.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::compile::Settings;
use super::discover::{self, Arrival};
use super::generated::stamp;
use super::manifest::SkipReason;
use super::outputs::Output;
use super::overlays::graph::{as_listed, folder_of};
use super::overlays::{Evaluators, FromSpecs, Unlisted, companions};
use super::scan::{File, Scan};
use super::selection::{Paths, Selection};
use super::surroundings::Surroundings;
use super::{Build, Error, Keep, Project, Purpose, Request, Run, clusters, refusals, relations};
use crate::kustomize::{Role, is_partial_service};
use crate::rules::object::Origin;
use crate::text::Diagnostic;
use crate::text::yaml::Node;

impl Run<'_> {
    pub fn project(&self, request: Request) -> Result<Project, Error> {
        let (settings, diagnostics) = self.settings()?;
        if request.purpose == Purpose::Render {
            let scan = self.scan(&discover::inputs(self, request.paths)?, request.purpose)?;
            return Ok(self.finish(scan, Vec::new(), request, &settings, diagnostics));
        }
        let surroundings = Surroundings::of(self.files, request.paths);
        let from_specs = FromSpecs::default();
        // kustomize passes no flags to a generator.
        let for_generators =
            Settings { cluster: settings.cluster.clone(), catalog: self.catalog, ..Settings::default() };
        let compile = |path: &Path, root: &Node| from_specs.compile(self, &for_generators, path, root);
        let evaluators = Evaluators::new(self, request.paths, &compile);
        let selection = self.select(request, &evaluators, &surroundings)?;
        let mut driver = Driver {
            run: self,
            request,
            evaluators: &evaluators,
            surroundings: &surroundings,
            selection,
            outputs: Vec::new(),
            diagnostics,
        };

        let mut scan = self.scan(&driver.selection.inputs, request.purpose)?;
        driver.set_patches_aside(&mut scan);
        let mut overlays = driver.build_kustomizations(&mut scan);
        from_specs.add_gateways(&mut overlays);
        scan.set_aside_among(self.files, &from_specs.included_files());
        let mut project =
            self.finish(scan, overlays, request, &settings, std::mem::take(&mut driver.diagnostics));
        if request.purpose == Purpose::Check {
            let relations = driver.relations(&project.builds);
            let rules = &mut project.inventory.relation_rules;
            rules.extend(relations.iter().map(|one| one.problem.rule));
            rules.sort_by_key(|rule| rule.code);
            rules.dedup();
            project.diagnostics.extend(relations);
            project.diagnostics.extend(refusals::in_kustomizations(&project.builds));
            project.diagnostics.extend(driver.unlisted_files());
        }
        project.diagnostics =
            from_specs.relocate(self, surroundings.root(), &project.builds, project.diagnostics);
        companions::trace(self, surroundings.root(), &project.builds, &mut project.diagnostics);
        project.inventory.outputs = Output::all(self.files, std::mem::take(&mut driver.outputs));
        driver.add_builds_of_outputs(&mut project);
        driver.drop_neighbours_own(&mut project);
        let Selection { inputs, graph, .. } = driver.selection;
        (project.inventory.inputs, project.inventory.graph) = (inputs, graph);
        self.discard(evaluators);
        Ok(project)
    }

    /// Compiles the specs, and runs the rules that need no more than a build and its cluster.
    fn finish(
        &self,
        scan: Scan,
        overlays: Vec<Build>,
        request: Request,
        settings: &Settings,
        mut diagnostics: Vec<Diagnostic>,
    ) -> Project {
        let keep = match request.keep {
            Keep::ObjectsIfRelated if scan.has_related_objects() => Keep::Objects,
            Keep::ObjectsIfRelated => Keep::Nothing,
            keep => keep,
        };
        let (mut builds, mut inventory) =
            scan.into_builds(self, Request { keep, ..request }, settings, &mut diagnostics);
        let evaluations = overlays.iter().filter_map(|build| build.evaluation.as_deref());
        let files: HashSet<&Path> =
            evaluations.flat_map(|evaluation| &evaluation.services).map(|object| &*object.file).collect();
        inventory.checked_files += files.len();
        builds.extend(overlays);
        diagnostics.extend(settings.overrides.undeclared());
        diagnostics.extend(settings.only.unknown(&self.sources));
        diagnostics.extend(builds.iter_mut().flat_map(Build::take_diagnostics));
        diagnostics.extend(clusters::collisions(self, &builds, request.together, &settings.live));
        Project { builds, diagnostics, inventory }
    }
}

struct Driver<'a> {
    run: &'a Run<'a>,
    request: Request<'a>,
    evaluators: &'a Evaluators<'a>,
    surroundings: &'a Surroundings<'a>,
    selection: Selection,
    /// The generated files that their specs stand for.
    outputs: Vec<PathBuf>,
    diagnostics: Vec<Diagnostic>,
}

impl Driver<'_> {
    /// Learns of every kustomization in the repository that uses one of the absolute `paths`.
    fn find_users(&mut self, paths: Vec<PathBuf>) {
        self.surroundings.add_users(self.run, self.evaluators, &mut self.selection.graph, paths);
    }

    /// A patch is no object by itself, wherever the kustomization that uses it lies.
    fn set_patches_aside(&mut self, scan: &mut Scan) {
        let files = self.run.files;
        if scan.files.iter().any(|file| !file.is_final) {
            let named = Vec::from_iter(self.request.paths.iter().map(|path| files.absolute(path)));
            self.surroundings.add_those_above(self.run, self.evaluators, &mut self.selection.graph, &named);
        }
        // A wider search could only take a diagnostic away, so it is made only where there is one.
        let doubtful = scan.files.iter().filter(|file| !file.is_final && !file.diagnostics.is_empty());
        self.find_users(doubtful.map(|file| files.absolute(&file.path)).collect());
        if self.selection.graph.is_empty() {
            return;
        }
        for file in scan.files.iter_mut().filter(|file| !file.is_final && file.specs.is_empty()) {
            let roles = Vec::from_iter(self.selection.graph.roles(&self.run.files.absolute(&file.path)));
            if !roles.is_empty() && !roles.contains(&Role::Resource) {
                let has_service = !file.objects.services.is_empty() || file.skip_reason.is_some();
                file.set_aside();
                if has_service && roles.contains(&Role::Patch) {
                    file.skip_reason = Some(SkipReason::Patch);
                }
            } else if roles.is_empty() && self.is_unused_patch(file) {
                file.set_aside();
                file.skip_reason = Some(SkipReason::Patch);
            }
        }
    }

    /// A patch that is commented out of its kustomization lies beside it or in a folder there, and is no valid object.
    fn is_unused_patch(&self, file: &File) -> bool {
        let mut errors = file.diagnostics.iter().filter(|one| one.is_error()).peekable();
        if file.is_named
            || errors.peek().is_none()
            || (file.objects.services.is_empty() && !errors.all(refusals::fits_a_patch))
        {
            return false;
        }
        let is_partial =
            |origin: &Origin| matches!(origin, Origin::Manifest(root) if is_partial_service(root));
        let path = self.run.files.absolute(&file.path);
        file.objects.services.iter().all(|object| is_partial(&object.origin))
            && path.ancestors().skip(1).take(2).any(|folder| self.selection.graph.at(folder).is_some())
    }

    /// Generated files stand for their spec. So a generated top is built only if the spec cannot speak for it:
    /// `check` verifies it against the spec, and the other commands use the spec if it is among the inputs.
    fn build_kustomizations(&mut self, scan: &mut Scan) -> Vec<Build> {
        let (run, files) = (self.run, self.run.files);
        let stamped = |scan: &Scan| -> HashSet<PathBuf> {
            let kustomizations =
                scan.files.iter().filter(|file| file.is_generated && discover::is_kustomization(&file.path));
            kustomizations.map(|file| as_listed(files, &file.path)).collect()
        };
        let (generated, unlisted) = (stamped(scan), self.unlisted_services(scan));
        let (mut later, first): (Vec<PathBuf>, Vec<PathBuf>) = self
            .folders(&self.selection.tops)
            .into_iter()
            .partition(|folder| generated.contains(&files.absolute(folder)));
        let mut builds = run.build_tops(self.evaluators, &first, &unlisted);

        let mut users_of_output = Vec::new();
        if self.request.purpose == Purpose::Check {
            scan.files.extend(generated_inputs(&builds, scan));
            let (diagnostics, outputs) = run.verify_generated(scan, self.surroundings);
            self.diagnostics.extend(diagnostics);
            if self.request.reading == Paths::Changed {
                users_of_output = self.further_users(&outputs);
                self.count_outputs_as_changed(scan);
            }
            self.outputs = outputs;
        } else if self.request.purpose != Purpose::Import {
            self.set_outputs_aside(scan);
        }
        let unspoken_for = stamped(scan);
        later.retain(|folder| unspoken_for.contains(&files.absolute(folder)));
        builds.extend(run.build_tops(self.evaluators, &[later, users_of_output].concat(), &unlisted));
        builds.sort_by(|a, b| a.path().cmp(b.path()));
        builds
    }

    /// A file that was generated with values that are lost speaks for itself.
    fn set_outputs_aside(&mut self, scan: &mut Scan) {
        let files = self.run.files;
        let generated = Vec::from_iter((0..scan.files.len()).filter(|&at| scan.files[at].is_generated));
        for &at in &generated {
            let file = &mut scan.files[at];
            file.is_generated = !Output::has_lost_values(files, &file.path, &file.source.text);
        }
        let (followed, lost): (Vec<usize>, Vec<usize>) =
            generated.into_iter().partition(|&at| scan.files[at].is_generated);
        scan.set_aside_output_of_its_specs(files);
        lost.into_iter().for_each(|at| scan.files[at].is_generated = true);
        let aside = followed.into_iter().map(|at| &scan.files[at]).filter(|file| !file.is_generated);
        self.outputs = aside.map(|file| file.path.clone()).collect();
    }

    /// A spec stands for its output only with the same values.
    fn add_builds_of_outputs(&self, project: &mut Project) {
        let neighbours = self.selection.inputs.iter().filter(|input| input.arrival == Arrival::Neighbour);
        let neighbours: HashSet<&PathBuf> = neighbours.map(|input| &input.path).collect();
        for position in 0..project.inventory.outputs.len() {
            let output = &project.inventory.outputs[position];
            if output.has_own_values(self.run) && !neighbours.contains(&output.path) {
                self.run.add_builds_of_output(project, position);
            }
        }
    }

    /// Verifying has shown which neighbours were generated from a changed file.
    fn count_outputs_as_changed(&mut self, scan: &Scan) {
        let own = scan.files.iter().filter(|file| !file.is_neighbour);
        let own: HashSet<&PathBuf> = own.map(|file| &file.path).collect();
        let neighbours = self.selection.inputs.iter_mut().filter(|input| input.arrival == Arrival::Neighbour);
        neighbours
            .filter(|input| own.contains(&input.path))
            .for_each(|input| input.arrival = Arrival::Changed);
    }

    fn folders(&self, tops: &[usize]) -> Vec<PathBuf> {
        tops.iter().map(|&top| self.selection.graph.folder(top).to_owned()).collect()
    }

    /// The tops that list generated files, apart from those that are selected and the generated ones themselves.
    fn further_users(&mut self, generated: &[PathBuf]) -> Vec<PathBuf> {
        let files = self.run.files;
        let generated: HashSet<PathBuf> = generated.iter().map(|path| as_listed(files, path)).collect();
        self.find_users(generated.iter().cloned().collect());
        let (graph, selected) = (&self.selection.graph, HashSet::from_iter(&self.selection.tops));
        let mut users = graph.tops_using(files, generated.iter().cloned());
        users.retain(|top| {
            !selected.contains(top) && !generated.contains(&files.absolute(graph.folder(*top)))
        });
        self.folders(&users)
    }

    fn unlisted_services(&self, scan: &Scan) -> Unlisted {
        let mut unlisted = Unlisted::default();
        if self.selection.tops.is_empty() {
            return unlisted;
        }
        let is_unlisted =
            |file: &&File| self.selection.graph.roles(&self.run.files.absolute(&file.path)).next().is_none();
        for file in scan.files.iter().filter(is_unlisted) {
            let roots = file.objects.services.iter().filter_map(|object| match &object.origin {
                Origin::Manifest(root) => Some(root.clone()),
                Origin::Component(_) => None,
            });
            unlisted.entry(folder_of(&file.path)).or_default().extend(roots);
        }
        unlisted
    }

    /// A loose file that a kustomization lists may be completed by it, so a warning on it must hold in a build too.
    fn relations(&mut self, builds: &[Build]) -> Vec<Diagnostic> {
        let mut diagnostics = relations::check(builds);
        let is_loose =
            |diagnostic: &Diagnostic| diagnostic.context().builds.iter().any(|build| !build.is_kustomization);
        if !diagnostics.iter().any(is_loose) {
            return diagnostics;
        }
        let run = self.run;
        let file_of = |span| run.files.absolute(Path::new(&run.sources.of(span).name));
        let ends = |diagnostic: &Diagnostic| {
            [diagnostic.span].into_iter().chain(diagnostic.other.as_ref().map(|(span, _)| *span)).map(file_of)
        };
        self.find_users(Vec::from_iter(HashSet::from_iter(
            diagnostics.iter().filter(|one| is_loose(one)).flat_map(ends),
        )));
        let graph = &self.selection.graph;
        let listed_ends = |diagnostic: &Diagnostic| {
            Vec::from_iter(
                ends(diagnostic).filter(|path| graph.roles(path).any(|role| role == Role::Resource)),
            )
        };
        let tops =
            graph.tops_using(run.files, diagnostics.iter().filter(|one| is_loose(one)).flat_map(listed_ends));
        if tops.is_empty() {
            return diagnostics;
        }
        let used: HashSet<&Path> = graph.used_by(&tops).map(|(_, path)| path).collect();
        let users = run.build_tops(self.evaluators, &self.folders(&tops), &Unlisted::default());
        let key = |diagnostic: &Diagnostic| {
            (diagnostic.problem.rule.code, file_of(diagnostic.span), run.sources.place(diagnostic.span).range)
        };
        let confirmed: HashSet<_> = relations::check(&users).iter().map(key).collect();
        diagnostics.retain(|one| {
            !is_loose(one)
                || !listed_ends(one).iter().any(|path| used.contains(path.as_path()))
                || confirmed.contains(&key(one))
        });
        diagnostics
    }

    fn unlisted_files(&self) -> Vec<Diagnostic> {
        let (files, graph) = (self.run.files, &self.selection.graph);
        if graph.is_empty() {
            return Vec::new();
        }
        let is_candidate = |input: &&discover::Input| {
            let path = files.absolute(&input.path);
            matches!(input.arrival, Arrival::Walked | Arrival::Changed)
                && !input.is_kustomization()
                && path.parent().is_some_and(|folder| graph.at(folder).is_some())
                && graph.roles(&path).next().is_none()
        };
        let candidates = Vec::from_iter(self.selection.inputs.iter().filter(is_candidate));
        let found =
            crate::parallel::each(&candidates, |input| self.evaluators.at(&input.path).unlisted(&input.path));
        // A generated file that is left over has a diagnostic of its own.
        found
            .into_iter()
            .flatten()
            .filter(|one| !self.run.sources.of(one.span).text.starts_with(stamp::MARK))
            .collect()
    }

    /// Neighbours are read for the sake of the changed files. What is wrong among them alone is not this commit's.
    fn drop_neighbours_own(&self, project: &mut Project) {
        let neighbours = self.selection.inputs.iter().filter(|input| input.arrival == Arrival::Neighbour);
        let mut names: HashSet<String> = neighbours.map(|input| self.run.files.name(&input.path)).collect();
        // An included file counts with the specs that include it, wherever it lies.
        for (path, &is_of_neighbours) in &project.inventory.included_files {
            let name = self.run.files.name(&self.run.relative(path));
            if is_of_neighbours {
                names.insert(name)
            } else {
                names.remove(&name)
            };
        }
        if names.is_empty() {
            return;
        }
        let is_in_neighbour = |span| names.contains(&self.run.sources.of(span).name);
        project.diagnostics.retain(|one| {
            !is_in_neighbour(one.span) || one.other.as_ref().is_some_and(|(span, _)| !is_in_neighbour(*span))
        });
        project.inventory.neighbours = names;
    }
}

/// The generated files that builds list, and that were not scanned for that reason.
fn generated_inputs(builds: &[Build], scan: &Scan) -> Vec<File> {
    let mut seen: HashSet<&Path> = scan.files.iter().map(|file| file.path.as_path()).collect();
    let inputs = builds
        .iter()
        .filter_map(|build| build.evaluation.as_deref())
        .flat_map(|evaluation| &evaluation.inputs);
    let generated =
        inputs.filter(|input| input.source.text.starts_with(stamp::MARK) && seen.insert(&input.path));
    generated
        .map(|input| {
            File::empty(
                &discover::Input { path: input.path.to_path_buf(), arrival: Arrival::Walked },
                input.source.clone(),
            )
        })
        .collect()
}
