//! What the API server asks of the metadata of any object: labels, annotation keys, finalizers and owners.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};

use super::{ANNOTATION_BYTES, Field, FieldProblem, StringMap, list, names, text};
use crate::text::{declare_rules, quoted};

declare_rules! {
    /// A name or namespace is not a DNS label.
    ///
    /// Use at most 63 lower-case letters, digits and `-`, with no `-` at either end. Before Kubernetes 1.36, a
    /// Service's name must also start with a letter. The name of another kind may have dots, and 253 characters.
    /// `render` never shortens a name for you.
    pub INVALID_NAME = Error("invalid-name");

    /// A label or selector entry is malformed.
    ///
    /// A value has at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end, or is
    /// empty. A key is such a word, with an optional lower-case `domain/` before it. Free text belongs in an
    /// annotation.
    pub INVALID_LABEL = Error("invalid-label");

    /// The API server refuses the annotations.
    ///
    /// A key has at most 63 letters, digits, `-`, `_` and `.`, with an optional `domain/` before it. All keys
    /// and values together must stay within 256 KiB. If both `topology-mode` and `topology-aware-hints` are
    /// set, they must have the same value.
    pub INVALID_ANNOTATION = Error("invalid-annotation");

    /// A finalizer is malformed.
    ///
    /// It needs a `domain/` before its name, unless it is one of Kubernetes' own. `orphan` and
    /// `foregroundDeletion` exclude each other.
    INVALID_FINALIZER = Error("invalid-finalizer");

    /// An owner reference is incomplete or not allowed.
    ///
    /// Each item of `ownerReferences` needs `apiVersion`, `kind`, `name` and `uid`. At most one may have
    /// `controller: true`, and an Event cannot be an owner.
    INVALID_OWNER = Error("invalid-owner");

    /// An owner reference is listed twice.
    ///
    /// The API server drops the repeat and warns. Remove it.
    OWNER_REPEATED = Advice("owner-repeated");

    /// A manifest has metadata that only a live object can have.
    ///
    /// The API server refuses to create an object with a `resourceVersion` or a negative `generation`. Remove
    /// the field. An object that still has its `uid` or `creationTimestamp` is taken for the output of
    /// `kubectl get`, and is not reported.
    STORED_METADATA = Error("stored-metadata");
}

/// All but the name and the namespace, whose rules depend on the kind. `is_custom` is for a custom resource.
pub fn check(metadata: &ObjectMeta, is_custom: bool, problems: &mut Vec<FieldProblem>) {
    if let Some(labels) = &metadata.labels {
        check_labels(labels, "label", || Field::metadata("labels"), problems);
    }
    if let Some(annotations) = &metadata.annotations {
        check_annotations(annotations, problems);
    }
    check_finalizers(list(&metadata.finalizers), is_custom, problems);
    check_owners(list(&metadata.owner_references), problems);
}

/// What only a new object may not have.
pub fn check_creation(metadata: &ObjectMeta, kind: &str, is_dump: bool, problems: &mut Vec<FieldProblem>) {
    let has_version = text(&metadata.resource_version).parse::<u64>().is_ok_and(|version| version != 0);
    let stored = [
        ("resourceVersion", has_version && !is_dump),
        ("generation", metadata.generation.is_some_and(|number| number < 0)),
    ];
    for (key, _) in stored.into_iter().filter(|&(_, is_refused)| is_refused) {
        problems.push(
            STORED_METADATA
                .says(format!("a new {kind} cannot have this `{key}`"), format!("remove `{key}`"))
                .on(Field::metadata(key)),
        );
    }
}

pub fn check_labels(
    labels: &StringMap,
    noun: &str,
    field: impl Fn() -> Field,
    problems: &mut Vec<FieldProblem>,
) {
    for (key, value) in labels {
        if let Err(reason) = names::qualified_name(key) {
            let problem = INVALID_LABEL.says(
                format!("the {noun} key {} {reason}", quoted(key)),
                "write a key such as `team` or `example.com/team`",
            );
            problems.push(problem.on(field().within(key).key()));
        }
        if let Err(reason) = names::label_value(value) {
            let help = match names::to_dns_label(value) {
                label if label.len() > names::LABEL_LENGTH => {
                    "shorten it, or move it to an annotation".into()
                }
                label => format!("write {}, or move it to an annotation", quoted(&label)),
            };
            problems.push(
                INVALID_LABEL
                    .says(format!("the {noun} value {} {reason}", quoted(value)), help)
                    .on(field().within(key)),
            );
        }
    }
}

