//! `vars`: `$(NAME)` stands for a field of an object, as it is when the whole build is done.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Run;
use super::field_path::FieldPath;
use crate::kustomize::fields::{FieldSpec, Fields, Kinds, Table};
use crate::kustomize::log::{KUSTOMIZE_REFUSES, Outcome, refusal};
use crate::kustomize::object::{Object, or_default, split_api_version};
use crate::kustomize::{limits, tree};
use crate::text::yaml::{Entry, Node, Text, Value};
use crate::text::{Span, quoted};

pub struct Var {
    name: Text,
    span: Span,
    /// Unlike elsewhere, an empty part matches only an empty one.
    kinds: Kinds,
    object: Text,
    namespace: Text,
    path: FieldPath,
}

impl Var {
    pub fn read(node: &Node) -> Self {
        let span = node.get("name").unwrap_or(node).span;
        let mut kinds = node.get("objref").map(Kinds::read).unwrap_or_default();
        if let Some(api_version) = node.text_at(&["objref", "apiVersion"]) {
            let (group, version) = split_api_version(api_version);
            (kinds.group, kinds.version) = (group.into(), version.into());
        }
        let path = node
            .text_at(&["fieldref", "fieldPath"])
            .filter(|path| !path.is_empty())
            .unwrap_or("metadata.name");
        // A var writes an index as `ports[0]`.
        let path = path.replace(".[", "[").replace('[', ".[");
        let parts = path.split('.').map(|part| {
            let index = part.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
            index.filter(|index| index.parse::<usize>().is_ok()).unwrap_or(part)
        });
        Self {
            name: tree::text_at(node, &["name"]).into(),
            span,
            kinds,
            object: tree::text_at(node, &["objref", "name"]).into(),
            namespace: tree::text_at(node, &["objref", "namespace"]).into(),
            path: FieldPath::parse(&Vec::from_iter(parts).join("."), span),
        }
    }

    fn reads(&self, object: &Object) -> bool {
        object.group() == self.kinds.group
            && object.version() == self.kinds.version
            && object.identities().any(|own| {
                own.name == self.object
                    && own.kind == self.kinds.kind
                    && (self.namespace.is_empty()
                        || object.is_cluster_wide()
                        || self.namespace == or_default(&own.namespace))
            })
    }
}

/// The value of each var, or the place of one whose value is not known.
type Values = HashMap<Text, Result<Node, Span>>;

/// Expands the vars in a string. A var that is the whole string brings its type and its span.
fn expand(field: &mut Node, values: &Values, doubt: &mut Option<Span>) {
    let Some(mut rest) = field.text().filter(|text| text.contains('$')) else { return };
    let whole = rest.strip_prefix("$(").and_then(|rest| rest.strip_suffix(')'));
    if let Some(Ok(value)) = whole.and_then(|name| values.get(name)) {
        *field = value.clone();
        return;
    }
    let mut expanded = String::new();
    while let Some((before, after)) = rest.split_once('$') {
        expanded += before;
        let var = after.strip_prefix('(').and_then(|after| after.split_once(')'));
        let Some((name, after)) = var else {
            expanded.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
            continue;
        };
        match values.get(name) {
            Some(Ok(value)) if expanded.len() <= limits::COPIED_BYTES => {
                expanded += value.text().unwrap_or_default()
            }
            known => {
                *doubt =
                    doubt.or(known.map(|value| value.as_ref().map_or_else(|span| *span, |value| value.span)));
                expanded += &format!("$({name})");
            }
        }
        rest = after;
    }
    expanded += rest;
    if field.text() != Some(&expanded) {
        *field = tree::string(field.span, expanded);
    }
}

fn is_untyped(entry: &Entry) -> bool {
    entry.key_style == tree::UNTYPED
}

/// Looking for vars in a field makes a string of each scalar there that has no type.
fn settle_types(root: &mut Node, field: &FieldSpec) {
    let make_string = |entry: &mut Entry| {
        if let Some(text) = entry.value.text()
            && is_untyped(entry)
        {
            entry.value = tree::string(entry.value.span, text);
        }
    };
    field.visit_entries(root, &mut |entry| {
        make_string(entry);
        tree::entries_mut(&mut entry.value).iter_mut().for_each(make_string);
    });
}

