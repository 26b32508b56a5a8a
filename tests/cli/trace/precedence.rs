//! Each kind of route has its own order. `tests/cluster/trace.rs` holds Traefik's against the real one.

use super::{backends, expect};

fn object(version: &str, kind: &str, metadata: &str, spec: &str) -> String {
    format!(
        "---\n{{apiVersion: {version}, kind: {kind}, metadata: {{name: {metadata}}}, spec: {{{spec}}}}}\n"
    )
}

/// Each rule is `HOST TYPE PATH SERVICE`.
fn ingress(metadata: &str, class: &str, more: &str, rules: &[&str]) -> String {
    let rule = |rule: &&str| {
        let [host, kind, path, service] = Vec::from_iter(rule.split(' '))[..] else { panic!("{rule}") };
        format!(
            "{{host: '{host}', http: {{paths: [{{path: '{path}', pathType: {kind}, backend: {{service: {{name: {service}, port: {{number: 80}}}}}}}}]}}}}"
        )
    };
    let rules = Vec::from_iter(rules.iter().map(rule)).join(", ");
    object(
        "networking.k8s.io/v1",
        "Ingress",
        metadata,
        &format!("ingressClassName: {class}, rules: [{rules}], {more}"),
    )
}

fn with_backends(objects: &[String]) -> String {
    backends("a b c d") + &objects.concat()
}

#[test]
fn an_ingress_is_read_as_its_controller_reads_it() {
    let rules =
        ["x.test Prefix /api a", "x.test Exact /api b", "x.test Prefix /api/v2 c", "*.test Prefix / d"];
    let of_class = |class| with_backends(&[ingress("one", class, "", &rules)]);
    expect(
        &of_class("nginx"),
        "http://x.test/api => arrives b
         http://x.test/api/v1 => arrives a
         http://x.test/api/v2/x => arrives c
         http://x.test/apiary => stops
         http://y.test/api => arrives d
         http://z.y.test/ => stops",
    );
    expect(&of_class("traefik"), "http://x.test/api => arrives a\nhttp://x.test/apiary => arrives a");
    let strict = "# --providers.kubernetesIngress.strictPrefixMatching\n";
    expect(&(of_class("traefik") + strict), "http://x.test/apiary => unknown");
    expect(
        &of_class("edge"),
        "http://x.test/api => unknown the rule…controller\nhttp://x.test/api/v2 => arrives c",
    );
    let class = object("networking.k8s.io/v1", "IngressClass", "edge", "controller: k8s.io/ingress-nginx");
    expect(&(of_class("edge") + &class), "http://x.test/api => arrives b");
    expect(
        &with_backends(&[ingress(
            "one",
            "alb",
            "",
            &["*.test ImplementationSpecific /a/* a", "x.test Prefix / b"],
        )]),
        "http://x.test/a/b => arrives a\nhttp://x.test/a => arrives b",
    );
}

#[test]
fn an_alb_tries_the_ingresses_of_a_group_in_their_order() {
    let member = |name: &str, group: &str, order: i32, rule: &str| {
        let key = "alb.ingress.kubernetes.io/group";
        ingress(
            &format!("{name}, annotations: {{{key}.name: {group}, {key}.order: '{order}'}}"),
            "alb",
            "",
            &[rule],
        )
    };
    for (group, order, expected) in
        [("shop", -1, "arrives b"), ("shop", 1, "arrives a"), ("other", -1, "unknown")]
    {
        let members = [
            member("one", "shop", 0, "x.test Prefix / a"),
            member("two", group, order, "x.test Prefix /api b"),
        ];
        expect(&with_backends(&members), &format!("http://x.test/api/x => {expected}"));
    }
}

#[test]
fn nginx_has_default_backends_patterns_canaries_and_redirects() {
    let annotated =
        |name: &str, key: &str| format!("{name}, annotations: {{nginx.ingress.kubernetes.io/{key}}}");
    expect(
        &with_backends(&[
            ingress(
                "one",
                "nginx",
                "defaultBackend: {service: {name: b, port: {number: 80}}}",
                &["x.test Prefix /a a"],
            ),
            ingress("two", "nginx", "tls: [{hosts: [tls.test]}]", &["tls.test Prefix / a"]),
            ingress(
                &annotated("three", "use-regex: 'true'"),
                "nginx",
                "",
                &["re.test ImplementationSpecific /v[0-9]+ c"],
            ),
            ingress(&annotated("four", "canary: 'true'"), "nginx", "", &["tls.test Prefix /new d"]),
            ingress(
                &annotated("five", "permanent-redirect: 'https://new.test'"),
                "nginx",
                "",
                &["old.test Prefix / a"],
            ),
        ]),
        "http://x.test/other => arrives b
         http://other.test/ => stops
         http://tls.test/p?q=1 => redirected https://tls.test/p?q=1
         https://tls.test/p => arrives a
         https://tls.test/new => unknown…canary
         http://re.test/V12/x => arrives c
         http://re.test/vx => stops
         http://old.test/ => redirected https://new.test",
    );
}

