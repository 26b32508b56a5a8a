//! A HelmRelease: its chart, its name, and its values in Flux's order.

use crate::deploy::app::{Gap, Pruning, Unseen};
use crate::deploy::order::{Chart, Order, Recipe, View};
use crate::deploy::repository::{Origin, from_root, is_pinned};
use crate::helm::{self, Location, Release, Values};
use crate::kustomize::tree::{self, items_at, text_at};
use crate::text::Span;
use crate::text::host::sha256;
use crate::text::placeholder::is_placeholder;
use crate::text::remote::Remote;
use crate::text::yaml::Node;

use super::bootstrap;

pub fn read(root: &Node, view: &View) -> Order {
    let spec = root.get("spec").unwrap_or(root);
    let is_active = !tree::is_true(spec, "suspend");
    let mut order = Order {
        destination: super::destination(spec),
        pruning: Pruning { when_unlisted: is_active, when_deleted: is_active },
        ..Order::default()
    };
    let named = spec.at(&["chart", "spec", "chart"]).or(spec.at(&["chartRef", "name"]));
    let span = named.map_or(tree::first_key(root), |name| name.span);
    let own = text_at(root, &["metadata", "namespace"]);
    let namespace = tree::setting(spec, "targetNamespace").and_then(Node::text).unwrap_or(own);
    let mut reader = Reader { view, namespace: own, read: Vec::new(), has_secrets: false };
    let recipe = reader.recipe(root, namespace, span);
    order.add(recipe.map_err(|gap| Unseen { namespace: namespace.into(), ..Unseen::new(gap, span) }));
    order
}

/// Flux puts the target namespace first, and shortens a name that Helm would refuse.
fn release_name(root: &Node) -> String {
    const LONGEST: usize = 53;
    let setting = |key| root.text_at(&["spec", key]).filter(|text| !text.is_empty());
    let own = text_at(root, &["metadata", "name"]);
    let name = match (setting("releaseName"), setting("targetNamespace")) {
        (Some(name), _) => name.into(),
        (_, Some(namespace)) => format!("{namespace}-{own}"),
        _ => own.to_owned(),
    };
    if name.len() <= LONGEST {
        return name;
    }
    format!("{}-{}", &name[..name.floor_char_boundary(40)], &sha256(name.as_bytes())[..12])
}

struct Reader<'v> {
    view: &'v View<'v>,
    /// The HelmRelease's own.
    namespace: &'v str,
    read: Vec<Node>,
    has_secrets: bool,
}

