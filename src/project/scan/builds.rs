//! Makes builds of the scanned files: one for each environment of a spec, and one for a file's manifests.

use std::path::Path;
use std::sync::Arc;

use super::{File, Scan};
use crate::kube::ClusterSettings;
use crate::parallel;
use crate::project::compile::{self, Choice, Keep, Settings};
use crate::project::inventory::{Inventory, Skipped};
use crate::project::{Build, BuildKind, Run};
use crate::rules::collisions::Claim;
use crate::text::Diagnostic;
use crate::text::diagnostic::BuildName;
use crate::text::files::STDIN;

/// How the specs are compiled.
#[derive(Clone, Copy)]
pub struct Compiling<'a> {
    pub choice: Choice<'a>,
    pub keep: Keep,
    /// All specs give one output, so they must have the same environments. Otherwise each file stands alone.
    pub is_one_stream: bool,
    pub settings: &'a Settings,
}

impl Scan {
    /// In the order of the files: each spec in each of its environments, and then the file's manifests.
    pub fn into_builds(
        self,
        run: &Run,
        compiling: Compiling,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> (Vec<Build>, Inventory) {
        let (Scan { files, mut inventory, .. }, Compiling { choice, keep, is_one_stream, settings }) =
            (self, compiling);
        let plans = super::plan::plan(&files, choice, is_one_stream, &mut inventory, diagnostics);
        let compiled = parallel::map(&plans, |plan| {
            let path = &files[plan.file].path;
            compile::builds(
                plan,
                keep,
                settings,
                &run.config.at(run.files, path).cluster,
                run.platform_at(path),
            )
        });
        let mut compiled =
            plans.iter().map(|plan| plan.file).zip(compiled).collect::<Vec<_>>().into_iter().peekable();
        let mut builds = Vec::new();
        for (index, mut file) in files.into_iter().enumerate() {
            file.count(&mut inventory);
            while let Some((_, environments)) = compiled.next_if(|(of, _)| *of == index) {
                builds.extend(environments.into_iter().map(|compiled| Build {
                    objects: compiled.objects,
                    text: compiled.text,
                    claims: compiled.claims,
                    spec: compiled.facts,
                    diagnostics: compiled.diagnostics,
                    ..file.build(run, BuildKind::Spec, compiled.environment, compiled.cluster)
                }));
            }
            let has_specs = !file.specs.is_empty();
            inventory.specs.append(&mut file.specs);
            if !file.objects.is_empty() || (!has_specs && !file.diagnostics.is_empty()) {
                builds.push(file.into_loose_build(run));
            } else {
                diagnostics.extend(file.diagnostics);
            }
        }
        (builds, inventory)
    }
}

impl File {
    fn count(&self, inventory: &mut Inventory) {
        inventory.checked_files += usize::from(!self.specs.is_empty() || self.services().next().is_some());
        if !self.specs.is_empty() {
            inventory.spec_files.push(self.path.clone());
        }
        if let Some(reason) = self.skip_reason {
            inventory.skipped.push(Skipped { path: self.path.clone(), reason });
        }
        if self.is_resource_list {
            inventory.resource_list = Some(Arc::clone(&self.source));
        }
    }

    /// A spec's build is named after its file, and that of loose manifests after their folder.
    fn build(
        &self,
        run: &Run,
        kind: BuildKind,
        environment: Option<String>,
        cluster: ClusterSettings,
    ) -> Build {
        let path = match self.path.parent() {
            _ if self.path == Path::new(STDIN) => self.source.name.clone(),
            _ if kind == BuildKind::Spec => self.path.display().to_string(),
            Some(folder) if !folder.as_os_str().is_empty() => folder.display().to_string(),
            _ => ".".into(),
        };
        let name =
            BuildName { path, environment, is_kustomization: false, ..BuildName::of_folder(&self.path) };
        let mut folder = run.files.absolute(&self.path);
        folder.pop();
        Build { is_named: self.is_named, ..Build::new(name, kind, cluster, folder) }
    }

    fn into_loose_build(self, run: &Run) -> Build {
        let empty = self.build(run, BuildKind::Loose, None, run.cluster_at(&self.path));
        let claims = parallel::each(&Vec::from_iter(self.services()), |object| Claim::of(object));
        Build { claims: vec![claims], objects: self.objects, diagnostics: self.diagnostics, ..empty }
    }
}
