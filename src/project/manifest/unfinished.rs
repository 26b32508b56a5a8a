//! Tells what another tool has yet to finish from what is broken.

use super::SkipReason;
use crate::kube::FieldProblem;
use crate::text::placeholder::{is_placeholder, length_before_logic};
use crate::text::yaml::{self, Dialect, Node};
use crate::text::{Diagnostic, Source};

/// The documents of a template that parse when it is cut at its first line of logic.
pub fn before_template_logic(source: &Source) -> Vec<Node> {
    let length = length_before_logic(&source.text);
    let documents = yaml::parse(&source.first_bytes(length), Dialect::Kubectl).into_iter();
    let sound = documents.filter(|document| !document.diagnostics.iter().any(Diagnostic::is_error));
    sound.filter_map(|document| document.root).filter(|root| skip_reason(root).is_none()).collect()
}

fn any_node(node: &Node, test: &impl Fn(&Node) -> bool) -> bool {
    test(node)
        || node
            .entries()
            .iter()
            .map(|entry| &entry.value)
            .chain(node.items())
            .any(|child| any_node(child, test))
}

/// Why an object that parses still cannot be judged.
pub fn skip_reason(root: &Node) -> Option<SkipReason> {
    let is_open = |path: &[&str]| root.text_at(path).is_some_and(is_placeholder);
    // Nearly every rule depends on these.
    let deciding: [&[&str]; 5] = [
        &["spec"],
        &["metadata"],
        &["spec", "type"],
        &["spec", "clusterIP"],
        &["spec", "externalTrafficPolicy"],
    ];
    let is_directive = |key: &str| {
        key == "$patch"
            || key == "$retainKeys"
            || key.starts_with("$setElementOrder/")
            || key.starts_with("$deleteFromPrimitiveList/")
    };
    if root.get("sops").is_some_and(Node::is_map) {
        Some(SkipReason::Encrypted)
    } else if any_node(root, &|node| node.entries().iter().any(|entry| is_directive(&entry.key))) {
        Some(SkipReason::Patch)
    } else {
        deciding.into_iter().any(is_open).then_some(SkipReason::Template)
    }
}

/// Whether filling in a placeholder could make the problem go away.
pub fn hangs_on_placeholder(found: &FieldProblem, root: &Node) -> bool {
    // A warning may rest on any other field: a TLS port on the ports, say, or a datastore on the scheme.
    let rests_on_others = !found.problem.is_error() && !found.field.on_key;
    let has_any = |path: &[&str]| {
        root.at(path).is_some_and(|node| any_node(node, &|node| node.text().is_some_and(is_placeholder)))
    };
    found.field.is_on_placeholder(root)
        || found.other.as_ref().is_some_and(|(other, _)| other.is_on_placeholder(root))
        || (rests_on_others
            && (has_any(&["spec"]) || root.at(&["metadata", "annotations"]).is_some_and(has_open_setting)))
}

fn has_open_setting(annotations: &Node) -> bool {
    annotations.entries().iter().any(|entry| {
        entry.value.text().is_some_and(is_placeholder)
            && crate::platform::annotations::lookup(&entry.key)
                .is_some_and(|known| known.rows[0].kind != crate::platform::annotations::Kind::Text)
    })
}
