//! The objects of a route: its own, with its patch, and those beside it.

use super::owner::{Head, Owner};
use super::patch;
use super::writer::{Nodes, Writer};
use crate::ir::{GatewayKind, RouteObject};
use crate::text::yaml::Node;

pub(super) fn write(out: &mut impl Writer, owner: &Owner, object: &RouteObject) {
    match &object.handling().patch {
        None => write_unpatched(out, owner, object),
        Some(written) => out.tree(patch::apply(&unpatched(owner, object), written)),
    }
    for beside in &object.lowered().beside {
        let mut head = Head::new(beside.api_version, beside.kind, &beside.name.value, beside.name.span);
        head.labels = Head::of_route("", object).labels;
        let start = Nodes::one(|nodes| owner.object(nodes, head, |_| {}));
        let rest = Node::from_json(&serde_json::json!({"spec": beside.spec}), beside.name.span);
        out.tree(patch::merged(Some(&start), &rest));
    }
}

fn write_unpatched(out: &mut impl Writer, owner: &Owner, object: &RouteObject) {
    match &object.gateway.kind {
        GatewayKind::Ingress { class, .. } => super::ingress::write(out, owner, object, class),
        GatewayKind::Gateway { namespace, name, listener } => {
            super::gateway_route::write(out, owner, object, namespace.as_deref(), name, listener.as_ref());
        }
    }
}

pub(super) fn unpatched(owner: &Owner, object: &RouteObject) -> Node {
    Nodes::one(|nodes| write_unpatched(nodes, owner, object))
}
