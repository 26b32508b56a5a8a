//! Argo CD: what an Application builds, and for which cluster.

mod chart;
mod generators;
pub mod sets;
mod template;

use std::path::{Path, PathBuf};

use globset::GlobBuilder;

use super::app::{Gap, Pruning, Unseen};
use super::flux;
use super::order::{Order, Recipe, Source, View};
use super::repository::{Origin, is_pinned};
use crate::helm::Location;
use crate::kustomize::Edits;
use crate::kustomize::tree::{self, items_at, text_at};
use crate::text::placeholder::is_placeholder;
use crate::text::yaml::{Entry, Node, Text};

/// What Argo CD calls the cluster that it runs in.
pub const OWN_NAME: &str = "in-cluster";
const OWN_SERVER: &str = "https://kubernetes.default.svc";
const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";
/// The plugin that runs `render`, the file that it looks for, and the variable that chooses the environment.
const PLUGIN: (&str, &str, &str) = ("render", "spec.yaml", "ENVIRONMENT");

pub fn read(root: &Node, view: &View) -> Order {
    let spec = root.get("spec").unwrap_or(root);
    let deciding = [root.at(&["metadata", "name"]), spec.get("destination")];
    if let Some(unseen) = deciding.into_iter().flatten().find_map(open_part) {
        return Order { unseen: vec![unseen], ..Order::default() };
    }
    let automated =
        spec.at(&["syncPolicy", "automated"]).filter(|one| one.text_at(&["enabled"]) != Some("false"));
    let finalizers = root.at(&["metadata", "finalizers"]).map_or(&[][..], Node::items);
    let mut order = Order {
        destination: destination(spec, view),
        pruning: Pruning {
            when_unlisted: automated.is_some_and(|automated| tree::is_true(automated, "prune")),
            when_deleted: finalizers.iter().filter_map(Node::text).any(|name| name.starts_with(FINALIZER)),
        },
        ..Order::default()
    };
    let sources = match items_at(spec, "sources") {
        [] => spec
            .get("source")
            .or(spec.at(&["sourceHydrator", "drySource"]))
            .map_or(&[][..], std::slice::from_ref),
        several => several,
    };
    if sources.is_empty() {
        order.add(Err(Unseen::new(Gap::NoSource, tree::first_key(root))));
    }
    let namespace = spec.get("destination").and_then(|destination| tree::setting(destination, "namespace"));
    // One with only a `ref` lends its files to a chart.
    let lends = |source: &Node| {
        source.get("ref").is_some() && ["path", "chart"].iter().all(|key| source.get(key).is_none())
    };
    for source in sources.iter().filter(|source| !lends(source)) {
        order
            .add(recipe(source, root, view).map(|recipe| Recipe { namespace: namespace.cloned(), ..recipe }));
    }
    order
}

/// The first text below `node` that a template or a variable has yet to fill in.
fn open_part(node: &Node) -> Option<Unseen> {
    if let Some(text) = node.text().filter(|text| is_placeholder(text)) {
        return Some(Unseen::new(Gap::Placeholder(text.into()), node.span));
    }
    node.items().iter().chain(node.entries().iter().map(|entry| &entry.value)).find_map(open_part)
}

/// `None` for the cluster that Argo CD runs in.
fn destination(spec: &Node, view: &View) -> Option<Text> {
    let [name, server] =
        ["name", "server"].map(|key| text_at(spec, &["destination", key]).trim_end_matches('/'));
    let is_own = |server: &str| server.starts_with(OWN_SERVER);
    if name == OWN_NAME || (name.is_empty() && (server.is_empty() || is_own(server))) {
        return None;
    }
    let word = if name.is_empty() { server } else { name };
    match view.in_the_end().destination(word, view.checkout) {
        Some((_, server)) if is_own(server) => None,
        Some((name, _)) => Some(name.clone()),
        None => Some(word.trim_start_matches("https://").into()),
    }
}

