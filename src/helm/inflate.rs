//! The release that an entry of a kustomization's `helmCharts` stands for.

use super::chart::DEFAULTS_FILE;
use super::release::{DEFAULT_NAMESPACE, Location, Release, Values};
use crate::kustomize::ChartEntry;
use crate::kustomize::tree::{self, items_at, text_at};
use crate::text::files::Files;
use crate::text::remote::Remote;
use crate::text::yaml::{Node, Text};

pub fn release(files: &dyn Files, ChartEntry { entry, root, folder, namespace }: ChartEntry) -> Release {
    let [name, repository, version] = ["name", "repo", "version"].map(|key| text_at(entry, &[key]));
    let mut home = folder.join(root.text_at(&["helmGlobals", "chartHome"]).unwrap_or("charts"));
    if !repository.is_empty() && !version.is_empty() {
        home.push(format!("{name}-{version}"));
    }
    let chart = match home.join(name) {
        own if repository.is_empty() || files.is_folder(&own) => Location::Here(own),
        _ => Location::Remote(Remote::chart(repository, name, version), "".into()),
    };
    let setting = |node: &Node, key| tree::setting(node, key).and_then(Node::text).map(Text::from);
    let span = entry.get("name").map_or(entry.span, |name| name.span);
    let file = |path: &Node| {
        let location = Location::Here(folder.join(path.text().unwrap_or_default()));
        Values::File { location, span: path.span, is_optional: false }
    };
    let named = tree::setting(entry, "valuesFile").map(file);
    let inline =
        entry.get("valuesInline").filter(|inline| !inline.entries().is_empty()).cloned().map(Values::Inline);
    let defaults = Values::File { location: chart.join(DEFAULTS_FILE), span, is_optional: true };
    let values = match text_at(entry, &["valuesMerge"]) {
        "merge" => [inline, named.or(Some(defaults))],
        "replace" if inline.is_some() => [inline, None],
        _ => [named, inline],
    };
    let release_name = setting(entry, "releaseName").or(setting(entry, "nameTemplate"));
    Release {
        values: values
            .into_iter()
            .flatten()
            .chain(items_at(entry, "additionalValuesFiles").iter().map(file))
            .collect(),
        owner: entry.span,
        version: setting(entry, "kubeVersion"),
        apis: items_at(entry, "apiVersions").iter().filter_map(Node::text).map(Text::from).collect(),
        keeps_tests: !tree::is_true(entry, "skipTests"),
        keeps_hooks: !tree::is_true(entry, "skipHooks"),
        keeps_definitions: tree::is_true(entry, "includeCRDs"),
        ..Release::new(
            chart,
            release_name.as_deref().unwrap_or("release-name"),
            namespace.unwrap_or(DEFAULT_NAMESPACE),
            span,
        )
    }
}
