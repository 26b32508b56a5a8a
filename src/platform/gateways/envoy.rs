//! Envoy Gateway (envoyproxy/gateway).

mod writing;

use compact_str::format_compact;
use serde_json::{Value, json};

use super::filters::{Filter, Test};
use super::shown::merge;
use super::{Controller, Dialling, Shown, USUAL, View};
use crate::kube::kinds::{self, Manifest, Selector};
use crate::kube::workload::string_map;
use crate::text::placeholder::holds_placeholder;
use crate::text::yaml::Node;

const SERVICE: [&str; 4] = ["spec", "provider", "kubernetes", "envoyService"];
/// The keys of a SecurityPolicy that ask for a login.
pub const ENVOY_LOGINS: [&str; 5] = ["oidc", "basicAuth", "jwt", "apiKeyAuth", "extAuth"];

pub static ENVOY: Controller = Controller {
    name: "envoy",
    title: "Envoy Gateway",
    ids: &["gateway.envoyproxy.io/gatewayclass-controller"],
    gateway_classes: &["eg", "envoy", "envoy-gateway"],
    gateway_services,
    gateway_reach,
    filters,
    speaks: |_, _, _| Some(Dialling::PLAIN_BY_DEFAULT),
    writing: writing::WRITING,
    ..USUAL
};

/// A Gateway's own EnvoyProxy takes the place of its class's. Merged Gateways have only the class's.
fn proxy<'v>(view: &View<'v>) -> Result<Option<&'v Manifest>, ()> {
    let [own, of_class] = view.parameters(&kinds::ENVOY_PROXY)?;
    Ok(of_class.filter(|proxy| merges_gateways(proxy)).or(own).or(of_class))
}

fn merges_gateways(proxy: &Manifest) -> bool {
    proxy.root.text_at(&["spec", "mergeGateways"]) == Some("true")
}

fn gateway_services(view: &View) -> Vec<String> {
    let Ok(proxy) = proxy(view) else { return Vec::new() };
    let (namespace, name) = (view.object.namespace(), view.object.name());
    match proxy.and_then(|proxy| proxy.root.at(&SERVICE)?.text_at(&["name"])) {
        Some(own) => vec![own.into()],
        None if proxy.is_some_and(merges_gateways) => vec![format!("envoy-{}-*", view.class)],
        None if namespace.is_empty() => Vec::new(),
        // It has the Gateway's name where it runs in the Gateway's namespace.
        None => vec![format!("envoy-{namespace}-{name}-*"), name.into()],
    }
}

/// The Service gets the Gateway's annotations, then the EnvoyProxy's settings, then its patch.
fn gateway_reach(view: &View) -> Shown {
    let Ok(proxy) = proxy(view) else {
        let shown = Shown::of_gateway(view.object, json!({}));
        return if shown.opening.is_some() { Shown { filter: None, ..shown } } else { Shown::UNKNOWN };
    };
    let settings = proxy.and_then(|proxy| proxy.root.at(&SERVICE));
    let setting = |path: &[&str]| settings?.at(path);
    let mut own = json!({"metadata": {"annotations": string_map(setting(&["annotations"]))}});
    for key in ["type", "loadBalancerClass", "loadBalancerIP", "loadBalancerSourceRanges"] {
        setting(&[key])
            .into_iter()
            .for_each(|value| merge(&mut own, &json!({"spec": {key: value.to_json()}})));
    }
    match setting(&["patch", "value"]).map(Node::to_json) {
        Some(patch @ Value::Object(_)) => merge(&mut own, &patch),
        Some(_) => return Shown::UNKNOWN,
        None => {}
    }
    match proxy {
        Some(proxy) if merges_gateways(proxy) => Shown::of_balancer(&[own], proxy.name_span()),
        _ => Shown::of_gateway(view.object, own),
    }
}

