//! Changes that may bear on traffic and that `diff` does not judge. With one of those, "No changes" would be a guess.
//!
//! `files` finds the changed files that are no objects, `objects` pairs the objects of both sides, and the table in
//! `project::unjudged` says how much of each kind is judged elsewhere.

mod fields;
mod files;
mod objects;
mod routes;
mod workloads;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use indexmap::IndexSet;

use super::listed;
use super::side::Side;
use crate::kustomize::{FILE_NAMES, Role};
use crate::project::Build;
use crate::project::discover::is_kustomization;
use crate::project::unjudged::{Coverage, Document, Tools, table};
use crate::text::{Problem, Span, declare_rules};
use fields::Difference;
use files::Changed;
use objects::{Entry, Pair};

declare_rules! {
    /// A change may bear on traffic, and `render` cannot tell what it does.
    ///
    /// It is in a template, a chart that is not rendered, an encrypted file or an incomplete build; or in a Flux or
    /// Argo CD app that is not followed; or in a policy on unseen pods, a Gateway, a route's filter or redirect, or a
    /// kind that `render` does not know. Review it by hand. Or save what the other tool prints before and after the
    /// change, and compare those with `render diff OLD NEW`.
    pub(super) CHANGE_NOT_JUDGED = Advice("change-not-judged");
}

pub struct Unjudged {
    /// On the new side.
    pub path: PathBuf,
    /// As the user would type it.
    pub file: String,
    pub problem: Problem,
    /// Its reasons without the names of their objects, so that like changes have the same.
    pub likeness: String,
}

/// Why a file is not judged.
#[derive(PartialEq, Eq, Hash)]
struct Reason {
    said: String,
    /// With the kind of its object, and not the name.
    in_general: String,
}

impl Reason {
    fn only(what: String) -> IndexSet<Self> {
        IndexSet::from([Self { said: what.clone(), in_general: what }])
    }
}

/// What differs between the sides beyond their Services and what is attached to those.
pub struct Rest<'p> {
    /// One for each file.
    pub unjudged: Vec<Unjudged>,
    /// How many further YAML and JSON files changed, which no build reads.
    pub unread_files: usize,
    /// The routes, monitors, certificates and endpoints that only OLD has, each with its build.
    pub removed: Vec<(String, Option<&'p Build>)>,
}

