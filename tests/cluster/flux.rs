//! The real `flux envsubst` and `flux build`, on seeded random inputs.

use std::process::Command;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Scratch, case_count, documents, run, seeded, tool};

const VARIABLES: [(&str, &str); 8] = [
    ("A", "shop.example.com"),
    ("B", "a/b/A.b"),
    ("E", ""),
    ("TWO", "2"),
    ("PORT", "8080"),
    ("WORD", "yes"),
    ("LIST", "[a, b]"),
    ("quote", "\""),
];

/// Asserts that the scratch repository gives each cluster the very Services of `real`, and nothing else. A first commit
/// deploys those as plain files, so `diff` pairs the two by cluster and must find no change.
pub fn assert_deploys(scratch: &Scratch, real: &[(String, Vec<Value>)], skipped: &[String]) {
    let mut config = String::from("deploy:\n");
    for (position, (cluster, services)) in real.iter().enumerate() {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": services});
        scratch.write(&format!("real/{position}.json"), list.to_string());
        config += &format!("  {cluster}: [real/{position}.json]\n");
    }
    scratch.write(".render-config.yaml", config);
    scratch.git_init();
    scratch
        .shell("git add real .render-config.yaml; git commit -qm real; rm -r real .render-config.yaml")
        .ok();
    let diff = scratch.render(&["diff", "--from", "HEAD", ".", "-o", "json"]);
    assert!(!diff.stderr.contains("error"), "{}", diff.stderr);
    let is_compared = |change: &&Value| {
        change["cluster"].is_string()
            && !skipped.iter().any(|name| change["service"] == *name || change["cluster"] == *name)
    };
    let changes = diff.lines();
    assert_eq!(Vec::from_iter(changes.iter().filter(is_compared)), [] as [&Value; 0]);
    let rows = scratch.render(&["report", ".", "-o", "json"]).lines();
    assert_eq!(
        rows.iter().filter(is_compared).count(),
        real.iter().map(|(_, services)| services.len()).sum::<usize>()
    );
}

fn pick(random: &mut Rng, words: &[&'static str]) -> &'static str {
    words[random.usize(..words.len())]
}

fn text(random: &mut Rng, depth: usize) -> String {
    let words = [
        "a", ".", "b", "/", "*", "?", "shop", "com", "1", "$", "$$", "\\/", ":", "-", "}", "[ab]", " ", "$A",
        "#",
    ];
    let part = |random: &mut Rng| match random.usize(..4) {
        0 if depth > 0 => expression(random, depth - 1),
        _ => pick(random, &words).into(),
    };
    (0..random.usize(1..3)).map(|_| part(random)).collect()
}

fn expression(random: &mut Rng, depth: usize) -> String {
    let name = pick(random, &["A", "A", "A", "B", "B", "E", "TWO"]);
    let rest = match random.usize(..12) {
        0 => pick(random, &["", "^", "^^", ",", ",,", "^,", "-x", ".b", "[0]", ":"]).into(),
        1 => return format!("${{#{name}}}"),
        // Flux 2.8 lets an undefined variable through in the other forms, and later versions do not.
        2 if random.bool() => return format!("${{UNSET{}}}", pick(random, &["", "=", ":=d", ":-${A}"])),
        2 | 3 => format!("{}{}", pick(random, &["=", ":=", ":-", ":+", ":?"]), text(random, depth)),
        4 | 5 => format!(
            ":{}{}",
            pick(random, &["0", "3", "99", "${TWO}", "x", " -2"]),
            pick(random, &["", ":0", ":4", ":99", ":x"])
        ),
        6..=8 => format!("{}{}", pick(random, &["#", "##", "%", "%%"]), text(random, depth)),
        _ => {
            let new = if random.bool() { text(random, depth) } else { String::new() };
            format!("{}{}/{new}", pick(random, &["/", "//", "/#", "/%"]), text(random, depth))
        }
    };
    format!("${{{name}{rest}}}")
}

fn kustomization(path: &str, mut spec: Value) -> Value {
    (spec["path"], spec["interval"], spec["prune"]) = (json!(path), json!("1m"), json!(true));
    spec["sourceRef"] = json!({"kind": "GitRepository", "name": "flux-system"});
    json!({"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization",
        "metadata": {"name": "app", "namespace": "flux-system"}, "spec": spec})
}

fn service(name: &str, annotation: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Service",
        "metadata": {"name": name, "namespace": "own", "annotations": {"example.com/text": annotation}},
        "spec": {"selector": {"app": name}, "ports": [{"port": 80}]}})
}

fn yaml(value: &Value) -> String {
    serde_yaml::to_string(value).unwrap()
}

fn post_build() -> Value {
    json!({"substitute": Value::from_iter(VARIABLES)})
}

#[test]
fn random_expressions_give_what_flux_envsubst_gives() {
    let Some(flux) = tool("bin/flux") else { return };
    let (mut random, scratch) = (seeded(), Scratch::new());
    let (mut written, mut real, mut refused) = (String::new(), Vec::new(), Vec::new());
    for index in 0..case_count(120) {
        // Text of two lines stays a string, whatever goes into it.
        let text =
            format!("first\n{}{}{}.", text(&mut random, 0), expression(&mut random, 1), text(&mut random, 0));
        let mut command = Command::new(&flux);
        let result = run(command.args(["envsubst", "--strict"]).envs(VARIABLES), text.as_bytes());
        let name = format!("s{index}");
        written += &format!("---\n{}", yaml(&service(&name, &text)));
        match result.code {
            0 => real.push(service(&name, result.stdout.trim_end_matches('\n'))),
            _ => refused.push((name, text)),
        }
    }
    scratch.write("app/all.yaml", written);
    scratch
        .write("clusters/prod/app.yaml", yaml(&kustomization("./app", json!({"postBuild": post_build()}))));
    let findings = scratch.render(&["check", ".", "-o", "json"]).lines();
    for (name, text) in &refused {
        assert!(findings.iter().any(|one| one["object"] == format!("Service/{name}")), "{text}");
    }
    assert!(real.len() > refused.len() && !refused.is_empty());
    let is_expected =
        |one: &&Value| refused.iter().any(|(name, _)| one["object"] == format!("Service/{name}"));
    assert_eq!(findings.iter().find(|one| !is_expected(one)), None);
    let skipped = Vec::from_iter(refused.iter().map(|(name, _)| format!("own/{name}")));
    assert_deploys(&scratch, &[("prod".into(), real)], &skipped);
}