/// The policies on `target`, each with the listener or rule that it is kept to.
fn policies<'v>(view: &View<'v>, target: &Manifest) -> Vec<(&'v Manifest, Option<&'v str>)> {
    let is_kind = |node: &&Node| node.text_at(&["kind"]) == Some(target.kind.name);
    let mut found = Vec::new();
    for policy in view.nearby.policies(&kinds::SECURITY_POLICY, target.namespace(), target.name()) {
        let named =
            policy.targets().filter(is_kind).filter(|one| one.text_at(&["name"]) == Some(target.name()));
        found.extend(named.map(|one| (policy, one.text_at(&["sectionName"]))));
        let selects = |selector: &Node| {
            let labels = string_map(target.root.at(&["metadata", "labels"]));
            Selector::read(&crate::text::yaml::Entry::new("", selector.clone())).matches(&labels)
        };
        if policy.each("spec.targetSelectors").into_iter().filter(is_kind).any(selects) {
            found.push((policy, None));
        }
    }
    found
}

/// The narrowest SecurityPolicy takes the place of all others, even if it only sets CORS.
fn filters(view: &View, filters: &mut Vec<Filter>) {
    if view.object.kind.groups != kinds::HTTP_ROUTE.groups {
        return;
    }
    let own = policies(view, view.object);
    let mut of_gateway = view.gateway.map(|gateway| policies(view, gateway)).unwrap_or_default();
    of_gateway
        .retain(|(_, section)| view.listener.is_empty() || section.is_none_or(|name| name == view.listener));
    if !view.listener.is_empty() && of_gateway.iter().any(|(_, section)| section.is_some()) {
        of_gateway.retain(|(_, section)| section.is_some());
        of_gateway.iter_mut().for_each(|(_, section)| *section = None);
    }
    let replaces = |(policy, section): &(&Manifest, Option<&str>)| {
        section.is_none() && policy.each("spec.mergeType").is_empty()
    };
    if own.iter().any(replaces) {
        of_gateway.clear();
    }
    // The oldest of several wins, and one for a rule or a listener covers only some requests.
    let is_sure = own.len() + of_gateway.len() == 1;
    for (is_of_gateway, policies) in [(false, own), (true, of_gateway)] {
        for (policy, section) in policies {
            let Some(spec) = policy.root.get("spec") else { continue };
            let mut tests = tests_of(spec);
            let covers_all = is_sure && section.is_none();
            if !covers_all && !tests.is_empty() {
                tests = vec![Test::Unseen(format_compact!("{tests:?}"))];
            }
            filters.extend(
                tests.into_iter().map(|test| Filter { is_of_gateway, ..Filter::new(policy.title(), test) }),
            );
        }
    }
}

fn tests_of(spec: &Node) -> Vec<Test> {
    let is_optional = |key: &str| key == "jwt" && spec.text_at(&["jwt", "optional"]) == Some("true");
    let logins = ENVOY_LOGINS.into_iter().filter(|key| !is_optional(key)).filter_map(|key| spec.get(key));
    let mut tests = Vec::from_iter(logins.map(|login| Test::Login(format_compact!("{}", login.to_json()))));
    let Some(authorization) = spec.get("authorization") else { return tests };
    let rules = kinds::each(authorization, "rules");
    let is_plain = |rule: &&Node| {
        rule.get("operation").is_none()
            && rule
                .get("principal")
                .is_some_and(|who| matches!(who.entries(), [only] if only.key == "clientCIDRs"))
    };
    let allows = |rule: &&Node| rule.text_at(&["action"]) == Some("Allow");
    let sources = |kind, rules: &[&Node]| {
        Test::of_sources(
            kind,
            rules.iter().flat_map(|rule| kinds::each(rule, "principal.clientCIDRs")).filter_map(Node::text),
        )
    };
    // The first rule that fits decides, so the lists say it all only if those that deny come first.
    let (denying, allowing) = rules.split_at(rules.iter().position(allows).unwrap_or(rules.len()));
    if !rules.iter().all(is_plain) || !allowing.iter().all(allows) || holds_placeholder(authorization) {
        tests.push(Test::Unseen(format_compact!("{}", authorization.to_json())));
        return tests;
    }
    tests.push(sources(Test::Deny, denying));
    if authorization.text_at(&["defaultAction"]) != Some("Allow") {
        tests.push(if allowing.is_empty() {
            Test::Allow(Vec::new())
        } else {
            sources(Test::Allow, allowing)
        });
    }
    tests.retain(|test| *test != Test::Open);
    tests
}
