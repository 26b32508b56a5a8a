//! Generated files and trees that stand aside for their specs, and the builds of those that have values of their own.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::generated::stamp::Stamp;
use super::{Choice, Keep, Options, Project, Run};
use crate::text::diagnostic::BuildName;
use crate::text::files::{Files, STDIN, normalized};

/// A generated file or tree.
pub struct Output {
    /// The file, or the root of the tree, as the user would type it.
    pub path: PathBuf,
    pub files: Vec<PathBuf>,
    pub specs: Vec<PathBuf>,
    pub values: Vec<PathBuf>,
    stamp: Stamp,
}

impl Output {
    /// `None` unless `file` has a stamp.
    fn around(files: &dyn Files, file: &Path) -> Option<Self> {
        let stamp = Stamp::of(&files.text(file).ok()?.text)?.ok()?;
        let file = files.absolute(file);
        let anchor = stamp.anchor(&file);
        let follow = |names: &[String]| {
            let path = |name: &String| files.shown(&normalized(&files.resolve(anchor).join(name)));
            names.iter().map(path).collect()
        };
        Some(Self {
            path: files.shown(if stamp.tree_depth.is_some() { anchor } else { &file }),
            files: Vec::new(),
            specs: follow(&stamp.specs),
            values: follow(&stamp.values),
            stamp,
        })
    }

    /// The outputs that the generated files at `paths` are part of.
    pub(super) fn all(files: &dyn Files, mut paths: Vec<PathBuf>) -> Vec<Self> {
        paths.sort_unstable();
        let mut outputs: Vec<Self> = Vec::new();
        for path in paths {
            let is_next = |last: &Self| !files.absolute(&path).starts_with(files.absolute(&last.path));
            if outputs.last().is_none_or(is_next) {
                let Some(output) = Self::around(files, &path) else { continue };
                outputs.push(output);
            }
            outputs.last_mut().into_iter().for_each(|last| last.files.push(path.clone()));
        }
        outputs
    }

    /// Whether the generated `file` was written with values that cannot be read again, such as those of a pipe.
    pub(super) fn has_lost_values(files: &dyn Files, file: &Path, text: &str) -> bool {
        let Some(Ok(stamp)) = Stamp::of(text) else { return false };
        let is_lost =
            |name: &String| name == STDIN || !files.is_file(&stamp.anchor(&files.absolute(file)).join(name));
        stamp.values.iter().any(is_lost)
    }

    /// Whether it was written with `--values` or `--set` that the run does not have.
    pub fn has_own_values(&self, run: &Run) -> bool {
        let resolved = |paths: &[PathBuf]| Vec::from_iter(paths.iter().map(|path| run.files.resolve(path)));
        (!self.values.is_empty() || !self.stamp.set.is_empty())
            && (resolved(&self.values), &self.stamp.set) != (resolved(&run.options.values), &run.options.set)
    }

    pub fn has_same_values(&self, other: &Self) -> bool {
        (&self.stamp.values, &self.stamp.set) == (&other.stamp.values, &other.stamp.set)
    }
}

impl Run<'_> {
    /// Builds the specs of one of the project's outputs with its values, since that is what gets deployed. The builds
    /// are named after the output.
    pub fn add_builds_of_output(&self, project: &mut Project, position: usize) {
        let Output { path, specs, values, stamp, .. } = &project.inventory.outputs[position];
        let options = Options {
            only: stamp.only.clone(),
            values: values.clone(),
            set: stamp.set.clone(),
            cluster: self.options.cluster.or(&stamp.cluster().unwrap_or_default()),
            ..Options::default()
        };
        let choice = Choice::All(stamp.env.as_deref());
        let Ok(mut own) = (Run { options, ..self.clone() }).compile_specs(specs, choice, Keep::Objects)
        else {
            return;
        };
        let renamed = |name: &BuildName| {
            let (environment, location) = (name.environment.clone(), path.clone());
            Arc::new(BuildName { path: path.display().to_string(), environment, location, ..name.clone() })
        };
        let is_chosen = |name: &BuildName| {
            self.options.environment.as_ref().zip(name.environment.as_ref()).is_none_or(|(a, b)| a == b)
        };
        own.builds.retain(|build| is_chosen(&build.name));
        for build in &mut own.builds {
            build.name = renamed(&build.name);
        }
        for mut diagnostic in own.diagnostics {
            if let Some(build) = diagnostic.context().builds.first().cloned() {
                if !is_chosen(&build) {
                    continue;
                }
                diagnostic = diagnostic.in_build(&renamed(&build));
            }
            diagnostic.problem.message += &format!(", with the values of {}", path.display());
            project.diagnostics.push(diagnostic);
        }
        project.builds.append(&mut own.builds);
        self.form_clusters(&mut project.builds, project.together);
    }
}
