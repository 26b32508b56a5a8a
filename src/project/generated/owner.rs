//! Whether this command wrote a file, where it lies and as it is. Only then may it be replaced or deleted.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::checksum::{self, Unproven};
use super::stamp::{Stamp, Unusable};
use super::{Destination, Generated};
use crate::project::output::Format;
use crate::project::{Keep, Run};
use crate::text::files::{FileKind, STDIN, normalized};
use crate::text::quoted;

/// Why a file cannot be shown to be this run's.
#[derive(Clone, Debug)]
pub enum Foreign {
    NoComment,
    Json,
    Damaged,
    Newer,
    FromStdin,
    OtherSpec(PathBuf),
    /// Its spec is gone, and nothing shows that this one is the same in a new place.
    LostSpec(PathBuf),
    /// It was generated for the overlay of this name, and lies in another.
    Copy(String),
    /// It was generated with components that this run's `--only` leaves out.
    MoreComponents,
    /// It was generated with this `-e`, or with none, and this run has another.
    OtherEnvironment(Option<String>),
    /// It is part of a tree and this run writes a single file, or the reverse, or its tree has another root.
    OtherOutput,
    /// This command wrote a file, and nothing shows that this is still that file.
    Unproven(Unproven),
}

impl std::fmt::Display for Foreign {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Foreign::NoComment => write!(out, "it does not start with render's comment"),
            Foreign::Json => write!(out, "JSON has no comment to show that render wrote it"),
            Foreign::Damaged => write!(out, "its first comment is damaged"),
            Foreign::Newer => write!(out, "a newer render wrote it"),
            Foreign::FromStdin => write!(out, "it was generated from stdin"),
            Foreign::OtherSpec(spec) => write!(out, "it was generated from {}", spec.display()),
            Foreign::LostSpec(spec) => {
                write!(
                    out,
                    "it was generated from {}, and has no Service in common with this spec",
                    spec.display()
                )
            }
            Foreign::MoreComponents => {
                write!(out, "it was generated with components that `--only` leaves out")
            }
            Foreign::OtherEnvironment(Some(name)) => {
                write!(out, "it was generated for the environment {}", quoted(name))
            }
            Foreign::OtherEnvironment(None) => write!(out, "it was generated without `-e`"),
            Foreign::OtherOutput => write!(out, "it was generated with another `-w` or `-k`"),
            Foreign::Unproven(Unproven::Wrong) => {
                write!(out, "it was edited, copied or moved after render wrote it")
            }
            Foreign::Unproven(Unproven::Missing) => {
                write!(out, "it has no checksum, so it may have been edited")
            }
            Foreign::Copy(overlay) => write!(out, "it is a copy of the overlay `{overlay}`"),
        }
    }
}

pub struct Owner<'a> {
    run: &'a Run<'a>,
    generated: &'a Generated,
    /// The spec files of this run and the folders that it was given, with links resolved.
    own: HashSet<PathBuf>,
    /// The stored output has a Service that the fresh one has too.
    shares_a_service: bool,
    /// By the absolute path of a spec that a stamp names.
    answers: HashMap<PathBuf, Result<(), Foreign>>,
    /// What checksums call the destination's folder, by the specs that a stamp names.
    folder_names: HashMap<Vec<String>, PathBuf>,
}

impl<'a> Owner<'a> {
    pub fn new(run: &'a Run, generated: &'a Generated, shares_a_service: bool) -> Self {
        let paths = generated.specs.iter().chain(&generated.project.inventory.spec_files);
        let own = paths.map(|path| run.files.resolve(path)).collect();
        Self {
            run,
            generated,
            own,
            shares_a_service,
            answers: HashMap::default(),
            folder_names: HashMap::default(),
        }
    }

    /// The stamp of the stored file at `path`, if it names this run's specs and environment.
    pub fn stamp_of(&mut self, path: &Path, text: &str) -> Result<Stamp, Foreign> {
        let stamp = match (Stamp::of(text), &self.generated.destination) {
            (Some(Ok(stamp)), _) => stamp,
            (Some(Err(Unusable::Newer)), _) => return Err(Foreign::Newer),
            (Some(Err(Unusable::Damaged)), _) => return Err(Foreign::Damaged),
            (None, Destination::File(_, Format::Json)) => return Err(Foreign::Json),
            (None, _) => return Err(Foreign::NoComment),
        };
        let absolute = self.run.files.absolute(path);
        let anchor = self.run.files.resolve(stamp.anchor(&absolute));
        for name in &stamp.specs {
            if name == STDIN {
                self.reads_a_stream()?;
                continue;
            }
            let spec = normalized(&anchor.join(name));
            if !self.answers.contains_key(&spec) {
                let answer = self.stands_for(&spec);
                self.answers.insert(spec.clone(), answer);
            }
            self.answers[&spec].clone()?;
        }
        if stamp.env != self.run.options.environment {
            return Err(Foreign::OtherEnvironment(stamp.env));
        }
        let only = &self.run.options.only;
        if !only.is_empty() && (stamp.only.is_empty() || stamp.only.iter().any(|name| !only.contains(name))) {
            return Err(Foreign::MoreComponents);
        }
        Ok(stamp)
    }

    /// Whether the stored file at `path`, which has this `stamp`, holds just what `render` wrote there.
    pub fn verify(&mut self, path: &Path, stamp: &Stamp, text: &str) -> Result<(), Unproven> {
        let destination = &self.generated.destination;
        let folder = self
            .folder_names
            .entry(stamp.specs.clone())
            .or_insert_with(|| checksum::folder_name(self.run.files, stamp, destination.folder()));
        checksum::verify(&folder.join(path.strip_prefix(destination.folder()).unwrap_or(path)), text)
    }

    fn reads_a_stream(&self) -> Result<(), Foreign> {
        let is_stream = |path: &PathBuf| matches!(self.run.files.kind(path), Ok(FileKind::Stream));
        if self.generated.specs.iter().any(is_stream) { Ok(()) } else { Err(Foreign::FromStdin) }
    }

    /// Whether this run has the spec at `spec`, every spec in that folder, or the spec that was moved from there.
    fn stands_for(&self, spec: &Path) -> Result<(), Foreign> {
        let files = self.run.files;
        let is_own = |path: &Path| self.own.contains(&files.resolve(path));
        match files.kind(spec) {
            _ if is_own(spec) => Ok(()),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                // Every team's spec may be called `spec.yaml`, so that name shows nothing.
                let has_its_name = !spec.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("spec"))
                    && self.own.iter().any(|own| own.file_name() == spec.file_name());
                if has_its_name || self.shares_a_service {
                    Ok(())
                } else {
                    Err(Foreign::LostSpec(files.shown(spec)))
                }
            }
            Ok(FileKind::Folder) if self.own.iter().any(|own| own.starts_with(spec)) => {
                let project = self.run.render(&[spec.to_owned()], Keep::Nothing);
                let project = project.map_err(|_| Foreign::OtherSpec(files.shown(spec)))?;
                match project.inventory.spec_files.iter().find(|path| !is_own(path)) {
                    Some(other) => Err(Foreign::OtherSpec(files.shown(other))),
                    None => Ok(()),
                }
            }
            _ => Err(Foreign::OtherSpec(files.shown(spec))),
        }
    }
}
