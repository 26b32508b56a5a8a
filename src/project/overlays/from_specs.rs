//! Objects that come into a kustomization from a spec: through `generators`, or through generated files.
//!
//! They are judged in the build like any other, and keep their origin: the lines of the spec, their component's
//! `ignore`, and their gateway.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::{HashMap, HashSet};
use serde_json::Value as Json;

use crate::deploy::object::{Object, Origin};
use crate::ir::Gateway;
use crate::kube::kinds::Kind;
use crate::kube::{self, Field};
use crate::kustomize::{self, Compiled};
use crate::project::compile::{self, Settings};
use crate::project::generated::stamp::Stamp;
use crate::project::includes::Includes;
use crate::project::output::tree::OVERLAYS;
use crate::project::surroundings::Surroundings;
use crate::project::{Keep, Run};
use crate::rules::service::ServiceObject;
use crate::spec::Spec;
use crate::text::yaml::{self, Dialect, Entry, Node, Text, Value};
use crate::text::{Sources, Span};

/// The objects of some specs by kind and name, each with its environment.
#[derive(Default)]
struct SpecObjects(HashMap<(&'static str, Text), Vec<InEnvironment>>);

type InEnvironment = (Option<String>, Object);

impl SpecObjects {
    fn add(&mut self, environment: Option<&str>, objects: Vec<Object>) {
        for object in objects {
            let namesakes = self.0.entry((object.key.kind.name, object.key.name.clone())).or_default();
            namesakes.push((environment.map(str::to_owned), object));
        }
    }
}

#[derive(Default)]
pub struct FromSpecs {
    of_generators: Mutex<SpecObjects>,
    /// By the folder that the stamp's paths start from.
    of_stamps: Mutex<HashMap<(PathBuf, Stamp), Arc<SpecObjects>>>,
    /// The files that generators include, by absolute path.
    included: Mutex<HashSet<PathBuf>>,
}

/// The specs behind the objects of one build.
pub struct Behind<'f> {
    of_generators: &'f Mutex<SpecObjects>,
    /// By the whole span of each generated file that it lists.
    of_files: HashMap<Span, Arc<SpecObjects>>,
    /// The environment of the generated overlay that it lists.
    environment: Option<String>,
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl FromSpecs {
    pub fn included_files(&self) -> HashSet<PathBuf> {
        locked(&self.included).clone()
    }

    /// Compiles the `kind: ServiceSet` at `root` in the file `path`.
    pub fn compile(&self, run: &Run, settings: &Settings, path: &Path, root: &Node) -> Compiled {
        let spec = Includes::new(run).complete(path, vec![generator_spec(run, root)]).remove(0);
        let help = format!("name one in the annotation `{}`", compile::ENVIRONMENT_ANNOTATION);
        self.compile_spec(
            run,
            settings,
            path,
            &spec,
            (spec.annotation(compile::ENVIRONMENT_ANNOTATION), &help),
        )
    }

    /// Compiles the specs of a file that a cluster gets, and gives the files that they include too.
    pub fn compile_file(
        &self,
        run: &Run,
        settings: &Settings,
        file: &kustomize::Input,
        environment: Option<&str>,
    ) -> (Compiled, Vec<PathBuf>) {
        let help = "name one in the plugin's variable `ENVIRONMENT`, or as `FILE:NAME` under `deploy`";
        let (specs, diagnostics) = Spec::all_in(&file.source);
        let (mut all, mut included) = (Compiled { objects: Vec::new(), diagnostics }, Vec::new());
        for spec in Includes::new(run).complete(&file.path, specs) {
            let compiled = self.compile_spec(run, settings, &file.path, &spec, (environment, help));
            all.objects.extend(compiled.objects);
            all.diagnostics.extend(compiled.diagnostics);
            included.extend(spec.included.iter().cloned());
        }
        (all, included)
    }

    /// `help` says how to choose the `environment`.
    fn compile_spec(
        &self,
        run: &Run,
        settings: &Settings,
        path: &Path,
        spec: &Spec,
        (environment, help): (Option<&str>, &str),
    ) -> Compiled {
        locked(&self.included).extend(spec.included.iter().cloned());
        let mut diagnostics = spec.diagnostics.clone();
        let entry = match spec.covered(environment) {
            _ if !spec.is_readable => return Compiled { objects: Vec::new(), diagnostics },
            Ok(entries) if !spec.has_environments() || environment.is_some() => entries[0],
            covered => {
                let mut refusal = covered.err().map_or_else(|| spec.choice_needed(), |lacks| *lacks);
                refusal.problem.help = help.into();
                diagnostics.push(refusal);
                return Compiled { objects: Vec::new(), diagnostics };
            }
        };
        let compiled = compile::environment(
            spec,
            entry,
            Keep::Objects,
            settings,
            &run.config.at(run.files, path).cluster,
        );
        diagnostics.extend(compiled.diagnostics);
        let objects = compiled.objects.iter().filter_map(tree_of).collect();
        locked(&self.of_generators).add(None, compiled.objects);
        Compiled { objects, diagnostics }
    }

    /// Compiles the specs of the generated files among a build's `inputs`, if they lie in the `repository`.
    pub fn behind(
        &self,
        run: &Run,
        repository: Option<&Surroundings>,
        inputs: &[kustomize::Input],
    ) -> Behind<'_> {
        let mut behind =
            Behind { of_generators: &self.of_generators, of_files: HashMap::default(), environment: None };
        for input in inputs {
            let (Some(repository), Some(Ok(stamp))) = (repository, Stamp::of(&input.source.text)) else {
                continue;
            };
            let path = run.files.absolute(&input.path);
            let anchor = stamp.anchor(&path).to_owned();
            let overlay =
                path.strip_prefix(anchor.join(OVERLAYS)).ok().and_then(|below| below.iter().next()?.to_str());
            behind.environment = behind.environment.or(overlay.map(str::to_owned));
            let compile = |(anchor, stamp): &(PathBuf, Stamp)| {
                let mut objects = SpecObjects::default();
                for build in run.builds_behind(stamp, anchor, repository.root()) {
                    objects.add(build.name.environment.as_deref(), build.objects);
                }
                Arc::new(objects)
            };
            let key = (anchor, Stamp { tree_depth: None, overlay: None, ..stamp });
            let objects = Arc::clone(locked(&self.of_stamps).entry(key).or_insert_with_key(compile));
            behind.of_files.insert(input.source.whole(), objects);
        }
        behind
    }
}

impl Behind<'_> {
    /// The object's tree, with what it has from a generated file placed in the spec, and its origin there.
    pub fn origin_of(&self, sources: &Sources, object: &kustomize::Object) -> (Node, Origin) {
        let (root, first) = (&object.root, object.former.first().unwrap_or(&object.identity));
        let Some(kind) = Kind::of(root) else { return (root.clone(), Origin::default()) };
        let key = (kind.name, first.name.clone());
        let specs_at = |span: Span| self.of_files.get(&sources.of(span).whole());
        if let Some(specs) = (!self.of_files.is_empty()).then(|| specs_at(root.span)).flatten() {
            let fit = |(environment, own): &&(Option<String>, Object)| {
                (*environment == self.environment, own.namespace() == first.namespace)
            };
            let Some((_, own)) =
                specs.0.get(&key).and_then(|namesakes| namesakes.iter().rev().max_by_key(fit))
            else {
                return (root.clone(), Origin::default());
            };
            let generated_text =
                |span: Span| specs_at(span).map(|_| Text::from(sources.of(span).slice(span)));
            return (
                placed_like(root, tree_of(own).as_ref(), &generated_text),
                inherited(kind, root, &[own]),
            );
        }
        let generators = locked(self.of_generators);
        let namesakes = generators.0.get(&key).into_iter().flatten().map(|(_, own)| own);
        (
            root.clone(),
            inherited(kind, root, &Vec::from_iter(namesakes.filter(|own| own.origin.start == root.span))),
        )
    }
}

