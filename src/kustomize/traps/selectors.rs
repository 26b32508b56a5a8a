//! Labels that reach a Service's selector, and so change which pods it takes.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::kustomize::object::{Object, SelectorKey};
use crate::kustomize::tree::{self, items_at};
use crate::text::yaml::{Entry, Node};
use crate::text::{Diagnostic, declare_rules, quoted};

declare_rules! {
    /// `commonLabels` gives a selector to a Service that is meant to have none.
    ///
    /// A Service without a selector sends traffic to endpoints that something else provides. `commonLabels`, and
    /// `labels` with `includeSelectors`, create a selector on every Service, and Kubernetes then sends its traffic
    /// to the pods that match. Use `labels` without `includeSelectors`, or move the Service to a kustomization
    /// that these labels do not reach.
    LABELS_ADD_SELECTOR = Broken("labels-add-selector");

    /// `commonLabels` adds to a Service's selector a label that its pods do not get.
    ///
    /// kustomize puts the label into every Service's selector, but only into the pod templates of the built-in
    /// workloads of the same build. Pods that come from a HelmRelease, an operator, a Rollout or another build do
    /// not get it, so the Service no longer selects them. Use `labels` without `includeSelectors`.
    LABELS_MISS_PODS = Broken("labels-miss-pods");
}

const HELP: &str = "use `labels` without `includeSelectors`, which leaves selectors alone";

/// The pod of a workload, or the template of its pods.
fn pod_of(object: &Object) -> Option<&Node> {
    match object.identity.kind.as_str() {
        "Pod" => Some(&object.root),
        "CronJob" => object.root.at(&["spec", "jobTemplate", "spec", "template"]),
        _ => object.root.at(&["spec", "template"]),
    }
}

fn pair(label: &Entry) -> (&str, &str) {
    (&label.key, label.value.text().unwrap_or_default())
}

/// What a build holds that a selector may be meant for.
#[derive(Default)]
struct Backends<'o> {
    pods_by_label: HashMap<(&'o str, &'o str), Vec<&'o Node>>,
    /// The Endpoints and EndpointSlices, by the name of their Service.
    endpoints: HashMap<&'o str, Vec<&'o Object>>,
    /// Every pair in the `spec` of a custom object. Its operator may put any of them on pods.
    custom_pairs: HashSet<(&'o str, &'o str)>,
}

impl<'o> Backends<'o> {
    fn new(objects: &'o [Arc<Object>]) -> Self {
        let mut backends = Self::default();
        for object in objects {
            if let Some(pod) = pod_of(object) {
                for label in tree::entries_at(pod, &["metadata", "labels"]) {
                    backends.pods_by_label.entry(pair(label)).or_default().push(pod);
                }
            }
            match object.identity.kind.as_str() {
                "Endpoints" => {
                    backends.endpoints.entry(&object.first_identity().name).or_default().push(object)
                }
                "EndpointSlice" => {
                    let service =
                        tree::text_at(&object.root, &["metadata", "labels", "kubernetes.io/service-name"]);
                    backends.endpoints.entry(service).or_default().push(object);
                }
                _ if object.group().contains('.') && !object.group().ends_with(".k8s.io") => {
                    object.root.get("spec").into_iter().for_each(|spec| backends.note_pairs(spec));
                }
                _ => {}
            }
        }
        backends
    }

    fn note_pairs(&mut self, node: &'o Node) {
        // These select, and give nothing to pods.
        for entry in
            node.entries().iter().filter(|entry| entry.key != "selector" && entry.key != "matchLabels")
        {
            if entry.value.text().is_some() {
                self.custom_pairs.insert(pair(entry));
            }
            self.note_pairs(&entry.value);
        }
        node.items().iter().for_each(|item| self.note_pairs(item));
    }

    fn pods_with<'s>(&'s self, labels: &'s [(&'s str, &'s str)]) -> impl Iterator<Item = &'o Node> {
        let with = |label| self.pods_by_label.get(label).map_or(&[][..], Vec::as_slice);
        let fewest = labels.iter().map(with).min_by_key(|pods| pods.len()).unwrap_or_default();
        let has_all = |pod: &&Node| {
            labels.iter().all(|(key, value)| pod.text_at(&["metadata", "labels", key]) == Some(value))
        };
        fewest.iter().copied().filter(has_all)
    }

