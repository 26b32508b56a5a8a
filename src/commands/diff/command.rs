//! Runs `render diff`: builds both sides, and compares those that go to the same cluster.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::apply::Method;
use super::change::Action;
use super::compare::compare;
use super::deployed::{self, Pruners};
use super::pairing::Pair;
use super::side::Side;
use super::unjudged;
use super::view::Review;
use super::{hazards, idle, view};
use crate::commands::check::baseline::{self, Findings};
use crate::commands::{Answer, incomplete_builds, why_incomplete};
use crate::kube::ServiceView;
use crate::kube::decode::WRONG_TYPE;
use crate::project::{
    Build, BuildKind, Choice, Error, Options, Paths, Project, Request, Run, Together, discover,
    own_kustomization,
};
use crate::spec::UNDECLARED_VALUE;
use crate::text::Diagnostic;
use crate::text::files::{Files, Listing, STDIN};

#[derive(Clone, Copy)]
pub enum Format {
    Human,
    Json,
    Markdown,
}

#[derive(Clone, Copy)]
pub enum Sides<'a> {
    Paths {
        old: &'a Path,
        new: &'a Path,
    },
    /// One path, and the files of the revision to compare it with.
    Since {
        revision: &'a dyn Files,
        path: &'a Path,
    },
}

pub fn run(run: &Run, sides: Sides, method: Method, format: Format) -> Result<Answer, Error> {
    let mut notes = Vec::new();
    let (mut old, mut new, are_clusters) = match sides {
        Sides::Paths { old, new } => two_paths(run, old, new)?,
        Sides::Since { revision, path } => {
            let (old, new) = since(run, revision, path, &mut notes)?;
            (old, new, false)
        }
    };

    add_builds_of_outputs(&mut old, &mut new);
    if !are_clusters {
        deployed::align(&mut old, &mut new);
        idle::mark(&mut old, &mut new);
    }
    drop_values_that_one_side_declares(&mut old.project, &mut new.project);
    let mut diagnostics = without_old_warnings(&old, &mut new);
    diagnostics.splice(..0, errors_that_hide_old(&mut old.project));
    align(&mut old, &new);
    let comparison = compare(old.version(are_clusters), new.version(are_clusters), &run.sources);
    let comparison = comparison.map_err(|too_many| diagnostics.push(too_many)).ok();
    notes.extend(comparison.iter().flat_map(|comparison| comparison.notes.clone()));
    let mut diagnostics = run.verdict(diagnostics);
    // Warnings about NEW are `check`'s business, unless they are to fail the run.
    diagnostics.retain(Diagnostic::fails);
    let mut answer = Answer::showing(diagnostics).noting_skipped(&new.project);
    answer.notes.splice(..0, notes);
    answer.notes.extend(why_incomplete(run, &new.project));
    let Some(mut comparison) = comparison.filter(|_| !answer.diagnostics.iter().any(Diagnostic::is_error))
    else {
        return Ok(answer);
    };

    let mut review = Review { incomplete: incomplete_builds(run, &new.project), ..Review::default() };
    let rest = unjudged::between(&old, &new, are_clusters, &comparison.access.policies());
    review.unread_files = rest.unread_files;
    let is_idle_with_services = |build: &Build| new.is_idle(build) && build.service_count() > 0;
    let has_idle_services = new.project.builds.iter().any(is_idle_with_services);
    let is_live = |side: &Side| side.project.services().any(|object| object.service.is_dump());
    let is_applied = !is_live(&new);
    for one in rest.unjudged {
        let policy = run.policy_at(&one.path);
        review.unjudged_files += 1;
        if policy.shows(&one.problem) {
            answer.fails |= policy.denies(&one.problem);
            review.unjudged.push(one);
        }
    }
    comparison.pairs.values_mut().for_each(Pair::drop_unknowns);
    review.names_builds =
        comparison.pairs.len() > 1 || comparison.pairs.keys().any(|key| key.cluster.is_some());
    let all_builds = || old.project.builds.iter().chain(&new.project.builds);
    let context: foldhash::HashSet<_> =
        all_builds().filter(|build| build.is_context).map(|build| &build.name).collect();
    let mut is_emptied = !has_idle_services && comparison.new_services().all(ServiceView::is_api_server);
    for mut change in comparison.changes(method).into_iter().filter(|change| !context.contains(&change.build))
    {
        if is_emptied && change.action == Action::Delete && !change.is_route {
            is_emptied = false;
            change.hazards.insert(0, hazards::nothing_left());
        }
        let policy = run.policy_at(&change.build.location);
        change.hazards.retain(|hazard| policy.shows(hazard));
        answer.fails |= !change.converges || change.hazards.iter().any(|hazard| policy.denies(hazard));
        review.changes.push(change);
    }
    if is_applied {
        let deleted =
            review.changes.iter().filter(|change| change.action == Action::Delete && !change.is_route);
        let pruners = Pruners::of(&new.project);
        let members = comparison.pairs.values().flat_map(|pair| &pair.old).map(|member| member.placed);
        let members = members.filter(|old| old.build.deployed.is_some());
        let is_pruned: foldhash::HashMap<_, _> = members
            .filter_map(|old| Some(((&old.build.name, old.service.id()), pruners.prune_service(old)?)))
            .collect();
        let services = deleted.map(|change| {
            (
                format!("Service {}", change.service),
                is_pruned.get(&(&change.build, change.service.clone())).copied(),
            )
        });
        let others = rest
            .removed
            .into_iter()
            .map(|(title, build)| (title, build.and_then(|build| pruners.prune(build))));
        for (title, is_pruned) in others.chain(services).collect::<IndexSet<_>>() {
            match is_pruned {
                None => review.left_behind.push(title),
                Some(false) => review.not_pruned.push(title),
                Some(true) => {}
            }
        }
    }
    answer.output = vec![match format {
        Format::Human => view::human(&review),
        Format::Markdown => view::markdown(&review),
        Format::Json => {
            answer.notes.extend(view::notes_beside_json(&review));
            view::json_lines(&review)
        }
    }];
    run.discard(comparison);
    run.discard((old.project, new.project));
    Ok(answer)
}

