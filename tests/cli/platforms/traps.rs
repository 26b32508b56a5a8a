//! What each controller does with a Service that its author did not mean, and what `render` says of it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::*;

/// `traps.yaml` writes the long starts of keys as one word and `~`.
const STARTS: [(&str, &str); 12] = [
    ("aws~", "service.beta.kubernetes.io/aws-load-balancer-"),
    ("azure~", "service.beta.kubernetes.io/azure-"),
    ("do~", "service.beta.kubernetes.io/do-loadbalancer-"),
    ("gke~", "networking.gke.io/"),
    ("hetzner~", "load-balancer.hetzner.cloud/"),
    ("metallb~", "metallb.io/"),
    ("cilium~", "lbipam.cilium.io/"),
    ("datapath~", "service.cilium.io/"),
    ("vip~", "kube-vip.io/"),
    ("ts~", "tailscale.com/"),
    ("k3s~", "svccontroller.k3s.cattle.io/"),
    ("beta~", "service.beta.kubernetes.io/"),
];

fn merged(mut base: Value, patch: &Value) -> Value {
    json_patch::merge(&mut base, patch);
    base
}

fn manifest(name: &str, case: &Value) -> Value {
    let usual = json!({"type": "LoadBalancer", "selector": {"app": name}, "ports": [{"port": 443}]});
    let spec = if case["spec"].is_null() { usual } else { merged(usual, &case["spec"]) };
    json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name, "annotations": case["keys"]}, "spec": spec})
}

/// The input of a case on one platform, or as manifests if it has no component.
fn input(case: &Value, platform: &Value) -> String {
    if case["web"].is_null() {
        let twin = case.get("twin").map(|twin| manifest("twin", &merged(case.clone(), twin)));
        return list([manifest("web", case)].into_iter().chain(twin));
    }
    let web = merged(json!({"ports": 443, "expose": "public"}), &case["web"]);
    let mut spec = json!({"components": {"web": web}});
    if let Some(twin) = case.get("twin") {
        spec["components"]["twin"] = merged(web, twin);
    }
    if let Some(pools) = case.get("pools") {
        spec["cluster"] = json!({"pools": pools});
    }
    merged(spec, &json!({"platform": platform})).to_string()
}

/// How the outcome departs from what the case expects.
fn departures(case: &Value, input: &str) -> Vec<String> {
    let mut departures = Vec::new();
    let findings = pipe(&["check", "-", "-o", "json", "--ignore", "port-shared-by-protocols"], input).lines();
    let code = |found: &Value| {
        format!("{}{}", found["code"].as_str().unwrap(), if found["severity"] == "error" { "!" } else { "" })
    };
    let found: BTreeSet<String> = findings.iter().map(code).collect();
    if found != case["finds"].as_str().unwrap_or_default().split_whitespace().map(String::from).collect() {
        departures.push(format!("finds {found:?}"));
    }
    let helps: String =
        findings.iter().map(|found| format!("{}\n", found["help"].as_str().unwrap())).collect();
    if case["help"].as_str().is_some_and(|part| !helps.contains(part)) {
        departures.push(format!("helps with {helps}"));
    }
    for (expected, field) in [("writes", "annotations"), ("labels", "labels")] {
        let Some(writes) = case[expected].as_object() else { continue };
        let written = &services(input, &[])[0]["metadata"][field];
        if writes.iter().any(|(key, value)| written[key] != *value) {
            departures.push(format!("writes {written}"));
        }
    }
    if let Some(facts) = case["report"].as_object() {
        let row = &json_lines(&pipe(&["report", "-", "-o", "json"], input).ok())[0];
        if facts.iter().any(|(key, value)| row[key] != *value) {
            departures.push(format!("reports {row}"));
        }
    }
    departures
}

#[test]
fn each_trap_gets_exactly_its_findings() {
    assert_cases(include_str!("traps.yaml"));
}

#[test]
fn each_bare_metal_trap_gets_exactly_its_findings() {
    assert_cases(include_str!("bare-metal.yaml"));
}

fn assert_cases(text: &str) {
    let text = STARTS.iter().fold(text.to_owned(), |text, (short, long)| text.replace(short, long));
    let cases = documents(&text).remove(0);
    let mut failures = Vec::new();
    for (title, case) in cases.as_object().unwrap() {
        let platforms = case["platforms"].as_array().cloned().unwrap_or(vec![Value::Null]);
        for platform in &platforms {
            let departures = departures(case, &input(case, platform));
            failures
                .extend(departures.into_iter().map(|departure| format!("{title} ({platform}): {departure}")));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn each_recorded_fault_meets_its_expectations() {
    let folder = recorded("platform-faults");
    let mut failures = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let expectations: Vec<&str> =
            text.lines().filter_map(|line| line.strip_prefix("# expect: ")).collect();
        assert!(!expectations.is_empty(), "{path:?}");
        let checked = pipe(&["check", "-", "-o", "json"], &text);
        let row = || json_lines(&pipe(&["report", "-", "-o", "json"], &text).ok()).remove(0);
        for expectation in expectations {
            let is_met = match expectation.split(' ').collect::<Vec<_>>()[..] {
                ["error"] => checked.code == 1,
                ["warning"] => !checked.lines().is_empty(),
                ["clean"] => checked.code == 0 && checked.lines().is_empty(),
                ["annotation", pair] => {
                    let (key, value) = pair.split_once('=').unwrap();
                    services(&text, &[])[0]["metadata"]["annotations"][key] == value
                }
                ["reach", reach] => row()["reach"] == reach,
                ["not", "reach", reach] => row()["reach"] != reach,
                ["allowAll", value] => row()["allowAll"] == (value == "true"),
                _ => panic!("{path:?} expects `{expectation}`"),
            };
            if !is_met {
                failures.push(format!("{path:?}: {expectation}\n{}", checked.stdout));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
