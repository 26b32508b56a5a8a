//! A route keeps the path and the guards that some layer gives it, or there is no output.

use crate::support::*;

const WIDENS: &str = "route-override-widens";
const LOST: &str = "route-guard-lost";
const UNSET: &str = "route-setting-unset";
const NGINX: &str = "{ingress: nginx}";

/// What `prod` gives: the code that stops it, or else each host and path of its Ingresses. `LIST`, `LOGIN` and
/// `MIDDLEWARES` stand for annotation keys.
fn outcome(keys: &str) -> String {
    let spec = format!("{{values: {{unset: null}}, {keys}}}")
        .replace("LIST", "nginx.ingress.kubernetes.io/whitelist-source-range")
        .replace("LOGIN", "nginx.ingress.kubernetes.io/auth-url")
        .replace("MIDDLEWARES", "traefik.ingress.kubernetes.io/router.middlewares");
    let run = pipe(&["-", "-e", "prod"], spec);
    if let Some((_, rest)) = run.stderr.split_once("error[") {
        let code = rest.split_once(']').unwrap().0.to_owned();
        run.fails(1);
        return code;
    }
    let mut published = Vec::new();
    for object in documents(&run.ok()) {
        for rule in items(&object["spec"]["rules"]) {
            let paths = items(&rule["http"]["paths"]).iter().map(|path| path["path"].as_str().unwrap());
            published.extend(paths.map(|path| format!("{}{path}", rule["host"].as_str().unwrap())));
        }
    }
    published.join(" ")
}

fn route_over(lower: &str, upper: &str) -> String {
    outcome(&format!(
        "gateways: {{edge: {NGINX}}}, components: {{web: {{ports: 80, route: {lower}}}}}, \
         environments: {{prod: {{components: {{web: {{route: {upper}}}}}}}}}"
    ))
}

/// `web` has the keys `own`.
fn gateway_over(lower: &str, upper: &str, own: &str) -> String {
    outcome(&format!(
        "gateways: {{edge: {lower}}}, components: {{web: {{ports: 80, {own}}}}}, \
         environments: {{prod: {{gateways: {{edge: {upper}}}}}}}"
    ))
}

#[test]
fn an_override_keeps_the_path_or_says_that_it_does_not() {
    for (lower, upper, expected) in [
        ("a/hook", "{host: b}", "b/hook"),
        ("'{{ env }}.a/hook'", "{host: b}", "b/hook"),
        ("a/hook", "{path: /other}", "a/other"),
        ("a/hook", "{host: b, path: null}", "b/"),
        ("a/hook", "b/", "b/"),
        ("a/hook", "b/other", "b/other"),
        ("a/hook", "false", ""),
        ("a", "b", "b/"),
        ("a/hook", "b", WIDENS),
        ("a/hook", "[b]", WIDENS),
        ("[a/hook]", "{host: b}", WIDENS),
        ("[a/hook]", "[{host: b, path: null}]", "b/"),
        ("{host: a, path: /hook}", "b", WIDENS),
        ("{host: a, path: /hook, exact: true}", "b/hook", WIDENS),
        ("[a/hook, b]", "[c, d]", WIDENS),
        ("[a/hook, b]", "[a]", WIDENS),
        ("[a/hook, b]", "[d, c/hook]", "d/ c/hook"),
        ("[a/hook, b]", "c", "c/"),
        ("a/hook", "[b/hook, c]", "b/hook c/"),
        ("a/hook", "{host: b, path: '{{ values.unset }}'}", UNSET),
    ] {
        assert_eq!(route_over(lower, upper), expected, "{upper} over {lower}");
    }
}