impl Reader<'_> {
    fn recipe(&mut self, root: &Node, namespace: &str, span: Span) -> Result<Recipe, Gap> {
        let spec = root.get("spec").unwrap_or(root);
        let mut template = spec.at(&["chart", "spec"]).cloned();
        let mut reference = spec.get("chartRef").cloned();
        let mut home = self.namespace.to_owned();
        if let Some(chart) = reference.take_if(|reference| reference.text_at(&["kind"]) == Some("HelmChart"))
        {
            template = self.source(&chart, &home)?.get("spec").cloned();
            home = chart.text_at(&["namespace"]).map_or(home, str::to_owned);
        }
        let template = template.unwrap_or(tree::map(span, []));
        let reference = reference.as_ref().or(template.get("sourceRef")).ok_or(Gap::NoSource)?;
        let (top, chart) = self.chart(reference, &template, &home)?;
        let file = |path: &Node| Values::File {
            location: top.join(&from_root(path.text().unwrap_or_default()).to_string_lossy()),
            span: path.span,
            is_optional: tree::is_true(&template, "ignoreMissingValuesFiles"),
        };
        let mut values = Vec::from_iter(items_at(&template, "valuesFiles").iter().map(file));
        let drops_defaults = !values.is_empty();
        let inline = spec.get("values").cloned().map(Values::Inline);
        for entry in items_at(spec, "valuesFrom") {
            let layer = self.values_from(entry)?;
            // An index in the path may lead into a list of the inline values.
            values.extend(inline.clone().filter(|_| matches!(layer, Some(Values::Set { .. }))));
            values.extend(layer);
        }
        values.extend(inline);
        let release = Release {
            values,
            drops_defaults,
            has_secrets: self.has_secrets,
            owner: root.span,
            keeps_hooks: !spec.get("install").is_some_and(|install| tree::is_true(install, "disableHooks")),
            ..Release::new(chart, &release_name(root), namespace, span)
        };
        Ok(Chart::recipe(release, Some(root.clone()), std::mem::take(&mut self.read)))
    }

    fn source(&mut self, reference: &Node, home: &str) -> Result<Node, Gap> {
        let [kind, name] = ["kind", "name"].map(|key| text_at(reference, &[key]));
        let found = self.view.find(kind, reference.text_at(&["namespace"]).unwrap_or(home), name);
        let root = found.ok_or_else(|| Gap::SourceNotSeen(name.into()))?.root();
        self.read.push(root.clone());
        Ok(root.clone())
    }

    /// Where `valuesFiles` start, and where the chart is.
    fn chart(&mut self, reference: &Node, template: &Node, home: &str) -> Result<(Location, Location), Gap> {
        let [kind, source_name] = ["kind", "name"].map(|key| text_at(reference, &[key]));
        let [name, version] = ["chart", "version"].map(|key| text_at(template, &[key]));
        let namespace = reference.text_at(&["namespace"]).unwrap_or(home);
        let is_git = kind == "GitRepository";
        let is_bootstrap = is_git && self.view.known.is_bootstrap(namespace, source_name);
        let source = if is_bootstrap {
            Err(Gap::SourceNotSeen(source_name.into()))
        } else {
            self.source(reference, home)
        };
        let setting = |path: &[&str]| source.as_ref().ok()?.get("spec")?.text_at(path);
        let revision = |keys: &[&str]| keys.iter().find_map(|key| setting(&["ref", key])).unwrap_or_default();
        let url = setting(&["url"]).unwrap_or_default();
        let pinned = revision(&["commit", "name", "tag", "branch"]);
        let tagged = revision(&["digest", "semver", "tag"]);
        if let Some(open) = [url, name, version, pinned, tagged].into_iter().find(|text| is_placeholder(text))
        {
            return Err(Gap::Placeholder(open.into()));
        }
        if is_git {
            let origin = match &source {
                Ok(_) => Origin::Url(url),
                Err(_) if is_bootstrap || source_name == bootstrap::NAME => Origin::Bootstrap,
                Err(_) => Origin::NotSeen(source_name),
            };
            let is_range = setting(&["ref", "semver"]).is_some() && setting(&["ref", "commit"]).is_none();
            return match self.view.repository.folder(
                self.view.checkout,
                origin,
                name,
                is_range || is_pinned(pinned),
            ) {
                Ok(path) => Ok((Location::Here("".into()), Location::Here(path))),
                Err(Gap::Remote { is_here: false, .. }) if !is_range => {
                    let remote = Remote::Git { url: url.into(), revision: pinned.into() };
                    Ok((
                        Location::Remote(remote.clone(), "".into()),
                        Location::Remote(remote, from_root(name)),
                    ))
                }
                Err(gap) => Err(gap),
            };
        }
        source.as_ref().map_err(Gap::clone)?;
        let remote = match (kind, url.trim_end_matches('/').rsplit_once('/')) {
            ("HelmRepository", _) => Remote::chart(url, name, version),
            // A tag cannot hold the `+` of a version.
            ("OCIRepository", Some((repository, name))) => {
                Remote::chart(repository, name, &tagged.replace('_', "+"))
            }
            _ => return Err(Gap::Chart(format!("a chart from a {kind} is not fetched").into())),
        };
        let chart = Location::Remote(remote, "".into());
        Ok((chart.clone(), chart))
    }

    /// `None` for an optional key that is surely absent. An object that is not seen may come from an operator.
    fn values_from(&mut self, entry: &Node) -> Result<Option<Values>, Gap> {
        let [kind, name] = ["kind", "name"].map(|key| text_at(entry, &[key]));
        let span = entry.get("name").map_or(entry.span, |name| name.span);
        let key = entry.text_at(&["valuesKey"]).unwrap_or(helm::DEFAULTS_FILE);
        let found = self.view.find(kind, self.namespace, name);
        self.read.extend(found.map(|found| found.root().clone()));
        let data = found.and_then(|found| found.data(self.view.checkout));
        let value = data.as_ref().and_then(|data| data.iter().rfind(|(own, _)| own == key));
        if data.is_some() && value.is_none() && tree::is_true(entry, "optional") {
            return Ok(None);
        }
        self.has_secrets |= kind == "Secret" && value.is_some_and(|(_, value)| value.is_some());
        // No finding may show a line of a Secret.
        let hidden = |node: Node| if kind == "Secret" { Node { span, ..node } } else { node };
        match (value.and_then(|(_, value)| value.clone()).map(hidden), entry.text_at(&["targetPath"])) {
            (Some(text), None) => Ok(Some(Values::Text(text))),
            (Some(node), Some(path)) => {
                let text = node.text().unwrap_or_default();
                let quoted =
                    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
                let value = match quoted {
                    _ if tree::is_true(entry, "literal") => node.clone(),
                    _ => helm::typed(quoted.unwrap_or(text), node.span, quoted.is_some()),
                };
                Ok(Some(Values::Set { path: path.into(), value }))
            }
            (None, Some(path)) => {
                Ok(Some(Values::Set { path: path.into(), value: Node::computed(span, "${UNREAD}") }))
            }
            (None, None) => Err(Gap::Values(format!("{kind} {name}").into())),
        }
    }
}
