//! Reads the keys of a kustomization that change objects.

use super::reader::{Reader, is_inline};
use super::{documents, shape};
use crate::kustomize::apply::{Affix, Body, Operation, Pairs, Patch, Replacement, Step};
use crate::kustomize::fields::{FieldSpec, Fields, Table};
use crate::kustomize::log::{Obstacle, Outcome, Role, refusal, unknown};
use crate::kustomize::select::Selector;
use crate::kustomize::tree::{self, items_at};
use crate::text::yaml::Node;

/// The key that a patch is listed under.
#[derive(Clone, Copy, PartialEq)]
pub enum PatchKey {
    Patches,
    Json6902,
}

impl Reader<'_> {
    pub fn transformers(&mut self, root: &Node) -> Outcome<()> {
        self.strategic_patches(items_at(root, "patchesStrategicMerge").iter())?;
        for entry in items_at(root, "patches") {
            let added = self.patch(entry, PatchKey::Patches);
            self.go_on(added, true)?;
        }
        if let Some(namespace) = tree::setting(root, "namespace") {
            let fields = Fields::of(&[Table::Namespace]);
            self.steps.push(Step::Namespace { namespace: namespace.clone(), fields, is_only_default: false });
        }
        self.affix(Affix::Prefix, tree::setting(root, "namePrefix"), Fields::of(&[Table::Prefix]));
        self.affix(Affix::Suffix, tree::setting(root, "nameSuffix"), Fields::of(&[Table::Suffix]));
        items_at(root, "labels").iter().try_for_each(|labels| self.labels(labels))?;
        self.pairs(root, "commonLabels", Fields::of(&[Table::CommonLabels]));
        self.pairs(root, "commonAnnotations", Fields::of(&[Table::Annotations]));
        for entry in items_at(root, "patchesJson6902") {
            let added = self.patch(entry, PatchKey::Json6902);
            self.go_on(added, true)?;
        }
        for replicas in items_at(root, "replicas") {
            self.steps.push(Step::Replicas(replicas.clone(), Fields::of(&[Table::Replicas])));
        }
        let images = items_at(root, "images").iter().chain(items_at(root, "imageTags"));
        self.steps.extend(images.cloned().map(Step::Image));
        self.replacements(root)?;
        for entry in items_at(root, "transformers") {
            let added = self.transformer_plugins(entry);
            self.go_on(added, true)?;
        }
        Ok(())
    }

    pub fn affix(&mut self, side: Affix, text: Option<&Node>, fields: Fields) {
        if let Some(text) = text {
            self.steps.push(Step::Affix(side, text.clone(), fields));
        }
    }

    /// Labels or annotations, from the map under `key`.
    pub fn pairs(&mut self, settings: &Node, key: &str, fields: Fields) {
        if let Some(entry) = settings.entry(key) {
            self.steps.extend(Pairs::new(&entry.value, fields, entry.key_span).map(Step::Pairs));
        }
    }

    fn labels(&mut self, labels: &Node) -> Outcome<()> {
        let tables: &[Table] = if tree::is_true(labels, "includeSelectors") {
            &[Table::Labels, Table::CommonLabels]
        } else if tree::is_true(labels, "includeTemplates") {
            &[Table::Labels, Table::TemplateLabels, Table::OwnLabels]
        } else {
            &[Table::Labels, Table::OwnLabels]
        };
        let fields = Fields { own: FieldSpec::read_all(labels, "fields")?, tables };
        if let Some(pairs) = labels.entry("pairs") {
            let cause = labels.entry("includeSelectors").unwrap_or(pairs).key_span;
            self.steps.extend(Pairs::new(&pairs.value, fields, cause).map(Step::Pairs));
        }
        Ok(())
    }

    /// Strategic patches with no target, each given as a path or as text.
    pub fn strategic_patches<'n>(&mut self, entries: impl Iterator<Item = &'n Node>) -> Outcome<()> {
        let (first_step, mut last) = (self.steps.len(), None);
        for entry in entries {
            let added = self.strategic_patch(entry);
            self.go_on(added, true)?;
            last = Some(entry);
        }
        let is_empty = |step: &Step| matches!(step, Step::Patch(patch) if matches!(&patch.body, Body::Strategic(documents) if documents.is_empty()));
        if let Some(entry) = last.filter(|_| self.steps[first_step..].iter().all(is_empty)) {
            self.refuse(entry.span, "this patch is empty, and its list has no other", "remove the entry");
        }
        Ok(())
    }

    fn strategic_patch(&mut self, entry: &Node) -> Outcome<()> {
        let roots = if is_inline(entry.text().unwrap_or_default()) {
            self.roots_of_string(entry)?
        } else {
            self.roots_of_file(entry, Role::Patch)?
        };
        let patch = Patch { is_legacy: true, ..Patch::new(strategic_body(&roots)?, None, entry.span) };
        self.steps.push(Step::Patch(Box::new(patch)));
        Ok(())
    }

    pub fn patch(&mut self, settings: &Node, key: PatchKey) -> Outcome<()> {
        let target =
            settings.get("target").filter(|target| target.is_map()).map(Selector::read).transpose()?;
        let span = tree::first_key(settings);
        let body = match self.patch_body(settings, key, target.as_ref()) {
            Ok(body) => body,
            // Only what it targets is in doubt.
            Err(obstacle) if target.is_some() && !matches!(*obstacle, Obstacle::Limit(_)) => {
                Body::Unknown(obstacle)
            }
            Err(obstacle) => return Err(obstacle),
        };
        let option = |name| settings.get("options").is_some_and(|options| tree::is_true(options, name));
        self.steps.push(Step::Patch(Box::new(Patch {
            may_rename: option("allowNameChange"),
            may_change_kind: option("allowKindChange"),
            is_legacy: key == PatchKey::Json6902,
            ..Patch::new(body, target, span)
        })));
        Ok(())
    }

    fn patch_body(&mut self, settings: &Node, key: PatchKey, target: Option<&Selector>) -> Outcome<Body> {
        let span = tree::first_key(settings);
        let text = tree::setting(settings, "patch").or(tree::setting(settings, "jsonOp"));
        let roots = match (tree::setting(settings, "path"), text) {
            (Some(path), None) => self.roots_of_file(path, Role::Patch)?,
            (None, Some(text)) => self.roots_of_string(text)?,
            _ => {
                return Err(refusal(
                    span,
                    "a patch needs exactly one of `path` and `patch`",
                    "name a file, or write the patch here",
                ));
            }
        };
        if key == PatchKey::Json6902 && target.is_none_or(|target| target.name.text.is_empty()) {
            return Err(refusal(
                span,
                "this patch needs a `target` with a `name`",
                "add one, or move the patch under `patches`",
            ));
        }
        match roots.first() {
            Some(operations) if tree::is_list(operations) && !operations.items().is_empty() => {
                if target.is_none() {
                    return Err(refusal(
                        span,
                        "a JSON patch needs a `target`",
                        "add `target` with the object's kind and name",
                    ));
                }
                self.check_is_json(operations, text)?;
                Ok(Body::Json(operations.items().iter().map(Operation::read).collect::<Outcome<_>>()?))
            }
            _ if key == PatchKey::Json6902 => Err(refusal(
                span,
                "this patch has no list of operations",
                "write one, or move the patch under `patches`",
            )),
            Some(operations) if tree::is_list(operations) => Ok(Body::Json(Vec::new())),
            _ => match strategic_body(&roots)? {
                Body::Strategic(patches) if patches.len() > 1 && target.is_some() => Err(refusal(
                    span,
                    "a patch with a `target` must be one document",
                    "split it, or remove the `target`",
                )),
                body => Ok(body),
            },
        }
    }

    /// kustomize reads a patch that starts with `[` as JSON. `string` holds it, unless a file does.
    fn check_is_json(&self, operations: &Node, string: Option<&Node>) -> Outcome<()> {
        let source = self.planner.store.sources.of(operations.span);
        let text = string.and_then(Node::text).map_or(source.text.as_str(), str::trim);
        if text.starts_with('[') && serde_json::from_str::<serde::de::IgnoredAny>(text).is_err() {
            let help = "write it as strict JSON, or as a YAML list with `- op:` on each line";
            return Err(refusal(operations.span, "this patch starts with `[` but is not JSON", help));
        }
        Ok(())
    }

    pub fn replacements(&mut self, settings: &Node) -> Outcome<()> {
        for entry in items_at(settings, "replacements") {
            let added = self.replacement(entry);
            self.go_on(added, true)?;
        }
        Ok(())
    }

    fn replacement(&mut self, entry: &Node) -> Outcome<()> {
        let mut written = entry.clone();
        if let Some(path) = tree::setting(entry, "path") {
            let empty =
                || refusal(path.span, format!("{} is empty", path.describe()), "write a replacement in it");
            written = self.roots_of_file(path, Role::Other)?.into_iter().next().ok_or_else(empty)?;
            if written.is_map() { shape::REPLACEMENT } else { shape::REPLACEMENTS }.conform(&mut written);
        }
        for replacement in written.one_or_many() {
            self.steps.push(Step::Replacement(Box::new(Replacement::read(replacement)?)));
        }
        Ok(())
    }
}

fn strategic_body(roots: &[Node]) -> Outcome<Body> {
    let mut patches = Vec::new();
    roots.iter().for_each(|root| documents::flatten(root, &mut patches));
    for patch in &mut patches {
        documents::check_is_object(patch)?;
        if let Some(mark) = documents::encryption_mark(patch)
            && patch.text_at(&["kind"]) != Some("Secret")
        {
            return Err(unknown(mark, "a patch is encrypted"));
        }
        documents::keep_words_as_strings(patch);
    }
    Ok(Body::Strategic(patches))
}
