//! For any spec and any controller, each stated protection is in the graph of the output, or the run fails.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::*;

fn one_or_many(value: &Value) -> Vec<&Value> {
    if value.is_array() { items(value).iter().collect() } else { vec![value] }
}

/// What the cluster's owner provides: the Gateway, and its class, which names the controller.
fn platform(gateway: &Value) -> String {
    let controller = match gateway["controller"].as_str() {
        Some("envoy") => "gateway.envoyproxy.io/gatewayclass-controller",
        Some("traefik") => "traefik.io/gateway-controller",
        _ => "example.com/other",
    };
    let listener = |name: &str, port: u16| {
        let tls = if name == "https" { json!({"certificateRefs": [{"name": "edge"}]}) } else { Value::Null };
        json!({"name": name, "port": port, "protocol": name.to_uppercase(), "tls": tls, "allowedRoutes": {"namespaces": {"from": "All"}}})
    };
    let object = |kind: &str, metadata: Value, spec: Value| {
        format!(
            "---\n{}\n",
            json!({"apiVersion": "gateway.networking.k8s.io/v1", "kind": kind, "metadata": metadata, "spec": spec})
        )
    };
    let listeners = [listener("http", 80), listener("https", 443)];
    object("GatewayClass", json!({"name": "own"}), json!({"controllerName": controller}))
        + &object(
            "Gateway",
            json!({"name": "edge", "namespace": "infra"}),
            json!({"gatewayClassName": "own", "listeners": listeners}),
        )
}

/// The item of some `route` that a line of the report comes from.
fn stated<'s>(spec: &'s Value, line: &Value) -> &'s Value {
    let mut routes =
        spec["components"].as_object().unwrap().values().flat_map(|component| items(&component["route"]));
    let path = line["path"].as_str().unwrap_or("/").replace("[.]", ".");
    let is_it = |route: &&Value| match route["path"].as_str().filter(|_| route.get("port").is_none()) {
        Some(own) => path.starts_with(own),
        None => route["host"] == line["host"] && !path.contains("/v"),
    };
    routes.find(is_it).unwrap_or_else(|| panic!("{line} is not in {spec}"))
}

#[test]
fn each_stated_protection_is_in_the_graph_of_the_output_or_the_run_fails() {
    let (mut random, mut seen) = (seeded(), BTreeMap::<String, usize>::new());
    let mut missing = Vec::new();
    for _ in 0..case_count(500) {
        let spec = random_route_keys::spec(&mut random);
        let (run, gateway) = (pipe(&["-"], spec.to_string()), &spec["gateways"]["edge"]);
        if run.code != 0 {
            run.fails(1);
            continue;
        }
        let controller = gateway["ingress"].as_str().or(gateway["controller"].as_str()).unwrap_or("own");
        let lines = pipe(&["report", "-", "-o", "json"], platform(gateway) + &run.stdout).lines();
        let has_tls =
            ["issuer", "secret", "certificate", "listener"].iter().any(|key| gateway.get(key).is_some());
        // Requests reach a canary of ingress-nginx through the Ingress that it joins, which has its own line.
        let is_canary = |line: &&Value| line["object"].as_str().unwrap().ends_with("-canary");
        for line in lines.iter().flat_map(|line| items(&line["routes"])).filter(|line| !is_canary(line)) {
            let mut require = |what: &str, holds: bool| {
                missing.extend((!holds).then(|| format!("{what} is not in {line}\n{spec}")));
                *seen.entry(format!("{what} on {controller}")).or_default() += 1;
            };
            if ["TCPRoute", "UDPRoute"].iter().any(|kind| line.to_string().contains(kind)) {
                assert!(gateway.get("allow").is_none(), "{spec}");
                continue;
            }
            let allow = stated(&spec, line).get("allow").unwrap_or(&gateway["allow"]);
            if !allow.is_null() {
                require("allow", one_or_many(&line["sourceRanges"]) == one_or_many(allow));
            }
            // Nothing can be written for a class of an unknown controller, so `plainHTTP` is refused there.
            if has_tls && gateway.get("plainHTTP").is_none() && gateway["ingress"] != "own" {
                require("TLS", line["tls"] == true);
            }
            if gateway["reach"] == "private" {
                let is_written =
                    ["alb", "gce-internal", "azure-application-gateway", "tailscale"].contains(&controller);
                require(
                    "reach",
                    if is_written { line["reach"] == "private" } else { line["reach"] != "public" },
                );
            }
        }
    }
    assert!(missing.is_empty(), "{}", missing.join("\n\n"));
    // Cloudflare Tunnel refuses each of the three.
    let mut wanted = vec![("TLS", "gce")];
    for controller in ["nginx", "traefik", "alb", "envoy"] {
        wanted.extend(["allow", "TLS", "reach"].map(|what| (what, controller)));
    }
    for controller in ["gce-internal", "azure-application-gateway", "tailscale", "cilium", "istio"] {
        wanted.extend(["TLS", "reach"].map(|what| (what, controller)));
    }
    for (what, controller) in wanted {
        assert!(
            seen.contains_key(&format!("{what} on {controller}")),
            "no case had {what} on {controller}: {seen:?}"
        );
    }
    println!("{seen:?}");
}
