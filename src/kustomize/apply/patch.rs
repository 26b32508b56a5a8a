//! Finds the objects of a patch, and applies it to each.

use super::json_patch::{self, Operation};
use super::metadata::make_strings;
use super::{Run, json, merge};
use crate::kustomize::log::{Obstacle, Outcome, refusal};
use crate::kustomize::object::{Identity, Object, or_default};
use crate::kustomize::select::Selector;
use crate::kustomize::{traps, tree};
use crate::text::yaml::{Entry, Node};
use crate::text::{Diagnostic, Help, Remedy, SEARCHED, Span, nearest, quoted};

pub enum Body {
    Strategic(Vec<Node>),
    Json(Vec<Operation>),
    /// It could not be read.
    Unknown(Box<Obstacle>),
}

pub struct Patch {
    pub body: Body,
    /// Without one, each document of a strategic patch names its own object.
    pub target: Option<Selector>,
    pub span: Span,
    pub may_rename: bool,
    pub may_change_kind: bool,
    /// Under `patchesStrategicMerge` or `patchesJson6902`.
    pub is_legacy: bool,
}

impl Patch {
    pub fn new(body: Body, target: Option<Selector>, span: Span) -> Self {
        Self { body, target, span, may_rename: false, may_change_kind: false, is_legacy: false }
    }

    /// A document of it, without the parts of its identity that are not to be merged.
    fn prepared(&self, document: &Node) -> Node {
        let mut document = document.clone();
        tree::remove(&mut document, "apiVersion");
        if !self.may_change_kind {
            tree::remove(&mut document, "kind");
        }
        let Some(metadata) = tree::get_mut(&mut document, "metadata") else { return document };
        tree::remove(metadata, "namespace");
        if !self.may_rename {
            tree::remove(metadata, "name");
        }
        // kustomize copies these as maps of strings, so `null` no longer deletes.
        let is_copied = self.target.is_some() || self.is_legacy;
        if is_copied {
            make_strings(&mut document, "labels");
        }
        if is_copied || self.may_rename || self.may_change_kind {
            make_strings(&mut document, "annotations");
        }
        document
    }
}

