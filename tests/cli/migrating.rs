//! `import` with several environments, and with routes, monitors and slices.

use serde_json::{Value, json};

use crate::support::*;

const BASE: &str = "\
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Service
metadata: {name: db}
spec: {selector: {app: db}, ports: [{port: 5432}]}
";

fn ingress(name: &str, extra: &str, rules: &[(&str, &str, &str)]) -> String {
    let rule = |(host, path, service): &(&str, &str, &str)| {
        let backend = format!("{{service: {{name: {service}, port: {{name: http}}}}}}");
        format!("{{host: {host}, http: {{paths: [{{path: {path}, pathType: Prefix, backend: {backend}}}]}}}}")
    };
    let rules = Vec::from_iter(rules.iter().map(rule)).join(", ");
    format!(
        "---\napiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {{name: {name}}}\nspec: {{{extra} rules: [{rules}]}}\n"
    )
}

fn sorted(mut objects: Vec<Value>) -> Vec<Value> {
    objects.sort_by_key(|object| {
        format!("{} {}", object["kind"], json!([object["metadata"]["namespace"], object["metadata"]["name"]]))
    });
    objects
}

#[test]
fn overlays_become_what_is_common_and_what_differs() {
    let overlay = |name: &str, more: &str| {
        format!(
            "resources: [../../base, own.yaml]\nnamespace: shop-{name}\nnameSuffix: -{name}\nlabels: [{{pairs: {{env: {name}}}}}]\n{more}"
        )
    };
    let open = "patches: [{patch: '{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.0/8]}}'}]";
    let service = |name: &str| {
        format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: {name}}}, spec: {{selector: {{app: x}}, ports: [{{port: 1}}]}}}}"
        )
    };
    let scratch = Scratch::with(&[
        ("base/kustomization.yaml", "resources: [services.yaml]"),
        ("base/services.yaml", BASE),
        ("overlays/dev/kustomization.yaml", &overlay("dev", "")),
        ("overlays/dev/own.yaml", &service("debug")),
        ("overlays/prod/kustomization.yaml", &overlay("prod", open)),
        ("overlays/prod/own.yaml", &service("audit")),
    ]);
    assert_eq!(
        scratch.render(&["import", "-e", "dev=overlays/dev", "-e", "prod=overlays/prod"]).ok(),
        r#"namespace: "shop-{{ env }}"
defaults:
  labels: {env: "{{ env }}"}
components:
  web:
    name: "web-{{ env }}"
    ports: {http: 80:8080}
    selector: {app: web}
  db:
    name: "db-{{ env }}"
    ports: 5432
    selector: {app: db}
environments:
  dev:
    components:
      debug:
        name: debug-dev
        ports: 1
        selector: {app: x}
  prod:
    components:
      web:
        expose: loadBalancer
        allow: [10.0.0.0/8]
      audit:
        name: audit-prod
        ports: 1
        selector: {app: x}
"#
    );
}

#[test]
fn each_environment_of_a_random_spec_comes_back() {
    let (mut random, mut imported) = (seeded(), 0);
    for _ in 0..case_count(25) {
        // Unrelated specs differ in more ways than the environments of one.
        let mut streams = Vec::new();
        for spec in [random::spec(&mut random), random::spec(&mut random)] {
            let names = documents(&spec)[0]["environments"]
                .as_object()
                .map_or(vec![], |all| all.keys().cloned().collect());
            let flags = if names.is_empty() {
                vec![vec![]]
            } else {
                names.iter().map(|name| vec!["-e", name]).collect()
            };
            streams.extend(flags.iter().map(|flags| pipe(&[&["-"], &flags[..]].concat(), &spec).stdout));
        }
        streams.retain(|stream| stream.contains("kind: Service\n"));
        if streams.len() < 2 {
            continue;
        }
        let scratch = Scratch::new();
        let mut command = "render import".to_owned();
        for (index, stream) in streams.iter().enumerate() {
            scratch.write(&format!("{index}.yaml"), stream);
            command += &format!(" -e e{index}={index}.yaml");
        }
        let spec = scratch.shell(&command).ok();
        for (index, stream) in streams.iter().enumerate() {
            let alone = pipe(&["import", "-"], stream).ok();
            assert_eq!(
                sorted(services(&spec, &["-e", &format!("e{index}")])),
                sorted(services(&alone, &[])),
                "{spec}"
            );
        }
        imported += 1;
    }
    assert!(imported >= 5, "only {imported} cases have two environments");
}

#[test]
fn what_render_printed_comes_back_as_its_keys() {
    let spec = r#"namespace: shop
monitoring: {serviceMonitors: true, labels: {release: prometheus}}
components:
  api:
    ports: {http: 80:8080, metrics: 9090}
    scrape: {port: metrics, interval: 30s}
    route:
      - {host: [a.example.com, b.example.com], via: edge}
      - {host: c.example.com, path: /api, exact: true, port: metrics, via: edge}
      - {host: in.example.com, via: office, annotations: {a: "{{ '{{' }}"}}
  nas: {ports: {smb: 445, game: 7000-7010/udp}, endpoints: [192.168.1.10, "fd00::1"]}
environments:
  prod:
    gateways:
      edge: {gateway: infra/edge, listener: https}
      office: {ingress: traefik, issuer: letsencrypt}
  dev:
    gateways:
      edge: {ingress: nginx}
      office: {ingress: traefik, secret: wildcard}
"#;
    let scratch = Scratch::with(&[("spec.yaml", spec)]);
    let run = scratch.shell("for e in dev prod; do render spec.yaml -e $e > $e.yaml 2> /dev/null; done; render import -e dev=dev.yaml -e prod=prod.yaml");
    assert!(!run.stderr.contains("left "), "{}", run.stderr);
    let imported = run.ok();
    assert!(
        imported.contains("game: 7000-7010/udp") && imported.contains("issuer: letsencrypt"),
        "{imported}"
    );
    for name in ["dev", "prod"] {
        assert_eq!(
            pipe(&["-", "-e", name], &imported).ok(),
            scratch.read(&format!("{name}.yaml")),
            "{imported}"
        );
    }
}

