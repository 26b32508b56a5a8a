//! Routes, monitors, certificates and endpoints, against a real API server and the real kustomize.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::server::Server;
use crate::support::random_routes::{self, ENVIRONMENTS, NAMESPACES};
use crate::support::{
    Scratch, by_name, case_count, documents, list, pipe, project, random_route_keys, seeded, tool,
};

#[test]
fn the_server_takes_all_that_random_specs_give_and_a_second_apply_changes_nothing() {
    let Some(server) = Server::start_for_specs() else { return };
    let (mut random, mut objects, mut refused) = (seeded(), Vec::new(), 0);
    for case in 0..case_count(120) {
        let run = if case % 4 == 0 {
            pipe(&["-", "-e", ENVIRONMENTS[case % ENVIRONMENTS.len()]], random_routes::spec(&mut random))
        } else {
            pipe(&["-"], random_route_keys::spec(&mut random).to_string())
        };
        if run.code != 0 {
            run.fails(1);
            refused += 1;
            continue;
        }
        // Each case gets a namespace of its own, so that one run of kubectl serves them all.
        let namespace = format!("case-{case}");
        objects.push(
            serde_json::json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
                .to_string(),
        );
        let move_to = |stream: String, old| {
            stream.replace(&format!("\n  namespace: {old}\n"), &format!("\n  namespace: {namespace}\n"))
        };
        objects.push(NAMESPACES.into_iter().fold(run.stdout, move_to));
    }
    let stream = format!("---\n{}", objects.join("\n---\n"));
    let all = documents(&stream);
    let kinds = BTreeSet::from_iter(all.iter().map(|object| object["kind"].as_str().unwrap()));
    assert!(kinds.len() >= 11, "{kinds:?}");
    assert!(refused > 0, "no spec had a doubtful value");
    for outcome in ["created", "unchanged"] {
        let applied = server.kubectl(&["apply", "--warnings-as-errors", "-f", "-"], &stream).ok();
        let others = Vec::from_iter(applied.lines().filter(|line| !line.ends_with(outcome)));
        assert_eq!((applied.lines().count(), others), (all.len(), Vec::new()));
    }
    println!("{} objects applied, {refused} specs refused", all.len());
    what_no_controller_can_use_is_refused(&server);
    the_prune_recipe_removes_every_kind(&server);
}

/// Each case is a valid spec, a word in it and in its output, and a replacement that the server takes.
fn what_no_controller_can_use_is_refused(server: &Server) {
    let spec = "gateways: {edge: {gateway: front}}
components: {web: {ports: 80:8080, route: shop.example.com/api, endpoints: 192.0.2.7}}";
    let stream = pipe(&["-"], spec).ok();
    let long_label = "a".repeat(64);
    for (word, useless) in [
        ("shop.example.com", "192.0.2.1"),
        ("shop", long_label.as_str()),
        ("/api", "/api/*"),
        ("front", "a/b/c"),
        ("192.0.2.7", "255.255.255.255"),
        ("192.0.2.7", "239.1.1.1"),
    ] {
        server.kubectl(&["create", "--dry-run=server", "-f", "-"], &stream.replace(word, useless)).ok();
        assert!(pipe(&["-"], spec.replace(word, useless)).fails(1).contains("[invalid-value]"), "{useless}");
    }
}

fn the_prune_recipe_removes_every_kind(server: &Server) {
    let page = std::fs::read_to_string(project("docs/gitops.md")).unwrap();
    let kinds = page.split_whitespace().filter_map(|word| word.strip_prefix("--prune-allowlist="));
    let flags = Vec::from_iter(kinds.map(|kind| format!("--prune-allowlist={kind}")));
    let mut arguments = vec!["apply", "-f", "-", "--prune", "-l", "app.kubernetes.io/part-of=shop"];
    arguments.extend(flags.iter().map(String::as_str));
    let spec = "namespace: default
gateways: {a: {ingress: a}, b: {gateway: b}}
monitoring: {serviceMonitors: true}
certificates: {issuer: ca}
defaults: {labels: {app.kubernetes.io/part-of: shop}}
components:
  kept: {ports: 80}
  web:
    ports: {http: 80}
    route: [{host: a.example, via: a}, {host: b.example, via: b}]
    scrape: http
    tls: {secret: web-tls}
    endpoints: 192.0.2.7
";
    server.kubectl(&arguments, &pipe(&["-"], spec).ok()).ok();
    let pruned = server.kubectl(&arguments, &pipe(&["-"], format!("{spec}    enabled: false")).ok()).ok();
    assert_eq!(pruned.lines().filter(|line| line.ends_with(" pruned")).count(), 6, "{pruned}");
}

