//! A target that matches nothing, while a Service nearly does.

use std::cell::LazyCell;

use crate::kustomize::object::Object;
use crate::kustomize::select::{Requirement, Selector};
use crate::kustomize::tree;
use crate::text::spelling::{Lexicon, may_be_slip};
use crate::text::{Diagnostic, Help, Remedy, SEARCHED, declare_rules, quoted};

declare_rules! {
    /// The target of a patch or a replacement matches nothing, though a Service nearly fits it.
    ///
    /// kustomize silently skips a change whose target matches no object. Look for a misspelt name, kind or
    /// label. A patch runs before the `namespace`, prefix, suffix and labels of its own kustomization are
    /// added, so write the target without them.
    TARGET_MATCHES_NOTHING = Advice("target-matches-nothing");
}

/// The key of a target that keeps it from a Service, and what to do about it.
struct Miss {
    key: &'static str,
    help: Help,
}

/// Finds the few objects that a target may be meant for, so that no target is compared with them all.
struct Candidates<'o> {
    /// The Services, and with a true flag the objects that a patch deleted.
    all: Vec<(&'o Object, bool)>,
    by_name: Lexicon,
    by_label_value: Lexicon,
}

impl<'o> Candidates<'o> {
    fn new(objects: impl Iterator<Item = (&'o Object, bool)>) -> Self {
        let all =
            Vec::from_iter(objects.filter(|(object, is_deleted)| {
                *is_deleted || (object.is_service() && object.doubt.is_none())
            }));
        let numbered = || all.iter().enumerate().map(|(index, (object, _))| (index, *object));
        let names = numbered()
            .flat_map(|(index, object)| object.identities().map(move |own| (own.name.as_str(), index)));
        let values = numbered().flat_map(|(index, object)| {
            let labels = tree::entries_at(&object.root, &["metadata", "labels"]);
            labels.iter().filter_map(move |label| Some((label.value.text()?, index)))
        });
        Self { by_name: Lexicon::new(names), by_label_value: Lexicon::new(values), all }
    }

    /// In the order of the build.
    fn near(&self, target: &Selector) -> Vec<(&'o Object, bool)> {
        let mut indexes: Vec<usize> = match target.name.literal() {
            Some(name) => self.by_name.near(name).collect(),
            None => {
                let values = target.labels.iter().flat_map(|label| &label.values);
                let labelled = values.flat_map(|value| self.by_label_value.near(value));
                labelled.chain(0..self.all.len().min(SEARCHED)).collect()
            }
        };
        indexes.sort_unstable();
        indexes.dedup();
        indexes.into_iter().map(|index| self.all[index]).collect()
    }
}

/// `objects` are as the targets' kustomization leaves them, each with whether a patch deleted it.
pub fn check<'o>(
    targets: &[&Selector],
    objects: impl Iterator<Item = (&'o Object, bool)>,
) -> Vec<Diagnostic> {
    let candidates = LazyCell::new(|| Candidates::new(objects));
    let targets = targets.iter().filter(|target| may_mean_services(target));
    targets.filter_map(|target| check_one(target, &candidates.near(target))).collect()
}

fn may_mean_services(target: &Selector) -> bool {
    let kind = target.kind.text.as_str();
    target.kind.matches("Service") || may_be_slip(kind, "Service") || kind.eq_ignore_ascii_case("svc")
}

fn check_one(target: &Selector, candidates: &[(&Object, bool)]) -> Option<Diagnostic> {
    // It is right for an object that an earlier patch deleted.
    if candidates.iter().any(|(object, is_deleted)| *is_deleted && target.targets(object)) {
        return None;
    }
    let mut services = candidates.iter().filter(|(_, is_deleted)| !is_deleted);
    let (service, miss) = services.find_map(|(service, _)| Some((service, near_miss(target, service)?)))?;
    let span = target.written.get(miss.key).unwrap_or(&target.written).span;
    let message = "this target matches nothing, so kustomize skips the change";
    let label = format!("Service {} nearly matches", quoted(&service.first_identity().name));
    Some(
        TARGET_MATCHES_NOTHING
            .says(message, miss.help)
            .at(span)
            .beside(service.first_identity().name_span, label),
    )
}

/// Why `target` misses `service`, if there is just one reason and that looks like a slip.
fn near_miss(target: &Selector, service: &Object) -> Option<Miss> {
    let (first, present) = (service.first_identity(), &service.identity);
    let fits_name = |name: &str| target.name.matches(name);
    let fits_namespace = |identity| target.namespace.matches(service.namespace_in(identity));
    let failed_labels = Vec::from_iter(target.labels.iter().filter(|label| !label.holds(service, "labels")));
    let checks = [
        ("kind", target.kind.matches("Service")),
        ("group", target.group.matches("")),
        ("version", target.version.matches("v1")),
        ("name", fits_name(&first.name) || fits_name(&present.name)),
        ("namespace", fits_namespace(first) || fits_namespace(present)),
        ("labelSelector", failed_labels.is_empty()),
        (
            "annotationSelector",
            target.annotations.iter().all(|annotation| annotation.holds(service, "annotations")),
        ),
    ];
    let mut failed = checks.into_iter().filter(|(_, passes)| !passes).map(|(key, _)| key);
    let (key, None) = (failed.next(), failed.next()) else { return None };
    let Some(key) = key else { return Some(too_early(target, service)) };
    let is_named = !target.name.text.is_empty();
    let help = match key {
        "kind" => "write `kind: Service`".to_owned(),
        // Knative has a Service too, in a group with dots.
        "group" if !target.group.text.contains('.') => "remove `group`: a Service has none".to_owned(),
        "version" => "write `version: v1`".to_owned(),
        "name" if service.former.iter().any(|former| fits_name(&former.name)) => {
            format!("write {}, the name in its file", quoted(&first.name))
        }
        "name" => {
            let written = target.name.literal()?;
            [first, present].into_iter().find(|identity| may_be_slip(written, &identity.name))?;
            format!("did you mean {}?", quoted(&first.name))
        }
        "namespace" if is_named => {
            format!("write {}, or remove `namespace`", quoted(service.namespace_in(first)))
        }
        "labelSelector" => match failed_labels[..] {
            [label] => format!("did you mean {}?", quoted(&near_label(label, service)?)),
            _ => return None,
        },
        _ => return None,
    };
    let remedy = match key {
        "kind" => Remedy::word(&target.kind.text, ["Service"]),
        "version" => Remedy::word(&target.version.text, ["v1"]),
        // Another Service may be as near, and only this one was looked at.
        "name" => {
            Remedy::name(&target.name.text, [first.name.as_str()]).map(|remedy| remedy.certain_if(false))
        }
        _ => None,
    };
    Some(Miss { key, help: Help::new(help, remedy) })
}

/// For a target that matches the Service only once the rest of its kustomization has run.
fn too_early(target: &Selector, service: &Object) -> Miss {
    let first = service.first_identity();
    let (key, instead) = if !target.name.matches(&first.name) {
        ("name", format!("write {}", quoted(&first.name)))
    } else if !target.namespace.matches(service.namespace_in(first))
        || (target.labels.is_empty() && target.annotations.is_empty())
    {
        ("namespace", "remove `namespace`".to_owned())
    } else {
        (
            if target.labels.is_empty() { "annotationSelector" } else { "labelSelector" },
            "select it by name".to_owned(),
        )
    };
    Miss {
        key,
        help: format!("the Service gets this only in a later step of the kustomization: {instead}").into(),
    }
}

fn near_label(wanted: &Requirement, service: &Object) -> Option<String> {
    let ([value], false) = (&wanted.values[..], wanted.is_negated) else { return None };
    tree::entries_at(&service.root, &["metadata", "labels"]).iter().find_map(|label| {
        let own = label.value.text()?;
        let is_near = (label.key == wanted.key && may_be_slip(value, own))
            || (own == value && may_be_slip(&wanted.key, &label.key));
        if is_near { Some(format!("{}={own}", label.key)) } else { None }
    })
}
