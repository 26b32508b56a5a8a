//! Builds that are refused, incomplete or past a limit.

use super::{SERVICE, Tree, is_refused, service_patch};
use crate::kustomize::Build;

/// The kinds of the objects that are in doubt.
fn in_doubt(build: &Build) -> Vec<&str> {
    build
        .objects
        .iter()
        .filter(|object| object.doubt.is_some())
        .map(|object| object.identity.kind.as_str())
        .collect()
}

#[test]
fn what_is_not_evaluated_makes_a_gap_and_puts_what_it_may_change_in_doubt() {
    let encrypted = format!("{}sops: {{version: 3}}\n", SERVICE.replace("name: web", "name: api"));
    let files = [
        ("top/plugin.yaml", "apiVersion: example.com/v1\nkind: Plugin\nmetadata: {name: it}"),
        ("top/helm.yaml", "{{- if .Values.on }}\nkind: Service\n{{- end }}"),
        ("top/encrypted.yaml", &encrypted),
        ("top/patch.yaml", &service_patch("{type: NodePort}")),
        (".gitmodules", "[submodule \"vendor\"]\n\tpath = vendor\n"),
    ];
    let both = ["Service", "Deployment"];
    let cases: [(&str, &str, &[&str]); 14] = [
        ("- https://example.com/app.yaml", "top/kustomization.yaml:3", &[]),
        ("- github.com/org/repo/config?ref=v1", "top/kustomization.yaml:3", &[]),
        ("- git@example.com:org/repo", "top/kustomization.yaml:3", &[]),
        ("- ../vendor/config", "top/kustomization.yaml:3", &[]),
        ("- ../${CLUSTER}", "top/kustomization.yaml:3", &[]),
        ("- helm.yaml", "top/helm.yaml:1", &[]),
        ("- encrypted.yaml", "top/encrypted.yaml:10", &["Service"]),
        ("helmCharts: [{name: redis}]", "top/kustomization.yaml:3", &[]),
        ("generators: [plugin.yaml]", "top/plugin.yaml:2", &[]),
        ("transformers: [plugin.yaml]", "top/plugin.yaml:2", &both),
        ("components: ['https://example.com/part']", "top/kustomization.yaml:3", &both),
        ("patches: [{path: helm.yaml}]", "top/helm.yaml:1", &both),
        ("patches: [{path: helm.yaml, target: {kind: Service}}]", "top/helm.yaml:1", &["Service"]),
        (
            "openapi: {path: schema.json}\npatches: [{path: patch.yaml}]",
            "top/kustomization.yaml:3",
            &["Service"],
        ),
    ];
    for (keys, line, doubted) in cases {
        let tree = Tree::overlay(keys, &files);
        let build = tree.build("top");
        assert_eq!(Vec::from_iter(build.gaps.iter().map(|gap| tree.line(gap.span))), [line], "{keys}");
        assert_eq!(in_doubt(&build), doubted, "{keys}");
        assert!(build.diagnostics.is_empty(), "{keys}: {:?}", build.diagnostics);
    }
}

#[test]
fn nothing_is_called_absent_in_an_incomplete_build() {
    let keys = "- https://example.com/app.yaml
- ingress.yaml
namePrefix: a-
patches: [{path: patch.yaml}]
replicas: [{name: remote, count: 2}]
replacements: [{source: {name: remote}, targets: [{select: {kind: Service}, fieldPaths: [spec.selector.app]}]}]";
    let patch = service_patch("{type: NodePort}").replace("web", "remote");
    let ingress = "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: in}\nspec: {defaultBackend: {service: {name: remote}}}";
    let build =
        Tree::overlay(keys, &[("top/patch.yaml", &patch), ("top/ingress.yaml", ingress)]).build("top");
    assert!(build.diagnostics.is_empty(), "{:?}", build.diagnostics);
    assert_eq!(in_doubt(&build), ["Service", "Ingress"]);
}

