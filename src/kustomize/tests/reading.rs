//! Files that kustomize refuses or misreads. Where the real one is installed, it confirms each case.

use super::{SERVICE, Tree, is_refused, real, service_patch};

struct Case {
    files: Vec<(&'static str, Vec<u8>)>,
    /// Each as `code file:line`, without `kustomize-` and the folder.
    findings: &'static [&'static str],
}

/// The folder `top` with [`SERVICE`] as `s.yaml`, these keys after its `resources`, and a file `f`.
fn case(keys: &str, file: impl Into<Vec<u8>>, findings: &'static [&'static str]) -> Case {
    let kustomization = format!("resources:\n- s.yaml\n{keys}\n");
    let files = vec![
        ("top/kustomization.yaml", kustomization.into()),
        ("top/s.yaml", SERVICE.into()),
        ("top/f", file.into()),
    ];
    Case { files, findings }
}

fn utf16(text: &str) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

fn object(name: &str, rest: &str) -> String {
    format!("apiVersion: example.com/v1\nkind: Thing\nmetadata: {{name: {name}}}\n{rest}")
}

fn json_patch(path: &str, value: &str) -> String {
    format!("- {{op: add, path: {path}, value: {value}}}")
}

const PATCH: &str = "patches: [{path: f}]";
const TARGETED: &str = "patches: [{path: f, target: {kind: Service}}]";
const ENV: &str = "configMapGenerator: [{name: c, envs: [f]}]";

fn replacement(source: &str, target: &str) -> String {
    format!(
        "commonAnnotations: {{a/b: x, a.b/c: x}}
replacements: [{{source: {{kind: Service, fieldPath: '{source}'}}, targets: [{{select: {{kind: Service}}, fieldPaths: ['{target}']}}]}}]"
    )
}

