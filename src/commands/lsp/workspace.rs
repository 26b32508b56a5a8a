//! The open files over the saved ones, and a run of the driver for one of them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use gen_lsp_types::Location;

use super::cursor;
use super::document::{Document, Ruler, uri_of};
use crate::commands::CATALOG;
use crate::graph::Graph;
use crate::project::{Build, BuildKind, Error, Options, Paths, Project, Request, Run, config};
use crate::text::Span;
use crate::text::edited::Edited;
use crate::text::files::Files;

/// Gives the saved files as they are now, with this working folder.
pub type OpenFolder = fn(&Path) -> Result<Box<dyn Files>, Error>;

pub struct Workspace {
    open_folder: OpenFolder,
    /// The folders that the editor has open.
    pub folders: Vec<PathBuf>,
    /// By URI.
    pub documents: BTreeMap<String, Document>,
}

impl Workspace {
    pub fn new(open_folder: OpenFolder) -> Self {
        Self { open_folder, folders: Vec::new(), documents: BTreeMap::new() }
    }

    pub fn view<T>(
        &self,
        document: &Document,
        work: impl FnOnce(&View) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.view_with(document, &document.text, work)
    }

    /// Like [`Workspace::view`], as if the document held `text`.
    pub fn view_with<T>(
        &self,
        document: &Document,
        text: &str,
        work: impl FnOnce(&View) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let anywhere = (self.open_folder)(document.path.ancestors().last().unwrap_or(&document.path))?;
        let folder = anywhere.resolve(document.path.parent().unwrap_or(&document.path));
        let saved = (self.open_folder)(&self.working_folder(&*anywhere, &folder))?;
        let mut files = Edited::over(&*saved);
        for open in self.documents.values() {
            files.set(&open.path, Some(open.text.clone().into()));
        }
        files.set(&document.path, Some(text.into()));
        work(&View {
            run: Run::new(&files, Arc::default(), CATALOG, Options::default()),
            saved: &*saved,
            path: saved.shown(&folder.join(document.path.file_name().unwrap_or_default())),
            text,
            open: self.documents.values().map(|open| (saved.resolve(&open.path), open)).collect(),
            rulers: RefCell::default(),
        })
    }

    /// Where a user would run `render check` for a file in `folder`: beside the nearest config, or else at the root
    /// of the repository, or else at that of the editor's folder.
    fn working_folder(&self, files: &dyn Files, folder: &Path) -> PathBuf {
        let opened = self.folders.iter().map(|one| files.resolve(one)).filter(|one| folder.starts_with(one));
        let root = files.git_root(folder).or(opened.max()).unwrap_or_else(|| folder.to_owned());
        let mut inside = folder.ancestors().take_while(|above| above.starts_with(&root));
        let chosen = inside.find(|above| files.is_file(&above.join(config::FILE_NAME))).unwrap_or(&root);
        // The folder of an open file may be gone, or not yet made.
        chosen.ancestors().find(|above| files.is_folder(above)).unwrap_or(chosen).to_owned()
    }
}

/// A run for one document.
pub struct View<'a> {
    pub run: Run<'a>,
    saved: &'a dyn Files,
    /// The document's, from the working folder.
    pub path: PathBuf,
    text: &'a str,
    /// By resolved path.
    open: HashMap<PathBuf, &'a Document>,
    /// By the span of the whole text.
    rulers: RefCell<HashMap<Span, Option<Rc<Measured>>>>,
}

/// A text of the run, as the editor knows it.
pub struct Measured {
    pub uri: String,
    pub ruler: Ruler,
}

impl View<'_> {
    /// The document is read as the hook would read it. The hook knows a spec by its name or by parsing it, so one
    /// that is half typed is named outright.
    pub fn reading(&self) -> Paths {
        let is_lost =
            cursor::is_half_typed_spec(&self.path, self.text) && self.run.includers(&self.path).is_empty();
        if is_lost { Paths::Everything } else { Paths::Changed }
    }

    /// The builds that the document is part of, with their objects.
    pub fn builds(&self) -> Result<Project, Error> {
        self.run.project(Request {
            reading: self.reading(),
            ..Request::drafts(std::slice::from_ref(&self.path), None)
        })
    }

    /// What `find` gives for the document's builds or, if that is nothing, for all below the working folder.
    pub fn search<T>(&self, find: impl Fn(&Graph) -> Vec<T>) -> Result<Vec<T>, Error> {
        let find = |project: Project| project.graph().map(|graph| find(&graph)).unwrap_or_default();
        let near = find(self.builds()?);
        if !near.is_empty() {
            return Ok(near);
        }
        Ok(find(self.run.project(Request::deployed(&[".".into()], None))?))
    }

    /// The builds of the specs in the document or, if it has none, of those that include it.
    pub fn spec_builds<'p>(&self, project: &'p Project) -> Vec<&'p Build> {
        let of_files = |paths: &[PathBuf]| {
            let is_among = |build: &&Build| paths.iter().any(|path| self.is_same_file(path, build.path()));
            Vec::from_iter(
                project.builds.iter().filter(|build| build.kind == BuildKind::Spec).filter(is_among),
            )
        };
        let own = of_files(std::slice::from_ref(&self.path));
        if own.is_empty() { of_files(&self.run.includers(&self.path)) } else { own }
    }

    fn is_same_file(&self, one: &Path, other: &Path) -> bool {
        self.run.files.resolve(one) == self.run.files.resolve(other)
    }

    /// `None` if the span lies in no file.
    pub fn measure(&self, span: Span) -> Option<Rc<Measured>> {
        let (files, source) = (self.run.files, self.run.sources.of(span));
        let mut rulers = self.rulers.borrow_mut();
        let measured = rulers.entry(source.whole()).or_insert_with(|| {
            let path = Some(files.resolve(Path::new(&source.name)))
                .filter(|path| source.derivation.is_none() && files.is_file(path))?;
            let open = self.open.get(&path);
            let uri = open.map_or_else(|| uri_of(&path), |open| open.uri.clone());
            Some(Rc::new(Measured { uri, ruler: Ruler::new(source, open.is_some_and(|open| open.has_bom)) }))
        });
        measured.clone()
    }

    /// The first line of a span.
    pub fn location(&self, span: Span) -> Option<Location> {
        let span = self.run.sources.written(span);
        let file = self.measure(span)?;
        Some(Location { uri: file.uri.as_str().into(), range: file.ruler.first_line(span) })
    }

    /// Whether the span lies in the document.
    pub fn holds(&self, span: Span) -> bool {
        self.is_document(Path::new(&self.run.sources.of(span).name))
    }

    pub fn is_document(&self, path: &Path) -> bool {
        self.is_same_file(path, &self.path)
    }

    /// Whether the span lies in the document, and holds the byte at `offset` or ends there.
    pub fn touches(&self, span: Span, offset: usize) -> bool {
        let bytes = self.run.sources.place(span).range;
        (bytes.start..=bytes.end).contains(&offset) && self.holds(span)
    }

    /// Whether every open file is as it was saved.
    pub fn is_saved(&self) -> bool {
        self.open.iter().all(|(path, open)| self.saved.text(path).is_ok_and(|saved| saved.text == open.text))
    }
}
