//! The steps from paths to builds and their diagnostics.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::compile::{Choice, Keep, Settings};
use super::deployment::{self, Deploying, Deployment};
use super::discover::{self, Arrival};
use super::generated::stamp;
use super::manifest::SkipReason;
use super::outputs::Output;
use super::overlays::graph::{as_listed, folder_of};
use super::overlays::{Builder, Evaluators, FromSpecs, Unlisted, note_unlisted};
use super::scan::{Compiling, File, Scan};
use super::selection::Selection;
use super::surroundings::Surroundings;
use super::{
    Build, BuildKind, Error, GeneratedFiles, Paths, Project, Request, Run, Together, charts, collisions,
    refusals,
};
use crate::deploy::app::App;
use crate::deploy::clusters;
use crate::graph::{self, Graph};
use crate::kube::kinds::Written;
use crate::kustomize::{Role, is_partial_service};
use crate::text::Diagnostic;
use crate::text::yaml::Node;

impl Run<'_> {
    /// The specs at `paths` as one cluster. Nothing else counts, and a file named outright must be a spec.
    pub fn compile_specs(&self, paths: &[PathBuf], choice: Choice, keep: Keep) -> Result<Project, Error> {
        let (settings, diagnostics) = self.settings()?;
        let scan = self.scan_specs(&discover::inputs(self, paths)?)?;
        let compiling = Compiling { choice, keep, is_one_stream: true, settings: &settings };
        Ok(self.finish(scan, Vec::new(), compiling, Together::Always, diagnostics))
    }

    /// The builds among the inputs, with what is wrong in each object, and what collides.
    pub fn project(&self, request: Request) -> Result<Project, Error> {
        self.drive(request, |_, _| ())
    }

    /// Like [`Run::project`], also with what is wrong between objects.
    pub fn check(&self, request: Request) -> Result<Project, Error> {
        self.drive(request, |driver, project| {
            let findings = driver.findings_between_objects(project);
            let rules = &mut project.inventory.relation_rules;
            rules.extend(findings.iter().map(|one| one.problem.rule));
            rules.sort_by_key(|rule| rule.code);
            rules.dedup();
            project.diagnostics.extend(refusals::in_kustomizations(&project.builds));
            // A value that the API server refuses needs no word on where it leads.
            let refused = project.diagnostics.iter().filter(|one| one.is_error());
            let refused: HashSet<_> =
                refused.map(|one| (one.span, one.context().builds.first().cloned())).collect();
            let is_new =
                |one: &Diagnostic| !refused.contains(&(one.span, one.context().builds.first().cloned()));
            project.diagnostics.extend(findings.into_iter().filter(is_new).chain(driver.unlisted_files()));
        })
    }

    fn drive(&self, request: Request, judge: fn(&mut Driver, &mut Project)) -> Result<Project, Error> {
        let (settings, diagnostics) = self.settings()?;
        let surroundings = Surroundings::of(self.files, request.paths);
        let from_specs = FromSpecs::default();
        // kustomize passes no flags to a generator.
        let for_generators =
            Settings { cluster: settings.cluster.clone(), catalog: self.catalog, ..Settings::default() };
        let compile = |path: &Path, root: &Node| from_specs.compile(self, &for_generators, path, root);
        let evaluators = Evaluators::new(self, request.paths, &compile);
        let mut driver = Driver {
            run: self,
            request,
            selection: self.select(request, &evaluators, &surroundings)?,
            evaluators: &evaluators,
            from_specs: &from_specs,
            surroundings: &surroundings,
            outputs: Vec::new(),
            diagnostics,
        };

        let (mut overlays, deployment) = driver.follow_apps();
        let mut scan = self.scan(&driver.selection.inputs, request.are_drafts)?;
        driver.set_patches_aside(&mut scan);
        driver.build_kustomizations(&mut scan, &mut overlays);
        overlays.extend(charts::undeployed::build(
            &driver.builder(),
            request,
            &driver.selection,
            &deployment.charts,
        ));
        charts::undeployed::set_files_aside(self, &overlays, &mut driver.selection, &mut scan);
        scan.set_aside_among(self.files, &from_specs.included_files());
        let compiling = Compiling {
            choice: request.choice,
            keep: Keep::Objects,
            is_one_stream: false,
            settings: &settings,
        };
        let mut project =
            self.finish(scan, overlays, compiling, request.together, std::mem::take(&mut driver.diagnostics));
        deployment.mark_undeployed(&mut project.builds);
        judge(&mut driver, &mut project);
        project.inventory.deployment = deployment;
        deployment::findings::adjust(self, &mut project);

        project.inventory.outputs = Output::all(self.files, std::mem::take(&mut driver.outputs));
        driver.add_builds_of_outputs(&mut project);
        driver.drop_findings_in_unchanged_files(&mut project);
        let Selection { inputs, graph, .. } = driver.selection;
        (project.inventory.inputs, project.inventory.graph) = (inputs, graph);
        self.discard(evaluators);
        Ok(project)
    }

    /// Compiles the specs, forms the clusters, and finds what collides in each.
    fn finish(
        &self,
        scan: Scan,
        overlays: Vec<Build>,
        compiling: Compiling,
        together: Together,
        mut diagnostics: Vec<Diagnostic>,
    ) -> Project {
        let (mut builds, mut inventory) = scan.into_builds(self, compiling, &mut diagnostics);
        let evaluations =
            overlays.iter().filter(|build| !build.is_context).filter_map(|build| build.evaluation.as_deref());
        let files: HashSet<&Path> =
            evaluations.flat_map(|evaluation| &evaluation.services).map(|object| &*object.file).collect();
        inventory.checked_files += files.len();
        builds.extend(overlays);
        self.form_clusters(&mut builds, together);

        let settings = compiling.settings;
        diagnostics.extend(settings.overrides.undeclared());
        diagnostics.extend(settings.only.unknown(&self.sources));
        diagnostics.extend(builds.iter_mut().flat_map(Build::take_diagnostics));
        diagnostics.extend(collisions::check(&builds, &settings.live));
        Project { builds, diagnostics, inventory, together }
    }

    /// Takes out the apps for which `is_gone` holds, with their builds.
    pub fn undeploy(&self, project: &mut Project, is_gone: impl Fn(&App) -> bool) {
        project.inventory.deployment.apps.retain(|app| !is_gone(app));
        project
            .builds
            .retain(|build| !build.deployed.iter().flat_map(|own| &own.app).any(|app| is_gone(app)));
        self.form_clusters(&mut project.builds, project.together);
    }

    pub(super) fn form_clusters(&self, builds: &mut [Build], together: Together) {
        for build in
            builds.iter_mut().filter(|build| build.objects.iter().any(|object| object.route().is_some()))
        {
            build.configured_gateways =
                self.config.in_cluster(self.files, build.root(), build.path()).gateways();
        }
        clusters::assign(builds, together, |build| self.config.at(self.files, build.path()).together);
    }
}

