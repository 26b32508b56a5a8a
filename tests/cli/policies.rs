//! Network policies: what `check` finds, and what `trace`, `diff` and `report` say.

mod changes;
mod specs;

use serde_json::{Value, json};

use crate::support::*;

/// `pod` and `container` are more fields for each.
fn workload(id: &str, pod: &str, container: &str) -> String {
    let (namespace, name) = id.split_once('/').unwrap();
    let container =
        format!("{{name: main, image: {name}, ports: [{{name: main, containerPort: 8080}}], {container}}}");
    format!(
        "---\n{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}, namespace: {namespace}}}, spec: {{\
         selector: {{matchLabels: {{app: {name}}}}}, \
         template: {{metadata: {{labels: {{app: {name}}}}}, spec: {{containers: [{container}], {pod}}}}}}}}}\n"
    )
}

fn object(of: &str, id: &str, spec: &str) -> String {
    let ((version, kind), (namespace, name)) = (of.split_once(' ').unwrap(), id.split_once('/').unwrap());
    format!(
        "---\n{{apiVersion: {version}, kind: {kind}, \
         metadata: {{name: {name}, namespace: {namespace}, labels: {{app: {name}}}}}, spec: {{{spec}}}}}\n"
    )
}

fn policy(id: &str, spec: &str) -> String {
    object("networking.k8s.io/v1 NetworkPolicy", id, spec)
}

fn orders() -> String {
    let spec = "selector: {app: orders}, ports: [{name: http, port: 80, targetPort: 8080}]";
    workload("shop/orders", "", "") + &object("v1 Service", "shop/orders", spec)
}

const ADDRESS: &str = "env: [{name: ORDERS, value: 'http://orders.shop.svc'}]";

/// `front/web` calls `shop/orders`.
fn called() -> String {
    let namespace = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: front, labels: {team: web}}}\n";
    orders() + &workload("front/web", "", ADDRESS) + namespace
}

fn on_orders(rules: &str) -> String {
    policy("shop/in", &format!("podSelector: {{matchLabels: {{app: orders}}}}, ingress: [{rules}]"))
}

const FRONT: &str = "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: front}}";
const BLOCKED: &str = "policy-blocks-traffic";

fn codes(files: &[(&str, &str)]) -> String {
    let run = Scratch::with(files).render(&["check", ".", "-o", "json"]);
    assert_eq!(run.code, 0, "{run:?}");
    Vec::from_iter(run.lines().iter().map(|found| found["code"].as_str().unwrap())).join(" ")
}

#[track_caller]
fn expect<const N: usize>(base: &str, rows: [(String, &str); N]) {
    for (more, expected) in rows {
        assert_eq!(codes(&[("all.yaml", &format!("{base}{more}"))]), expected, "{more}");
    }
}

#[test]
fn a_client_is_blocked_only_with_proof() {
    let from = |peer: &str| on_orders(&format!("{{from: [{{{peer}}}]}}"));
    let labelled = |label: &str| from(&format!("namespaceSelector: {{matchLabels: {{{label}}}}}"));
    let shut = |more: String| on_orders("") + &more;
    expect(
        &called(),
        [
            (on_orders(""), BLOCKED),
            (on_orders("{}"), ""),
            (from(FRONT), ""),
            (from("podSelector: {}"), BLOCKED),
            (labelled("team: web"), ""),
            (labelled("team: data"), BLOCKED),
            (labelled("example.com/added: 'yes'"), ""),
            (labelled("team: '${TEAM}'"), ""),
            (from("ipBlock: {cidr: 10.0.0.0/8}"), ""),
            (from("ipBlock: {cidr: 8.8.8.0/24}"), BLOCKED),
            (on_orders("{ports: [{port: main}]}"), ""),
            (on_orders("{ports: [{port: 8000, endPort: 8079}]}"), BLOCKED),
            // Without `policyTypes`, rules for egress shut ingress too.
            (policy("shop/out", "podSelector: {}, egress: [{}]"), BLOCKED),
            (policy("front/out", "podSelector: {}, egress: []"), ""),
            (shut(policy("shop/all", "podSelector: {}, ingress: [{}]")), ""),
            (
                shut(object(
                    "cilium.io/v2 CiliumNetworkPolicy",
                    "shop/c",
                    "endpointSelector: {}, ingress: [{}]",
                )),
                "",
            ),
            (
                shut(object(
                    "cilium.io/v2 CiliumNetworkPolicy",
                    "other/c",
                    "endpointSelector: {}, ingress: [{}]",
                )),
                BLOCKED,
            ),
            (shut(object("helm.toolkit.fluxcd.io/v2 HelmRelease", "shop/extras", "")), ""),
            (shut(object("helm.toolkit.fluxcd.io/v2 HelmRelease", "other/extras", "")), BLOCKED),
        ],
    );
    expect(&orders(), [(shut(workload("front/web", "hostNetwork: true", ADDRESS)), ""), (on_orders(""), "")]);
}

