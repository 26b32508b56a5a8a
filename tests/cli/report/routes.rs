//! Routes in `render report`: their reach, their TLS, and what the report could not see.

use serde_json::{Value, json};

use crate::support::*;

pub const SERVICE: &str = "apiVersion: v1\nkind: Service\nmetadata: {name: web, namespace: shop, labels: {app: web}}\nspec: {selector: {app: web}, ports: [{name: http, port: 80}]}\n";

/// `more` is further keys of its `spec`, each with a comma after it.
pub fn ingress(annotations: &str, more: &str) -> String {
    format!(
        "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {{name: site, namespace: shop, annotations: {{{annotations}}}}}\nspec: {{{more} rules: [{{host: a.example.com, http: {{paths: [{{path: /api, pathType: Prefix, backend: {{service: {{name: web, port: {{name: http}}}}}}}}]}}}}]}}\n"
    )
}

pub fn http_route(parent: &str) -> String {
    format!(
        "apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {{name: site, namespace: shop}}\nspec: {{parentRefs: [{{namespace: infra, {parent}}}], hostnames: [a.example.com], rules: [{{backendRefs: [{{name: web, port: 80}}]}}]}}\n"
    )
}

pub fn gateway(name: &str, more: &str) -> String {
    let listener = |name: &str, port| {
        let protocol = name.to_uppercase();
        format!(
            "{{name: {name}, port: {port}, protocol: {protocol}, allowedRoutes: {{namespaces: {{from: All}}}}}}"
        )
    };
    format!(
        "apiVersion: gateway.networking.k8s.io/v1\nkind: Gateway\nmetadata: {{name: {name}, namespace: infra}}\nspec: {{{more}, listeners: [{}, {}]}}\n",
        listener("http", 80),
        listener("https", 443)
    )
}

/// The routes to `shop/web`.
pub fn routes(scratch: &Scratch) -> Vec<Value> {
    let rows = json_lines(&scratch.render(&["report", ".", "-o", "json"]).ok());
    rows.iter()
        .filter(|row| row["service"] == "shop/web")
        .flat_map(|row| items(&row["routes"]).to_vec())
        .collect()
}

#[test]
fn a_route_widens_the_table_and_leaves_the_services_own_reach() {
    let route = ingress("", "ingressClassName: nginx, tls: [{hosts: [a.example.com]}],");
    let scratch = Scratch::with(&[("service.yaml", SERVICE), ("ingress.yaml", &route)]);
    let row = &scratch.render(&["report", ".", "-o", "json"]).lines()[0];
    assert_eq!(
        json!([row["reach"], row["routes"]]),
        json!(["cluster", [{"object": "Ingress/site", "host": "a.example.com", "path": "/api", "port": 80, "via": "nginx", "tls": true, "reach": "unknown"}]])
    );
    let table = scratch.render(&["report", "."]).ok();
    assert!(table.contains("unknown  shop/web  ClusterIP") && table.contains("ingress.yaml:4"), "{table}");
}

