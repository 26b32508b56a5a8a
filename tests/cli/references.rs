//! What refers to a Service: each kind's reference is followed, and what only looks wrong is left alone.

use crate::support::*;

/// `web` is an ordinary Service with its pods, `far` an ExternalName, `peers` headless, and `db` has no selector.
const SERVICES: &str = "
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop, labels: {app: web, tier: front}},
 spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 3000}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: named, namespace: shop, labels: {tier: front}},
 spec: {selector: {app: web}, ports: [{name: admin, port: 81, targetPort: main}, {name: spare, port: 82, targetPort: main}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: far, namespace: shop}, spec: {type: ExternalName, externalName: example.com}}
---
{apiVersion: v1, kind: Service, metadata: {name: peers, namespace: shop}, spec: {clusterIP: None, ports: [{port: 443}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: db, namespace: shop}, spec: {ports: [{name: sql, port: 5432, appProtocol: https}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: orders, namespace: shop}, spec: {ports: [{port: 8080}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: site, namespace: shop},
 spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{image: site, ports: [{name: main, containerPort: 3000}]}]}}}}
";

const PORT: &str = "service-port-missing";
const MISSING: &str = "service-missing";
const FINE: &str = "";

/// A file of documents in flow style. kubectl would take one that starts with `{` for JSON.
fn file(documents: &str) -> String {
    let parts = documents.split("\n---\n");
    parts.map(|part| format!("---\n# flow\n{}\n", part.trim())).collect()
}

fn object(kind: &str, rest: &str) -> String {
    let version = match kind {
        "Ingress" | "NetworkPolicy" => "networking.k8s.io/v1",
        "Route" => "route.openshift.io/v1",
        "VirtualService" | "ServiceEntry" => "networking.istio.io/v1",
        "HTTPProxy" => "projectcontour.io/v1",
        "ServiceMonitor" => "monitoring.coreos.com/v1",
        "VMServiceScrape" => "operator.victoriametrics.com/v1beta1",
        "APIService" => "apiregistration.k8s.io/v1",
        "CustomResourceDefinition" => "apiextensions.k8s.io/v1",
        "EndpointSlice" => "discovery.k8s.io/v1",
        "Endpoints" | "Service" => "v1",
        "Deployment" | "StatefulSet" => "apps/v1",
        "Rollout" => "argoproj.io/v1alpha1",
        "IPAddressPool" => "metallb.io/v1beta1",
        "HelmRelease" => "helm.toolkit.fluxcd.io/v2",
        _ if kind.starts_with("IngressRoute") => "traefik.io/v1alpha1",
        _ if kind.ends_with("WebhookConfiguration") => "admissionregistration.k8s.io/v1",
        _ => "gateway.networking.k8s.io/v1",
    };
    let metadata = if rest.starts_with("metadata") { "" } else { "metadata: {name: it, namespace: shop}, " };
    format!("{{apiVersion: {version}, kind: {kind}, {metadata}{rest}}}")
}

