//! Reads a file of a repository into specs and objects, and tells them from patches, templates and other YAML.

mod judge;
pub mod sniff;
mod unfinished;

pub use judge::{Judging, judge, judge_with};
pub use unfinished::skip_reason;

use crate::kube::decode::API_VERSION_OR_KIND;
use crate::spec::{self, Spec};
use crate::text::yaml::{self, Dialect, Document, Entry, Node, Value};
use crate::text::{Diagnostic, Help, Remedy, Source, Span, nearest, placeholder, quoted};

/// Why a Service in a file, or something that one is matched with, was not checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SkipReason {
    Template,
    Patch,
    Encrypted,
    /// A route or a workload does not parse. `check` reports that, and the other commands carry on.
    Malformed,
    TooLarge,
    /// It reads like a spec, and a walk takes a spec by its name.
    NotNamedAsSpec,
}

impl SkipReason {
    pub fn noun(self) -> &'static str {
        match self {
            SkipReason::Template => "template",
            SkipReason::Patch => "patch file",
            SkipReason::Encrypted => "encrypted file",
            SkipReason::Malformed => "malformed file",
            SkipReason::TooLarge => "oversized file",
            SkipReason::NotNamedAsSpec => "it reads like a spec: name it `*.render.yaml`, or give its path",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Reading {
    /// The text is deployed as written, so a template or a placeholder in it is an error.
    pub is_final: bool,
    /// A map of `components` makes it a spec. Otherwise it takes `kind: ServiceSet`.
    pub may_be_spec: bool,
}

#[derive(Default)]
pub struct Contents {
    pub specs: Vec<Spec>,
    /// Each document that is no spec, with lists taken apart.
    pub objects: Vec<Node>,
    /// Of a template, the objects as far as they go before its first line of logic.
    pub template_starts: Vec<Node>,
    pub diagnostics: Vec<Diagnostic>,
    /// Why the routes, workloads and other related objects that were skipped do not parse.
    pub malformed: Vec<Diagnostic>,
    pub skip_reason: Option<SkipReason>,
}

pub fn read(source: &Source, reading: Reading) -> Contents {
    let mut contents = Contents::default();
    let is_likely_spec =
        reading.may_be_spec && sniff::has_components(&source.text) && !sniff::mentions_service(&source.text);
    let dialect = if is_likely_spec { Dialect::Spec } else { Dialect::Kubectl };
    let documents = yaml::parse(source, dialect);
    let holds_spec =
        |document: &Document| document.root.as_ref().is_some_and(|root| is_spec(root, reading.may_be_spec));
    if documents.iter().any(holds_spec) {
        let as_specs = if is_likely_spec { documents.clone() } else { yaml::parse(source, Dialect::Spec) };
        let specs = as_specs.into_iter().filter(holds_spec);
        contents.specs.extend(specs.filter_map(|document| {
            Some(Spec::new(document.root?, document.diagnostics).with_replaced(&document.replaced))
        }));
    } else if !reading.is_final
        && !is_likely_spec
        && placeholder::has_template_logic(&source.text, &documents)
    {
        let template_starts = unfinished::before_template_logic(source);
        return Contents { skip_reason: Some(SkipReason::Template), template_starts, ..contents };
    }

    let (mut objects, mut applied) = (Vec::new(), Vec::new());
    for (index, document) in documents.iter().enumerate().filter(|(_, document)| !holds_spec(document)) {
        let text = source.slice(document.span);
        let first = objects.len();
        document.root.iter().for_each(|root| flatten(root, &mut objects));
        let is_ours = match document.root {
            Some(_) => objects[first..].iter().any(is_service),
            None => sniff::is_service_text(text),
        };
        let is_broken_spec = document.root.is_none() && sniff::is_spec_text(text, reading.may_be_spec);
        let is_broken = document.diagnostics.iter().any(|diagnostic| diagnostic.is_error());
        let is_broken_related = is_broken && (sniff::mentions_related_kind(text) || sniff::is_for_flux(text));
        if is_broken
            && !reading.is_final
            && !is_broken_spec
            && placeholder::breaks_on_placeholder(source, document)
        {
            objects.truncate(first);
            if is_ours || is_broken_related {
                contents.skip_reason = Some(SkipReason::Template);
            }
        } else if is_ours || is_broken_spec || (is_broken && reading.is_final) {
            contents.diagnostics.extend(document.diagnostics.iter().cloned());
        } else if is_broken_related && document.root.is_none() {
            contents.skip_reason.get_or_insert(SkipReason::Malformed);
            if sniff::is_related_text(text) {
                contents.malformed.extend(document.diagnostics.iter().cloned());
            }
        }
        if is_ours && !is_broken {
            applied.push(with_blanks(&documents, index, source));
        }
    }
    // Documents with no `---` between them share their text.
    applied.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        earlier.end = if overlaps { later.end } else { earlier.end };
        overlaps
    });
    let unreadable = yaml::kubectl::unreadable(source, &applied);
    contents.diagnostics.extend(unreadable);
    contents.diagnostics.extend(objects.iter().filter_map(misnamed_list));
    contents.objects = objects;
    contents
}

/// The text of a document with the blank ones before it, and after the last. kubectl parses those too.
fn with_blanks(documents: &[Document], index: usize, source: &Source) -> Span {
    let own = documents[index].span;
    let start =
        documents[..index].last().map_or(source.whole().start, |before| before.span.end.min(own.start));
    Span { start, end: if index + 1 == documents.len() { source.whole().end } else { own.end } }
}

