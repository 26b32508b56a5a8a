//! Finds what the API server would refuse in routes, policies and monitors. Only `check` asks: the other commands
//! can do their work beside such an object.

use super::Build;
use super::manifest::skip_reason;
use crate::kube::schema::{self, MISSING_FIELD};
use crate::kube::{Field, Version};
use crate::parallel;
use crate::text::Diagnostic;
use crate::text::yaml::Node;

fn in_object(root: &Node, version: Version, is_final: bool) -> Vec<Diagnostic> {
    let found = schema::check(root, version, is_final);
    if found.is_empty() || is_final || skip_reason(root).is_none() { found } else { Vec::new() }
}

/// In the objects of one file.
pub fn in_objects(roots: &[Node], version: Version, is_final: bool) -> Vec<Diagnostic> {
    parallel::each(roots, |root| in_object(root, version, is_final)).into_iter().flatten().collect()
}

/// In the objects that kustomizations give, apart from those that something unevaluated may have changed.
pub fn in_kustomizations(builds: &[Build]) -> Vec<Diagnostic> {
    let in_build = |build: &Build| {
        let objects = build.evaluation.iter().flat_map(|evaluation| &evaluation.others);
        let certain = objects.filter(|object| object.doubt.is_none());
        let found = certain.flat_map(|object| in_object(&object.root, build.cluster.version, false));
        Vec::from_iter(found.map(|diagnostic| diagnostic.in_build(&build.name)))
    };
    parallel::each(builds, in_build).into_iter().flatten().collect()
}

/// Whether a patch could have this error. It replaces a list whole, so it may lack only the fields at the top.
pub fn fits_a_patch(error: &Diagnostic) -> bool {
    let is_at_top = |field: &Field| field.steps.len() <= 2;
    *error.problem.rule == MISSING_FIELD && error.context().field.as_ref().is_some_and(is_at_top)
}