const GATEWAY_API: &str = "gateway.networking.k8s.io/v1";

fn gateway(listeners: &str) -> String {
    object(GATEWAY_API, "Gateway", "edge", &format!("gatewayClassName: envoy, listeners: [{listeners}]"))
}

fn http_route(metadata: &str, hosts: &str, rules: &[(&str, &str)]) -> String {
    let rule = |(matched, to): &(&str, &str)| {
        format!("{{matches: [{{{matched}}}], backendRefs: [{{name: {to}, port: 80}}]}}")
    };
    let rules = Vec::from_iter(rules.iter().map(rule)).join(", ");
    let spec = format!("parentRefs: [{{name: edge}}], hostnames: [{hosts}], rules: [{rules}]");
    object(GATEWAY_API, "HTTPRoute", metadata, &spec)
}

const HTTP: &str = "{name: http, protocol: HTTP, port: 80}";

#[test]
fn the_gateway_api_ranks_host_path_method_headers_and_query() {
    let rules = [
        ("path: {value: /p}", "a"),
        ("path: {value: /p}, queryParams: [{name: q, value: 'x y'}]", "b"),
        ("path: {value: /p}, headers: [{name: H, value: v}]", "c"),
        ("path: {value: /p}, method: POST", "d"),
        ("path: {value: /p/long}", "b"),
        ("path: {type: Exact, value: /p/long}", "c"),
        ("path: {type: RegularExpression, value: '/(p|r)/[0-9]+'}", "d"),
    ];
    let wider = http_route("wide", "'*.test'", &[("path: {type: Exact, value: /p}", "d"), ("", "b")]);
    let only = http_route("only", "re.example", &rules[6..]);
    expect(
        &with_backends(&[gateway(HTTP), http_route("one", "x.test", &rules), wider, only]),
        "http://x.test/p => arrives a
         http://x.test/p?q=x%20y => arrives b
         http://x.test/p?q=x%20y -H h:v => arrives c
         http://x.test/p -H h:v -X post => arrives d
         http://x.test/p/long/x -X POST => arrives b
         http://x.test/p/long => arrives c
         http://x.test/p/1 => unknown the rule
         http://re.example/r/1 => arrives d
         http://re.example/r/1x => unknown it is up to the controller
         http://x.test/other => arrives b
         http://z.y.test/p => arrives d",
    );
}

#[test]
fn of_two_equal_routes_the_older_wins_if_the_inputs_show_which() {
    let routes = |[one, other]: [&str; 2]| {
        with_backends(&[
            gateway(HTTP),
            http_route(one, "x.test", &[("", "a")]),
            http_route(other, "x.test", &[("", "b")]),
        ])
    };
    let made = |name: &str, year: u32| format!("{name}, creationTimestamp: '{year}-01-01T00:00:00Z'");
    expect(&routes(["one", "two"]), "http://x.test => unknown HTTPRoute one and HTTPRoute two both take it");
    expect(&routes([&made("one", 2025), &made("two", 2024)]), "http://x.test => arrives b");
    expect(&routes([&made("z", 2024), &made("two", 2024)]), "http://x.test => arrives b");
}

#[test]
fn the_narrowest_listener_keeps_its_requests() {
    let listeners = format!(
        "{HTTP}, {{name: own, protocol: HTTP, port: 80, hostname: x.test}}, {{name: db, protocol: TCP, port: 5432}}"
    );
    let route =
        http_route("all", "", &[("", "a")]).replace("{name: edge}", "{name: edge, sectionName: http}");
    let spec = "parentRefs: [{name: edge}], rules: [{backendRefs: [{name: b, port: 80}]}]";
    expect(
        &with_backends(&[
            gateway(&listeners),
            route,
            object("gateway.networking.k8s.io/v1alpha2", "TCPRoute", "db", spec),
        ]),
        "http://y.test => arrives a\nhttp://x.test => stops\nx.test:5432 => arrives b\nx.test:5432/udp => stops",
    );
}

#[test]
fn a_redirect_gives_its_location() {
    for (filter, location) in [
        ("scheme: https", "https://x.test/old/a?q"),
        ("hostname: y.test", "http://y.test:8080/old/a?q"),
        ("port: 80, path: {type: ReplacePrefixMatch, replacePrefixMatch: /new/}", "http://x.test/new/a?q"),
        ("port: 81, path: {type: ReplaceFullPath, replaceFullPath: /new}", "http://x.test:81/new?q"),
    ] {
        let rule = format!(
            "{{matches: [{{path: {{value: /old}}}}], filters: [{{type: RequestRedirect, requestRedirect: {{{filter}}}}}]}}"
        );
        let route = object(
            GATEWAY_API,
            "HTTPRoute",
            "old",
            &format!("parentRefs: [{{name: edge}}], rules: [{rule}]"),
        );
        expect(
            &(gateway(&HTTP.replace("80", "8080")) + &route),
            &format!("http://x.test:8080/old/a?q => redirected {location}"),
        );
    }
}

