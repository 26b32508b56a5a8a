//! What an entry of the config's `deploy` builds.

use std::path::PathBuf;

use super::app::Gap;
use super::order::{Chart, Order, Recipe, Source, View};
use super::stated::{Form, Root};
use crate::helm::{self, Location, Release, Values};
use crate::kustomize::Edits;

/// `path` is its own, from the root of the repository.
pub fn read(root: &Root, path: PathBuf, view: &View) -> Order {
    let (checkout, span) = (view.checkout, root.span);
    let environment = match &root.form {
        _ if !checkout.is_file(&path) && !checkout.is_folder(&path) => {
            return Order::unseen(Gap::PathMissing, span);
        }
        Form::Path { environment } if !checkout.is_file(&path.join("Chart.yaml")) => environment,
        form => {
            let own = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let mut release = Release::new(Location::Here(path), &helm::release_name(&own), "", span);
            if let Form::Chart { release: name, namespace, values } = form {
                (release.name, release.namespace) = (name.clone().unwrap_or(release.name), namespace.clone());
                let file = |(path, span): &(PathBuf, _)| Values::File {
                    location: Location::Here(path.clone()),
                    span: *span,
                    is_optional: false,
                };
                release.values = values.iter().map(file).collect();
            }
            return Order { recipes: vec![Chart::recipe(release, None, Vec::new())], ..Order::default() };
        }
    };
    let is_one = checkout.is_file(&path) || view.has_kustomization(&path);
    let (mut order, mut files) = (Order::default(), Vec::new());
    for entry in if is_one { vec![path.clone()] } else { view.entries_below(&path, |_| true) } {
        let source = if checkout.is_folder(&entry) {
            Source::Kustomization(Edits::default())
        } else if checkout.is_spec(&entry) {
            Source::Spec { environment: environment.clone() }
        } else {
            files.push(entry);
            continue;
        };
        order.add(Ok(Recipe::new(entry, span, source)));
    }
    if !files.is_empty() {
        order.add(Ok(Recipe::new(path, span, Source::Files(files))));
    }
    order
}
