//! A compiler for Kubernetes Services: a short YAML spec in, manifests that the API server accepts out.
//!
//! The command line is the main interface. The library renders and checks text in memory, and reads no file:
//!
//! ```
//! let rendered = render::to_yaml("spec.yaml", "components: {web: {ports: 80:8080}}", None);
//! assert!(rendered.yaml().is_some_and(|yaml| yaml.contains("targetPort: 8080")));
//!
//! let project = render::Project::new()
//!     .file("shop/spec.yaml", "values: {port: 80}\ncomponents: {web: {ports: '{{ values.port }}'}}")
//!     .set("port", "70000");
//! let diagnostics = project.check();
//! assert_eq!(diagnostics[0].code(), "port-out-of-range");
//! assert_eq!((diagnostics[0].file(), diagnostics[0].position()), ("shop/spec.yaml", (2, 27)));
//! ```

#![warn(missing_docs)]

mod cli;
mod commands;
mod deploy;
mod graph;
mod helm;
mod ir;
mod kube;
mod kustomize;
mod library;
mod parallel;
mod platform;
mod project;
mod rules;
mod spec;
mod text;

pub use cli::run;
pub use library::{Diagnostic, Project, Rendered, to_yaml};