fn codes(scratch: &Scratch, arguments: &[&str]) -> String {
    let run = scratch.render(&[&["check", "-o", "json"], arguments].concat());
    let has_error = run.lines().iter().any(|found| found["severity"] == "error");
    assert_eq!(run.code, i32::from(has_error), "{}{}", run.stdout, run.stderr);
    run.lines().iter().map(|found| found["code"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

/// Checks each text beside [`SERVICES`], and compares the codes of the findings.
#[track_caller]
fn expect(cases: impl IntoIterator<Item = (String, &'static str)>) {
    let mut wrong = Vec::new();
    for (text, expected) in cases {
        let found =
            codes(&Scratch::with(&[("services.yaml", &file(SERVICES)), ("it.yaml", &file(&text))]), &["."]);
        if found != expected {
            wrong.push(format!("{text}\n  gave `{found}`, not `{expected}`"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Like [`expect`] for one kind, with each case put in place of the `@` in `shape`.
#[track_caller]
fn expect_in(kind: &str, shape: &str, cases: &[(&str, &'static str)]) {
    expect(cases.iter().map(|(part, code)| (object(kind, &shape.replace('@', part)), *code)));
}

fn both(one: String, other: String) -> String {
    format!("{one}\n---\n{other}")
}

#[test]
fn ingress() {
    let backends = [
        ("service: {name: web, port: {number: 80}}", FINE),
        ("service: {name: web, port: {name: http}}", FINE),
        ("service: {name: web, port: {number: 81}}", PORT),
        ("service: {name: web, port: {name: https}}", PORT),
        ("service: {name: web, port: {number: 3000}}", "ingress-names-target-port"),
        ("service: {name: far, port: {number: 8443}}", FINE),
        ("service: {name: web, port: {name: use-annotation}}", FINE),
        ("service: {name: web, port: {number: '${PORT}'}}", FINE),
        ("resource: {kind: Bucket, name: wbe}", FINE),
    ];
    expect_in(
        "Ingress",
        "spec: {rules: [{http: {paths: [{pathType: ImplementationSpecific, backend: {@}}]}}]}",
        &backends,
    );
    let old = |port: &str| {
        let spec = format!("spec: {{backend: {{serviceName: web, servicePort: {port}}}}}");
        object("Ingress", &spec).replace("/v1", "/v1beta1")
    };
    expect([(old("http"), "api-version-or-kind"), (old("81"), "api-version-or-kind service-port-missing")]);
    expect_in(
        "Ingress",
        "spec: {@}",
        &[
            ("defaultBackend: {service: {name: web, port: {number: 81}}}", PORT),
            ("ingressClassName: traefik, defaultBackend: {service: {name: web, port: {number: 3000}}}", PORT),
        ],
    );
}

#[test]
fn a_service_is_missing_only_on_evidence() {
    expect_in(
        "Ingress",
        "spec: {defaultBackend: {service: {name: @}}}",
        &[
            ("grafana, port: {number: 80}", FINE),
            ("ordres, port: {number: 8080}", MISSING),
            ("orders-svc, port: {number: 8080}", MISSING),
            ("site, port: {number: 80}", MISSING),
            ("orders2, port: {number: 8080}", FINE),
            ("ordres, port: {number: 9000}", FINE),
            ("'${NAME}', port: {number: 80}", FINE),
        ],
    );
    let ingress = |namespace: &str, name: &str| {
        let metadata = format!("metadata: {{name: it, namespace: {namespace}}}");
        object(
            "Ingress",
            &format!(
                "{metadata}, spec: {{defaultBackend: {{service: {{name: {name}, port: {{number: 8080}}}}}}}}"
            ),
        )
    };
    expect([
        (ingress("edge", "orders"), MISSING),
        (both(ingress("shop", "orders-svc"), object("HelmRelease", "metadata: {name: orders}")), FINE),
    ]);
}

#[test]
fn gateway_api_routes() {
    let shape = "spec: {rules: [{@}]}";
    for kind in ["HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute"] {
        expect_in(
            kind,
            if kind == "TLSRoute" { "spec: {hostnames: [a], rules: [{@}]}" } else { shape },
            &[("backendRefs: [{name: db, port: 5432}]", FINE), ("backendRefs: [{name: db, port: 1}]", PORT)],
        );
    }
    expect_in("UDPRoute", shape, &[("backendRefs: [{name: db, port: 5432}]", PORT)]);
    expect_in(
        "HTTPRoute",
        shape,
        &[
            ("backendRefs: [{name: web}]", "missing-field"),
            ("backendRefs: [{name: web, port: 1, kind: ServiceImport}]", FINE),
            ("backendRefs: [{name: web, port: 1, group: example.com}]", FINE),
            ("backendRefs: [{name: web, port: 1, group: '', kind: Service}]", PORT),
            ("backendRefs: [{name: far, port: 1}]", FINE),
            ("filters: [{type: RequestRedirect, requestRedirect: {}}]", FINE),
            ("filters: [{type: RequestMirror, requestMirror: {backendRef: {name: web, port: 1}}}]", PORT),
            (
                "backendRefs: [{name: web, port: 80, filters: [{type: RequestMirror, requestMirror: {backendRef: {name: web, port: 1}}}]}]",
                PORT,
            ),
        ],
    );
}

#[test]
fn a_backend_in_another_namespace_needs_a_grant() {
    let route = |parent: &str| {
        let rules = "rules: [{backendRefs: [{name: web, namespace: shop, port: 80}]}]";
        object(
            "HTTPRoute",
            &format!("metadata: {{name: it, namespace: edge}}, spec: {{parentRefs: [{parent}], {rules}}}"),
        )
    };
    let with_grant = |kind: &str, to: &str| {
        let from = format!("{{group: gateway.networking.k8s.io, kind: {kind}, namespace: edge}}");
        let grant = format!("spec: {{from: [{from}], to: [{{group: '', kind: Service{to}}}]}}");
        both(route("{name: edge, namespace: infra}"), object("ReferenceGrant", &grant))
    };
    expect([
        (route("{name: edge}"), "reference-grant-missing"),
        (route("{name: web, kind: Service}"), FINE),
        (with_grant("HTTPRoute", ""), FINE),
        (with_grant("HTTPRoute", ", name: web"), FINE),
        (with_grant("HTTPRoute", ", name: db"), "reference-grant-missing"),
        (with_grant("GRPCRoute", ""), "reference-grant-missing"),
    ]);
}

#[test]
fn openshift_routes() {
    expect_in(
        "Route",
        "spec: {@}",
        &[
            ("to: {name: web}", FINE),
            ("to: {name: web}, port: {targetPort: http}", FINE),
            ("to: {name: web}, port: {targetPort: 3000}", FINE),
            ("to: {name: web}, port: {targetPort: 80}", PORT),
            ("to: {name: web}, port: {targetPort: main}", PORT),
            ("to: {name: named}, port: {targetPort: 1234}", PORT),
            ("to: {name: named}, port: {targetPort: 3000}", FINE),
            ("to: {name: web}, alternateBackends: [{name: db}], port: {targetPort: http}", PORT),
            ("to: {name: web}, tls: {termination: passthrough}", "passthrough-to-http"),
        ],
    );
}

#[test]
fn traefik_routes() {
    let shape = "spec: {routes: [{services: [{@}]}]}";
    for kind in ["IngressRoute", "IngressRouteTCP", "IngressRouteUDP"] {
        expect_in(kind, shape, &[("name: web, port: 3000", PORT)]);
    }
    expect_in(
        "IngressRoute",
        shape,
        &[
            ("name: web, port: http", FINE),
            ("name: web", PORT),
            ("name: web, kind: TraefikService", FINE),
            ("name: web@internal, kind: TraefikService", FINE),
            ("name: far, port: 8443", "external-name-refused"),
        ],
    );
    let old = object("IngressRoute", &shape.replace('@', "name: web, port: 1"))
        .replace("traefik.io", "traefik.containo.us");
    expect([(old, PORT)]);
}

#[test]
fn istio_virtual_services() {
    expect_in(
        "VirtualService",
        "spec: {hosts: [ordres], http: [{route: [{destination: {@}}]}]}",
        &[
            ("host: web", FINE),
            ("host: web, port: {number: 3000}", PORT),
            ("host: web.shop.svc.cluster.local, port: {number: 3000}", PORT),
            ("host: web.shop, port: {number: 3000}", "service-missing"),
            ("host: web.shop.svc.example.org, port: {number: 3000}", FINE),
            ("host: web.other.svc.cluster.local", MISSING),
        ],
    );
    expect_in(
        "VirtualService",
        "spec: {@}",
        &[
            ("http: [{mirror: {host: web, port: {number: 1}}}]", PORT),
            ("http: [{mirrors: [{destination: {host: web, port: {number: 1}}}]}]", PORT),
            ("tcp: [{route: [{destination: {host: db, port: {number: 1}}}]}]", PORT),
            ("tls: [{route: [{destination: {host: web}}]}]", "istio-port-not-tls"),
            ("tls: [{route: [{destination: {host: db}}]}]", FINE),
            ("http: [{route: [{destination: {host: named}}]}]", FINE),
            ("gateways: [edge], http: [{route: [{destination: {host: named}}]}]", PORT),
        ],
    );
    let to_entry = object("VirtualService", "spec: {http: [{route: [{destination: {host: ordres}}]}]}");
    expect([(both(to_entry, object("ServiceEntry", "spec: {hosts: [ordres]}")), FINE)]);
}

#[test]
fn contour_proxies() {
    expect_in(
        "HTTPProxy",
        "spec: {@}",
        &[
            ("routes: [{services: [{name: web, port: 80}]}]", FINE),
            ("routes: [{services: [{name: web, port: 80, healthPort: 9}]}]", PORT),
            ("tcpproxy: {services: [{name: db, port: 1}]}", PORT),
            ("routes: [{services: [{name: far, port: 80}]}]", "external-name-refused service-port-missing"),
            ("includes: [{name: ordres}]", FINE),
        ],
    );
}

#[test]
fn monitors() {
    let web = "spec: {selector: {matchLabels: {app: web}}, endpoints: [{@}]}";
    expect_in("VMServiceScrape", web, &[("port: stats", PORT)]);
    expect_in(
        "ServiceMonitor",
        web,
        &[
            ("port: http", FINE),
            ("port: stats", PORT),
            ("port: '80'", PORT),
            ("port: 'h.*'", FINE),
            ("targetPort: 3000", FINE),
            ("targetPort: main", FINE),
            ("targetPort: 80", PORT),
            ("targetPort: 15090", FINE),
        ],
    );
    expect_in(
        "ServiceMonitor",
        "spec: {@, endpoints: [{port: http}]}",
        &[
            ("selector: {matchLabels: {tier: front}}", FINE),
            ("selector: {matchLabels: {k8s-app: kubelet}}", FINE),
            ("selector: {matchLabels: {tier: frnot}}", "monitor-misses"),
            (
                "selector: {matchLabels: {app: web}}, namespaceSelector: {matchNames: [other]}",
                "monitor-misses",
            ),
            ("selector: {matchLabels: {app: web}}, namespaceSelector: {matchNames: [other, shop]}", FINE),
            (
                "selector: {matchLabels: {tier: front}, matchExpressions: [{key: app, operator: DoesNotExist}]}",
                PORT,
            ),
        ],
    );
    expect_in("ServiceMonitor", "spec: {selector: {}, endpoints: [{port: @}]}", &[("stats", FINE)]);
    let outside = "metadata: {name: it, namespace: ops}, spec: {selector: {matchLabels: {app: web}}, endpoints: [{port: http}]@}";
    expect_in(
        "ServiceMonitor",
        outside,
        &[("", "monitor-misses"), (", namespaceSelector: {any: true}", FINE)],
    );
}

#[test]
fn calls_from_the_api_server() {
    let services = [
        ("service: {name: web, namespace: shop, port: 80}", FINE),
        ("service: {name: web, namespace: shop}", PORT),
        ("service: {name: web, namespace: system, port: 80}", MISSING),
        ("service: {name: far, namespace: shop}", FINE),
        ("service: {name: peers, namespace: shop}", "webhook-service-headless"),
        ("url: 'https://web.shop.svc:1'", FINE),
    ];
    let crd = "metadata: {name: it}, spec: {conversion: {strategy: Webhook, webhook: {clientConfig: {@}}}}";
    expect_in(
        "ValidatingWebhookConfiguration",
        "metadata: {name: it}, webhooks: [{clientConfig: {@}}]",
        &services,
    );
    expect_in(
        "MutatingWebhookConfiguration",
        "metadata: {name: it}, webhooks: [{clientConfig: {@}}]",
        &services[..2],
    );
    expect_in("APIService", "metadata: {name: it}, spec: {@}", &services);
    expect_in("CustomResourceDefinition", crd, &services);
    expect_in("CustomResourceDefinition", &crd.replace("Webhook", "None"), &[(services[1].0, FINE)]);
}

#[test]
fn hand_written_endpoints() {
    let ports = [
        ("{name: sql, port: 15432}", FINE),
        ("{name: sql, port: 1}, {name: spare, port: 2}", FINE),
        ("{port: 5432}", PORT),
        ("{name: sql, port: 5432, protocol: UDP}", PORT),
    ];
    let slice = "metadata: {name: any, namespace: shop, labels: {kubernetes.io/service-name: db}}, addressType: IPv4, ports: [@]";
    expect_in("Endpoints", "metadata: {name: db, namespace: shop}, subsets: [{ports: [@]}]", &ports);
    expect_in("EndpointSlice", slice, &ports);
    let with = |port: &str| object("EndpointSlice", &slice.replace('@', port));
    expect([(both(with("{name: sql}"), with("{name: spare}")), FINE)]);
}

#[test]
fn stateful_sets_and_rollouts() {
    let set = "spec: {@template: {metadata: {labels: {app: it}}}}";
    expect_in(
        "StatefulSet",
        set,
        &[
            ("", FINE),
            ("serviceName: peers, ", FINE),
            ("serviceName: unknown, ", FINE),
            ("serviceName: peer, ", "governing-service-missing"),
        ],
    );
    let pods = |app: &str| {
        format!("template: {{metadata: {{labels: {{app: {app}}}}}, spec: {{containers: [{{image: site}}]}}}}")
    };
    let rollout = |pods: &str, strategy: &str| {
        object("Rollout", &format!("spec: {{{pods}, strategy: {{{strategy}}}}}"))
    };
    expect([
        (rollout(&pods("web"), "blueGreen: {activeService: web, previewService: named}"), FINE),
        (rollout(&pods("web"), "canary: {stableService: web, canaryService: web}"), "rollout-service-unfit"),
        (rollout(&pods("other"), "canary: {stableService: web}"), "rollout-service-unfit"),
        (rollout("workloadRef: {name: site}", "canary: {stableService: web}"), FINE),
        (rollout(&pods("web"), "canary: {pingPong: {pingService: web, pongService: nmaed}}"), MISSING),
        (rollout(&pods("web"), "canary: {trafficRouting: {alb: {rootService: nmaed}}}"), FINE),
    ]);
}

#[test]
fn network_policies() {
    const WRONG: &str = "policy-names-service-port";
    expect_in(
        "NetworkPolicy",
        "spec: {podSelector: {matchLabels: {app: web}}, ingress: [{ports: [@]}]}",
        &[
            ("{port: 80}", WRONG),
            ("{port: http}", WRONG),
            ("{port: 3000}", FINE),
            ("{port: main}", FINE),
            ("{port: 80}, {port: 3000}", FINE),
            ("{port: 80}, {protocol: TCP}", FINE),
            ("{port: 80, endPort: 4000}", FINE),
            ("{port: 80, protocol: UDP}", "policy-port-unused"),
        ],
    );
    expect_in(
        "NetworkPolicy",
        "spec: {podSelector: {}, egress: [{to: [@], ports: [{port: 80}]}]}",
        &[
            ("{podSelector: {matchLabels: {app: web}}}", WRONG),
            ("{podSelector: {matchLabels: {app: web}}}, {ipBlock: {cidr: 0.0.0.0/0}}", FINE),
            ("{podSelector: {matchLabels: {app: web}}, namespaceSelector: {}}", FINE),
            ("", FINE),
        ],
    );
}

#[test]
fn address_pools() {
    const WRONG: &str = "address-outside-pool";
    let case = |annotations: &str, pool: &str| {
        let metadata = format!("metadata: {{name: edge, namespace: shop, annotations: {{{annotations}}}}}");
        let service =
            object("Service", &format!("{metadata}, spec: {{type: LoadBalancer, ports: [{{port: 80}}]}}"));
        let addresses = "addresses: [10.0.0.10 - 10.0.0.20, 10.1.0.0/24]";
        both(
            service,
            object("IPAddressPool", &format!("metadata: {{name: office}}, spec: {{{addresses}, {pool}}}")),
        )
    };
    expect([
        (case("metallb.io/loadBalancerIPs: 10.0.0.20", "autoAssign: false"), FINE),
        (case("metallb.io/loadBalancerIPs: 10.1.0.255", ""), FINE),
        (case("metallb.io/loadBalancerIPs: 10.0.0.21", ""), WRONG),
        (case("metallb.io/address-pool: office", ""), FINE),
        (case("metallb.io/address-pool: ofice", ""), WRONG),
        (case("metallb.io/address-pool: elsewhere, metallb.io/loadBalancerIPs: 10.9.0.1", ""), FINE),
        (case("metallb.io/address-pool: office", "serviceAllocation: {namespaces: [shop]}"), FINE),
        (case("metallb.io/address-pool: office", "serviceAllocation: {namespaces: [ops]}"), WRONG),
        (
            case(
                "metallb.io/address-pool: office",
                "serviceAllocation: {serviceSelectors: [{matchLabels: {a: b}}]}",
            ),
            WRONG,
        ),
    ]);
    for (address, is_wrong) in [("10.0.0.20", false), ("10.0.0.21", true)] {
        let old = file(&case(&format!("metallb.universe.tf/loadBalancerIPs: {address}"), ""));
        assert_eq!(codes(&Scratch::with(&[("it.yaml", &old)]), &["."]).contains(WRONG), is_wrong);
    }
}

#[test]
fn clients() {
    let variable = "spec: {template: {spec: {containers: [{env: [{name: @}]}]}}}";
    expect_in(
        "Deployment",
        variable,
        &[
            ("A, value: 'orders:8080'", FINE),
            ("A, value: 'orders:8081'", PORT),
            ("A, value: 'postgres://me:pw@db.shop:5433/x'", PORT),
            ("A, value: 'db:5432,orders.shop.svc.cluster.local:1234'", PORT),
            ("A, value: 'dns:///orders:9090'", PORT),
            ("A, value: 'http://orders.shop.svc/'", PORT),
            ("A, value: 'http://web/'", FINE),
            ("A, value: 'http://ordres:8080'", MISSING),
            ("A, value: 'orders.other.svc:8080'", MISSING),
            ("A, value: 'https://orders.com/'", FINE),
            ("A, value: 'orders:$(PORT)'", FINE),
            ("A, value: 'peers:7000'", FINE),
            ("A, value: 'web-0.peers.shop.svc:7000'", FINE),
            ("A, value: 'https://far'", FINE),
            ("A, value: 'db:16'", FINE),
            ("A, value: ordres", FINE),
            ("DB_IMAGE, value: 'db:2024'", FINE),
            ("ORDERS_HOST, value: ordres", MISSING),
            ("DB_HOST, value: db}, {name: DB_PORT, value: '5433'", PORT),
            ("ORDERS_URL, value: 'http://orders'}, {name: ORDERS_PORT, value: '8080'", FINE),
            ("ORDERS_URL, value: 'http://orders'}, {name: ORDERS_PORT, valueFrom: {}", FINE),
        ],
    );
    expect_in(
        "Deployment",
        "spec: {template: {spec: {initContainers: [{args: [@]}]}}}",
        &[
            ("'--db=db:5433'", PORT),
            ("--db, 'db:5433'", PORT),
            ("'until curl http://orders:80/ready; do sleep 1; done'", PORT),
            ("'--listen=web:3000'", FINE),
        ],
    );
}

#[test]
fn two_routes_for_one_host_and_path() {
    let route = |name: &str, parent: &str, matches: &str, backend: &str| {
        let rules = format!("rules: [{{matches: [{matches}], backendRefs: [{backend}]}}]");
        let spec = format!("spec: {{parentRefs: [{{name: {parent}}}], hostnames: [a.example.com], {rules}}}");
        object("HTTPRoute", &format!("metadata: {{name: {name}, namespace: shop}}, {spec}"))
    };
    let (api, web, db) = ("{path: {value: /api}}", "{name: web, port: 80}", "{name: db, port: 5432}");
    let beside_first = |second: String| both(route("one", "edge", api, web), second);
    expect([
        (beside_first(route("two", "edge", api, db)), "route-conflict"),
        (beside_first(route("two", "edge", api, web)), FINE),
        (beside_first(route("one", "edge", api, db)), FINE),
        (beside_first(route("two", "office", api, db)), FINE),
        (beside_first(route("two", "edge", "{path: {type: Exact, value: /api}}", db)), FINE),
        (beside_first(route("two", "edge", "{path: {value: /api}, method: POST}", db)), FINE),
        (route("one", "edge", api, &format!("{web}, {db}")), FINE),
    ]);
}

#[test]
fn selectors_that_take_other_pods() {
    const WRONG: &str = "selector-takes-others";
    expect_in(
        "Deployment",
        "spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{@}]}}}",
        &[
            ("image: worker", WRONG),
            ("image: site, args: [work]", WRONG),
            ("image: 'site:canary'", FINE),
            ("image: other, ports: [{containerPort: 3000}]", FINE),
            ("image: other, args: [--port=3000]", FINE),
        ],
    );
    let service = |app: &str| {
        object("Service", &format!("spec: {{selector: {{app: {app}}}, ports: [{{port: 3000}}]}}"))
    };
    let pods = |container: &str| {
        object(
            "Deployment",
            &format!(
                "spec: {{template: {{metadata: {{labels: {{app: it}}}}, spec: {{containers: [{container}]}}}}}}"
            ),
        )
    };
    expect([
        (both(service("web"), pods("{image: it, ports: [{containerPort: 3000}]}")), WRONG),
        (service("wbe"), "selector-misses"),
        (both(service("it"), pods("{env: [{name: PORT, value: '3000'}]}")), FINE),
        (both(service("it"), pods("{env: [{name: PORT, value: '3001'}]}")), "target-port-undeclared"),
    ]);
}

fn ingress_to_orders(port: u16) -> String {
    file(&object(
        "Ingress",
        &format!(
            "metadata: {{name: it}}, spec: {{defaultBackend: {{service: {{name: orders, port: {{number: {port}}}}}}}}}"
        ),
    ))
}

const ORDERS: &str =
    "apiVersion: v1\nkind: Service\nmetadata: {name: orders}\nspec: {ports: [{port: 8080}]}\n";

#[test]
fn builds_are_matched_apart() {
    let scratch = Scratch::with(&[
        ("a/kustomization.yaml", "resources: [orders.yaml]"),
        ("a/orders.yaml", ORDERS),
        ("b/kustomization.yaml", "resources: [ingress.yaml]"),
        ("b/ingress.yaml", &ingress_to_orders(1)),
        ("loose/ingress.yaml", &ingress_to_orders(1)),
    ]);
    assert_eq!(codes(&scratch, &["."]), FINE);
    scratch.write("b/kustomization.yaml", "resources: [ingress.yaml, ../a]");
    assert_eq!(codes(&scratch, &["."]), PORT);
}

#[test]
fn an_incomplete_build_lacks_nothing() {
    let scratch = Scratch::with(&[
        ("kustomization.yaml", "resources: [orders.yaml, ingress.yaml]"),
        ("orders.yaml", &ORDERS.replace("orders", "ordres")),
        ("ingress.yaml", &ingress_to_orders(8080)),
    ]);
    assert_eq!(codes(&scratch, &["."]), MISSING);
    scratch.write("kustomization.yaml", "resources: [orders.yaml, ingress.yaml]\nhelmCharts: [{name: more}]");
    assert_eq!(codes(&scratch, &["."]), FINE);
}

#[test]
fn an_unlisted_file_is_evidence() {
    let scratch = Scratch::with(&[
        ("kustomization.yaml", "resources: [ingress.yaml]"),
        ("orders.yaml", ORDERS),
        ("ingress.yaml", &ingress_to_orders(8080)),
    ]);
    assert!(codes(&scratch, &["."]).contains(MISSING));
}

#[test]
fn a_loose_route_may_be_for_any_environment_of_a_spec() {
    let spec = "components: {orders: {ports: 8080}}\nenvironments:\n  dev: {}\n  prod: {components: {orders: {ports: 80}}}\n";
    for (port, expected) in [(80, FINE), (8080, FINE), (81, PORT)] {
        let scratch = Scratch::with(&[("spec.yaml", spec), ("ingress.yaml", &ingress_to_orders(port))]);
        assert_eq!(codes(&scratch, &["."]), expected);
    }
}

#[test]
fn a_specs_service_must_be_in_its_workloads_namespace() {
    let workload = file(&object("Deployment", "spec: {template: {metadata: {labels: {app: web}}}}"));
    for (namespace, expected) in [("shop", FINE), ("store", "workload-in-other-namespace")] {
        let spec =
            format!("namespace: {namespace}\ncomponents: {{web: {{selector: {{app: web}}, ports: 80}}}}\n");
        let scratch = Scratch::with(&[("specs/spec.yaml", &spec), ("apps/web/pods.yaml", &workload)]);
        assert_eq!(codes(&scratch, &["."]), expected);
    }
}

#[test]
fn each_broken_repository_is_caught_at_its_line() {
    let folder = recorded("broken-repos");
    let mut count = 0;
    for repository in
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir())
    {
        let check = |side: &str, format: &str| {
            Scratch::copy_of(&repository.join(side)).render(&["check", ".", "-o", format])
        };
        let bad = check("bad", "human");
        assert!((bad.stdout + &bad.stderr).contains("# <- here"), "{repository:?}");
        assert_eq!(check("good", "json").ok(), "", "{repository:?}");
        count += 1;
    }
    assert!(count >= 12);
}
