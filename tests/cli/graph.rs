//! One model under every command: which builds share a cluster, and how routes are followed to their ends.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::random_routes::{self, ENVIRONMENTS};
use crate::support::*;

fn codes(scratch: &Scratch, arguments: &[&str]) -> Vec<String> {
    let found = scratch.render(&[&["check", "-o", "json"], arguments].concat()).lines();
    found.iter().map(|one| one["code"].as_str().unwrap().to_owned()).collect()
}

fn service(name: &str, namespace: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: Service, metadata: {{name: {name}, namespace: {namespace}}}, spec: {{selector: {{app: {name}}}, ports: [{{port: 80}}]}}}}\n"
    )
}

fn object(version: &str, kind: &str, name: &str, spec: &str) -> String {
    let (namespace, name) = name.split_once('/').unwrap_or(("shop", name));
    format!(
        "---\n{{apiVersion: {version}, kind: {kind}, metadata: {{name: {name}, namespace: {namespace}}}, spec: {spec}}}\n"
    )
}

fn gateway_api(kind: &str, name: &str, spec: &str) -> String {
    object("gateway.networking.k8s.io/v1", kind, name, spec)
}

/// `SERVICE HOST PATH` for each way in, with `-` where there is no Service.
fn ways(text: &str) -> Vec<String> {
    let word = |value: &Value| value.as_str().unwrap_or("-").to_owned();
    let rows = pipe(&["report", "-", "-o", "json"], text).lines();
    let of_row = |row: &Value| {
        let way = |way: &Value| [&row["service"], &way["host"], &way["path"]].map(word).join(" ");
        Vec::from_iter(items(&row["routes"]).iter().map(way))
    };
    rows.iter().flat_map(of_row).collect()
}

#[test]
fn a_spec_and_its_output_get_the_same_findings_between_objects() {
    const BETWEEN_OBJECTS: [&str; 7] = [
        "route-not-attached",
        "gateway-missing",
        "route-conflict",
        "service-missing",
        "service-port-missing",
        "external-name-refused",
        "monitor-misses",
    ];
    let (mut random, mut seen) = (seeded(), BTreeSet::new());
    for case in 0..case_count(40) {
        let (spec, environment) = (random_routes::spec(&mut random), ENVIRONMENTS[case % ENVIRONMENTS.len()]);
        let scratch = Scratch::with(&[("spec.yaml", &spec)]);
        let output = scratch.render(&["spec.yaml", "-e", environment]);
        if output.code != 0 || output.stdout.is_empty() {
            continue;
        }
        // Each Gateway that the output names, with a listener that takes only some of its routes.
        let objects = documents(&output.stdout);
        let parents = objects.iter().flat_map(|one| items(&one["spec"]["parentRefs"]));
        let names = BTreeSet::from_iter(parents.map(|parent| {
            [parent["namespace"].as_str().unwrap_or("shop"), parent["name"].as_str().unwrap()].join("/")
        }));
        let listener = ["name: https", "name: web", "name: https, hostname: other.example"][case % 3];
        let spec = format!("{{gatewayClassName: a, listeners: [{{{listener}, port: 80, protocol: HTTP}}]}}");
        scratch.write(
            "gateways.yaml",
            String::from_iter(names.iter().map(|name| gateway_api("Gateway", name, &spec))),
        );
        scratch.write("output.yaml", &output.stdout);

        let found = |arguments: &[&str]| {
            let all =
                scratch.render(&[&["check", "-o", "json", "gateways.yaml"], arguments].concat()).lines();
            let codes = all.iter().map(|one| one["code"].as_str().unwrap().to_owned());
            BTreeSet::from_iter(codes.filter(|code| BETWEEN_OBJECTS.contains(&code.as_str())))
        };
        let in_spec = found(&["spec.yaml", "-e", environment]);
        assert_eq!(in_spec, found(&["output.yaml"]), "{}", scratch.read("spec.yaml"));
        seen.extend(in_spec);
    }
    assert!(seen.contains("route-not-attached"), "{seen:?}");
}

