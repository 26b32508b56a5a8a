//! A compiler for Kubernetes Services: a short YAML spec in, manifests that the API server accepts out.
//!
//! The command line is the main interface. The library offers its core job and nothing else:
//!
//! ```
//! let rendered = render::to_yaml("spec.yaml", "components: {web: {ports: 80:8080}}", None);
//! assert!(rendered.yaml().is_some_and(|yaml| yaml.contains("targetPort: 8080")));
//!
//! let refused = render::to_yaml("spec.yaml", "components: {web: {ports: 70000}}", None);
//! assert_eq!(refused.yaml(), None);
//! assert_eq!(refused.diagnostics()[0].code(), "port-out-of-range");
//! assert_eq!(refused.diagnostics()[0].position(), (1, 27));
//! ```

#![warn(missing_docs)]

mod annotations;
mod bytes;
mod cli;
mod compile;
mod diagnostic;
mod diff;
mod expose;
mod import;
mod ir;
mod kube;
mod limits;
mod lower;
mod manifest;
mod output;
mod parallel;
mod platform;
mod reach;
mod report;
mod rules;
mod spec;
mod subject;
mod view;
mod yaml;

pub use cli::run;

use compile::{Choice, Settings};
use output::stream::Stream;

/// Compiles the spec in `text` for `environment`. Diagnostics call the text `name`.
pub fn to_yaml(name: &str, text: &str, environment: Option<&str>) -> Rendered {
    let (specs, mut diagnostics) = spec::Spec::all_in(&diagnostic::Source::new(name, text));
    let mut compiled = compile::compile::<Stream>(&specs, Choice::One(environment), &Settings::default());
    diagnostics.append(&mut compiled.diagnostics);
    let is_valid = !diagnostics.iter().any(diagnostic::Diagnostic::is_error);
    let yaml = is_valid.then(|| compiled.into_batches().map(|stream| stream.0).collect());
    Rendered { yaml, diagnostics: diagnostics.into_iter().map(Diagnostic).collect() }
}

/// What [`to_yaml`] gives.
#[derive(Debug)]
pub struct Rendered {
    yaml: Option<String>,
    diagnostics: Vec<Diagnostic>,
}

impl Rendered {
    /// The Services as multi-document YAML, or `None` if there is an error.
    pub fn yaml(&self) -> Option<&str> {
        self.yaml.as_deref()
    }

    /// The errors and warnings, in the order of the text.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

/// An error or a warning. It displays as on the command line, without colour.
#[derive(Debug)]
pub struct Diagnostic(diagnostic::Diagnostic);

impl Diagnostic {
    /// The stable code, as `render explain` takes it.
    pub fn code(&self) -> &str {
        self.0.problem.rule.code
    }

    /// Whether it is an error rather than a warning.
    pub fn is_error(&self) -> bool {
        self.0.is_error()
    }

    /// Line and column, both from 1.
    pub fn position(&self) -> (usize, usize) {
        self.0.place.position()
    }
}

impl std::fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&view::human::one(&self.0, false))
    }
}
