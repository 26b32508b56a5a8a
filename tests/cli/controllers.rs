//! What each ingress or gateway controller makes of a route: its reach, its TLS and its traps.

mod annotations;
mod filters;
mod tunnels;

use serde_json::{Value, json};

use crate::report::routes::{SERVICE, gateway, http_route, ingress, routes};
use crate::support::*;

const ALB: &str = "alb.ingress.kubernetes.io";
const NGINX: &str = "nginx.ingress.kubernetes.io";
const TRAEFIK: &str = "traefik.ingress.kubernetes.io";
const TLS: &str = "tls: [{hosts: [a.example.com]}],";
const INTERNAL: &str = "service.beta.kubernetes.io/azure-load-balancer-internal";

/// `of` is an `apiVersion` and a kind, and `id` a name, perhaps after a namespace.
fn object(of: &str, id: &str, body: &str) -> String {
    let (version, kind) = of.split_once(' ').unwrap();
    let (namespace, name) =
        id.split_once('/').map_or((String::new(), id), |(own, name)| (format!(", namespace: {own}"), name));
    format!("---\napiVersion: {version}\nkind: {kind}\nmetadata: {{name: {name}{namespace}}}\n{body}\n")
}

fn of_class(class: &str, annotations: &str, more: &str) -> String {
    ingress(annotations, &format!("ingressClassName: {class}, {more}"))
}

fn class(name: &str, spec: &str) -> String {
    object("networking.k8s.io/v1 IngressClass", name, &format!("spec: {{{spec}}}"))
}

fn alb_class(parameters: &str) -> String {
    class(
        "alb",
        "controller: ingress.k8s.aws/alb, parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: p}",
    ) + &object("elbv2.k8s.aws/v1beta1 IngressClassParams", "p", &format!("spec: {{{parameters}}}"))
}

/// A second Ingress, for another host and Service.
fn neighbour(annotations: &str) -> String {
    format!(
        "---\n{}",
        of_class("alb", annotations, "")
            .replace("site", "blog")
            .replace("web", "blog")
            .replace("a.example", "b.example")
    )
}

fn on_gateway(spec: &str) -> String {
    format!("{}---\n{}", http_route("name: edge, sectionName: https"), gateway("edge", spec))
}

fn project(objects: &str) -> Scratch {
    Scratch::with(&[("all.yaml", &format!("{SERVICE}---\n{objects}"))])
}

/// The code and group of each finding.
fn findings(scratch: &Scratch) -> String {
    let found = scratch.render(&["check", ".", "-o", "json"]).lines();
    let said = found.iter().filter_map(|one| {
        Some(format!("{} {}", one["code"].as_str()?, one["group"].as_str().unwrap_or("error")))
    });
    Vec::from_iter(said).join(", ")
}

#[test]
fn an_ingress_has_the_reach_that_its_controller_gives_it() {
    let (internal, grouped) = (format!("{ALB}/scheme: internal"), format!("{ALB}/group.name: g"));
    let front = |scheme: &str| {
        format!("{internal}, {ALB}/enable-frontend-nlb: 'true', {ALB}/frontend-nlb-scheme: {scheme}")
    };
    let cilium = |mode: &str, value: &str| {
        of_class("cilium", &format!("ingress.cilium.io/loadbalancer-mode: {mode}, {INTERNAL}: '{value}'"), "")
    };
    for (objects, expected) in [
        (of_class("alb", "", ""), "unknown"),
        (of_class("alb-internal", &internal, ""), "unknown"),
        (of_class("alb", &internal, "") + &alb_class("scheme: internet-facing"), "public"),
        (of_class("alb", "", "") + &alb_class("scheme: internal"), "private"),
        (
            of_class("alb", &internal, "") + &alb_class("").replace("name: p}\nspec", "name: q}\nspec"),
            "unknown",
        ),
        (ingress("kubernetes.io/ingress.class: alb", "") + &alb_class("scheme: internal"), "unknown"),
        (
            of_class("alb", &grouped, "") + &neighbour(&format!("{grouped}, {ALB}/scheme: internet-facing")),
            "public",
        ),
        (of_class("alb", &grouped, "") + &neighbour(&format!("{grouped}, {internal}")), "private"),
        (of_class("alb", &internal, "") + &neighbour(&format!("{ALB}/scheme: internet-facing")), "private"),
        (of_class("alb", &front("internet-facing"), ""), "public"),
        (of_class("alb", &front("internal"), ""), "private"),
        (of_class("gce-internal", "kubernetes.io/ingress.class: gce", ""), "public"),
        (ingress("kubernetes.io/ingress.class: gce-internal", ""), "private"),
        (ingress("kubernetes.io/ingress.class: gce-regional-external", ""), "public"),
        (of_class("tailscale", "kubernetes.io/ingress.class: nginx", ""), "private"),
        (of_class("tailscale", "tailscale.com/funnel: 'true'", ""), "public"),
        (of_class("tailscale", "tailscale.com/funnel: '${OPEN}'", ""), "unknown"),
        (of_class("vpn", "", "") + &class("vpn", "controller: tailscale.com/ts-ingress"), "private"),
        (of_class("vpn", "tailscale.com/tags: a", ""), "unknown"),
        (of_class("azure-application-gateway", "", ""), "unknown"),
        (
            of_class("azure-application-gateway", "appgw.ingress.kubernetes.io/use-private-ip: 'true'", ""),
            "private",
        ),
        (of_class("cloudflare-tunnel", "", ""), "public"),
        (cilium("dedicated", "true"), "private"),
        (cilium("dedicated", "false"), "public"),
        (cilium("shared", "true"), "unknown"),
    ] {
        assert_eq!(routes(&project(&objects))[0]["reach"], expected, "{objects}");
    }
}

