//! Which folder of the repository a Kustomization means, and which files its source leaves out.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::bootstrap;
use crate::deploy::app::Gap;
use crate::deploy::known::ARTIFACT;
use crate::deploy::order::{FluxSteps, View};
use crate::deploy::repository::{Checkout, Origin, from_root, is_pinned};
use crate::kustomize::tree::{self, items_at, text_at};
use crate::text::yaml::Node;

/// What a source leaves out while its user has no pattern, as far as it is YAML.
const LEFT_OUT: [&str; 12] = [
    ".github",
    ".circleci",
    ".travis.yml",
    ".gitlab-ci.yml",
    "appveyor.yml",
    ".drone.yml",
    "cloudbuild.yaml",
    "codeship-services.yml",
    "codeship-steps.yml",
    ".goreleaser.yml",
    ".sops.yaml",
    ".flux.yaml",
];

/// `None` if `text` has no pattern.
pub fn patterns(text: &str) -> Option<Arc<Gitignore>> {
    let mut builder = GitignoreBuilder::new("");
    // As in git, a line that is no pattern matches nothing.
    text.lines().for_each(|line| _ = builder.add_line(None, line));
    builder.build().ok().filter(|patterns| !patterns.is_empty()).map(Arc::new)
}

/// The folder of the Kustomization at `root`, and the `ignore` of its source.
pub fn folder(root: &Node, view: &View) -> Result<(PathBuf, Option<Arc<Gitignore>>), Gap> {
    let mut reference = root.at(&["spec", "sourceRef"]).ok_or(Gap::NoSource)?;
    let mut namespace =
        reference.text_at(&["namespace"]).unwrap_or(text_at(root, &["metadata", "namespace"]));
    let mut path = text_at(root, &["spec", "path"]).to_owned();
    if reference.text_at(&["kind"]) == Some(ARTIFACT) {
        let name = text_at(reference, &["name"]);
        let generator = view.find(ARTIFACT, namespace, name).ok_or(Gap::SourceNotSeen(name.into()))?;
        (reference, path) = copied_from(generator.root(), name, &path).ok_or(Gap::Artifact(name.into()))?;
        namespace = reference.text_at(&["namespace"]).unwrap_or(namespace);
    }
    let name = text_at(reference, &["name"]);
    let is_bootstrap = view.known.is_bootstrap(namespace, name);
    let kind = text_at(reference, &["kind"]);
    // Bootstrap's source is in no file, or in the first that is built, so there is no use in waiting for it.
    let source =
        if is_bootstrap { view.known.get(kind, namespace, name) } else { view.find(kind, namespace, name) };
    let spec = source.and_then(|source| source.root().get("spec"));
    let origin = match spec.and_then(|spec| spec.text_at(&["url"])) {
        _ if is_bootstrap => Origin::Bootstrap,
        Some(url) => Origin::Url(url),
        None if name == bootstrap::NAME => Origin::Bootstrap,
        None => Origin::NotSeen(name),
    };
    let revisions = spec.map_or(&[][..], |spec| tree::entries_at(spec, &["ref"]));
    // `include` adds folders of other repositories.
    let may_have_more = revisions.iter().any(|entry| entry.value.text().is_some_and(is_pinned))
        || spec.is_some_and(|spec| spec.get("include").is_some());
    let is_packed = matches!(kind, "OCIRepository" | "Bucket");
    if is_packed && let Some(whole) = packed_from(&path, root, view.checkout) {
        path = whole.to_string_lossy().into_owned();
    }
    let folder = match view.repository.folder(view.checkout, origin, &path, may_have_more) {
        Err(Gap::PathMissing) if is_packed => Err(Gap::Packed),
        found => found,
    }?;
    Ok((folder, spec.and_then(|spec| patterns(spec.text_at(&["ignore"])?))))
}

/// No manifest shows which folder is packed into an artifact. It is taken to be the only one above the Kustomization at
/// `root` that has `path`. Gives that path from the root of the repository.
fn packed_from(path: &str, root: &Node, checkout: &dyn Checkout) -> Option<PathBuf> {
    let (path, file) = (from_root(path), checkout.file_of(root.span));
    let candidates = file.ancestors().skip(1).map(|above| above.join(&path));
    let mut fitting = candidates.filter(|whole| !whole.starts_with("..") && checkout.is_folder(whole));
    fitting.next().filter(|_| fitting.next().is_none() && !path.as_os_str().is_empty())
}

/// The source of an ArtifactGenerator's artifact, and where `path` lies in that. The artifact must copy whole folders
/// and keep them as they lie to each other, or `../base` would mean something else in it.
fn copied_from<'n>(generator: &'n Node, name: &str, path: &str) -> Option<(&'n Node, String)> {
    let spec = generator.get("spec")?;
    let artifact = items_at(spec, "artifacts").iter().find(|one| one.text_at(&["name"]) == Some(name))?;
    let (path, mut found, mut is_copied) = (from_root(path), None, false);
    for copy in items_at(artifact, "copy") {
        let (alias, from) =
            copy.text_at(&["from"])?.strip_prefix('@')?.strip_suffix("**")?.split_once('/')?;
        let to = copy.text_at(&["to"])?.strip_prefix("@artifact/")?;
        let prefix = from.strip_suffix(to).filter(|prefix| prefix.is_empty() || prefix.ends_with('/'))?;
        if from.contains(['*', '?', '[', '{'])
            || copy.get("exclude").is_some()
            || *found.get_or_insert((alias, prefix)) != (alias, prefix)
        {
            return None;
        }
        is_copied |= path.starts_with(to);
    }
    let (alias, prefix) = found.filter(|_| is_copied)?;
    let source = items_at(spec, "sources").iter().find(|one| one.text_at(&["alias"]) == Some(alias))?;
    Some((source, format!("{prefix}{}", path.display())))
}

/// Whether the source of a Kustomization lacks `file`.
pub fn leaves_out(steps: &FluxSteps, file: &Path, checkout: &dyn Checkout) -> bool {
    let of_folders =
        file.ancestors().skip(1).filter_map(|folder| Some((folder, checkout.source_ignore(folder)?)));
    let strongest_first = steps.ignore.clone().map(|own| (Path::new(""), own)).into_iter().chain(of_folders);
    let mut has_patterns = false;
    for (folder, patterns) in strongest_first {
        has_patterns = true;
        let found = patterns.matched_path_or_any_parents(file.strip_prefix(folder).unwrap_or(file), false);
        if !found.is_none() {
            return found.is_ignore();
        }
    }
    !has_patterns && file.iter().any(|part| LEFT_OUT.iter().any(|name| part == *name))
}
