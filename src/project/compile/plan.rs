//! What to compile: a spec, in the environments that a run chooses.

use crate::spec::Spec;
use crate::text::yaml::Entry;

/// On a spec that kustomize runs as a generator: the environment, since not every kustomize passes arguments.
pub const ENVIRONMENT_ANNOTATION: &str = "render.dev/env";

/// A spec that has no `environments` is compiled once under each of these.
#[derive(Clone, Copy)]
pub enum Choice<'a> {
    /// The named environment. With no name, a spec must have none.
    One(Option<&'a str>),
    /// The named environment. With no name, all of them.
    All(Option<&'a str>),
    /// Like `All`, but a spec that lacks the named environment gives nothing.
    Present(Option<&'a str>),
}

pub struct Plan<'s> {
    /// The position of the spec's file.
    pub file: usize,
    pub spec: &'s Spec,
    /// `[None]` for a spec that has none.
    pub environments: Vec<Option<&'s Entry>>,
}