/// The class `name`, and a private Service before its pods.
fn controller(name: &str, id: &str) -> String {
    let labels = format!("labels: {{app.kubernetes.io/name: {name}}}");
    class(name, &format!("controller: {id}")).replacen("}\nspec", &format!(", {labels}}}\nspec"), 1)
        + &balancer("inner", "true", "app: proxy", "{name: lan, port: 80, targetPort: lan}")
            .replace("annotations", &format!("{labels}, annotations"))
}

fn balancer(name: &str, is_internal: &str, selector: &str, port: &str) -> String {
    object(
        "v1 Service",
        &format!("proxy/{name}"),
        &format!("spec: {{type: LoadBalancer, selector: {{{selector}}}, ports: [{port}]}}"),
    )
    .replacen("}\nspec", &format!(", annotations: {{{INTERNAL}: '{is_internal}'}}}}\nspec"), 1)
}

#[test]
fn every_service_before_a_controllers_pods_counts() {
    let outer = |selector| balancer("outer", "false", selector, "{name: wan, port: 80, targetPort: wan}");
    let pod = object("v1 Pod", "proxy/p", "spec: {containers: [{name: a}]}")
        .replace("name: p,", "name: p, labels: {app: proxy, tier: edge},");
    let nginx = of_class("nginx", "", "") + &controller("nginx", "k8s.io/ingress-nginx");
    let traefik = |point: &str| {
        of_class("traefik", &format!("{TRAEFIK}/router.entrypoints: {point}"), "")
            + &controller("traefik", "traefik.io/ingress-controller")
            + &outer("app: proxy")
    };
    for (objects, expected) in [
        (nginx.clone(), "private"),
        (nginx.clone() + &outer("app: proxy"), "public"),
        (nginx.clone() + &outer("app: other"), "private"),
        (nginx + &outer("tier: edge") + &pod, "public"),
        (traefik("lan"), "private"),
        (traefik("wan"), "public"),
        (traefik("other"), "public"),
    ] {
        assert_eq!(routes(&project(&objects))[0]["reach"], expected, "{objects}");
    }
}

