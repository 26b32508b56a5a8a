//! Diagnostics as plain data. A [`Problem`] knows nothing of files; its caller says where it is.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use indexmap::IndexSet;

use super::wording::CURLY_QUOTES;
use super::{Field, Group, Help, Place, Remedy, Rule, Severity, Sources, Span, count};

/// What is wrong, and what to type instead.
#[derive(Clone, Debug)]
pub struct Problem {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// Its rule's group, unless the evidence points to another.
    group: Option<Group>,
    pub message: String,
    pub help: String,
    /// Boxed, since most problems have none.
    pub remedy: Option<Box<Remedy>>,
}

impl Rule {
    /// Cold, so that the compiler moves each rule's wording out of the way of its test.
    #[cold]
    pub fn says(&'static self, message: impl Into<String>, help: impl Into<Help>) -> Problem {
        let Help { text: help, remedy } = help.into();
        Problem {
            rule: self,
            severity: self.severity(),
            group: self.group,
            message: message.into(),
            help,
            remedy,
        }
    }
}

impl Problem {
    pub fn at(self, span: Span) -> Diagnostic {
        Diagnostic { problem: self, span, other: None, context: None }
    }

    pub fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    /// Moves a warning to the group `advice`, for where the harm is possible but not shown.
    pub fn into_advice(self) -> Self {
        Self { group: Some(Group::Advice), ..self }
    }

    /// Moves a warning to the group `exposed`, for where it is a protection that does nothing.
    pub fn into_exposed(self) -> Self {
        Self { group: Some(Group::Exposed), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// `None` for an error.
    pub fn group(&self) -> Option<Group> {
        if self.is_error() { None } else { self.group }
    }
}

/// A problem at a place.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub problem: Problem,
    pub span: Span,
    /// The other side of a conflict, and its label.
    pub other: Option<(Span, String)>,
    /// Boxed, since readers pass diagnostics around before they know any of it.
    context: Option<Box<Context>>,
}

/// What a diagnostic is about, beside its place.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// `namespace/name`, or `name`.
    pub service: Option<String>,
    /// `Kind/name`, when it is on an object that refers to the Service.
    pub object: Option<String>,
    pub field: Option<Field>,
    pub builds: Vec<Arc<BuildName>>,
    /// How many further Services have this mistake from the same place.
    pub more_services: usize,
    /// Where the object, or its component, starts. A comment above that speaks for all of it.
    pub object_span: Option<Span>,
    /// The `ignore` of each component that it is about.
    pub ignored: Vec<Ignored>,
    /// It could be ignored, and fails the run: `--deny` or the config denies it, or it is of a lost protection.
    pub is_denied: bool,
    /// Where it lies in the text that a chart or a remote base gave. Its own span is then that of a value, of a template,
    /// or of the entry that names the base.
    pub rendered: Option<Span>,
}

/// The warnings that a component silences.
pub type Ignored = Arc<[&'static Rule]>;

/// A folder, or a spec's file and environment. It displays as `spec.yaml:prod`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BuildName {
    pub path: String,
    pub environment: Option<String>,
    /// The folder or file that it is built from.
    pub location: PathBuf,
    /// A kustomization's diagnostics lie in files that other builds use too, so messages name the build.
    pub is_kustomization: bool,
    /// The declared cluster that gets it. `None` if its cluster is a guess.
    pub cluster: Option<String>,
    /// The Flux or Argo CD object that deploys it there.
    pub app: Option<String>,
}

impl BuildName {
    /// That of a kustomization in no declared cluster.
    pub fn of_folder(folder: &Path) -> Self {
        let (path, location) = (folder.display().to_string(), folder.to_owned());
        Self { path, environment: None, location, is_kustomization: true, cluster: None, app: None }
    }

    /// `apps/web in cluster prod`, or its name alone.
    pub fn with_cluster(&self) -> String {
        self.cluster
            .as_ref()
            .map_or_else(|| self.to_string(), |cluster| format!("{self} in cluster {cluster}"))
    }
}

impl Context {
    /// Each once.
    pub fn build_names(&self) -> Vec<String> {
        Vec::from_iter(IndexSet::<String>::from_iter(self.builds.iter().map(ToString::to_string)))
    }

    /// The declared clusters of its builds, each once.
    pub fn clusters(&self) -> Vec<String> {
        Vec::from_iter(IndexSet::<String>::from_iter(
            self.builds.iter().filter_map(|build| build.cluster.clone()),
        ))
    }
}

impl std::fmt::Display for BuildName {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.path)?;
        self.environment.iter().try_for_each(|environment| write!(formatter, ":{environment}"))
    }
}

static NO_CONTEXT: LazyLock<Context> = LazyLock::new(Context::default);

impl Diagnostic {
    pub fn is_error(&self) -> bool {
        self.problem.is_error()
    }

    pub fn fails(&self) -> bool {
        self.is_error() || self.context().is_denied
    }

    pub fn context(&self) -> &Context {
        self.context.as_deref().unwrap_or(&NO_CONTEXT)
    }