fn refused() -> Vec<Case> {
    let patch = service_patch("{type: NodePort}");
    let tabbed = |text: &str| text.replacen('\n', "\n\t\n", 1);
    let latin = |text: &str| [text.as_bytes(), b"# caf\xe9\n"].concat();
    let (third, fourth) = (&["refuses kustomization.yaml:3"], &["refuses kustomization.yaml:4"]);
    vec![
        case("- f", tabbed(&object("a", "")), &["refuses f:2"]),
        case(PATCH, tabbed(&patch), &["refuses f:2"]),
        case("\t", "", third),
        case("- f", latin(&object("a", "")), &["refuses f:4"]),
        case(PATCH, latin(&patch), &["refuses f:5"]),
        case("- f", object("a", "allow: [::/0]"), &["refuses f:4"]),
        case("- f", object("a", r#"path: "\/""#), &["refuses f:4"]),
        case("- f", format!("%YAML 1.1\n---\n{}", object("a", "")), &["refuses f:1"]),
        case("- f", object("a", "data:\n  9000: shop/web:80"), &["refuses f:5"]),
        case("- f", object("a", "most: .inf"), &["refuses f:4"]),
        case(ENV, "A=1\nA=2\n", &["refuses f:2"]),
        case(ENV, b"A=\xe9\n", &["refuses f:1"]),
        case(ENV, utf16("A=1\n"), third),
        case("configMapGenerator: [{name: c, envs: [f], literals: [A=2]}]", "A=1", third),
        case("secretGenerator: [{name: c, literals: [A=1, A=2]}]", "", third),
        case("secretGenerator: [{name: c, files: [f, ./f]}]", "", third),
        case("configMapGenerator: [{name: c, literals: [A]}]", "", third),
        case("configMapGenerator: [{name: c, files: [a=b=f]}]", "", third),
        case("configMapGenerator: [{name: c, files: [a=]}]", "", third),
        case("patchesStrategicMerge: [f]", "# nothing\n", third),
        case("patchesJson6902: [{path: f, target: {kind: Service, name: web}}]", "[]", third),
        case(&replacement("metadata.name", "metadata.annotations.[a/b]"), "", fourth),
        case(&replacement("metadata.annotations.[a/b]", "spec.selector.app"), "", fourth),
        case(&replacement("metadata.name", "spec..selector.app"), "", fourth),
    ]
}

fn misread() -> Vec<Case> {
    let (first, second) = (object("a", ""), object("b", ""));
    let json =
        |name| format!(r#"{{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {{"name": "{name}"}}}}"#);
    vec![
        case("- f", utf16(&format!("{first}---\n{second}")), &["misreads f:5"]),
        case("- f", format!("{first}...\n{second}"), &["misreads f:4"]),
        case("- f", format!("{first}---\n{second}").replace('\n', "\r"), &["misreads f:5"]),
        case("- f", format!("{}\n{}", json("a"), json("b")), &["misreads f:2"]),
        case("---\nresources: [f]", first, &["misreads kustomization.yaml:4"]),
    ]
}

/// Builds whose objects are known, each with a text that the first of them has.
fn built() -> Vec<(Case, &'static str)> {
    let labelled = |value: &str| {
        format!("apiVersion: v1\nkind: Service\nmetadata:\n  name: web\n  labels: {{x: {value}}}")
    };
    let annotation = |value: &str| case(TARGETED, json_patch("/metadata/annotations/x", value), &[]);
    let large = |letter: &str| {
        format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: c}}\ndata:\n  page: {}\n  app: {letter}\n",
            letter.repeat(5000)
        )
    };
    let copy = "replacements: [{source: {kind: ConfigMap, fieldPath: data.app}, targets: [{select: {kind: Service}, fieldPaths: [spec.selector.app]}]}]";
    let mut large_patch = case(&format!("- c.yaml\n{PATCH}\n{copy}"), large("b"), &[]);
    large_patch.files.push(("top/c.yaml", large("a").into()));
    vec![
        (large_patch, r#""app":"b""#),
        (annotation("1.10"), r#""x":"1.1""#),
        (annotation("1e3"), r#""x":"1000""#),
        (annotation("010"), r#""x":"8""#),
        (annotation("1e-7"), r#""x":"1e-07""#),
        (annotation("123456789.5"), r#""x":"1.234567895e+08""#),
        (annotation("2024-01-01"), r#""x":"2024-01-01""#),
        (case(PATCH, labelled("2024-1-2"), &["misreads f:5"]), r#""x":"2024-01-02T00:00:00Z""#),
        (case(PATCH, labelled("2023-02-29"), &[]), r#""x":"2023-02-29""#),
        (case(PATCH, labelled("'2024-01-01'"), &[]), r#""x":"2024-01-01""#),
        (case(TARGETED, labelled("2024-01-01"), &[]), r#""x":"2024-01-01""#),
        (case(PATCH, labelled("2024-01-01").replace("labels", "annotations"), &[]), r#""x":"2024-01-01""#),
        (case("labels: [{pairs: {x: 2024-01-01}}]", "", &[]), r#""x":"2024-01-01""#),
        (case(TARGETED, json_patch("/spec/selector", "{1: a}"), &[]), r#""1":"a""#),
        (case(TARGETED, r#"[{"op": "add", "path": "\/spec/type", "value": "NodePort"}]"#, &[]), "NodePort"),
        (case(PATCH, utf16(&format!("---\n{}", service_patch("{type: NodePort}"))), &[]), "NodePort"),
        (case(PATCH, format!("--- !!map\n{}", service_patch("{type: NodePort}")), &[]), "NodePort"),
        (case(PATCH, "[]", &[]), "web"),
        (case(ENV, "=1\n=2\n", &[]), "web"),
        (case("configMapGenerator: [{name: c, files: [f]}]", b"\xe9", &[]), "web"),
        (case(&replacement("metadata.name", "metadata.annotations.[a.b/c]"), "", &[]), r#""a.b/c":"web""#),
    ]
}

impl Case {
    fn tree(&self) -> Tree {
        Tree::of(self.files.clone())
    }

    fn title(&self) -> String {
        [0, 2].map(|index| String::from_utf8_lossy(&self.files[index].1)).concat()
    }

    #[track_caller]
    fn assert_findings(&self) {
        let short = |finding: String| finding.replace("kustomize-", "").replace("top/", "");
        assert_eq!(
            Vec::from_iter(self.tree().findings().into_iter().map(short)),
            self.findings,
            "{}",
            self.title()
        );
    }
}

#[test]
fn what_kustomize_cannot_read_is_reported_and_leaves_the_build_complete() {
    for case in refused().into_iter().chain(misread()) {
        case.assert_findings();
        assert!(case.tree().build("top").is_complete, "{}", case.title());
    }
}

#[test]
fn values_come_out_as_kustomize_writes_them() {
    for (case, text) in built() {
        case.assert_findings();
        let service = case.tree().build("top").objects[0].root.to_json().to_string();
        assert!(service.contains(text), "{service} lacks {text}");
    }
}

#[test]
fn a_file_that_git_crypt_has_locked_is_unknown_and_no_mistake() {
    let build = case("- f", b"\0GITCRYPT\0\xe9\x80", &[]).tree().build("top");
    assert!(build.diagnostics.is_empty() && !build.is_complete);
}

#[test]
fn the_real_kustomize_agrees() {
    let Some(kustomize) = real::kustomize() else { return };
    let run = |case: &Case| real::run_on(&kustomize, &case.files, "top");
    for case in refused() {
        assert!(run(&case).is_err() && is_refused(&case.tree().build("top")), "{}", case.title());
    }
    for case in misread() {
        // Each case writes two objects beside the Service, or one in a kustomization's second document.
        let built = run(&case).unwrap().matches("\nkind: ").count();
        let listed = if case.title().contains("- f") { 2 } else { 1 };
        assert_eq!(built, listed, "{}", case.title());
    }
    for (case, _) in built() {
        assert_eq!(real::difference(&case.tree().build("top"), run(&case)), None, "{}", case.title());
    }
}