#[test]
fn a_named_port_is_that_of_the_pod_that_is_called() {
    let other = workload("shop/mail", "", "").replace("8080", "2525");
    let by_name = policy("shop/in", "podSelector: {}, ingress: [{ports: [{port: main}]}]");
    let moved = called().replace("{name: main, containerPort: 8080}", "{containerPort: 8080}");
    expect(&(other + &by_name), [(called(), ""), (moved, BLOCKED)]);
}

#[test]
fn an_address_in_a_shared_config_map_needs_one_reader_that_gets_through() {
    let map = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: urls, namespace: shop}, data: {ORDERS: 'http://orders.shop.svc'}}\n";
    let reader = |id| workload(id, "", "envFrom: [{configMapRef: {name: urls}}]");
    let base = orders() + map + &reader("shop/web") + &reader("shop/mail");
    expect(
        &base,
        [(on_orders(""), BLOCKED), (on_orders("{from: [{podSelector: {matchLabels: {app: web}}}]}"), "")],
    );
}

#[test]
fn a_policy_in_another_build_may_allow_it_unless_that_is_an_alternative() {
    let (shut, open) = (called() + &on_orders(""), policy("shop/all", "podSelector: {}, ingress: [{}]"));
    for (other, expected) in [(open.clone(), ""), (called() + &open, BLOCKED)] {
        let list = "resources: [all.yaml]";
        let files = [
            ("a/kustomization.yaml", list),
            ("a/all.yaml", &shut),
            ("b/kustomization.yaml", list),
            ("b/all.yaml", &other),
        ];
        assert_eq!(codes(&files), expected);
    }
}

#[test]
fn gateways_and_scrapers_are_held_against_the_policies() {
    let named = |name: &str| {
        on_orders(&format!(
            "{{from: [{{namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: {name}}}}}}}]}}"
        ))
    };
    let ingress = |class: &str| {
        let spec = format!(
            "ingressClassName: {class}, defaultBackend: {{service: {{name: orders, port: {{number: 80}}}}}}"
        );
        object("networking.k8s.io/v1 Ingress", "shop/orders", &spec)
    };
    let (neighbours, traefik) = (on_orders("{from: [{podSelector: {}}]}"), workload("edge/traefik", "", ""));
    expect(
        &(orders() + &ingress("traefik")),
        [
            (on_orders(""), BLOCKED),
            (neighbours.clone(), BLOCKED),
            (neighbours.clone() + &workload("shop/traefik", "", ""), ""),
            (named("anywhere"), ""),
            (named("anywhere") + &traefik, BLOCKED),
            (named("edge") + &traefik, ""),
        ],
    );
    let monitor = "selector: {matchLabels: {app: orders}}, endpoints: [{port: http}]";
    let pod_monitor = "selector: {matchLabels: {app: orders}}, podMetricsEndpoints: [{port: main}]";
    let all = "serviceMonitorSelector: {}, serviceMonitorNamespaceSelector: {}, podMonitorSelector: {}, podMonitorNamespaceSelector: {}";
    let prometheus = object("monitoring.coreos.com/v1 Prometheus", "watch/main", all);
    for (kind, spec) in [("ServiceMonitor", monitor), ("PodMonitor", pod_monitor)] {
        expect(
            &(orders() + &object(&format!("monitoring.coreos.com/v1 {kind}"), "shop/orders", spec)),
            [
                (neighbours.clone(), BLOCKED),
                (named("anywhere"), ""),
                (named("anywhere") + &prometheus, BLOCKED),
                (named("watch") + &prometheus, ""),
            ],
        );
    }
}

