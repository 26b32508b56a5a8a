//! The objects of a kustomization at work, indexed so that a patch need not look at each.

use std::cell::Cell;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

use crate::kustomize::log::{KUSTOMIZE_REFUSES, Log, Outcome};
use crate::kustomize::object::Object;
use crate::kustomize::select::Selector;
use crate::kustomize::{limits, tree};
use crate::text::Span;
use crate::text::yaml::{Node, Text};

struct Slot {
    object: Arc<Object>,
    /// The line that brought it in.
    listed_at: Span,
    /// It keeps its slot, so that no index moves.
    is_deleted: bool,
}

/// What objects can be looked up by.
#[derive(Clone, Copy, PartialEq)]
enum Facet {
    Name,
    Kind,
    LabelValue,
}

impl Facet {
    fn words(self, object: &Object) -> Vec<&str> {
        match self {
            Facet::Name => object.identities().map(|identity| identity.name.as_str()).collect(),
            Facet::Kind => object.identities().map(|identity| identity.kind.as_str()).collect(),
            Facet::LabelValue => {
                let labels = tree::entries_at(&object.root, &["metadata", "labels"]);
                labels.iter().map(|label| label.value.text().unwrap_or_default()).collect()
            }
        }
    }
}

/// The slots that have had each word, in order.
struct Index {
    facet: Facet,
    slots: HashMap<Text, Vec<usize>>,
}

impl Index {
    fn note(&mut self, slot: usize, object: &Object) {
        for word in self.facet.words(object) {
            let slots = self.slots.entry(word.into()).or_default();
            if let Err(at) = slots.binary_search(&slot) {
                slots.insert(at, slot);
            }
        }
    }
}

#[derive(Default)]
pub struct Objects {
    slots: Vec<Slot>,
    /// Each is made when it is first needed.
    indexes: Vec<Index>,
    /// Objects were added, or renamed, since the last search for duplicates.
    has_new: bool,
    has_renamed: bool,
    work: Cell<usize>,
}

impl std::ops::Index<usize> for Objects {
    type Output = Object;

    fn index(&self, index: usize) -> &Object {
        &self.slots[index].object
    }
}

impl Objects {
    pub fn add(&mut self, objects: &[Arc<Object>], listed_at: Span) {
        self.has_new = true;
        self.add_distinct(objects, listed_at);
    }

    /// For objects that are known to differ from each other and from those here.
    pub fn add_distinct(&mut self, objects: &[Arc<Object>], listed_at: Span) {
        for object in objects {
            self.indexes.iter_mut().for_each(|index| index.note(self.slots.len(), object));
            self.slots.push(Slot { object: Arc::clone(object), listed_at, is_deleted: false });
        }
    }

    pub fn has_new(&self) -> bool {
        self.has_new
    }

    pub fn into_vec(self) -> Vec<Arc<Object>> {
        self.slots.into_iter().filter(|slot| !slot.is_deleted).map(|slot| slot.object).collect()
    }

    pub fn spend(&self, work: usize) {
        self.work.set(self.work.get() + work);
    }

    pub fn check_limits(&self, span: Span) -> Outcome<()> {
        if self.slots.len() > limits::OBJECTS {
            let message = format!("this builds more than the limit of {} objects", limits::OBJECTS);
            return Err(limits::exceeded(span, message, "look for a base that is included by many ways"));
        }
        if self.work.get() > limits::WORK {
            let message = format!("this takes more than the limit of {} steps to build", limits::WORK);
            return Err(limits::exceeded(span, message, "split it, or give its patches narrower targets"));
        }
        Ok(())
    }

    /// Also those that a patch has deleted, for which the flag is true.
    pub fn with_deleted(&self) -> impl Iterator<Item = (&Object, bool)> {
        self.slots.iter().map(|slot| (&*slot.object, slot.is_deleted))
    }

    pub fn find(&self, test: impl Fn(&Object) -> bool) -> Vec<usize> {
        self.spend(self.slots.len());
        (0..self.slots.len()).filter(|&index| !self.slots[index].is_deleted && test(&self[index])).collect()
    }

    /// Like [`Objects::find`], among those that have or had this name.
    pub fn find_named(&mut self, name: &str, test: impl Fn(&Object) -> bool) -> Vec<usize> {
        self.find_by(Facet::Name, name, test)
    }

    /// Like [`Objects::find`], for a test that passes nothing beyond what `selector` names.
    pub fn find_selected(&mut self, selector: &Selector, test: impl Fn(&Object) -> bool) -> Vec<usize> {
        let label = selector.labels.iter().find(|label| !label.is_negated && label.values.len() == 1);
        match (selector.name.literal(), label, selector.kind.literal()) {
            (Some(name), _, _) => self.find_by(Facet::Name, name, test),
            (_, Some(label), _) => self.find_by(Facet::LabelValue, &label.values[0], test),
            (_, _, Some(kind)) => self.find_by(Facet::Kind, kind, test),
            _ => self.find(test),
        }
    }

