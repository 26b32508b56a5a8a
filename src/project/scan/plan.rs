//! Which environments of which specs a run compiles.

use foldhash::HashSet;
use indexmap::IndexSet;

use super::File;
use crate::project::Inventory;
use crate::project::compile::{Choice, ENVIRONMENT_ANNOTATION, Plan};
use crate::spec::Spec;
use crate::text::Diagnostic;

/// The specs of one file go to the same clusters, so they must have the same environments. With `as_one`, that
/// holds for the specs of all files.
pub fn plan<'s>(
    files: &'s [File],
    choice: Choice,
    as_one: bool,
    inventory: &mut Inventory,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Plan<'s>> {
    let mut plans = Vec::new();
    for (position, file) in files.iter().enumerate() {
        for spec in &file.specs {
            diagnostics.extend(spec.diagnostics.iter().cloned());
            let (Choice::One(chosen) | Choice::All(chosen) | Choice::Present(chosen)) = choice;
            let chosen = if file.is_resource_list {
                chosen.or(spec.annotation(ENVIRONMENT_ANNOTATION))
            } else {
                chosen
            };
            match (spec.covered(chosen), choice) {
                _ if !spec.is_readable => {}
                (Ok(_), Choice::One(_)) if chosen.is_none() && spec.has_environments() => {
                    diagnostics.push(spec.choice_needed())
                }
                (Ok(environments), _) => plans.push(Plan { file: position, spec, environments }),
                (Err(lacks), Choice::Present(_)) => {
                    inventory.without_environment.push((file.path.clone(), *lacks))
                }
                (Err(lacks), _) => diagnostics.push(*lacks),
            }
        }
    }
    let has_environments = || files.iter().flat_map(|file| &file.specs).any(Spec::has_environments);
    if as_one
        && let (Choice::One(Some(chosen)), Some(first)) = (choice, plans.first())
        && !has_environments()
    {
        diagnostics.push(first.spec.choice_impossible(chosen));
    }
    for group in plans.chunk_by(|a, b| as_one || a.file == b.file).filter(|group| group.len() > 1) {
        diagnostics.extend(missing_environments(group));
    }
    plans
}

/// For each spec, the first environment that another has and it lacks.
fn missing_environments<'p>(group: &'p [Plan]) -> impl Iterator<Item = Diagnostic> {
    let names = |plan: &'p Plan| plan.environments.iter().flatten().map(|entry| entry.key.as_str());
    let all: IndexSet<&str> = group.iter().flat_map(names).collect();
    group.iter().filter_map(move |plan| {
        let own: HashSet<&str> = names(plan).collect();
        let missing = all.iter().find(|name| !own.contains(*name))?;
        plan.spec.covered(Some(missing)).err().map(|lacks| *lacks)
    })
}
