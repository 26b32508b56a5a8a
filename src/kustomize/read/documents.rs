//! YAML as kustomize reads it: from files, and from strings inside other YAML.

use std::path::Path;
use std::sync::Arc;

use super::snags::{self, Layout};
use crate::kustomize::log::{KUSTOMIZE_REFUSES, Log, Obstacle, Outcome, refusal, unknown};
use crate::kustomize::object::Object;
use crate::kustomize::tree;
use crate::text::yaml::{self, Dialect, Document, Node, Style, Value};
use crate::text::{Diagnostic, Source, Span, placeholder, quoted};

/// The kind of a spec that is listed under `generators`.
pub const SERVICE_SET: &str = "ServiceSet";

/// Kinds that give no pods and no Services, so that a build is complete without them.
const INERT_KINDS: [&str; 9] = [
    "ConfigMap",
    "Secret",
    "ServiceAccount",
    "Role",
    "RoleBinding",
    "ClusterRole",
    "ClusterRoleBinding",
    "PersistentVolumeClaim",
    "CustomResourceDefinition",
];

/// The documents of one text.
#[derive(Default)]
pub struct Documents {
    pub all: Vec<Document>,
    /// Why there are none, if the text is a template or is no text at all.
    gap: Option<(Span, String)>,
    /// Where kustomize refuses or misreads the text, though its meaning is clear.
    pub snags: Vec<Diagnostic>,
}

/// The objects of one text, and what reading it found.
#[derive(Default)]
pub struct Resources {
    pub objects: Arc<[Arc<Object>]>,
    pub log: Log,
}

/// In kustomize, as in a spec, a written key beats one that `<<` brings in. What only a spec forbids is a warning.
pub fn parse(source: &Source) -> Vec<Document> {
    let mut documents = yaml::parse_serially(source, Dialect::Spec);
    for diagnostic in documents.iter_mut().flat_map(|document| &mut document.diagnostics) {
        diagnostic.problem.severity = diagnostic.problem.rule.severity();
    }
    documents
}

pub fn parse_file(source: &Source, layout: Layout) -> Documents {
    let all = parse(source);
    Documents { snags: snags::find(source, &all, layout), all, gap: None }
        .unless_template(source, source.whole())
}

/// Parses text that was cut or copied from a source. `moved` gives the true place of each of its spans.
pub fn parse_moved(text: &str, layout: Layout, moved: impl Fn(Span) -> Span) -> Documents {
    let source = Source::detached(text);
    let mut all = parse(&source);
    let mut snags = snags::find(&source, &all, layout);
    for document in &mut all {
        document.span = moved(document.span);
        if let Some(root) = &mut document.root {
            tree::move_spans(root, &moved);
        }
    }
    for diagnostic in all.iter_mut().flat_map(|document| &mut document.diagnostics).chain(&mut snags) {
        diagnostic.span = moved(diagnostic.span);
        if let Some((other, _)) = &mut diagnostic.other {
            *other = moved(*other);
        }
    }
    Documents { all, gap: None, snags }
}

/// Parses a block that was left unread.
pub fn parse_block(source: &Source, block: Span) -> Option<Node> {
    let moved = |span: Span| Span { start: block.start + span.start, end: block.start + span.end };
    let document = parse(&Source::detached(source.slice(block))).pop()?;
    let mut root = document.root.filter(|_| document.diagnostics.is_empty())?;
    tree::move_spans(&mut root, &moved);
    Some(root)
}

/// Parses the YAML in a string of `source`. A line that is not there word for word, because it was folded or has
/// escapes, is placed at the string as a whole.
pub fn parse_inline(source: &Source, string: &Node) -> Documents {
    let (text, written) = (string.text().unwrap_or_default(), source.slice(string.span));
    // Where each line starts in the string, and in the source.
    let mut lines: Vec<(u32, u32)> = Vec::new();
    let (mut in_text, mut in_written, mut is_verbatim) = (0, 0, true);
    for line in text.split('\n') {
        let content = line.trim_start_matches(' ');
        if !content.is_empty() {
            let Some(found) = written[in_written..].find(content) else {
                is_verbatim = false;
                break;
            };
            lines.push((
                (in_text + line.len() - content.len()) as u32,
                string.span.start + (in_written + found) as u32,
            ));
            in_written += found + content.len();
        }
        in_text += line.len() + 1;
    }
    let place = |offset: u32| match lines[..lines.partition_point(|line| line.0 <= offset)].last() {
        Some(&(in_text, in_source)) => (in_source + offset - in_text).min(string.span.end),
        None => string.span.start,
    };
    let moved = |span: Span| {
        if is_verbatim { Span { start: place(span.start), end: place(span.end) } } else { string.span }
    };
    parse_moved(text, Layout::Stream, moved).unless_template(source, string.span)
}

impl Documents {
    /// Drops them all if the text at `span` is a template.
    pub fn unless_template(self, source: &Source, span: Span) -> Self {
        match placeholder::template_mark(&self.all, source, span) {
            Some(mark) => Self::unreadable(mark, &format!("{} is a template", quoted(&source.name))),
            None => self,
        }
    }

    pub fn unreadable(span: Span, reason: &str) -> Self {
        Self { gap: Some((span, reason.into())), ..Self::default() }
    }

