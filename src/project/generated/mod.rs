//! Generated files: what they should hold, how those on disk differ from that, and whose they are.

mod changes;
pub mod checksum;
mod owner;
pub mod stamp;
pub mod verify;

use std::path::{Path, PathBuf};

pub use changes::{Change, Changes};
use stamp::Stamp;

use super::output::{Format, tree, tree_traps};
use super::{Build, Choice, Error, Keep, Project, Run};
use crate::deploy::clusters;
use crate::text::files::{FileKind, Files, STDIN};
use crate::text::{Diagnostic, quoted};

#[derive(Clone)]
pub enum Destination {
    File(PathBuf, Format),
    Tree(PathBuf),
}

impl Destination {
    pub fn path(&self) -> &Path {
        let (Destination::File(path, _) | Destination::Tree(path)) = self;
        path
    }

    /// The tree's root, or the file's folder. A stamp's paths start there.
    pub fn folder(&self) -> &Path {
        match self {
            Destination::File(path, _) => {
                path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
            }
            Destination::Tree(root) => root,
        }
    }
}

/// What specs give for a destination.
pub struct Generated {
    pub destination: Destination,
    /// Each path with its text. There are none if the project has errors.
    pub files: Vec<(PathBuf, String)>,
    /// The paths that the user gave for the specs.
    specs: Vec<PathBuf>,
    pub project: Project,
}

impl Run<'_> {
    /// The specs at `paths` as one cluster, in the run's environment.
    pub fn render(&self, paths: &[PathBuf], keep: Keep) -> Result<Project, Error> {
        let choice = Choice::One(self.options.environment.as_deref());
        self.compile_specs(paths, choice, keep)
    }

    pub fn generate(&self, specs: &[PathBuf], destination: &Destination) -> Result<Generated, Error> {
        let stamp = self.stamp(specs, destination);
        let folder = checksum::folder_name(self.files, &stamp, destination.folder());
        let (project, files) = match destination {
            Destination::File(path, format) => {
                let mut project = self.render(specs, format.keep())?;
                let body = format.pieces(&mut project).concat();
                let place = folder.join(path.file_name().unwrap_or_default());
                // JSON has no comments.
                let text =
                    if *format == Format::Yaml { checksum::stamped(&stamp, &place, &body) } else { body };
                (project, vec![(path.clone(), text)])
            }
            Destination::Tree(root) => {
                let choice = self
                    .options
                    .environment
                    .as_deref()
                    .map_or(Choice::All(None), |name| Choice::One(Some(name)));
                let mut project = self.compile_specs(specs, choice, Keep::ForTree)?;
                let files = tree_files(&mut project, stamp.env.is_none());
                let stamped = files.into_iter().map(|(path, body)| {
                    (root.join(&path), checksum::stamped(&stamp.in_tree(&path), &folder.join(&path), &body))
                });
                (project, stamped.collect())
            }
        };
        let files = if project.has_errors() { Vec::new() } else { files };
        Ok(Generated { destination: destination.clone(), files, specs: specs.to_vec(), project })
    }

    /// What kustomize would change or refuse in a tree, apart from what is ignored. Such a tree is not written.
    pub fn kustomize_traps(&self, generated: &Generated) -> Vec<Diagnostic> {
        let is_trap = |found: &Diagnostic| *found.problem.rule == tree_traps::KUSTOMIZE_CHANGES_TREE;
        let traps = generated.project.diagnostics.iter().filter(|found| is_trap(found));
        self.unsilenced(traps.cloned().collect()).into_iter().filter(is_trap).collect()
    }

    fn stamp(&self, specs: &[PathBuf], destination: &Destination) -> Stamp {
        let anchor = self.files.resolve(destination.folder());
        let relative = |path: &PathBuf| recorded_path(self.files, path, &anchor);
        let (options, flags) = (&self.options, self.options.cluster.as_text());
        Stamp {
            env: options.environment.clone(),
            only: Vec::from_iter(std::collections::BTreeSet::from_iter(options.only.iter().cloned())),
            values: options.values.iter().map(relative).collect(),
            set: options.set.clone(),
            kube_version: flags.version,
            node_port_range: flags.node_ports,
            service_cidr: flags.service_cidrs,
            ..Stamp::of_specs(specs.iter().map(relative).collect())
        }
    }
}

/// An input's path as a stamp has it.
fn recorded_path(files: &dyn Files, path: &Path, anchor: &Path) -> String {
    // A pipe cannot be read again, by any name.
    if matches!(files.kind(path), Ok(FileKind::Stream)) {
        return STDIN.into();
    }
    let resolved = files.resolve(path);
    let relative = pathdiff::diff_paths(&resolved, anchor).unwrap_or(resolved);
    match relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/").as_str() {
        ambiguous @ ("" | STDIN) => format!("./{ambiguous}"),
        relative => relative.to_owned(),
    }
}

/// With `all_environments`, a base and overlays if there are any. What stands in the way is left in the project.
fn tree_files(project: &mut Project, all_environments: bool) -> tree::Files {
    let Ok(clusters) = clusters::by_label(&Vec::from_iter(&project.builds)) else {
        return tree::Files::new();
    };
    for cluster in &clusters {
        let claims = cluster.builds.iter().flat_map(|build| build.claims.iter().flatten());
        project.diagnostics.extend(tree_traps::namesakes_in_default(claims));
    }
    fn items<'b>(builds: &[&'b Build]) -> Vec<tree::Item<'b>> {
        let of_build = |build: &&'b Build| {
            let services = build.services().map(|object| tree::Item::Service(&object.service));
            services.chain(build.manifests().map(tree::Item::companion))
        };
        builds.iter().flat_map(of_build).collect()
    }
    if !all_environments || clusters[0].label.is_none() {
        return tree::flat(&items(&clusters[0].builds));
    }
    let names = clusters.iter().filter_map(|cluster| cluster.label);
    let refusals = unusable_folder_names(names, project);
    if project.has_errors() || !refusals.is_empty() {
        project.diagnostics.extend(refusals);
        return tree::Files::new();
    }
    let overlays =
        clusters.iter().map(|cluster| (cluster.label.unwrap_or_default().to_owned(), items(&cluster.builds)));
    tree::with_overlays(&Vec::from_iter(overlays))
}

fn unusable_folder_names<'n>(names: impl Iterator<Item = &'n str>, project: &Project) -> Vec<Diagnostic> {
    const HELP: &str =
        "use letters, digits, and `-`, `_` or `.` between them, and let no two differ only in case";
    let mut taken = foldhash::HashSet::default();
    let unusable = names.filter(|name| !(tree::is_folder_name(name) && taken.insert(name.to_lowercase())));
    let explain = |name: &str| {
        let message = format!("the environment {} cannot name a folder of its own", quoted(name));
        project.inventory.specs.iter().find_map(|spec| spec.at_environment(name, message.clone(), HELP))
    };
    unusable.take(crate::text::limits::DIAGNOSTICS_SHOWN).filter_map(explain).collect()
}
