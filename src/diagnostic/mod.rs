//! Diagnostics as plain data. A [`Problem`] knows nothing of files; its caller says where it is.

mod rule;
mod source;
mod wording;

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

pub(crate) use rule::declare_rules;
pub use rule::{RULES, Rule, Severity};
pub use source::{Source, Span};
pub use wording::{SEARCHED, count, did_you_mean, is_unprintable, nearest, one_of, printable, quoted};

/// What is wrong, and what to type instead.
#[derive(Clone, Debug)]
pub struct Problem {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub message: String,
    pub help: String,
}

impl Problem {
    pub fn at(self, span: Span) -> Fault {
        Fault { problem: self, span, other: None }
    }

    pub fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// A problem at a place in the text at hand.
#[derive(Clone, Debug)]
pub struct Fault {
    pub problem: Problem,
    pub span: Span,
    /// The other side of a conflict, and its label.
    pub other: Option<(Span, String)>,
}

impl Fault {
    pub fn beside(self, span: Span, label: impl Into<String>) -> Self {
        Self { other: Some((span, label.into())), ..self }
    }

    pub fn within(self, source: &Arc<Source>) -> Diagnostic {
        let Fault { mut problem, span, other } = self;
        if problem.is_error() && source.slice(span).starts_with(wording::CURLY_QUOTES) {
            problem.help = "curly quotes are part of the text in YAML: type straight ones (\" or ')".into();
        }
        Diagnostic {
            problem,
            place: Place::new(source, span),
            other: other.map(|(span, label)| (Place::new(source, span), label)),
            service: None,
            field: None,
            environments: Vec::new(),
            more_services: 0,
        }
    }
}

/// Whether `text` holds a quotation mark from a word processor.
pub fn has_curly_quotes(text: &str) -> bool {
    text.contains(wording::CURLY_QUOTES)
}

#[derive(Clone, Debug)]
pub struct Place {
    pub source: Arc<Source>,
    pub span: Span,
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.source, &other.source) && self.span == other.span
    }
}

impl Place {
    pub fn new(source: &Arc<Source>, span: Span) -> Self {
        Self { source: Arc::clone(source), span }
    }

    /// Line and column, both from 1.
    pub fn position(&self) -> (usize, usize) {
        self.source.position(self.span.start as usize)
    }
}

/// A problem with all that a view needs to show it.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub problem: Problem,
    pub place: Place,
    pub other: Option<(Place, String)>,
    /// `namespace/name`, or `name`.
    pub service: Option<String>,
    /// The field as the API server spells it.
    pub field: Option<String>,
    pub environments: Vec<String>,
    /// How many further Services have this mistake from the same place.
    pub more_services: usize,
}

impl Diagnostic {
    pub fn is_error(&self) -> bool {
        self.problem.is_error()
    }

    pub fn about(self, service: String) -> Self {
        Self { service: Some(service).filter(|id| !id.is_empty()), ..self }
    }

    pub fn in_environment(self, environment: Option<&str>) -> Self {
        Self { environments: environment.map(str::to_owned).into_iter().collect(), ..self }
    }

    /// `environment dev`, if the problem arose in one.
    pub fn environment_note(&self) -> Option<String> {
        const NAMED: usize = 5;
        match self.environments.as_slice() {
            [] => None,
            [one] => Some(format!("environment {one}")),
            many if many.len() <= NAMED => Some(format!("environments {}", many.join(", "))),
            many => Some(count(many.len(), "environment")),
        }
    }

    /// The message for views that have no label to put the environment in.
    pub fn full_message(&self) -> String {
        match self.environment_note() {
            Some(note) => format!("{} ({note})", self.problem.message),
            None => self.problem.message.clone(),
        }
    }
}

/// Shows a mistake in a spec once, however many Services and environments it reaches.
pub fn fold_repeats(diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut kept: Vec<Diagnostic> = Vec::new();
    let mut first_at: HashMap<(&str, *const Source, Span), usize> = HashMap::new();
    let mut said = foldhash::HashSet::default();
    for next in diagnostics {
        let key = (next.problem.rule.code, Arc::as_ptr(&next.place.source), next.place.span);
        let index = *first_at.entry(key).or_insert(kept.len());
        match kept.get_mut(index) {
            Some(first) if first.environments.first() != next.environments.first() => {
                let is_new = first.environments.last() != next.environments.last();
                first.environments.extend(next.environments.into_iter().filter(|_| is_new));
            }
            Some(first) if first.service != next.service => first.more_services += 1,
            // One place can hold several mistakes: a template that yields a list, say.
            _ if said.insert((index, next.problem.message.clone())) => kept.push(next),
            _ => {}
        }
    }
    kept
}

/// Orders diagnostics by file and place, whatever order the cores found them in.
pub fn sort(diagnostics: &mut [Diagnostic]) {
    diagnostics.sort_by(|a, b| {
        (&a.place.source.name, a.place.span.start).cmp(&(&b.place.source.name, b.place.span.start))
    });
}
