//! What a command says of its inputs.

use std::path::PathBuf;

use super::compile::Choice;
use crate::deploy::clusters::Together;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub paths: &'a [PathBuf],
    pub reading: Paths,
    pub choice: Choice<'a>,
    pub together: Together,
    pub generated: GeneratedFiles,
    /// The files are being worked on: one that is named outright may be a patch or a template, and a route that does
    /// not parse is a mistake to report. Otherwise a named file is deployed as it is written.
    pub are_drafts: bool,
}

/// How paths are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Paths {
    /// A folder is its own kustomization, every top beneath it, its specs, and the files that none of those uses.
    Everything,
    /// A folder that has a kustomization is that one alone.
    OwnKustomization,
    /// Files that have changed: the builds that use them, and the loose ones with their neighbours.
    Changed,
}

/// What speaks for the objects of a spec: the spec, or the files that were generated from it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GeneratedFiles {
    /// The spec, in all its environments. The files are held against it.
    Verified,
    /// The spec, if it is among the inputs.
    LeftToSpecs,
    /// The files. Specs are passed over.
    AsWritten,
}

impl<'a> Request<'a> {
    /// All that is below `paths`, as it is deployed, in one environment or else in all.
    pub fn deployed(paths: &'a [PathBuf], environment: Option<&'a str>) -> Self {
        Self {
            paths,
            reading: Paths::Everything,
            choice: Choice::All(environment),
            together: Together::IfShown,
            generated: GeneratedFiles::LeftToSpecs,
            are_drafts: false,
        }
    }

    /// The same, as its authors have left it.
    pub fn drafts(paths: &'a [PathBuf], environment: Option<&'a str>) -> Self {
        Self { generated: GeneratedFiles::Verified, are_drafts: true, ..Self::deployed(paths, environment) }
    }
}