#[test]
fn a_path_is_followed_through_defaults_gateways_and_extends() {
    let with = |default: &str, own: &str, environments: &str| {
        outcome(&format!(
            "gateways: {{edge: {NGINX}}}, defaults: {{route: {default}}}, components: {{web: {{ports: 80, {own}}}}}, \
             environments: {{{environments}}}"
        ))
    };
    let prod = "prod: {components: {web: {route: c}}}";
    assert_eq!(with("a/hook", "route: b", "prod: {}"), "b/");
    assert_eq!(with("a/hook", "route: b", prod), "c/");
    assert_eq!(with("a/hook", "", prod), WIDENS);
    assert_eq!(
        with("{host: a, path: /hook}", "route: b/", "prod: {components: {web: {route: {host: c}}}}"),
        "c/"
    );
    let extended = "base: {abstract: true, components: {web: {route: b}}}, prod: {extends: base, components: {web: {route: c}}}";
    assert_eq!(with("null", "route: a/hook", extended), WIDENS);

    let two_gateways = "gateways: {edge: {ingress: a}, office: {ingress: b}}, \
         components: {web: {ports: 80, route: [{host: a, path: /hook, via: edge}, {host: b, via: office}]}}, \
         environments: {prod: {components: {web: {route: [{host: c, via: VIA}]}}}}";
    assert_eq!(outcome(&two_gateways.replace("VIA", "edge")), WIDENS);
    assert_eq!(outcome(&two_gateways.replace("VIA", "office")), "c/");
}

#[test]
fn an_override_keeps_a_guard_or_removes_it_with_null() {
    let guarded = "{host: a, annotations: {LOGIN: x}}";
    for (lower, upper, expected) in [
        (guarded, "{host: b}", "b/"),
        (guarded, "b", WIDENS),
        (guarded, "[{host: b, annotations: {LIST: 10.0.0.0/8}}]", WIDENS),
        (guarded, "[{host: b, annotations: {LOGIN: y}}]", "b/"),
        (guarded, "[{host: b, annotations: {LOGIN: null}}]", "b/"),
        (guarded, "[{host: b, annotations: null}]", "b/"),
        (guarded, "{annotations: {LOGIN: '{{ values.unset }}'}}", UNSET),
        (guarded, "{annotations: '{{ values.unset }}'}", UNSET),
        (guarded, "{annotations: {LOGIN: '{{ values.unset or none }}'}}", "a/"),
        ("a", "{annotations: {LIST: }}", UNSET),
        ("a", "{annotations: {LIST: ''}}", UNSET),
        ("{host: a, annotations: {note: x}}", "b", "b/"),
    ] {
        assert_eq!(route_over(lower, upper), expected, "{upper} over {lower}");
    }
}

#[test]
fn a_gateway_that_changes_keeps_its_guards_or_removes_them_with_null() {
    let office = "{ingress: nginx, annotations: {LIST: 10.0.0.0/8}}";
    for (lower, upper, expected) in [
        (office, "{gateway: edge}", LOST),
        (office, "{ingress: traefik}", LOST),
        (office, "{ingress: traefik-internal}", LOST),
        (office, "{ingress: traefik, annotations: {MIDDLEWARES: redirect@file}}", LOST),
        (office, "{annotations: {LIST: '{{ values.unset }}'}}", UNSET),
        (office, "{gateway: edge, annotations: null}", ""),
        (office, "{gateway: edge, annotations: {LIST: null}}", ""),
        (office, "{ingress: traefik, annotations: {MIDDLEWARES: office@file}}", "a/"),
        (office, "{ingress: nginx-internal}", "a/"),
        (office, "{ingress: internal}", "a/"),
        ("{ingress: traefik, annotations: {MIDDLEWARES: sso@file}}", "{gateway: edge}", LOST),
        (
            "{ingress: alb, annotations: {alb.ingress.kubernetes.io/scheme: internal}}",
            "{ingress: nginx}",
            LOST,
        ),
        (
            "{ingress: alb, annotations: {alb.ingress.kubernetes.io/scheme: internet-facing}}",
            "{gateway: edge}",
            "",
        ),
        ("{ingress: nginx, annotations: {LIST: 0.0.0.0/0, note: x}}", "{gateway: edge}", ""),
    ] {
        assert_eq!(gateway_over(lower, upper, "route: a"), expected, "{upper} over {lower}");
    }
    assert_eq!(gateway_over(office, "{gateway: edge}", ""), "");
}

