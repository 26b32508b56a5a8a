//! What an entry of the config's `deploy` builds.

use std::path::PathBuf;

use super::app::{Gap, Unseen};
use super::order::{Order, Recipe, Source, View};
use super::stated::{Form, Root};
use crate::kustomize::Edits;
use crate::text::yaml::Text;

/// `path` is its own, from the root of the repository.
pub fn read(root: &Root, path: PathBuf, view: &View) -> Order {
    let (checkout, span) = (view.checkout, root.span);
    let environment = match &root.form {
        _ if !checkout.is_file(&path) && !checkout.is_folder(&path) => {
            return Order::unseen(Gap::PathMissing, span);
        }
        Form::Path { environment } if !checkout.is_file(&path.join("Chart.yaml")) => environment,
        form => {
            let namespace =
                if let Form::Chart { namespace } = form { namespace.clone() } else { Text::default() };
            let mut order = Order::default();
            order.add(Err(Unseen { namespace, path: Some(path), ..Unseen::new(Gap::Chart, span) }));
            return order;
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
