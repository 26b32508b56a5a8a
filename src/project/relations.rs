//! Runs the rules that hold a Service against the other objects around it.

use super::{Build, BuildKind};
use crate::rules::links::Links;
use crate::rules::nearby::Member;
use crate::rules::related;
use crate::text::Diagnostic;
use crate::text::placeholder::is_placeholder;

/// Which objects of `builds` refer to which of their Services.
pub fn links(builds: &[Build]) -> Links<'_> {
    Links::new(&members(builds))
}

/// The builds as the rules between objects see them.
pub fn members(builds: &[Build]) -> Vec<Member<'_>> {
    let members = builds.iter().enumerate().map(|(position, build)| Member {
        position,
        objects: &build.objects,
        site: &build.site,
        environment: build.environment(),
        is_whole: build.kind == BuildKind::Kustomization,
        is_complete: build.evaluation.as_ref().is_none_or(|evaluation| !evaluation.may_hide_objects),
        is_spec: build.kind == BuildKind::Spec,
    });
    members.collect()
}

pub fn check(builds: &[Build]) -> Vec<Diagnostic> {
    if !builds.iter().any(|build| build.objects.has_related()) {
        return Vec::new();
    }
    let diagnostics = related::check(&members(builds), is_placeholder);
    diagnostics.into_iter().map(|found| found.diagnostic.in_build(&builds[found.build].name)).collect()
}
