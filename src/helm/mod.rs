//! Renders releases with the real `helm`, into objects that know the template and the values that they came from.
//!
//! `chart` reads all that Helm may see, `values` merges what it is given, and `call` runs it through the host's cache.
//! `origin` and `lines` lead from a rendered field back to a value, or to a line of its template.

mod call;
mod chart;
mod failure;
pub mod inflate;
mod lines;
mod origin;
mod release;
mod values;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

pub use chart::{CHART_FILE, DEFAULTS_FILE, is_variant, variants};
pub use failure::CHART_FAILS;
pub use release::{Location, Release, Values, release_name};
pub use values::typed;

use crate::kube::Version;
use crate::kustomize::{self, Build, Gap, Object, tree};
use crate::text::files::Files;
use crate::text::host::{Failure, Host, NO_HELM};
use crate::text::yaml::{self, Dialect, Document, Node};
use crate::text::{Diagnostic, RuleLists, Source, Sources, Span, limits, quoted};
use call::Call;
use chart::Shelf;

use origin::{Origin, Rendering};
use release::DEFAULT_NAMESPACE;

pub static RULES: RuleLists = &[failure::RULES];

/// Renders the releases of one repository. It may be shared between threads.
pub struct Charts<'a> {
    shelf: Shelf<'a>,
    is_wanted: bool,
}

impl<'a> Charts<'a> {
    /// Unless Helm `is_wanted`, every release is a gap.
    pub fn new(files: &'a dyn Files, sources: &'a Sources, repository: &Path, is_wanted: bool) -> Self {
        Self { shelf: Shelf::new(files, sources, repository), is_wanted }
    }

    /// The host that runs Helm, or a clause that says why none does.
    pub fn host(&self) -> Result<&'a dyn Host, &'static str> {
        match self.shelf.files.host().filter(|host| self.is_wanted && host.helm().is_some()) {
            Some(host) => Ok(host),
            None if self.is_wanted => Err(NO_HELM),
            None => Err("Helm is turned off"),
        }
    }

    /// Whether the release's chart may ask if the cluster has the APIs of a group. It is told of no others, since
    /// definitions are slow to read, and each new one would render every release again.
    pub fn may_ask_about(&self, release: &Release) -> impl Fn(&str) -> bool + use<> {
        let read = |_| self.shelf.chart(&self.locate(&release.chart).ok()?, &[]).ok();
        let chart = self.host().ok().and_then(read);
        move |group| chart.as_ref().is_some_and(|chart| chart.may_mention(group))
    }

    /// Its objects have a namespace only where the chart writes one. If the release has none, they do not get Helm's.
    pub fn render(&self, release: &Release, version: Version) -> Build {
        let mut build = Build::empty();
        if let Err(gap) = self.try_render(release, version, &mut build) {
            build.add_gap(gap);
        }
        build
    }

    fn try_render(&self, release: &Release, version: Version, build: &mut Build) -> Result<(), Gap> {
        let gap = |reason: String| Gap { span: release.span, reason };
        let host = self.host().map_err(|reason| gap(reason.into()))?;
        // Both are tried, so that `render fetch` learns of all, and so that a change to either is noticed.
        let chart = self.locate(&release.chart).and_then(|folder| self.shelf.chart(&folder, &[]));
        build.inputs.extend(chart.iter().flat_map(|chart| chart.inputs()));
        let values = self.values(release, build);
        let (chart, values) = (chart.map_err(gap)?, values?);
        let named = Release {
            namespace: if release.namespace.is_empty() {
                DEFAULT_NAMESPACE.into()
            } else {
                release.namespace.clone()
            },
            ..release.clone()
        };
        if let Some(open) = [&named.name, &named.namespace]
            .into_iter()
            .find(|text| crate::text::placeholder::is_placeholder(text))
        {
            return Err(gap(format!("{} is not evaluated", quoted(open))));
        }
        let Release { span, owner, is_guess, .. } = *release;
        let rendering =
            Arc::new(Rendering { call: Call::new(chart, &named, version), values, span, owner, is_guess });
        match rendering.call.run(host, &rendering.values) {
            Ok(output) => self.add_objects(&output, &rendering, release.namespace.is_empty(), build),
            Err(Failure::Unknown(reason)) => return Err(gap(reason)),
            Err(Failure::Chart(said)) => {
                build.diagnostics.extend(failure::finding(&rendering, host, &said));
                return Err(gap(format!("Helm fails: {}", failure::in_one_line(&said))));
            }
        }
        Ok(())
    }

    /// The resolved path.
    fn locate(&self, location: &Location) -> Result<PathBuf, String> {
        match location {
            Location::Here(path) => self.shelf.inside(path, path),
            Location::Remote(remote, path) => {
                let folder = self.shelf.fetched(remote)?;
                self.shelf.inside(&folder.join(path), &folder)
            }
        }
    }

    fn values(&self, release: &Release, build: &mut Build) -> Result<Node, Gap> {
        let mut merged = tree::map(release.span, []);
        for layer in &release.values {
            let upper = match layer {
                Values::Inline(node) => Some(node.clone()),
                Values::Text(string) => {
                    let source = self.shelf.sources.of(string.span);
                    let parsed = kustomize::parse_inline(&source, string).all;
                    if parsed.is_empty()
                        && !string.text().is_none_or(|text| {
                            text.lines().all(|line| line.trim().is_empty() || line.trim().starts_with('#'))
                        })
                    {
                        return Err(Gap { span: string.span, reason: "these values are a template".into() });
                    }
                    values_in(parsed, release, build)?
                }
                Values::File { location, span, is_optional } => {
                    match self.values_file(release, location, *span, *is_optional, build)? {
                        Some(source) => {
                            values_in(yaml::parse_serially(&source, Dialect::Kubectl), release, build)?
                        }
                        None => None,
                    }
                }
                Values::Set { path, value } => set(&mut merged, path, value.clone()).map(|()| None)?,
                Values::SetFile { path, location, span } => {
                    let text = self
                        .values_file(release, location, *span, false, build)?
                        .map(|source| source.text.clone());
                    set(&mut merged, path, Node::computed(*span, text.unwrap_or_default())).map(|()| None)?
                }
            };
            if let Some(upper) = upper.filter(Node::is_map) {
                merged = values::merge(&merged, &upper);
            }
        }
        Ok(merged)
    }

