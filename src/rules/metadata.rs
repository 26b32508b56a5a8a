//! A Service's name, selector and topology annotations. `kube/metadata.rs` has what holds for every kind.

use super::Review;
use crate::kube::metadata;
pub use crate::kube::metadata::{INVALID_ANNOTATION, INVALID_LABEL, INVALID_NAME};
use crate::kube::{Field, ServiceView, names, text};
use crate::text::quoted;

const TOPOLOGY_MODE: &str = "service.kubernetes.io/topology-mode";
const TOPOLOGY_HINTS: &str = "service.kubernetes.io/topology-aware-hints";

pub fn check(review: &mut Review) {
    let service = review.service;
    check_names(review);
    metadata::check(&service.metadata, false, &mut review.problems);
    metadata::check_labels(service.selector(), "selector", || Field::spec("selector"), &mut review.problems);
    check_topology(review);
}

pub fn check_creation(review: &mut Review) {
    let service = review.service;
    metadata::check_creation(&service.metadata, "Service", service.is_dump(), &mut review.problems);
}

fn check_names(review: &mut Review) {
    let service = review.service;
    let service_name = if review.cluster.version.allows_digit_first_names() {
        names::dns_label
    } else {
        names::letter_first_label
    };
    let mut check = |key: &str, shown: &str, verdict: names::Verdict| {
        let Err(reason) = verdict else { return };
        let help = match names::to_dns_label(shown) {
            label if label.len() > names::LABEL_LENGTH => {
                format!("shorten it by {}", label.len() - names::LABEL_LENGTH)
            }
            label if label != shown && service_name(&label).is_ok() => format!("write {}", quoted(&label)),
            _ => "start with a lower-case letter, and go on with those, digits and `-`".into(),
        };
        review.report(
            Field::metadata(key),
            INVALID_NAME.says(format!("the {key} {} {reason}", quoted(shown)), help),
        );
    };
    let prefix = text(&service.metadata.generate_name);
    if !prefix.is_empty() {
        // The server allows a final hyphen by putting one letter in place of the last two bytes.
        let masked = prefix
            .strip_suffix('-')
            .filter(|rest| !rest.is_empty())
            .map(|rest| format!("{}a", &rest[..rest.floor_char_boundary(rest.len() - 1)]));
        check("generateName", prefix, service_name(masked.as_deref().unwrap_or(prefix)));
    }
    if !service.namespace().is_empty() {
        check("namespace", service.namespace(), names::dns_label(service.namespace()));
    }
    match (service.name(), prefix) {
        ("", "") => review.report(
            Field::metadata("name"),
            INVALID_NAME.says("the Service has no name", "add `metadata.name`"),
        ),
        ("", _) => check(
            "name",
            prefix,
            service_name(&format!("{}xxxxx", &prefix[..prefix.floor_char_boundary(names::LABEL_LENGTH - 5)])),
        ),
        (name, _) => check("name", name, service_name(name)),
    }
}

fn check_topology(review: &mut Review) {
    let service = review.service;
    if service
        .annotation(TOPOLOGY_MODE)
        .zip(service.annotation(TOPOLOGY_HINTS))
        .is_some_and(|(mode, hints)| mode != hints)
    {
        let problem = INVALID_ANNOTATION
            .says("the two topology annotations differ", format!("remove `{TOPOLOGY_HINTS}`"));
        review.problems.push(
            problem
                .on(Field::annotation(TOPOLOGY_MODE))
                .beside(Field::annotation(TOPOLOGY_HINTS), "the deprecated one"),
        );
    }
}
