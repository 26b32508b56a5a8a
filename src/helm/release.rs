//! A release: a chart with its name, namespace and values, in terms that are the same for every tool.

use std::path::{Path, PathBuf};

use crate::text::Span;
use crate::text::remote::Remote;
use crate::text::yaml::{Node, Text};

/// Helm's namespace for a release that has none.
pub const DEFAULT_NAMESPACE: &str = "default";

#[derive(Clone)]
pub struct Release {
    pub chart: Location,
    pub name: Text,
    pub namespace: Text,
    /// The weakest first. The chart's own defaults lie below them all.
    pub values: Vec<Values>,
    /// Where it names its chart. What has no better place is shown here.
    pub span: Span,
    /// Where the object starts that asks for it.
    pub owner: Span,
    /// The version of Kubernetes, if it states one itself.
    pub version: Option<Text>,
    /// The APIs that it says the cluster has.
    pub apis: Vec<Text>,
    /// The chart's `values.yaml` is left out, as with Flux's `valuesFiles`.
    pub drops_defaults: bool,
    pub keeps_tests: bool,
    pub keeps_hooks: bool,
    pub keeps_definitions: bool,
    /// Nothing deploys it, or only an app that comes from the defaults of such a chart. It may lack values.
    pub is_guess: bool,
    /// A value may come from a Secret. The chart can write that anywhere, so its output is not cached.
    pub has_secrets: bool,
}

impl Release {
    pub fn new(chart: Location, name: &str, namespace: &str, span: Span) -> Self {
        Self {
            chart,
            name: name.into(),
            namespace: namespace.into(),
            values: Vec::new(),
            span,
            owner: span,
            version: None,
            apis: Vec::new(),
            drops_defaults: false,
            keeps_tests: false,
            keeps_hooks: true,
            keeps_definitions: false,
            is_guess: false,
            has_secrets: false,
        }
    }

    /// Makes its paths absolute.
    pub fn start_at(&mut self, root: &Path) {
        let files = self.values.iter_mut().filter_map(|layer| match layer {
            Values::File { location, .. } | Values::SetFile { location, .. } => Some(location),
            _ => None,
        });
        for location in files.chain([&mut self.chart]) {
            if let Location::Here(path) = location {
                *path = root.join(&*path);
            }
        }
    }
}

/// Where a file or a folder is.
#[derive(Clone)]
pub enum Location {
    /// Absolute, or from the root of the repository until [`Release::start_at`] is called.
    Here(PathBuf),
    /// With the path inside it.
    Remote(Remote, PathBuf),
}

impl Location {
    /// Another path in the same repository or chart.
    pub fn at(&self, path: PathBuf) -> Self {
        match self {
            Location::Here(_) => Location::Here(path),
            Location::Remote(remote, _) => Location::Remote(remote.clone(), path),
        }
    }

    pub fn join(&self, rest: &str) -> Self {
        let (Location::Here(path) | Location::Remote(_, path)) = self;
        self.at(path.join(rest))
    }
}

#[derive(Clone)]
pub enum Values {
    /// `span` is where it is named.
    File {
        location: Location,
        span: Span,
        is_optional: bool,
    },
    Inline(Node),
    /// A string that holds YAML.
    Text(Node),
    /// As `--set` takes it: a path such as `a.b[0].c`, and a value.
    Set {
        path: Text,
        value: Node,
    },
    /// The same, with the text of a file.
    SetFile {
        path: Text,
        location: Location,
        span: Span,
    },
}

/// The name for a release that states none: that of its chart, if Helm takes it and it may start a Service's.
pub fn release_name(folder: &str) -> String {
    const LONGEST: usize = 30;
    let is_plain =
        folder.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    let fits = folder.starts_with(|first: char| first.is_ascii_lowercase())
        && !folder.ends_with('-')
        && folder.len() <= LONGEST;
    if is_plain && fits { folder } else { "release" }.into()
}
