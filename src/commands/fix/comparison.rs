//! What a draft makes worse: a new finding, a wider reach, a lost protection, or a change whose effect cannot be known.

use std::sync::Arc;

use foldhash::HashSet;

use super::harm::Harm;
use super::survey::Survey;
use super::{protections, widening};
use crate::project::{Build, manifest};
use crate::text::diagnostic::BuildName;
use crate::text::{Diagnostic, Span};

pub fn between(before: &Survey, after: &Survey) -> Vec<Harm> {
    // The wider reach comes first, since it is the weightier reason to give.
    let mut harms = to_reach(before, after);
    harms.extend(after.findings_since(before).into_iter().map(new_finding));
    harms
}

pub fn to_reach(before: &Survey, after: &Survey) -> Vec<Harm> {
    let mut harms = widening::between(before, after);
    harms.extend(protections::between(before, after));
    let known: HashSet<(&BuildName, String)> = before
        .project
        .builds
        .iter()
        .flat_map(|build| unjudged(build).map(|(what, _)| (&*build.name, what)))
        .collect();
    for build in &after.project.builds {
        let new = unjudged(build).filter(|(what, _)| !known.contains(&(&*build.name, what.clone())));
        harms.extend(new.map(|(_, place)| Harm {
            reason: format!("its effect on the incomplete build {} cannot be known", build.name),
            build: Some(Arc::clone(&build.name)),
            places: vec![place],
        }));
    }
    harms
}

fn new_finding(finding: &Diagnostic) -> Harm {
    let context = finding.context();
    let other = finding.other.as_ref().map(|(span, _)| *span);
    Harm {
        reason: format!("it would bring `{}`: {}", finding.problem.rule.code, finding.full_message()),
        build: context.builds.first().cloned(),
        places: [Some(finding.span), other, context.object_span].into_iter().flatten().collect(),
    }
}

/// What no rule has seen of a kustomization, as text to compare: its gaps, and the Services that those may change.
fn unjudged(build: &Build) -> impl Iterator<Item = (String, Span)> {
    build.evaluation.iter().flat_map(|evaluation| {
        let gaps = evaluation.gaps.iter().map(|gap| (gap.reason.clone(), gap.span));
        let services = evaluation
            .services
            .iter()
            .filter(|service| service.doubt.is_some() || manifest::skip_reason(&service.root).is_some());
        gaps.chain(services.map(|service| (service.root.to_json().to_string(), service.root.span)))
    })
}
