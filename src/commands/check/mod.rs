//! `render check`: all rules over specs, manifests and generated files.

pub(super) mod baseline;
mod repository;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::commands::Answer;
use crate::commands::view::{human, machine};
use crate::project::{Build, BuildKind, Error, Paths, Project, Request, Run, Together, comments};
use crate::text::diagnostic::arrange;
use crate::text::files::Files;
use crate::text::{Diagnostic, Group, count};
use baseline::Findings;

#[derive(Clone, Copy)]
pub enum Format {
    Human { color: bool },
    Json,
    Sarif,
    Github,
}

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub paths: &'a [PathBuf],
    pub reading: Paths,
    pub together: bool,
    /// The files of a revision whose diagnostics are not to be reported again.
    pub since: Option<&'a dyn Files>,
}

impl<'a> Scope<'a> {
    pub fn request(self, environment: Option<&'a str>) -> Request<'a> {
        Request {
            reading: self.reading,
            together: Together::if_stated(self.together),
            ..Request::drafts(self.paths, environment)
        }
    }
}

/// The project without its diagnostics, and all of those.
fn find_near(run: &Run, scope: Scope) -> Result<(Project, Vec<Diagnostic>), Error> {
    let mut project = run.check(scope.request(run.options.environment.as_deref()))?;
    let mut diagnostics = std::mem::take(&mut project.diagnostics);
    diagnostics.extend(comments::check(run));
    Ok((project, diagnostics))
}

/// Like [`find_near`], but changed files are also held against the rest of the repository.
fn find(run: &Run, scope: Scope) -> Result<(Project, Vec<Diagnostic>), Error> {
    let (project, mut diagnostics) = find_near(run, scope)?;
    if scope.reading == Paths::Changed {
        diagnostics = repository::complete(
            run,
            scope.request(run.options.environment.as_deref()),
            &project,
            diagnostics,
        )?;
    }
    Ok((project, diagnostics))
}

/// The project without its diagnostics, and those as they are to be shown. For changed files it reads no more than
/// their builds and folders, so it is quick enough for each keystroke in an editor.
pub fn judge(run: &Run, scope: Scope) -> Result<(Project, Vec<Diagnostic>), Error> {
    let (project, diagnostics) = find_near(run, scope)?;
    Ok((project, run.verdict(diagnostics)))
}

/// Leaves out the diagnostics that the scope's revision already has.
pub fn only_new(run: &Run, scope: Scope, diagnostics: Vec<Diagnostic>) -> Result<Vec<Diagnostic>, Error> {
    against_revision(run, scope, &[], diagnostics, Vec::new())
}

/// Applies what the options say of old findings and of new ones. `builds` are today's. The findings of
/// `elsewhere` lie in other builds of a declared cluster, and count only if they are new.
fn against_revision(
    run: &Run,
    scope: Scope,
    builds: &[Build],
    mut diagnostics: Vec<Diagnostic>,
    elsewhere: Vec<Diagnostic>,
) -> Result<Vec<Diagnostic>, Error> {
    let (own, is_changed) = (diagnostics.len(), scope.reading == Paths::Changed);
    if is_changed && scope.since.is_some() && run.config.diagnostics.is_empty() {
        diagnostics.extend(run.unsilenced(elsewhere));
    }
    let denies_if_new = |one: &Diagnostic| {
        let file = run.sources.of(one.span);
        let place = one.context().builds.first().map_or(Path::new(&file.name), |build| &build.location);
        run.options.denies_new
            && matches!(one.problem.group(), Some(Group::Broken | Group::Exposed))
            && run.config.at(run.files, place).deny.is_none()
    };
    let matters =
        diagnostics.len() > own || diagnostics.iter().any(|one| !run.options.shows_old || denies_if_new(one));
    let are_new = match scope.since.filter(|_| matters && run.config.diagnostics.is_empty()) {
        Some(revision) => {
            let mut earlier = Run { sources: Arc::default(), ..run.clone() }.over(revision);
            earlier.options.values.retain(|values| revision.kind(values).is_ok());
            earlier.options.against = earlier.options.against.filter(|dump| revision.kind(dump).is_ok());
            let paths = baseline::paths_at(revision, run.files, scope)?;
            let mut known = find(&earlier, Scope { paths: &paths, ..scope })?.1;
            // The same paths may have asked about other builds then: a new file asks about none.
            let is_deployed = |one: &Diagnostic| !one.context().clusters().is_empty();
            let root = scope.paths.first().and_then(|path| run.files.git_root(path));
            if let Some(root) = root.filter(|_| is_changed && diagnostics.iter().any(is_deployed)) {
                let whole = Scope { paths: &[run.relative(&root)], reading: Paths::Everything, ..scope };
                known.retain(|one| !is_deployed(one));
                known.extend(find(&earlier, whole)?.1.into_iter().filter(is_deployed));
            }
            let known = earlier.unsilenced(known);
            let old = Findings { run: &earlier, diagnostics: &known };
            baseline::are_new(&Findings { run, diagnostics: &diagnostics }, builds, &old)
        }
        None => vec![true; diagnostics.len()],
    };
    let judged = diagnostics.into_iter().zip(are_new).enumerate();
    let judged = judged
        .filter(|(at, (_, is_new))| *is_new || (run.options.shows_old && *at < own))
        .map(|(_, one)| one);
    let denied = |(mut one, is_new): (Diagnostic, bool)| {
        if is_new && denies_if_new(&one) {
            one.context_mut().is_denied = true;
        }
        one
    };
    Ok(judged.map(denied).collect())
}

pub fn run(run: &Run, scope: Scope, format: Format) -> Result<Answer, Error> {
    let (mut project, diagnostics) = find(run, scope)?;
    let elsewhere = std::mem::take(&mut project.inventory.findings_in_context);
    let diagnostics = if run.sources.is_full() {
        run.verdict(diagnostics)
    } else {
        arrange(
            against_revision(run, scope, &project.builds, run.unsilenced(diagnostics), elsewhere)?,
            &run.sources,
        )
    };
    let fails = diagnostics.iter().any(Diagnostic::fails);
    let (summary, sources) = (summary(run, &project, &diagnostics), &run.sources);
    let (output, mut notes) = match format {
        Format::Human { color } => {
            (vec![human::show(&diagnostics, sources, color), summary + "\n"], Vec::new())
        }
        Format::Json => (machine::json_lines(&diagnostics, sources), vec![summary]),
        Format::Sarif => (vec![machine::sarif(&diagnostics, sources, run.catalog)], vec![summary]),
        Format::Github => (vec![machine::github(&diagnostics, sources)], vec![summary]),
    };
    notes.splice(..0, super::why_incomplete(run, &project));
    notes.extend(super::note_on_denial(&diagnostics));
    if run.options.denies_new && !diagnostics.iter().any(Diagnostic::is_error) {
        let denied = diagnostics.iter().filter(|one| one.fails()).map(|one| one.problem.rule.code);
        let codes = Vec::from_iter(BTreeSet::from_iter(denied));
        if let Some(first) = codes.first() {
            let codes = codes.join(", ");
            notes.push(format!(
                "help: mend {codes}; if one is meant, write `# render: ignore {first}` on its line"
            ));
        }
    }
    run.discard((project, diagnostics));
    Ok(Answer { output, notes, fails, ..Answer::default() })
}

/// `1 spec, 4 generated files` between `before` and `after`, or nothing if all numbers are 0.
fn listed(before: &str, parts: &[(usize, &str)], after: &str) -> String {
    let parts: Vec<String> =
        parts.iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(*number, noun)).collect();
    if parts.is_empty() { String::new() } else { format!("{before}{}{after}", parts.join(", ")) }
}

