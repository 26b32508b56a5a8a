//! A route's annotations are checked like a Service's.

use super::*;

#[test]
fn a_key_is_held_against_the_controller_that_serves_the_route() {
    const RANGE: &str = "203.0.113.0/24";
    for (class, annotations, expected) in [
        ("nginx", format!("{NGINX}/whitelist-source-range: '{RANGE}, 198.51.100.7'"), ""),
        ("nginx", format!("{NGINX}/whitelist-source-rang: {RANGE}"), "annotation-misspelt exposed"),
        ("edge", format!("{NGINX}/proxy-bodysize: 1m"), "annotation-misspelt advice"),
        ("nginx", format!("{NGINX}/secure-backends: 'true'"), "annotation-misspelt advice"),
        ("nginx", "ngnix.ingress.kubernetes.io/auth-url: https://a".into(), "annotation-misspelt exposed"),
        (
            "nginx",
            format!("ingress.kubernetes.io/whitelist-source-range: {RANGE}"),
            "annotation-misspelt exposed",
        ),
        ("nginx", format!("whitelist-source-range: {RANGE}"), "annotation-misspelt exposed"),
        ("nginx", format!("ingress.kubernetes.io/ssl-redirect: 'true', {NGINX}/ssl-redirect: 'true'"), ""),
        ("haproxy", format!("ingress.kubernetes.io/whitelist-source-range: {RANGE}"), ""),
        ("edge", format!("ingress.kubernetes.io/whitelist-source-range: {RANGE}"), ""),
        ("nginx", "kubernetes.io/ingress-class: nginx".into(), "annotation-misspelt advice"),
        ("nginx", "example.com/rewrite-target: a, cert-manager.io/issuer: b, canary: c".into(), ""),
        ("nginx", format!("{NGINX}/proxy-read-timeout: 30s"), "annotation-value advice"),
        ("nginx", format!("{NGINX}/proxy-read-timeout: '${{SECONDS}}'"), ""),
        ("nginx", format!("{NGINX}/allowlist-source-range: 203.0.113.0/33"), "annotation-value advice"),
        ("traefik", format!("{NGINX}/auth-url: https://a"), "route-filter-ignored exposed"),
        (
            "traefik",
            format!("{NGINX}/server-snippet: 'location /a {{ deny all; }}'"),
            "route-filter-ignored exposed",
        ),
        (
            "traefik",
            format!("{NGINX}/server-snippet: 'add_header X-Frame-Options DENY; auth_basic off;'"),
            "annotation-not-read advice",
        ),
        (
            "traefik",
            format!("{NGINX}/auth-url: https://a, {TRAEFIK}/router.middlewares: sso@file"),
            "annotation-not-read advice",
        ),
        ("traefik", format!("{TRAEFIK}/whitelist-source-range: {RANGE}"), "route-filter-ignored exposed"),
        (
            "traefik",
            format!("{NGINX}/proxy-body-size: 1m, {NGINX}/use-regex: 'true'"),
            "annotation-not-read advice",
        ),
        ("traefik", format!("{TRAEFIK}/router.entryPoints: web, {TRAEFIK}/router.tls.domains.0.main: a"), ""),
        ("traefik", format!("{TRAEFIK}/router.middleware: sso@file"), "annotation-misspelt exposed"),
        ("edge", format!("{NGINX}/auth-url: https://a, {ALB}/a-later-key: b"), ""),
    ] {
        assert_eq!(findings(&project(&of_class(class, &annotations, ""))), expected, "{class} {annotations}");
    }
    let route = http_route("name: edge").replacen(
        "}\nspec",
        &format!(", annotations: {{{NGINX}/auth-url: https://a}}}}\nspec"),
        1,
    );
    assert_eq!(findings(&project(&route)), "route-filter-ignored exposed");
}

#[test]
fn a_spec_hears_of_a_slip_once_and_without_check() {
    let spec = format!(
        "gateways: {{edge: {{ingress: nginx}}}}\ncomponents: {{web: {{ports: 80, route: {{host: a.example.com, annotations: {{{NGINX}/use-regx: 'true'}}}}}}}}\n"
    );
    let scratch = Scratch::with(&[("spec.yaml", &spec)]);
    assert!(scratch.render(&["spec.yaml"]).stderr.contains("annotation-misspelt"));
    assert_eq!(findings(&scratch), "annotation-misspelt advice");
}
