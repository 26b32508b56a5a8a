//! Reads `generators` and `transformers`: kustomize's builtin plugins, and `render` itself.

use std::sync::Arc;

use super::reader::{Reader, is_inline};
use super::store::Found;
use super::transformers::PatchKey;
use super::{documents, shape};
use crate::kustomize::apply::{self, Affix, Step};
use crate::kustomize::fields::{FieldSpec, Fields};
use crate::kustomize::log::{Log, Obstacle, Outcome, Role, unknown};
use crate::kustomize::object::Object;
use crate::kustomize::tree::{self, items_at};
use crate::text::yaml::Node;
use crate::text::{Diagnostic, quoted};

fn not_evaluated(plugin: &Object) -> Box<Obstacle> {
    let span = plugin.root.get("kind").unwrap_or(&plugin.root).span;
    unknown(span, format!("the plugin {} is not run", quoted(&plugin.identity.kind)))
}

/// The kind and settings of a plugin that is built into kustomize.
fn builtin(plugin: &Object) -> Outcome<(&str, Node)> {
    if plugin.api_version != "builtin" || plugin.doubt.is_some() {
        return Err(not_evaluated(plugin));
    }
    let mut settings = plugin.root.clone();
    shape::SETTINGS.conform(&mut settings);
    Ok((&plugin.identity.kind, settings))
}

impl Reader<'_> {
    /// The settings of the plugins in an entry: a file, a folder to build, or YAML. They are objects like any other.
    fn plugins(&mut self, entry: &Node) -> Outcome<Vec<Arc<Object>>> {
        let store = &self.planner.store;
        if is_inline(entry.text().unwrap_or_default()) {
            let source = store.sources.of(entry.span);
            let resources = documents::parse_inline(&source, entry).resources(&source, &self.path);
            self.log.include(&resources.log);
            return Ok(resources.objects.to_vec());
        }
        match self.find(entry)? {
            Found::File(location) => {
                let file = self.load(&location, entry.span, Role::Other)?;
                self.log.include(&file.resources().log);
                Ok(file.resources().objects.to_vec())
            }
            Found::Folder(folder) => {
                let (plan, mut log) = (self.plan_part(folder, entry, false)?, Log::default());
                let objects = apply::evaluate(&plan, store, &mut log).objects.to_vec();
                for input in log.inputs.iter_mut().filter(|input| input.role == Role::Resource) {
                    input.role = Role::Other;
                }
                log.drop_repeats();
                self.log.include(&log);
                Ok(objects)
            }
        }
    }

    pub fn generator_plugins(&mut self, entry: &Node) -> Outcome<()> {
        for plugin in self.plugins(entry)? {
            let added = self.generator_plugin(&plugin, entry);
            self.go_on(added, false)?;
        }
        Ok(())
    }

    fn generator_plugin(&mut self, plugin: &Object, entry: &Node) -> Outcome<()> {
        if plugin.identity.kind == documents::SERVICE_SET && plugin.doubt.is_none() {
            let compiled = (self.planner.compile)(&plugin.file, &plugin.root);
            if compiled.diagnostics.iter().any(Diagnostic::is_error) {
                self.log.gap(entry.span, format!("the spec {} has errors", quoted(&plugin.identity.name)));
            }
            self.log.diagnostics.extend(compiled.diagnostics);
            let objects = compiled.objects.into_iter().map(|mut root| {
                apply::rewrite_scalars(&mut root);
                Arc::new(Object::new(root, Arc::clone(&plugin.file)))
            });
            self.steps.push(Step::Add(objects.collect(), entry.span));
            return Ok(());
        }
        let (kind, mut settings) = builtin(plugin)?;
        let Some(generated @ ("ConfigMap" | "Secret")) = kind.strip_suffix("Generator") else {
            return Err(not_evaluated(plugin));
        };
        for entry in tree::entries_at(&plugin.root, &["metadata"]) {
            if settings.get(&entry.key).is_none() {
                tree::put(&mut settings, entry.clone());
            }
        }
        self.generator(generated, &settings, None);
        Ok(())
    }

    pub fn transformer_plugins(&mut self, entry: &Node) -> Outcome<()> {
        let known_gaps = self.log.gaps.len();
        let plugins = self.plugins(entry)?;
        if self.log.gaps.len() > known_gaps {
            self.steps.push(Step::Unknown(entry.span));
        }
        for plugin in plugins {
            let added = self.transformer_plugin(&plugin);
            self.go_on(added, true)?;
        }
        Ok(())
    }

    fn transformer_plugin(&mut self, plugin: &Object) -> Outcome<()> {
        let (kind, settings) = builtin(plugin)?;
        let own = FieldSpec::read_all(&settings, "fieldSpecs")?;
        let fields = || Fields { own: own.clone(), tables: &[] };
        match kind {
            "LabelTransformer" => self.pairs(&settings, "labels", fields()),
            "AnnotationsTransformer" => self.pairs(&settings, "annotations", fields()),
            "PrefixTransformer" | "SuffixTransformer" | "PrefixSuffixTransformer" => {
                if kind != "SuffixTransformer" {
                    self.affix(Affix::Prefix, tree::setting(&settings, "prefix"), fields());
                }
                if kind != "PrefixTransformer" {
                    self.affix(Affix::Suffix, tree::setting(&settings, "suffix"), fields());
                }
            }
            "NamespaceTransformer" => {
                if let Some(namespace) =
                    settings.get("metadata").and_then(|metadata| tree::setting(metadata, "namespace"))
                {
                    let is_only_default = tree::is_true(&settings, "unsetOnly");
                    self.steps.push(Step::Namespace {
                        namespace: namespace.clone(),
                        fields: fields(),
                        is_only_default,
                    });
                }
            }
            "PatchTransformer" => self.patch(&settings, PatchKey::Patches)?,
            "PatchJson6902Transformer" => self.patch(&settings, PatchKey::Json6902)?,
            "PatchStrategicMergeTransformer" => {
                self.strategic_patches(
                    items_at(&settings, "paths").iter().chain(tree::setting(&settings, "patches")),
                )?;
            }
            "ReplacementTransformer" => self.replacements(&settings)?,
            "ReplicaCountTransformer" => {
                self.steps.extend(
                    settings.get("replica").map(|replicas| Step::Replicas(replicas.clone(), fields())),
                );
            }
            "ImageTagTransformer" => self.steps.extend(settings.get("imageTag").cloned().map(Step::Image)),
            // These change only the order of objects, and the names of generated ones.
            "SortOrderTransformer" | "HashTransformer" => {}
            _ => return Err(not_evaluated(plugin)),
        }
        Ok(())
    }
}