#[test]
fn stated_pods_hold_only_for_their_own_gateway() {
    let route =
        "parentRefs: [{name: edge, namespace: one}], rules: [{backendRefs: [{name: orders, port: 80}]}]";
    let all = orders()
        + &object("gateway.networking.k8s.io/v1 HTTPRoute", "shop/orders", route)
        + &on_orders(&format!("{{from: [{{{FRONT}}}]}}"));
    for (gateway, expected) in [("one/edge", BLOCKED), ("two/edge", "")] {
        let config = format!("gateways: {{edge: {{gateway: {gateway}, pods: elsewhere/proxy}}}}");
        assert_eq!(codes(&[("all.yaml", &all), (".render-config.yaml", &config)]), expected);
    }
}

#[test]
fn dns_is_blocked_only_if_no_rule_could_let_it_out() {
    const DNS: &str = "policy-blocks-dns";
    let shop = "{to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}}]}";
    let out = |rule: &str| {
        policy("front/out", &format!("podSelector: {{}}, policyTypes: [Egress], egress: [{shop}, {rule}]"))
    };
    expect(
        &called(),
        [
            (out(""), DNS),
            (out("{ports: [{port: 53}]}"), DNS),
            (out("{ports: [{port: 53, protocol: UDP}]}"), ""),
            (out("{ports: [{port: 5353, protocol: UDP}]}"), ""),
            (out("{to: [{namespaceSelector: {}}]}"), ""),
            (out("{to: [{ipBlock: {cidr: 169.254.20.10/32}}]}"), ""),
            (
                out(
                    "{to: [{podSelector: {matchLabels: {k8s-app: kube-dns}}}], ports: [{port: 53, protocol: UDP}]}",
                ),
                DNS,
            ),
            // It calls nothing.
            (policy("shop/out", "podSelector: {}, policyTypes: [Egress]"), ""),
        ],
    );
    let told = |url: &str| workload("front/web", "", &format!("env: [{{name: API, value: '{url}'}}]"));
    let to_internet = out("{to: [{ipBlock: {cidr: 0.0.0.0/0}}], ports: [{port: 443}]}");
    let map = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: urls, namespace: front}, data: {ORDERS: 'http://orders.shop.svc'}}\n";
    expect(
        &orders(),
        [
            (told("https://api.example.com/v1") + &to_internet, DNS),
            (told("https://192.0.2.1/v1") + &to_internet, ""),
            // It may be the address that it is known by.
            (told("https://web.example.com") + &out(""), ""),
            (workload("front/web", "", "envFrom: [{configMapRef: {name: urls}}]") + map + &out(""), DNS),
        ],
    );
}

#[test]
fn a_slip_is_reported_once_and_at_its_line() {
    const NOTHING: &str = "policy-selects-nothing";
    let from = |peers: &str| on_orders(&format!("{{from: [{peers}]}}"));
    let pods = |name: &str| format!("podSelector: {{matchLabels: {{app: {name}}}}}");
    expect(
        &called(),
        [
            (policy("shop/in", &pods("odrers")), NOTHING),
            (policy("shop/in", &pods("billing")), ""),
            (policy("shop/in", "podSelector: {matchLabels: {app.kubernetes.io/name: orders}}"), NOTHING),
            (from(&format!("{{{FRONT}, {}}}", pods("wbe"))), NOTHING),
            (from(&format!("{{{}}}", pods("web"))), NOTHING),
            (from("{namespaceSelector: {matchLabels: {name: front}}}"), NOTHING),
            (from("{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: fornt}}}"), NOTHING),
            (from(&format!("{{{FRONT}}}, {{{}}}", pods("web"))), "policy-peer-split"),
            (from(&format!("{{{FRONT}}}, {{{}}}", pods("orders"))), ""),
            (on_orders("{ports: [{port: mian}]}"), "policy-port-unused"),
            (on_orders("{ports: [{port: 8081}]}"), "policy-port-unused"),
            (on_orders("{ports: [{port: 8080, protocol: UDP}]}"), "policy-port-unused"),
            (on_orders("{ports: [{port: 8080}, {port: 8081}]}"), ""),
            (
                on_orders("{from: [{podSelector: {}}], ports: [{port: 8080}]}, {ports: [{port: 80}]}"),
                "policy-names-service-port",
            ),
        ],
    );
}

