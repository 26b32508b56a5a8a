//! What Flux and Argo CD write into the top kustomization before they build it. It is no overlay: a prefix replaces
//! the file's own, and a patch runs before the file's namespace is set.

use std::sync::Arc;

use crate::kustomize::object::Object;
use crate::kustomize::tree;
use crate::text::yaml::{Entry, Node};

#[derive(Clone, Default)]
pub struct Edits {
    /// The `resources` of a folder that has no kustomization.
    pub in_place_of_file: Option<Node>,
    /// Objects that are in no file, as a post-renderer gets them.
    pub objects: Option<Arc<[Arc<Object>]>>,
    pub replaced: Vec<Entry>,
    /// Lists to append, and maps to merge.
    pub added: Vec<Entry>,
    /// Flux lets a kustomization be empty, and read any file of the repository.
    pub is_flux: bool,
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        !self.is_flux && self.replaced.is_empty() && self.added.is_empty()
    }

    pub(super) fn apply(&self, root: &mut Node) {
        self.replaced.iter().for_each(|entry| tree::put(root, entry.clone()));
        for entry in self.added.iter().filter(|entry| !entry.value.is_nothing()) {
            if entry.value.is_map() {
                let mut value = entry.value.clone();
                let own = tree::entries_at(root, &[&entry.key]).iter();
                own.filter(|own| entry.value.get(&own.key).is_none())
                    .for_each(|own| tree::put(&mut value, own.clone()));
                tree::put(root, Entry { value, ..entry.clone() });
                continue;
            }
            let added = entry.value.items();
            let is_replaced = |own: &&Node| {
                entry.key == "images"
                    && added.iter().any(|new| new.text_at(&["name"]) == own.text_at(&["name"]))
            };
            let kept = tree::items_at(root, &entry.key).iter().filter(|own| !is_replaced(own));
            let value = tree::list(entry.value.span, kept.chain(added).cloned());
            tree::put(root, Entry { value, ..entry.clone() });
        }
    }
}
