//! A Service or a patch that lies beside a kustomization, and that no build uses.

use std::path::Path;

use crate::kustomize::read::{Outline, Store};
use crate::kustomize::tree;
use crate::text::yaml::Node;
use crate::text::{Diagnostic, Span, declare_rules, quoted};

declare_rules! {
    /// A Service or a patch lies beside a kustomization that does not list it.
    ///
    /// kustomize builds only the files that a kustomization names, so this one never reaches the cluster. List
    /// it, or delete it. A file that the kustomization names in a comment counts as left out on purpose, and so
    /// does one with `example`, `sample`, `template` or `disabled` in its name.
    FILE_NOT_LISTED = Advice("file-not-listed");
}

const LEFT_OUT: [&str; 4] = ["example", "sample", "template", "disabled"];

/// Whether a Service says too little to be anything but a patch.
pub fn is_partial_service(root: &Node) -> bool {
    ["ports", "selector", "externalName"].into_iter().all(|key| root.at(&["spec", key]).is_none())
}

/// The place that shows what a document is, what it is, and the key to list it under.
fn role_of(root: &Node, is_named_patch: bool) -> Option<(Span, &'static str, &'static str)> {
    if let Some(operation) = root.items().first() {
        operation.get("path")?;
        return Some((operation.get("op")?.span, "patch", "patches"));
    }
    let name = root.at(&["metadata", "name"])?;
    let kind = root.text_at(&["kind"])?;
    let is_service = kind == "Service" && root.text_at(&["apiVersion"]) == Some("v1");
    if is_named_patch
        || (is_service && is_partial_service(root))
        || tree::any(root, &|node| node.get("$patch").is_some())
    {
        return Some((name.span, "patch", "patches"));
    }
    if is_service { Some((name.span, "Service", "resources")) } else { None }
}

/// Whether a text may have what [`role_of`] looks for, which is told without parsing it.
fn may_have_role(text: &str) -> bool {
    let is_padding = |letter: char| letter.is_whitespace() || matches!(letter, '"' | '\'');
    let values_of = |key: &'static str| {
        let keys = memchr::memmem::find_iter(text.as_bytes(), key);
        let whole = keys.filter(|&at| !text[..at].ends_with(char::is_alphanumeric));
        let values = whole
            .filter_map(move |at| text[at + key.len()..].trim_start_matches(is_padding).strip_prefix(':'));
        values.map(move |value| value.trim_start_matches(is_padding))
    };
    let is_service = |kind: &str| {
        kind.strip_prefix("Service").is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    };
    values_of("kind").any(is_service) || values_of("$patch").chain(values_of("op")).next().is_some()
}

pub fn check(store: &Store, path: &Path) -> Option<Diagnostic> {
    let file_name = path.file_name()?.to_str()?;
    let lower_case = file_name.to_lowercase();
    let words = Vec::from_iter(lower_case.split(|character: char| !character.is_alphabetic()));
    if words.iter().any(|word| LEFT_OUT.contains(word)) {
        return None;
    }
    let folder = store.locate(path.parent()?)?;
    let kustomization = folder.shown.join(store.kustomizations_in(&folder).first()?);
    let text = store.text(&kustomization)?;
    let is_named = text
        .split(|character: char| character.is_whitespace() || "/#\"'[]{},".contains(character))
        .any(|word| word == file_name);
    let outline = Outline::read(store, &kustomization)?;
    if is_named || !outline.is_readable || (outline.paths.is_empty() && !text.contains("resources")) {
        return None;
    }
    let is_named_patch = words.iter().any(|word| matches!(*word, "patch" | "patches"));
    let content = store.text(path)?;
    if !is_named_patch && !may_have_role(&content) {
        return None;
    }
    let file = store.file(&store.locate(path)?, Span::default()).ok()?;
    let documents = file.skim();
    let mut roots = documents.all.iter().filter_map(|document| document.root.as_ref());
    let (span, what, key) = roots.find_map(|root| role_of(root, is_named_patch))?;
    let message = format!(
        "no build has this {what}: {} does not list its file",
        quoted(&store.files.name(&kustomization))
    );
    Some(
        FILE_NOT_LISTED
            .says(message, format!("add {} under `{key}`, or delete the file", quoted(file_name)))
            .at(span),
    )
}