impl Run<'_> {
    pub(super) fn declare(&mut self, var: &Arc<Var>) {
        match self.objects.find_named(&var.object, |object| var.reads(object))[..] {
            [] => {}
            [index] => self.objects.get_mut(index).marks.vars.push(var.name.clone()),
            _ => {
                let message = "several objects match this var's `objref`";
                self.record(*refusal(var.span, message, "add a namespace to it"));
            }
        }
        self.inherited.vars.push(Arc::clone(var));
    }

    /// Refuses each var that has the name of an earlier one.
    pub(super) fn drop_repeated_vars(&mut self) {
        let mut names = HashSet::default();
        self.inherited.vars.retain(|var| {
            let is_first = names.insert(var.name.clone());
            if !is_first {
                let message = format!("the build declares the var {} twice", quoted(&var.name));
                self.log.refuse(
                    KUSTOMIZE_REFUSES.says(message, "rename one, or use `replacements`").at(var.span),
                );
            }
            is_first
        });
    }

    fn var_values(&mut self) -> Values {
        let mut read_by: HashMap<Text, usize> = HashMap::default();
        for index in self.objects.find(|object| !object.marks.vars.is_empty()) {
            read_by.extend(self.objects[index].marks.vars.iter().map(|name| (name.clone(), index)));
        }
        let mut values = Values::default();
        for var in self.inherited.vars.clone() {
            let Some(object) = read_by.get(&var.name).map(|&index| &self.objects[index]) else {
                let message = format!("no object matches the `objref` of the var {}", quoted(&var.name));
                self.record_absence(*refusal(
                    var.span,
                    message,
                    "correct its `apiVersion`, `kind` and `name`",
                ));
                values.insert(var.name.clone(), Err(var.span));
                continue;
            };
            let mut root = object.root.clone();
            self.store.fill(&mut root, |key| var.path.mentions(key));
            let value = match var.path.lookup(&root) {
                _ if object.doubt.is_some() => Err(var.span),
                // The hash is not computed, and no rule needs it: the var stays as it is written.
                Some(_) if object.marks.gets_hash && var.path.text == "metadata.name" => continue,
                Some(value) if value.text().is_some() => Ok(value.clone()),
                Some(value) if value.value != Value::Broken => continue,
                Some(_) => Err(var.span),
                None => {
                    let message = format!("{} has no field {}", object.title(), quoted(&var.path.text));
                    self.refuse(
                        *refusal(var.span, message, var.path.help("correct the var's `fieldPath`")),
                        &[],
                        false,
                    );
                    Err(var.span)
                }
            };
            values.insert(var.name.clone(), value);
        }
        values
    }

    pub(super) fn expand_vars(&mut self) -> Outcome<()> {
        if self.inherited.vars.is_empty() {
            return Ok(());
        }
        let values = self.var_values();
        let table = Fields::of(&[Table::Vars]);
        let fields = table.resolve(&self.inherited.configurations);
        let may_change = |node: &Node| {
            node.text().is_some_and(|text| text.contains('$')) || node.entries().iter().any(is_untyped)
        };
        for index in self.objects.find(|object| tree::any(&object.root, &may_change)) {
            let (mut root, mut doubt) = (self.objects[index].root.clone(), None);
            for field in fields.iter().filter(|field| field.kinds.has(&self.objects[index])) {
                settle_types(&mut root, field);
                field.visit(&mut root, None, &mut |field| {
                    expand(field, &values, &mut doubt);
                    tree::items_mut(field).iter_mut().for_each(|item| expand(item, &values, &mut doubt));
                    tree::entries_mut(field)
                        .iter_mut()
                        .for_each(|entry| expand(&mut entry.value, &values, &mut doubt));
                });
            }
            tree::check_growth(&root, self.inherited.vars[0].span)?;
            self.objects.set_root_and_linked_labels(index, root);
            if let Some(cause) = doubt {
                self.objects.doubt(index, cause);
                self.log.gap(cause, "the value of this var is not known");
            }
        }
        Ok(())
    }
}
