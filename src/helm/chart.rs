//! Reads a chart and its dependencies through [`Files`]. What is read here is all that `helm` gets to see.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use super::values;
use crate::kustomize::{Input, Role, tree};
use crate::text::files::{Files, Listing, normalized};
use crate::text::host::Digest;
use crate::text::remote::{NOT_FETCHED, Remote};
use crate::text::yaml::{self, Dialect, Entry, Node, Text};
use crate::text::{Source, Sources, Span, limits, quoted};

pub const CHART_FILE: &str = "Chart.yaml";
pub const DEFAULTS_FILE: &str = "values.yaml";
const BLOCK_BYTES: usize = 4096;

#[derive(Default)]
pub struct Chart {
    pub name: Text,
    /// It stands for every byte of the chart and its parts.
    pub digest: String,
    /// By their paths from its folder, without those of its parts.
    files: BTreeMap<PathBuf, Vec<u8>>,
    parts: Vec<Part>,
    /// The files that the user can change. A fetched chart has none.
    inputs: BTreeMap<PathBuf, Input>,
    bytes: usize,
}

/// A chart that goes into `charts/`.
struct Part {
    aliases: Vec<Text>,
    chart: Arc<Chart>,
}

impl Chart {
    /// Its files and those of its parts, each at the path where Helm looks for it.
    pub fn all_files(&self) -> Vec<(PathBuf, &[u8])> {
        let mut all = Vec::from_iter(self.files.iter().map(|(path, bytes)| (path.clone(), bytes.as_slice())));
        for (number, part) in self.parts.iter().enumerate() {
            // Helm goes by the name in `Chart.yaml`, which is no safe name for a folder.
            let folder = Path::new("charts").join(format!("part-{number}"));
            all.extend(part.chart.all_files().into_iter().map(|(path, bytes)| (folder.join(path), bytes)));
        }
        all
    }

    pub fn inputs(&self) -> Vec<Input> {
        self.inputs.values().cloned().chain(self.parts.iter().flat_map(|part| part.chart.inputs())).collect()
    }

    /// Whether a template or a default has this text. An archive is not looked into, and may have any.
    pub fn may_mention(&self, text: &str) -> bool {
        let has = |(path, bytes): (&PathBuf, &Vec<u8>)| {
            path.starts_with("charts")
                || (is_source(path) && memchr::memmem::find(bytes, text.as_bytes()).is_some())
        };
        self.files.iter().any(has) || self.parts.iter().any(|part| part.chart.may_mention(text))
    }

    /// The user's file that Helm calls `web/charts/db/templates/service.yaml`.
    pub fn input_named(&self, name: &str) -> Option<&Input> {
        let (_, path) = name.split_once('/')?;
        let Some(inner) = path.strip_prefix("charts/") else { return self.inputs.get(Path::new(path)) };
        self.part_named(inner.split('/').next()?)?.input_named(inner)
    }

    /// The user's entry of `dependencies` that brings the template of this name, which is not the user's.
    pub fn dependency_named(&self, name: &str) -> Option<Span> {
        let inner = name.split_once('/')?.1.strip_prefix("charts/")?;
        let part = inner.split('/').next()?;
        self.part_named(part).and_then(|chart| chart.dependency_named(inner)).or_else(|| {
            let about = root_of(&self.inputs.get(Path::new(CHART_FILE))?.source)?;
            let mut names = tree::items_at(&about, "dependencies")
                .iter()
                .filter_map(|one| tree::setting(one, "alias").or(one.get("name")));
            Some(names.find(|own| own.text() == Some(part))?.span)
        })
    }

    fn part_named(&self, name: &str) -> Option<&Chart> {
        let is_named =
            |part: &&Part| part.chart.name == name || part.aliases.iter().any(|alias| alias == name);
        Some(&self.parts.iter().find(is_named)?.chart)
    }

