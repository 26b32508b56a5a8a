//! Runs `render import`.

use std::path::PathBuf;

use indexmap::IndexMap;

use super::{Input, companions, import};
use crate::commands::Answer;
use crate::project::{Error, GeneratedFiles, Paths, Project, Request, Run, Together};
use crate::rules::service::ServiceObject;
use crate::text::Diagnostic;

/// Either `paths` is empty, or `environments`: each a name and one of its paths.
pub fn run(run: &Run, paths: &[PathBuf], environments: &[(String, PathBuf)]) -> Result<Answer, Error> {
    let mut by_environment = IndexMap::<Option<&str>, Vec<PathBuf>>::new();
    for (name, path) in paths
        .iter()
        .map(|path| (None, path))
        .chain(environments.iter().map(|(name, path)| (Some(name.as_str()), path)))
    {
        by_environment.entry(name).or_default().push(path.clone());
    }
    let mut projects: Vec<Project> =
        by_environment.values().map(|paths| read(run, paths)).collect::<Result<_, _>>()?;
    let diagnostics =
        Vec::from_iter(projects.iter_mut().flat_map(|project| std::mem::take(&mut project.diagnostics)));
    let mut uncertain = Vec::new();
    let inputs = Vec::from_iter(
        by_environment.keys().zip(&projects).map(|(&name, project)| input(name, project, &mut uncertain)),
    );
    let empty = inputs.iter().position(|input| input.services.is_empty());
    let mut answer = match empty {
        Some(index) if !diagnostics.iter().any(Diagnostic::is_error) => Answer::refusal(format!(
            "{} holds no Service manifest to import",
            by_environment[index][0].display()
        )),
        _ => answer(run, &inputs, diagnostics),
    };
    answer.notes.splice(..0, uncertain.iter().map(|sentence| format!("note: {sentence}")));
    Ok(projects.iter().rev().fold(answer, |answer, project| answer.noting_gaps(run, project)))
}

fn read(run: &Run, paths: &[PathBuf]) -> Result<Project, Error> {
    run.project(Request {
        reading: Paths::OwnKustomization,
        generated: GeneratedFiles::AsWritten,
        together: Together::Always,
        ..Request::deployed(paths, None)
    })
}

/// Adds a sentence to `uncertain` for each object that is not known in full.
fn input<'p>(environment: Option<&'p str>, project: &'p Project, uncertain: &mut Vec<String>) -> Input<'p> {
    const REASON: &str = "a part of its build that cannot be evaluated may change it";
    let mut input = Input { environment, services: project.services().collect(), ..Input::default() };
    for build in &project.builds {
        let services = build.objects.iter().filter(|object| object.service().is_some());
        input.renamed.extend(services.filter(|object| !object.origin.former.is_empty()));
        for own in &build.objects {
            let Some(object) = own.manifest().filter(|object| companions::is_candidate(object)) else {
                continue;
            };
            if own.origin.is_uncertain {
                uncertain.push(companions::sentence(object, environment, REASON));
            } else {
                input.others.push(object);
            }
        }
        for id in build.evaluation.iter().flat_map(|evaluation| &evaluation.unjudged_services) {
            uncertain.push(format!("left Service {id} alone in {}: {REASON}", build.name));
        }
    }
    input
}

/// The spec for Services that have these diagnostics so far.
pub fn as_spec(run: &Run, services: &[&ServiceObject], diagnostics: Vec<Diagnostic>) -> Answer {
    answer(run, &[Input { services: services.to_vec(), ..Input::default() }], diagnostics)
}

fn answer(run: &Run, inputs: &[Input], mut diagnostics: Vec<Diagnostic>) -> Answer {
    if !diagnostics.iter().any(Diagnostic::is_error) {
        match import(inputs, &run.options.cluster) {
            Ok(imported) => {
                let mut answer = Answer::of(run, diagnostics).or_print(|| vec![imported.spec]);
                answer.notes.splice(..0, imported.notes.iter().map(|sentence| format!("note: {sentence}")));
                return answer;
            }
            Err(lost) => diagnostics.extend(lost),
        }
    }
    Answer::of(run, diagnostics)
}