/// `candidates` are what the object at `root` may have been made from. It keeps their gateway only if they agree on
/// its reach, and no patch has sent the route elsewhere.
fn inherited(kind: &Kind, root: &Node, candidates: &[&Object]) -> Origin {
    let Some(first) = candidates.first() else { return Origin::default() };
    let reach = |own: &Object| Some(own.origin.gateway.as_ref()?.reach.as_ref()?.value);
    let is_kept = |gateway: &Arc<Gateway>| {
        let parents = kind.read(root, &mut Vec::new()).map(|route| route.parents).unwrap_or_default();
        parents.iter().all(|parent| parent.via == gateway.via())
            && candidates.iter().all(|own| reach(own) == reach(first))
    };
    Origin {
        ignored: first.origin.ignored.clone(),
        gateway: first.origin.gateway.clone().filter(is_kept),
        ..Origin::default()
    }
}

/// An object of a spec, with each value at the place that gave it.
fn tree_of(object: &Object) -> Option<Node> {
    let of_service = |own: &ServiceObject| placed(&kube::to_json(&own.service), Field::default(), own);
    object.service().map(of_service).or_else(|| Some(object.manifest()?.root.clone()))
}

/// `node`, with each part that lies in a generated file moved to its place in the spec's `own` tree. In a stale file a
/// value may differ from the spec's, and then it stays.
fn placed_like(node: &Node, own: Option<&Node>, generated_text: &impl Fn(Span) -> Option<Text>) -> Node {
    let Some(own) = own else { return node.clone() };
    let is_from_spec = |written: Text| {
        own.text().is_none_or(|text| node.text() == Some(text) || written.trim_matches(['"', '\'']) == text)
    };
    let value = match &node.value {
        Value::List(items) => {
            let item = |(index, item)| placed_like(item, own.items().get(index), generated_text);
            Value::List(items.iter().enumerate().map(item).collect())
        }
        Value::Map(entries) => {
            let entry = |entry: &Entry| {
                let own = own.entry(&entry.key);
                let key_span =
                    own.filter(|_| generated_text(entry.key_span).is_some()).unwrap_or(entry).key_span;
                Entry {
                    key_span,
                    value: placed_like(&entry.value, own.map(|own| &own.value), generated_text),
                    ..entry.clone()
                }
            };
            Value::Map(entries.iter().map(entry).collect())
        }
        scalar => scalar.clone(),
    };
    Node::new(if generated_text(node.span).is_some_and(is_from_spec) { own.span } else { node.span }, value)
}

