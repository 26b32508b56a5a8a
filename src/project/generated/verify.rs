//! Finds generated files by their first comment, generates them again, and reports those that differ.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use indexmap::IndexMap;

use super::changes::{Stray, is_generated};
use super::stamp::{Stamp, Unusable};
use super::{Change, Changes, Destination, Generated};
use crate::parallel;
use crate::project::output::Format;
use crate::project::scan::Scan;
use crate::project::surroundings::Surroundings;
use crate::project::{Build, Choice, Keep, Options, Run};
use crate::text::files::{STDIN, normalized};
use crate::text::remedy::Regeneration;
use crate::text::{Action, Diagnostic, Help, Problem, Remedy, Source, declare_rules};

declare_rules! {
    /// A generated file is not what its spec gives.
    ///
    /// The spec or its values changed, or the file was edited, deleted, or is no longer part of the output.
    /// Move any edit that you want to keep into the spec, and run the command in the help. Add `--check` to
    /// that command to see the difference first. If the file is a copy, remove its first comment to make it yours.
    pub STALE_OUTPUT = Error("stale-output");

    /// `render` cannot tell whether a generated file is current.
    ///
    /// Its spec came from stdin or lies outside the repository, or a newer `render` wrote it, or the file is a
    /// copy. Its Services are still checked, like those of any manifest. Generate it again from a spec in the
    /// repository, or upgrade `render`.
    OUTPUT_UNVERIFIED = Advice("output-unverified");
}

/// One generated file or tree.
struct Output {
    destination: Destination,
    /// How many of its files carry each stamp, and one of them. A hand edit can make them differ.
    stamps: IndexMap<Stamp, (usize, Arc<Source>)>,
    /// Its files among the scanned ones.
    inputs: Vec<usize>,
}

#[derive(Default)]
struct Verified {
    diagnostics: Vec<Diagnostic>,
    files: Vec<PathBuf>,
    /// The folders of overlays that are not the spec's.
    copies: Vec<PathBuf>,
}

/// Why a stamp cannot be followed to its specs.
enum Unfollowable {
    Stdin,
    Path(PathBuf),
    Flags,
}

fn at_comment(problem: Problem, source: &Source) -> Diagnostic {
    problem.at(source.span(0..source.text.lines().next().map_or(0, str::len)))
}

/// Whether the stamp of the file at the absolute `path` names one of `inputs`.
fn names_any(stamp: &Stamp, path: &Path, inputs: &HashSet<PathBuf>) -> bool {
    let is_input = |named: &String| inputs.contains(&normalized(&stamp.anchor(path).join(named)));
    stamp.specs.iter().chain(&stamp.values).any(is_input)
}