#[test]
fn a_gateway_has_the_reach_of_the_service_that_its_controller_makes() {
    let with = |class: &str, kind: &str| {
        on_gateway(&format!(
            "gatewayClassName: {class}, infrastructure: {{annotations: {{{INTERNAL}: 'true'}}, parametersRef: {{group: g, kind: {kind}, name: p}}}}"
        ))
    };
    let proxy = |service: &str| {
        with("eg", "EnvoyProxy")
            + &object(
                "gateway.envoyproxy.io/v1alpha1 EnvoyProxy",
                "infra/p",
                &format!("spec: {{provider: {{kubernetes: {{envoyService: {{{service}}}}}}}}}"),
            )
    };
    let aws = |scheme: &str| {
        with("aws", "LoadBalancerConfiguration")
            + &object(
                "gateway.networking.k8s.io/v1 GatewayClass",
                "aws",
                "spec: {controllerName: gateway.k8s.aws/alb}",
            )
            + &object(
                "gateway.k8s.aws/v1beta1 LoadBalancerConfiguration",
                "infra/p",
                &format!("spec: {{{scheme}}}"),
            )
    };
    let requested =
        |class: &str| on_gateway(&format!("gatewayClassName: {class}, addresses: [{{value: 10.0.0.5}}]"));
    let status = "status: {addresses: [{value: 10.0.0.5}]}\n";
    for (objects, expected) in [
        (requested("eg"), "unknown"),
        (requested("eg") + status, "unknown"),
        (requested("cilium"), "unknown"),
        (
            on_gateway(
                "gatewayClassName: eg, infrastructure: {annotations: {lbipam.cilium.io/ips: 10.0.0.5}}",
            ),
            "unknown",
        ),
        (on_gateway("gatewayClassName: eg") + status, "private"),
        (with("eg", "EnvoyProxy"), "unknown"),
        (proxy(""), "private"),
        (proxy(&format!("annotations: {{{INTERNAL}: 'false'}}")), "public"),
        (
            proxy(&format!("patch: {{value: {{metadata: {{annotations: {{{INTERNAL}: 'false'}}}}}}}}")),
            "public",
        ),
        (proxy("type: NodePort"), "unknown"),
        (
            on_gateway("gatewayClassName: istio").replace(
                "name: edge, namespace: infra}",
                &format!("name: edge, namespace: infra, annotations: {{{INTERNAL}: 'true'}}}}"),
            ),
            "private",
        ),
        (aws("scheme: internet-facing"), "public"),
        (aws("scheme: internal"), "private"),
        (aws(""), "unknown"),
    ] {
        assert_eq!(routes(&project(&objects))[0]["reach"], expected, "{objects}");
    }
}

#[test]
fn a_stated_private_reach_that_the_files_contradict_is_a_finding_and_is_not_reported() {
    let second = balancer("outer", "false", "app: proxy", "{port: 80}");
    let ip = format!("{ALB}/target-type: ip");
    for (class, objects, expected) in [
        ("tailscale", of_class("tailscale", "tailscale.com/funnel: 'true'", TLS), "public"),
        ("tailscale", of_class("tailscale", "", TLS), "private"),
        (
            "azure-application-gateway",
            ingress("kubernetes.io/ingress.class: azure/application-gateway", ""),
            "unknown",
        ),
        ("alb", of_class("alb", &ip, "") + &alb_class("scheme: internet-facing"), "public"),
        ("alb", of_class("alb", &ip, ""), "private"),
        ("cilium", of_class("cilium", &format!("{INTERNAL}: 'false'"), ""), "unknown"),
        (
            "nginx",
            of_class("nginx", "", "") + &controller("nginx", "k8s.io/ingress-nginx") + &second,
            "public",
        ),
    ] {
        let scratch = project(&objects);
        scratch
            .write(".render-config.yaml", format!("gateways: {{a: {{ingress: {class}, reach: private}}}}"));
        assert_eq!(routes(&scratch)[0]["reach"], expected, "{objects}");
        assert_eq!(
            findings(&scratch),
            if expected == "private" { "" } else { "reach-contradicted exposed" },
            "{objects}"
        );
    }
    let spec = "gateways: {a: {ingress: alb, reach: private}}\ncomponents: {web: {ports: 80, route: a.example.com}}\n";
    let scratch = Scratch::with(&[
        ("spec.yaml", spec),
        ("class.yaml", &alb_class("scheme: internet-facing, targetType: ip")),
    ]);
    assert_eq!(findings(&scratch), "reach-contradicted error");
}