#[test]
fn the_specs_of_teams_collide_where_they_evidently_share_a_cluster() {
    let spec = |namespace: &str, head: &str| {
        format!(
            "namespace: {namespace}\n{head}\ncomponents: {{web: {{ports: {{port: 80, nodePort: 30080}}, expose: node}}}}"
        )
    };
    const EDGE: &str = "gateways: {edge: {ingress: nginx}}";
    for ([first, second], [own, other], head, other_head, config, collide) in [
        (["a", "b"], ["a", "b"], EDGE, EDGE, "", true),
        (["a", "b"], ["a", "b"], "environments: {prod: {}}", "environments: {prod: {}}", "", true),
        (["a", "b"], ["a", "b"], "include: ../common.yaml", "include: ../common.yaml", "", true),
        (["a", "b"], ["a", "b"], "", "", "", false),
        (["a", "b"], ["a", "b"], "environments: {dev: {}}", "environments: {prod: {}}", "", false),
        (["dev", "prod"], ["a", "b"], EDGE, EDGE, "", false),
        // The same Services twice are two variants of one spec.
        (["a", "b"], ["a", "a"], EDGE, EDGE, "", false),
        (["a", "b"], ["a", "b"], EDGE, &format!("{EDGE}\ncluster: {{version: '1.31'}}"), "", true),
        (
            ["a", "b"],
            ["a", "b"],
            &format!("{EDGE}\nplatform: aws"),
            &format!("{EDGE}\nplatform: gke"),
            "",
            false,
        ),
        (["a", "b"], ["a", "b"], EDGE, EDGE, "paths: {b: {together: false}}", false),
    ] {
        let scratch = Scratch::with(&[
            ("common.yaml", "defaults: {labels: {team: any}}"),
            (".render-config.yaml", config),
        ]);
        scratch.write(&format!("{first}/spec.yaml"), spec(own, head));
        scratch.write(&format!("{second}/spec.yaml"), spec(other, other_head));
        let expected = vec!["node-port-taken"; usize::from(collide)];
        assert_eq!(codes(&scratch, &["."]), expected, "{first} {own} {head} {other_head} {config}");
    }
}

#[test]
fn a_route_is_held_against_a_gateway_in_another_build() {
    let gateway = |from: &str| {
        let listener =
            format!("{{name: web, port: 80, protocol: HTTP, allowedRoutes: {{namespaces: {from}}}}}");
        gateway_api("Gateway", "infra/edge", &format!("{{gatewayClassName: a, listeners: [{listener}]}}"))
    };
    let route = gateway_api(
        "HTTPRoute",
        "web",
        "{parentRefs: [{name: edge, namespace: infra}], rules: [{backendRefs: [{name: web, port: 80}]}]}",
    );
    let namespace = |labels| {
        format!("---\n{{apiVersion: v1, kind: Namespace, metadata: {{name: shop, labels: {labels}}}}}\n")
    };
    const SELECTED: &str = "{from: Selector, selector: {matchLabels: {edge: open}}}";
    for (from, namespace, is_refused) in [
        ("{from: All}", String::new(), false),
        ("{from: Same}", String::new(), true),
        (SELECTED, String::new(), false),
        (SELECTED, namespace("{edge: open}"), false),
        (SELECTED, namespace("{edge: shut}"), true),
    ] {
        let scratch = Scratch::with(&[
            ("infra/kustomization.yaml", "resources: [all.yaml]"),
            ("infra/all.yaml", &gateway(from)),
            ("apps/shop/kustomization.yaml", "resources: [all.yaml]"),
            ("apps/shop/all.yaml", &[service("web", "shop"), route.clone(), namespace].concat()),
        ]);
        scratch.git_init();
        let expected = vec!["route-not-attached"; usize::from(is_refused)];
        for arguments in [&["."][..], &["--changed", "infra/all.yaml"], &["--changed", "apps/shop/all.yaml"]]
        {
            assert_eq!(codes(&scratch, arguments), expected, "{from} {arguments:?}");
        }
        let row = &scratch.render(&["report", ".", "-o", "json"]).lines()[0];
        assert_eq!(items(&row["routes"]).is_empty(), is_refused, "{from}");
    }
}

