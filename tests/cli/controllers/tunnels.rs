//! Tunnels as entries into the graph.

use super::*;

const TO_CILIUM: &str = "https://cilium-gateway-edge.infra.svc.cluster.local:443";

/// `shop/web` on `a.example.com`, through a private Gateway.
fn inside(class: &str) -> String {
    on_gateway(&format!(
        "gatewayClassName: {class}, addresses: [{{value: 10.0.0.5}}], infrastructure: {{annotations: {{{INTERNAL}: 'true'}}}}"
    ))
}

fn config(entries: &[&str]) -> String {
    let entries = String::from_iter(entries.iter().map(|entry| format!("    - {{{entry}}}\n")));
    object(
        "v1 ConfigMap",
        "tunnel/config",
        &format!(
            "data:\n  config.yaml: |\n    tunnel: home\n    ingress:\n{entries}    - service: http_status:404"
        ),
    )
}

fn agent(container: &str, volumes: &str) -> String {
    object(
        "v1 Pod",
        "tunnel/agent",
        &format!("spec: {{containers: [{{name: a, {container}}}], volumes: [{volumes}]}}"),
    )
}

#[test]
fn a_tunnel_publishes_the_hosts_that_it_hands_to_a_gateway() {
    let to = |host: &str, service: &str| format!("hostname: '{host}', service: '{service}'");
    let all = to("*.example.com", TO_CILIUM);
    let nginx = of_class("nginx", "", "");
    for (objects, entries, expected) in [
        (inside("cilium"), vec![&all], "public"),
        (inside("cilium"), vec![&all.replace(".infra.", ".{{ .Release.Namespace }}.")], "public"),
        (inside("cilium"), vec![&format!("service: '{TO_CILIUM}'")], "public"),
        (inside("cilium"), vec![&to("b.example.com", TO_CILIUM)], "private"),
        (
            inside("cilium"),
            vec![&(to("b.example.com", TO_CILIUM) + ", originRequest: {httpHostHeader: a.example.com}")],
            "public",
        ),
        (inside("cilium"), vec![&to("a.example.com", "http_status:403"), &all], "private"),
        (
            inside("cilium"),
            vec![&(to("a.example.com", "http_status:403") + ", path: ^/admin"), &all],
            "public",
        ),
        (inside("cilium"), vec![&all.replace("edge", "other")], "private"),
        (inside("cilium"), vec![&all.replace("https", "http").replace(":443", "")], "private"),
        (inside("cilium"), vec![&to("*.${DOMAIN}", TO_CILIUM)], "unknown"),
        (inside("cilium"), vec![&to("*.example.com", "https://10.0.0.5")], "public"),
        (inside("cilium"), vec![&to("*.example.com", "https://10.0.0.6")], "private"),
        (inside("cilium"), vec![&to("*.example.com", "https://gateway.example.org")], "unknown"),
        (inside("eg"), vec![&to("*.example.com", "https://envoy-infra-edge-0a1b2c3d.envoy.svc")], "public"),
        (
            inside("eg"),
            vec![&to("*.example.com", "https://envoy-infra-edge-two-0a1b2c3d.envoy.svc")],
            "private",
        ),
        (
            inside("istio").replace("addresses: [{value: 10.0.0.5}], ", ""),
            vec![&to("*.example.com", "https://edge-istio.infra")],
            "public",
        ),
        (
            nginx.clone() + &controller("nginx", "k8s.io/ingress-nginx"),
            vec![&to("a.example.com", "http://inner.proxy")],
            "public",
        ),
        (nginx.clone(), vec![&to("a.example.com", "http://ingress-nginx-controller.proxy")], "public"),
        (
            nginx,
            vec![&(to("a.example.com", "http://ingress-nginx-controller.proxy") + ", path: ^/hook")],
            "unknown",
        ),
    ] {
        let objects = objects + &config(&Vec::from_iter(entries.into_iter().map(String::as_str)));
        assert_eq!(routes(&project(&objects))[0]["reach"], expected, "{objects}");
    }
}

