//! The Applications of an ApplicationSet.

use serde_json::json;

use super::FINALIZER;
use super::generators::Generating;
use super::template::{Syntax, merged};
use crate::deploy::app::{Gap, Pruning};
use crate::deploy::order::{Order, View};
use crate::kustomize::tree::{self, items_at, text_at};
use crate::text::yaml::{Entry, Node};

pub fn read(root: &Node, view: &View) -> Order {
    let spec = root.get("spec").unwrap_or(root);
    if let Some(patch) = spec.entry("templatePatch") {
        return Order::unseen(Gap::Generator(patch.key.clone()), patch.key_span);
    }
    let syntax = if tree::is_true(spec, "goTemplate") { Syntax::Go } else { Syntax::Flat };
    let policy = text_at(spec, &["syncPolicy", "applicationsSync"]);
    let when_unlisted = !matches!(policy, "create-only" | "create-update");
    let mut order = Order { pruning: Pruning { when_unlisted, when_deleted: true }, ..Order::default() };
    let Some(template) = spec.get("template") else { return order };
    for generator in items_at(spec, "generators") {
        let own = generator.entries().iter().find_map(|entry| entry.value.get("template"));
        let template = own.map_or(template.clone(), |own| merged(template, &without_blanks(own)));
        match (Generating { view, syntax }).sets(generator, 0) {
            Ok(sets) => {
                order.generated.extend(sets.iter().map(|set| application(syntax.fill(&template, set), root)))
            }
            Err(unseen) => order.unseen.push(unseen),
        }
    }
    order
}

/// A generator's template must write its required fields, and leaves them empty to keep those of the set.
fn without_blanks(node: &Node) -> Node {
    if !node.is_map() {
        return node.clone();
    }
    let kept =
        node.entries().iter().filter(|entry| entry.value.text() != Some("") && !entry.value.is_nothing());
    tree::map(node.span, kept.map(|entry| Entry { value: without_blanks(&entry.value), ..entry.clone() }))
}

fn application(filled: Node, set: &Node) -> Node {
    let preserves = set
        .at(&["spec", "syncPolicy"])
        .is_some_and(|policy| tree::is_true(policy, "preserveResourcesOnDeletion"));
    let defaults = json!({"metadata": {"finalizers": if preserves { vec![] } else { vec![FINALIZER] }}});
    let namespace = text_at(set, &["metadata", "namespace"]);
    let fixed = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"namespace": namespace}});
    let [defaults, fixed] = [defaults, fixed].map(|json| Node::from_json(&json, filled.span));
    merged(&merged(&defaults, &filled), &fixed)
}
