//! An Application's chart, and its values in Argo CD's order.

use std::path::{Path, PathBuf};

use crate::deploy::app::Gap;
use crate::deploy::order::{Chart, Recipe, View};
use crate::deploy::repository::{Origin, from_root, glob};
use crate::helm::{self, Location, Release, Values};
use crate::kustomize::tree::{self, items_at, text_at};
use crate::text::Span;
use crate::text::files::normalized;
use crate::text::placeholder::is_placeholder;
use crate::text::remote::{Remote, without_login};
use crate::text::yaml::{Node, Text};

/// Where a source is that is not this repository: a chart in a Helm repository, or a folder in git.
pub fn remote(source: &Node) -> Result<Location, Gap> {
    let [url, name, revision, path] =
        ["repoURL", "chart", "targetRevision", "path"].map(|key| text_at(source, &[key]));
    if let Some(open) = [url, name, revision, path].into_iter().find(|text| is_placeholder(text)) {
        return Err(Gap::Placeholder(open.into()));
    }
    let chart =
        |repository: &str, name| Location::Remote(Remote::chart(repository, name, revision), "".into());
    Ok(match url.rsplit_once('/') {
        Some((repository, name)) if url.starts_with("oci://") && source.get("chart").is_none() => {
            chart(repository, name)
        }
        _ if name.is_empty() => {
            let revision = if revision == "HEAD" { "" } else { revision };
            Location::Remote(Remote::Git { url: url.into(), revision: revision.into() }, from_root(path))
        }
        _ if url.contains("://") => chart(url, name),
        _ => chart(&format!("oci://{url}"), name),
    })
}

/// The namespace that a source's chart is installed in.
pub fn namespace<'n>(app: &'n Node, source: &'n Node) -> &'n str {
    source.text_at(&["helm", "namespace"]).unwrap_or(text_at(app, &["spec", "destination", "namespace"]))
}

pub fn recipe(app: &Node, source: &Node, chart: Location, span: Span, view: &View) -> Result<Recipe, Gap> {
    let empty = tree::map(span, []);
    let (options, mut values) = (source.get("helm").unwrap_or(&empty), Vec::new());
    let (name, namespace) = (text_at(app, &["metadata", "name"]), namespace(app, source));
    // These are the variables of Argo CD's build environment that the inputs show.
    let expanded = |text: &str| {
        let variables = [("ARGOCD_APP_NAMESPACE", namespace), ("ARGOCD_APP_NAME", name)];
        variables.iter().fold(text.to_owned(), |text, (variable, value)| {
            text.replace(&format!("${{{variable}}}"), value).replace(&format!("${variable}"), value)
        })
    };
    for entry in items_at(options, "valueFiles") {
        let is_optional = tree::is_true(options, "ignoreMissingValueFiles");
        let location = locate(&expanded(entry.text().unwrap_or_default()), app, &chart, view)?;
        let file = |location| Values::File { location, span: entry.span, is_optional };
        values.extend(matching(location, view)?.into_iter().map(file));
    }
    values.extend(match options.get("valuesObject").filter(|object| !object.is_nothing()) {
        Some(object) => Some(Values::Inline(object.clone())),
        None => tree::setting(options, "values").cloned().map(Values::Text),
    });
    // Helm takes each `--set` before any `--set-string`.
    for is_string in [false, true] {
        for one in items_at(options, "parameters")
            .iter()
            .filter(|one| tree::is_true(one, "forceString") == is_string)
        {
            let span = one.get("value").map_or(one.span, |value| value.span);
            let value = helm::typed(&expanded(text_at(one, &["value"])), span, is_string);
            values.push(Values::Set { path: text_at(one, &["name"]).into(), value });
        }
    }
    for one in items_at(options, "fileParameters") {
        let location = locate(text_at(one, &["path"]), app, &chart, view)?;
        values.push(Values::SetFile { path: text_at(one, &["name"]).into(), location, span: one.span });
    }
    let setting = |key| tree::setting(options, key).and_then(Node::text);
    let release = Release {
        values,
        owner: app.span,
        version: setting("kubeVersion").map(Text::from),
        apis: items_at(options, "apiVersions").iter().filter_map(Node::text).map(Text::from).collect(),
        ..Release::new(chart, setting("releaseName").unwrap_or(name), namespace, span)
    };
    Ok(Chart::recipe(release, None, Vec::new()))
}

/// A path starts at the chart, or with `/` at the root of its source, or with `$NAME/` at that of another source.
fn locate(written: &str, app: &Node, chart: &Location, view: &View) -> Result<Location, Gap> {
    if let Some((name, path)) = written.strip_prefix('$').and_then(|rest| rest.split_once('/')) {
        let mut sources = app.get("spec").map_or(&[][..], |spec| items_at(spec, "sources")).iter();
        let lender =
            sources.find(|one| one.text_at(&["ref"]) == Some(name)).filter(|_| !is_placeholder(path));
        let (lender, path) = (lender.ok_or_else(|| Gap::Placeholder(written.into()))?, from_root(path));
        let is_here = view.checkout.is_file(&path)
            || path.parent().is_some_and(|up| up != Path::new("") && view.checkout.is_folder(up));
        return match view.repository.check(Origin::Url(text_at(lender, &["repoURL"])), is_here) {
            Ok(()) => Ok(Location::Here(path)),
            Err(Gap::Remote { is_here: false, .. }) => Ok(remote(lender)?.at(path)),
            Err(gap) => Err(gap),
        };
    }
    match () {
        _ if is_placeholder(written) => Err(Gap::Placeholder(written.into())),
        _ if written.contains("://") => Err(Gap::Values(without_login(written).into())),
        _ if written.starts_with('/') => Ok(chart.at(from_root(written))),
        _ => Ok(chart.join(written)),
    }
}

/// The files that a pattern stands for, in order, or else the one file.
fn matching(location: Location, view: &View) -> Result<Vec<Location>, Gap> {
    let is_pattern = |path: &Path| path.to_string_lossy().contains(['*', '?', '[']);
    let path = match &location {
        Location::Here(path) if is_pattern(path) => normalized(path),
        Location::Remote(_, path) if is_pattern(path) => {
            return Err(Gap::Values(path.to_string_lossy().into()));
        }
        _ => return Ok(vec![location]),
    };
    let text = path.to_string_lossy();
    let matcher = glob(&text, false)
        .filter(|_| !text.contains("**"))
        .ok_or_else(|| Gap::Values(text.as_ref().into()))?;
    let fixed: PathBuf = path.iter().take_while(|part| !is_pattern(Path::new(part))).collect();
    let files = view.checkout.files_below(&fixed);
    Ok(files.iter().filter(|file| matcher.is_match(file)).cloned().map(Location::Here).collect())
}