    /// The first few objects of a kind.
    pub fn first_of_kind(&mut self, kind: &str, most: usize) -> Vec<usize> {
        let position = self.index_of(Facet::Kind);
        let slots = self.indexes[position].slots.get(kind).into_iter().flatten().copied();
        let is_present = |&index: &usize| !self.slots[index].is_deleted && self[index].identity.kind == kind;
        slots.filter(is_present).take(most).collect()
    }

    fn find_by(&mut self, facet: Facet, word: &str, test: impl Fn(&Object) -> bool) -> Vec<usize> {
        let position = self.index_of(facet);
        let candidates = self.indexes[position].slots.get(word).map_or(&[][..], Vec::as_slice);
        self.spend(candidates.len());
        candidates
            .iter()
            .copied()
            .filter(|&index| !self.slots[index].is_deleted && test(&self[index]))
            .collect()
    }

    /// Where the index of a facet is among the indexes. It is made if there is none.
    fn index_of(&mut self, facet: Facet) -> usize {
        self.indexes.iter().position(|index| index.facet == facet).unwrap_or_else(|| {
            let mut index = Index { facet, slots: HashMap::with_capacity(self.slots.len()) };
            self.slots.iter().enumerate().for_each(|(at, slot)| index.note(at, &slot.object));
            self.indexes.push(index);
            self.indexes.len() - 1
        })
    }

    /// For changes beside its tree. The object is copied if another build shares it.
    pub fn get_mut(&mut self, index: usize) -> &mut Object {
        Arc::make_mut(&mut self.slots[index].object)
    }

    /// An object whose tree comes out the same stays shared.
    pub fn set_root(&mut self, index: usize, root: Node) {
        self.spend(limits::WORK_PER_EDIT);
        if tree::is_same(&self[index].root, &root) {
            return;
        }
        let object = Arc::make_mut(&mut self.slots[index].object);
        let (before, version) = (object.identity.clone(), object.api_version.clone());
        object.set_root(root);
        self.has_renamed |= object.identity != before || object.api_version != version;
        self.indexes.iter_mut().for_each(|known| known.note(index, object));
    }

    pub fn edit(&mut self, index: usize, edit: impl FnOnce(&mut Node)) {
        let mut root = self[index].root.clone();
        edit(&mut root);
        self.set_root(index, root);
    }

    /// Before a step that changes most objects, since it is quicker to index them again if that is needed.
    pub fn forget_indexes(&mut self) {
        self.indexes.clear();
    }

    /// Saves its present identity in its history.
    pub fn remember(&mut self, index: usize) {
        self.spend(self[index].former.len());
        let object = self.get_mut(index);
        if object.former.last() != Some(&object.identity) {
            object.former.push(object.identity.clone());
        }
    }

    pub fn delete(&mut self, index: usize) {
        self.slots[index].is_deleted = true;
    }

    pub fn doubt(&mut self, index: usize, cause: Span) {
        if self[index].doubt.is_none() {
            self.get_mut(index).set_doubt(cause);
        }
    }

    pub fn doubt_where(&mut self, cause: Span, test: impl Fn(&Object) -> bool) {
        self.find(test).into_iter().for_each(|index| self.doubt(index, cause));
    }

    /// Refuses each object that has the identity of an earlier one. `cause` is the line that made them the same.
    pub fn drop_duplicates(&mut self, cause: Option<Span>, log: &mut Log) {
        if !self.has_new && !self.has_renamed {
            return;
        }
        (self.has_new, self.has_renamed) = (false, false);
        let (mut first_with, mut duplicates) = (HashMap::with_capacity(self.slots.len()), Vec::new());
        for index in self.find(|object| object.doubt.is_none()) {
            let object = &self[index];
            match first_with.entry((
                &object.identity.name,
                object.namespace(),
                &object.identity.kind,
                &object.api_version,
            )) {
                Entry::Vacant(vacant) => _ = vacant.insert(object),
                Entry::Occupied(first) => {
                    let problem = KUSTOMIZE_REFUSES.says(
                        format!("the build has {} twice", object.title()),
                        "list it once, and change it with a patch",
                    );
                    let diagnostic = problem.at(cause.unwrap_or(self.slots[index].listed_at));
                    log.refuse(
                        diagnostic.beside(first.get().first_identity().name_span, "first defined here"),
                    );
                    duplicates.push(index);
                }
            }
        }
        duplicates.into_iter().for_each(|index| self.delete(index));
    }
}
