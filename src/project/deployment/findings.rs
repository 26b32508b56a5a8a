//! What a build's place in a declared cluster does to its findings.

use foldhash::{HashMap, HashSet};

use crate::project::{Project, Run};
use crate::text::{Diagnostic, Span, quoted};

/// Sets aside the findings that lie only in builds which are there as context, and shows where a variable is defined.
pub fn adjust(run: &Run, project: &mut Project) {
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