    /// The defaults that the user can change, also those of its parts.
    pub fn defaults(&self) -> Node {
        let of_part = |part: &Part| {
            let (names, defaults) = (
                if part.aliases.is_empty() { vec![part.chart.name.clone()] } else { part.aliases.clone() },
                part.chart.defaults(),
            );
            names.into_iter().map(move |name| Entry::new(name, defaults.clone()))
        };
        let below = tree::map(Span::default(), self.parts.iter().flat_map(of_part));
        let own = self.inputs.get(Path::new(DEFAULTS_FILE)).and_then(|input| root_of(&input.source));
        own.filter(Node::is_map).map_or(below.clone(), |own| values::merge(&below, &own))
    }

    fn document(&self, name: &str) -> Option<Node> {
        root_of(&Source::detached(decoded(self.files.get(Path::new(name))?)))
    }
}

fn decoded(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

pub fn root_of(source: &Source) -> Option<Node> {
    yaml::parse_serially(source, Dialect::Kubectl).into_iter().next()?.root
}

/// The chart, or a clause that says why it cannot be read.
type Outcome = Result<Arc<Chart>, String>;

/// Reads each chart once.
pub struct Shelf<'a> {
    pub files: &'a dyn Files,
    pub sources: &'a Sources,
    /// Resolved. Nothing outside it is read, but for what was fetched.
    pub repository: PathBuf,
    read: Mutex<HashMap<PathBuf, Outcome>>,
}

impl<'a> Shelf<'a> {
    pub fn new(files: &'a dyn Files, sources: &'a Sources, repository: &Path) -> Self {
        Self { files, sources, repository: files.resolve(repository), read: Mutex::default() }
    }

    /// The folder in the cache.
    pub fn fetched(&self, remote: &Remote) -> Result<PathBuf, String> {
        let folder = self.files.host().and_then(|host| host.fetched(remote));
        folder.ok_or_else(|| format!("`{remote}` {NOT_FETCHED}"))
    }

    /// The absolute `path` with links resolved, unless that leads out of its repository.
    pub fn inside(&self, path: &Path, from: &Path) -> Result<PathBuf, String> {
        let real = self.files.resolve(&normalized(path));
        let bound = self.files.fetched_around(from).unwrap_or_else(|| self.repository.clone());
        if real.starts_with(bound) {
            Ok(real)
        } else {
            Err(format!("{} is outside the repository", self.quoted(path)))
        }
    }

    /// A resolved path as the user would name it.
    pub fn shown(&self, path: &Path) -> PathBuf {
        let is_fetched = self.files.fetched_around(path).is_some();
        pathdiff::diff_paths(path, self.files.working_folder())
            .filter(|_| !is_fetched)
            .unwrap_or_else(|| path.to_owned())
    }

    pub fn quoted(&self, path: &Path) -> String {
        format!("`{}`", self.shown(&normalized(path)).display())
    }

    pub fn input(&self, path: &Path, bytes: &[u8]) -> Input {
        let shown = self.shown(path);
        let source = self.sources.add(self.files.name(&shown), decoded(bytes));
        Input { role: Role::Chart, path: shown.into(), source }
    }

    /// The chart in the resolved `folder`. `users` are the charts that it is being read for.
    pub fn chart(&self, folder: &Path, users: &[&Path]) -> Outcome {
        if users.contains(&folder) || users.len() > limits::CHART_DEPTH {
            return Err(format!("the dependencies of {} have no end", self.quoted(folder)));
        }
        let known = || self.read.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(chart) = known().get(folder) {
            return chart.clone();
        }
        let chart = self.read_chart(folder, &[users, &[folder]].concat());
        known().entry(folder.to_owned()).or_insert(chart).clone()
    }

