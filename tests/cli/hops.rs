//! Addresses wherever they are written, the pod's end, and the other ends. Each mistake has a twin that is right.

use crate::support::*;

const PORT: &str = "service-port-missing";
const MISSING: &str = "service-missing";
const PROTOCOL: &str = "protocol-mismatch";
const FINE: &str = "";

/// `name` may be `NAMESPACE/NAME`, and may be followed by further metadata.
fn object(kind: &str, name: &str, rest: &str) -> String {
    let version = match kind {
        "Service" | "Pod" | "ConfigMap" | "Namespace" => "v1",
        "StatefulSet" => "apps/v1",
        "Ingress" => "networking.k8s.io/v1",
        "EndpointSlice" => "discovery.k8s.io/v1",
        "HTTPRoute" | "Gateway" | "ReferenceGrant" => "gateway.networking.k8s.io/v1",
        "Route" => "route.openshift.io/v1",
        "VirtualService" | "DestinationRule" => "networking.istio.io/v1",
        "Prometheus" | "ServiceMonitor" | "PodMonitor" | "PrometheusRule" => "monitoring.coreos.com/v1",
        "HelmRelease" => "helm.toolkit.fluxcd.io/v2",
        "Application" | "Rollout" => "argoproj.io/v1alpha1",
        "Certificate" => "cert-manager.io/v1",
        "ValidatingWebhookConfiguration" => "admissionregistration.k8s.io/v1",
        "IPAddressPool" => "metallb.io/v1beta1",
        "CiliumLoadBalancerIPPool" => "cilium.io/v2",
        _ => "example.com/v1",
    };
    let (namespace, name) =
        name.split_once('/').filter(|(before, _)| !before.contains(',')).unwrap_or(("shop", name));
    format!(
        "---\napiVersion: {version}\nkind: {kind}\nmetadata: {{namespace: {namespace}, name: {name}}}\n{rest}\n"
    )
}

fn spec(kind: &str, name: &str, spec: &str) -> String {
    object(kind, name, &format!("spec: {{{spec}}}"))
}

fn service(ports: &str) -> String {
    spec("Service", "web, labels: {app: web}", &format!("selector: {{app: web}}, ports: [{ports}]"))
}

fn web() -> String {
    service("{name: http, port: 80, targetPort: 3000}")
}

fn pod(container: &str) -> String {
    spec("Pod", "web, labels: {app: web}", &format!("containers: [{{image: web, {container}}}]"))
}

fn config_map(data: &str) -> String {
    object("ConfigMap", "settings", &format!("data: {{{data}}}"))
}

fn file_in_config_map(text: &str) -> String {
    object(
        "ConfigMap",
        "settings",
        &format!("data:\n  file: |\n    first\n    {}", text.replace('\n', "\n    ")),
    )
}

fn ingress(metadata: &str, tls: &str, port: u16) -> String {
    let path = format!(
        "{{path: /, pathType: Prefix, backend: {{service: {{name: web, port: {{number: {port}}}}}}}}}"
    );
    let rules = format!("rules: [{{host: a.example.com, http: {{paths: [{path}]}}}}]");
    spec("Ingress", &format!("web, {metadata}"), &format!("ingressClassName: nginx, tls: [{tls}], {rules}"))
}

/// The code of each finding, with `?` after one that is only advice.
fn codes(scratch: &Scratch, flags: &[&str]) -> String {
    let found = scratch.render(&[&["check", ".", "-o", "json"], flags].concat()).lines();
    let code = |one: &serde_json::Value| {
        format!("{}{}", one["code"].as_str().unwrap(), if one["group"] == "advice" { "?" } else { "" })
    };
    Vec::from_iter(found.iter().map(code)).join(" ")
}

