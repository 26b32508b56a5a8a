//! Source filters and logins: followed, shown by `report`, and compared by `diff`.

use super::*;

const OFFICE: &str = "203.0.113.0/24";

fn middleware(name: &str, spec: &str) -> String {
    object("traefik.io/v1alpha1 Middleware", &format!("shop/{name}"), &format!("spec: {{{spec}}}"))
}

fn office() -> String {
    middleware("office", &format!("ipAllowList: {{sourceRange: [{OFFICE}]}}"))
}

fn nginx() -> String {
    of_class("nginx", &format!("{NGINX}/whitelist-source-range: '{OFFICE}'"), "")
}

fn chained() -> String {
    of_class("traefik", &format!("{TRAEFIK}/router.middlewares: shop-all@kubernetescrd"), "")
        + &middleware("all", "chain: {middlewares: [{name: zip}, {name: office}]}")
        + &middleware("zip", "compress: {}")
        + &office()
}

fn policy(id: &str, target: &str, spec: &str) -> String {
    let (kind, name) = target.split_once(' ').unwrap();
    let body = format!(
        "spec: {{targetRefs: [{{group: gateway.networking.k8s.io, kind: {kind}, name: {name}}}], {spec}}}"
    );
    object("gateway.envoyproxy.io/v1alpha1 SecurityPolicy", id, &body)
}

fn envoy() -> String {
    let rules = format!(
        "authorization: {{defaultAction: Deny, rules: [{{action: Allow, principal: {{clientCIDRs: [{OFFICE}]}}}}]}}"
    );
    on_gateway("gatewayClassName: eg") + &policy("infra/office", "Gateway edge", &rules)
}

