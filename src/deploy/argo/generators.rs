//! The sets of parameters that the generators of an ApplicationSet give.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde_json::json;

use super::template::{Syntax, merged};
use super::{OWN_NAME, OWN_SERVER, open_part};
use crate::deploy::app::{Gap, Unseen};
use crate::deploy::order::View;
use crate::deploy::repository::{Origin, from_root, glob};
use crate::kube::StringMap;
use crate::kube::kinds::Selector;
use crate::kustomize::tree::{self, items_at, text_at};
use crate::text::limits;
use crate::text::yaml::{Entry, Node, Text};

/// Each is a map.
type Sets = Result<Vec<Node>, Unseen>;

#[derive(Clone, Copy)]
pub struct Generating<'a> {
    pub view: &'a View<'a>,
    pub syntax: Syntax,
}

/// A name as Argo CD makes it fit for DNS.
fn normalized(name: &str) -> String {
    let is_other = |next: char| !next.is_ascii_alphanumeric() && next != '-' && next != '.';
    name.to_lowercase().replace(is_other, "-").trim_matches(['-', '.']).into()
}

fn not_evaluated(entry: &Entry) -> Unseen {
    Unseen::new(Gap::Generator(entry.key.clone()), entry.key_span)
}

fn strings(map: &Node) -> StringMap {
    map.entries()
        .iter()
        .filter_map(|entry| Some((entry.key.to_string(), entry.value.text()?.into())))
        .collect()
}

