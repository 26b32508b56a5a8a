//! What people did to generated files survives `-w`, `-k` and `--fix`.

use super::{SPEC, WITHOUT_CHECKSUMS, state, with_tree};
use crate::support::*;

const CHANGE_PORT: &str = "sed -i s/5432/5433/ spec.yaml";

/// Asserts that `command` changes no byte, and that `--force` gives a current output.
#[track_caller]
fn assert_takes_force(scratch: &Scratch, command: &str, reason: &str) {
    let before = state(scratch, "*");
    let said = scratch.shell(command).fails(2);
    assert!(said.contains(reason) && said.contains("--force"), "{command}: {said}");
    assert_eq!(state(scratch, "*"), before, "{command}");
    scratch.shell(&format!("{command} --force; {command} --check")).ok();
}

#[track_caller]
fn assert_fix_leaves(scratch: &Scratch, paths: &str) {
    let before = state(scratch, paths);
    let run = scratch.render(&["check", "--fix", "."]);
    assert!(run.code == 1 && run.stdout.contains("stale-output"), "{run:?}");
    assert_eq!(state(scratch, paths), before);
}

#[test]
fn an_edit_stops_the_whole_tree() {
    for (edit, change) in [
        ("echo '- deny.yaml' >> out/overlays/prod/kustomization.yaml", "true"),
        ("echo '# Ask the data team first.' >> out/base/service-web.yaml", CHANGE_PORT),
        ("sed -i s/NodePort/ClusterIP/ out/overlays/dev/patch-web.yaml", CHANGE_PORT),
        ("sed -i /service-db/d out/base/kustomization.yaml; rm out/base/service-db.yaml", "true"),
        // These would be deleted.
        (
            "echo '  sessionAffinity: ClientIP' >> out/base/service-db.yaml",
            "sed -i 's/, db: {ports: 5432}//' spec.yaml",
        ),
        (
            "echo '- deny.yaml' >> out/overlays/prod/kustomization.yaml",
            "sed -i 's/prod: {}/live: {}/' spec.yaml",
        ),
    ] {
        let scratch = with_tree();
        scratch.shell(&format!("{edit}; {change}")).ok();
        assert_fix_leaves(&scratch, "out");
        assert_takes_force(&scratch, "render spec.yaml -k out", "it was edited");
    }
}

#[test]
fn an_edited_or_copied_file_takes_force() {
    for (made, file) in [
        ("sed -i s/web/mine/ a.yaml", "a.yaml"),
        ("sed s/web/mine/ a.yaml > b.yaml", "b.yaml"),
        ("cp a.yaml b.yaml", "b.yaml"),
        ("render spec.yaml -e prod -w one/a.yaml; cp -r one two", "two/a.yaml"),
    ] {
        let scratch = with_tree();
        scratch.shell(&format!("render spec.yaml -e prod -w a.yaml; {made}; {CHANGE_PORT}")).ok();
        assert_fix_leaves(&scratch, file);
        assert_takes_force(
            &scratch,
            &format!("render spec.yaml -e prod -w {file}"),
            "edited, copied or moved",
        );
    }
}

#[test]
fn a_copy_of_a_tree_is_not_generated_again_with_its_original() {
    for edit in
        ["true", "mv copy/base/service-{web,api}.yaml; sed -i s/web/api/ copy/*/*.yaml copy/*/*/*.yaml"]
    {
        let scratch = with_tree();
        scratch.shell(&format!("cp -r out copy; {edit}; {CHANGE_PORT}")).ok();
        assert_fix_leaves(&scratch, "copy");
        scratch.render(&["spec.yaml", "-k", "out", "--check"]).ok();
    }
}

#[test]
fn the_refusal_counts_the_files_that_force_would_touch() {
    let scratch = with_tree();
    scratch.shell("echo '# mine' | tee -a out/base/*.yaml").ok();
    let said = scratch.render(&["spec.yaml", "-k", "out"]).fails(2);
    assert!(said.contains("out/base/kustomization.yaml") && said.contains("2 more files"), "{said}");
}