#[test]
fn a_request_is_followed_through_what_hands_it_on() {
    let traefik = |kind, name, spec| object("traefik.io/v1alpha1", kind, name, spec);
    let proxy = |name, spec| object("projectcontour.io/v1", "HTTPProxy", name, spec);
    let istio = |name, spec| object("networking.istio.io/v1", "VirtualService", name, spec);
    let ingress = |annotations: &str, backend: &str| {
        let spec = format!(
            "{{rules: [{{host: a.example, http: {{paths: [{{path: /, pathType: Prefix, backend: {{service: {backend}}}}}]}}}}]}}"
        );
        object("networking.k8s.io/v1", "Ingress", "site", &spec)
            .replace("name: site", &format!("name: site, annotations: {{{annotations}}}"))
    };
    let rule = |rule: &str| {
        gateway_api(
            "HTTPRoute",
            "site",
            &format!("{{parentRefs: [{{name: edge}}], hostnames: [a.example], rules: [{rule}]}}"),
        )
    };
    for (text, expected) in [
        (
            rule("{backendRefs: [{name: web, port: 80}, {name: idle, port: 80, weight: 0}]}"),
            &["shop/web a.example /"][..],
        ),
        (rule("{filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]}"), &["- a.example /"]),
        (
            traefik(
                "IngressRoute",
                "site",
                "{routes: [{match: 'Host(`a.example`)', services: [{name: split, kind: TraefikService}]}]}",
            ) + &traefik(
                "TraefikService",
                "split",
                "{weighted: {services: [{name: web, port: 80, weight: 3}, {name: idle, port: 80, weight: 0}]}}",
            ),
            &["shop/web a.example /"],
        ),
        (
            proxy(
                "root",
                "{virtualhost: {fqdn: a.example}, includes: [{name: part, conditions: [{prefix: /api}]}]}",
            ) + &proxy(
                "part",
                "{routes: [{conditions: [{prefix: /v1}], services: [{name: web, port: 80}]}]}",
            ),
            &["shop/web a.example /api/v1"],
        ),
        (
            proxy("root", "{virtualhost: {fqdn: a.example}, includes: [{name: part}]}")
                + &proxy("part", "{includes: [{name: part}]}"),
            &["- a.example /"],
        ),
        (
            istio(
                "site",
                "{hosts: [a.example], gateways: [edge, mesh], http: [{match: [{gateways: [mesh]}], route: [{destination: {host: idle}}]}, {route: [{destination: {host: web}}]}]}",
            ),
            &["shop/web a.example /"],
        ),
        (
            ingress(
                r#"alb.ingress.kubernetes.io/actions.go: '{"type":"forward","forwardConfig":{"targetGroups":[{"serviceName":"web","servicePort":"80"}]}}'"#,
                "{name: go, port: {name: use-annotation}}",
            ),
            &["shop/web a.example /"],
        ),
        (
            ingress("", "{name: alias, port: {number: 80}}")
                + &service("db", "back")
                + &object(
                    "v1",
                    "Service",
                    "alias",
                    "{type: ExternalName, externalName: db.back.svc.cluster.local}",
                ),
            &["back/db a.example /", "shop/alias a.example /"],
        ),
    ] {
        assert_eq!(
            ways(&[service("web", "shop"), service("idle", "shop"), text.clone()].concat()),
            expected,
            "{text}"
        );
    }
}

#[test]
fn no_search_gives_up_in_a_crowd() {
    const COUNT: usize = 600;
    let mut text = gateway_api(
        "Gateway",
        "edge",
        "{gatewayClassName: a, listeners: [{name: web, port: 80, protocol: HTTP}]}",
    );
    for number in 0..COUNT {
        let (name, is_last) = (format!("app{number}-orders"), number == COUNT - 1);
        let backend = if is_last { name.replace("orders", "ordres") } else { name.clone() };
        let label = if number == COUNT - 2 { name.replace("orders", "order") } else { name.clone() };
        let pods = format!(
            "{{template: {{metadata: {{labels: {{app: {label}}}}}, spec: {{containers: [{{name: a}}]}}}}}}"
        );
        let rules = format!("[{{backendRefs: [{{name: {backend}, port: 80}}]}}]");
        text += &service(&name, "shop");
        text += &object("apps/v1", "Deployment", &format!("pods{number}"), &pods);
        text += &gateway_api(
            "HTTPRoute",
            &name,
            &format!("{{parentRefs: [{{name: edge}}], hostnames: [h{number}.example], rules: {rules}}}"),
        );
    }
    assert_eq!(codes(&Scratch::with(&[("all.yaml", &text)]), &["."]), ["selector-misses", "service-missing"]);
}

#[test]
fn an_alb_action_that_a_rollout_writes_leads_to_its_services() {
    let backend = "{service: {name: root, port: {name: use-annotation}}}";
    let rule =
        format!("{{host: a.example, http: {{paths: [{{path: /, pathType: Prefix, backend: {backend}}}]}}}}");
    let ingress = object(
        "networking.k8s.io/v1",
        "Ingress",
        "site",
        &format!("{{ingressClassName: alb, rules: [{rule}]}}"),
    );
    for (steered, expected, found) in [
        (
            "ingress: site",
            &["shop/stable a.example /", "shop/canary a.example /", "- a.example /"][..],
            &[][..],
        ),
        ("ingresses: [site]", &["shop/stable a.example /", "shop/canary a.example /", "- a.example /"], &[]),
        ("ingress: other", &["- a.example /"], &["route-not-served"]),
    ] {
        let all = rollout(&format!("alb: {{{steered}}}")).replace("{selector:", "{type: NodePort, selector:")
            + &ingress;
        assert_eq!(ways(&all), expected, "{steered}");
        assert_eq!(codes(&Scratch::with(&[("all.yaml", &all)]), &["."]), found, "{steered}");
    }
}

