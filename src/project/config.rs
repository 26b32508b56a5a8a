//! `.render-config.yaml`: what would otherwise be flags, for a whole repository or for parts of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use indexmap::IndexMap;

use super::policy::Denial;
use crate::deploy::clusters::Declared;
use crate::deploy::stated::{Form, Root, Stated};
use crate::ir::Gateway;
use crate::kube::{self, ClusterFlags, Version};
use crate::platform::{self, Platform};
use crate::text::files::{Files, normalized};
use crate::text::yaml::{self, Dialect, Entry, Node, Text, Value};
use crate::text::{Catalog, Diagnostic, Help, Rule, Sources, Span, declare_rules, did_you_mean, quoted};

declare_rules! {
    /// `.render-config.yaml` has an unknown key, code or value.
    ///
    /// If `render` went on, it might check less than you meant, so it stops. Correct the entry; the help names
    /// the nearest valid one.
    INVALID_CONFIG = Error("invalid-config");
}

pub const FILE_NAME: &str = ".render-config.yaml";
/// Passing it over in silence would deny less than its author meant.
const MISTAKEN_NAME: &str = ".render-config.yml";

/// What holds for the builds at one place.
#[derive(Clone, Default)]
pub struct Section {
    pub deny: Option<Vec<Denial>>,
    pub ignore: Vec<&'static Rule>,
    pub platform: Option<&'static Platform>,
    pub cluster: ClusterFlags,
    gateways: IndexMap<Text, Arc<Gateway>>,
    pub together: Declared,
}

impl Section {
    pub fn gateways(&self) -> Vec<Arc<Gateway>> {
        self.gateways.values().cloned().collect()
    }

    fn overlay(&mut self, upper: &Section) {
        self.deny = upper.deny.clone().or(self.deny.take());
        self.ignore.extend(&upper.ignore);
        self.platform = upper.platform.or(self.platform);
        self.cluster = upper.cluster.or(&self.cluster);
        self.gateways.extend(upper.gateways.clone());
        self.together = if upper.together == Declared::Nothing { self.together } else { upper.together };
    }
}

#[derive(Default)]
pub struct Config {
    /// Absolute. Its patterns start here.
    folder: PathBuf,
    excluded: Option<Gitignore>,
    everywhere: Section,
    /// Those under `paths`, from the widest to the narrowest.
    sections: Vec<Section>,
    /// Positions in `sections`, for the keys that are plain paths.
    by_path: HashMap<PathBuf, Vec<usize>>,
    /// Positions in `sections`, for the keys with wildcards.
    by_pattern: Vec<(Gitignore, usize)>,
    pub stated: Stated,
    /// `helm: false`.
    pub no_helm: bool,
    pub diagnostics: Vec<Diagnostic>,
}

impl Config {
    /// The one in the working folder, or else in the nearest folder above it up to the git root.
    pub fn find(files: &dyn Files, sources: &Sources, catalog: Catalog) -> Self {
        let here = files.working_folder();
        let top = files.git_root(here).unwrap_or_else(|| here.to_owned());
        let folders = here.ancestors().take_while(|folder| folder.starts_with(&top));
        let mut candidates = folders.flat_map(|folder| [(folder, FILE_NAME), (folder, MISTAKEN_NAME)]);
        let Some((folder, name)) = candidates.find(|(folder, name)| files.is_file(&folder.join(name))) else {
            return Self::default();
        };
        let path = pathdiff::diff_paths(folder.join(name), here).unwrap_or_else(|| name.into());
        let config = Self { folder: folder.to_owned(), ..Self::default() };
        let mut reader = Reader { config, catalog, exclusions: GitignoreBuilder::new("") };
        match files.text(&path).map(|text| text.into_source(sources)) {
            Ok(Ok(source)) if name == MISTAKEN_NAME => {
                let help = format!("rename it to `{FILE_NAME}`");
                reader.invalid::<()>(source.span(0..0), "a config of this name is not read", help);
            }
            Ok(Ok(source)) => reader.documents(yaml::parse(&source, Dialect::Spec)),
            Ok(Err(unreadable)) => reader.config.diagnostics.push(unreadable),
            Err(error) => {
                let span = sources.add(files.name(&path), "").whole();
                reader.invalid::<()>(
                    span,
                    format!("the config cannot be read: {error}"),
                    "check its permissions",
                );
            }
        }
        reader.config
    }