#[test]
fn the_report_shows_who_gets_through_and_claims_no_range_without_proof() {
    let listed = format!("{ALB}/inbound-cidrs: {OFFICE}");
    let grouped = format!("{ALB}/group.name: g");
    let ingress_route = object(
        "traefik.io/v1alpha1 IngressRoute",
        "shop/site",
        "spec: {routes: [{match: 'Path(`/a`)', middlewares: [{name: office}], services: [{name: web, port: 80}]}]}",
    );
    let extended = on_gateway("gatewayClassName: a").replace("{backendRefs", "{filters: [{type: ExtensionRef, extensionRef: {group: traefik.io, kind: Middleware, name: office}}], backendRefs");
    let istio = |action: &str| {
        let rules = format!(
            "spec: {{targetRefs: [{{kind: Gateway, name: edge}}], action: {action}, rules: [{{from: [{{source: {{remoteIpBlocks: [{OFFICE}]}}}}]}}]}}"
        );
        on_gateway("gatewayClassName: istio")
            + &object("security.istio.io/v1 AuthorizationPolicy", "infra/p", &rules)
    };
    let ranged = controller("nginx", "k8s.io/ingress-nginx")
        .replace("type:", &format!("loadBalancerSourceRanges: [{OFFICE}], type:"))
        .replace(INTERNAL, "a");
    for (objects, has_range, words) in [
        (nginx(), true, "(whitelist-source-range)"),
        (nginx().replace("ClassName: nginx", "ClassName: edge"), false, "if class edge reads"),
        (nginx().replace("ClassName: nginx", "ClassName: traefik"), false, "null"),
        (nginx().replace(OFFICE, "${LAN}"), false, "unknown (whitelist-source-range)"),
        (nginx().replace(OFFICE, "0.0.0.0/0"), false, "null"),
        (
            nginx().replace(
                "annotations: {",
                &format!("annotations: {{{NGINX}/satisfy: any, {NGINX}/auth-type: basic, "),
            ),
            false,
            "login (auth-type)",
        ),
        (of_class("nginx", "", "") + &ranged, true, "the gateway's load balancer"),
        (chained(), true, "(Middleware shop-office)"),
        (chained().replace("{name: zip}", "{name: all}"), true, "(Middleware shop-office)"),
        (chained().replace("name: office, ", "name: elsewhere, "), false, "unknown (Middleware shop-office)"),
        (ingress_route + &office(), true, "Middleware"),
        (extended + &office(), true, "Middleware"),
        (of_class("alb", &listed, ""), true, "(inbound-cidrs)"),
        (
            of_class("alb", &grouped, "") + &neighbour(&format!("{grouped}, {listed}")),
            true,
            "(inbound-cidrs)",
        ),
        (
            of_class("alb", &grouped, "")
                + &neighbour(&format!("{grouped}, {listed}, {ALB}/certificate-arn: a")),
            false,
            "null",
        ),
        (
            of_class("alb", &format!("{listed}, {ALB}/security-groups: sg-1"), ""),
            false,
            "unknown (security-groups)",
        ),
        (
            of_class("alb", &format!("{ALB}/inbound-cidrs: 10.0.0.0/8"), "")
                + &alb_class(&format!("inboundCIDRs: [{OFFICE}]")),
            true,
            "class",
        ),
        (envoy(), true, "(SecurityPolicy office)"),
        (envoy() + &policy("shop/cors", "HTTPRoute site", "cors: {}"), false, "null"),
        (istio("ALLOW"), true, "(AuthorizationPolicy p)"),
        (istio("DENY"), false, "not 203.0.113.0/24"),
    ] {
        let route = &routes(&project(&objects))[0];
        assert_eq!(route["sourceRanges"], if has_range { json!([OFFICE]) } else { Value::Null }, "{objects}");
        assert!(route["filters"].to_string().contains(words), "{route}\n{objects}");
    }
    let table = project(&nginx()).shell("COLUMNS=300 render report .").ok();
    assert!(table.contains("FILTERS") && table.contains(OFFICE), "{table}");

    let service = SERVICE.replace(
        "labels:",
        "annotations: {cloud.google.com/backend-config: '{\"default\": \"b\"}'}, labels:",
    );
    let config = object("cloud.google.com/v1 BackendConfig", "shop/b", "spec: {iap: {enabled: true}}");
    let scratch = Scratch::with(&[
        ("a.yaml", &service),
        ("b.yaml", &(ingress("kubernetes.io/ingress.class: gce", "") + &config)),
    ]);
    assert_eq!(routes(&scratch)[0]["filters"], json!(["login (IAP of BackendConfig b)"]));
}

#[test]
fn diff_warns_when_a_filter_is_widened_or_lost() {
    const WIDENED: &str = "route-filter-widened";
    let login = of_class("nginx", &format!("{NGINX}/auth-url: 'https://a'"), "");
    let denied = nginx().replace("whitelist", "denylist");
    let root = format!("---\n{}", of_class("nginx", "", "").replace("site", "root").replace("/api", "/"));
    let moved = of_class("traefik", &format!("{TRAEFIK}/router.middlewares: shop-office@kubernetescrd"), "");
    for (old, new, expected) in [
        (nginx(), nginx().replace("113.0/24", "112.0/23"), WIDENED),
        (nginx(), nginx().replace("/24", "/25"), ""),
        (nginx(), nginx().replace("whitelist", "allowlist"), ""),
        (nginx(), nginx().replace("range", "rang"), WIDENED),
        (nginx(), of_class("nginx", "", ""), WIDENED),
        (of_class("nginx", "", ""), nginx(), ""),
        (nginx(), nginx().replace("ClassName: nginx", "ClassName: traefik"), WIDENED),
        (nginx(), nginx().replace("ClassName: nginx", "ClassName: edge"), "change-not-judged"),
        (nginx(), nginx().replace(OFFICE, "${LAN}"), "change-not-judged"),
        (nginx(), moved.clone() + &office(), ""),
        (nginx(), moved, "change-not-judged"),
        (nginx() + &root, root.clone(), WIDENED),
        (denied.clone(), denied.replace("/24", "/25"), WIDENED),
        (denied.clone(), denied.replace("113.0/24", "112.0/23"), ""),
        (login.clone(), nginx(), WIDENED),
        (login.clone(), login.replace("//a", "//b"), "change-not-judged"),
        (chained(), chained().replace(OFFICE, "0.0.0.0/0"), WIDENED),
        (chained(), chained().replace(", {name: office}", ""), WIDENED),
        (chained(), chained().replace("{name: zip}, ", ""), ""),
        (envoy(), envoy().replace("Deny", "Allow"), WIDENED),
        (envoy(), envoy() + &policy("shop/cors", "HTTPRoute site", "cors: {}"), WIDENED),
    ] {
        let [before, after] = [&old, &new].map(|objects| format!("{SERVICE}---\n{objects}"));
        let config = "gateways: {a: {ingress: nginx, reach: public}}";
        let scratch =
            Scratch::with(&[("old.yaml", &before), ("new.yaml", &after), (".render-config.yaml", config)]);
        let changes = scratch.render(&["diff", "old.yaml", "new.yaml", "-o", "json"]).lines();
        let own = changes.iter().filter(|change| change["service"] == "shop/web");
        let codes =
            own.flat_map(|change| items(&change["hazards"])).map(|hazard| hazard["code"].as_str().unwrap());
        assert_eq!(Vec::from_iter(codes).join(" "), expected, "{old}\n{new}");
    }
}