fn rollout(routing: &str) -> String {
    let canary = format!("{{stableService: stable, canaryService: canary, trafficRouting: {{{routing}}}}}");
    let spec = format!("{{strategy: {{canary: {canary}}}}}");
    service("stable", "shop")
        + &service("canary", "shop")
        + &object("argoproj.io/v1alpha1", "Rollout", "web", &spec)
}

#[test]
fn the_canary_of_a_rollout_has_the_ways_in_that_it_gets_while_that_runs() {
    let ingress = |backend: &str| {
        let path = format!(
            "{{path: /, pathType: Prefix, backend: {{service: {{name: {backend}, port: {{number: 80}}}}}}}}"
        );
        let spec =
            format!("{{ingressClassName: nginx, rules: [{{host: a.example, http: {{paths: [{path}]}}}}]}}");
        object("networking.k8s.io/v1", "Ingress", "site", &spec)
    };
    let backends = "[{name: stable, port: 80, weight: 100}, {name: canary, port: 80, weight: 0}]";
    let spec = format!(
        "{{parentRefs: [{{name: edge}}], hostnames: [a.example], rules: [{{backendRefs: {backends}}}]}}"
    );
    let weighted = gateway_api("HTTPRoute", "site", &spec);
    let both = ["shop/stable a.example /", "shop/canary a.example /"];
    for (route, routing, expected) in [
        (ingress("stable"), "nginx: {stableIngress: site}", &both[..]),
        (ingress("stable"), "nginx: {stableIngresses: [other, site]}", &both),
        (ingress("stable"), "nginx: {stableIngress: other}", &both[..1]),
        (ingress("stable"), "alb: {ingress: site}", &both[..1]),
        (ingress("shop"), "nginx: {stableIngress: site}", &["- a.example /"]),
        (weighted.clone(), "plugins: {argoproj-labs/gatewayAPI: {httpRoute: site}}", &both),
        (weighted.clone(), "nginx: {stableIngress: site}", &both[..1]),
    ] {
        let all = rollout(routing) + &route;
        assert_eq!(ways(&all), expected, "{all}");
        let trace = pipe(&["trace", "http://a.example/", "-"], &all).stdout;
        assert_eq!(trace.contains("during a rollout"), expected.len() == 2, "{trace}");
    }
}

#[test]
fn a_namespace_that_the_inputs_make_and_leave_empty_may_have_any_service() {
    let pod = |id: &str| {
        let container = "{name: a, env: [{name: PROXY, value: 'http://squid.egress.svc:80'}]}";
        object("v1", "Pod", id, &format!("{{containers: [{container}]}}"))
    };
    let namespace = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: egress}}\n";
    for (more, is_found) in
        [(String::new(), true), (namespace.into(), false), (pod("egress/other") + namespace, true)]
    {
        let all = service("squid", "other") + &pod("web") + &more;
        let found = codes(&Scratch::with(&[("all.yaml", &all)]), &["."]);
        assert_eq!(found.contains(&"service-missing".into()), is_found, "{all}");
    }
}

#[test]
fn the_name_of_a_pod_under_its_headless_service_names_no_namespace() {
    for (host, expected) in
        [("vault-0.vault-internal", &[][..]), ("vault-ui.vault-internal", &["service-missing"])]
    {
        let values = format!("{{values: {{join: 'http://{host}:8200'}}}}");
        let all = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n".to_owned()
            + &object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "vault", &values);
        assert_eq!(codes(&Scratch::with(&[("all.yaml", &all)]), &["."]), expected, "{host}");
    }
}

#[test]
fn a_host_outside_the_cluster_may_share_its_name_with_what_leads_to_it() {
    let pod = object(
        "v1",
        "Pod",
        "web",
        "{containers: [{name: a, env: [{name: URL, value: 'http://nas.attic:80'}]}]}",
    );
    for (namesake, expected) in [
        (service("nas", "shop"), &["service-missing"][..]),
        (service("nas", "shop").replace("selector: {app: nas}, ", ""), &[]),
        (object("gateway.envoyproxy.io/v1alpha1", "Backend", "nas", "{}"), &[]),
    ] {
        let all = format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: shop}}}}\n{pod}{namesake}");
        assert_eq!(codes(&Scratch::with(&[("all.yaml", &all)]), &["."]), expected, "{namesake}");
    }
}