#[test]
fn routes_that_a_spec_cannot_give_are_named_and_left_alone() {
    const CLASS: &str = "ingressClassName: nginx,";
    let api = BASE.replace("web", "api").replace("db", "cache");
    let input = [
        format!("{BASE}---\n{api}"),
        ingress("shop", CLASS, &[("shop.example.com", "/", "web")]),
        ingress("twin", CLASS, &[("shop.example.com", "/", "api")]),
        ingress("classless", "", &[("c.example.com", "/", "web")]),
        ingress("partial", &format!("{CLASS} tls: [{{hosts: [other.example.com], secretName: s}}],"), &[("e.example.com", "/", "web")]),
        "---\n{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: slow}, spec: {parentRefs: [{name: g}], \
         hostnames: [f.example.com], rules: [{timeouts: {backendRequest: 9s}, backendRefs: [{name: web, port: 80}]}]}}\n".into(),
    ];
    let run = pipe(&["import", "-"], input.concat());
    let notes = Vec::from_iter(run.stderr.lines().filter_map(|line| line.strip_prefix("note: left ")));
    assert_eq!(
        notes,
        [
            "Ingress twin alone: another route has one of its hosts and paths",
            "Ingress classless alone: it has no `ingressClassName`, and a route needs one",
            "Ingress partial alone: its `spec.tls[0]` has a host that no rule has",
            "HTTPRoute slow alone: the spec has no key for its `spec.rules[0].timeouts.backendRequest`",
        ]
    );
    let spec = run.ok();
    assert!(spec.starts_with("gateways:\n  nginx: {ingress: nginx}\n"), "{spec}");
    assert_eq!(
        Vec::from_iter(spec.lines().filter(|line| line.contains("route"))),
        ["    route: {host: shop.example.com, name: shop}"]
    );
}

#[test]
fn the_platform_of_the_flag_or_the_config_goes_into_the_spec() {
    let service = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, loadBalancerIP: 192.168.1.9, selector: {a: b}, ports: [{port: 80}]}}";
    let scratch = Scratch::with(&[("web.yaml", service)]);
    assert!(!scratch.render(&["import", "web.yaml"]).ok().contains("platform"));
    let by_flag = scratch.render(&["import", "web.yaml", "--platform", "metallb"]).ok();
    assert!(by_flag.starts_with("platform: metallb\n"), "{by_flag}");
    scratch.write(".render-config.yaml", "platform: metallb");
    assert_eq!(scratch.render(&["import", "web.yaml"]).ok(), by_flag);
}

#[test]
fn an_environment_needs_a_name_and_a_service() {
    let scratch = Scratch::with(&[("dev.yaml", BASE), ("empty/notes.yaml", "a: b")]);
    assert!(scratch.render(&["import", "-e", "dev.yaml"]).fails(2).contains("NAME=PATH"));
    let refusal = scratch.render(&["import", "-e", "dev=dev.yaml", "-e", "prod=empty"]).fails(1);
    assert!(refusal.contains("empty holds no Service"), "{refusal}");
}

#[test]
fn the_frontend_of_bank_of_anthos_migrates_with_one_import() {
    let Some(repository) = shared("kustomize/repos/GoogleCloudPlatform-bank-of-anthos") else { return };
    let Some(kustomize) = tool("bin/kustomize") else { return };
    let names = ["development", "staging", "production", "production-fwi", "production-fwi-ingress"];
    let shell =
        |command: String| Scratch::new().shell(&format!("cd '{}' && {command}", repository.display()));
    let flags = names.map(|name| format!("-e {name}=src/frontend/k8s/overlays/{name}")).join(" ");
    let run = shell(format!("render import {flags}"));
    assert_eq!(run.stderr.matches("note: left Ingress").count(), 1, "{}", run.stderr);
    let spec = run.ok();
    assert_eq!(spec.matches("80:8080").count(), 1, "{spec}");
    for name in names {
        let mut built =
            documents(&shell(format!("{} build src/frontend/k8s/overlays/{name}", kustomize.display())).ok());
        built.retain(|object| object["kind"] == "Service");
        built[0]["spec"]["ports"][0]["protocol"] = "TCP".into();
        let given = services(&spec, &["-e", name]);
        assert_eq!((&given[..1], given.len()), (&built[..], 1 + usize::from(name == "production")), "{name}");
    }
}

#[test]
fn a_load_balancer_of_a_second_platform_names_it() {
    let spec = "\
platform: cilium
components:
  dns:
    ports: 53
    expose: private
    address: 192.168.1.53
    share: dns
  photos:
    ports: 80
    expose: private
    platform: tailscale
";
    let imported = pipe(&["import", "-"], pipe(&["-"], spec).ok()).ok();
    assert_eq!(documents(&imported), documents(spec), "{imported}");
}