/// Checks each text beside `shared`.
#[track_caller]
fn expect(shared: &str, cases: impl IntoIterator<Item = (String, &'static str)>) {
    let mut wrong = Vec::new();
    for (text, expected) in cases {
        let found = codes(&Scratch::with(&[("shared.yaml", shared), ("it.yaml", &text)]), &[]);
        if found != expected {
            wrong.push(format!("{text}  gave `{found}`, not `{expected}`"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn addresses_in_config_maps() {
    expect(
        &web(),
        [
            (config_map("URL: 'http://web:3000/'"), PORT),
            (config_map("URL: 'http://web/'"), FINE),
            (config_map("WEB_HOST: web, WEB_PORT: '3000'"), PORT),
            (config_map("WEB_HOST: web.svc.cluster.local"), MISSING),
            (config_map("URL: 'http://web.shop.cluster.local'"), MISSING),
            (config_map("SEARCH: shop.svc.cluster.local"), FINE),
            (file_in_config_map("host = \"web\"\nport = 3000"), PORT),
            (file_in_config_map("{\"url\": \"http://web.shop:3000\"}"), PORT),
            (file_in_config_map("targets:\n- web:3000"), PORT),
            (file_in_config_map("# web:3000\nimage: web:3000\na: b # web:3000"), FINE),
            (file_in_config_map("upstream web {\n}\nproxy_pass https://web:3000;"), FINE),
            // Nothing shows who dials it, and so from which namespace.
            (config_map("URL: 'http://wbe'"), FINE),
            (
                config_map("URL: 'http://wbe'")
                    + &spec("Pod", "a", "containers: [{envFrom: [{configMapRef: {name: settings}}]}]"),
                MISSING,
            ),
            (object("ConfigMap", "a", "{{ if .Values.a }}\ndata: {URL: 'http://web:3000'}\n{{ end }}"), FINE),
        ],
    );
}

#[test]
fn addresses_in_values_and_custom_resources() {
    let application = |helm| {
        spec(
            "Application",
            "argocd/a",
            &format!("destination: {{namespace: shop}}, source: {{helm: {helm}}}"),
        )
    };
    expect(
        &web(),
        [
            (spec("HelmRelease", "a", "values: {backend: {host: web, port: 3000}}"), PORT),
            (spec("HelmRelease", "a", "values: {backend: {host: web, port: 3000, enabled: false}}"), FINE),
            (spec("HelmRelease", "a", "values: {env: [{name: URL, value: 'http://web:3000'}]}"), PORT),
            (spec("HelmRelease", "a", "targetNamespace: other, values: {url: 'http://web:3000'}"), FINE),
            (spec("HelmRelease", "flux/a", "targetNamespace: shop, values: {url: 'http://web:3000'}"), PORT),
            (application("{values: \"a: b\\nurl: http://web:3000\\n\"}"), PORT),
            (application("{parameters: [{name: api.url, value: 'http://web:80'}]}"), FINE),
            (spec("Datasource", "a", "url: 'http://web.shop.svc:3000'"), PORT),
            (spec("Datasource", "a", "url: 'http://web:3000'"), FINE),
            (spec("PrometheusRule", "a", "groups: [{name: 'web.shop.svc:3000'}]"), FINE),
            (
                ingress(
                    "annotations: {nginx.ingress.kubernetes.io/auth-url: 'http://web.shop.svc:3000'}",
                    "",
                    80,
                ),
                PORT,
            ),
        ],
    );
}

#[test]
fn an_address_in_a_namespace_that_nothing_knows() {
    let shared = object("Namespace", "shop", "") + &spec("Cluster", "postgres", "");
    expect(
        &shared,
        [
            (config_map("DB_HOST: postgres-rw.database.svc"), MISSING),
            (config_map("DB_HOST: postgres-rw.shop.svc"), FINE),
            (config_map("DB_HOST: other.database.svc"), FINE),
            (config_map("DB_HOST: team-rw.database.svc") + &spec("AppProject", "team", ""), FINE),
            (config_map("URL: 'https://postgres.example'"), FINE),
            (config_map("DB_HOST: postgres-rw.database.svc") + &object("Namespace", "database", ""), FINE),
        ],
    );
}

#[test]
fn an_address_is_reported_at_its_line() {
    let filler = "# filler\n".repeat(600);
    for newline in ["\n", "\r\n"] {
        let large = file_in_config_map(&format!("{filler}url: http://web:3001"));
        let files = [
            ("kustomization.yaml", "resources: [web.yaml, large.yaml, small.yaml]\nconfigMapGenerator: [{name: a, namespace: shop, files: [a.ini], envs: [a.env]}]".into()),
            ("web.yaml", web()),
            ("large.yaml", large),
            ("small.yaml", file_in_config_map("\n# url: http://web:3002\nurl: http://web:3002").replace("settings", "small")),
            ("a.ini", format!("{filler}url = http://web:3003\n")),
            ("a.env", "A=b\nURL=http://web:3004\n".into()),
        ];
        let scratch = Scratch::new();
        for (name, text) in &files {
            scratch.write(name, text.replace('\n', newline));
        }
        let found = scratch.render(&["check", ".", "-o", "json"]).lines();
        let places = Vec::from_iter(
            found.iter().map(|one| format!("{}:{}", one["file"].as_str().unwrap(), one["line"])),
        );
        assert_eq!(places, ["a.env:2", "a.ini:601", "large.yaml:608", "small.yaml:10"]);
    }
}

#[test]
fn config_maps_show_what_a_pod_listens_on() {
    let reads = "envFrom: [{configMapRef: {name: settings}}]";
    expect(
        &(web() + &pod(reads)),
        [
            (config_map("PORT: '8080'"), "target-port-undeclared"),
            (config_map("PORT: '3000'"), FINE),
            (config_map("PORT: '8080', ADMIN_PORT: '3000'"), FINE),
            (config_map("PORT: '8080', ADMIN_PORT: '${PORT}'"), FINE),
            (String::new(), FINE),
        ],
    );
}

#[test]
fn probes_and_listeners() {
    let declared = |rest: &str| pod(&format!("ports: [{{name: main, containerPort: 3000}}], {rest}"));
    let (probe, elsewhere) = ("probe-misses-port", "listens-elsewhere");
    expect(
        &web(),
        [
            (declared("livenessProbe: {httpGet: {port: 80}}"), probe),
            (declared("livenessProbe: {httpGet: {port: http}}"), probe),
            (declared("livenessProbe: {httpGet: {port: main}}"), FINE),
            (declared("livenessProbe: {httpGet: {port: 8081}}"), FINE),
            (declared("livenessProbe: {httpGet: {port: 80}}, args: [--health=:80]"), FINE),
            (declared("livenessProbe: {tcpSocket: {port: 8081}}, args: [--port=3000]"), "probe-misses-port?"),
            (declared("args: [--listen-address=localhost:3000]"), elsewhere),
            (declared("args: [--host, 127.0.0.1, --port, '3000']"), elsewhere),
            (declared("args: [--host, 0.0.0.0, --port, '3000']"), FINE),
            (declared("args: [--upstream=127.0.0.1:3000]"), FINE),
            (pod("args: [--listen=127.0.0.1:3000]}, {args: ['--listen=[$(IP)]:3000']"), FINE),
            (declared("args: [--port=8080]"), elsewhere),
            (declared("env: [{name: PORT, value: '8080'}]"), "listens-elsewhere?"),
            (declared("args: [--port=8080], livenessProbe: {httpGet: {port: 3000}}"), FINE),
        ],
    );
}

#[test]
fn a_sidecar_has_named_ports_from_1_32_on() {
    let sidecar = "initContainers: [{restartPolicy: Always, ports: [{name: proxy, containerPort: 9000}]}]";
    let text = service("{port: 80, targetPort: proxy}") + &spec("Pod", "web, labels: {app: web}", sidecar);
    let scratch = Scratch::with(&[("it.yaml", &text)]);
    assert_eq!(codes(&scratch, &["--kube-version", "1.31"]), "target-port-unknown");
    assert_eq!(codes(&scratch, &["--kube-version", "1.32"]), FINE);
}

#[test]
fn what_a_port_speaks() {
    let over_tls = "annotations: {nginx.ingress.kubernetes.io/backend-protocol: HTTPS}";
    let (secure, plain) = (
        pod("livenessProbe: {httpGet: {port: 3000, scheme: HTTPS}}"),
        pod("livenessProbe: {httpGet: {port: 3000}}"),
    );
    let monitor = |endpoint| {
        spec(
            "ServiceMonitor",
            "web",
            &format!("selector: {{matchLabels: {{app: web}}}}, endpoints: [{endpoint}]"),
        )
    };
    expect(
        &web(),
        [
            (config_map("URL: 'http://web'") + &secure, PROTOCOL),
            (config_map("URL: 'https://web:80'") + &secure, FINE),
            (config_map("URL: 'https://web:80'") + &plain, PROTOCOL),
            (config_map("URL: 'https://web:80'") + &pod(""), FINE),
            (monitor("{port: http}") + &pod("args: [--secure-port=3000]"), PROTOCOL),
            (monitor("{port: http}") + &pod("ports: [{name: https, containerPort: 3000}]"), PROTOCOL),
            (monitor("{port: http, scheme: https}") + &plain, FINE),
            (ingress("", "", 80) + &secure, PROTOCOL),
            (ingress(over_tls, "", 80) + &secure, FINE),
            (ingress("", "", 80).replace("nginx", "other") + &secure, FINE),
        ],
    );
    expect(
        &ingress("", "", 5432),
        [
            (service("{port: 5432}"), PROTOCOL),
            (service("{port: 5432, appProtocol: http}"), FINE),
            (service("{name: web, port: 5432}"), FINE),
            (service("{port: 5432}") + &pod("livenessProbe: {httpGet: {port: 5432}}"), FINE),
        ],
    );
}

#[test]
fn metrics_on_a_load_balancer() {
    let balancer = |metadata: &str, rest: &str| {
        let ports = "ports: [{name: http, port: 80}, {name: http-metrics, port: 9090}]";
        spec(
            "Service",
            &format!("web, {metadata}"),
            &format!("type: LoadBalancer, selector: {{app: web}}, {ports}, {rest}"),
        )
    };
    let (scheme, class) = (
        "annotations: {service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing}",
        "loadBalancerClass: service.k8s.aws/nlb",
    );
    expect(
        "",
        [
            (balancer(scheme, class), "scraped-port-public"),
            (balancer(&scheme.replace("internet-facing", "internal"), class), FINE),
            (balancer("", ""), "scraped-port-public?"),
            (balancer("", "loadBalancerSourceRanges: [10.0.0.0/8]"), FINE),
            (balancer("", "").replace("{name: http, port: 80}, ", ""), FINE),
        ],
    );
}

#[test]
fn pod_monitors() {
    let monitor = |name, label, endpoint| {
        spec(
            "PodMonitor",
            name,
            &format!("selector: {{matchLabels: {{{label}}}}}, podMetricsEndpoints: [{{{endpoint}}}]"),
        )
    };
    expect(
        &(web() + &pod("ports: [{name: main, containerPort: 3000}]")),
        [
            (monitor("a", "app: web", "port: main"), FINE),
            (monitor("a", "app: web", "port: http"), "target-port-unknown"),
            (monitor("a", "app: web", "portNumber: 80"), "target-port-unknown"),
            (monitor("a", "app: web", "port: http-envoy-prom"), FINE),
            (monitor("a", "app: wbe", "port: main"), "monitor-misses"),
            (monitor("monitoring/a", "app: web", "port: main"), "monitor-misses"),
            (monitor("a", "app: other", "port: main"), FINE),
        ],
    );
}

#[test]
fn a_prometheus_must_select_the_monitor() {
    let monitor =
        spec("ServiceMonitor", "a, labels: {team: shop}", "selector: {}, endpoints: [{port: http}]");
    let prometheus = |name, rest: &str| spec("Prometheus", name, rest);
    let (unselected, all) = ("monitor-not-selected", "serviceMonitorSelector: {}");
    let by_label = format!("{all}, serviceMonitorNamespaceSelector: {{matchLabels: {{watched: 'yes'}}}}");
    expect(
        &monitor,
        [
            (prometheus("a", all), FINE),
            (prometheus("a", "podMonitorSelector: {}"), unselected),
            (prometheus("a", "serviceMonitorSelector: {matchLabels: {team: ops}}"), unselected),
            (prometheus("a", "") + &prometheus("b", all), FINE),
            (prometheus("a", "") + &spec("HelmRelease", "victoria-metrics", ""), FINE),
            (prometheus("ops/a", all), unselected),
            (prometheus("ops/a", &by_label), FINE),
            (prometheus("ops/a", &by_label) + &object("Namespace", "shop", ""), unselected),
            (
                prometheus("ops/a", &by_label) + &object("Namespace", "shop, labels: {watched: 'yes'}", ""),
                FINE,
            ),
        ],
    );
}

#[test]
fn istio_subsets() {
    let route = spec(
        "VirtualService",
        "web",
        "hosts: [web], http: [{route: [{destination: {host: web, subset: blue}}]}]",
    );
    let rule =
        |host, subset| spec("DestinationRule", "web", &format!("host: '{host}', subsets: [{{{subset}}}]"));
    expect(
        &(web() + &pod("") + &route),
        [
            (String::new(), "subset-missing"),
            (spec("HelmRelease", "mesh", ""), FINE),
            (rule("web", "name: green"), "subset-missing"),
            (rule("web.shop.svc.cluster.local", "name: blue, labels: {app: web}"), FINE),
            (rule("*.shop.svc.cluster.local", "name: blue"), FINE),
            (rule("web", "name: blue, labels: {track: blue}"), "subset-missing?"),
            (rule("wbe", "name: blue"), "service-missing subset-missing"),
        ],
    );
}

#[test]
fn certificates() {
    let misses = "certificate-misses-host";
    let certificate = |name, rest: &str| spec("Certificate", name, &format!("secretName: web-tls, {rest}"));
    let webhook = object(
        "ValidatingWebhookConfiguration",
        "a, annotations: {cert-manager.io/inject-ca-from: shop/serving}",
        "webhooks: [{clientConfig: {service: {name: web, namespace: shop, port: 80}}}]",
    );
    expect(
        &(web() + &webhook),
        [
            (certificate("serving", "dnsNames: [web.shop.svc]"), FINE),
            (certificate("serving", "dnsNames: ['*.shop.svc']"), FINE),
            (certificate("serving", "dnsNames: [web.system.svc, web.shop.svc.cluster.local]"), misses),
            (certificate("serving", "isCA: true"), FINE),
        ],
    );
    let (issued, entry) =
        ("annotations: {cert-manager.io/issuer: ca}", "{hosts: [a.example.com], secretName: web-tls}");
    let listener = "{name: a, port: 443, protocol: HTTPS, hostname: a.example.com, tls: {certificateRefs: [{name: web-tls}]}}";
    let second = ingress(issued, entry, 80).replace("a.ex", "b.ex").replacen("name: web", "name: b", 1);
    let gateway = spec("Gateway", "edge", &format!("gatewayClassName: a, listeners: [{listener}]"));
    expect(
        &web(),
        [
            (ingress(issued, entry, 80), FINE),
            (ingress(issued, &entry.replace("a.ex", "b.ex"), 80), misses),
            (ingress("", &entry.replace("a.ex", "b.ex"), 80), "certificate-misses-host?"),
            (ingress("", entry, 80) + &certificate("a", "dnsNames: ['*.example.com']"), FINE),
            (ingress("", entry, 80) + &certificate("a", "dnsNames: [example.com]"), misses),
            (ingress("", entry, 80) + &certificate("a", "dnsNames: ['${HOST}']"), FINE),
            (
                ingress("", &entry.replace("web-tls", "site"), 80)
                    + &certificate("site", "dnsNames: [a.example.com]"),
                misses,
            ),
            (ingress(issued, entry, 80) + &second, "certificate-misses-host certificate-misses-host"),
            (ingress(issued, entry, 80) + &second.replace("web-tls", "b-tls"), FINE),
            (gateway.clone() + &certificate("a", "dnsNames: [b.example.com]"), misses),
            (gateway + &certificate("a", "dnsNames: [a.example.com]"), FINE),
        ],
    );
}

#[test]
fn pods_and_endpoints_behind_a_service() {
    let set = spec("StatefulSet", "db", "serviceName: peers, template: {metadata: {labels: {app: db}}}");
    let peers = |app| spec("Service", "peers", &format!("clusterIP: None, selector: {{app: {app}}}"));
    let slice = |name| object("EndpointSlice", name, "addressType: IPv4\nendpoints: []");
    let trial = "steps: [{experiment: {templates: [{metadata: {labels: {app: web}}}]}}]";
    let rollout = |steps| {
        spec(
            "Rollout",
            "web",
            &format!("template: {{metadata: {{labels: {{app: a}}}}}}, strategy: {{canary: {{{steps}}}}}"),
        )
    };
    let declared = pod("ports: [{name: main, containerPort: 3000}]");
    let route = |port| spec("Route", "a", &format!("to: {{name: web}}, port: {{targetPort: {port}}}"));
    let monitor =
        spec("ServiceMonitor", "a", "selector: {matchLabels: {app: web}}, endpoints: [{targetPort: 3000}]");
    expect(
        "",
        [
            (set.clone() + &peers("db"), FINE),
            (set + &peers("database"), "selector-misses"),
            (slice("web"), "slice-without-service"),
            (slice("web, labels: {kubernetes.io/service-name: web}"), FINE),
            (web() + &rollout(""), "selector-misses"),
            (web() + &rollout(trial), FINE),
            (
                web()
                    .replace("name: web,", "name: front,")
                    .replace("selector: {app: web}", "selector: {app: old}")
                    + &declared,
                "selector-misses",
            ),
            (service("{port: 80, targetPort: main}") + &declared + &route(80), PORT),
            (service("{port: 80, targetPort: main}") + &declared + &route(3000), FINE),
            (spec("Service", "web", "ports: [{port: 80}]") + &route(3000), FINE),
            (web() + &pod("") + &monitor, PORT),
            (web() + &declared + &monitor, FINE),
        ],
    );
}

#[test]
fn a_backend_is_missing_only_if_nothing_could_make_it() {
    let route =
        |name| spec("HTTPRoute", "a", &format!("rules: [{{backendRefs: [{{name: {name}, port: 80}}]}}]"));
    let prefixed = web().replace("name: web,", "name: acme-web,");
    let monitor =
        spec("ServiceMonitor", "a", "selector: {matchLabels: {app: web-metrics}}, endpoints: [{port: http}]");
    expect(
        &prefixed,
        [
            (route("web"), MISSING),
            (route("web") + &spec("Shop", "a", ""), FINE),
            (monitor.clone(), "monitor-misses"),
            (monitor + &spec("Shop", "a", ""), FINE),
            (route("other"), FINE),
        ],
    );
    for (beside, expected) in
        [(String::new(), MISSING), (spec("HelmRelease", "a", ""), FINE), (spec("Shop", "a", ""), FINE)]
    {
        assert_eq!(
            codes(&Scratch::with(&[("it.yaml", &(web() + &route("other") + &beside))]), &["--together"]),
            expected
        );
    }
}

#[test]
fn a_renamed_service_leaves_its_route_behind() {
    let route =
        |name| spec("HTTPRoute", name, &format!("rules: [{{backendRefs: [{{name: {name}, port: 80}}]}}]"));
    for (beside, expected) in
        [(String::new(), MISSING), (route("web"), FINE), (spec("Tunnel", "web-public", ""), FINE)]
    {
        let text = web() + &pod("") + &route("web-public") + &beside;
        let scratch = Scratch::with(&[("kustomization.yaml", "resources: [it.yaml]"), ("it.yaml", &text)]);
        assert_eq!(codes(&scratch, &[]), expected, "{beside}");
    }
}

#[test]
fn a_route_is_held_against_the_service_of_its_own_name() {
    let text =
        web() + &pod("") + &spec("HTTPRoute", "web", "rules: [{backendRefs: [{name: old, port: 80}]}]");
    assert_eq!(
        codes(&Scratch::with(&[("kustomization.yaml", "resources: [it.yaml]"), ("it.yaml", &text)]), &[]),
        MISSING
    );
}

#[test]
fn a_grant_for_another_service_shows_where_grants_are_kept() {
    let backend = "{name: outpost, namespace: auth, port: 80}";
    let route = spec(
        "HTTPRoute",
        "a",
        &format!("parentRefs: [{{name: edge}}], rules: [{{backendRefs: [{backend}]}}]"),
    );
    let from = "from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: shop}]";
    let grant = |name| {
        spec("ReferenceGrant", "auth/a", &format!("{from}, to: [{{group: '', kind: Service, name: {name}}}]"))
    };
    expect(
        &route,
        [(String::new(), FINE), (grant("outpost"), FINE), (grant("old"), "reference-grant-missing")],
    );
}

#[test]
fn address_pools() {
    let outside = "address-outside-pool";
    let balancer = |annotation: &str| {
        spec(
            "Service",
            &format!("web, annotations: {{{annotation}}}"),
            "type: LoadBalancer, selector: {app: web}, ports: [{port: 80}]",
        )
    };
    let metallb = |rest| spec("IPAddressPool", "lan", &format!("addresses: [10.0.0.0/24], {rest}"));
    let cilium =
        |rest| spec("CiliumLoadBalancerIPPool", "lan", &format!("blocks: [{{cidr: 10.0.0.0/24}}], {rest}"));
    expect(
        "",
        [
            (balancer("metallb.io/loadBalancerIPs: 10.0.0.0") + &metallb("avoidBuggyIPs: true"), outside),
            (balancer("metallb.io/loadBalancerIPs: 10.0.0.0") + &metallb("autoAssign: false"), FINE),
            (balancer("") + &metallb("autoAssign: false"), outside),
            (balancer("") + &metallb("serviceAllocation: {namespaces: [other]}"), outside),
            (balancer("") + &metallb(""), FINE),
            (balancer("lbipam.cilium.io/ips: 10.0.0.4") + &cilium("disabled: true"), outside),
            (balancer("") + &cilium("serviceSelector: {matchLabels: {pool: lan}}"), "address-outside-pool?"),
            (balancer("") + &cilium(""), FINE),
        ],
    );
}

#[test]
fn nothing_follows_from_a_refusal() {
    let route = |name, rule: &str| {
        spec(
            "HTTPRoute",
            name,
            &format!("parentRefs: [{{name: edge}}], hostnames: [a.example.com], rules: [{rule}]"),
        )
    };
    let other = route("b", "{match: [{path: {value: /b}}], backendRefs: [{name: other, port: 80}]}");
    expect(
        &web(),
        [
            (route("a", "{backendRefs: [{name: web}]}"), "missing-field"),
            (route("a", "{backendRefs: [{name: web, port: 80}]}") + &other, "unknown-field"),
            // Gateway API 1.4 takes these.
            (route("a", ""), FINE),
            (
                spec(
                    "Gateway",
                    "edge",
                    "gatewayClassName: a, listeners: [{name: a, port: 443, protocol: TLS}]",
                ),
                FINE,
            ),
        ],
    );
    let alone = Scratch::with(&[("it.yaml", &ingress("", "", 80))]).render(&["check", "."]).ok();
    assert!(alone.starts_with("Checked 0 Services in 1 file"), "{alone}");
}
