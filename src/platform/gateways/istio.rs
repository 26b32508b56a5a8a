//! Istio (istio/istio), with the Gateway API, its own Gateway, or an Ingress.

mod writing;

use compact_str::format_compact;
use serde_json::json;

use super::filters::{Filter, Test};
use super::{Controller, Encryption, Shown, USUAL, View};
use crate::kube::ServiceView;
use crate::kube::kinds::{self, Manifest};
use crate::kube::workload::string_map;
use crate::text::yaml::Node;

/// Its policies apply in every namespace.
const ROOT_NAMESPACE: &str = "istio-system";

pub static ISTIO: Controller = Controller {
    name: "istio",
    title: "Istio",
    ids: &["istio.io/ingress-controller", "istio.io/gateway-controller", "istio.io/mesh-controller"],
    ingress_classes: &["istio"],
    gateway_classes: &["istio", "istio-waypoint"],
    services: &["istio-ingressgateway", "istio-ingress"],
    gateway_services: |view| {
        let name = view.value("gateway.istio.io/", "name-override");
        vec![name.map_or_else(|| format!("{}-{}", view.object.name(), view.class), Into::into)]
    },
    gateway_reach,
    encryption: |_, is_listed| if is_listed { Encryption::Optional } else { Encryption::None },
    filters,
    writing: writing::WRITING,
    ..USUAL
};

/// The Service gets the Gateway's own annotations if `infrastructure` has none.
fn gateway_reach(view: &View) -> Shown {
    let gateway = view.object;
    let own = gateway
        .root
        .at(&["metadata", "annotations"])
        .filter(|_| gateway.root.at(&["spec", "infrastructure", "annotations"]).is_none());
    let usual = if view.class.contains("waypoint") { "ClusterIP" } else { "LoadBalancer" };
    let service = json!({
        "metadata": {"annotations": string_map(own)},
        "spec": {
            "type": view.value("networking.istio.io/", "service-type").unwrap_or(usual),
            },
    });
    let shown = Shown::of_gateway(gateway, service);
    // A ConfigMap of parameters can patch the Service.
    let is_patched = gateway.root.at(&["spec", "infrastructure", "parametersRef"]).is_some();
    if is_patched && shown.opening.is_none() { Shown::UNKNOWN } else { shown }
}

/// The AuthorizationPolicies on the gateway's pods.
fn policies<'v>(view: &View<'v>) -> Vec<&'v Manifest> {
    let Some(gateway) = view.gateway else { return Vec::new() };
    let mut labels = string_map(gateway.root.at(&["spec", "selector"]));
    labels.extend(view.front.iter().flat_map(|service| service.selector().clone()));
    let mut namespaces = Vec::from_iter(view.front.iter().map(|service| service.namespace()));
    if gateway.is(&kinds::GATEWAY) {
        labels.insert("gateway.networking.k8s.io/gateway-name".into(), gateway.name().into());
        namespaces.push(gateway.namespace());
    }
    namespaces.push(ROOT_NAMESPACE);
    let applies = |policy: &&Manifest| {
        let mut targets = policy.targets().peekable();
        match targets.peek() {
            Some(_) => targets.any(|one| {
                one.text_at(&["kind"]) == Some("Gateway") && one.text_at(&["name"]) == Some(gateway.name())
            }),
            None => string_map(policy.root.at(&["spec", "selector", "matchLabels"]))
                .iter()
                .all(|(key, value)| labels.get(key) == Some(value)),
        }
    };
    let all = namespaces
        .into_iter()
        .flat_map(|namespace| view.nearby.policies(&kinds::AUTHORIZATION_POLICY, namespace, gateway.name()));
    let mut found = Vec::from_iter(all.filter(applies));
    found.sort_by_key(|policy| (policy.namespace(), policy.name()));
    found.dedup_by_key(|policy| (policy.namespace(), policy.name()));
    found
}

/// The addresses in a policy's rules, if they say nothing else.
fn sources(policy: &Manifest) -> Option<Vec<&str>> {
    let mut all = Vec::new();
    for rule in policy.each("spec.rules") {
        let [from] = rule.entries() else { return None };
        for source in Some(from).filter(|from| from.key == "from")?.value.items() {
            let [blocks] = source.get("source")?.entries() else { return None };
            let blocks =
                Some(blocks).filter(|blocks| matches!(&*blocks.key, "ipBlocks" | "remoteIpBlocks"))?;
            all.extend(blocks.value.items().iter().filter_map(Node::text));
        }
    }
    Some(all)
}

/// A request must pass each policy that denies, and one of those that allow.
fn filters(view: &View, filters: &mut Vec<Filter>) {
    let whole = |policy: &Manifest| {
        format_compact!("{}", policy.root.get("spec").map(Node::to_json).unwrap_or_default())
    };
    let mut allowing = Vec::new();
    for policy in policies(view) {
        let test = match policy.root.text_at(&["spec", "action"]) {
            None | Some("ALLOW") => {
                allowing.push(policy);
                continue;
            }
            Some("AUDIT") => continue,
            Some("DENY") if let Some(list) = sources(policy) => Test::of_sources(Test::Deny, list),
            Some(_) => Test::Unseen(whole(policy)),
        };
        filters.push(Filter::new(policy.title(), test).on_gateway());
    }
    let Some(first) = allowing.first() else { return };
    let test = match allowing
        .iter()
        .map(|policy| sources(policy))
        .collect::<Option<Vec<_>>>()
        .map(|lists| lists.concat())
    {
        _ if allowing
            .iter()
            .flat_map(|policy| policy.each("spec.rules"))
            .any(|rule| rule.entries().is_empty()) =>
        {
            Test::Open
        }
        Some(list) if list.is_empty() => Test::Allow(Vec::new()),
        Some(list) => Test::of_sources(Test::Allow, list),
        None => Test::Unseen(allowing.iter().map(|policy| whole(policy)).collect()),
    };
    filters.push(Filter::new(first.title(), test).on_gateway());
}