#[test]
fn only_over_tls_needs_proof() {
    let gce = |more: &str| ingress(&format!("kubernetes.io/ingress.class: gce, {more}"), TLS);
    let frontend = "networking.gke.io/v1beta1.FrontendConfig: f";
    let both = format!("{ALB}/listen-ports: '[{{\"HTTP\": 80}}, {{\"HTTPS\": 443}}]'");
    for (objects, expected) in [
        (of_class("nginx", "", TLS), json!(true)),
        (of_class("nginx", &format!("{NGINX}/ssl-redirect: 'false'"), TLS), json!(false)),
        (of_class("nginx", &format!("{NGINX}/force-ssl-redirect: 'true'"), ""), json!(true)),
        (of_class("edge", "", TLS), json!(null)),
        (of_class("traefik", "", TLS), json!(null)),
        (of_class("traefik", &format!("{TRAEFIK}/router.tls: 'true'"), ""), json!(true)),
        (of_class("traefik", &format!("{TRAEFIK}/router.entrypoints: websecure"), TLS), json!(true)),
        (of_class("alb", "", TLS), json!(false)),
        (of_class("alb", &format!("{ALB}/certificate-arn: a"), ""), json!(true)),
        (of_class("alb", &both, ""), json!(false)),
        (of_class("alb", &format!("{both}, {ALB}/ssl-redirect: '443'"), ""), json!(true)),
        (gce(""), json!(false)),
        (gce("kubernetes.io/ingress.allow-http: 'false'"), json!(true)),
        (gce(frontend), json!(null)),
        (
            gce(frontend)
                + &object(
                    "networking.gke.io/v1beta1 FrontendConfig",
                    "shop/f",
                    "spec: {redirectToHttps: {enabled: true}}",
                ),
            json!(true),
        ),
        (of_class("azure-application-gateway", "", TLS), json!(true)),
        (of_class("tailscale", "", ""), json!(true)),
        (of_class("cloudflare-tunnel", "", TLS), json!(null)),
        (of_class("cilium", "ingress.cilium.io/force-https: disabled", TLS), json!(false)),
        (of_class("istio", "", TLS), json!(false)),
    ] {
        assert_eq!(routes(&project(&objects))[0]["tls"], expected, "{objects}");
    }
}

#[test]
fn each_controllers_traps_are_found_and_their_mends_are_clean() {
    const BROKEN: &str = "route-not-served broken";
    let alb = |more: &str, tls| of_class("alb", &format!("{ALB}/target-type: ip, {more}"), tls);
    let exact = |route: String| route.replace("Prefix", "Exact");
    let grouped = |scheme: &str| format!("{ALB}/group.name: g, {ALB}/scheme: {scheme}");
    let at_root = |more: &str| {
        neighbour(&format!("{ALB}/group.name: g, {more}"))
            .replace("b.example", "a.example")
            .replace("/api", "/")
    };
    let middleware = object("traefik.io/v1alpha1 Middleware", "shop/office", "spec: {compress: {}}");
    let through =
        |name: &str| of_class("traefik", &format!("{TRAEFIK}/router.middlewares: {name}"), "") + &middleware;
    for (objects, expected) in [
        (of_class("nginx", "", "").replace("/api", "/~me"), BROKEN),
        (of_class("nginx", "", "").replace("/api", "/~me").replace("Prefix", "ImplementationSpecific"), ""),
        (of_class("nginx", "nginx.org/hsts: 'true'", "").replace("/api", "/~me"), ""),
        (
            of_class("nginx", &format!("{NGINX}/ssl-passthrough: 'true', {NGINX}/auth-type: basic"), ""),
            "passthrough-to-http advice, route-filter-ignored exposed",
        ),
        (through("shop-office-v2@kubernetescrd").replace("name: office", "name: office.v2"), ""),
        (alb(&grouped("internal"), "") + &at_root(""), BROKEN),
        (alb(&grouped("internal"), "") + &at_root(&format!("{ALB}/group.order: '1'")), ""),
        (alb("", ""), ""),
        (alb("", "").replace(": ip", ": instance"), BROKEN),
        (of_class("alb", "", ""), "route-not-served advice"),
        (of_class("alb", "", "") + &alb_class("targetType: ip"), ""),
        (of_class("alb", "", "") + &class("alb", "controller: eks.amazonaws.com/alb"), ""),
        (alb("", TLS), "route-tls-ignored exposed"),
        (alb(&format!("{ALB}/listen-ports: '[{{\"HTTPS\": 443}}]'"), TLS), ""),
        (alb(&grouped("internal"), "") + &neighbour(&grouped("internet-facing")), BROKEN),
        (alb("", "").replace("name: http", "name: use-annotation"), BROKEN),
        (
            alb(&format!("{ALB}/inbound-cidrs: 10.0.0.0/8, {ALB}/security-groups: sg-1"), ""),
            "route-filter-ignored exposed",
        ),
        (of_class("gce", "", ""), BROKEN),
        (of_class("gce", "kubernetes.io/ingress.class: gce", ""), ""),
        (ingress("kubernetes.io/ingress.class: gce, kubernetes.io/ingress.allow-http: 'false'", ""), BROKEN),
        (ingress("kubernetes.io/ingress.class: tailscale", TLS), BROKEN),
        (of_class("tailscale", "", ""), BROKEN),
        (exact(of_class("tailscale", "", TLS)), "route-path-wider exposed"),
        (of_class("cloudflare-tunnel", "", ""), "route-path-wider exposed"),
        (exact(of_class("cloudflare-tunnel", "", "")), BROKEN),
        (of_class("cloudflare-tunnel", "", "").replace("/api", "/"), ""),
        (through("shop-office@kubernetescrd"), ""),
        (through("shop-login@kubernetescrd"), ""),
        (through("auth@file"), ""),
        (through("office"), BROKEN),
        (through("office@kubernetescrd"), BROKEN),
        (through("shop-ofice@kubernetescrd"), BROKEN),
    ] {
        assert_eq!(findings(&project(&objects)), expected, "{objects}");
    }
    for (route, service, expected) in [
        (of_class("tailscale", "", TLS), SERVICE.replace("spec: {", "spec: {clusterIP: None, "), BROKEN),
        (
            of_class("traefik", "", ""),
            SERVICE.replace("selector: {app: web}", "type: ExternalName, externalName: a.example.org"),
            "external-name-refused advice",
        ),
        (
            ingress("kubernetes.io/ingress.class: gce", ""),
            SERVICE
                .replace("labels:", "annotations: {cloud.google.com/neg: '{\"ingress\": false}'}, labels:"),
            BROKEN,
        ),
    ] {
        assert_eq!(
            findings(&Scratch::with(&[("a.yaml", &service), ("b.yaml", &route)])),
            expected,
            "{route}"
        );
    }
}

