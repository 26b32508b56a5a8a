//! Changed files that `render` cannot read as objects, or that no build reads.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use crate::commands::diff::deployed;
use crate::commands::diff::side::{Side, content, has_changed};
use crate::kube::ServiceView;
use crate::kustomize::Role;
use crate::parallel;
use crate::project::discover::is_walked;
use crate::project::generated::{checksum, stamp};
use crate::project::unjudged::Tools;
use crate::project::{Build, config};
use crate::text::Span;

const UNRENDERED: &str = "part of a release that is not rendered";
const INCOMPLETE: &str = "part of an incomplete build";

/// The files that differ between the sides. Their paths are as [`Side::inside`] gives them.
pub struct Changed {
    pub all: BTreeSet<PathBuf>,
    /// Those whose effect cannot be known whatever they hold, each with what it is.
    pub opaque: BTreeMap<PathBuf, &'static str>,
    /// Those that no build reads on a side that has them.
    pub unread: BTreeSet<PathBuf>,
    /// Those that builds and apps read, by the position of a side and the whole span of their text there.
    pub by_text: HashMap<(usize, Span), PathBuf>,
}

impl Changed {
    pub fn between(old: &Side, new: &Side) -> Self {
        let (mut opaque, mut unread, mut all) = (BTreeMap::new(), BTreeSet::new(), BTreeSet::new());
        let mut read_by_either = HashSet::default();
        for side in [old, new] {
            let read = read_files(side);
            let settings = side.project.inventory.deployment.settings.iter();
            let builds = side.project.builds.iter().flat_map(|build| &build.evaluation);
            let of_charts =
                builds.flat_map(|evaluation| &evaluation.inputs).filter(|input| input.role == Role::Chart);
            let settings: HashSet<PathBuf> =
                settings.chain(of_charts).map(|input| side.inside(&input.path)).collect();
            let mut tools = Tools::new(side.run.files, side.root);
            for path in side.run.files_at(side.root) {
                let inside = side.inside(&path);
                if let Some(what) = tools.source(&path).filter(|_| !settings.contains(&inside)) {
                    opaque.insert(inside, what);
                } else if is_walked(&path) && !path.ends_with(config::FILE_NAME) {
                    unread.insert(inside);
                }
            }
            for (path, what) in unknown_to_builds(side) {
                opaque.entry(side.inside(&path)).or_insert(what);
            }
            all.extend(side.project.loose_files(&side.run).into_iter().map(|path| side.inside(path)));
            read_by_either.extend(read.into_iter().chain(settings));
        }
        for path in lost_to_incomplete_builds(old, new) {
            opaque.entry(old.inside(path)).or_insert(INCOMPLETE);
        }
        all.extend(opaque.keys().chain(&unread).chain(&read_by_either).cloned());
        let all = Vec::from_iter(all);
        let are_changed = parallel::each(&all, |inside| has_changed(old, new, inside));
        let all = BTreeSet::from_iter(all.into_iter().zip(are_changed).filter(|one| one.1).map(|one| one.0));
        opaque.retain(|path, _| all.contains(path));
        unread.retain(|path| all.contains(path) && !read_by_either.contains(path));
        let mut by_text = HashMap::default();
        for (at, side) in [old, new].into_iter().enumerate() {
            let of_builds =
                side.project.builds.iter().flat_map(|build| &build.evaluation).flat_map(|own| &own.inputs);
            for input in of_builds.chain(&side.project.inventory.deployment.settings) {
                by_text.entry((at, input.source.whole())).or_insert_with(|| side.inside(&input.path));
            }
        }
        let mut changed = Self { all, opaque, unread, by_text };
        changed.add_outputs(old, new);
        changed
    }

    /// A spec stands for its output, so it hides an edit there.
    fn add_outputs(&mut self, old: &Side, new: &Side) {
        let [earlier, later] = [old, new].map(|side| {
            let outputs = side.project.inventory.outputs.iter();
            HashMap::from_iter(outputs.map(|output| {
                let path = side.inside(&output.path);
                let files = self.below(&path).filter(|file| is_generated(side, file));
                (path.clone(), (output, Vec::from_iter(files.cloned())))
            }))
        });
        let included = new.project.inventory.included_files.keys();
        let has_changed_include = included.map(|path| new.inside(path)).any(|path| self.all.contains(&path));
        for (path, (output, files)) in &later {
            let edited = files.iter().filter(|file| checksum::is_wrong(new.run.files, &new.path_of(file)));
            self.opaque.extend(edited.map(|file| (file.clone(), "a generated file that was edited")));
            let Some((before, earlier_files)) = earlier.get(path) else { continue };
            let is_changed = |source: &PathBuf| self.below(&new.inside(source)).next().is_some();
            if has_changed_include
                || !output.has_same_values(before)
                || output.specs.iter().chain(&output.values).any(is_changed)
            {
                continue;
            }
            for file in files.iter().chain(earlier_files) {
                // The first line is the stamp.
                let body =
                    |side| Some(content(side, file)?.splitn(2, |&byte| byte == b'\n').last()?.to_vec());
                if body(old) != body(new) {
                    self.opaque.entry(file.clone()).or_insert("a generated file whose spec did not change");
                }
            }
        }
        for file in earlier.values().chain(later.values()).flat_map(|(_, files)| files) {
            self.unread.remove(file);
        }
    }

