//! `trace` names the backend that the real Traefik picks, on seeded random routes and requests.

use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::random::pick;
use crate::support::{Scratch, case_count, items, list, pipe, seeded};
use crate::traffic::{BACKEND_ADDRESS, BACKENDS, PLATFORM, start_with};

const REQUESTS_PER_ROUND: usize = 40;
const HOSTS: [&str; 7] = [
    "a.example.com",
    "a.example.com",
    "shop.example.com",
    "shop.example.com",
    "x.a.example.com",
    "x.a.example.com",
    "other.test",
];
const PATHS: [&str; 9] = ["/", "/api", "/api/", "/apiary", "/api/v1", "/api/v1/cart", "/v1", "/v1/x", "/API"];

fn host(random: &mut Rng) -> Value {
    pick(random, json!(["a.example.com", "shop.example.com", "*.example.com", "*.a.example.com", null, null]))
}

fn path(random: &mut Rng) -> Value {
    pick(random, json!(["/", "/", "/api", "/api", "/api/", "/api/v1", "/api/v1/cart", "/v1"]))
}

fn backend(random: &mut Rng) -> &'static str {
    BACKENDS[random.usize(..BACKENDS.len())].0
}

fn some(random: &mut Rng, most: usize, item: impl Fn(&mut Rng) -> Value) -> Vec<Value> {
    (0..random.usize(1..=most)).map(|_| item(random)).collect()
}

/// With no nulls.
fn object(version: &str, kind: &str, name: &str, spec: Value) -> Value {
    fn without_nulls(value: Value) -> Value {
        match value {
            Value::Object(map) => map
                .into_iter()
                .filter(|(_, one)| !one.is_null())
                .map(|(key, one)| (key, without_nulls(one)))
                .collect(),
            Value::Array(all) => all.into_iter().filter(|one| !one.is_null()).map(without_nulls).collect(),
            scalar => scalar,
        }
    }
    let metadata = json!({"name": name, "namespace": "shop", "labels": {"random": "yes"}});
    without_nulls(json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}))
}

fn ingress(name: &str, mut spec: Value) -> Value {
    spec["ingressClassName"] = json!("traefik");
    object("networking.k8s.io/v1", "Ingress", name, spec)
}

fn service(name: &str) -> Value {
    json!({"service": {"name": name, "port": {"number": 80}}})
}

fn ingresses(random: &mut Rng) -> Vec<Value> {
    let entry = |random: &mut Rng| {
        let kind = pick(random, json!(["Prefix", "Prefix", "Exact", "ImplementationSpecific"]));
        json!({"path": path(random), "pathType": kind, "backend": service(backend(random))})
    };
    let rule = |random: &mut Rng| json!({"host": host(random), "http": {"paths": some(random, 2, entry)}});
    let one = |number| {
        let fallback = (random.usize(..5) == 0).then(|| service(backend(random)));
        let rules = (number > 0 || fallback.is_none()).then(|| some(random, 2, rule));
        let mut ingress = ingress(&format!("i{number}"), json!({"rules": rules, "defaultBackend": fallback}));
        if random.usize(..6) == 0 {
            let priority = random.usize(1..80).to_string();
            ingress["metadata"]["annotations"] =
                json!({"traefik.ingress.kubernetes.io/router.priority": priority});
        }
        ingress
    };
    (0..4).map(one).collect()
}

fn http_route(name: &str, spec: Value) -> Value {
    object("gateway.networking.k8s.io/v1", "HTTPRoute", name, spec)
}

fn http_routes(random: &mut Rng) -> Vec<Value> {
    let matched = |random: &mut Rng| {
        let path = match random.usize(..8) {
            0 => json!({"type": "RegularExpression", "value": "/v[0-9]"}),
            1 | 2 => json!({"type": "Exact", "value": path(random)}),
            _ => json!({"type": "PathPrefix", "value": path(random)}),
        };
        json!({
            "path": path,
            "method": pick(random, json!([null, null, null, "GET", "DELETE"])),
            "headers": pick(random, json!([null, null, [{"name": "Version", "value": "two"}]])),
            "queryParams": pick(random, json!([null, null, null, [{"name": "q", "value": "1"}]])),
        })
    };
    let rule = |random: &mut Rng| json!({"matches": some(random, 2, matched), "backendRefs": [{"name": backend(random), "port": 80}]});
    let one = |number| {
        let section = pick(random, json!([null, null, "web", "narrow", "absent"]));
        let parent = json!({"name": "edge", "namespace": "default", "sectionName": section});
        let mut hosts = some(random, 2, host);
        hosts.dedup();
        http_route(
            &format!("r{number}"),
            json!({"parentRefs": [parent], "hostnames": hosts, "rules": some(random, 3, rule)}),
        )
    };
    (0..4).map(one).collect()
}

