//! What one kustomization names, without evaluating it.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::store::{Store, is_remote};
use super::{documents, generators, reader, shape};
use crate::kustomize::FILE_NAMES;
use crate::kustomize::log::Role;
use crate::kustomize::tree::{self, items_at};
use crate::text::Source;
use crate::text::files::normalized;
use crate::text::yaml::Node;

#[derive(Clone, Debug, Default)]
pub struct Outline {
    pub is_component: bool,
    /// If it does not parse, nothing is known of what it names.
    pub is_readable: bool,
    /// Its files and folders, each joined to the folder of the kustomization and normalized. They need not exist,
    /// and remote ones are left out.
    pub paths: Vec<(Role, PathBuf)>,
}

fn roots(text: &str) -> impl Iterator<Item = Node> + use<> {
    documents::parse(&Source::detached(text)).into_iter().filter_map(|document| document.root)
}

/// The documents of a file, or those of all the resources of a kustomization's folder.
fn documents_below(store: &Store, start: &Path) -> Vec<Node> {
    let (mut documents, mut seen) = (Vec::new(), HashSet::default());
    let mut pending = vec![start.to_owned()];
    while let Some(path) = pending.pop() {
        let Some(location) = store.locate(&path) else { continue };
        if !seen.insert(location.real.clone()) {
            continue;
        }
        if let Some(text) = store.text(&location.real) {
            documents.extend(roots(&text));
            continue;
        }
        let text = FILE_NAMES.iter().find_map(|name| store.text(&location.real.join(name)));
        let Some(mut kustomization) = roots(&text.unwrap_or_default()).next() else { continue };
        shape::KUSTOMIZATION.conform(&mut kustomization);
        let entries =
            ["resources", "bases", "components"].into_iter().flat_map(|key| items_at(&kustomization, key));
        let local = entries.filter_map(Node::text).filter(|entry| !is_remote(entry));
        pending.extend(local.map(|entry| location.real.join(entry)));
    }
    documents
}

impl Outline {
    pub(in crate::kustomize) fn read(store: &Store, file: &Path) -> Option<Self> {
        // A kustomization that does not parse names nothing, and its build says why.
        let Some(mut root) = roots(&store.text(file)?).next() else { return Some(Self::default()) };
        shape::KUSTOMIZATION.conform(&mut root);
        let api_version = tree::text_at(&root, &["apiVersion"]);
        if root.get("spec").is_some() && !api_version.starts_with("kustomize.config.k8s.io/") {
            return None;
        }
        let mut outline = Self {
            is_component: root.text_at(&["kind"]) == Some("Component"),
            is_readable: true,
            paths: Vec::new(),
        };
        let folder = file.parent()?;
        for entry in root.entries() {
            for item in entry.value.one_or_many() {
                match entry.key.as_str() {
                    "resources" | "bases" => outline.add(Role::Resource, folder, item.text()),
                    "components" => outline.add(Role::Component, folder, item.text()),
                    "patchesStrategicMerge" => outline.add(Role::Patch, folder, item.text()),
                    "patches" | "patchesJson6902" => {
                        outline.add(Role::Patch, folder, item.text_at(&["path"]))
                    }
                    "configurations" | "crds" | "validators" => outline.add(Role::Other, folder, item.text()),
                    "replacements" | "openapi" => outline.add(Role::Other, folder, item.text_at(&["path"])),
                    "configMapGenerator" | "secretGenerator" => outline.add_generator_files(folder, item),
                    "helmCharts" => {
                        let home =
                            folder.join(root.text_at(&["helmGlobals", "chartHome"]).unwrap_or("charts"));
                        let [name, version] = ["name", "version"].map(|key| tree::text_at(item, &[key]));
                        outline.add(Role::Other, &home, Some(name));
                        outline.add(Role::Other, &home, Some(&format!("{name}-{version}/{name}")));
                        for values in
                            item.get("valuesFile").into_iter().chain(items_at(item, "additionalValuesFiles"))
                        {
                            outline.add(Role::Other, folder, values.text());
                        }
                    }
                    "generators" | "transformers" => {
                        outline.add_plugins(store, folder, item.text().unwrap_or_default())
                    }
                    _ => {}
                }
            }
        }
        Some(outline)
    }

    fn add(&mut self, role: Role, folder: &Path, entry: Option<&str>) {
        if let Some(entry) = entry
            && !reader::is_inline(entry)
            && !is_remote(entry)
        {
            self.paths.push((role, normalized(&folder.join(entry))));
        }
    }

    fn add_generator_files(&mut self, folder: &Path, generator: &Node) {
        for file in items_at(generator, "files") {
            self.add(Role::Other, folder, file.text().map(|entry| generators::key_and_path(entry).1));
        }
        for file in generators::env_files(generator) {
            self.add(Role::Other, folder, file.text());
        }
    }

    /// The settings of a plugin can name files too. Their paths start at `folder`, wherever the settings lie.
    fn add_plugins(&mut self, store: &Store, folder: &Path, entry: &str) {
        self.add(Role::Other, folder, Some(entry));
        let all_settings = if reader::is_inline(entry) {
            roots(entry).collect()
        } else {
            documents_below(store, &folder.join(entry))
        };
        for settings in all_settings {
            for patch in settings.get("path").into_iter().chain(items_at(&settings, "paths")) {
                self.add(Role::Patch, folder, patch.text());
            }
            for replacement in items_at(&settings, "replacements") {
                self.add(Role::Other, folder, replacement.text_at(&["path"]));
            }
            self.add_generator_files(folder, &settings);
        }
    }
}
