//! Makes references follow the objects that were renamed or moved.

use foldhash::{HashMap, HashSet};

use super::metadata::set_string;
use super::{Objects, Run};
use crate::kustomize::fields::{FieldSpec, Fields, Table};
use crate::kustomize::log::{Outcome, refusal};
use crate::kustomize::object::{NO_NAMESPACE, Object};
use crate::kustomize::tree;
use crate::text::yaml::{Entry, Node, Text};
use crate::text::{Span, quoted};

/// The objects that a reference may follow.
struct Renamed<'o> {
    objects: &'o Objects,
    /// By a former name and the present namespace. The empty namespace holds all.
    by_name: HashMap<(&'o str, &'o str), Vec<&'o Object>>,
    /// The namespace that each object began in, with the one that it ends in. The empty one stands for any.
    first_namespaces: HashSet<(&'o str, &'o str)>,
    /// The first place that makes the build incomplete.
    gap: Option<Span>,
}

/// Where a referrer looks: its namespace, or the empty one for all.
fn scope(referrer: &Object) -> &str {
    if referrer.is_cluster_wide() { "" } else { referrer.namespace() }
}

/// Whether the outermost prefixes, or suffixes, of two objects agree.
fn end_alike(one: &[Text], other: &[Text]) -> bool {
    one.is_empty() == other.is_empty() && (one.ends_with(other) || other.ends_with(one))
}

impl<'o> Renamed<'o> {
    fn new(objects: &'o Objects, fields: &[&FieldSpec], gap: Option<Span>) -> Self {
        let mut renamed =
            Self { objects, by_name: HashMap::default(), first_namespaces: HashSet::default(), gap };
        for object in objects.find(|_| true).into_iter().map(|index| &objects[index]) {
            let first = object.namespace_in(object.first_identity());
            renamed.first_namespaces.extend([(first, ""), (first, object.namespace())]);
            for former in &object.former {
                if !fields
                    .iter()
                    .any(|field| field.refers_to.covers(object.group(), object.version(), &former.kind))
                {
                    continue;
                }
                for namespace in ["", object.namespace()] {
                    let known = renamed.by_name.entry((&former.name, namespace)).or_default();
                    if !known.last().is_some_and(|last| std::ptr::eq(*last, object)) {
                        known.push(object);
                    }
                }
            }
        }
        renamed
    }

    /// The object that `name` means. `namespace` is the one that the reference states.
    fn find(
        &self,
        referrer: &Object,
        field: &FieldSpec,
        name: &Node,
        namespace: Option<&str>,
    ) -> Outcome<Option<&'o Object>> {
        let (text, scope) = (name.text().unwrap_or_default(), scope(referrer));
        let scopes = if scope.is_empty() { vec![scope] } else { vec![scope, NO_NAMESPACE] };
        let mut found: Vec<&Object> = scopes
            .into_iter()
            .filter_map(|scope| self.by_name.get(&(text, scope)))
            .flatten()
            .copied()
            .collect();
        self.objects.spend(found.len());
        found.retain(|object| {
            object
                .former
                .iter()
                .any(|former| field.refers_to.covers(object.group(), object.version(), &former.kind))
        });
        match namespace {
            Some(namespace) if self.first_namespaces.contains(&(namespace, scope)) => {
                found.retain(|object| object.namespace_in(object.first_identity()) == namespace);
            }
            Some(namespace) => found.retain(|object| object.namespace() == namespace),
            None => {}
        }
        for forgives_none in [true, false] {
            let agree = |one: &[Text], other: &[Text]| {
                (forgives_none && (one.is_empty() || other.is_empty())) || end_alike(one, other)
            };
            if found.len() > 1 {
                found.retain(|object| {
                    agree(&object.marks.prefixes, &referrer.marks.prefixes)
                        && agree(&object.marks.suffixes, &referrer.marks.suffixes)
                });
            }
        }
        let differ = |pair: &[&Object]| {
            let (one, other) = (&pair[0].identity, &pair[1].identity);
            one.name != other.name || (namespace.is_some() && one.namespace != other.namespace)
        };
        if let Some(pair) = found.windows(2).find(|pair| differ(pair)) {
            let message = format!("{} may mean {} or {}", quoted(text), pair[0].title(), pair[1].title());
            return Err(refusal(name.span, message, "write the name that one of them has in the end"));
        }
        Ok(found.first().copied())
    }

    /// Updates a name, a map with `name` and `namespace`, or a list of those. Gives the cause of any doubt.
    fn follow(&self, referrer: &Object, field: &FieldSpec, reference: &mut Node) -> Outcome<Option<Span>> {
        if tree::is_list(reference) {
            let mut items = tree::items_mut(reference).iter_mut();
            return items.try_fold(None, |doubt, item| Ok(self.follow(referrer, field, item)?.or(doubt)));
        }
        let name = reference.get("name").unwrap_or(reference);
        let Some(object) = self.find(referrer, field, name, reference.text_at(&["namespace"]))? else {
            // It may name an object that is not known, and that the referrer's prefix or suffix has renamed too.
            let is_renamed = !referrer.marks.prefixes.is_empty() || !referrer.marks.suffixes.is_empty();
            let may_name_a_service = field.refers_to.kind == "Service" && name.text().is_some();
            return Ok(if is_renamed && may_name_a_service { self.gap } else { None });
        };
        // The reference keeps its span: that line says which object is meant.
        let rename = |name: &mut Node, new: &Text| {
            if name.text() != Some(new) {
                set_string(name, name.span, new.clone());
            }
        };
        match tree::get_mut(reference, "name") {
            Some(name) => rename(name, &object.identity.name),
            None => rename(reference, &object.identity.name),
        }
        if let Some(namespace) =
            object.root.get("metadata").and_then(|metadata| tree::setting(metadata, "namespace"))
            && reference.is_map()
            && reference.text_at(&["namespace"]) != namespace.text()
        {
            tree::put(reference, Entry::new("namespace", namespace.clone()));
        }
        // A generated object's name is certain even where its data is not.
        Ok(if object.is_service() { object.doubt } else { None })
    }
}

impl Run<'_> {
    pub(super) fn follow_references(&mut self, top: Span) -> Outcome<()> {
        let table = Fields::of(&[Table::NameReferences]);
        let fields = table.resolve(&self.inherited.configurations);
        let referrers = self.objects.find(|object| fields.iter().any(|field| field.kinds.has(object)));
        if referrers.is_empty() {
            return Ok(());
        }
        let renamed = Renamed::new(&self.objects, &fields, self.log.gaps.first().map(|gap| gap.span));
        let mut updates = Vec::new();
        for index in referrers {
            let referrer = &self.objects[index];
            let (mut root, mut outcome) = (referrer.root.clone(), Ok(None));
            for field in fields.iter().filter(|field| field.kinds.has(referrer)) {
                field.visit(&mut root, None, &mut |reference| {
                    if let Ok(doubt) = outcome {
                        outcome = renamed.follow(referrer, field, reference).map(|new| new.or(doubt));
                    }
                });
            }
            self.objects.check_limits(top)?;
            updates.push((index, root, outcome));
        }
        for (index, root, outcome) in updates {
            self.objects.set_root(index, root);
            match outcome {
                Ok(Some(cause)) => self.objects.doubt(index, cause),
                Ok(None) => {}
                Err(obstacle) => self.fail_on(index, obstacle, false)?,
            }
        }
        Ok(())
    }
}