    /// The roots of a kustomization, a patch or other settings. It fails unless all can be read.
    pub fn roots(&self, log: &mut Log) -> Outcome<Vec<Node>> {
        if let Some((span, reason)) = &self.gap {
            return Err(unknown(*span, reason));
        }
        let mut first_error = None;
        for diagnostic in self.all.iter().flat_map(|document| &document.diagnostics).chain(&self.snags) {
            if diagnostic.is_error() && first_error.is_none() {
                first_error = Some(diagnostic.clone());
            } else {
                log.diagnostics.push(diagnostic.clone());
            }
        }
        match first_error {
            Some(error) => Err(Box::new(Obstacle::Refusal(error))),
            None => Ok(self.all.iter().filter_map(|document| document.root.clone()).collect()),
        }
    }

    pub fn resources(&self, source: &Source, path: &Arc<Path>) -> Resources {
        let (mut log, mut roots) = (Log { diagnostics: self.snags.clone(), ..Log::default() }, Vec::new());
        if let Some((span, reason)) = &self.gap {
            log.gap(*span, reason);
        }
        for document in &self.all {
            for diagnostic in &document.diagnostics {
                report_in_resource(diagnostic, source.slice(document.span), &mut log);
            }
            if let Some(root) = &document.root
                && !document.diagnostics.iter().any(Diagnostic::is_error)
            {
                flatten(root, &mut roots);
            }
        }
        let mut objects = Vec::new();
        for mut root in roots {
            if let Err(obstacle) = check_is_object(&root) {
                let may_be_object =
                    ["apiVersion", "kind", "metadata"].iter().any(|key| root.get(key).is_some());
                let is_inert = INERT_KINDS.contains(&tree::text_at(&root, &["kind"]));
                match *obstacle {
                    Obstacle::Refusal(diagnostic) if is_inert || (root.is_map() && !may_be_object) => {
                        log.refuse_part(diagnostic)
                    }
                    obstacle => log.record(obstacle),
                }
                continue;
            }
            if root.text_at(&["kind"]) != Some(SERVICE_SET) {
                keep_words_as_strings(&mut root);
            }
            let mut object = Object::new(root, Arc::clone(path));
            if let Some(mark) = encryption_mark(&object.root) {
                object.doubt = Some(mark);
                // No rule looks into a Secret, and the kind is in the clear.
                if object.identity.kind != "Secret" {
                    log.gap(mark, format!("{} is encrypted", quoted(&source.name)));
                }
            }
            objects.push(Arc::new(object));
        }
        Resources { objects: objects.into(), log }
    }
}

/// A mistake in a Service is reported as it is in a loose file. In any other object it only stops kustomize.
fn report_in_resource(diagnostic: &Diagnostic, document: &str, log: &mut Log) {
    let is_service = document.lines().any(|line| {
        line.split_once("kind")
            .is_some_and(|(_, kind)| kind.trim_matches([':', '"', '\'', ' ', ',']) == "Service")
    });
    let mut as_refusal = diagnostic.clone();
    as_refusal.problem = KUSTOMIZE_REFUSES.says(&diagnostic.problem.message, &diagnostic.problem.help);
    let mut kinds = document.lines().filter_map(|line| line.strip_prefix("kind:"));
    if diagnostic.is_error() && kinds.next().is_some_and(|kind| INERT_KINDS.contains(&kind.trim())) {
        log.refuse_part(as_refusal);
    } else if diagnostic.is_error() {
        log.record(Obstacle::Refusal(if is_service { diagnostic.clone() } else { as_refusal }));
    } else if diagnostic.problem.rule.code == "duplicate-key" {
        as_refusal.problem.message = "kustomize refuses a map that has a key twice".into();
        log.refuse(as_refusal);
    } else if is_service {
        log.diagnostics.push(diagnostic.clone());
    }
}

/// The objects of a document: itself, or the items of a list.
pub fn flatten(root: &Node, objects: &mut Vec<Node>) {
    let is_list = tree::text_at(root, &["kind"]).ends_with("List") && root.get("items").is_some();
    if is_list {
        tree::items_at(root, "items").iter().for_each(|item| flatten(item, objects));
    } else if !(root.is_nothing() || (root.is_map() && root.entries().is_empty())) {
        objects.push(root.clone());
    }
}

pub fn check_is_object(root: &Node) -> Result<(), Box<Obstacle>> {
    let missing = match tree::text_at(root, &["kind"]) {
        "" => "kind",
        kind if !kind.ends_with("List") && tree::text_at(root, &["metadata", "name"]).is_empty() => {
            "metadata.name"
        }
        _ => return Ok(()),
    };
    let start = tree::first_key(root);
    Err(refusal(
        start,
        format!("this document has no `{missing}`"),
        "kustomize needs one in every resource and strategic patch",
    ))
}

pub fn encryption_mark(root: &Node) -> Option<Span> {
    root.entry("sops").filter(|sops| sops.value.is_map()).map(|sops| sops.key_span)
}

/// kustomize reads objects as YAML 1.2, where `yes` and `on` are strings, and writes them in quotes.
pub fn keep_words_as_strings(root: &mut Node) {
    tree::replace_leaves(root, &|leaf| match &leaf.value {
        Value::Scalar(text, Style::Plain)
            if text.len() <= 3 && matches!(yaml::scalar::read(text), yaml::scalar::Reading::Bool(_)) =>
        {
            Some(tree::string(leaf.span, text.clone()))
        }
        _ => None,
    });
}