    pub fn context_mut(&mut self) -> &mut Context {
        self.context.get_or_insert_default()
    }

    pub fn beside(self, span: Span, label: impl Into<String>) -> Self {
        Self { other: Some((span, label.into())), ..self }
    }

    pub fn about(mut self, service: String) -> Self {
        if !service.is_empty() {
            self.context_mut().service = Some(service);
        }
        self
    }

    pub fn in_object(mut self, start: Span) -> Self {
        self.context_mut().object_span = Some(start);
        self
    }

    pub fn ignoring(mut self, ignored: Option<&Ignored>) -> Self {
        if let Some(ignored) = ignored {
            self.context_mut().ignored.push(Arc::clone(ignored));
        }
        self
    }

    pub fn in_field(mut self, field: Field) -> Self {
        self.context_mut().field = Some(field);
        self
    }

    pub fn in_build(mut self, build: &Arc<BuildName>) -> Self {
        self.context_mut().builds = vec![Arc::clone(build)];
        self
    }

    /// `environment dev` or `build overlays/prod`, if the problem arose in one.
    pub fn build_note(&self) -> Option<String> {
        const NAMED: usize = 5;
        let builds = &self.context().builds;
        let (noun, names): (&str, Vec<String>) = if builds.iter().any(|build| build.is_kustomization) {
            ("build", self.context().build_names())
        } else {
            ("environment", builds.iter().filter_map(|build| build.environment.clone()).collect())
        };
        let listed = |noun: &str, names: Vec<String>| match names.as_slice() {
            [] => None,
            [one] => Some(format!("{noun} {one}")),
            many if many.len() <= NAMED => Some(format!("{noun}s {}", many.join(", "))),
            many => Some(count(many.len(), noun)),
        };
        let clusters = listed("cluster", self.context().clusters());
        Some(listed(noun, names)? + &clusters.map_or(String::new(), |clusters| format!(" in {clusters}")))
    }

    /// The line that a chart gave, if it is about one.
    pub fn rendered_line(&self, sources: &Sources) -> Option<String> {
        const SHOWN: usize = 200;
        let span = self.context().rendered?;
        let text = sources.of(span);
        Some(text.text[text.line_at(text.range(span).start).1].trim().chars().take(SHOWN).collect())
    }

    /// The message for views that have no label to put the environment in.
    pub fn full_message(&self) -> String {
        match self.build_note() {
            Some(note) => format!("{} ({note})", self.problem.message),
            None => self.problem.message.clone(),
        }
    }
}

/// Readies diagnostics for a reader: in the order of files and lines, whatever order the cores found them in, and
/// each mistake once, however many Services and builds it reaches.
pub fn arrange(diagnostics: Vec<Diagnostic>, sources: &Sources) -> Vec<Diagnostic> {
    let mut placed: Vec<(Place, Diagnostic)> =
        diagnostics.into_iter().map(|diagnostic| (sources.place(diagnostic.span), diagnostic)).collect();
    placed.sort_by(|(a, _), (b, _)| a.cmp(b));
    let mut kept: Vec<Diagnostic> = Vec::new();
    let mut here: Option<Place> = None;
    let mut first_here: Vec<usize> = Vec::new();
    let mut said_here = foldhash::HashSet::default();
    for (place, mut next) in placed {
        if next.is_error() && place.source.slice(next.span).starts_with(CURLY_QUOTES) {
            next.problem.help =
                "curly quotes are part of the text in YAML: type straight ones (\" or ')".into();
        }
        if here.as_ref() != Some(&place) {
            (here, said_here) = (Some(place), Default::default());
            first_here.clear();
        }
        let Some(&first) = first_here.iter().find(|&&index| kept[index].problem.rule == next.problem.rule)
        else {
            first_here.push(kept.len());
            kept.push(next);
            continue;
        };
        // One place can hold several mistakes: a template that yields a list, say.
        if !kept[first].absorb(&next) && said_here.insert(next.problem.message.clone()) {
            kept.push(next);
        }
    }
    kept
}

impl Diagnostic {
    /// Notes `repeat`, which has the same rule and place, if it is the same mistake. Gives whether it is.
    fn absorb(&mut self, repeat: &Diagnostic) -> bool {
        if repeat.context().is_denied {
            self.context_mut().is_denied = true;
        }
        // Another build or Service may have the evidence that this one lacks.
        if self.problem.group == Some(Group::Advice) && repeat.problem.group != self.problem.group {
            (self.problem, self.other) = (repeat.problem.clone(), repeat.other.clone());
        }
        let (own, other) = (self.context(), repeat.context());
        if own.builds.first() != other.builds.first() {
            if own.builds.last() != other.builds.last() {
                self.context_mut().builds.extend_from_slice(&other.builds);
            }
            return true;
        }
        if own.service != other.service {
            self.context_mut().more_services += 1;
            return true;
        }
        self.problem.message == repeat.problem.message
    }
}