#[test]
fn a_tunnels_config_is_a_route_wherever_it_is_written() {
    let text = "ingress:\n- hostname: blog.example.com\n  service: http://web.shop:8080\n- service: http_status:404\n";
    let indented = |by: usize| text.replace('\n', &format!("\n{}", " ".repeat(by)));
    let release = |values: &str| {
        object(
            "helm.toolkit.fluxcd.io/v2 HelmRelease",
            "tunnel/a",
            &format!("spec:\n  values:\n    {values}"),
        )
    };
    let generator = "resources: [service.yaml]\nconfigMapGenerator: [{name: config, files: [a.yaml]}]\n";
    for (written, is_generated) in [
        (
            object("v1 ConfigMap", "tunnel/config", &format!("data:\n  config.yaml: |\n    {}", indented(4))),
            false,
        ),
        (release(&format!("cloudflare:\n      {}", indented(6))), false),
        (release(&format!("config: |-\n      {}", indented(6))).replace('\n', "\r\n"), false),
        (text.to_owned(), true),
    ] {
        let scratch = Scratch::with(&[("service.yaml", SERVICE), ("a.yaml", &written)]);
        if is_generated {
            scratch.write("kustomization.yaml", generator);
        }
        let route = &routes(&scratch)[0];
        assert_eq!(
            json!([route["host"], route["reach"]]),
            json!(["blog.example.com", "public"]),
            "{written}"
        );
        let found = &scratch.render(&["check", ".", "-o", "json"]).lines()[0];
        let line = written.lines().position(|line| line.contains("8080")).unwrap() + 1;
        assert_eq!(json!([found["code"], found["line"]]), json!(["service-port-missing", line]), "{written}");
    }
}

#[test]
fn a_tunnel_that_cannot_be_read_unsettles_an_inferred_private_until_the_config_says() {
    let (cloudflared, mounted) =
        ("image: 'cloudflare/cloudflared:1', args: [tunnel, run]", "{name: c, configMap: {name: config}}");
    let other = config(&["hostname: b.example.com, service: hello_world"]);
    let release = object(
        "helm.toolkit.fluxcd.io/v2 HelmRelease",
        "tunnel/a",
        "spec: {values: {image: {repository: fosrl/newt}}}",
    );
    for (tunnel, expected) in [
        (agent(cloudflared, ""), "unknown"),
        (agent(cloudflared, "") + &other, "unknown"),
        (agent(cloudflared, mounted) + &other, "private"),
        (agent("image: cloudflare/cloudflared, args: [proxy-dns]", ""), "private"),
        (agent("image: someone/cloudflared", ""), "private"),
        (release, "unknown"),
    ] {
        let scratch = project(&(inside("cilium") + &tunnel));
        assert_eq!(routes(&scratch)[0]["reach"], expected, "{tunnel}");
        if expected == "unknown" {
            let lines = crate::report::settling::snippet(&scratch);
            assert!(lines.contains("unless a tunnel leads there"), "{lines}");
            scratch.write(".render-config.yaml", lines.replace("public", "private"));
            assert_eq!(routes(&scratch)[0]["reach"], "private", "{lines}");
        }
    }
}

#[test]
fn a_tunnel_beats_a_stated_reach_and_diff_sees_it_come() {
    let tunnel = config(&[&format!("hostname: a.example.com, service: '{TO_CILIUM}'")]);
    let scratch = project(&inside("cilium"));
    scratch.write(".render-config.yaml", "gateways: {a: {gateway: infra/edge, reach: private}}");
    scratch.git_init();
    scratch.commit();
    scratch.write("tunnel.yaml", tunnel);
    assert_eq!(routes(&scratch)[0]["tunnel"], "ConfigMap/config");
    assert_eq!(findings(&scratch), "reach-contradicted exposed");
    assert!(scratch.render(&["diff", "--from", "HEAD", ".", "-o", "json"]).ok().contains("route-widened"));
}

#[test]
fn a_tunnel_outside_a_declared_cluster_counts_where_that_may_get_more_than_is_seen() {
    let app = |name: &str, more: &str| {
        let source = format!("source: {{repoURL: 'https://git.example.com/a', path: {name}{more}}}");
        object(
            "argoproj.io/v1alpha1 Application",
            &format!("argocd/{name}"),
            &format!("spec: {{{source}, destination: {{name: home}}}}"),
        )
    };
    for (file, declared, expected) in [
        (".render-config.yaml", "deploy: {home: [shop], other: [tunnel]}".to_owned(), "private"),
        (".render-config.yaml", "deploy: {home: [shop]}".to_owned(), "private"),
        (".render-config.yaml", "deploy: {home: [shop, tunnel]}".to_owned(), "public"),
        ("apps.yaml", app("shop", "") + &app("tunnel", ", plugin: {name: own}"), "public"),
    ] {
        let scratch = Scratch::with(&[
            (file, &declared),
            ("shop/all.yaml", &format!("{SERVICE}---\n{}", inside("cilium"))),
            ("tunnel/config.yaml", &config(&[&format!("service: '{TO_CILIUM}'")])),
        ]);
        assert_eq!(routes(&scratch)[0]["reach"], expected, "{declared}");
    }
}