#[test]
fn trace_names_the_rule_or_the_policies() {
    let shop =
        "podSelector: {}, policyTypes: [Egress], egress: [{ports: [{port: 53, protocol: UDP}, {port: @}]}]";
    let out = |port| policy("front/out", &shop.replace('@', port));
    let deny =
        object("cilium.io/v2 CiliumNetworkPolicy", "shop/c", "endpointSelector: {}, ingressDeny: [{}]");
    for (more, verdict, policies) in [
        (on_orders("{}") + &out("main"), "arrives", "in out"),
        (on_orders("") + &policy("shop/none", "podSelector: {}"), "stops", "in none"),
        (out("80"), "stops", "out"),
        (
            policy("front/out", "podSelector: {}, policyTypes: [Egress], egress: [{ports: [{port: 8080}]}]"),
            "stops",
            "out",
        ),
        (on_orders("{from: [{ipBlock: {cidr: 0.0.0.0/0}}]}"), "unknown", "in"),
        (on_orders("{}") + &deny, "unknown", "c"),
    ] {
        let scratch = Scratch::with(&[("all.yaml", &(called() + &more))]);
        let line =
            &scratch.render(&["trace", "orders.shop:80", "--client", "front/web", "-o", "json"]).lines()[0];
        let hops = items(&line["hops"])
            .iter()
            .filter_map(|hop| Some(hop["object"].as_str()?.split_once("Policy/")?.1));
        let mut hops = Vec::from_iter(hops);
        hops.sort_unstable();
        assert_eq!(
            (line["verdict"].as_str().unwrap(), hops.join(" ").as_str()),
            (verdict, policies),
            "{more}{line}"
        );
    }
}

#[test]
fn report_lists_the_callers_on_the_services_ports() {
    let rules = format!("{{from: [{{{FRONT}}}], ports: [{{port: 8080}}, {{port: 9090}}]}}");
    let callers = |more: String| -> Value {
        let scratch = Scratch::with(&[("all.yaml", &(orders() + &more))]);
        scratch.render(&["report", ".", "-o", "json"]).lines()[0]["callers"].clone()
    };
    let allowed =
        json!([{"peer": "front/*", "port": "8080/TCP", "policy": "shop/in", "file": "all.yaml", "line": 6}]);
    assert_eq!(callers(on_orders(&rules)), json!({"isolated": true, "allowed": allowed, "unknown": null}));
    assert_eq!(callers(policy("other/none", "podSelector: {}"))["isolated"], false);
    let chart = object("helm.toolkit.fluxcd.io/v2 HelmRelease", "shop/extras", "");
    assert!(callers(on_orders("") + &chart)["unknown"].is_string());
    assert_eq!(callers(String::new()), Value::Null);
}

/// All pairs would be past the limit on steps, which fails the run.
#[test]
fn many_policies_with_a_common_label_take_linear_steps() {
    let count = case_count(5000);
    let one = |number: usize| {
        let labels = |number| format!("{{all: shop, app: s{number}}}");
        let rule = format!("{{from: [{{podSelector: {{matchLabels: {}}}}}]}}", labels((number + 1) % count));
        object(
            "v1 Service",
            &format!("shop/s{number}"),
            &format!("selector: {}, ports: [{{port: 80}}]", labels(number)),
        ) + &policy(
            &format!("shop/s{number}"),
            &format!("podSelector: {{matchLabels: {}}}, ingress: [{rule}]", labels(number)),
        )
    };
    let scratch = Scratch::with(&[("all.yaml", &String::from_iter((0..count).map(one)))]);
    let rows = json_lines(&scratch.render(&["report", ".", "-o", "json"]).ok());
    assert_eq!(rows.len(), count);
    assert!(rows.iter().all(|row| items(&row["callers"]["allowed"]).len() == 1));
}