#[test]
fn line_endings_and_encodings_are_no_edit() {
    fn utf16(text: &str) -> Vec<u8> {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    }
    let forms: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| text.trim_end().into(),
        |text| utf16(&text.replace('\n', "\r\n")),
    ];
    for form in forms {
        for command in ["render spec.yaml -k out", "render check --fix ."] {
            let scratch = with_tree();
            let convert = |file: String| {
                let path = format!("out/{file}");
                let bytes = form(&scratch.read(&path));
                scratch.write(&path, &bytes);
                (path, bytes)
            };
            let converted = Vec::from_iter(scratch.files("out").into_iter().map(convert));
            scratch.shell(command).ok();
            assert!(
                converted.iter().all(|(path, bytes)| std::fs::read(scratch.path(path)).unwrap() == *bytes)
            );
            scratch.write("spec.yaml", "components: {web: {ports: 81}}\nenvironments: {prod: {}}");
            scratch.shell(&format!("{command}; render spec.yaml -k out --check")).ok();
            assert_eq!(scratch.files("out").len(), 3);
        }
    }
}

#[test]
fn a_file_is_still_ours_in_another_checkout_and_from_another_folder() {
    let scratch = Scratch::with(&[("one/app/spec.yaml", SPEC), ("spec.yaml", SPEC)]);
    scratch.shell("cd one; git init -q; render app/spec.yaml -k out; render ../spec.yaml -k far").ok();
    scratch.shell("mv one two; ln -s two/out link; sed -i s/5432/5433/ spec.yaml two/app/spec.yaml").ok();
    scratch.shell("render two/app/spec.yaml -k link; render spec.yaml -k two/far").ok();
    scratch.shell("cd two/out; sed -i s/5433/5434/ ../app/spec.yaml; render ../app/spec.yaml -k .").ok();
    assert!(scratch.read("two/out/base/service-db.yaml").contains("5434"));
}

#[test]
fn a_file_that_matches_its_spec_gains_the_checksum() {
    for (made, tree) in [(WITHOUT_CHECKSUMS, "out"), ("mv out moved", "moved")] {
        let scratch = with_tree();
        scratch.shell(made).ok();
        let before = state(&scratch, tree);
        scratch.shell(&format!("render spec.yaml -k {tree} --check; render check --fix .")).ok();
        assert_eq!(state(&scratch, tree), before);
        scratch.shell(&format!("render spec.yaml -k {tree}; {CHANGE_PORT}; render spec.yaml -k {tree}")).ok();
    }
}

#[test]
fn a_file_without_a_checksum_that_differs_takes_force() {
    for change in [CHANGE_PORT, "echo '- deny.yaml' >> out/overlays/prod/kustomization.yaml"] {
        let scratch = with_tree();
        scratch.shell(&format!("{WITHOUT_CHECKSUMS}; {change}")).ok();
        assert_fix_leaves(&scratch, "out");
        assert_takes_force(&scratch, "render spec.yaml -k out", "it has no checksum");
    }
}

/// Users have committed this checksum.
#[test]
fn the_checksum_stays_the_same() {
    let scratch = Scratch::with(&[("spec.yaml", "components: {web: {ports: 80}}")]);
    let stamp = r#"{"format":1,"specs":["../spec.yaml"],"sum":"8775680562838de3"}"#;
    scratch.write("out/a.yaml", format!("# Generated by render; do not edit. {stamp}\n---\nold: text\n"));
    scratch.render(&["spec.yaml", "-w", "out/a.yaml"]).ok();
}

#[test]
fn another_environments_output_takes_force() {
    for (first, second, reason) in [
        ("-e prod -w a.yaml", "-e dev -w a.yaml", "for the environment `prod`"),
        ("-e prod -k flat", "-e dev -k flat", "for the environment `prod`"),
        ("-e prod -k flat", "-k flat", "for the environment `prod`"),
        ("-k out", "-e dev -k out", "without `-e`"),
        ("-k out", "-e dev --only web -k out", "without `-e`"),
        ("-k out", "-e dev -k out/overlays/dev", "without `-e`"),
        ("-e prod -k flat", "-e prod -w flat/service-web.yaml", "another `-w` or `-k`"),
    ] {
        for then in ["true", WITHOUT_CHECKSUMS] {
            let scratch = with_tree();
            scratch.shell(&format!("render spec.yaml {first}; {then}")).ok();
            assert_takes_force(&scratch, &format!("render spec.yaml {second}"), reason);
        }
    }
}