#[test]
fn a_route_has_the_reach_that_the_inputs_or_the_config_show() {
    const NGINX: &str = "ingressClassName: nginx,";
    const LABELS: &str = "labels: {app.kubernetes.io/name: ingress-nginx}";
    let controller = |kind: &str| {
        format!(
            "apiVersion: networking.k8s.io/v1\nkind: IngressClass\nmetadata: {{name: nginx, {LABELS}, annotations: {{ingressclass.kubernetes.io/is-default-class: 'true'}}}}\n---\napiVersion: v1\nkind: Service\nmetadata: {{name: nginx, {LABELS}, annotations: {{networking.gke.io/load-balancer-type: Internal}}}}\nspec: {{type: {kind}, ports: [{{port: 80}}]}}"
        )
    };
    let alb = |scheme: &str| {
        ingress(&format!("alb.ingress.kubernetes.io/scheme: {scheme}"), "ingressClassName: alb,")
    };
    let (edge, none) = (|| http_route("name: edge"), String::new);
    let internal = "gatewayClassName: a, infrastructure: {annotations: {service.beta.kubernetes.io/azure-load-balancer-internal: 'true'}}";
    let external = "gatewayClassName: gke-l7-global-external-managed";
    for (route, others, config, expected) in [
        (ingress("", NGINX), none(), "{ingress: nginx, reach: public}", "public"),
        (ingress("", NGINX), none(), "{ingress: nginx}", "unknown"),
        (ingress("", NGINX), none(), "{ingress: other, reach: private}", "unknown"),
        (ingress("", NGINX), none(), "{gateway: nginx, reach: private}", "unknown"),
        (ingress("", NGINX), controller("LoadBalancer"), "", "private"),
        (ingress("", ""), controller("LoadBalancer"), "", "private"),
        (ingress("", NGINX), controller("NodePort"), "", "unknown"),
        (ingress("", NGINX), controller("ClusterIP"), "", "unknown"),
        (alb("internal"), none(), "", "private"),
        (alb("internet-facing"), none(), "{ingress: alb, reach: private}", "public"),
        (edge(), none(), "{gateway: infra/edge, reach: private}", "private"),
        (edge(), none(), "{gateway: other/edge, reach: private}", "unknown"),
        (edge(), none(), "{gateway: infra/edge, listener: https, reach: private}", "unknown"),
        (edge(), gateway("edge", "gatewayClassName: a"), "", "unknown"),
        (edge(), gateway("edge", internal), "", "private"),
        (edge(), gateway("other", internal).replace("infra", "other"), "", "unknown"),
        (edge(), [gateway("edge", internal), gateway("edge", external)].join("---\n"), "", "unknown"),
        (edge(), gateway("edge", "gatewayClassName: a, addresses: [{value: 8.8.4.4}]"), "", "public"),
        (edge(), gateway("edge", external), "{gateway: infra/edge, reach: private}", "public"),
    ] {
        let scratch =
            Scratch::with(&[("service.yaml", SERVICE), ("route.yaml", &route), ("infra/all.yaml", &others)]);
        if !config.is_empty() {
            scratch.write(".render-config.yaml", format!("gateways: {{a: {config}}}"));
        }
        assert_eq!(routes(&scratch)[0]["reach"], expected, "{route}{others}{config}");
    }
}

#[test]
fn the_listener_decides_on_tls() {
    let edge = gateway("edge", "gatewayClassName: a");
    for (parent, gateway, expected) in [
        ("name: edge, sectionName: https", &*edge, json!(true)),
        ("name: edge, port: 80", &edge, json!(false)),
        ("name: edge", &edge, json!(false)),
        ("name: edge, sectionName: https", "", json!(null)),
    ] {
        let scratch =
            Scratch::with(&[("a.yaml", SERVICE), ("b.yaml", &http_route(parent)), ("c.yaml", gateway)]);
        let route = &routes(&scratch)[0];
        assert_eq!((&route["tls"], &route["via"]), (&expected, &json!("infra/edge")), "{parent}");
    }
}

#[test]
fn a_mesh_is_no_way_in() {
    for (spec, expected) in [("hosts: [web],", 0), ("hosts: ['*'], gateways: [mesh, edge],", 1), ("", 1)] {
        let route = format!(
            "apiVersion: networking.istio.io/v1\nkind: VirtualService\nmetadata: {{name: a, namespace: shop}}\nspec: {{{spec} http: [{{route: [{{destination: {{host: web}}}}]}}]}}"
        );
        assert_eq!(
            routes(&Scratch::with(&[("a.yaml", SERVICE), ("b.yaml", &route)])).len(),
            expected,
            "{spec}"
        );
    }
}