    fn endpoints_of(&self, service: &Object) -> Option<&'o Object> {
        let mut named =
            service.identities().filter_map(|own| self.endpoints.get(own.name.as_str())).flatten();
        named.find(|endpoints| endpoints.namespace() == service.namespace()).copied()
    }
}

/// Whether a pod declares ports, and none that the Service sends to.
fn serves_other_ports(pod: &Node, service: &Object) -> bool {
    let containers = pod.get("spec").map_or(&[][..], |spec| items_at(spec, "containers"));
    let declared = Vec::from_iter(containers.iter().flat_map(|container| items_at(container, "ports")));
    let ports = service.root.get("spec").map_or(&[][..], |spec| items_at(spec, "ports"));
    let is_declared = |port: &Node| {
        let target = port.text_at(&["targetPort"]).or(port.text_at(&["port"]));
        declared
            .iter()
            .any(|own| own.text_at(&["containerPort"]) == target || own.text_at(&["name"]) == target)
    };
    !declared.is_empty() && !ports.is_empty() && !ports.iter().any(is_declared)
}

/// `objects` are those of a complete build.
pub fn check(objects: &[Arc<Object>]) -> Vec<Diagnostic> {
    let is_changed = |object: &&Arc<Object>| {
        !object.marks.selector_keys.is_empty()
            && object.doubt.is_none()
            && object.root.text_at(&["spec", "type"]) != Some("ExternalName")
    };
    let services = Vec::from_iter(objects.iter().filter(is_changed));
    let may_hide_pods =
        |object: &Arc<Object>| object.doubt.is_some() && !object.is_service() && !object.holds_only_data();
    if services.is_empty() || objects.iter().any(may_hide_pods) {
        return Vec::new();
    }
    let backends = Backends::new(objects);
    let check = |service: &Arc<Object>| {
        let name = match service.identity.namespace.as_str() {
            "" => service.identity.name.to_string(),
            namespace => format!("{namespace}/{}", service.identity.name),
        };
        Some(check_service(service, &backends)?.about(name))
    };
    services.into_iter().filter_map(check).collect()
}

fn check_service(service: &Object, backends: &Backends) -> Option<Diagnostic> {
    let selector = Vec::from_iter(tree::entries_at(&service.root, &["spec", "selector"]).iter().map(pair));
    let addition = |key: &str| service.marks.selector_keys.iter().find(|added| added.key == key);
    // The selector as it would be without the labels.
    let own = Vec::from_iter(selector.iter().filter_map(|&(key, value)| match addition(key) {
        Some(added) => Some((key, added.replaced.as_deref()?)),
        None => Some((key, value)),
    }));
    let added: Vec<((&str, &str), &SelectorKey)> =
        selector.iter().filter_map(|&label| Some((label, addition(label.0)?))).collect();
    let (name, name_span) = (quoted(&service.first_identity().name), service.first_identity().name_span);

    if own.is_empty() {
        let cause = added.first()?.1.cause;
        // Leaving the selector to the labels is common, and right where the build has the Service's pods.
        let has_pods = backends.pods_with(&selector).any(|pod| !serves_other_ports(pod, service));
        let (span, label) = match backends.endpoints_of(service) {
            Some(endpoints) => (endpoints.first_identity().name_span, "its endpoints are listed here"),
            None if has_pods || selector.iter().all(|label| backends.custom_pairs.contains(label)) => {
                return None;
            }
            None => (name_span, "no workload of the build serves it"),
        };
        let message = format!("these labels give a selector to the Service {name}, which has none");
        return Some(LABELS_ADD_SELECTOR.says(message, HELP).at(cause).beside(span, label));
    }

    if backends.pods_with(&selector).next().is_some() {
        return None;
    }
    let lost_pod = backends.pods_with(&own).next();
    let is_missed = |&(key, value): &(&str, &str)| match lost_pod {
        Some(pod) => pod.text_at(&["metadata", "labels", key]) != Some(value),
        None => {
            !backends.pods_by_label.contains_key(&(key, value))
                && !backends.custom_pairs.contains(&(key, value))
        }
    };
    let ((key, value), addition) = added.into_iter().find(|(label, _)| is_missed(label))?;
    let pods = if lost_pod.is_some() {
        "the pods that it selected do not get it"
    } else {
        "no workload of the build gets it"
    };
    let message = format!(
        "{} goes into the selector of the Service {name}, but {pods}",
        quoted(&format!("{key}: {value}"))
    );
    Some(LABELS_MISS_PODS.says(message, HELP).at(addition.cause).beside(name_span, "this Service"))
}