impl Run<'_> {
    /// Verifies the generated files among the inputs, and those elsewhere that were made from an input. The
    /// Services of a verified file are its spec's business, and are set aside. Also gives the paths of the verified files.
    pub(in crate::project) fn verify_generated(
        &self,
        scan: &mut Scan,
        surroundings: &Surroundings,
    ) -> (Vec<Diagnostic>, Vec<PathBuf>) {
        let (mut diagnostics, mut paths) = (Vec::new(), Vec::new());
        let mut outputs: BTreeMap<PathBuf, Output> = BTreeMap::new();
        let inputs = self.possible_sources(scan, surroundings);
        for (index, file) in scan.files.iter_mut().enumerate().filter(|(_, file)| file.is_generated) {
            let problem = match Stamp::of(&file.source.text) {
                Some(Ok(stamp)) => {
                    // What is made from a changed file is part of the change, also where it lies beside that file.
                    file.is_neighbour &= !names_any(&stamp, &self.files.resolve(&file.path), &inputs);
                    self.add_output(&mut outputs, &file.path, stamp, &file.source).inputs.push(index);
                    continue;
                }
                Some(Err(Unusable::Newer)) => {
                    OUTPUT_UNVERIFIED.says("a newer `render` generated this file", "upgrade `render`")
                }
                _ => STALE_OUTPUT.says(
                    "the first comment of this generated file is damaged",
                    "generate it again with `--force`",
                ),
            };
            diagnostics.push(at_comment(problem, &file.source));
        }
        for (path, stamp, source) in self.made_from(&inputs, scan, surroundings) {
            self.add_output(&mut outputs, &path, stamp, &source);
        }
        let outputs: Vec<Output> = outputs.into_values().collect();
        let results = parallel::map(&outputs, |output| self.verify_one(output, surroundings.root()));
        for (output, result) in outputs.iter().zip(results) {
            match result {
                Ok(verified) => {
                    scan.inventory.generated_files += verified.files.len();
                    paths.extend(verified.files);
                    diagnostics.extend(verified.diagnostics);
                    for &index in &output.inputs {
                        let path = self.files.absolute(&scan.files[index].path);
                        if !verified.copies.iter().any(|folder| path.starts_with(folder)) {
                            scan.files[index].set_aside();
                        }
                    }
                }
                Err(unverified) => diagnostics.push(unverified),
            }
        }
        (diagnostics, paths)
    }

    fn add_output<'o>(
        &self,
        outputs: &'o mut BTreeMap<PathBuf, Output>,
        path: &Path,
        stamp: Stamp,
        source: &Arc<Source>,
    ) -> &'o mut Output {
        let path = self.files.absolute(path);
        let destination = match stamp.tree_depth {
            Some(_) => Destination::Tree(self.files.shown(stamp.anchor(&path))),
            None => Destination::File(self.files.shown(&path), Format::Yaml),
        };
        let output = outputs.entry(destination.path().to_owned()).or_insert(Output {
            destination,
            stamps: IndexMap::new(),
            inputs: Vec::new(),
        });
        let of_whole = Stamp { tree_depth: None, overlay: None, ..stamp };
        output.stamps.entry(of_whole).or_insert((0, Arc::clone(source))).0 += 1;
        output
    }

    /// The inputs that a stamp may name: specs and values, with the folders above them.
    fn possible_sources(&self, scan: &Scan, surroundings: &Surroundings) -> HashSet<PathBuf> {
        let specs = scan
            .files
            .iter()
            .filter(|file| !file.specs.is_empty() && !file.is_neighbour && self.files.is_file(&file.path));
        let values = if surroundings.is_git() { scan.other_named.as_slice() } else { &[] };
        let with_folders =
            |path: &PathBuf| Vec::from_iter(self.files.resolve(path).ancestors().map(Path::to_owned));
        specs.map(|file| &file.path).chain(values).flat_map(with_folders).collect()
    }

    /// The generated files around the scanned ones whose stamp names one of `inputs`.
    fn made_from(
        &self,
        inputs: &HashSet<PathBuf>,
        scan: &Scan,
        surroundings: &Surroundings,
    ) -> Vec<(PathBuf, Stamp, Arc<Source>)> {
        if inputs.is_empty() {
            return Vec::new();
        }
        let known: HashSet<PathBuf> = scan.files.iter().map(|file| self.files.absolute(&file.path)).collect();
        let found = parallel::each(surroundings.files(), |path| {
            if known.contains(path) || !is_generated(self.files, path) {
                return None;
            }
            let bytes = self.files.read(path, usize::MAX).ok()?;
            let comment = encoding_rs::UTF_8.decode(&bytes).0.lines().next()?.to_owned();
            let stamp = Stamp::of(&comment)?.ok()?;
            if !names_any(&stamp, path, inputs) {
                return None;
            }
            Some((path.clone(), stamp, self.sources.add(self.files.name(&self.files.shown(path)), comment)))
        });
        found.into_iter().flatten().collect()
    }

    fn verify_one(&self, output: &Output, root: &Path) -> Result<Verified, Diagnostic> {
        let Some((stamp, (_, source))) = output.stamps.iter().rev().max_by_key(|(_, (count, _))| *count)
        else {
            return Ok(Verified::default());
        };
        let unverified = |reason: String| {
            let help = "generate it from a spec in this repository, or remove this comment";
            at_comment(OUTPUT_UNVERIFIED.says(reason, help), source)
        };
        let regenerating = |files| {
            let output = output.destination.path().to_owned();
            Remedy::of(Action::Regenerate(Arc::new(Regeneration { output, files })))
        };
        let stale = |message: String, help: String| {
            let help = Help::new(help, regenerating(Vec::new()));
            Ok(Verified {
                diagnostics: vec![at_comment(STALE_OUTPUT.says(message, help), source)],
                ..Verified::default()
            })
        };
        let files = self.files;
        let anchor = files.resolve(output.destination.folder());
        let (run, specs) = match self.as_recorded(stamp, &anchor, root) {
            Ok(recorded) => recorded,
            Err(Unfollowable::Stdin) => return Err(unverified("this file was generated from stdin".into())),
            Err(Unfollowable::Flags) => {
                return stale(
                    "the first comment of this generated file is damaged".into(),
                    "generate it again".into(),
                );
            }
            Err(Unfollowable::Path(path)) => {
                let message = format!(
                    "this file was generated from {}, which cannot be read",
                    files.shown(&path).display()
                );
                return if files.kind(&path).is_err() && (path.starts_with(root) || !anchor.starts_with(root))
                {
                    stale(message, "generate it again from where the spec is now, or delete it".into())
                } else {
                    Err(unverified(message))
                };
            }
        };
        let command = command(stamp, &specs, &run.options.values, &output.destination);
        let Some((generated, changes)) = run.regenerate(&specs, &output.destination) else {
            return stale(
                "the spec that this file was generated from no longer renders".into(),
                format!("run `{command}` to see why"),
            );
        };
        let needs_force = changes.list.iter().any(|change| change.foreign.is_some());
        let is_writable =
            !needs_force && !self.refuses(&generated.project) && self.kustomize_traps(&generated).is_empty();
        let new_files = changes.list.iter().map(|change| (change.path.clone(), change.new.clone()));
        let remedy = regenerating(if is_writable { new_files.collect() } else { Vec::new() });
        let stale_files = changes.list.iter().map(|change| self.describe_change(change, &command, &remedy));
        let overlays = changes.strays.iter().filter(|stray| stray.is_overlay);
        Ok(Verified {
            diagnostics: stale_files
                .chain(changes.strays.iter().map(|stray| self.describe_stray(stray)))
                .collect(),
            files: generated.files.into_iter().map(|(path, _)| path).collect(),
            copies: overlays.filter_map(|stray| Some(files.absolute(stray.path.parent()?))).collect(),
        })
    }

    /// The run that a stamp records, and its specs. The stamp's paths start at `anchor`.
    fn as_recorded(
        &self,
        stamp: &Stamp,
        anchor: &Path,
        root: &Path,
    ) -> Result<(Self, Vec<PathBuf>), Unfollowable> {
        let files = self.files;
        let follow = |name: &String| {
            let path = normalized(&anchor.join(name));
            // The comment is anybody's text: it gets no device or pipe opened, and no folder walked outside the root.
            match () {
                _ if name == STDIN => Err(Unfollowable::Stdin),
                _ if files.is_file(&path) || (files.is_folder(&path) && path.starts_with(root)) => {
                    Ok(files.shown(&path))
                }
                _ => Err(Unfollowable::Path(path)),
            }
        };
        let specs = stamp.specs.iter().map(follow).collect::<Result<_, _>>()?;
        let values = stamp.values.iter().map(follow).collect::<Result<_, _>>()?;
        let cluster = stamp.cluster().ok_or(Unfollowable::Flags)?;
        let options = Options {
            environment: stamp.env.clone(),
            only: stamp.only.clone(),
            values,
            set: stamp.set.clone(),
            cluster,
            ..Options::default()
        };
        Ok((Run { options, ..self.clone() }, specs))
    }

    /// The builds of the specs that a stamp names. There are none if they cannot be read.
    pub(in crate::project) fn builds_behind(&self, stamp: &Stamp, anchor: &Path, root: &Path) -> Vec<Build> {
        let Ok((run, specs)) = self.as_recorded(stamp, &self.files.resolve(anchor), root) else {
            return Vec::new();
        };
        let choice = Choice::All(stamp.env.as_deref());
        run.compile_specs(&specs, choice, Keep::Objects).map(|project| project.builds).unwrap_or_default()
    }

    /// The files that there should be, and the differences. The spec's own diagnostics are left out: they would
    /// quote a file that the user did not name.
    fn regenerate(&self, specs: &[PathBuf], destination: &Destination) -> Option<(Generated, Changes)> {
        let generated = self.generate(specs, destination).ok()?;
        if generated.project.inventory.specs.is_empty() || generated.project.has_errors() {
            return None;
        }
        let changes = self.changes(&generated, false).ok()?;
        Some((generated, changes))
    }

    fn stored_source(&self, path: &Path, text: &str) -> Arc<Source> {
        self.sources.add(self.files.name(path.strip_prefix(".").unwrap_or(path)), text)
    }

    fn describe_change(&self, change: &Change, command: &str, remedy: &Remedy) -> Diagnostic {
        let source = self.stored_source(&change.path, change.old.as_deref().unwrap_or_default());
        let (message, line) = match (&change.old, &change.new) {
            (None, _) => ("this generated file is missing", 0..0),
            (_, None) => ("this generated file is left over: the spec no longer gives it", 0..0),
            (Some(old), Some(new)) => {
                // The comment differs in what does not count, if the rest of the file differs too.
                let is_same = |(number, (old, new)): &(usize, (&str, &str))| {
                    old.trim_end_matches(['\r', '\n']) == *new
                        || (*number == 0 && super::stamp::is_current(old, new))
                };
                let same = old.split_inclusive('\n').zip(new.lines()).enumerate().take_while(is_same);
                let line = source.line_at(same.map(|(_, (old, _))| old.len()).sum()).1;
                ("this generated file is stale: from here on it is not what the spec gives", line)
            }
        };
        let help = match &change.foreign {
            None => format!("run `{command}`"),
            Some(reason) => {
                format!("{reason}; move what you want to keep into the spec, and run `{command} --force`")
            }
        };
        STALE_OUTPUT.says(message, Help::new(help, remedy.clone())).at(source.span(line))
    }

    fn describe_stray(&self, stray: &Stray) -> Diagnostic {
        let rule = if stray.is_overlay { &OUTPUT_UNVERIFIED } else { &STALE_OUTPUT };
        let what = if stray.is_overlay { "overlay" } else { "file" };
        let problem = rule.says(
            format!("the spec does not give this {what}: {}", stray.reason()),
            format!("delete the {what}, or remove render's comment to make it yours"),
        );
        at_comment(problem, &self.stored_source(&stray.path, &stray.text))
    }
}

/// The command that generates the output again, to be shown and never run.
fn command(stamp: &Stamp, specs: &[PathBuf], values: &[PathBuf], destination: &Destination) -> String {
    let text = |path: &Path| path.display().to_string();
    let mut words: Vec<String> =
        std::iter::once("render".into()).chain(specs.iter().map(|path| text(path))).collect();
    let single = [
        ("-e", &stamp.env),
        ("--kube-version", &stamp.kube_version),
        ("--node-port-range", &stamp.node_port_range),
        ("--service-cidr", &stamp.service_cidr),
    ];
    let flags = single.into_iter().filter_map(|(flag, value)| Some((flag, value.clone()?)));
    let flags = flags
        .chain(stamp.only.iter().map(|name| ("--only", name.clone())))
        .chain(values.iter().map(|path| ("--values", text(path))))
        .chain(stamp.set.iter().map(|assignment| ("--set", assignment.clone())));
    let last =
        (if matches!(destination, Destination::Tree(_)) { "-k" } else { "-w" }, text(destination.path()));
    words.extend(flags.chain([last]).flat_map(|(flag, value)| [flag.into(), value]));
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| "render".into())
}