#[test]
fn the_config_may_give_each_path_its_gateways_and_refuses_a_slip() {
    let scratch = Scratch::with(&[
        ("base/all.yaml", &format!("{SERVICE}---\n{}", ingress("", "ingressClassName: nginx,"))),
        ("base/kustomization.yaml", "resources: [all.yaml]"),
        ("dev/kustomization.yaml", "resources: [../base]"),
        ("prod/kustomization.yaml", "resources: [../base]"),
        (
            ".render-config.yaml",
            "gateways: {a: {ingress: nginx, reach: public}}\npaths: {dev/: {gateways: {a: {ingress: nginx, reach: private}}}}",
        ),
    ]);
    assert_eq!(
        Value::from_iter(routes(&scratch).iter().map(|route| route["reach"].clone())),
        json!(["private", "public"])
    );
    for slip in
        ["{ingress: a, reach: privat}", "{ingres: a}", "{reach: public}", "{gateway: a/b/c}", "public"]
    {
        scratch.write(".render-config.yaml", format!("gateways:\n  a: {slip}"));
        let said = scratch.render(&["report", "."]).fails(1);
        assert!(said.contains("invalid-config") && said.contains(".render-config.yaml:2"), "{said}");
    }
}

#[test]
fn every_format_says_what_it_could_not_see() {
    let scratch = Scratch::with(&[
        ("app/all.yaml", &format!("{SERVICE}---\n{}", ingress("", "").replace("name: web", "name: grafana"))),
        ("app/kustomization.yaml", "resources: [all.yaml, 'https://example.com/base']"),
        ("release.yaml", "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: redis}"),
    ]);
    for format in ["table", "markdown", "html"] {
        let said = scratch.render(&["report", ".", "-o", format]).ok();
        for words in [
            "1 HelmRelease",
            "redis",
            "1 incomplete build",
            "shop/grafana",
            "outside the inputs are not counted",
        ] {
            assert!(said.contains(words), "{format} lacks {words}: {said}");
        }
    }
    assert!(scratch.render(&["report", ".", "-o", "json"]).stderr.contains("1 HelmRelease"));
}

#[test]
fn text_from_manifests_stays_text_in_html() {
    let page = |word: &str| {
        let quoted = serde_json::to_string(word).unwrap();
        let route = ingress("", &format!("ingressClassName: {quoted},")).replace("a.example.com", &quoted);
        let route = route.replace("/api", &quoted).replace("name: site", &format!("name: {quoted}"));
        let others = [
            format!(
                "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: {quoted}}}\n"
            ),
            format!("apiVersion: v1\nkind: Pod\nmetadata: {{name: {quoted}, labels: {{app: web}}}}\n"),
            route.replace("name: web", &format!("name: {quoted}")),
        ];
        let folder = word.replace('/', "");
        let all = format!("{SERVICE}---\n{route}---\n{}", others.join("---\n"));
        Scratch::with(&[(&format!("{folder}/a.yaml"), &all)]).render(&["report", &folder, "-o", "html"]).ok()
    };
    let (plain, hostile) = (page("plain_"), page("\"'></title></script><img src=x>&lt;"));
    for mark in ['<', '>', '"', '\''] {
        assert_eq!(hostile.matches(mark).count(), plain.matches(mark).count(), "{mark}");
    }
    assert!(hostile.contains("&lt;img src=x&gt;&amp;lt;"));
    for outside in ["src=", "http:", "https:", "url(", "@import", "<link"] {
        assert!(!plain.contains(outside), "{outside}");
    }
}

#[test]
fn routes_that_multiply_are_refused() {
    let list =
        |item: &str| Vec::from_iter((0..101).map(|number| item.replace('#', &number.to_string()))).join(", ");
    let route = format!(
        "apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {{name: a}}\nspec: {{parentRefs: [{}], hostnames: [{}], rules: [{{matches: [{}], backendRefs: [{{name: web}}]}}]}}",
        list("{name: g#}"),
        list("h#"),
        list("{path: {value: /p#}}")
    );
    let scratch = Scratch::with(&[("a.yaml", &route)]);
    for command in [&["report", "a.yaml"][..], &["diff", "a.yaml", "a.yaml"]] {
        assert!(scratch.render(command).fails(1).contains("limit-exceeded"));
    }
}
