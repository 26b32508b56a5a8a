//! Seeded specs with one gateway of any controller, whose routes have any keys. Many ask for what their controller cannot
//! do, or undo a key by an annotation or a patch.

use fastrand::Rng;
use serde_json::{Value, json};

use super::random::pick;

/// Each of the keys in one of so many cases.
fn some_of(random: &mut Rng, keys: Value, odds: usize) -> Value {
    let chosen = Vec::from_iter(keys.as_object().unwrap().iter().filter(|_| random.usize(..odds) == 0));
    chosen.into_iter().map(|(key, values)| (key.clone(), pick(random, values.clone()))).collect()
}

fn with(mut map: Value, more: Value) -> Value {
    map.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    map
}

fn ranges() -> Value {
    json!(["10.0.0.0/8", ["203.0.113.0/24", "2001:db8::/32"], "192.0.2.7/32"])
}

fn gateway(random: &mut Rng) -> Value {
    let (secret, certificate) =
        (json!([{}, {"secret": "edge"}, {"issuer": "ca"}]), json!([{}, {"certificate": "cert"}]));
    let (kind, tls) = match random.usize(..14) {
        0 | 1 => (json!({"ingress": "nginx"}), secret),
        2 | 3 => (json!({"ingress": "traefik"}), secret),
        4 | 5 => (json!({"ingress": "alb"}), certificate),
        6..=10 => {
            let classes = json!([
                "gce",
                "gce-internal",
                "azure-application-gateway",
                "tailscale",
                "cloudflare-tunnel",
                "cilium",
                "istio",
                "own"
            ]);
            (json!({"ingress": pick(random, classes)}), secret)
        }
        _ => {
            let controller = pick(random, json!(["envoy", "envoy", "traefik", "traefik", "istio", null]));
            (json!({"gateway": "infra/edge", "controller": controller}), json!([{}, {"listener": "https"}]))
        }
    };
    let gateway = with(kind, pick(random, tls));
    let gateway = with(
        gateway,
        some_of(random, json!({"reach": ["private", "private", "public"], "allow": ranges()}), 2),
    );
    with(gateway, some_of(random, json!({"plainHTTP": [true]}), 10))
}

/// An annotation or a patch that may undo a key.
fn undoing(random: &mut Rng) -> Value {
    let annotations = json!([
        {"nginx.ingress.kubernetes.io/allowlist-source-range": "0.0.0.0/0"},
        {"nginx.ingress.kubernetes.io/ssl-redirect": "false"},
        {"nginx.ingress.kubernetes.io/ssl-passthrough": "true"},
        {"traefik.ingress.kubernetes.io/router.tls": "false"},
        {"traefik.ingress.kubernetes.io/router.middlewares": "compress@file"},
        {"alb.ingress.kubernetes.io/scheme": "internet-facing"},
        {"alb.ingress.kubernetes.io/security-groups": "sg-1"},
        {"alb.ingress.kubernetes.io/listen-ports": "[{\"HTTP\": 80}]"},
        {"alb.ingress.kubernetes.io/group.name": "all"},
        {"appgw.ingress.kubernetes.io/use-private-ip": "false"},
        {"tailscale.com/funnel": "true"},
        {"kubernetes.io/ingress.allow-http": "true"},
    ]);
    let patches = json!([
        {"metadata": {"annotations": pick(random, annotations.clone())}},
        {"metadata": {"annotations": null}},
        {"metadata": {"labels": {"a": "b"}}},
        {"metadata": {"name": "other"}},
        {"spec": {"tls": null}},
    ]);
    if random.bool() {
        json!({"annotations": pick(random, annotations)})
    } else {
        json!({"patch": pick(random, patches)})
    }
}

fn route(random: &mut Rng, component: &str, index: usize) -> Value {
    let own = format!("{component}{index}.example.com");
    if random.usize(..10) == 0 {
        let streams = json!([
            {"host": own, "protocol": "passthrough"},
            {"protocol": "tcp"},
            {"protocol": "udp", "port": "dns"},
            {"host": own, "port": "grpc", "path": "/shop.v1.Cart/Add", "headers": {"A": "b"}},
            {"host": own, "port": "grpc"},
            {"host": own, "port": "https"},
        ]);
        return pick(random, streams);
    }
    let host = pick(random, json!([own, own, "www.example.com", [own, format!("*.{own}")], "*"]));
    let place =
        json!({"host": host, "path": format!("/{component}/v{index}.0"), "exact": random.usize(..6) == 0});
    let keys = json!({
        "headers": [{"X-Canary": "yes"}, {"a": "b c", "D": "1.10"}],
        "redirect": ["example.org", "https://example.org:8443/new", "http://example.org/"],
        "rewrite": ["/", "/v2"],
        "split": [{"web": 90, "api": 10}, {"api": 1}, {"web": 0, "api": 3}],
        "timeout": ["30s", "2h"],
        "cors": ["*", ["https://a.example", "http://*.b.example:8080"]],
    });
    let route = with(place, some_of(random, keys, 12));
    let route = with(route, some_of(random, json!({"allow": with_null(ranges())}), 4));
    if random.usize(..8) == 0 { with(route, undoing(random)) } else { route }
}

fn with_null(mut values: Value) -> Value {
    values.as_array_mut().unwrap().push(Value::Null);
    values
}

pub fn spec(random: &mut Rng) -> Value {
    // Most controllers refuse most keys, and would seldom give any output.
    let is_plain = random.usize(..3) == 0;
    let mut component = |name: &str| {
        let routes = if is_plain {
            let route = json!({"host": format!("{name}.example.com")});
            vec![if random.usize(..4) == 0 { with(route, undoing(random)) } else { route }]
        } else {
            Vec::from_iter((0..random.usize(1..3)).map(|index| route(random, name, index)))
        };
        json!({"ports": {"http": 80, "https": 443, "grpc": 9000, "dns": "53/udp"}, "tls": {"secret": name}, "route": routes})
    };
    let components = json!({"web": component("web"), "api": component("api")});
    json!({"namespace": "shop", "certificates": {"issuer": "ca"}, "gateways": {"edge": gateway(random)}, "components": components})
}