/// What the rules on the graph find.
fn between_objects(builds: &[Build], has_skipped_files: bool) -> Vec<Diagnostic> {
    if builds
        .iter()
        .flat_map(|build| &build.objects)
        .all(|object| object.service().is_some() && object.references.is_empty())
    {
        return Vec::new();
    }
    Graph::new(builds, has_skipped_files)
        .map_or_else(|refusal| vec![refusal], |graph| graph::rules::check(&graph))
}

struct Driver<'a> {
    run: &'a Run<'a>,
    request: Request<'a>,
    evaluators: &'a Evaluators<'a>,
    from_specs: &'a FromSpecs,
    surroundings: &'a Surroundings<'a>,
    selection: Selection,
    /// The generated files that their specs stand for.
    outputs: Vec<PathBuf>,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Driver<'a> {
    /// The builds of the declared clusters.
    fn follow_apps(&mut self) -> (Vec<Build>, Deployment) {
        let deploying = Deploying {
            request: self.request,
            builder: &self.builder(),
            surroundings: self.surroundings,
            selection: &mut self.selection,
            diagnostics: &mut self.diagnostics,
        };
        let followed = deploying.follow();
        self.selection.leave_to_builds(self.run, self.request, &[], &[]);
        followed
    }

    fn builder(&self) -> Builder<'a> {
        let repository = (self.request.generated != GeneratedFiles::AsWritten).then_some(self.surroundings);
        Builder { run: self.run, evaluators: self.evaluators, from_specs: self.from_specs, repository }
    }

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
                let has_service = file.services().next().is_some() || file.skip_reason.is_some();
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
            || (file.services().next().is_none() && !errors.all(refusals::fits_a_patch))
        {
            return false;
        }
        let path = self.run.files.absolute(&file.path);
        file.services().all(|object| object.root().is_some_and(is_partial_service))
            && path.ancestors().skip(1).take(2).any(|folder| self.selection.graph.at(folder).is_some())
    }

    /// Adds the root kustomizations to the deployed `builds`, except a generated one whose spec speaks for it.
    fn build_kustomizations(&mut self, scan: &mut Scan, builds: &mut Vec<Build>) {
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
        let deployed = builds.len();
        builds.extend(self.builder().build(&first));

        let mut users_of_output = Vec::new();
        match self.request.generated {
            GeneratedFiles::Verified => {
                scan.files.extend(generated_inputs(builds, scan));
                let (diagnostics, outputs) = run.verify_generated(scan, self.surroundings);
                self.diagnostics.extend(diagnostics);
                if self.request.reading == Paths::Changed {
                    users_of_output = self.further_users(&outputs);
                    self.count_outputs_as_changed(scan);
                }
                self.outputs = outputs;
            }
            GeneratedFiles::LeftToSpecs => self.set_outputs_aside(scan),
            GeneratedFiles::AsWritten => scan.files.iter_mut().for_each(|file| file.specs.clear()),
        }
        let generated_without_spec = stamped(scan);
        later.retain(|folder| generated_without_spec.contains(&files.absolute(folder)));
        builds.extend(self.builder().build(&[later, users_of_output].concat()));
        builds.iter_mut().for_each(|build| note_unlisted(build, &unlisted));
        builds[deployed..].sort_by(|a, b| a.path().cmp(b.path()));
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
        if self.selection.graph.is_empty() {
            return unlisted;
        }
        let is_unlisted =
            |file: &&File| self.selection.graph.roles(&self.run.files.absolute(&file.path)).next().is_none();
        for file in scan.files.iter().filter(is_unlisted) {
            let names = file
                .services()
                .filter_map(|object| object.root()?.at(&["metadata", "name"]))
                .filter_map(Written::of);
            unlisted.entry(folder_of(&file.path)).or_default().extend(names);
        }
        unlisted
    }

    /// A loose file that a kustomization lists may be completed by it, so a warning on it must hold in a build too.
    fn findings_between_objects(&mut self, project: &Project) -> Vec<Diagnostic> {
        let mut diagnostics = between_objects(&project.builds, !project.inventory.skipped.is_empty());
        // What is left of a component with an error is not what its author meant.
        let errors = project.diagnostics.iter().filter(|one| one.is_error()).map(Diagnostic::context);
        let refused: HashSet<_> = errors.map(|one| (one.object_span, one.builds.first())).collect();
        let of_specs: HashSet<_> = project
            .builds
            .iter()
            .filter(|build| build.kind == BuildKind::Spec)
            .map(|build| &build.name)
            .collect();
        diagnostics.retain(|one| {
            let (context, build) = (one.context(), one.context().builds.first());
            context.object.is_none()
                || !build.is_some_and(|build| of_specs.contains(build))
                || !refused.contains(&(context.object_span, build))
        });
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
        let mut users = self.builder().build(&self.folders(&tops));
        run.form_clusters(&mut users, Together::IfShown);
        let key = |diagnostic: &Diagnostic| {
            (diagnostic.problem.rule.code, file_of(diagnostic.span), run.sources.place(diagnostic.span).range)
        };
        let confirmed: HashSet<_> = between_objects(&users, false).iter().map(key).collect();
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
            crate::parallel::map(&candidates, |input| self.evaluators.at(&input.path).unlisted(&input.path));
        // A generated file that is left over has a diagnostic of its own.
        found
            .into_iter()
            .flatten()
            .filter(|one| !self.run.sources.of(one.span).text.starts_with(stamp::MARK))
            .collect()
    }

    /// Neighbours are read for the sake of the changed files. What is wrong among them alone is not this commit's.
    fn drop_findings_in_unchanged_files(&self, project: &mut Project) {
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
        .filter(|build| !build.is_context)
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