#[test]
fn a_gateway_that_changes_its_kind_keeps_its_tls_and_its_allow() {
    let (issued, listening) = ("{ingress: nginx, issuer: ca}", "{gateway: edge, listener: https}");
    let filtered = "{ingress: nginx, allow: 10.0.0.0/8}";
    for (lower, upper, expected) in [
        (issued, "{gateway: edge}", LOST),
        (issued, listening, ""),
        (issued, "{gateway: edge, plainHTTP: true}", ""),
        (issued, "{gateway: edge, issuer: null}", ""),
        ("{ingress: alb, certificate: arn}", "{gateway: edge}", LOST),
        (listening, NGINX, LOST),
        (listening, issued, "a/"),
        (listening, "{ingress: tailscale}", "a/"),
        (filtered, "{gateway: edge}", "platform-cannot"),
        (filtered, "{gateway: edge, controller: envoy}", ""),
        (filtered, "{allow: '{{ values.unset }}'}", UNSET),
        (NGINX, "{allow: }", "allow-empty"),
        (
            "{ingress: nginx, annotations: {LIST: 10.0.0.0/8}}",
            "{gateway: edge, controller: envoy, allow: 10.0.0.0/8}",
            "",
        ),
        (
            "{ingress: nginx, annotations: {LOGIN: x}}",
            "{gateway: edge, controller: envoy, allow: 10.0.0.0/8}",
            LOST,
        ),
    ] {
        assert_eq!(gateway_over(lower, upper, "route: a"), expected, "{upper} over {lower}");
    }
}

#[test]
fn a_route_keeps_its_allow_and_its_headers() {
    let filtered = "{host: a, allow: 10.0.0.0/8}";
    for (lower, upper, expected) in [
        (filtered, "{host: b}", "b/"),
        (filtered, "b", WIDENS),
        (filtered, "[{host: b, allow: null}]", "b/"),
        (filtered, "{allow: '{{ values.unset }}'}", UNSET),
        (filtered, "{allow: ['{{ values.unset }}']}", "allow-empty"),
        ("a", "[{host: a, allow: }]", "allow-empty"),
        ("{host: a, headers: {a: b}}", "b", WIDENS),
    ] {
        assert_eq!(route_over(lower, upper), expected, "{upper} over {lower}");
    }
    let two = "route: {host: a, headers: {a: b, token: '{{ values.unset }}'}}";
    assert_eq!(gateway_over("{gateway: edge}", "{}", two), UNSET);
    let balancer = |route| format!("expose: loadBalancer, allow: 10.0.0.0/8, route: {route}");
    for (gateway, route, expected) in [
        ("{}", filtered, "a/"),
        ("{allow: 10.0.0.0/8}", "a", "a/"),
        ("{}", "{host: a, allow: null}", "a/"),
        ("{}", &format!("[{filtered}, b]"), "allow-skips-route"),
    ] {
        assert_eq!(gateway_over(NGINX, gateway, &balancer(route)), expected, "{route}");
    }
}

#[test]
fn a_guard_where_nothing_reads_it_is_refused() {
    let on_route = "route: {host: a, annotations: {LOGIN: x}}";
    assert_eq!(gateway_over(NGINX, "{}", on_route), "a/");
    assert_eq!(gateway_over(NGINX, "{gateway: edge}", on_route), LOST);
    assert_eq!(gateway_over(NGINX, "{ingress: alb}", on_route), LOST);
    assert_eq!(gateway_over(NGINX, "{}", "route: a, annotations: {LOGIN: x}"), LOST);
    assert_eq!(gateway_over(NGINX, "{}", &format!("{on_route}, annotations: {{LOGIN: x}}")), "a/");
}