    fn values_file(
        &self,
        release: &Release,
        location: &Location,
        span: Span,
        is_optional: bool,
        build: &mut Build,
    ) -> Result<Option<Arc<Source>>, Gap> {
        let (shelf, gap) = (&self.shelf, |reason| Gap { span, reason });
        let path = self.locate(location).map_err(gap)?;
        if !shelf.files.is_file(&path) {
            let message = format!("the values file {} does not exist", shelf.quoted(&path));
            if is_optional {
                return Ok(None);
            }
            let finding = CHART_FAILS.says(&message, "correct the path, or remove the entry").at(span);
            build.diagnostics.extend((!release.is_guess).then_some(finding));
            return Err(gap(message));
        }
        let bytes = shelf.files.read(&path, limits::FILE_BYTES);
        let bytes = bytes.map_err(|error| gap(format!("{} cannot be read: {error}", shelf.quoted(&path))))?;
        if let Location::Remote(..) = location {
            shelf.sources.name_fetched(path.clone(), span);
        }
        let input = shelf.input(&path, &bytes);
        let source = Arc::clone(&input.source);
        build.inputs.push(input);
        // git-crypt starts with a NUL.
        let is_encrypted = bytes.starts_with(b"\0") || source.text.contains("ENC[AES256_GCM,");
        if is_encrypted {
            Err(gap(format!("{} is encrypted", shelf.quoted(&path))))
        } else {
            Ok(Some(source))
        }
    }

    fn add_objects(
        &self,
        output: &str,
        rendering: &Arc<Rendering>,
        has_no_namespace: bool,
        build: &mut Build,
    ) {
        let sources = self.shelf.sources;
        let asking = sources.place(rendering.span).source.name.clone();
        let mut counts: HashMap<&str, usize> = HashMap::default();
        for (name, text) in call::documents(output) {
            let input = rendering.call.chart.input_named(name);
            let count = counts.entry(name).or_default();
            let origin = Origin {
                rendering: Arc::clone(rendering),
                position: (name.into(), std::mem::replace(count, *count + 1)),
                template: input.map(|input| Arc::clone(&input.source)),
            };
            let file: Arc<Path> =
                input.map_or_else(|| Path::new(&asking).into(), |input| Arc::clone(&input.path));
            let shown = input.map_or(&asking, |input| &input.source.name).clone();
            let source = sources.add_derived(shown, text.into(), Box::new(origin));
            let mut roots = Vec::new();
            for document in yaml::parse_serially(&source, Dialect::Kubectl) {
                if let Some(error) = document.diagnostics.iter().find(|one| one.is_error()) {
                    build.add_gap(Gap {
                        span: error.span,
                        reason: format!("{} gives YAML that cannot be read", quoted(name)),
                    });
                } else if let Some(root) = &document.root {
                    if root.text_at(&["kind"]) == Some("Service") {
                        build.diagnostics.extend(document.diagnostics);
                    }
                    kustomize::flatten(root, &mut roots);
                }
            }
            for mut root in roots.into_iter().filter(|root| root.get("kind").is_some()) {
                if has_no_namespace
                    && root.text_at(&["metadata", "namespace"]) == Some(DEFAULT_NAMESPACE)
                    && let Some(metadata) = tree::get_mut(&mut root, "metadata")
                {
                    tree::remove(metadata, "namespace");
                }
                let mut object = Object::of_file(root, &file);
                // Its data is left out.
                object.doubt = call::is_secret(&object.root).then_some(object.identity.name_span);
                build.objects.push(Arc::new(object));
            }
        }
    }
}

fn set(merged: &mut Node, path: &str, value: Node) -> Result<(), Gap> {
    let gap = || Gap { span: value.span, reason: format!("{} is no path of a value", quoted(path)) };
    values::set(merged, &values::steps(path).ok_or_else(gap)?, value);
    Ok(())
}

/// The values in a text. Its documents are merged, as Helm does since 3.18.
fn values_in(documents: Vec<Document>, release: &Release, build: &mut Build) -> Result<Option<Node>, Gap> {
    let mut merged: Option<Node> = None;
    for Document { root, diagnostics, .. } in documents {
        let fault = diagnostics
            .into_iter()
            .find(Diagnostic::is_error)
            .map(|error| (error.span, error.problem.message));
        let misshapen = root.as_ref().filter(|root| !root.is_map() && !root.is_nothing());
        if let Some((span, said)) = fault.or(misshapen.map(|root| (root.span, "they are no map".into()))) {
            let reason = format!("Helm cannot read these values: {said}");
            // A file beside a chart may be a template that something else fills in.
            if !release.is_guess {
                build.diagnostics.push(CHART_FAILS.says(&reason, "correct the YAML").at(span));
            }
            return Err(Gap { span, reason });
        }
        if let Some(root) = root.filter(Node::is_map) {
            merged = Some(merged.map_or(root.clone(), |lower| values::merge(&lower, &root)));
        }
    }
    Ok(merged)
}
