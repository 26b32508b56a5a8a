//! `render trace`: where a request goes.

mod view;

use std::path::PathBuf;

use indexmap::IndexSet;

use super::Answer;
use crate::deploy::build::Build;
use crate::deploy::clusters::{self, Cluster};
use crate::graph::rules;
use crate::graph::trace::{Call, Tracer};
use crate::project::{Error, Project, Request, Run, Together};
use crate::text::{Diagnostic, did_you_mean, quoted};

pub struct Question<'q> {
    pub call: Call,
    pub paths: &'q [PathBuf],
    pub via: Option<&'q str>,
    pub client: Option<&'q str>,
    pub cluster: Option<&'q str>,
    pub format: Format,
}

#[derive(Clone, Copy)]
pub enum Format {
    Human { color: bool },
    Json,
}

pub fn run(run: &Run, question: &Question) -> Result<Answer, Error> {
    let request = Request::deployed(question.paths, run.options.environment.as_deref());
    let project = run.project(Request { together: Together::UnlessRivals, ..request })?;
    let answer = answer(run, question, &project)?.noting_gaps(run, &project);
    run.discard(project);
    Ok(answer)
}

fn answer(run: &Run, question: &Question, project: &Project) -> Result<Answer, Error> {
    // Warnings are for `check`. Those that bear on the request are shown where it stops.
    let errors =
        |all: &[Diagnostic]| Answer::of(run, all.iter().filter(|one| one.is_error()).cloned().collect());
    let refusal = errors(&project.diagnostics);
    if refusal.fails {
        return Ok(refusal);
    }
    let (graph, clusters) =
        match project.graph().and_then(|graph| Ok((graph, clusters::all(&project.builds)?))) {
            Ok(both) => both,
            Err(too_large) => return Ok(errors(&[too_large])),
        };
    let findings = run.unsilenced(rules::check(&graph));
    if findings.iter().any(Diagnostic::is_error) {
        return Ok(errors(&findings));
    }
    let clusters = if question.cluster.is_some() { clusters } else { in_use(clusters, project) };
    let clusters = narrowed(clusters, run.options.environment.as_deref(), question.cluster)?;
    let sources = run.sources.all();
    let texts = sources.iter().map(|source| source.text.as_str());
    let tracer = Tracer::new(&graph, &question.call, question.via, &findings, texts);
    let traces = match question.client {
        Some(client) => tracer.follow_client(&clusters, client),
        None => tracer.follow_outsider(&clusters),
    };
    let traces = traces.map_err(Error)?;
    if let Err(too_large) = graph.within_limits() {
        return Ok(errors(&[too_large]));
    }
    let output = match question.format {
        Format::Json => {
            let declared = |position: &Option<usize>| {
                let only = (clusters.len() == 1).then_some(0);
                clusters[position.or(only)?].builds[0].name.cluster.as_deref()
            };
            traces
                .iter()
                .map(|(position, trace)| view::json(declared(position), trace, &run.sources))
                .collect()
        }
        Format::Human { color } => {
            let name = |position: &Option<usize>| {
                position.filter(|_| clusters.len() > 1).map(|at| name_of(&clusters[at]))
            };
            let named = traces.iter().map(|(position, trace)| (name(position), trace));
            view::human(named, &run.sources, color)
        }
    };
    Ok(Answer { fails: !traces.iter().any(|(_, trace)| trace.is_answered()), ..Answer::printing(output) })
}

/// A guess goes by its stage or environment, or else by its first build.
fn name_of(cluster: &Cluster) -> String {
    let name = &cluster.builds[0].name;
    name.cluster.as_deref().or(cluster.label).map_or_else(|| name.to_string(), str::to_owned)
}

/// Where the paths hold something that is deployed, no request goes to what is not.
fn in_use<'b>(mut clusters: Vec<Cluster<'b>>, project: &Project) -> Vec<Cluster<'b>> {
    let has_deployed = project.asked_builds().any(|build| build.deployed.is_some());
    let counts = |build: &&Build| !build.is_context && (!has_deployed || !build.is_undeployed);
    clusters.retain(|cluster| cluster.builds.iter().any(counts));
    clusters
}

fn narrowed<'b>(
    mut clusters: Vec<Cluster<'b>>,
    environment: Option<&str>,
    name: Option<&str>,
) -> Result<Vec<Cluster<'b>>, Error> {
    let is_for = |cluster: &Cluster, word: &str| {
        cluster.label.is_some_and(|label| label.split(':').any(|own| own == word))
    };
    if let Some(environment) = environment.filter(|word| clusters.iter().any(|cluster| is_for(cluster, word)))
    {
        clusters.retain(|cluster| cluster.label.is_none() || is_for(cluster, environment));
    }
    let Some(name) = name else { return Ok(clusters) };
    let names = IndexSet::<String>::from_iter(clusters.iter().map(name_of));
    let has_build =
        |cluster: &Cluster| cluster.builds.iter().any(|build| build.name.path == name.trim_end_matches('/'));
    let is_declared = |cluster: &Cluster| cluster.builds[0].name.cluster.as_deref() == Some(name);
    if clusters.iter().any(is_declared) {
        clusters.retain(is_declared);
    }
    clusters.retain(|cluster| name_of(cluster) == name || is_for(cluster, name) || has_build(cluster));
    if clusters.is_empty() {
        let help = did_you_mean(name, names.iter().map(String::as_str));
        return Err(Error(format!("the inputs have no cluster {}; {help}", quoted(name))));
    }
    Ok(clusters)
}
