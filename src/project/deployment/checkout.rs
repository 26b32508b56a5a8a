//! The repository as apps see it. However many clusters share a folder, it is listed and parsed once.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::Gitignore;

use crate::deploy::flux::sources;
use crate::deploy::repository::Checkout;
use crate::helm::Charts;
use crate::kustomize::{self, Cache, Evaluator, Gap, Input, Object, Role};
use crate::project::manifest::{self, Reading, sniff};
use crate::project::overlays::FromSpecs;
use crate::project::{Run, compile, discover};
use crate::text::files::Listing;
use crate::text::yaml::{self, Dialect, Node, Text};
use crate::text::{Diagnostic, Span, quoted};

/// A file that is no manifest, and its documents if it parses.
type Settings = (Input, Option<Vec<Node>>);

/// Its caches go by absolute paths, so its root may be chosen after some files have been read.
pub struct Repository<'a> {
    pub run: &'a Run<'a>,
    pub evaluator: &'a Evaluator<'a>,
    pub charts: &'a Charts<'a>,
    /// Absolute.
    pub root: PathBuf,
    from_specs: &'a FromSpecs,
    /// See [`Request::are_drafts`](crate::project::Request::are_drafts).
    are_drafts: bool,
    listings: Cache<PathBuf, Arc<[PathBuf]>>,
    ignores: Cache<PathBuf, Option<Arc<Gitignore>>>,
    settings: Cache<PathBuf, Option<Settings>>,
    manifests: Cache<PathBuf, Arc<kustomize::Build>>,
    specs: Cache<(PathBuf, Option<Text>), Arc<kustomize::Build>>,
}

impl<'a> Repository<'a> {
    pub fn new(
        run: &'a Run<'a>,
        evaluator: &'a Evaluator<'a>,
        charts: &'a Charts<'a>,
        from_specs: &'a FromSpecs,
        root: &Path,
        are_drafts: bool,
    ) -> Self {
        Self {
            run,
            evaluator,
            charts,
            root: root.to_owned(),
            from_specs,
            are_drafts,
            listings: Cache::new(),
            ignores: Cache::new(),
            settings: Cache::new(),
            manifests: Cache::new(),
            specs: Cache::new(),
        }
    }

    /// A path from the root, as the user would type it.
    pub fn shown(&self, path: &Path) -> PathBuf {
        self.run.relative(&self.root.join(path))
    }

    /// The reverse of [`Repository::shown`].
    pub fn inside(&self, path: &Path) -> PathBuf {
        let absolute = self.run.files.absolute(path);
        pathdiff::diff_paths(&absolute, &self.root).unwrap_or(absolute)
    }

    /// No link leads out of the repository.
    fn local(&self, path: &Path) -> Option<PathBuf> {
        let path = self.root.join(path);
        self.evaluator.may_read(&path).then_some(path)
    }

    fn input(&self, path: &Path, role: Role) -> Option<(Input, Option<Diagnostic>)> {
        let shown = self.run.relative(&self.local(path)?);
        let (source, unreadable) = self.run.files.text(&shown).ok()?.register(&self.run.sources);
        Some((Input { role, path: shown.into(), source }, unreadable))
    }

    pub fn settings(&self, path: &Path) -> Option<Settings> {
        self.settings.get_or_make(&self.root.join(path), || {
            let (input, unreadable) = self.input(path, Role::Other)?;
            let documents = yaml::parse_serially(&input.source, Dialect::Kubectl).into_iter();
            let roots =
                documents.map(|one| one.root.filter(|_| !one.diagnostics.iter().any(Diagnostic::is_error)));
            let roots: Option<Vec<Node>> = roots.collect();
            Some((input, roots.filter(|_| unreadable.is_none())))
        })
    }