/// A route that outranks all others on a host of its own. Once Traefik serves it, it has seen those before it.
fn marker(is_ingress: bool, host: &str) -> Value {
    if is_ingress {
        let paths = [json!({"path": "/mark", "pathType": "Exact", "backend": service("marker")})];
        let mut marker = ingress("marker", json!({"rules": [{"host": host, "http": {"paths": paths}}]}));
        marker["metadata"]["annotations"] = json!({"traefik.ingress.kubernetes.io/router.priority": "1000"});

        return marker;
    }
    let rule = json!({"matches": [{"path": {"type": "Exact", "value": "/mark"}}], "backendRefs": [{"name": "marker", "port": 80}]});
    http_route(
        "marker",
        json!({"parentRefs": [{"name": "edge", "namespace": "default"}], "hostnames": [host], "rules": [rule]}),
    )
}

#[test]
fn trace_names_the_backend_that_traefik_picks() {
    let Some((traefik, server)) = start_with(&[]) else { return };
    let narrow = "listeners: [{name: narrow, protocol: HTTP, port: 8000, hostname: '*.a.example.com', allowedRoutes: {namespaces: {from: All}}}, ";
    let platform = format!(
        "---{}",
        PLATFORM.replace("listeners: [", narrow).replace("{name: edge}", "{name: edge, namespace: default}")
    );
    let marker_server = std::net::TcpListener::bind((BACKEND_ADDRESS, 9000)).unwrap();
    std::thread::spawn(move || crate::traffic::serve(&marker_server, "marker"));
    let components = BACKENDS
        .iter()
        .chain(&[("marker", 9000)])
        .map(|(name, port)| (*name, json!({"ports": format!("80:{port}")})));
    let spec = json!({"namespace": "shop", "defaults": {"endpoints": BACKEND_ADDRESS}, "components": Value::from_iter(components)});
    let fixed = platform + &pipe(&["-"], spec.to_string()).ok();
    server.kubectl(&["apply", "-f", "-"], &fixed).ok();

    let (mut random, scratch) = (seeded(), Scratch::with(&[("fixed.yaml", &fixed)]));
    let (mut arrived, mut stopped, mut unknown, mut wrong) = (0, 0, 0, Vec::new());
    for round in 0..case_count(160).div_ceil(REQUESTS_PER_ROUND) {
        let is_ingress = round % 2 == 0;
        let mut routes = if is_ingress { ingresses(&mut random) } else { http_routes(&mut random) };
        scratch.write("routes.json", list(routes.clone()));
        let (last, mark) = (format!("{}.mark", round.max(1) - 1), format!("{round}.mark"));
        routes.push(marker(is_ingress, &mark));
        server
            .kubectl(&["delete", "-n", "shop", "ingresses,httproutes", "-l", "random", "--wait=false"], "")
            .ok();
        server.kubectl(&["create", "-f", "-"], &list(routes)).ok();
        let is_marked = |host: &str| traefik.ask(host, "/mark") == Ok(Some("marker".into()));
        let deadline = Instant::now() + Duration::from_secs(60);
        while !is_marked(&mark) || (round > 0 && is_marked(&last)) {
            assert!(Instant::now() < deadline, "Traefik did not take round {round}");
            std::thread::sleep(Duration::from_millis(100));
        }
        for _ in 0..REQUESTS_PER_ROUND {
            let (host, method) =
                (random.choice(HOSTS).unwrap(), random.choice(["GET", "GET", "DELETE"]).unwrap());
            let path =
                format!("{}{}", random.choice(PATHS).unwrap(), random.choice(["", "", "?q=1"]).unwrap());
            let version = random.choice(["one", "two"]).unwrap();
            let real = traefik.send(method, &path, &[("Host", host), ("Version", version)]).unwrap();
            let (url, header) = (format!("http://{host}:8000{path}"), format!("Version: {version}"));
            let lines = scratch.render(&["trace", &url, "-X", method, "-H", &header, "-ojson"]).lines();
            let line = lines.iter().find(|line| line["verdict"] != "stops").unwrap_or(&lines[0]);
            let named = items(&line["backends"])
                .first()
                .and_then(|one| one["service"].as_str()?.strip_prefix("shop/"));
            match line["verdict"].as_str().unwrap() {
                // Traefik breaks a tie by the names that it makes up for its routers.
                "unknown" if line["reason"].as_str().unwrap().contains("comes first") && real.is_some() => {
                    unknown += 1
                }
                "arrives" if named == real.as_deref() => arrived += 1,
                "stops" if real.is_none() => stopped += 1,
                _ => wrong.push(format!(
                    "{method} {url} {header}: {real:?}, and not {line}\n{}",
                    scratch.read("routes.json")
                )),
            }
        }
    }
    let counts =
        format!("{arrived} arrive, {stopped} stop, {unknown} are ties, and {} are wrong", wrong.len());
    eprintln!("{counts}");
    assert!(wrong.is_empty(), "{counts}\n{}", wrong[..wrong.len().min(8)].join("\n\n"));
    assert!(arrived > 5 * unknown && stopped > 0, "{counts}");
}