/// `Checked 12 Services in 3 files (1 spec, 4 generated files): 1 error, 0 warnings. Skipped 2 templates.`
fn summary(run: &Run, project: &Project, diagnostics: &[Diagnostic]) -> String {
    let inventory = &project.inventory;
    let workloads = project
        .asked_builds()
        .flat_map(|build| &build.objects)
        .filter_map(|object| object.workload())
        .count();
    let is_guessed = |build: &&Build| build.kind == BuildKind::Kustomization && build.deployed.is_none();
    let kustomizations = project.builds.iter().filter(is_guessed).count();
    let deployed = Vec::from_iter(project.asked_builds().filter_map(|build| build.name.cluster.as_ref()));
    let read = [
        (inventory.specs.len(), "spec"),
        (BTreeSet::from_iter(&deployed).len(), "cluster"),
        (deployed.len(), "deployed build"),
        (kustomizations, "kustomize build"),
        (project.builds.iter().filter(|build| build.kind == BuildKind::Chart).count(), "chart build"),
        (workloads, "workload"),
        (inventory.generated_files, "generated file"),
    ];
    let mut reasons = BTreeMap::new();
    inventory.skipped.iter().for_each(|file| *reasons.entry(file.reason).or_insert(0) += 1);
    let mut skipped: Vec<(usize, &str)> =
        reasons.into_iter().map(|(reason, number)| (number, reason.noun())).collect();
    skipped.push((inventory.other_files, "other file"));
    // With no Service, what was checked is the other objects.
    let files = match inventory.checked_files {
        0 => {
            let objects =
                project.asked_builds().flat_map(|build| &build.objects).map(|object| object.origin.start);
            let places = objects
                .chain(diagnostics.iter().filter(|one| one.context().field.is_some()).map(|one| one.span));
            BTreeSet::from_iter(places.map(|span| run.sources.of(span).name.clone())).len()
        }
        files => files,
    };
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
    format!(
        "Checked {} in {}{}: {}, {}.{}{}",
        count(project.asked_builds().map(Build::service_count).sum(), "Service"),
        count(files, "file"),
        listed(" (", &read, ")"),
        count(errors, "error"),
        count(diagnostics.len() - errors, "warning"),
        super::incomplete_builds(run, project).map_or(String::new(), |sentence| format!(" {sentence}")),
        listed(" Skipped ", &skipped, "."),
    )
}
