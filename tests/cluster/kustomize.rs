//! The real `kustomize build`, on generated trees and with `render` as a generator.

use crate::examples;
use crate::support::{Scratch, by_name, case_count, documents, random, seeded, tool};

fn assert_builds_to(scratch: &Scratch, folder: &str, stream: &str, context: &str) {
    let built = scratch.shell(&format!("kustomize build {folder}"));
    assert_eq!((built.code, built.stderr.as_str()), (0, ""), "{folder} of {context}");
    assert_eq!(by_name(documents(&built.stdout)), by_name(documents(stream)), "{folder} of {context}");
}

#[test]
fn each_example_builds_to_its_stream() {
    let Some(_) = tool("bin/kustomize") else { return };
    for (spec, environment) in examples::all() {
        let scratch = Scratch::new();
        scratch.render(&[&spec, "-k", "out"]).ok();
        let folder = environment.as_ref().map_or("out".into(), |name| format!("out/overlays/{name}"));
        assert_builds_to(&scratch, &folder, &examples::rendered(&spec, &environment), &spec);
    }
}

#[test]
fn each_overlay_of_a_random_spec_builds_to_its_stream() {
    let Some(_) = tool("bin/kustomize") else { return };
    let (mut random, scratch, mut built) = (seeded(), Scratch::new(), 0);
    // One folder for all, so that each tree is also written over the one before it.
    for _ in 0..case_count(60) {
        let spec = random::spec(&mut random);
        scratch.write("spec.yaml", &spec);
        if scratch.render(&["spec.yaml", "-k", "out"]).code == 0 {
            built += 1;
            for name in ["one", "two", "three"] {
                assert_builds_to(
                    &scratch,
                    &format!("out/overlays/{name}"),
                    &scratch.render(&["spec.yaml", "-e", name]).ok(),
                    &spec,
                );
            }
        }
    }
    assert!(built >= 20, "only {built} specs were valid");
}

#[test]
fn environments_that_share_nothing_or_have_nothing_build() {
    let Some(_) = tool("bin/kustomize") else { return };
    let spec = "components: {web: {ports: 80, name: 'web-{{ env }}'}}\nenvironments: {a: {}, b: {components: {web: null}}}";
    let scratch = Scratch::with(&[("spec.yaml", spec)]);
    scratch.render(&["spec.yaml", "-k", "out"]).ok();
    for name in ["a", "b"] {
        assert_builds_to(
            &scratch,
            &format!("out/overlays/{name}"),
            &scratch.render(&["spec.yaml", "-e", name]).ok(),
            spec,
        );
    }
    scratch.render(&["spec.yaml", "-e", "b", "-k", "flat"]).ok();
    assert_builds_to(&scratch, "flat", "", spec);
}

#[test]
fn kustomize_runs_render_as_a_generator() {
    let Some(_) = tool("bin/kustomize") else { return };
    let spec = "apiVersion: render.dev/v1
kind: ServiceSet
metadata:
  name: shop
  annotations:
    render.dev/env: prod
    config.kubernetes.io/function: |
      exec: {path: render}
components:
  web:
    ports: {http: 80:8080, ssh: 22:22}
    labels: {version: '1.10', on: yes, env: '{{ env }}'}
  db: {ports: 5432, expose: headless}
environments: {prod: {namespace: shop}, dev: {}}
";
    let scratch = Scratch::with(&[("spec.yaml", spec), ("kustomization.yaml", "generators: [spec.yaml]\n")]);
    let flags = "--enable-alpha-plugins --enable-exec .";
    assert_builds_to(&scratch, flags, &scratch.render(&["spec.yaml", "-e", "prod"]).ok(), spec);

    scratch.write("spec.yaml", spec.replace("5432", "70000"));
    assert!(
        scratch.shell(&format!("kustomize build {flags}")).fails(1).contains("port 70000 is out of range")
    );
}
