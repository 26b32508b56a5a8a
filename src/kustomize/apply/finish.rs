//! The steps that kustomize takes once, at the top of a build.

use std::sync::Arc;

use super::Plan;
use super::metadata::make_strings;
use super::{Objects, Run, evaluate, json};
use crate::kustomize::log::{KUSTOMIZE_REFUSES, Log, Outcome};
use crate::kustomize::object::Object;
use crate::kustomize::read::Store;
use crate::kustomize::{traps, tree};
use crate::text::yaml::{Entry, Node};

/// The release of kustomize that this evaluator follows, as `buildMetadata` writes it.
const MANAGED_BY: &str = "kustomize-v5.8.1";

pub fn build(plan: &Plan, store: &Store, log: &mut Log) -> Vec<Arc<Object>> {
    let state = evaluate(plan, store, log);
    if state.inherited.is_past_limit {
        return Vec::new();
    }
    let mut run = Run {
        store,
        objects: Objects::default(),
        inherited: state.inherited.clone(),
        log: std::mem::take(log),
    };
    run.objects.add_distinct(&state.objects, plan.span);
    let finished = run.finish(plan);
    *log = run.log;
    if let Err(limit) = finished {
        log.record(*limit);
        return Vec::new();
    }
    let objects = run.objects.into_vec();
    if !log.is_incomplete {
        log.diagnostics.extend(traps::selectors::check(&objects));
    }
    objects
}

fn is_local(object: &Object) -> bool {
    let mark = object.root.text_at(&["metadata", "annotations", "config.kubernetes.io/local-config"]);
    mark.is_some_and(|mark| mark != "false")
}

impl Run<'_> {
    fn finish(&mut self, plan: &Plan) -> Outcome<()> {
        if let Some(cause) = self.inherited.schema {
            self.objects.doubt_where(cause, |object| object.marks.is_merged);
        }
        if let Some(cause) = self.inherited.definitions {
            let is_custom = |group: &str| {
                group.contains('.') && (!group.ends_with(".k8s.io") || group.starts_with("gateway."))
            };
            self.objects.doubt_where(cause, |object| is_custom(object.group()));
        }
        self.follow_references(plan.span)?;
        self.expand_vars()?;
        for index in self.objects.find(|object| object.root.at(&["metadata", "annotations"]).is_some()) {
            self.objects.edit(index, |root| make_strings(root, "annotations"));
        }
        self.objects.find(is_local).into_iter().for_each(|index| self.objects.delete(index));
        for index in self.objects.find(|object| object.doubt.is_none()) {
            self.log.diagnostics.extend(json::refusals(&self.objects[index].root));
            self.objects.edit(index, |root| self.log.diagnostics.extend(json::rewrite_dates(root)));
        }
        if let Some(root) = &plan.root {
            self.add_build_metadata(root, plan);
            self.check_sort_options(root);
        }
        Ok(())
    }

    fn add_build_metadata(&mut self, root: &Node, plan: &Plan) {
        for option in tree::items_at(root, "buildMetadata") {
            for index in self.objects.find(|_| true) {
                let (map, key, value) = match option.text() {
                    Some("managedByLabel") => {
                        ("labels", "app.kubernetes.io/managed-by", MANAGED_BY.to_owned())
                    }
                    Some("originAnnotations") => {
                        let [file, top] = [&self.objects[index].file, &plan.folder.shown]
                            .map(|path| self.store.files.absolute(path));
                        let path = pathdiff::diff_paths(&file, top).unwrap_or(file);
                        ("annotations", "config.kubernetes.io/origin", format!("path: {}\n", path.display()))
                    }
                    _ => break,
                };
                let entry = Entry::new(key, tree::string(option.span, value));
                self.objects.edit(index, |root| tree::put_at(root, &["metadata", map], entry));
            }
        }
    }

    fn check_sort_options(&mut self, root: &Node) {
        let Some(options) = root.entry("sortOptions").filter(|options| options.value.is_map()) else {
            return;
        };
        let (message, help) = match options.value.text_at(&["order"]) {
            Some("fifo") if options.value.get("legacySortOptions").is_some() => {
                ("`legacySortOptions` needs `order: legacy`", "change the order, or remove the options")
            }
            Some("fifo" | "legacy") => return,
            _ => ("`sortOptions` needs an `order`", "write `order: fifo` or `order: legacy`"),
        };
        self.log.refuse(KUSTOMIZE_REFUSES.says(message, help).at(options.key_span));
    }
}
