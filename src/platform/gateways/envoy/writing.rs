//! How routes are written for Envoy Gateway.

use serde_json::json;

use crate::platform::gateways::writing::{RoutePlan, STANDARD, Writing, ranges};

pub const WRITING: Writing = Writing { gateway, ..STANDARD };

fn gateway(plan: &mut RoutePlan) {
    if !plan.object.speaks.protocol.has_requests() {
        return;
    }
    let Some(allow) = plan.allow() else { return };
    let (kind, name) = (plan.object.kind_name(), plan.object.name.value.as_str());
    let rule = json!({"action": "Allow", "principal": {"clientCIDRs": ranges(allow)}});
    let spec = json!({
        "targetRefs": [{"group": "gateway.networking.k8s.io", "kind": kind, "name": name}],
        "authorization": {"defaultAction": "Deny", "rules": [rule]},
    });
    plan.beside("gateway.envoyproxy.io/v1alpha1", "SecurityPolicy", plan.named(allow.by, "allow"), spec);
}