/// With `are_clusters`, all the builds of a side count as one. `shown` are the policies whose effect `diff` shows.
pub fn between<'p, 'a>(
    old: &'p Side<'a>,
    new: &'p Side<'a>,
    are_clusters: bool,
    shown: &HashSet<&str>,
) -> Rest<'p> {
    let sides = [old, new];
    let mut changed = Changed::between(old, new);
    let documents = objects::read(sides, &mut changed);
    let pairs = objects::pair(sides, &documents, are_clusters);
    let reads = Reads::of(sides, &documents, &pairs, &changed);

    let mut differences = routes::lost_filters(&pairs);
    let selectors = workloads::Selectors::lasting(sides, &pairs, are_clusters);
    for pair in &pairs {
        let document = pair.either().document;
        let difference = match document.coverage {
            Coverage::Judged | Coverage::Harmless => None,
            Coverage::Settings if !reads.has_settings(document) => None,
            Coverage::Policy
                if shown.contains(crate::kube::id(document.namespace(), document.name()).as_str()) =>
            {
                None
            }
            Coverage::Followed
                if pair.old.as_ref().is_none_or(|old| old.document.coverage == Coverage::Followed) =>
            {
                pair.compare(fields::beside_builds).filter(|_| pair.old.is_some() && pair.new.is_some())
            }
            Coverage::Settings | Coverage::Followed | Coverage::Policy | Coverage::Unjudged => {
                pair.compare(fields::written)
            }
            Coverage::Route => routes::compare(pair),
            Coverage::Workload => selectors.compare(pair),
            Coverage::Namespace if pair.old.is_some() && pair.new.is_some() => pair.compare(fields::labels),
            Coverage::Namespace => None,
        };
        differences.extend(difference.map(|difference| (pair.either(), difference)));
    }

    let mut named: BTreeMap<PathBuf, IndexSet<Reason>> = BTreeMap::new();
    for (entry, difference) in differences {
        let reason = Reason {
            said: format!("{} {}", entry.title(), difference.words),
            in_general: format!("{} {}", entry.document.noun(), difference.words),
        };
        named.entry(cause(sides, entry, &difference, &changed)).or_default().insert(reason);
    }
    let values = reads.changed_values(sides, &documents, &changed);
    for (path, what) in values {
        named.entry(path).or_insert_with(|| Reason::only(what));
    }
    // What seems to be gone from a file that cannot be read may still be in it.
    named.extend(changed.opaque.iter().map(|(path, what)| (path.clone(), Reason::only(what.to_string()))));

    let is_removed = |pair: &&Pair| {
        let entry = pair.either();
        pair.new.is_none()
            && matches!(entry.document.coverage, Coverage::Route | Coverage::Judged | Coverage::Policy)
            && entry.document.build.is_none_or(|build| build.is_fully_evaluated())
            && !changed.opaque.contains_key(&entry.file)
    };
    let removed = |pair: &Pair| {
        (pair.either().title(), pair.either().document.build.map(|build| &old.project.builds[build.id().0]))
    };
    let warning = |(inside, reasons): (PathBuf, IndexSet<Reason>)| {
        let path = new.path_of(&inside);
        let file = new.run.files.name(&path).to_string();
        let what = listed(reasons.iter().map(|reason| reason.said.clone()).collect()).unwrap_or_default();
        let message = format!("{file} changed, and was not judged ({what})");
        let kinds = IndexSet::<_>::from_iter(reasons.into_iter().map(|reason| reason.in_general));
        let likeness = Vec::from_iter(kinds).join(", ");
        Unjudged { path, file, problem: CHANGE_NOT_JUDGED.says(message, "review it by hand"), likeness }
    };
    Rest {
        unread_files: changed.unread.iter().filter(|path| !named.contains_key(*path)).count(),
        unjudged: named.into_iter().map(warning).collect(),
        removed: pairs.iter().filter(is_removed).map(removed).collect(),
    }
}

/// The changed file that makes an object differ: one that gives a field that differs, else its own, else the nearest
/// kustomization of its build.
fn cause(sides: [&Side; 2], entry: &Entry, difference: &Difference, changed: &Changed) -> PathBuf {
    let Some(evaluation) = entry.document.build.and_then(|build| build.evaluation.as_deref()) else {
        return entry.file.clone();
    };
    // The value may be a variable's, or come from a patch in the file of an app.
    let variables =
        entry.document.build.and_then(|build| build.deployed.as_ref()).map(|own| &own.substituted);
    let with_variable = |&(side, span): &(usize, Span)| {
        let variable = variables.filter(|_| side == entry.side).and_then(|all| all.get(&span));
        [(side, span)].into_iter().chain(variable.map(|(_, span)| (side, *span)))
    };
    let file_of = |(side, span): (usize, Span)| {
        changed.by_text.get(&(side, sides[side].run.sources.of(span).whole())).cloned()
    };
    let inputs = evaluation.inputs.iter().filter(|input| is_kustomization(&input.path));
    let mut kustomizations = Vec::from_iter(inputs.map(|input| sides[entry.side].inside(&input.path)));
    kustomizations.sort_by_cached_key(|path| {
        std::cmp::Reverse((
            path.parent().is_some_and(|folder| entry.file.starts_with(folder)),
            path.iter().count(),
        ))
    });
    // An app comes or goes with its file, or with a kustomization that lists that.
    let deployed = entry.document.build.and_then(|build| build.deployed.as_ref()?.app.as_ref());
    let of_apps = deployed.into_iter().flat_map(|app| app.chain()).flat_map(|app| {
        let file = sides[entry.side].inside(&app.file);
        let listers = file.ancestors().skip(1).flat_map(|folder| FILE_NAMES.map(|name| folder.join(name)));
        Vec::from_iter([file.clone()].into_iter().chain(listers))
    });
    let parts = evaluation.inputs.iter().filter(|input| input.role == Role::Chart);
    let mut candidates = difference
        .places
        .iter()
        .flat_map(with_variable)
        .filter_map(file_of)
        .chain([entry.file.clone()])
        .chain(kustomizations)
        .chain(parts.map(|input| sides[entry.side].inside(&input.path)))
        .chain(of_apps);
    candidates.find(|path| changed.all.contains(path)).unwrap_or_else(|| entry.file.clone())
}

