//! What a build's place in a declared cluster does to its findings.

use foldhash::{HashMap, HashSet};

use crate::project::{Project, Run};
use crate::text::{Diagnostic, Span, quoted};

/// Drops the findings that lie only in builds which are there as context, and shows where a variable is defined.
pub fn adjust(run: &Run, project: &mut Project) {
    let deployed = || project.builds.iter().filter(|build| build.deployed.is_some());
    let by_name: HashMap<_, _> = deployed().map(|build| (&build.name, build)).collect();
    if by_name.is_empty() {
        return;
    }
    let evaluations = deployed().filter(|build| !build.is_context).flat_map(|build| &build.evaluation);
    let asked: HashSet<Span> =
        evaluations.flat_map(|evaluation| &evaluation.inputs).map(|input| input.source.whole()).collect();
    project.diagnostics.retain_mut(|one: &mut Diagnostic| {
        let Some(build) = one.context().builds.first().and_then(|name| by_name.get(name)) else {
            return true;
        };
        if build.is_context {
            return one
                .other
                .as_ref()
                .is_some_and(|(span, _)| asked.contains(&run.sources.of(*span).whole()));
        }
        if let Some((name, span)) = build.deployed.as_ref().and_then(|own| own.substituted.get(&one.span)) {
            // The text to mend may be the variable's, which other objects use too.
            one.problem.remedy = None;
            if one.other.is_some() {
                let place = run.sources.place(*span);
                one.problem.help +=
                    &format!("; {} is set at {}:{}", quoted(name), place.source.name, place.position().0);
            } else {
                one.other = Some((*span, format!("{} is set here", quoted(name))));
            }
        }
        true
    });
}
