//! The evaluator against the real kustomize, and its own cases.

// Tests may touch files and processes.
#![allow(clippy::disallowed_methods, clippy::disallowed_types, clippy::disallowed_macros)]

mod obstacles;
mod overlays;
mod reading;
mod real;
mod sharing;
mod spans;
mod traps;

use std::path::Path;

use super::log::{FILE_OUTSIDE_KUSTOMIZATION, KUSTOMIZE_REFUSES};
use super::{Build, Compiled, Evaluator};
use crate::text::files::Memory;
use crate::text::yaml::Node;
use crate::text::{Diagnostic, Sources, Span};

const SERVICE: &str = "apiVersion: v1
kind: Service
metadata:
  name: web
  labels: {tier: front}
spec:
  selector: {app: web}
  ports:
  - {name: http, port: 80, protocol: TCP}
";

const DEPLOYMENT: &str = "apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, ports: [{containerPort: 80}]}]}
";

/// A patch for [`SERVICE`], with `spec` on its fourth line.
fn service_patch(spec: &str) -> String {
    format!("apiVersion: v1\nkind: Service\nmetadata: {{name: web}}\nspec: {spec}\n")
}

/// Files in memory, with the sources that builds of them add.
#[derive(Default)]
struct Tree {
    files: Memory,
    sources: Sources,
}

fn compile_nothing(_: &Path, _: &Node) -> Compiled {
    Compiled::default()
}

/// Whether it says that `kustomize build` would fail.
fn is_refused(build: &Build) -> bool {
    let refusals = [&KUSTOMIZE_REFUSES, &FILE_OUTSIDE_KUSTOMIZATION];
    build.diagnostics.iter().any(|found| found.is_error() || refusals.contains(&found.problem.rule))
}

impl Tree {
    fn of<P: AsRef<Path>, T: AsRef<[u8]>>(files: impl IntoIterator<Item = (P, T)>) -> Self {
        let mut tree = Self::default();
        files.into_iter().for_each(|(path, text)| tree.files.insert(path, text.as_ref()));
        tree
    }

    fn evaluator(&self) -> Evaluator<'_> {
        Evaluator::new(&self.files, &self.sources, Path::new("/"), &compile_nothing)
    }

    fn build(&self, folder: &str) -> Build {
        self.evaluator().build(Path::new(folder))
    }

    /// A base with [`SERVICE`] and [`DEPLOYMENT`], and the folder `top` over it with these keys and files.
    fn overlay(keys: &str, files: &[(&str, &str)]) -> Self {
        let kustomization = format!("resources:\n- ../base\n{keys}\n");
        let own = [
            ("base/kustomization.yaml", "resources: [service.yaml, deployment.yaml]"),
            ("base/service.yaml", SERVICE),
            ("base/deployment.yaml", DEPLOYMENT),
            ("top/kustomization.yaml", &kustomization),
        ];
        Self::of(own.iter().chain(files).copied())
    }

    /// Each diagnostic of the build of `top`, as `code file:line`.
    fn findings(&self) -> Vec<String> {
        self.build("top").diagnostics.iter().map(|found| self.finding(found)).collect()
    }

    fn finding(&self, found: &Diagnostic) -> String {
        format!("{} {}", found.problem.rule.code, self.line(found.span))
    }

    /// `file:line`.
    fn line(&self, span: Span) -> String {
        let place = self.sources.place(span);
        format!("{}:{}", place.source.name, place.position().0)
    }
}
