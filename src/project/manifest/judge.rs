//! Turns YAML objects into typed ones, and runs the rules that need no other object.

use super::{SkipReason, is_service, unfinished};
use crate::deploy::object::{Body, Object, Origin};
use crate::kube::ClusterSettings;
use crate::kube::decode::{self, Mode};
use crate::kube::kinds::{self, Form, Kind};
use crate::parallel;
use crate::platform::{Platform, Platforms};
use crate::rules;
use crate::rules::service::{Definition, ServiceObject};
use crate::text::yaml::Node;
use crate::text::{Diagnostic, Sources};

#[derive(Clone, Copy)]
pub struct Judging<'a> {
    pub sources: &'a Sources,
    pub cluster: &'a ClusterSettings,
    /// For a Service that does not show its own.
    pub platform: Option<&'static Platform>,
    /// The objects are deployed as they are, so a placeholder in one is an error.
    pub is_final: bool,
}

#[derive(Default)]
pub struct Judged {
    pub objects: Vec<Object>,
    pub diagnostics: Vec<Diagnostic>,
    /// Why a Service or a route was left out.
    pub skip_reason: Option<SkipReason>,
}

pub fn judge(roots: &[Node], judging: Judging) -> Judged {
    judge_with(roots, judging, |root| (root.clone(), Origin::default()))
}

/// Like [`judge`], for objects that have an origin beside their own text.
pub fn judge_with<T: Sync>(
    items: &[T],
    judging: Judging,
    read: impl Fn(&T) -> (Node, Origin) + Sync,
) -> Judged {
    let batches = parallel::batches(items, |items| {
        let mut judged = Judged::default();
        items.iter().map(&read).for_each(|(root, origin)| judged.add(root, origin, judging));
        judged
    });
    let join = |mut all: Judged, batch: Judged| {
        all.objects.extend(batch.objects);
        all.diagnostics.extend(batch.diagnostics);
        Judged { skip_reason: batch.skip_reason.or(all.skip_reason), ..all }
    };
    batches.into_iter().reduce(join).unwrap_or_default()
}

impl Judged {
    fn add(&mut self, root: Node, origin: Origin, judging: Judging) {
        let kind = if is_service(&root) { Some(&kinds::SERVICE) } else { Kind::of(&root) };
        let Some(kind) = kind else { return };
        let skip_reason = if judging.is_final { None } else { unfinished::skip_reason(&root) };
        match (kind.form, skip_reason) {
            (Form::Service, Some(reason)) => self.skip_reason = Some(reason),
            (Form::Tree, Some(reason)) if reason != SkipReason::Patch => self.skip_reason = Some(reason),
            (_, Some(_)) => {}
            (Form::Service, None) => self.add_service(&root, origin, judging),
            (_, None) => {
                let addresses = kinds::addresses(kind, &root, judging.sources);
                let mut object = Object::read(kind, root, origin);
                if let Body::Manifest(manifest) = &mut object.body
                    && let Some(route) =
                        kinds::tunnel_route(kind, &manifest.root, judging.sources, &mut object.references)
                {
                    manifest.route = Some(Box::new(route));
                } else {
                    object.references.extend(addresses);
                }
                self.objects.push(object);
            }
        }
    }

    fn add_service(&mut self, root: &Node, origin: Origin, judging: Judging) {
        let mut decoded = decode::decode(root, Mode::Manifest);
        let service = decoded.service();
        let platforms = Platforms::default().presuming(judging.platform, &service);
        let definition = Definition::Manifest(root.clone(), origin.ignored.clone());
        let object = ServiceObject { service, definition, platforms, per_pod: None };
        let mut problems = rules::check(&object.service, judging.cluster, object.platforms);
        problems.retain(|found| !decoded.is_lost(&found.field));
        problems.append(&mut decoded.problems);
        if !judging.is_final {
            problems.retain(|found| !unfinished::hangs_on_placeholder(found, root));
        }
        self.diagnostics.extend(problems.into_iter().map(|found| object.explain(found)));
        self.objects.push(Object::of_service(object, origin));
    }
}