#[test]
fn traefik_goes_by_priority_or_the_length_of_a_rule() {
    let route = |name, point: &str, routes: &str| {
        object(
            "traefik.io/v1alpha1",
            "IngressRoute",
            name,
            &format!("entryPoints: [{point}], routes: [{routes}]"),
        )
    };
    let rule = |rule: &str, to: &str, more: &str| {
        format!("{{kind: Rule, match: '{rule}', services: [{{name: {to}, port: 80}}], {more}}}")
    };
    let rules = [
        rule("Host(`x.test`)", "a", ""),
        rule("Host(`x.test`) && PathPrefix(`/api`)", "b", ""),
        rule("Path(`/api/top`)", "c", "priority: 100"),
        rule("HostRegexp(`^r[0-9]`)", "d", ""),
        rule("Host(`x.test`) && PathPrefix(`/in`) && ClientIP(`10.0.0.0/8`)", "d", ""),
        rule("Host(`x.test`) && PathPrefix(`/m`)", "d", "middlewares: [{name: auth}]"),
    ];
    expect(
        &with_backends(&[
            route("one", "web", &rules.join(", ")),
            route("two", "websecure", &rule("Host(`x.test`)", "d", "")),
        ]),
        "http://x.test/ => arrives a
         http://x.test/apiary => arrives b
         http://x.test/api/top => arrives c
         http://r1.test/ => arrives d
         http://x.test/in => unknown…ClientIP
         http://x.test/m => unknown the filter `Middleware auth`
         https://x.test/api => arrives d",
    );
}

#[test]
fn istio_takes_the_first_match_of_the_narrowest_host() {
    let servers = "servers: [{port: {number: 80, name: http, protocol: HTTP}, hosts: ['*'], tls: {httpsRedirect: true}}, \
                   {port: {number: 443, name: https, protocol: HTTPS}, hosts: ['*'], tls: {mode: SIMPLE}}]";
    let istio = |kind, name, spec: &str| object("networking.istio.io/v1", kind, name, spec);
    let to = |prefix: &str, host: &str| {
        format!("{{match: [{{uri: {{prefix: {prefix}}}}}], route: [{{destination: {{host: {host}}}}}]}}")
    };
    let route = |name, host: &str, rules: &str| {
        istio("VirtualService", name, &format!("hosts: ['{host}'], gateways: [edge], http: [{rules}]"))
    };
    expect(
        &with_backends(&[
            istio("Gateway", "edge", servers),
            route("one", "x.test", &[to("/a", "a"), to("/a/long", "b")].join(", ")),
            route("two", "*", &to("/", "c")),
            route("three", "*", &to("/d", "d")),
        ]),
        "https://x.test/a/long => arrives a
         https://x.test/b => stops
         https://y.test/b => arrives c
         https://y.test/d => arrives d
         http://x.test/a => redirected https://x.test/a",
    );
}

#[test]
fn contour_follows_includes_and_openshift_the_longest_path() {
    let proxy = |name, spec: &str| object("projectcontour.io/v1", "HTTPProxy", name, spec);
    let root = "virtualhost: {fqdn: x.test, tls: {secretName: x}}, routes: [{services: [{name: a, port: 80}]}], \
                includes: [{name: inner, conditions: [{prefix: /in}]}]";
    let proxies = [
        proxy("root", root),
        proxy("inner", "routes: [{conditions: [{prefix: /b}], services: [{name: b, port: 80}]}]"),
    ];
    expect(
        &with_backends(&proxies),
        "https://x.test/in/b/1 => arrives b\nhttps://x.test/b => arrives a\nhttp://x.test/ => redirected https://x.test/",
    );
    let second = proxy(
        "second",
        "virtualhost: {fqdn: x.test}, routes: [{conditions: [{prefix: /c}], services: [{name: c, port: 80}]}]",
    );
    expect(&(with_backends(&proxies) + &second), "https://x.test/b => stops");

    let route = |name, more: &str| {
        object("route.openshift.io/v1", "Route", name, &format!("host: x.test, to: {{name: {name}}}, {more}"))
    };
    expect(
        &with_backends(&[
            route("a", ""),
            route("b", "path: /b"),
            route("c", "path: /c, tls: {termination: edge}"),
        ]),
        "http://x.test/ => arrives a\nhttp://x.test/b/1 => arrives b\nhttps://x.test/c => arrives c\nhttps://x.test/b => stops",
    );
}
