//! What the keys of a route do to real requests through Traefik, as Ingresses and as routes of the Gateway API, and what
//! `render trace` says of each.

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{Scratch, items};
use crate::traffic::{BACKEND_ADDRESS, CRD_PROVIDER, PLATFORM, start_with};

/// An Ingress can neither match headers nor split, so those are the Gateway API's alone.
const SPEC: &str = r#"
namespace: shop
defaults: {endpoints: 192.0.2.10}
components:
  site:
    ports: 80:9001
    route:
      - {host: example.com, via: edge}
      - {host: www.example.com, via: edge, redirect: "http://example.com"}
      - {host: old.example.com, via: edge, redirect: "https://example.com/new"}
      - {host: login.example.com, via: secure}
  api:
    ports: 80:9002
    route:
      - {host: example.com, via: edge, path: /api, rewrite: /, cors: "https://app.example.com"}
      - {host: example.com, via: edge, path: /v1, rewrite: /v2}
      - {host: example.com, via: edge, path: /up, exact: true}
  docs:
    ports: 80:9003
    route: {host: "*", via: edge, path: /docs}
  admin:
    ports: 80:9004
    route: {host: example.com, via: edge, path: /admin, allow: 192.0.2.0/24}
environments:
  ingress:
    gateways:
      edge: {ingress: traefik}
      secure: {ingress: traefik, secret: edge}
  gateway:
    gateways:
      edge: {gateway: shop/edge, controller: traefik, listener: web}
      secure: {gateway: shop/edge, controller: traefik, listener: secure}
    components:
      canary:
        ports: 80:9005
        route:
          - {host: example.com, via: edge, headers: {X-Canary: always}}
          - {host: split.example.com, via: edge, split: {site: 90, canary: 10}}
"#;

const SECURE_LISTENER: &str =
    "listeners: [{name: secure, protocol: HTTPS, port: 8443, tls: {certificateRefs: [{name: edge}]}}, ";