/// Also gives whether each side is one cluster, as it is unless both are folders with kustomizations or apps beneath them.
fn two_paths<'a>(run: &Run<'a>, old: &'a Path, new: &'a Path) -> Result<(Side<'a>, Side<'a>, bool), Error> {
    if old == Path::new(STDIN) && new == old {
        return Err(Error("stdin can be only one of two sides".into()));
    }
    let is_repository =
        |path: &Path| run.files.is_folder(path) && own_kustomization(run.files, path).is_none();
    let has_kustomizations = |path: &Path| {
        discover::walk(run.files, path, Listing::TREE)
            .is_ok_and(|paths| paths.iter().any(|path| discover::is_kustomization(path)))
    };
    let Options { environment, old_environment, .. } = &run.options;
    let together = old_environment.is_some()
        || !(is_repository(old)
            && is_repository(new)
            && [old, new].into_iter().any(|path| has_kustomizations(path) || run.has_apps(path)));
    let side = |root: &'a Path, environment: Option<&str>| {
        let choice = if together { Choice::One(environment) } else { Choice::All(environment) };
        let project = project(run, &[root.to_owned()], Paths::OwnKustomization, choice, together)?;
        Ok(Side::new(run, root, project))
    };
    let old = side(old, old_environment.as_deref().or(environment.as_deref()))?;
    if let Some(name) = old_environment
        && old.project.builds.iter().all(|build| build.environment().is_none())
        && !old.project.has_errors()
    {
        return Err(Error(format!(
            "`--old-env {name}`: {} has no spec with environments",
            old.root.display()
        )));
    }
    Ok((old, side(new, environment.as_deref())?, together))
}

fn project(
    run: &Run,
    paths: &[PathBuf],
    reading: Paths,
    choice: Choice,
    together: bool,
) -> Result<Project, Error> {
    run.project(Request {
        reading,
        choice,
        together: Together::if_stated(together),
        ..Request::deployed(paths, None)
    })
}

/// `path` at the revision and now. A side that lacks the path, or the environment, is empty.
fn since<'a>(
    run: &Run<'a>,
    revision: &'a dyn Files,
    path: &'a Path,
    notes: &mut Vec<String>,
) -> Result<(Side<'a>, Side<'a>), Error> {
    let mut earlier = run.over(revision);
    earlier.options.values.retain(|values| {
        let is_there = revision.kind(values).is_ok();
        if !is_there {
            notes.push(format!(
                "note: {} does not exist, so the old side is built without it",
                revision.name(values)
            ));
        }
        is_there
    });
    let choice = Choice::Present(run.options.environment.as_deref());
    let existed = revision.kind(path).is_ok();
    let is_deleted = existed && run.files.kind(path).is_err();
    let mut paths = vec![path.to_owned()];
    let mut new = project(run, if is_deleted { &[] } else { &paths }, Paths::Everything, choice, false)?;
    // A file that gives nothing by itself may change the specs that include it.
    if new.builds.is_empty() && run.files.is_file(path) {
        paths.extend(run.includers(path));
        if paths.len() > 1 {
            new = project(run, &paths, Paths::Everything, choice, false)?;
        }
    }
    paths.retain(|path| revision.kind(path).is_ok());
    let unfetched = || run.files.host().map_or(0, |host| host.missing().len());
    let unfetched_in_new = unfetched();
    let old = project(&earlier, &paths, Paths::Everything, choice, false)?;
    if unfetched() > unfetched_in_new {
        notes.push("note: the old side names a chart or base that is not fetched, so its Services count as new; run `render fetch` with the same `--from`".into());
    }
    let had_it: foldhash::HashSet<&Path> =
        old.builds.iter().filter(|build| build.environment().is_some()).map(Build::path).collect();
    let never_had_it =
        new.inventory.without_environment.drain(..).filter(|(spec, _)| !had_it.contains(spec.as_path()));
    new.diagnostics.extend(never_had_it.map(|(_, lacks)| lacks));
    Ok((Side::new(&earlier, path, old), Side::new(run, path, new)))
}