    /// Absolute.
    pub fn file(&self) -> PathBuf {
        self.folder.join(FILE_NAME)
    }

    /// The path from the config's folder, if it is there or below.
    fn inside(&self, files: &dyn Files, path: &Path) -> Option<PathBuf> {
        Some(files.absolute(path).strip_prefix(&self.folder).ok()?.to_owned())
    }

    pub fn excludes(&self, files: &dyn Files, file: &Path) -> bool {
        let Some(excluded) = &self.excluded else { return false };
        self.inside(files, file)
            .is_some_and(|path| excluded.matched_path_or_any_parents(path, false).is_ignore())
    }

    /// What holds for the file or folder at `path`.
    pub fn at(&self, files: &dyn Files, path: &Path) -> Section {
        self.in_cluster(files, None, path)
    }

    /// The same in a cluster that starts at `root`, whose settings hold unless `path` has its own.
    pub fn in_cluster(&self, files: &dyn Files, root: Option<&Path>, path: &Path) -> Section {
        let mut section = self.everywhere.clone();
        let places = root.into_iter().chain([path]).filter(|_| !self.sections.is_empty());
        for path in places.filter_map(|path| self.inside(files, path)) {
            let above = path.ancestors().filter_map(|folder| self.by_path.get(folder)).flatten();
            let matching = self
                .by_pattern
                .iter()
                .filter(|(pattern, _)| pattern.matched_path_or_any_parents(&path, true).is_ignore());
            let mut positions = Vec::from_iter(above.chain(matching.map(|(_, position)| position)));
            positions.sort_unstable();
            for &position in positions {
                section.overlay(&self.sections[position]);
            }
        }
        section
    }
}

struct Reader {
    config: Config,
    catalog: Catalog,
    exclusions: GitignoreBuilder,
}

pub const SECTION_KEYS: [&str; 7] =
    ["exclude", "deny", "ignore", "platform", "cluster", "gateways", "together"];

/// The keys that only the top level has.
pub const TOP_KEYS: [&str; 5] = ["paths", "repository", "variables", "deploy", "helm"];

impl Reader {
    fn invalid<T>(&mut self, span: Span, message: impl Into<String>, help: impl Into<Help>) -> Option<T> {
        self.config.diagnostics.push(INVALID_CONFIG.says(message, help).at(span));
        None
    }

    fn documents(&mut self, documents: Vec<yaml::Document>) {
        for (index, document) in documents.into_iter().enumerate() {
            self.config.diagnostics.extend(document.diagnostics);
            match document.root {
                Some(root) if index > 0 => {
                    _ = self.invalid::<()>(
                        root.span,
                        "the config has a second document",
                        "remove the `---` before it",
                    )
                }
                Some(root) => self.top_level(&root),
                None => {}
            }
        }
    }

    fn top_level(&mut self, root: &Node) {
        self.config.everywhere = self.section(root, None, 0);
        let mut places = Vec::from_iter(
            root.get("paths").map_or(&[][..], |paths| self.map(paths, "a map from path to settings")),
        );
        places.sort_by_key(|entry| normalized(Path::new(&entry.key)).components().count());
        for (index, entry) in places.into_iter().enumerate() {
            let place = normalized(Path::new(entry.key.trim_start_matches('/')));
            if place.starts_with("..") {
                self.invalid::<()>(
                    entry.key_span,
                    "this path is not below the config's folder",
                    "move the config up",
                );
            }
            let place = place.to_string_lossy();
            let section = self.section(&entry.value, Some(&place), index + 1);
            if place.is_empty() {
                self.config.everywhere.overlay(&section);
                continue;
            }
            let position = self.config.sections.len();
            self.config.sections.push(section);
            if !place.contains(['*', '?', '[', '{', '\\']) {
                self.config.by_path.entry(place.as_ref().into()).or_default().push(position);
                continue;
            }
            let mut pattern = GitignoreBuilder::new("");
            match pattern.add_line(None, &format!("/{place}")).and_then(|pattern| pattern.build()) {
                Ok(pattern) => self.config.by_pattern.push((pattern, position)),
                Err(error) => {
                    _ = self.invalid::<()>(
                        entry.key_span,
                        error.to_string(),
                        "write a path such as `clusters/prod/`",
                    )
                }
            }
        }
        self.config.excluded = self.exclusions.build().ok().filter(|patterns| !patterns.is_empty());
    }