    /// The changed files at or below `path`.
    fn below<'s>(&'s self, path: &'s Path) -> impl Iterator<Item = &'s PathBuf> {
        self.all.range(path.to_owned()..).take_while(move |file| file.starts_with(path))
    }
}

fn is_generated(side: &Side, inside: &Path) -> bool {
    side.run.files.text(&side.path_of(inside)).is_ok_and(|file| file.text.starts_with(stamp::MARK))
}

/// The files from which a side's builds are made.
fn read_files(side: &Side) -> HashSet<PathBuf> {
    let (project, inventory) = (&side.project, &side.project.inventory);
    let mut read: HashSet<PathBuf> = HashSet::default();
    for build in &project.builds {
        match &build.evaluation {
            Some(evaluation) => {
                read.extend(evaluation.inputs.iter().map(|input| input.path.to_path_buf()));
                read.extend(project.listed_files(&side.run, build));
            }
            None => _ = read.insert(build.path().to_owned()),
        }
    }
    let of_outputs = inventory.outputs.iter().flat_map(|output| output.files.iter().chain(&output.values));
    let of_specs = inventory.spec_files.iter().chain(inventory.included_files.keys());
    let values = side.run.options.values.iter().filter(|path| side.run.files.is_file(path));
    read.iter().chain(of_outputs).chain(of_specs).chain(values).map(|path| side.inside(path)).collect()
}

/// The files that were skipped, and those of which an incomplete build may make more than is known.
fn unknown_to_builds(side: &Side) -> Vec<(PathBuf, &'static str)> {
    let project = &side.project;
    let skipped = project.inventory.skipped.iter().map(|file| (file.path.clone(), file.reason.noun()));
    let unrendered = project.inventory.deployment.unrendered.iter();
    let mut unknown =
        Vec::from_iter(skipped.chain(unrendered.map(|input| (input.path.to_path_buf(), UNRENDERED))));
    for build in project.incomplete_builds() {
        let Some(evaluation) = &build.evaluation else { continue };
        let gap_files: HashSet<_> =
            evaluation.gaps.iter().map(|gap| side.run.sources.of(gap.span).whole()).collect();
        let affected = evaluation.inputs.iter().filter(|input| {
            input.role != Role::Resource
                || !evaluation.unjudged_services.is_empty()
                || gap_files.contains(&input.source.whole())
        });
        let paths =
            affected.map(|input| input.path.to_path_buf()).chain(project.listed_files(&side.run, build));
        unknown.extend(paths.map(|path| (path, INCOMPLETE)));
    }
    unknown
}

/// Where a build has a new gap: the files that it no longer reads, or all of its files if it has lost a Service.
/// That Service may lie in the gap, so it is not shown as deleted.
fn lost_to_incomplete_builds<'s>(old: &'s Side, new: &Side) -> Vec<&'s Path> {
    let in_doubt =
        deployed::in_doubt(&old.project, &new.project).into_iter().flat_map(|build| &build.evaluation);
    let mut lost =
        Vec::from_iter(in_doubt.flat_map(|evaluation| &evaluation.inputs).map(|input| &*input.path));
    let earlier: foldhash::HashMap<PathBuf, &Build> =
        old.project.builds.iter().map(|build| (old.inside(build.path()), build)).collect();
    for after in new.project.incomplete_builds().filter(|build| build.deployed.is_none()) {
        let Some(before) = earlier.get(&new.inside(after.path())) else { continue };
        let (Some(was), Some(is)) = (&before.evaluation, &after.evaluation) else { continue };
        let known_gaps: HashSet<&str> = was.gaps.iter().map(|gap| gap.reason.as_str()).collect();
        if is.gaps.iter().all(|gap| known_gaps.contains(gap.reason.as_str())) {
            continue;
        }
        let read: HashSet<PathBuf> = is.inputs.iter().map(|input| new.inside(&input.path)).collect();
        let kept: HashSet<String> = after.services().map(|object| object.service.id()).collect();
        let lacks_a_service = before.services().any(|object| !kept.contains(&object.service.id()));
        let paths = was.inputs.iter().map(|input| &*input.path);
        lost.extend(paths.filter(|path| lacks_a_service || !read.contains(&old.inside(path))));
    }
    lost
}