    fn read_chart(&self, folder: &Path, users: &[&Path]) -> Outcome {
        if !self.files.is_file(&folder.join(CHART_FILE)) {
            return Err(format!("{} has no `{CHART_FILE}`", self.quoted(folder)));
        }
        let (mut chart, mut digest) = (Chart::default(), Digest::default());
        let mut part_folders = self.read_files(folder, &mut chart)?;
        let about = chart.document(CHART_FILE).unwrap_or(tree::map(Span::default(), []));
        chart.name = tree::text_at(&about, &["name"]).into();
        part_folders.dedup();
        for part in part_folders {
            let part = self.chart(&self.inside(&part, folder)?, users)?;
            chart.parts.push(Part { aliases: Vec::new(), chart: part });
        }
        let wanted = chart.document("requirements.yaml").unwrap_or(about);
        let lock = chart.document("Chart.lock").or_else(|| chart.document("requirements.lock"));
        // Each is tried, so that one run of `render fetch` learns of all.
        let added = tree::items_at(&wanted, "dependencies").iter();
        let added = Vec::from_iter(
            added.map(|one| self.add_dependency(&mut chart, one, lock.as_ref(), folder, users)),
        );
        added.into_iter().collect::<Result<(), String>>()?;

        for (path, bytes) in &chart.files {
            digest.add(path.as_os_str().as_encoded_bytes());
            digest.add(bytes);
        }
        for part in &chart.parts {
            digest.add(&part.chart.digest);
            chart.bytes += part.chart.bytes;
        }
        chart.digest = digest.finish();
        if chart.bytes > limits::CHART_BYTES { Err(self.too_large(folder)) } else { Ok(Arc::new(chart)) }
    }

    fn too_large(&self, folder: &Path) -> String {
        format!(
            "{} is larger than the limit of {}",
            self.quoted(folder),
            limits::mebibytes(limits::CHART_BYTES)
        )
    }

    /// Gives the folders in `charts/` that are charts themselves.
    fn read_files(&self, folder: &Path, chart: &mut Chart) -> Result<Vec<PathBuf>, String> {
        let (files, is_own) = (self.files, self.files.fetched_around(folder).is_none());
        let unreadable = |path: &Path, error| format!("{} cannot be read: {error}", self.quoted(path));
        let list = |folder: &Path, with_ignored| {
            let listing = Listing { with_ignored, with_links: true, ..Listing::TREE };
            files.list(folder, listing).map_err(|error| unreadable(folder, error))
        };
        let (mut paths, vendored) = (list(folder, !is_own)?, folder.join("charts"));
        // git is usually told to ignore what `helm dependency build` leaves there.
        if is_own && files.is_folder(&vendored) && files.resolve(&vendored) == vendored {
            paths.extend(list(&vendored, true)?);
        }
        paths.sort_unstable();
        paths.dedup();
        let mut part_folders = Vec::new();
        for path in paths {
            let Ok(rest) = path.strip_prefix(folder) else { continue };
            if !rest.components().all(|part| matches!(part, Component::Normal(_))) {
                continue;
            }
            let part =
                rest.strip_prefix("charts").ok().and_then(|inner| Some(vendored.join(inner.iter().next()?)));
            if let Some(part) =
                part.filter(|part| part_folders.last() == Some(part) || files.is_file(&part.join(CHART_FILE)))
            {
                part_folders.push(part);
                continue;
            }
            let real = files.resolve(&path);
            if !real.starts_with(folder) || (real != path && !files.is_file(&real)) {
                let name = rest.to_string_lossy().to_ascii_lowercase();
                if name.ends_with(".md") || name.starts_with("license") {
                    continue;
                }
                return Err(format!("the link {} leads to no file in its chart", self.quoted(&path)));
            }
            let bytes = match files.read(&path, limits::CHART_BYTES.saturating_sub(chart.bytes)) {
                Err(error) if error.kind() == std::io::ErrorKind::FileTooLarge => {
                    return Err(self.too_large(folder));
                }
                read => read.map_err(|error| unreadable(&path, error))?,
            };
            chart.bytes += bytes.len() + BLOCK_BYTES;
            if is_own && is_source(rest) {
                chart.inputs.insert(rest.to_owned(), self.input(&path, &bytes));
            }
            // A release that wants one of these names it, so that a change to it renders no other again.
            if !is_variant(rest) {
                chart.files.insert(rest.to_owned(), bytes);
            }
        }
        // Unless the chart reads them itself.
        if chart.files.iter().any(|(path, bytes)| path.starts_with("templates") && reads_variants(bytes)) {
            for path in
                variants(files, folder).into_iter().filter(|path| files.resolve(path).starts_with(folder))
            {
                let bytes =
                    files.read(&path, limits::CHART_BYTES).map_err(|error| unreadable(&path, error))?;
                chart.files.insert(path.file_name().unwrap_or_default().into(), bytes);
            }
        }
        Ok(part_folders)
    }