#[test]
fn secrets_that_cannot_be_read_leave_a_build_complete() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: key}\nsops: {version: 3}";
    let keys = "- secret.yaml\nsecretGenerator: [{name: other, envs: [ignored.env]}]";
    let build = Tree::overlay(keys, &[("top/secret.yaml", secret)]).build("top");
    assert!(build.gaps.is_empty() && build.diagnostics.is_empty());
}

#[test]
fn a_refusal_points_at_its_cause() {
    let files = [
        ("top/lost.yaml", service_patch("{type: NodePort}").replace("web", "wbe")),
        ("top/twice.yaml", SERVICE.into()),
        ("top/service.yaml", SERVICE.replace("  ports:", "\tports:")),
        ("top/other.yaml", "kind: Role\nrules: [\n".into()),
        ("top/values.yaml", "replicas: 2\n".into()),
        ("outside.yaml", service_patch("{type: NodePort}")),
        ("kustomization.yaml", "resources: []".into()),
    ];
    for (keys, finding) in [
        ("- missing.yaml", "kustomize-refuses top/kustomization.yaml:3"),
        ("- twice.yaml", "kustomize-refuses top/kustomization.yaml:3"),
        ("- ..", "kustomize-refuses top/kustomization.yaml:3"),
        ("- service.yaml", "yaml-syntax top/service.yaml:8"),
        ("- other.yaml", "kustomize-refuses top/other.yaml:2"),
        ("- values.yaml", "kustomize-refuses top/values.yaml:1"),
        ("patchs: []", "kustomize-refuses top/kustomization.yaml:3"),
        ("components: [../base]", "kustomize-refuses top/kustomization.yaml:3"),
        ("patches: [{path: lost.yaml}]", "kustomize-refuses top/lost.yaml:3"),
        ("patches: [{path: ../outside.yaml}]", "file-outside-kustomization top/kustomization.yaml:3"),
        ("patches:\n- target: {name: '*'}\n  path: lost.yaml", "kustomize-refuses top/kustomization.yaml:4"),
    ] {
        let tree = Tree::overlay(keys, &files.each_ref().map(|(path, text)| (*path, text.as_str())));
        assert_eq!(tree.findings(), [finding], "{keys}");
        assert!(is_refused(&tree.build("top")));
    }
}

#[test]
fn a_refusal_puts_in_doubt_only_what_depends_on_it() {
    let files = [
        ("top/absent.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: absent}"),
        ("top/slip.yaml", "apiVersion: v1\nkind: Service\nmetadata: {name: wbe}"),
        ("top/remove.yaml", "- {op: remove, path: /spec/none}"),
        (
            "top/rename.yaml",
            "- {op: remove, path: /spec/none}\n- {op: replace, path: /metadata/name, value: new}",
        ),
        ("top/broken.yaml", "kind: ConfigMap\ndata: [\n"),
        ("top/pods.yaml", "kind: Deployment\nspec: [\n"),
        ("top/values.yaml", "replicas: 2"),
    ];
    let cases: [(&str, bool, &[&str]); 15] = [
        ("patches: [{path: absent.yaml}]", true, &[]),
        ("patches: [{path: slip.yaml}]", true, &["Service"]),
        ("patches: [{path: remove.yaml, target: {kind: Deployment}}]", true, &["Deployment"]),
        ("patches: [{path: missing.yaml, target: {kind: Service}}]", true, &["Service"]),
        ("replicas: [{name: absent, count: 1}]", true, &[]),
        ("images: [{name: a, newTag: 1.2, tag: b}]", true, &[]),
        ("commonAnnotations: {a: 1}", true, &[]),
        ("configMapGenerator: [{name: c, behavior: merge}]", true, &["ConfigMap"]),
        (
            "replacements: [{source: {name: absent}, targets: [{select: {kind: Service}, fieldPaths: [spec.type]}]}]",
            true,
            &["Service"],
        ),
        ("- broken.yaml", true, &[]),
        ("- values.yaml", true, &[]),
        ("- pods.yaml", false, &[]),
        ("- missing.yaml", false, &[]),
        ("patches: [{path: rename.yaml, target: {kind: Service}}]", false, &["Service"]),
        ("patchs: []", false, &["Service", "Deployment"]),
    ];
    for (keys, is_complete, doubted) in cases {
        let build = Tree::overlay(keys, &files).build("top");
        assert!(is_refused(&build), "{keys}");
        assert_eq!((build.is_complete, &in_doubt(&build)[..]), (is_complete, doubted), "{keys}");
    }
}

