//! `render SPEC…`: prints the Services, or works out the files to write.

use std::path::{Path, PathBuf};

use super::{Answer, generator};
use crate::project::generated::{Change, Changes, Destination, Generated};
use crate::project::manifest::is_plainly_a_spec;
use crate::project::output::Format;
use crate::project::output::tree_traps::KUSTOMIZE_CHANGES_TREE;
use crate::project::{Error, Project, Run};
use crate::text::files::STDIN;
use crate::text::{Severity, count};

/// With no path, a spec is expected on stdin.
fn or_stdin(specs: &[PathBuf]) -> Vec<PathBuf> {
    if specs.is_empty() { vec![STDIN.into()] } else { specs.to_vec() }
}

fn require_a_spec(run: &Run, specs: &[PathBuf], project: &Project) -> Result<(), Error> {
    let mut sources = project.diagnostics.iter().map(|diagnostic| run.sources.of(diagnostic.span));
    match specs.first() {
        _ if !project.inventory.specs.is_empty() => Ok(()),
        None if sources.all(|source| source.text.is_empty()) => {
            Err(Error("no spec is given; try `render SPEC`, or `render --help`".into()))
        }
        Some(first) if project.diagnostics.is_empty() => {
            let skipped = project.inventory.skipped.first();
            let hint = skipped.map_or(String::new(), |file| {
                format!("; skipped {} ({})", file.path.display(), file.reason.noun())
            });
            Err(Error(format!(
                "{} holds no spec: no `spec.yaml`, `*.render.yaml` or `kind: ServiceSet`{hint}",
                first.display()
            )))
        }
        _ => Ok(()),
    }
}

pub fn print(run: &Run, specs: &[PathBuf], format: Format) -> Result<Answer, Error> {
    let mut project = run.render(&or_stdin(specs), format.keep())?;
    require_a_spec(run, specs, &project)?;
    let answer = Answer::of(run, std::mem::take(&mut project.diagnostics)).noting_gaps(run, &project);
    let answer = answer.or_print(|| {
        let pieces = format.pieces(&mut project);
        match &project.inventory.resource_list {
            Some(request) => vec![generator::answer(request, pieces.concat())],
            None => pieces,
        }
    });
    run.discard(project);
    Ok(answer)
}

/// Specs that are rendered for a destination, and not yet compared with what it holds.
pub struct Rendered {
    generated: Generated,
    answer: Answer,
}

/// Gives the answer instead if the specs are refused.
pub fn for_destination(
    run: &Run,
    specs: &[PathBuf],
    destination: &Destination,
) -> Result<Result<Rendered, Answer>, Error> {
    refuse_to_overwrite_input(run, specs, [destination.path()].into_iter())?;
    let mut generated = run.generate(&or_stdin(specs), destination)?;
    require_a_spec(run, specs, &generated.project)?;
    let mut traps = run.kustomize_traps(&generated);
    traps.iter_mut().for_each(|trap| trap.problem.severity = Severity::Error);
    let mut diagnostics = std::mem::take(&mut generated.project.diagnostics);
    diagnostics.retain(|found| *found.problem.rule != KUSTOMIZE_CHANGES_TREE);
    let answer = Answer::of(run, [diagnostics, traps].concat());
    let answer = answer.noting_gaps(run, &generated.project);
    Ok(if answer.fails { Err(answer) } else { Ok(Rendered { generated, answer }) })
}

impl Rendered {
    /// `--check`.
    pub fn compare(self, run: &Run, force: bool) -> Result<Answer, Error> {
        let Rendered { generated, mut answer } = self;
        let changes = run.changes(&generated, force)?;
        answer.output = changes.list.iter().map(Change::difference).collect();
        answer.notes.extend(left_alone(&changes));
        answer.notes.extend(upgrades(
            &changes,
            &generated,
            ["the next write turns off", "the next write gives"],
        ));
        answer.fails = !changes.list.is_empty();
        if answer.fails {
            let path = generated.destination.path().display();
            answer.notes.push(format!("error: {path} is stale; run the same command without `--check`"));
        }
        run.discard(generated);
        Ok(answer)
    }

