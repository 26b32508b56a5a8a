//! Flux: what a Kustomization builds, and what it does to the objects afterwards.

pub mod bootstrap;
mod envsubst;
pub mod release;
pub mod sources;
pub mod substitute;
pub mod variables;

use std::path::Path;

use super::app::{Pruning, Unseen};
use super::order::{FluxSteps, Order, Recipe, Source, View};
use crate::kustomize::{Edits, tree};
use crate::text::files::normalized;
use crate::text::yaml::{Entry, Node, Text};

pub fn read(root: &Node, view: &View) -> Order {
    let spec = root.get("spec").unwrap_or(root);
    let prunes = tree::is_true(spec, "prune");
    let when_deleted = match tree::text_at(spec, &["deletionPolicy"]) {
        "Orphan" => false,
        "Delete" | "WaitForTermination" => true,
        _ => prunes,
    };
    let is_active = !tree::is_true(spec, "suspend");
    let mut order = Order {
        destination: destination(spec),
        pruning: Pruning { when_unlisted: prunes && is_active, when_deleted: when_deleted && is_active },
        ..Order::default()
    };
    order.add(recipe(root, spec, view));
    order
}

/// The other cluster that a `kubeConfig` leads to.
fn destination(spec: &Node) -> Option<Text> {
    let name =
        ["secretRef", "configMapRef"].iter().find_map(|key| spec.text_at(&["kubeConfig", key, "name"]))?;
    Some(name.trim_end_matches("-kubeconfig").into())
}

fn recipe(root: &Node, spec: &Node, view: &View) -> Result<Recipe, Unseen> {
    let span = spec.get("path").map_or(tree::first_key(root), |path| path.span);
    let (path, ignore) = sources::folder(root, view).map_err(|gap| Unseen::new(gap, span))?;
    let steps = FluxSteps { root: root.clone(), ignore };
    let mut edits = Edits { is_flux: true, ..Edits::default() };
    if !view.has_kustomization(&path) {
        let entries = view.entries_below(&path, |file| !sources::leaves_out(&steps, file, view.checkout));
        let listed = |entry: &Path| {
            tree::string(
                span,
                Path::new(".").join(entry.strip_prefix(&path).unwrap_or(entry)).to_string_lossy(),
            )
        };
        edits.in_place_of_file = Some(tree::list(span, entries.iter().map(|entry| listed(entry))));
    }
    for (own, key) in
        [("targetNamespace", "namespace"), ("namePrefix", "namePrefix"), ("nameSuffix", "nameSuffix")]
    {
        edits.replaced.extend(tree::setting(spec, own).map(|value| Entry::new(key, value.clone())));
    }
    edits.added.extend(["patches", "images"].iter().filter_map(|key| spec.entry(key)).cloned());
    edits.added.extend(components(spec, &path, view));
    Ok(Recipe { flux: Some(steps), ..Recipe::new(path, span, Source::Kustomization(edits)) })
}

/// The `components` that `settings` add to the kustomization in `folder`. Argo CD has the same two keys.
pub(super) fn components(settings: &Node, folder: &Path, view: &View) -> Option<Entry> {
    let listed = settings.get("components")?;
    let is_wanted = |entry: &&Node| {
        !tree::is_true(settings, "ignoreMissingComponents")
            || view.checkout.is_folder(&normalized(&folder.join(entry.text().unwrap_or_default())))
    };
    Some(Entry::new("components", tree::list(listed.span, listed.items().iter().filter(is_wanted).cloned())))
}

/// `object` with the `commonMetadata` of the Kustomization at `root`, if that has any.
pub fn with_common_metadata(object: &Node, root: &Node) -> Option<Node> {
    let (common, mut object) = (root.at(&["spec", "commonMetadata"])?, object.clone());
    for map in ["labels", "annotations"] {
        for entry in tree::entries_at(common, &[map]) {
            tree::put_at(&mut object, &["metadata", map], entry.clone());
        }
    }
    Some(object)
}
