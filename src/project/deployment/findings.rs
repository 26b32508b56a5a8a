//! What a build's place in a declared cluster does to its findings.

use std::path::Path;

use foldhash::{HashMap, HashSet};

use crate::deploy::app::{Gap, Tool};
use crate::kustomize::KUSTOMIZE_REFUSES;
use crate::project::{Project, Run};
use crate::rules::OF_CLIENT_SIDE_APPLY;
use crate::text::{Diagnostic, Span, quoted};

/// Drops the findings that the way of deploying makes untrue, sets aside those that lie only in builds which are there as
/// context, and shows where a variable is defined.
pub fn adjust(run: &Run, project: &mut Project) {
    drop_refusals_under_plugins(project);
    let deployed = || project.builds.iter().filter(|build| build.deployed.is_some());
    let by_name: HashMap<_, _> = deployed().map(|build| (&build.name, build)).collect();
    if by_name.is_empty() {
        return;
    }
    let evaluations = deployed().filter(|build| !build.is_context).flat_map(|build| &build.evaluation);
    let asked: HashSet<Span> =
        evaluations.flat_map(|evaluation| &evaluation.inputs).map(|input| input.source.whole()).collect();
    for mut one in std::mem::take(&mut project.diagnostics) {
        let build = one.context().builds.first().and_then(|name| by_name.get(name)).copied();
        // Flux always applies server-side.
        let tool = build.and_then(|build| Some(build.deployed.as_ref()?.app.as_ref()?.id.tool));
        if tool == Some(Tool::Flux) && OF_CLIENT_SIDE_APPLY.contains(&one.problem.rule) {
            continue;
        }
        let is_beside_asked =
            |(span, _): &(Span, _)| asked.contains(&run.sources.place(*span).source.whole());
        let is_asked =
            build.is_none_or(|build| !build.is_context) || one.other.as_ref().is_some_and(is_beside_asked);
        if let Some((name, span)) =
            build.and_then(|build| build.deployed.as_ref()?.substituted.get(&one.span))
        {
            show_variable(run, &mut one, name, *span);
        }
        if is_asked { &mut project.diagnostics } else { &mut project.inventory.findings_in_context }
            .push(one);
    }
}

/// A plugin may write or change files before it runs kustomize, so a folder need not build as it is.
fn drop_refusals_under_plugins(project: &mut Project) {
    let unseen = project.inventory.deployment.clusters.iter().flat_map(|cluster| &cluster.unseen);
    let of_plugins = unseen.filter(|unseen| matches!(unseen.gap, Gap::Plugin(_)));
    let folders: HashSet<&Path> = of_plugins.filter_map(|unseen| unseen.path.as_deref()).collect();
    project.diagnostics.retain(|one| {
        let is_under_plugin = one
            .context()
            .builds
            .first()
            .is_some_and(|build| build.cluster.is_none() && folders.contains(build.location.as_path()));
        !is_under_plugin || *one.problem.rule != KUSTOMIZE_REFUSES
    });
}

fn show_variable(run: &Run, finding: &mut Diagnostic, name: &str, defined_at: Span) {
    // The text to mend may be the variable's, which other objects use too.
    finding.problem.remedy = None;
    if finding.other.is_some() {
        let place = run.sources.place(defined_at);
        finding.problem.help +=
            &format!("; {} is set at {}:{}", quoted(name), place.source.name, place.position().0);
    } else {
        finding.other = Some((defined_at, format!("{} is set here", quoted(name))));
    }
}