impl Generating<'_> {
    /// `depth` counts the `matrix` and `merge` around it.
    pub fn sets(self, generator: &Node, depth: usize) -> Sets {
        const DEEPEST: usize = 2;
        let mut sets = Vec::new();
        for entry in generator.entries().iter().filter(|entry| entry.key != "selector") {
            sets.extend(match entry.key.as_str() {
                "list" => self.list(entry)?,
                "git" => self.git(entry)?,
                "clusters" => self.clusters(entry)?,
                "matrix" if depth < DEEPEST => self.matrix(entry, depth)?,
                "merge" if depth < DEEPEST => self.merge(entry, depth)?,
                _ => return Err(not_evaluated(entry)),
            });
        }
        if let Some(selector) = generator.entry("selector").map(Selector::read) {
            sets.retain(|set| selector.matches(&strings(&Syntax::Flat.parameters(set.clone()))));
        }
        Ok(sets)
    }

    fn list(self, list: &Entry) -> Sets {
        if let Some(text) = list.value.entry("elementsYaml") {
            return Err(not_evaluated(text));
        }
        let elements = items_at(&list.value, "elements");
        let is_flat = |element: &Node| {
            element.entries().iter().all(|entry| tree::is_string(&entry.value) || entry.key == "values")
        };
        if self.syntax == Syntax::Flat && !elements.iter().all(is_flat) {
            return Err(not_evaluated(list));
        }
        Ok(elements.iter().map(|element| self.syntax.parameters(element.clone())).collect())
    }

    /// `set` with the generator's `values`, which may use it.
    fn with_values(self, set: Node, generator: &Node) -> Node {
        let Some(values) = generator.entry("values") else { return set };
        let filled = Entry { value: self.syntax.fill(&values.value, &set), ..values.clone() };
        merged(&set, &self.syntax.parameters(tree::map(values.key_span, [filled])))
    }

    fn git(self, git: &Entry) -> Sets {
        let (checkout, settings) = (self.view.checkout, &git.value);
        let wants_folders = !items_at(settings, "directories").is_empty();
        let patterns = items_at(settings, if wants_folders { "directories" } else { "files" });
        if let Some(unseen) = patterns.iter().find_map(open_part) {
            return Err(unseen);
        }
        let (mut found, mut excluded) = (BTreeSet::new(), Vec::new());
        for pattern in patterns {
            let text = text_at(pattern, &["path"]);
            let glob = glob(text, !wants_folders).ok_or_else(|| not_evaluated(git))?;
            if tree::is_true(pattern, "exclude") {
                excluded.push(glob);
                continue;
            }
            let fixed = &text[..text.find(['*', '?', '[', '\\']).unwrap_or(text.len())];
            let files =
                checkout.files_below(&from_root(fixed.rsplit_once('/').map_or("", |(folder, _)| folder)));
            let is_visible = |folder: &&Path| {
                !folder.as_os_str().is_empty()
                    && !folder.iter().any(|part| part.as_encoded_bytes().starts_with(b"."))
            };
            let candidates: BTreeSet<&Path> = match wants_folders {
                true => files.iter().flat_map(|file| file.ancestors().skip(1)).filter(is_visible).collect(),
                false => files.iter().map(PathBuf::as_path).collect(),
            };
            found.extend(candidates.into_iter().filter(|path| glob.is_match(path)).map(Path::to_owned));
        }
        let url = settings.get("repoURL").unwrap_or(settings);
        let origin = Origin::Url(url.text().unwrap_or_default());
        self.view.repository.check(origin, !found.is_empty()).map_err(|gap| Unseen::new(gap, url.span))?;

        let mut sets = Vec::new();
        for path in found.iter().filter(|path| !excluded.iter().any(|glob| glob.is_match(path))) {
            let of_path = self.of_path(path, wants_folders, git);
            if wants_folders {
                sets.push(self.with_values(of_path, settings));
                continue;
            }
            let documents = self.view.documents(path).ok_or_else(|| not_evaluated(git))?;
            let empty = tree::map(git.key_span, []);
            for own in documents.first().unwrap_or(&empty).one_or_many() {
                sets.push(self.with_values(merged(&self.syntax.parameters(own.clone()), &of_path), settings));
            }
        }
        Ok(sets)
    }

    fn of_path(self, path: &Path, is_folder: bool, git: &Entry) -> Node {
        let mut segments = Vec::from_iter(path.iter().map(|part| part.to_string_lossy()));
        let file = if is_folder { None } else { segments.pop() };
        if segments.is_empty() {
            segments.push(".".into());
        }
        let (folder, name) = (segments.join("/"), &segments[segments.len() - 1]);
        let mut own = json!({"basename": name, "basenameNormalized": normalized(name)});
        if let Some(file) = file {
            (own["filename"], own["filenameNormalized"]) = (json!(file), json!(normalized(&file)));
        }
        let mut all = json!({});
        if self.syntax == Syntax::Go {
            (own["path"], own["segments"]) = (json!(folder), json!(segments));
            all["path"] = own;
        } else {
            all["path"] = json!(folder);
            own.as_object()
                .into_iter()
                .flatten()
                .for_each(|(key, value)| all[format!("path.{key}")] = value.clone());
            segments.iter().enumerate().for_each(|(index, part)| all[format!("path[{index}]")] = json!(part));
        }
        if let Some(prefix) = tree::setting(&git.value, "pathParamPrefix").and_then(Node::text) {
            all = json!({prefix: all});
        }
        self.syntax.parameters(Node::from_json(&all, git.key_span))
    }

    fn clusters(self, generator: &Entry) -> Sets {
        let (view, settings) = (self.view, &generator.value);
        let not_seen = || Unseen::new(Gap::ClustersNotSeen, generator.key_span);
        if let Some(flat) = settings.entry("flatList").filter(|_| tree::is_true(settings, "flatList")) {
            return Err(not_evaluated(flat));
        }
        if let Some(unseen) = settings.get("selector").and_then(open_part) {
            return Err(unseen);
        }
        let selector = settings.entry("selector").map(Selector::read).filter(|one| !one.terms.is_empty());
        let mut clusters: Vec<(Text, Text, Option<&Node>)> = Vec::new();
        let mut has_secrets = false;
        for secret in view.in_the_end().cluster_secrets() {
            has_secrets = true;
            let metadata = secret.root().get("metadata");
            let labels =
                metadata.and_then(|metadata| metadata.get("labels")).map(strings).unwrap_or_default();
            if selector.as_ref().is_none_or(|selector| selector.matches(&labels)) {
                let (name, server) = secret.cluster(view.checkout).ok_or_else(not_seen)?;
                clusters.push((name, server, metadata));
            }
        }
        if !has_secrets {
            // The config gives names alone, so no selector can be answered, and a name stands for its server.
            if selector.is_some() || view.stated.roots.is_empty() {
                return Err(not_seen());
            }
            let server = |name: &Text| if name == view.home { OWN_SERVER.into() } else { name.clone() };
            clusters.extend(view.stated.roots.keys().map(|name| (name.clone(), server(name), None)));
        }
        if selector.is_none() && !clusters.iter().any(|(_, server, _)| server == OWN_SERVER) {
            clusters.push((OWN_NAME.into(), OWN_SERVER.into(), None));
        }
        let set = |(name, server, metadata): (Text, Text, Option<&Node>)| {
            let own = json!({"name": name.as_str(), "nameNormalized": normalized(&name), "server": server.as_str()});
            let mut own = Node::from_json(&own, generator.key_span);
            for entry in ["labels", "annotations"].iter().filter_map(|key| metadata?.entry(key)) {
                tree::put_at(&mut own, &["metadata"], entry.clone());
            }
            self.with_values(self.syntax.parameters(own), settings)
        };
        Ok(clusters.into_iter().map(set).collect())
    }

    fn matrix(self, matrix: &Entry, depth: usize) -> Sets {
        let [first, second] = items_at(&matrix.value, "generators") else {
            return Err(not_evaluated(matrix));
        };
        let mut sets = Vec::new();
        for outer in self.sets(first, depth + 1)? {
            for inner in self.sets(&self.syntax.fill(second, &outer), depth + 1)? {
                let clashes =
                    |entry: &Entry| outer.get(&entry.key).is_some_and(|own| own.text() != entry.value.text());
                if self.syntax == Syntax::Flat && inner.entries().iter().any(clashes) {
                    return Err(not_evaluated(matrix));
                }
                sets.push(merged(&inner, &outer));
            }
            if sets.len() > limits::APPS {
                return Err(Unseen::new(Gap::TooMany, matrix.key_span));
            }
        }
        Ok(sets)
    }

    fn merge(self, merge: &Entry, depth: usize) -> Sets {
        let keys = Vec::from_iter(items_at(&merge.value, "mergeKeys").iter().filter_map(Node::text));
        let (Some((first, later)), false) =
            (items_at(&merge.value, "generators").split_first(), keys.is_empty())
        else {
            return Err(not_evaluated(merge));
        };
        let key_of = |set: &Node| Vec::from_iter(keys.iter().map(|key| set.text_at(&[key]).map(Text::from)));
        // Argo CD refuses two sets with the same keys.
        let by_key = |sets: &[Node]| {
            let positions = HashMap::from_iter(sets.iter().enumerate().map(|(at, set)| (key_of(set), at)));
            if positions.len() == sets.len() { Ok(positions) } else { Err(not_evaluated(merge)) }
        };
        let mut sets = self.sets(first, depth + 1)?;
        let positions = by_key(&sets)?;
        for generator in later {
            let others = self.sets(generator, depth + 1)?;
            for (key, other) in by_key(&others)? {
                positions.get(&key).into_iter().for_each(|&at| sets[at] = merged(&sets[at], &others[other]));
            }
        }
        Ok(sets)
    }
}