    /// `place` is the key under `paths`, and `number` tells this section from the others.
    fn section(&mut self, node: &Node, place: Option<&str>, number: usize) -> Section {
        let mut section = Section::default();
        let catalog = self.catalog;
        for entry in self.map(node, "a map of settings") {
            let value = &entry.value;
            match entry.key.as_str() {
                "paths" if place.is_none() => {}
                key if place.is_none() && value.is_nothing() && TOP_KEYS.contains(&key) => {}
                "repository" if place.is_none() => {
                    self.config.stated.repositories = self.words(value, |url| Ok(url.to_owned()))
                }
                "variables" if place.is_none() => self.variables(value),
                "helm" if place.is_none() => self.config.no_helm = self.word(value, flag) == Some(false),
                "deploy" if place.is_none() => self.deploy(value),
                key if value.is_nothing() && SECTION_KEYS.contains(&key) => {}
                "exclude" => self.exclude(value, place.unwrap_or_default()),
                "deny" => section.deny = Some(self.words(value, |word| Denial::parse(word, catalog))),
                "ignore" => {
                    section.ignore = self.words(value, |word| catalog.find_warning(word));
                    section.ignore.sort_by_key(|rule| rule.code);
                    section.ignore.dedup();
                }
                "platform" => section.platform = self.word(value, platform_named),
                "cluster" => section.cluster = self.cluster(value),
                "gateways" => section.gateways = self.gateways(value),
                "together" => match self.word(value, flag) {
                    Some(true) => section.together = Declared::With(number),
                    _ => section.together = Declared::Apart,
                },
                _ => {
                    let known =
                        SECTION_KEYS.into_iter().chain(TOP_KEYS.into_iter().filter(|_| place.is_none()));
                    self.unknown_key(entry, known);
                }
            }
        }
        section
    }