    /// The changes to make, and what to say once they are made.
    pub fn changes(self, run: &Run, force: bool) -> Result<(Vec<Change>, Answer), Error> {
        let Rendered { generated, mut answer } = self;
        let changes = run.changes(&generated, force)?;
        let existing = changes.list.iter().filter(|change| change.old.is_some());
        let inventory = &generated.project.inventory;
        refuse_to_overwrite_input(
            run,
            &Vec::from_iter(inventory.spec_files.iter().chain(inventory.included_files.keys()).cloned()),
            existing.map(|change| change.path.as_path()),
        )?;
        // Standard input has no path to compare, so any spec may be the file that fed it.
        if inventory.spec_files.iter().any(|path| path == Path::new(STDIN))
            && let Some(spec) =
                changes.list.iter().find(|change| change.old.as_deref().is_some_and(is_plainly_a_spec))
        {
            return Err(Error::io(
                "overwrite",
                &spec.path,
                "it is a spec, and may be the one on standard input",
            ));
        }
        if !force {
            refuse_foreign(&changes.list)?;
        }
        let deleted = changes.list.iter().filter(|change| change.new.is_none());
        answer.notes.extend(deleted.map(|change| format!("note: deleted {}", change.path.display())));
        answer.notes.extend(left_alone(&changes));
        answer.notes.extend(upgrades(&changes, &generated, ["turned off", "gave"]));
        run.discard(generated);
        Ok((changes.list.into_iter().chain(changes.checksums).chain(changes.upgrades).collect(), answer))
    }
}

/// Tells of every file that `--force` would touch, so that nobody adds it for the sake of the first alone.
fn refuse_foreign(changes: &[Change]) -> Result<(), Error> {
    let mut foreign = changes.iter().filter_map(|change| Some((change, change.foreign.as_ref()?)));
    let Some((first, reason)) = foreign.next() else { return Ok(()) };
    let others = match foreign.count() {
        0 => String::new(),
        more => format!(" (and {} in the way)", count(more, "more file")),
    };
    let action = if first.new.is_some() { "overwrite" } else { "delete" };
    let help = "`--check` shows what would change, and `--force` changes it";
    Err(Error::io(action, &first.path, format!("{reason}{others}; {help}")))
}

/// What becomes of files in the form without a checksum. `verbs` are for the node ports and for the routes.
fn upgrades(
    changes: &Changes,
    generated: &Generated,
    verbs: [&str; 2],
) -> impl Iterator<Item = String> + use<> {
    let closed = |text: &Option<String>| {
        text.as_ref().map_or(0, |text| text.matches("allocateLoadBalancerNodePorts").count())
    };
    let closes_ports = changes.upgrades.iter().any(|change| closed(&change.new) != closed(&change.old));
    let claims = generated.project.builds.iter().flat_map(|build| build.claims.iter().flatten());
    let mut routes = claims.filter_map(|claim| claim.companions()).flat_map(|companions| &companions.routes);
    let may_mend_routes = !changes.upgrades.is_empty() && (!closes_ports || routes.next().is_some());
    let of_ports = closes_ports.then(|| {
        format!(
            "note: {} the node ports of private and filtered load balancers; \
             a live Service keeps those that it has (see `render explain node-ports-kept`)",
            verbs[0]
        )
    });
    let of_routes = may_mend_routes.then(|| {
        format!("note: {} the routes the form that their controllers need; read the difference", verbs[1])
    });
    of_ports.into_iter().chain(of_routes)
}

fn left_alone(changes: &Changes) -> impl Iterator<Item = String> {
    changes.strays.iter().map(|stray| {
        let path = if stray.is_overlay { stray.path.parent().unwrap_or(&stray.path) } else { &stray.path };
        format!("note: left {} alone: {}", path.display(), stray.reason())
    })
}

/// Not even `--force` lets output take the place of what it is made from.
fn refuse_to_overwrite_input<'p>(
    run: &Run,
    specs: &[PathBuf],
    mut targets: impl Iterator<Item = &'p Path>,
) -> Result<(), Error> {
    let inputs = specs.iter().chain(&run.options.values).chain(&run.options.against);
    let inputs: foldhash::HashSet<PathBuf> =
        inputs.filter(|input| run.files.is_file(input)).map(|input| run.files.resolve(input)).collect();
    match targets.find(|target| inputs.contains(&run.files.resolve(target))) {
        Some(target) => Err(Error::io("overwrite", target, "it is an input")),
        None => Ok(()),
    }
}