fn recipe(source: &Node, root: &Node, view: &View) -> Result<Recipe, Unseen> {
    let span = source.get("path").or(source.get("chart")).unwrap_or(source).span;
    let unseen = |gap| Unseen::new(gap, span);
    let app = text_at(root, &["metadata", "name"]);
    let of_chart = |source: &Node, location: Result<Location, Gap>| {
        let recipe = location.and_then(|location| chart::recipe(root, source, location, span, view));
        recipe.map_err(|gap| Unseen { namespace: chart::namespace(root, source).into(), ..unseen(gap) })
    };
    if tree::setting(source, "chart").is_some() {
        return of_chart(source, chart::remote(source));
    }
    let (origin, revision) =
        (Origin::Url(text_at(source, &["repoURL"])), text_at(source, &["targetRevision"]));
    let path = view.repository.folder(view.checkout, origin, text_at(source, &["path"]), is_pinned(revision));
    if matches!(path, Err(Gap::Remote { is_here: false, .. })) && source.get("helm").is_some() {
        return of_chart(source, chart::remote(source));
    }
    let (path, mut source) = (path.map_err(unseen)?, source.clone());
    let unseen = |gap| Unseen { path: Some(path.clone()), ..unseen(gap) };
    let overrides =
        [".argocd-source.yaml".into(), format!(".argocd-source-{app}.yaml")].map(|name| path.join(name));
    for file in overrides.iter().filter(|file| view.checkout.is_file(file)) {
        let documents = view.documents(file).ok_or_else(|| unseen(Gap::Uncertain))?;
        source = documents.first().map_or(source.clone(), |over| template::merged(&source, over));
    }

    let block = |key: &str| source.get(key).filter(|block| block.is_map());
    let has_file = |name: &str| view.checkout.is_file(&path.join(name));
    let spec = path.join(PLUGIN.1);
    let is_told = ["kustomize", "helm", "directory"].iter().any(|key| block(key).is_some());
    let plugin = block("plugin").map(|plugin| text_at(plugin, &["name"]));
    let is_ours = match plugin {
        Some(name) if !name.is_empty() => name.split("-v").next() == Some(PLUGIN.0),
        Some(_) => true,
        // Discovery needs the plugin to be installed, which shows only where Argo CD would have nothing else to apply.
        None => {
            !is_told && has_file(PLUGIN.1) && directory(None, &path, view).is_ok_and(|files| files.len() == 1)
        }
    };
    // Settings that only a template fills in could change anything.
    let settings = ["kustomize", "directory", "plugin"].into_iter().filter_map(block);
    if settings
        .into_iter()
        .any(|block| tree::any(block, &|node| node.text().is_some_and(|text| text.contains("{{"))))
    {
        return Err(unseen(Gap::Placeholder("{{".into())));
    }
    let (path, made) = if is_ours && view.checkout.is_spec(&spec) {
        let variables = block("plugin").map_or(&[][..], |plugin| items_at(plugin, "env"));
        let environment = variables.iter().rfind(|one| one.text_at(&["name"]) == Some(PLUGIN.2));
        let environment = environment.and_then(|one| tree::setting(one, "value")?.text()).map(Text::from);
        (spec, Source::Spec { environment })
    } else if let Some(name) = plugin {
        return Err(unseen(Gap::Plugin(name.into())));
    } else if block("kustomize").is_some() || (!is_told && view.has_kustomization(&path)) {
        let edits = block("kustomize").map(|options| edits(options, &path, view));
        (path, Source::Kustomization(edits.unwrap_or_default()))
    } else if block("helm").is_some() || (!is_told && has_file("Chart.yaml")) {
        let recipe = of_chart(&source, Ok(Location::Here(path.clone())));
        return recipe.map_err(|unseen| Unseen { path: Some(path), ..unseen });
    } else {
        let files = directory(block("directory"), &path, view).map_err(unseen)?;
        (path, Source::Files(files))
    };
    Ok(Recipe::new(path, span, made))
}

/// What `kustomize edit` does for an Application's options. `replicas` has no bearing on traffic.
fn edits(options: &Node, folder: &Path, view: &View) -> Edits {
    let mut edits = Edits::default();
    for key in ["namePrefix", "nameSuffix", "namespace"] {
        edits.replaced.extend(tree::setting(options, key).map(|value| Entry::new(key, value.clone())));
    }
    edits.added.extend(["patches", "commonAnnotations"].iter().filter_map(|key| options.entry(key)).cloned());
    edits.added.extend(flux::components(options, folder, view));
    edits.added.extend(options.entry("commonLabels").map(|labels| {
        if !tree::is_true(options, "labelWithoutSelector") {
            return labels.clone();
        }
        let templates =
            options.get("labelIncludeTemplates").map(|flag| Entry::new("includeTemplates", flag.clone()));
        let entry = tree::map(
            labels.key_span,
            templates.into_iter().chain([Entry::new("pairs", labels.value.clone())]),
        );
        Entry::new("labels", tree::list(labels.key_span, [entry]))
    }));
    let images = options.get("images").map(|all| tree::list(all.span, all.items().iter().filter_map(image)));
    edits.added.extend(images.map(|images| Entry::new("images", images)));
    edits
}

/// From `[NAME=]IMAGE[:TAG][@DIGEST]`.
fn image(written: &Node) -> Option<Node> {
    let text = written.text()?;
    let (name, image) = text.split_once('=').unwrap_or(("", text));
    let (image, digest) = image.split_once('@').unwrap_or((image, ""));
    let (image, tag) = image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((image, ""));
    let parts = [
        ("name", if name.is_empty() { image } else { name }),
        ("newName", image),
        ("newTag", tag),
        ("digest", digest),
    ];
    let parts = parts.into_iter().filter(|(_, text)| !text.is_empty());
    Some(tree::map(written.span, parts.map(|(key, text)| Entry::new(key, tree::string(written.span, text)))))
}

fn directory(options: Option<&Node>, folder: &Path, view: &View) -> Result<Vec<PathBuf>, Gap> {
    let recurses = options.is_some_and(|options| tree::is_true(options, "recurse"));
    // A pattern that is no glob matches nothing.
    let [include, exclude] = ["include", "exclude"].map(|key| {
        let pattern = tree::setting(options?, key)?.text()?;
        let glob = GlobBuilder::new(&pattern.replace("**", "*")).backslash_escape(true).build();
        Some(glob.ok().map(|glob| glob.compile_matcher()))
    });
    let mut files = Vec::new();
    for file in view.checkout.files_below(folder).iter() {
        let rest = file.strip_prefix(folder).unwrap_or(file);
        let matches =
            |glob: &Option<globset::GlobMatcher>| glob.as_ref().is_some_and(|glob| glob.is_match(rest));
        if (!recurses && rest.iter().count() > 1)
            || exclude.as_ref().is_some_and(matches)
            || !include.as_ref().is_none_or(matches)
        {
            continue;
        }
        match file.extension().and_then(|extension| extension.to_str()) {
            Some("yaml" | "yml" | "json") => files.push(file.clone()),
            Some("jsonnet") => return Err(Gap::Jsonnet),
            _ => {}
        }
    }
    Ok(files)
}