#[test]
fn a_tree_that_kustomize_would_change_or_refuse_is_not_written() {
    for annotation in ["'8080': x", "config.kubernetes.io/local-config: 'true'"] {
        let scratch = with_tree();
        let before = state(&scratch, "out");
        scratch.write("spec.yaml", SPEC.replace("5432", &format!("5432, annotations: {{{annotation}}}")));
        for flags in ["-k out", "-k out --force", "-k new"] {
            let said = scratch.shell(&format!("render spec.yaml {flags}")).fails(1);
            assert!(said.contains("error[kustomize-changes-tree]"), "{said}");
        }
        assert_fix_leaves(&scratch, "out");
        assert!(state(&scratch, "out") == before && !scratch.path("new").exists());
        scratch.shell("render spec.yaml -k out --ignore kustomize-changes-tree; render check out").ok();
    }
}

#[test]
fn no_folder_gets_a_second_kustomization() {
    let scratch = Scratch::with(&[("spec.yaml", SPEC), ("out/base/kustomization.yml", "resources: []")]);
    let said = scratch.render(&["spec.yaml", "-k", "out", "--force"]).fails(2);
    assert!(said.contains("second kustomization beside out/base/kustomization.yml"), "{said}");
    assert_eq!(scratch.files("out"), ["base/kustomization.yml"]);
}

#[test]
fn what_the_first_release_wrote_with_node_ports_is_current_until_the_next_write_closes_them() {
    const AS_RELEASED: &str = "defaults: {patch: {spec: {allocateLoadBalancerNodePorts: null}}}\n";
    let spec = "platform: gke\ncomponents: {db: {ports: 5432}}\n\
                environments: {dev: {}, prod: {components: {db: {expose: private}}}}\n";
    for command in ["render spec.yaml -k out", "render spec.yaml -e prod -w out/prod.yaml"] {
        let released = || {
            let scratch = Scratch::with(&[("spec.yaml", &format!("{AS_RELEASED}{spec}"))]);
            scratch.shell(&format!("mkdir out; {command}; {WITHOUT_CHECKSUMS}")).ok();
            scratch.write("spec.yaml", spec);
            scratch
        };
        let scratch = released();
        scratch.shell(&format!("render check --fix .; {command} --check")).ok();
        assert!(!state(&scratch, "out").contains("allocateLoadBalancerNodePorts"));
        let written = scratch.shell(command);
        assert!(written.code == 0 && written.stderr.contains("turned off the node ports"), "{written:?}");
        let upgraded = state(&scratch, "out");
        assert!(upgraded.contains("allocateLoadBalancerNodePorts"));
        scratch.shell(&format!("rm -r out/*; {command}")).ok();
        assert_eq!(state(&scratch, "out"), upgraded);

        let edited = released();
        edited.shell("grep -rl 5432 out | xargs sed -i s/5432/5433/").ok();
        assert_takes_force(&edited, command, "it has no checksum");
    }
}

#[test]
fn fix_generates_nothing_from_a_spec_that_loses_a_protection() {
    let spec = "components: {web: {ports: 80, expose: node}}\n";
    let scratch = Scratch::with(&[("spec.yaml", spec)]);
    scratch.render(&["spec.yaml", "-k", "out"]).ok();
    scratch.write("spec.yaml", format!("{spec}defaults: {{allow: 10.0.0.0/8, labels: {{team: a}}}}"));
    let before = state(&scratch, "out");
    assert_eq!(scratch.render(&["check", "--fix", "out"]).code, 1);
    assert_eq!(state(&scratch, "out"), before);
    scratch.render(&["check", "--fix", "out", "--ignore", "allow-skips-node-port"]).ok();
}
