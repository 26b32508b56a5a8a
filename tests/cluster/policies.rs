//! Network policies: the verdicts of `trace` against those of `nca`, a second engine, and those of a spec on a server.

use std::process::Command;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::server::Server;
use crate::support::random::pick;
use crate::support::*;

/// The namespace of each workload, and the number of its named port, which `nca` carries over from case to case.
const WORKLOADS: [(&str, i32); 3] = [("one", 8080), ("one", 8081), ("two", 8080)];
/// The Service's port, and its protocol. The first leads to a named port, and the second to 9090.
const PORTS: [(i32, &str); 2] = [(80, "TCP"), (81, "UDP")];
/// Each case is a cluster of its own, so one call of `trace` answers for a whole batch.
const BATCH: usize = 40;

fn selector(random: &mut Rng, keys: [&str; 2], values: [&str; 2]) -> Value {
    let (key, value) = (*random.choice(&keys).unwrap(), *random.choice(&values).unwrap());
    let expression = |operator: &str, values: &[&str]| json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]});
    match random.u8(..10) {
        0..=2 => json!({}),
        3..=5 => json!({"matchLabels": {key: value}}),
        6 => json!({"matchLabels": {keys[0]: value, keys[1]: values[0]}}),
        7 => expression("In", &values),
        8 => expression("NotIn", &[value]),
        _ => {
            json!({"matchExpressions": [{"key": key, "operator": pick(random, json!(["Exists", "DoesNotExist"]))}]})
        }
    }
}

fn labels(random: &mut Rng, keys: [&str; 2]) -> Value {
    let value = |key: &str| {
        Some((key.to_owned(), pick(random, json!(["a", "a", "b", null]))))
            .filter(|(_, value)| !value.is_null())
    };
    Value::Object(keys.into_iter().filter_map(value).collect())
}

fn rule(random: &mut Rng, peers_key: &str) -> Value {
    let peer = |random: &mut Rng| {
        let pods = selector(random, ["tier", "role"], ["a", "b"]);
        let namespaces = match random.u8(..3) {
            0 => json!({"matchLabels": {"kubernetes.io/metadata.name": pick(random, json!(["one", "two"]))}}),
            _ => selector(random, ["team", "zone"], ["a", "b"]),
        };
        match random.u8(..7) {
            0 | 1 => json!({"podSelector": pods}),
            2 | 3 => json!({"namespaceSelector": namespaces}),
            // `nca` looks for pods by a key alone only in the policy's own namespace, unlike Kubernetes.
            4 | 5 if !pods.to_string().contains("Exist") => {
                json!({"namespaceSelector": namespaces, "podSelector": pods})
            }
            4 | 5 => json!({"namespaceSelector": namespaces, "podSelector": {}}),
            _ => json!({"ipBlock": {"cidr": "8.8.8.0/24"}}),
        }
    };
    let ports = json!([
        {"port": 80}, {"port": 8080}, {"port": 8081}, {"port": "main"}, {"port": "main", "protocol": "UDP"},
        {"port": 9090}, {"port": 9090, "protocol": "UDP"}, {"port": 8000, "endPort": 8080}, {"protocol": "UDP"}, {"protocol": "TCP"},
    ]);
    let mut rule = json!({});
    if random.u8(..5) > 0 {
        rule[peers_key] = (0..random.usize(1..3)).map(|_| peer(random)).collect();
    }
    if random.bool() {
        rule["ports"] = (0..random.usize(1..3)).map(|_| pick(random, ports.clone())).collect();
    }
    rule
}

