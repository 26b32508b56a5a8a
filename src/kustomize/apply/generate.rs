//! Adds a generated ConfigMap or Secret, or merges it into one from a base.

use std::sync::Arc;

use super::Run;
use crate::kustomize::log::refusal;
use crate::kustomize::object::Object;
use crate::kustomize::tree;

#[derive(Clone, Copy, PartialEq)]
pub enum Behavior {
    Create,
    Merge,
    Replace,
}

impl Run<'_> {
    pub(super) fn generate(&mut self, generated: &Arc<Object>, behavior: Behavior) {
        let (identity, span) = (&generated.identity, generated.identity.name_span);
        let found = self.objects.find_named(&identity.name, |object| object.answers_to("v1", identity));
        match (&found[..], behavior) {
            ([], Behavior::Create) => self.objects.add_distinct(std::slice::from_ref(generated), span),
            ([], _) => {
                let message = format!("there is no {} to merge into or replace", generated.title());
                self.record_absence(*refusal(
                    span,
                    message,
                    "correct the name and namespace, or remove `behavior`",
                ));
                let mut stand_in = Object::clone(generated);
                stand_in.set_doubt(span);
                self.objects.add_distinct(&[Arc::new(stand_in)], span);
            }
            (&[index], Behavior::Merge | Behavior::Replace) => {
                self.merge_generated(index, generated, behavior)
            }
            _ => {
                let message = format!("the build already has {}", generated.title());
                let help = "give it another name, or write `behavior: merge` to extend one";
                self.refuse(*refusal(span, message, help), &found, false);
            }
        }
    }

    fn merge_generated(&mut self, index: usize, generated: &Object, behavior: Behavior) {
        let store = self.store;
        self.objects.edit(index, |root| {
            if behavior == Behavior::Replace {
                tree::remove(root, "data");
            }
            store.fill(root, |_| true);
            for path in [&["metadata", "labels"][..], &["metadata", "annotations"], &["data"]] {
                for entry in tree::entries_at(&generated.root, path) {
                    tree::put_at(root, path, entry.clone());
                }
            }
        });
        self.objects.get_mut(index).marks.gets_hash &= generated.marks.gets_hash;
        if let Some(cause) = generated.doubt {
            self.objects.doubt(index, cause);
        }
    }
}