fn built(scratch: &Scratch, arguments: &str) -> Vec<Value> {
    let built = scratch.shell(&format!("kustomize build {arguments}"));
    assert_eq!((built.code, built.stderr.as_str()), (0, ""), "{}", scratch.read("spec.yaml"));
    by_name(documents(&built.stdout))
}

fn assert_overlays_build_to_their_streams(scratch: &Scratch, environments: &[&str]) {
    for name in environments {
        let stream = by_name(documents(&scratch.render(&["spec.yaml", "-e", name]).ok()));
        let overlay = built(scratch, &format!("out/overlays/{name}"));
        assert!(
            overlay == stream,
            "{name} of {}\n{}\n{}",
            scratch.read("spec.yaml"),
            list(overlay),
            list(stream)
        );
    }
}

#[test]
fn each_overlay_of_a_random_spec_builds_to_its_stream() {
    let Some(_) = tool("bin/kustomize") else { return };
    let (mut random, scratch, mut trees) = (seeded(), Scratch::new(), 0);
    // One folder for all, so that each tree is also written over the one before it.
    for _ in 0..case_count(30) {
        scratch.write("spec.yaml", random_routes::spec(&mut random));
        let run = scratch.render(&["spec.yaml", "-k", "out"]);
        if run.code == 0 {
            assert!(!run.stderr.contains("note: left"), "{}", run.stderr);
            assert_overlays_build_to_their_streams(&scratch, &ENVIRONMENTS);
            trees += 1;
        }
    }
    assert!(trees >= 10, "only {trees} specs were valid");
}

#[test]
fn a_patch_reaches_only_its_own_object_among_names_that_look_alike() {
    let Some(_) = tool("bin/kustomize") else { return };
    let spec = "gateways: {edge: {ingress: nginx}}
components:
  a: {ports: 80, namespace: b, route: {host: 'one.{{ env }}.example', name: a}}
  b: {ports: 80, namespace: c, route: {host: two.example, name: a}}
  c: {ports: 80, namespace: c, route: {host: 'three.{{ env }}.example', name: a.b}}
  d: {ports: 80, namespace: c, route: {host: four.example, name: a-b}}
  ingress-a-b: {ports: 80, labels: {env: '{{ env }}'}}
environments: {x: {}, y: {}}";
    let scratch = Scratch::with(&[("spec.yaml", spec)]);
    scratch.render(&["spec.yaml", "-k", "out"]).ok();
    assert_overlays_build_to_their_streams(&scratch, &["x", "y"]);
}

#[test]
fn the_generator_gives_every_kind() {
    let Some(_) = tool("bin/kustomize") else { return };
    let spec = "apiVersion: render.dev/v1
kind: ServiceSet
metadata:
  name: shop
  annotations: {config.kubernetes.io/function: 'exec: {path: render}'}
namespace: shop
gateways: {a: {ingress: a, issuer: ca}, b: {gateway: b}}
monitoring: {serviceMonitors: true}
certificates: {issuer: ca}
components:
  web:
    ports: {http: 80}
    route: [{host: a.example, via: a}, {host: b.example, via: b}]
    scrape: http
    tls: {secret: web-tls}
  nas: {ports: 445, endpoints: 192.0.2.7}
";
    let scratch = Scratch::with(&[("spec.yaml", spec), ("kustomization.yaml", "generators: [spec.yaml]\n")]);
    let stream = by_name(documents(&scratch.render(&["spec.yaml"]).ok()));
    assert_eq!(stream.len(), 7);
    assert_eq!(built(&scratch, "--enable-alpha-plugins --enable-exec ."), stream);
    scratch.render(&["check", ".", "--deny", "warnings"]).ok();
}