#[test]
fn plain_http_to_a_tls_port_is_judged_by_what_the_controller_sends() {
    let pod = object(
        "v1 Pod",
        "shop/p",
        "spec: {containers: [{name: a, ports: [{name: https, containerPort: 80}]}]}",
    )
    .replace("name: p,", "name: p, labels: {app: web},");
    let policy = object(
        "gateway.networking.k8s.io/v1 BackendTLSPolicy",
        "shop/p",
        "spec: {targetRefs: [{group: '', kind: Service, name: web}], validation: {hostname: a, wellKnownCACertificates: System}}",
    );
    for (route, is_plain) in [
        (of_class("nginx", "", ""), true),
        (of_class("nginx", &format!("{NGINX}/backend-protocol: HTTPS"), ""), false),
        (of_class("nginx", &format!("{NGINX}/ssl-passthrough: 'true'"), ""), false),
        (of_class("edge", "", ""), false),
        (of_class("traefik", "", ""), true),
        (on_gateway("gatewayClassName: eg"), true),
        (on_gateway("gatewayClassName: eg") + &policy, false),
    ] {
        assert_eq!(
            findings(&project(&(route.clone() + &pod))).contains("protocol-mismatch"),
            is_plain,
            "{route}"
        );
    }
}

#[test]
fn tailscale_holds_an_egress_service_to_the_length_of_a_device_name() {
    let body = "spec: {type: ExternalName, externalName: unused.example.com}";
    for (length, expected) in [(31, ""), (32, "platform-cannot broken")] {
        let id = format!("{}/{}", "a".repeat(31), "b".repeat(length));
        let service = object("v1 Service", &id, body)
            .replace("}\nspec", ", annotations: {tailscale.com/tailnet-ip: 100.64.0.1}}\nspec");
        assert_eq!(findings(&project(&service)), expected);
    }
}

#[test]
fn the_config_can_name_the_controller_of_a_class() {
    let scratch = project(&of_class("edge", "", TLS));
    scratch.write(".render-config.yaml", "gateways: {a: {ingress: edge, controller: nginx}}");
    assert_eq!(routes(&scratch)[0]["tls"], true);
}