#[test]
fn a_path_deeper_than_an_object_may_be_is_refused() {
    let fields = format!("[{{create: true, path: spec{}}}]", "/a".repeat(100_000));
    let plugin = format!(
        "apiVersion: builtin\nkind: LabelTransformer\nmetadata: {{name: a}}\nlabels: {{a: b}}\nfieldSpecs: {fields}"
    );
    let files = [("top/fields.yaml", &*format!("commonLabels: {fields}")), ("top/plugin.yaml", &plugin)];
    let target = format!("{{select: {{kind: Service}}, fieldPaths: [spec{}]}}", ".a".repeat(100_000));
    for keys in [
        &format!("labels: [{{pairs: {{a: b}}, fields: {fields}}}]"),
        "configurations: [fields.yaml]\ncommonLabels: {a: b}",
        "transformers: [plugin.yaml]",
        &format!("replacements: [{{sourceValue: a, targets: [{target}]}}]"),
    ] {
        assert_past_limit(&Tree::overlay(keys, &files), "128 levels");
    }
}

#[track_caller]
fn assert_past_limit(tree: &Tree, words: &str) {
    let build = tree.build("top");
    let said = Vec::from_iter(
        build.diagnostics.iter().map(|found| (found.problem.rule.code, &found.problem.message)),
    );
    assert!(matches!(said[..], [("limit-exceeded", message)] if message.contains(words)), "{said:?}");
    assert!(is_refused(&build) && build.objects.is_empty());
}

#[test]
fn a_cycle_is_refused() {
    let tree = Tree::overlay("", &[("base/kustomization.yaml", "resources: [../top]")]);
    assert_past_limit(&tree, "no end");
    assert_eq!(tree.findings(), ["limit-exceeded base/kustomization.yaml:1"]);
    assert_past_limit(&Tree::overlay("transformers: [.]", &[]), "no end");
}

/// Each level includes the one below it `ways` times.
fn levels(count: usize, ways: usize, key: &str) -> Tree {
    let kind = if key == "components" { "kind: Component\n" } else { "" };
    let mut files = vec![
        ("top/kustomization.yaml".to_owned(), format!("{key}: [../{count}x]")),
        ("0x/kustomization.yaml".to_owned(), format!("{kind}resources: [service.yaml]")),
        ("0x/service.yaml".to_owned(), SERVICE.to_owned()),
    ];
    for level in 1..=count {
        let sides = Vec::from_iter((0..ways).map(|way| format!("../{level}x{way}")));
        files.push((format!("{level}x/kustomization.yaml"), format!("{kind}{key}: [{}]", sides.join(", "))));
        for way in 0..ways {
            let text = format!("{kind}{key}: [../{}x]\nnamePrefix: p{way}", level - 1);
            files.push((format!("{level}x{way}/kustomization.yaml"), text));
        }
    }
    Tree::of(files)
}

#[test]
fn a_diamond_that_doubles_and_a_long_chain_are_refused() {
    assert_eq!(levels(5, 2, "resources").build("top").objects.len(), 32);
    assert_past_limit(&levels(30, 2, "resources"), "50000 kustomizations");
    assert_past_limit(&levels(30, 2, "components"), "1000 components");
    assert_past_limit(&levels(500, 1, "resources"), "64 levels");
}

#[test]
fn a_patch_that_doubles_its_object_is_refused() {
    let copies: String =
        (0..60).map(|index| format!("- {{op: copy, from: /spec, path: /spec/copy{index}}}\n")).collect();
    let tree = Tree::overlay(
        "patches: [{path: patch.yaml, target: {kind: Service}}]",
        &[("top/patch.yaml", &copies)],
    );
    assert_past_limit(&tree, "4 MiB");
}