impl Run<'_> {
    pub(super) fn patch<'p>(&mut self, patch: &'p Patch, missed: &mut Vec<&'p Selector>) -> Outcome<()> {
        let Some(target) = &patch.target else {
            if let Body::Strategic(documents) = &patch.body {
                for document in documents {
                    if let Some(index) = self.object_named_by(document) {
                        self.merge_into(index, &patch.prepared(document), patch)?;
                    }
                }
            }
            return Ok(());
        };
        let found = self.objects.find_selected(target, |object| target.targets(object));
        if found.is_empty() && patch.may_be_for_a_service(target) {
            missed.push(target);
        }
        match &patch.body {
            Body::Unknown(obstacle) => self.refuse((**obstacle).clone(), &found, patch.changes_identity()),
            Body::Json(operations) => {
                for index in found {
                    self.apply_operations(index, operations, patch)?;
                }
            }
            Body::Strategic(documents) => {
                for document in documents.iter().map(|document| patch.prepared(document)) {
                    for &index in &found {
                        self.merge_into(index, &document, patch)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// The one object that a patch without a target is for.
    fn object_named_by(&mut self, document: &Node) -> Option<usize> {
        let (wanted, api_version) = (Identity::of(document), tree::text_at(document, &["apiVersion"]));
        let found = self.objects.find_named(&wanted.name, |object| object.answers_to(api_version, &wanted));
        let title = || quoted(&format!("{}/{}", wanted.kind, wanted.name));
        match found[..] {
            [index] => return Some(index),
            [] if self.inherited.has_gaps => {}
            [] => {
                let (help, meant) = self.likely_meant(document, &wanted);
                let obstacle = refusal(wanted.name_span, format!("this patch finds no {}", title()), help);
                // What the patch would have mended in that object is not to be reported as well.
                self.refuse(*obstacle, meant.as_slice(), false);
            }
            _ => {
                let message = format!("{} objects are, or once were, {}", found.len(), title());
                let obstacle = refusal(
                    wanted.name_span,
                    message,
                    "use the present name of one, or give the patch a `target`",
                );
                self.refuse(*obstacle, &found, false);
            }
        }
        None
    }

    /// Help for a patch that finds nothing, and the object that it names.
    fn likely_meant(&mut self, document: &Node, wanted: &Identity) -> (Help, Option<usize>) {
        let respelt = |key: &str, meant: &str| {
            let written = document.get(key)?;
            Some(Remedy::word(written.text()?, [meant])?.at(written.span))
        };
        let is_of_kind = |object: &Object| object.identity.kind == wanted.kind;
        let has_name = |object: &Object| object.identities().any(|own| own.name == wanted.name);
        if let Some(&index) =
            self.objects.find_named(&wanted.name, |object| is_of_kind(object) && has_name(object)).first()
        {
            let object = &self.objects[index];
            if object.api_version != tree::text_at(document, &["apiVersion"]) {
                let help = format!("write its `apiVersion`: {}", quoted(&object.api_version));
                return (Help::new(help, respelt("apiVersion", &object.api_version)), Some(index));
            }
            let own =
                object.identities().filter(|own| own.name == wanted.name).last().unwrap_or(&object.identity);
            return (
                format!("write its `namespace`: {}", quoted(or_default(&own.namespace))).into(),
                Some(index),
            );
        }
        for index in self.objects.find_named(&wanted.name, has_name) {
            let kind = &self.objects[index].identity.kind;
            if let Some(remedy) = respelt("kind", kind).filter(|remedy| remedy.is_certain) {
                return (Help::new(format!("write its `kind`: {}", quoted(kind)), remedy), Some(index));
            }
        }
        let of_kind = self.objects.first_of_kind(&wanted.kind, SEARCHED);
        let name = |&index: &usize| self.objects[index].first_identity().name.as_str();
        match nearest(&wanted.name, of_kind.iter().map(name)) {
            Some(guess) => (
                Help::name(&wanted.name, of_kind.iter().map(name)),
                of_kind.iter().copied().find(|index| name(index) == guess),
            ),
            None => ("list the object under `resources`, or remove the patch".into(), None),
        }
    }

    fn merge_into(&mut self, index: usize, document: &Node, patch: &Patch) -> Outcome<()> {
        if patch.may_rename || patch.may_change_kind {
            self.objects.remember(index);
        }
        let mut before = self.objects[index].root.clone();
        self.store.fill(&mut before, |key| tree::any(document, &|node| node.get(key).is_some()));
        let mut after = match merge::merge_object(&before, document) {
            Ok(Some(after)) => after,
            Ok(None) => {
                self.objects.delete(index);
                return Ok(());
            }
            Err(obstacle) => return self.fail_on(index, obstacle, patch.changes_identity()),
        };
        restore_identity(&before, &mut after);
        if self.objects[index].doubt.is_none() {
            self.log.diagnostics.extend(traps::ports::check(&before, document, &after));
        }
        self.objects.set_root_and_linked_labels(index, after);
        let object = self.objects.get_mut(index);
        object.marks.is_merged = true;
        if merge::discards(document, &["metadata", "annotations"]) {
            forget_history(object);
        }
        Ok(())
    }

    fn apply_operations(&mut self, index: usize, operations: &[Operation], patch: &Patch) -> Outcome<()> {
        if !patch.is_legacy {
            self.objects.remember(index);
        }
        let mut root = self.objects[index].root.clone();
        self.store.fill(&mut root, |key| operations.iter().any(|operation| operation.may_reach(key)));
        // kustomize keeps the history in annotations, so a patch can add to that map even if no file has it.
        if !self.objects[index].former.is_empty() && root.at(&["metadata", "annotations"]).is_none() {
            tree::put_at(&mut root, &["metadata"], Entry::new("annotations", tree::map(patch.span, [])));
        }
        self.objects.spend(operations.len());
        let dates = json::rewrite_dates(&mut root);
        if let Err(obstacle) = json_patch::apply(&mut root, operations) {
            return self.fail_on(index, obstacle, patch.changes_identity());
        }
        // The patch may have replaced a label that was a date.
        let is_kept = |warning: &Diagnostic| tree::any(&root, &|node| node.span == warning.span);
        self.log.diagnostics.extend(dates.into_iter().filter(is_kept));
        make_strings(&mut root, "annotations");
        self.objects.set_root(index, root);
        if !self.objects[index].marks.linked_labels.is_empty() {
            self.objects.get_mut(index).marks.linked_labels.clear();
        }
        Ok(())
    }
}

impl Patch {
    fn changes_identity(&self) -> bool {
        let renames = |operation: &Operation| operation.changes_identity();
        self.may_rename
            || self.may_change_kind
            || matches!(&self.body, Body::Json(operations) if operations.iter().any(renames))
    }

    /// A target that states no kind says nothing of what it is for, but a strategic patch does.
    fn may_be_for_a_service(&self, target: &Selector) -> bool {
        let is_service = |document: &Node| document.text_at(&["kind"]) == Some("Service");
        !target.kind.text.is_empty()
            || matches!(&self.body, Body::Strategic(documents) if documents.iter().any(is_service))
    }
}

/// The history goes with the annotations that hold it.
fn forget_history(object: &mut Object) {
    object.former.clear();
    object.marks.prefixes.clear();
    object.marks.suffixes.clear();
}

/// Puts back what `$patch: replace` on the root or on `metadata` has dropped.
fn restore_identity(before: &Node, after: &mut Node) {
    for (parent, key) in
        [(&[][..], "apiVersion"), (&[], "kind"), (&["metadata"], "name"), (&["metadata"], "namespace")]
    {
        if after.at(parent).is_none_or(|map| map.get(key).is_none())
            && let Some(entry) = before.at(parent).and_then(|map| map.entry(key))
        {
            tree::put_at(after, parent, entry.clone());
        }
    }
}
