//! Reads the input files on all cores, and sets aside those that only repeat or feed another.

mod builds;
mod plan;
mod scanner;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::discover::{Arrival, Input};
use super::generated::stamp::{self, Stamp};
use super::inventory::{Inventory, Skipped};
use super::manifest::SkipReason;
use super::{Error, Run};
use crate::deploy::object::Object;
use crate::parallel;
use crate::rules::service::ServiceObject;
use crate::spec::Spec;
use crate::text::files::{FileText, Files, normalized};
use crate::text::{Diagnostic, Source};
pub use builds::Compiling;
pub(crate) use scanner::RULES;
use scanner::{Scanned, Scanner};

/// A file that holds something of interest.
pub struct File {
    pub path: PathBuf,
    pub source: Arc<Source>,
    pub specs: Vec<Spec>,
    pub objects: Vec<Object>,
    pub diagnostics: Vec<Diagnostic>,
    pub skip_reason: Option<SkipReason>,

    pub is_named: bool,
    pub is_neighbour: bool,
    /// Deployed as written, so a placeholder in it is an error.
    pub is_final: bool,
    pub is_generated: bool,
    /// What kustomize hands to a generator.
    pub is_resource_list: bool,
}

impl File {
    pub fn empty(input: &Input, source: Arc<Source>) -> Self {
        Self {
            path: input.path.clone(),
            specs: Vec::new(),
            objects: Vec::new(),
            diagnostics: Vec::new(),
            skip_reason: None,

            is_named: input.is_named(),
            is_neighbour: input.arrival == Arrival::Neighbour,
            is_final: false,
            is_resource_list: false,
            is_generated: source.text.starts_with(stamp::MARK) && !input.is_stdin(),
            source,
        }
    }

    pub fn services(&self) -> impl Iterator<Item = &ServiceObject> {
        self.objects.iter().filter_map(Object::service)
    }

    /// A fragment is meant to be included, and is no spec by itself.
    fn drop_fragments(&mut self) {
        self.specs.retain(|spec| !spec.is_fragment);
    }

    /// Leaves its objects to something else: the spec that generated it, or the kustomization that it patches.
    pub fn set_aside(&mut self) {
        (self.specs, self.objects, self.diagnostics, self.skip_reason, self.is_generated) =
            Default::default();
    }
}

#[derive(Default)]
pub struct Scan {
    pub files: Vec<File>,
    /// Files named outright that hold nothing of interest. They may be values.
    pub other_named: Vec<PathBuf>,
    pub inventory: Inventory,
}

impl Run<'_> {
    /// See [`Request::are_drafts`](super::Request::are_drafts).
    pub(super) fn scan(&self, inputs: &[Input], are_drafts: bool) -> Result<Scan, Error> {
        let scanner = Scanner::new(self);
        let mut scan = self.scan_with(inputs, |input, text| scanner.scan(input, text, are_drafts))?;
        scan.files.iter_mut().for_each(File::drop_fragments);
        Ok(scan)
    }

    /// Finds only specs, and takes each file that is named outright for one.
    pub(super) fn scan_specs(&self, inputs: &[Input]) -> Result<Scan, Error> {
        let scanner = Scanner::new(self);
        let mut scan = self.scan_with(inputs, |input, text| scanner.specs_only(input, text))?;
        scan.files.iter_mut().filter(|file| !file.is_named).for_each(File::drop_fragments);
        Ok(scan)
    }

    fn scan_with(
        &self,
        inputs: &[Input],
        read: impl Fn(&Input, FileText) -> Scanned + Sync,
    ) -> Result<Scan, Error> {
        let scanned = parallel::map(inputs, |input| {
            Ok(read(
                input,
                self.files.text(&input.path).map_err(|error| Error::io("read", &input.path, error))?,
            ))
        });
        let scanned: Vec<Scanned> = scanned.into_iter().collect::<Result<_, Error>>()?;
        let mut scan = Scan::default();
        let mut others = Vec::new();
        for (input, one) in inputs.iter().zip(scanned) {
            match one {
                Scanned::File(file) => scan.files.push(*file),
                Scanned::Skipped(reason) => {
                    scan.inventory.skipped.push(Skipped { path: input.path.clone(), reason })
                }
                Scanned::Other if input.is_kustomization() => {}
                Scanned::Other if matches!(input.arrival, Arrival::Named | Arrival::Changed) => {
                    others.push(&input.path);
                    scan.other_named.push(input.path.clone());
                }
                Scanned::Other => others.push(&input.path),
            }
        }
        scan.set_included_aside(self.files);
        let included = &scan.inventory.included_files;
        if !included.is_empty() {
            others.retain(|path| !included.contains_key(&self.files.absolute(path)));
        }
        scan.inventory.other_files = others.len();

        Ok(scan)
    }
}

impl Scan {
    /// An included file is part of the specs that include it, and no spec of its own. One that is named outright
    /// stays a spec if it has components.
    fn set_included_aside(&mut self, files: &dyn Files) {
        for file in &self.files {
            for path in file.specs.iter().flat_map(|spec| &spec.included) {
                *self.inventory.included_files.entry(path.clone()).or_insert(true) &= file.is_neighbour;
            }
        }
        let included = self.inventory.included_files.keys().cloned().collect();
        self.set_aside_among(files, &included);
    }

    /// Sets aside the files that are among the absolute `included` paths.
    pub fn set_aside_among(&mut self, files: &dyn Files, included: &foldhash::HashSet<PathBuf>) {
        if included.is_empty() {
            return;
        }
        self.inventory.skipped.retain(|skipped| !included.contains(&files.resolve(&skipped.path)));
        for file in self.files.iter_mut().filter(|file| file.objects.is_empty()) {
            let path = files.resolve(&file.path);
            let stands_alone = file.is_named && file.specs.iter().any(|spec| spec.is_readable);
            // Every file in a circle is included, and one has to report it.
            let is_in_circle = file.specs.iter().any(|spec| spec.included.contains(&path));
            if included.contains(&path) && !stands_alone && !is_in_circle {
                file.set_aside();
                if !file.is_neighbour {
                    self.other_named.push(file.path.clone());
                }
            }
        }
    }

    /// Generated files that a walk met beside their own spec would only repeat it.
    pub fn set_aside_output_of_its_specs(&mut self, files: &dyn Files) {
        let specs = self.files.iter().filter(|file| !file.specs.is_empty());
        let with_folders =
            |file: &File| Vec::from_iter(files.absolute(&file.path).ancestors().map(Path::to_owned));
        let specs: foldhash::HashSet<PathBuf> = specs.flat_map(with_folders).collect();
        for file in self.files.iter_mut().filter(|file| file.is_generated && !file.is_named) {
            let Some(Ok(stamp)) = Stamp::of(&file.source.text) else { continue };
            let path = files.absolute(&file.path);
            let is_copy = stamp
                .overlay
                .as_ref()
                .is_some_and(|name| !path.parent().is_some_and(|folder| folder.ends_with(name)));
            if !is_copy
                && stamp.specs.iter().all(|name| specs.contains(&normalized(&stamp.anchor(&path).join(name))))
            {
                file.set_aside();
            }
        }
    }
}