/// An output that has values of its own on one side is a build on both, or it would seem to come or go.
fn add_builds_of_outputs<'a>(old: &mut Side<'a>, new: &mut Side<'a>) {
    let [in_old, in_new] = [&*old, &*new].map(|side| {
        let built = side.project.inventory.outputs.iter().filter(|output| output.has_own_values(&side.run));
        foldhash::HashSet::from_iter(built.map(|output| side.inside(&output.path)))
    });
    for (side, own, others) in [(old, &in_old, &in_new), (new, &in_new, &in_old)] {
        for position in 0..side.project.inventory.outputs.len() {
            let path = side.inside(&side.project.inventory.outputs[position].path);
            if others.contains(&path) && !own.contains(&path) {
                side.run.add_builds_of_output(&mut side.project, position);
            }
        }
    }
}

/// Takes from OLD what would look like a change, and is none.
fn align(old: &mut Side, new: &Side) {
    let skipped = new.skipped();
    let objects = new.project.builds.iter().filter(|_| !skipped.is_empty()).flat_map(|build| &build.objects);
    let kept: foldhash::HashSet<_> = objects.map(|object| &object.key).collect();
    for position in 0..old.project.builds.len() {
        let inside = old.inside(old.project.builds[position].path());
        let root = old.project.builds[position].root().map(|root| new.path_of(&old.inside(root)));
        let build = &mut old.project.builds[position];
        // OLD's config is asked about NEW's path, or two folders would differ where nothing has changed.
        build.configured_gateways =
            old.run.config.in_cluster(new.run.files, root.as_deref(), &new.path_of(&inside)).gateways();
        // A route in a file that NEW cannot read in full may still be there.
        if build.kind == BuildKind::Loose && skipped.contains(&inside) {
            build.objects.retain(|object| object.manifest().is_none() || kept.contains(&object.key));
        }
    }
}

/// NEW's errors, and those of its warnings that the change brings.
fn without_old_warnings(old: &Side, new: &mut Side) -> Vec<Diagnostic> {
    let diagnostics = std::mem::take(&mut new.project.diagnostics);
    let known = old.run.unsilenced(old.project.diagnostics.clone());
    let are_new = baseline::are_new(
        &Findings { run: &new.run, diagnostics: &diagnostics },
        &new.project.builds,
        &Findings { run: &old.run, diagnostics: &known },
    );
    let kept = diagnostics.into_iter().zip(are_new).filter(|(one, is_new)| *is_new || one.is_error());
    kept.map(|(one, _)| one).collect()
}

/// A value may come or go with the change. It is a slip only if no spec on either side declares it.
fn drop_values_that_one_side_declares(old: &mut Project, new: &mut Project) {
    let undeclared = |project: &Project| -> Option<foldhash::HashSet<String>> {
        if project.inventory.specs.is_empty() {
            return None;
        }
        let found = project.diagnostics.iter().filter(|one| *one.problem.rule == UNDECLARED_VALUE);
        Some(found.map(|one| one.problem.message.clone()).collect())
    };
    let (in_old, in_new) = (undeclared(old), undeclared(new));
    let is_slip =
        |one: &Diagnostic| in_old.as_ref().is_none_or(|messages| messages.contains(&one.problem.message));
    new.diagnostics.retain(|one| *one.problem.rule != UNDECLARED_VALUE || is_slip(one));
    old.diagnostics.retain(|one| *one.problem.rule != UNDECLARED_VALUE || in_new.is_none());
}

/// OLD is past mending, so of its errors only those count that hide what it says.
fn errors_that_hide_old(old: &mut Project) -> Vec<Diagnostic> {
    let specs: foldhash::HashSet<_> =
        old.builds.iter().filter(|build| build.kind == BuildKind::Spec).map(|build| &build.name).collect();
    let hides = |one: &Diagnostic| {
        let (context, rule) = (one.context(), one.problem.rule);
        let is_from_spec = context.builds.iter().any(|build| specs.contains(build));
        context.field.is_none() || *rule == WRONG_TYPE || is_from_spec
    };
    std::mem::take(&mut old.diagnostics).into_iter().filter(|one| one.is_error() && hides(one)).collect()
}