/// The objects of a document: itself, or the items of a list.
pub fn flatten(root: &Node, objects: &mut Vec<Node>) {
    let Some((kind, items)) =
        root.text_at(&["kind"]).and_then(|kind| kind.strip_suffix("List")).zip(root.get("items"))
    else {
        return objects.push(root.clone());
    };
    for item in items.items() {
        if kind.is_empty() || item.get("kind").is_some() {
            flatten(item, objects);
            continue;
        }
        // The API server leaves the kind off the items of a `ServiceList`.
        let version = if item.get("apiVersion").is_none() { root.entry("apiVersion").cloned() } else { None };
        let entries = item
            .entries()
            .iter()
            .cloned()
            .chain(version)
            .chain([Entry::new("kind", Node::computed(item.span, kind))]);
        objects.push(Node::new(item.span, Value::Map(entries.collect())));
    }
}

/// A list of Services that `flatten` did not take for one.
fn misnamed_list(root: &Node) -> Option<Diagnostic> {
    let (kind, items) = (root.get("kind")?, root.get("items")?);
    let written = kind.text()?;
    let is_of_services = written.eq_ignore_ascii_case("ServiceList") || items.items().iter().any(is_service);
    if !is_of_services || root.text_at(&["apiVersion"]) != Some("v1") {
        return None;
    }
    let message = format!("{} is not a kind of list", quoted(written));
    let help = Help::new(
        "write `kind: List` or `kind: ServiceList`",
        Remedy::word(written, ["List", "ServiceList"]),
    );
    Some(API_VERSION_OR_KIND.says(message, help).at(kind.span))
}

pub fn is_spec(root: &Node, may_be_spec: bool) -> bool {
    const OPENAPI: [&str; 7] =
        ["schemas", "responses", "parameters", "requestBodies", "securitySchemes", "headers", "messages"];
    let is_other_format =
        ["kind", "openapi", "swagger", "asyncapi"].iter().any(|key| root.get(key).is_some());
    let has_components = root.get("components").is_some_and(|components| {
        let is_openapi_part =
            |entry: &Entry| OPENAPI.contains(&entry.key.as_str()) && entry.value.get("ports").is_none();
        // A kustomization's `components` is a list of paths.
        components.items().iter().all(Node::is_map)
            && (components.entries().is_empty() || !components.entries().iter().all(is_openapi_part))
    });
    let is_misspelt = |entry: &Entry| {
        entry.value.entries().iter().any(|component| component.value.get("ports").is_some())
            && nearest(&entry.key, ["components"]).is_some()
    };
    // Its components may all lie in the files that it includes.
    let only_includes =
        root.get("include").is_some_and(|paths| paths.one_or_many().iter().all(|path| path.text().is_some()))
            && root.entries().iter().all(|entry| {
                spec::is_top_level(&entry.key) || nearest(&entry.key, spec::keys::OVERLAY).is_some()
            });
    root.text_at(&["kind"]) == Some(spec::KIND)
        || (may_be_spec
            && (has_components || only_includes || root.entries().iter().any(is_misspelt))
            && !is_other_format)
}

/// Whether a file is a spec whatever its name: it has no key but a spec's, and a component that says how it is
/// reached or that lies over an included file.
pub fn is_plainly_a_spec(text: &str) -> bool {
    let is_reached = |component: &Entry| {
        ["ports", "expose", "externalName"].iter().any(|key| component.value.get(key).is_some())
    };
    let is_plain = |root: Node| {
        root.entries().iter().all(|entry| spec::is_top_level(&entry.key))
            && root.get("components").is_some_and(|components| {
                components.entries().iter().any(is_reached)
                    || (components.is_map() && root.get("include").is_some())
            })
    };
    sniff::has_components(text)
        && yaml::parse(&Source::detached(text), Dialect::Spec)
            .into_iter()
            .filter_map(|document| document.root)
            .any(is_plain)
}

/// Whether it is meant as a core Service, even with a slip in `kind` or `apiVersion`. Knative's is not.
pub fn is_service(object: &Node) -> bool {
    let version = object.text_at(&["apiVersion"]);
    let has_its_shape = || version == Some("v1") && object.at(&["spec", "ports"]).is_some();
    let Some(kind) = object.text_at(&["kind"]) else {
        return object.get("kind").is_none() && has_its_shape();
    };
    match version {
        Some(version) if kind.eq_ignore_ascii_case("Service") => sniff::is_builtin_version(version),
        Some(_) => has_its_shape() && sniff::resembles_service(kind),
        None => kind == "Service" && object.get("metadata").is_some(),
    }
}

/// The spec in the `ResourceList` that kustomize hands to a generator.
pub fn generator_spec(request: &Source) -> (Vec<Spec>, Vec<Diagnostic>) {
    let document = yaml::parse(request, Dialect::Spec).pop();
    let (root, mut diagnostics, replaced) =
        document.map(|document| (document.root, document.diagnostics, document.replaced)).unwrap_or_default();
    let Some(root) = root else { return (Vec::new(), diagnostics) };
    let among_items = || root.get("items")?.items().iter().find(|item| is_spec(item, false));
    let Some(spec) = root.get("functionConfig").or_else(among_items) else {
        let help = format!("list a `kind: {}` file under `generators`", spec::KIND);
        diagnostics.push(
            spec::MISSING_KEY.says("the ResourceList has no `functionConfig`", help).at(request.span(0..0)),
        );
        return (Vec::new(), diagnostics);
    };
    diagnostics.retain(|diagnostic| spec.span.contains(diagnostic.span));
    (vec![Spec::new(spec.clone(), diagnostics).with_replaced(&replaced)], Vec::new())
}