    fn unknown_key<'k>(&mut self, entry: &Entry, known: impl Iterator<Item = &'k str> + Clone) {
        let message = format!("the config has no key {} here", quoted(&entry.key));
        self.invalid::<()>(entry.key_span, message, Help::word(&entry.key, known));
    }

    /// Under `paths`, a pattern is read like one in a `.gitignore` of that folder.
    fn exclude(&mut self, node: &Node, folder: &str) {
        for item in node.one_or_many() {
            let Some(pattern) = self.word(item, |pattern| Ok(pattern.to_owned())) else { continue };
            let (negation, rest) =
                pattern.strip_prefix('!').map_or(("", pattern.as_str()), |rest| ("!", rest));
            let line = match folder {
                "" => pattern.clone(),
                _ if rest.trim_end_matches('/').contains('/') => {
                    format!("{negation}/{folder}/{}", rest.trim_start_matches('/'))
                }
                _ => format!("{negation}/{folder}/**/{rest}"),
            };
            if let Err(error) = self.exclusions.add_line(None, &line) {
                self.invalid::<()>(item.span, error.to_string(), "write a pattern as in .gitignore");
            }
        }
    }

    fn variables(&mut self, node: &Node) {
        for entry in self.map(node, "a map from name to value") {
            if self.word(&entry.value, |_| Ok(())).is_some() {
                self.config.stated.variables.push(entry.clone());
            }
        }
    }

    fn deploy(&mut self, node: &Node) {
        for cluster in self.map(node, "a map from cluster to what it gets") {
            let listed = cluster.value.one_or_many().iter().filter(|item| !item.is_nothing());
            let roots = listed.filter_map(|item| self.root(item)).collect();
            self.config.stated.roots.insert(cluster.key.clone(), roots);
        }
    }

    /// `PATH`, `SPEC:ENVIRONMENT`, or a chart.
    fn root(&mut self, node: &Node) -> Option<Root> {
        const CHART_KEYS: [&str; 4] = ["chart", "values", "release", "namespace"];
        for entry in node.entries().iter().filter(|entry| !CHART_KEYS.contains(&entry.key.as_str())) {
            self.unknown_key(entry, CHART_KEYS.into_iter());
        }
        let written = node.get("chart").unwrap_or(node);
        let Some(text) = written.text() else {
            let message = format!("expected a path or a chart, found {}", written.describe());
            return self.invalid(written.span, message, "write a path, or `{chart: PATH}`");
        };
        let folder = self.config.folder.clone();
        let from_here = |path: &str| normalized(&folder.join(path.trim_start_matches('/')));
        let (path, form) = match text.rsplit_once(':') {
            _ if node.is_map() => {
                let mut word = |key| self.word(node.get(key)?, |word| Ok(Text::from(word)));
                let (release, namespace) = (word("release"), word("namespace").unwrap_or_default());
                let listed = node
                    .get("values")
                    .filter(|values| !values.is_nothing())
                    .map_or(&[][..], Node::one_or_many);
                let file = |item: &Node| Some((self.word(item, |path| Ok(from_here(path)))?, item.span));
                (text, Form::Chart { release, namespace, values: listed.iter().filter_map(file).collect() })
            }
            Some((path, environment)) => (path, Form::Path { environment: Some(environment.into()) }),
            None => (text, Form::Path { environment: None }),
        };
        Some(Root { path: from_here(path), span: written.span, form })
    }

    fn gateways(&mut self, node: &Node) -> IndexMap<Text, Arc<Gateway>> {
        let (gateways, diagnostics) = crate::spec::read_gateways(node);
        for Diagnostic { problem, span, .. } in diagnostics.into_iter().filter(Diagnostic::is_error) {
            self.invalid::<()>(span, problem.message, Help { text: problem.help, remedy: problem.remedy });
        }
        gateways.into_iter().map(|gateway| (gateway.name.value.clone(), Arc::new(gateway))).collect()
    }

    fn cluster(&mut self, node: &Node) -> ClusterFlags {
        let mut cluster = ClusterFlags::default();
        for entry in self.map(node, "a map such as `{version: \"1.33\"}`") {
            match entry.key.as_str() {
                "version" => cluster.version = self.word(&entry.value, Version::parse),
                "nodePorts" => cluster.node_ports = self.word(&entry.value, kube::parse_node_ports),
                "serviceCIDRs" => {
                    let ranges = self.words(&entry.value, |range| Ok(range.to_owned())).join(",");
                    cluster.service_cidrs =
                        self.word(&Node::computed(entry.value.span, ranges), kube::parse_service_cidrs);
                }
                _ => self.unknown_key(entry, ["version", "nodePorts", "serviceCIDRs"].into_iter()),
            }
        }
        cluster
    }

    fn map<'n>(&mut self, node: &'n Node, wanted: &str) -> &'n [Entry] {
        if !node.is_map() && !node.is_nothing() && node.value != Value::Broken {
            self.invalid::<()>(
                node.span,
                format!("expected {wanted}, found {}", node.describe()),
                format!("write {wanted}"),
            );
        }
        node.entries()
    }

    /// `parse` gives a sentence that says what is wrong, perhaps with its help after a semicolon.
    fn word<T>(&mut self, node: &Node, parse: impl Fn(&str) -> Result<T, String>) -> Option<T> {
        let parsed = node
            .text()
            .ok_or_else(|| format!("expected one word, found {}", node.describe()))
            .and_then(parse);
        parsed.map_or_else(
            |said| {
                let (message, help) = said.split_once("; ").unwrap_or((&said, "correct it, or remove it"));
                self.invalid(node.span, message, help)
            },
            Some,
        )
    }

    /// A list, or one text with commas as in the flag.
    fn words<T>(&mut self, node: &Node, parse: impl Fn(&str) -> Result<T, String>) -> Vec<T> {
        let parse_all = |text: &str| kube::comma_list(text).map(&parse).collect::<Result<Vec<T>, String>>();
        node.one_or_many().iter().filter_map(|item| self.word(item, parse_all)).flatten().collect()
    }
}

pub fn platform_named(word: &str) -> Result<&'static Platform, String> {
    platform::ALL.into_iter().find(|platform| platform.name.eq_ignore_ascii_case(word)).ok_or_else(|| {
        let help = did_you_mean(word, platform::ALL.map(|platform| platform.name));
        format!("{} is no platform of load balancers; {help}", quoted(word))
    })
}

fn flag(word: &str) -> Result<bool, String> {
    word.to_ascii_lowercase()
        .parse()
        .map_err(|_| format!("{} is no boolean; write `true` or `false`", quoted(word)))
}