/// The names of the ConfigMaps, Secrets and files that something reads to deploy.
struct Reads(HashSet<String>);

impl Reads {
    /// The reader may lie in a file that has not changed, so the other loose files are parsed too if that can matter.
    fn of(sides: [&Side; 2], documents: &[Vec<Document>; 2], pairs: &[Pair], changed: &Changed) -> Self {
        let mut names: HashSet<String> =
            documents.iter().flatten().flat_map(Document::reads).map(str::to_owned).collect();
        let has_settings = pairs.iter().any(|pair| pair.either().document.coverage == Coverage::Settings);
        if has_settings || !changed.unread.is_empty() {
            let [_, new] = sides;
            let mut files = new.project.loose_files(&new.run);
            files.retain(|path| !changed.all.contains(&new.inside(path)));
            names.extend(
                new.project
                    .read_loose(&new.run, &files)
                    .documents
                    .iter()
                    .flat_map(Document::reads)
                    .map(str::to_owned),
            );
        }
        Self(names)
    }

    fn has_settings(&self, document: &Document) -> bool {
        // An ExternalSecret may give its Secret another name.
        let target = document.root.text_at(&["spec", "target", "name"]).unwrap_or(document.name());
        self.0.contains(target) || table::is_proxy_settings(document.kind(), document.name())
    }

    /// The changed files that hold no object, and that something may deploy with.
    fn changed_values(
        &self,
        sides: [&Side; 2],
        documents: &[Vec<Document>; 2],
        changed: &Changed,
    ) -> Vec<(PathBuf, String)> {
        let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let mut found = Vec::new();
        for (side, documents) in sides.into_iter().zip(documents) {
            // A generator's files are not all read into its object.
            let is_generated =
                |one: &&Document| one.coverage == Coverage::Settings && is_kustomization(&one.file);
            for document in documents.iter().filter(is_generated).filter(|one| self.has_settings(one)) {
                let text = &side.run.sources.of(document.root.span).text;
                let listed =
                    document.build.into_iter().flat_map(|build| side.project.listed_files(&side.run, build));
                let own = listed.filter(|path| text.contains(&name(path))).map(|path| side.inside(&path));
                let what = format!("data for {} {}", document.kind(), document.name());
                found.extend(own.filter(|path| changed.all.contains(path)).map(|path| (path, what.clone())));
            }
            let with_objects: HashSet<PathBuf> = documents.iter().map(|one| side.inside(&one.file)).collect();
            let mut tools = Tools::new(side.run.files, side.root);
            for inside in changed.unread.iter().filter(|path| !with_objects.contains(*path)) {
                let path = side.path_of(inside);
                let is_read = self.0.contains(&name(&path)).then_some("values that a release reads");
                // Flux and Argo CD can add a Component to a build that does not list it.
                let is_listed = side.project.is_part_of_kustomization(&side.run, &path);
                let what = is_read
                    .or(is_listed.then_some("part of a Component that no build lists"))
                    .or_else(|| tools.values(&path));
                let what = what.filter(|_| side.run.files.is_file(&path));
                found.extend(what.map(|what| (inside.clone(), what.to_owned())));
            }
        }
        found
    }
}