    /// The objects of one file, as kubectl reads them. It is no input if it is some other YAML.
    pub fn manifests(&self, path: &Path) -> Arc<kustomize::Build> {
        self.manifests.get_or_race(&self.root.join(path), || {
            let mut built = kustomize::Build::empty();
            let Some((input, unreadable)) = self.input(path, Role::Resource) else { return built.into() };
            let source = &input.source;
            if source.text.contains("+argocd:skip-file-rendering") {
                return built.into();
            }
            let contents = manifest::read(source, Reading { is_final: false, may_be_spec: false });
            let is_object = |root: &Node| root.get("kind").is_some() || manifest::is_service(root);
            let objects = contents.objects.into_iter().filter(is_object);
            built.objects = objects.map(|root| Arc::new(Object::of_file(root, &input.path))).collect();
            built.diagnostics = contents.diagnostics;
            built.diagnostics.extend(contents.malformed.into_iter().filter(|_| self.are_drafts));
            let is_unread = unreadable.is_some()
                || built.diagnostics.iter().any(Diagnostic::is_error)
                || (contents.skip_reason.is_some() && sniff::is_manifest(&source.text));
            if is_unread {
                let reason = format!("{} cannot be read in full", quoted(&input.path.display().to_string()));
                built.add_gap(Gap { span: source.span(0..0), reason });
            }
            if is_unread || !built.objects.is_empty() {
                built.inputs.push(input);
            }
            built.into()
        })
    }

    /// The objects of the specs in one file.
    pub fn spec(&self, path: &Path, environment: Option<&Text>) -> Arc<kustomize::Build> {
        self.specs.get_or_race(&(self.root.join(path), environment.cloned()), || {
            let (run, mut built) = (self.run, kustomize::Build::empty());
            let Some((input, _)) = self.input(path, Role::Other) else { return built.into() };
            let settings = compile::Settings {
                cluster: run.options.cluster.clone(),
                catalog: run.catalog,
                ..compile::Settings::default()
            };
            let environment = environment.map(Text::as_str);
            let (compiled, included) = self.from_specs.compile_file(run, &settings, &input, environment);
            built.objects = compiled
                .objects
                .into_iter()
                .map(|root| Arc::new(Object::of_file(root, &input.path)))
                .collect();
            if let Some(error) = compiled.diagnostics.iter().find(|one| one.is_error()) {
                built.add_gap(Gap { span: error.span, reason: error.problem.message.clone() });
            }
            built.diagnostics = compiled.diagnostics;
            built.inputs.extend(included.iter().filter_map(|path| Some(self.input(path, Role::Other)?.0)));
            built.inputs.push(input);
            built.into()
        })
    }
}

impl Checkout for Repository<'_> {
    fn is_file(&self, path: &Path) -> bool {
        self.local(path).is_some_and(|path| self.run.files.is_file(&path))
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.local(path).is_some_and(|path| self.run.files.is_folder(&path))
    }

    fn is_in_submodule(&self, path: &Path) -> bool {
        self.evaluator.is_in_submodule(&self.root.join(path))
    }

    fn is_spec(&self, path: &Path) -> bool {
        let text = self.local(path).and_then(|path| self.run.files.text(&path).ok()).map(|file| file.text);
        text.is_some_and(|text| {
            sniff::is_spec_text(&text, discover::is_named_as_spec(path)) || manifest::is_plainly_a_spec(&text)
        })
    }

    fn file_of(&self, span: Span) -> PathBuf {
        self.inside(Path::new(&*self.run.sources.of(span).name))
    }

    fn files_below(&self, folder: &Path) -> Arc<[PathBuf]> {
        let Some(absolute) = self.local(folder) else { return Arc::default() };
        self.listings.get_or_make(&absolute, || {
            let listed = self.run.files.list(&absolute, Listing::TREE).unwrap_or_default();
            let below =
                listed.iter().filter_map(|file| Some(folder.join(file.strip_prefix(&absolute).ok()?)));
            let mut files = Vec::from_iter(below);
            files.sort_unstable();
            files.into()
        })
    }

    fn documents(&self, path: &Path) -> Option<Vec<Node>> {
        self.settings(path)?.1
    }

    fn source_ignore(&self, folder: &Path) -> Option<Arc<Gitignore>> {
        let file = folder.join(".sourceignore");
        self.ignores.get_or_make(&self.root.join(folder), || {
            let file = self.local(&file).filter(|_| self.is_file(&file))?;
            sources::patterns(&self.run.files.text(&file).ok()?.text)
        })
    }

    fn in_full(&self, root: &Node) -> Node {
        self.evaluator.in_full(root)
    }
}