fn check_annotations(annotations: &StringMap, problems: &mut Vec<FieldProblem>) {
    for key in annotations.keys() {
        if let Err(reason) =
            names::qualified_name(key).or_else(|_| names::qualified_name(&key.to_lowercase()))
        {
            let problem = INVALID_ANNOTATION.says(
                format!("the annotation key {} {reason}", quoted(key)),
                "write a key such as `note` or `example.com/note`",
            );
            problems.push(problem.on(Field::metadata("annotations").within(key).key()));
        }
    }
    let size = |(key, value): (&String, &String)| key.len() + value.len();
    let total: usize = annotations.iter().map(size).sum();
    if total > ANNOTATION_BYTES
        && let Some((largest, _)) = annotations.iter().max_by_key(|&entry| size(entry))
    {
        let message = format!("the annotations hold {total} bytes, and the limit is {ANNOTATION_BYTES}");
        problems.push(
            INVALID_ANNOTATION.says(message, "move the data to a ConfigMap").on(Field::metadata(
                "annotations",
            )
            .within(largest)
            .key()),
        );
    }
}

fn check_finalizers(finalizers: &[String], is_custom: bool, problems: &mut Vec<FieldProblem>) {
    const OWN: [&str; 3] = ["kubernetes", "orphan", "foregroundDeletion"];
    const HELP: &str = "write a finalizer such as `example.com/cleanup`";
    for (index, name) in finalizers.iter().enumerate() {
        if let Err(reason) = names::qualified_name(name) {
            problems.push(
                INVALID_FINALIZER
                    .says(format!("the finalizer {} {reason}", quoted(name)), HELP)
                    .on(Field::metadata("finalizers").item(index)),
            );
        } else if !is_custom && !name.contains('/') && !OWN.contains(&name.as_str()) {
            problems.push(
                INVALID_FINALIZER
                    .says(format!("the finalizer {} has no domain", quoted(name)), HELP)
                    .on(Field::metadata("finalizers").index(index)),
            );
        }
    }
    if OWN[1..].iter().all(|own| finalizers.iter().any(|name| name == own)) {
        problems.push(
            INVALID_FINALIZER
                .says("`orphan` and `foregroundDeletion` exclude each other", "remove one of them")
                .on(Field::metadata("finalizers")),
        );
    }
}

fn check_owners(owners: &[OwnerReference], problems: &mut Vec<FieldProblem>) {
    let mut seen = foldhash::HashSet::default();
    let mut controller = None;
    for (index, owner) in owners.iter().enumerate() {
        let field = || Field::metadata("ownerReferences").item(index);
        let OwnerReference { api_version, kind, name, uid, controller: is_controller, block_owner_deletion } =
            owner;
        if !seen.insert((api_version, kind, name, uid, is_controller, block_owner_deletion)) {
            problems.push(
                OWNER_REPEATED
                    .says(format!("the owner {} is listed twice", quoted(name)), "remove this entry")
                    .on(field()),
            );
            continue;
        }
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let version = if version.contains('/') { "" } else { version };
        for (key, _) in [("apiVersion", version), ("kind", kind), ("name", name), ("uid", uid)]
            .into_iter()
            .filter(|(_, value)| value.is_empty())
        {
            problems.push(
                INVALID_OWNER
                    .says(
                        format!("the owner reference has no usable `{key}`"),
                        format!("copy `{key}` from the owner object"),
                    )
                    .on(field().child(key)),
            );
        }
        if (group, version, kind.as_str()) == ("", "v1", "Event") {
            problems.push(
                INVALID_OWNER
                    .says("an Event cannot own anything", "remove this reference")
                    .on(field().within("kind")),
            );
        }
        if *is_controller == Some(true)
            && let Some(first) = controller.replace(index)
        {
            let problem = INVALID_OWNER
                .says("two owners are marked as the controller", "keep `controller: true` on one");
            problems.push(
                problem
                    .on(field().within("controller"))
                    .beside(Field::metadata("ownerReferences").item(first), "the first"),
            );
        }
    }
}
