//! One host, many components.

use serde_json::Value;

use crate::support::*;

fn spec(gateway: &str, more: &str) -> String {
    format!(
        "namespace: shop\ngateways: {{edge: {{{gateway}}}}}\ndefaults: {{ports: 80}}\ncomponents:
  api: {{route: [www.example.com/api, www.example.com/api/v2/users, api.example.com]}}
  site: {{route: www.example.com}}
  two: {{route: {{host: www.example.com, path: /api/v2, {more}}}}}"
    )
}

fn ingresses(spec: &str, arguments: &[&str]) -> Vec<Value> {
    services(spec, arguments).into_iter().filter(|object| object["kind"] == "Ingress").collect()
}

fn word(value: &Value) -> &str {
    value.as_str().unwrap_or("-")
}

#[test]
fn a_shared_host_gets_one_certificate() {
    let spec = spec("ingress: nginx, issuer: ca", "");
    let describe = |one: &Value| {
        let (metadata, tls) = (&one["metadata"], &one["spec"]["tls"][0]);
        [
            &metadata["name"],
            &tls["hosts"][0],
            &tls["secretName"],
            &metadata["annotations"]["cert-manager.io/cluster-issuer"],
        ]
        .map(word)
        .join(" ")
    };
    let all = ingresses(&spec, &[]);
    assert_eq!(
        Vec::from_iter(all.iter().map(describe)),
        [
            "api-edge www.example.com www.example.com-nginx-tls -",
            "api-edge-2 api.example.com api-edge-2-tls ca",
            "site-edge www.example.com www.example.com-nginx-tls ca",
            "two-edge www.example.com www.example.com-nginx-tls -",
        ]
    );
    assert_eq!(ingresses(&spec, &["--only", "two"]), all[3..]);
}

#[test]
fn a_shared_host_gets_one_alb_that_tries_the_longest_path_first() {
    let mut all = ingresses(&spec("ingress: alb, reach: public", ""), &[]);
    let annotation = |one: &Value, key| {
        word(&one["metadata"]["annotations"][format!("alb.ingress.kubernetes.io/{key}")]).to_owned()
    };
    all.sort_by_key(|one| annotation(one, "group.order").parse().unwrap_or(0));
    let describe = |one: &Value| {
        format!(
            "{} {}",
            annotation(one, "group.name"),
            word(&one["spec"]["rules"][0]["http"]["paths"][0]["path"])
        )
    };
    let shared = ["/api/v2/users", "/api/v2", "/api"].map(|path| format!("www.example.com-edge {path}"));
    assert_eq!(
        Vec::from_iter(all.iter().map(describe)),
        [&shared[..], &["- /".into(), "www.example.com-edge /".into()]].concat()
    );
}

#[test]
fn what_one_route_would_do_to_another_is_refused() {
    for (gateway, more, said) in [
        ("ingress: alb", "allow: 10.0.0.0/8", "`allow` would hold for the whole load balancer"),
        ("ingress: alb, allow: 10.0.0.0/8", "allow: null", "`allow` would hold for the whole load balancer"),
        ("ingress: gce", "", "can lead to only one"),
        ("ingress: tailscale", "", "a device for each Ingress"),
        ("ingress: nginx", "rewrite: /", "for every path that starts so"),
    ] {
        let stderr = pipe(&["-"], spec(gateway, more)).fails(1);
        assert!(stderr.contains(said), "{gateway}: {stderr}");
    }
    let team = |name: &str, more: &str| {
        format!(
            "namespace: {name}\ngateways: {{edge: {{ingress: alb, {more}}}}}\ncomponents: {{web: {{ports: 80, route: a.example/{name}}}}}\n"
        )
    };
    let both = |more: &str| pipe(&["-"], format!("{}---\n{}", team("a", more), team("b", more)));
    assert!(both("").fails(1).contains("would get two load balancers"));
    assert!(both("annotations: {alb.ingress.kubernetes.io/group.name: all}").ok().contains("group.order"));
}