fn case(random: &mut Rng) -> Vec<Value> {
    let mut objects = Vec::new();
    for name in ["one", "two"] {
        let metadata = json!({"name": name, "labels": labels(random, ["team", "zone"])});
        objects.push(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
    }
    for (index, (namespace, number)) in WORKLOADS.iter().enumerate() {
        let (name, mut labels) = (format!("w{index}"), labels(random, ["tier", "role"]));
        labels["app"] = json!(name);
        let (metadata, own) = (json!({"name": name, "namespace": namespace}), json!({"app": name}));
        let ports =
            json!([{"name": "main", "containerPort": number}, {"containerPort": 9090, "protocol": "UDP"}]);
        let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "a", "image": "a", "ports": ports}]}});
        let spec = json!({"selector": {"matchLabels": own}, "template": pod});
        objects
            .push(json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}));
        let ports = json!([{"name": "a", "port": 80, "targetPort": "main"}, {"name": "b", "port": 81, "targetPort": 9090, "protocol": "UDP"}]);
        objects.push(json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"selector": own, "ports": ports}}));
    }
    for index in 0..random.usize(1..5) {
        let mut spec = json!({"podSelector": selector(random, ["tier", "role"], ["a", "b"])});
        let types = pick(random, json!([["Ingress"], ["Ingress"], ["Egress"], ["Ingress", "Egress"], null]));
        spec["ingress"] = (0..random.usize(..3)).map(|_| rule(random, "from")).collect();
        // `nca` takes an empty `egress` for a type, unlike the API server. And `trace` needs DNS.
        if !types.is_null() || random.bool() {
            let dns = json!({"ports": [{"port": 53, "protocol": "UDP"}]});
            spec["egress"] = (0..random.usize(..3)).map(|_| rule(random, "to")).chain([dns]).collect();
        }
        if !types.is_null() {
            // `nca` refuses rules of a type that is not listed.
            spec.as_object_mut()
                .unwrap()
                .retain(|key, _| key == "podSelector" || types.to_string().to_lowercase().contains(key));
            spec["policyTypes"] = types;
        }
        let metadata =
            json!({"name": format!("p{index}"), "namespace": pick(random, json!(["one", "one", "two"]))});
        objects.push(json!({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": metadata, "spec": spec}));
    }
    objects
}

/// Reads lines such as `a/w0[Deployment] => a/w1[Deployment] : {protocols:TCP,dst_ports:10-20,8081}`.
fn allows(map: &str, pair: &str, protocol: &str, number: i32) -> bool {
    map.lines().filter_map(|line| line.strip_prefix(pair)).any(|rest| {
        let rest = rest.trim_matches(['{', '}']);
        let (protocols, ports) = rest.split_once("dst_ports:").unwrap_or((rest, "1-65535"));
        let holds = |range: &str| {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            (first.parse().unwrap()..=last.parse().unwrap()).contains(&number)
        };
        let has_protocol = protocols.contains(protocol) != protocols.contains("all but");
        (has_protocol || !protocols.contains("protocols")) && ports.split(',').any(holds)
    })
}

#[test]
fn verdicts_equal_those_of_nca() {
    let Some(nca) = tool("bin/nca") else { return };
    let (mut random, mut counts) = (seeded(), [0, 0]);
    for _ in 0..case_count(2 * BATCH).div_ceil(BATCH) {
        let (scratch, cases) = (Scratch::new(), Vec::from_iter((0..BATCH).map(|_| case(&mut random))));
        let (mut configs, mut queries) = (Vec::new(), Vec::new());
        for (index, case) in cases.iter().enumerate() {
            let (name, file) = (format!("c{index}"), format!("cases/c{index}/all.yaml"));
            scratch.write(&file, String::from_iter(case.iter().map(|object| format!("---\n{object}\n"))));
            scratch.write(&format!("cases/{name}/kustomization.yaml"), "resources: [all.yaml]");
            let output = json!({"outputFormat": "txt_no_fw_rules", "outputPath": format!("{name}.txt")});
            queries.push(json!({"name": name, "connectivityMap": [name], "outputConfiguration": output}));
            configs.push(json!({"name": name, "resourceList": [file]}));
        }
        scratch.write("scheme.yaml", json!({"networkConfigList": configs, "queries": queries}).to_string());
        run(Command::new(&nca).args(["--scheme", "scheme.yaml"]).current_dir(scratch.path("")), b"").ok();
        let pairs = (0..WORKLOADS.len()).flat_map(|from| (0..WORKLOADS.len()).map(move |to| (from, to)));
        for ((from, to), (port, protocol)) in
            pairs.filter(|(from, to)| from != to).flat_map(|pair| PORTS.map(|port| (pair, port)))
        {
            let [client, callee] = [from, to].map(|index| format!("{}/w{index}", WORKLOADS[index].0));
            let address = format!("w{to}.{}:{port}/{}", WORKLOADS[to].0, protocol.to_lowercase());
            let traces = scratch.render(&["trace", &address, "cases", "--client", &client, "-o", "json"]);
            assert_eq!(traces.lines().len(), BATCH, "{traces:?}");
            for line in traces.lines() {
                let file = line["hops"][0]["file"].as_str().unwrap();
                let index: usize =
                    file.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().unwrap();
                let number = if protocol == "TCP" { WORKLOADS[to].1 } else { 9090 };
                let (map, pair) = (
                    scratch.read(&format!("c{index}.txt")),
                    format!("{client}[Deployment] => {callee}[Deployment] : "),
                );
                let is_allowed = allows(&map, &pair, protocol, number);
                let expected = if is_allowed { "arrives" } else { "stops" };
                assert_eq!(
                    line["verdict"],
                    expected,
                    "{client} to {address}\n{line}\n{map}\n{}",
                    scratch.read(file)
                );
                counts[usize::from(is_allowed)] += 1;
            }
        }
    }
    println!("{} blocked and {} allowed, as nca says", counts[0], counts[1]);
    assert!(counts.iter().all(|count| 5 * count > counts[0] + counts[1]), "{counts:?}");
}

/// Every form of peer and port, and every policy that a spec can give.
const SPEC: &str = "
namespace: default
platform: gke
gateways:
  edge: {ingress: nginx, issuer: ca, pods: [default/proxy, 10.0.0.0/16]}
network: {default: deny, scrapers: ['*/prometheus', monitoring/*]}
components:
  web: {ports: 80:http, route: example.com, from: []}
  api:
    ports: {http: 80:8080, admin: {port: 8081, from: '*/*'}}
    from: [web, 'billing/app=worker,tier=1', 192.0.2.1, 2001:db8::/32]
    scrape: {port: 9090}
  dns: {ports: {udp: 53/udp, sctp: 9/sctp}, from: 0.0.0.0/0}
  members: {expose: headless}
  brokers: {ports: 9092, perPod: {count: 2}, from: api}
  open: {ports: 443, expose: public, allow: 8.8.8.0/24, preserveClientIP: true}
";

#[test]
fn the_server_takes_the_policies_of_a_spec_and_a_second_apply_changes_nothing() {
    let Some(server) = Server::start() else { return };
    let stream = pipe(&["-"], SPEC).ok();
    for outcome in ["created", "unchanged"] {
        let applied = server.kubectl(&["apply", "--warnings-as-errors", "-f", "-"], &stream).ok();
        let policies =
            applied.lines().filter(|line| line.starts_with("networkpolicy") && line.ends_with(outcome));
        assert_eq!(policies.count(), 10, "{applied}");
    }
}