/// A URL, a header, and the answer: a backend and the path that it gets, a status, or where a redirect leads.
type Request = (&'static str, &'static str, &'static str);

const OF_BOTH: [Request; 17] = [
    ("http://example.com:8000/", "", "site /"),
    ("http://www.example.com:8000/a?b=c", "", "301 http://example.com/a?b=c"),
    ("http://old.example.com:8000/a", "", "301 https://example.com/new"),
    ("http://example.com:8000/api", "", "api /"),
    ("http://example.com:8000/api/cart?a=b", "", "api /cart?a=b"),
    ("http://example.com:8000/apiary", "", "site /apiary"),
    ("http://example.com:8000/v1", "", "api /v2"),
    ("http://example.com:8000/v1/cart", "", "api /v2/cart"),
    ("http://example.com:8000/up", "", "api /up"),
    ("http://example.com:8000/up/a", "", "site /up/a"),
    ("http://other.example:8000/docs", "", "docs /docs"),
    ("http://other.example:8000/docsy", "", "404"),
    ("http://example.com:8000/admin", "", "403"),
    ("http://example.com:8000/admin/users", "", "403"),
    ("http://example.com:8000/administrator", "", "site /administrator"),
    ("https://login.example.com:8443/", "", "site /"),
    ("http://login.example.com:8000/", "", "404"),
];

/// The component `canary` has the backend named `metrics`.
const OF_GATEWAY: [Request; 2] = [
    ("http://example.com:8000/", "X-Canary: always", "metrics /"),
    ("http://example.com:8000/", "X-Canary: never", "site /"),
];

/// The status, the body, and the headers `Location`, `Path` and `Access-Control-Allow-Origin`.
fn curl(scratch: &Scratch, url: &str, options: &str) -> Vec<String> {
    let fields = "|%{http_code}|%header{location}|%header{path}|%header{access-control-allow-origin}";
    let command = format!(
        "curl -sk -m 5 --noproxy '*' --connect-to ::127.0.0.1: -w '{fields}' {options} '{url}' || true"
    );
    scratch.shell(&command).ok().split('|').map(str::to_owned).collect()
}

fn answer(scratch: &Scratch, url: &str, options: &str) -> String {
    match &curl(scratch, url, options)[..] {
        [name, status, _, path, _] if status == "200" => format!("{name} {path}"),
        [_, status, location, ..] => format!("{status} {location}").trim_end().into(),
        other => format!("{other:?}"),
    }
}

fn trace(scratch: &Scratch, url: &str, header: &str) -> Value {
    let mut arguments = vec!["trace", url, "applied.yaml", "-ojson"];
    arguments.extend(["-H", header].into_iter().filter(|_| !header.is_empty()));
    let lines = scratch.render(&arguments).lines();
    lines.iter().find(|line| line["verdict"] != "stops").unwrap_or(&lines[0]).clone()
}

/// Whether a line of `trace` says that the request gets this answer. It does not know the client's address.
fn predicts(line: &Value, answer: &str) -> bool {
    let backend = line["backends"][0]["service"].as_str().unwrap_or_default().replace("canary", "metrics");
    match (answer.split_once(' ').unwrap_or((answer, "")), line["verdict"].as_str().unwrap()) {
        (("301", location), "redirected") => line["location"] == location,
        (("404", _), "stops") => true,
        (("403", _), "unknown") => {
            backend == "shop/admin" && line["reason"].as_str().unwrap().contains("admin-edge-allow")
        }
        ((name, _), "arrives") => backend == format!("shop/{name}"),
        _ => false,
    }
}

#[test]
fn requests_are_redirected_rewritten_split_and_filtered_as_the_spec_says() {
    let Some((traefik, server)) = start_with(&[CRD_PROVIDER, "--entryPoints.secure.address=127.0.0.1:8443"])
    else {
        return;
    };
    let platform = PLATFORM
        .replace("listeners: [", SECURE_LISTENER)
        .replace("{name: edge}\n", "{name: edge, namespace: shop}\n");
    let scratch = Scratch::with(&[("spec.yaml", SPEC)]);
    let kubectl = |arguments: &str| {
        scratch.shell(&format!("KUBECONFIG='{}' HOME=\"$PWD\" kubectl {arguments}", server.kubeconfig())).ok()
    };
    let request = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=login.example.com";
    scratch.shell(&format!("openssl req {request} -keyout key.pem -out cert.pem")).ok();
    kubectl("create secret tls edge -n shop --key key.pem --cert cert.pem");
    kubectl("delete gateway edge");

    for (environment, own) in [("ingress", &[][..]), ("gateway", &OF_GATEWAY)] {
        let stream = scratch.render(&["spec.yaml", "-e", environment]).ok();
        scratch.write("applied.yaml", format!("---{platform}{stream}"));
        kubectl("delete -n shop ingresses,middlewares --all");
        kubectl("apply -f applied.yaml");
        let requests = [&OF_BOTH, own].concat();
        let is_wrong = |(url, header, wanted): &Request| {
            let given = answer(&scratch, url, &format!("-H '{header}'"));
            (given != *wanted).then(|| format!("{url} {header}: {given}"))
        };
        // Traefik takes a moment to see a change.
        let deadline = Instant::now() + Duration::from_secs(60);
        while let wrong @ [_, ..] = &Vec::from_iter(requests.iter().filter_map(is_wrong))[..] {
            assert!(Instant::now() < deadline, "{environment}: {wrong:#?}\n{}", traefik.log());
            std::thread::sleep(Duration::from_millis(300));
        }
        let inside = format!("--interface {BACKEND_ADDRESS}");
        assert_eq!(answer(&scratch, "http://example.com:8000/admin", &inside), "admin /admin");
        for (origin, allowed) in
            [("https://app.example.com", "https://app.example.com"), ("https://other.example", "")]
        {
            assert_eq!(
                curl(&scratch, "http://example.com:8000/api", &format!("-H 'Origin: {origin}'"))[4],
                allowed
            );
        }
        let traces =
            requests.iter().map(|&(url, header, answer)| (url, answer, trace(&scratch, url, header)));
        let missed = traces.filter(|(_, answer, line)| !predicts(line, answer));
        let missed =
            Vec::from_iter(missed.map(|(url, answer, line)| format!("{url}: {answer}, and not {line}")));
        assert!(missed.is_empty(), "{environment}:\n{}", missed.join("\n"));
    }
    let answers = Vec::from_iter((0..100).map(|_| traefik.ask("split.example.com", "/").unwrap().unwrap()));
    assert_eq!(["site", "metrics"].map(|name| answers.iter().filter(|one| *one == name).count()), [90, 10]);
    let line = trace(&scratch, "http://split.example.com:8000/", "");
    let shares = Vec::from_iter(
        items(&line["backends"]).iter().map(|one| (one["service"].as_str(), one["weight"].as_f64())),
    );
    assert_eq!(shares, [(Some("shop/site"), Some(90.0)), (Some("shop/canary"), Some(10.0))]);
}
