//! `check --changed`: what only the rest of the repository can tell of the changed files.
//!
//! The builds that use those files are quick to make, and most often say all. The whole repository is checked only
//! where another build may add a finding or take one away.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use crate::deploy::clusters::Declared;
use crate::deploy::object::Object;
use crate::kube::kinds::{self, ViaKind};
use crate::project::{Build, Error, Paths, Project, Request, Run, Together};
use crate::text::{Diagnostic, Span};

/// `found` are the findings of `near`, which is what `request` gave.
pub fn complete(
    run: &Run,
    request: Request,
    near: &Project,
    mut found: Vec<Diagnostic>,
) -> Result<Vec<Diagnostic>, Error> {
    let (files, inventory) = (run.files, &near.inventory);
    // A declared cluster has been checked whole.
    let guessed = near.builds.iter().filter(|build| build.deployed.is_none());
    let own =
        Vec::from_iter(guessed.filter(|build| !inventory.neighbours.contains(&files.name(build.path()))));
    let is_together = own.iter().any(|build| build.membership.sure_group.is_some());
    let is_declared = |build: &&Build| {
        request.together == Together::Always
            || matches!(run.config.at(files, build.path()).together, Declared::With(_))
    };
    let is_relation = |one: &Diagnostic| {
        inventory.relation_rules.contains(&one.problem.rule) && one.context().clusters().is_empty()
    };
    let looks_around =
        own.iter().any(|build| !build.is_kustomization() || build.objects.iter().any(crosses_builds));
    let root = match request.paths.first().and_then(|path| files.git_root(path)) {
        Some(root) if is_together || looks_around || found.iter().any(is_relation) => run.relative(&root),
        // Outside git the working folder may be the whole disk.
        None if own.iter().any(is_declared) => ".".into(),
        _ => return Ok(found),
    };
    // A walk knows a spec only by its name.
    let specs = inventory.spec_files.iter().filter(|path| !crate::project::discover::is_named_as_spec(path));
    let paths = Vec::from_iter(specs.cloned().chain([root]));
    let mut whole = run.check(Request { paths: &paths, reading: Paths::Everything, ..request })?;

    let file_of = |span: Span| files.resolve(Path::new(&run.sources.of(span).name));
    let build_of =
        |one: &Diagnostic| one.context().builds.first().map(|build| files.resolve(&build.location));
    let places =
        |builds: &[&Build]| HashSet::from_iter(builds.iter().map(|build| files.resolve(build.path())));
    let (own_builds, all_builds) = (places(&own), places(&Vec::from_iter(&whole.builds)));
    found.retain(|one| !is_relation(one) || !build_of(one).is_some_and(|build| all_builds.contains(&build)));

    let changed: HashSet<PathBuf> = request.paths.iter().map(|path| files.resolve(path)).collect();
    let evaluations = own.iter().filter(|_| is_together).filter_map(|build| build.evaluation.as_deref());
    let used: HashSet<PathBuf> = evaluations
        .flat_map(|evaluation| &evaluation.inputs)
        .map(|input| files.resolve(&input.path))
        .collect();
    let is_own = |one: &Diagnostic| {
        let other = one.other.as_ref().map(|(span, _)| file_of(*span));
        changed.contains(&file_of(one.span))
            || build_of(one).is_some_and(|build| own_builds.contains(&build))
            || other.is_some_and(|file| [&changed, &own_builds, &used].iter().any(|own| own.contains(&file)))
    };
    let key = |one: &Diagnostic| {
        let environment = one.context().builds.first().and_then(|build| build.environment.clone());
        (
            one.problem.rule.code,
            file_of(one.span),
            run.sources.place(one.span).range,
            build_of(one),
            environment,
        )
    };
    let known: HashSet<_> = found.iter().map(key).collect();
    let further = std::mem::take(&mut whole.diagnostics).into_iter();
    found.extend(further.filter(|one| is_own(one) && !known.contains(&key(one))));
    run.discard(whole);
    Ok(found)
}

/// Whether it takes part in attaching routes to gateways, which one kustomization often deploys for all the others.
fn crosses_builds(object: &Object) -> bool {
    let is_on_gateway =
        |kind| matches!(kind, ViaKind::Gateway | ViaKind::ListenerSet | ViaKind::IstioGateway);
    object.route().is_some_and(|route| route.parents.iter().any(|parent| is_on_gateway(parent.via.kind)))
        || object.manifest().is_some_and(|manifest| !manifest.listeners.is_empty())
        || object.is(&kinds::NAMESPACE)
        || object.is(&kinds::REFERENCE_GRANT)
}
