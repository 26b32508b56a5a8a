//! Which charts a file is part of, and what stands in for their releases.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::helm::{self, CHART_FILE, Location, Release, Values};
use crate::project::Run;
use crate::project::surroundings::Surroundings;
use crate::text::Source;
use crate::text::files::{Files, normalized};
use crate::text::yaml::{self, Dialect};

/// The folders of the charts that hold the absolute `path`, from the inside out.
pub fn around<'p>(files: &'p dyn Files, path: &'p Path) -> impl Iterator<Item = &'p Path> {
    let top = files.git_root(path).unwrap_or_else(|| files.working_folder().to_owned());
    let folders = path
        .ancestors()
        .skip(1)
        .take_while(move |folder| folder.starts_with(&top) || !path.starts_with(&top));
    // A chart at the root of a repository does not own all that lies beside it.
    let is_part = move |folder: &Path| {
        let rest = path.strip_prefix(folder).unwrap_or(path);
        rest.iter().count() == 1
            || ["templates", "charts", "crds", "files"].iter().any(|name| rest.starts_with(name))
    };
    folders.filter(move |folder| is_part(folder) && files.is_file(&folder.join(CHART_FILE)))
}

/// The charts that the absolute `paths` are part of, also as a `file://` dependency.
pub fn using(files: &dyn Files, paths: &[PathBuf], surroundings: &Surroundings) -> BTreeSet<PathBuf> {
    let mut charts: BTreeSet<PathBuf> =
        paths.iter().flat_map(|path| around(files, path)).map(Path::to_owned).collect();
    if charts.is_empty() {
        return charts;
    }
    let dependencies = |file: &PathBuf| {
        let (text, folder) = (files.text(file).ok()?.text, file.parent()?.to_owned());
        let written = text
            .split("file://")
            .skip(1)
            .filter_map(|rest| rest.split(['"', '\'', ',', '}', ' ', '\r', '\n']).next());
        Some((Vec::from_iter(written.map(|path| normalized(&folder.join(path)))), folder))
    };
    let all = Vec::from_iter(
        surroundings.files().iter().filter(|file| file.ends_with(CHART_FILE)).filter_map(dependencies),
    );
    loop {
        let users = all
            .iter()
            .filter(|(needed, user)| !charts.contains(user) && needed.iter().any(|one| charts.contains(one)));
        let users = Vec::from_iter(users.map(|(_, user)| user.clone()));
        if users.is_empty() {
            return charts;
        }
        charts.extend(users);
    }
}

/// The releases that stand in for the chart in the absolute `folder`: one with its defaults, and one for each
/// `values-NAME.yaml`. Each has its folder or that file. A library has none.
pub fn guessed_releases(run: &Run, folder: &Path) -> Vec<(PathBuf, Release)> {
    let Ok(file) = run.files.text(&run.relative(&folder.join(CHART_FILE))) else { return Vec::new() };
    let about = yaml::parse_serially(&Source::detached(file.text.as_str()), Dialect::Kubectl);
    let setting = |key| about.first()?.root.as_ref()?.text_at(&[key]);
    if setting("type") == Some("library") {
        return Vec::new();
    }
    let name = helm::release_name(setting("name").unwrap_or_default());
    let source = file.register(&run.sources).0;
    let span = source.span(source.line_at(0).1);
    let plain = Release { is_guess: true, ..Release::new(Location::Here(folder.into()), &name, "", span) };
    let variants =
        helm::variants(run.files, folder).into_iter().filter(|path| !run.config.excludes(run.files, path));
    let with_values = |path: PathBuf| {
        let values = vec![Values::File { location: Location::Here(path.clone()), span, is_optional: true }];
        (path, Release { values, ..plain.clone() })
    };
    [(folder.to_owned(), plain.clone())].into_iter().chain(variants.map(with_values)).collect()
}