#[test]
fn a_policy_that_misses_its_target_is_found_where_the_files_show_what_was_meant() {
    const LOGIN: &str = "basicAuth: {users: {name: staff}}";
    const FOUND: &str = "route-filter-ignored exposed";
    let backend = |name: &str| {
        let spec = format!(
            "spec: {{targetRef: {{kind: Service, name: {name}}}, default: {{securityPolicy: office}}}}"
        );
        object("networking.gke.io/v1 GCPBackendPolicy", "shop/p", &spec)
    };
    let istio = "spec: {targetRefs: [{kind: Gateway, name: egde}], action: DENY, rules: [{}]}";
    for (policies, expected) in [
        (policy("shop/p", "HTTPRoute site", LOGIN), ""),
        (policy("shop/p", "HTTPRoute stie", LOGIN), FOUND),
        (policy("infra/p", "HTTPRoute site", LOGIN), FOUND),
        (policy("shop/p", "Gateway edge", LOGIN), FOUND),
        (policy("shop/p", "HTTPRoute unrelated", LOGIN), ""),
        (policy("shop/p", "HTTPRoute stie", "cors: {allowOrigins: ['*']}"), ""),
        (policy("shop/p", "HTTPRoute stie", LOGIN) + &policy("shop/q", "HTTPRoute site", LOGIN), ""),
        (object("security.istio.io/v1 AuthorizationPolicy", "infra/p", istio), FOUND),
        (backend("web"), ""),
        (backend("wbe"), FOUND),
    ] {
        assert_eq!(
            findings(&project(&(on_gateway("gatewayClassName: eg") + &policies))),
            expected,
            "{policies}"
        );
    }
}

#[test]
fn an_overlay_that_renames_a_route_from_under_its_filter_is_found() {
    for (gateway, expected) in [
        ("gateway: infra/edge, controller: envoy", "service-missing broken, route-filter-ignored exposed"),
        ("ingress: traefik", "route-not-served broken"),
    ] {
        let spec = format!(
            "namespace: shop\ngateways: {{edge: {{{gateway}}}}}\n\
             components: {{admin: {{ports: 80, route: {{host: a.example, allow: 10.0.0.0/8}}}}}}\n"
        );
        let written = pipe(&["-"], spec).stdout;
        let overlay = |more: &str| {
            let kustomization = format!("resources: [all.yaml]\n{more}");
            findings(&Scratch::with(&[("all.yaml", &written), ("kustomization.yaml", &kustomization)]))
        };
        assert_eq!(overlay(""), "");
        assert_eq!(overlay("namePrefix: x-"), expected);
    }
}
