//! Finds where Flux starts.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use indexmap::IndexMap;

use super::follow::Ground;
use super::holders::Holder;
use crate::deploy::app::Tool;
use crate::deploy::flux::bootstrap::{self, Bootstrap};
use crate::deploy::repository::{Checkout, Origin, from_root};
use crate::kustomize::{self, tree};

/// The bootstraps whose path is in the checkout, each once.
pub fn find<'h>(holders: &'h [Holder], ground: &Ground) -> Vec<(Bootstrap, &'h Holder)> {
    let (repository, mut found) = (ground.repository, IndexMap::new());
    let apps = holders.iter().flat_map(Holder::apps).filter(|(id, _)| id.tool == Tool::Flux);
    let paths = apps.filter_map(|(_, app)| app.root.text_at(&["spec", "path"]));
    let deployed: HashSet<PathBuf> = paths.map(from_root).filter(|path| path != Path::new("")).collect();
    for holder in holders {
        let file = repository.inside(&holder.file);
        // An ordinary app that installs Flux may have bootstrap's name.
        let is_child = |one: &Bootstrap| {
            one.is_written
                && !file.starts_with(one.path())
                && file.ancestors().any(|above| deployed.contains(above))
        };
        let folder = repository.inside(holder.folder());
        // Another repository may have the same folders, and surely has a root.
        let holds_it = |path: &Path, url: &str| {
            (holder.is_top && path == folder)
                || (path != Path::new("")
                    && folder.starts_with(path)
                    && ground.urls.check(Origin::Url(url), true).is_ok())
        };
        let roots = || holder.built.objects.iter().map(|object| &object.root);
        let own = roots()
            .filter_map(|root| Bootstrap::of(root, roots(), holds_it))
            .chain(in_config_maps(holder, ground));
        for one in own.filter(|one| !is_child(one)) {
            found.entry(one.path()).or_insert((one, holder));
        }
    }
    // A template for bootstrap has the file that it will fill.
    for holder in holders.iter().filter(|holder| !holder.is_top) {
        let folder = repository.inside(holder.folder());
        let sync = folder.join(bootstrap::NAME).join("gotk-sync.yaml");
        if let Some((_, app)) = holder.apps().next().filter(|_| !found.contains_key(&folder))
            && repository.documents(&sync).is_some_and(|documents| documents.is_empty())
        {
            let path = folder.to_string_lossy();
            let implied = Bootstrap::implied(bootstrap::NAME, bootstrap::NAME, &path, app.root.span);
            found.insert(folder, (implied, holder));
        }
    }
    found.into_values().filter(|(one, _)| repository.is_folder(&one.path())).collect()
}

/// Those in the values that a ConfigMap gives to the only HelmRelease beside it.
fn in_config_maps(holder: &Holder, ground: &Ground) -> Vec<Bootstrap> {
    let mut releases = holder.apps().filter(|(id, _)| id.tool == Tool::HelmRelease);
    let (Some((_, release)), None) = (releases.next(), releases.next()) else { return Vec::new() };
    let maps = holder.built.objects.iter().filter(|object| object.identity.kind == "ConfigMap");
    let texts = maps.flat_map(|map| tree::entries_at(&map.root, &["data"])).map(|entry| &entry.value);
    let documents =
        texts.filter(|string| string.text().is_some_and(|text| text.contains("instance:"))).flat_map(
            |string| kustomize::parse_inline(&ground.repository.run.sources.of(string.span), string).all,
        );
    documents.filter_map(|document| Bootstrap::of_values(&release.root, &document.root?)).collect()
}