    fn add_dependency(
        &self,
        chart: &mut Chart,
        wanted: &Node,
        lock: Option<&Node>,
        folder: &Path,
        users: &[&Path],
    ) -> Result<(), String> {
        let [name, repository, alias, mut version] =
            ["name", "repository", "alias", "version"].map(|key| tree::text_at(wanted, &[key]));
        let is_exact = version.split('.').count() >= 3
            && !version.contains(['^', '~', '>', '<', '*', 'x', 'X', ' ', '|']);
        let mut locked = lock.into_iter().flat_map(|lock| tree::items_at(lock, "dependencies"));
        if !is_exact && let Some(locked) = locked.find(|one| one.text_at(&["name"]) == Some(name)) {
            version = tree::text_at(locked, &["version"]);
        }
        let archived = |path: &Path| {
            let file = path.strip_prefix("charts").ok()?.to_str()?;
            let own =
                file.strip_prefix(name)?.strip_prefix('-')?.strip_suffix(".tgz")?.trim_start_matches('v');
            own.starts_with(|first: char| first.is_ascii_digit()).then(|| own.to_owned())
        };
        let local = repository.strip_prefix("file://");
        // Helm would render an archive that is left over from an earlier version, and say nothing.
        let is_stale = |own: String| {
            local.is_some() || (is_exact && !repository.is_empty() && own != version.trim_start_matches('v'))
        };
        chart.files.retain(|path, _| !archived(path).is_some_and(is_stale));
        if chart.files.keys().any(|path| archived(path).is_some()) {
            return Ok(());
        }
        if !chart.parts.iter().any(|part| part.chart.name == name) {
            let source = match local {
                Some(path) => self.inside(&folder.join(path), folder)?,
                None if repository.is_empty() => {
                    return Err(format!("the dependency {} is not in `charts`", quoted(name)));
                }
                None => self.fetched(&Remote::chart(repository, name, version))?,
            };
            chart.parts.push(Part { aliases: Vec::new(), chart: self.chart(&source, users)? });
        }
        if let Some(part) = chart.parts.iter_mut().find(|part| part.chart.name == name && !alias.is_empty()) {
            part.aliases.push(alias.into());
        }
        Ok(())
    }
}

/// Whether a finding may lie in the file at this path of a chart.
fn is_source(rest: &Path) -> bool {
    rest.starts_with("templates") || [CHART_FILE, DEFAULTS_FILE].iter().any(|name| rest == Path::new(name))
}

/// Whether it is `values-NAME.yaml`.
pub fn is_variant(rest: &Path) -> bool {
    let name = rest
        .to_str()
        .and_then(|name| name.strip_prefix("values-"))
        .filter(|name| !name.contains(['/', '\\']));
    name.is_some_and(|name| name.ends_with(".yaml") || name.ends_with(".yml"))
}

/// Each `values-NAME.yaml` in a chart's folder, in order.
pub fn variants(files: &dyn Files, folder: &Path) -> Vec<PathBuf> {
    let mut paths = files.list(folder, Listing { with_links: true, ..Listing::FOLDER }).unwrap_or_default();
    paths.retain(|path| path.file_name().is_some_and(|name| is_variant(Path::new(name))));
    paths.sort_unstable();
    paths
}

/// Whether a template may read such a file: it reads files, and not only at paths that are spelt out and lie elsewhere.
fn reads_variants(template: &[u8]) -> bool {
    memchr::memmem::find_iter(template, b".Files").any(|at| {
        let argument = template[at..].splitn(2, |byte| *byte == b' ').nth(1).unwrap_or_default();
        let path = argument.strip_prefix(b"(printf ").unwrap_or(argument).strip_prefix(b"\"");
        !path.is_some_and(|path| {
            path.first().is_some_and(|first| first.is_ascii_alphanumeric()) && !path.starts_with(b"v")
        })
    })
}