/// Writes an app's files below `folder`, and gives the `spec` of its Kustomization.
fn random_app(random: &mut Rng, scratch: &Scratch, folder: &str) -> Value {
    let put = |path: &str, value: Value| scratch.write(&format!("{folder}/{path}"), yaml(&value));
    let texts = [
        "plain",
        "${A}",
        "${PORT}",
        "x${PORT}",
        "${WORD}",
        "${quote}${PORT}${quote}",
        "*.${A}",
        "a: ${PORT}",
        "${UNSET:=d}",
        "$${A}",
        "${A} #${TWO}",
        "${LIST} ",
        "${A-x}",
        "${B}",
        "${A%%.*}",
    ];
    let mut web = service("web", pick(random, &texts));
    if random.usize(..6) == 0 {
        web["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/substitute"] = json!("disabled");
    }
    put("app/web.yaml", web);
    put("app/deep/.hidden/db.yml", service("db", "plain"));
    put("app/base/api.yaml", service("api", pick(random, &texts[..2])));
    put("app/base/unlisted.yaml", service("unlisted", "plain"));
    put("app/base/kustomization.yaml", json!({"resources": ["api.yaml"], "namePrefix": "base-"}));
    scratch.write(&format!("{folder}/app/other.json"), service("json", "plain").to_string());
    put("part/extra.yaml", service("extra", "plain"));
    let component = json!({"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component", "resources": ["extra.yaml"]});
    put("part/kustomization.yaml", component);
    if random.bool() {
        let own = [("namespace", "file"), ("namePrefix", "file-"), ("nameSuffix", "-file")];
        let mut own = Value::from_iter(own.into_iter().filter(|_| random.bool()));
        own["resources"] = json!(["web.yaml", "base"]);
        own["patches"] = json!([{"target": {"name": "web"}, "patch": r#"[{"op": "add", "path": "/spec/type", "value": "NodePort"}]"#}]);
        put("app/kustomization.yaml", own);
    }
    let patch = "apiVersion: v1\nkind: Service\nmetadata: {name: any}\nspec: {type: LoadBalancer}\n";
    let fields = [
        ("targetNamespace", json!("target")),
        ("namePrefix", json!("flux-")),
        ("nameSuffix", json!("-flux")),
        ("components", json!(["../part"])),
        (
            "patches",
            json!([{"target": {"kind": "Service", "name": pick(random, &["web", "base-api", "extra"])}, "patch": patch}]),
        ),
        ("commonMetadata", json!({"labels": {"app": "common"}, "annotations": {"example.com/team": "shop"}})),
        ("postBuild", post_build()),
    ];
    Value::from_iter(
        fields.into_iter().filter(|(key, _)| random.bool() || (*key == "postBuild" && random.bool())),
    )
}

#[test]
fn random_kustomizations_give_what_flux_build_gives() {
    let Some(_) = tool("bin/flux") else { return };
    let (mut random, scratch) = (seeded(), Scratch::new());
    let (mut real, mut refused) = (Vec::new(), Vec::new());
    for cluster in (0..case_count(50)).map(|index| format!("c{index}")) {
        let spec = random_app(&mut random, &scratch, &cluster);
        scratch.write(
            &format!("clusters/{cluster}/app.yaml"),
            yaml(&kustomization(&format!("./{cluster}/app"), spec)),
        );
        let built = scratch.shell(&format!(
            "flux build kustomization app --dry-run --path {cluster}/app --kustomization-file clusters/{cluster}/app.yaml"
        ));
        let mut services = documents(&built.stdout);
        for metadata in services.iter_mut().map(|service| service["metadata"].as_object_mut().unwrap()) {
            let labels = metadata["labels"].as_object_mut().unwrap();
            labels.retain(|key, _| !key.starts_with("kustomize.toolkit.fluxcd.io/"));
            metadata.retain(|_, value| *value != json!({}));
        }
        // With a value that is no string, Flux loses all the annotations or passes it on to the API server.
        let is_valid = |service: &Value| service["metadata"]["annotations"]["example.com/text"].is_string();
        if built.code == 0 && services.iter().all(is_valid) {
            real.push((cluster, services))
        } else {
            refused.push(cluster)
        }
    }
    let findings = scratch.render(&["check", ".", "-o", "json"]).lines();
    let is_ours = |one: &&Value| {
        ["variable-loses-quotes", "substitution-fails"].iter().any(|code| one["code"] == *code)
    };
    let mut warned =
        Vec::from_iter(findings.iter().filter(is_ours).map(|one| one["clusters"][0].as_str().unwrap()));
    warned.sort_by_key(|name| name[1..].parse::<usize>().unwrap());
    assert_eq!(warned, refused);
    assert!(real.len() > refused.len() && !refused.is_empty());
    assert_deploys(&scratch, &real, &refused);
}