/// kustomize keeps only the merged tree, so the text is parsed again for what `<<` replaced.
fn generator_spec(run: &Run, root: &Node) -> Spec {
    let source = run.sources.of(root.span);
    let mut replaced = Vec::new();
    if source.text.contains("<<") {
        let own = yaml::parse(&source, Dialect::Spec)
            .into_iter()
            .filter(|document| document.span.contains(root.span));
        replaced.extend(own.flat_map(|document| document.replaced));
    }
    Spec::new(root.clone(), Vec::new()).with_replaced(&replaced)
}

/// `json`, which is the Service's `field`, with each value at the place in the spec that gave it.
fn placed(json: &Json, field: Field, object: &ServiceObject) -> Node {
    let span = if field.steps.is_empty() { object.start() } else { object.locate(&field) };
    match json {
        Json::Array(items) => {
            let item = |(index, item)| placed(item, field.clone().item(index), object);
            Node::new(span, Value::List(items.iter().enumerate().map(item).collect()))
        }
        Json::Object(map) => {
            let entry = |(key, value): (&String, _)| {
                Entry::new(key, placed(value, field.clone().within(key), object))
            };
            Node::new(span, Value::Map(map.iter().map(entry).collect()))
        }
        scalar => Node::from_json(scalar, span),
    }
}
